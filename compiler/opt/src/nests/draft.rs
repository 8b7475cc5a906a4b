//! A copy of a nest to work on, with the condition under which the work so far is right.

use sysyc_ir::{Block, Builder, Function, Value};

use super::Refusal;
use super::reshape::hoist_invariants;
use super::sweep::{Site, find_loop};
use crate::analysis::dependence::{Access, Axis, Condition, Level, Nest, Outlook};
use crate::transform::{Loop, Mapping};

pub struct Draft<'a> {
    pub f: &'a mut Function,
    pub site: &'a Site<'a>,
    /// Chooses between the original and the copy.
    pub fork: Block,
    /// The preheader of the copy's root.
    pub entry: Block,
    original: &'a Nest,
    copy: Mapping,
    condition: Condition,
    /// A test of profit, which the copy must pass too.
    pub worthwhile: Option<Value>,
}

impl<'a> Draft<'a> {
    /// Runs `plan` on a copy of the nest. If it succeeds, the copy runs whenever the conditions hold; if not, it goes.
    pub fn attempt<T>(
        f: &'a mut Function,
        site: &'a Site<'a>,
        original: &'a Nest,
        plan: impl FnOnce(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<(T, Outlook), Refusal> {
        let (fork, undecided) = (original.root().preheader(f), f.bool(false));
        let copy = original.root().version(f, undecided);
        let (fallback, entry) = (f.succs(fork)[0], f.succs(fork)[1]);
        let mut draft = Draft { f, site, fork, entry, original, copy, condition: Condition::ALWAYS, worthwhile: None };
        let outcome = plan(&mut draft).map(|result| (result, draft.commit(fallback)));
        if outcome.is_err() {
            draft.f.set_jump(fork, fallback);
        }
        draft.f.remove_unreachable_blocks();
        outcome
    }

    fn commit(&mut self, fallback: Block) -> Outlook {
        let outlook = self.original.outlook(&self.condition);
        let mut b = Builder::at_end(self.f, self.fork);
        let mut test = self.condition.emit(&mut b);
        if let Some(worthwhile) = self.worthwhile {
            test = if self.condition.is_always() { worthwhile } else { b.and(test, worthwhile) };
        }
        if self.f.as_const(test) == Some(1) {
            self.f.set_jump(self.fork, self.entry);
            return outlook;
        }
        self.f.set_branch(self.fork, test, self.entry, fallback);
        if outlook == Outlook::Likely && self.worthwhile.is_none() {
            self.f.hints_mut(self.fork).odds = Some(99);
            // The other passes over nests would only make the same check again.
            self.f.hints_mut(self.original.root().header).unrolled = true;
        }
        outlook
    }

    /// Describes the copy as it is now.
    pub fn nest(&mut self) -> Result<Nest, Refusal> {
        let loops = self.site.loops(self.f);
        let root = find_loop(&loops, self.f.succs(self.entry)[0]).ok_or("it is nested too deeply")?;
        hoist_invariants(self.f, &loops, root);
        // Whatever a condition may mention has to be there when the choice is made.
        for inst in self.f.body(self.entry).collect::<Vec<_>>() {
            self.f.move_to_end(inst, self.fork);
        }
        Nest::new(self.f, &loops, root, (&self.site.memory, &self.site.ranges, self.original.root().header))
    }

    /// The loop that `header` heads now.
    pub fn level(&mut self, header: Block) -> Result<Level, Refusal> {
        let loops = self.site.loops(self.f);
        find_loop(&loops, header).and_then(|lp| Level::of(self.f, lp)).ok_or("a loop is not counted")
    }

    /// The copy of one of the original's axes, in a description of the untouched copy.
    pub fn copy_of(&self, nest: &Nest, axis: &Axis) -> Result<Axis, Refusal> {
        let levels = axis.levels.iter().map(|level| nest.level(self.copy.block(level.lp.header)).cloned());
        Ok(Axis { levels: levels.collect::<Option<_>>().ok_or("a loop is not counted")? })
    }

    /// Adds to the run-time check, unless that could then never pass.
    pub fn require(&mut self, condition: Condition) -> bool {
        let both = self.condition.clone().and(condition);
        let is_possible = !both.is_never();
        if is_possible {
            self.condition = both;
        }
        is_possible
    }

    pub fn is_checked(&self) -> bool {
        !self.condition.is_always()
    }

    /// Whether it is a store that must not be made, even with the old value, unless the program makes it.
    pub fn may_write_constant(&self, access: &Access) -> bool {
        access.is_store && self.site.memory.may_be_read_only(self.f, self.site.memory.root(self.f, access.base))
    }

    /// That an access could be made in any iteration of the loops around it, whether or not the program makes it.
    pub fn is_always_safe(&self, nest: &Nest, access: &Access) -> Condition {
        let memory = &self.site.memory;
        let Some(words) = self.site.reach.words(self.f, memory.id, memory.globals, access.base) else {
            return Condition::NEVER;
        };
        let is_inside = nest.stays_within(access, words);
        if memory.is_contested(self.f, memory.root(self.f, access.base)) {
            return is_inside.and(nest.is_owned(access));
        }
        is_inside
    }

    /// That an access could be made ahead of `outer`, for any values of the counters from there inwards.
    pub fn is_safe_ahead_of(&self, nest: &Nest, access: &Access, outer: &Loop) -> Condition {
        let mut inner = access.block;
        let around = nest.loops.iter().rev().filter(|lp| lp.contains(access.block) && outer.contains(lp.header));
        let is_made_anyway = Condition::all(around.map(|lp| match nest.level(lp.header) {
            Some(level) if level.has_one_exit() && lp.always_runs(std::mem::replace(&mut inner, lp.header)) => {
                nest.has_iterations(level)
            }
            _ => Condition::NEVER,
        }));
        self.is_always_safe(nest, access).or(is_made_anyway)
    }
}
