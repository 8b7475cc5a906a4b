//! Lets an addition or a subtraction set the flags, in place of a comparison soon after it.
//!
//! ```text
//! d = sub a, b        d = subs a, b          d = sub a, b        d = subs a, b
//! cmp a, b       =>                          cmp d, 0       =>
//! b.lt L              b.lt L                 b.lt L              b.mi L
//! ```
//!
//! The flags are then set earlier than they were, so nothing in between may write them, or read what they held. On the
//! right they also differ in carry and overflow, so each reader's condition must be one that can do without those.
//!
//! This runs before `machine-cse`, while the readers of a comparison are all in its own block.

use crate::description::{Description, FlagForm};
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
    let mut passed_reader = false;
    for earlier in (at.saturating_sub(WINDOW)..at).rev().filter(|&earlier| !dropped[earlier]) {
        let (source, compare) = (&insts[earlier], &insts[at]);
        // Past a reader, only the instruction that sets the flags for it will do.
        let is_form = |form: &&FlagForm| source.opcode == form.setting || source.opcode == form.plain && !passed_reader;
        if let Some(form) = target.flag_forms.iter().find(is_form) {
            let is_twin = form.compare == compare.opcode && source.operands[1..] == compare.operands[..];
            let tests_result =
                compare.operands[0].used() == source.operands[0].defined() && compare.operands[1] == Operand::Imm(0);
            if is_twin || tests_result && adapt_readers(&mut insts[at..], flags, target) {
                insts[earlier].opcode = form.setting;
                return true;
            }
        }
        if insts[earlier].writes(flags, target) {
            break;
        }
        passed_reader |= insts[earlier].reads(flags, target);
    }
    false
}

/// `insts` start with a comparison with zero. Gives each of its readers the condition that asks the same of the flags
/// that the arithmetic sets, and says whether all have one. If not, it changes nothing.
fn adapt_readers(insts: &mut [Inst], flags: Reg, target: &Description) -> bool {
    let compare = insts[0].opcode;
    let mut changes = Vec::new();
    for (at, inst) in insts.iter().enumerate().skip(1) {
        if inst.reads(flags, target) {
            let index = target.info(inst.opcode).condition().expect("a reader of the flags has a condition");
            let asked = (compare, inst.operands[index].imm());
            let Some(test) = target.zero_tests.iter().find(|test| (test.compare, test.after_compare) == asked) else {
                return false;
            };
            changes.push((at, index, test.after_arithmetic));
        }
        if inst.writes(flags, target) {
            break;
        }
    }
    for (at, index, condition) in changes {
        insts[at].operands[index] = Operand::Imm(condition);
    }
    true
}
