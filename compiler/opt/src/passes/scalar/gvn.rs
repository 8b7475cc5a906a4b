//! Value numbering down the dominator tree (Briggs, Cooper and Simpson): an instruction that repeats one above it
//! is replaced by it. Pure calls count as instructions, and a branch's condition is known below the branch.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use sysyc_ir::{Args, Block, Cond, Dominators, Function, Op, Table, Type, Value};

use crate::Context;
use crate::analysis::{Crossings, Epochs, Memory};

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    ty: Type,
    args: Args,
    /// A phi's block, or a call's epoch.
    scope: u32,
}

impl Expression {
    fn new(op: Op, ty: Type, args: &[Value], scope: u32) -> Expression {
        let mut expression = Expression { op, ty, args: args.into(), scope };
        let swapped =
            if let Op::Cmp(cond) = op { Some(Op::Cmp(cond.swapped())) } else { op.is_commutative().then_some(op) };
        if let Some(swapped) = swapped.filter(|_| args[0] > args[1]) {
            expression.op = swapped;
            expression.args.swap(0, 1);
        }
        expression
    }
}

/// Entries hold in the blocks that theirs dominates. Blocks must be visited in the tree's preorder.
struct Scoped<K>(FxHashMap<K, Stack>);

type Stack = SmallVec<[(Block, Value); 1]>;

fn innermost(stack: &mut Stack, dominators: &Dominators, block: Block) -> Option<Value> {
    while !dominators.dominates(stack.last()?.0, block) {
        stack.pop();
    }
    stack.last().map(|entry| entry.1)
}

impl<K: Hash + Eq> Scoped<K> {
    fn get(&mut self, key: &K, dominators: &Dominators, block: Block) -> Option<Value> {
        innermost(self.0.get_mut(key)?, dominators, block)
    }

    fn insert(&mut self, key: K, block: Block, value: Value) {
        self.0.entry(key).or_default().push((block, value));
    }
}

struct Numbering {
    expressions: Scoped<Expression>,
    constants: Scoped<Value>,
    /// Spares most operands the look-up in `constants`.
    is_tested: Table<Value, bool>,
}

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let (dominators, epochs) = (f.dominators(), Epochs::new(f, memory));
    let expressions = Scoped(FxHashMap::with_capacity_and_hasher(f.all_insts().count(), Default::default()));
    let mut known = Numbering { expressions, constants: Scoped(FxHashMap::default()), is_tested: Table::default() };
    let mut crossings = memory.effects.calls.is_recursive(memory.id).then(|| Crossings::new(f));
    let mut changed = false;
    for &block in dominators.preorder() {
        known.learn_from_branch(f, block);
        changed |= f.phis(block).nth(1).is_some() && merge_twin_counters(f, block);
        for inst in f.inst_list(block) {
            let scope = match f.op(inst) {
                Op::Phi => Some(block.0),
                Op::Call(_) => memory.summary(f, inst).filter(|summary| summary.is_pure()).map(|_| epochs.of(inst)),
                op => op.is_pure().then_some(0),
            };
            if f.op(inst) != Op::Phi && f.args(inst).iter().any(|&arg| known.is_tested[arg]) {
                f.map_args(inst, |arg| {
                    known.constants.get(&arg, &dominators, block).inspect(|_| changed = true).unwrap_or(arg)
                });
            }
            // Two allocations are two objects.
            let Some(scope) = scope.filter(|_| f.callee(inst).is_none() || f.ty(inst) != Type::Ptr) else { continue };
            let expression = Expression::new(f.op(inst), f.ty(inst), f.args(inst), scope);
            let stack = known.expressions.0.entry(expression).or_default();
            let may_reuse = |&earlier: &Value| crossings.as_mut().is_none_or(|it| it.may_reuse(f, earlier, inst));
            match innermost(stack, &dominators, block).filter(may_reuse) {
                Some(earlier) => {
                    f.replace(inst, earlier);
                    changed = true;
                }
                None => stack.push((block, inst)),
            }
        }
    }
    changed
}

impl Numbering {
    fn learn_from_branch(&mut self, f: &mut Function, block: Block) {
        let &[pred] = f.preds(block) else { return };
        let Some((condition, if_true, _)) = f.branch(pred).filter(|branch| f.as_const(branch.0).is_none()) else {
            return;
        };
        let truth = block == if_true;
        self.constants.insert(condition, block, f.bool(truth));
        self.is_tested[condition] = true;
        let (Op::Cmp(cond), &[x, y]) = (f.op(condition), f.args(condition)) else { return };
        let holds = if truth { cond } else { cond.negated() };
        self.expressions.insert(Expression::new(Op::Cmp(holds), Type::I1, &[x, y], 0), block, f.bool(true));
        self.expressions.insert(Expression::new(Op::Cmp(holds.negated()), Type::I1, &[x, y], 0), block, f.bool(false));
        // Only for parameters: a constant in the place of a counter would hide its step.
        if holds == Cond::Eq && f.as_const(y).is_some() && matches!(f.op(x), Op::Param(_)) {
            self.constants.insert(x, block, y);
            self.is_tested[x] = true;
        }
    }
}

/// Merges phis that start alike and step alike. Each step uses its own phi, so plain numbering cannot see it.
fn merge_twin_counters(f: &mut Function, block: Block) -> bool {
    let mut seen = FxHashMap::default();
    let mut changed = false;
    for phi in f.phi_list(block) {
        let shape = |&arg: &Value| match *f.args(arg) {
            [base, step] if base == phi && f.op(arg).is_pure() => (Some(f.op(arg)), step),
            _ => (None, arg),
        };
        let twin = *seen.entry(f.args(phi).iter().map(shape).collect::<SmallVec<[_; 2]>>()).or_insert(phi);
        if twin != phi {
            f.replace(phi, twin);
            changed = true;
        }
    }
    changed
}
