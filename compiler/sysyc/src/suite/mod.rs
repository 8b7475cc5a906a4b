//! Runs suites in the contest's layout: `NAME.sy`, an optional `NAME.in`, and `NAME.out`.
//!
//! `sysyc test`, `sysyc bench` and the project's own tests all go through [`Runner`].

mod case;
pub(crate) mod comparison;
mod compiler;
mod expected;
pub(crate) mod grades;
pub(crate) mod junit;
pub(crate) mod keep;
mod outcome;
pub(crate) mod report;
mod runner;

pub use crate::toolchain::Limits;
pub use case::{Case, discover};
pub use compiler::Compiler;
pub(crate) use compiler::Named;
pub(crate) use expected::{ExitCodeLine, Expected, output_difference, timer_total};
pub(crate) use outcome::{Failure, Step};
pub use outcome::{Instructions, Outcome, Verdict};
pub use runner::Runner;
pub(crate) use runner::{Built, Rules};

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Result;

/// A bar on standard error, drawn only if that is a terminal.
pub(crate) fn progress_bar(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}").expect("a valid template");
    ProgressBar::new(steps as u64).with_style(style)
}

/// Maps `items` on up to `jobs` threads, and keeps their order. The first error ends the work. So does an
/// interrupt, after which the results so far are given.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index).filter(|_| !sysyc_host::interrupted()) else { return done };
            let result = work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
            if result.is_ok() || !sysyc_host::interrupted() {
                done.push((index, result));
            }
        }
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        // A worker may run the front end.
        let builder = || thread::Builder::new().stack_size(sysyc_front::STACK_SIZE);
        let spawn = || builder().spawn_scoped(scope, worker).expect("there is room for a thread");
        let workers: Vec<_> = (0..jobs.min(items.len())).map(|_| spawn()).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
