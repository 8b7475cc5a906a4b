//! Static binary translation: a shadow of all the code, libc's too, with counters and checks between its
//! instructions. The program starts in the shadow and never leaves it, so any QEMU can run it.
//!
//! The program cannot tell. The original stays in place for what is read as data, and every address that it computes
//! or saves, a return address too, is an original one. So an indirect jump looks its target up in a table. It needs
//! registers for that; they are put aside well below the stack pointer, and the table leads to a *pad* that gets them
//! back. Jump tables are not known in advance, so every instruction has a pad.
//!
//! The new segment holds an illegal word, the table, the code, and the counters.

mod aarch64;
mod riscv64;

use crate::decode::{Instruction, Isa, Kind};
use crate::effects::{Access, Effects};
use crate::image::PAGE;
use crate::{Program, Result};

/// Pads follow the code in runs of this many instructions, so a jump over as many is within the reach of `jal`.
const RUN: usize = 1024;
/// The reach of `auipc`, with room for the segment itself.
const MAX_ADDRESS: u64 = 0x7000_0000;
/// A trace's buffer has room for this many instructions after it counts as full.
const TRACE_SLACK: usize = 32;
const ILLEGAL: u32 = 0;

/// A call of `sysyc_probe_event` in `support.c`, which numbers these alike.
#[derive(Clone, Copy)]
pub enum Event {
    Start,
    EnterMain,
    StartTimer,
    StopTimer,
    Exit,
    SystemCall,
    OwnSystemCall,
    /// Its detail says what the callee returns.
    Call,
    /// Its detail is the register that holds the target.
    IndirectJump,
    OwnIndirectJump,
    Misaligned,
    SendTrace,
}

/// What the shadow does besides the events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Check,
    /// Each block counts its runs.
    Count,
    /// Each block and each access adds its address to a trace.
    Trace,
}

/// What to put into the shadow.
pub trait Plan {
    const MODE: Mode;
    /// What happens just before an instruction, with a detail. [`Event::Misaligned`] happens only if it is so.
    fn event(&self, instruction: &Instruction) -> Option<(Event, u8)>;
}

pub struct Shadowed {
    pub executable: Vec<u8>,
    /// The address and size of the counters: a word for each instruction.
    pub counters: (u64, u64),
    /// Which instructions start a block. Another's counter has only the jumps into the middle of its block.
    pub leaders: Vec<bool>,
}

/// The code so far.
struct Code {
    base: u64,
    words: Vec<u32>,
}

impl Code {
    fn here(&self) -> u64 {
        self.base + 4 * self.words.len() as u64
    }

    fn distance_to(&self, address: u64) -> i64 {
        address.wrapping_sub(self.here()) as i64
    }

    fn push(&mut self, word: u32) {
        self.words.push(word);
    }

    /// Emits a conditional branch, which `branch` encodes for a distance in bytes, over what `body` emits.
    fn skipping(&mut self, branch: impl FnOnce(i32) -> u32, body: impl FnOnce(&mut Self)) {
        let at = self.words.len();
        self.push(ILLEGAL);
        body(self);
        self.words[at] = branch(4 * (self.words.len() - at) as i32);
    }
}

/// The sequences of one instruction set. None changes the flags, and none has a length that depends on an address.
trait Encoder {
    const FIRST_SCRATCH: u8;

    /// Puts two scratch registers aside. No compiler links through them.
    fn save(code: &mut Code);
    fn restore(code: &mut Code);
    fn set(code: &mut Code, register: u8, value: u64);
    fn jump(code: &mut Code, target: u64);
    /// The branch with the opposite condition, and another distance.
    fn inverted(word: u32, distance: i32) -> u32;
    fn load_literal(code: &mut Code, word: u32, address: u64);
    /// Calls `handler`, with `data` after the call.
    fn call(code: &mut Code, handler: u64, data: [u32; 2]);

