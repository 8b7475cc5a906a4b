//! Replaces a loop that starts from constants, and reads only constants and what it wrote itself, by its results.
//!
//! What it stores is copied from a table instead. An array that nothing else writes, and that is only read afterwards,
//! becomes that table. `tables` does just this, early and for short loops, so that the other idioms see the contents.

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Callee, Function, Global, GlobalId, Lib, Module, Op, Table, Type, Value, eval};

use super::{BUDGET, MAX_STEPS};
use crate::analysis::{Memory, base_of, subscripts};
use crate::edit::{Tables, remove_dead_paths, with_tables};
use crate::loops::{Loop, first_touch_slots};
use crate::{Context, Options};

const MAX_WORDS: usize = 1 << 12;
/// Fetching a word of a table from memory takes about as long as this many steps.
const STEPS_PER_WORD: u64 = 24;
const MAX_TABLE_STEPS: u64 = 5_000;
/// A table of so few words is worth having for what the other passes can do with its contents.
const SMALL_TABLE: usize = 128;
const MAX_SWEEPS: usize = 3;
/// A pointer is its object's value, shifted this far, plus an offset.
const OBJECT_SHIFT: u32 = 36;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    evaluate(module, cx, MAX_STEPS, |_| true)
}

pub fn tables(module: &mut Module, cx: &mut Context) -> bool {
    evaluate(module, cx, MAX_TABLE_STEPS, |spans| !spans.is_empty() && spans.iter().all(|it| it.replaces.is_some()))
}

