//! How RISC-V splits a constant. The `.td` files call this.

/// The low twelve bits, sign-extended, as an instruction would add them.
pub fn low_part(value: i64) -> i64 {
    value << 52 >> 52
}