    // The rest use the scratch registers.
    fn increment(code: &mut Code, counter: u64);
    fn far_jump(code: &mut Code, target: u64);
    /// Puts `base + offset` into the first scratch register.
    fn add_to_scratch(code: &mut Code, base: u8, offset: i32);
    /// Jumps to the segment's base plus the word at `table + 2 * scratch`.
    fn dispatch(code: &mut Code, table: u64);
    fn if_scratch_is_misaligned(code: &mut Code, alignment: u8, then: impl FnOnce(&mut Code));
    /// Puts the address of an access, less its fixed offset, into the first scratch register.
    fn address_to_scratch(code: &mut Code, access: Access);
    /// Appends the first scratch register to the trace.
    fn trace_scratch(code: &mut Code, cursor: u64);
    /// The buffer is full when bits 9 to 11 of the cursor are zero.
    fn if_trace_is_full(code: &mut Code, cursor: u64, then: impl FnOnce(&mut Code));
}

/// Where things are in the segment. One pass finds that out, and a second uses it.
#[derive(Clone)]
struct Layout {
    bodies: Vec<u64>,
    pads: Vec<u64>,
    entry: u64,
    counters: u64,
}

pub fn build<P: Plan>(program: &Program, plan: &P) -> Result<Shadowed> {
    let image = &program.image;
    if image.free_address() > MAX_ADDRESS {
        return Err("its variables take too much memory".to_owned());
    }
    let handler = *image.exported.get("sysyc_probe_trampoline").ok_or("it was linked without the probe's support")?;
    let start = program.index_of(image.entry).ok_or("its entry point is not in its code")?;
    let count = program.instructions.len();
    let layout = Layout { bodies: vec![0; count], pads: vec![0; count], entry: 0, counters: 0 };
    let mut shadow = Shadow { program, plan, leaders: leaders(program), handler, start, layout };
    let emit = match image.isa {
        Isa::Aarch64 => Shadow::emit::<aarch64::Aarch64>,
        Isa::Riscv64 => Shadow::emit::<riscv64::Riscv64>,
    };
    shadow.layout = emit(&shadow).1;
    let (code, Layout { entry, counters, .. }) = emit(&shadow);
    let counter_bytes = (8 * count as u64).next_multiple_of(PAGE);
    let contents: Vec<_> = code.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let executable = image.with_segment(&contents, counters + counter_bytes - code.base, entry)?;
    Ok(Shadowed { executable, counters: (counters, counter_bytes), leaders: shadow.leaders })
}

fn leaders(program: &Program) -> Vec<bool> {
    let mut leaders = vec![true; program.instructions.len()];
    for (index, previous) in (1..leaders.len()).zip(&program.instructions) {
        leaders[index] = previous.ends_block();
    }
    let image = &program.image;
    let targets = program.instructions.iter().filter_map(Instruction::target);
    for address in targets.chain(image.functions.keys().chain(image.exported.values()).copied()) {
        if let Some(index) = program.index_of(address) {
            leaders[index] = true;
        }
    }
    leaders
}

struct Shadow<'a, P> {
    program: &'a Program,
    plan: &'a P,
    leaders: Vec<bool>,
    handler: u64,
    start: usize,
    layout: Layout,
}

