//! Finds the statements whose outcome could depend on the order in which their operands are evaluated.
//!
//! Only a call has effects inside an expression. It can matter to another call, or to a read of memory that the
//! callee can reach, but never to a scalar local. Whether it does matter is found by running the program.

use super::walk::{self, Access, Event};
use crate::typed::{LocalKind, Program, Storage};

/// The lines on which such statements and conditions start, in rising order.
pub(crate) fn order_sensitive_lines(program: &Program) -> Vec<u32> {
    let mut lines = Vec::new();
    for function in &program.functions {
        let (mut line, mut calls, mut accesses) = (0, 0, 0);
        walk::walk(function, &mut |event| {
            match event {
                Event::Statement(start) => (line, calls, accesses) = (start, 0, 0),
                Event::CallForValue => calls += 1,
                Event::Access(place, Access::Read) => match place.storage {
                    Storage::Local(local) if function.locals[local].kind == LocalKind::Scalar => {}
                    _ => accesses += 1,
                },
                _ => {}
            }
            if calls > 0 && calls + accesses > 1 {
                lines.push(line);
            }
        });
    }
    lines.sort();
    lines.dedup();
    lines
}
