//! Lays out the frame once registers are allocated, and replaces slots, prologues and epilogues by real instructions.
//!
//! From the stack pointer up, a frame holds outgoing arguments, spills, arrays from the smallest to the largest, and
//! saved registers; so what is used most needs the shortest offsets. There is no frame pointer. A `PROLOGUE` may stand
//! in any block, as long as no slot is used outside it and its `EPILOGUE`s.

use crate::data::stagger;
use crate::description::{Bank, Description, Storage};
use crate::mir::{Frame, Function, Inst, Memory, Object, Opcode, Operand, Placement, Slot, align};

/// The largest frame whose saved registers every load and store, paired or not, reaches from the stack pointer.
const ONE_STEP_BYTES: i64 = 496;

/// The offset of each array among the arrays, and the bytes that they take together.
pub fn place_locals(sizes: &[i64]) -> (Vec<i64>, i64) {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&local| sizes[local]);
    let (mut offsets, mut end, mut large) = (vec![0; sizes.len()], 0, 0);
    for local in order {
        offsets[local] = stagger(end, sizes[local], &mut large);
        end = align(offsets[local] + sizes[local], Frame::ALIGNMENT);
    }
    (offsets, end)
}

struct Layout<'a> {
    target: &'a Description,
    frame: Frame,
    placement: Placement,
}

pub fn finish(function: &mut Function, target: &Description) {
    // The return waits for the link register, so it goes where the epilogue restores it first.
    let saved = &mut function.frame.saved;
    if saved.first() == Some(&target.link)
        && saved.get(2).is_some_and(|&reg| target.register(reg).bank == Bank::IntBank)
    {
        saved[..3].rotate_left(1);
    }
    let layout = Layout { target, frame: function.frame.clone(), placement: place(&function.frame, target) };
    function.rewrite(|inst, out| match inst.opcode {
        Opcode::ENTRY => {}
        Opcode::PROLOGUE => layout.prologue(inst.line, out),
        Opcode::EPILOGUE => layout.epilogue(inst.line, out),
        _ => layout.resolve_slot(inst, out),
    });
    function.frame.placement = Some(layout.placement);
}

fn place(frame: &Frame, target: &Description) -> Placement {
    let mut end = align(frame.outgoing, Frame::ALIGNMENT);
    let mut spills = vec![0; frame.spills.len()];
    for storage in [Storage::Vector, Storage::Int, Storage::Float] {
        for (offset, _) in spills.iter_mut().zip(&frame.spills).filter(|(_, spill)| **spill == storage) {
            *offset = end;
            end += target.info(target.access(storage).store).access_bytes;
        }
    }
    let start = align(end, Frame::ALIGNMENT);
    let (mut locals, bytes) = place_locals(&frame.locals);
    locals.iter_mut().for_each(|offset| *offset += start);
    Placement { spills, locals, size: start + bytes + frame.save_area_bytes() }
}

impl Layout<'_> {
    /// How far the stack pointer drops before the registers are saved.
    fn first_step(&self) -> i64 {
        if self.placement.size <= ONE_STEP_BYTES { self.placement.size } else { self.frame.save_area_bytes() }
    }

    fn prologue(&self, line: u32, out: &mut Vec<Inst>) {
        self.grow(self.first_step(), line, out);
        out.extend(
            self.frame.saved_offsets().map(|(reg, offset)| self.save_or_restore(Operand::Reg(reg), offset, line)),
        );
        self.grow(self.placement.size - self.first_step(), line, out);
    }

    fn epilogue(&self, line: u32, out: &mut Vec<Inst>) {
        self.grow(self.first_step() - self.placement.size, line, out);
        // The lowest pair comes last, where it can release the frame as a post-index.
        let mut restores: Vec<_> = self.frame.saved_offsets().collect();
        let lowest = restores.len().min(2);
        restores.rotate_left(lowest);
        out.extend(restores.into_iter().map(|(reg, offset)| self.save_or_restore(Operand::Def(reg), offset, line)));
        self.grow(-self.first_step(), line, out);
    }

    fn grow(&self, bytes: i64, line: u32, out: &mut Vec<Inst>) {
        let sp = self.target.stack_pointer;
        let operands = [Operand::Def(sp), Operand::Reg(sp), Operand::Imm(-bytes), Operand::FrameGrowth(bytes)];
        out.extend((bytes != 0).then(|| Inst::new(self.target.add_offset, operands, line)));
    }

    fn save_or_restore(&self, register: Operand, offset: i64, line: u32) -> Inst {
        let (int, convention) = (self.target.access(Storage::Int), &self.target.convention);
        let is_int = register.reg().is_some_and(|reg| self.target.register(reg).bank == Bank::IntBank);
        let (save, restore) =
            if is_int { (int.store, int.load) } else { (convention.save_float, convention.restore_float) };
        let opcode = if register.used().is_some() { save } else { restore };
        let operands = [register, Operand::Reg(self.target.stack_pointer), Operand::Imm(self.first_step() + offset)];
        Inst { memory: Memory::in_object(Object::SaveArea, offset), ..Inst::new(opcode, operands, line) }
    }

    /// Addresses a slot from the stack pointer, or from the scratch register if it is too far.
    fn resolve_slot(&self, mut inst: Inst, out: &mut Vec<Inst>) {
        let slot =
            |(at, operand): (usize, &Operand)| if let Operand::Slot(slot) = operand { Some((at, *slot)) } else { None };
        if let Some((at, slot)) = inst.operands.iter().enumerate().find_map(slot) {
            let offset = self.placement.offset(slot) + inst.operands[at + 1].imm();
            if let Slot::Spill(_) = slot {
                inst.memory = Memory::in_object(Object::Spills, offset);
            }
            let kind = self.target.info(inst.opcode).operands[at + 1];
            let low = [offset, offset & 0xfff, offset & 0x7ff].into_iter().find(|&low| kind.accepts_immediate(low));
            let (low, mut base) = (low.unwrap_or(0), self.target.stack_pointer);
            if low != offset {
                let operands = [Operand::Def(self.target.scratch), Operand::Reg(base), Operand::Imm(offset - low)];
                out.push(Inst::new(self.target.add_offset, operands, inst.line));
                base = self.target.scratch;
            }
            inst.operands[at] = Operand::Reg(base);
            inst.operands[at + 1] = Operand::Imm(low);
        }
        out.push(inst);
    }
}
