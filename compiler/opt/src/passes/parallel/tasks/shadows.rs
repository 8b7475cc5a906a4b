//! Writes the code for the worker's copies of objects: the tables, the functions that use them, and what prepares,
//! checks and merges them.

use rustc_hash::FxHashMap;
use sysyc_ir::{
    Block, Builder, Callee, Cond, Entity, FuncId, Function, Global, GlobalId, Lib, Module, Op, Type, Value,
};

use super::objects::Place;
use super::privacy::{Kind, POISON, POISON_BYTE, Shadow};
use crate::edit::{Mapping, Tables, retarget};
use crate::loops::{NewLoop, Span};

/// Words before and after each copy, so that it shares no line of the cache with what the main thread writes.
const PADDING: u32 = 16;

pub fn table_words(shadows: &[Shadow]) -> usize {
    shadows.iter().map(|shadow| shadow.words).chain([1]).map(|words| (words + 2 * PADDING) as usize).sum()
}

pub struct Shadows<'a> {
    copies: Vec<(&'a Shadow, GlobalId)>,
    /// A word that the worker sets when it gives up.
    failure: Option<GlobalId>,
    /// The worker's own versions of functions.
    twins: FxHashMap<FuncId, FuncId>,
    /// One of those may give up.
    twins_may_fail: bool,
}

fn start_of(b: &mut Builder, table: GlobalId) -> Value {
    let (table, padding) = (b.f.global(table), b.f.int(PADDING as i32));
    b.index(table, padding, 4)
}

fn bytes_of(b: &mut Builder, shadow: &Shadow) -> Value {
    b.f.constant(Type::I64, 4 * i64::from(shadow.words))
}

impl<'a> Shadows<'a> {
    /// Adds the tables and the twins for a loop of the function `own`.
    pub fn add(module: &mut Module, own: FuncId, shadows: &'a [Shadow]) -> Shadows<'a> {
        let (mut tables, f) = (Tables::new(module), &module[own]);
        let mut add = |name: &str, words: u32, init: &[(u32, u32)]| {
            let init = init.iter().map(|&(at, bits)| (at + PADDING, bits)).collect();
            tables.add(Global { init, ..Global::zeroed(&format!("{name}.worker"), words + 2 * PADDING) })
        };
        let copy = |shadow: &'a Shadow| match (f.op(shadow.root), shadow.kind) {
            (Op::Global(id), Kind::Scratch { .. }) => (shadow, add(&module[id].name, shadow.words, &module[id].init)),
            (Op::Global(id), _) => (shadow, add(&module[id].name, shadow.words, &[])),
            _ => (shadow, add(&f.name, shadow.words, &[])),
        };
        let copies: Vec<_> = shadows.iter().map(copy).collect();
        let checks = || shadows.iter().flat_map(|shadow| &shadow.checks);
        let failure = checks().next().map(|_| add("failure", 1, &[]));
        let names: Vec<Op> = shadows.iter().map(|shadow| f.op(shadow.root)).collect();
        tables.finish(module);

        let mut originals: Vec<FuncId> = shadows.iter().flat_map(|shadow| shadow.reach.functions.clone()).collect();
        originals.sort_unstable();
        originals.dedup();
        let twins = originals.iter().copied().zip((module.functions.len()..).map(FuncId::new)).collect();
        let this = Shadows { copies, failure, twins, twins_may_fail: checks().any(|place| place.0 != own) };
        for id in originals {
            let mut twin = module[id].clone();
            twin.name += ".worker";
            for (&name, &(_, table)) in names.iter().zip(&this.copies).filter(|(name, _)| matches!(name, Op::Global(_)))
            {
                let (object, first) = (twin.leaf(name, Type::Ptr), twin.first_non_phi(twin.entry()));
                let copy = start_of(&mut Builder::before(&mut twin, first), table);
                twin.replace_uses(object, copy);
            }
            let insts = twin.all_insts().collect();
            this.adapt(&mut twin, id, insts, &Mapping::default());
            module.add_function(twin);
        }
        this
    }

    /// Computes where the worker's copy starts, if it has one.
    pub fn emit_copy_of(&self, b: &mut Builder, root: Value) -> Option<Value> {
        self.copies.iter().find(|(shadow, _)| shadow.root == root).map(|&(_, table)| start_of(b, table))
    }

