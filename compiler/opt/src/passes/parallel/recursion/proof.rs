//! Proves that a call of a recursive function stays inside a section of each array that the function writes.
//!
//! The ends of the section are guessed from the parameters. The proof is by induction on the depth of calls: on each
//! path, each access lies inside the section, and so does the section of each recursive call. Loops are cut at their
//! headers, where invariants stand for all earlier iterations (Floyd). Those are guessed too, and weakened or dropped
//! until all that are left hold on entry and after each iteration (Flanagan and Leino, "Houdini").
//!
//! An array's loads may fail to stay inside, or all its accesses may go to its first words instead; see `copies`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Callee, FuncId, Function, GlobalId, Lib, Module, Op, Type, Value};

use super::MIN_ELEMENTS;
use super::copies::{Array, Reach};
use super::guesses::{FAR, Guess, guesses, tied_to};
use super::path::Path;
use super::shape::{Shape, Test};
use crate::Refusal;
use crate::algebra::{Effort, Polynomial};
use crate::analysis::{Effects, MAX_SUBSCRIPT, Memory, base_of, subscripts};
use crate::edit::Body;
use crate::loops::{AllLoops, Loop};

/// No array has more elements, and the sum of a few such numbers cannot wrap.
pub const MAX_END: i64 = 1 << 29;
/// In instructions, with all callees.
const MAX_SIZE: usize = 800;
const MAX_INLINED: usize = 24;
const MAX_CHANGING_PARAMS: usize = 4;

pub const MAY_OVERLAP: Refusal = "its two calls may touch the same words";

/// The first and the last element of a section, as true integers. A proof is about the calls in which
/// `0 <= low <= high + 1` and `high <= MAX_END`, and perhaps about more.
#[derive(Clone)]
pub struct Bounds {
    pub low: Polynomial,
    pub high: Polynomial,
}

impl Bounds {
    /// From bounds in the parameters, those of one recursive call.
    pub fn of_call(&self, f: &Function, call: Value, describe: impl Fn(Value) -> Polynomial) -> Bounds {
        let passed = |param| Some(describe(f.arg(call, f.params().iter().position(|&it| it == param)?)));
        let [low, high] = [&self.low, &self.high].map(|end| end.substituted(passed));
        // Where they are too intricate, a negative start fails each test.
        let (low, high) = low.zip(high).unwrap_or((Polynomial::constant(-1), Polynomial::constant(0)));
        Bounds { low, high }
    }

    pub fn size(&self) -> Polynomial {
        (self.high.clone() - &self.low).plus(1)
    }

    /// How many elements lie between this section and a higher one.
    pub fn gap_below(&self, other: &Bounds) -> Polynomial {
        (other.low.clone() - &self.high).plus(-1)
    }
}

/// The sections, and what is shown of each array that the function writes.
pub fn bounds(
    module: &Module,
    effects: &Effects,
    id: FuncId,
    shape: &Shape,
    counters: &[GlobalId],
    effort: &Effort,
) -> Result<(Bounds, Vec<Array>), Refusal> {
    let mut f = with_callees(module, effects, id, shape.f.clone())?;
    let loops = Loop::all(&mut f);
    let (f, &Shape { calls, tests, .. }) = (without_exit_phis(&mut f), shape);
    let accesses = watched_accesses(f, &Memory::new(f, id, effects, &module.globals), calls, counters)?;
    let element = element_bytes(f, &accesses)?;

    let is_changing =
        |&(at, param): &(usize, Value)| f.ty(param) == Type::I32 && calls.iter().any(|&call| f.arg(call, at) != param);
    let changing = f.params().iter().copied().enumerate().filter(is_changing).map(|(_, param)| param);
    let changing: Vec<Value> = changing.take(MAX_CHANGING_PARAMS).collect();
    let steps = accesses.iter().flat_map(|&inst| subscripts(f, pointer_of(f, inst)));
    let tied = tied_to(f, steps.map(|step| step.value).chain(changing.iter().copied()).collect());
    let mut candidates = Vec::new();
    for &first in &changing {
        for &second in changing.iter().filter(|&&second| second != first) {
            // The second is the last element, or the one behind it, or the length.
            let [low, other] = [first, second].map(Polynomial::symbol);
            let ends = [other.clone(), other.clone().plus(-1), (other + &low).plus(-1)];
            candidates.extend(ends.map(|high| Bounds { low: low.clone(), high }));
        }
    }
    // Where contents end a scan, nothing shows that it stops short of the other end of the section.
    for may_be_inverted in [false, true] {
        for bounds in candidates.iter().cloned() {
            let mut proof = Proof {
                f,
                loops: &loops,
                calls,
                tests,
                accesses: &accesses,
                element,
                tied: &tied,
                invariants: loops
                    .iter()
                    .map(|lp| (lp.header, guesses(f, lp, &tied, &bounds, may_be_inverted)))
                    .collect(),
                bounds,
                may_be_inverted,
                reaches: BTreeMap::new(),
                effort,
                is_settled: false,
            };
            if proof.succeeds() {
                return Ok((proof.bounds.clone(), proof.arrays()));
            }
        }
    }
    Err(MAY_OVERLAP)
}

