//! Holds arrays, globals and frames to the limits on their size.

use super::Checker;
use super::variable::Declared;
use crate::ast::{self, Name};
use crate::diagnostic::{Diagnostic, quoted};
use crate::limits::{MAX_TENSOR_RANK, STORAGE_LIMIT};
use crate::number::Scalar;
use crate::source::Span;

/// Adds to a total, and says whether that takes it over the limit.
fn crosses_limit(total: &mut u64, bytes: u64) -> bool {
    *total += bytes;
    (STORAGE_LIMIT..STORAGE_LIMIT + bytes).contains(total)
}

impl<'a> Checker<'a> {
    /// Checks a tensor's number of dimensions. `example` is one that it could be given.
    pub(super) fn require_rank(&mut self, ty: ast::Type, name: Name<'a>, rank: usize, example: &str) -> Option<()> {
        if ty.tensor && rank == 0 {
            let help = format!("write {}, or leave out `tensor`", quoted(&format!("{}{example}", name.text)));
            let message = format!("the tensor {} needs a dimension", quoted(name.text));
            return self.fail(Diagnostic::error(name.span, message).help(help));
        }
        if ty.tensor && rank > MAX_TENSOR_RANK {
            let message = format!("this tensor has more than the limit of {MAX_TENSOR_RANK} dimensions");
            return self.fail(Diagnostic::error(name.span, message));
        }
        Some(())
    }

    /// Holds an array, and each of its rows, to the limit.
    pub(super) fn require_fitting(&mut self, shape: &[u32], span: Span, subject: &str) -> Option<()> {
        let mut bytes = u64::from(Scalar::BYTES);
        for &length in shape.iter().rev() {
            bytes *= u64::from(length);
            if bytes >= STORAGE_LIMIT {
                self.report_too_large(span, subject);
                return None;
            }
        }
        Some(())
    }

    pub(super) fn reserve_global(&mut self, declared: &Declared<'a>) {
        if crosses_limit(&mut self.global_bytes, declared.bytes()) {
            self.report_too_large(declared.name.span, "with this one, the globals are");
        }
    }

    pub(super) fn reserve_local(&mut self, declared: &Declared<'a>) {
        if crosses_limit(&mut self.body.frame_bytes, declared.bytes()) {
            self.report_too_large(declared.name.span, "with this one, the function's locals are");
        }
    }

    fn report_too_large(&mut self, span: Span, subject: &str) {
        let error = Diagnostic::error(span, format!("{subject} too large: the limit is {} GiB", STORAGE_LIMIT >> 30));
        self.storage_error = Some(error.clone());
        self.report(error);
    }
}
