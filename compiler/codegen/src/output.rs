//! What the back end gives the driver.

use crate::trace::Trace;

/// The stack that one call of a function takes, in bytes.
#[derive(Clone, Debug)]
pub struct FrameSize {
    pub function: String,
    pub total: i64,
    /// The part that holds arrays. The rest is for saved registers, spills and arguments.
    pub arrays: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub assembly: String,
    pub frames: Vec<FrameSize>,
    /// Machine IR as text. An instruction that has a source line ends in `; line N`.
    pub mir_before_allocation: String,
    pub mir_after_allocation: String,
    /// For each node, the patterns that were tried and the one that was taken.
    pub selection: String,
    /// The register allocator's figures for each function, by its name in the source.
    pub statistics: Vec<(String, sysyc_regalloc::Statistics)>,
    /// One Graphviz graph for each function, if the allocator's options ask for them.
    pub interference: String,
    pub trace: Trace,
    /// Each run of an optional stage, and whether it changed its function.
    pub changes: Vec<(&'static str, bool)>,
}
