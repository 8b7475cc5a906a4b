//! Walks the program along its trace. Each thread has a core and a clock of its own; the clocks meet where one thread
//! waits for another.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_codegen::Core;

use super::Estimate;
use super::pipeline::{Pipeline, Timing};
use super::predictor::Predictor;
use crate::counts::{START_TIMER, STOP_TIMER};
use crate::decode::Kind;
use crate::effects::{Effects, Purpose};
use crate::{Cost, Program};

/// Linux's numbers for the system calls at which threads meet, and rough figures for them in cycles.
const CLONES: [u16; 2] = [220, 435];
const FUTEX: u16 = 98;
const CLONE_CYCLES: u64 = 30_000;
const FUTEX_CYCLES: u64 = 2_000;
/// From one core's store to the other's load.
const HAND_OFF_CYCLES: u64 = 60;
/// Two acquiring loads at most this many instructions apart are turns of one wait.
const WAIT_LOOP_LENGTH: u64 = 40;

/// What is known of an instruction before it runs.
struct Step {
    timing: Timing,
    ends_block: bool,
    /// Whether measuring starts or stops here.
    switch: Option<bool>,
}

struct Thread<'a> {
    id: u32,
    pipeline: Pipeline<'a>,
    predictor: Predictor,
    /// The instruction that ran last, and when it had executed.
    last: Option<(usize, u64)>,
    /// The instruction whose address is the next word of the trace. If there is none, that word starts a block.
    awaiting: Option<usize>,
    executed: u64,
    /// The clock and `executed` at the last acquiring load.
    last_acquire: Option<(u64, u64)>,
    is_in_futex: bool,
}

/// What the threads share.
struct World<'a> {
    program: &'a Program,
    core: &'a Core,
    steps: Vec<Step>,
    /// The index of the instruction at every second byte of the code.
    indices: Vec<u32>,
    is_measuring: bool,
    touched_pages: FxHashSet<u64>,
    /// When each word was last released, and by which thread.
    releases: FxHashMap<u64, (u64, u32)>,
    /// The latest clock of any thread at a system call.
    kernel_clock: u64,
    /// For each instruction, the slots, misses and mispredictions of the main thread, and the slots charged in all.
    charges: Vec<[u64; 3]>,
    charged: u64,
    main_thread: Option<u32>,
}

pub struct Replay<'a> {
    world: World<'a>,
    threads: Vec<Thread<'a>>,
}

impl<'a> Replay<'a> {
    pub fn new(program: &'a Program, leaders: &[bool], core: &'a Core, is_timed: bool) -> Self {
        let address_of = |name| program.image.exported.get(name).copied();
        let start = address_of(if is_timed { START_TIMER } else { "main" });
        let stops = [address_of("exit"), address_of(STOP_TIMER).filter(|_| is_timed)];
        let text = &program.image.text;
        let mut indices = vec![0; (text.end - text.start).div_ceil(2) as usize];
        let mut steps = Vec::new();
        for (index, instruction) in program.instructions.iter().enumerate() {
            indices[(instruction.address - text.start) as usize / 2] = index as u32;
            let here = Some(instruction.address);
            steps.push(Step {
                timing: Timing::new(Effects::of(program.isa(), instruction.word), core),
                ends_block: leaders.get(index + 1).is_none_or(|&is_leader| is_leader),
                switch: (here == start || stops.contains(&here)).then_some(here == start),
            });
        }
        let world = World {
            program,
            core,
            charges: vec![[0; 3]; steps.len()],
            steps,
            indices,
            is_measuring: false,
            touched_pages: FxHashSet::default(),
            releases: FxHashMap::default(),
            kernel_clock: 0,
            charged: 0,
            main_thread: None,
        };
        Self { world, threads: Vec::new() }
    }

    /// Plays what a thread did up to a system call, or up to some other point if that is zero.
    pub fn chunk(&mut self, id: u32, words: impl Iterator<Item = u64>, system_call: u16) {
        let world = &mut self.world;
        world.main_thread.get_or_insert(id);
        let known = self.threads.iter().position(|thread| thread.id == id).unwrap_or_else(|| {
            self.threads.push(Thread::new(id, world));
            self.threads.len() - 1
        });
        let thread = &mut self.threads[known];
        if std::mem::take(&mut thread.is_in_futex) {
            thread.pipeline.now = thread.pipeline.now.max(world.kernel_clock);
        }
        words.for_each(|word| thread.take(word, world));
        if world.is_measuring && (system_call == FUTEX || CLONES.contains(&system_call)) {
            thread.is_in_futex = system_call == FUTEX;
            thread.pipeline.now += world.slots(if thread.is_in_futex { FUTEX_CYCLES } else { CLONE_CYCLES });
            thread.last_acquire = None;
        }
        if system_call != 0 {
            world.kernel_clock = world.kernel_clock.max(thread.pipeline.now);
        }
    }

