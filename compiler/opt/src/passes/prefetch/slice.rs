//! Works out now what a value will probably be some iterations later, by copying the instructions that lead to it.
//!
//! The guess may be wrong: it takes one way through each branch, and memory may change meanwhile. It only ever chooses a
//! line to prefetch. So nothing need be proved of it, except that its loads are harmless: each subscript is forced into
//! its array. Of an array that the other core may change, only words are read that this loop is going to read.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Builder, Cond, Function, Machine, Op, Type, Value};

use crate::Options;
use crate::algebra::Linear;
use crate::analysis::{Address, Memory};
use crate::loops::{Counted, InductionVariable, Loop, cost, usual_step};

/// How long a chain of instructions is followed.
const MAX_DEPTH: u32 = 24;
/// A loop that walks a shorter array is soon over, and most of what lies ahead of it is never used.
const MIN_WALK: u32 = 64;
/// With fewer instructions, an iteration reaches the next node as soon as a prefetch could.
const MIN_NODE_WORK: usize = 32;
/// A recurrence is run ahead before its loop starts, with a copy for each iteration of its lead.
const MAX_RECURRENCE_LEAD: i32 = 4;

/// How many loads, one after the other, lie between what moves and a value. `None` is for a value that stays.
pub type Level = Option<u32>;

