//! The range of every scalar int, sharpened at each place by the tests that dominate it.
//!
//! This is Cousot and Cousot's interval analysis, with widening and narrowing, run sparsely over SSA. One more source
//! of facts is that an access stays inside its object, which bounds any subscript that has been used.

use std::rc::Rc;

use smallvec::SmallVec;
use sysyc_ir::{Block, Callee, Cond, Dominators, Function, Lib, Op, Table, Type, Value};

use crate::algebra::Interval;
use crate::analysis::subscripts;

/// A value that is tested more often than this is not worth the time.
const MAX_FACTS: usize = 24;
/// Rounds after which every loop phi that still grows is given up.
const MAX_ROUNDS: u32 = 10;
const NARROWING_ROUNDS: u32 = 2;
/// No object has more than 2^29 words, and `lower::addresses` takes at most 2^28 off a subscript.
pub const MAX_SUBSCRIPT: i64 = (1 << 29) + (1 << 28);
/// Bounds to try in turn for a growing phi; the last lets `i + 1` be seen not to wrap after `i < n`.
const WIDENING_STEPS: [i64; 3] = [(1 << 16) - 1, (1 << 30) - 1, i32::MAX as i64 - 1];

#[derive(Clone, Copy)]
enum Claim {
    Compares(Cond, Value),
    Within(Interval),
}

/// Holds for one value in all blocks that `from` dominates.
#[derive(Clone, Copy)]
struct Fact {
    from: Block,
    claim: Claim,
}

/// For each induction variable that never wraps: its start, and whether it rises.
pub type Monotone = Table<Value, Option<(Value, bool)>>;

pub struct Ranges {
    dominators: Rc<Dominators>,
    ranges: Table<Value, Interval>,
    facts: Table<Value, Vec<Fact>>,
    homes: Table<Value, Option<Block>>,
    /// Values made after the analysis are unknown.
    value_limit: usize,
}

fn is_tracked(ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I32 | Type::I64)
}

/// The comparisons, as (left, condition, right), that hold if `condition` is `truth`.
fn implied(f: &Function, condition: Value, truth: bool) -> SmallVec<[(Value, Cond, Value); 4]> {
    let mut found = SmallVec::new();
    let mut work: SmallVec<[Value; 4]> = smallvec::smallvec![condition];
    for _ in 0..8 {
        let Some(test) = work.pop() else { break };
        match (f.op(test), f.args(test)) {
            (Op::Cmp(cond), &[x, y]) if is_tracked(f.ty(x)) => {
                let cond = if truth { cond } else { cond.negated() };
                found.extend([(x, cond, y), (y, cond.swapped(), x)]);
            }
            (Op::And, both) if truth => work.extend_from_slice(both),
            (Op::Or, both) if !truth => work.extend_from_slice(both),
            _ => {}
        }
    }
    found
}

impl Ranges {
    /// `input` may give the range of a parameter, a load or a call. Most callers want `loops::value_ranges`.
    pub fn new(f: &Function, monotone: &Monotone, input: impl Fn(Value) -> Option<Interval>) -> Ranges {
        let mut this = Ranges {
            dominators: f.dominators(),
            ranges: Table::filled_with(Interval::EMPTY),
            facts: Table::default(),
            homes: Table::default(),
            value_limit: f.value_limit(),
        };
        this.collect_facts(f);
        let mut computed = Vec::new();
        let insts = this.dominators.reverse_postorder().iter().flat_map(|&block| f.insts(block));
        for value in f.params().iter().copied().chain(insts).filter(|&value| is_tracked(f.ty(value))) {
            this.homes[value] = f.block_of(value);
            match f.op(value) {
                // A `char`, with a sign or without, or the end of the input.
                Op::Call(Callee::Lib(Lib::GetCh)) => this.ranges[value] = Interval::new(-128, 255),
                Op::Param(_) | Op::Load | Op::Call(_) => {
                    this.ranges[value] = input(value).unwrap_or(Interval::full(f.ty(value)));
                }
                _ => computed.push(value),
            }
        }
        this.solve(f, &computed, monotone);
        this
    }

