//! The phases of `-O2`, and why they stand in this order.

use super::pass::{CLEAN_UP, Pass};
use super::table::find_pass;

/// The shape in which a phase expects the IR. Every pass is right on any IR, but finds little in another shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Loops as they were written, testing at the top; scalars only; one thread.
    Source,
    /// There may be forks and vector tiles. Loops still test at the top, and addresses are still subscripts, but in
    /// the finished loops of `wavefront`.
    TopTested,
    /// Loops test at the bottom. Addresses are still subscripts.
    Rotated,
    /// Pointers may step through arrays.
    Pointers,
}

pub struct Phase {
    pub name: &'static str,
    pub expects: Form,
    /// Names of passes. `TIDY` stands for those of the clean-up.
    steps: &'static [&'static str],
}

#[rustfmt::skip]
pub const PHASES: &[Phase] = &[
    Phase { name: "whole program", expects: Form::Source, steps: &[
        "unused cfg simplify dce globals arguments sccp TIDY",
        "steps load-elimination phis sroa select-tiny cfg simplify",
        "inline unused arguments specialize arguments unused globals sroa sccp TIDY",
        "load-elimination phis jump-threading ranges TIDY",
    ]},
    Phase { name: "recursion", expects: Form::Source, steps: &[
        "evaluate-calls reflections modular-recursion bottom-up memoize tail-recursion linear-recursion",
        "inline unused globals sroa",
        "licm load-elimination promote-globals phis reassociate select-tiny ranges TIDY",
    ]},
    Phase { name: "less work", expects: Form::Source, steps: &[
        "evaluate-tables power-tables modular-loops bit-serial closed-forms evaluate-loops sccp TIDY",
        "inline unused licm static-arrays program-ranges powers-of-two ranges TIDY",
        "peel-round induction-variables dead-rounds first-round closed-forms invariant-loops tabulate likely-size sccp TIDY",
    ]},
    Phase { name: "nests", expects: Form::Source, steps: &[
        "cold-loops fuse collapse contract time-skew parallelize-tasks parallelize parallelize-recursion TIDY",
        "parallelize-stages TIDY",
        "tile interchange split TIDY",
        "licm unroll-and-jam wavefront overlap fill interleave TIDY",
    ]},
    Phase { name: "single loops", expects: Form::TopTested, steps: &[
        "inline-recursion rotate TIDY reshape",
        "licm promote load-elimination phis jump-threading ranges TIDY",
        "unswitch peel TIDY",
        "unroll-short sccp cfg simplify cfg unroll-short sccp TIDY",
        "globals sroa load-elimination sccp ranges tables TIDY",
        "common-code pre licm promote promote-checked promote-windows dead-stores if-convert TIDY",
    ]},
    Phase { name: "vectors", expects: Form::Rotated, steps: &[
        "prefetch incumbent dce vectorize-outer in-step dce vectorize TIDY",
        "slp",
    ]},
    Phase { name: "machine", expects: Form::Pointers, steps: &[
        "load-elimination phis range-checks short-circuits remainders kept-reciprocals carried-remainders division",
        "addresses simplify gvn dce",
        "licm strength-reduction unroll lftr TIDY",
        "unroll-full sccp cfg ranges TIDY",
        "software-pipeline differences TIDY",
        "licm sink early-loads short-fills records narrow-lanes dce prefetch-streams unused exclusive",
        "legalize products gvn licm branches sink cfg old-values",
    ]},
];

