//! Looks into a linked program, whichever compiler wrote its assembly.
//!
//! | module | job |
//! |---|---|
//! | `listing`, `image`, `program` | the assembly text, the executable, and which address came of which line |
//! | `decode` | what an instruction does to the control flow |
//! | `effects` | what it reads, writes and occupies |
//! | `shadow` | a copy of the code with counters and checks between its instructions |
//! | `counts`, `abi` | what the copy found |
//! | `cycles` | its trace, played on a model of the core |
//! | `crash` | where a program died |
//! | `profile`, `loops` | costs by function, loop and line |
//!
//! Nothing here starts a process: the caller links and runs.

pub mod abi;
pub mod counts;
pub mod crash;
pub mod cycles;
mod decode;
mod effects;
mod image;
mod listing;
mod loops;
mod profile;
mod program;
mod record;
mod shadow;

pub use decode::Isa;
pub use listing::{Line, Listing};
pub use profile::{Cost, LoopCost, Profile};
pub use program::{Place, Program};

/// C source that must be linked into a program before it is counted or checked.
pub const SUPPORT: &str = include_str!("support.c");

/// The error says why a program cannot be looked into.
pub type Result<T> = std::result::Result<T, String>;
