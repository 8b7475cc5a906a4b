//! How LLVM spells types, constants and strings.

use sysyc_ir::{LANES, Type};

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "float",
        Type::V4I32 => "<4 x i32>",
        Type::V4F32 => "<4 x float>",
        Type::Void | Type::I1 | Type::I32 | Type::I64 | Type::Ptr => ty.name(),
    }
}

/// An array of this shape, or the element itself if there is no dimension.
pub fn array_type(element: Type, shape: &[u32]) -> String {
    let opening: String = shape.iter().map(|length| format!("[{length} x ")).collect();
    opening + type_name(element) + &"]".repeat(shape.len())
}

/// A constant without its type. A vector has the bits in every lane.
pub fn constant(ty: Type, bits: i64) -> String {
    match ty {
        _ if ty.is_vector() && bits == 0 => "zeroinitializer".to_owned(),
        _ if ty.is_vector() => vector(ty.element(), [bits; LANES]),
        Type::I1 => (bits != 0).to_string(),
        Type::I32 => (bits as i32).to_string(),
        Type::F32 => float(bits as u32),
        Type::Ptr => format!("inttoptr (i64 {bits} to ptr)"),
        _ => bits.to_string(),
    }
}

pub fn vector(element: Type, lanes: [i64; LANES]) -> String {
    format!("<{}>", lanes.map(|bits| format!("{} {}", type_name(element), constant(element, bits))).join(", "))
}

/// LLVM reads a float as a double, which must convert exactly: a short decimal if there is one, and else the bits.
fn float(bits: u32) -> String {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        // A conversion would quieten a signalling NaN.
        let (sign, payload) = (u64::from(bits >> 31), u64::from(bits & 0x7f_ffff));
        return format!("0x{:016X}", (sign << 63) | (0x7ff << 52) | (payload << 29));
    }
    let decimal = format!("{:?}", f64::from(value));
    let is_short = value.is_finite() && decimal.len() <= 12 && !decimal.contains('e');
    if is_short { decimal } else { format!("0x{:016X}", f64::from(value).to_bits()) }
}

pub fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// A name without its `@` or `%`. Textual IR may bring names that need quotes.
pub fn identifier(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.');
    if is_plain && !name.starts_with(|c: char| c.is_ascii_digit()) { name.to_owned() } else { quoted(name.as_bytes()) }
}
