//! Prefetches what a loop will reach through subscripts that jump about, after Ainsworth and Jones, "Software Prefetching
//! for Indirect Memory Accesses". Each level of indirection gets its own lead, so that its loads find their lines.
//!
//! ```text
//! for i { a[b[c[i]]] }      =>      for i { prefetch b[c[i + 4]];  prefetch a[b[c[i + 2]]];  a[b[c[i]]] }
//! ```
//!
//! If each iteration walks a list, one miss hangs on the other. So *cursors* walk the lists of the next few iterations
//! side by side, and each moves on by one node in each iteration.
//!
//! ```text
//! for i { for (e = head[i]; e; e = next[e]) .. }
//!     =>  for i { z = next[y];  y = next[x];  x = head[i + 3];  prefetch the nodes x, y and z;  for (e = ..) .. }
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Frequencies, Function, Lib, Machine, Narrow, Op, Type, Value};

use super::slice::{Future, Slices};
use crate::analysis::{Address, Memory, base_of};
use crate::loops::{AllLoops, Evolution, Loop, follows_data, scattered_cost};
use crate::{Context, Options};

const MAX_LOOP_SIZE: usize = 600;
const MAX_LEVEL: u32 = 3;
const MAX_TARGETS: usize = 12;
/// A prefetch must promise to save this many times what it costs, since a program seldom fills the arrays that it declares.
const MIN_RETURN: f32 = 3.0;
/// How much of a miss a load can hide where there is no prefetch. It holds up the window while it waits.
const TOUCH_SHARE: f32 = 0.6;
/// An iteration of more instructions than this hides a miss with half the lead.
const LONG_ITERATION: usize = 60;
/// How many nodes of a list are prefetched: if the walk may end at a match, and if it goes to the end.
const NODES: [i32; 2] = [2, 6];

/// An address to prefetch.
#[derive(Clone, Copy)]
struct Target {
    pointer: Value,
    level: u32,
}

/// An inner loop that follows links from a start that can be foreseen.
struct List<'a> {
    /// What follows from a node.
    slices: Slices<'a>,
    node: Value,
    first: Value,
    next: Value,
    /// Those of level 0 are the node's own fields.
    targets: Vec<Target>,
    cursors: i32,
}

struct Planner<'a> {
    lp: &'a Loop,
    memory: &'a Memory<'a>,
    frequencies: &'a Frequencies,
    options: Options,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let (machine, is_eager) = (cx.machine(), cx.options.minimum_thresholds);
    let is_large = |pointer| is_eager || bytes_behind(f, memory, pointer) > machine.l1_bytes.into();
    if f.loops().count() == 0 || !f.all_insts().filter_map(|inst| f.access(inst)).any(|(pointer, _)| is_large(pointer))
    {
        return false;
    }
    let loops = Loop::all(f);
    let (frequencies, mut served, mut changed) = (Frequencies::new(f), FxHashSet::<Block>::default(), false);
    // Outer loops first, since a list that their cursors walk needs nothing more.
    for lp in loops.iter().rev() {
        let is_finished = f.hints(lp.header).remainder || f.hints(lp.header).unrolled || served.contains(&lp.header);
        if is_finished || lp.insts(f).nth(MAX_LOOP_SIZE).is_some() || lp.insts(f).any(|inst| memory.is_timer(f, inst)) {
            continue;
        }
        // Out of order, the core overlaps the misses of later iterations by itself, unless it mispredicts its way there.
        let is_erratic =
            |&block: &Block| f.branch(block).is_some_and(|(test, ..)| follows_data(f, &lp.forest, test, Some(lp.id)));
        if !machine.in_order && !is_eager && !lp.blocks().iter().any(is_erratic) {
            continue;
        }
        // A prefetch keeps a loop from being vectorized. That is a choice between two passes, and no threshold.
        let may_be_vectorized = machine.vectors && lp.is_innermost() && lp.exits.len() == 1 && !lp.has_calls(f);
        let options = Options { minimum_thresholds: is_eager && !may_be_vectorized, ..cx.options };
        let planner = Planner { lp, memory, frequencies: &frequencies, options };
        let mut slices = Slices::new(lp, memory, options);
        let list = planner.list(f, &loops, &mut slices);
        let walked = list.as_ref().and_then(|list| loops.headed_by(f.home(list.node)));
        let blocks = lp.blocks().iter().copied().filter(|&block| walked.is_none_or(|inner| !inner.contains(block)));
        let targets = planner.targets(f, &mut slices, blocks, lp.header);
        if !targets.is_empty() || list.is_some() {
            cx.applied(
                lp.line(f),
                if list.is_some() {
                    "prefetches the lists of later iterations"
                } else {
                    "prefetches for later iterations"
                },
            );
            served.extend(walked.map(|inner| inner.header));
            planner.emit(f, &slices, &targets, list);
            changed = true;
        }
    }
    changed
}

