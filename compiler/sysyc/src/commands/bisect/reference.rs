//! The behaviour that every version of a program must keep, and the interpreter's check of that.

use sysyc_ir::{Module, interp};

use crate::error::{Error, Result};
use crate::suite::output_difference;

/// A program this short is run after every pass. A longer one is searched by halving, which assumes that no later
/// pass hides the fault again.
const SHORT_PROGRAM_STEPS: u64 = 10_000_000;
/// A program that takes this many times its first steps is taken to run for ever.
const SLOWDOWN_LIMIT: u64 = 20;

/// What the program does before any pass.
pub struct Reference {
    pub input: Vec<u8>,
    output: Vec<u8>,
    exit_code: u8,
    pub steps: u64,
}

impl Reference {
    pub fn record(module: &Module, input: Vec<u8>) -> Result<Self> {
        let mut output = Vec::new();
        let outcome =
            interp::run(module, &mut &input[..], &mut output, interp::Options::default()).map_err(|trap| {
                Error::new(format!(
                    "the program fails before any pass: {trap}, at line {} in `{}`",
                    trap.line, trap.function
                ))
            })?;
        Ok(Self { input, output, exit_code: outcome.exit_code as u8, steps: outcome.steps })
    }

    fn difference(&self, module: &Module) -> Option<String> {
        let options = interp::Options { check: false, fuel: Some(self.steps * SLOWDOWN_LIMIT + SHORT_PROGRAM_STEPS) };
        let mut output = Vec::new();
        match interp::run(module, &mut &self.input[..], &mut output, options) {
            Err(trap) => Some(format!("{trap}, at line {} in `{}`", trap.line, trap.function)),
            Ok(outcome) => self.output_difference(&output, outcome.exit_code as u8),
        }
    }

    pub fn output_difference(&self, output: &[u8], exit_code: u8) -> Option<String> {
        if output == self.output && exit_code == self.exit_code {
            return None;
        }
        let difference = output_difference((&self.output, self.exit_code), (output, exit_code));
        Some(difference.unwrap_or_else(|| "the output differs in white space".to_owned()))
    }

    /// The first version that the interpreter sees behave differently, and how.
    pub fn first_change(&self, versions: &[&Module]) -> Option<(usize, String)> {
        let known_good = match self.steps {
            ..=SHORT_PROGRAM_STEPS => 0,
            _ => versions.partition_point(|module| self.difference(module).is_none()),
        };
        (known_good..versions.len()).find_map(|index| Some((index, self.difference(versions[index])?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(body: &str) -> Module {
        sysyc_ir::parse(&format!("sysyc-ir 1\nfunc i32 @main() {{\nb0:\n{body}\n}}\n")).unwrap()
    }

    #[test]
    fn the_first_version_that_behaves_differently_is_found() {
        let echo = |addend: u32| {
            program(&format!("%0 = call i32 getint()\n%1 = add i32 %0, {addend}\ncall putint(%1)\nreturn 0"))
        };
        let (good, wrong, endless) = (echo(1), echo(2), program("jump b1\nb1:\njump b1"));
        let mut reference = Reference::record(&good, b"41".to_vec()).unwrap();
        assert_eq!(reference.first_change(&[&good, &good]), None);
        assert_eq!(
            reference.first_change(&[&good, &wrong, &good]),
            Some((1, "line 1, column 2:\n- 42\n+ 43".to_owned()))
        );
        assert!(reference.first_change(&[&endless]).unwrap().1.contains("did not end"));

        reference.steps = SHORT_PROGRAM_STEPS + 1;
        assert_eq!(reference.first_change(&[&good, &good, &good, &wrong, &wrong]).unwrap().0, 3);
    }
}
