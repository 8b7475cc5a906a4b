//! Wegman and Zadeck's sparse conditional constant propagation. It assumes the best until shown otherwise, so it
//! finds constants that go round a loop or hide behind a branch that is never taken.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Table, Type, Value, eval};

use crate::Context;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unreached,
    Constant(i64),
    Varying,
}

struct Solver<'a> {
    f: &'a Function,
    states: Table<Value, State>,
    reached: Table<Block, bool>,
    edges: FxHashSet<(Block, Block)>,
    work: Vec<Value>,
}

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let states = Solver::solve(f);
    let constant = |inst| if let State::Constant(bits) = states[inst] { Some((inst, bits)) } else { None };
    let constants: Vec<(Value, i64)> = f.all_insts().filter_map(constant).collect();
    for &(inst, bits) in &constants {
        let constant = f.constant(f.ty(inst), bits);
        f.replace(inst, constant);
    }
    !constants.is_empty()
}

impl Solver<'_> {
    fn solve(f: &Function) -> Table<Value, State> {
        let work = f.inst_list(f.entry()).into_iter().rev().collect();
        let mut solver =
            Solver { f, states: Table::default(), reached: Table::default(), edges: Default::default(), work };
        solver.reached[f.entry()] = true;
        while let Some(inst) = solver.work.pop() {
            if f.op(inst).is_terminator() {
                solver.follow(f.home(inst));
            } else if f.op(inst) != Op::Phi {
                solver.lower(inst, solver.evaluate(inst));
            } else {
                solver.pass_on(inst);
            }
        }
        solver.states
    }

    fn state(&self, value: Value) -> State {
        match self.f.op(value) {
            Op::Const(bits) => State::Constant(bits),
            op if op.is_leaf() => State::Varying,
            _ => self.states[value],
        }
    }

    /// Merges a new finding into a value's state.
    fn lower(&mut self, inst: Value, found: State) {
        let merged = match (self.states[inst], found) {
            (old, State::Unreached) => old,
            (old, new) if old == State::Unreached || old == new => new,
            _ => State::Varying,
        };
        if std::mem::replace(&mut self.states[inst], merged) == merged {
            return;
        }
        if self.f.op(inst) == Op::Phi { self.work.push(inst) } else { self.pass_on(inst) }
    }

    /// Phis are updated one operand at a time, so a wide merge is not scanned again and again.
    fn pass_on(&mut self, value: Value) {
        let f = self.f;
        for &used in f.uses(value) {
            let block = f.home(used.user);
            if f.op(used.user) != Op::Phi {
                self.work.extend(self.reached[block].then_some(used.user));
            } else if self.edges.contains(&(f.use_block(used), block)) {
                self.lower(used.user, self.states[value]);
            }
        }
    }

    fn follow(&mut self, block: Block) {
        let f = self.f;
        let targets = match f.branch(block).map(|(condition, ..)| self.state(condition)) {
            Some(State::Unreached) => &[],
            Some(State::Constant(truth)) => std::slice::from_ref(&f.succs(block)[usize::from(truth == 0)]),
            _ => f.succs(block),
        };
        for &target in targets {
            if self.edges.insert((block, target)) {
                f.phis(target).for_each(|phi| self.lower(phi, self.state(f.incoming(phi, block))));
            }
            if !std::mem::replace(&mut self.reached[target], true) {
                self.work.extend(f.inst_list(target).into_iter().rev());
            }
        }
    }

    fn evaluate(&self, inst: Value) -> State {
        let (op, ty, args) = (self.f.op(inst), self.f.ty(inst), self.f.args(inst));
        if !op.is_pure() || ty == Type::Ptr || ty.is_vector() {
            return State::Varying;
        }
        if let (Op::Select, State::Constant(truth)) = (op, self.state(args[0])) {
            return self.state(args[if truth != 0 { 1 } else { 2 }]);
        }
        let mut operands = [0; 3];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            let State::Constant(bits) = self.state(arg) else { return self.state(arg) };
            *operand = bits;
        }
        eval::element(op, ty, operands).map_or(State::Varying, State::Constant)
    }
}
