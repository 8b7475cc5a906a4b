//! A valid, well-defined, terminating program, with its input and what it must do.

use std::path::Path;
use std::{fs, io};

use crate::syntax::{Expr, Program, parse, reader_arity};
use crate::twin::{Behaviour, Input, Twin, evaluate, lower};

/// Code reaches data up to 2 GiB away, and the code itself and the C library lie in between.
const MAX_GLOBAL_BYTES: usize = (2 << 30) - (10 << 20);

pub struct Case {
    pub program: Program,
    pub twin: Twin,
    pub behaviour: Behaviour,
    input: Input,
}

impl Case {
    /// Fails with the reason if the program is invalid, is undefined, or takes more than `max_steps`.
    pub fn new(program: Program, input_seed: u64, max_steps: u64) -> Result<Case, String> {
        Case::with_input(program, Input::Invented(input_seed), max_steps)
    }

    /// The same for a user's program, which comes with its input.
    pub fn of_text(source: &str, input: &str, max_steps: u64) -> Result<Case, String> {
        let mut program = parse(source)?;
        let mut calls = 0..;
        program.for_each_expr(&mut |expr| match expr {
            Expr::Call(name, arguments) if reader_arity(name).is_some() => {
                arguments.extend(calls.next().map(Expr::int))
            }
            _ => {}
        });
        Case::with_input(program, Input::Text(input.into()), max_steps)
    }

    fn with_input(program: Program, input: Input, max_steps: u64) -> Result<Case, String> {
        let twin = lower(&program).map_err(|reason| format!("invalid: {reason}"))?;
        if twin.global_bytes() > MAX_GLOBAL_BYTES {
            return Err("refused: its globals are too large to link".to_owned());
        }
        let behaviour = evaluate(&twin, &input, max_steps, false).map_err(|reason| format!("refused: {reason}"))?;
        Ok(Case { program, twin, behaviour, input })
    }

    /// Whether it does the same if operands are evaluated from right to left, and keeps each subscript within its row.
    /// C promises no more, so other compilers may not.
    pub fn is_portable(&self) -> bool {
        let strict = evaluate(&self.twin, &self.input, 2 * self.behaviour.steps + 1, true);
        strict.is_ok_and(|strict| Behaviour { steps: self.behaviour.steps, ..strict } == self.behaviour)
    }

    /// The case for an edited copy of the program, if it differs, is still well defined and runs not much longer.
    pub fn edited(&self, mut program: Program) -> Option<Case> {
        program.prune();
        if program == self.program {
            return None;
        }
        let input = match self.input {
            Input::Invented(seed) => Input::Invented(seed),
            _ => Input::Recorded(self.behaviour.recording.clone()),
        };
        Case::with_input(program, input, self.behaviour.steps * 3 / 2 + 2_000).ok()
    }

    /// Writes `STEM.sy` and `STEM.in`.
    pub fn write_source(&self, stem: &Path) -> io::Result<()> {
        fs::write(stem.with_extension("sy"), self.program.to_string())?;
        fs::write(stem.with_extension("in"), format!("{}\n", self.behaviour.input))
    }

    /// Writes `STEM.sy`, `STEM.in` and `STEM.out`, as `testcases/` holds them.
    pub fn save(&self, stem: &Path) -> io::Result<()> {
        let mut expected = self.behaviour.output.clone();
        if expected.last().is_some_and(|&last| last != b'\n') {
            expected.push(b'\n');
        }
        expected.extend(format!("{}\n", self.behaviour.exit_code).bytes());
        self.write_source(stem)?;
        fs::write(stem.with_extension("out"), expected)
    }
}
