//! Checks that the frame exists wherever it is used, and that nothing in it overlaps.

use crate::description::Description;
use crate::mir::{Frame, Function, Inst, Opcode, Operand, Slot};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    BeforePrologue,
    Framed,
    AfterEpilogue,
}

/// Follows every path from the entry. It must set the frame up at most once, use it only then, and tear it down.
pub fn check_wrapping(function: &Function, target: &Description) -> Result<(), String> {
    let mut seen = FxHashSet::default();
    let mut work = vec![(0, Phase::BeforePrologue)];
    while let Some((id, mut phase)) = work.pop() {
        if !seen.insert((id, phase)) {
            continue;
        }
        let block = &function.blocks[id];
        for inst in &block.insts {
            phase = step(phase, inst, &function.frame, target).map_err(|problem| format!("b{id} {problem}"))?;
        }
        if block.successors.is_empty() && phase == Phase::Framed {
            return Err(format!("b{id} leaves the function without an epilogue"));
        }
        work.extend(block.successors.iter().map(|&next| (next, phase)));
    }
    Ok(())
}

fn step(phase: Phase, inst: &Inst, frame: &Frame, target: &Description) -> Result<Phase, &'static str> {
    let is_call = inst.returns_here(target);
    if (is_call || inst.writes(target.link, target)) && !frame.saved.contains(&target.link) {
        return Err("overwrites the return address, which is not saved");
    }
    let uses_slot = inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(_)));
    let uses_saved = inst.uses().chain(inst.defs()).any(|reg| frame.saved.contains(&reg));
    match (inst.opcode, phase) {
        (Opcode::PROLOGUE, Phase::BeforePrologue) => Ok(Phase::Framed),
        (Opcode::PROLOGUE, _) => Err("sets the frame up a second time"),
        (Opcode::EPILOGUE, Phase::Framed) => Ok(Phase::AfterEpilogue),
        (Opcode::EPILOGUE, _) => Err("tears down a frame that is not there"),
        _ if phase != Phase::Framed && (is_call || uses_slot || uses_saved) => Err("needs a frame that is not there"),
        _ => Ok(phase),
    }
}

/// `wanted` is what the function asks of its frame, and `frame` says where that went.
pub fn check_placement(wanted: &Frame, frame: &Frame, target: &Description) -> Result<(), String> {
    let placement = frame.placement.as_ref().ok_or("the frame is not laid out")?;
    if frame.saved.iter().collect::<FxHashSet<_>>() != wanted.saved.iter().collect() {
        return Err("other registers are saved than the allocator asked for".to_owned());
    }
    let locals = (0..).map(Slot::Local).zip(wanted.locals.iter().copied());
    let spill_bytes = wanted.spills.iter().map(|&storage| target.info(target.access(storage).store).access_bytes);
    let slots = locals.chain((0..).map(Slot::Spill).zip(spill_bytes)).chain([(Slot::Outgoing, wanted.outgoing)]);
    let saves = frame.saved_offsets().map(|(_, offset)| (placement.size + offset, Frame::SAVE_BYTES));
    let mut parts: Vec<(i64, i64)> = slots.map(|(slot, bytes)| (placement.offset(slot), bytes)).chain(saves).collect();
    parts.sort_unstable();

    let mut end = 0;
    for (start, bytes) in parts.into_iter().filter(|&(_, bytes)| bytes > 0) {
        let alignment = if bytes % 8 == 0 { 8 } else { 4 };
        if start < end || start % alignment != 0 {
            return Err(format!("the {bytes} bytes at {start} in the frame overlap others, or are misaligned"));
        }
        end = start + bytes;
    }
    if end > placement.size || placement.size % Frame::ALIGNMENT != 0 {
        return Err(format!("a frame of {} bytes is too small, or is misaligned", placement.size));
    }
    Ok(())
}
