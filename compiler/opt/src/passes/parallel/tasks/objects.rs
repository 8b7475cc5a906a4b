//! The arrays and scalars that a loop writes, and all that touches each: in the loop, in what it calls, and elsewhere.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Callee, Entity, FuncId, Function, GlobalId, Lib, Op, Provenance, Type, Value};

use super::Scene;
use crate::Refusal;
use crate::analysis::{Effects, base_of};
use crate::loops::{Loop, inputs};

const MAX_OBJECTS: usize = 24;
/// The worker gets a copy of each function that touches one of its own objects.
const MAX_FUNCTIONS: usize = 12;
const MAX_FUNCTION_SIZE: usize = 1500;

/// An instruction of some function.
pub type Place = (FuncId, Value);

pub struct Object {
    /// A global, a slot or a parameter.
    pub root: Value,
    /// The loads, stores and calls of the loop that may touch it, in order.
    pub accessors: Vec<Value>,
}

/// The globals that the loop's calls may write, as values of its function.
pub fn name_written_globals(f: &mut Function, lp: &Loop, effects: &Effects) -> Vec<Value> {
    let summaries = lp.insts(f).filter_map(|inst| f.callee(inst)).map(|callee| effects.of_callee(callee));
    let written: BTreeSet<usize> = summaries.flat_map(|summary| summary.writes.globals.ones()).collect();
    written.into_iter().map(|index| f.global(GlobalId::new(index))).collect()
}

/// The pointers that the loop uses and does not compute.
pub fn pointers_from_outside(f: &Function, lp: &Loop) -> BTreeSet<Value> {
    inputs(f, lp).filter(|&value| f.ty(value) == Type::Ptr).collect()
}

pub fn written_objects(scene: Scene, written_globals: &[Value]) -> Result<Vec<Object>, Refusal> {
    let (f, memory) = (scene.f, scene.memory());
    let mut pointers = written_globals.to_vec();
    for inst in scene.lp().insts(f) {
        match (f.op(inst), memory.summary(f, inst)) {
            (Op::Store, _) => pointers.push(f.arg(inst, 1)),
            (_, Some(summary)) if summary.timer => return Err("it calls a timer"),
            (_, Some(summary)) if summary.diverges => return Err("a call may never return"),
            (_, Some(summary)) if summary.reads.unknown || summary.writes.unknown => {
                return Err("a call may touch any array");
            }
            (_, Some(summary)) => pointers.extend(summary.writes.params.iter().map(|&at| f.arg(inst, at as usize))),
            _ => {}
        }
    }
    let roots = pointers.into_iter().map(|pointer| memory.root(f, pointer).filter(|&root| f.op(root).is_leaf()));
    let roots: BTreeSet<Value> = roots.collect::<Option<_>>().ok_or("it chooses between arrays")?;
    if roots.len() > MAX_OBJECTS {
        return Err("it writes too many arrays");
    }
    let object = |root| {
        let touches = |&inst: &Value| memory.may_read(f, inst, Some(root)) || memory.may_write(f, inst, Some(root));
        Object { root, accessors: scene.lp().insts(f).filter(touches).collect() }
    };
    Ok(roots.into_iter().map(object).collect())
}

/// All that may touch an object during the loop.
#[derive(Clone, Default)]
pub struct Reach {
    /// Loads, stores and library calls, roughly in the order in which they run.
    pub accesses: Vec<Place>,
    /// The functions through which the loop gets to them.
    pub functions: Vec<FuncId>,
}

impl Object {
    /// Its size, if the loop reaches it only through pointers that can be moved to a copy.
    pub fn movable_words(&self, scene: Scene) -> Option<u32> {
        let (f, memory) = (scene.f, scene.memory());
        let is_plain = |&pointer: &Value| match memory.root(f, pointer) {
            Some(root) if root == self.root => !scene.lp().is_invariant(f, pointer) || base_of(f, pointer) == root,
            other => !memory.may_be_same_object(f, other, Some(self.root)),
        };
        let mut pointers = scene.lp().insts(f).flat_map(|inst| f.args(inst)).filter(|&&arg| f.ty(arg) == Type::Ptr);
        memory.object_words(f, self.root).filter(|&words| words > 0 && pointers.all(is_plain))
    }

    /// The object must be movable.
    pub fn reach(&self, scene: Scene) -> Option<Reach> {
        let mut walk =
            Walk { scene, name: scene.f.op(self.root), bound: FxHashMap::default(), reach: Reach::default() };
        let points_into = |pointer| scene.memory().root(scene.f, pointer) == Some(self.root);
        for &inst in &self.accessors {
            walk.visit((scene.memory().id, inst), &points_into, 0)?;
        }
        Some(walk.reach)
    }

