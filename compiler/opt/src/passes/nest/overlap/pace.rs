//! What limits the speed of a loop: the chain from one iteration to the next, or the units that it keeps busy.

use sysyc_ir::{Function, Machine, Op, Value};

use crate::loops::{Evolution, Load, Loop, chain_time, cost, has_serial_variable, recurrence_time};

/// Loops run in step if that takes no more than this share of their time.
const WORTHWHILE: f32 = 0.87;
/// A word that is read this many iterations after it was written still holds the loop up.
const MAX_DISTANCE: i32 = 2;

/// For one iteration.
pub struct Pace {
    latency: u32,
    load: Load,
    machine: Machine,
}

impl Pace {
    /// `None` for a loop that is better left to the vectorizer, or that waits for nothing.
    pub fn of(f: &Function, lp: &Loop, machine: Machine) -> Option<Pace> {
        let insts: Vec<Value> = lp.insts(f).filter(|&inst| !lp.carries(f, inst)).collect();
        let in_registers = has_serial_variable(f, lp).then(|| recurrence_time(f, lp, machine));
        let latency = in_registers.max(time_through_memory(f, lp, &insts, machine));
        let divides = |&inst: &Value| matches!(f.op(inst), Op::Div | Op::Rem) && !lp.is_invariant(f, f.arg(inst, 1));
        if latency.is_none() && !insts.iter().any(divides) {
            return None;
        }
        // Unrolling and stepping pointers remove the loop's own test, and the subscripts.
        let is_subscript = |inst| {
            f.op(inst) == Op::Add && f.users(inst).all(|it| f.op(it) == Op::Phi || matches!(f.op(it), Op::Index(_)))
        };
        let work = insts.iter().filter(|&&inst| f.home(inst) != lp.header && !is_subscript(inst));
        let load = work.map(|&inst| Load::of(f.op(inst), cost(f, inst, machine), machine)).sum();
        Some(Pace { latency: latency.unwrap_or(0), load, machine })
    }

    fn cycles(&self) -> f32 {
        self.load.cycles(self.machine).max(self.latency as f32)
    }

    pub fn with(&self, other: &Pace) -> Pace {
        let load = [self.load, other.load].into_iter().sum();
        Pace { latency: self.latency.max(other.latency), load, machine: self.machine }
    }

    pub fn gains_with(&self, other: &Pace) -> bool {
        self.with(other).cycles() <= WORTHWHILE * (self.cycles() + other.cycles())
    }
}

/// The longest chain from a load to a store whose word it will soon read, if there is such a pair.
fn time_through_memory(f: &Function, lp: &Loop, insts: &[Value], machine: Machine) -> Option<u32> {
    let evolution = Evolution::new(f, lp);
    let streams = |op| {
        let accesses = insts.iter().filter(move |&&inst| f.op(inst) == op);
        accesses.filter_map(|&inst| Some((inst, evolution.stream(f, f.access(inst)?.0)?))).collect::<Vec<_>>()
    };
    let (loads, mut longest) = (streams(Op::Load), None);
    for (store, written) in streams(Op::Store) {
        for (load, read) in &loads {
            let words = written.address.distance_from(&read.address);
            let is_soon = |&distance: &i32| written.stride().is_some_and(|it| it != 0 && words == Some(it * distance));
            let time = |distance| chain_time(f, insts, (*load, f.arg(store, 0)), false, machine) / distance as u32;
            longest = longest.max((1..=MAX_DISTANCE).find(is_soon).map(time));
        }
    }
    longest
}
