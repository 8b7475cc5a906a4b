//! Runs a program on the interpreter, for `sysyc run --interpret` and `--check`.

mod order;
mod report;

use std::io::{self, BufReader, BufWriter, IsTerminal, Read, Write};
use std::time::Duration;

use sysyc_ir::Module;
use sysyc_ir::interp::{self, Outcome, Timer, Trap, TrapKind};

use crate::error::{Result, say};
use crate::files;
use crate::pipeline::Compilation;

/// Passes on standard input and output, and reports a trap.
pub fn run(module: &Module, compilation: &Compilation, check: bool) -> Result<Outcome> {
    let stdout = io::stdout().lock();
    let stdout: Box<dyn Write> = if stdout.is_terminal() { Box::new(stdout) } else { Box::new(BufWriter::new(stdout)) };
    let source = compilation.source().filter(|_| check && !compilation.options.no_warnings);
    let lines = source.map_or(Vec::new(), sysyc_front::order_sensitive_lines);
    let stdin: Box<dyn Read> = match files::redirected_input()? {
        Some(bytes) => Box::new(io::Cursor::new(bytes)),
        None => Box::new(io::stdin().lock()),
    };
    let mut input = BufReader::new(Recorded::new(stdin, !lines.is_empty()));
    let mut output = Recorded::new(stdout, !lines.is_empty());
    let outcome = interp::run(module, &mut input, &mut output, interp::Options { check, fuel: None });
    let flushed = output.flush().map_err(|error| Trap::in_main(TrapKind::Io(error.kind())));
    let outcome =
        outcome.and_then(|it| flushed.and(Ok(it))).map_err(|trap| report::trap(&trap, module, check, compilation))?;
    print_timers(&outcome.timers);
    if let (Some(source), Some(input), Some(output)) = (source, &input.get_ref().bytes, &output.bytes) {
        let first = order::FirstRun { source, input, output, outcome: &outcome };
        for (line, difference) in first.dependences(lines) {
            report::order_dependence(line, &difference, compilation);
        }
    }
    Ok(outcome)
}

/// As the SysY library does at exit.
fn print_timers(timers: &[Timer]) {
    let clock = |time: Duration| {
        let seconds = time.as_secs();
        format!("{}H-{}M-{}S-{}us", seconds / 3600, seconds / 60 % 60, seconds % 60, time.subsec_micros())
    };
    for timer in timers {
        say(format!("Timer@{:04}-{:04}: {}", timer.start_line, timer.stop_line, clock(timer.elapsed)));
    }
    say(format!("TOTAL: {}", clock(timers.iter().map(|timer| timer.elapsed).sum())));
}

/// A stream that may keep a copy of what passes through it.
struct Recorded<S> {
    stream: S,
    bytes: Option<Vec<u8>>,
}

impl<S> Recorded<S> {
    fn new(stream: S, keeps_copy: bool) -> Self {
        Recorded { stream, bytes: keeps_copy.then(Vec::new) }
    }

    fn keep(&mut self, passed: &[u8]) {
        if let Some(bytes) = &mut self.bytes {
            bytes.extend_from_slice(passed);
        }
    }
}

impl<S: Read> Read for Recorded<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&count| self.keep(&buffer[..count]))
    }
}

impl<S: Write> Write for Recorded<S> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.stream.write(buffer).inspect(|&count| self.keep(&buffer[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
