//! Steps that improve the homes, whichever strategy chose them.

mod call_context;
mod cycles;
mod merge;
mod spread;

pub use call_context::release_saved_registers;
pub use cycles::open_cycles;
pub use merge::merge_moves;
pub use spread::spread_temporaries;
