//! Register allocation for a module, callees first. The algorithms are in the allocator's own crate.
//!
//! Afterwards every register is physical, no `COPY` remains, the frame lists its spills and saved registers, and
//! `PROLOGUE` and `EPILOGUE` stand where the frame is set up and torn down.

mod adapter;
mod call_context;
mod registers;
mod shrink_wrap;

pub use registers::from_allocator;

use crate::description::Description;
use crate::mir::{Function, Symbol};
use crate::options::Options;
use crate::select::pin_kept_parameters;
use crate::trace::Allocated;
use call_context::CallContext;
use registers::{set_of, to_allocator};
use sysyc_ir::{FuncId, Module};
use sysyc_regalloc as regalloc;
use sysyc_regalloc::{Allocation, Clobbers, RegSet, Registers, Statistics};

/// The parts of this stage that only improve the code, by the names that disable them.
pub const OPTIONAL_PARTS: [&str; 2] = [CALL_CONTEXT, SHRINK_WRAP];
const CALL_CONTEXT: &str = "call-context";
const SHRINK_WRAP: &str = "shrink-wrap";

/// For how many instructions a register rests on an in-order core: a load's latency and a multiply's, at two a cycle.
const REUSE_DISTANCE: u32 = 12;

/// Allocates the functions of one module, which must come in [`Allocator::order`].
pub struct Allocator<'a> {
    module: &'a Module,
    target: &'static Description,
    options: &'a Options,
    context: CallContext,
    pub statistics: Vec<(String, Statistics)>,
    /// The interference graphs in the DOT language, if the options ask for them.
    pub graphs: String,
    /// The last function, if the options ask for a trace.
    pub to_trace: Option<Allocated>,
}

impl<'a> Allocator<'a> {
    pub fn new(module: &'a Module, target: &'static Description, options: &'a Options) -> Allocator<'a> {
        let context = CallContext::new(module, target, options.runs(CALL_CONTEXT));
        Allocator { module, target, options, context, statistics: Vec::new(), graphs: String::new(), to_trace: None }
    }

    pub fn order(&self) -> Vec<FuncId> {
        self.context.order.clone()
    }

    pub fn allocate(&mut self, function: &mut Function) {
        let (target, mut registers) = (self.target, self.registers(function.symbol));
        let pinned = set_of(&pin_kept_parameters(function, target));
        registers.int.retain(|&reg| !pinned.contains(reg));
        let code = adapter::describe(function, target, &self.context);
        let options = regalloc::Options { explain: self.options.trace, ..self.options.regalloc.clone() };
        let allocation = regalloc::allocate(&code, &registers, &options);
        if self.options.verify {
            regalloc::check(&code, &allocation).unwrap_or_else(|problem| panic!("the allocation is wrong: {problem}"));
        }
        assert!((allocation.written & pinned).is_empty(), "a kept argument is overwritten");
        self.to_trace =
            self.options.trace.then(|| Allocated { before: function.clone(), allocation: allocation.clone() });
        adapter::apply(function, &allocation, target);
        if self.options.runs(CALL_CONTEXT) {
            self.publish_clobbers(function, &allocation);
        }
        self.record(function.symbol, &allocation);

        function.frame.saved = (allocation.written & registers.preserved).iter().map(from_allocator).collect();
        function.frame.saved.sort_by_key(|&reg| reg != target.link);
        function.frame.spills = allocation.slots;
        shrink_wrap::mark_frame(function, target, self.options.runs(SHRINK_WRAP));
    }

    /// The link register comes last. It is preserved in the sense that whoever writes it has to save it.
    fn registers(&self, function: Symbol) -> Registers {
        let target = self.target;
        let all = Registers {
            int: target.int_order.iter().chain([&target.link]).copied().map(to_allocator).collect(),
            float: target.float_order.iter().copied().map(to_allocator).collect(),
            preserved: self.context.preserved_by(function) | set_of([&target.link]),
            saves_in_pairs: target.info(target.access(regalloc::Class::Int).store).pair_form.is_some(),
            reuse_distance: if target.core.in_order && self.options.optimize { REUSE_DISTANCE } else { 0 },
        };
        match self.options.max_registers {
            Some(count) => all.cut_to(count),
            None => all,
        }
    }

    /// Later stages must not write any other register, but the scratch register.
    fn publish_clobbers(&mut self, function: &Function, allocation: &Allocation) {
        let mut changed = Clobbers { whole: allocation.written | set_of([&self.target.link]), partly: RegSet::EMPTY };
        for call in function.insts().filter(|inst| self.target.info(inst.opcode).is_call) {
            let clobbers = self.context.clobbers_of(call.callee());
            let is_covered = (clobbers.whole & self.context.preserved_by(function.symbol)).is_empty();
            assert!(is_covered || call.returns_here(self.target), "a tail call would overwrite a preserved register");
            changed |= clobbers;
        }
        self.context.publish(function.symbol, changed);
    }

    fn record(&mut self, function: Symbol, allocation: &Allocation) {
        let name = &self.module[FuncId(function.0)].name;
        if let Some(graph) = &allocation.graph {
            self.graphs += &graph.to_dot(name, |reg| self.target.register(from_allocator(reg)).names[0].to_owned());
        }
        self.statistics.push((name.clone(), allocation.statistics));
    }
}
