//! The command that turns a case into assembly: sysyc, or anybody else's compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Target;
use crate::error::{Error, Result, quoted};
use crate::process::{Caps, capped, find_program};

/// A command line in which `{input}`, `{output}` and `{target}` stand for a case's.
#[derive(Clone, Debug)]
pub struct Compiler {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Compiler {
    pub(crate) fn new(program: PathBuf, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { program, arguments: arguments.into_iter().map(Into::into).collect() }
    }

    /// A sysyc executable, with flags such as `-O2`.
    pub fn sysyc(executable: &Path, flags: &[String]) -> Self {
        let fixed = ["--target={target}", "-S", "{input}", "-o", "{output}"];
        Self::new(executable.to_owned(), fixed.into_iter().chain(flags.iter().map(String::as_str)))
    }

    /// A command in the shell's quoting. Unless it places `{input}` itself, it gets the contest's command line.
    pub(crate) fn foreign(command: &str, optimize: bool, flags: &[String]) -> Result<Self> {
        let mut words = split_words(command)?;
        if words.is_empty() {
            return Err(Error::new("the compiler command is empty"));
        }
        let name = words.remove(0);
        let program = find_program(&name);
        let program =
            program.ok_or_else(|| Error::new(format!("cannot find the compiler {}", quoted(name.as_ref()))))?;
        match (command.contains("{input}"), command.contains("{output}")) {
            (true, true) => {}
            (false, false) => {
                words.extend(["{input}", "-S", "-o", "{output}"].map(String::from));
                words.extend(optimize.then(|| "-O1".to_owned()));
            }
            _ => return Err(Error::new("a compiler command needs both {input} and {output}, or neither")),
        }
        Ok(Self::new(program, words.iter().chain(flags)))
    }

    pub(crate) fn command(&self, target: Target, input: &Path, output: &Path) -> Command {
        let fields = [("{input}", input), ("{output}", output), ("{target}", Path::new(target.name()))];
        let mut command = capped(&self.program, Caps::default());
        command.args(self.arguments.iter().map(|word| substitute(word, &fields)));
        command
    }
}

pub(crate) fn split_words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Error::new(format!("a quote is not closed in: {text}")))
}

fn substitute(word: &str, fields: &[(&str, &Path)]) -> OsString {
    let first = fields.iter().filter_map(|(name, value)| Some((word.split_once(name)?, value)));
    let Some(((before, after), value)) = first.min_by_key(|((before, _), _)| before.len()) else {
        return word.into();
    };
    [before.into(), value.as_os_str().to_owned(), substitute(after, fields)].into_iter().collect()
}
