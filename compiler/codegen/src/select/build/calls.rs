//! The nodes for parameters and calls, with the conversions that the calling convention asks for.

use super::Builder;
use crate::mir::{Memory, Operand, Slot, Symbol};
use crate::select::convention::{Assigner, Location};
use crate::select::graph::{Call, Kind, NodeId, Type, type_of};
use crate::symbols::Symbols;
use crate::threads;
use sysyc_ir::{Callee, Lib, Value};

impl Builder<'_> {
    /// A parameter on the stack is a floating load, so it is read where it is used and never spilled.
    pub(super) fn declare_parameters(&mut self) {
        let mut assigner = Assigner::new(&self.target.convention);
        for (position, &parameter) in self.f.params().iter().enumerate() {
            let ty = type_of(self.f.ty(parameter));
            let kept = self.kept.register(self.output.symbol, position);
            let location = kept.map_or_else(|| assigner.assign(ty.storage(), false), Location::Register);
            let node = if let Location::Stack(offset) = location {
                let incoming = self.slot(Slot::Incoming);
                let address = self.displaced(incoming, offset);
                let load = self.floating(Kind::Load, ty, &[address], Operand::Imm(0));
                self.graph.nodes[load].memory = Memory::in_slot(Slot::Incoming, offset);
                load
            } else {
                let is_converted = matches!(location, Location::IntRegister(_));
                let input = self.unlisted(Kind::Input, if is_converted { Type::I32 } else { ty }, &[]);
                self.graph.parameters.push((input, location));
                if is_converted { self.place(Kind::Bitcast, ty, &[input]) } else { input }
            };
            self.nodes[parameter] = Some(node);
        }
    }

    pub(super) fn call(&mut self, callee: Callee, ty: Type, args: &[Value]) -> Option<NodeId> {
        Some(match callee {
            Callee::Lib(Lib::Undefine) => return None,
            Callee::Lib(Lib::WorkerIsFree) if self.symbols.thread_runtime.is_none() => self.constant(ty, 0),
            Callee::Lib(lib) if lib.is_threading() && self.symbols.thread_runtime.is_none() => return None,
            Callee::Lib(lib) if lib.is_threading() => {
                let routine = self.symbols.named(&format!(".L{}", lib.name()));
                self.plain_call(routine, ty, args, 0)
            }
            Callee::Fork(id) if self.symbols.thread_runtime.is_some() => {
                let entry = self.symbols.named(&threads::fork_label(id));
                self.plain_call(entry, ty, args, args.len())
            }
            Callee::Func(id) | Callee::Fork(id) => self.plain_call(Symbols::function(id), ty, args, args.len()),
            Callee::Lib(lib) => {
                let symbol = self.symbols.named(lib.name());
                self.plain_call(symbol, ty, args, lib.signature().0.len())
            }
        })
    }

    /// Arguments after the first `fixed` are variadic.
    fn plain_call(&mut self, callee: Symbol, ty: Type, args: &[Value], fixed: usize) -> NodeId {
        let mut assigner = Assigner::new(&self.target.convention);
        let (mut inputs, mut locations) = (self.all(args), Vec::new());
        for (index, input) in inputs.iter_mut().enumerate() {
            let ty = self.graph.nodes[*input].ty;
            let kept = self.kept.register(callee, index);
            let location = kept.map_or_else(|| assigner.assign(ty.storage(), index >= fixed), Location::Register);
            if index >= fixed && ty == Type::F32 {
                *input = self.place(Kind::Promote, Type::I64, &[*input]);
                if let Location::Register(_) = location {
                    *input = self.place(Kind::Bitcast, Type::V4f32, &[*input]);
                }
            } else if let Location::IntRegister(_) = location {
                *input = self.place(Kind::Bitcast, Type::I32, &[*input]);
            }
            locations.push(location);
        }
        self.output.frame.outgoing = self.output.frame.outgoing.max(assigner.stack_bytes);
        let node = self.place(Kind::Call, ty, &inputs);
        self.graph.nodes[node].payload = Operand::Imm(self.graph.calls.len() as i64);
        self.graph.calls.push(Call { callee, locations });
        node
    }
}
