//! Turns each terminator into the branches that the layout calls for: none to the next block, an inverted one where
//! that falls through, and a longer sequence where the target is out of reach.
//!
//! Distances are measured once, with every block at its largest, so no second round can be needed.

use crate::description::{Description, OperandKind};
use crate::mir::{Block, BlockId, Function, Inst, Operand};
use smallvec::SmallVec;

pub enum Step {
    /// A return, or a jump that names no block.
    Plain(Inst),
    Branch(Inst, BlockId),
    /// A conditional branch over a jump to the block.
    Around(Inst, Inst, BlockId),
}

pub struct Plan {
    /// The steps that end each block, in layout order.
    pub exits: Vec<SmallVec<[Step; 2]>>,
    /// By block: whether it needs a label, and whether a loop branches back to it.
    pub is_target: Vec<bool>,
    pub starts_loop: Vec<bool>,
}

struct Planner<'a> {
    function: &'a Function,
    target: &'a Description,
    /// By block, the offsets of its start and its end.
    spans: Vec<(u64, u64)>,
}

impl Plan {
    pub fn new(function: &Function, target: &Description) -> Plan {
        let planner = Planner { function, target, spans: spans(function, target) };
        let count = function.blocks.len();
        let mut plan = Plan { exits: Vec::new(), is_target: vec![false; count], starts_loop: vec![false; count] };
        for (position, &id) in function.layout.iter().enumerate() {
            let steps = planner.exit(id, function.layout.get(position + 1).copied());
            for step in &steps {
                match *step {
                    Step::Plain(_) => function.blocks[id].successors.iter().for_each(|&to| plan.is_target[to] = true),
                    Step::Branch(_, to) | Step::Around(_, _, to) => {
                        plan.is_target[to] = true;
                        plan.starts_loop[to] |= planner.closes_loop(id, to);
                    }
                }
            }
            plan.exits.push(steps);
        }
        // Padding runs whenever the block before it falls through, which must therefore be rare.
        for pair in function.layout.windows(2) {
            let [above, below] = [pair[0], pair[1]].map(|id| &function.blocks[id]);
            plan.starts_loop[pair[1]] &=
                !above.successors.contains(&pair[1]) || 3.0 * above.frequency < below.frequency;
        }
        plan
    }
}

fn spans(function: &Function, target: &Description) -> Vec<(u64, u64)> {
    let far_jump = u64::from(target.info(target.far_jump).size);
    let (mut spans, mut end) = (vec![(0, 0); function.blocks.len()], 0);
    for &id in &function.layout {
        let block = &function.blocks[id];
        let bytes: u64 = block.insts.iter().map(|inst| u64::from(target.info(inst.opcode).size)).sum();
        let start = end + if block.loop_depth > 0 { u64::from(target.core.loop_alignment) } else { 0 };
        end = start + bytes + far_jump * block.successors.len().min(2) as u64;
        spans[id] = (start, end);
    }
    spans
}

impl Planner<'_> {
    /// Whether a branch goes backwards, to a block that it is the usual way into.
    fn closes_loop(&self, from: BlockId, to: BlockId) -> bool {
        let (source, destination) = (&self.function.blocks[from], &self.function.blocks[to]);
        destination.loop_depth > 0
            && self.spans[to].0 <= self.spans[from].0
            && 2.0 * source.frequency > destination.frequency
    }

    fn reaches(&self, inst: &Inst, from: BlockId, to: BlockId) -> bool {
        self.spans[from].1.abs_diff(self.spans[to].0) + 32 < self.target.info(inst.opcode).reach
    }

    fn jump(&self, from: BlockId, to: BlockId, line: u32) -> Inst {
        let near = Inst::new(self.target.jump, [Operand::Target(0)], line);
        if self.reaches(&near, from, to) { near } else { Inst { opcode: self.target.far_jump, ..near } }
    }

    fn inverted(&self, branch: &Inst) -> Inst {
        let info = self.target.info(branch.opcode);
        let mut inverse = Inst { opcode: info.inverse.expect("a conditional branch has an inverse"), ..branch.clone() };
        for (operand, kind) in inverse.operands.iter_mut().zip(info.operands) {
            if let (Operand::Imm(condition), OperandKind::Immediate { is_condition: true, .. }) = (operand, kind) {
                *condition ^= 1;
            }
        }
        inverse
    }

    fn exit(&self, id: BlockId, next: Option<BlockId>) -> SmallVec<[Step; 2]> {
        let block: &Block = &self.function.blocks[id];
        let last = block.terminator();
        let mut steps = SmallVec::new();
        let otherwise = match block.successors[..] {
            [only] if block.table.is_none() => only,
            [yes, no] if block.table.is_none() => {
                let frequency = |block: BlockId| self.function.blocks[block].frequency;
                let invert = next != Some(no) && (next == Some(yes) || frequency(no) > frequency(yes));
                let (branch, taken, otherwise) =
                    if invert { (self.inverted(last), no, yes) } else { (last.clone(), yes, no) };
                steps.push(match self.reaches(&branch, id, taken) {
                    true => Step::Branch(branch, taken),
                    false => Step::Around(self.inverted(&branch), self.jump(id, taken, last.line), taken),
                });
                otherwise
            }
            _ => return SmallVec::from_iter([Step::Plain(last.clone())]),
        };
        if next != Some(otherwise) {
            steps.push(Step::Branch(self.jump(id, otherwise, last.line), otherwise));
        }
        steps
    }
}
