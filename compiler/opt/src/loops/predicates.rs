//! The conditions under which the blocks of a loop run, as straight-line code. This is the if-conversion of Allen,
//! Kennedy, Porterfield and Warren. Edges that leave the loop are taken never to be followed.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Block, Builder, Cond, Function, Op, Type, Value};

use crate::loops::Loop;

/// Writes copies of a loop's instructions into one block, and never the same pure one twice.
pub struct Predicates<'a> {
    lp: &'a Loop,
    target: Block,
    pub copies: FxHashMap<Value, Value>,
    written: FxHashMap<(Op, Args), Value>,
    /// Each block that runs exactly when its immediate dominator does, with that dominator.
    companions: FxHashMap<Block, Block>,
}

/// Whether every path from `start` to the loop's next iteration meets one of `blocks`.
pub fn covers(f: &Function, lp: &Loop, start: Block, blocks: &[Block]) -> bool {
    let mut reached = FxHashSet::from_iter([start]);
    for block in lp.blocks().iter().filter(|block| !blocks.contains(block)) {
        if reached.contains(block) {
            if *block == lp.latch {
                return false;
            }
            reached.extend(f.succs(*block));
        }
    }
    true
}

impl<'a> Predicates<'a> {
    pub fn new(f: &Function, lp: &'a Loop, target: Block) -> Self {
        let companion = |&block: &Block| {
            lp.dominators.idom(block).filter(|&above| covers(f, lp, above, &[block])).map(|above| (block, above))
        };
        let companions = lp.blocks()[1..].iter().filter_map(companion).collect();
        Predicates { lp, target, copies: FxHashMap::default(), written: FxHashMap::default(), companions }
    }

    pub fn copy_of(&self, value: Value) -> Value {
        *self.copies.get(&value).unwrap_or(&value)
    }

    pub fn emit(&mut self, f: &mut Function, op: Op, ty: Type, args: &[Value]) -> Value {
        *self.written.entry((op, args.into())).or_insert_with(|| Builder::at_end(f, self.target).emit(op, ty, args))
    }

    pub fn select(&mut self, f: &mut Function, condition: Value, if_true: Value, if_false: Value) -> Value {
        match (f.as_const(condition), f.as_binary_const(condition, Op::Xor)) {
            (Some(0), _) => if_false,
            (Some(_), _) => if_true,
            (_, Some((opposite, 1))) => self.choose(f, opposite, [if_false, if_true]),
            _ => self.choose(f, condition, [if_true, if_false]),
        }
    }

    /// A choice between the two sides of a comparison is their minimum or maximum.
    fn choose(&mut self, f: &mut Function, condition: Value, [x, y]: [Value; 2]) -> Value {
        let order = match f.op(condition) {
            Op::Cmp(cond) if f.args(condition) == [x, y] => Some(cond),
            Op::Cmp(cond) if f.args(condition) == [y, x] => Some(cond.swapped()),
            _ => None,
        };
        match order.filter(|_| f.ty(x) == Type::I32) {
            Some(Cond::Lt | Cond::Le) => self.emit(f, Op::Min, Type::I32, &[x, y]),
            Some(Cond::Gt | Cond::Ge) => self.emit(f, Op::Max, Type::I32, &[x, y]),
            _ => self.emit(f, Op::Select, f.ty(x), &[condition, x, y]),
        }
    }

    /// Whether any of the conditions holds; `None` if there are none.
    pub fn any(&mut self, f: &mut Function, conditions: Vec<Value>) -> Option<Value> {
        conditions.into_iter().reduce(|either, or| self.emit(f, Op::Or, Type::I1, &[either, or]))
    }

    pub fn runs(&mut self, f: &mut Function, block: Block) -> Value {
        self.reached_from(f, self.lp.header, block)[&block]
    }

    pub fn leaves_by(&mut self, f: &mut Function, from: Block, to: Block) -> Value {
        let runs = self.runs(f, from);
        self.along(f, runs, from, to)
    }

    /// A phi that is not a header's, as selects among what comes from below `top`, which by default is its block's immediate
    /// dominator. The value that most edges bring needs no condition.
    pub fn merge(&mut self, f: &mut Function, phi: Value, top: Option<Block>) -> Value {
        let block = f.home(phi);
        let top = top.or(self.lp.dominators.idom(block)).expect("a block inside a loop");
        let reached = self.reached_from(f, top, block);
        let mut choices: Vec<(Value, Vec<Value>)> = Vec::new();
        for pred in f.preds(block).to_vec().into_iter().filter(|pred| reached.contains_key(pred)) {
            let (value, edge) = (self.copy_of(f.incoming(phi, pred)), self.along(f, reached[&pred], pred, block));
            match choices.iter_mut().find(|choice| choice.0 == value) {
                Some(choice) => choice.1.push(edge),
                None => choices.push((value, vec![edge])),
            }
        }
        choices.sort_by_key(|(value, edges)| (edges.len(), f.op(*value) == Op::Phi));
        let (default, _) = choices.pop().expect("a phi has an operand");
        choices.into_iter().fold(default, |otherwise, (value, edges)| {
            let condition = self.any(f, edges).expect("an edge for each value");
            self.select(f, condition, value, otherwise)
        })
    }

    /// When each block up to `last` runs, given that `first` does.
    pub fn reached_from(&mut self, f: &mut Function, first: Block, last: Block) -> FxHashMap<Block, Value> {
        let lp = self.lp;
        let mut reached = FxHashMap::from_iter([(first, f.bool(true))]);
        for &block in lp.blocks().iter().filter(|&&block| block != first && lp.dominators.dominates(first, block)) {
            if reached.contains_key(&last) {
                break;
            }
            let condition = self.companions.get(&block).map(|above| reached[above]).or_else(|| {
                let preds = f.preds(block).to_vec();
                let edges = preds.into_iter().map(|pred| self.along(f, reached[&pred], pred, block)).collect();
                self.any(f, edges)
            });
            reached.extend(condition.map(|condition| (block, condition)));
        }
        reached
    }

    /// When an edge is followed, given when its source runs.
    fn along(&mut self, f: &mut Function, runs: Value, from: Block, to: Block) -> Value {
        let Some((condition, if_true, if_false)) = f.branch(from) else { return runs };
        if !self.lp.contains(if to == if_true { if_false } else { if_true }) {
            return runs;
        }
        let (mut condition, always) = (self.copy_of(condition), f.bool(true));
        if to == if_false {
            condition = self.emit(f, Op::Xor, Type::I1, &[condition, always]);
        }
        if runs == always { condition } else { self.emit(f, Op::And, Type::I1, &[runs, condition]) }
    }
}
