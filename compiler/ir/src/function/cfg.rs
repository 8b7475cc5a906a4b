//! Editing blocks and edges. An edge that goes takes its phi operands with it, one that stays keeps them, and a
//! new one starts with `Unset` operands, which the caller fills in with `set_incoming`.

use super::{Args, BlockData, Function};
use crate::{Block, Entity, Op, SwitchId, Type, Value};

impl Function {
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    /// Ends the block with a jump, in place of any terminator that it has; likewise the next three.
    pub fn set_jump(&mut self, block: Block, target: Block) {
        self.set_terminator(block, Op::Jump, &[], &[target]);
    }

    pub fn set_branch(&mut self, block: Block, condition: Value, if_true: Block, if_false: Block) {
        if if_true == if_false {
            return self.set_jump(block, if_true);
        }
        self.set_terminator(block, Op::Branch, &[condition], &[if_true, if_false]);
    }

    /// Goes to `cases[index]`.
    pub fn set_switch(&mut self, block: Block, index: Value, cases: &[Block]) {
        let mut targets = cases.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let position = |case| targets.partition_point(|target| target < case) as u32;
        self.switch_tables.push(cases.iter().map(position).collect());
        self.set_terminator(block, Op::Switch(SwitchId::new(self.switch_tables.len() - 1)), &[index], &targets);
    }

    pub fn set_return(&mut self, block: Block, value: Option<Value>) {
        self.set_terminator(block, Op::Return, value.as_slice(), &[]);
    }

    /// The general form of the four above; `targets` must be distinct.
    pub fn set_terminator(&mut self, block: Block, op: Op, args: &[Value], targets: &[Block]) {
        if self.is_terminated(block) {
            self.rewrite(self.terminator(block), op, args);
        } else {
            self.append(block, op, Type::Void, args);
        }
        let old = std::mem::replace(&mut self.blocks[block.index()].succs, targets.into());
        for &gone in old.iter().filter(|succ| !targets.contains(succ)) {
            self.remove_pred(gone, block);
        }
        for &new in targets.iter().filter(|succ| !old.contains(succ)) {
            self.add_pred(new, block);
        }
        if op != Op::Branch {
            self.hints_mut(block).odds = None;
        }
        self.forget_analyses();
    }

    /// Gives a branch the opposite condition, by exchanging its targets.
    pub fn invert_branch(&mut self, block: Block, opposite: Value) {
        self.set_arg(self.terminator(block), 0, opposite);
        let data = &mut self.blocks[block.index()];
        data.succs.swap(0, 1);
        data.hints.odds = data.hints.odds.map(|odds| 100 - odds);
    }

