//! A command line with fields such as `{input}`. No shell reads it, so a field's value is always one word.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, quoted};
use crate::process::find_program;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub program: PathBuf,
    pub arguments: Vec<String>,
}

impl Template {
    /// Reads a command in the shell's quoting. `role` names it in messages. Either it has all the `required` fields,
    /// or it has none and `usual` is put after it.
    pub fn parse(command: &str, role: &str, required: &[&str], usual: &[&str]) -> Result<Self> {
        let mut words = split_words(command)?;
        if words.is_empty() {
            return Err(Error::new(format!("the {role} command is empty")));
        }
        let name = words.remove(0);
        let missing = || Error::new(format!("cannot find the {role} {}", quoted(name.as_ref())));
        let program = find_program(&name).ok_or_else(missing)?;
        let placed = required.iter().filter(|field| command.contains(**field)).count();
        if placed == 0 {
            words.extend(usual.iter().copied().map(String::from));
        } else if placed < required.len() {
            return Err(Error::new(format!("a {role} command needs both {}, or neither", required.join(" and "))));
        }
        Ok(Self { program, arguments: words })
    }

    pub fn arguments(&self, fields: &[(&str, &Path)]) -> Vec<OsString> {
        self.arguments.iter().map(|word| substitute(word, fields)).collect()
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
