//! The sysyc command line: the compiler's pipeline, and the tools around it.
//!
//! The command line is the product. What is public here serves only the executables and the project's tests.

#[cfg(feature = "tools")]
mod advice;
#[cfg(feature = "tools")]
mod bench;
#[cfg(feature = "tools")]
mod cli;
#[cfg(feature = "tools")]
mod commands;
#[cfg(not(feature = "tools"))]
mod entry;
mod error;
mod files;
#[cfg(feature = "tools")]
mod hot_spots;
#[cfg(feature = "tools")]
mod html;
#[cfg(feature = "tools")]
mod interpret;
#[cfg(feature = "tools")]
mod markup;
mod pipeline;
#[cfg(feature = "tools")]
mod process;
#[cfg(feature = "tools")]
mod reduction;
#[cfg(feature = "tools")]
pub mod suite;
#[cfg(feature = "tools")]
mod table;
mod target;
#[cfg(feature = "tools")]
mod toolchain;

pub use error::Error;
pub use target::Target;
#[cfg(feature = "tools")]
pub use toolchain::{DEFAULT_STACK_MIB, Linkage, Tools};

use std::process::ExitCode;

/// Runs the command line of this process.
pub fn main(default_target: Target) -> ExitCode {
    #[cfg(not(feature = "tools"))]
    let outcome = pipeline::guarded(|| entry::run(default_target));
    #[cfg(feature = "tools")]
    let outcome = cli::parse(default_target).and_then(|cli| pipeline::guarded(|| commands::run(&cli, default_target)));
    #[cfg(feature = "tools")]
    sysyc_host::finish();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if !matches!(error, Error::Reported) {
            error::say(format!("sysyc: {error}"));
        }
        error.exit_code()
    }))
}
