//! Walks the graph backwards, handing each needed node to the matcher. Calls, returns and parallel copies have no
//! patterns, and are emitted here.

use super::convention::{Location, result_register};
use super::graph::{Exit, Kind, NodeId, Type};
use super::selector::Selector;
use crate::mir::{BlockId, Inst, Opcode, Operand, Reg, Slot};

impl Selector<'_> {
    pub(super) fn run(mut self) {
        (0..self.graph.blocks.len()).rev().for_each(|block| self.select_block(block));
        self.define_parameters();
        self.resolve_aliases();
        for &node in self.graph.variables.keys() {
            if let Some(reg) = self.registers[node] {
                self.name(resolve(&self.aliases, reg), node);
            }
        }
    }

    fn select_block(&mut self, id: BlockId) {
        let graph = self.graph;
        let block = &graph.blocks[id];
        (self.block, self.line) = (id, block.exit_line);
        self.select_exit(&block.exit);
        let mut backwards: Vec<Inst> = self.emitted.drain(..).rev().collect();
        for &node in block.nodes.iter().rev() {
            self.line = graph.nodes[node].line;
            match (self.kind(node), self.registers[node]) {
                (Kind::Call, _) => self.call(node, self.target.call),
                (Kind::Store | Kind::StoreNarrow | Kind::StoreBytes | Kind::Prefetch, _) => drop(self.select(node)),
                (_, Some(expected)) => self.select_into(node, expected),
                (_, None) => {}
            }
            backwards.extend(self.emitted.drain(..).rev());
        }
        backwards.reverse();
        self.function.blocks[id].insts = backwards;
    }

    fn select_into(&mut self, node: NodeId, expected: Reg) {
        let result = self.select(node).used().expect("a value is selected into a register");
        match self.emitted.last_mut().and_then(|last| last.operands.first_mut()) {
            Some(Operand::Def(defined)) if *defined == result => {
                *defined = expected;
                self.function.storages.pop();
                self.function.names.registers.remove(&result);
            }
            _ => {
                self.aliases.resize(self.function.storages.len().max(self.aliases.len()), None);
                self.aliases[expected.virtual_index()] = Some(result);
            }
        }
    }

    fn select_exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Branch(node) => drop(self.select(*node)),
            Exit::TailCall(node) => self.call(*node, self.target.tail_call),
            Exit::Return(value) => {
                let operand = value.map(|node| Operand::FixedUse(self.register(node), self.result_register(node)));
                self.emitted.push(Inst::new(self.target.ret, operand, self.line));
            }
            Exit::Jump(copies) => {
                let pair = |&(phi, value): &(NodeId, NodeId)| {
                    [Operand::Def(self.register(phi)), Operand::Reg(self.register(value))]
                };
                let operands: Vec<Operand> = copies.iter().flat_map(pair).collect();
                self.emitted.extend((!copies.is_empty()).then(|| Inst::new(Opcode::COPY, operands, self.line)));
                self.emitted.push(Inst::new(self.target.jump, [Operand::Target(0)], self.line));
            }
        }
    }

    fn result_register(&self, node: NodeId) -> Reg {
        result_register(&self.target.convention, self.graph.nodes[node].ty.storage())
    }

    fn call(&mut self, id: NodeId, opcode: Opcode) {
        let graph = self.graph;
        let node = &graph.nodes[id];
        let call = &graph.calls[node.payload.imm() as usize];
        self.line = node.line;
        let arguments = || node.inputs.iter().copied().zip(call.locations.iter().copied());
        for (input, location) in arguments() {
            if let Location::Stack(offset) = location {
                let store = self.target.access(graph.nodes[input].ty.storage()).store;
                let value = self.operand(input, self.target.info(store).operands[0]);
                self.emitted.push(Inst::slot_access(store, value, Slot::Outgoing, offset, self.line));
            }
        }
        let mut operands = vec![Operand::Symbol(call.callee)];
        for (input, location) in arguments() {
            if let Location::Register(at) | Location::IntRegister(at) = location {
                operands.push(Operand::FixedUse(self.register(input), at));
            }
        }
        let result = self.registers[id].filter(|_| node.ty != Type::Void);
        operands.extend(result.map(|reg| Operand::FixedDef(reg, self.result_register(id))));
        self.emitted.push(Inst::new(opcode, operands, self.line));
    }

    fn define_parameters(&mut self) {
        let operands = self.graph.parameters.iter().filter_map(|&(node, location)| match location {
            Location::Register(at) | Location::IntRegister(at) => Some(Operand::FixedDef(self.registers[node]?, at)),
            Location::Stack(_) => None,
        });
        let entry = &mut self.function.blocks[0].insts;
        let mut lines = [self.graph.head_line].into_iter().chain(entry.iter().map(|inst| inst.line));
        let line = lines.find(|&line| line != 0).unwrap_or(0);
        entry.insert(0, Inst::new(Opcode::ENTRY, operands, line));
    }

    fn resolve_aliases(&mut self) {
        let operands =
            self.function.blocks.iter_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.operands);
        for reg in operands.filter_map(Operand::reg_mut).filter(|reg| reg.is_virtual()) {
            *reg = resolve(&self.aliases, *reg);
        }
    }
}

fn resolve(aliases: &[Option<Reg>], reg: Reg) -> Reg {
    let alias = |reg: &Reg| aliases.get(reg.virtual_index()).copied().flatten();
    std::iter::successors(Some(reg), alias).last().unwrap_or(reg)
}
