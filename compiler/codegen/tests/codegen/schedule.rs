//! What the scheduler of an in-order core starts ahead of a branch.

use crate::{assemble, parse};
use sysyc_codegen::Target;

/// Whether `op` of a loop's conditional arm comes before the branch, which waits for a division.
fn starts_early(op: &str, mnemonic: &str) -> bool {
    let module = parse(&format!(
        "func i32 @f(%0: i32, %1: i32) {{\nb0:\njump b1
         b1:\n%2 = phi i32 [b0: 1], [b3: %9]\n%3 = div i32 %0, %2\n%4 = mul i32 %3, %2
         %5 = cmp.eq i1 %4, %0\nbranch %5, b2, b3
         b2:\n%6 = {op} i32 %1, %2\ncall putint(%6)\njump b3
         b3:\n%9 = add i32 %2, 1\n%10 = cmp.lt i1 %9, %1\nbranch %10, b1, b4\nb4:\nreturn %9\n}}"
    ));
    let assembly = assemble(&module, Target::AArch64, true);
    let after_division = &assembly[assembly.find("sdiv").unwrap() + 1..];
    let header = &after_division[..after_division.find("\tb.").unwrap()];
    header.contains(mnemonic)
}

#[test]
fn quick_work_fills_the_wait_but_a_division_would_hold_up_the_next() {
    assert!(starts_early("xor", "eor"));
    assert!(!starts_early("div", "sdiv"));
}
