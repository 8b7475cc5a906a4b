//! Places the prologue and the epilogues so that a path that needs no frame builds none (Chow's shrink-wrapping, for
//! the frame as a whole).
//!
//! A block is bare if it lies on a path from the entry to a return that never comes between two blocks that need the
//! frame. Every path then runs through bare blocks, framed ones, and bare ones again, so the frame is built on each edge
//! into the framed blocks and torn down on each edge out of them. No edge may be critical.

use crate::description::Description;
use crate::mir::{Block, BlockId, Function, Inst, Opcode, Operand};
use sysyc_regalloc::paths_avoiding;

/// With more edges between bare and framed blocks than this, the copies of the prologue cost too much space.
const MOST_BORDERS: usize = 12;

pub fn mark_frame(function: &mut Function, target: &Description, may_shrink: bool) {
    let needy = (0..function.blocks.len()).filter(|&block| needs_frame(function, &function.blocks[block], target));
    let successors: Vec<Vec<BlockId>> = function.blocks.iter().map(|block| block.successors.clone()).collect();
    let mut is_bare = paths_avoiding(&successors, needy.collect());
    let edges = successors.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    let mut borders: Vec<(BlockId, BlockId)> = edges.filter(|&(from, to)| is_bare[from] != is_bare[to]).collect();
    if !may_shrink || borders.len() > MOST_BORDERS {
        borders.clear();
        is_bare.fill(false);
    }

    if !is_bare[0] {
        insert_first(&mut function.blocks[0], Opcode::PROLOGUE);
    }
    for (from, to) in borders {
        let opcode = if is_bare[from] { Opcode::PROLOGUE } else { Opcode::EPILOGUE };
        match successors[from].len() {
            1 => insert_last(&mut function.blocks[from], opcode),
            _ => insert_first(&mut function.blocks[to], opcode),
        }
    }
    for (block, _) in
        function.blocks.iter_mut().zip(is_bare).filter(|(block, bare)| !bare && block.successors.is_empty())
    {
        insert_last(block, Opcode::EPILOGUE);
    }
}

fn needs_frame(function: &Function, block: &Block, target: &Description) -> bool {
    let is_in_frame = |operand: &Operand| {
        matches!(operand, Operand::Slot(_)) || operand.reg().is_some_and(|reg| function.frame.saved.contains(&reg))
    };
    // A pointer into a local array may have come through a register.
    let reaches_local = |inst: &Inst| {
        target.info(inst.opcode).access_bytes > 0 && inst.memory.may_be_in_frame() && !function.frame.locals.is_empty()
    };
    block
        .insts
        .iter()
        .any(|inst| inst.returns_here(target) || inst.operands.iter().any(is_in_frame) || reaches_local(inst))
}

fn insert_first(block: &mut Block, opcode: Opcode) {
    block.insts.insert(0, Inst::new(opcode, [], block.insts[0].line));
}

fn insert_last(block: &mut Block, opcode: Opcode) {
    block.insts.insert(block.insts.len() - 1, Inst::new(opcode, [], block.terminator().line));
}
