//! Multiplies by a constant with shifts and additions, where the multiplier is slow and something waits for it: in a
//! recurrence, or on the way to an address. Elsewhere one product is better, as it takes fewer issue slots.
//!
//! ```text
//! h * 10      =>      (h << 3) + (h << 1)
//! ```

use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::Context;

/// How many values behind a product are searched for the product itself.
const BUDGET: usize = 48;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    // The shifts run side by side, and each further term adds a cycle. Three cycles must be saved.
    let most_terms = cx.machine().cost(Op::Mul, Type::I32).latency.saturating_sub(3) as usize;
    if most_terms < 2 {
        return false;
    }
    let mut changed = false;
    for inst in f.all_insts().filter(|&inst| f.op(inst) == Op::Mul).collect::<Vec<_>>() {
        let Some((x, factor)) = f.as_binary_const(inst, Op::Mul).filter(|_| !f.ty(inst).is_vector()) else { continue };
        let terms = if (1..1 << 30).contains(&factor) { signed_powers(factor) } else { continue };
        let is_offset = f.users(inst).all(|user| f.op(user) == Op::PtrAdd);
        if (2..=most_terms).contains(&terms.len()) && (is_offset && terms.len() == 2 || feeds_itself(f, inst)) {
            let b = &mut Builder::before(f, inst);
            let highest = b.shl_const(x, terms[terms.len() - 1].0);
            let sum = terms[..terms.len() - 1].iter().fold(highest, |sum, &(power, op)| {
                let term = b.shl_const(x, power);
                b.binary(op, sum, term)
            });
            f.replace(inst, sum);
            changed = true;
        }
    }
    changed
}

/// The fewest powers of two that make a positive number when added or subtracted (Reitwiesner, 1960), the lowest first.
fn signed_powers(mut rest: i64) -> Vec<(i64, Op)> {
    let mut terms = Vec::new();
    while rest != 0 {
        let power = i64::from(rest.trailing_zeros());
        let starts_run = (rest >> power) % 4 == 3;
        terms.push((power, if starts_run { Op::Sub } else { Op::Add }));
        rest += if starts_run { 1 << power } else { -(1 << power) };
    }
    terms
}

fn feeds_itself(f: &Function, product: Value) -> bool {
    let mut behind = vec![f.arg(product, 0)];
    for at in 0..BUDGET {
        let Some(&value) = behind.get(at) else { break };
        for &arg in f.args(value).iter().take(4) {
            if arg == product {
                return true;
            }
            if !f.op(arg).is_leaf() && !behind.contains(&arg) {
                behind.push(arg);
            }
        }
    }
    false
}
