//! Lets an addition or a subtraction set the flags, in place of a comparison soon after it.
//!
//! ```text
//! d = sub a, b        d = subs a, b          d = sub a, b        d = subs a, b
//! cmp a, b       =>                          cmp d, 0       =>
//! b.lt L              b.lt L                 b.lt L              b.mi L
//! ```
//!
//! On the right the flags differ in carry and overflow, so the condition must be one that can do without those. This
//! runs before `machine-cse`, while each comparison has one reader, in its own block.

use crate::description::Description;
use crate::mir::{Function, Inst, Operand, Reg};

/// How many instructions before the comparison the arithmetic may be.
const WINDOW: usize = 12;

pub fn reuse_flags(function: &mut Function, target: &Description) {
    let Some(flags) = target.flags else { return };
    for block in &mut function.blocks {
        let mut dropped = vec![false; block.insts.len()];
        for at in 0..block.insts.len() {
            if target.flag_forms.iter().any(|form| form.compare == block.insts[at].opcode) {
                dropped[at] = absorb(&mut block.insts, at, &dropped, flags, target);
            }
        }
        let mut dropped = dropped.into_iter();
        block.insts.retain(|_| dropped.next() == Some(false));
    }
}

/// Makes the comparison at `at` needless if it can, and says whether it did.
fn absorb(insts: &mut [Inst], at: usize, dropped: &[bool], flags: Reg, target: &Description) -> bool {
    for earlier in (at.saturating_sub(WINDOW)..at).rev().filter(|&earlier| !dropped[earlier]) {
        let (source, compare) = (&insts[earlier], &insts[at]);
        let form = target.flag_forms.iter().find(|form| [form.plain, form.setting].contains(&source.opcode));
        if let Some(form) = form {
            let is_twin = form.compare == compare.opcode && source.operands[1..] == compare.operands[..];
            let tests_result =
                compare.operands[0].used() == source.operands[0].defined() && compare.operands[1] == Operand::Imm(0);
            if is_twin || tests_result && adapt_reader(&mut insts[at..], flags, target) {
                insts[earlier].opcode = form.setting;
                return true;
            }
        }
        if insts[earlier].writes(flags, target) {
            break;
        }
    }
    false
}

/// `insts` start with a comparison with zero. Gives its reader the condition that asks the same of the flags that the
/// arithmetic sets, and says whether there is one.
fn adapt_reader(insts: &mut [Inst], flags: Reg, target: &Description) -> bool {
    let compare = insts[0].opcode;
    let Some(reader) = insts.iter_mut().find(|inst| inst.reads(flags, target)) else { return false };
    let index = target.info(reader.opcode).condition().expect("a reader of the flags has a condition");
    let condition = reader.operands[index].imm();
    let found = target.zero_tests.iter().find(|test| test.compare == compare && test.after_compare == condition);
    if let Some(test) = found {
        reader.operands[index] = Operand::Imm(test.after_arithmetic);
    }
    found.is_some()
}
