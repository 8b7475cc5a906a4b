//! The nodes for arithmetic, vector operations, loads and stores.

use super::Builder;
use crate::mir::{Memory, Object, Operand, Slot};
use crate::select::graph::{self, Kind, NodeId, Type, type_of};
use sysyc_ir::{self as ir, Callee, Cond, FCond, Lib, Op, Packed, Reduction, Value};

/// The node for an operation that needs no rewriting.
fn kind_of(op: Op) -> Kind {
    match op {
        Op::Add | Op::PtrAdd => Kind::Add,
        Op::Sub => Kind::Sub,
        Op::Mul => Kind::Mul,
        Op::Div => Kind::Sdiv,
        Op::Rem => Kind::Srem,
        Op::MulHi => Kind::Mulhs,
        Op::UMulHi => Kind::Mulhu,
        Op::And => Kind::And,
        Op::Or => Kind::Or,
        Op::Xor => Kind::Xor,
        Op::Shl => Kind::Shl,
        Op::LShr => Kind::Srl,
        Op::AShr => Kind::Sra,
        Op::Min => Kind::Smin,
        Op::Max => Kind::Smax,
        Op::Abs => Kind::Abs,
        Op::PopCount => Kind::Ctpop,
        Op::Clz => Kind::Ctlz,
        Op::FAdd => Kind::Fadd,
        Op::FSub => Kind::Fsub,
        Op::FMul => Kind::Fmul,
        Op::FDiv => Kind::Fdiv,
        Op::FNeg => Kind::Fneg,
        Op::FAbs => Kind::Fabs,
        Op::Select => Kind::Select,
        Op::SExt => Kind::Sext,
        Op::ZExt => Kind::Zext,
        Op::Trunc => Kind::Trunc,
        Op::IntToFloat => Kind::Sitofp,
        Op::FloatToInt => Kind::Fptosi,
        Op::Bitcast => Kind::Bitcast,
        Op::Splat => Kind::Splat,
        Op::Reduce(Reduction::Add) => Kind::ReduceAdd,
        Op::Reduce(Reduction::Min) => Kind::ReduceMin,
        Op::Reduce(Reduction::Max) => Kind::ReduceMax,
        Op::Packed(Packed::Add, _) => Kind::PackedAdd,
        Op::Packed(Packed::Sub, _) => Kind::PackedSub,
        Op::Packed(Packed::Mul, _) => Kind::PackedMul,
        Op::Packed(Packed::Min, _) => Kind::PackedMin,
        Op::Packed(Packed::Max, _) => Kind::PackedMax,
        Op::Packed(Packed::Eq, _) => Kind::PackedEq,
        Op::Packed(Packed::Gt, _) => Kind::PackedGt,
        Op::Packed(Packed::Shift, _) => Kind::PackedShift,
        Op::Packed(Packed::Narrow, _) => Kind::PackedNarrow,
        _ => panic!("{op:?} must be lowered before the back end"),
    }
}

fn int_predicate(cond: Cond) -> i64 {
    use graph::*;
    [SETEQ, SETNE, SETLT, SETLE, SETGT, SETGE, SETULT, SETULE, SETUGT, SETUGE][cond as usize]
}

fn float_predicate(cond: FCond) -> i64 {
    use graph::*;
    [SETOEQ, SETUNE, SETOLT, SETOLE, SETOGT, SETOGE][cond as usize]
}

