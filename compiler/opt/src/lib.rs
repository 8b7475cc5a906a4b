//! The optimizer of sysyc. `pipeline` lists the passes in order, and `docs/optimizations.md` says when each is legal.
//!
//! Imports go one way: `algebra`, then `analysis` and `edit`, then `loops`, then `passes`, then `pipeline`.

mod algebra;
mod analysis;
mod context;
mod edit;
mod loops;
mod passes;
mod pipeline;
#[cfg(test)]
mod tests;

pub use context::{Context, Options, Refusal, Remark, source_name};
pub use loops::deep_recursions;
pub use pipeline::{Form, PHASES, Pass, Phase, find_pass, passes, pipeline, run_in_order};
