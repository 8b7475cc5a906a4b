//! `sysyc completions` and `sysyc man`, both generated from the command line's grammar.

use std::path::PathBuf;

use clap::{Args, Command};
use clap_complete::Shell;

use crate::error::{Error, Result};
use crate::files;

#[derive(Args)]
pub struct Arguments {
    /// Write a page for every command into this folder instead
    #[arg(long, value_name = "FOLDER")]
    folder: Option<PathBuf>,
}

pub fn completions(shell: Shell, mut grammar: Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar, "sysyc", &mut script);
    files::print(script)
}

pub fn man(arguments: &Arguments, grammar: Command) -> Result<()> {
    if let Some(folder) = &arguments.folder {
        return clap_mangen::generate_to(grammar, folder).map_err(|error| Error::file("write into", folder, &error));
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(grammar).render(&mut page).expect("writing to memory succeeds");
    files::print(page)
}
