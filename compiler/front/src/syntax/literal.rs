//! The values of number and string literals. An error is the message that says what is wrong.

use crate::diagnostic::quoted;
use crate::number::Number;

/// Reads a number. `negated` says that a unary minus stands directly before it, which makes 2147483648 valid.
pub(super) fn number(text: &str, negated: bool) -> Result<Number, String> {
    let lower = text.to_ascii_lowercase();
    let value = match lower.strip_prefix("0x") {
        Some("") => Err("has no digits after `0x`"),
        Some(digits) if digits.contains(['.', 'p']) => hex_float(&lower).map(Number::Float),
        Some(digits) => integer(digits, 16, u32::MAX),
        None if lower.contains(['.', 'e']) => lower.parse().map(Number::Float).map_err(|_| malformed(&lower)),
        None if lower.starts_with('0') => integer(&lower, 8, u32::MAX),
        None => integer(&lower, 10, i32::MAX as u32 + u32::from(negated)),
    };
    value.map_err(|problem| format!("{} {problem}", quoted(text)))
}

fn malformed(text: &str) -> &'static str {
    if text.ends_with(['u', 'l', 'f']) { "has a suffix, and SysY's numbers take none" } else { "is not a valid number" }
}

fn integer(digits: &str, radix: u32, largest: u32) -> Result<Number, &'static str> {
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        let decimal = digits.chars().all(|digit| digit.is_ascii_digit());
        return Err(if decimal {
            "is octal, as it starts with 0, and so cannot hold 8 or 9"
        } else {
            malformed(digits)
        });
    }
    let value = u32::from_str_radix(digits, radix).ok().filter(|&value| value <= largest);
    value.map(|value| Number::Int(value as i32)).ok_or("does not fit in an `int`")
}

/// Reads a hexadecimal float, which unlike one in the input needs its exponent.
fn hex_float(text: &str) -> Result<f32, &'static str> {
    let (_, power) = text.split_once('p').ok_or("is a hexadecimal float, and needs an exponent such as `p0`")?;
    let is_integer = power.trim_start_matches(['+', '-']).bytes().all(|digit| digit.is_ascii_digit());
    sysyc_ir::float::parse(text).filter(|_| is_integer).ok_or(malformed(text))
}

/// Reads a string, given with its quotes. If `bytewise`, each character stands for one byte of the file.
pub(super) fn string(text: &str, bytewise: bool) -> Result<Vec<u8>, String> {
    let bytes: Vec<u8> = if bytewise { text.chars().map(|it| it as u8).collect() } else { text.into() };
    let mut rest = &bytes[1..];
    let mut value = Vec::new();
    loop {
        match rest {
            [] | [b'\\'] => return Err("this string is not closed on its line".to_owned()),
            [b'"', ..] => return Ok(value),
            [b'\\', after @ ..] => rest = escape(after, &mut value)?,
            [byte, after @ ..] => {
                value.push(*byte);
                rest = after;
            }
        }
    }
}

/// Appends the value of the escape that starts `text`, after its backslash, and returns what follows it.
fn escape<'t>(text: &'t [u8], value: &mut Vec<u8>) -> Result<&'t [u8], String> {
    let (start, radix, most) = match text[0] {
        b'0'..=b'7' => (0, 8, 3),
        b'x' => (1, 16, usize::MAX),
        b'u' => (1, 16, 4),
        b'U' => (1, 16, 8),
        letter => {
            let known = br#"abfnrtv\'"?"#.iter().position(|&it| it == letter);
            let known = known.ok_or_else(|| format!("`\\{}` is not an escape sequence", letter.escape_ascii()))?;
            value.push(b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[known]);
            return Ok(&text[1..]);
        }
    };
    let digits = text[start..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let (count, code) = digits.fold((0, 0u32), |(count, code), digit| (count + 1, code.saturating_mul(radix) | digit));
    let (spelling, rest) = text.split_at(start + count);
    let invalid = || format!("{} is not a valid character code", quoted(&format!("\\{}", spelling.escape_ascii())));
    if text[0].eq_ignore_ascii_case(&b'u') {
        let character = char::from_u32(code).filter(|_| count == most).ok_or_else(invalid)?;
        value.extend(character.to_string().bytes());
    } else {
        value.push(u8::try_from(code).ok().filter(|_| count > 0).ok_or_else(invalid)?);
    }
    Ok(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(text: &str) -> u32 {
        number(text, false).unwrap().bits()
    }

    #[test]
    fn floats_are_rounded_once() {
        assert_eq!(bits("0x1.8p-3"), 0.1875f32.to_bits());
        assert_eq!(bits("0x1.000001p0"), 0x3f80_0000, "a tie goes to the even neighbour");
        assert_eq!(bits("0x1.00000100000000000000001p0"), 0x3f80_0001);
        assert_eq!(bits("1.00000005960464477539062500001"), 0x3f80_0001);
        assert_eq!(bits("0x1p-149"), 1);
        assert_eq!(bits("0x1p-150"), 0);
        assert_eq!(bits("0x.8000000000000000001p-149"), 1);
        assert_eq!(bits("0x1p99999999999999"), f32::INFINITY.to_bits());
        assert_eq!(bits("09.5"), 9.5f32.to_bits());
    }

    #[test]
    fn integers_wrap_only_where_the_language_says() {
        assert_eq!(number("0xFFFFFFFF", false), Ok(Number::Int(-1)));
        assert_eq!(number("037777777777", false), Ok(Number::Int(-1)));
        assert_eq!(number("2147483648", true), Ok(Number::Int(i32::MIN)));
        for invalid in ["2147483648", "0x100000000", "08", "1u", "0x", "0x.p1", "1e", "1.2.3", "0x1p", "0x1p1.5"] {
            assert!(number(invalid, false).is_err(), "{invalid}");
        }
    }

    #[test]
    fn strings_take_the_escapes_of_c() {
        assert_eq!(string(r#""a\n\x41\1011\"\u4e2d""#, false).unwrap(), "a\nAA1\"中".as_bytes());
        for invalid in [r#""\q""#, r#""\x""#, r#""\x100""#, r#""\400""#, r#""\u12""#, r#""open\""#] {
            assert!(string(invalid, false).is_err(), "{invalid}");
        }
    }
}
