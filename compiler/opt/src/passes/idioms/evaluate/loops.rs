//! Replaces a loop that starts from constants, and reads only constants and what it wrote itself, by its results.
//!
//! What it stores is copied from a table instead. A local array that nothing else writes becomes that table.

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Callee, Function, Lib, Module, Op, Table, Type, Value, eval};

use super::{BUDGET, MAX_STEPS};
use crate::Context;
use crate::analysis::{Memory, base_of, subscripts};
use crate::edit::{Tables, remove_dead_paths, with_tables};
use crate::loops::Loop;

const MAX_WORDS: usize = 1 << 12;
/// Fetching a word of a table from memory takes about as long as this many steps.
const STEPS_PER_WORD: u64 = 24;
const MAX_SWEEPS: usize = 3;
/// A pointer is its object's value, shifted this far, plus an offset.
const OBJECT_SHIFT: u32 = 36;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let mut budget = BUDGET;
    with_tables(module, |f, memory, tables| {
        let (mut values, mut tried, mut changed) = (Table::default(), Table::<Block, bool>::default(), false);
        for _ in 0..MAX_SWEEPS {
            let (mut gone, mut progress) = (Table::<Block, bool>::default(), false);
            for lp in Loop::all(f).iter().rev() {
                if gone[lp.header] || !is_closed(f, lp) || std::mem::replace(&mut tried[lp.header], true) {
                    continue;
                }
                let fuel = budget.min(MAX_STEPS);
                let mut run =
                    Run { f, memory, values: &mut values, written: BTreeMap::new(), steps: 0, prepared: vec![] };
                let exit = run.prepare(lp).and_then(|()| run.finish(lp, fuel));
                budget = budget.saturating_sub(run.steps);
                let Some(outcome) = exit.and_then(|exit| run.outcome(lp, exit, cx.options.minimum_thresholds)) else {
                    continue;
                };
                if !tables.has_room(outcome.spans.iter().map(|span| span.words.len()).sum()) {
                    continue;
                }
                cx.applied(lp.line(f), "loop evaluated at compile time");
                outcome.replace(f, lp, tables);
                lp.blocks().iter().for_each(|&block| gone[block] = true);
                progress = true;
            }
            if !progress {
                break;
            }
            changed = true;
            remove_dead_paths(f);
        }
        changed
    })
}

fn is_fixed(f: &Function, value: Value) -> bool {
    subscripts(f, value).all(|step| f.as_const(step.value).is_some())
        && matches!(f.op(base_of(f, value)), Op::Const(_) | Op::Global(_) | Op::Slot(_))
}

fn is_closed(f: &Function, lp: &Loop) -> bool {
    let is_plain = |inst: Value| f.callee(inst).is_none() && !f.ty(inst).is_vector();
    let has_fixed_inputs = |inst| f.args(inst).iter().all(|&arg| !lp.is_invariant(f, arg) || is_fixed(f, arg));
    !lp.exits.is_empty() && lp.insts(f).all(|inst| is_plain(inst) && has_fixed_inputs(inst))
}

struct Run<'a> {
    f: &'a Function,
    memory: &'a Memory<'a>,
    values: &'a mut Table<Value, i64>,
    /// By object and index.
    written: BTreeMap<(Value, u32), u32>,
    steps: u64,
    /// The writes just ahead of the loop that were run too.
    prepared: Vec<Value>,
}

/// Consecutive words of one object.
struct Stretch {
    object: Value,
    first: u32,
    words: Vec<u32>,
    /// The other writes to the object, if it can become a table and they can go.
    replaces: Option<Vec<Value>>,
}

struct Outcome {
    exit: Block,
    results: Vec<(Value, Op)>,
    spans: Vec<Stretch>,
}

