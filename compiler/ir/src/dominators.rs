//! The dominator tree of the reachable blocks, by Georgiadis and Tarjan's Semi-NCA algorithm.

use smallvec::SmallVec;

use crate::{Block, Function, Table};

const UNREACHED: u32 = u32::MAX;

#[derive(Debug)]
pub struct Dominators {
    reverse_postorder: Vec<Block>,
    preorder: Vec<Block>,
    idom: Table<Block, Option<Block>>,
    children: Table<Block, SmallVec<[Block; 2]>>,
    /// The part of `preorder` that holds a block and all that it dominates.
    span: Table<Block, (u32, u32)>,
    depth: Table<Block, u32>,
}

/// A depth-first spanning tree, with blocks numbered in the order of their discovery.
struct Search {
    blocks: Vec<Block>,
    number: Table<Block, u32>,
    parent: Vec<usize>,
    postorder: Vec<Block>,
}

impl Search {
    fn new(f: &Function) -> Search {
        let mut search = Search {
            blocks: vec![f.entry()],
            number: Table::filled_with(UNREACHED),
            parent: vec![0],
            postorder: vec![],
        };
        search.number[f.entry()] = 0;
        // Last successor first, so that the reverse postorder reads like the source.
        let mut stack = vec![(f.entry(), f.succs(f.entry()).iter().rev())];
        while let Some((block, succs)) = stack.last_mut() {
            let block = *block;
            if let Some(&succ) = succs.find(|&&succ| search.number[succ] == UNREACHED) {
                search.number[succ] = search.blocks.len() as u32;
                search.blocks.push(succ);
                search.parent.push(search.number[block] as usize);
                stack.push((succ, f.succs(succ).iter().rev()));
            } else {
                search.postorder.push(block);
                stack.pop();
            }
        }
        search
    }

    /// The number of each block's immediate dominator.
    fn immediate_dominators(&self, f: &Function) -> Vec<usize> {
        let count = self.blocks.len();
        let mut semi: Vec<usize> = (0..count).collect();
        let mut least = semi.clone();
        let mut ancestor = self.parent.clone();
        let mut path = Vec::new();
        for node in (1..count).rev() {
            for &pred in f.preds(self.blocks[node]).iter().filter(|&&pred| self.number[pred] != UNREACHED) {
                let pred = self.number[pred] as usize;
                let mut top = pred;
                while top > node && ancestor[top] > node {
                    path.push(top);
                    top = ancestor[top];
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[ancestor[below]]);
                    ancestor[below] = ancestor[top];
                }
                semi[node] = semi[node].min(least[pred]);
            }
            least[node] = semi[node];
        }
        let mut idom = self.parent.clone();
        for node in 1..count {
            while idom[node] > semi[node] {
                idom[node] = idom[idom[node]];
            }
        }
        idom
    }
}

impl Dominators {
    pub(crate) fn new(f: &Function) -> Dominators {
        let search = Search::new(f);
        let idoms = search.immediate_dominators(f);
        let mut tree = Dominators {
            reverse_postorder: search.postorder.iter().rev().copied().collect(),
            preorder: Vec::new(),
            idom: Table::default(),
            children: Table::default(),
            span: Table::default(),
            depth: Table::default(),
        };
        for &block in &tree.reverse_postorder[1..] {
            let idom = search.blocks[idoms[search.number[block] as usize]];
            tree.idom[block] = Some(idom);
            tree.children[idom].push(block);
            tree.depth[block] = tree.depth[idom] + 1;
        }
        let mut stack = vec![f.entry()];
        while let Some(block) = stack.pop() {
            let at = tree.preorder.len() as u32;
            tree.span[block] = (at, at + 1);
            tree.preorder.push(block);
            stack.extend(tree.children[block].iter().rev());
        }
        for &block in tree.preorder.iter().rev() {
            if let Some(&last) = tree.children[block].last() {
                tree.span[block].1 = tree.span[last].1;
            }
        }
        tree
    }

    /// Every block comes after its predecessors, back edges aside.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// A walk of the tree. If the graph is reducible, this too has blocks after their predecessors.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.span[block].1 != 0
    }

    pub fn idom(&self, block: Block) -> Option<Block> {
        self.idom[block]
    }

    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.depth[block]
    }

    /// A reachable block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.span[above];
        self.is_reachable(below) && (start..end).contains(&self.span[below].0)
    }

    /// The block, then its dominators up to the entry.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.idom(block))
    }

    /// The lowest block that dominates two reachable blocks.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let (higher, lower) = if self.depth(a) <= self.depth(b) { (a, b) } else { (b, a) };
        self.ancestors(higher).find(|&above| self.dominates(above, lower)).expect("reachable blocks")
    }
}
