//! `--keep`: a folder for each failure, with its files and a script that runs it again.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Case;
use crate::error::{Error, Result};
use crate::files;

/// A word as a shell must be given it.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".to_owned(), String::from)
}

/// The folder below `root` for these names. A name is the user's, so it may not lead out of `root`.
pub fn folder_for(root: &Path, names: &[&str]) -> PathBuf {
    let parts = names.iter().flat_map(|name| Path::new(name).components());
    parts.filter(|part| matches!(part, Component::Normal(_))).fold(root.to_owned(), |path, part| path.join(part))
}

/// Copies the case, and what came of it in `scratch`, to `folder`. `flags` are those with which `sysyc test` fails.
/// Gives the command that runs it again.
pub fn keep(folder: &Path, case: &Case, scratch: &Path, report: &str, flags: &[String]) -> Result<String> {
    files::create_folder(folder)?;
    let source = folder.join(case.source.file_name().unwrap_or_default());
    let copies = [
        (case.source.clone(), source.clone()),
        (case.source.with_extension("in"), source.with_extension("in")),
        (case.source.with_extension("out"), source.with_extension("out")),
        (scratch.join("case.ll"), source.with_extension("ll")),
        (scratch.join("case.s"), source.with_extension("s")),
        (scratch.join("case"), source.with_extension("elf")),
        (scratch.join("stdout"), source.with_extension("stdout")),
        (scratch.join("stderr"), source.with_extension("stderr")),
    ];
    for (from, to) in copies {
        if !from.is_file() {
            // What an earlier failure left would mislead.
            let _ = fs::remove_file(&to);
        } else if to.extension().is_some_and(|extension| extension == "elf") {
            files::write_executable(&to, &files::read(&from)?)?;
        } else {
            files::write(&to, files::read(&from)?)?;
        }
    }
    files::write(&folder.join("failure.txt"), report)?;

    let unknown = |error| Error::file("find", folder, &error);
    let word = |path: PathBuf| shell_word(&path.to_string_lossy());
    let here = word(std::env::current_dir().map_err(unknown)?);
    let sysyc = word(std::env::current_exe().map_err(unknown)?);
    let source = word(std::path::absolute(source).map_err(unknown)?);
    let flags: Vec<_> = flags.iter().map(|flag| shell_word(flag)).collect();
    let script = format!(
        "#!/bin/sh\n# Compiles and runs this case again. More flags for `sysyc test` may be given.\n\
         cd {here} && exec {sysyc} test {source} \"$@\" {}\n",
        flags.join(" ")
    );
    let path = folder.join("rerun.sh");
    files::write_executable(&path, script.as_bytes())?;
    Ok(format!("sh {}", word(path)))
}