/// Drops the phis that only hand a value out of a loop. They would hide where a pointer starts.
pub fn without_exit_phis(f: &mut Function) -> &Function {
    let phis: Vec<Value> = f.all_insts().filter(|&inst| f.op(inst) == Op::Phi && f.args(inst).len() == 1).collect();
    phis.into_iter().for_each(|phi| f.replace(phi, f.arg(phi, 0)));
    f
}

/// The function with the bodies of its callees in it, so that only its own instructions touch memory.
pub fn with_callees(module: &Module, effects: &Effects, id: FuncId, mut f: Function) -> Result<Function, Refusal> {
    for _ in 0..MAX_INLINED {
        let matters = |&callee: &FuncId| {
            // One that is pure matters only if it may compute a subscript, as `min` does.
            let is_plain = module[callee].loops().count() == 0 && !effects.calls.is_recursive(callee);
            callee != id && (is_plain || !effects.summary(callee).is_pure())
        };
        let callee_of = |inst| f.callee(inst)?.function().filter(matters);
        let Some((call, callee)) = f.all_insts().find_map(|inst| Some((inst, callee_of(inst)?))) else { return Ok(f) };
        if f.all_insts().count() + module[callee].all_insts().count() > MAX_SIZE {
            break;
        }
        Body::of(&module[callee]).inline(&mut f, call);
    }
    Err("it is too large")
}

fn pointer_of(f: &Function, access: Value) -> Value {
    f.access(access).expect("a load or a store").0
}

/// The loads and stores of the arrays that the function may write, local ones and counters aside. Each starts at a
/// global or a parameter, and no two of those are one array. Nothing else touches them but the recursive calls, which
/// pass each as it is.
fn watched_accesses(
    f: &Function,
    memory: &Memory,
    calls: [Value; 2],
    counters: &[GlobalId],
) -> Result<BTreeSet<Value>, Refusal> {
    const ALIASED: Refusal = "it may have two names for one array";
    let roots: BTreeSet<Value> = f.used_leaves().chain(f.params().iter().copied()).collect();
    let mut written: Vec<Value> = roots.into_iter().filter(|&root| f.ty(root) == Type::Ptr).collect();
    written.retain(|&root| !matches!(f.op(root), Op::Slot(_)));
    written.retain(|&root| f.all_insts().any(|inst| memory.may_write(f, inst, Some(root))));
    let overlap = |&a: &Value, &b: &Value| a != b && memory.may_be_same_object(f, Some(a), Some(b));
    if written.iter().any(|a| written.iter().any(|b| overlap(a, b))) {
        return Err(ALIASED);
    }
    written.retain(|&root| counters.iter().all(|&id| f.op(root) != Op::Global(id)));
    let is_written = |pointer| memory.root(f, pointer).is_none_or(|root| written.contains(&root));
    let mut found = BTreeSet::new();
    for inst in f.all_insts() {
        let pointers = || f.args(inst).iter().copied().enumerate().filter(|&(_, arg)| f.ty(arg) == Type::Ptr);
        let is_fine = match (f.access(inst), f.callee(inst)) {
            (Some((pointer, _)), _) if is_written(pointer) => {
                found.insert(inst) && written.contains(&base_of(f, pointer))
            }
            _ if calls.contains(&inst) => pointers().all(|(at, arg)| match written.contains(&f.params()[at]) {
                true => written.contains(&arg),
                false => !is_written(arg),
            }),
            (_, Some(Callee::Lib(Lib::Memset | Lib::Memcpy | Lib::Undefine))) => {
                pointers().all(|(_, arg)| !is_written(arg))
            }
            (_, Some(callee)) => memory.effects.of_callee(callee).is_pure(),
            _ => true,
        };
        if !is_fine {
            return Err(MAY_OVERLAP);
        }
    }
    Ok(found)
}

/// The size of the elements that the bounds count: a word, or a row.
fn element_bytes(f: &Function, accesses: &BTreeSet<Value>) -> Result<i128, Refusal> {
    let outermost = |&inst: &Value| subscripts(f, pointer_of(f, inst)).last().map(|step| step.stride);
    let strides: Option<BTreeSet<u32>> = accesses.iter().map(outermost).collect();
    Ok(strides.ok_or("both of its calls write one variable")?.last().map_or(4, |&stride| stride.into()))
}

