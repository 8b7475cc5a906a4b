//! Redundant load elimination: replaces a load by the value last stored to or loaded from its place, searching back along every path.
//!
//! At a merge, the address is translated through the phis. Round a back edge, that finds `a[i - 1]` in the last
//! iteration's `a[i]`, so values are carried between iterations too. If just one way in lacks the value, the load
//! moves there. Calls that only read are merged within a block.
//!
//! ```text
//! loop { a[i] = a[i-1] + x }      =>      t = a[i-1];  loop { a[i] = t = t + x }
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Callee, Function, Lib, Loops, Op, Table, Type, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Address, Alias, Location, Memory};
use crate::edit::Variable;
use crate::loops::{Speculation, may_recurse_deeply};

/// Accesses and blocks that the search for one load may pass.
const BUDGET: u32 = 240;
/// A shorter search keeps fewer values at once, which a deep recursion would hold on every level.
const RECURSIVE_BUDGET: u32 = 32;
/// Carrying a value round a loop takes a register.
const MAX_HEADER_PHIS: usize = 20;

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let loops = f.loops();
    let budget = if may_recurse_deeply(f, memory.id, &memory.effects.calls) { RECURSIVE_BUDGET } else { BUDGET };
    let mut forwarder =
        Forwarder { budget, memory, loops: &loops, events: Table::default(), speculation: Speculation::new(memory) };
    let mut exposed = Vec::new();
    let mut changed = false;
    for &block in loops.order() {
        changed |= forwarder.scan_block(f, block, &mut exposed);
    }
    for load in exposed {
        changed |= forwarder.forward_across_blocks(f, load);
    }
    changed
}

/// An instruction that touches memory, with its place if it is a load or store.
type Event = (Value, Option<Location>);

enum Found {
    Value(Value),
    /// The search reached the top of the block.
    Nothing,
    Clobbered,
}

struct Forwarder<'a> {
    budget: u32,
    memory: &'a Memory<'a>,
    loops: &'a Loops,
    events: Table<Block, Vec<Event>>,
    speculation: Speculation<'a>,
}

/// The state of the search for one load.
struct Search {
    ty: Type,
    budget: u32,
    /// The address that is sought at the end of each block.
    visited: FxHashMap<Block, Address>,
    definitions: Vec<(Block, Value)>,
}

