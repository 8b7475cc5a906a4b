//! C's `printf`, for the conversions that take an int or a double.

use std::iter::Peekable;

use crate::float;

/// Keeps a wild width or precision from exhausting memory.
const MAX_WIDTH: usize = 60_000;

#[derive(Clone, Copy)]
pub enum Argument {
    Int(i32),
    Float(f64),
}

#[derive(Default)]
struct Spec {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

pub fn format(template: &[u8], mut args: impl Iterator<Item = Argument>) -> Vec<u8> {
    let mut out = Vec::new();
    let mut bytes = template.iter().copied().take_while(|&byte| byte != 0).peekable();
    while let Some(byte) = bytes.next() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let spec = Spec::read(&mut bytes, &mut args);
        match bytes.next() {
            Some(b'%') => out.push(b'%'),
            Some(conversion) => out.extend(spec.convert(conversion, args.next().unwrap_or(Argument::Int(0)))),
            None => {}
        }
    }
    out
}

fn read_count(bytes: &mut Peekable<impl Iterator<Item = u8>>, args: &mut impl Iterator<Item = Argument>) -> i64 {
    if bytes.next_if_eq(&b'*').is_some() {
        return if let Some(Argument::Int(count)) = args.next() { count.into() } else { 0 };
    }
    let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_digit));
    digits.fold(0i64, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into()))
}

impl Spec {
    fn read(bytes: &mut Peekable<impl Iterator<Item = u8>>, args: &mut impl Iterator<Item = Argument>) -> Spec {
        let mut spec = Spec::default();
        spec.flags.extend(std::iter::from_fn(|| bytes.next_if(|byte| b"-+ #0".contains(byte))));
        let width = read_count(bytes, args);
        spec.flags.extend((width < 0).then_some(b'-'));
        spec.width = (width.unsigned_abs() as usize).min(MAX_WIDTH);
        if bytes.next_if_eq(&b'.').is_some() {
            spec.precision = usize::try_from(read_count(bytes, args)).ok().map(|digits| digits.min(MAX_WIDTH));
        }
        while bytes.next_if(|byte| b"hlL".contains(byte)).is_some() {}
        spec
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")]
            .iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
    }

    fn convert(&self, conversion: u8, argument: Argument) -> Vec<u8> {
        let (prefix, digits, zero_pads) = match (conversion.to_ascii_lowercase(), argument) {
            (b'c', Argument::Int(code)) => return self.pad("", &[code as u8], false),
            (kind, Argument::Int(value)) => {
                let (prefix, digits) = self.integer(kind, value);
                (prefix.to_owned(), digits, self.precision.is_none())
            }
            (kind, Argument::Float(value)) => {
                let text = self.magnitude(kind, value.abs());
                let (base, digits) = text.split_at(if text.starts_with("0x") { 2 } else { 0 });
                (format!("{}{base}", self.sign(value.is_sign_negative())), digits.to_owned(), value.is_finite())
            }
        };
        let padded = self.pad(&prefix, digits.as_bytes(), zero_pads);
        if conversion.is_ascii_uppercase() { padded.to_ascii_uppercase() } else { padded }
    }

    fn integer(&self, kind: u8, value: i32) -> (&'static str, String) {
        let marked = |prefix| if self.has(b'#') && value != 0 { prefix } else { "" };
        let (prefix, digits) = match kind {
            b'u' => ("", (value as u32).to_string()),
            b'x' => (marked("0x"), format!("{value:x}")),
            b'o' => (marked("0"), format!("{value:o}")),
            _ => (self.sign(value < 0), value.unsigned_abs().to_string()),
        };
        (prefix, format!("{:0>1$}", digits.trim_start_matches('0'), self.precision.unwrap_or(1)))
    }

    fn magnitude(&self, kind: u8, value: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let trimmed = |digits: String| match digits.contains('.') && !self.has(b'#') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits,
        };
        match kind {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            b'a' => float::hex(value, self.precision),
            b'e' => {
                let (digits, exponent) = scientific(precision);
                format!("{digits}e{exponent:+03}")
            }
            b'g' => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    trimmed(format!("{value:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize))
                }
                (digits, exponent) => format!("{}e{exponent:+03}", trimmed(digits)),
            },
            _ => format!("{value:.precision$}"),
        }
    }

    fn pad(&self, prefix: &str, digits: &[u8], zero_pads: bool) -> Vec<u8> {
        let fill = |byte| vec![byte; self.width.saturating_sub(prefix.len() + digits.len())];
        match (self.has(b'-'), self.has(b'0') && zero_pads) {
            (true, _) => [prefix.as_bytes(), digits, &fill(b' ')].concat(),
            (false, true) => [prefix.as_bytes(), &fill(b'0'), digits].concat(),
            (false, false) => [&fill(b' '), prefix.as_bytes(), digits].concat(),
        }
    }
}