struct Proof<'a> {
    f: &'a Function,
    loops: &'a AllLoops,
    calls: [Value; 2],
    tests: [Option<Test>; 2],
    accesses: &'a BTreeSet<Value>,
    element: i128,
    /// The ints that are worth following.
    tied: &'a BTreeSet<Value>,
    bounds: Bounds,
    /// The proof is also about calls in which `low > high + 1`.
    may_be_inverted: bool,
    /// By array, for all the accesses so far.
    reaches: BTreeMap<Value, Reach>,
    /// By header.
    invariants: FxHashMap<Block, Vec<Guess>>,
    effort: &'a Effort,
    /// No guess has been changed in this walk.
    is_settled: bool,
}

impl<'a> Proof<'a> {
    /// Only a walk that changes no guess is a proof.
    fn succeeds(&mut self) -> bool {
        let (entry, mut path) = (self.f.entry(), Path::new(self.f, self.effort));
        path.assume(&self.bounds.low);
        self.extra_margins(&self.bounds).iter().for_each(|margin| path.assume(margin));
        path.assume(&self.bounds.high.times(-1).plus(MAX_END));
        while !std::mem::replace(&mut self.is_settled, true) {
            let mut work = vec![(path.clone(), self.f.first_non_phi(entry), vec![entry])];
            while let Some((path, inst, trail)) = work.pop() {
                if self.walk(path, inst, trail, &mut work).is_none() {
                    return false;
                }
            }
        }
        true
    }

    /// What else the proof takes to be not negative in each call.
    fn extra_margins(&self, bounds: &Bounds) -> Vec<Polynomial> {
        match self.may_be_inverted {
            true => vec![bounds.low.times(-1).plus(FAR), bounds.high.clone().plus(FAR)],
            false => vec![bounds.size()],
        }
    }

    /// Checks one instruction, and adds the ways on to `work`. `trail` has the blocks so far.
    fn walk(
        &mut self,
        mut path: Path<'a>,
        inst: Value,
        trail: Vec<Block>,
        work: &mut Vec<(Path<'a>, Value, Vec<Block>)>,
    ) -> Option<()> {
        let (f, block) = (self.f, self.f.home(inst));
        self.effort.spend(1).then_some(())?;
        if let Some(next) = f.next(inst) {
            if self.accesses.contains(&inst) {
                self.place(&mut path, inst)?;
            }
            if inst == self.calls[0] {
                self.divides(&path).then_some(())?;
                path.has_recursed = true;
            }
            let paths =
                if self.tied.contains(&inst) && f.ty(inst) == Type::I32 { path.after(inst) } else { vec![path] };
            work.extend(paths.into_iter().map(|path| (path, next, trail.clone())));
            return Some(());
        }
        // The size of a section is a measure of work only if no large one is dismissed, as in a query of a tree.
        if f.succs(block).is_empty() && !path.has_recursed {
            path.proves(&self.bounds.size().times(-1).plus(MIN_ELEMENTS)).then_some(())?;
        }
        for &succ in f.succs(block) {
            let taken = match f.branch(block) {
                Some((test, if_true, if_false)) if if_true != if_false => path.clone().given(test, succ == if_true),
                _ => Some(path.clone()),
            };
            let Some(mut path) = taken else { continue };
            let lp = self.loops.headed_by(succ);
            if lp.is_some() {
                self.check_invariants(&path, block, succ);
            }
            if trail.contains(&succ) {
                // The path may end here only if the invariants stand for what follows.
                lp.filter(|lp| lp.latch == block)?;
                continue;
            }
            match lp {
                Some(_) => self.assume_invariants(&mut path, succ),
                None => f.phis(succ).for_each(|phi| path.choose(phi, f.incoming(phi, block))),
            }
            work.push((path, f.first_non_phi(succ), [&trail[..], &[succ]].concat()));
        }
        Some(())
    }

    /// Notes where an access goes. Fails where no copy of its array would help.
    fn place(&mut self, path: &mut Path, access: Value) -> Option<()> {
        let (f, pointer) = (self.f, pointer_of(self.f, access));
        let root = base_of(f, pointer);
        let start = Bounds { low: Polynomial::constant(0), high: self.bounds.size() };
        // That scratch starts with a store is a guess, which saves the trouble of trying.
        let found = if self.stays_inside(path, access, &self.bounds) {
            Reach::Inside
        } else if self.first_access(root).0 == Op::Store && self.stays_inside(path, access, &start) {
            Reach::Scratch
        } else {
            (f.op(access) == Op::Load).then_some(Reach::LoadsStray)?
        };
        (found == Reach::Inside || self.element == 4).then_some(())?;
        let known = self.reaches.entry(root).or_insert(found);
        ((*known == Reach::Scratch) == (found == Reach::Scratch)).then_some(())?;
        *known = found.max(*known);
        if found != Reach::LoadsStray {
            return Some(());
        }
        // The access is still inside some array, so a counter that steps on from there does not wrap.
        for step in subscripts(f, pointer).filter(|step| f.ty(step.value) == Type::I32) {
            let subscript = path.exact(step.value);
            [subscript.times(-1), subscript].into_iter().for_each(|side| path.assume(&side.plus(MAX_SUBSCRIPT)));
        }
        Some(())
    }

    /// An array with no access on any path gets a copy like the others, which is never used.
    fn arrays(&self) -> Vec<Array> {
        let roots: BTreeSet<Value> = self.accesses.iter().map(|&it| base_of(self.f, pointer_of(self.f, it))).collect();
        let reach = |root| self.reaches.get(&root).copied().unwrap_or(Reach::Inside);
        let array = |root| Array { name: self.f.op(root), reach: reach(root), element: self.first_access(root).1 };
        roots.into_iter().map(array).collect()
    }

    /// Whether an array's first access is a load or a store, and its type.
    fn first_access(&self, root: Value) -> (Op, Type) {
        let (f, forest) = (self.f, self.f.loops());
        let insts = forest.order().iter().flat_map(|&block| f.insts(block));
        let mut accesses = insts.filter_map(|inst| Some((f.op(inst), f.access(inst)?)));
        accesses.find(|(_, access)| base_of(f, access.0) == root).map_or((Op::Load, Type::I32), |(op, it)| (op, it.1))
    }

    fn stays_inside(&self, path: &Path, access: Value, Bounds { low, high }: &Bounds) -> bool {
        let f = self.f;
        let (pointer, ty) = f.access(access).expect("a load or a store");
        let mut start = Polynomial::default();
        for step in subscripts(f, pointer) {
            if f.ty(step.value) != Type::I32 || step.stride > 1 << 16 {
                return false;
            }
            start = start + &path.exact(step.value).times(step.stride.into());
        }
        let end = start.clone().plus(ty.bytes());
        path.proves(&(start - &low.times(self.element)))
            && path.proves(&(high.clone().plus(1).times(self.element) - &end))
    }

    /// Whether the sections of the two calls lie inside the caller's, and apart.
    fn divides(&self, path: &Path<'a>) -> bool {
        let when_made = |path: Path<'a>, at: usize| match self.tests[at] {
            Some((test, truth)) => path.given(test, truth),
            None => Some(path),
        };
        let section = |path: &Path, at: usize| self.bounds.of_call(self.f, self.calls[at], |arg| path.exact(arg));
        let is_inside = |at: usize| {
            when_made(path.clone(), at).is_none_or(|path| {
                let part = section(&path, at);
                let margins = [part.low.clone() - &self.bounds.low, self.bounds.high.clone() - &part.high];
                margins.iter().chain(&self.extra_margins(&part)).all(|margin| path.proves(margin))
            })
        };
        let are_apart = |path: Path| {
            let [first, second] = [0, 1].map(|at| section(&path, at));
            path.proves(&first.gap_below(&second)) || path.proves(&second.gap_below(&first))
        };
        is_inside(0) && is_inside(1) && [0, 1].into_iter().try_fold(path.clone(), when_made).is_none_or(are_apart)
    }

