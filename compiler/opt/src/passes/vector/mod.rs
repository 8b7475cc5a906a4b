//! Vectorization, for any machine that has vectors of `LANES` words.
//!
//! `innermost` takes a loop through these steps:
//!
//! 1. `flatten` makes a `body` of one iteration: straight-line code, in a block that is not part of the program.
//! 2. `reduction` and `search` take the values that each lane can accumulate by itself.
//! 3. `loops::Dependences` orders the memory accesses, and lists what only a guard can show.
//! 4. `order` sorts the instructions, and `plan` gives each a form: one scalar, a vector, or a scalar for each lane.
//! 5. `group` writes a trial loop, which `estimate` weighs against the scalar one.
//! 6. `skeleton` puts the vector loops ahead of the scalar loop, which stays for whatever they leave.
//!
//! `outer` vectorizes a loop around its inner loops instead, and `slp` code without a loop. `incumbent` turns a recurrence
//! through memory into one that step 2 knows.

mod body;
mod estimate;
mod flatten;
mod group;
pub mod incumbent;
pub mod innermost;
mod operands;
mod order;
pub mod outer;
mod plan;
mod reduction;
mod search;
mod segments;
mod skeleton;
pub mod slp;