    /// Makes code whose pointers lead to the copies call the twins, and test for poison. `insts` are originals from the
    /// function `id`.
    pub fn adapt(&self, f: &mut Function, id: FuncId, insts: Vec<Value>, copy: &Mapping) {
        let mut give_up = None;
        for original in insts {
            let (place, inst): (Place, Value) = ((id, original), copy.value(original));
            // A sum that is only a part, and poison, lie outside of the range that was found for the object.
            for (shadow, _) in self.copies.iter().filter(|(shadow, _)| shadow.reach.accesses.contains(&place)) {
                match shadow.kind {
                    Kind::Scratch { .. } => f.widen_range_to_zero(inst),
                    Kind::Sum | Kind::Checked => f.set_known_range(inst, None),
                }
            }
            let twin = f.callee(inst).and_then(Callee::function).and_then(|callee| self.twins.get(&callee));
            twin.inspect(|&&twin| retarget(f, inst, twin));
            let is_checked = self.copies.iter().any(|(shadow, _)| shadow.checks.contains(&place));
            let may_fail = is_checked || (twin.is_some() && self.twins_may_fail);
            if !may_fail {
                continue;
            }
            f.set_known_range(inst, None);
            let (block, rest) = (f.home(inst), f.split_block(f.next(inst).expect("a terminator follows")));
            let b = &mut Builder::at_end(f, block);
            let fails = match b.f.op(inst) {
                Op::Load => emit_is_poison(b, inst),
                Op::Store => emit_is_poison(b, b.f.arg(inst, 0)),
                _ => self.emit_has_failed(b).expect("a twin may fail"),
            };
            let target = *give_up.get_or_insert_with(|| self.add_give_up(f, copy.blocks.is_empty()));
            f.set_branch(block, fails, target, rest);
            f.hints_mut(block).odds = Some(1);
        }
    }

    /// A twin returns some value of its type, which its caller ignores.
    fn add_give_up(&self, f: &mut Function, is_twin: bool) -> Block {
        let block = f.add_block();
        self.emit_set_failure(&mut Builder::at_end(f, block), 1);
        let result = (is_twin && f.ret != Type::Void).then(|| f.constant(f.ret, 0));
        f.set_return(block, result);
        block
    }

    fn emit_set_failure(&self, b: &mut Builder, value: i32) {
        if let Some(table) = self.failure {
            let (value, word) = (b.f.int(value), start_of(b, table));
            b.store(value, word);
        }
    }

    pub fn emit_has_failed(&self, b: &mut Builder) -> Option<Value> {
        let word = start_of(b, self.failure?);
        let word = b.load(Type::I32, word);
        Some(b.cmp_const(Cond::Ne, word, 0))
    }

    /// What the main thread does ahead of the first round.
    pub fn emit_copy_in(&self, b: &mut Builder) {
        for &(shadow, table) in &self.copies {
            if matches!(shadow.kind, Kind::Scratch { copies_in: true, .. }) {
                let arguments = [start_of(b, table), shadow.root, bytes_of(b, shadow)];
                b.call_lib(Lib::Memcpy, &arguments);
            }
        }
    }

    /// If the worker never gives up, every round is merged. A sum's copy is then cleared while it is in the cache.
    fn merging_clears(&self) -> bool {
        self.failure.is_none()
    }

    /// What the worker does first in each round.
    pub fn emit_reset(&self, b: &mut Builder) {
        self.emit_set_failure(b, 0);
        for &(shadow, table) in &self.copies {
            let byte = match shadow.kind {
                Kind::Scratch { .. } => continue,
                Kind::Sum if self.merging_clears() => continue,
                Kind::Sum => 0,
                Kind::Checked => POISON_BYTE,
            };
            let arguments = [start_of(b, table), b.f.int(byte.into()), bytes_of(b, shadow)];
            b.call_lib(Lib::Memset, &arguments);
        }
    }

    /// Brings the objects up to the end of the worker's iterations. Returns the block in which that ends.
    pub fn emit_merge(&self, f: &mut Function, mut block: Block) -> Block {
        for &(shadow, table) in &self.copies {
            let b = &mut Builder::at_end(f, block);
            let (copy, bytes) = (start_of(b, table), bytes_of(b, shadow));
            if let Kind::Scratch { copies_out, .. } = shadow.kind {
                copies_out.then(|| b.call_lib(Lib::Memcpy, &[shadow.root, copy, bytes]));
                continue;
            }
            let words = Span { start: f.int(0), limit: f.int(shadow.words as i32), step: 1 };
            let lp = NewLoop::open(f, block, words);
            let b = &mut Builder::at_end(f, lp.body);
            let [own, other] = [shadow.root, copy].map(|array| b.index(array, lp.counter, 4));
            let [old, new] = [own, other].map(|word| b.load(shadow.element, word));
            let merged = if shadow.kind == Kind::Sum {
                b.add(old, new)
            } else {
                let is_untouched = emit_is_poison(b, new);
                b.select(is_untouched, old, new)
            };
            b.store(merged, own);
            if shadow.kind == Kind::Sum && self.merging_clears() {
                let zero = b.f.int(0);
                b.store(zero, other);
            }
            lp.close(f, lp.body);
            block = lp.exit;
        }
        block
    }
}

fn emit_is_poison(b: &mut Builder, value: Value) -> Value {
    let bits = if b.f.ty(value) == Type::F32 { b.emit(Op::Bitcast, Type::I32, &[value]) } else { value };
    b.cmp_const(Cond::Eq, bits, POISON.into())
}