enum Source<'a> {
    /// It is the same in every iteration, or is the slices' `given`.
    AtHand,
    Counter(Linear),
    /// A phi that follows from itself alone, as a random number generator does. A second copy runs ahead of it.
    Recurrence(Slices<'a>),
    /// A phi that follows a link. Only the next node is known.
    Link(Slices<'a>),
    /// Taken to be the same as another value.
    Like(Value),
    Load,
    /// A load that each iteration makes, at an address that follows from the loop's counter.
    Foreseen(Counted, Slices<'a>),
    Compute,
}

pub struct Slices<'a> {
    lp: &'a Loop,
    memory: &'a Memory<'a>,
    /// If there is one, values follow from this and from invariants, and not from the loop's counters.
    given: Option<Value>,
    is_eager: bool,
    studied: FxHashMap<Value, Option<(Source<'a>, Level)>>,
}

/// The copies that have been made for one later iteration.
pub struct Future {
    pub distance: i32,
    copies: FxHashMap<Value, Value>,
    /// Guesses often make two instructions equal, and equal addresses need only one prefetch.
    written: FxHashMap<(Op, Args), Value>,
}

impl Future {
    pub fn at(distance: i32) -> Future {
        Future { distance, copies: FxHashMap::default(), written: FxHashMap::default() }
    }

    /// For slices that have a `given`.
    pub fn giving(given: Value, value: Value) -> Future {
        Future { copies: [(given, value)].into_iter().collect(), ..Future::at(0) }
    }

    fn emit(&mut self, b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Value {
        *self.written.entry((op, args.into())).or_insert_with(|| b.emit(op, ty, args))
    }
}

impl<'a> Slices<'a> {
    pub fn new(lp: &'a Loop, memory: &'a Memory<'a>, options: Options) -> Self {
        Slices { lp, memory, given: None, is_eager: options.minimum_thresholds, studied: FxHashMap::default() }
    }

    /// New slices of the same loop, for what follows from one value.
    pub fn following(&self, given: Value) -> Self {
        Slices { given: Some(given), studied: FxHashMap::default(), ..*self }
    }

    /// `None` if the value cannot be worked out ahead.
    pub fn level(&mut self, f: &Function, value: Value) -> Option<Level> {
        self.study(f, value, MAX_DEPTH)
    }

    fn study(&mut self, f: &Function, value: Value, depth: u32) -> Option<Level> {
        if !self.studied.contains_key(&value) {
            // A cycle finds this, and so ends.
            self.studied.insert(value, None);
            let source = self.source(f, value, depth.checked_sub(1)?);
            self.studied.insert(value, source);
        }
        self.studied[&value].as_ref().map(|(_, level)| *level)
    }

    fn source(&mut self, f: &Function, value: Value, depth: u32) -> Option<(Source<'a>, Level)> {
        let lp = self.lp;
        match f.op(value) {
            _ if Some(value) == self.given => Some((Source::AtHand, Some(0))),
            _ if lp.is_invariant(f, value) => Some((Source::AtHand, None)),
            _ if f.ty(value).is_vector() => None,
            Op::Phi if lp.carries(f, value) => self.given.is_none().then(|| self.carried(f, value))?,
            // The first edge that will do. For an inner loop, that gives its first iteration.
            Op::Phi => {
                let edges = f.preds(f.home(value)).iter().zip(f.args(value));
                let mut forward = edges.filter(|(pred, _)| !lp.forest.is_back_edge(**pred, f.home(value)));
                forward.find_map(|(_, &arg)| Some((Source::Like(arg), Some(self.study(f, arg, depth)??))))
            }
            Op::Rem if is_nearly_reduced(f, value) => {
                Some((Source::Like(f.arg(value, 0)), self.study(f, f.arg(value, 0), depth)?))
            }
            Op::Load => {
                let level = self.study(f, f.arg(value, 0), depth).filter(|_| f.ty(value).bytes() == 4)?;
                let Some(words) = self.readable_words(f, f.arg(value, 0)) else { return self.foreseen(f, value) };
                let is_soon_over = words < MIN_WALK && level == Some(0) && self.given.is_none() && !self.is_eager;
                (!is_soon_over).then_some((Source::Load, level.map(|loads| loads + 1)))
            }
            op if op.is_pure() && (f.ty(value) != Type::Ptr || matches!(op, Op::Index(_))) => {
                let deepest =
                    f.args(value).iter().try_fold(None, |most, &arg| Some(most.max(self.study(f, arg, depth)?)));
                Some((Source::Compute, deepest?))
            }
            _ => None,
        }
    }

    fn carried(&self, f: &Function, phi: Value) -> Option<(Source<'a>, Level)> {
        if f.ty(phi) != Type::I32 {
            return None;
        }
        let lp = self.lp;
        let step = InductionVariable::of(f, lp, phi).map(|counter| counter.step);
        if let Some(step) = step.or_else(|| usual_step(f, lp, phi).map(Linear::constant)) {
            return Some((Source::Counter(step), Some(0)));
        }
        let mut own = self.following(phi);
        let loads = own.level(f, lp.next(f, phi))??;
        match loads {
            // One wrong guess would lead all later ones astray.
            _ if own.has_guesses() => None,
            0 if !own.has_loads(f) => Some((Source::Recurrence(own), Some(0))),
            1 if lp.size(f) >= MIN_NODE_WORK || lp.has_calls(f) || self.is_eager => Some((Source::Link(own), Some(1))),
            _ => None,
        }
    }

    fn foreseen(&self, f: &Function, load: Value) -> Option<(Source<'a>, Level)> {
        let lp = self.lp;
        let is_certain =
            self.given.is_none() && lp.exits.len() == 1 && lp.always_runs(f.home(load)) && !lp.has_calls(f);
        let counted = Counted::at(f, lp, lp.latch).filter(|counted| is_certain && counted.tests_next())?;
        let mut own = self.following(counted.counter.phi);
        let is_exact = own.level(f, f.arg(load, 0))? == Some(0) && !own.has_guesses() && !own.has_loads(f);
        is_exact.then_some((Source::Foreseen(counted, own), Some(1)))
    }

    fn has_loads(&self, f: &Function) -> bool {
        self.studied.keys().any(|&value| f.op(value) == Op::Load)
    }

    pub fn has_guesses(&self) -> bool {
        self.studied.values().any(|source| matches!(source, Some((Source::Like(_), _))))
    }

    /// How many words may be read from where the pointer's subscripts start.
    pub fn readable_words(&self, f: &Function, pointer: Value) -> Option<u32> {
        let is_contested = self.memory.is_contested(f, self.memory.root(f, pointer));
        self.memory.extent(f, Address::of(f, pointer).base).filter(|&words| words > 0 && !is_contested)
    }

    /// The issue slots that working out a value adds to those for the values in `paid`, which it extends.
    pub fn slots(&self, f: &Function, value: Value, paid: &mut Vec<Value>, machine: Machine) -> u32 {
        if paid.contains(&value) {
            return 0;
        }
        paid.push(value);
        let mut of_operands = || f.args(value).iter().map(|&arg| self.slots(f, arg, paid, machine)).sum::<u32>();
        match self.studied_source(value) {
            Source::AtHand => 0,
            Source::Counter(_) => 1,
            Source::Recurrence(own) | Source::Link(own) => {
                own.slots(f, self.lp.next(f, value), &mut Vec::new(), machine)
            }
            Source::Load | Source::Foreseen(..) => {
                of_operands() + cost(f, value, machine).slots + 1 + machine.cost(Op::Select, Type::I32).slots
            }
            Source::Compute => of_operands() + cost(f, value, machine).slots,
            Source::Like(other) => self.slots(f, *other, paid, machine),
        }
    }

    fn studied_source(&self, value: Value) -> &Source<'a> {
        &self.studied[&value].as_ref().expect("the value has a level").0
    }

    /// Computes a value that has a level, anywhere in the loop.
    pub fn emit(&self, b: &mut Builder, value: Value, future: &mut Future) -> Value {
        if let Some(&copy) = future.copies.get(&value) {
            return copy;
        }
        let copy = match self.studied_source(value) {
            Source::AtHand => value,
            Source::Counter(step) => {
                let gained = step.times(future.distance).emit(b);
                b.add(value, gained)
            }
            Source::Recurrence(own) => own.run_ahead(b.f, value, future.distance.min(MAX_RECURRENCE_LEAD)),
            Source::Link(own) => own.emit(b, self.lp.next(b.f, value), &mut Future::giving(value, value)),
            Source::Like(other) => self.emit(b, *other, future),
            Source::Load => {
                let pointer = self.emit_in_bounds(b, b.f.arg(value, 0), future);
                future.emit(b, Op::Load, b.f.ty(value), &[pointer])
            }
            Source::Foreseen(counted, own) => {
                // An iteration that is still to come, or else this one.
                let (counter, step) = (counted.counter.phi, if counted.is_rising() { 1 } else { -1 });
                let gained = b.f.int(step * future.distance);
                let later = future.emit(b, Op::Add, Type::I32, &[counter, gained]);
                let tests = [[counter, later], [later, counted.bound]];
                let [is_onward, is_reached] = tests.map(|it| future.emit(b, Op::Cmp(counted.cond), Type::I1, &it));
                let is_coming = future.emit(b, Op::And, Type::I1, &[is_onward, is_reached]);
                let chosen = future.emit(b, Op::Select, Type::I32, &[is_coming, later, counter]);
                let pointer = own.emit(b, b.f.arg(value, 0), &mut Future::giving(counter, chosen));
                future.emit(b, Op::Load, b.f.ty(value), &[pointer])
            }
            Source::Compute => {
                let args: Args = Args::from(b.f.args(value)).into_iter().map(|arg| self.emit(b, arg, future)).collect();
                future.emit(b, b.f.op(value), b.f.ty(value), &args)
            }
        };
        future.copies.insert(value, copy);
        copy
    }

    /// Like `emit`, for a pointer that has `readable_words`. If it would lie outside those, it is the first of them.
    pub fn emit_in_bounds(&self, b: &mut Builder, pointer: Value, future: &mut Future) -> Value {
        let (base, words) = (Address::of(b.f, pointer).base, self.readable_words(b.f, pointer).expect("a known array"));
        let guess = self.emit(b, pointer, future);
        let offset = match b.f.as_binary(guess, Op::Index(4)) {
            Some((array, subscript)) if array == base => subscript,
            _ => Address::of(b.f, guess).words.emit(b),
        };
        let (limit, zero) = (b.f.int(words as i32), b.f.int(0));
        let is_inside = future.emit(b, Op::Cmp(Cond::ULt), Type::I1, &[offset, limit]);
        let subscript = future.emit(b, Op::Select, Type::I32, &[is_inside, offset, zero]);
        future.emit(b, Op::Index(4), Type::Ptr, &[base, subscript])
    }

    /// Adds a phi that is always some iterations ahead of the given one.
    fn run_ahead(&self, f: &mut Function, phi: Value, lead: i32) -> Value {
        let (lp, next, preheader) = (self.lp, self.lp.next(f, phi), self.lp.preheader(f));
        let mut first = lp.initial(f, phi);
        for _ in 0..lead {
            first = self.emit(&mut Builder::at_end(f, preheader), next, &mut Future::giving(phi, first));
        }
        let ahead = f.add_phi(lp.header, Type::I32);
        let stepped = self.emit(&mut Builder::at_end(f, lp.latch), next, &mut Future::giving(phi, ahead));
        f.set_incoming(ahead, preheader, first);
        f.set_incoming(ahead, lp.latch, stepped);
        ahead
    }
}

/// Whether it is like `(x + 1) % m`, which is nearly always `x + 1`.
fn is_nearly_reduced(f: &Function, remainder: Value) -> bool {
    let stepped = f.as_binary_const(f.arg(remainder, 0), Op::Add);
    stepped.is_some_and(|(x, step)| step == 1 && !matches!(f.op(x), Op::Add | Op::Mul | Op::Shl))
}
