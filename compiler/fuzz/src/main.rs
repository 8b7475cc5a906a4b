//! Exits with 0 if every program passed, 1 if one failed, and 2 if the fuzzer could not do its work.

use std::process::ExitCode;

use clap::Parser;
use sysyc_fuzz::campaign;
use sysyc_fuzz::options::Options;

fn main() -> ExitCode {
    let outcome = campaign::run(&Options::parse());
    sysyc_host::finish();
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
