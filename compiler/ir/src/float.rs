//! C's decimal and hexadecimal notations for floats.

/// Reads a float as `strtof` does, rounding once. The whole text must be one number.
pub fn parse(text: &str) -> Option<f32> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let Some(hex) = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) else { return text.parse().ok() };
    parse_hex(hex).map(|magnitude| if text.starts_with('-') { -magnitude } else { magnitude })
}

fn parse_hex(text: &str) -> Option<f32> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // As a float, so that any number of digits saturates.
    let mut exponent = exponent.parse::<f64>().ok()? - 4.0 * fraction.len() as f64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 48 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A sticky bit keeps the double exact, so that the last step is the only rounding.
            mantissa |= u64::from(digit != 0);
            exponent += 4.0;
        }
    }
    Some((mantissa as f64 * 2f64.powi(exponent.clamp(-400.0, 400.0) as i32)) as f32)
}

/// Writes a finite, non-negative number as `printf("%a")` does, with as many digits as it needs unless told.
pub(crate) fn hex(value: f64, precision: Option<usize>) -> String {
    const DIGITS: usize = 13;
    let bits = value.to_bits();
    let (mut mantissa, exponent) =
        if bits == 0 { (0, 0) } else { (1 << 52 | bits & ((1 << 52) - 1), (bits >> 52) as i64 - 1023) };
    if let Some(kept) = precision.filter(|&kept| kept < DIGITS) {
        let dropped = 4 * (DIGITS - kept);
        let odd = mantissa >> dropped & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped << dropped;
    }
    let digits = format!("{:013x}", mantissa & ((1u64 << 52) - 1));
    let fraction = format!("{:0<1$}", digits.trim_end_matches('0'), precision.unwrap_or(0));
    format!("0x{}{}{fraction}p{exponent:+}", mantissa >> 52, if fraction.is_empty() { "" } else { "." })
}
