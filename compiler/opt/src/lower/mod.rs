//! Passes that bring the IR down to what the target executes well.

pub mod legalize;
