//! The worker's own tables, and how it gives up where they do not hold what it needs.

use sysyc_ir::{Block, Builder, Cond, Function, Global, GlobalId, Op, Type, Value};

use crate::edit::Tables;

/// Words before and after each table, so that it shares no line of the cache with what the main thread writes.
const PADDING: u32 = 16;

/// Each byte of a checked copy starts as this. No ordinary int or float has four of them.
pub const POISON_BYTE: u8 = 0xa5;
pub const POISON: i32 = i32::from_ne_bytes([POISON_BYTE; 4]);

#[derive(Clone, Copy)]
pub struct Private(GlobalId);

impl Private {
    /// The room that tables of these sizes take.
    pub fn room(sizes: impl IntoIterator<Item = u32>) -> usize {
        sizes.into_iter().map(|words| (words + 2 * PADDING) as usize).sum()
    }

    /// `init` has the words that do not start as zero.
    pub fn add(tables: &mut Tables, name: &str, words: u32, init: &[(u32, u32)]) -> Private {
        let init = init.iter().map(|&(at, bits)| (at + PADDING, bits)).collect();
        Private(tables.add(Global { init, ..Global::zeroed(&format!("{name}.worker"), words + 2 * PADDING) }))
    }

    pub fn emit_start(self, b: &mut Builder) -> Value {
        let (table, padding) = (b.f.global(self.0), b.f.int(PADDING as i32));
        b.index(table, padding, 4)
    }

    /// Makes a whole function use the table in the place of an object.
    pub fn replace(self, f: &mut Function, object: Value) {
        let first = f.first_non_phi(f.entry());
        let start = self.emit_start(&mut Builder::before(f, first));
        f.replace_uses(object, start);
    }
}

/// A word that the worker sets when it gives up.
#[derive(Clone, Copy)]
pub struct Failure(Private);

impl Failure {
    pub fn add(tables: &mut Tables) -> Failure {
        Failure(Private::add(tables, "failure", 1, &[]))
    }

    pub fn emit_set(self, b: &mut Builder, has_failed: bool) {
        let (value, word) = (b.f.int(has_failed.into()), self.0.emit_start(b));
        b.store(value, word);
    }

    pub fn emit_is_set(self, b: &mut Builder) -> Value {
        let word = self.0.emit_start(b);
        let word = b.load(Type::I32, word);
        b.cmp_const(Cond::Ne, word, 0)
    }

    /// Adds a block that gives up. It returns some value of the type `ret`, which the caller ignores.
    pub fn add_exit(self, f: &mut Function, ret: Type) -> Block {
        let block = f.add_block();
        self.emit_set(&mut Builder::at_end(f, block), true);
        let result = (ret != Type::Void).then(|| f.constant(ret, 0));
        f.set_return(block, result);
        block
    }
}

/// Makes the code go to `exit` just ahead of `inst`, if a test holds there.
pub fn leave_before(f: &mut Function, inst: Value, exit: Block, emit_test: impl FnOnce(&mut Builder) -> Value) {
    let (block, rest) = (f.home(inst), f.split_block(inst));
    let fails = emit_test(&mut Builder::at_end(f, block));
    f.set_branch(block, fails, exit, rest);
    f.hints_mut(block).odds = Some(1);
}

/// Makes the code go to `exit` behind a load or a store of poison, or behind a call that has given up.
pub fn check_behind(f: &mut Function, inst: Value, failure: Failure, exit: Block) {
    // Poison, and what a call returns when it gives up, lie outside of any range that was found.
    f.set_known_range(inst, None);
    leave_before(f, f.next(inst).expect("a terminator follows"), exit, |b| match b.f.op(inst) {
        Op::Load => emit_is_poison(b, inst),
        Op::Store => emit_is_poison(b, b.f.arg(inst, 0)),
        _ => failure.emit_is_set(b),
    });
}

/// What a word holds once a checked copy of it is merged: what the worker stored, if it stored anything.
pub fn emit_merged(b: &mut Builder, old: Value, copied: Value) -> Value {
    let is_untouched = emit_is_poison(b, copied);
    b.select(is_untouched, old, copied)
}

pub fn emit_is_poison(b: &mut Builder, value: Value) -> Value {
    let bits = if b.f.ty(value) == Type::F32 { b.emit(Op::Bitcast, Type::I32, &[value]) } else { value };
    b.cmp_const(Cond::Eq, bits, POISON.into())
}
