//! Divides by shifting where the whole program shows the divisor to be a power of two, as when it comes from a table that
//! is filled by doubling.
//!
//! ```text
//! x % power[i]      =>      x & (power[i] - 1)
//! x / power[i] % 2  =>      (x & power[i]) != 0            if x is not negative
//! ```
//!
//! What is shown is that the divisor has at most one bit set. Doubling keeps that, even when it wraps. So the divisor may
//! also be zero, where any result will do, or the least int.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Builder, Callee, Cond, FuncId, Function, Lib, Machine, Module, Op, Type, Value};

use crate::Context;
use crate::analysis::{CallGraph, Family, families};
use crate::loops::value_ranges;

/// How many values may flow into one divisor.
const MAX_SOURCES: usize = 200;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let is_division = |f: &Function, inst| {
        matches!(f.op(inst), Op::Div | Op::Rem) && f.ty(inst) == Type::I32 && f.as_const(f.arg(inst, 1)).is_none()
    };
    let in_function = |id: FuncId| {
        let f = &module[id];
        f.all_insts().filter(move |&inst| is_division(f, inst)).map(move |inst| (id, inst))
    };
    let mut divisions: Vec<(FuncId, Value)> = module.function_ids().flat_map(in_function).collect();
    if divisions.is_empty() || module.main().is_none() {
        return false;
    }
    let flow = Flow::new(module);
    divisions.retain(|&(id, inst)| flow.has_one_bit(id, module[id].arg(inst, 1)));
    for same_function in divisions.chunk_by(|a, b| a.0 == b.0) {
        let f = &mut module[same_function[0].0];
        let ranges = value_ranges(f);
        let signs: Vec<bool> =
            same_function.iter().map(|&(_, it)| ranges.at(f, f.arg(it, 0), f.home(it)).is_non_negative()).collect();
        for (&(_, inst), is_non_negative) in same_function.iter().zip(signs) {
            cx.applied(f.line(inst), "divides by a power of two with a shift");
            rewrite(f, inst, is_non_negative, cx.machine());
        }
    }
    !divisions.is_empty()
}

/// Where values come from, across calls and through memory.
struct Flow<'a> {
    module: &'a Module,
    calls: CallGraph,
    /// For each family. Many divisors may come from one, so it is looked through only once.
    contents: Vec<Option<Vec<(FuncId, Value)>>>,
    /// For each function, what it returns.
    results: Vec<Vec<Value>>,
    family_of: FxHashMap<(FuncId, Value), usize>,
}

impl<'a> Flow<'a> {
    fn new(module: &'a Module) -> Self {
        let families = families(module);
        let members =
            families.iter().enumerate().flat_map(|(at, family)| family.pointers.iter().map(move |&it| (it, at)));
        let contents = families.iter().map(|family| Self::contents(module, family)).collect();
        let results = |f: &Function| {
            let exits = f.blocks().map(|block| f.terminator(block)).filter(|&exit| f.op(exit) == Op::Return);
            exits.flat_map(|exit| f.args(exit)).copied().collect()
        };
        let results = module.functions.iter().map(results).collect();
        Flow { module, calls: CallGraph::new(module), contents, results, family_of: members.collect() }
    }

    /// By induction over the run: it holds of a value if it holds of all that flows into it.
    fn has_one_bit(&self, id: FuncId, value: Value) -> bool {
        let (mut seen, mut work) = (FxHashSet::default(), vec![(id, value)]);
        while let Some(next) = work.pop() {
            if seen.insert(next) {
                let Some(sources) = self.sources(next.0, next.1).filter(|it| seen.len() + it.len() <= MAX_SOURCES)
                else {
                    return false;
                };
                work.extend(sources);
            }
        }
        true
    }

