//! The model of a processor, generated from its `.td` file, and a simulation of its pipeline. The scheduler goes by it,
//! and so can whatever else estimates time.
//!
//! Time is counted in issue slots, of which a cycle has [`Core::issue_width`]. An instruction issues in the first slot
//! in which its operands are ready, its unit is free, and all before it have issued.
//!
//! ```
//! use sysyc_codegen::{Pipeline, Target};
//!
//! let core = Target::AArch64.core();
//! let (divide, add) = (core.class("Div32").unwrap(), core.class("Alu").unwrap());
//! let mut pipeline = Pipeline::new(core);
//! let quotient = pipeline.issue(divide, 0) + core.delay(divide, add, false);
//! assert_eq!(pipeline.issue(add, 0), 1, "other work goes on beside a division");
//! assert_eq!(pipeline.earliest(divide, 0), divide.busy, "another division waits for the divider");
//! assert_eq!(pipeline.issue(add, quotient), core.issue_width * divide.latency, "a user waits for the result");
//! ```

/// A processor. A field whose name ends in `cost` is in cycles, and what the core does not have is 0.
#[derive(Debug)]
pub struct Core {
    /// The names of its execution units.
    pub units: &'static [&'static str],
    /// The scheduling classes, by their names in the `.td` file.
    pub classes: &'static [(&'static str, Sched)],
    /// Instructions a cycle.
    pub issue_width: u32,
    pub in_order: bool,
    /// Out of order: the instructions in flight, and how many of each kind can wait for their operands.
    pub window: u32,
    pub int_queue: u32,
    pub memory_queue: u32,
    pub float_queue: u32,
    /// Until a base register that an access steps can be used.
    pub write_back_cost: u32,
    pub mispredict_cost: u32,
    /// The predictor's counters, and how many recent outcomes choose one of them, or an indirect jump's target.
    pub branch_counters: u32,
    pub branch_history: u32,
    pub target_history: u32,
    /// In bytes.
    pub loop_alignment: u32,

    pub l1i_bytes: u32,
    pub l1i_ways: u32,
    pub l1_bytes: u32,
    pub l1_ways: u32,
    pub l2_bytes: u32,
    pub l2_ways: u32,
    pub line_bytes: u32,
    /// A miss that the second level serves, one that memory serves, and each line of a stream from memory.
    pub l2_cost: u32,
    pub memory_cost: u32,
    pub line_cost: u32,
    pub misses_in_flight: u32,
    /// How many streams the hardware prefetches, and their longest stride.
    pub prefetched_streams: u32,
    pub prefetch_stride_lines: u32,

    pub page_bytes: u32,
    pub micro_tlb_pages: u32,
    pub tlb_pages: u32,
    pub tlb_miss_cost: u32,
    pub first_touch_cost: u32,
}

/// A scheduling class: how some instructions use the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sched {
    /// An index into [`Core::units`].
    pub unit: usize,
    /// The cycles until the result can be used.
    pub latency: u32,
    /// The slots for which the unit takes no other instruction.
    pub busy: u32,
    /// How many cycles after issue it reads an accumulator or a stored value, or a branch reads the flags.
    pub late_by: u32,
    /// How many cycles before issue it needs a shifted operand.
    pub early_by: u32,
    /// How many cycles sooner the result reaches plain arithmetic, and whether this class is that.
    pub sooner_by: u32,
    pub is_plain: bool,
    /// A second unit that must be free, or else `unit` again, and the slots for which it is held.
    pub also_blocks: usize,
    pub also_busy: u32,
}

impl Core {
    pub fn class(&self, name: &str) -> Option<Sched> {
        self.classes.iter().find(|(known, _)| *known == name).map(|&(_, sched)| sched)
    }

    /// The slots from the issue of `producer` until `consumer` can issue with its result. `is_late` says whether that
    /// is the operand to which [`Sched::late_by`] and [`Sched::early_by`] apply.
    pub fn delay(&self, producer: Sched, consumer: Sched, is_late: bool) -> u32 {
        let ready =
            if consumer.is_plain { producer.latency.saturating_sub(producer.sooner_by) } else { producer.latency };
        self.issue_width * if is_late { (ready + consumer.early_by).saturating_sub(consumer.late_by) } else { ready }
    }
}

/// Issues instructions in order, with every access a hit and every branch foreseen.
#[derive(Clone, Debug)]
pub struct Pipeline<'a> {
    core: &'a Core,
    next_slot: u32,
    unit_free_at: Vec<u32>,
    finished: u32,
}

impl<'a> Pipeline<'a> {
    pub fn new(core: &'a Core) -> Pipeline<'a> {
        Pipeline { core, next_slot: 0, unit_free_at: vec![0; core.units.len()], finished: 0 }
    }

    /// The slot in which an instruction would issue next, if its operands allow it from `operands_at` on.
    pub fn earliest(&self, sched: Sched, operands_at: u32) -> u32 {
        operands_at.max(self.unit_free_at[sched.unit]).max(self.unit_free_at[sched.also_blocks]).max(self.next_slot)
    }

    /// Issues it, and gives that slot.
    pub fn issue(&mut self, sched: Sched, operands_at: u32) -> u32 {
        let at = self.earliest(sched, operands_at);
        self.next_slot = at + 1;
        self.unit_free_at[sched.also_blocks] = at + sched.also_busy;
        self.unit_free_at[sched.unit] = at + sched.busy;
        self.finished = self.finished.max(at + self.core.issue_width * sched.latency);
        at
    }

    /// The slot after the last instruction's.
    pub fn next_slot(&self) -> u32 {
        self.next_slot
    }

    /// The slot in which all results so far are ready.
    pub fn finished(&self) -> u32 {
        self.finished
    }
}
