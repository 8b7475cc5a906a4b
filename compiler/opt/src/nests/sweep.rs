//! Offers each nest of a module to a pass: callers before callees, and outer loops before inner ones.

use std::cell::Cell;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Module, activity};

use super::Refusal;
use super::reach::Reach;
use crate::Context;
use crate::analysis::dependence::Nest;
use crate::analysis::{Effects, Memory, Ranges};
use crate::transform::Loop;

/// Every step of a transformation looks at its whole function again. This many instructions may be looked at.
const BUDGET: usize = 1_500_000;

/// What is known about the function that holds a nest.
pub struct Site<'a> {
    pub memory: Memory<'a>,
    pub ranges: Ranges,
    pub reach: &'a Reach,
    spent: Cell<usize>,
}

impl Site<'_> {
    pub fn loops(&self, f: &mut Function) -> Vec<Loop> {
        self.spent.set(self.spent.get() + f.value_limit());
        Loop::all(f)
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

    /// `Ok(None)` is for a nest that is not of the pass's kind, and needs no remark.
    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal>;
}

pub fn sweep<Pass: NestPass>(module: &mut Module, cx: &mut Context, pass: &mut Pass) -> bool {
    let effects = Effects::new(module);
    let reach = Reach::new(module, &effects.calls);
    let mut changed = false;
    for id in effects.calls.bottom_up().rev() {
        let f = &mut module.functions[id.index()];
        activity::set_function(&f.name);
        let loops = Loop::all(f);
        if loops.iter().any(|lp| Pass::HEIGHTS.contains(&height(lp))) {
            let memory = Memory::new(f, id, &effects, &module.globals);
            let site = Site { memory, ranges: Ranges::new(f), reach: &reach, spent: Cell::new(0) };
            changed |= sweep_function(f, &site, loops, cx, pass);
        }
    }
    changed
}

pub fn height(lp: &Loop) -> u32 {
    let deepest = lp.blocks().iter().map(|&block| lp.forest.block_depth(block)).max().unwrap_or(0);
    deepest + 1 - lp.forest.depth(lp.id)
}

fn sweep_function<Pass: NestPass>(
    f: &mut Function,
    site: &Site,
    mut loops: Vec<Loop>,
    cx: &mut Context,
    pass: &mut Pass,
) -> bool {
    let is_finished = |f: &Function, block| f.hints(block).remainder || f.hints(block).unrolled;
    let finished = loops.iter().filter(|lp| is_finished(f, lp.header));
    let mut skipped: FxHashSet<Block> = finished.flat_map(|lp| lp.blocks()).copied().collect();
    let is_wanted = |lp: &&Loop| Pass::HEIGHTS.contains(&height(lp));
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
        let Some(root) = find_loop(&loops, header) else { continue };
        if root.blocks().iter().any(|&block| is_finished(f, block)) {
            continue;
        }
        let line = root.line(f);
        let nest = Nest::new(f, &loops, root, (&site.memory, &site.ranges, header));
        match nest.and_then(|nest| pass.visit(f, site, &nest)) {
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

pub fn find_loop(loops: &[Loop], header: Block) -> Option<&Loop> {
    let id = loops.first()?.forest.headed_by(header)?;
    loops.binary_search_by_key(&id, |lp| lp.id).ok().map(|at| &loops[at])
}
