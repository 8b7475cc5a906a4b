//! Arguments that a recursion hands on unchanged stay in callee-saved registers for as long as it runs.
//!
//! Under the standard convention each level would move such an argument to a saved register, save and restore that
//! register, and move the argument back for the next call. Here it arrives in a callee-saved register, which the
//! function never writes. Only `main` is exported, so all callers follow suit.
//!
//! ```text
//! save s1;  s1 = a0;  ...  a0 = s1;  call self;  ...  restore s1      =>      ...  call self;  ...
//! ```

use crate::description::{Bank, Description, Storage};
use crate::mir::{Function, Inst, Opcode, Operand, Reg, Symbol};
use crate::symbols::Symbols;
use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Callee, FuncId, Module, Type, Value};

/// The name that disables it.
pub const KEPT_ARGUMENTS: &str = "kept-arguments";

/// For each function that has any, the positions of its kept parameters, with their registers.
#[derive(Default)]
pub struct KeptArguments(FxHashMap<Symbol, Vec<(usize, Reg)>>);

impl KeptArguments {
    pub fn new(module: &Module, target: &Description) -> KeptArguments {
        let saved = target.convention.callee_saved.iter().copied();
        let saved: Vec<Reg> = saved.filter(|&reg| target.register(reg).bank == Bank::IntBank).collect();
        // A callee may be relieved of the first half; see `allocate::call_context`.
        let registers = || saved.iter().rev().take(saved.len() / 2).copied();
        let (mut kept, mut forked) = (FxHashMap::default(), FxHashSet::default());
        for id in module.function_ids() {
            let (f, mut calls) = (&module[id], Vec::<Value>::new());
            for inst in f.all_insts() {
                match f.callee(inst) {
                    Some(Callee::Func(callee)) if callee == id => calls.push(inst),
                    Some(Callee::Fork(callee)) => drop(forked.insert(Symbols::function(callee))),
                    _ => {}
                }
            }
            let is_kept = |&position: &usize| {
                let parameter = f.params()[position];
                let is_int = matches!(f.ty(parameter), Type::I32 | Type::Ptr);
                is_int && !calls.is_empty() && calls.iter().all(|&call| f.arg(call, position) == parameter)
            };
            kept.insert(Symbols::function(id), (0..f.params().len()).filter(is_kept).zip(registers()).collect());
        }
        // The runtime of the second core knows only the standard convention.
        kept.retain(|function, parameters: &mut Vec<_>| !parameters.is_empty() && !forked.contains(function));
        // The call of another such function would overwrite the registers.
        let calls_another = |&id: &FuncId| {
            let mut callees = module[id].all_insts().filter_map(|inst| module[id].callee(inst)?.function());
            kept.contains_key(&Symbols::function(id))
                && callees.any(|callee| callee != id && kept.contains_key(&Symbols::function(callee)))
        };
        let outer: FxHashSet<Symbol> = module.function_ids().filter(calls_another).map(Symbols::function).collect();
        kept.retain(|function, _| !outer.contains(function));
        KeptArguments(kept)
    }

    pub fn register(&self, function: Symbol, position: usize) -> Option<Reg> {
        self.0.get(&function)?.iter().find(|kept| kept.0 == position).map(|kept| kept.1)
    }

    /// Such a function makes no tail call and is reached by none, as those come after the registers are restored.
    pub fn has_any(&self, function: Symbol) -> bool {
        self.0.contains_key(&function)
    }
}

/// The virtual register of each kept parameter of a function, with the register that it stays in.
fn kept_registers(function: &Function, target: &Description) -> Vec<(Reg, Reg)> {
    let kept = function.blocks[0].insts[0].operands.iter().filter_map(|operand| match *operand {
        Operand::FixedDef(reg, at) if target.convention.callee_saved.contains(&at) => Some((reg, at)),
        _ => None,
    });
    kept.collect()
}

/// Gives a copy to each use that needs a kept parameter somewhere else: in a phi, an argument, or a tied result.
pub(super) fn copy_for_moving_uses(function: &mut Function, target: &Description) {
    let kept = kept_registers(function, target);
    for id in (0..function.blocks.len()).filter(|_| !kept.is_empty()) {
        for mut inst in std::mem::take(&mut function.blocks[id].insts) {
            let (tied, is_copy, line) = (target.info(inst.opcode).tied, inst.opcode == Opcode::COPY, inst.line);
            for (index, operand) in inst.operands.iter_mut().enumerate() {
                let Some(&(reg, home)) = kept.iter().find(|kept| operand.used() == Some(kept.0)) else { continue };
                if is_copy || tied == Some(index) || matches!(*operand, Operand::FixedUse(_, at) if at != home) {
                    let copy = function.new_register(Storage::Int);
                    let operands = [Operand::Def(copy), Operand::Reg(reg)];
                    function.blocks[id].insts.push(Inst::new(target.access(Storage::Int).copy, operands, line));
                    *operand.reg_mut().expect("a register") = copy;
                }
            }
            function.blocks[id].insts.push(inst);
        }
    }
}

/// Puts the kept parameters in their registers, and gives those. The allocator must then leave them alone.
pub fn pin_kept_parameters(function: &mut Function, target: &Description) -> Vec<Reg> {
    let kept = kept_registers(function, target);
    let insts = function.blocks.iter_mut().filter(|_| !kept.is_empty()).flat_map(|block| &mut block.insts);
    for reg in insts.flat_map(|inst| &mut inst.operands).filter_map(Operand::reg_mut) {
        *reg = kept.iter().find(|kept| kept.0 == *reg).map_or(*reg, |kept| kept.1);
    }
    kept.into_iter().map(|(_, home)| home).collect()
}