fn evaluate(module: &mut Module, cx: &mut Context, fuel: u64, is_wanted: fn(&[Stretch]) -> bool) -> bool {
    let (mut budget, mut filled_globals) = (BUDGET, Vec::new());
    let changed = with_tables(module, |f, memory, tables| {
        let (mut values, mut tried, mut changed) = (Table::default(), Table::<Block, bool>::default(), false);
        for _ in 0..MAX_SWEEPS {
            let (mut gone, mut progress) = (Table::<Block, bool>::default(), false);
            for lp in Loop::all(f).iter().rev() {
                if gone[lp.header] || !is_closed(f, lp) || std::mem::replace(&mut tried[lp.header], true) {
                    continue;
                }
                let mut run =
                    Run { f, memory, values: &mut values, written: BTreeMap::new(), steps: 0, prepared: vec![] };
                let exit = run.prepare(lp).and_then(|()| run.finish(lp, budget.min(fuel)));
                let outcome = exit.and_then(|exit| run.outcome(lp, exit, cx.options));
                budget = budget.saturating_sub(run.steps);
                let fits = |it: &Outcome| tables.has_room(it.spans.iter().map(|span| span.words.len()).sum());
                let Some(outcome) = outcome.filter(|it| is_wanted(&it.spans) && fits(it)) else { continue };
                if !outcome.pays {
                    progress |= outcome.pass_on_results(f);
                    continue;
                }
                cx.applied(lp.line(f), "loop evaluated at compile time");
                outcome.replace(f, lp, tables, &mut filled_globals);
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
    });
    for (id, words) in filled_globals {
        let global = &mut module.globals[id.index()];
        *global = Global::constant(&global.name, &words);
    }
    changed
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
    /// Copying what the loop stores is faster than the loop.
    pays: bool,
    exiting: Block,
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

    fn global(&self, object: Value) -> Option<&Global> {
        if let Op::Global(id) = self.f.op(object) { self.memory.globals.get(id.index()) } else { None }
    }

    fn read(&self, (object, index): (Value, u32)) -> Option<u32> {
        let table = self.global(object).filter(|global| global.constant);
        table.map(|table| table.initial_word(index)).or_else(|| self.written.get(&(object, index)).copied())
    }

    fn outcome(&mut self, lp: &Loop, (from, exit): (Block, Block), options: Options) -> Option<Outcome> {
        let f = self.f;
        let result = |phi: Value| {
            let passed = f.incoming(phi, from);
            let is_known = f.ty(phi) != Type::Ptr && (!lp.is_invariant(f, passed) || f.as_const(passed).is_some());
            is_known.then(|| (phi, Op::Const(self.value(passed))))
        };
        let results = f.phis(exit).map(result).collect::<Option<_>>()?;
        let mut objects: Vec<Value> = self.written.keys().map(|key| key.0).collect();
        objects.dedup();
        let spans: Vec<Stretch> = objects.iter().map(|&it| self.stretch(lp, it, exit)).collect::<Option<_>>()?;
        let copied: usize = spans.iter().filter(|span| span.replaces.is_none()).map(|span| span.words.len()).sum();
        let words: usize = spans.iter().map(|span| span.words.len()).sum();
        let faults = if words > SMALL_TABLE { first_touch_slots(options.machine, words as u64) } else { 0 };
        let pays = options.minimum_thresholds || self.steps >= STEPS_PER_WORD * copied as u64 + faults;
        // Looking for the other writes took time as well.
        self.steps += (objects.len() * f.value_limit()) as u64;
        Some(Outcome { pays, exiting: from, exit, results, spans })
    }

    /// The whole object if it can become a table, or else what was written of it, if that leaves no gaps.
    fn stretch(&self, lp: &Loop, object: Value, exit: Block) -> Option<Stretch> {
        let size = self.memory.object_words(self.f, object)?;
        let replaces = (size as usize <= MAX_WORDS).then(|| self.only_writes(lp, object, exit)).flatten();
        let mut indices = self.written.range((object, 0)..(object, size)).map(|(key, _)| key.1);
        let (first, last) =
            if replaces.is_some() { (0, size - 1) } else { (indices.clone().next()?, indices.next_back()?) };
        let unwritten = |index| replaces.as_ref().map(|_| self.global(object).map_or(0, |it| it.initial_word(index)));
        let word = |index| self.written.get(&(object, index)).copied().or_else(|| unwritten(index));
        Some(Stretch { object, first, words: (first..=last).map(word).collect::<Option<_>>()?, replaces })
    }

    /// The writes to an object from outside the loop, if they were all run, and nothing reads it before `exit`.
    fn only_writes(&self, lp: &Loop, object: Value, exit: Block) -> Option<Vec<Value>> {
        let (f, memory) = (self.f, self.memory);
        // One run of `main` holds all uses of a global.
        let is_whole_life =
            self.global(object).is_none() || (f.is_main() && !memory.effects.calls.is_recursive(memory.id));
        let outside = || f.all_insts().filter(|&inst| lp.is_invariant(f, inst));
        let reads_early = |inst| memory.may_read(f, inst, Some(object)) && !lp.dominators.dominates(exit, f.home(inst));
        let was_run =
            |write: &Value| self.prepared.contains(write) || f.callee(*write) == Some(Callee::Lib(Lib::Undefine));
        let writes: Vec<Value> = outside().filter(|&inst| memory.may_write(f, inst, Some(object))).collect();
        (is_whole_life && writes.iter().all(was_run) && !outside().any(reads_early)).then_some(writes)
    }
}

impl Outcome {
    /// For a loop that stays, such as one that pads a buffer: later code still gains by knowing where it ends.
    fn pass_on_results(self, f: &mut Function) -> bool {
        let mut changed = false;
        for (phi, result) in self.results {
            let value = f.leaf(result, f.ty(phi));
            changed |= f.incoming(phi, self.exiting) != value;
            f.set_incoming(phi, self.exiting, value);
        }
        changed
    }

    /// A global that becomes a table is noted in `filled_globals`.
    fn replace(self, f: &mut Function, lp: &Loop, tables: &mut Tables, filled_globals: &mut Vec<(GlobalId, Vec<u32>)>) {
        let preheader = lp.preheader(f);
        for Stretch { object, first, words, replaces } in self.spans {
            replaces.iter().flatten().for_each(|&write| f.remove(write));
            match (replaces, f.op(object)) {
                (Some(_), Op::Global(id)) => filled_globals.push((id, words)),
                (Some(_), _) => {
                    let table = tables.add_constant(f, "table", &words);
                    f.replace_uses(object, table);
                }
                (None, _) => {
                    let b = &mut Builder::at_end(f, preheader);
                    let address = b.offset(object, 4 * i64::from(first));
                    emit_copy(b, address, &words, tables);
                }
            }
        }
        f.set_jump(preheader, self.exit);
        for (phi, result) in self.results {
            let value = f.leaf(result, f.ty(phi));
            f.set_incoming(phi, preheader, value);
        }
    }
}

fn emit_copy(b: &mut Builder, address: Value, words: &[u32], tables: &mut Tables) {
    if let &[bits] = words {
        let value = b.f.int(bits as i32);
        b.store(value, address);
    } else {
        let (table, bytes) =
            (tables.add_constant(b.f, "table", words), b.f.constant(Type::I64, 4 * words.len() as i64));
        b.call_lib(Lib::Memcpy, &[address, table, bytes]);
    }
}