/// The size that the array will have, once it is narrowed.
fn bytes_behind(f: &Function, memory: &Memory, pointer: Value) -> u64 {
    let base = base_of(f, pointer);
    let range = if let Op::Global(id) = f.op(base) { memory.globals[id.index()].range } else { None };
    u64::from(memory.extent(f, base).unwrap_or(0)) * u64::from(range.and_then(Narrow::holding).map_or(4, Narrow::bytes))
}

/// The issue slots that a prefetch saves, for a scattered access to so many bytes.
fn saved_slots(machine: Machine, bytes: u64) -> f32 {
    let share = if machine.prefetch { 1.0 } else { TOUCH_SHARE };
    share * scattered_cost(machine, bytes) * machine.issue_width as f32
}

/// The issue slots that it takes. A real load must also be kept in bounds.
fn hint_slots(machine: Machine) -> u32 {
    let clamp = if machine.prefetch { 0 } else { 1 + machine.cost(Op::Select, Type::I32).slots };
    machine.cost(Op::Load, Type::I32).slots + clamp
}

impl<'a> Planner<'a> {
    /// The accesses among `blocks` that are worth a prefetch each time that `unit` runs, lower levels first.
    fn targets(
        &self,
        f: &Function,
        slices: &mut Slices,
        blocks: impl Iterator<Item = Block>,
        unit: Block,
    ) -> Vec<Target> {
        let (machine, evolution) = (self.options.machine, Evolution::new(f, self.lp));
        let mut chances: BTreeMap<(u32, Value), f32> = BTreeMap::new();
        for inst in blocks.flat_map(|block| f.insts(block)) {
            let Some((pointer, _)) = f.access(inst).filter(|(_, ty)| ty.bytes() == 4) else { continue };
            let Some(level) = slices.level(f, pointer).flatten().filter(|&level| level <= MAX_LEVEL) else { continue };
            let is_scattered = level > 0 || unit != self.lp.header || self.is_hashed(f, &evolution, pointer);
            if is_scattered && (machine.prefetch || slices.readable_words(f, pointer).is_some()) {
                let chance = chances.entry((level, pointer)).or_default();
                *chance = chance.max(self.frequencies.block(f.home(inst)) / self.frequencies.block(unit)).min(1.0);
            }
        }
        // The arrays compete for the caches.
        let arrays: BTreeMap<Value, u64> =
            chances.keys().map(|key| (base_of(f, key.1), bytes_behind(f, self.memory, key.1))).collect();
        let saved = saved_slots(machine, arrays.values().sum());
        let (mut targets, mut paid) = (Vec::new(), Vec::new());
        for ((level, pointer), chance) in chances {
            // Each level has its own lead, so it works out again what the lower ones did.
            let is_same_level = targets.last().is_some_and(|last: &Target| last.level == level);
            let mut with_this = if is_same_level { paid.clone() } else { Vec::new() };
            let slots = slices.slots(f, pointer, &mut with_this, machine) + hint_slots(machine);
            let is_large = arrays[&base_of(f, pointer)] > machine.l1_bytes.into();
            let pays = is_large && chance * saved >= MIN_RETURN * slots as f32;
            if (pays || self.options.minimum_thresholds) && targets.len() < MAX_TARGETS {
                targets.push(Target { pointer, level });
                paid = with_this;
            }
        }
        targets
    }

    /// Whether a subscript is scrambled by a remainder or a mask in this loop, and not only walks along.
    fn is_hashed(&self, f: &Function, evolution: &Evolution, pointer: Value) -> bool {
        let scrambles = |value: Value| {
            let is_ring = |(x, _)| {
                evolution.step(f, x).and_then(|step| step.as_constant()).is_some_and(|step| step.unsigned_abs() < 16)
            };
            let reduced = f.as_binary(value, Op::Rem).or(f.as_binary(value, Op::And));
            !self.lp.is_invariant(f, value) && reduced.is_some_and(|operands| !is_ring(operands))
        };
        let at_first = |value: Value| {
            if f.op(value) == Op::Phi && !self.lp.carries(f, value) { f.args(value).to_vec() } else { vec![value] }
        };
        let mut terms = Address::of(f, pointer).words.terms.into_iter().flat_map(|(value, _)| at_first(value));
        evolution.usual_stride(f, pointer).is_none() && terms.any(scrambles)
    }

