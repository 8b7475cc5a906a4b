//! Writes the code for the worker's copies of objects: the tables, the functions that use them, and what prepares,
//! checks and merges them.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Callee, Entity, FuncId, Function, Lib, Module, Op, Type, Value};

use super::objects::Place;
use super::plan::Plan;
use super::privacy::{Kind, Shadow};
use crate::edit::{Mapping, Tables, retarget};
use crate::loops::{NewLoop, Span};
use crate::passes::parallel::private::{Failure, POISON_BYTE, Private, check_behind, emit_merged};

pub fn table_words(shadows: &[Shadow]) -> usize {
    Private::room(shadows.iter().map(|shadow| shadow.words).chain([1]))
}

pub struct Shadows<'a> {
    copies: Vec<(&'a Shadow, Private)>,
    pub failure: Option<Failure>,
    /// The worker's own versions of functions.
    twins: FxHashMap<FuncId, FuncId>,
    /// One of those may give up.
    twins_may_fail: bool,
}

fn bytes_of(b: &mut Builder, shadow: &Shadow) -> Value {
    b.f.constant(Type::I64, 4 * i64::from(shadow.words))
}

impl<'a> Shadows<'a> {
    /// Adds the tables and the twins for a loop of the function `own`.
    pub fn add(module: &mut Module, own: FuncId, plan: &'a Plan) -> Shadows<'a> {
        let shadows = &plan.shadows;
        let (mut tables, f) = (Tables::new(module), &module[own]);
        let mut add = |name: &str, words: u32, init: &[(u32, u32)]| Private::add(&mut tables, name, words, init);
        let copy = |shadow: &'a Shadow| match (f.op(shadow.root), shadow.kind) {
            (Op::Global(id), Kind::Scratch { .. }) => (shadow, add(&module[id].name, shadow.words, &module[id].init)),
            (Op::Global(id), _) => (shadow, add(&module[id].name, shadow.words, &[])),
            _ => (shadow, add(&f.name, shadow.words, &[])),
        };
        let copies: Vec<_> = shadows.iter().map(copy).collect();
        let checks = || shadows.iter().flat_map(|shadow| &shadow.checks);
        let failure = (checks().next().is_some() || plan.sizes.may_overflow).then(|| Failure::add(&mut tables));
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
                let object = twin.leaf(name, Type::Ptr);
                table.replace(&mut twin, object);
            }
            let insts = twin.all_insts().collect();
            this.adapt(&mut twin, id, insts, &Mapping::default());
            module.add_function(twin);
        }
        this
    }

    /// Computes where the worker's copy starts, if it has one.
    pub fn emit_copy_of(&self, b: &mut Builder, root: Value) -> Option<Value> {
        self.copies.iter().find(|(shadow, _)| shadow.root == root).map(|&(_, table)| table.emit_start(b))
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
            if let Some(failure) = self.failure.filter(|_| is_checked || (twin.is_some() && self.twins_may_fail)) {
                // A copy of the loop becomes a function without a result.
                let ret = if copy.blocks.is_empty() { f.ret } else { Type::Void };
                let exit = *give_up.get_or_insert_with(|| failure.add_exit(f, ret));
                check_behind(f, inst, failure, exit);
            }
        }
    }

    pub fn emit_has_failed(&self, b: &mut Builder) -> Option<Value> {
        self.failure.map(|failure| failure.emit_is_set(b))
    }

    /// What the main thread does ahead of the first round.
    pub fn emit_copy_in(&self, b: &mut Builder) {
        for &(shadow, table) in &self.copies {
            if matches!(shadow.kind, Kind::Scratch { copies_in: true, .. }) {
                let arguments = [table.emit_start(b), shadow.root, bytes_of(b, shadow)];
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
        self.failure.inspect(|failure| failure.emit_set(b, false));
        for &(shadow, table) in &self.copies {
            let byte = match shadow.kind {
                Kind::Scratch { .. } => continue,
                Kind::Sum if self.merging_clears() => continue,
                Kind::Sum => 0,
                Kind::Checked => POISON_BYTE,
            };
            let arguments = [table.emit_start(b), b.f.int(byte.into()), bytes_of(b, shadow)];
            b.call_lib(Lib::Memset, &arguments);
        }
    }

    /// Brings the objects up to the end of the worker's iterations. Returns the block in which that ends.
    pub fn emit_merge(&self, f: &mut Function, mut block: Block) -> Block {
        for &(shadow, table) in &self.copies {
            let b = &mut Builder::at_end(f, block);
            let (copy, bytes) = (table.emit_start(b), bytes_of(b, shadow));
            if let Kind::Scratch { copies_out, .. } = shadow.kind {
                copies_out.then(|| b.call_lib(Lib::Memcpy, &[shadow.root, copy, bytes]));
                continue;
            }
            let words = Span { start: f.int(0), limit: f.int(shadow.words as i32), step: 1 };
            let lp = NewLoop::open(f, block, words);
            let b = &mut Builder::at_end(f, lp.body);
            let [own, other] = [shadow.root, copy].map(|array| b.index(array, lp.counter, 4));
            let [old, new] = [own, other].map(|word| b.load(shadow.element, word));
            let merged = if shadow.kind == Kind::Sum { b.add(old, new) } else { emit_merged(b, old, new) };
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
