//! Finite differences: where the test that ends a loop waits for a product of counters, the product is kept up to date
//! by additions (Cocke and Kennedy, 1977; Paige and Koenig, 1982). That is exact, since ints wrap.
//!
//! ```text
//! loop { i += 1; i * i <= n }      =>      loop { i += 1; square += gain; gain += 2; square <= n }
//! ```

use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::edit::remove_if_unused;
use crate::loops::{Evolution, Loop};

/// How many operations may lie between a product and the branch.
const MAX_DISTANCE: u32 = 5;
/// Each takes up to three registers.
const MAX_PRODUCTS: usize = 2;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    // Any other core multiplies while it goes on.
    if !cx.machine().in_order {
        return false;
    }
    let mut changed = false;
    for lp in Loop::innermost(f) {
        if lp.has_calls(f) {
            continue;
        }
        let evolution = Evolution::new(f, &lp);
        let mut products = Vec::new();
        for &block in lp.blocks().iter().filter(|&&block| lp.always_runs(block)) {
            if f.succs(block).iter().any(|&next| !lp.contains(next)) {
                find_products(f, &evolution, f.arg(f.terminator(block), 0), MAX_DISTANCE, &mut products);
            }
        }
        for &product in products.iter().take(MAX_PRODUCTS) {
            changed |= add_up(f, &evolution, product);
        }
    }
    changed
}

/// Collects the products of counters that `value` is computed from.
fn find_products(f: &Function, evolution: &Evolution, value: Value, distance: u32, found: &mut Vec<Value>) {
    if evolution.lp.is_invariant(f, value) || !f.op(value).is_pure() || found.contains(&value) {
        return;
    }
    if steps_of_factors(f, evolution, value).is_some() {
        found.push(value);
    } else if distance > 0 {
        f.args(value).iter().for_each(|&arg| find_products(f, evolution, arg, distance - 1, found));
    }
}

fn steps_of_factors(f: &Function, evolution: &Evolution, product: Value) -> Option<[Linear; 2]> {
    let (x, y) = f.as_binary(product, Op::Mul).filter(|_| f.ty(product) == Type::I32)?;
    Some([evolution.step(f, x)?, evolution.step(f, y)?])
}

/// With factors that step by `s` and `t`, the product gains `2 * s * t` more in each iteration than in the last.
fn add_up(f: &mut Function, evolution: &Evolution, product: Value) -> bool {
    let Some(steps) = steps_of_factors(f, evolution, product) else { return false };
    let (lp, factors) = (evolution.lp, [f.arg(product, 0), f.arg(product, 1)]);
    let preheader = lp.preheader(f);
    let b = &mut Builder::at_end(f, preheader);
    let ([x, y], [s, t]) = (factors.map(|factor| evolution.emit_initial(b, factor)), steps.map(|step| step.emit(b)));
    // The sum starts one iteration early, so that the product can take over its register.
    let (early_x, early_y) = (b.sub(x, s), b.sub(y, t));
    let (early, first, steps) = (b.mul(early_x, early_y), b.mul(x, y), b.mul(s, t));
    let (first_gain, rise) = (b.sub(first, early), b.add(steps, steps));

    let [last, gain] = [early, first_gain].map(|start| {
        let phi = f.add_phi(lp.header, Type::I32);
        f.set_incoming(phi, preheader, start);
        phi
    });
    let b = &mut Builder::before(f, product);
    let (sum, next_gain) = (b.add(last, gain), b.add(gain, rise));
    f.set_incoming(last, lp.latch, sum);
    f.set_incoming(gain, lp.latch, next_gain);
    f.replace(product, sum);
    factors.into_iter().for_each(|factor| remove_if_unused(f, factor));
    true
}
