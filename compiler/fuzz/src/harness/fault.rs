//! What can go wrong with one program, and how a run is compared with what was expected.

use std::fmt;

use crate::twin::Behaviour;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// gcc and the evaluator disagree about the twin, which is the fuzzer's own fault.
    Oracle,
    Compile,
    Assemble,
    Link,
    Run,
    /// The interpreter finds a race or a stray access in the optimized IR, or does not come to an end.
    Trap,
    /// The program is right, but over its budget of steps.
    Steps,
    /// The program is right, but over its budget of stack.
    Stack,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub stage: Stage,
    pub message: String,
}

impl Fault {
    pub fn new(stage: Stage, message: String) -> Fault {
        Fault { stage, message }
    }

    /// Whether the two may well have one cause. This keeps the shrinker from wandering off to another fault.
    pub fn resembles(&self, other: &Fault) -> bool {
        let gist = |fault: &Fault| {
            let plain_words = fault.message.split(' ').filter(|word| word.chars().all(char::is_alphabetic));
            plain_words.take(8).map(str::to_owned).collect::<Vec<_>>()
        };
        self.stage == other.stage && (self.stage == Stage::Run || gist(self) == gist(other))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.stage {
            Stage::Oracle => "gcc and the fuzzer's evaluator disagree",
            Stage::Compile => "sysyc fails",
            Stage::Assemble => "the assembler fails",
            Stage::Link => "the linker fails",
            Stage::Run => "wrong code",
            Stage::Trap => "the interpreter stops",
            Stage::Steps => "takes too many steps",
            Stage::Stack => "takes too many bytes of stack",
        };
        write!(out, "{what}: {}", self.message)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
}

pub struct Observed {
    pub ending: Ending,
    pub output: Vec<u8>,
    /// Zero where it is not measured.
    pub stack_bytes: u64,
}

const ALARM: i32 = 14;
const PROCESSOR_TIME_USED: i32 = 24;

impl Observed {
    pub fn compare(&self, expected: &Behaviour, stage: Stage) -> Result<(), Fault> {
        let message = match self.ending {
            Ending::Signal(ALARM | PROCESSOR_TIME_USED) => "hangs".to_owned(),
            Ending::Signal(signal) => format!("dies of signal {signal}"),
            _ if self.output != expected.output => first_difference(&self.output, &expected.output),
            Ending::Exit(code) if code == i32::from(expected.exit_code) => return Ok(()),
            Ending::Exit(code) => format!("exits with {code}, not {}", expected.exit_code),
        };
        Err(Fault::new(stage, message))
    }
}

fn first_difference(actual: &[u8], expected: &[u8]) -> String {
    let shared = actual.iter().zip(expected).take_while(|(a, b)| a == b).count();
    let start = actual[..shared].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    let excerpt = |text: &[u8]| text[start..text.len().min(shared + 12)].escape_ascii().to_string();
    format!("prints \"{}\" for \"{}\" at byte {start}", excerpt(actual), excerpt(expected))
}
