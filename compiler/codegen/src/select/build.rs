//! Builds the selection graph from SSA, and so eliminates phis: each becomes a register that a parallel copy writes on
//! every incoming edge.
//!
//! Pointers become `i64`s, and a few forms are made canonical so that patterns need only one spelling: subtracting a
//! constant is adding, multiplying by a power of two is shifting, and a comparison has its constant on the right.

use super::convention::{Assigner, Location};
use super::graph::{self, Call, Exit, Graph, Kind, Node, NodeId, Type};
use super::prepare::Prepared;
use crate::data::Data;
use crate::description::Description;
use crate::frame::place_locals;
use crate::mir::{self, BlockId, JumpTable, Memory, Object, Operand, Slot, Symbol};
use crate::symbols::Symbols;
use sysyc_ir::{self as ir, Callee, Cond, FCond, Lib, Module, Op, Provenance, Reduction, SlotId, Table, Value};

pub fn type_of(ty: ir::Type) -> Type {
    match ty {
        ir::Type::Void => Type::Void,
        ir::Type::I1 => Type::I1,
        ir::Type::I32 => Type::I32,
        ir::Type::I64 | ir::Type::Ptr => Type::I64,
        ir::Type::F32 => Type::F32,
        ir::Type::V4I32 => Type::V4i32,
        ir::Type::V4F32 => Type::V4f32,
    }
}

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

struct Builder<'a> {
    module: &'a Module,
    prepared: &'a Prepared,
    f: &'a ir::Function,
    output: &'a mut mir::Function,
    target: &'static Description,
    data: &'a Data,
    symbols: &'a mut Symbols,
    provenance: Provenance,
    graph: Graph,
    nodes: Table<Value, Option<NodeId>>,
    locals: Table<SlotId, u32>,
    /// Where a forked call, which runs at once, leaves its result for the join.
    fork_result: Option<Slot>,
    /// The block being built, and its nodes so far.
    block: BlockId,
    placed: Vec<NodeId>,
    line: u32,
    epoch: u32,
}

pub fn build(
    module: &Module,
    prepared: &Prepared,
    output: &mut mir::Function,
    target: &'static Description,
    data: &Data,
    symbols: &mut Symbols,
) -> Graph {
    let f = &prepared.function;
    let mut builder = Builder {
        module,
        prepared,
        f,
        output,
        target,
        data,
        symbols,
        provenance: Provenance::new(f),
        graph: Graph::default(),
        nodes: Table::default(),
        locals: Table::default(),
        fork_result: None,
        block: 0,
        placed: Vec::new(),
        line: 0,
        epoch: 0,
    };
    builder.declare_locals();
    builder.declare_parameters();
    prepared.order.iter().for_each(|&block| builder.build_block(block));
    let (offsets, _) = place_locals(&builder.output.frame.locals);
    builder.graph.near_locals = offsets.iter().map(|&offset| offset < target.near_frame_bytes).collect();
    builder.graph
}

