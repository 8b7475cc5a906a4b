//! Replaces multiplication by doubling and adding modulo `m`, which a language without long ints needs, by one wide
//! multiplication and one remainder.
//!
//! The code is run symbolically for each class of the multiplier, which proves by induction that it gives the
//! product. Operands for which the proof does not hold, such as negative ones, take the original way.
//!
//! ```text
//! while (b > 0) { if (b % 2) r = (r + a) % m; a = 2 * a % m; b /= 2 }      =>      r = (r + a * b) % m, in 64 bits
//! ```

use sysyc_ir::{Builder, Callee, Cond, FuncId, Function, Module, Op, Type, Value};

use super::bits::behaviour::looks_halved;
use crate::Context;
use crate::algebra::{Linear, multiply_add_modulo, symbol};
use crate::analysis::{Class, Residues, Trace, emit_assumptions, likely_moduli};
use crate::edit::{retarget, self_calls};
use crate::loops::{Condition, Detour, Loop, shorten_loops, touches_memory};

const MAX_SIZE: usize = 80;
const REMARK: &str = "doubling and adding replaced by a wide multiplication";

struct Product {
    factor: Value,
    multiplier: Value,
    modulus: Linear,
}

fn classes() -> impl Iterator<Item = Class> {
    Class::ALL.into_iter().take(Class::NON_NEGATIVE)
}

/// The guard for a product of these operands, and the modulus.
fn emit_guard(b: &mut Builder, modulus: &Linear, residues: &[Value], multiplier: Value) -> (Condition, Value) {
    let (modulus, mut conditions) = emit_assumptions(b, modulus, residues);
    conditions.push(b.cmp_const(Cond::Gt, multiplier, -1));
    (Condition::tests(b.f, &conditions), modulus)
}

pub fn in_loops(f: &mut Function, cx: &mut Context) -> bool {
    shorten_loops(f, |f, lp| {
        let Some((product, sum)) = loop_product(f, lp) else { return false };
        cx.applied(lp.line(f), REMARK);
        let [factor, multiplier, start] = [product.factor, product.multiplier, sum].map(|phi| lp.initial(f, phi));
        let mut b = Builder::at_end(f, lp.preheader(f));
        let (guard, modulus) = emit_guard(&mut b, &product.modulus, &[factor, start], multiplier);
        let mut detour = Detour::open(f, lp);
        detour.assume(f, &guard);
        let total = multiply_add_modulo(&mut Builder::at_end(f, detour.block), start, factor, multiplier, modulus);
        let zero = f.int(0);
        detour.finish(f, [(sum, total), (product.multiplier, zero)]);
        true
    })
}

/// The product that a loop adds to one of its phis, and that phi.
fn loop_product(f: &Function, lp: &Loop) -> Option<(Product, Value)> {
    let &[x, y, z] = f.phi_list(lp.header).as_slice() else { return None };
    if lp.size(f) > MAX_SIZE || touches_memory(f, lp) || [x, y, z].iter().any(|&phi| f.ty(phi) != Type::I32) {
        return None;
    }
    let orders = [[x, y, z], [x, z, y], [y, x, z], [y, z, x], [z, x, y], [z, y, x]];
    orders.into_iter().filter(|order| looks_halved(f, lp, order[0])).find_map(|[multiplier, factor, sum]| {
        let moduli = likely_moduli(f, lp.insts(f), |value| lp.is_invariant(f, value));
        let mut products = moduli.into_iter().map(|modulus| Product { factor, multiplier, modulus });
        Some((products.find(|product| classes().all(|class| product.keeps_sum(f, lp, sum, class) == Some(true)))?, sum))
    })
}

pub fn in_recursion(module: &mut Module, cx: &mut Context) -> bool {
    let mut changed = false;
    for id in module.function_ids() {
        let Some(product) = recursive_product(&module[id], id) else { continue };
        let fallback = Function::clone(&module[id]);
        let fallback = module.add_function(fallback);
        for call in self_calls(&module[fallback], id) {
            cx.applied(module[fallback].line(call), REMARK);
            retarget(&mut module[fallback], call, fallback);
        }
        product.replace_body(&mut module[id], fallback);
        changed = true;
    }
    changed
}

fn recursive_product(f: &Function, id: FuncId) -> Option<Product> {
    let params = f.params();
    let all_ints = f.ret == Type::I32 && params.iter().all(|&param| f.ty(param) == Type::I32);
    let is_plain =
        |inst| !matches!(f.op(inst), Op::Load | Op::Store) && f.callee(inst).is_none_or(|to| to == Callee::Func(id));
    if !all_ints || !(2..=3).contains(&params.len()) || f.all_insts().count() > MAX_SIZE || !f.all_insts().all(is_plain)
    {
        return None;
    }
    if self_calls(f, id).is_empty() || f.loops().count() > 0 {
        return None;
    }
    let pairs = params.iter().flat_map(|&factor| params.iter().map(move |&multiplier| (factor, multiplier)));
    pairs.filter(|pair| pair.0 != pair.1).find_map(|(factor, multiplier)| {
        let is_third = |value| params.contains(&value) && value != factor && value != multiplier;
        let moduli = likely_moduli(f, f.all_insts(), is_third);
        let mut products = moduli.into_iter().map(|modulus| Product { factor, multiplier, modulus });
        products.find(|product| classes().all(|class| product.is_returned(f, class) == Some(true)))
    })
}

