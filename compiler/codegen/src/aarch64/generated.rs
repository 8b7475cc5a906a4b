//! The tables and the matcher that the build script makes of `aarch64.td`.

// A description defines more than any one program uses, and its names follow the manuals.
#![allow(dead_code, unused_variables, unused_braces, non_snake_case, non_upper_case_globals, clippy::all)]

use super::immediates::*;

include_generated!("aarch64.rs");
