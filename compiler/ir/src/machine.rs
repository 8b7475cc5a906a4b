//! What the optimizer knows about a target: costs and capabilities, never its name.
//!
//! No figure is written here. The back end generates a [`Machine`] from each target's `.td` files, where `target.td`
//! explains the fields, and the driver hands it to the optimizer.

use crate::{Callee, Lib, Op, Type};

/// What one operation costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The cycles until its result can be used.
    pub latency: u32,
    /// The issue slots that it takes, or for which it blocks its unit. A plain addition takes one, and a cycle has
    /// [`Machine::issue_width`].
    pub slots: u32,
}

/// A field whose name ends in `cost` is in cycles.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Registers free for allocation. Vectors share the float registers.
    pub int_registers: u32,
    pub float_registers: u32,
    pub vectors: bool,
    /// One instruction selects ints or floats. Otherwise an int select is mask arithmetic, and floats need a branch.
    pub select: bool,
    /// `popcount` and `clz` can be selected.
    pub bit_counting: bool,
    /// An address may be a register plus a scaled register.
    pub indexed_addressing: bool,
    /// A load or store can step its pointer for free.
    pub post_increment: bool,
    /// A 32 x 32 -> 64 bit multiply is cheaper than the upper half of a 64 x 64 bit one.
    pub widening_multiply: bool,
    /// An instruction starts to fill a line of the cache, without waiting for it and without ever faulting.
    pub prefetch: bool,
    /// The largest constant offset that any load or store takes.
    pub max_offset: u32,

    pub cores: u32,
    /// Instructions a cycle.
    pub issue_width: u32,
    /// Whether latencies must be hidden by unrolling and scheduling.
    pub in_order: bool,
    pub mispredict_cost: u32,
    /// How many recent branches help to predict an indirect jump. With none, it is predicted to go where it last went.
    pub target_history: u32,
    /// A call and its return, with the usual moves and saves, but without the callee's work.
    pub call_cost: u32,

    pub l1_bytes: u32,
    pub l1_ways: u32,
    pub l2_bytes: u32,
    pub line_bytes: u32,
    /// A miss that the second level serves, and one that memory does.
    pub l2_cost: u32,
    pub memory_cost: u32,
    /// One line of a stream from memory, however well its latency is hidden.
    pub line_cost: u32,
    pub misses_in_flight: u32,
    /// How many streams the hardware prefetches, and their longest stride.
    pub prefetched_streams: u32,
    pub prefetch_stride_lines: u32,
    pub page_bytes: u32,
    pub first_touch_cost: u32,

    /// The table behind [`Machine::cost`].
    pub prices: fn(Op, Type) -> Cost,
}

impl Machine {
    /// The cost of the instructions that an operation usually becomes, with its operands in registers and its data in
    /// the first-level cache. `ty` is the type of its result, or for a store that of the stored value.
    ///
    /// So a division is priced by the divider, and an address as if no access absorbed it. An operation for which the
    /// target has no instructions costs as much as a call.
    pub fn cost(&self, op: Op, ty: Type) -> Cost {
        let emits_nothing = op.is_leaf() || matches!(op, Op::Phi | Op::Call(Callee::Lib(Lib::Undefine | Lib::Own)));
        match op {
            _ if emits_nothing => Cost::default(),
            Op::Call(Callee::Lib(lib)) if lib.is_intrinsic() => (self.prices)(Op::Load, ty),
            _ => (self.prices)(op, ty),
        }
    }
}
