//! The table of passes, and the order in which they run.

use crate::pass::{Pass, Run};
use crate::*;

macro_rules! passes {
    ($($name:literal $kind:ident $run:path, $summary:literal;)*) => {
        &[$(Pass { name: $name, summary: $summary, run: Run::$kind($run) }),*]
    };
}

const PASSES: &[Pass] = passes! {
    "legalize" Local lower::legalize::run, "expand what the target has no instruction for";
};

/// Names of passes, in order.
const OPTIMIZING: &[&str] = &[REQUIRED];

const REQUIRED: &str = "legalize";

pub fn passes() -> &'static [Pass] {
    PASSES
}

pub fn find_pass(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.name == name)
}

/// The passes to run; one may appear several times.
pub fn pipeline(optimize: bool) -> Vec<&'static Pass> {
    let stages = if optimize { OPTIMIZING } else { &[REQUIRED] };
    let names = stages.iter().flat_map(|stage| stage.split_whitespace());
    names.map(|name| find_pass(name).expect("a pass in the table")).collect()
}
