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

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;
    use std::sync::LazyLock;

    /// Every value that the fields N, immr and imms can encode.
    static LOGICAL: LazyLock<BTreeSet<u64>> = LazyLock::new(|| {
        let repeated =
            |size: u32, ones: u32| (0..64).step_by(size as usize).fold(0, |all, at| all | ((1u64 << ones) - 1) << at);
        let runs = [2, 4, 8, 16, 32, 64].into_iter().flat_map(|size| (1..size).map(move |ones| repeated(size, ones)));
        runs.flat_map(|run| (0..64).map(move |by| run.rotate_right(by))).collect()
    });

    #[test]
    fn logical_immediates_and_their_neighbours_are_told_apart() {
        assert_eq!(LOGICAL.len(), 5334);
        for value in LOGICAL.iter().flat_map(|&value| (0..64).map(move |bit| value ^ 1 << bit).chain([value])) {
            assert_eq!(is_logical_immediate(value as i64, 64), LOGICAL.contains(&value), "{value:#x}");
        }
    }

    #[test]
    fn there_are_256_float_immediates() {
        let encodable = |sixteenths: i32, exponent: i32| sixteenths as f32 / 16.0 * 2f32.powi(exponent);
        let all =
            (-3..=4).flat_map(|exponent| (16..32).flat_map(move |n| [encodable(n, exponent), encodable(-n, exponent)]));
        assert!(all.into_iter().all(|float| is_float_immediate((float.to_bits() as i32).into())));
        assert_eq!((i32::MIN..=i32::MAX).step_by(1 << 16).filter(|&bits| is_float_immediate(bits.into())).count(), 256);
    }

    proptest! {
        #[test]
        fn a_narrow_logical_immediate_is_a_wide_one_twice(ones in 0..=32u32, by in 0..32u32, noise in 0..3u32) {
            let value = (((1u64 << ones) - 1) as u32 ^ noise).rotate_left(by);
            let twice = u64::from(value) << 32 | u64::from(value);
            prop_assert_eq!(is_logical_immediate((value as i32).into(), 32), LOGICAL.contains(&twice));
        }

        #[test]
        fn an_add_immediate_is_twelve_bits_in_one_of_two_places(field in -5000..5000i64, shift in 0..14u32) {
            let value = field << shift;
            prop_assert_eq!(is_add_immediate(value), (0..4096).any(|field| value == field || value == field << 12));
        }
    }
}
