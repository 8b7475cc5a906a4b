//! How `unroll` writes the copies of a body that is one long chain, for an out-of-order core. The reason is that of
//! `interleave`, but the iterations may depend on each other: only what no earlier one can change runs in lockstep.
//!
//! ```text
//! do { a(i); b(i); store(i) }      =>      do { a(i); a(i+1); b(i); b(i+1); store(i); store(i+1) }
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Function, Machine, Op, Value};

use crate::analysis::Memory;
use crate::edit::Mapping;
use crate::loops::{Load, Loop, constant_step, cost, critical_path, recurrence_time, register_need};

pub const COPIES: usize = 2;
/// The core overlaps shorter chains well enough by itself.
const MIN_CHAIN: u32 = 80;
const MAX_SIZE: usize = 120;

/// A body of one block, in three parts.
pub struct Lockstep {
    /// The counters and pointers that step, each with its next value.
    steps: Vec<(Value, Value)>,
    free: Vec<Value>,
    chained: Vec<Value>,
}

impl Lockstep {
    pub fn of(f: &Function, memory: &Memory, lp: &Loop) -> Option<Lockstep> {
        if lp.blocks().len() > 1 || lp.size(f) > MAX_SIZE || lp.has_calls(f) {
            return None;
        }
        let with_step = |phi| {
            let next = lp.next(f, phi);
            let is_direct = f.args(next).iter().all(|&arg| arg == phi || lp.is_invariant(f, arg));
            (constant_step(f, &lp.forest, phi).is_some() && is_direct && next != phi).then_some((phi, next))
        };
        let steps: Vec<(Value, Value)> = f.phis(lp.header).filter_map(with_step).collect();
        let writers: Vec<Value> = lp.insts(f).filter(|&inst| memory.has_effect(f, inst)).collect();
        let mut early: FxHashSet<Value> = steps.iter().flat_map(|&(phi, next)| [phi, next]).collect();
        let others = f.body(lp.header).filter(|&inst| steps.iter().all(|step| step.1 != inst));
        let (free, chained) = others.partition(|&inst| {
            let is_unchanged = || writers.iter().all(|&writer| !memory.may_feed(f, writer, inst));
            let may_move = f.op(inst).is_pure() || f.op(inst) == Op::Load && is_unchanged();
            may_move
                && f.args(inst).iter().all(|arg| early.contains(arg) || lp.is_invariant(f, *arg))
                && early.insert(inst)
        });
        Some(Lockstep { steps, free, chained })
    }

    /// Whether the chain is what an iteration waits for, and there are registers for a second one.
    pub fn pays(&self, f: &Function, lp: &Loop, machine: Machine) -> bool {
        let load: Load = f.body(lp.header).map(|inst| Load::of(f.op(inst), cost(f, inst, machine), machine)).sum();
        let busy = (load.cycles(machine) as u32).max(recurrence_time(f, lp, machine));
        let fits = |(is_float, registers)| {
            let counts = |value| f.ty(value).is_float() == is_float;
            let ((shared, _), (_, own)) =
                (register_need(f, &f.inst_list(lp.header), counts), register_need(f, &self.free, counts));
            shared + f.phis(lp.header).filter(|&phi| counts(phi)).count() + COPIES * own <= registers as usize
        };
        critical_path(f, &self.free, machine) >= MIN_CHAIN.max(busy * 3 / 2)
            && [(false, machine.int_registers), (true, machine.float_registers)].into_iter().all(fits)
    }

    /// Writes the copies, given what the header's phis are in the first. Returns what they are after the last.
    pub fn emit(&self, f: &mut Function, lp: &Loop, block: Block, values: &[Value]) -> Vec<Value> {
        let phis = f.phi_list(lp.header);
        let write = |f: &mut Function, copy: &mut Mapping, inst: Value| {
            f.current_line = f.line(inst);
            copy.emit(&mut Builder::at_end(f, block), inst);
        };
        let mut copies = vec![Mapping::of(phis.iter().copied().zip(values.iter().copied())); COPIES];
        for &(phi, next) in &self.steps {
            let mut value = copies[0].value(phi);
            for copy in &mut copies {
                copy.values.insert(phi, value);
                write(f, copy, next);
                value = copy.value(next);
            }
        }
        for &inst in &self.free {
            copies.iter_mut().for_each(|copy| write(f, copy, inst));
        }
        let mut values = values.to_vec();
        for copy in &mut copies {
            copy.values.extend(phis.iter().copied().zip(values));
            self.chained.iter().for_each(|&inst| write(f, copy, inst));
            values = phis.iter().map(|&phi| copy.value(lp.next(f, phi))).collect();
        }
        values
    }
}