impl<P: Plan> Shadow<'_, P> {
    fn emit<E: Encoder>(&self) -> (Code, Layout) {
        let (text, instructions) = (&self.program.image.text, &self.program.instructions);
        let mut layout = self.layout.clone();
        // The table has an entry for every two bytes. One that is left at zero leads to the illegal word.
        let table_length = (text.end - text.start).div_ceil(2) as usize;
        let mut code = Code { base: self.program.image.free_address(), words: vec![ILLEGAL; 1 + table_length] };
        for first in (0..instructions.len()).step_by(RUN) {
            let run = first..instructions.len().min(first + RUN);
            for index in run.clone() {
                layout.bodies[index] = code.here();
                self.body::<E>(&mut code, index);
            }
            self.go_to::<E>(&mut code, run.end - 1, instructions.get(run.end).map(|_| run.end));
            for index in run {
                layout.pads[index] = code.here();
                let slot = 1 + (instructions[index].address - text.start) as usize / 2;
                code.words[slot] = (code.here() - code.base) as u32;
                self.pad::<E>(&mut code, index);
            }
        }
        layout.entry = code.here();
        E::call(&mut code, self.handler, [Event::Start as u32, 0]);
        E::far_jump(&mut code, self.layout.pads[self.start]);
        layout.counters = code.here().next_multiple_of(PAGE);
        (code, layout)
    }

    fn counter(&self, index: usize) -> u64 {
        self.layout.counters + 8 * index as u64
    }

    fn pad<E: Encoder>(&self, code: &mut Code, index: usize) {
        match P::MODE {
            Mode::Count if !self.leaders[index] => E::increment(code, self.counter(index)),
            Mode::Trace if !self.leaders[index] => self.trace_entry::<E>(code, index),
            _ => {}
        }
        E::restore(code);
        E::jump(code, self.layout.bodies[index]);
    }

    fn body<E: Encoder>(&self, code: &mut Code, index: usize) {
        let instruction = &self.program.instructions[index];
        if P::MODE == Mode::Trace {
            self.trace::<E>(code, index);
        }
        self.event::<E>(code, instruction);
        if P::MODE == Mode::Count && self.leaders[index] {
            E::save(code);
            E::increment(code, self.counter(index));
            E::restore(code);
        }
        let go_to = |code: &mut Code, target| self.go_to::<E>(code, index, self.program.index_of(target));
        let set_link = |code: &mut Code| {
            if let Some(link) = instruction.link() {
                E::set(code, link, instruction.end());
            }
        };
        match instruction.kind {
            Kind::Plain | Kind::Aligned { .. } | Kind::SystemCall => code.push(instruction.word),
            Kind::Address { register, value } => E::set(code, register, value),
            Kind::Literal { address } => E::load_literal(code, instruction.word, address),
            Kind::Branch { target } => {
                code.skipping(|distance| E::inverted(instruction.word, distance), |code| go_to(code, target));
            }
            Kind::Jump { target, .. } => {
                set_link(code);
                go_to(code, target);
            }
            Kind::Indirect { base, offset, .. } => {
                E::save(code);
                E::add_to_scratch(code, base, offset);
                set_link(code);
                E::dispatch(code, (code.base + 4).wrapping_sub(2 * self.program.image.text.start));
            }
        }
    }

    /// The trace is sent only before a word is added. So an acquiring load is sent after it ran, and after the release
    /// that it saw.
    fn trace<E: Encoder>(&self, code: &mut Code, index: usize) {
        let cursor = self.program.image.trace_cursor;
        if self.leaders[index] {
            E::save(code);
            self.trace_entry::<E>(code, index);
            E::restore(code);
        } else if index % TRACE_SLACK == 0 {
            E::save(code);
            self.make_room::<E>(code);
            E::restore(code);
        }
        if let Some(access) = Effects::of(self.program.isa(), self.program.instructions[index].word).access {
            E::save(code);
            E::address_to_scratch(code, access);
            E::trace_scratch(code, cursor);
            E::restore(code);
        }
    }

    fn trace_entry<E: Encoder>(&self, code: &mut Code, index: usize) {
        self.make_room::<E>(code);
        E::set(code, E::FIRST_SCRATCH, self.program.instructions[index].address);
        E::trace_scratch(code, self.program.image.trace_cursor);
    }

    fn make_room<E: Encoder>(&self, code: &mut Code) {
        E::if_trace_is_full(code, self.program.image.trace_cursor, |code| {
            E::restore(code);
            E::call(code, self.handler, [Event::SendTrace as u32, 0]);
            E::save(code);
        });
    }

    fn event<E: Encoder>(&self, code: &mut Code, instruction: &Instruction) {
        let Some((event, detail)) = self.plan.event(instruction) else { return };
        let data =
            [event as u32 | u32::from(detail) << 8 | u32::from(instruction.size) << 16, instruction.address as u32];
        let (Event::Misaligned, Kind::Aligned { base, offset, alignment }) = (event, instruction.kind) else {
            return E::call(code, self.handler, data);
        };
        E::save(code);
        E::add_to_scratch(code, base, offset);
        E::if_scratch_is_misaligned(code, alignment, |code| {
            E::restore(code);
            E::call(code, self.handler, data);
            E::save(code);
        });
        E::restore(code);
    }

    /// Only data that was decoded as code has a target which is no instruction.
    fn go_to<E: Encoder>(&self, code: &mut Code, from: usize, target: Option<usize>) {
        match target {
            None => code.push(ILLEGAL),
            Some(target) if target.abs_diff(from) <= RUN => E::jump(code, self.layout.bodies[target]),
            Some(target) => {
                E::save(code);
                E::far_jump(code, self.layout.pads[target]);
            }
        }
    }
}
