//! One round of iterated coalescing: takes the graph apart, and gives the order in which to colour it.
//!
//! Physical registers are not nodes here. Each node has a set of allowed colours instead, and a node
//! that is coalesced with a register takes that colour out of its neighbours' sets.

use super::Graph;
use crate::homes::Homes;
use crate::live::RangeId;
use crate::program::Cost;
use crate::{Options, Reg, RegSet, Step};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// How many neighbours the tests may look at in all. After that every move fails them.
const TEST_BUDGET: usize = 20_000_000;

#[derive(Clone, Copy)]
enum Partner {
    Node(RangeId),
    Register(Reg),
}

#[derive(Clone, Copy)]
struct Move {
    node: RangeId,
    partner: Partner,
    is_settled: bool,
}

struct Node {
    in_graph: bool,
    degree: usize,
    allowed: RegSet,
    /// What it has been coalesced into.
    alias: Option<Partner>,
    members: Vec<RangeId>,
    moves: Vec<usize>,
    open_moves: usize,
    /// The index of its hottest move.
    hottest_move: usize,
    spill_cost: Cost,
    is_potential_spill: bool,
}

/// Ranges that have been coalesced, and so get one colour.
pub struct Group {
    pub members: Vec<RangeId>,
    pub allowed: RegSet,
    pub is_potential_spill: bool,
}

pub struct Coalescer<'a> {
    options: &'a Options,
    graph: Graph,
    nodes: Vec<Node>,
    /// Hottest first.
    moves: Vec<Move>,
    enabled_moves: BTreeSet<usize>,
    /// Nodes of low degree, without and with open moves. Entries may be out of date.
    simplifiable: Vec<RangeId>,
    /// The one with the coldest moves first.
    freezable: BinaryHeap<(usize, RangeId)>,
    /// By the bits of cost over degree, lowest first.
    spillable: BinaryHeap<Reverse<(u64, RangeId)>>,
    stack: Vec<RangeId>,
    tested: usize,
    /// How many moves have been coalesced, and how many frozen.
    pub coalesced: usize,
    pub frozen: usize,
}

impl<'a> Coalescer<'a> {
    pub fn new(homes: &Homes, graph: Graph, spill_cost: impl Fn(RangeId) -> Cost, options: &'a Options) -> Self {
        let mut in_graph = vec![false; homes.ranges.all.len()];
        graph.nodes.iter().for_each(|&id| in_graph[id] = true);
        let mut moves = Vec::new();
        for &node in &graph.nodes {
            let range = homes.range(node);
            let hints = range.hints.iter().map(|&(reg, cost)| (cost, Partner::Register(reg)));
            let later = range.affinities.iter().filter(|it| it.other > node && in_graph[it.other]);
            let partners = hints.chain(later.map(|it| (it.apart, Partner::Node(it.other))));
            moves.extend(partners.map(|(cost, partner)| (Reverse(cost), Move { node, partner, is_settled: false })));
        }
        moves.sort_by_key(|&(cost, _)| cost);
        let nodes = homes.ranges.all.iter().zip(graph.degrees()).enumerate().map(|(id, (range, degree))| Node {
            in_graph: in_graph[id],
            degree,
            allowed: range.ideal,
            alias: None,
            members: vec![id],
            moves: Vec::new(),
            open_moves: 0,
            hottest_move: usize::MAX,
            spill_cost: spill_cost(id),
            is_potential_spill: false,
        });
        let mut this = Coalescer {
            options,
            nodes: nodes.collect(),
            graph,
            enabled_moves: (0..moves.len()).collect(),
            moves: moves.into_iter().map(|(_, it)| it).collect(),
            simplifiable: Vec::new(),
            freezable: BinaryHeap::new(),
            spillable: BinaryHeap::new(),
            stack: Vec::new(),
            tested: 0,
            coalesced: 0,
            frozen: 0,
        };
        for index in 0..this.moves.len() {
            for id in this.ends(index) {
                this.nodes[id].moves.push(index);
                this.nodes[id].open_moves += 1;
                this.nodes[id].hottest_move = this.nodes[id].hottest_move.min(index);
            }
        }
        for id in this.graph.nodes.clone() {
            this.classify(id);
            this.offer_for_spilling(id);
        }
        this
    }

