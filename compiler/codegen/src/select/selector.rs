//! What the generated matcher calls: tests on the graph, and the means to emit instructions.
//!
//! Selection is maximal munch (Cattell, 1978) with users before definitions. A node is selected only once a user has
//! asked for its register, so one that all its users absorb, or that has none, emits nothing.

use super::graph::{Graph, Kind, NodeId};
use super::trace::Trace;
use crate::description::{Description, OperandKind};
use crate::mir::{BlockId, Function, Inst, Memory, Opcode, Operand, Reg, Slot};
use std::ops::Range;

/// Selects a node, giving the operand that holds its value; or gives `None`, having done nothing.
pub type Rule = fn(&mut Selector, NodeId) -> Option<Operand>;

/// One form of a pattern in a `.td` file.
pub struct Pattern {
    pub rule: Rule,
    /// Its file and line, and its two sides as text.
    pub origin: &'static str,
    pub source: &'static str,
    pub output: &'static str,
}

/// When a user may absorb a node; `target.td` explains each.
#[derive(Clone, Copy)]
pub enum Fold {
    Single,
    Shared,
    Address,
    Anywhere,
}

/// How deeply subtrees may nest. Beyond it a value goes through a register.
const MAX_SUBTREE_DEPTH: u32 = 8;

pub struct Selector<'a> {
    pub(super) graph: &'a Graph,
    pub(super) function: &'a mut Function,
    pub(super) target: &'static Description,
    matcher: Rule,
    /// The register that users expect each node in.
    pub(super) registers: Vec<Option<Reg>>,
    /// For a virtual register that turned out to be another's value, that other.
    pub(super) aliases: Vec<Option<Reg>>,
    /// The instructions of the node in hand.
    pub(super) emitted: Vec<Inst>,
    pub(super) block: BlockId,
    pub(super) line: u32,
    pub(super) trace: Option<Trace<'a>>,
    /// The blocks of the innermost loop around each block.
    loops: Vec<Range<BlockId>>,
    root: NodeId,
    memory: Memory,
    depth: u32,
}