    /// Whether the rest of the program may read it, and whether it may write it. The object must be movable.
    pub fn uses_elsewhere(&self, scene: Scene) -> (bool, bool) {
        let (f, memory, lp) = (scene.f, scene.memory(), scene.lp());
        let is_named_in = |id: FuncId| {
            let g = &scene.module[id];
            id != memory.id && g.used_leaves().any(|leaf| g.op(leaf) == f.op(self.root))
        };
        if matches!(f.op(self.root), Op::Global(_)) && functions_outside(scene).into_iter().any(is_named_in) {
            return (true, true);
        }
        // What is left are the pointers of this function. Whatever a call gets, it may read and write.
        let is_given = |&inst: &Value| {
            let may_point = |&arg: &Value| memory.may_be_same_object(f, memory.root(f, arg), Some(self.root));
            f.args(inst).iter().filter(|&&arg| f.ty(arg) == Type::Ptr).any(may_point)
        };
        let outside = f.all_insts().filter(|&inst| !lp.contains(f.home(inst)) && !f.op(inst).is_pure());
        let uses: Vec<Op> = outside.filter(is_given).map(|inst| f.op(inst)).filter(|&op| op != Op::Phi).collect();
        let only_writes = |op: &Op| matches!(op, Op::Store | Op::Call(Callee::Lib(Lib::Memset)));
        (!uses.iter().all(only_writes), uses.iter().any(|&op| op != Op::Load))
    }
}

/// The functions that can run other than by a call from the loop.
fn functions_outside(scene: Scene) -> FxHashSet<FuncId> {
    let (module, calls) = (scene.module, &scene.memory().effects.calls);
    let mut work: Vec<FuncId> =
        module.function_ids().filter(|&id| module[id].is_main() || calls.call_sites(id).is_empty()).collect();
    let mut found = FxHashSet::default();
    while let Some(id) = work.pop() {
        if found.insert(id) {
            let g = &module[id];
            let outside = g.all_insts().filter(|&inst| id != scene.memory().id || !scene.lp().contains(g.home(inst)));
            work.extend(outside.filter_map(|inst| g.callee(inst)?.function()));
        }
    }
    found
}

/// Follows an object into the functions that the loop calls.
struct Walk<'a> {
    scene: Scene<'a>,
    name: Op,
    /// For each function so far, the parameters that may point into the object.
    bound: FxHashMap<FuncId, BTreeSet<u32>>,
    reach: Reach,
}

impl Walk<'_> {
    fn visit(&mut self, (id, inst): Place, points_into: &dyn Fn(Value) -> bool, depth: usize) -> Option<()> {
        let f = &self.scene.module[id];
        let pointers = (0..).zip(f.args(inst)).filter(|&(_, &arg)| f.ty(arg) == Type::Ptr && points_into(arg));
        let passed: BTreeSet<u32> = pointers.map(|(at, _)| at).collect();
        match f.op(inst) {
            Op::Call(Callee::Func(callee)) => return self.enter(callee, passed, depth + 1),
            Op::Load | Op::Store | Op::Call(_) if !passed.is_empty() && !self.reach.accesses.contains(&(id, inst)) => {
                self.reach.accesses.push((id, inst));
            }
            _ => {}
        }
        Some(())
    }

    fn enter(&mut self, id: FuncId, mut params: BTreeSet<u32>, depth: usize) -> Option<()> {
        let (f, summary, name) = (&self.scene.module[id], self.scene.memory().effects.summary(id), self.name);
        let is_named = matches!(name, Op::Global(it) if summary.reads.has_global(it) || summary.writes.has_global(it));
        match self.bound.get(&id) {
            _ if params.is_empty() && !is_named => return Some(()),
            Some(known) if params.is_subset(known) => return Some(()),
            Some(known) => params.extend(known),
            None => self.reach.functions.push(id),
        }
        if depth.max(self.reach.functions.len()) > MAX_FUNCTIONS || f.all_insts().nth(MAX_FUNCTION_SIZE).is_some() {
            return None;
        }
        self.bound.insert(id, params.clone());
        let provenance = Provenance::new(f);
        let points_into = |pointer| match provenance.root(f, pointer).map(|root| f.op(root)) {
            Some(Op::Param(index)) => params.contains(&index),
            Some(op) => matches!(op, Op::Global(_)) && op == name,
            None => true,
        };
        let loops = f.loops();
        let mut insts = loops.order().iter().flat_map(|&block| f.insts(block));
        insts.try_for_each(|inst| self.visit((id, inst), &points_into, depth))
    }
}
