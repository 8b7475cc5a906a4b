//! Finds objects that a loop only adds to: histograms, scatter-adds, and counters in the functions that it calls.
//! Ints wrap, so the worker's additions can be summed apart and added afterwards.

use rustc_hash::FxHashSet;
use sysyc_ir::{FuncId, Function, Op, Type, Value};

use super::Scene;
use super::objects::Reach;
use crate::analysis::{dependents, true_distance};

pub fn is_only_added_to(scene: Scene, reach: &Reach) -> bool {
    let own = scene.memory().id;
    reach.functions.iter().chain([&own]).all(|&id| {
        let is_inside = |f: &Function, inst| id != own || scene.lp().contains(f.home(inst));
        only_adds(&scene.module[id], id, reach, is_inside)
    })
}

fn only_adds(f: &Function, id: FuncId, reach: &Reach, is_inside: impl Fn(&Function, Value) -> bool) -> bool {
    let accesses: Vec<Value> = reach.accesses.iter().filter(|place| place.0 == id).map(|place| place.1).collect();
    let goes_deeper =
        |inst| f.callee(inst).and_then(|callee| callee.function()).is_some_and(|it| reach.functions.contains(&it));
    let loads: Vec<Value> = accesses.iter().copied().filter(|&inst| f.op(inst) == Op::Load).collect();
    let is_alone = loads.len() == 1 && !f.all_insts().any(|inst| goes_deeper(inst) && is_inside(f, inst));
    let mut explained = FxHashSet::default();
    for &load in &loads {
        let Some(web) = update_web(f, load).filter(|web| web.iter().all(|&inst| is_inside(f, inst))) else {
            return false;
        };
        // Another update between the load and a store would be lost, and which is lost would depend on the core.
        let is_rival = |inst: &Value| !web.contains(inst) && (accesses.contains(inst) || goes_deeper(*inst));
        let undisturbed = std::iter::successors(Some(load), |&inst| f.next(inst)).take_while(|inst| !is_rival(inst));
        if !is_alone && undisturbed.filter(|inst| web.contains(inst)).count() < web.len() {
            return false;
        }
        explained.extend(web);
    }
    accesses.iter().all(|inst| explained.contains(inst))
}

/// The load and all that depends on it, if that only adds to the value and stores it back.
fn update_web(f: &Function, load: Value) -> Option<FxHashSet<Value>> {
    let (web, loops) = (dependents(f, [load], |_| true), f.loops());
    let is_step = |&inst: &Value| {
        let is_linked: Vec<bool> = f.args(inst).iter().map(|arg| web.contains(arg)).collect();
        match (f.op(inst), is_linked.as_slice()) {
            _ if inst == load => is_linked == [false],
            (Op::Add, [true, false] | [false, true]) | (Op::Sub, [true, false]) => true,
            (Op::Select, [false, true, true]) => true,
            // A loop around the load would mix the values of two of its runs.
            (Op::Phi, all) => {
                !all.contains(&false)
                    && loops.headed_by(f.home(inst)).is_none_or(|lp| !loops.contains(lp, f.home(load)))
            }
            (Op::Store, [true, false]) => true_distance(f, f.arg(inst, 1), f.arg(load, 0)) == Some(0),
            _ => false,
        }
    };
    (f.ty(load) == Type::I32 && web.iter().all(is_step)).then_some(web)
}