    /// Points the edge `from -> old` at `new`, which must not be a successor of `from` already.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        assert!(!self.succs(from).contains(&new), "two edges between one pair of blocks");
        self.rename_succ(from, old, new);
        self.remove_pred(old, from);
        self.add_pred(new, from);
    }

    /// Gives the phis of `block` the same operands from `pred` as they have from `model`.
    pub fn copy_incoming(&mut self, block: Block, model: Block, pred: Block) {
        let (from, to) = (self.pred_index(block, model), self.pred_index(block, pred));
        for phi in self.phi_list(block) {
            self.set_arg(phi, to, self.arg(phi, from));
        }
    }

    /// Puts a new, empty block on the edge.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = self.add_block();
        let jump = self.append(middle, Op::Jump, Type::Void, &[]);
        self.set_line(jump, self.line(self.terminator(from)));
        self.blocks[middle.index()].preds.push(from);
        self.blocks[middle.index()].succs.push(to);
        self.rename_succ(from, to, middle);
        self.rename_pred(to, from, middle);
        middle
    }

    /// Gathers the edges from `preds` in a new block that jumps to `block`, with phis where they are needed.
    pub fn split_preds(&mut self, block: Block, preds: &[Block]) -> Block {
        if let &[pred] = preds {
            return self.split_edge(pred, block);
        }
        let positions: Vec<usize> = preds.iter().map(|&pred| self.pred_index(block, pred)).collect();
        let gather = |phi| (phi, positions.iter().map(|&at| self.arg(phi, at)).collect());
        let incoming: Vec<(Value, Args)> = self.phis(block).map(gather).collect();
        let middle = self.add_block();
        for &pred in preds.iter().rev() {
            self.remove_pred(block, pred);
            self.rename_succ(pred, block, middle);
        }
        self.blocks[middle.index()].preds.extend_from_slice(preds);
        self.current_line = self.line(self.terminator(block));
        self.set_jump(middle, block);
        for (phi, args) in incoming {
            let same = args.iter().all(|&arg| arg == args[0]);
            let merged = if same { args[0] } else { self.add_phi_with(middle, self.ty(phi), &args) };
            self.set_incoming(phi, middle, merged);
        }
        middle
    }

    /// Moves `first` and all after it to a new block, to which the old one jumps.
    pub fn split_block(&mut self, first: Value) -> Block {
        let (head, tail) = (self.home(first), self.add_block());
        self.move_tail(head, Some(first), tail);
        self.current_line = self.line(first);
        self.set_jump(head, tail);
        tail
    }

    /// Appends `block` to its only predecessor, which must jump to it.
    pub fn merge_into_pred(&mut self, block: Block) {
        let pred = self.preds(block)[0];
        for phi in self.phi_list(block) {
            self.replace(phi, self.arg(phi, 0));
        }
        self.remove(self.terminator(pred));
        self.move_tail(block, self.block(block).first, pred);
        self.blocks[block.index()] = BlockData { removed: true, ..BlockData::default() };
    }

    /// Deletes blocks that nothing outside of them leads to.
    pub fn remove_blocks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            self.blocks[block.index()].removed = true;
        }
        for &block in blocks {
            for succ in std::mem::take(&mut self.blocks[block.index()].succs) {
                if self.has_block(succ) {
                    self.remove_pred(succ, block);
                }
            }
            while let Some(inst) = self.block(block).last {
                self.remove(inst);
            }
            self.blocks[block.index()].preds.clear();
        }
        self.forget_analyses();
    }

    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let dominators = self.dominators();
        let dead: Vec<Block> = self.blocks().filter(|&block| !dominators.is_reachable(block)).collect();
        if !dead.is_empty() {
            self.remove_blocks(&dead);
        }
        !dead.is_empty()
    }

    /// Moves the instructions from `first` on, with the outgoing edges, to the end of `to`.
    fn move_tail(&mut self, from: Block, first: Option<Value>, to: Block) {
        let mut cursor = first;
        while let Some(inst) = cursor {
            cursor = self.next(inst);
            self.unlink(inst);
            self.link(inst, to, None);
        }
        let succs = std::mem::take(&mut self.blocks[from.index()].succs);
        for &succ in &succs {
            self.rename_pred(succ, from, to);
        }
        self.blocks[to.index()].succs = succs;
        self.hints_mut(to).odds = self.hints_mut(from).odds.take();
        self.forget_analyses();
    }

    fn add_pred(&mut self, block: Block, pred: Block) {
        self.blocks[block.index()].preds.push(pred);
        for phi in self.phi_list(block) {
            let unset = self.leaf(Op::Unset, self.ty(phi));
            self.push_arg(phi, unset);
        }
    }

    fn remove_pred(&mut self, block: Block, pred: Block) {
        let (index, last) = (self.pred_index(block, pred), self.preds(block).len() - 1);
        self.blocks[block.index()].preds.swap_remove(index);
        for phi in self.phi_list(block) {
            self.set_arg(phi, index, self.arg(phi, last));
            self.pop_arg(phi);
        }
    }

    fn rename_pred(&mut self, block: Block, old: Block, new: Block) {
        let index = self.pred_index(block, old);
        self.blocks[block.index()].preds[index] = new;
    }

    fn rename_succ(&mut self, block: Block, old: Block, new: Block) {
        let succ = self.blocks[block.index()].succs.iter_mut().find(|succ| **succ == old);
        *succ.expect("an edge between the blocks") = new;
        self.forget_analyses();
    }

    fn forget_analyses(&mut self) {
        self.dominators.take();
        self.loops.take();
    }
}
