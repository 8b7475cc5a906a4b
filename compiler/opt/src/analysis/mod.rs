//! Facts about the program that need no loop in canonical form. Each analysis is a snapshot.

mod address;
mod call_graph;
mod contention;
mod crossings;
mod dependents;
mod effects;
mod epochs;
mod extent;
mod families;
mod heat;
mod memory;
mod ownership;
mod ranges;
mod residues;
mod trace;
mod weights;

pub use self::{
    address::*, call_graph::*, contention::*, crossings::*, dependents::*, effects::*, epochs::*, extent::*,
    families::*, heat::*, memory::*, ownership::*, ranges::*, residues::*, trace::*, weights::*,
};
