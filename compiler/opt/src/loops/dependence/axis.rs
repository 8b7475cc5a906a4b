//! Finds the directions along which a nest might be cut into parts.

use sysyc_ir::{Builder, Function, Type, Value};

use crate::Refusal;
use crate::algebra::Polynomial;
use crate::loops::{Access, Condition, Level, Loop, Nest, Outlook};

/// Loops over one range, none inside another, that between them hold all the stores of a scope. The range is the
/// same throughout the scope. In `for i { for j {..}; for k { for j {..} } }` the two `j` loops are one axis.
#[derive(Clone)]
pub struct Axis {
    pub levels: Vec<Level>,
}

impl Axis {
    /// Stands for all of the loops as far as their range goes.
    pub fn first(&self) -> &Level {
        &self.levels[0]
    }

    pub fn is(&self, lp: &Loop) -> bool {
        self.first().lp.header == lp.header
    }

    pub fn level_around(&self, access: &Access) -> Option<&Level> {
        self.levels.iter().find(|level| level.lp.contains(access.block))
    }

    /// Whether the address rises by one word when the counter rises by one step.
    pub fn is_contiguous(&self, access: &Access) -> bool {
        let stride = self.level_around(access).and_then(|level| access.stride(level)?.as_constant());
        stride == Some(self.first().step.signum().into())
    }
}

impl Access {
    /// How many words the address moves per iteration, as far as that is due to the level's counter.
    pub fn stride(&self, level: &Level) -> Option<Polynomial> {
        Some(self.words.split(level.counter)?.0.times(level.step.into()))
    }

    /// Makes the load or store go to so many words from another base. The builder must stand before it.
    pub fn redirect(&self, b: &mut Builder, base: Value, words: &Polynomial) {
        let offset = words.emit(b, Type::I32);
        let (pointer, at) = (b.index(base, offset, 4), b.f.args(self.inst).len() - 1);
        b.f.set_arg(self.inst, at, pointer);
    }
}

impl Nest {
    /// The axes of one loop of the nest, outermost first. `independence` says which of them may be cut.
    pub fn axes(&self, scope: &Loop) -> Vec<Axis> {
        let spans_scope = |level: &&Level| {
            let (low, high) = self.counter_range(level);
            scope.contains(level.lp.header)
                && level.has_one_exit()
                && !self.varies_in(low, scope)
                && !self.varies_in(high, scope)
        };
        let candidates: Vec<&Level> = self.levels.iter().filter(spans_scope).collect();
        let stores: Vec<&Access> = self.stores().filter(|store| scope.contains(store.block)).collect();
        let Some(deepest) = stores.iter().max_by_key(|store| scope.forest.block_depth(store.block)) else {
            return candidates.into_iter().map(|level| Axis { levels: vec![level.clone()] }).collect();
        };
        let seeds = candidates.iter().filter(|level| level.lp.contains(deepest.block));
        seeds.filter_map(|seed| self.extend(seed, deepest, &stores, &candidates)).collect()
    }

    /// Why the code beside the axis must not be repeated for each part of it.
    pub fn check_repeatable(&self, f: &Function, scope: &Loop, axis: &Axis) -> Result<(), Refusal> {
        let is_beside = |block| scope.contains(block) && !axis.levels.iter().any(|level| level.lp.contains(block));
        if self.loops.iter().any(|lp| lp.is_innermost() && is_beside(lp.header)) {
            Err("another inner loop would be repeated")
        } else if self.calls.iter().any(|&call| is_beside(f.home(call))) {
            Err("a call would be repeated")
        } else {
            Ok(())
        }
    }

    /// That no loop around the whole axis is empty, which would leave it to run for nothing once it is moved outward.
    pub fn is_reached(&self, axis: &Axis) -> Result<Condition, Refusal> {
        let is_around = |lp: &&Loop| !axis.is(lp) && axis.levels.iter().all(|inner| lp.contains(inner.lp.header));
        let around: Option<Vec<&Level>> = self.loops.iter().filter(is_around).map(|lp| self.level(lp.header)).collect();
        let around = around.ok_or("a loop that is not counted might never get to the inner one")?;
        Ok(Condition::all(around.into_iter().map(|level| self.usually_has_iterations(level))))
    }

    /// `has_iterations`, unless the level is empty now and then, as at the tip of a triangle.
    pub fn usually_has_iterations(&self, level: &Level) -> Condition {
        Some(self.has_iterations(level)).filter(|it| self.outlook(it) == Outlook::Likely).unwrap_or(Condition::ALWAYS)
    }

    /// Adds, for each store outside of `seed`, the loop that moves it most like `seed` moves `model`.
    fn extend(&self, seed: &Level, model: &Access, stores: &[&Access], candidates: &[&Level]) -> Option<Axis> {
        let is_unit = |stride: &Option<Polynomial>| stride.as_ref().and_then(Polynomial::as_constant) == Some(1);
        let wanted = model.stride(seed);
        let mut axis = Axis { levels: vec![seed.clone()] };
        for &store in stores {
            if axis.level_around(store).is_some() {
                continue;
            }
            let fits = |level: &&&Level| {
                level.lp.contains(store.block)
                    && store.words.mentions(level.counter)
                    && (level.step, self.counter_range(level)) == (seed.step, self.counter_range(seed))
                    && axis.levels.iter().all(|taken| !level.lp.contains(taken.lp.header))
            };
            let unlikeness = |level: &&&Level| {
                let stride = store.stride(level);
                (stride != wanted, is_unit(&stride) != is_unit(&wanted))
            };
            let level = *candidates.iter().filter(fits).min_by_key(unlikeness)?;
            axis.levels.push(level.clone());
        }
        Some(axis)
    }
}
