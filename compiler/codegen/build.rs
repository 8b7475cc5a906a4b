//! Turns the `.td` descriptions into Rust.

use std::path::{Path, PathBuf};
use std::{env, fs, process};
use sysyc_tablegen::{Error, Records, generate_nodes, generate_target};

fn main() {
    generate("src/target.td", "nodes.rs", generate_nodes);
    generate("src/aarch64/aarch64.td", "aarch64.rs", generate_target);
    generate("src/riscv64/riscv64.td", "riscv64.rs", generate_target);
    generate("src/riscv64/example.td", "example.rs", generate_target);
}

fn generate(description: &str, output: &str, back_end: fn(&Records) -> Result<String, Error>) {
    let code = sysyc_tablegen::read(Path::new(description)).and_then(|records| {
        records.files().iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
        back_end(&records)
    });
    let code = code.unwrap_or_else(|error| {
        eprintln!("{error}");
        process::exit(1)
    });
    let directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(directory.join(output), code).expect("OUT_DIR is writable");
}