    /// The true integers for the symbols of a header's guesses, given what its phis stand for.
    fn meanings(&self, path: &Path, header: Block, phi_of: impl Fn(Value) -> Value) -> FxHashMap<Value, Polynomial> {
        let symbols = self.invariants[&header].iter().flat_map(|guess| guess.polynomial.symbols());
        let values: BTreeSet<Value> = symbols.map(|symbol| symbol.value).collect();
        let is_phi = |value| self.f.phis(header).any(|phi| phi == value);
        values.into_iter().map(|value| (value, path.exact(if is_phi(value) { phi_of(value) } else { value }))).collect()
    }

    fn check_invariants(&mut self, path: &Path, from: Block, header: Block) {
        let meanings = self.meanings(path, header, |phi| self.f.incoming(phi, from));
        let holds = |guess: &Guess| {
            guess.polynomial.substituted(|value| meanings.get(&value).cloned()).is_some_and(|it| path.proves(&it))
        };
        let is_settled = &mut self.is_settled;
        self.invariants.entry(header).or_default().retain_mut(|guess| {
            while !holds(guess) {
                *is_settled = false;
                if guess.slack == 0 {
                    return false;
                }
                *guess = Guess { polynomial: guess.polynomial.clone().plus(1), slack: guess.slack - 1 };
            }
            true
        });
    }

    fn assume_invariants(&self, path: &mut Path, header: Block) {
        let meanings = self.meanings(path, header, |phi| phi);
        let meaning = |guess: &Guess| guess.polynomial.substituted(|value| meanings.get(&value).cloned());
        for invariant in self.invariants[&header].iter().filter_map(meaning) {
            // Most follow from a few others, and would only slow each later proof down.
            if !path.proves(&invariant) {
                path.assume(&invariant);
            }
        }
    }
}
