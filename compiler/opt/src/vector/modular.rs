//! Sums modulo an invariant, `s = (s + x) % m`. While `s` and `x` are not negative and the addition does not wrap,
//! that is true modular arithmetic, and so associative. The first iteration that breaks this ends the vector loop.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::body::{Body, dependents};
use super::checks::Check;
use crate::analysis::Linear;

/// If the phi is such a sum, gives the body the tests that it needs, and returns the modulus.
pub fn guard(f: &mut Function, body: &mut Body, phi: Value) -> Option<Value> {
    let (next, chain) = (f.arg(phi, 0), dependents(f, phi));
    let (remainder, condition) = match (f.op(next), f.args(next)) {
        (Op::Select, &[condition, taken, kept]) if kept == phi => (taken, Some(condition)),
        _ => (next, None),
    };
    let (sum, modulus) =
        f.as_binary(remainder, Op::Rem).filter(|_| f.ty(phi) == Type::I32 && chain.contains(&remainder))?;
    let mut addend = Linear::expanding(f, sum, |value| chain.contains(&value));
    addend.add_term(phi, -1);
    let is_link = |link: &Value| [phi, next, remainder].contains(link) || matches!(f.op(*link), Op::Add | Op::Sub);
    let mut others = addend.values().chain(condition).chain(body.exit);
    if !body.is_invariant(f, modulus) || !chain.iter().all(is_link) || others.any(|value| chain.contains(&value)) {
        return None;
    }
    let b = &mut Builder::at_end(f, body.block);
    let (mut addend, zero, greatest) = (addend.emit(b), b.f.int(0), b.f.int(i32::MAX));
    if let Some(condition) = condition {
        addend = b.select(condition, addend, zero);
    }
    let (sum, room) = (b.add(phi, addend), b.sub(greatest, modulus));
    let (next, is_unfit) = (b.binary(Op::Rem, sum, modulus), b.cmp(Cond::UGt, addend, room));
    body.exit = Some(body.exit.map_or(is_unfit, |exit| b.or(exit, is_unfit)));
    body.checks.push(Check::Residue { phi: body.origins[&phi], modulus });
    f.set_arg(phi, 0, next);
    body.remove_dead_code(f);
    Some(modulus)
}

/// Adds two residues, scalars or vectors.
pub fn add(b: &mut Builder, x: Value, y: Value, modulus: Value) -> Value {
    let sum = b.add(x, y);
    let excess = b.sub(sum, modulus);
    let is_negative = b.ashr_const(excess, 31);
    let correction = b.and(is_negative, modulus);
    b.add(excess, correction)
}
