//! `sysyc tblgen`: shows what a target description resolves to.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::error::{Error, Result, say};
use crate::files;

#[derive(Args)]
pub struct Arguments {
    /// The description, or - for standard input
    #[arg(value_name = "FILE.td", default_value = "-")]
    input: PathBuf,
    /// Print every class and definition, fully expanded (the default)
    #[arg(long, group = "action")]
    print_records: bool,
    /// Print the names of the definitions of one class
    #[arg(long, group = "action", requires = "class")]
    print_enums: bool,
    /// The class for --print-enums
    #[arg(long, value_name = "NAME", requires = "print_enums")]
    class: Option<String>,
    /// Print every definition as JSON
    #[arg(long, group = "action")]
    dump_json: bool,
    /// Write to this file
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

/// Gives `-print-enums` and its like a second dash.
pub fn accept_single_dash(word: &mut OsString) {
    let name = word.to_str().and_then(|word| word.split('=').next());
    if matches!(name, Some("-print-records" | "-print-enums" | "-class" | "-dump-json" | "-help")) {
        *word = OsString::from_iter(["-".as_ref(), word.as_os_str()]);
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    files::refuse_overwriting(&arguments.input, &arguments.output)?;
    let records = if files::is_standard_stream(&arguments.input) {
        sysyc_tablegen::resolve("<stdin>".as_ref(), &files::read_text(&arguments.input)?)
    } else {
        sysyc_tablegen::read(&arguments.input)
    };
    let records = records.inspect_err(|error| say(error)).map_err(|_| Error::Reported)?;
    let text = match &arguments.class {
        Some(class) => sysyc_tablegen::print_enums(&records, class)
            .ok_or_else(|| Error::new(format!("the description has no class `{class}`")))?,
        None if arguments.dump_json => sysyc_tablegen::dump_json(&records),
        None => sysyc_tablegen::print_records(&records),
    };
    files::write(&arguments.output, text)
}
