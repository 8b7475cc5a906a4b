//! The optimizer of sysyc. `pipeline` lists the passes in order, and `docs/optimizations.md` says when each is legal.

pub mod analysis;
mod bounds;
mod context;
mod interproc;
mod loops;
mod lower;
mod memory;
mod nests;
mod pass;
mod pipeline;
mod scalar;
pub mod transform;
pub mod vector;
mod work;

pub use context::{Context, Options, Remark};
pub use pass::Pass;
pub use pipeline::{find_pass, passes, pipeline};
