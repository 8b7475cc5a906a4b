//! What `sysyc` and `sysyc-fuzz` ask of the machine that they run on: other programs, scratch folders, and a QEMU.
//!
//! Every child process and scratch folder comes from here, so that [`finish`] can leave none behind.

#[cfg(unix)]
mod cleanup;
#[cfg(unix)]
mod family;
#[cfg(unix)]
mod pipe;
#[cfg(unix)]
mod process;
pub mod qemu;
mod terms;
#[cfg(not(unix))]
mod without_unix;

pub use terms::{Caps, Ending, Finished, MAX_FILE_MIB, capped, signal_name};
#[cfg(not(unix))]
pub use without_unix::*;
#[cfg(unix)]
pub use {
    cleanup::{finish, interrupted, scratch_folder},
    family::stay_on_one_core,
    pipe::through_pipe,
    process::{find_program, run, run_attached},
};
