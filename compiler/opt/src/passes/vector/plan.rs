//! Decides in which form each instruction of a body runs for a group of iterations, and lists the steps of a group.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Function, Op, Value};

use super::body::Body;
use super::order::{Component, positions, sort_components};
use super::reduction::{guard_modular_sum, mask_addends};
use super::search::LaneSearch;
use super::segments;
use crate::Refusal;
use crate::analysis::Memory;
use crate::edit::{can_widen, vector_type};
use crate::loops::{Condition, Counted, Dependences, Fold};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The same in all iterations, and computed ahead of the loop.
    Uniform,
    Wide,
    Lanewise,
}

pub enum Step {
    Wide(Value),
    /// All of these for the first iteration of the group, then for the second, and so on.
    Lanewise(Vec<Value>),
    /// Gives up the group if `Body::exit` holds in any of its iterations. No store comes before this.
    ExitTest,
}

pub struct Plan<'a> {
    pub body: Body<'a>,
    pub dependences: Dependences,
    pub folds: FxHashMap<Value, Fold>,
    pub searches: Vec<LaneSearch>,
    /// In the order in which they run.
    pub components: Vec<Component>,
    pub forms: FxHashMap<Value, Form>,
    pub steps: Vec<Step>,
    /// Lane 0 holds the last iteration, which suits a loop that walks down its arrays.
    pub is_mirrored: bool,
}

