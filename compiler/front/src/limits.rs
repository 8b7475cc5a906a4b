//! The stated limits on a program. Below them the front end needs near-linear time and at most [`STACK_SIZE`], and a
//! compilation without optimization fits in 1 GB.

/// The largest source file.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// The deepest nesting of brackets and statements. Flat operator and `else if` chains do not count.
pub(crate) const MAX_NESTING: usize = 10_000;

/// The most tokens of one function, and of all that is outside functions. See `syntax/length.rs` for what counts.
pub(crate) const MAX_FUNCTION_TOKENS: usize = 2_000_000;

/// The most tokens of a program.
pub(crate) const MAX_PROGRAM_TOKENS: usize = 7_000_000;

/// The most IR, in the units of `lower/size.rs`.
pub(crate) const MAX_CODE_SIZE: usize = 4_200_000;

/// How many times the largest function counts. The back end takes one at a time, and needs that much more room for it.
pub(crate) const LARGEST_FUNCTION_WEIGHT: usize = 6;

/// The most values that may meet at the joins of one function, or cross its loops, before its scalars go to memory.
pub(crate) const MAX_MERGES: usize = 1 << 18;

/// The globals together, the locals of one function, and any one tensor must each stay below this many bytes.
pub(crate) const STORAGE_LIMIT: u64 = 2 << 30;

/// The most dimensions of a tensor. Every operand carries its shape, so this keeps checking linear.
pub(crate) const MAX_TENSOR_RANK: usize = 64;

/// From this size on, a file's outline is held to the limit on storage before the file is parsed.
pub(crate) const LARGE_SOURCE_BYTES: usize = 256 << 10;

/// How much source text, without comments and white space, may be checked again for the sake of tensor shapes.
pub(crate) const MAX_INSTANTIATED_BYTES: usize = 8 << 20;

/// How many elements the operands of tensor expressions that are worked out at compile time may have in all. That is
/// as many as the largest source file can list.
pub(crate) const MAX_CONSTANT_ELEMENTS: u64 = 1 << 23;

/// How many operations on elements those expressions may take in all.
pub(crate) const MAX_CONSTANT_OPERATIONS: u64 = 1 << 26;

/// The stack that a thread needs to run the front end on the deepest program.
pub const STACK_SIZE: usize = 512 << 20;
