//! Estimates cycles, by playing a trace of the program on a model of the core. The model's figures are those of the
//! target's `.td` files, which the scheduler uses too.
//!
//! The shadow writes the trace, so this too needs no QEMU plugin. It is a stream of 64-bit words: the address of each
//! block that is entered, and then the address of each access in that block. Each thread sends its words in chunks.
//!
//! Time is counted in *slots*: a core that issues two instructions a cycle has two slots in each.

mod caches;
mod pipeline;
mod predictor;
mod replay;

use std::io::{self, BufReader, Read};

use sysyc_codegen::Core;

use crate::counts::Counts;
use crate::decode::{Instruction, Kind};
use crate::effects::{Effects, Purpose};
use crate::record::{self, Field};
use crate::shadow::{self, Event, Mode, Plan, Shadowed};
use crate::{Cost, Isa, Program, Result};

struct Tracing(Isa);

impl Plan for Tracing {
    const MODE: Mode = Mode::Trace;

    /// A thread sends what it has before another can see what it did, so the chunks come in a causal order.
    fn event(&self, instruction: &Instruction) -> Option<(Event, u8)> {
        let releases =
            Effects::of(self.0, instruction.word).access.is_some_and(|access| access.purpose == Purpose::Release);
        if instruction.kind == Kind::SystemCall {
            Some((Event::SystemCall, 0))
        } else {
            releases.then_some((Event::SendTrace, 0))
        }
    }
}

pub struct Estimate {
    /// What each instruction cost the main thread, waiting included.
    pub(crate) costs: Vec<Cost>,
    pub(crate) threads: usize,
}

pub struct Tracer<'a> {
    program: &'a Program,
    shadowed: Shadowed,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program) -> Result<Self> {
        Ok(Self { program, shadowed: shadow::build(program, &Tracing(program.isa()))? })
    }

    /// To be run with two arguments: a file that holds [`Self::blank_record`], and a named pipe for the trace.
    pub fn executable(&self) -> &[u8] {
        &self.shadowed.executable
    }

    pub fn blank_record(&self) -> Vec<u8> {
        record::new(&[])
    }

    /// Fails if the program was stopped, since its threads could not be told apart.
    pub fn check(&self, record: &[u8]) -> Result<()> {
        match record::word(record, Field::HadUntraceableThread as usize) {
            0 => Ok(()),
            _ => Err("threads can be traced only on AArch64, and only if `pthread_create` starts them".to_owned()),
        }
    }

    /// Reads the trace to its end. The estimate is of the region that `counts` covers.
    pub fn estimate(&self, core: &Core, counts: &Counts, trace: &mut dyn Read) -> io::Result<Estimate> {
        let mut replay = replay::Replay::new(self.program, &self.shadowed.leaders, core, counts.was_timed);
        let mut trace = BufReader::with_capacity(1 << 16, trace);
        let (mut header, mut bytes) = ([0; 8], Vec::new());
        while trace.read_exact(&mut header).is_ok() {
            // As `send_trace` in support.c packs it.
            let header = u64::from_le_bytes(header);
            let (thread, system_call, words) = ((header >> 32) as u32, (header >> 16) as u16, header as u16);
            bytes.resize(8 * usize::from(words), 0);
            trace.read_exact(&mut bytes)?;
            replay.chunk(thread, (0..words.into()).map(|index| record::word(&bytes, index)), system_call);
        }
        Ok(replay.finish())
    }
}
