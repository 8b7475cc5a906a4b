//! Builds the selection graph from SSA, and so eliminates phis: each becomes a register that a parallel copy writes on
//! every incoming edge.
//!
//! Pointers become `i64`s, and a few forms are made canonical so that patterns need only one spelling: subtracting a
//! constant is adding, multiplying by a power of two is shifting, and a comparison has its constant on the right.

mod addresses;
mod calls;
mod exits;
mod halves;
mod operations;

use super::graph::{self, Graph, Kind, Node, NodeId, Type, type_of};
use super::kept::KeptArguments;
use super::prepare::Prepared;
use crate::data::Data;
use crate::description::Description;
use crate::frame::place_locals;
use crate::mir::{self, BlockId, Memory, Operand, Slot, Symbol};
use crate::symbols::Symbols;
use addresses::Addresses;
use sysyc_ir::{self as ir, Module, Op, Provenance, SlotId, Table, Value};

struct Builder<'a> {
    module: &'a Module,
    prepared: &'a Prepared,
    f: &'a ir::Function,
    output: &'a mut mir::Function,
    target: &'static Description,
    data: &'a Data,
    kept: &'a KeptArguments,
    symbols: &'a mut Symbols,
    provenance: Provenance,
    addresses: Addresses<'a>,
    graph: Graph,
    nodes: Table<Value, Option<NodeId>>,
    locals: Table<SlotId, u32>,
    /// The block being built, and its nodes so far.
    block: BlockId,
    placed: Vec<NodeId>,
    loads_halves: bool,
    line: u32,
    epoch: u32,
}

pub fn build(
    module: &Module,
    prepared: &Prepared,
    output: &mut mir::Function,
    target: &'static Description,
    (data, kept): (&Data, &KeptArguments),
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
        kept,
        symbols,
        provenance: Provenance::new(f),
        addresses: Addresses::new(f),
        graph: Graph { head_line: f.head_line, ..Graph::default() },
        nodes: Table::default(),
        locals: Table::default(),
        block: 0,
        placed: Vec::new(),
        loads_halves: false,
        line: f.head_line,
        epoch: 0,
    };
    builder.declare_locals();
    builder.declare_parameters();
    prepared.order.iter().for_each(|&block| builder.build_block(block));
    let (offsets, _) = place_locals(&builder.output.frame.locals);
    builder.graph.near_locals = offsets.iter().map(|&offset| offset < target.near_frame_bytes).collect();
    if !module.variables.is_empty() {
        builder.name_nodes();
    }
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
        self.epoch += u32::from(matches!(kind, Kind::Store | Kind::StoreNarrow | Kind::StoreBytes | Kind::Call));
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

    fn name_nodes(&mut self) {
        let f = self.f;
        for value in f.used_leaves().chain(f.all_insts()).filter(|&value| !f.variables(value).is_empty()) {
            if let Some(node) = self.nodes[value] {
                self.graph.variables.entry(node).or_default().extend_from_slice(f.variables(value));
            }
            if let Op::Slot(slot) = f.op(value) {
                self.output.names.locals.push((self.locals[slot], f.variables(value).into()));
            }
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
        self.loads_halves = self.should_load_halves(block);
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
}
