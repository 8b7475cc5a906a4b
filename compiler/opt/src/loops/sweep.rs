//! Offers each nest of a module to a pass: callers before callees, and outer loops before inner ones.

use std::cell::Cell;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, Machine, Module, activity};

use crate::analysis::{Effects, Memory, Ranges};
use crate::loops::{AllLoops, Facts, Footprints, Globals, Loop, Nest, footprints, import_globals, value_ranges};
use crate::{Context, Refusal};

/// Every step of a transformation looks at its whole function again. This many instructions may be looked at.
const BUDGET: usize = 1_500_000;

/// What is known about the function that holds a nest.
pub struct Site<'a> {
    pub memory: Memory<'a>,
    pub ranges: Ranges,
    pub machine: Machine,
    is_called_once: bool,
    footprints: &'a Footprints,
    /// For the nest in hand.
    globals: Globals,
    spent: Cell<usize>,
}

impl Site<'_> {
    pub fn loops(&self, f: &mut Function) -> AllLoops {
        self.spent.set(self.spent.get() + f.value_limit());
        Loop::all(f)
    }

    pub fn facts(&self, anchor: Block) -> Facts<'_> {
        Facts { calls: Some((self.footprints, &self.globals)), ..Facts::new(&self.memory, &self.ranges, anchor) }
    }

    /// Whether no run of the program enters the loop twice.
    pub fn runs_once(&self, lp: &Loop) -> bool {
        self.is_called_once && lp.forest.parent(lp.id).is_none()
    }

    pub fn is_recursive(&self) -> bool {
        self.memory.effects.calls.is_recursive(self.memory.id)
    }
}

pub struct Done {
    pub remark: String,
    /// The original nest may well run still, so the loops inside it are worth a look.
    pub look_inside: bool,
}

pub trait NestPass {
    /// Begins the remark on a nest that is refused.
    const NOT_DONE: &'static str;
    /// How many levels of loops a nest may have.
    const HEIGHTS: RangeInclusive<u32>;
    /// Whether a nest may make calls that write. Their accesses are then among its own.
    const TAKES_CALLS: bool = false;
    /// Whether so few nests are of its kind that one which cannot even be described needs no remark.
    const IS_RARE: bool = false;

    /// `Ok(None)` is for a nest that is not of the pass's kind, and needs no remark.
    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal>;
}

pub fn sweep<Pass: NestPass>(module: &mut Module, cx: &mut Context, pass: &mut Pass) -> bool {
    let effects = Effects::new(module);
    let footprints = if Pass::TAKES_CALLS { footprints(module, &effects) } else { Footprints::default() };
    let (called_once, mut changed) = (effects.calls.called_once(module), false);
    for id in effects.calls.bottom_up().rev() {
        let f = &mut module.functions[id.index()];
        activity::set_function(&f.name);
        let loops = Loop::all(f);
        if loops.iter().any(|lp| Pass::HEIGHTS.contains(&lp.height())) {
            let memory = Memory::new(f, id, &effects, &module.globals);
            let (ranges, globals, spent) = (value_ranges(f), FxHashMap::default(), Cell::new(0));
            let (machine, is_called_once) = (cx.machine(), called_once[id]);
            let site = Site { memory, ranges, machine, is_called_once, footprints: &footprints, globals, spent };
            changed |= sweep_function(f, site, loops, cx, pass);
        }
    }
    changed
}

fn sweep_function<Pass: NestPass>(
    f: &mut Function,
    mut site: Site,
    mut loops: AllLoops,
    cx: &mut Context,
    pass: &mut Pass,
) -> bool {
    let is_finished = |f: &Function, block| f.hints(block).remainder || f.hints(block).unrolled;
    let finished = loops.iter().filter(|lp| is_finished(f, lp.header));
    let mut skipped: FxHashSet<Block> = finished.flat_map(|lp| lp.blocks()).copied().collect();
    let is_wanted = |lp: &&Loop| Pass::HEIGHTS.contains(&lp.height());
    let headers: Vec<Block> = loops.iter().rev().filter(is_wanted).map(|lp| lp.header).collect();
    let (mut changed, mut blocks_seen) = (false, f.block_limit());
    for header in headers {
        if skipped.contains(&header) || site.spent.get() > BUDGET {
            continue;
        }
        if f.block_limit() != blocks_seen {
            loops = site.loops(f);
            blocks_seen = f.block_limit();
        }
        let Some(root) = loops.headed_by(header) else { continue };
        if root.blocks().iter().any(|&block| is_finished(f, block)) {
            continue;
        }
        let line = root.line(f);
        site.globals = import_globals(f, root, site.footprints);
        let nest = Nest::new(f, &loops, root, site.facts(header));
        if nest.is_err() && Pass::IS_RARE {
            continue;
        }
        match nest.and_then(|nest| pass.visit(f, &site, &nest)) {
            Ok(Some(done)) => {
                changed = true;
                cx.applied(line, done.remark);
                skipped.extend(root.blocks().iter().filter(|_| !done.look_inside));
            }
            Ok(None) => {}
            Err(why) => cx.missed(line, format!("{}: {why}", Pass::NOT_DONE)),
        }
    }
    changed
}
