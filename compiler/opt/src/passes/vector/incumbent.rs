//! In a search that keeps the index of the best element, `if (a[i] < a[best]) best = i;`, keeps the element too.
//! That saves a load, and makes the loop an ordinary search for an extremum.
//!
//! ```text
//! if (a[i] < a[best]) best = i      =>      if (a[i] < least) { best = i; least = a[i] }
//! ```

use sysyc_ir::{Args, Builder, Function, Op, Type, Value};

use crate::Context;
use crate::algebra::{Linear, symbol};
use crate::analysis::{Address, Memory};
use crate::loops::Loop;

const MAX_INSTRUCTIONS: usize = 100;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut changed = false;
    for lp in Loop::innermost(f) {
        if lp.size(f) > MAX_INSTRUCTIONS || lp.has_calls(f) {
            continue;
        }
        let is_steady = |&load: &Value| !lp.insts(f).any(|inst| memory.may_feed(f, inst, load));
        let loads: Vec<Value> = lp.insts(f).filter(|&inst| f.op(inst) == Op::Load).filter(is_steady).collect();
        for &load in &loads {
            if lp.runs_before_any_exit(f.home(load)) && carry(f, &lp, load, &loads).is_some() {
                cx.applied(lp.line(f), "the best element so far is kept in a register");
                changed = true;
            }
        }
    }
    changed
}

/// Gives the uses of `load` to a new phi, if each subscript that it may come to use has already been loaded from.
fn carry(f: &mut Function, lp: &Loop, load: Value, loads: &[Value]) -> Option<()> {
    let (address, ty) = (Address::of(f, f.arg(load, 0)), f.ty(load));
    let changing: Vec<Value> = address.words.values().filter(|&value| !lp.is_invariant(f, value)).collect();
    let &[index] = changing.as_slice() else { return None };
    if !lp.carries(f, index) || !lp.is_invariant(f, address.base) {
        return None;
    }
    let choice = Some(lp.next(f, index)).filter(|&next| !lp.is_invariant(f, next) && f.args(next).contains(&index))?;
    let at = |f: &Function, subscript: Value| {
        let words =
            address.words.substituted(|value| if value == index { Linear::of(f, subscript) } else { symbol(value) });
        Address { base: address.base, words }
    };
    let element = |(position, &operand): (usize, &Value)| {
        let place = match f.op(choice) {
            Op::Select if f.ty(operand) == Type::I1 => return Some(operand),
            Op::Select => f.home(choice),
            Op::Phi if f.home(choice) != lp.header => f.preds(f.home(choice))[position],
            _ => return None,
        };
        let is_later = |other| std::iter::successors(Some(choice), |&inst| f.next(inst)).any(|inst| inst == other);
        let is_ready = |other: Value| lp.dominators.dominates(f.home(other), place) && !is_later(other);
        let reads_it = |other: Value| f.ty(other) == ty && Address::of(f, f.arg(other, 0)) == at(f, operand);
        if operand == index {
            Some(load)
        } else {
            loads.iter().copied().find(|&other| reads_it(other) && is_ready(other))
        }
    };
    let elements: Args = f.args(choice).iter().enumerate().map(element).collect::<Option<_>>()?;

    let (first, preheader) = (at(f, lp.initial(f, index)), lp.preheader(f));
    let b = &mut Builder::at_end(f, preheader);
    let pointer = first.emit(b);
    let (first, next) = (b.load(ty, pointer), f.insert_before(choice, f.op(choice), ty, &elements));
    let carried = f.add_phi(lp.header, ty);
    f.set_incoming(carried, preheader, first);
    f.set_incoming(carried, lp.latch, next);
    f.replace_uses(load, carried);
    Some(())
}
