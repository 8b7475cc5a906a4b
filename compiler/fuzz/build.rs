//! Lists the project's own SysY programs for `generate/corpus.rs`, each with its name, its text and its input.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDERS: [&str; 3] = ["../../testcases/programs", "../../testcases/benchmarks", "../opt/tests/passes"];
/// These hold the programs of known faults, which the fuzzer must be able to find without their help.
const LEFT_OUT: [&str; 2] = ["regressions", "faults"];
/// Larger programs are there to test a limit of the compiler, and take too long to be of use here.
const MAX_BYTES: usize = 40_000;

fn main() -> io::Result<()> {
    let mut programs = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        collect(Path::new(folder), &mut programs)?;
    }
    programs.sort();
    let mut list = String::new();
    for path in programs {
        // A few programs test other encodings than UTF-8.
        let Ok(text) = String::from_utf8(fs::read(&path)?) else { continue };
        let input = fs::read_to_string(path.with_extension("in")).unwrap_or_default();
        if text.len() + input.len() <= MAX_BYTES {
            let _ = writeln!(list, "({:?}, {text:?}, {input:?}),", path.file_stem().unwrap_or_default());
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("corpus.rs"), format!("&[{list}]"))
}

fn collect(folder: &Path, programs: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if LEFT_OUT.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        if path.is_dir() {
            collect(&path, programs)?;
        } else if path.extension().is_some_and(|extension| extension == "sy") {
            programs.push(path);
        }
    }
    Ok(())
}
