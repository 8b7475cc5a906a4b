//! Replaces a call that has constant arguments, and reads only constants, by its result.

use std::io;

use rustc_hash::FxHashMap;
use sysyc_ir::interp::{Interpreter, Options};
use sysyc_ir::{Callee, FuncId, Function, Module, Op, Type, Value};

use super::{BUDGET, MAX_STEPS};
use crate::Context;
use crate::analysis::Effects;

/// Keeps deep recursion to 32 MiB.
const MAX_REGISTERS: usize = 1 << 20;
/// Frames cost time that is not counted in steps.
const MAX_FRAME_WORDS: u64 = 1 << 12;

struct Evaluator {
    budget: u64,
    /// By function: whether its results depend on its arguments alone, and it is worth trying.
    is_open: Vec<bool>,
    results: FxHashMap<(FuncId, Vec<Op>), Option<i64>>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let mut evaluator = Evaluator { budget: BUDGET, is_open: closed_functions(module), results: FxHashMap::default() };
    let mut changed = false;
    for id in module.function_ids() {
        let f = &module[id];
        let insts = f.dominators().reverse_postorder().iter().flat_map(|&block| f.insts(block)).collect::<Vec<_>>();
        for call in insts {
            let Some(bits) = evaluator.evaluate(module, &module[id], call) else { continue };
            let f = &mut module[id];
            cx.applied(f.line(call), "call evaluated at compile time");
            let result = f.constant(f.ty(call), bits);
            f.replace(call, result);
            changed = true;
        }
    }
    changed
}

fn closed_functions(module: &Module) -> Vec<bool> {
    let effects = Effects::new(module);
    let mut is_light = vec![true; module.functions.len()];
    for id in effects.calls.bottom_up() {
        let f = &module[id];
        let words: u64 = f.used_slots().map(|(slot, _)| u64::from(f.slot_words()[slot.index()])).sum();
        let mut callees = f.all_insts().filter_map(|inst| f.callee(inst)?.function());
        is_light[id.index()] = words <= MAX_FRAME_WORDS && callees.all(|callee| is_light[callee.index()]);
    }
    let is_closed = |id: FuncId| {
        let summary = effects.summary(id);
        let reads_constants =
            !summary.reads.unknown && summary.reads.globals.ones().all(|at| module.globals[at].constant);
        is_light[id.index()]
            && summary.is_read_only()
            && reads_constants
            && matches!(module[id].ret, Type::I32 | Type::F32)
    };
    module.function_ids().map(is_closed).collect()
}

impl Evaluator {
    fn evaluate(&mut self, module: &Module, f: &Function, call: Value) -> Option<i64> {
        let Some(Callee::Func(callee)) = f.callee(call) else { return None };
        let args: Vec<Op> = f.args(call).iter().map(|&arg| f.op(arg)).collect();
        let is_fixed = |arg: &Op| matches!(*arg, Op::Const(_)) || matches!(*arg, Op::Global(id) if module[id].constant);
        if !self.is_open[callee.index()] || self.budget == 0 || !args.iter().all(is_fixed) {
            return None;
        }
        if let Some(&known) = self.results.get(&(callee, args.clone())) {
            return known;
        }
        let (mut input, mut output) = (io::empty(), io::sink());
        // What a division by zero gives is left to the target.
        let options = Options { check: true, fuel: Some(self.budget.min(MAX_STEPS)) };
        let mut interpreter = Interpreter::new(module, &mut input, &mut output, options);
        interpreter.limit_stack(MAX_REGISTERS);
        let bits_of = |arg: &Op| match *arg {
            Op::Global(id) => interpreter.address_of(id),
            Op::Const(bits) => bits,
            _ => unreachable!("the arguments are fixed"),
        };
        let bits: Vec<i64> = args.iter().map(bits_of).collect();
        let result = interpreter.call(callee, &bits).ok();
        let set_up = module.globals.len() + module.functions.len() + module[callee].value_limit();
        self.budget = self.budget.saturating_sub(interpreter.steps() + set_up as u64);
        self.is_open[callee.index()] = result.is_some();
        self.results.insert((callee, args), result);
        result
    }
}
