//! The table of passes, and the order in which they run.

use crate::pass::{Pass, Run};
use crate::*;

macro_rules! passes {
    ($($name:literal $kind:ident $run:path, $summary:literal;)*) => {
        &[$(Pass { name: $name, summary: $summary, run: Run::$kind($run) }),*]
    };
}

const PASSES: &[Pass] = passes! {
    "simplify" Local scalar::simplify::run, "fold constants and apply algebraic rules";
    "sccp" Local scalar::sccp::run, "propagate constants through branches and loops";
    "gvn" WithMemory scalar::gvn::run, "merge equal expressions and pure calls";
    "dce" WithMemory scalar::dce::run, "remove unused instructions, calls and loops";
    "cfg" Local scalar::cfg::run, "fold constant branches and join blocks";
    "phis" Local scalar::phis::run, "remove groups of phis that hold one value";
    "ranges" Local scalar::ranges::run, "decide tests and drop sign handling by value ranges";
    "reassociate" Local scalar::reassociate::run, "cancel and reorder the terms of int sums";
    "thread" Local scalar::thread::run, "send an edge past a branch that it decides";
    "common-code" Local scalar::common_code::run, "merge what both arms of a branch do";
    "pre" Local scalar::pre::run, "remove partly redundant expressions";
    "sink" WithMemory scalar::sink::run, "move work to the paths that need it";
    "select-tiny" WithMemory scalar::if_convert::tiny, "turn the shortest branches into selects";
    "if-convert" WithMemory scalar::if_convert::by_cost, "turn erratic branches into selects";

    "forward" WithMemory memory::forward::run, "reuse loaded and stored values, also between iterations";
    "dead-stores" WithMemory memory::dead_stores::run, "remove stores that nothing reads";
    "early-loads" WithMemory memory::early_loads::run, "start loads ahead of the branches before them";
    "promote" WithMemory memory::promote::run, "keep memory in registers across loops";
    "split-slots" Local memory::split_slots::run, "split small arrays into scalars";

    "unused" Module interproc::unused::run, "drop unreachable functions and globals";
    "globals" Module interproc::globals::run, "fold, localize and drop globals";
    "arguments" Module interproc::arguments::run, "propagate constant arguments; drop unused ones and results";
    "specialize" Module interproc::specialize::run, "copy functions for their constant arguments";
    "inline" Module interproc::inline::run, "inline calls by cost";
    "inline-recursion" Module interproc::inline::recursion, "inline small functions into themselves";
    "tail-recursion" WithMemory interproc::tail_recursion::run, "turn tail and accumulator recursion into loops";
    "exclusive" Module interproc::arguments::mark_exclusive, "mark array parameters that overlap nothing";

    "steps" Local bounds::steps::run, "merge the steps that a counter takes on several paths";
    "fuse" WithMemory bounds::fuse::run, "fuse adjacent loops that walk the same arrays";
    "collapse" WithMemory bounds::collapse::run, "make one loop of a nest over contiguous rows";
    "split" WithMemory bounds::split::run, "cut a loop's range where tests of its counter change";
    "fill" WithMemory bounds::fill::run, "fill and copy arrays two words at a time";
    "interleave" WithMemory bounds::interleave::run, "run independent iterations with long chains in lockstep";

    "rotate" Local loops::rotate::run, "move loop tests to the bottom";
    "hoist" WithMemory loops::hoist::run, "move invariant code out of loops";
    "unswitch" Local loops::unswitch::run, "copy a loop for each outcome of an invariant test";
    "peel" Local loops::peel::run, "peel a first iteration that is special";
    "unroll-short" WithMemory loops::full_unroll::short, "fully unroll loops too short to vectorize";
    "unroll-full" WithMemory loops::full_unroll::run, "fully unroll loops with a small constant trip count";
    "unroll" Local loops::unroll::run, "unroll loops whose trip count is known at run time";
    "strength" Local loops::strength::run, "turn subscripts into pointers that step";
    "exit-test" Local loops::exit_test::run, "end a loop by a pointer in the place of its counter";

    "threads" Module nests::threads::run, "split independent loops between two cores";
    "tile" Module nests::tile::run, "reorder nests into register-tiled kernels over packed panels";
    "interchange" Module nests::interchange::run, "exchange loops that walk down columns";
    "jam" Module nests::tile::run_jam, "run several iterations of an outer loop in step";

    "promote-checked" WithMemory vector::promotion::run, "keep a word in a register if a check shows that nothing else reaches it";
    "incumbent" WithMemory vector::incumbent::run, "keep the best element of a search in a register";
    "vectorize-outer" WithMemory vector::outer::run, "run several iterations of an outer loop in step, in vectors";
    "vectorize-straight" WithMemory vector::straight::run, "pack like operations of a block into vectors";
    "vectorize" WithMemory vector::run, "run several iterations of an innermost loop at once, in vectors";

    "tables" Module lower::tables::run, "turn chains of tests into look-up and jump tables";
    "range-checks" Local lower::range_checks::run, "test both ends of a range at once";
    "remainders" Local lower::remainders::run, "reduce a running sum by subtraction";
    "division" Local lower::division::run, "divide by constants and invariants with a multiplication";
    "addresses" Local lower::addresses::run, "split constant offsets off addresses";
    "short-fills" Local lower::short_fills::run, "clear small arrays with stores";
    "branches" Local lower::branches::run, "turn predictable selects into branches where selects are dear";
    "old-values" Local lower::old_values::run, "work a counter's old value out from its new one";

    "evaluate-calls" Module work::evaluate::calls, "run calls with constant arguments at compile time";
    "evaluate-loops" Module work::evaluate::loops, "run loops that depend on no input at compile time";
    "bottom-up" Module work::bottom_up::run, "evaluate recursion over two ints row by row";
    "memoize" Module work::memoize::run, "remember the results of recursion that writes nothing";
    "tabulate" Module work::tabulate::run, "stop a loop where it meets one of its earlier starting points";
    "modular-recursion" Module work::modular_product::in_recursion, "multiply at once where recursion doubles and adds";
    "modular-loops" Local work::modular_product::in_loops, "multiply at once where a loop doubles and adds";
    "bit-serial" Local work::bits::run, "replace bit-by-bit loops by word operations";
    "closed-forms" Module work::closed::run, "replace counted loops by formulas";
    "dead-rounds" WithMemory work::rounds::run, "run only the last round where each overwrites the one before";
    "invariant-loops" WithMemory work::invariant_loops::run, "run an inner loop once if it always gives the same";
    "linear-recursion" WithMemory work::linear_recursion::run, "turn one recursive call into loops";

    "legalize" Local lower::legalize::run, "expand what the target has no instruction for";
};