impl Builder<'_> {
    pub(super) fn instruction(&mut self, inst: Value) -> Option<NodeId> {
        let f = self.f;
        let (op, ty, args) = (f.op(inst), type_of(f.ty(inst)), f.args(inst));
        Some(match op {
            Op::Call(Callee::Lib(lib)) if lib.is_intrinsic() => self.intrinsic(lib, inst),
            Op::Call(callee) => return self.call(callee, ty, args),
            Op::Load => {
                let address = self.node(args[0]);
                let memory = self.memory(args[0], f.home(inst));
                if self.loads_halves && f.ty(inst).is_vector() {
                    return Some(self.load_halves(ty, args[0], memory));
                }
                self.access(Kind::Load, ty, &[address], memory)
            }
            Op::Store => {
                // The bits of a float constant are cheaper to make in an integer register.
                let bits = f.as_const(args[0]).filter(|_| f.ty(args[0]) == ir::Type::F32);
                let value = if let Some(bits) = bits { self.constant(Type::I32, bits) } else { self.node(args[0]) };
                let address = self.node(args[1]);
                let memory = self.memory(args[1], f.home(inst));
                self.access(Kind::Store, ty, &[value, address], memory)
            }
            Op::Cmp(cond) => self.compare(Kind::Icmp, ty, [cond, cond.swapped()].map(int_predicate), args),
            Op::FCmp(cond) => self.compare(Kind::Fcmp, ty, [cond, cond.swapped()].map(float_predicate), args),
            Op::Bitcast if ty == Type::I64 => self.node(args[0]),
            Op::Iota => {
                let literal = self.symbols.literal([0, 1, 2, 3]);
                self.floating(Kind::Literal, ty, &[], Operand::Symbol(literal))
            }
            Op::Extract(lane) | Op::Insert(lane) => {
                let inputs = [self.all(args), vec![self.constant(Type::I32, lane.into())]].concat();
                self.place(if args.len() == 1 { Kind::Extract } else { Kind::Insert }, ty, &inputs)
            }
            Op::Shuffle(picks) => {
                let lanes =
                    self.constant(Type::I32, picks.iter().fold(0, |lanes, pick| lanes << 4 | i64::from(pick % 4)));
                let sources = self.all(&picks.map(|pick| args[usize::from(pick / 4)]));
                self.place(Kind::Shuffle, ty, &[&[lanes], &sources[..]].concat())
            }
            Op::Packed(_, lane) => {
                let inputs = [vec![self.constant(Type::I32, lane.bits().into())], self.all(args)].concat();
                self.place(kind_of(op), ty, &inputs)
            }
            _ => self.arithmetic(op, f.ty(inst), args),
        })
    }

    fn intrinsic(&mut self, lib: Lib, inst: Value) -> NodeId {
        let f = self.f;
        let mut inputs = self.all(f.args(inst));
        let Some(access) = lib.narrow_access() else {
            // What it fetches is never looked at, so no store stands in its way.
            return self.access(Kind::Prefetch, Type::Void, &inputs, Memory::in_object(Object::Constant, 0));
        };
        let bytes = i64::from(access.format.bytes());
        let extends_sign = access.format.is_signed() && !access.is_store;
        let size = if extends_sign { -bytes } else { bytes };
        let (kind, first_input) = match (access.elements, access.is_store) {
            (16, false) => (Kind::Load, None),
            (16, true) => (Kind::Store, None),
            (8, false) => (Kind::LoadBytes, Some(extends_sign.into())),
            (8, true) => (Kind::StoreBytes, None),
            (_, false) => (Kind::LoadNarrow, Some(size)),
            (_, true) => (Kind::StoreNarrow, Some(size)),
        };
        if let Some(number) = first_input {
            inputs.insert(0, self.constant(Type::I32, number));
        }
        let memory = self.memory(f.args(inst)[usize::from(access.is_store)], f.home(inst));
        self.access(kind, type_of(f.ty(inst)), &inputs, memory)
    }

    fn arithmetic(&mut self, op: Op, ir_type: ir::Type, args: &[Value]) -> NodeId {
        let (ty, mut inputs) = (type_of(ir_type), self.all(args));
        let constant = args.get(1).and_then(|&right| self.f.as_const(right));
        let (op, replacement) = match (op, constant) {
            (Op::PtrAdd, Some(offset)) if self.graph.nodes[inputs[0]].block.is_none() && self.is_address(inputs[0]) => {
                return self.displaced(inputs[0], offset);
            }
            (Op::Sub, Some(value)) if !ir_type.is_vector() => (Op::Add, Some(value.wrapping_neg())),
            (Op::Mul, Some(value)) if value > 0 && value.count_ones() == 1 => (Op::Shl, Some(value.ilog2().into())),
            (Op::Shl | Op::LShr | Op::AShr, Some(amount)) => (op, Some(amount & i64::from(ir_type.bits() - 1))),
            _ => (op, None),
        };
        if let Some(value) = replacement {
            inputs[1] = self.constant(ty, value);
        }
        self.place(kind_of(op), ty, &inputs)
    }

    fn is_address(&self, floating: NodeId) -> bool {
        matches!(self.graph.nodes[floating].kind, Kind::Symbol | Kind::SmallData | Kind::Slot | Kind::Add)
    }

    /// `predicates` are for the operands as they are, and for them exchanged.
    fn compare(&mut self, kind: Kind, ty: Type, predicates: [i64; 2], args: &[Value]) -> NodeId {
        let swap = usize::from(self.f.as_const(args[0]).is_some());
        let inputs = [self.constant(Type::I32, predicates[swap]), self.node(args[swap]), self.node(args[1 - swap])];
        self.place(kind, ty, &inputs)
    }

    fn memory(&mut self, pointer: Value, block: ir::Block) -> Memory {
        let f = self.f;
        let root = self.provenance.root(f, pointer);
        let object = root.map_or(Object::Unknown, |root| match f.op(root) {
            Op::Global(id) if self.module[id].constant => Object::Constant,
            Op::Global(id) => Object::Global(id.0),
            Op::Slot(slot) => Object::Frame(Slot::Local(self.locals[slot])),
            Op::Param(_) if !f.exclusive_params.contains(&root) => Object::Parameter,
            Op::Param(_) | Op::Call(Callee::Lib(Lib::Malloc)) => Object::Private(root.0),
            _ => Object::Unknown,
        });
        self.addresses.memory(object, pointer, block)
    }
}
