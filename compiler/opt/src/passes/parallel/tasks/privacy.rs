//! Works out the ways in which the worker could use an object that the loop writes: in place, or through a copy.

use sysyc_ir::{Callee, Function, Lib, Op, Type, Value};

use super::objects::{Object, Place, Reach};
use super::{Scene, marks, sums};
use crate::algebra::Polynomial;
use crate::analysis::{Subscript, subscripts};
use crate::loops::{Access, Axis, Condition, Nest, Outlook, value_ranges};
use crate::passes::parallel::private::POISON;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// No iteration sees what another has changed.
    Scratch { copies_in: bool, copies_out: bool },
    /// The loop only adds to it. The copy starts as zeros, and is added after the join.
    Sum,
    /// It looks like scratch, but there is no proof. The copy starts as poison, and the worker gives up if it would load
    /// or store that. What is no poison after the join is what the worker stored.
    Checked,
}

/// The worker's copy of an object.
#[derive(Clone)]
pub struct Shadow {
    pub root: Value,
    pub words: u32,
    pub element: Type,
    pub kind: Kind,
    pub reach: Reach,
    /// The loads and stores that must be tested for poison.
    pub checks: Vec<Place>,
    pub holds: Condition,
}

/// Both cores use the object itself, since no word that one iteration writes is touched by another.
pub struct InPlace {
    pub holds: Condition,
    pub is_likely: bool,
    /// An iteration reads only what it has written, so it can be run again after it was cut short.
    pub is_restartable: bool,
}

impl InPlace {
    pub fn of(scene: Scene, object: &Object) -> Option<InPlace> {
        let (f, memory) = (scene.f, scene.memory());
        let mut nest = scene.nest_of(object.accessors.iter().copied())?;
        nest.accesses.retain(|access| memory.may_be_same_object(f, access.root, Some(object.root)));
        // Otherwise the condition could only be that the store is never made.
        nest.stores().all(|store| store.words.mentions(scene.level.counter)).then_some(())?;
        let holds = nest.independence(nest.root(), &Axis { levels: vec![scene.level.clone()] });
        if holds.is_never() {
            return None;
        }
        let is_plain = nest.calls.is_empty() && nest.accesses.iter().all(|access| access.base == object.root);
        let is_harmless = |access: &Access| access.is_store || (is_plain && nest.is_covered(f, access).is_always());
        let is_restartable = nest.accesses.iter().all(is_harmless);
        Some(InPlace { is_likely: nest.outlook(&holds) == Outlook::Likely, holds, is_restartable })
    }
}

impl Shadow {
    /// The best kind of copy that the object allows. If it could be used in place, each iteration has its own words.
    pub fn of(scene: Scene, object: &Object, is_disjoint: bool) -> Option<Shadow> {
        let (words, reach) = (object.movable_words(scene)?, object.reach(scene)?);
        let element = reach.accesses.iter().find_map(|&(id, inst)| scene.module[id].access(inst)).map(|it| it.1);
        let (root, element, holds) = (object.root, element.unwrap_or(Type::I32), Condition::ALWAYS);
        let mut shadow = Shadow { root, words, element, kind: Kind::Sum, reach, checks: Vec::new(), holds };
        if sums::is_only_added_to(scene, &shadow.reach) {
            return Some(shadow);
        }
        if marks::is_restored(scene, &shadow.reach) {
            return Some(Shadow { kind: Kind::Scratch { copies_in: true, copies_out: false }, ..shadow });
        }
        let (f, memory) = (scene.f, scene.memory());
        let plain = || object.accessors.iter().copied().filter(|&inst| f.access(inst).is_some());
        let nest = scene.nest_of(plain()).filter(|nest| nest.accesses.iter().all(|access| access.base == root));
        let mut exposed = Vec::new();
        for &reader in object.accessors.iter().filter(|&&inst| memory.may_read(f, inst, Some(root))) {
            match shadow.coverage(scene, object, nest.as_ref(), reader) {
                covered if covered.is_never() => exposed.push(reader),
                covered => shadow.holds.require(covered),
            }
        }
        if let Some((kind, holds)) = shadow.as_scratch(scene, object, nest.as_ref(), &exposed) {
            return Some(Shadow { kind, holds: holds.and(shadow.holds.clone()), ..shadow });
        }
        // A local array that nothing outside the loop sets up was most likely declared inside it.
        let looks_local = matches!(f.op(root), Op::Slot(_)) && object.uses_elsewhere(scene) == (false, false);
        if !(looks_local
            || looks_like_scratch(scene, object, &shadow.reach, is_disjoint)
            || looks_like_path(scene, &shadow))
        {
            return None;
        }
        Some(Shadow { kind: Kind::Checked, checks: checks(scene, &shadow.reach, &exposed)?, ..shadow })
    }

