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
    /// Looking for a perfect colouring before colouring by cost over degree.
    PerfectColoring,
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
    pub without: Option<Step>,
}

impl Options {
    pub(crate) fn runs(&self, step: Step) -> bool {
        self.without != Some(step)
    }
}