impl<'a> Selector<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        function: &'a mut Function,
        target: &'static Description,
        matcher: Rule,
    ) -> Self {
        let count = function.blocks.len();
        let mut headed = vec![None; count];
        function.loops.iter().for_each(|found| headed[found.blocks.start] = Some(found.blocks.clone()));
        let mut open = Vec::new();
        let innermost = |(block, headed): (usize, Option<Range<usize>>)| {
            while open.last().is_some_and(|blocks: &Range<usize>| blocks.end <= block) {
                open.pop();
            }
            open.extend(headed);
            open.last().cloned().unwrap_or(0..count)
        };
        Selector {
            graph,
            function,
            target,
            matcher,
            registers: vec![None; graph.nodes.len()],
            aliases: Vec::new(),
            emitted: Vec::new(),
            block: 0,
            line: 0,
            trace: None,
            loops: headed.into_iter().enumerate().map(innermost).collect(),
            root: 0,
            memory: Memory::UNKNOWN,
            depth: 0,
        }
    }

    /// Runs the matcher with `node` as the root.
    pub(super) fn select(&mut self, node: NodeId) -> Operand {
        let outer = (self.root, self.memory);
        self.root = node;
        let result = (self.matcher)(self, node).unwrap_or_else(|| self.no_pattern(node));
        (self.root, self.memory) = outer;
        result
    }

    fn no_pattern(&self, node: NodeId) -> ! {
        let node = &self.graph.nodes[node];
        panic!("no pattern selects {:?} of type {:?} at line {}", node.kind, node.ty, node.line)
    }

    /// Tries the `candidates`, which are indices into `patterns`, in order.
    pub fn first_match(&mut self, patterns: &[Pattern], candidates: &[u16], node: NodeId) -> Option<Operand> {
        let mut candidates = candidates.iter().map(|&index| &patterns[usize::from(index)]);
        let Some(trace) = &mut self.trace else { return candidates.find_map(|pattern| (pattern.rule)(self, node)) };
        trace.open_node(self.graph, node, self.line);
        let result = candidates.find_map(|pattern| {
            let attempt = self.trace.as_mut()?.begin_attempt();
            let result = (pattern.rule)(self, node);
            self.trace.as_mut()?.end_attempt(
                attempt,
                [pattern.source, pattern.output, pattern.origin],
                result.is_some(),
            );
            result
        });
        self.trace.as_mut()?.close_node();
        result
    }

    pub fn kind(&self, node: NodeId) -> Kind {
        self.graph.nodes[node].kind
    }

    pub fn input(&self, node: NodeId, index: usize) -> NodeId {
        self.graph.nodes[node].inputs[index]
    }

    /// Whether the node's type is in the set `types`.
    pub fn typed(&self, node: NodeId, types: u32) -> Option<()> {
        (types >> self.graph.nodes[node].ty as u32 & 1 == 1).then_some(())
    }

    pub fn leaf(&self, node: NodeId, kind: Kind) -> Option<Operand> {
        (self.kind(node) == kind).then(|| self.graph.nodes[node].payload)
    }

    pub fn constant(&self, node: NodeId, types: u32, accepts: fn(i64) -> bool) -> Option<i64> {
        self.typed(node, types)?;
        Some(self.leaf(node, Kind::Constant)?.imm()).filter(|&value| accepts(value))
    }

    /// Whether the node is of this kind, and is the root or may be absorbed by it.
    pub fn node(&mut self, node: NodeId, kind: Kind, types: u32, fold: Fold) -> Option<()> {
        (self.kind(node) == kind && (node == self.root || self.may_absorb(node, fold))).then_some(())?;
        if matches!(
            kind,
            Kind::Load
                | Kind::Store
                | Kind::LoadNarrow
                | Kind::StoreNarrow
                | Kind::LoadBytes
                | Kind::StoreBytes
                | Kind::Prefetch
        ) {
            self.memory = self.graph.nodes[node].memory;
        }
        self.typed(node, types)
    }

    fn may_absorb(&self, node: NodeId, fold: Fold) -> bool {
        let node = &self.graph.nodes[node];
        let Some(home) = node.block else { return true };
        let same_loop = self.loops[home] == self.loops[self.block];
        match fold {
            _ if self.depth >= MAX_SUBTREE_DEPTH => false,
            _ if matches!(node.kind, Kind::Load | Kind::LoadNarrow | Kind::LoadBytes) => {
                node.uses == 1 && home == self.block && node.epoch == self.graph.nodes[self.root].epoch
            }
            Fold::Single => same_loop && node.uses == 1,
            Fold::Shared => same_loop,
            Fold::Address => same_loop && node.uses == node.address_uses,
            Fold::Anywhere => self.loops[home].contains(&self.block),
        }
    }

    pub fn subtree(&mut self, rules: Rule, node: NodeId) -> Operand {
        self.depth += 1;
        let result = rules(self, node).unwrap_or_else(|| self.no_pattern(node));
        self.depth -= 1;
        result
    }

    /// The register that holds a node. A floating node is selected here and now, and any other later.
    pub fn register(&mut self, node: NodeId) -> Reg {
        if self.graph.nodes[node].block.is_none() {
            let reg = self.select(node).used().expect("a value is selected into a register");
            self.name(reg, node);
            return reg;
        }
        *self.registers[node].get_or_insert_with(|| self.function.new_register(self.graph.nodes[node].ty.storage()))
    }

    /// Gives a register the source variables of a node.
    pub(super) fn name(&mut self, reg: Reg, node: NodeId) {
        if let Some(variables) = self.graph.variables.get(&node).filter(|_| reg.is_virtual()) {
            self.function.names.registers.entry(reg).or_default().extend_from_slice(variables);
        }
    }

    /// A node as a register operand of this kind, which may take a zero or a slot as it is.
    pub fn operand(&mut self, node: NodeId, kind: &OperandKind) -> Operand {
        let is_near = |slot| !matches!(slot, Slot::Local(local) if !self.graph.near_locals[local as usize]);
        match (kind, self.kind(node), self.graph.nodes[node].payload) {
            (OperandKind::Register { takes_zero: true, .. }, Kind::Constant, Operand::Imm(0)) => {
                Operand::Reg(self.target.zero)
            }
            (OperandKind::Register { takes_slot: true, .. }, _, Operand::Slot(slot)) if is_near(slot) => {
                Operand::Slot(slot)
            }
            _ => Operand::Reg(self.register(node)),
        }
    }

    /// Emits an instruction, and gives a new register with its result if it has one.
    pub fn emit(&mut self, opcode: Opcode, inputs: &[Operand]) -> Operand {
        let info = self.target.info(opcode);
        let result = match info.operands[..info.outputs] {
            [OperandKind::Register { storage, .. }] => Some(self.function.new_register(*storage)),
            _ => None,
        };
        let mut inst = Inst::new(opcode, result.map(Operand::Def).into_iter().chain(inputs.iter().copied()), self.line);
        if info.may_load || info.may_store {
            inst.memory = self.memory;
        }
        self.emitted.push(inst);
        result.map_or(Operand::Imm(0), Operand::Reg)
    }
}
