//! The dependences among the instructions of one region. Times are in issue slots.

use crate::description::{Description, InstructionInfo};
use crate::mir::{Inst, Operand, Reg};
use crate::processor::Sched;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Node {
    pub sched: Sched,
    /// What must follow, and by how many slots.
    pub successors: SmallVec<[(usize, u32); 4]>,
    pub predecessors: u32,
}

pub struct Graph {
    pub nodes: Vec<Node>,
}

#[derive(Default)]
struct RegisterState {
    /// The last writer, and the class that says when the value is ready.
    writer: Option<(usize, Sched)>,
    readers: SmallVec<[usize; 4]>,
}

/// Stands for the index of a register that no operand names.
const IMPLICIT: usize = usize::MAX;

/// Whether the operand at `index` is one that [`Sched::late_by`] applies to. A pair stores both its values late.
fn is_late(info: &InstructionInfo, index: usize) -> bool {
    match info.late {
        Some(_) if info.may_store => index < info.values_moved(),
        Some(late) => index == late,
        None => info.is_terminator && index == IMPLICIT,
    }
}

impl Graph {
    pub fn new(insts: &[Inst], target: &Description) -> Graph {
        let node =
            |inst: &Inst| Node { sched: target.info(inst.opcode).sched, successors: SmallVec::new(), predecessors: 0 };
        let mut graph = Graph { nodes: insts.iter().map(node).collect() };
        graph.add_register_edges(insts, target);
        graph.add_memory_edges(insts, target);
        let last = insts.len() - 1;
        if target.info(insts[last].opcode).is_terminator {
            (0..last).for_each(|earlier| graph.add_edge(earlier, last, 0));
        }
        graph
    }

    fn add_edge(&mut self, from: usize, to: usize, delay: u32) {
        if from != to {
            self.nodes[from].successors.push((to, delay));
            self.nodes[to].predecessors += 1;
        }
    }

    fn add_register_edges(&mut self, insts: &[Inst], target: &Description) {
        let mut states = FxHashMap::<Reg, RegisterState>::default();
        for (at, inst) in insts.iter().enumerate() {
            let info = target.info(inst.opcode);
            let implicit = |regs: &'static [Reg]| regs.iter().map(|&reg| (IMPLICIT, reg));
            let listed = |of: fn(Operand) -> Option<Reg>| {
                inst.operands.iter().enumerate().filter_map(move |(i, o)| Some((i, of(*o)?)))
            };
            for (index, reg) in listed(Operand::used).chain(implicit(info.uses)) {
                let state = states.entry(reg).or_default();
                if let Some((writer, producer)) = state.writer {
                    self.add_edge(writer, at, target.core.delay(producer, info.sched, is_late(info, index)));
                }
                state.readers.push(at);
            }
            for (index, reg) in listed(Operand::defined).chain(implicit(info.defs)) {
                // A result beyond those described is a base that is written back.
                let written_back = Sched { latency: target.core.write_back_cost, sooner_by: 0, ..info.sched };
                let sched = if (info.outputs..IMPLICIT).contains(&index) { written_back } else { info.sched };
                let old = states.insert(reg, RegisterState { writer: Some((at, sched)), ..RegisterState::default() });
                let old = old.unwrap_or_default();
                old.readers
                    .into_iter()
                    .chain(old.writer.map(|writer| writer.0))
                    .for_each(|user| self.add_edge(user, at, 0));
            }
        }
    }

    fn add_memory_edges(&mut self, insts: &[Inst], target: &Description) {
        // Memory below the stack pointer is not ours, so no access to the frame may pass a change of it.
        let moves_stack = |inst: &Inst| inst.writes(target.stack_pointer, target);
        let (mut all, mut stores) = (Vec::<usize>::new(), Vec::<usize>::new());
        for (at, inst) in insts.iter().enumerate() {
            let info = target.info(inst.opcode);
            let is_store = info.may_store || moves_stack(inst);
            if !is_store && !info.may_load {
                continue;
            }
            for &earlier in if is_store { &all } else { &stores } {
                let other = &insts[earlier];
                let on_stack = |access: &Inst, change| moves_stack(change) && access.memory.may_be_in_frame();
                if inst.conflicts_in_memory(other, target) || on_stack(inst, other) || on_stack(other, inst) {
                    self.add_edge(earlier, at, 0);
                }
            }
            all.push(at);
            stores.extend(is_store.then_some(at));
        }
    }

    /// Where a result wants the register of another value, puts that value's readers first, unless they depend on the
    /// result. `carried` maps a result to the phi that it goes to; a tied input is the other case.
    pub fn free_registers_first(&mut self, insts: &[Inst], carried: &FxHashMap<Reg, Reg>, target: &Description) {
        for (at, inst) in insts.iter().enumerate() {
            let tied = target.info(inst.opcode).tied.and_then(|input| inst.operands[input].used());
            for wanted in inst.defs().filter_map(|result| carried.get(&result).copied()).chain(tied) {
                let reads = |&other: &usize| other != at && insts[other].uses().any(|reg| reg == wanted);
                let readers: Vec<usize> = (0..insts.len()).filter(reads).collect();
                if !readers.is_empty() {
                    let dependent = self.reachable_from(at);
                    if readers.iter().all(|&reader| !dependent[reader]) {
                        readers.into_iter().for_each(|reader| self.add_edge(reader, at, 0));
                    }
                }
            }
        }
    }

    fn reachable_from(&self, start: usize) -> Vec<bool> {
        let (mut seen, mut work) = (vec![false; self.nodes.len()], vec![start]);
        while let Some(node) = work.pop() {
            let successors = self.nodes[node].successors.iter().map(|edge| edge.0);
            work.extend(successors.filter(|&next| !std::mem::replace(&mut seen[next], true)));
        }
        seen
    }

    /// The valid order that is nearest to the original one.
    pub fn stable_order(&self) -> Vec<usize> {
        let mut waiting: Vec<u32> = self.nodes.iter().map(|node| node.predecessors).collect();
        let mut ready: BinaryHeap<_> = (0..waiting.len()).filter(|&node| waiting[node] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for &(next, _) in &self.nodes[node].successors {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(Reverse(next)));
            }
        }
        order
    }

    /// The earliest slot in which the last node can issue, going by latencies alone.
    pub fn longest_path_to_last(&self) -> u32 {
        let mut earliest = vec![0; self.nodes.len()];
        for index in self.stable_order() {
            for &(next, delay) in &self.nodes[index].successors {
                earliest[next] = earliest[next].max(earliest[index] + delay);
            }
        }
        earliest[self.nodes.len() - 1]
    }

    /// For each node, the longest path from its issue until every result after it is ready.
    pub fn heights(&self, issue_width: u32) -> Vec<u32> {
        let mut heights = vec![0; self.nodes.len()];
        for index in self.stable_order().into_iter().rev() {
            let node = &self.nodes[index];
            let paths = node.successors.iter().map(|&(next, delay)| delay.max(1) + heights[next]);
            heights[index] = paths.fold(issue_width * node.sched.latency, u32::max);
        }
        heights
    }
}