impl Run<'_> {
    fn value(&self, value: Value) -> i64 {
        match self.f.op(value) {
            Op::Const(bits) => bits,
            Op::Global(_) | Op::Slot(_) => (value.index() as i64) << OBJECT_SHIFT,
            Op::Index(_) | Op::PtrAdd if is_fixed(self.f, value) => subscripts(self.f, value)
                .fold(self.value(base_of(self.f, value)), |sum, step| {
                    sum.wrapping_add(self.value(step.value).wrapping_mul(step.stride.into()))
                }),
            _ => self.values[value],
        }
    }

    /// The object and the index of the word that an access goes to, if that is in bounds.
    fn locate(&self, pointer: Value) -> Option<(Value, u32)> {
        let object = self.memory.root(self.f, pointer)?;
        let bytes = self.value(pointer).wrapping_sub(self.value(object));
        let index = u32::try_from(bytes / 4).ok()?;
        (bytes % 4 == 0 && index < self.memory.object_words(self.f, object)?).then_some((object, index))
    }

    /// Runs the constant writes that come just before the loop, such as the first entries of its table.
    fn prepare(&mut self, lp: &Loop) -> Option<()> {
        let f = self.f;
        let earlier = std::iter::successors(f.prev(f.terminator(lp.preheader(f))), |&inst| f.prev(inst));
        let objects: Vec<_> = lp.insts(f).filter_map(|inst| self.memory.root(f, f.access(inst)?.0)).collect();
        let is_known = |&write: &Value| {
            let pointer = match f.op(write) {
                Op::Store => f.arg(write, 1),
                Op::Call(Callee::Lib(Lib::Memset)) => f.arg(write, 0),
                _ => return false,
            };
            f.args(write).iter().all(|&arg| is_fixed(f, arg))
                && self.memory.root(f, pointer).is_some_and(|o| objects.contains(&o))
        };
        let writes = earlier.take(MAX_WORDS).filter(|&inst| self.memory.has_effect(f, inst));
        self.prepared = writes.take_while(is_known).collect();
        self.prepared.clone().into_iter().rev().try_for_each(|write| self.execute(write))
    }

    /// Runs the loop, and gives the edge by which it leaves.
    fn finish(&mut self, lp: &Loop, fuel: u64) -> Option<(Block, Block)> {
        let f = self.f;
        let (mut from, mut block, mut incoming) = (lp.preheader(f), lp.header, Vec::new());
        while lp.contains(block) {
            incoming.extend(f.phis(block).map(|phi| (phi, self.value(f.incoming(phi, from)))));
            incoming.drain(..).for_each(|(phi, value)| self.values[phi] = value);
            f.body(block).try_for_each(|inst| self.execute(inst))?;
            let last = f.terminator(block);
            let position = match f.op(last) {
                Op::Branch => usize::from(self.value(f.arg(last, 0)) == 0),
                Op::Switch(table) => *f.switch_table(table).get(self.value(f.arg(last, 0)) as usize)? as usize,
                _ => 0,
            };
            (from, block) = (block, f.succs(block)[position]);
            self.steps += 1;
            (self.steps <= fuel).then_some(())?;
        }
        Some((from, block))
    }

    fn execute(&mut self, inst: Value) -> Option<()> {
        let (f, op) = (self.f, self.f.op(inst));
        let operands = [0, 1, 2].map(|at| f.args(inst).get(at).map_or(0, |&arg| self.value(arg)));
        self.steps += 1;
        match op {
            Op::Load | Op::Store if f.access(inst)?.1.bytes() != 4 => return None,
            Op::Load => self.values[inst] = f.ty(inst).normalize(self.read(self.locate(f.arg(inst, 0))?)?.into()),
            Op::Store => _ = self.written.insert(self.locate(f.arg(inst, 1))?, operands[0] as u32),
            Op::Call(_) => {
                let (object, first) = self.locate(f.arg(inst, 0))?;
                let words = u32::try_from(operands[2] / 4).ok().filter(|&words| words as usize <= MAX_WORDS)?;
                let bits = u32::from(operands[1] as u8) * 0x0101_0101;
                self.written.extend((first..first + words).map(|index| ((object, index), bits)));
                self.steps += u64::from(words);
            }
            // What that gives is left to the target.
            Op::Div | Op::Rem if operands[1] == 0 => return None,
            _ => self.values[inst] = eval::element(op, f.ty(inst), operands)?,
        }
        (self.written.len() <= MAX_WORDS).then_some(())
    }

    fn read(&self, (object, index): (Value, u32)) -> Option<u32> {
        match self.f.op(object) {
            Op::Global(id) if self.memory.globals[id.index()].constant => {
                Some(self.memory.globals[id.index()].initial_word(index))
            }
            _ => self.written.get(&(object, index)).copied(),
        }
    }

    fn outcome(&self, lp: &Loop, (from, exit): (Block, Block), is_free: bool) -> Option<Outcome> {
        let f = self.f;
        let result = |phi: Value| {
            let passed = f.incoming(phi, from);
            let is_known = f.ty(phi) != Type::Ptr && (!lp.is_invariant(f, passed) || f.as_const(passed).is_some());
            is_known.then(|| (phi, Op::Const(self.value(passed))))
        };
        let results = f.phis(exit).map(result).collect::<Option<_>>()?;
        let mut spans: Vec<Stretch> = Vec::new();
        for (&(object, index), &bits) in &self.written {
            match spans.last_mut().filter(|span| span.object == object) {
                Some(span) => (span.first + span.words.len() as u32 == index).then(|| span.words.push(bits))?,
                None => spans.push(Stretch { object, first: index, words: vec![bits], replaces: None }),
            }
        }
        for span in spans.iter_mut().filter(|span| span.first == 0) {
            let is_whole = self.memory.object_words(f, span.object) == Some(span.words.len() as u32);
            span.replaces = self.only_writes(lp, span.object, exit).filter(|_| is_whole && lp.exits.len() == 1);
        }
        let copied: usize = spans.iter().filter(|span| span.replaces.is_none()).map(|span| span.words.len()).sum();
        (is_free || self.steps >= STEPS_PER_WORD * copied as u64).then_some(Outcome { exit, results, spans })
    }

    /// The writes to a slot from outside the loop, if they were all run, and nothing else reads it before `exit`.
    fn only_writes(&self, lp: &Loop, slot: Value, exit: Block) -> Option<Vec<Value>> {
        let f = self.f;
        let (mut pointers, mut writes) = (vec![Some(slot).filter(|&slot| matches!(f.op(slot), Op::Slot(_)))?], vec![]);
        while let Some(pointer) = pointers.pop() {
            for user in f.users(pointer) {
                let writes_it = self.memory.may_write(f, user, Some(slot));
                match f.op(user) {
                    Op::Index(_) | Op::PtrAdd => pointers.push(user),
                    Op::Load | Op::Store if !lp.is_invariant(f, user) => {}
                    Op::Call(Callee::Lib(Lib::Undefine)) => writes.push(user),
                    _ if self.prepared.contains(&user) => writes.push(user),
                    Op::Load | Op::Call(_) if !writes_it && lp.dominators.dominates(exit, f.home(user)) => {}
                    _ => return None,
                }
            }
        }
        Some(writes)
    }
}

impl Outcome {
    fn replace(self, f: &mut Function, lp: &Loop, tables: &mut Tables) {
        let preheader = lp.preheader(f);
        for span in self.spans {
            if let &[bits] = span.words.as_slice() {
                let (value, mut b) = (f.int(bits as i32), Builder::at_end(f, preheader));
                let address = b.offset(span.object, 4 * i64::from(span.first));
                b.store(value, address);
                continue;
            }
            let table = tables.add_constant(f, "table", &span.words);
            if let Some(writes) = span.replaces {
                writes.into_iter().for_each(|write| f.remove(write));
                f.replace_uses(span.object, table);
            } else {
                let (bytes, mut b) =
                    (f.constant(Type::I64, 4 * span.words.len() as i64), Builder::at_end(f, preheader));
                let address = b.offset(span.object, 4 * i64::from(span.first));
                b.call_lib(Lib::Memcpy, &[address, table, bytes]);
            }
        }
        f.set_jump(preheader, self.exit);
        for (phi, result) in self.results {
            let value = f.leaf(result, f.ty(phi));
            f.set_incoming(phi, preheader, value);
        }
    }
}
