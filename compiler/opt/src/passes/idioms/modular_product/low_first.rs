//! Loops that take the multiplier's digits from the lowest up, and double the factor as they go. Such a loop ends when
//! the multiplier is used up, or after a counted number of digits.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::{classes, counter_test, emit_guard};
use crate::algebra::{Linear, long_shift, low_bits, multiply_add_modulo, symbol};
use crate::analysis::{Class, Residues, Trace, likely_moduli};
use crate::loops::{Condition, Counted, Detour, Loop};
use crate::passes::idioms::bits::behaviour::{is_scaled_down, looks_halved};

struct Product<'a> {
    lp: &'a Loop,
    counted: Option<&'a Counted>,
    /// A variable that is halved, or the quotient of the multiplier by a place that doubles.
    halved: Value,
    factor: Value,
    sum: Value,
    modulus: Linear,
}

pub fn replace(f: &mut Function, lp: &Loop) -> bool {
    let counted = Counted::at(f, lp, lp.header);
    let variables = f.phis(lp.header).filter(|&phi| looks_halved(f, lp, phi));
    let quotients = lp.insts(f).filter(|&inst| counted.is_some() && is_scaled_down(f, lp, inst));
    let found = variables.chain(quotients).find_map(|halved| Product::of(f, lp, counted.as_ref(), halved));
    found.map(|product| product.apply(f)).is_some()
}

impl<'a> Product<'a> {
    fn of(f: &Function, lp: &'a Loop, counted: Option<&'a Counted>, halved: Value) -> Option<Product<'a>> {
        let source = if lp.carries(f, halved) { halved } else { f.arg(halved, 1) };
        let has_role = |phi| phi == source || counted.is_some_and(|counted| counted.counter.phi == phi);
        let others: Vec<Value> = f.phis(lp.header).filter(|&phi| !has_role(phi)).collect();
        let &[x, y] = others.as_slice() else { return None };
        [(x, y), (y, x)].into_iter().filter(|_| f.ty(x) == Type::I32 && f.ty(y) == Type::I32).find_map(
            |(factor, sum)| {
                let moduli = likely_moduli(f, lp.insts(f), |value| lp.is_invariant(f, value));
                let mut products =
                    moduli.into_iter().map(|modulus| Product { lp, counted, halved, factor, sum, modulus });
                products.find(|product| product.ends_well(f) == Some(true) && product.keeps_sum(f))
            },
        )
    }

    fn traces(&self, f: &Function, class: Option<Class>, goes_on: bool) -> Option<Vec<Trace>> {
        let (lp, halved) = (self.lp, class.map(|class| (self.halved, class)));
        let known = self.counted.and_then(|counted| counter_test(f, counted, goes_on));
        Trace::all(f, lp.header, halved.as_slice(), known.as_slice(), |block| lp.contains(block) && block != lp.header)
    }

    /// Whether the loop is left once the digits are used up. The last factor is not computed, so nothing may need it.
    fn ends_well(&self, f: &Function) -> Option<bool> {
        let [trace] = &self.traces(f, self.counted.is_none().then_some(Class::ALL[0]), false)?[..] else { return None };
        let (from, to) = (trace.end.0, trace.end.1.filter(|&to| !self.lp.contains(to))?);
        let is_known = |value| self.lp.is_invariant(f, value) || (self.lp.carries(f, value) && value != self.factor);
        Some(f.phis(to).all(|phi| trace.form(f, f.incoming(phi, from)).values().all(is_known)))
    }

    /// Whether each iteration until then keeps `sum + factor * halved` the same modulo `m`.
    fn keeps_sum(&self, f: &Function) -> bool {
        let (lp, factor, sum) = (self.lp, self.factor, self.sum);
        let is_step = |trace: &Trace, class: Class| {
            let residues = Residues::new(f, trace, &self.modulus, &[factor, sum], |_, _| None)?;
            let halves = |phi| trace.form(f, lp.next(f, phi)) == class.half(phi);
            let holds = trace.end.1 == Some(lp.header)
                && (!lp.carries(f, self.halved) || halves(self.halved))
                && residues.of(lp.next(f, factor))? == symbol(factor).times(2)
                && residues.of(lp.next(f, sum))? == symbol(sum).plus(&symbol(factor), class.digit);
            Some(holds)
        };
        classes().filter(|class| self.counted.is_some() || class.sign() != 0).all(|class| {
            let traces = self.traces(f, Some(class), true);
            traces.is_some_and(|traces| traces.iter().all(|trace| is_step(trace, class) == Some(true)))
        })
    }

    fn apply(&self, f: &mut Function) {
        let (lp, halved, zero, one) = (self.lp, self.halved, f.int(0), f.int(1));
        let [factor, start] = [self.factor, self.sum].map(|phi| lp.initial(f, phi));
        let multiplier = if lp.carries(f, halved) { lp.initial(f, halved) } else { f.arg(halved, 0) };
        let b = &mut Builder::at_end(f, lp.preheader(f));
        let (mut guard, modulus) = emit_guard(b, &self.modulus, &[factor, start], multiplier);
        let (mut digits, mut state) = (multiplier, Vec::new());
        if let Some(counted) = self.counted {
            let count = counted.emit_back_edges(b, Type::I32);
            let (is_short, mask) = (b.cmp_const(Cond::ULe, count, 32), low_bits(b, count));
            guard.require(counted.is_exact_if(b).and(Condition::tests(b.f, &[is_short])));
            digits = b.and(multiplier, mask);
            state.push((counted.counter.phi, counted.counter.emit_after(b, count)));
            if lp.carries(b.f, halved) {
                state.push((halved, long_shift(b, Op::LShr, multiplier, count)));
            } else if lp.carries(b.f, b.f.arg(halved, 1)) {
                state.push((b.f.arg(halved, 1), long_shift(b, Op::Shl, one, count)));
            }
        } else {
            state.push((halved, zero));
        }
        let mut detour = Detour::open(f, lp);
        detour.assume(f, &guard);
        let total = multiply_add_modulo(&mut Builder::at_end(f, detour.block), start, factor, digits, modulus);
        detour.finish(f, [(self.sum, total)].into_iter().chain(state));
    }
}
