//! Guesses how accesses fare in the caches. Nothing here bears on correctness.

use sysyc_ir::{Function, Machine, Op, Type, Value};

use crate::analysis::{base_of, subscripts};
use crate::loops::{Evolution, Loop, constant_step};

/// How many instructions may lie between a counter and its next value.
const DEPTH: u32 = 6;

/// The share of random accesses to so many bytes that miss a cache, of which other data takes half.
fn miss_ratio(bytes: u64, cache: u32) -> f32 {
    (1.0 - (cache / 2) as f32 / bytes as f32).max(0.0)
}

/// The cycles that a random access to so many bytes waits on average.
pub fn scattered_cost(machine: Machine, bytes: u64) -> f32 {
    machine.l2_cost as f32 * miss_ratio(bytes, machine.l1_bytes)
        + machine.memory_cost as f32 * miss_ratio(bytes, machine.l2_bytes)
}

/// The cycles that each byte of a steady walk over so many bytes costs.
pub fn streamed_cost(machine: Machine, bytes: u64) -> f32 {
    let from_memory = machine.line_cost as f32 * miss_ratio(bytes, machine.l2_bytes);
    let line = if machine.prefetched_streams > 0 {
        from_memory + scattered_cost(machine, bytes).min(3.0)
    } else {
        scattered_cost(machine, bytes)
    };
    line / machine.line_bytes as f32
}

/// The issue slots that pass in page faults when so many new words are first touched.
pub fn first_touch_slots(machine: Machine, words: u64) -> u64 {
    (4 * words).div_ceil(machine.page_bytes.into()) * u64::from(machine.first_touch_cost * machine.issue_width)
}

/// What a header phi usually gains in an iteration, if it creeps like the end of a queue: by a constant, though perhaps
/// not every time, and perhaps round a ring.
pub fn usual_step(f: &Function, lp: &Loop, phi: Value) -> Option<i32> {
    // A phi that takes another's last value follows one step behind it.
    let phi = Some(lp.next(f, phi)).filter(|&next| lp.carries(f, next)).unwrap_or(phi);
    gain_over(f, lp, lp.next(f, phi), phi, DEPTH).filter(|&step| step != 0)
}

fn gain_over(f: &Function, lp: &Loop, value: Value, phi: Value, depth: u32) -> Option<i32> {
    let gain = |operand: Value| gain_over(f, lp, operand, phi, depth - 1);
    match (f.op(value), f.args(value)) {
        _ if value == phi => Some(0),
        _ if depth == 0 || lp.is_invariant(f, value) || lp.carries(f, value) => None,
        (Op::Add, &[x, y]) => gain(x)?.checked_add(f.as_const(y).or((f.op(y) == Op::ZExt).then_some(1))? as i32),
        (Op::Rem | Op::And, &[x, ring]) if lp.is_invariant(f, ring) => gain(x),
        (Op::Select, &[_, x, y]) | (Op::Phi, &[x, y]) => {
            let gains = [x, y].into_iter().filter(|&arg| !lp.is_invariant(f, arg)).map(gain);
            gains
                .collect::<Option<Vec<i32>>>()?
                .into_iter()
                .filter(|&gain| gain != 0)
                .min_by_key(|gain| gain.unsigned_abs())
                .or(Some(0))
        }
        _ => None,
    }
}

impl Evolution<'_> {
    /// The bytes that a pointer usually moves in an iteration, by subscripts or by steps of its own, if that is steady.
    pub fn usual_stride(&self, f: &Function, pointer: Value) -> Option<i64> {
        let (lp, base) = (self.lp, base_of(f, pointer));
        let creeping = |(term, factor): (Value, i32)| match term {
            _ if lp.is_invariant(f, term) => Some(0),
            _ => {
                let counter = f.phis(lp.header).find(|&phi| gain_over(f, lp, term, phi, DEPTH).is_some())?;
                Some(i64::from(usual_step(f, lp, counter)?) * i64::from(factor))
            }
        };
        let mut bytes = if lp.is_invariant(f, base) {
            0
        } else {
            constant_step(f, &lp.forest, Some(base).filter(|&it| lp.carries(f, it))?)?.1
        };
        for step in subscripts(f, pointer).filter(|step| !lp.is_invariant(f, step.value)) {
            if f.ty(step.value) != Type::I32 {
                return None;
            }
            let elements = match self.step(f, step.value) {
                Some(exact) => exact.as_constant()?.into(),
                None => lp
                    .linear(f, step.value)
                    .terms
                    .into_iter()
                    .try_fold(0i64, |sum, term| sum.checked_add(creeping(term)?))?,
            };
            bytes = bytes.checked_add(elements.checked_mul(step.stride.into())?)?;
        }
        Some(bytes)
    }
}