    /// Each step runs only when those before it have nothing to do.
    pub fn empty_graph(&mut self) {
        loop {
            if let Some(id) = self.simplifiable.pop() {
                if self.is_low(id) && self.nodes[id].open_moves == 0 {
                    self.simplify(id);
                }
            } else if let Some(index) = self.enabled_moves.pop_first() {
                self.coalesce(index);
            } else if let Some((_, id)) = self.freezable.pop() {
                if self.is_low(id) {
                    self.freeze(id);
                }
            } else if let Some(Reverse((key, id))) = self.spillable.pop() {
                if self.nodes[id].in_graph && key < self.spill_key(id) {
                    self.offer_for_spilling(id);
                } else if self.nodes[id].in_graph {
                    self.nodes[id].is_potential_spill = !self.is_low(id);
                    self.freeze(id);
                    self.simplify(id);
                }
            } else {
                return;
            }
        }
    }

    /// In the order in which to colour them: those bound to a register, and then the stack from its top.
    pub fn into_groups(mut self) -> Vec<Group> {
        let mut groups = Vec::new();
        for node in &mut self.nodes {
            if let Some(Partner::Register(reg)) = node.alias {
                let members = std::mem::take(&mut node.members);
                groups.push(Group { members, allowed: RegSet::from_iter([reg]), is_potential_spill: false });
            }
        }
        for &id in self.stack.iter().rev() {
            let Node { allowed, is_potential_spill, ref mut members, .. } = self.nodes[id];
            groups.push(Group { members: std::mem::take(members), allowed, is_potential_spill });
        }
        groups
    }

    fn spill_key(&self, id: RangeId) -> u64 {
        // Dropping the low bits spares the heap an update for each neighbour that leaves.
        (self.nodes[id].spill_cost as f64 / (self.nodes[id].degree + 1) as f64).to_bits() >> 48
    }

    fn offer_for_spilling(&mut self, id: RangeId) {
        self.spillable.push(Reverse((self.spill_key(id), id)));
    }

    fn is_low(&self, id: RangeId) -> bool {
        self.nodes[id].in_graph && self.nodes[id].degree < self.nodes[id].allowed.len()
    }

    fn classify(&mut self, id: RangeId) {
        if !self.is_low(id) {
            return;
        }
        match self.nodes[id].open_moves {
            0 if self.options.runs(Step::Simplify) => self.simplifiable.push(id),
            1.. if self.options.runs(Step::Freeze) => self.freezable.push((self.nodes[id].hottest_move, id)),
            _ => {}
        }
    }

    fn adjacent(&self, id: RangeId) -> Vec<RangeId> {
        self.graph.neighbors(id).filter(|&other| self.nodes[other].in_graph).collect()
    }

    fn resolve(&self, mut partner: Partner) -> Partner {
        while let Partner::Node(id) = partner {
            let Some(alias) = self.nodes[id].alias else { break };
            partner = alias;
        }
        partner
    }

    /// The nodes that a move joins now.
    fn ends(&self, index: usize) -> Vec<RangeId> {
        let Move { node, partner, .. } = self.moves[index];
        let ends = [Partner::Node(node), partner].into_iter().map(|end| self.resolve(end));
        ends.filter_map(|end| if let Partner::Node(id) = end { Some(id) } else { None }).collect()
    }

    fn simplify(&mut self, id: RangeId) {
        self.nodes[id].in_graph = false;
        self.stack.push(id);
        self.adjacent(id).into_iter().for_each(|other| self.decrement_degree(other));
    }

    fn decrement_degree(&mut self, id: RangeId) {
        let was_low = self.is_low(id);
        self.nodes[id].degree -= 1;
        if !was_low && self.is_low(id) {
            self.adjacent(id).into_iter().chain([id]).for_each(|other| self.enable_moves(other));
            self.classify(id);
        }
    }

    fn enable_moves(&mut self, id: RangeId) {
        self.nodes[id].moves.retain(|&index| !self.moves[index].is_settled);
        self.enabled_moves.extend(&self.nodes[id].moves);
    }

