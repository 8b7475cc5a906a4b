//! Replaces a chain of tests of one value against close constants by a table: of the results if every arm only
//! picks constants, and otherwise of jumps.

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Cond, Function, Module, Op, Table, Type, Value};

use crate::Context;
use crate::edit::Tables;

const MIN_LOOKUP_CASES: usize = 4;
/// An indirect jump is predicted worse than a few branches.
const MIN_JUMP_CASES: usize = 8;
/// Entries for each case, holes included.
const MAX_SPREAD: i64 = 4;
const MAX_CASES: usize = 1000;

type Edge = (Block, Block);

struct Chain {
    head: Block,
    subject: Value,
    cases: BTreeMap<i64, Edge>,
    default: Edge,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    // Without a history the jump is nearly always mispredicted. A chain is so at most once, and not at all if its cases
    // come in a pattern. It runs half of its tests, one a cycle.
    let machine = cx.machine();
    let min_jump_cases = if machine.target_history > 0 { MIN_JUMP_CASES } else { 2 * machine.mispredict_cost as usize };
    let mut tables = Tables::new(module);
    let mut changed = false;
    for f in &mut module.functions {
        let mut is_taken = Table::<Block, bool>::default();
        for &head in f.loops().order() {
            let Some(chain) = (!is_taken[head]).then(|| Chain::from(f, head)).flatten() else { continue };
            chain.cases.values().for_each(|&(from, _)| is_taken[from] = true);
            changed |=
                chain.is_dense() && (chain.to_lookup(f, &mut tables).is_some() || chain.to_switch(f, min_jump_cases));
        }
    }
    tables.finish(module);
    changed
}

/// The value tested, the constant, and where equal and unequal go.
fn equality_test(f: &Function, block: Block) -> Option<(Value, i64, Block, Block)> {
    let (test, x, y) = f.branch(block)?;
    let (subject, constant) =
        f.as_binary_const(test, Op::Cmp(Cond::Eq)).or(f.as_binary_const(test, Op::Cmp(Cond::Ne)))?;
    let (equal, unequal) = if f.op(test) == Op::Cmp(Cond::Eq) { (x, y) } else { (y, x) };
    (f.ty(subject) == Type::I32).then_some((subject, constant, equal, unequal))
}

/// The edge into the first block that is not an empty step on the way.
fn arrival(f: &Function, (from, to): Edge) -> Edge {
    let is_empty = f.preds(to).len() == 1 && f.insts(to).all(|inst| f.op(inst) == Op::Jump);
    if is_empty { (to, f.succs(to)[0]) } else { (from, to) }
}

impl Chain {
    fn from(f: &Function, head: Block) -> Option<Chain> {
        let (subject, constant, equal, unequal) = equality_test(f, head)?;
        let mut chain =
            Chain { head, subject, cases: BTreeMap::from([(constant, (head, equal))]), default: (head, unequal) };
        loop {
            let next = chain.default.1;
            let is_own_test = |inst: Value| f.op(inst) == Op::Branch || f.users(inst).eq([f.terminator(next)]);
            let is_link = f.preds(next).len() == 1 && f.insts(next).all(is_own_test) && chain.cases.len() < MAX_CASES;
            match equality_test(f, next)
                .filter(|test| is_link && test.0 == subject && !chain.cases.contains_key(&test.1))
            {
                Some((_, constant, equal, unequal)) => {
                    chain.cases.insert(constant, (next, equal));
                    chain.default = (next, unequal);
                }
                None => return Some(chain),
            }
        }
    }

    fn span(&self) -> std::ops::RangeInclusive<i64> {
        self.cases.keys().copied().next().unwrap_or(0)..=self.cases.keys().copied().next_back().unwrap_or(0)
    }

    fn is_dense(&self) -> bool {
        self.cases.len() >= MIN_LOOKUP_CASES
            && self.span().end() - self.span().start() < MAX_SPREAD * self.cases.len() as i64
    }

    fn edge(&self, case: i64) -> Edge {
        self.cases.get(&case).copied().unwrap_or(self.default)
    }

    /// Ends the head with a test of the table's bounds. Returns the block for values inside, their index, and the
    /// block for the others.
    fn test_bounds(&self, f: &mut Function) -> (Block, Value, Block) {
        let (inside, outside) = (f.add_block(), f.split_edge(self.default.0, self.default.1));
        f.current_line = f.line(f.terminator(self.head));
        let b = &mut Builder::at_end(f, self.head);
        let index = b.add_const(self.subject, -self.span().start());
        let is_inside = b.cmp_const(Cond::ULt, index, self.span().count() as i64);
        f.set_branch(self.head, is_inside, inside, outside);
        (inside, index, outside)
    }

    fn to_lookup(&self, f: &mut Function, tables: &mut Tables) -> Option<()> {
        let arrivals: Vec<Edge> = self.span().map(|case| arrival(f, self.edge(case))).collect();
        let merge = arrivals[0].1;
        let column = |phi: Value| {
            let entry = |&(from, _): &Edge| {
                f.as_const(f.incoming(phi, from)).filter(|_| matches!(f.ty(phi), Type::I32 | Type::F32))
            };
            arrivals.iter().map(entry).collect::<Option<Vec<i64>>>()
        };
        if arrivals.iter().any(|&(_, to)| to != merge) || !tables.has_room(arrivals.len() * f.phis(merge).count()) {
            return None;
        }
        // A phi is either looked up, or the same in every case.
        let is_uniform =
            |phi: Value| arrivals.iter().all(|&(from, _)| f.incoming(phi, from) == f.incoming(phi, arrivals[0].0));
        let source = |phi| {
            if is_uniform(phi) {
                Some((phi, Err(f.incoming(phi, arrivals[0].0))))
            } else {
                Some((phi, Ok(column(phi)?)))
            }
        };
        let sources: Vec<_> = f.phis(merge).map(source).collect::<Option<_>>()?;
        let (inside, index, _) = self.test_bounds(f);
        f.set_jump(inside, merge);
        for (phi, source) in sources {
            let value = source.map_or_else(|same| same, |column| look_up(f, tables, inside, index, phi, &column));
            f.set_incoming(phi, inside, value);
        }
        Some(())
    }

    fn to_switch(&self, f: &mut Function, min_cases: usize) -> bool {
        if self.cases.len() < min_cases {
            return false;
        }
        let arms: BTreeMap<i64, Block> =
            self.cases.iter().map(|(&case, &(from, to))| (case, f.split_edge(from, to))).collect();
        let (inside, index, outside) = self.test_bounds(f);
        let targets: Vec<Block> = self.span().map(|case| arms.get(&case).copied().unwrap_or(outside)).collect();
        f.set_switch(inside, index, &targets);
        true
    }
}

fn look_up(f: &mut Function, tables: &mut Tables, block: Block, index: Value, phi: Value, column: &[i64]) -> Value {
    let words: Vec<u32> = column.iter().map(|&bits| bits as u32).collect();
    let table = tables.add_constant(f, "table", &words);
    let b = &mut Builder::at_end(f, block);
    let pointer = b.index(table, index, 4);
    b.load(b.f.ty(phi), pointer)
}
