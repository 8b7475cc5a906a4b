//! The stages of the back end, in order, and the loop that runs them.

use crate::allocate::Allocator;
use crate::backend::Backend;
use crate::branches::Plan;
use crate::data::Data;
use crate::description::Description;
use crate::emit::Emitter;
use crate::mir::{self, Function};
use crate::options::Options;
use crate::output::{FrameSize, Output};
use crate::select::KeptArguments;
use crate::symbols::Symbols;
use crate::target::Target;
use crate::threads::StackNeeds;
use crate::validate::{self, Change, Validator};
use crate::{allocate, expand, frame, improve, layout, schedule, select, sparse};
use sysyc_ir::{Module, activity};

/// What a stage may need besides the function.
struct Context<'a> {
    target: &'static Description,
    backend: &'static Backend,
    options: &'a Options,
    allocator: Allocator<'a>,
    /// Present under `--verify`.
    validator: Option<Validator>,
}

struct Stage {
    name: &'static str,
    optional: bool,
    change: Change,
    run: fn(&mut Function, &mut Context),
}

const fn required(name: &'static str, run: fn(&mut Function, &mut Context)) -> Stage {
    Stage { name, optional: false, change: Change::Instructions, run }
}

const fn optional(name: &'static str, run: fn(&mut Function, &mut Context)) -> Stage {
    Stage { name, optional: true, change: Change::Instructions, run }
}

impl Stage {
    const fn changing(self, change: Change) -> Stage {
        Stage { change, ..self }
    }
}

/// These see virtual registers in SSA form.
const BEFORE_ALLOCATION: &[Stage] = &[
    optional("machine-hoist", |f, c| improve::hoist(f, c.target)),
    optional("peephole", |f, c| improve::reuse_flags(f, c.target)),
    optional("machine-cse", |f, c| improve::reuse(f, c.target)),
    optional("global-schedule", |f, c| schedule::advance(f, c.target)),
    optional("pair", |f, c| improve::pair_accesses(f, c.target)),
    optional("schedule", |f, c| schedule::before_allocation(f, c.target)),
];

const FROM_ALLOCATION: &[Stage] = &[
    required("allocate", |f, c| c.allocator.allocate(f)).changing(Change::Registers),
    required("frame", |f, c| frame::finish(f, c.target)).changing(Change::Frame),
    required("expand", |f, c| expand::expand(f, c.target, c.backend.expander)),
    optional("late-pair", |f, c| improve::pair_accesses(f, c.target)),
    optional("post-index", |f, c| improve::advance_increments(f, c.target)),
    optional("late-schedule", |f, c| schedule::after_allocation(f, c.target)),
    // Last, as it merges and copies blocks, and what is known about addresses holds only within an original one.
    optional("layout", |f, c| layout::lay_out(f, c.target)).changing(Change::Blocks),
];

/// The names of the stages that only improve the code.
pub fn optional_stages() -> impl Iterator<Item = &'static str> {
    BEFORE_ALLOCATION
        .iter()
        .chain(FROM_ALLOCATION)
        .filter(|stage| stage.optional)
        .map(|stage| stage.name)
        .chain(allocate::OPTIONAL_PARTS)
        .chain([select::KEPT_ARGUMENTS])
}

/// Compiles a module that the optimizer has lowered for `target`.
///
/// `observer` is told the name of each stage and of its function, just before the stage runs.
pub fn compile(module: &Module, target: Target, options: &Options, observer: &mut dyn FnMut(&str, &str)) -> Output {
    compile_with(module, target.backend(), options, observer, &mut |_, _| {})
}

/// `tamper` gets the result of each stage before it is checked, so that tests can plant faults.
pub(crate) fn compile_with(
    module: &Module,
    backend: &'static Backend,
    options: &Options,
    observer: &mut dyn FnMut(&str, &str),
    tamper: &mut dyn FnMut(&str, &mut Function),
) -> Output {
    let module = sparse::defer_initializers(module);
    let allocator = Allocator::new(&module, backend.description, options);
    let validator = options.verify.then(|| Validator::new(backend.description, backend.evaluator));
    let mut context = Context { target: backend.description, backend, options, allocator, validator };
    let mut symbols = Symbols::new(&module, backend.thread_runtime);
    let data = Data::lay_out(&module, context.target);
    let keeps = options.runs(select::KEPT_ARGUMENTS);
    let kept = if keeps { KeptArguments::new(&module, context.target) } else { KeptArguments::default() };
    let mut emitter = Emitter::new(&module, context.target, options);
    let (mut output, mut stack_needs) = (Output::default(), StackNeeds::default());
    for id in context.allocator.order() {
        let name = &module[id].name;
        activity::set_function(name);
        observer("select", name);
        let trace = options.trace_selection.then_some(&mut output.selection);
        let patterns = (context.target, backend.matcher);
        let mut function = select::select(&module, id, patterns, (&data, &kept), &mut symbols, options.optimize, trace);
        context.verify(&function);
        let texts = [&mut output.mir_before_allocation, &mut output.mir_after_allocation];
        let early = if options.restrained.contains(name) { &[] } else { BEFORE_ALLOCATION };
        for (stages, text) in [early, FROM_ALLOCATION].into_iter().zip(texts) {
            for stage in stages.iter().filter(|stage| !stage.optional || options.runs(stage.name)) {
                observer(stage.name, name);
                let counted = options.count_changes && stage.optional;
                let before = counted.then(|| function.fingerprint());
                context.run(stage, &mut function, tamper);
                output.changes.extend(before.map(|before| (stage.name, before != function.fingerprint())));
                if let Some(allocated) = context.allocator.to_trace.take() {
                    output.trace.record(allocated, &mut function, &module, context.target, &symbols);
                }
            }
            if options.keep_mir {
                mir::print(&function, context.target, &symbols, text);
            }
        }
        let total = function.frame.placement.as_ref().expect("the frame is laid out").size;
        stack_needs.record(&module, id, total);
        output.frames.push(FrameSize { function: name.clone(), total, arrays: function.frame.locals.iter().sum() });
        observer("emit", name);
        emitter.function(&function, &context.plan_branches(&function), name, &symbols);
    }
    activity::set_function("");
    observer("emit", "");
    let Allocator { statistics, graphs: interference, .. } = context.allocator;
    Output { assembly: emitter.finish(&module, &data, &symbols, &stack_needs), statistics, interference, ..output }
}

impl Context<'_> {
    fn run(&mut self, stage: &Stage, function: &mut Function, tamper: &mut dyn FnMut(&str, &mut Function)) {
        let before = self.validator.as_ref().map(|validator| validator.snapshot(function));
        (stage.run)(function, self);
        tamper(stage.name, function);
        self.verify(function);
        if let (Some(validator), Some(before)) = (&self.validator, before) {
            let verdict = validator.check(stage.change, &before, function);
            verdict.unwrap_or_else(|problem| panic!("`{}` changed the meaning of the code: {problem}", stage.name));
        }
    }

    fn plan_branches(&self, function: &Function) -> Plan {
        let plan = Plan::new(function, self.target);
        if self.options.verify {
            validate::check_branches(function, &plan, self.target).unwrap_or_else(|problem| panic!("{problem}"));
        }
        plan
    }

    fn verify(&self, function: &Function) {
        if self.options.verify {
            mir::verify(function, self.target).unwrap_or_else(|problem| panic!("invalid machine IR: {problem}"));
        }
    }
}