    /// What holds wherever the value is available.
    pub fn of(&self, f: &Function, value: Value) -> Interval {
        match f.op(value) {
            _ if !is_tracked(f.ty(value)) => Interval::full(Type::I64),
            Op::Const(bits) => Interval::new(bits, bits),
            _ if value.index() >= self.value_limit => Interval::full(f.ty(value)),
            _ => self.ranges[value],
        }
    }

    /// Whether the value had been computed by the end of `block`, where the analysis saw it. Once an instruction is
    /// hoisted above a test, its range no longer holds on the paths that it is new to.
    pub fn is_computed_by(&self, f: &Function, value: Value, block: Block) -> bool {
        f.op(value).is_leaf() || self.homes[value].is_some_and(|home| self.dominators.dominates(home, block))
    }

    /// What holds in one block.
    pub fn at(&self, f: &Function, value: Value, block: Block) -> Interval {
        self.facts_at(value, block).fold(self.of(f, value), |range, claim| match claim {
            Claim::Compares(cond, other) => range.satisfying(cond, self.of(f, other)),
            Claim::Within(bounds) => range.intersection(bounds),
        })
    }

    /// What holds on an edge, by its branch too.
    pub fn on_edge(&self, f: &Function, value: Value, from: Block, to: Block) -> Interval {
        let range = self.at(f, value, from);
        let Some((condition, if_true, _)) = f.branch(from) else { return range };
        self.assuming(f, value, range, (condition, to == if_true), from)
    }

    /// The outcome of a comparison in a block, by ranges or by a dominating test of the same two values.
    pub fn compare(&self, f: &Function, cond: Cond, x: Value, y: Value, block: Block) -> Option<bool> {
        let by_test = |claim| match claim {
            Claim::Compares(known, other) if other == y => {
                [true, false].into_iter().find(|&truth| implies(known, if truth { cond } else { cond.negated() }))
            }
            _ => None,
        };
        self.facts_at(x, block).find_map(by_test).or_else(|| self.at(f, x, block).compare(cond, self.at(f, y, block)))
    }

    fn facts_at(&self, value: Value, block: Block) -> impl Iterator<Item = Claim> {
        self.facts[value].iter().filter(move |fact| self.dominators.dominates(fact.from, block)).map(|fact| fact.claim)
    }

    fn assuming(&self, f: &Function, value: Value, range: Interval, test: (Value, bool), block: Block) -> Interval {
        let about_value = implied(f, test.0, test.1).into_iter().filter(|&(left, ..)| left == value);
        about_value.fold(range, |range, (_, cond, other)| range.satisfying(cond, self.at(f, other, block)))
    }

    fn add_fact(&mut self, f: &Function, value: Value, from: Block, claim: Claim) {
        if f.as_const(value).is_none() && self.facts[value].len() < MAX_FACTS {
            self.facts[value].push(Fact { from, claim });
        }
    }

    fn collect_facts(&mut self, f: &Function) {
        let mut last_bounded = Table::<Value, Option<Block>>::default();
        for &block in f.dominators().preorder() {
            if let Some((condition, if_true, _)) = f.preds(block).first().and_then(|&pred| f.branch(pred)) {
                for (x, cond, y) in
                    implied(f, condition, block == if_true).into_iter().filter(|_| f.preds(block).len() == 1)
                {
                    self.add_fact(f, x, block, Claim::Compares(cond, y));
                }
            }
            // A call might not return, so only the accesses ahead of the first are sure to happen.
            let accesses =
                f.insts(block).take_while(|&inst| f.callee(inst).is_none()).filter_map(|inst| f.access(inst));
            for step in accesses.flat_map(|(pointer, _)| subscripts(f, pointer).take_while(|step| step.stride >= 4)) {
                let near = f.as_binary_const(step.value, Op::Add).filter(|(_, by)| by.abs() < MAX_SUBSCRIPT);
                let (value, shift) = near.unwrap_or((step.value, 0));
                if last_bounded[value].is_none_or(|above| !self.dominators.dominates(above, block)) {
                    let bounds = Interval::new(-MAX_SUBSCRIPT - shift, MAX_SUBSCRIPT - shift);
                    self.add_fact(f, value, block, Claim::Within(bounds));
                    last_bounded[value] = Some(block);
                }
            }
        }
    }