impl Forwarder<'_> {
    /// Forwards within a block, and lists the loads that depend on what came before it.
    fn scan_block(&mut self, f: &mut Function, block: Block, exposed: &mut Vec<Value>) -> bool {
        let mut changed = false;
        for inst in f.inst_list(block) {
            let place = self.memory.location(f, inst);
            let found = match (f.op(inst), &place) {
                (Op::Load | Op::Store, Some(place)) => {
                    let ty = f.access(inst).map_or(Type::Void, |(_, ty)| ty);
                    let mut budget = self.budget;
                    self.constant(f, place, ty).unwrap_or_else(|| self.search_block(f, block, place, ty, &mut budget))
                }
                (Op::Call(_), _) => self.earlier_call(f, block, inst).map_or(Found::Clobbered, Found::Value),
                _ => continue,
            };
            match (f.op(inst), found) {
                (Op::Store, Found::Value(held)) if held == f.arg(inst, 0) => f.remove(inst),
                (Op::Load | Op::Call(_), Found::Value(value)) => f.replace(inst, value),
                (op, found) => {
                    exposed.extend((op == Op::Load && matches!(found, Found::Nothing)).then_some(inst));
                    self.events[block].push((inst, place));
                    continue;
                }
            }
            changed = true;
        }
        changed
    }

    fn constant(&self, f: &mut Function, place: &Location, ty: Type) -> Option<Found> {
        let Op::Global(id) = f.op(place.address.base) else { return None };
        let global = self.memory.globals.get(id.index()).filter(|global| global.constant && place.length == 1)?;
        let index = if global.init.is_empty() { 0 } else { place.address.words.as_constant()? };
        Some(Found::Value(f.constant(ty, global.initial_word(index as u32).into())))
    }

    fn earlier_call(&self, f: &Function, block: Block, call: Value) -> Option<Value> {
        self.memory.summary(f, call).filter(|summary| summary.is_read_only() && f.ty(call) != Type::Ptr)?;
        let earlier = self.events[block].iter().rev().take(BUDGET as usize).map(|event| event.0);
        let mut undisturbed =
            earlier.take_while(|&inst| !self.memory.may_feed(f, inst, call) && !self.memory.is_timer(f, inst));
        undisturbed.find(|&inst| f.op(inst) == f.op(call) && f.args(inst) == f.args(call))
    }

    /// Looks for what a place holds after the events of a block.
    fn search_block(&self, f: &mut Function, block: Block, place: &Location, ty: Type, budget: &mut u32) -> Found {
        // A store that may hit the place changes nothing if it stores what the place held.
        let mut maybe_stored = None;
        for &(inst, ref accessed) in self.events[block].iter().rev() {
            if f.block_of(inst).is_none() {
                continue;
            }
            *budget = budget.saturating_sub(1);
            let value = if f.op(inst) == Op::Store { f.arg(inst, 0) } else { inst };
            match accessed.as_ref().map(|accessed| self.memory.alias(f, accessed, place)) {
                _ if *budget == 0 => return Found::Clobbered,
                Some(Alias::Must) if f.ty(value) == ty && maybe_stored.is_none_or(|stored| stored == value) => {
                    return Found::Value(value);
                }
                Some(Alias::May)
                    if f.op(inst) == Op::Store && place.length == 1 && f.ty(value) == ty && maybe_stored.is_none() =>
                {
                    maybe_stored = Some(value)
                }
                Some(Alias::Must | Alias::May) if f.op(inst) == Op::Store => return Found::Clobbered,
                None if maybe_stored.is_none() && is_zeroed_by(f, inst, place) => {
                    return Found::Value(f.constant(ty, 0));
                }
                None if self.memory.may_write(f, inst, place.root) => return Found::Clobbered,
                _ => {}
            }
        }
        if maybe_stored.is_some() { Found::Clobbered } else { Found::Nothing }
    }

    fn forward_across_blocks(&mut self, f: &mut Function, load: Value) -> bool {
        let Some(place) = self.memory.location(f, load) else { return false };
        let mut search =
            Search { ty: f.ty(load), budget: self.budget, visited: FxHashMap::default(), definitions: Vec::new() };
        // Up to the nearest merge; each step leaves a branch behind, after which the load is no longer certain.
        let (mut merge, mut place_at_merge) = (f.home(load), place.clone());
        while let [pred] = *f.preds(merge) {
            let Some(above) = translate(f, &place_at_merge, merge, pred) else { return false };
            search.budget = search.budget.saturating_sub(1);
            match self.search_block(f, pred, &above, search.ty, &mut search.budget) {
                Found::Value(value) => {
                    f.replace(load, value);
                    return true;
                }
                Found::Nothing if search.budget > 0 => (merge, place_at_merge) = (pred, above),
                _ => return false,
            }
        }
        if f.preds(merge).is_empty()
            || (self.loops.headed_by(merge).is_some() && f.phis(merge).nth(MAX_HEADER_PHIS).is_some())
        {
            return false;
        }
        // A value that is carried from one element to the next would hide an independent loop from the passes over nests,
        // so that waits until the loop is rotated.
        if self.is_top_tested(f, merge) && place_at_merge.address.words.values().any(|it| f.block_of(it) == Some(merge))
        {
            return false;
        }
        let mut lacking = None;
        let mut preds = f.preds(merge).to_vec();
        preds.sort_by_key(|&pred| self.loops.is_back_edge(pred, merge));
        for pred in preds {
            let Some(above) = translate(f, &place_at_merge, merge, pred) else { return false };
            let (visited, defined) = (search.visited.clone(), search.definitions.len());
            if !self.search_paths(f, pred, above.clone(), &mut search) {
                if lacking.is_some() || !self.may_move_load(f, load, merge, pred) {
                    return false;
                }
                (search.visited, search.budget) = (visited, self.budget);
                search.definitions.truncate(defined);
                if search.visited.insert(pred, above.address.clone()).is_some() {
                    return false;
                }
                lacking = Some((pred, above));
            }
        }
        // Moving it pays only if another path has the value.
        if search.definitions.is_empty() && self.loops.headed_by(merge).is_none() {
            return false;
        }
        if let Some((pred, above)) = lacking {
            let b = &mut Builder::at_end(f, pred);
            let Some(pointer) = pointer_on_edge(b, b.f.arg(load, 0), merge, pred, 6) else { return false };
            let moved = b.load(search.ty, pointer);
            self.events[pred].push((moved, Some(above)));
            search.definitions.push((pred, moved));
        }
        let mut variable = Variable::new(search.ty);
        search.definitions.iter().for_each(|&(block, value)| variable.define(block, value));
        let value = variable.value_at_start(f, merge);
        f.replace(load, value);
        variable.finish(f);
        true
    }

    fn is_top_tested(&self, f: &Function, block: Block) -> bool {
        let leaves = |id| f.succs(block).iter().any(|&succ| !self.loops.contains(id, succ));
        let has_plain_latch =
            f.preds(block).iter().all(|&pred| !self.loops.is_back_edge(pred, block) || f.succs(pred).len() == 1);
        self.loops.headed_by(block).is_some_and(leaves) && has_plain_latch
    }

    fn may_move_load(&self, f: &Function, load: Value, merge: Block, pred: Block) -> bool {
        let is_certain =
            || f.home(load) == merge && f.body(merge).take_while(|&i| i != load).all(|i| f.callee(i).is_none());
        let pays_off = || self.loops.headed_by(merge).is_some_and(|id| self.loops.innermost(f.home(load)) == Some(id));
        let is_safe =
            || self.speculation.is_safe(f, load, merge, f.body(merge).take_while(|&inst| f.callee(inst).is_none()));
        f.succs(pred).len() == 1 && !self.loops.is_back_edge(pred, merge) && (is_certain() || (pays_off() && is_safe()))
    }

    /// Whether every path that leads to the end of `block` has the value.
    fn search_paths(&self, f: &mut Function, block: Block, place: Location, search: &mut Search) -> bool {
        let mut work = vec![(block, place)];
        while let Some((block, place)) = work.pop() {
            match search.visited.insert(block, place.address.clone()) {
                Some(before) if before == place.address => continue,
                None if search.budget > 2 => search.budget -= 2,
                _ => return false,
            }
            match self.search_block(f, block, &place, search.ty, &mut search.budget) {
                Found::Value(value) => search.definitions.push((block, value)),
                Found::Nothing if (1..BUDGET as usize).contains(&f.preds(block).len()) => {
                    for &pred in f.preds(block) {
                        let Some(above) = translate(f, &place, block, pred) else { return false };
                        work.push((pred, above));
                    }
                }
                _ => return false,
            }
        }
        true
    }
}

