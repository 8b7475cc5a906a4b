//! What the passes on recursive functions share. They look only at a function's calls of itself, so one that relies on
//! seeing every way back into the function must ask `CallGraph::is_mutually_recursive`.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, FuncId, Function, Module, Table, Value};

use crate::analysis::CallGraph;
use crate::edit::{Region, gather_returns};

pub const UNBOUNDED: u32 = u32::MAX;

/// Whether every one of the calls passes this parameter on as it is.
pub fn is_passed_on(f: &Function, calls: &[Value], position: usize) -> bool {
    calls.iter().all(|&call| f.arg(call, position) == f.params()[position])
}

/// Whether one call of the function can make more than one of `calls`.
pub fn branches(f: &Function, calls: &[Value]) -> bool {
    let mut most = Table::<Block, usize>::default();
    calls.iter().for_each(|&call| most[f.home(call)] += 1 + f.loops().block_depth(f.home(call)) as usize);
    f.dominators().reverse_postorder().iter().any(|&block| {
        most[block] += f.preds(block).iter().map(|&pred| most[pred]).max().unwrap_or(0);
        most[block] > 1
    })
}

/// The most calls that each function can get from other functions in one run; `UNBOUNDED` if a loop or a recursion
/// lies on some way to it.
pub fn outermost_calls(module: &Module, calls: &CallGraph) -> Table<FuncId, u32> {
    let mut counts = Table::<FuncId, u32>::default();
    for id in calls.bottom_up().rev() {
        let mut count = u32::from(module[id].is_main());
        for &(caller, call) in calls.call_sites(id).iter().filter(|site| site.0 != id) {
            let is_in_loop = module[caller].loops().block_depth(module[caller].home(call)) > 0;
            let repeats = is_in_loop || calls.is_recursive(caller);
            count = count.saturating_add(if repeats { UNBOUNDED } else { counts[caller] });
        }
        counts[id] = count;
    }
    counts
}

/// The blocks that can be reached from `start`, which is in no loop, with definitions before uses.
pub fn blocks_from(f: &Function, start: Block) -> Vec<Block> {
    let mut reached = FxHashSet::from_iter([start]);
    let mut blocks = Vec::new();
    for &block in f.dominators().reverse_postorder() {
        if reached.contains(&block) {
            reached.extend(f.succs(block));
            blocks.push(block);
        }
    }
    blocks
}

/// A copy of the rest of a function, in which every return goes to one block instead.
pub struct Continuation {
    /// From the entry to `end`.
    pub blocks: Vec<Block>,
    /// Has no terminator yet.
    pub end: Block,
    pub result: Option<Value>,
}

impl Continuation {
    /// `blocks` come from `blocks_from`, and the first has no phis.
    pub fn copy(f: &mut Function, blocks: &[Block], stand_ins: FxHashMap<Value, Value>) -> Continuation {
        let copy = Region::capture(f, blocks).paste(f, stand_ins);
        let mut copies: Vec<Block> = blocks.iter().map(|&block| copy.block(block)).collect();
        let (end, result) = gather_returns(f, &copies);
        copies.push(end);
        Continuation { blocks: copies, end, result }
    }
}
