//! The values of number and string literals. An error is the message that says what is wrong.

use crate::diagnostic::quoted;
use crate::number::Number;

/// A literal's value, and the message of a warning about it.
pub(super) type Literal<T> = Result<(T, Option<String>), String>;

/// Reads a number. `negated` says that a unary minus stands directly before it, as in `-2147483648`.
pub(super) fn number(text: &str, negated: bool) -> Literal<Number> {
    let about = |problem: &str| format!("{} {problem}", quoted(text));
    let lower = text.to_ascii_lowercase();
    let (value, doubt) = match lower.strip_prefix("0x") {
        Some("") => Err("has no digits after `0x`"),
        Some(digits) if digits.contains(['.', 'p']) => float(&lower, hex_float),
        Some(digits) => integer(digits, 16).map(|bits| (Number::Int(bits as i32), None)),
        None if lower.contains(['.', 'e']) => float(&lower, |text| text.parse().map_err(|_| malformed(text))),
        None if lower.starts_with('0') => integer(&lower, 8).map(|bits| (Number::Int(bits as i32), None)),
        None => decimal_integer(&lower, negated),
    }
    .map_err(about)?;
    Ok((value, doubt.map(about)))
}

/// A number with what is doubtful about it, or what is wrong with it. Either goes after the number in a message.
type Reading = Result<(Number, Option<&'static str>), &'static str>;

fn decimal_integer(digits: &str, negated: bool) -> Reading {
    match integer(digits, 10)? {
        value @ ..0x8000_0000 => Ok((Number::Int(value as i32), None)),
        0x8000_0000 => {
            Ok((Number::Int(i32::MIN), (!negated).then_some("does not fit in an `int`, and wraps to -2147483648")))
        }
        _ => Err(TOO_LARGE),
    }
}

fn float(text: &str, read: fn(&str) -> Result<f32, &'static str>) -> Reading {
    let digits = text.strip_suffix('f').unwrap_or(text);
    let value = read(digits)?;
    let doubt = if value.is_infinite() {
        Some("is too large for a `float`, and becomes infinity")
    } else {
        (digits != text).then_some("has a suffix, which standard SysY lacks; it is ignored")
    };
    Ok((Number::Float(value), doubt))
}

const TOO_LARGE: &str = "does not fit in an `int`";

fn malformed(text: &str) -> &'static str {
    if text.ends_with(['u', 'l', 'f']) {
        "has a suffix, and the only one allowed is `f` after a float"
    } else {
        "is not a valid number"
    }
}

fn integer(digits: &str, radix: u32) -> Result<u32, &'static str> {
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        let decimal = digits.chars().all(|digit| digit.is_ascii_digit());
        return Err(if decimal {
            "is octal, as it starts with 0, and so cannot hold 8 or 9"
        } else {
            malformed(digits)
        });
    }
    u32::from_str_radix(digits, radix).map_err(|_| TOO_LARGE)
}

/// Reads a hexadecimal float, which unlike one in the input needs its exponent.
fn hex_float(text: &str) -> Result<f32, &'static str> {
    let (_, power) = text.split_once('p').ok_or("is a hexadecimal float, and needs an exponent such as `p0`")?;
    let is_integer = power.trim_start_matches(['+', '-']).bytes().all(|digit| digit.is_ascii_digit());
    sysyc_ir::float::parse(text).filter(|_| is_integer).ok_or(malformed(text))
}

/// Reads a string, given with its quotes. If `bytewise`, each character stands for one byte of the file.
pub(super) fn string(text: &str, bytewise: bool) -> Literal<Vec<u8>> {
    let bytes: Vec<u8> = if bytewise { text.chars().map(|it| it as u8).collect() } else { text.into() };
    if !hides_backslash(&bytes) {
        return Ok((unescape(&bytes)?, None));
    }
    let message = "the second byte of a GBK character in this string is a backslash, and starts an escape; \
                   save the file as UTF-8";
    Ok((unescape(&bytes).map_err(|_| message)?, Some(message.to_owned())))
}

/// Whether the bytes are not UTF-8 and, read as GBK, hold a character that ends in the code of a backslash.
fn hides_backslash(bytes: &[u8]) -> bool {
    let mut rest = bytes;
    loop {
        rest = match rest {
            [] => return false,
            [0x81..=0xfe, b'\\', ..] => return std::str::from_utf8(bytes).is_err(),
            [0x81..=0xfe, _, after @ ..] | [_, after @ ..] => after,
        };
    }
}

fn unescape(bytes: &[u8]) -> Result<Vec<u8>, String> {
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
        number(text, false).unwrap().0.bits()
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
        assert_eq!(number("0xFFFFFFFF", false), Ok((Number::Int(-1), None)));
        assert_eq!(number("037777777777", false), Ok((Number::Int(-1), None)));
        assert_eq!(number("2147483648", true), Ok((Number::Int(i32::MIN), None)));
        assert!(matches!(number("2147483648", false), Ok((Number::Int(i32::MIN), Some(_)))));
        for invalid in ["2147483649", "0x100000000", "08", "1u", "0x", "0x.p1", "1e", "1.2.3", "0x1p", "0x1p1.5"] {
            assert!(number(invalid, false).is_err(), "{invalid}");
        }
    }

    #[test]
    fn only_a_float_takes_a_suffix() {
        for half in ["0.5f", ".5F", "5e-1f", "0x1p-1f", "0x.8P0F"] {
            assert!(matches!(number(half, false), Ok((Number::Float(0.5), Some(_)))), "{half}");
        }
        assert_eq!(number("0x1f", false), Ok((Number::Int(31), None)));
        for invalid in ["1f", "0f", "1.5ff", "1.5l", "1.5d", "1ef", "0x1.8f", "0x1pf"] {
            assert!(number(invalid, false).is_err(), "{invalid}");
        }
    }

    #[test]
    fn strings_take_the_escapes_of_c() {
        assert_eq!(string(r#""a\n\x41\1011\"\u4e2d""#, false).unwrap().0, "a\nAA1\"中".as_bytes());
        for invalid in [r#""\q""#, r#""\x""#, r#""\x100""#, r#""\400""#, r#""\u12""#, r#""open\""#] {
            assert!(string(invalid, false).is_err(), "{invalid}");
        }
    }
}
