//! Lets an addition or a subtraction set the flags, in place of a comparison just after it.
//!
//! `subs a, b` sets them exactly as `cmp a, b` does. A comparison of the result with zero is replaced only where the
//! condition reads the sign or zero flag alone. This runs before `machine-cse`, while each comparison still has one
//! reader, and directly precedes it but for constants.

use super::generated::{DESCRIPTION, op, reg};
use super::immediates::CONDITION_NAMES;
use crate::mir::{Function, Inst, Opcode, Operand};

const WINDOW: usize = 12;

/// An instruction, its flag-setting form, and the comparison of the same operands if there is one.
const FORMS: [(Opcode, Opcode, Option<Opcode>); 4] = [
    (op::SUBWrr, op::SUBSWrr, Some(op::CMPWrr)),
    (op::SUBWri, op::SUBSWri, Some(op::CMPWri)),
    (op::ADDWrr, op::ADDSWrr, None),
    (op::ADDWri, op::ADDSWri, Some(op::CMNWri)),
];

pub fn reuse_flags(function: &mut Function) {
    for block in &mut function.blocks {
        let mut dropped = vec![false; block.insts.len()];
        for at in 0..block.insts.len() {
            if matches!(block.insts[at].opcode, op::CMPWrr | op::CMPWri | op::CMNWri) {
                dropped[at] = absorb(&mut block.insts, at, &dropped).is_some();
            }
        }
        let mut dropped = dropped.into_iter();
        block.insts.retain(|_| dropped.next() == Some(false));
    }
}

/// Makes the comparison at `at` needless, if it can.
fn absorb(insts: &mut [Inst], at: usize, dropped: &[bool]) -> Option<()> {
    for earlier in (at.saturating_sub(WINDOW)..at).rev().filter(|&earlier| !dropped[earlier]) {
        let (source, compare) = (&insts[earlier], &insts[at]);
        if let Some(&(_, setting, twin)) = FORMS.iter().find(|form| form.0 == source.opcode || form.1 == source.opcode)
        {
            let is_twin = twin == Some(compare.opcode) && source.operands[1..] == compare.operands[..];
            let tests_result = compare.opcode == op::CMPWri
                && compare.operands[0].used() == source.operands[0].defined()
                && compare.operands[1] == Operand::Imm(0);
            if is_twin || tests_result && read_sign_or_zero(&mut insts[at + 1..]).is_some() {
                insts[earlier].opcode = setting;
                return Some(());
            }
        }
        if insts[earlier].writes(reg::NZCV, &DESCRIPTION) {
            break;
        }
    }
    None
}

/// Gives the next reader of the flags a condition that does not depend on carry or overflow.
fn read_sign_or_zero(later: &mut [Inst]) -> Option<()> {
    let reader = later.iter_mut().find(|inst| DESCRIPTION.info(inst.opcode).uses.contains(&reg::NZCV))?;
    let index = DESCRIPTION.info(reader.opcode).operands.iter().position(|kind| kind.is_condition())?;
    let name = match CONDITION_NAMES[reader.operands[index].imm() as usize] {
        "lt" => "mi",
        "ge" => "pl",
        name @ ("eq" | "ne") => name,
        _ => return None,
    };
    reader.operands[index] = Operand::Imm(CONDITION_NAMES.iter().position(|&known| known == name)? as i64);
    Some(())
}
