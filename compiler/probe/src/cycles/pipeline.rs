//! When each instruction of one thread issues, on a core that is in order or out of order. All times are in slots.

use sysyc_codegen::{Core, Sched};

use super::caches::Caches;
use crate::effects::{Effects, NONE, Purpose, REGISTERS};

/// How many cycles ahead a unit can be booked, and how many stored words are remembered for forwarding.
const BOOKINGS: usize = 4096;
const STORES: usize = 256;
/// From an instruction's result to its leaving the window.
const RETIRE_CYCLES: u64 = 4;
/// An instruction that holds its unit for longer than this is not pipelined.
const PIPELINED_SLOTS: u64 = 4;

/// An instruction's effects, with the figures of its class in slots.
#[derive(Clone, Copy)]
pub struct Timing {
    pub effects: Effects,
    unit: usize,
    latency: u64,
    busy: u64,
    late_by: u64,
    /// Whether plain arithmetic gets its result a cycle sooner than others do, and whether it is such arithmetic.
    forwards: bool,
    is_plain: bool,
    /// How long a load into a float register keeps the float pipe from issuing.
    blocks_floats: u64,
    queue: usize,
}

fn class(core: &Core, name: &str) -> Sched {
    core.class(name).unwrap_or_else(|| panic!("the core has no class {name}"))
}

impl Timing {
    pub fn new(effects: Effects, core: &Core) -> Self {
        let Sched { unit, latency, busy, late_by, .. } = class(core, effects.class);
        let (width, busy) = (u64::from(core.issue_width), u64::from(busy));
        let is_load = effects.class.starts_with("Load");
        Self {
            effects,
            unit,
            latency: u64::from(latency) * width,
            // The clock itself limits what has a pipe for every slot.
            busy: if effects.class == "Alu" { 0 } else { busy },
            late_by: u64::from(late_by) * width,
            forwards: is_load || effects.class.starts_with("Mul"),
            is_plain: effects.class == "Alu",
            blocks_floats: if !(is_load && effects.writes_float()) {
                0
            } else if busy > width {
                busy
            } else {
                1
            },
            queue: if effects.access.is_some() {
                1
            } else if effects.class.starts_with("Float") {
                2
            } else {
                0
            },
        }
    }
}

pub struct Pipeline<'a> {
    core: &'a Core,
    width: u64,
    /// When the last instruction issued, or on a core that is out of order, entered the window.
    pub now: u64,
    pub caches: Caches<'a>,
    /// When each register's value is there, for any reader and for plain arithmetic.
    ready: [[u64; REGISTERS]; 2],
    unit_free: Vec<u64>,
    float_unit: usize,
    window: Window,
}

/// What only a core that is out of order has.
struct Window {
    /// When each of the last instructions retires; a ring, of which `oldest` is overwritten next.
    retirements: Vec<u64>,
    oldest: usize,
    last_retirement: u64,
    /// When each instruction that waits in the queues for ints, memory and floats issues.
    queues: [Vec<u64>; 3],
    /// For each unit, a ring of the cycles that are taken.
    booked: Vec<[u64; BOOKINGS]>,
    /// Words that were stored lately, and when a load can have them.
    stores: [(u64, u64); STORES],
}

impl<'a> Pipeline<'a> {
    pub fn new(core: &'a Core) -> Self {
        let window = Window {
            retirements: vec![0; core.window as usize],
            oldest: 0,
            last_retirement: 0,
            queues: Default::default(),
            booked: vec![[0; BOOKINGS]; core.units.len()],
            stores: [(0, 0); STORES],
        };
        Self {
            core,
            width: core.issue_width.into(),
            now: 0,
            caches: Caches::new(core),
            ready: [[0; REGISTERS]; 2],
            unit_free: vec![0; core.units.len()],
            float_unit: class(core, "FloatArith").unit,
            window,
        }
    }

    /// The time up to which all is done. Each instruction is charged for how far it moves this.
    pub fn clock(&self) -> u64 {
        self.now.max(self.window.last_retirement)
    }

    /// Takes back the instructions since `time`.
    pub fn rewind(&mut self, time: u64) {
        self.now = time;
        self.ready = [[0; REGISTERS]; 2];
        self.unit_free.fill(0);
    }

    /// Gives the time at which the instruction has executed.
    pub fn issue(&mut self, timing: &Timing, address: u64) -> u64 {
        if self.core.in_order { self.issue_in_order(timing, address) } else { self.issue_out_of_order(timing, address) }
    }

