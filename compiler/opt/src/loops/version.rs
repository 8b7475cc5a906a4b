//! Loop versioning: two copies of a loop, and a test ahead of them that chooses one.
//!
//! A `Draft` is the copy of a nest that a pass works on, with the condition under which the work so far is right.

use sysyc_ir::{Block, Builder, Function, Value};

use crate::Refusal;
use crate::edit::{Mapping, Region};
use crate::loops::{Axis, Condition, Level, Loop, Nest, Outlook, Site, hoist_invariants};

impl Loop {
    /// Makes `from` jump to a copy of `region`, which starts with this loop and is entered with the same values.
    pub fn paste_after(&self, f: &mut Function, region: &Region, from: Block) -> Mapping {
        let copy = region.paste(f, Default::default());
        f.set_jump(from, copy.block(self.header));
        for phi in f.phi_list(self.header) {
            f.set_incoming(copy.value(phi), from, self.initial(f, phi));
        }
        copy
    }

    /// Makes a copy of `blocks`, which start with this loop, that runs in their place when `condition`, available in the
    /// preheader, is false. Both get a preheader of their own, and they share their exit blocks.
    pub fn version(&self, f: &mut Function, blocks: &[Block], condition: Value) -> Mapping {
        let fork = self.preheader(f);
        let (kept, other) = (f.split_edge(fork, self.header), f.add_block());
        let copy = self.paste_after(f, &Region::capture(f, blocks), other);
        f.set_branch(fork, condition, kept, other);
        copy
    }

    /// Like `version`, where the copy is a fallback that is hardly ever needed.
    pub fn guard(&self, f: &mut Function, blocks: &[Block], condition: Value) -> Mapping {
        let fork = self.preheader(f);
        let copy = self.version(f, blocks, condition);
        f.hints_mut(fork).odds = Some(99);
        for &header in blocks.iter().filter(|&&block| self.forest.headed_by(block).is_some()) {
            f.hints_mut(copy.block(header)).remainder = true;
        }
        copy
    }
}

pub struct Draft<'a> {
    pub f: &'a mut Function,
    pub site: &'a Site<'a>,
    /// Chooses between the original and the copy.
    pub fork: Block,
    /// The preheader of the copy's root.
    pub entry: Block,
    /// The preheader of the original.
    pub fallback: Block,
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
        let copy = original.root().version(f, original.root().blocks(), undecided);
        let (fallback, entry) = (f.succs(fork)[0], f.succs(fork)[1]);
        let mut draft =
            Draft { f, site, fork, entry, fallback, original, copy, condition: Condition::ALWAYS, worthwhile: None };
        let outcome = plan(&mut draft).map(|result| (result, draft.commit()));
        if outcome.is_err() {
            draft.f.set_jump(fork, fallback);
        }
        draft.f.remove_unreachable_blocks();
        outcome
    }

    fn commit(&mut self) -> Outlook {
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
        self.f.set_branch(self.fork, test, self.entry, self.fallback);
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
        let root = loops.headed_by(self.f.succs(self.entry)[0]).ok_or("it is nested too deeply")?;
        hoist_invariants(self.f, &loops, root);
        // Whatever a condition may mention has to be there when the choice is made.
        for inst in self.f.body(self.entry).collect::<Vec<_>>() {
            self.f.move_to_end(inst, self.fork);
        }
        Nest::new(self.f, &loops, root, self.site.facts(self.original.root().header))
    }

    /// The loop that `header` heads now.
    pub fn level(&mut self, header: Block) -> Result<Level, Refusal> {
        let loops = self.site.loops(self.f);
        loops.headed_by(header).and_then(|lp| Level::of(self.f, lp)).ok_or("a loop is not counted")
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
}
