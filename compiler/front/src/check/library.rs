//! The library as a program sees it: the functions that need no declaration.

use sysyc_ir::Lib;

use super::signature::Parameter;
use crate::diagnostic::counted;
use crate::number::Scalar::{self, Float, Int};
use crate::typed::Argument;

pub(super) struct LibraryFunction {
    name: &'static str,
    pub library: Lib,
    pub parameters: &'static [Parameter],
    pub result: Option<Scalar>,
}

const fn function(
    name: &'static str,
    library: Lib,
    parameters: &'static [Parameter],
    result: Option<Scalar>,
) -> LibraryFunction {
    LibraryFunction { name, library, parameters, result }
}

const INT: Parameter = Parameter::Scalar(Int);

static FUNCTIONS: [LibraryFunction; 13] = [
    function("getint", Lib::GetInt, &[], Some(Int)),
    function("getch", Lib::GetCh, &[], Some(Int)),
    function("getfloat", Lib::GetFloat, &[], Some(Float)),
    function("getarray", Lib::GetArray, &[Parameter::Storage(Int)], Some(Int)),
    function("getfarray", Lib::GetFArray, &[Parameter::Storage(Float)], Some(Int)),
    function("putint", Lib::PutInt, &[INT], None),
    function("putch", Lib::PutCh, &[INT], None),
    function("putfloat", Lib::PutFloat, &[Parameter::Scalar(Float)], None),
    function("putarray", Lib::PutArray, &[INT, Parameter::Storage(Int)], None),
    function("putfarray", Lib::PutFArray, &[INT, Parameter::Storage(Float)], None),
    function("putf", Lib::PutF, &[Parameter::Format], None),
    function("starttime", Lib::StartTime, &[], None),
    function("stoptime", Lib::StopTime, &[], None),
];

pub(super) fn find(name: &str) -> Option<&'static LibraryFunction> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.name)
}

/// If the arguments are a format and values that do not suit it, says how.
pub(super) fn format_mismatch(arguments: &[Argument]) -> Option<String> {
    let (Argument::String(format), values) = arguments.split_first()? else { return None };
    let mut wanted = Vec::new();
    let mut bytes = format.iter().take_while(|&&byte| byte != 0);
    while bytes.any(|&byte| byte == b'%') {
        for &byte in bytes.by_ref() {
            match byte {
                b'*' => wanted.push(Int),
                b'0'..=b'9' | b'-' | b'+' | b' ' | b'#' | b'.' | b'h' | b'l' => {}
                b'%' => break,
                _ if b"diouxXcaAeEfFgG".contains(&byte) => {
                    wanted.push(if b"diouxXc".contains(&byte) { Int } else { Float });
                    break;
                }
                _ => return Some(format!("no SysY value suits `%{}` in the format", byte.escape_ascii())),
            }
        }
    }
    if wanted.len() != values.len() {
        return Some(format!("the format takes {}, but is given {}", counted(wanted.len(), "value"), values.len()));
    }
    let differs = |(wanted, value): (&Scalar, &Argument)| matches!(value, Argument::Scalar(it) if it.scalar != *wanted);
    let position = wanted.iter().zip(values).position(differs)?;
    Some(format!("value {} after the format should be of type `{}`", position + 1, wanted[position]))
}
