//! Instruction selection: SSA becomes a graph of simple nodes, with its phis turned into parallel copies, and the
//! generated matcher covers that graph with instructions.

mod blocks;
mod build;
mod convention;
mod graph;
mod kept;
mod prepare;
mod selector;
mod trace;

pub use graph::{Kind, NodeId};
pub use kept::{KEPT_ARGUMENTS, KeptArguments, pin_kept_parameters};
pub use selector::{Fold, Pattern, Rule, Selector};

use crate::data::Data;
use crate::description::Description;
use crate::mir;
use crate::symbols::Symbols;
use sysyc_ir::{FuncId, Module};

pub fn select(
    module: &Module,
    id: FuncId,
    (target, matcher): (&'static Description, Rule),
    (data, kept): (&Data, &KeptArguments),
    symbols: &mut Symbols,
    tail_calls: bool,
    trace: Option<&mut String>,
) -> mir::Function {
    let prepared = prepare::prepare(module, id, target, kept, tail_calls);
    let mut function = prepared.skeleton(Symbols::function(id));
    let graph = build::build(module, &prepared, &mut function, target, (data, kept), symbols);
    let mut selector = Selector::new(&graph, &mut function, target, matcher);
    selector.trace = trace.map(|text| trace::Trace::new(text, &module[id].name));
    selector.run();
    kept::copy_for_moving_uses(&mut function, target);
    function
}
