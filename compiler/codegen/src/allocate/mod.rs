//! Register allocation: describes a function to the allocator, and applies its answer.
//!
//! Afterwards every register is physical, no `COPY` remains, the frame lists its spills and saved registers, and
//! `PROLOGUE` and `EPILOGUE` stand where the frame is set up and torn down.

use crate::description::{Bank, Description, Storage};
use crate::mir::{Function, Inst, Opcode, Operand, Reg, Slot};
use sysyc_regalloc as regalloc;
use sysyc_regalloc::{Allocation, Clobbers, Code, Edit, Kind, RegSet, Registers, Role, VReg};

fn to_allocator(reg: Reg) -> regalloc::Reg {
    regalloc::Reg(reg.index() as u8)
}

fn from_allocator(reg: regalloc::Reg) -> Reg {
    Reg::physical(reg.0)
}

fn set_of<'a>(regs: impl IntoIterator<Item = &'a Reg>) -> RegSet {
    regs.into_iter().copied().map(to_allocator).collect()
}

pub fn allocate(function: &mut Function, target: &Description, options: &regalloc::Options, check: bool) {
    let code = describe(function, target);
    let registers = registers(target);
    let allocation = regalloc::allocate(&code, &registers, options);
    if let (true, Err(problem)) = (check, check.then(|| regalloc::check(&code, &allocation)).unwrap_or(Ok(()))) {
        panic!("the allocation is wrong: {problem}");
    }
    apply(function, &allocation, target);
    let calls = function.insts().map(|inst| target.info(inst.opcode)).any(|info| info.is_call && !info.is_terminator);
    let saved = (allocation.written & registers.preserved).iter().map(from_allocator);
    function.frame.saved = calls.then_some(target.link).into_iter().chain(saved).collect();
    function.frame.spills = allocation.slots;
    mark_frame(function);
}

fn registers(target: &Description) -> Registers {
    let bank = |order: &[Reg]| order.iter().copied().map(to_allocator).collect();
    Registers {
        int: bank(target.int_order),
        float: bank(target.float_order),
        preserved: set_of(target.convention.callee_saved),
        saves_in_pairs: target.info(target.access(Storage::Int).store).pair_form.is_some(),
        reuse_distance: if target.core.in_order { 4 } else { 0 },
    }
}

/// What a call overwrites under the standard convention.
fn standard_clobbers(target: &Description) -> Clobbers {
    let preserved = target.convention.callee_saved;
    Clobbers {
        whole: set_of(target.int_order.iter().chain(target.float_order)) - set_of(preserved),
        partly: set_of(preserved.iter().filter(|&&reg| target.register(reg).bank == Bank::FloatBank)),
    }
}

fn describe(function: &Function, target: &Description) -> Code {
    let mut code = Code::default();
    for &storage in &function.storages {
        code.add_vreg(storage);
    }
    let clobbers = standard_clobbers(target);
    for block in &function.blocks {
        code.start_block(block.frequency, block.successors.iter().copied());
        for inst in &block.insts {
            let info = target.info(inst.opcode);
            let kind = match inst.remat_cost(target) {
                Some(cost) => Kind::Remat { cost },
                None if inst.opcode == Opcode::COPY => Kind::Copy,
                None if info.is_call && !info.is_terminator => Kind::Call(clobbers),
                None => Kind::Plain,
            };
            code.push(kind, operands(inst, info.tied));
        }
    }
    code
}

/// The virtual registers of an instruction, in order.
fn operands(inst: &Inst, tied: Option<usize>) -> impl Iterator<Item = regalloc::Operand> + '_ {
    let virtual_reg = |operand: &Operand| operand.reg().filter(|reg| reg.is_virtual());
    let tied = tied.map(|input| inst.operands[..input].iter().filter_map(virtual_reg).count());
    inst.operands.iter().filter_map(move |operand| {
        let role = match *operand {
            Operand::Def(_) => tied.map_or(Role::Def, Role::TiedDef),
            Operand::FixedUse(_, at) => Role::FixedUse(to_allocator(at)),
            Operand::FixedDef(_, at) => Role::FixedDef(to_allocator(at)),
            _ => Role::Use,
        };
        Some(regalloc::Operand::new(VReg(virtual_reg(operand)?.virtual_index() as u32), role))
    })
}

fn apply(function: &mut Function, allocation: &Allocation, target: &Description) {
    let original: Vec<Inst> = function.blocks.iter().flat_map(|block| block.insts.iter().cloned()).collect();
    let mut number = 0;
    function.rewrite(|mut inst, out| {
        out.extend(
            allocation.edits_before(number).iter().map(|&edit| instruction_for(edit, &original, inst.line, target)),
        );
        if !allocation.is_dropped(number) {
            let virtuals = inst.operands.iter_mut().filter_map(Operand::reg_mut).filter(|reg| reg.is_virtual());
            virtuals.zip(allocation.regs(number)).for_each(|(reg, &chosen)| *reg = from_allocator(chosen));
            out.push(inst);
        }
        number += 1;
    });
}

fn instruction_for(edit: Edit, original: &[Inst], line: u32, target: &Description) -> Inst {
    let (def, read) = (|reg| Operand::Def(from_allocator(reg)), |reg| Operand::Reg(from_allocator(reg)));
    match edit {
        Edit::Move { class, to, from } => Inst::new(target.access(class).copy, [def(to), read(from)], line),
        Edit::Store { class, to, from } => {
            Inst::slot_access(target.access(class).store, read(from), Slot::Spill(to.0), 0, line)
        }
        Edit::Load { class, to, from } => {
            Inst::slot_access(target.access(class).load, def(to), Slot::Spill(from.0), 0, line)
        }
        Edit::Remat { to, inst } => {
            let mut copy = Inst { line, ..original[inst].clone() };
            copy.operands[0] = def(to);
            copy
        }
    }
}

fn mark_frame(function: &mut Function) {
    let line = function.blocks[0].insts[0].line;
    function.blocks[0].insts.insert(0, Inst::new(Opcode::PROLOGUE, [], line));
    for block in function.blocks.iter_mut().filter(|block| block.successors.is_empty()) {
        block.insts.insert(block.insts.len() - 1, Inst::new(Opcode::EPILOGUE, [], block.terminator().line));
    }
}