impl Builder<'_> {
    fn floating(&mut self, kind: Kind, ty: Type, inputs: &[NodeId], payload: Operand) -> NodeId {
        inputs.iter().for_each(|&input| self.graph.nodes[input].uses += 1);
        let (inputs, epoch, line, memory) = (inputs.into(), self.epoch, self.line, Memory::UNKNOWN);
        let node = Node { kind, ty, inputs, payload, block: None, epoch, line, uses: 0, address_uses: 0, memory };
        self.graph.nodes.push(node);
        self.graph.nodes.len() - 1
    }

    /// A node of the current block that is not among its roots: an exit, or a value that arrives in a register.
    fn unlisted(&mut self, kind: Kind, ty: Type, inputs: &[NodeId]) -> NodeId {
        let node = self.floating(kind, ty, inputs, Operand::Imm(0));
        self.graph.nodes[node].block = Some(self.block);
        node
    }

    fn place(&mut self, kind: Kind, ty: Type, inputs: &[NodeId]) -> NodeId {
        let node = self.unlisted(kind, ty, inputs);
        self.placed.push(node);
        self.epoch += u32::from(matches!(kind, Kind::Store | Kind::Call));
        node
    }

    fn access(&mut self, kind: Kind, ty: Type, inputs: &[NodeId], memory: Memory) -> NodeId {
        self.graph.nodes[inputs[inputs.len() - 1]].address_uses += 1;
        let node = self.place(kind, ty, inputs);
        self.graph.nodes[node].memory = memory;
        node
    }

    fn constant(&mut self, ty: Type, bits: i64) -> NodeId {
        let bits = if matches!(ty, Type::I32 | Type::F32) { (bits as i32).into() } else { bits };
        let element = match ty {
            Type::V4i32 => self.constant(Type::I32, bits),
            Type::V4f32 => self.constant(Type::F32, bits),
            _ => return self.floating(Kind::Constant, ty, &[], Operand::Imm(bits)),
        };
        self.floating(Kind::Splat, ty, &[element], Operand::Imm(0))
    }

    fn symbol(&mut self, kind: Kind, symbol: Symbol) -> NodeId {
        self.floating(kind, Type::I64, &[], Operand::Symbol(symbol))
    }

    fn slot(&mut self, slot: Slot) -> NodeId {
        self.floating(Kind::Slot, Type::I64, &[], Operand::Slot(slot))
    }

    /// A floating address plus a constant, with at most one addition.
    fn displaced(&mut self, mut base: NodeId, mut offset: i64) -> NodeId {
        if let (Kind::Add, &[inner, earlier]) = (self.graph.nodes[base].kind, &self.graph.nodes[base].inputs[..]) {
            (base, offset) = (inner, offset.wrapping_add(self.graph.nodes[earlier].payload.imm()));
        }
        if offset == 0 {
            return base;
        }
        let offset = self.constant(Type::I64, offset);
        self.floating(Kind::Add, Type::I64, &[base, offset], Operand::Imm(0))
    }

    fn new_local(&mut self, bytes: i64) -> u32 {
        self.output.frame.locals.push(bytes);
        self.output.frame.locals.len() as u32 - 1
    }

    fn declare_locals(&mut self) {
        for (slot, _) in self.f.used_slots() {
            self.locals[slot] = self.new_local(4 * i64::from(self.f.slot_words()[slot.index()]));
        }
    }

    /// A parameter on the stack is a floating load, so it is read where it is used and never spilled.
    fn declare_parameters(&mut self) {
        let mut assigner = Assigner::new(&self.target.convention);
        for &parameter in self.f.params() {
            let ty = type_of(self.f.ty(parameter));
            let location = assigner.assign(ty.storage(), false);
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

    /// The node of a value. Leaves and phis get theirs when first asked for.
    fn node(&mut self, value: Value) -> NodeId {
        if let Some(node) = self.nodes[value] {
            return node;
        }
        let ty = type_of(self.f.ty(value));
        let node = match self.f.op(value) {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Slot(slot) => self.slot(Slot::Local(self.locals[slot])),
            Op::String(id) => self.symbol(Kind::Symbol, self.symbols.string(id)),
            Op::Global(id) => match self.data.small_offset(id) {
                Some(offset) => {
                    let label = self.symbols.named(Symbols::SMALL_DATA);
                    let base = self.symbol(Kind::SmallData, label);
                    self.displaced(base, offset - self.target.small_data_bias)
                }
                None => self.symbol(Kind::Symbol, self.symbols.global(id)),
            },
            _ => self.unlisted(Kind::Input, ty, &[]),
        };
        self.nodes[value] = Some(node);
        node
    }

    /// The nodes of `values`.
    fn all(&mut self, values: &[Value]) -> Vec<NodeId> {
        values.iter().map(|&value| self.node(value)).collect()
    }

    fn build_block(&mut self, block: ir::Block) {
        let f = self.f;
        self.block = self.prepared.numbers[block];
        // With critical edges split, a block that follows a branch has one predecessor, and its phis are mere names.
        if let [_] = f.preds(block) {
            f.phis(block).for_each(|phi| self.nodes[phi] = Some(self.node(f.arg(phi, 0))));
        }
        for inst in f.body(block) {
            self.line = f.line(inst);
            self.nodes[inst] = self.instruction(inst);
        }
        self.line = f.line(f.terminator(block));
        let exit = self.exit(block);
        self.graph.blocks.push(graph::Block { nodes: std::mem::take(&mut self.placed), exit, exit_line: self.line });
    }

    fn instruction(&mut self, inst: Value) -> Option<NodeId> {
        let f = self.f;
        let (op, ty, args) = (f.op(inst), type_of(f.ty(inst)), f.args(inst));
        Some(match op {
            Op::Call(callee) => return self.call(callee, ty, args),
            Op::Load => {
                let address = self.node(args[0]);
                self.access(Kind::Load, ty, &[address], self.memory(args[0]))
            }
            Op::Store => {
                // The bits of a float constant are cheaper to make in an integer register.
                let bits = f.as_const(args[0]).filter(|_| f.ty(args[0]) == ir::Type::F32);
                let value = if let Some(bits) = bits { self.constant(Type::I32, bits) } else { self.node(args[0]) };
                let address = self.node(args[1]);
                self.access(Kind::Store, ty, &[value, address], self.memory(args[1]))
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
            _ => self.arithmetic(op, f.ty(inst), args),
        })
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

    fn memory(&self, mut pointer: Value) -> Memory {
        const MAX_STEPS: usize = 16;
        let f = self.f;
        let root = self.provenance.root(f, pointer);
        let mut offset = 0i64;
        for _ in 0..MAX_STEPS {
            let Some((base, step)) = f.as_binary_const(pointer, Op::PtrAdd) else { break };
            (pointer, offset) = (base, offset.wrapping_add(step));
        }
        let object = root.map_or(Object::Unknown, |root| match f.op(root) {
            Op::Global(id) if self.module[id].constant => Object::Constant,
            Op::Global(id) => Object::Global(id.0),
            Op::Slot(slot) => Object::Frame(Slot::Local(self.locals[slot])),
            Op::Param(_) if !f.exclusive_params.contains(&root) => Object::Parameter,
            Op::Param(_) | Op::Call(Callee::Lib(Lib::Malloc)) => Object::Private(root.0),
            _ => Object::Unknown,
        });
        Memory { object, pointer: pointer.0, offset }
    }

    fn call(&mut self, callee: Callee, ty: Type, args: &[Value]) -> Option<NodeId> {
        Some(match callee {
            Callee::Lib(Lib::Undefine) => return None,
            Callee::Lib(Lib::Join) => {
                let (address, memory) = self.fork_result();
                self.access(Kind::Load, ty, &[address], memory)
            }
            Callee::Fork(id) => {
                let result = self.plain_call(Symbols::function(id), Type::I32, args, args.len());
                let (address, memory) = self.fork_result();
                self.access(Kind::Store, Type::Void, &[result, address], memory)
            }
            Callee::Func(id) => self.plain_call(Symbols::function(id), ty, args, args.len()),
            Callee::Lib(lib) => {
                let symbol = self.symbols.named(lib.name());
                self.plain_call(symbol, ty, args, lib.signature().0.len())
            }
        })
    }

    fn fork_result(&mut self) -> (NodeId, Memory) {
        let slot = self.fork_result.unwrap_or_else(|| Slot::Local(self.new_local(4)));
        self.fork_result = Some(slot);
        (self.slot(slot), Memory::in_slot(slot, 0))
    }

    /// Arguments after the first `fixed` are variadic.
    fn plain_call(&mut self, callee: Symbol, ty: Type, args: &[Value], fixed: usize) -> NodeId {
        let mut assigner = Assigner::new(&self.target.convention);
        let (mut inputs, mut locations) = (self.all(args), Vec::new());
        for (index, input) in inputs.iter_mut().enumerate() {
            let ty = self.graph.nodes[*input].ty;
            let location = assigner.assign(ty.storage(), index >= fixed);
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

    fn exit(&mut self, block: ir::Block) -> Exit {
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
