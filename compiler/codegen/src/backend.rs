//! All that a target provides to the code that the targets share.

use crate::description::Description;
use crate::expand::Expander;
use crate::select::Rule;
use crate::validate::Evaluator;
use sysyc_ir::Machine;

pub struct Backend {
    pub name: &'static str,
    pub machine: Machine,
    pub description: &'static Description,
    pub matcher: Rule,
    pub expander: Expander,
    pub evaluator: Evaluator,
    /// See `threads`.
    pub thread_runtime: Option<&'static str>,
}
