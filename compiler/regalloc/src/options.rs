//! What the client can choose about an allocation.

/// The ways to give live ranges their home registers. All other steps are shared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Color,
    Irc,
    LinearScan,
    Greedy,
}

impl Strategy {
    pub const ALL: [Strategy; 4] = [Self::Color, Self::Irc, Self::LinearScan, Self::Greedy];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Color => "color",
            Self::Irc => "irc",
            Self::LinearScan => "linear-scan",
            Self::Greedy => "greedy",
        }
    }
}

/// A step that only improves the code, so that a test can leave it out and see what it gains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Following values through long stretches of blocks. Without it they live in memory, as they
    /// do in a function that exhausts the budget for liveness.
    FarLiveness,
    /// Splitting live ranges around loops and around the blocks that make calls.
    Split,
    /// `color`, `irc`: setting aside the ranges that have fewer neighbours than colours.
    Simplify,
    /// `color`: looking for a perfect colouring in maximum cardinality search order.
    PerfectColoring,
    /// `color`: handing the ranges that found no colour to `greedy`, which evicts and splits for them.
    Repair,
    /// `color`: colouring again with the ranges split around loops beforehand, if the first try is costly.
    SecondTry,
    /// `irc`: coalescing two ranges by Briggs's test.
    Briggs,
    /// `irc`: coalescing a range with a register by George's test.
    George,
    /// `irc`: giving up the moves of a range of low degree, before any range is chosen to spill.
    Freeze,
    /// `irc`: still looking for a colour for a range that was chosen to spill.
    Optimism,
    /// `irc`: rewriting the spilled ranges, and colouring again.
    Repeat,
    /// `linear-scan`: lending the register of an inactive range.
    Holes,
    /// `linear-scan`: taking a register that is free for only the first part of a range.
    PartialFit,
    /// `linear-scan`: moving a cut out of loops.
    CutOutsideLoops,
    /// `linear-scan`, `greedy`: taking a register from lighter ranges.
    Evict,
    /// `linear-scan`, `greedy`: giving what has lost its register another turn.
    Requeue,
    /// `greedy`: taking long ranges first, and those within one block in the order of their starts.
    Priority,
    /// `greedy`: letting all other ranges choose before one is split.
    Wait,
    /// `greedy`: cutting a heavier range around a block in which it is idle.
    MakeRoom,
    /// `greedy`: splitting around the loops that use a range.
    LoopSplit,
    /// `greedy`: splitting around the region in which some register is free.
    RegionSplit,
    /// `greedy`: splitting around the occurrences in each block.
    BlockSplit,
    /// `greedy`: splitting at the widest gap between the occurrences in one block.
    LocalSplit,
    /// `greedy`: trying the ranges without a home once more at the end.
    LastChance,
    /// Keeping a rented register beyond one instruction.
    Leases,
    /// Giving up preserved registers that are not worth saving.
    CallContext,
    /// Recolouring to remove the moves that remain.
    Merge,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub strategy: Strategy,
    /// Whether to fill [`Allocation::graph`](crate::Allocation::graph).
    pub graph: bool,
    /// Whether to fill [`Allocation::explanation`](crate::Allocation::explanation), and note each edit's reason.
    pub explain: bool,
    pub without: Vec<Step>,
}

impl Options {
    pub(crate) fn runs(&self, step: Step) -> bool {
        !self.without.contains(&step)
    }
}
