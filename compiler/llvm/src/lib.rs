//! Writes a module as LLVM IR, in the text form that LLVM 15 and later read, and for no target in particular.
//!
//! Our IR defines more than LLVM's does, and the text must mean the same, whatever LLVM does to it afterwards:
//!
//! | in our IR | in the text |
//! |---|---|
//! | ints wrap, and a subscript may be wild until it is used | no `nsw`, no `inbounds` |
//! | floats round after every operation | no fast-math flags, no `fmuladd` |
//! | division never traps | a call of a guarded `sdiv` or `srem`, unless the divisor is a harmless constant |
//! | a shift takes its amount modulo the width | an `and` before it |
//! | a float out of range converts to some int | `llvm.fptosi.sat` |
//! | unset memory holds some value | `freeze` after each load that may read it |
//! | a loop may run for ever | no `mustprogress` |
//! | a program may define `exit` or `memset` | `internal`, `"no-builtins"`, and a suffix where LLVM needs the name |
//! | a fork may run its function at once | a plain call |

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $out.push_str(&line);
        $out.push('\n');
    }};
}

mod data;
mod function;
mod instruction;
mod names;
mod narrow;
mod support;
mod syntax;

use sysyc_ir::Module;

use names::Symbols;
use support::Support;

/// The names come from the module's variables, where it lists them.
pub fn print(module: &Module, source_name: &str) -> String {
    let symbols = Symbols::new(module);
    let mut out = format!("source_filename = {}\n", syntax::quoted(source_name.as_bytes()));
    data::write(module, &symbols, &mut out);
    let mut support = Support::default();
    let passes_unset_memory = function::passes_unset_memory(module);
    for id in module.function_ids() {
        out += &function::Printer::new(module, id, &symbols, &mut support, passes_unset_memory).print();
    }
    support.write(&mut out);
    put!(out, "\nattributes #0 = {{ \"no-builtins\" }}");
    out
}
