//! Tests of the front end through its public interface. Programs run on the IR interpreter.

mod course_forms;
mod diagnostics;
mod files;
mod limits;
mod lowering;
mod mutation;
mod programs;
mod tensors;
mod warnings;

use std::path::{Path, PathBuf};

use sysyc_front::{Options, STACK_SIZE, Source, Style};
use sysyc_ir::{Module, interp};

const PLAIN: Style = Style { color: false, warnings: true };

/// Compiles on a stack of the stated size, and gives the verified module, if any, and the diagnostics.
fn compile_with(bytes: &[u8], options: Options) -> (Option<String>, String) {
    on_large_stack(|| {
        let (module, messages) = compile_here(bytes, options);
        (module.map(|module| module.to_string()), messages)
    })
}

fn compile_here(bytes: &[u8], options: Options) -> (Option<Module>, String) {
    let source = Source::decode("test.sy", bytes).expect("source text");
    let outcome = sysyc_front::compile(&source, options);
    let messages = outcome.diagnostics.render(&source, PLAIN);
    assert_eq!(outcome.value.is_none(), outcome.diagnostics.error_count() > 0, "{messages}");
    if let Some(module) = &outcome.value {
        sysyc_ir::verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    }
    (outcome.value, messages)
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).unwrap();
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The text of a valid program's IR.
fn ir(source: impl AsRef<[u8]>) -> String {
    let (ir, messages) = compile_with(source.as_ref(), Options::default());
    ir.unwrap_or_else(|| panic!("{messages}"))
}

fn messages(source: impl AsRef<[u8]>) -> String {
    compile_with(source.as_ref(), Options::default()).1
}

/// Each diagnostic as `LINE:COLUMN level: message`.
fn summary(source: impl AsRef<[u8]>) -> Vec<String> {
    let messages = messages(source);
    let titles = messages.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
    let places = messages.lines().filter_map(|line| line.trim_start().strip_prefix("--> test.sy:"));
    places.zip(titles).map(|(place, title)| format!("{place} {title}")).collect()
}

#[track_caller]
fn assert_says(source: impl AsRef<[u8]>, expected: &str) {
    let messages = messages(&source);
    assert!(messages.contains(expected) && summary(source).len() == 1, "expected only {expected:?} in\n{messages}");
}

/// What a valid program prints, followed by its exit code as in a `.out` file.
fn run(source: &[u8], mut input: &[u8], checking: bool) -> Result<String, interp::Trap> {
    let (module, messages) = compile_here(source, Options { checking });
    let module = module.unwrap_or_else(|| panic!("{messages}"));
    let mut output = Vec::new();
    let outcome = interp::run(&module, &mut input, &mut output, interp::Options { check: checking, fuel: None })?;
    let output = String::from_utf8_lossy(&output);
    let separator = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    Ok(format!("{output}{separator}{}", outcome.exit_code as u8))
}

/// The programs in a folder of `testcases`, in order.
fn programs_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testcases").join(folder);
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut programs: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "sy")).collect();
    assert!(!programs.is_empty(), "{} has no programs", folder.display());
    programs.sort();
    programs
}
