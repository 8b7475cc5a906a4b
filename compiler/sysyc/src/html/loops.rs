//! The source's loops, and what the passes said about them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use sysyc_ir::Module;
use sysyc_opt::Context;

#[derive(Serialize)]
pub struct Loop {
    /// The line of its test.
    line: u32,
    /// Its lines, less those of the loops inside it.
    lines: BTreeSet<u32>,
    innermost: bool,
}

/// The loops of IR that no pass has seen. Those of one line, as in a tensor expression, count as one.
pub fn find(module: &Module) -> Vec<Loop> {
    let mut found = BTreeMap::new();
    for f in &module.functions {
        let loops = f.loops();
        for id in loops.outer_first() {
            let line = f.line(f.terminator(loops.header(id)));
            let own_blocks = loops.blocks(id).iter().filter(|&&block| loops.innermost(block) == Some(id));
            let entry = found.entry(line).or_insert(Loop { line, lines: BTreeSet::new(), innermost: false });
            entry.lines.extend(own_blocks.flat_map(|&block| f.insts(block)).map(|inst| f.line(inst)));
            entry.innermost |= loops.children(id).is_empty();
        }
    }
    // The jump into an inner loop is on that loop's line.
    let heads: BTreeSet<u32> = found.keys().copied().collect();
    found.values_mut().for_each(|it| it.lines.retain(|line| *line == it.line || !heads.contains(line)));
    found.into_values().filter(|it| it.line != 0).collect()
}

#[derive(Serialize)]
pub struct Remark {
    line: u32,
    applied: bool,
    message: String,
    /// The stage after the pass that made it.
    stage: usize,
}

/// A pass may run many times, so this notes when each remark first appears.
#[derive(Default)]
pub struct Remarks {
    stages: HashMap<(u32, String), usize>,
    latest: Vec<sysyc_opt::Remark>,
}

impl Remarks {
    /// Gives the new remarks to `stage`, and says whether there were any.
    pub fn take_from(&mut self, context: &Context, stage: usize) -> bool {
        let known = self.stages.len();
        self.latest = context.remarks();
        for remark in &self.latest {
            self.stages.entry((remark.line, remark.message.clone())).or_insert(stage);
        }
        self.stages.len() > known
    }

    pub fn finish(self) -> Vec<Remark> {
        let place = |sysyc_opt::Remark { line, applied, message, .. }| {
            let stage = self.stages[&(line, message.clone())];
            Remark { line, applied, message, stage }
        };
        self.latest.iter().cloned().map(place).collect()
    }
}