    fn solve(&mut self, f: &Function, insts: &[Value], monotone: &Monotone) {
        // In any cycle, some edge leads back in this order.
        let mut rank = Table::<Block, usize>::default();
        self.dominators.reverse_postorder().iter().enumerate().for_each(|(at, &block)| rank[block] = at);
        let mut closes_cycle = Table::<Block, bool>::default();
        f.blocks().for_each(|block| closes_cycle[block] = f.preds(block).iter().any(|&pred| rank[pred] >= rank[block]));
        let has_cycle = f.blocks().any(|block| closes_cycle[block]);
        for round in 0.. {
            let mut grew = false;
            for &inst in insts {
                let (old, full) = (self.ranges[inst], Interval::full(f.ty(inst)));
                let mut new = old.union(self.evaluate(f, inst, monotone));
                if f.op(inst) == Op::Phi && closes_cycle[f.home(inst)] {
                    new = if round < MAX_ROUNDS { widened(old, new).intersection(full) } else { full };
                }
                grew |= new != old;
                self.ranges[inst] = new;
            }
            if !grew || !has_cycle {
                break;
            }
        }
        for &inst in (0..NARROWING_ROUNDS).filter(|_| has_cycle).flat_map(|_| insts) {
            self.ranges[inst] = self.ranges[inst].intersection(self.evaluate(f, inst, monotone));
        }
    }

    fn evaluate(&self, f: &Function, inst: Value, monotone: &Monotone) -> Interval {
        let (block, ty) = (f.home(inst), f.ty(inst));
        match (f.op(inst), f.args(inst)) {
            (Op::Phi, args) => {
                let edges = args.iter().zip(f.preds(block)).filter(|(_, pred)| self.dominators.is_reachable(**pred));
                let merged =
                    edges.fold(Interval::EMPTY, |all, (&arg, &pred)| all.union(self.on_edge(f, arg, pred, block)));
                let Some((start, is_rising)) = monotone[inst] else { return merged };
                merged.satisfying(if is_rising { Cond::Ge } else { Cond::Le }, self.at(f, start, block))
            }
            (Op::Select, &[condition, x, y]) => {
                let side = |value, truth| self.assuming(f, value, self.at(f, value, block), (condition, truth), block);
                side(x, true).union(side(y, false))
            }
            (op, args @ &[x, ..]) if is_tracked(f.ty(x)) => {
                Interval::of_operation(op, ty, self.at(f, x, block), self.at(f, args[args.len() - 1], block))
            }
            _ => Interval::full(ty),
        }
    }
}

/// Moves each end that has grown out to the next of a few fixed bounds, so that growth soon stops.
pub fn widened(old: Interval, new: Interval) -> Interval {
    if old.is_empty() {
        return new;
    }
    let above = |bound: i64| WIDENING_STEPS.into_iter().find(|&step| step >= bound).unwrap_or(i64::MAX);
    let below = |bound: i64| [1, 0, -1].into_iter().find(|&step| step <= bound).unwrap_or(!above(!bound));
    Interval::new(
        if new.lo < old.lo { below(new.lo) } else { old.lo },
        if new.hi > old.hi { above(new.hi) } else { old.hi },
    )
}

/// Whether `known` on two values makes `wanted` hold on them.
fn implies(known: Cond, wanted: Cond) -> bool {
    use Cond::*;
    known == wanted
        || matches!(
            (known, wanted),
            (Eq, Le | Ge | ULe | UGe) | (Lt, Le | Ne) | (Gt, Ge | Ne) | (ULt, ULe | Ne) | (UGt, UGe | Ne)
        )
}
