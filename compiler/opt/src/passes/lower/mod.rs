//! Passes that bring the IR down to what the target executes well.

pub mod addresses;
pub mod branches;
pub mod carried_remainders;
pub mod differences;
pub mod division;
pub mod kept_reciprocals;
pub mod legalize;
pub mod old_values;
pub mod products;
pub mod range_checks;
pub mod remainders;
pub mod short_fills;
pub mod tables;
