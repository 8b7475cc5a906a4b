//! What to say to the command lines that people type by mistake, or out of habit from gcc and clang.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};

/// The starts of other compilers' flags, and what to do here instead.
const FOREIGN_FLAGS: [(&[&str], &str); 7] = [
    (&["-W", "-pedantic"], "leave it out, since every warning is on; -w turns them off"),
    (&["-emit-llvm"], "use --emit=llvm for LLVM IR, or --emit=ir for sysyc's own"),
    (&["-std=", "-x"], "leave it out, since the input is always SysY"),
    (&["-march=", "-mcpu=", "-mabi=", "-target"], "use --target aarch64 or --target riscv64"),
    (&["-l", "-L"], "leave it out, since the SysY library is built in; --runtime FILE links another"),
    (&["-I", "-D", "-E", "-include"], "leave it out, since SysY has no preprocessor"),
    (&["-static"], "leave it out, since executables are always static"),
];

/// A first word that names no file, and is nearly a command.
pub fn misspelt_command(words: &[OsString], grammar: &clap::Command) -> Option<String> {
    let word =
        words.get(1)?.to_str().filter(|word| word.chars().all(char::is_alphabetic) && !Path::new(word).is_file())?;
    let distances =
        grammar.get_subcommands().map(|command| (strsim::osa_distance(word, command.get_name()), command.get_name()));
    let (distance, name) = distances.min()?;
    (1..=name.len().div_ceil(4))
        .contains(&distance)
        .then(|| format!("there is no command or file `{word}`; did you mean `sysyc {name}`?"))
}

/// Better words than clap's, if there are any.
pub fn for_refusal(words: &[OsString], grammar: &clap::Command, error: &clap::Error) -> Option<String> {
    let second_input = |word: &str| {
        format!(
            "`{word}` is a second input, but a SysY program is one file; name an output with -o, or run many \
             programs with `sysyc test`"
        )
    };
    // Clap takes any word after the input for a command that came too late.
    if let Some(word) = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string) {
        let is_command = grammar.find_subcommand(&word).is_some();
        return Some(if is_command {
            format!("put the command first: `sysyc {word} ...`")
        } else {
            second_input(&word)
        });
    }
    let refused =
        error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
    if !refused.starts_with('-') {
        return Path::new(&refused).extension().map(|_| second_input(&refused));
    }
    // Clap reads `-Wall` as four flags, and names only the first that it does not know.
    let word = words.iter().filter_map(|word| word.to_str()).find(|word| word.starts_with(&refused))?;
    let (_, advice) = FOREIGN_FLAGS.iter().find(|(starts, _)| starts.iter().any(|start| word.starts_with(start)))?;
    Some(format!("sysyc has no flag `{word}`; {advice}"))
}
