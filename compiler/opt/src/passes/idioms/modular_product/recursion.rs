//! Functions that call themselves with a smaller multiplier. The modulus is a constant, a parameter or a global.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Callee, FuncId, Function, Module, Op, Type, Value};

use super::{MAX_SIZE, REMARK, classes, emit_guard};
use crate::Context;
use crate::algebra::{Linear, multiply_add_modulo, symbol};
use crate::analysis::{Class, Effects, Memory, Residues, Trace, likely_moduli};
use crate::edit::{retarget, self_calls};
use crate::loops::Speculation;

struct Product {
    factor: Value,
    multiplier: Value,
    modulus: Linear,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let effects = LazyCell::new(|| Effects::new(module));
    let plan = |id: FuncId| {
        let mut f = is_plain_recursion(&module[id], id).then(|| Function::clone(&module[id]))?;
        let loads = load_at_entry(&mut f);
        let product = product_of(&f)?;
        let memory = Memory::new(&f, id, &effects, &module.globals);
        let is_safe = |&load: &Value| Speculation::new(&memory).is_safe(&f, load, f.entry(), std::iter::empty());
        loads.iter().all(is_safe).then_some((id, f, product))
    };
    let plans: Vec<_> = module.function_ids().filter_map(plan).collect();
    let changed = !plans.is_empty();
    for (id, mut f, product) in plans {
        let fallback = Function::clone(&module[id]);
        let fallback = module.add_function(fallback);
        for call in self_calls(&module[fallback], id) {
            cx.applied(module[fallback].line(call), REMARK);
            retarget(&mut module[fallback], call, fallback);
        }
        product.replace_body(&mut f, fallback);
        module[id] = f;
    }
    changed
}

/// Whether it works on ints and scalar globals alone, writes nothing, and calls only itself.
fn is_plain_recursion(f: &Function, id: FuncId) -> bool {
    let all_ints = f.ret == Type::I32 && f.params().iter().all(|&param| f.ty(param) == Type::I32);
    let is_plain = |inst| match f.op(inst) {
        Op::Load => f.ty(inst) == Type::I32 && matches!(f.op(f.arg(inst, 0)), Op::Global(_)),
        Op::Call(callee) => callee == Callee::Func(id),
        op => op != Op::Store,
    };
    let is_small = (2..=3).contains(&f.params().len()) && f.all_insts().nth(MAX_SIZE).is_none();
    all_ints && is_small && f.all_insts().all(is_plain) && !self_calls(f, id).is_empty() && f.loops().count() == 0
}

/// Makes the function start with one load of each global that it reads. No level of the recursion changes them.
fn load_at_entry(f: &mut Function) -> Vec<Value> {
    let mut loaded = FxHashMap::default();
    for load in f.all_insts().filter(|&inst| f.op(inst) == Op::Load).collect::<Vec<_>>() {
        let (global, start) = (f.arg(load, 0), f.first_non_phi(f.entry()));
        let first = *loaded.entry(global).or_insert_with(|| Builder::before(f, start).load(Type::I32, global));
        f.replace(load, first);
    }
    loaded.into_values().collect()
}

fn product_of(f: &Function) -> Option<Product> {
    let params = f.params();
    let pairs = params.iter().flat_map(|&factor| params.iter().map(move |&multiplier| (factor, multiplier)));
    pairs.filter(|pair| pair.0 != pair.1).find_map(|(factor, multiplier)| {
        let is_third = |value| matches!(f.op(value), Op::Param(_) | Op::Load) && value != factor && value != multiplier;
        let moduli = likely_moduli(f, f.all_insts(), is_third);
        let mut products = moduli.into_iter().map(|modulus| Product { factor, multiplier, modulus });
        products.find(|product| classes().all(|class| product.is_returned(f, class) == Some(true)))
    })
}

impl Product {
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
            && self.modulus.values().all(|modulus| f.op(modulus) == Op::Load || passed(modulus) == Some(modulus));
        holds.then(|| self.times_factor(&multiplier).times(factor.factor(self.factor)))
    }

    /// In a residue, the multiplier's symbol stands for its half times the factor.
    fn times_factor(&self, form: &Linear) -> Linear {
        Linear { constant: 0, ..form.clone() }.plus(&symbol(self.factor), form.constant)
    }

    fn replace_body(&self, f: &mut Function, fallback: FuncId) {
        let (entry, fast, slow, params) = (f.entry(), f.add_block(), f.add_block(), f.params().to_vec());
        let after_loads = f.insts(entry).find(|&inst| f.op(inst) != Op::Load).expect("a terminated block");
        f.split_block(after_loads);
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