    pub fn finish(self) -> Estimate {
        let width = f64::from(self.world.core.issue_width);
        let cost = |[slots, misses, mispredictions]: [u64; 3]| Cost {
            instructions: 0,
            cycles: slots as f64 / width,
            misses,
            mispredictions,
        };
        Estimate { costs: self.world.charges.into_iter().map(cost).collect(), threads: self.threads.len() }
    }
}

impl World<'_> {
    fn slots(&self, cycles: u64) -> u64 {
        cycles * u64::from(self.core.issue_width)
    }
}

impl<'a> Thread<'a> {
    fn new(id: u32, world: &World<'a>) -> Self {
        let mut pipeline = Pipeline::new(world.core);
        pipeline.now = world.kernel_clock;
        let predictor = Predictor::new(world.core);
        Self {
            id,
            pipeline,
            predictor,
            last: None,
            awaiting: None,
            executed: 0,
            last_acquire: None,
            is_in_futex: false,
        }
    }

    /// Runs as far as this word of the trace allows.
    fn take(&mut self, word: u64, world: &mut World) {
        let mut index = match self.awaiting.take() {
            Some(index) => {
                self.access(index, word, world);
                if world.steps[index].ends_block {
                    return;
                }
                index + 1
            }
            None => {
                let offset = word.wrapping_sub(world.program.image.text.start) as usize;
                let Some(&index) = world.indices.get(offset / 2) else { return };
                self.enter(index as usize, word, world);
                index as usize
            }
        };
        while world.steps[index].timing.effects.access.is_none() {
            self.execute(index, 0, world);
            if world.steps[index].ends_block {
                return;
            }
            index += 1;
        }
        self.awaiting = Some(index);
    }

    /// Only now is it known where the last block's branch went.
    fn enter(&mut self, index: usize, address: u64, world: &mut World) {
        world.is_measuring = world.steps[index].switch.unwrap_or(world.is_measuring);
        let Some((last, done)) = self.last.take().filter(|_| world.is_measuring) else { return };
        let is_taken = index != last + 1;
        let is_mispredicted = match world.program.instructions[last].kind {
            Kind::Branch { .. } => self.predictor.misses_branch(last, is_taken),
            Kind::Indirect { base, .. } if base != world.program.isa().link_register() => {
                self.predictor.misses_jump(last, index)
            }
            _ => false,
        };
        if is_mispredicted {
            self.pipeline.now = done + world.slots(world.core.mispredict_cost.into());
        } else {
            // Nothing after a taken branch is fetched with it.
            self.pipeline.now += u64::from(is_taken);
        }
        self.charge(last, [0, is_mispredicted.into()], world);
        self.pipeline.now += self.pipeline.caches.fetch_delay(address);
    }

    fn access(&mut self, index: usize, base: u64, world: &mut World) {
        let Some(access) = world.steps[index].timing.effects.access else { return };
        let address = base.wrapping_add_signed(access.offset.into());
        let may_fault = world.core.first_touch_cost > 0 && access.purpose != Purpose::Prefetch;
        let is_first_touch = may_fault && world.touched_pages.insert(address >> world.core.page_bytes.ilog2());
        if !world.is_measuring {
            return;
        }
        if is_first_touch {
            self.pipeline.now += world.slots(world.core.first_touch_cost.into());
        }
        if access.purpose == Purpose::Acquire {
            self.acquire(address, world);
        }
        self.execute(index, address, world);
        if access.purpose == Purpose::Release {
            world.releases.insert(address, (self.pipeline.now, self.id));
            self.last_acquire = None;
        }
    }

    /// How often a wait turns depends on the host, so the turns are taken back. The wait ends when the word arrives.
    fn acquire(&mut self, address: u64, world: &World) {
        if let Some((then, _)) = self.last_acquire.filter(|&(_, executed)| self.executed - executed <= WAIT_LOOP_LENGTH)
        {
            self.pipeline.rewind(then);
        }
        if let Some(&(released, _)) = world.releases.get(&address).filter(|&&(_, by)| by != self.id) {
            self.pipeline.now = self.pipeline.now.max(released + world.slots(HAND_OFF_CYCLES));
        }
        self.last_acquire = Some((self.pipeline.now, self.executed));
    }

    fn execute(&mut self, index: usize, address: u64, world: &mut World) {
        if world.is_measuring {
            let misses = self.pipeline.caches.misses;
            self.last = Some((index, self.pipeline.issue(&world.steps[index].timing, address)));
            self.executed += 1;
            self.charge(index, [self.pipeline.caches.misses - misses, 0], world);
        }
    }

    fn charge(&self, index: usize, [misses, mispredictions]: [u64; 2], world: &mut World) {
        if world.main_thread == Some(self.id) {
            let slots = self.pipeline.clock().saturating_sub(world.charged);
            world.charged += slots;
            let [a, b, c] = world.charges[index];
            world.charges[index] = [a + slots, b + misses, c + mispredictions];
        }
    }
}
