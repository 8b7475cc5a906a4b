//! Finds the loops of a control-flow graph, and an order of its blocks that keeps each loop together.
//!
//! Loops are found innermost first with union-find, as in Tarjan's reducibility test. A side entry
//! into a loop is ignored, so an irreducible graph only gets a less helpful answer.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Loop {
    /// Its blocks, as indices into [`Flow::order`]. The first is the header.
    pub blocks: Range<usize>,
    pub parent: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// The blocks that block 0 reaches. Each but the first comes after one of its predecessors.
    pub order: Vec<usize>,
    /// Outer loops come before the loops inside them.
    pub loops: Vec<Loop>,
    /// The innermost loop around each entry of `order`.
    pub innermost: Vec<Option<usize>>,
}

impl Flow {
    pub fn new(successors: &[Vec<usize>]) -> Flow {
        let search = Search::new(successors);
        let (enclosing, is_header) = search.find_loops(successors);
        let mut members = vec![Vec::new(); successors.len()];
        let mut outermost = Vec::new();
        for &block in &search.postorder {
            enclosing[block].map_or(&mut outermost, |header| &mut members[header]).push(block);
        }

        // Each list is in postorder, so popping it gives reverse postorder.
        let mut flow = Flow::default();
        let mut open: Vec<(Option<usize>, Vec<usize>)> = vec![(None, outermost)];
        while let Some((current, pending)) = open.last_mut() {
            let mut current = *current;
            let Some(block) = pending.pop() else {
                if let Some(finished) = current {
                    flow.loops[finished].blocks.end = flow.order.len();
                }
                open.pop();
                continue;
            };
            if is_header[block] {
                flow.loops.push(Loop { blocks: flow.order.len()..flow.order.len(), parent: current });
                current = Some(flow.loops.len() - 1);
                open.push((current, std::mem::take(&mut members[block])));
            }
            flow.order.push(block);
            flow.innermost.push(current);
        }
        flow
    }
}

/// Which blocks lie on a path from block 0 to an exit that avoids the `marked` blocks, and also every
/// block that can run between two of them. These are the paths that can do without a frame.
pub fn paths_avoiding(successors: &[Vec<usize>], mut marked: Vec<usize>) -> Vec<bool> {
    let predecessors = reversed(successors, 0..successors.len());
    let spread = |mut pending: Vec<usize>, edges: &[Vec<usize>], may_enter: &dyn Fn(usize) -> bool| {
        let mut reached = vec![false; edges.len()];
        while let Some(block) = pending.pop() {
            if may_enter(block) && !std::mem::replace(&mut reached[block], true) {
                pending.extend(&edges[block]);
            }
        }
        reached
    };
    let exits: Vec<usize> = (0..successors.len()).filter(|&block| successors[block].is_empty()).collect();
    // An endless loop is on no such path, so the way from a marked block to it must not be either.
    let ends = spread(exits.clone(), &predecessors, &|_| true);
    marked.extend((0..successors.len()).filter(|&block| !ends[block]));
    let after_marked = spread(marked.clone(), successors, &|_| true);
    let between_marked = spread(marked, &predecessors, &|block| after_marked[block]);
    let from_entry = spread(vec![0], successors, &|block| !between_marked[block]);
    spread(exits, &predecessors, &|block| from_entry[block])
}

/// The predecessors of each block among `blocks`.
fn reversed(successors: &[Vec<usize>], blocks: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for block in blocks {
        successors[block].iter().for_each(|&next| predecessors[next].push(block));
    }
    predecessors
}

/// A depth-first search from block 0.
struct Search {
    postorder: Vec<usize>,
    /// The preorder numbers of each block's subtree; empty if the block is unreachable.
    subtree: Vec<Range<usize>>,
}

impl Search {
    fn new(successors: &[Vec<usize>]) -> Search {
        let mut search = Search { postorder: Vec::new(), subtree: vec![0..0; successors.len()] };
        search.subtree[0] = 0..1;
        let mut visited = 1;
        let mut path = vec![(0, successors[0].iter().rev())];
        while let Some((block, rest)) = path.last_mut() {
            match rest.next() {
                Some(&next) if search.subtree[next].is_empty() => {
                    search.subtree[next] = visited..visited + 1;
                    visited += 1;
                    path.push((next, successors[next].iter().rev()));
                }
                Some(_) => {}
                None => {
                    search.subtree[*block].end = visited;
                    search.postorder.push(*block);
                    path.pop();
                }
            }
        }
        search
    }

    /// For each block, the header of the closest loop that it does not head, and whether it heads one.
    fn find_loops(&self, successors: &[Vec<usize>]) -> (Vec<Option<usize>>, Vec<bool>) {
        let predecessors = reversed(successors, self.postorder.iter().copied());
        let mut enclosing = vec![None; successors.len()];
        let mut is_header = vec![false; successors.len()];
        let mut collapsed = UnionFind::new(successors.len());
        for &header in &self.postorder {
            let is_inside = |block: &&usize| self.subtree[header].contains(&self.subtree[**block].start);
            let mut pending: Vec<usize> = predecessors[header].iter().filter(is_inside).copied().collect();
            is_header[header] = !pending.is_empty();
            while let Some(block) = pending.pop() {
                let block = collapsed.find(block);
                if block != header {
                    enclosing[block] = Some(header);
                    collapsed.attach(block, header);
                    pending.extend(predecessors[block].iter().filter(is_inside));
                }
            }
        }
        (enclosing, is_header)
    }
}

/// Disjoint sets with path halving.
pub(crate) struct UnionFind(Vec<usize>);

impl UnionFind {
    pub fn new(size: usize) -> UnionFind {
        UnionFind((0..size).collect())
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Puts the set that `root` stands for into that of `parent`.
    pub fn attach(&mut self, root: usize, parent: usize) {
        self.0[root] = parent;
    }
}
