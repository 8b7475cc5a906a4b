//! How often each instruction of the assembly ran on an input.

use std::path::Path;

use serde::Serialize;

use crate::error::Result;
use crate::suite::{Built, Limits, Runner};
use crate::toolchain::{Linkage, Tools};
use crate::{Target, files};

#[derive(Serialize)]
pub struct Profile {
    input: String,
    /// For each line of the assembly.
    counts: Vec<u64>,
    /// The instructions that ran in the library.
    library: u64,
    /// Whether only what lies between the program's timers is counted.
    timed: bool,
}

pub fn measure(assembly: &str, target: Target, tools: &Tools, input: &Path) -> Result<Profile> {
    let folder = files::scratch_folder()?;
    let built = Built::new(folder.path().join("program.s"), Some(input), Limits::default())?;
    files::write(&built.assembly, assembly)?;
    let measured = Runner::new(target, tools, Linkage::Static)?.count(&built, None)?;
    let counts: Vec<u64> = measured.by_assembly_line().iter().map(|cost| cost.instructions).collect();
    let library = measured.total().instructions - counts.iter().sum::<u64>();
    Ok(Profile { input: input.display().to_string(), counts, library, timed: measured.counts.was_timed })
}
