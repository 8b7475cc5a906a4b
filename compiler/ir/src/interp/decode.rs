//! Flattens a function into steps over densely numbered registers, with phis as copies on edges.

use super::TrapKind;
use super::memory::Memory;
use crate::eval::Lanes;
use crate::{Block, FuncId, Function, LANES, Module, Op, Table, Type, Value};

#[derive(Clone, Copy)]
pub struct Step {
    pub op: Op,
    /// Of the result, or of what a store writes.
    pub ty: Type,
    pub line: u32,
    pub result: usize,
    /// Padded with register 0.
    pub first_operands: [usize; 3],
    /// Its part of `Code::operands`, or for a jump, of `Code::edges`.
    extra: (usize, usize),
}

pub struct Edge {
    pub target: usize,
    /// (to, from), all at once.
    pub copies: Vec<(usize, usize)>,
}

#[derive(Default)]
pub struct Code {
    pub steps: Vec<Step>,
    /// A new frame: parameters first, and constants in place.
    pub registers: Vec<Lanes>,
    pub types: Vec<Type>,
    /// The value that each register stands for.
    pub values: Vec<Value>,
    /// The register and size of each stack slot.
    pub slots: Vec<(usize, u32)>,
    /// The range that the IR states for each register.
    ranges: Vec<Option<(i32, i32)>>,
    operands: Vec<usize>,
    edges: Vec<Edge>,
}

impl Code {
    pub fn new(module: &Module, id: FuncId) -> Code {
        let f = &module[id];
        let mut code = Code::default();
        let register = code.assign_registers(module, f);
        let mut starts = Table::<Block, usize>::default();
        let mut count = 0;
        for block in f.blocks() {
            starts[block] = count;
            count += f.body(block).count() + 1;
        }
        for inst in f.all_insts().filter(|&inst| f.op(inst) != Op::Phi) {
            let (op, block) = (f.op(inst), f.home(inst));
            let args = f.args(inst).iter().map(|&arg| register[arg]);
            let first_operands = std::array::from_fn(|at| args.clone().nth(at).unwrap_or(0));
            let edge = |to: Block| {
                let copies = f.phis(to).map(|phi| (register[phi], register[f.incoming(phi, block)])).collect();
                Edge { target: starts[to], copies }
            };
            let succs = f.succs(block);
            let extra = match op {
                Op::Jump | Op::Branch => extend(&mut code.edges, succs.iter().rev().map(|&to| edge(to))),
                Op::Switch(id) => {
                    extend(&mut code.edges, f.switch_table(id).iter().map(|&at| edge(succs[at as usize])))
                }
                _ => extend(&mut code.operands, args),
            };
            let ty = f.access(inst).map_or(f.ty(inst), |(_, ty)| ty);
            code.steps.push(Step { op, ty, line: f.line(inst), result: register[inst], first_operands, extra });
        }
        code
    }

    fn assign_registers(&mut self, module: &Module, f: &Function) -> Table<Value, usize> {
        let mut register = Table::default();
        let leaves = f.used_leaves().filter(|&leaf| !matches!(f.op(leaf), Op::Param(_)));
        for value in f.params().iter().copied().chain(leaves).chain(f.all_insts()) {
            register[value] = self.registers.len();
            let bits = match f.op(value) {
                Op::Const(bits) => bits,
                Op::Global(id) => Memory::global_address(id),
                Op::String(id) => Memory::string_address(module, id),
                Op::Slot(id) => {
                    self.slots.push((register[value], f.slot_words()[id.index()]));
                    0
                }
                _ => 0,
            };
            self.registers.push([bits; LANES]);
            self.types.push(f.ty(value));
            self.values.push(value);
            self.ranges.push(f.known_range(value));
        }
        register
    }

    pub fn check_range(&self, register: usize, value: Lanes) -> Result<(), TrapKind> {
        let fits = self.ranges[register].is_none_or(|(low, high)| (low..=high).contains(&(value[0] as i32)));
        if fits { Ok(()) } else { Err(TrapKind::OutsideRange(value[0] as i32)) }
    }

    pub fn register_of(&self, value: Value) -> Option<usize> {
        self.values.iter().position(|&it| it == value)
    }

    pub fn operands(&self, step: &Step) -> &[usize] {
        &self.operands[step.extra.0..step.extra.1]
    }

    /// The edge that a terminator takes, given its operand. A branch's false edge is stored first.
    pub fn edge(&self, step: &Step, selector: i64) -> Option<&Edge> {
        self.edges[step.extra.0..step.extra.1].get(if step.op == Op::Jump { 0 } else { selector as usize })
    }
}

/// Returns where the new items start and end.
fn extend<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) -> (usize, usize) {
    let start = list.len();
    list.extend(items);
    (start, list.len())
}
