//! Takes an invariant branch out of an innermost loop, by making a copy of the loop for each outcome.
//!
//! ```text
//! loop { A; if (c) B else C }      =>      if (c) loop { A; B } else loop { A; C }
//! ```

use sysyc_ir::{Block, Function, Value};

use crate::Context;
use crate::loops::Loop;

const MAX_SIZE: usize = 80;
/// Instructions that one run may add to a function.
const BUDGET: usize = 1500;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let mut spent = 0;
    for lp in Loop::innermost(f) {
        let is_invariant = |&condition: &Value| lp.is_invariant(f, condition) && f.as_const(condition).is_none();
        let condition = lp.blocks().iter().filter_map(|&block| Some(f.branch(block)?.0)).find(is_invariant);
        let fits = lp.size(f) <= MAX_SIZE && spent < BUDGET && !f.hints(lp.header).remainder;
        let Some(condition) = condition.filter(|_| fits) else { continue };
        cx.applied(lp.line(f), "unswitched on an invariant condition");
        spent += lp.size(f);
        let copy = lp.version(f, lp.blocks(), condition);
        for &block in lp.blocks() {
            assume(f, block, condition, true);
            assume(f, copy.block(block), condition, false);
        }
    }
    spent > 0
}

fn assume(f: &mut Function, block: Block, condition: Value, truth: bool) {
    let truth = f.bool(truth);
    for inst in f.body(block).chain([f.terminator(block)]).collect::<Vec<_>>() {
        f.map_args(inst, |arg| if arg == condition { truth } else { arg });
    }
}
