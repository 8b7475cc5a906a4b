//! Keeps words in registers throughout a long block, behind a check that its *windows* lie apart. A window is the words
//! that are a constant away from one address. Complete unrolling leaves such blocks, and while two windows may overlap,
//! each store makes every load of the other necessary again.
//!
//! ```text
//! c[0] += a[0] * b[0];  c[1] += a[0] * b[1];  c[1] += a[1] * b[0]; ...      =>      if apart: each word is loaded and stored once
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::{Address, Memory};
use crate::edit::Region;
use crate::loops::{MAX_LIVE_IN_RECURSION, may_recurse_deeply, words_between};

/// The accesses that must be saved for each check.
const SAVED_PER_CHECK: usize = 12;
const MAX_WINDOWS: usize = 6;
const MAX_OFFSET: u32 = 1 << 20;
const MAX_SIZE: usize = 1500;

struct Window {
    /// With the constant of its lowest word.
    start: Address,
    words: i32,
    root: Option<Value>,
    is_written: bool,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let least_saved = if cx.options.minimum_thresholds { 1 } else { SAVED_PER_CHECK };
    let mut changed = false;
    for block in f.blocks().collect::<Vec<_>>() {
        let accesses: Vec<Value> = f.body(block).filter(|&inst| f.access(inst).is_some()).collect();
        if accesses.len() <= 2 * least_saved || f.insts(block).nth(MAX_SIZE).is_some() || f.hints(block).remainder {
            continue;
        }
        let Some((windows, words)) = windows_of(f, memory, block, &accesses) else { continue };
        let pairs = windows.iter().enumerate().flat_map(|(at, a)| windows[..at].iter().map(move |b| (a, b)));
        let may_clash = |(a, b): &(&Window, &Window)| {
            (a.is_written || b.is_written) && memory.may_be_same_object(f, a.root, b.root)
        };
        let checks: Vec<(&Window, &Window)> = pairs.filter(may_clash).collect();
        let saved = accesses.len() - words;
        let fits = || words <= MAX_LIVE_IN_RECURSION || !may_recurse_deeply(f, memory.id, &memory.effects.calls);
        if !checks.is_empty() && saved >= least_saved * checks.len() && (saved >= words || least_saved == 1) && fits() {
            cx.applied(f.line(accesses[0]), "words kept in registers, after a check that their arrays lie apart");
            let body = add_fallback(f, block, &checks);
            keep_in_registers(f, body);
            changed = true;
        }
    }
    changed
}

/// The windows, if they are known where the block starts, and how many loads and stores they need at least.
fn windows_of(f: &Function, memory: &Memory, block: Block, accesses: &[Value]) -> Option<(Vec<Window>, usize)> {
    if f.body(block).any(|inst| f.callee(inst).is_some()) {
        return None;
    }
    let (mut windows, mut needed): (Vec<Window>, Vec<(Address, Type, bool)>) = Default::default();
    for &inst in accesses {
        let (place, ty) = (memory.location(f, inst)?, f.access(inst)?.1);
        let (address, is_store) = (place.address, f.op(inst) == Op::Store);
        let is_known =
            address.words.values().chain([address.base]).all(|it| f.block_of(it) != Some(block) || f.op(it) == Op::Phi);
        if !is_known || place.length != 1 || address.words.constant.unsigned_abs() > MAX_OFFSET {
            return None;
        }
        match windows.iter().position(|window| address.distance_from(&window.start).is_some()) {
            Some(at) => windows[at].include(address.words.constant, is_store),
            None if windows.len() == MAX_WINDOWS => return None,
            None => windows.push(Window { start: address.clone(), words: 1, root: place.root, is_written: is_store }),
        }
        let earlier = || needed.iter().filter(|(other, ..)| *other == address);
        if earlier().any(|&(_, other, _)| other != ty) {
            return None;
        }
        if earlier().all(|&(.., was_store)| is_store && !was_store) {
            needed.push((address, ty, is_store));
        }
    }
    Some((windows, needed.len()))
}

impl Window {
    fn include(&mut self, word: i32, is_store: bool) {
        let (low, end) = (self.start.words.constant, self.start.words.constant + self.words);
        self.start.words.constant = low.min(word);
        self.words = end.max(word + 1) - low.min(word);
        self.is_written |= is_store;
    }

    /// The block makes all of its accesses, so within one object the distance modulo 2^32 is the true one. Between two
    /// objects it can only raise a false alarm.
    fn emit_is_apart(&self, b: &mut Builder, other: &Window) -> Value {
        let bases = words_between(b, other.start.base, self.start.base);
        let (bases, words) = (b.trunc(bases), self.start.words.clone().plus(&other.start.words, -1).emit(b));
        let above = b.add(bases, words);
        let last_above = b.add_const(above, (self.words - 1).into());
        b.cmp_const(Cond::UGe, last_above, (self.words + other.words - 1).into())
    }
}

/// Puts the body of the block into one of its own, which is returned, and makes a copy that runs if a check fails.
fn add_fallback(f: &mut Function, block: Block, checks: &[(&Window, &Window)]) -> Block {
    let body = f.split_block(f.first_non_phi(block));
    let tail = f.split_block(f.terminator(body));
    for inst in f.body(body).collect::<Vec<_>>() {
        if f.users(inst).any(|user| f.home(user) != body) {
            let merged = f.add_phi(tail, f.ty(inst));
            f.replace_uses_where(inst, merged, |f, used| f.home(used.user) != body);
            f.set_incoming(merged, body, inst);
        }
    }
    let fallback = Region::capture(f, &[body]).paste(f, Default::default()).block(body);
    let (mut are_apart, b) = (f.bool(true), &mut Builder::at_end(f, block));
    for (one, other) in checks {
        let is_apart = one.emit_is_apart(b, other);
        are_apart = b.and(are_apart, is_apart);
    }
    f.set_branch(block, are_apart, body, fallback);
    f.hints_mut(block).odds = Some(99);
    body
}

/// Two accesses of the block touch the same word only if their addresses are the same.
fn keep_in_registers(f: &mut Function, block: Block) {
    let (mut held, mut last_stores): (FxHashMap<Address, Value>, FxHashMap<Address, Value>) = Default::default();
    for inst in f.inst_list(block) {
        let Some(address) = f.access(inst).map(|(pointer, _)| Address::of(f, pointer)) else { continue };
        if f.op(inst) == Op::Store {
            held.insert(address.clone(), f.arg(inst, 0));
            last_stores.insert(address, inst).into_iter().for_each(|overwritten| f.remove(overwritten));
        } else if let Some(&word) = held.get(&address) {
            f.replace(inst, word);
        } else {
            held.insert(address, inst);
        }
    }
}