    /// That the iteration has written all that a load or a call reads of the object.
    fn coverage(&self, scene: Scene, object: &Object, nest: Option<&Nest>, reader: Value) -> Condition {
        if self.is_refilled_before(scene, object, nest, reader) {
            return Condition::ALWAYS;
        }
        let load = nest.and_then(|nest| Some((nest, nest.accesses.iter().find(|access| access.inst == reader)?)));
        load.map_or(Condition::NEVER, |(nest, load)| nest.is_covered(scene.f, load))
    }

    /// Whether the iteration has written the whole object, whenever it gets to an instruction.
    fn is_refilled_before(&self, scene: Scene, object: &Object, nest: Option<&Nest>, inst: Value) -> bool {
        let f = scene.f;
        let is_whole = |call| {
            matches!(f.callee(call), Some(Callee::Lib(Lib::Memset | Lib::Memcpy)))
                && f.arg(call, 0) == self.root
                && f.as_const(f.arg(call, 2)) == Some(4 * i64::from(self.words))
        };
        let precedes = |call| match f.home(call) == f.home(inst) {
            true => std::iter::successors(f.next(call), |&it| f.next(it)).any(|it| it == inst),
            false => scene.lp().dominators.dominates(f.home(call), f.home(inst)),
        };
        object.accessors.iter().any(|&call| is_whole(call) && precedes(call))
            || nest.is_some_and(|nest| nest.is_filled_before(f, f.home(inst), self.words))
    }

    fn as_scratch(
        &self,
        scene: Scene,
        object: &Object,
        nest: Option<&Nest>,
        exposed: &[Value],
    ) -> Option<(Kind, Condition)> {
        let (f, memory) = (scene.f, scene.memory());
        let is_described = |&inst: &Value| f.op(inst) == Op::Store || !memory.may_write(f, inst, Some(self.root));
        let alike = nest.filter(|nest| object.accessors.iter().all(is_described) && nest.stores_alike(f));
        let mut holds = Condition::ALWAYS;
        for &reader in exposed {
            let nest = alike?;
            holds.require(match nest.accesses.iter().find(|access| access.inst == reader) {
                Some(load) => nest.is_not_overwritten(f, load),
                None if nest.follows_all_stores(f, reader) => Condition::ALWAYS,
                None => Condition::NEVER,
            });
            (nest.outlook(&holds) != Outlook::Hopeless).then_some(())?;
        }
        let (is_read, is_written) = object.uses_elsewhere(scene);
        // A load that is covered only behind a guard reads old words in a later run of the loop that fails the guard.
        let may_read_old_words = !exposed.is_empty() || !self.holds.is_always();
        let is_live = is_read || (may_read_old_words && !scene.runs_once);
        let is_refilled = self.is_refilled_before(scene, object, nest, f.terminator(scene.lp().latch));
        // The copy starts with the object's initial values, which is enough if nothing has changed those.
        let needs_old_words = !exposed.is_empty() || (is_live && !is_refilled);
        let copies_in = needs_old_words && (is_written || !scene.runs_once);
        (!needs_old_words || alike.is_some()).then_some((Kind::Scratch { copies_in, copies_out: is_live }, holds))
    }
}