fn is_zeroed_by(f: &Function, call: Value, place: &Location) -> bool {
    let (Some(Callee::Lib(Lib::Memset)), &[pointer, byte, length]) = (f.callee(call), f.args(call)) else {
        return false;
    };
    let covers =
        |start: i32| start >= 0 && f.as_const(length) >= Some(4 * (i64::from(start) + i64::from(place.length)));
    f.as_const(byte) == Some(0) && place.address.distance_from(&Address::of(f, pointer)).is_some_and(covers)
}

/// The same place in terms of the values at the end of `pred`; `None` if it depends on something that `block` computes.
fn translate(f: &Function, place: &Location, block: Block, pred: Block) -> Option<Location> {
    let is_local = |value| f.block_of(value) == Some(block);
    let passed = |value| (f.op(value) == Op::Phi).then(|| f.incoming(value, pred));
    let Address { base, words } = &place.address;
    let mut address = if is_local(*base) {
        Address::of(f, passed(*base)?)
    } else {
        Address { base: *base, words: Linear::default() }
    };
    address.words.constant = address.words.constant.wrapping_add(words.constant);
    for &(value, factor) in &words.terms {
        match is_local(value) {
            true => address.words = address.words.plus(&Linear::of(f, passed(value)?), factor),
            false => address.words.add_term(value, factor),
        }
    }
    Some(Location { address, ..*place })
}

/// Computes at the end of `pred` what `value` will be in or below `merge`.
fn pointer_on_edge(b: &mut Builder, value: Value, merge: Block, pred: Block, depth: u32) -> Option<Value> {
    match b.f.block_of(value).filter(|&home| b.f.dominators().dominates(merge, home)) {
        None => Some(value),
        Some(home) if home == merge && b.f.op(value) == Op::Phi => Some(b.f.incoming(value, pred)),
        Some(_) if depth > 0 && b.f.op(value).is_pure() => {
            let operands = b.f.args(value).to_vec().into_iter();
            let args: Vec<Value> =
                operands.map(|arg| pointer_on_edge(b, arg, merge, pred, depth - 1)).collect::<Option<_>>()?;
            Some(b.emit(b.f.op(value), b.f.ty(value), &args))
        }
        Some(_) => None,
    }
}
