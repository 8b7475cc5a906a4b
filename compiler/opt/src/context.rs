//! What every pass is given, and where it leaves its remarks.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, Machine};

use crate::analysis::Effects;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// With `cores` set to 1, no loop is split between threads.
    pub machine: Machine,
    /// For testing: transform wherever it is legal, however little work there is.
    pub minimum_thresholds: bool,
}

/// Why a loop was left alone, for its remark. It gives one reason.
pub type Refusal = &'static str;

/// What was done to a source loop, or why not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub line: u32,
    /// The name of the pass that made it.
    pub pass: &'static str,
    pub applied: bool,
    pub message: String,
}

/// The function of the source that this one is a copy or a part of: `sort` for `sort.2`.
pub fn source_name(function: &str) -> &str {
    function.split_once('.').map_or(function, |(source, _)| source)
}

/// Serves one module.
pub struct Context {
    pub options: Options,
    /// The source names of the functions that must stay much as they were written, to keep their frames small.
    pub restrained: Vec<String>,
    remarks: Vec<Remark>,

    pub(crate) running: &'static str,
    /// By function, and last for the module as a whole: the passes that have found nothing to do since it last changed.
    pub(crate) settled: Vec<Vec<&'static str>>,
    /// Kept for as long as it is sure to be true.
    pub(crate) effects: Option<Rc<Effects>>,
}

impl Context {
    pub fn new(options: Options) -> Context {
        Context {
            options,
            restrained: Vec::new(),
            remarks: Vec::new(),
            running: "",
            settled: Vec::new(),
            effects: None,
        }
    }

    /// By source line, and in the order of the passes within one. Copies of a loop share their remarks.
    pub fn remarks(&self) -> Vec<Remark> {
        let mut seen = FxHashSet::default();
        let is_new = |remark: &&Remark| remark.line != 0 && seen.insert((remark.line, remark.message.clone()));
        let mut remarks: Vec<Remark> = self.remarks.iter().filter(is_new).cloned().collect();
        remarks.sort_by_key(|remark| remark.line);
        remarks
    }

    pub fn machine(&self) -> Machine {
        self.options.machine
    }

    pub(crate) fn restrains(&self, f: &Function) -> bool {
        self.restrained.iter().any(|name| name == source_name(&f.name))
    }

    pub fn applied(&mut self, line: u32, message: impl Into<String>) {
        self.remarks.push(Remark { line, pass: self.running, applied: true, message: message.into() });
    }

    pub fn missed(&mut self, line: u32, message: impl Into<String>) {
        self.remarks.push(Remark { line, pass: self.running, applied: false, message: message.into() });
    }
}
