//! The flags that steer a compilation, which every compiling command shares.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use sysyc_regalloc::Strategy;

use crate::Target;

const LOOKING: &str = "Looking inside";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OptLevel {
    #[value(name = "0")]
    None,
    /// The contest's -O1 asks for everything, so there is no level between.
    #[value(name = "2", aliases = ["1", "3"])]
    Full,
}

impl OptLevel {
    pub fn optimizes(self) -> bool {
        self == Self::Full
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Feature {
    VerboseAsm,
}

#[derive(Args)]
pub struct Options {
    /// The machine to compile for
    #[arg(long, default_value = "aarch64")]
    pub target: Target,
    /// 0 for no optimization; 1, 2 and 3 all mean full optimization
    #[arg(short = 'O', value_name = "LEVEL", default_value = "0", hide_possible_values = true)]
    pub level: OptLevel,
    /// Describe lines and variables for a debugger; at -O0, keep every variable in memory
    #[arg(short = 'g')]
    pub debug_lines: bool,
    /// -fverbose-asm puts source lines beside the assembly
    #[arg(short = 'f', value_name = "FEATURE", hide_possible_values = true)]
    pub features: Vec<Feature>,
    /// Print no warnings
    #[arg(short = 'w')]
    pub no_warnings: bool,
    /// The most cores that the program may use; only AArch64 uses a second
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    pub threads: u32,
    /// How registers are assigned
    #[arg(long, value_name = "STRATEGY", default_value = Strategy::default().name(), value_parser = strategies())]
    pub regalloc: Strategy,

    /// Say for each source loop what was done, or why not
    #[arg(long, help_heading = LOOKING)]
    pub remarks: bool,
    /// Print each function's register allocation figures
    #[arg(long, help_heading = LOOKING)]
    pub stats: bool,
    /// Verify the IR after every pass that changes it, and prove each back-end stage after selection
    #[arg(long, help_heading = LOOKING)]
    pub verify: bool,
    /// Print the IR before these passes, or before `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = LOOKING)]
    pub print_before: Vec<String>,
    /// Print the IR after these passes, or after `all` that change it
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = LOOKING)]
    pub print_after: Vec<String>,
    /// Leave these passes out
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = LOOKING)]
    pub disable: Vec<String>,
    /// Run these passes, or `none`, instead of the usual ones
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = LOOKING)]
    pub passes: Option<Vec<String>>,
    /// Print the time that each stage takes
    #[arg(long, help_heading = LOOKING)]
    pub time_passes: bool,
    /// Write how often each pass ran and changed something, as tab-separated lines
    #[arg(long, value_name = "FILE", help_heading = LOOKING)]
    pub pass_stats: Option<PathBuf>,

    /// For testing: allocate from only this many registers of each class
    #[arg(long, value_name = "N", hide = true)]
    pub max_registers: Option<usize>,
    /// For testing: use vectors and threads wherever they are legal, even where they do not pay
    #[arg(long, hide = true)]
    pub min_thresholds: bool,
}

fn strategies() -> impl TypedValueParser<Value = Strategy> {
    let named = |name: String| Strategy::ALL.into_iter().find(|strategy| strategy.name() == name).unwrap_or_default();
    PossibleValuesParser::new(Strategy::ALL.map(Strategy::name)).map(named)
}
