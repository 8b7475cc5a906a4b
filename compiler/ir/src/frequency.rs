//! Estimates how often each block and edge runs in one call, from the shape of the code and from hints.
//! The branch heuristics follow Ball and Larus, "Branch Prediction for Free".

use smallvec::{SmallVec, smallvec};

use crate::{Block, Cond, Function, LoopId, Loops, Op, Table, Value};

const TRIPS: f32 = 16.0;
const REMAINDER_TRIPS: f32 = 2.0;
const EQUALITY: f32 = 0.35;
const RAREST_MATCH: f32 = 1.0 / 64.0;
/// Keeps sums finite in very deep nests.
const CEILING: f32 = 1e24;

/// The entry block has frequency 1, and an unreachable block 0.
#[derive(Debug, Default)]
pub struct Frequencies {
    blocks: Table<Block, f32>,
    edges: Table<Block, SmallVec<[f32; 2]>>,
}

impl Frequencies {
    pub fn new(f: &Function) -> Frequencies {
        let loops = f.loops();
        let exit_counts = count_exits(f, &loops);
        let mut entries = Table::<LoopId, f32>::default();
        let mut result = Frequencies::default();
        result.blocks[f.entry()] = 1.0;
        for &block in loops.order() {
            if let Some(id) = loops.headed_by(block) {
                entries[id] = result.blocks[block];
                let trips = if f.hints(block).remainder { REMAINDER_TRIPS } else { TRIPS };
                result.blocks[block] = (entries[id] * trips).min(CEILING);
            }
            let frequency = result.blocks[block];
            let mut edges: SmallVec<[f32; 2]> =
                shares(f, &loops, block).iter().map(|share| share * frequency).collect();
            // A loop is left as often as it is entered.
            for (at, &succ) in f.succs(block).iter().enumerate() {
                if let Some(left) = outermost_left(&loops, block, succ).filter(|_| edges.len() == 2) {
                    edges[at] = (entries[left] / exit_counts[left]).min(frequency / 2.0);
                    edges[1 - at] = frequency - edges[at];
                }
            }
            for (&succ, edge) in f.succs(block).iter().zip(&edges) {
                if !loops.is_back_edge(block, succ) {
                    result.blocks[succ] += edge;
                }
            }
            result.edges[block] = edges;
        }
        result
    }

    pub fn block(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    /// One figure for each successor of a reachable block, in their order.
    pub fn edges(&self, block: Block) -> &[f32] {
        &self.edges[block]
    }
}

fn outermost_left(loops: &Loops, from: Block, to: Block) -> Option<LoopId> {
    loops.enclosing(from).take_while(|&id| !loops.contains(id, to)).last()
}

fn count_exits(f: &Function, loops: &Loops) -> Table<LoopId, f32> {
    let mut counts = Table::default();
    for &block in loops.order() {
        for &succ in f.succs(block) {
            for id in loops.enclosing(block).take_while(|&id| !loops.contains(id, succ)) {
                counts[id] += 1.0;
            }
        }
    }
    counts
}

/// How a block's runs divide among its successors, loop exits aside.
fn shares(f: &Function, loops: &Loops, block: Block) -> SmallVec<[f32; 2]> {
    let Some((condition, if_true, if_false)) = f.branch(block) else {
        let count = f.succs(block).len();
        return smallvec![1.0 / count as f32; count];
    };
    let enters_loop = |target: Block| {
        let is_header = |next: Block| loops.headed_by(next).is_some_and(|id| !loops.contains(id, block));
        is_header(target) || matches!(f.succs(target), &[next] if is_header(next))
    };
    let odds = match (f.hints(block).odds, enters_loop(if_true), enters_loop(if_false), f.op(condition)) {
        (Some(percent), ..) => f32::from(percent.clamp(1, 99)) / 100.0,
        (_, true, false, _) => 0.8,
        (_, false, true, _) => 0.2,
        (.., Op::Cmp(Cond::Eq)) => odds_of_equality(f, condition),
        (.., Op::Cmp(Cond::Ne)) => 1.0 - odds_of_equality(f, condition),
        _ => 0.5,
    };
    smallvec![odds, 1.0 - odds]
}

/// Two values are seldom equal. In `x & 63 == 1`, each bit of the mask has to match, and does so half of the time.
fn odds_of_equality(f: &Function, comparison: Value) -> f32 {
    match f.as_binary_const(f.arg(comparison, 0), Op::And) {
        Some((_, mask)) => 0.5f32.powi((mask as u32).count_ones() as i32).clamp(RAREST_MATCH, EQUALITY),
        None => EQUALITY,
    }
}
