//! What the optimizer knows about a target: costs and capabilities, never its name.

/// Costs are latencies in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// Registers free for allocation. Vectors share the float registers.
    pub int_registers: u32,
    pub float_registers: u32,
    pub vectors: bool,
    pub cores: u32,
    /// Whether latencies must be hidden by unrolling and scheduling.
    pub in_order: bool,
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
    /// The largest constant offset that any load or store takes.
    pub max_offset: u32,
    pub multiply_cost: u32,
    pub divide_cost: u32,
    pub mispredict_cost: u32,
    pub l1_bytes: u32,
    pub l2_bytes: u32,
    pub line_bytes: u32,
}

impl Machine {
    /// An in-order dual core with vectors and rich addressing, such as the Cortex-A53.
    pub const VECTOR_DUAL_CORE: Machine = Machine {
        int_registers: 28,
        float_registers: 32,
        vectors: true,
        cores: 2,
        in_order: true,
        select: true,
        bit_counting: true,
        indexed_addressing: true,
        post_increment: true,
        widening_multiply: true,
        max_offset: 4095,
        multiply_cost: 3,
        divide_cost: 10,
        mispredict_cost: 8,
        l1_bytes: 32 << 10,
        l2_bytes: 1 << 20,
        line_bytes: 64,
    };

    /// One out-of-order core with a minimal instruction set, such as BOOM.
    pub const SCALAR_SINGLE_CORE: Machine = Machine {
        int_registers: 26,
        float_registers: 32,
        vectors: false,
        cores: 1,
        in_order: false,
        select: false,
        bit_counting: false,
        indexed_addressing: false,
        post_increment: false,
        widening_multiply: false,
        max_offset: 2047,
        multiply_cost: 3,
        divide_cost: 22,
        mispredict_cost: 11,
        l1_bytes: 16 << 10,
        l2_bytes: 512 << 10,
        line_bytes: 64,
    };
}
