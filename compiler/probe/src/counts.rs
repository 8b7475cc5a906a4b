//! Exact instruction counts, on any QEMU.
//!
//! What is counted lies between `starttime()` and `stoptime()`, or in a program without timers between the start of
//! `main` and `exit`. The library's instructions count too, so a call of `memset` is not free.

use crate::decode::{Instruction, Kind};
use crate::record::{self, Field};
use crate::shadow::{self, Event, Mode, Plan, Shadowed};
use crate::{Program, Result};

pub struct Counts {
    /// How often each of the program's instructions ran.
    pub runs: Vec<u64>,
    pub was_timed: bool,
    /// The turns that one thread spends waiting for another differ from run to run.
    pub had_threads: bool,
}

pub struct Counter(Shadowed);

/// The functions at which counting starts or stops.
struct Switches(Vec<(u64, Event)>);

impl Plan for Switches {
    const MODE: Mode = Mode::Count;

    fn event(&self, instruction: &Instruction) -> Option<(Event, u8)> {
        if instruction.kind == Kind::SystemCall {
            return Some((Event::SystemCall, 0));
        }
        self.0.iter().find(|(address, _)| *address == instruction.address).map(|&(_, event)| (event, 0))
    }
}

pub(crate) const START_TIMER: &str = "_sysy_starttime";
pub(crate) const STOP_TIMER: &str = "_sysy_stoptime";

impl Counter {
    pub fn new(program: &Program) -> Result<Self> {
        let switches = [
            ("main", Event::EnterMain),
            (START_TIMER, Event::StartTimer),
            (STOP_TIMER, Event::StopTimer),
            ("exit", Event::Exit),
        ];
        let found = switches.into_iter().filter_map(|(name, event)| Some((*program.image.exported.get(name)?, event)));
        shadow::build(program, &Switches(found.collect())).map(Self)
    }

    /// To be run with one argument: a file that holds [`Self::blank_record`].
    pub fn executable(&self) -> &[u8] {
        &self.0.executable
    }

    pub fn blank_record(&self) -> Vec<u8> {
        let (address, size) = self.0.counters;
        record::new(&[(Field::Counters, address), (Field::CounterBytes, size)])
    }

    pub fn read(&self, record: &[u8]) -> Counts {
        let was_timed = record::word(record, Field::WasTimed as usize) != 0;
        let first = record::HEADER_WORDS + if was_timed { self.0.counters.1 as usize / 8 } else { 0 };
        let mut runs = Vec::new();
        let mut running = 0;
        for (index, &is_leader) in self.0.leaders.iter().enumerate() {
            running = record::word(record, first + index) + if is_leader { 0 } else { running };
            runs.push(running);
        }
        Counts { runs, was_timed, had_threads: record::word(record, Field::HadThreads as usize) != 0 }
    }
}
