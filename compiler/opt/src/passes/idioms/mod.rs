//! Passes that compute less: they skip iterations, and replace loops by formulas.

pub mod bits;
pub mod closed;
pub mod evaluate;
pub mod first_round;
pub mod invariant_loops;
pub mod modular_product;
pub mod power_tables;
pub mod rounds;
pub mod tabulate;