    /// The list that each iteration is most likely to walk.
    fn list(&self, f: &Function, loops: &'a AllLoops, outer: &mut Slices<'a>) -> Option<List<'a>> {
        let inner = self.lp.forest.children(self.lp.id).iter().filter_map(|&child| loops.get(child));
        let mut phis: Vec<_> = inner.flat_map(|lp| f.phis(lp.header).map(move |phi| (lp, phi))).collect();
        phis.sort_by(|a, b| self.frequencies.block(b.0.header).total_cmp(&self.frequencies.block(a.0.header)));
        phis.into_iter().filter(|&(_, phi)| f.ty(phi) == Type::I32).find_map(|(inner, node)| {
            let (first, next, mut slices) = (inner.initial(f, node), inner.next(f, node), outer.following(node));
            (slices.level(f, next)? == Some(1) && !slices.has_guesses()).then_some(())?;
            // A walk that relinks its nodes, as in a self-adjusting heap, mostly meets those that the last one left in the cache.
            let links = f.access(next).and_then(|(pointer, _)| self.memory.root(f, pointer));
            (links.is_none() || !inner.insts(f).any(|inst| self.memory.may_write(f, inst, links))).then_some(())?;
            outer.level(f, first)?.filter(|&level| level <= MAX_LEVEL)?;
            let mut targets = self.targets(f, &mut slices, inner.blocks().iter().copied(), inner.header);
            targets.retain(|target| target.level <= 1);
            let cursors = NODES[usize::from(inner.exits.len() == 1)];
            let list = List { slices, node, first, next, targets, cursors };
            (list.targets.iter().any(|target| target.level == 0) && self.cursors_pay(f, &list, inner, outer))
                .then_some(list)
        })
    }

    /// Every iteration finds the start of a list and moves all the cursors, however short the lists are, and
    /// whether or not it walks one.
    fn cursors_pay(&self, f: &Function, list: &List, inner: &Loop, outer: &Slices) -> bool {
        let machine = self.options.machine;
        let start = outer.slots(f, list.first, &mut Vec::new(), machine);
        let mut paid = Vec::new();
        let further = list.targets.iter().filter(|target| target.level == 1).map(|target| target.pointer);
        let step: u32 = further.chain([list.next]).map(|it| list.slices.slots(f, it, &mut paid, machine)).sum();
        let cursors = list.cursors as u32;
        let slots = start + cursors * list.targets.len() as u32 * hint_slots(machine) + (cursors - 1) * step;
        // Real loads hide their misses only behind each other, so one of them is still waited for.
        let hidden = if machine.prefetch { cursors } else { cursors - 1 };
        let bytes = list.targets.iter().map(|target| bytes_behind(f, self.memory, target.pointer)).sum();
        // The test for an empty list does not count against it.
        let chance =
            (2.0 * self.frequencies.block(inner.preheader(f)) / self.frequencies.block(self.lp.header)).min(1.0);
        chance * hidden as f32 * saved_slots(machine, bytes) >= MIN_RETURN * slots as f32
            || self.options.minimum_thresholds
    }

    fn emit(&self, f: &mut Function, slices: &Slices, targets: &[Target], list: Option<List>) {
        let (machine, start) = (self.options.machine, f.first_non_phi(self.lp.header));
        let is_long = !self.lp.is_innermost() || self.lp.size(f) > LONG_ITERATION || !machine.in_order;
        let (lead, deepest) =
            (if is_long { 2 } else { 4 }, targets.iter().map(|target| target.level).max().unwrap_or(0));
        let least = list.as_ref().map_or(0, |list| list.cursors);
        let mut hints = Hints { machine, issued: Vec::new() };
        for same_level in targets.chunk_by(|a, b| a.level == b.level) {
            let future = &mut Future::at(least + lead * (1 + (deepest - same_level[0].level) as i32));
            same_level.iter().for_each(|it| hints.issue(&mut Builder::before(f, start), slices, it.pointer, future));
        }
        let Some(list) = list else { return };
        let mut cursor = slices.emit(&mut Builder::before(f, start), list.first, &mut Future::at(list.cursors));
        for number in 1..=list.cursors {
            let (b, future) = (&mut Builder::before(f, start), &mut Future::giving(list.node, cursor));
            list.targets
                .iter()
                .filter(|it| it.level == 0)
                .for_each(|it| hints.issue(b, &list.slices, it.pointer, future));
            if number == list.cursors {
                break;
            }
            // An iteration later the node has arrived, and says where the next one is.
            let (arrived, nowhere, preheader) = (f.add_phi(self.lp.header, Type::I32), f.int(0), self.lp.preheader(f));
            f.set_incoming(arrived, preheader, nowhere);
            f.set_incoming(arrived, self.lp.latch, cursor);
            let (b, future) = (&mut Builder::before(f, start), &mut Future::giving(list.node, arrived));
            list.targets
                .iter()
                .filter(|it| it.level == 1)
                .for_each(|it| hints.issue(b, &list.slices, it.pointer, future));
            cursor = list.slices.emit(b, list.next, future);
        }
    }
}

/// The prefetches of one loop.
struct Hints {
    machine: Machine,
    issued: Vec<Address>,
}

impl Hints {
    fn issue(&mut self, b: &mut Builder, slices: &Slices, pointer: Value, future: &mut Future) {
        let guess = slices.emit(b, pointer, future);
        let address = Address::of(b.f, guess);
        let is_near = |words: i32| words.unsigned_abs() < self.machine.line_bytes / 16;
        if self.issued.iter().any(|other| address.distance_from(other).is_some_and(is_near)) {
            return;
        }
        self.issued.push(address);
        if self.machine.prefetch {
            b.call_lib(Lib::Prefetch, &[guess]);
        } else {
            let inside = slices.emit_in_bounds(b, pointer, future);
            b.call_lib(Lib::Touch, &[inside]);
        }
    }
}
