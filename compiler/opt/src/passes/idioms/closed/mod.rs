//! Works out what the variables of a counted loop hold when it ends, without running it.
//!
//! If that succeeds for all of them and the loop writes nothing, the loop is skipped. Otherwise, sums that only
//! matter afterwards are still taken out of it.
//!
//! ```text
//! for i in 0..n { s += i }      =>      s += n * (n - 1) / 2
//! ```

mod differences;
mod matrix;

use sysyc_ir::{Builder, Cond, Function, Module, Op, Type, Value};

use self::differences::Polynomials;
use self::matrix::System;
use crate::Context;
use crate::analysis::dependents;
use crate::edit::{Tables, with_tables};
use crate::loops::{Condition, Counted, Detour, Loop, Recurrence, only_reads, shorten_loops};

const MAX_SIZE: usize = 200;
const MAX_PHIS: usize = 24;
/// A slower division takes longer than the few multiplications that it replaces.
const MAX_DIVIDE_COST: u32 = 12;

struct Forms {
    polynomials: Polynomials,
    recurrences: Vec<(Value, Recurrence)>,
    /// For the phis that are left.
    system: Option<System>,
    /// With fewer, the loop is faster. It is not zero if a remainder is involved.
    min_iterations: u32,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    with_tables(module, |f, memory, tables| {
        shorten_loops(f, |f, lp| {
            let &[(exiting, _)] = lp.exits.as_slice() else { return false };
            let is_small = lp.size(f) <= MAX_SIZE && f.phis(lp.header).count() <= MAX_PHIS;
            let Some(counted) = Counted::at(f, lp, exiting).filter(|_| is_small && lp.always_runs(exiting)) else {
                return false;
            };
            let forms = only_reads(f, memory, lp).then(|| Forms::of(f, lp, &counted, cx)).flatten();
            match forms.filter(|forms| tables.has_room(forms.system.as_ref().map_or(0, System::table_words))) {
                Some(forms) => {
                    cx.applied(lp.line(f), "loop replaced by a closed form");
                    forms.skip(f, lp, &counted, tables);
                    true
                }
                None if lp.insts(f).any(|inst| memory.is_timer(f, inst)) => false,
                None => counted.is_exact && take_out_sums(f, lp, &counted, cx),
            }
        })
    })
}

impl Forms {
    fn of(f: &Function, lp: &Loop, counted: &Counted, cx: &Context) -> Option<Forms> {
        let polynomials = Polynomials::new(f, lp);
        let (mut recurrences, mut left) = (Vec::new(), Vec::new());
        for phi in f.phis(lp.header).filter(|&phi| !polynomials.contains(phi)) {
            match Recurrence::of(f, lp, phi) {
                Some(recurrence) => recurrences.push((phi, recurrence)),
                None => left.push(phi),
            }
        }
        let system = if left.is_empty() { None } else { Some(System::of(f, lp, &left)?) };
        let thresholds = recurrences.iter().map(|(_, recurrence)| recurrence.min_iterations());
        let wanted = thresholds
            .chain(system.iter().map(System::min_iterations))
            .max()
            .unwrap_or(0)
            .max(polynomials.min_iterations());
        let min_iterations = if cx.options.minimum_thresholds { wanted.min(1) } else { wanted };
        let is_long = counted.constant_back_edges(f).is_none_or(|count| count >= min_iterations);
        let divides = recurrences.iter().any(|(_, recurrence)| recurrence.needs_division());
        let can_divide =
            cx.machine().cost(Op::Div, Type::I32).latency <= MAX_DIVIDE_COST || is_count_steady(f, lp, counted);
        (is_long && (!divides || can_divide)).then_some(Forms { polynomials, recurrences, system, min_iterations })
    }

    fn skip(&self, f: &mut Function, lp: &Loop, counted: &Counted, tables: &mut Tables) {
        let mut b = Builder::at_end(f, lp.preheader(f));
        let count = counted.emit_back_edges(&mut b, Type::I32);
        let is_long = match self.min_iterations {
            0 => b.f.bool(true),
            fewest => b.cmp_const(Cond::UGe, count, fewest.into()),
        };
        let mut detour = Detour::open(f, lp);
        detour.require(f, is_long, Some(95));
        let mut b = Builder::at_end(f, detour.block);
        let mut tests = Vec::new();
        for (phi, recurrence) in &self.recurrences {
            let start = lp.initial(b.f, *phi);
            tests.extend(recurrence.emit_conditions(&mut b, start, count));
        }
        tests.extend(self.system.iter().flat_map(|system| system.emit_conditions(&mut b)));
        let guard = counted.is_exact_if(&mut b).and(Condition::tests(f, &tests));
        detour.assume(f, &guard);

        let mut b = Builder::at_end(f, detour.block);
        let mut state = self.polynomials.emit(&mut b, lp, count);
        for (phi, recurrence) in &self.recurrences {
            let start = lp.initial(b.f, *phi);
            state.push((*phi, recurrence.emit(&mut b, start, count)));
        }
        if let Some(system) = &self.system {
            let solved = system.emit(f, detour.block, count, tables);
            state.retain(|known| solved.iter().all(|other| other.0 != known.0));
            state.extend(solved);
        }
        detour.finish(f, state);
    }
}

/// Whether the count is the same in all iterations of the loop around, so that what depends on it can be hoisted.
fn is_count_steady(f: &Function, lp: &Loop, counted: &Counted) -> bool {
    let ends = [counted.counter.start, counted.bound];
    lp.forest.parent(lp.id).is_some_and(|outer| ends.iter().all(|&end| !lp.forest.defines(f, outer, end)))
}

fn take_out_sums(f: &mut Function, lp: &Loop, counted: &Counted, cx: &mut Context) -> bool {
    let polynomials = Polynomials::new(f, lp);
    let is_idle = |&phi: &Value| polynomials.contains(phi) && only_matters_afterwards(f, lp, phi);
    let idle: Vec<Value> = f.phis(lp.header).filter(is_idle).collect();
    if idle.is_empty() || counted.constant_back_edges(f).unwrap_or(0) < polynomials.min_iterations() {
        return false;
    }
    cx.applied(lp.line(f), "sum taken out of the loop as a closed form");
    let mut b = Builder::at_end(f, lp.preheader(f));
    let count = counted.emit_back_edges(&mut b, Type::I32);
    for (phi, last) in polynomials.emit(&mut b, lp, count).into_iter().filter(|known| idle.contains(&known.0)) {
        f.replace_uses_where(phi, last, |f, used| lp.is_invariant(f, used.user));
    }
    true
}

/// Whether the phi is used after the loop, while inside of it, it only leads to its own next value.
fn only_matters_afterwards(f: &Function, lp: &Loop, phi: Value) -> bool {
    let flow = dependents(f, [phi], |user| !lp.is_invariant(f, user));
    let is_plain = |&inst: &Value| inst == phi || (f.op(inst).is_pure() && f.op(inst) != Op::Select);
    f.users(phi).any(|user| lp.is_invariant(f, user))
        && flow.iter().all(is_plain)
        && flow.iter().all(|&inst| inst == phi || f.users(inst).all(|user| flow.contains(&user)))
}
