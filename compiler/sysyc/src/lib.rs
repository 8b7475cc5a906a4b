//! The sysyc command line: the compiler's pipeline, and the tools around it.
//!
//! The command line is the product. What is public here serves only the executables and the project's tests.

mod advice;
mod bench;
mod cli;
mod commands;
mod error;
mod files;
mod html;
mod interpret;
mod markup;
mod pipeline;
mod process;
pub mod suite;
mod table;
mod target;
mod toolchain;

pub use error::Error;
pub use target::Target;
pub use toolchain::{DEFAULT_STACK_MIB, Linkage, Tools};

use std::process::ExitCode;

/// Runs the command line of this process.
pub fn main(default_target: Target) -> ExitCode {
    let outcome = cli::parse(default_target).and_then(|cli| pipeline::guarded(|| commands::run(&cli, default_target)));
    sysyc_host::finish();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if !matches!(error, Error::Reported) {
            error::say(format!("sysyc: {error}"));
        }
        error.exit_code()
    }))
}
