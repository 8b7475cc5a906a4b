//! A valid, well-defined, terminating program, with its input and what it must do.

use std::path::Path;
use std::{fs, io};

use crate::syntax::Program;
use crate::twin::{Behaviour, Twin, evaluate, lower};

/// Code reaches data up to 2 GiB away, and the code itself and the C library lie in between.
const MAX_GLOBAL_BYTES: usize = (2 << 30) - (2 << 20);

pub struct Case {
    pub program: Program,
    pub twin: Twin,
    pub behaviour: Behaviour,
    input_seed: u64,
}

impl Case {
    /// Fails with the reason if the program is invalid, is undefined, or takes more than `max_steps`.
    pub fn new(program: Program, input_seed: u64, max_steps: u64) -> Result<Case, String> {
        let twin = lower(&program).map_err(|reason| format!("invalid: {reason}"))?;
        if twin.global_bytes() > MAX_GLOBAL_BYTES {
            return Err("refused: its globals are too large to link".to_owned());
        }
        let behaviour = evaluate(&twin, input_seed, max_steps).map_err(|reason| format!("refused: {reason}"))?;
        Ok(Case { program, twin, behaviour, input_seed })
    }

    /// The case for an edited copy of the program, if it differs, is still well defined and runs not much longer.
    pub fn edited(&self, mut program: Program) -> Option<Case> {
        program.prune();
        if program == self.program {
            return None;
        }
        Case::new(program, self.input_seed, self.behaviour.steps * 3 / 2 + 2_000).ok()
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