impl<'a> Plan<'a> {
    /// With `speculates`, modular sums are folded until a term turns out to be unfit.
    pub fn new(
        f: &mut Function,
        mut body: Body<'a>,
        counted: &Counted,
        memory: &Memory,
        speculates: bool,
    ) -> Result<Plan<'a>, Refusal> {
        let fold_of = |f: &Function, body: &Body, phi| {
            Fold::of(f, body.iteration(), phi).filter(|fold| body.exit.is_none_or(|exit| !fold.web.contains(&exit)))
        };
        let mut guarded = f.phi_list(body.block);
        guarded.retain(|&mut phi| {
            speculates && fold_of(f, &body, phi).and_then(|it| guard_modular_sum(f, &mut body, &it)).is_some()
        });
        mask_addends(f, &body);
        let folds = f.phis(body.block).filter_map(|phi| Some((phi, fold_of(f, &body, phi)?)));
        let folds: FxHashMap<Value, Fold> =
            folds.filter(|(phi, fold)| fold.modulus.is_none() || guarded.contains(phi)).collect();
        let searches =
            LaneSearch::take_all(f, &body, f.phis(body.block).filter(|phi| !folds.contains_key(phi)).collect());
        let may_cut = body.exit.is_none() && segments::can_cut(counted);
        let accessing = f.insts(body.block).filter(|&inst| f.access(inst).is_some());
        let accesses: Vec<_> = accessing.map(|inst| (inst, body.roots[&inst], body.accessed(f, inst))).collect();
        let dependences = Dependences::new(f, memory, &accesses, may_cut)?;
        let components = sort_components(f, &body, &dependences.edges, |phi| folds.contains_key(&phi));
        let holds_exit = |component: &&Component| body.exit.is_some_and(|exit| component.insts.contains(&exit));
        if components.iter().find(holds_exit).is_some_and(|component| component.is_cycle) {
            return Err("its early exit depends on what it stores");
        }
        let strides = f.insts(body.block).filter_map(|inst| body.accessed(f, inst)?.stride());
        let is_mirrored = strides.filter(|stride| stride.abs() <= 2).sum::<i32>() < 0;
        let (forms, steps) = Default::default();
        let mut plan = Plan { body, dependences, folds, searches, components, forms, steps, is_mirrored };
        plan.assign_forms(f, true);
        Ok(plan)
    }

    /// With `repacks`, an instruction may be wide although an operand is computed lane by lane.
    pub fn assign_forms(&mut self, f: &Function, repacks: bool) {
        let folded: FxHashSet<Value> = self.folds.values().flat_map(|fold| &fold.web).copied().collect();
        let written: FxHashSet<Value> = self.dependences.edges.iter().map(|edge| edge.1).collect();
        self.forms.clear();
        for Component { insts, is_cycle } in &self.components {
            for &inst in insts {
                let is_lanewise = |arg| self.forms.get(arg) == Some(&Form::Lanewise);
                let may_move = f.op(inst).is_pure() || (f.op(inst) == Op::Load && !written.contains(&inst));
                let form = match () {
                    _ if folded.contains(&inst) => Form::Wide,
                    _ if *is_cycle => Form::Lanewise,
                    _ if may_move && f.args(inst).iter().all(|&arg| self.is_uniform(f, arg)) => Form::Uniform,
                    _ if !repacks && f.args(inst).iter().any(is_lanewise) => Form::Lanewise,
                    _ if self.has_wide_form(f, inst) => Form::Wide,
                    _ => Form::Lanewise,
                };
                self.forms.insert(inst, form);
            }
        }
        self.narrow_leaves(f);
        self.list_steps(f);
    }

    pub fn is_uniform(&self, f: &Function, value: Value) -> bool {
        self.body.is_invariant(f, value) || self.forms.get(&value) == Some(&Form::Uniform)
    }

    fn has_wide_form(&self, f: &Function, inst: Value) -> bool {
        let stride = self.body.accessed(f, inst).and_then(|stream| stream.stride());
        match f.op(inst) {
            Op::Phi => vector_type(f.ty(inst)).is_some(),
            Op::Load if matches!(stride, Some(-2 | 2)) => self.may_read_between(f, inst),
            Op::Load | Op::Store => matches!(stride, Some(-1 | 1)),
            _ => can_widen(f, inst, |value| self.is_uniform(f, value)),
        }
    }

    /// A vector load of every second word also reads those between, which must not be the other core's.
    fn may_read_between(&self, f: &Function, load: Value) -> bool {
        let own = self.body.accessed(f, load).expect("a load with a stride");
        let mut others = f.insts(self.body.block).filter_map(|inst| self.body.accessed(f, inst));
        !self.body.contested.contains(&load)
            || others.any(|other| {
                other.step == own.step && matches!(other.address.distance_from(&own.address), Some(-1 | 1))
            })
    }

    /// A load or a phi that is only needed lane by lane is cheaper that way than taken out of a vector.
    fn narrow_leaves(&mut self, f: &Function) {
        let searched: FxHashSet<Value> = self.searches.iter().flat_map(LaneSearch::inputs).collect();
        for inst in f.insts(self.body.block).filter(|&inst| matches!(f.op(inst), Op::Load | Op::Phi)) {
            let is_only_unpacked = f.users(inst).all(|user| self.forms[&user] == Form::Lanewise);
            if self.forms[&inst] == Form::Wide && is_only_unpacked && !searched.contains(&inst) {
                self.forms.insert(inst, Form::Lanewise);
            }
        }
    }

    fn list_steps(&mut self, f: &Function) {
        self.steps =
            Vec::from_iter(self.body.exit.filter(|&exit| !self.body.contains(f, exit)).map(|_| Step::ExitTest));
        for &inst in self.components.iter().flat_map(|component| &component.insts) {
            match (self.forms[&inst], self.steps.last_mut()) {
                (Form::Uniform, _) => {}
                (Form::Wide, _) => self.steps.push(Step::Wide(inst)),
                (Form::Lanewise, Some(Step::Lanewise(run))) => run.push(inst),
                (Form::Lanewise, _) => self.steps.push(Step::Lanewise(vec![inst])),
            }
            if Some(inst) == self.body.exit {
                self.steps.push(Step::ExitTest);
            }
        }
        let position = positions(f, &self.body);
        for step in &mut self.steps {
            if let Step::Lanewise(run) = step {
                run.sort_by_key(|inst| position[inst]);
            }
        }
    }

    pub fn has_lanewise_steps(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Lanewise(_)))
    }

    pub fn has_wide_steps(&self) -> bool {
        !self.searches.is_empty() || self.steps.iter().any(|step| matches!(step, Step::Wide(_)))
    }

    /// Whether a load of every second word reads on, up to the word that the next iteration loads.
    pub fn reads_ahead(&self, f: &Function) -> bool {
        let skips_words =
            |inst| self.body.accessed(f, inst).and_then(|stream| stream.stride()).map(i32::abs) == Some(2);
        self.steps.iter().any(|step| matches!(*step, Step::Wide(inst) if skips_words(inst)))
    }

    pub fn has_modular_sum(&self) -> bool {
        self.folds.values().any(|fold| fold.modulus.is_some())
    }

    pub fn guard(&self) -> Condition {
        self.body.guard.clone().and(self.dependences.guard())
    }

    /// The end of a remark.
    pub fn describe(&self) -> String {
        let features = [
            (self.has_lanewise_steps(), ", partly lane by lane"),
            (self.body.lp.exits.len() > 1, ", up to an early exit"),
            (self.has_modular_sum(), ", while the terms of its modular sum are not negative"),
            (!self.dependences.crossings.is_empty(), ", cut where it overwrites a value that it keeps reading"),
            (!self.guard().is_always(), ", after run-time checks"),
        ];
        features.into_iter().filter(|feature| feature.0).map(|feature| feature.1).collect()
    }
}