/// Every run of the first pass comes before every run of the second, for the reason given.
const ORDER: &[(&str, &str, &str)] = &[
    ("steps", "induction-variables", "a counter that steps on several paths is no induction variable yet"),
    ("memoize", "tail-recursion", "the calls that become jumps could no longer be looked up"),
    ("tail-recursion", "tabulate", "it works on the loops that tail calls become"),
    ("bottom-up", "inline-recursion", "it needs the recursion as it was written"),
    ("promote-globals", "parallelize", "a global counter or sum looks like a dependence"),
    (
        "program-ranges",
        "parallelize",
        "the ranges of parameters settle guards, and vector stores would hide what arrays hold",
    ),
    ("induction-variables", "dead-rounds", "it and all passes over nests only know the test of a `Level`"),
    ("evaluate-tables", "power-tables", "a program may fill its table of powers itself"),
    (
        "power-tables",
        "bit-serial",
        "it and `modular-loops` need the places of digits, before `simplify` shifts by them",
    ),
    ("dead-rounds", "first-round", "a copy of the first round would run beside the last, where one is enough"),
    ("cold-loops", "parallelize", "it says which loops may grow"),
    ("fuse", "parallelize", "loops in different functions cannot be fused"),
    ("contract", "parallelize", "only a table that no other function reaches is contracted"),
    ("time-skew", "parallelize", "it cannot look into a fork, and both cores can then share each band"),
    ("parallelize-tasks", "parallelize", "a loop that holds a fork cannot be shared, and outer loops gain most"),
    ("parallelize", "parallelize-recursion", "a loop around a recursion gains more than the recursion's halves"),
    ("parallelize-recursion", "parallelize-stages", "stages are seldom as even as the other forms"),
    ("parallelize", "tile", "each core then tiles its own part, and packs its own panels"),
    ("tile", "split", "the pieces of a nest no longer share one axis"),
    ("interchange", "unroll-and-jam", "jamming settles the order of the loops"),
    ("unroll-and-jam", "wavefront", "independent rows are cheaper to jam, which needs no copies of their ends"),
    ("interleave", "rotate", "all passes over nests need loops that test at the top"),
    ("rotate", "promote", "only a rotated loop is sure to make its accesses once it is entered"),
    ("unroll-short", "vectorize", "a loop that is too short for vectors should vanish first"),
    ("incumbent", "vectorize", "it makes the searches that the vectorizer knows"),
    ("vectorize", "division", "vector division has its own expansion"),
    ("remainders", "division", "it shortens remainders that would otherwise be expanded"),
    ("kept-reciprocals", "carried-remainders", "a loop that waits for the divider does not wait for its recurrence"),
    ("addresses", "strength-reduction", "neighbours share a pointer only once their offsets are split off"),
    ("strength-reduction", "unroll", "the copies of the body then share their pointers"),
    ("range-checks", "short-circuits", "two tests of one value are better made as one comparison"),
    ("lftr", "software-pipeline", "a kernel no longer tests its counter as a counted loop does"),
    ("unroll", "lftr", "unrolling needs the counter that this retires"),
    ("static-arrays", "program-ranges", "only globals have the range of their contents"),
    (
        "prefetch",
        "vectorize",
        "vectors would hide the subscripts, and a loop that waits for memory gains nothing by them",
    ),
    ("interchange", "reshape", "only the walks down columns that no reordering cures are worth a new layout"),
    ("lftr", "records", "the loop passes count in words, and take a narrow access for a call"),
    ("records", "narrow-lanes", "it joins the accesses that narrowing has made"),
    ("records", "prefetch-streams", "the fields of a record are one stream"),
    ("simplify", "old-values", "simplifying would fold its two additions back together"),
];

impl Phase {
    pub fn passes(&self) -> impl Iterator<Item = &'static Pass> {
        self.steps.iter().flat_map(|names| named(names))
    }
}

fn named(names: &'static str) -> impl Iterator<Item = &'static Pass> {
    names
        .split(' ')
        .flat_map(|name| if name == "TIDY" { CLEAN_UP.to_vec() } else { vec![name] })
        .map(|name| find_pass(name).expect("a pass in the table"))
}

/// The passes to run; one may appear several times.
pub fn pipeline(optimize: bool) -> Vec<&'static Pass> {
    let passes: Vec<&Pass> = PHASES.iter().flat_map(Phase::passes).collect();
    for (early, late, reason) in ORDER {
        let (last, first) =
            (passes.iter().rposition(|it| it.name == *early), passes.iter().position(|it| it.name == *late));
        assert!(last.is_some() && last < first, "`{early}` must come before `{late}`: {reason}");
    }
    passes.into_iter().filter(|pass| optimize || pass.is_required()).collect()
}

/// Hands each pass to `run`, with its position from 1; that says whether it changed something. A pass that has several
/// rounds is followed by a clean-up, at the same position, and tried again.
pub fn run_in_order<E>(
    passes: &[&'static Pass],
    mut run: impl FnMut(usize, &'static Pass) -> Result<bool, E>,
) -> Result<(), E> {
    for (position, &pass) in (1..).zip(passes) {
        for _ in 0..pass.rounds {
            if !run(position, pass)? || pass.rounds == 1 {
                break;
            }
            named("TIDY").try_for_each(|tidy| run(position, tidy).map(drop))?;
        }
    }
    Ok(())
}
