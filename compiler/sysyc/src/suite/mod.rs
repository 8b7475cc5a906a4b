//! Runs suites in the contest's layout: `NAME.sy`, an optional `NAME.in`, and `NAME.out`.
//!
//! `sysyc test`, `sysyc bench` and the project's own tests all go through [`Runner`].

mod case;
mod compiler;
mod expected;
pub(crate) mod junit;
pub(crate) mod report;
mod runner;

pub use case::{Case, discover};
pub use compiler::Compiler;
pub(crate) use compiler::split_words;
pub(crate) use expected::output_difference;
pub(crate) use runner::check_run;
pub use runner::{Limits, Outcome, Runner, Verdict};

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Result;

/// A bar on standard error, drawn only if that is a terminal.
pub(crate) fn progress_bar(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}").expect("a valid template");
    ProgressBar::new(steps as u64).with_style(style)
}

/// Maps `items` on up to `jobs` threads, and keeps their order. The first error ends the work.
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
            let Some(item) = items.get(index) else { return done };
            done.push((index, work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))));
        }
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
