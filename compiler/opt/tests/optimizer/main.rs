//! Tests of the optimizer as a whole. Those of single passes are files, in `passes`.

mod layers;
mod phases;
mod properties;
mod spellings;

use std::path::{Path, PathBuf};

use sysyc_ir::Module;
use sysyc_opt::{Context, Options};

/// The files below a folder, given from the top of the repository, that have this extension.
fn files_below(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(folder);
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => found.extend(files_below(path, extension)),
            false => found.extend(path.extension().is_some_and(|own| own == extension).then_some(path)),
        }
    }
    found.sort();
    found
}

fn lower(program: &str) -> (Module, Context) {
    let source = sysyc_front::Source::decode("case", program.as_bytes()).unwrap();
    let module =
        sysyc_front::compile(&source, Default::default()).value.unwrap_or_else(|| panic!("invalid: {program}"));
    (module, Context::new(Options { machine: sysyc_codegen::Target::AArch64.machine(), minimum_thresholds: false }))
}
