//! Facts about the program. Each analysis is a snapshot, and changes nothing.

mod call_graph;
mod counted;
pub mod dependence;
mod effects;
mod epochs;
mod evolution;
mod interval;
mod known_bits;
mod linear;
mod memory;
mod ownership;
mod predictability;
mod ranges;
mod speculation;

pub use call_graph::CallGraph;
pub use counted::Counted;
pub use effects::{Effects, Objects, Summary};
pub use epochs::Epochs;
pub use evolution::{Counter, Evolution};
pub use interval::Interval;
pub use known_bits::KnownBits;
pub use linear::{Address, Linear};
pub use memory::{Alias, Location, Memory};
pub use ownership::Section;
pub use predictability::follows_data;
pub use ranges::Ranges;
pub use speculation::{Speculation, is_covered_by};
