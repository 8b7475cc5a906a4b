//! The table of passes.

use crate::passes::*;

use super::pass::{Pass, Run};

macro_rules! passes {
    ($($name:literal $(| $alias:literal)? $(* $rounds:literal)? $kind:ident $run:path, $summary:literal;)*) => {
        &[$(Pass { name: $name, alias: [$(Some($alias),)? None][0], summary: $summary, rounds: [$($rounds,)? 1][0], run: Run::$kind($run) }),*]
    };
}

/// A row has the name, the alias after `|`, the most rounds after `*`, how the pass is run, and its summary.
const PASSES: &[Pass] = passes! {
    "simplify" Local scalar::simplify::run, "fold constants and apply algebraic rules";
    "sccp" Local scalar::sccp::run, "propagate constants through branches and loops";
    "gvn" WithMemory scalar::gvn::run, "merge equal expressions and pure calls";
    "dce" WithMemory scalar::dce::run, "remove unused instructions, calls and loops";
    "cfg" Local scalar::cfg::run, "fold constant branches and join blocks";
    "phis" Local scalar::phis::run, "remove groups of phis that hold one value";
    "ranges" Local scalar::ranges::run, "decide tests and drop sign handling by value ranges";
    "reassociate" Local scalar::reassociate::run, "cancel and reorder the terms of int sums";
    "jump-threading" | "thread" Local scalar::jump_threading::run, "send an edge past a branch that it decides";
    "common-code" Local scalar::common_code::run, "merge what both arms of a branch do";
    "pre" Local scalar::pre::run, "remove partly redundant expressions";
    "sink" WithMemory scalar::sink::run, "move work to the paths that need it";
    "select-tiny" WithMemory scalar::if_convert::tiny, "turn the shortest branches into selects";
    "if-convert" WithMemory scalar::if_convert::by_cost, "turn erratic branches into selects";
    "short-circuits" WithMemory scalar::short_circuits::run, "make one branch of a chain of erratic tests";

    "load-elimination" | "forward" WithMemory memory::load_elimination::run, "reuse loaded and stored values, also between iterations";
    "dead-stores" WithMemory memory::dead_stores::run, "remove stores that nothing reads";
    "early-loads" WithMemory memory::early_loads::run, "start loads ahead of the branches before them";
    "promote-globals" WithMemory memory::promote::globals, "keep scalar globals in registers across loops";
    "promote" WithMemory memory::promote::proved, "keep memory in registers across loops";
    "sroa" | "split-slots" Local memory::sroa::run, "split small arrays into scalars";

    "cold-loops" Module interproc::cold_loops::run, "keep the least used loops of a large program from growing";
    "unused" Module interproc::unused::run, "drop unreachable functions and globals";
    "globals" Module interproc::globals::run, "fold, localize and drop globals";
    "arguments" Module interproc::arguments::run, "propagate constant arguments; drop unused ones and results";
    "specialize" Module interproc::specialize::run, "copy functions for their constant arguments";
    "inline" Module interproc::inline::run, "inline calls by cost";
    "inline-recursion" Module interproc::inline::recursion, "inline small functions into themselves";
    "tail-recursion" WithMemory recursion::tail::run, "turn tail and accumulator recursion into loops";
    "program-ranges" Module interproc::ranges::run, "carry value ranges across calls and through globals";
    "exclusive" Module interproc::arguments::mark_exclusive, "mark array parameters that overlap nothing";

    "steps" Local single::steps::run, "merge the steps that a counter takes on several paths";
    "induction-variables" * 3 WithMemory single::induction_variables::run, "make each counted loop test its counter with < or >";
    "fuse" * 2 WithMemory nest::fuse::run, "fuse adjacent loops that walk the same arrays";
    "collapse" * 3 WithMemory nest::collapse::run, "make one loop of a nest over contiguous rows";
    "split" * 6 Local nest::split::run, "cut a loop's range where tests of its counter change";
    "fill" WithMemory single::fill::run, "fill and copy arrays two words at a time";
    "interleave" WithMemory single::interleave::run, "run independent iterations with long chains in lockstep";

    "rotate" Local single::rotate::run, "move loop tests to the bottom";
    "licm" | "hoist" WithMemory single::licm::run, "move invariant code out of loops";
    "unswitch" Local single::unswitch::run, "copy a loop for each outcome of an invariant test";
    "peel" Local single::peel::run, "peel a first iteration that is special";
    "peel-round" * 2 Local single::spent::run, "peel the only round in which an inner loop runs";
    "likely-size" Module single::bounded::run, "copy a nest for the size that a small parameter most likely has";
    "unroll-short" WithMemory single::full_unroll::short, "fully unroll loops too short to vectorize";
    "unroll-full" WithMemory single::full_unroll::run, "fully unroll loops with a small constant trip count";
    "unroll" WithMemory single::unroll::run, "unroll loops whose trip count is known at run time";
    "strength-reduction" | "strength" Local single::strength::run, "turn subscripts into pointers that step";
    "software-pipeline" WithMemory single::software_pipeline::run, "overlap the end of each iteration with the start of the next";
    "lftr" | "exit-test" Local single::lftr::run, "end a loop by a pointer in the place of its counter";

    "parallelize-tasks" Module parallel::tasks::run, "share a loop between two cores, with private arrays and a log of what must keep its order";
    "parallelize" | "threads" Module parallel::loops::run, "split independent loops between two cores";
    "parallelize-recursion" Module parallel::recursion::run, "run the two halves of a divide and conquer on two cores";
    "parallelize-stages" Module parallel::tasks::run_stages, "run two stages of a serial loop on two cores, one feeding the other";
    "time-skew" Module nest::time_skew::run, "take each band of large arrays through many time steps at once";
    "tile" Module nest::tile::run, "reorder nests into register-tiled kernels over packed panels";
    "interchange" Module nest::interchange::run, "exchange loops that walk down columns";
    "unroll-and-jam" | "jam" Module nest::tile::run_jam, "run several iterations of an outer loop in step";
    "overlap" WithMemory nest::overlap::run, "run neighbouring recurrences in step";
    "wavefront" Module nest::wavefront::run, "run several rows of a recurrence in step, each behind the one above";

    "promote-checked" WithMemory memory::promote::checked, "keep a word in a register if a check shows that nothing else reaches it";
    "promote-windows" WithMemory memory::windows::run, "keep the words of a long block in registers if a check shows its arrays apart";
    "incumbent" WithMemory vector::incumbent::run, "keep the best element of a search in a register";
    "vectorize-outer" WithMemory vector::outer::in_vectors, "run several iterations of an outer loop in step, in vectors";
    "in-step" WithMemory vector::outer::in_scalars, "run several iterations of an outer loop in step, in scalars";
    "slp" | "vectorize-straight" WithMemory vector::slp::run, "pack like operations of a block into vectors";
    "vectorize" WithMemory vector::innermost::run, "run several iterations of an innermost loop at once, in vectors";

    "static-arrays" Module layout::statics::run, "make globals of the large arrays of main";
    "powers-of-two" Module interproc::powers::run, "shift where the whole program shows a divisor to be a power of two";
    "contract" Module layout::contract::run, "keep only the last rows of a table whose other rows are never read again";
    "reshape" Module layout::rows::run, "transpose a matrix that is walked by columns, or pad its rows";
    "records" Module layout::records::run, "join arrays into records, and store small ints in bytes or halfwords";
    "narrow-lanes" WithMemory layout::lanes::run, "give vectors over bytes and halfwords 16 or 8 lanes";
    "prefetch" WithMemory prefetch::indirect::run, "prefetch what later iterations reach through subscripts and lists";
    "prefetch-streams" WithMemory prefetch::streams::run, "prefetch the walks that the hardware does not follow";

    "tables" Module lower::tables::run, "turn chains of tests into look-up and jump tables";
    "range-checks" Local lower::range_checks::run, "test both ends of a range at once";
    "remainders" Local lower::remainders::run, "reduce a running sum by subtraction";
    "kept-reciprocals" Module lower::kept_reciprocals::run, "keep in memory the reciprocals of divisors that come back";
    "carried-remainders" WithMemory lower::carried_remainders::run, "fold the factor of a hash or a random generator into the reciprocal";
    "division" WithMemory lower::division::run, "divide by constants and invariants with a multiplication";
    "addresses" Local lower::addresses::run, "split constant offsets off addresses";
    "short-fills" Local lower::short_fills::run, "clear small arrays with stores";
    "differences" Local lower::differences::run, "add up a product of counters that the end of a loop waits for";
    "products" Local lower::products::run, "multiply by shifting and adding where a slow product is waited for";
    "branches" Local lower::branches::run, "turn predictable selects into branches where selects are dear";
    "old-values" Local lower::old_values::run, "work a counter's old value out from its new one";

    "evaluate-calls" Module idioms::evaluate::calls, "run calls with constant arguments at compile time";
    "evaluate-loops" Module idioms::evaluate::loops, "run loops that depend on no input at compile time";
    "evaluate-tables" Module idioms::evaluate::tables, "make constants of arrays that a short loop fills once and for all";
    "power-tables" WithMemory idioms::power_tables::run, "shift in the place of looking up a power of two";
    "bottom-up" Module recursion::bottom_up::run, "evaluate recursion over two ints row by row";
    "memoize" Module recursion::memoize::run, "remember the results of recursion that writes nothing";
    "tabulate" Module idioms::tabulate::run, "stop a loop where it meets one of its earlier starting points";
    "modular-recursion" Module idioms::modular_product::in_recursion, "multiply at once where recursion doubles and adds";
    "modular-loops" Local idioms::modular_product::in_loops, "multiply at once where a loop doubles and adds";
    "bit-serial" Local idioms::bits::run, "replace bit-by-bit loops by word operations";
    "closed-forms" Module idioms::closed::run, "replace counted loops by formulas";
    "dead-rounds" WithMemory idioms::rounds::run, "run only the last round where each overwrites the one before";
    "first-round" WithMemory idioms::first_round::run, "leave to a loop's first round what the others would repeat";
    "invariant-loops" WithMemory idioms::invariant_loops::run, "run an inner loop once if it always gives the same";
    "reflections" WithMemory recursion::reflection::run, "remove a call of itself that only negates the argument";
    "linear-recursion" WithMemory recursion::linear::run, "turn one recursive call into loops";

    "legalize" Local lower::legalize::run, "expand what the target has no instruction for";
};

pub fn passes() -> &'static [Pass] {
    PASSES
}

pub fn find_pass(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.is_named(name))
}
