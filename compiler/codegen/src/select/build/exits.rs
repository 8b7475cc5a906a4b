//! How each block ends: its parallel copy, branch, table jump or return.

use super::Builder;
use crate::mir::{JumpTable, Memory, Object, Operand};
use crate::select::graph::{self, Exit, Kind, NodeId, Type};
use sysyc_ir::{self as ir, Op, Value};

impl Builder<'_> {
    pub(super) fn exit(&mut self, block: ir::Block) -> Exit {
        let f = self.f;
        let last = f.terminator(block);
        match (f.op(last), f.succs(block)) {
            _ if self.prepared.tail_calls[block].is_some() => {
                Exit::TailCall(self.placed.pop().expect("the call is last"))
            }
            (_, []) => Exit::Return(f.args(last).first().map(|&value| self.used(value))),
            (_, &[next]) if f.preds(next).len() == 1 || f.phis(next).next().is_none() => Exit::Jump(Vec::new()),
            (_, &[next]) => {
                let edge = f.pred_index(next, block);
                Exit::Jump(f.phis(next).map(|phi| (self.node(phi), self.used(f.arg(phi, edge)))).collect())
            }
            (Op::Switch(table), _) => Exit::Branch(self.table_jump(f.arg(last, 0), f.switch_table(table))),
            _ => Exit::Branch(self.branch(f.arg(last, 0), block)),
        }
    }

    fn used(&mut self, value: Value) -> NodeId {
        let node = self.node(value);
        self.graph.nodes[node].uses += 1;
        node
    }

    fn branch(&mut self, condition: Value, block: ir::Block) -> NodeId {
        let (f, mut node) = (self.f, self.node(condition));
        let loops = f.loops();
        let is_foldable = matches!(f.op(condition), Op::Cmp(_) | Op::FCmp(_) | Op::And | Op::Or | Op::Xor)
            && loops.innermost(f.home(condition)) == loops.innermost(block);
        if !is_foldable {
            let inputs = [self.constant(Type::I32, graph::SETNE), node, self.constant(Type::I1, 0)];
            node = self.place(Kind::Icmp, Type::I1, &inputs);
        }
        let target = self.floating(Kind::Bb, Type::Void, &[], Operand::Target(0));
        self.unlisted(Kind::Brcond, Type::Void, &[node, target])
    }

    fn table_jump(&mut self, index: Value, entries: &[u32]) -> NodeId {
        let label = self.symbols.new_table();
        let entries = entries.iter().map(|&entry| entry as usize).collect();
        self.output.blocks[self.block].table = Some(JumpTable { label, entries });
        let (index, scale, table) = (self.node(index), self.constant(Type::I64, 3), self.symbol(Kind::Symbol, label));
        let index = self.place(Kind::Sext, Type::I64, &[index]);
        let offset = self.place(Kind::Shl, Type::I64, &[index, scale]);
        let address = self.place(Kind::Add, Type::I64, &[table, offset]);
        let target = self.access(Kind::Load, Type::I64, &[address], Memory::in_object(Object::Constant, 0));
        self.unlisted(Kind::Brind, Type::Void, &[target])
    }
}
