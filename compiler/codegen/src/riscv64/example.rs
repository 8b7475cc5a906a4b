//! Holds docs/adding-an-instruction.md true: its example, with no Rust beside it, changes the code.

use super::BACKEND;
use crate::backend::Backend;
use crate::options::Options;
use crate::pipeline::compile_with;

#[allow(dead_code, unused_variables, unused_braces, non_snake_case, non_upper_case_globals, clippy::all)]
mod generated {
    use crate::riscv64::immediates::*;
    include_generated!("example.rs");
}

static EXTENDED: Backend = Backend { description: &generated::DESCRIPTION, matcher: generated::MATCHER, ..BACKEND };

/// The assembly of a function that compares its parameter with `constant`, and branches.
fn branch_on(constant: i32, backend: &'static Backend) -> String {
    let text = format!(
        "sysyc-ir 1\nfunc i32 @f(%0: i32) {{\nb0: odds 10\n%1 = cmp.ne i1 %0, {constant}\nbranch %1, b1, b2
         b1:\nreturn 1\nb2:\nreturn 2\n}}"
    );
    let options = Options { optimize: true, verify: true, ..Options::default() };
    compile_with(&sysyc_ir::parse(&text).unwrap(), backend, &options, &mut |_, _| {}, &mut |_, _| {}).assembly
}

#[test]
fn an_immediate_that_fits_is_folded() {
    assert!(branch_on(100, &EXTENDED).contains("bnei a0, 100, "));
    assert!(branch_on(100, &BACKEND).contains("li a5, 100\n\tbne a0, a5, "));
}

#[test]
fn a_wider_one_is_built_in_a_register() {
    assert!(branch_on(128, &EXTENDED).contains("li a5, 128\n\tbne a0, a5, "));
}

#[test]
fn the_page_shows_the_whole_example() {
    let page = include_str!("../../../../docs/adding-an-instruction.md");
    let (_, example) = include_str!("example.td").split_once("include \"riscv64.td\"").unwrap();
    assert!(example.split("\n\n").all(|paragraph| page.contains(paragraph.trim())));
}