    fn operands_ready(&self, timing: &Timing) -> u64 {
        let ready = |register: u8| self.ready[usize::from(timing.is_plain)][usize::from(register)];
        let Effects { reads: [a, b, c], late, shifted, .. } = timing.effects;
        let shifted = ready(shifted) + self.width;
        ready(a).max(ready(b)).max(ready(c)).max(shifted).max(ready(late).saturating_sub(timing.late_by))
    }

    fn write(&mut self, register: u8, time: u64, sooner_by: u64) {
        if register != NONE {
            self.ready[0][usize::from(register)] = time;
            self.ready[1][usize::from(register)] = time - sooner_by;
        }
    }

    fn issue_in_order(&mut self, timing: &Timing, address: u64) -> u64 {
        let mut time = (self.now + 1).max(self.operands_ready(timing)).max(self.unit_free[timing.unit]);
        if timing.blocks_floats > 0 {
            time = time.max(self.unit_free[self.float_unit]);
            self.unit_free[self.float_unit] = time + timing.blocks_floats;
        }
        let (mut delay, mut blocked) = (0, 0);
        if let Some(access) = timing.effects.access {
            time += self.caches.translation_delay(address);
            let is_store = matches!(access.purpose, Purpose::Store | Purpose::Release);
            match (self.caches.hits(address), access.purpose) {
                (true, Purpose::Load) => delay = self.caches.fill_delay(address, time),
                (true, _) => {}
                (false, Purpose::Prefetch) => time = self.caches.start_fill(address, time),
                (false, _) => delay = self.caches.stall(address, time, is_store),
            }
            if delay > 0 {
                blocked = if is_store { delay } else { delay / u64::from(self.core.misses_in_flight) };
            }
            self.write(timing.effects.advanced, time + u64::from(self.core.write_back_cost) * self.width, 0);
        }
        self.now = time;
        self.unit_free[timing.unit] = time + timing.busy + blocked;
        for register in timing.effects.writes {
            self.write(register, time + timing.latency + delay, if timing.forwards { self.width } else { 0 });
        }
        time
    }

    fn issue_out_of_order(&mut self, timing: &Timing, address: u64) -> u64 {
        self.now = (self.now + 1).max(self.window.retirements[self.window.oldest]);
        self.wait_for_queue(timing.queue);
        let mut time = self.book(timing, self.now.max(self.operands_ready(timing)));
        if time > self.now {
            self.window.queues[timing.queue].push(time);
        }
        if let Some(access) = timing.effects.access {
            let start = if self.caches.hits(address) { time } else { self.caches.start_fill(address, time) };
            let stored = &mut self.window.stores[address as usize / 4 % STORES];
            if access.purpose == Purpose::Store {
                *stored = (address / 4, time + self.width);
                time = start;
            } else if stored.0 == address / 4 {
                time = start.max(stored.1);
            } else {
                time += self.caches.fill_delay(address, time);
            }
        }
        let done = time + timing.latency;
        self.write(timing.effects.writes[0], done, 0);
        let window = &mut self.window;
        window.last_retirement = (window.last_retirement + 1).max(done + RETIRE_CYCLES * self.width);
        window.retirements[window.oldest] = window.last_retirement;
        window.oldest = if window.oldest + 1 == window.retirements.len() { 0 } else { window.oldest + 1 };
        done
    }

    fn wait_for_queue(&mut self, index: usize) {
        let size = [self.core.int_queue, self.core.memory_queue, self.core.float_queue][index];
        let queue = &mut self.window.queues[index];
        if queue.len() >= size as usize {
            self.now = self.now.max(queue.iter().copied().min().unwrap_or(0));
            queue.retain(|&issue| issue > self.now);
        }
    }

    /// Takes the instruction's unit at the first chance from `time` on.
    fn book(&mut self, timing: &Timing, mut time: u64) -> u64 {
        if timing.busy > PIPELINED_SLOTS {
            time = time.max(self.unit_free[timing.unit]);
            self.unit_free[timing.unit] = time + timing.busy;
        } else if timing.busy >= self.width {
            let (booked, mut cycle) = (&mut self.window.booked[timing.unit], time / self.width);
            while booked[cycle as usize % BOOKINGS] == cycle {
                (cycle, time) = (cycle + 1, time + self.width);
            }
            booked[cycle as usize % BOOKINGS] = cycle;
        }
        time
    }
}
