//! Shares a loop between two cores although its iterations are not independent. The main thread runs some iterations as
//! they were written. Meanwhile the worker runs the next ones as far as it can by itself: it has its own copy of each
//! scratch array, and leaves out whatever must keep its order, such as a float sum, a hash or output. It notes in a log
//! what those need, and the main thread replays them after the join.
//!
//! ```text
//! for i in 0..n {                    for each round lo..hi {
//!     fill(scratch, i)                   fork: for i in mid..hi { fill(copy, i);     log[k++] = score(copy) }
//!     x = score(scratch)      =>               for i in lo..mid { fill(scratch, i);  sum += score(scratch) }
//!     sum += x                           join
//! }                                            for i in mid..hi { sum += log[k++] }
//!                                    }
//! ```
//!
//! The original loop resumes after the last round. It is also the fallback, both where a guard fails and where the
//! worker gives up. `stages` uses the same log for loops that cannot be shared so. `docs/second-core.md` says why
//! each part is legal.

mod carried;
mod estimate;
mod marks;
mod objects;
mod plan;
mod prepare;
mod privacy;
mod rounds;
mod shadows;
mod sizes;
mod slice;
mod stages;
mod sums;
mod sweep;
mod versions;

use sysyc_ir::{Callee, Function, Machine, Module, Value};

use super::loops::is_plainly_parallel;
use crate::analysis::Memory;
use crate::loops::{AllLoops, Facts, Level, Loop, Nest};

pub use self::sweep::{run, run_stages};

/// What the worker runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Most of the work of some iterations.
    Tasks,
    /// The first stage of all iterations.
    Stages,
}

/// A loop, and what is known around it.
#[derive(Clone, Copy)]
struct Scene<'a> {
    module: &'a Module,
    f: &'a Function,
    loops: &'a AllLoops,
    level: &'a Level,
    facts: Facts<'a>,
    machine: Machine,
    is_eager: bool,
    form: Form,
    /// The program enters the loop at most once.
    runs_once: bool,
}

impl<'a> Scene<'a> {
    fn lp(&self) -> &'a Loop {
        &self.level.lp
    }

    fn memory(&self) -> &'a Memory<'a> {
        self.facts.memory
    }

    /// Describes the loop with only some of its accesses.
    fn nest_of(&self, insts: impl Iterator<Item = Value>) -> Option<Nest> {
        Nest::with_only(self.f, self.loops, self.lp(), self.facts, insts).ok()
    }

    fn is_plainly_parallel(&self, lp: &Loop) -> bool {
        let nest = Nest::new(self.f, self.loops, lp, Facts { anchor: lp.header, ..self.facts });
        nest.is_ok_and(|nest| is_plainly_parallel(self.f, &nest, self.machine, self.is_eager))
    }

    /// Whether the instruction calls a recursive function.
    fn starts_recursion(&self, inst: Value) -> bool {
        self.f.callee(inst).and_then(Callee::function).is_some_and(|id| self.memory().effects.calls.is_recursive(id))
    }
}
