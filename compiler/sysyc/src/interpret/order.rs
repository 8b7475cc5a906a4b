//! Finds out whether a program's result depends on the order of evaluation, which C leaves open.
//!
//! The program is run again on the same input, with operands and arguments evaluated from right to left. If it then
//! ends differently, a binary search over the reversed lines finds one that makes the difference. So calls that share a
//! table or a counter get no warning, as long as the result is the same.

use sysyc_front::Source;
use sysyc_ir::interp::{self, Outcome, TrapKind};

/// Each line that is reported takes a search of its own.
const MOST_REPORTED: usize = 3;

/// A run in another order is given up when it takes this many times the steps of the first, and some more.
const SLOWDOWN_LIMIT: u64 = 4;
const SPARE_STEPS: u64 = 1_000_000;

/// The run from left to right.
pub struct FirstRun<'a> {
    pub source: &'a Source,
    pub input: &'a [u8],
    pub output: &'a [u8],
    pub outcome: &'a Outcome,
}

impl FirstRun<'_> {
    /// Those of the sorted `lines` whose order matters, each with what the other order does.
    pub fn dependences(&self, mut lines: Vec<u32>) -> Vec<(u32, String)> {
        let mut found = Vec::new();
        while found.len() < MOST_REPORTED && !lines.is_empty() {
            let Some(mut difference) = self.difference(&lines) else { break };
            // Reversing the first `same` lines changes nothing, and reversing the first `differs` lines does.
            let (mut same, mut differs) = (0, lines.len());
            while same + 1 < differs {
                let middle = same.midpoint(differs);
                match self.difference(&lines[..middle]) {
                    Some(it) => (differs, difference) = (middle, it),
                    None => same = middle,
                }
            }
            found.push((lines.remove(same), difference));
        }
        found.sort();
        found
    }

    /// How the program ends with these lines reversed, unless that is as before.
    fn difference(&self, reversed_lines: &[u32]) -> Option<String> {
        let module = sysyc_front::compile_reversed(self.source, reversed_lines).value?;
        let options = interp::Options { check: true, fuel: Some(self.outcome.steps * SLOWDOWN_LIMIT + SPARE_STEPS) };
        let mut output = Vec::new();
        let (exit_code, first_exit_code) = match interp::run(&module, &mut &self.input[..], &mut output, options) {
            Ok(outcome) => (outcome.exit_code as u8, self.outcome.exit_code as u8),
            Err(trap) if trap.kind == TrapKind::OutOfFuel && self.output.starts_with(&output) => return None,
            Err(trap) if trap.kind == TrapKind::OutOfFuel => (0, 0),
            Err(trap) => return Some(format!("the program stops on line {}: {trap}", trap.line)),
        };
        if output != self.output {
            let common = output.iter().zip(self.output).take_while(|(new, old)| new == old);
            let line = common.filter(|(byte, _)| **byte == b'\n').count() + 1;
            return Some(format!("the output differs from its line {line} on"));
        }
        (exit_code != first_exit_code).then(|| format!("the exit code is {exit_code}, not {first_exit_code}"))
    }
}
