//! Lets the checking interpreter see the use of a result that a function never gave.
//!
//! A function that can reach its end without a `return` has a hidden global, its *mark*. A `return` gives the mark a
//! value, and reaching the end takes that away. A caller that uses the result reads the mark, which is then caught like
//! any read of something unset.

use sysyc_ir::{Global, GlobalId, Lib, Module, Value};

use super::Lowering;
use crate::number::Scalar;
use crate::typed::{Call, Callee, Program};

const SUFFIX: &str = ".result";

/// If the global of this name is a mark, the name of its function in the module.
pub fn function_of_result_mark(global: &str) -> Option<&str> {
    global.strip_suffix(SUFFIX)
}

/// The mark of each function, by its index. Outside the checking mode there are none.
#[derive(Default)]
pub(super) struct ResultMarks(Vec<Option<GlobalId>>);

impl ResultMarks {
    pub fn add(program: &Program, module: &mut Module) -> ResultMarks {
        let mut marks = Vec::new();
        for function in &program.functions {
            let mark = || module.add_global(Global::zeroed(&format!("{}{SUFFIX}", function.name), 1));
            marks.push(function.may_lack_result.then(mark));
        }
        ResultMarks(marks)
    }
}

impl Lowering<'_> {
    fn mark_of(&mut self, function: usize) -> Option<Value> {
        let mark = self.marks.0.get(function).copied()??;
        Some(self.f.global(mark))
    }

    /// Functions join the module in order, so the one at hand is next.
    fn own_mark(&mut self) -> Option<Value> {
        self.mark_of(self.module.functions.len())
    }

    pub(super) fn mark_result(&mut self) {
        if let Some(mark) = self.own_mark() {
            let zero = self.f.int(0);
            self.store(zero, mark);
        }
    }

    pub(super) fn mark_missing_result(&mut self) {
        if let (Some(mark), Some(_)) = (self.own_mark(), self.block) {
            self.builder().call_lib(Lib::Undefine, &[mark]);
        }
    }

    /// Follows a call whose result is used.
    pub(super) fn require_result(&mut self, call: &Call) {
        let Callee::Function(function) = call.callee else { return };
        if let Some(mark) = self.mark_of(function) {
            self.load(Scalar::Int, mark);
        }
    }
}