    fn settle(&mut self, index: usize) {
        if !std::mem::replace(&mut self.moves[index].is_settled, true) {
            self.enabled_moves.remove(&index);
            for id in self.ends(index) {
                self.nodes[id].open_moves -= 1;
                self.classify(id);
            }
        }
    }

    /// Gives up the moves of a node, so that it can be simplified.
    fn freeze(&mut self, id: RangeId) {
        self.frozen += self.nodes[id].open_moves;
        std::mem::take(&mut self.nodes[id].moves).into_iter().for_each(|index| self.settle(index));
    }

    /// Coalesces a move, gives it up, or leaves it until a neighbour's degree falls.
    fn coalesce(&mut self, index: usize) {
        let Move { node, partner, .. } = self.moves[index];
        match (self.resolve(Partner::Node(node)), self.resolve(partner)) {
            _ if self.tested > TEST_BUDGET => self.settle(index),
            (Partner::Node(a), Partner::Node(b)) if a != b && !self.graph.are_adjacent(a, b) => {
                if self.options.runs(Step::Briggs) && self.briggs_allows(a, b) {
                    self.coalesced += 1;
                    self.settle(index);
                    let a_is_larger = self.nodes[a].members.len() >= self.nodes[b].members.len();
                    if a_is_larger { self.combine(a, b) } else { self.combine(b, a) }
                }
            }
            (Partner::Node(id), Partner::Register(reg)) | (Partner::Register(reg), Partner::Node(id))
                if self.nodes[id].allowed.contains(reg) =>
            {
                if self.options.runs(Step::George) && self.george_allows(id, reg) {
                    self.coalesced += 1;
                    self.settle(index);
                    self.precolor(id, reg);
                }
            }
            _ => self.settle(index),
        }
    }

    /// Briggs: the combined node has fewer neighbours of high degree than colours.
    fn briggs_allows(&mut self, a: RangeId, b: RangeId) -> bool {
        self.tested += self.graph.degree(a) + self.graph.degree(b);
        let colors = (self.nodes[a].allowed & self.nodes[b].allowed).len();
        let is_high = |&other: &RangeId| self.nodes[other].in_graph && !self.is_low(other);
        let only_b = self.graph.neighbors(b).filter(is_high).filter(|&other| !self.graph.are_adjacent(a, other));
        self.graph.neighbors(a).filter(is_high).chain(only_b).take(colors).count() < colors
    }

    /// George: each neighbour has low degree, or cannot have the register anyway.
    fn george_allows(&mut self, id: RangeId, reg: Reg) -> bool {
        self.tested += self.graph.degree(id);
        self.adjacent(id).into_iter().all(|other| self.is_low(other) || !self.nodes[other].allowed.contains(reg))
    }

    fn combine(&mut self, kept: RangeId, gone: RangeId) {
        let node = &mut self.nodes[gone];
        (node.in_graph, node.alias) = (false, Some(Partner::Node(kept)));
        let (members, moves) = (std::mem::take(&mut node.members), std::mem::take(&mut node.moves));
        let Node { allowed, open_moves, hottest_move, spill_cost, .. } = *node;
        self.enabled_moves.extend(moves.iter().filter(|&&index| !self.moves[index].is_settled));
        let node = &mut self.nodes[kept];
        node.members.extend(members);
        node.moves.extend(moves);
        node.allowed = node.allowed & allowed;
        node.open_moves += open_moves;
        node.hottest_move = node.hottest_move.min(hottest_move);
        node.spill_cost = node.spill_cost.saturating_add(spill_cost);
        for other in self.adjacent(gone) {
            if self.graph.connect(other, kept) {
                self.nodes[kept].degree += 1;
            } else {
                self.decrement_degree(other);
            }
        }
        self.classify(kept);
    }

    fn precolor(&mut self, id: RangeId, reg: Reg) {
        (self.nodes[id].in_graph, self.nodes[id].alias) = (false, Some(Partner::Register(reg)));
        self.enable_moves(id);
        for other in self.adjacent(id) {
            self.nodes[other].allowed.remove(reg);
            self.decrement_degree(other);
        }
    }
}