impl Product {
    /// Whether an iteration keeps `sum + factor * multiplier` the same modulo `m`, and the loop ends just at zero.
    fn keeps_sum(&self, f: &Function, lp: &Loop, sum: Value, class: Class) -> Option<bool> {
        let stays = |block| lp.contains(block) && block != lp.header;
        let traces = Trace::all(f, lp.header, &[(self.multiplier, class)], &[], stays)?;
        if class.sign() == 0 {
            // The last factor is not computed, so nothing may depend on it.
            let [trace] = &traces[..] else { return None };
            let (from, to) = (trace.end.0, trace.end.1.filter(|&to| !lp.contains(to))?);
            let mut passed_out = f.phis(to).map(|phi| trace.form(f, f.incoming(phi, from)));
            return Some(passed_out.all(|form| form.values().all(|value| value == sum || lp.is_invariant(f, value))));
        }
        let is_step = |trace: &Trace| {
            let residues = Residues::new(f, trace, &self.modulus, &[self.factor, sum], |_, _| None)?;
            let holds = trace.end.1 == Some(lp.header)
                && trace.form(f, lp.next(f, self.multiplier)) == class.half(self.multiplier)
                && residues.of(lp.next(f, self.factor))? == symbol(self.factor).times(2)
                && residues.of(lp.next(f, sum))? == symbol(sum).plus(&symbol(self.factor), class.digit);
            Some(holds)
        };
        Some(traces.iter().all(|trace| is_step(trace) == Some(true)))
    }

    /// Whether a call gives the product, if the calls that it makes with smaller multipliers do.
    fn is_returned(&self, f: &Function, class: Class) -> Option<bool> {
        let traces = Trace::all(f, f.entry(), &[(self.multiplier, class)], &[], |_| true)?;
        let gives_product = |trace: &Trace| {
            let of_call = |residues: &Residues, call| self.hypothesis(f, trace, class, residues, call);
            let residues = Residues::new(f, trace, &self.modulus, &[self.factor], of_call)?;
            Some(residues.of(f.arg(f.terminator(trace.end.0), 0))? == self.times_factor(&class.whole(self.multiplier)))
        };
        Some(traces.iter().all(|trace| gives_product(trace) == Some(true)))
    }

    /// What a recursive call gives, if its arguments meet the assumptions and its multiplier is smaller.
    fn hypothesis(
        &self,
        f: &Function,
        trace: &Trace,
        class: Class,
        residues: &Residues,
        call: Value,
    ) -> Option<Linear> {
        let passed = |param| Some(f.arg(call, f.params().iter().position(|&other| other == param)?));
        let factor = residues.of(passed(self.factor)?)?;
        let multiplier = trace.form(f, passed(self.multiplier)?);
        let (halves, offset) = (multiplier.factor(self.multiplier), multiplier.constant);
        // Both bounds are tightest where the half is 1.
        let is_smaller = multiplier.values().all(|value| value == self.multiplier)
            && (0..=2).contains(&halves)
            && (-halves..2 * class.half_sign + class.digit - halves).contains(&offset);
        let holds = is_smaller
            && factor.values().all(|value| value == self.factor)
            && self.modulus.values().all(|modulus| passed(modulus) == Some(modulus));
        holds.then(|| self.times_factor(&multiplier).times(factor.factor(self.factor)))
    }

    /// In a residue, the multiplier's symbol stands for its half times the factor.
    fn times_factor(&self, form: &Linear) -> Linear {
        Linear { constant: 0, ..form.clone() }.plus(&symbol(self.factor), form.constant)
    }

    fn replace_body(&self, f: &mut Function, fallback: FuncId) {
        let (entry, fast, slow, params) = (f.entry(), f.add_block(), f.add_block(), f.params().to_vec());
        f.split_block(f.first_non_phi(entry));
        let (guard, modulus) =
            emit_guard(&mut Builder::at_end(f, entry), &self.modulus, &[self.factor], self.multiplier);
        let guard = guard.emit(&mut Builder::at_end(f, entry));
        f.set_branch(entry, guard, fast, slow);
        f.hints_mut(entry).odds = Some(99);
        let zero = f.int(0);
        let product = multiply_add_modulo(&mut Builder::at_end(f, fast), zero, self.factor, self.multiplier, modulus);
        f.set_return(fast, Some(product));
        let result = Builder::at_end(f, slow).call(Callee::Func(fallback), Type::I32, &params);
        f.set_return(slow, Some(result));
        f.remove_unreachable_blocks();
    }
}