/// Names of passes, in order.
const OPTIMIZING: &[&str] = &[
    // Each function by itself, then the whole program.
    "unused cfg simplify dce globals arguments sccp",
    CLEAN_UP,
    "steps forward phis split-slots select-tiny cfg simplify",
    "inline unused arguments specialize arguments unused globals split-slots sccp",
    CLEAN_UP,
    "forward phis thread ranges",
    CLEAN_UP,
    // Recursion, while it is still as it was written.
    "evaluate-calls modular-recursion bottom-up memoize",
    "tail-recursion linear-recursion inline unused globals split-slots hoist forward phis reassociate select-tiny ranges",
    CLEAN_UP,
    // Work that need not be done, on top-tested loops.
    "modular-loops bit-serial closed-forms evaluate-loops sccp",
    CLEAN_UP,
    "inline unused evaluate-calls hoist ranges",
    CLEAN_UP,
    "closed-forms dead-rounds invariant-loops tabulate sccp hoist",
    CLEAN_UP,
    // Loop nests and threads, on top-tested loops.
    "fuse collapse",
    "threads cfg simplify gvn dce tile interchange",
    "split cfg simplify gvn dce hoist jam fill interleave",
    CLEAN_UP,
    // Single loops, rotated.
    "inline-recursion rotate",
    CLEAN_UP,
    "hoist promote forward phis thread ranges",
    CLEAN_UP,
    "unswitch peel",
    CLEAN_UP,
    "unroll-short sccp cfg simplify cfg unroll-short sccp",
    CLEAN_UP,
    "globals split-slots forward phis sccp ranges tables",
    CLEAN_UP,
    "common-code pre hoist promote promote-checked dead-stores if-convert",
    CLEAN_UP,
    // Vectors.
    "incumbent dce vectorize-outer dce vectorize",
    CLEAN_UP,
    "vectorize-straight",
    // Down to the machine.
    "forward phis range-checks remainders division addresses simplify gvn dce hoist strength unroll exit-test",
    CLEAN_UP,
    "unroll-full sccp cfg ranges",
    CLEAN_UP,
    "hoist sink early-loads short-fills unused exclusive",
    REQUIRED,
    "gvn hoist branches dce sink cfg old-values",
];

const CLEAN_UP: &str = "simplify cfg gvn simplify dce cfg";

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