/// A guess, which only saves the trouble of trying: the iteration starts by storing to words that its data do not choose.
fn looks_like_scratch(scene: Scene, object: &Object, reach: &Reach, is_disjoint: bool) -> bool {
    let (Some(&(id, first)), lp) = (reach.accesses.first(), scene.lp()) else { return false };
    let (f, g) = (scene.f, &scene.module[id]);
    let is_fixed = |value: Value| match g.op(value) {
        _ if id == scene.memory().id && lp.is_invariant(f, value) => true,
        Op::Phi if id == scene.memory().id && lp.carries(f, value) => is_disjoint,
        Op::Phi => g.loops().headed_by(g.home(value)).is_some(),
        op => op.is_leaf(),
    };
    let has_fixed_subscripts = |pointer| {
        subscripts(g, pointer)
            .all(|step| Polynomial::of(g, step.value, &|_| None).symbols().all(|it| is_fixed(it.value)))
    };
    let starts_afresh = match g.op(first) {
        Op::Store => has_fixed_subscripts(g.arg(first, 1)),
        op => op == Op::Call(Callee::Lib(Lib::Memset)),
    };
    let home = f.home(object.accessors[0]);
    let outermost = scene.loops.around(home).take_while(|inner| inner.id != lp.id).last();
    let start = outermost.map_or(home, |inner| inner.header);
    starts_afresh && object.accessors.iter().all(|&inst| lp.dominators.dominates(start, f.home(inst)))
}

/// Another guess: each level of a search stores its choice at its depth, and looks at those of the levels above it.
fn looks_like_path(scene: Scene, shadow: &Shadow) -> bool {
    let is_by_depth = |&(id, inst): &Place| {
        let f = &scene.module[id];
        let is_parameter =
            |step: Subscript| Polynomial::of(f, step.value, &|_| None).symbols().all(|it| f.op(it.value).is_leaf());
        f.op(inst) != Op::Store || subscripts(f, f.arg(inst, 1)).take(1).any(is_parameter)
    };
    scene.runs_once
        && scene.lp().insts(scene.f).any(|inst| scene.starts_recursion(inst))
        && shadow.reach.accesses.iter().all(is_by_depth)
}

/// The loads that may find poison, and the stores that may bring it. Of the loop's own loads, only the `exposed` may.
fn checks(scene: Scene, reach: &Reach, exposed: &[Value]) -> Option<Vec<Place>> {
    let (own, mut found) = (scene.memory().id, Vec::new());
    for &id in reach.functions.iter().chain([&own]) {
        let f = &scene.module[id];
        let computed = (id != own).then(|| value_ranges(f));
        let ranges = computed.as_ref().unwrap_or(scene.facts.ranges);
        let may_be_poison = |f: &Function, value: Value, store| match f.op(value) {
            Op::Load if reach.accesses.contains(&(id, value)) => false,
            Op::Const(bits) => bits as i32 == POISON,
            _ => f.ty(value) != Type::I32 || ranges.at(f, value, f.home(store)).contains(POISON.into()),
        };
        for &(_, inst) in reach.accesses.iter().filter(|place| place.0 == id) {
            let is_needed = match f.op(inst) {
                _ if f.access(inst).is_some_and(|(_, ty)| ty.bytes() != 4) => return None,
                Op::Load => id != own || exposed.contains(&inst),
                Op::Store => may_be_poison(f, f.arg(inst, 0), inst),
                Op::Call(Callee::Lib(Lib::Memset)) if f.as_const(f.arg(inst, 1)) == Some(0) => false,
                _ => return None,
            };
            found.extend(is_needed.then_some((id, inst)));
        }
    }
    Some(found)
}
