//! Gives a copy of a function the control flow that its machine code will have: tail calls end their blocks, and
//! critical edges are split, so that each parallel copy has an edge to itself.

use super::convention::{Assigner, Location};
use super::graph::type_of;
use super::kept::KeptArguments;
use crate::description::Description;
use crate::mir::{self, BlockId, Symbol};
use crate::symbols::Symbols;
use sysyc_ir::{Block, Callee, Frequencies, FuncId, Function, Lib, Module, Op, Table, Value};

pub struct Prepared {
    pub function: Function,
    /// The blocks, each after its dominator and with every loop in one piece.
    pub order: Vec<Block>,
    /// The position of each block in `order`.
    pub numbers: Table<Block, BlockId>,
    pub tail_calls: Table<Block, Option<Value>>,
    frequencies: Table<Block, f32>,
}

pub fn prepare(
    module: &Module,
    id: FuncId,
    target: &'static Description,
    kept: &KeptArguments,
    find_tail_calls: bool,
) -> Prepared {
    let mut function = module[id].clone();
    function.remove_unreachable_blocks();
    let estimate = Frequencies::new(&function);
    let mut frequencies = Table::default();
    let mut tail_calls = Table::default();
    // An argument might point into the frame that a tail call gives up.
    let find_tail_calls = find_tail_calls && function.used_slots().next().is_none();
    let find_tail_calls = find_tail_calls && !kept.has_any(Symbols::function(id));
    let blocks: Vec<Block> = function.blocks().collect();
    for &block in &blocks {
        frequencies[block] = estimate.block(block);
        tail_calls[block] = tail_call(&function, block, target, kept).filter(|_| find_tail_calls);
    }
    for &block in blocks.iter().rev() {
        if tail_calls[block].is_some() {
            function.set_return(block, None);
        }
        let successors = function.succs(block).to_vec();
        for (&successor, &frequency) in successors.iter().zip(estimate.edges(block)) {
            if successors.len() > 1 && function.preds(successor).len() > 1 {
                frequencies[function.split_edge(block, successor)] = frequency;
            }
        }
    }
    function.remove_unreachable_blocks();
    let order = function.loops().order().to_vec();
    let mut numbers = Table::default();
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
    Prepared { function, order, numbers, tail_calls, frequencies }
}

/// The call that ends a block, if the function does nothing afterwards but return its result.
fn tail_call(f: &Function, block: Block, target: &'static Description, kept: &KeptArguments) -> Option<Value> {
    let call = f.prev(f.terminator(block))?;
    let is_plain = match f.callee(call)? {
        Callee::Func(id) => !kept.has_any(Symbols::function(id)),
        Callee::Lib(lib) => !lib.is_threading() && !lib.is_intrinsic() && !matches!(lib, Lib::Undefine | Lib::PutF),
        Callee::Fork(_) => false,
    };
    let (exit, is_own) = match *f.succs(block) {
        [] => (f.terminator(block), true),
        [next] => {
            (Some(f.terminator(next)).filter(|&exit| f.prev(exit).is_none_or(|last| f.op(last) == Op::Phi))?, false)
        }
        _ => return None,
    };
    let through_phi = |value| !is_own && f.op(value) == Op::Phi && f.home(value) == f.home(exit);
    let returns_result = |&value: &Value| call == if through_phi(value) { f.incoming(value, block) } else { value };
    let mut assigner = Assigner::new(&target.convention);
    let in_register =
        |&arg: &Value| !matches!(assigner.assign(type_of(f.ty(arg)).storage(), false), Location::Stack(_));
    let fits = is_plain && f.op(exit) == Op::Return && f.args(exit).iter().all(returns_result);
    (fits && f.args(call).iter().all(in_register)).then_some(call)
}

impl Prepared {
    /// The machine function with its blocks and loops, but no instructions.
    pub fn skeleton(&self, symbol: Symbol) -> mir::Function {
        let (loops, dominators) = (self.function.loops(), self.function.dominators());
        let block = |&block: &Block| mir::Block {
            successors: self.function.succs(block).iter().map(|&successor| self.numbers[successor]).collect(),
            frequency: self.frequencies[block].into(),
            dominator: dominators.idom(block).map_or(0, |above| self.numbers[above]),
            loop_depth: loops.block_depth(block),
            ..mir::Block::default()
        };
        let span = |id| {
            let header = self.numbers[loops.header(id)];
            mir::Loop { blocks: header..header + loops.blocks(id).len() }
        };
        mir::Function {
            symbol,
            blocks: self.order.iter().map(block).collect(),
            layout: (0..self.order.len()).collect(),
            storages: Vec::new(),
            frame: mir::Frame::default(),
            names: mir::Names::default(),
            loops: loops.inner_first().map(span).collect(),
        }
    }
}
