//! What `sysyc` and `sysyc-fuzz` ask of the machine that they run on: other programs, scratch folders, and a QEMU.
//!
//! Every child process and scratch folder comes from here, so that [`finish`] can leave none behind.

mod cleanup;
mod family;
mod process;
pub mod qemu;

pub use cleanup::{finish, interrupted, scratch_folder};
pub use family::stay_on_one_core;
pub use process::{Caps, Ending, Finished, MAX_FILE_MIB, capped, find_program, run, run_attached, signal_name};