    /// The values that must have one bit for this one to, if any will do.
    fn sources(&self, id: FuncId, value: Value) -> Option<Vec<(FuncId, Value)>> {
        let f = &self.module[id];
        let of = |id: FuncId, values: &[Value]| {
            (values.len() <= MAX_SOURCES).then(|| values.iter().map(|&value| (id, value)).collect())
        };
        let own = |values: &[Value]| of(id, values);
        match (f.op(value), f.args(value)) {
            _ if f.ty(value) != Type::I32 => None,
            (Op::Const(bits), _) => ((bits as u32).count_ones() <= 1).then(Vec::new),
            (Op::Phi | Op::Mul | Op::Min | Op::Max, all) | (Op::Select, [_, all @ ..]) => own(all),
            (Op::Shl | Op::LShr, &[x, _]) => own(&[x]),
            (Op::Add, &[x, y]) if x == y => own(&[x]),
            (Op::Param(index), _) => {
                let passed =
                    |&(caller, call): &(FuncId, Value)| (caller, self.module[caller].arg(call, index as usize));
                let sites = self.calls.call_sites(id);
                (sites.len() <= MAX_SOURCES).then(|| sites.iter().map(passed).collect())
            }
            (Op::Call(Callee::Func(callee)), _) => of(callee, &self.results[callee.index()]),
            (Op::Load, &[pointer]) => self.contents[self.family_of[&(id, pointer)]].clone(),
            _ => None,
        }
    }

    /// All that is stored into a family's arrays. A local array holds nothing that may be used before that.
    fn contents(module: &Module, family: &Family) -> Option<Vec<(FuncId, Value)>> {
        let mut initial = family.globals.iter().flat_map(|&id| &module[id].init);
        (family.pointers.len() <= MAX_SOURCES && initial.all(|&(_, bits)| bits.count_ones() <= 1)).then_some(())?;
        let mut stored = Vec::new();
        for &(id, pointer) in &family.pointers {
            let f = &module[id];
            for user in f.users(pointer) {
                match f.op(user) {
                    Op::Store => stored.push((id, f.arg(user, 0))),
                    Op::Call(Callee::Lib(Lib::Memset)) if f.as_const(f.arg(user, 1)) == Some(0) => {}
                    Op::Call(Callee::Lib(Lib::Undefine | Lib::PutArray)) => {}
                    Op::Call(Callee::Lib(_)) | Op::Return => return None,
                    _ => {}
                }
            }
            // A pointer that a function gives back has other members, which this family does not list.
            matches!(f.callee(pointer), None | Some(Callee::Lib(_))).then_some(())?;
        }
        (stored.len() <= MAX_SOURCES).then_some(stored)
    }
}

fn rewrite(f: &mut Function, division: Value, is_non_negative: bool, machine: Machine) {
    let (x, divisor) = (f.arg(division, 0), f.arg(division, 1));
    let is_parity = |&user: &Value| {
        [(Op::Rem, 2), (Op::And, 1)].iter().any(|&(op, it)| f.as_binary_const(user, op) == Some((division, it)))
    };
    let parities: Vec<Value> =
        f.users(division).filter(is_parity).filter(|_| f.op(division) == Op::Div && is_non_negative).collect();
    for parity in parities {
        let b = &mut Builder::before(f, parity);
        let bit = b.and(x, divisor);
        let is_set = b.cmp_const(Cond::Ne, bit, 0);
        let digit = b.zext(is_set);
        f.replace(parity, digit);
    }
    let b = &mut Builder::before(f, division);
    let low_bits = b.add_const(divisor, -1);
    // A shift rounds down, so a negative dividend first gains `divisor - 1`.
    let sign = if is_non_negative { b.f.int(0) } else { b.ashr_const(x, 31) };
    let bias = b.and(low_bits, sign);
    let biased = b.add(x, bias);
    let result = if b.f.op(division) == Op::Rem {
        let rest = b.and(biased, low_bits);
        b.sub(rest, bias)
    } else {
        let places = logarithm(b, divisor, machine);
        let quotient = b.ashr(biased, places);
        // Only the least int over itself comes out with the wrong sign.
        let (is_least, negated) = (b.cmp_const(Cond::Lt, divisor, 0), b.neg(quotient));
        if is_non_negative { quotient } else { b.select(is_least, negated, quotient) }
    };
    f.replace(division, result);
}

/// The position of the one bit. It lies between 0 and 31 even if there is none.
fn logarithm(b: &mut Builder, power: Value, machine: Machine) -> Value {
    let position = if machine.bit_counting {
        let zeros = b.unary(Op::Clz, power);
        b.not(zeros)
    } else {
        // The exponent of a float is its logarithm plus 127.
        let float = b.emit(Op::IntToFloat, Type::F32, &[power]);
        let bits = b.emit(Op::Bitcast, Type::I32, &[float]);
        let exponent = b.lshr_const(bits, 23);
        b.add_const(exponent, 1)
    };
    b.and_const(position, 31)
}
