//! Replaces multiplication by doubling and adding modulo `m`, which a language without long ints needs, by one wide
//! multiplication and one remainder.
//!
//! The code is run symbolically for each class of the multiplier, which proves by induction that it gives the
//! product. Operands for which the proof does not hold, such as negative ones, take the original way.
//!
//! ```text
//! while (b > 0) { if (b % 2) r = (r + a) % m; a = 2 * a % m; b /= 2 }      =>      r = (r + a * b) % m, in 64 bits
//! ```

mod high_first;
mod low_first;
mod recursion;

use sysyc_ir::{Builder, Cond, Function, Value};

pub use self::recursion::run as in_recursion;
use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Class, emit_assumptions};
use crate::loops::{Condition, Counted, shorten_loops, touches_memory};

const MAX_SIZE: usize = 80;
const REMARK: &str = "doubling and adding replaced by a wide multiplication";

pub fn in_loops(f: &mut Function, cx: &mut Context) -> bool {
    shorten_loops(f, |f, lp| {
        let line = lp.line(f);
        let is_plain = lp.size(f) <= MAX_SIZE && !touches_memory(f, lp);
        let is_replaced = is_plain && (low_first::replace(f, lp) || high_first::replace(f, lp));
        if is_replaced {
            cx.applied(line, REMARK);
        }
        is_replaced
    })
}

fn classes() -> impl Iterator<Item = Class> {
    Class::ALL.into_iter().take(Class::NON_NEGATIVE)
}

/// The test of a loop's counter, with the outcome that makes the loop go on, or else end.
fn counter_test(f: &Function, counted: &Counted, goes_on: bool) -> Option<(Value, bool)> {
    f.branch(counted.exiting).map(|(test, if_true, _)| (test, (if_true != counted.exit) == goes_on))
}

/// The guard for a product of these operands, and the modulus.
fn emit_guard(b: &mut Builder, modulus: &Linear, residues: &[Value], multiplier: Value) -> (Condition, Value) {
    let (modulus, mut conditions) = emit_assumptions(b, modulus, residues);
    conditions.push(b.cmp_const(Cond::Gt, multiplier, -1));
    (Condition::tests(b.f, &conditions), modulus)
}
