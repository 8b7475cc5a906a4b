//! Which constants AArch64 can encode, and its condition codes. The `.td` files call these.

/// Twelve bits, shifted left by twelve or not.
pub fn is_add_immediate(value: i64) -> bool {
    value & !0xfff == 0 || value & !0xfff000 == 0
}

/// Whether the low `bits` of `value` repeat an element that is one rotated run of ones.
pub fn is_logical_immediate(value: i64, bits: u32) -> bool {
    let pattern = if bits == 32 { u64::from(value as u32) * 0x1_0000_0001 } else { value as u64 };
    let period = [2, 4, 8, 16, 32].into_iter().find(|&period| pattern.rotate_left(period) == pattern).unwrap_or(64);
    // One run has two edges in each period.
    (pattern ^ pattern.rotate_left(1)).count_ones() == 2 * 64 / period
}

/// Whether `fmov` has the float with these bits: a sign, an exponent from -3 to 4, and four bits of fraction.
pub fn is_float_immediate(bits: i64) -> bool {
    bits & 0x7ffff == 0 && (124..=131).contains(&(bits >> 23 & 0xff))
}

pub const CONDITION_NAMES: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

/// The condition code for each predicate of the selection graph. Those of floats are false on a NaN, except `ne`.
pub fn condition_of(predicate: i64) -> i64 {
    const CODES: [&str; 16] =
        ["eq", "ne", "lt", "ge", "gt", "le", "lo", "hs", "hi", "ls", "eq", "ne", "mi", "ls", "gt", "ge"];
    CONDITION_NAMES.iter().position(|&name| name == CODES[predicate as usize]).expect("each code has a name") as i64
}

/// Values of the flags N, Z, C and V under which `condition` holds.
pub fn flags_satisfying(condition: i64) -> i64 {
    match CONDITION_NAMES[condition as usize] {
        "mi" | "lt" => 0b1000,
        "eq" | "le" => 0b0100,
        "hs" | "hi" => 0b0010,
        "vs" => 0b0001,
        _ => 0,
    }
}
