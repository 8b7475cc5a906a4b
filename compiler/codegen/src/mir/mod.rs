//! The machine IR: a target's instructions in blocks, over virtual and then physical registers.
//!
//! Until allocation it is in SSA form, with one exception: the register of a phi is written by the parallel copy that
//! ends each predecessor. No edge is critical. A block ends in one terminator, and falls through to nothing: only the
//! emitter drops a jump to the next block.

mod frame;
mod function;
mod inst;
mod memory;
mod operand;
mod print;
mod verify;

pub use frame::{Frame, Placement, align};
pub use function::{Block, BlockId, Function, JumpTable, Loop, Names};
pub use inst::Inst;
pub use memory::{Memory, Object};
pub use operand::{Opcode, Operand, Reg, Slot, Symbol};
pub use print::{lines, print};
pub use verify::verify;
