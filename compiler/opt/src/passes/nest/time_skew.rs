//! Blocks a loop of time steps for the second-level cache, after Wonnacott's time skewing. Each step makes some *sweeps*
//! over arrays that are too large for the cache. So the arrays are cut into bands, and each band goes through many steps.
//!
//! ```text
//! for t { for i { b[i] = a[i - 1] + a[i + 1] }        t = 0   0 0 0 0 1 1 1 1 2 2      the band in which
//!         for i { a[i] = b[i] } }                             0 0 0 1 1 1 1 2 2 2      each iteration runs
//!                                                     t = 1   0 0 1 1 1 1 2 2 2 2
//! ```
//!
//! The *position* of an iteration is its counter times the sweep's stride, in words. Its band is chosen by its position
//! plus a *shift* for the sweep and the step. Bands run in order, and within one, all runs as before. So it is enough that
//! no iteration gets an earlier band than one that it depends on. If position `p` touches the word `p + x`, and a later
//! sweep touches it as `q + y`, then `p - q = y - x`. So the later shift must exceed the earlier by the greatest `y - x`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use sysyc_ir::{Block, Builder, Cond, Function, Module, Op, Type, Value};

use crate::algebra::Polynomial;
use crate::loops::{Access, Condition, Done, Level, Loop, Nest, NestPass, Outlook, Site, blocks_before, sweep};
use crate::{Context, Refusal};

/// The time steps that a band goes through at once. The second is for testing.
const STEPS: [i64; 2] = [24, 3];
const MAX_SWEEPS: usize = 8;
const MAX_WINDOW: i128 = 9;
const MIN_ROWS_IN_BAND: i64 = 6;
/// With these limits no position or shift comes near `FAR`, and no sum of such overflows.
const MAX_STRIDE: i128 = 1 << 20;
const MAX_OFFSET: i128 = 1 << 48;
const FAR: i64 = 1 << 60;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, &mut TimeSkew { is_eager: cx.options.minimum_thresholds })
}

struct TimeSkew {
    is_eager: bool,
}

/// The least and the greatest of some numbers, in values from outside the nest.
type Hull = (Polynomial, Polynomial);

struct Sweep<'a> {
    level: &'a Level,
    stride: i64,
    positions: Hull,
    /// For each array that the nest writes, and for loads and for stores: how far accesses lie from the position.
    offsets: BTreeMap<(Value, bool), Vec<Hull>>,
}

impl NestPass for TimeSkew {
    const NOT_DONE: &'static str = "not blocked in time";
    const HEIGHTS: RangeInclusive<u32> = 2..=4;
    const IS_RARE: bool = true;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let Some(time) = nest.level(nest.root().header).filter(|_| !site.is_recursive()) else { return Ok(None) };
        let roots: BTreeSet<_> = nest.accesses.iter().filter_map(|access| access.root).collect();
        let mut sizes: Vec<i64> = roots.iter().filter_map(|&root| site.memory.extent(f, root)).map(i64::from).collect();
        let (cache_words, longest) = (i64::from(site.machine.l2_bytes / 4), sizes.iter().copied().max().unwrap_or(0));
        sizes.retain(|&words| 8 * words > longest);
        let is_long = |store: &Access| site.memory.extent(f, store.base).is_some_and(|it| 8 * i64::from(it) > longest);
        let is_large =
            (sizes.iter().sum::<i64>() > cache_words || self.is_eager) && nest.stores().any(is_long) && longest > 0;
        let repeats = nest.stores().next().is_some() && !nest.stores().any(|store| store.words.mentions(time.counter));
        // The set-up is paid on each entry, which only large arrays repay.
        let is_often_entered = self.is_eager && time.lp.forest.depth(time.lp.id) > 1;
        let is_tiled_better = || nest.axes(&time.lp).iter().any(|axis| !nest.independence(&time.lp, axis).is_never());
        if !is_large || !repeats || is_often_entered || is_tiled_better() {
            return Ok(None);
        }
        if !time.can_strip_mine(f) || f.phis(time.lp.header).count() > 1 {
            return Err("it carries more than a plain counter");
        }
        let (sweeps, holds) = sweeps(f, nest, time)?;
        let arrays = sizes.len() as i64;
        let band = cache_words / 2 / arrays;
        check_steadiness(f, nest, time, &sweeps)?;
        if !self.is_eager {
            sweeps.iter().try_for_each(|sweep| sweep.check_profit(nest, band))?;
        }
        let plan = match self.is_eager {
            true => Plan { steps: STEPS[1], band: None, spans: 0..=4 * longest + 64 },
            false => Plan { steps: STEPS[0], band: Some(band), spans: cache_words / arrays..=2 * longest },
        };
        plan.apply(f, time, &sweeps, &holds);
        Ok(Some(Done { remark: "blocked in time, for the second-level cache".into(), look_inside: false }))
    }
}

/// In the order in which they run, with the condition under which their hulls are true.
fn sweeps<'a>(f: &Function, nest: &'a Nest, time: &Level) -> Result<(Vec<Sweep<'a>>, Condition), Refusal> {
    let is_written = |access: &&Access| nest.stores().any(|store| nest.may_be_same_object(store, access));
    let accesses: Vec<&Access> = nest.accesses.iter().filter(is_written).collect();
    if accesses.iter().any(|a| accesses.iter().any(|b| a.base != b.base && nest.may_be_same_object(a, b))) {
        return Err("its arrays may overlap");
    }
    let forest = &time.lp.forest;
    if accesses.iter().any(|access| forest.innermost(access.block) == Some(time.lp.id)) {
        return Err("it touches its arrays between the sweeps");
    }
    if nest.calls.iter().any(|&call| forest.innermost(f.home(call)) == Some(time.lp.id)) {
        return Err("a call would be repeated");
    }
    let children = forest.children(time.lp.id);
    if children.len() > MAX_SWEEPS {
        return Err("it has too many sweeps");
    }
    let headers = forest.order().iter().filter(|&&block| children.iter().any(|&id| forest.header(id) == block));
    let (mut sweeps, mut holds) = (Vec::new(), Condition::ALWAYS);
    for &header in headers {
        let is_plain = |it: &&Level| it.step == 1 && it.counted.is_exact && it.has_one_exit();
        let level = nest.level(header).filter(is_plain).ok_or("a sweep does not count up by one")?;
        if f.phis(header).count() > 1 || f.phis(level.counted.exit).count() > 0 {
            return Err("a sweep carries a value");
        }
        let own = accesses.iter().copied().filter(|access| level.lp.contains(access.block));
        sweeps.push(Sweep::of(nest, level, own, &mut holds).ok_or("a sweep does not walk its arrays alike")?);
    }
    if nest.outlook(&holds) == Outlook::Hopeless { Err("its subscripts might wrap") } else { Ok((sweeps, holds)) }
}

/// Every step must do the same work, or its visits to the bands might be for nothing.
fn check_steadiness(f: &Function, nest: &Nest, time: &Level, sweeps: &[Sweep]) -> Result<(), Refusal> {
    if sweeps.iter().flat_map(|sweep| nest.ends(sweep.level)).any(|end| nest.varies_in(end, &time.lp)) {
        return Err("the range of a sweep moves");
    }
    // As where even and odd steps exchange the roles of two arrays.
    let are_alike = sweeps.iter().all(|it| it.positions == sweeps[0].positions);
    let headers: Vec<Block> = sweeps.iter().map(|sweep| sweep.level.lp.header).collect();
    let one_runs = !blocks_before(f, &time.lp, time.lp.latch, &headers).contains(&time.lp.header);
    match are_alike && one_runs || headers.iter().all(|&header| time.lp.always_runs(header)) {
        true => Ok(()),
        false => Err("a sweep stands under a test"),
    }
}

/// Whether a loop of some length moves no store, like that over the terms of a matrix product.
fn reuses_words(nest: &Nest, lp: &Loop) -> bool {
    let is_window = |level| nest.constant_trips(level).is_some_and(|trips| trips <= MAX_WINDOW);
    let moves_store = |level: &Level| nest.stores().any(|store| store.words.mentions(level.counter));
    !nest.level(lp.header).is_some_and(|level| is_window(level) || moves_store(level))
}

impl<'a> Sweep<'a> {
    fn of<'b>(
        nest: &Nest,
        level: &'a Level,
        accesses: impl Iterator<Item = &'b Access>,
        holds: &mut Condition,
    ) -> Option<Sweep<'a>> {
        let mut hull = |polynomial: &Polynomial, is_true: Condition| {
            let (low, high, are_extremes) = nest.extremes(polynomial)?;
            holds.require(are_extremes.and(is_true));
            let is_modest = |end| [nest.bounds(end).0, nest.bounds(end).1].iter().all(|it| it.abs() < MAX_OFFSET);
            (is_modest(&low) && is_modest(&high)).then(|| (low.clone(), high.clone()))
        };
        let (mut stride, mut offsets) = (None, BTreeMap::<_, Vec<Hull>>::new());
        for access in accesses {
            let (factor, offset) = access.words.split(level.counter)?;
            let factor = factor.as_constant().filter(|factor| (1..MAX_STRIDE).contains(factor))? as i64;
            (*stride.get_or_insert(factor) == factor).then_some(())?;
            offsets
                .entry((access.base, access.is_store))
                .or_default()
                .push(hull(&offset, nest.is_true_offset(access))?);
        }
        let positions = hull(&Polynomial::symbol(level.counter).times(stride?.into()), Condition::ALWAYS)?;
        Some(Sweep { level, stride: stride?, positions, offsets })
    }

    fn check_profit(&self, nest: &Nest, band: i64) -> Result<(), Refusal> {
        if MIN_ROWS_IN_BAND * self.stride > band {
            Err("a band would hold too few rows")
        } else if nest.level_independence(self.level).is_none() {
            Err("a sweep waits for its own results, and not for memory")
        } else if nest.loops.iter().any(|lp| self.level.lp.contains(lp.header) && reuses_words(nest, lp)) {
            Err("a sweep works too long on each word to wait for memory")
        } else {
            Ok(())
        }
    }

    /// Lets the sweep run only the iterations whose positions lie from `from` up to `to`.
    fn confine(&self, f: &mut Function, from: Value, to: Value) {
        let (level, preheader, start) = (self.level, self.level.lp.preheader(f), self.level.start(f));
        let b = &mut Builder::at_end(f, preheader);
        let [from, to] = [from, to].map(|position| {
            let (quotient, rest) =
                (b.binary_const(Op::Div, position, self.stride), b.binary_const(Op::Rem, position, self.stride));
            // One for a positive remainder, which rounds the quotient up.
            let negated = b.neg(rest);
            let carry = b.lshr_const(negated, 63);
            let counter = b.add(quotient, carry);
            let counter = b.binary_const(Op::Max, counter, i32::MIN.into());
            let counter = b.binary_const(Op::Min, counter, i32::MAX.into());
            b.trunc(counter)
        });
        let limit = level.emit_limit(b);
        let (start, limit) = (b.binary(Op::Max, start, from), b.binary(Op::Min, limit, to));
        f.set_incoming(level.counter, preheader, start);
        level.set_limit(f, limit);
    }
}

struct Plan {
    steps: i64,
    /// The width of a band in words. For testing there are about three bands, however small the arrays are.
    band: Option<i64>,
    /// For bands to pay: the fewest words that the longest sweep must walk, and the most that all may span.
    spans: RangeInclusive<i64>,
}

impl Plan {
    /// Where bands would not pay, or might be wrong, a single one takes in everything. So no copy of the nest is needed.
    fn apply(&self, f: &mut Function, time: &Level, sweeps: &[Sweep], holds: &Condition) {
        let b = &mut Builder::at_end(f, time.lp.preheader(f));
        let (shifts, per_step) = emit_shifts(b, sweeps);
        let ends = sweeps.iter().zip(&shifts).map(|(sweep, &shift)| {
            [&sweep.positions.0, &sweep.positions.1].map(|position| {
                let position = position.emit(b, Type::I64);
                b.add(position, shift)
            })
        });
        let ends: Vec<[Value; 2]> = ends.collect();
        let lengths: Vec<Value> = ends.iter().map(|&[low, high]| b.sub(high, low)).collect();
        let longest = lengths.into_iter().reduce(|x, y| b.binary(Op::Max, x, y)).expect("a sweep");
        let [first, last] = emit_hull(b, ends);
        let (span, drift) = (b.sub(last, first), b.mul_const(per_step, self.steps));
        let twice = b.add(per_step, per_step);
        let width = match self.band {
            Some(words) => b.f.constant(Type::I64, words),
            None => {
                let (least, third) = (b.add_const(twice, 5), b.binary_const(Op::Div, span, 3));
                b.binary(Op::Max, least, third)
            }
        };
        // Between sweeps that lie far apart, most bands would be empty.
        let most_span = b.add(longest, width);
        let most_span = b.mul_const(most_span, 2);
        let tests = [
            b.cmp(Cond::Le, span, most_span),
            b.cmp(Cond::Le, twice, width),
            b.cmp_const(Cond::Ge, longest, *self.spans.start()),
            b.cmp_const(Cond::Le, span, *self.spans.end()),
        ];
        let pays = Condition::tests(b.f, &tests).and(holds.clone()).emit(b);
        let walked = b.add(span, drift);
        let bands = b.binary(Op::Div, walked, width);
        let [first, width, bands] = [(first, -FAR), (width, 2 * FAR), (bands, 0)].map(|(wanted, otherwise)| {
            let otherwise = b.f.constant(Type::I64, otherwise);
            b.select(pays, wanted, otherwise)
        });
        let bands = b.trunc(bands);
        let bands = b.add_const(bands, 1);

        let strips = time.strip_mine(f, self.steps);
        let band = time.repeat(f, bands).counter;
        for (sweep, shift) in sweeps.iter().zip(shifts) {
            let b = &mut Builder::at_end(f, sweep.level.lp.preheader(f));
            let moved = b.sub(time.counter, strips.first);
            let elapsed = b.mul_const(moved, time.step.into());
            let (elapsed, band) = (b.sext(elapsed), b.sext(band));
            let (drifted, skipped) = (b.mul(elapsed, per_step), b.mul(band, width));
            let (edge, shift) = (b.add(first, skipped), b.add(shift, drifted));
            let from = b.sub(edge, shift);
            let to = b.add(from, width);
            sweep.confine(f, from, to);
        }
    }
}

fn emit_hull(b: &mut Builder, hulls: Vec<[Value; 2]>) -> [Value; 2] {
    let join = |x: [Value; 2], y: [Value; 2]| [b.binary(Op::Min, x[0], y[0]), b.binary(Op::Max, x[1], y[1])];
    hulls.into_iter().reduce(join).expect("at least one hull")
}

/// Computes the shift of each sweep in the first step, and what each further step adds.
fn emit_shifts(b: &mut Builder, sweeps: &[Sweep]) -> (Vec<Value>, Value) {
    let mut touches: Vec<Vec<(Value, bool, [Value; 2])>> = vec![Vec::new(); sweeps.len()];
    for (at, sweep) in sweeps.iter().enumerate() {
        for (&(array, is_store), hulls) in &sweep.offsets {
            let ends = hulls.iter().map(|(low, high)| [low, high].map(|end| end.emit(b, Type::I64))).collect();
            touches[at].push((array, is_store, emit_hull(b, ends)));
        }
    }
    // The least shift that `later` may have, given those of the sweeps before it.
    let least_shift = |b: &mut Builder, later: usize, shifts: &[Value]| {
        let mut least = None;
        for (earlier, &shift) in shifts.iter().enumerate() {
            let pairs = touches[earlier].iter().flat_map(|x| touches[later].iter().map(move |y| (x, y)));
            for (x, y) in pairs.filter(|(x, y)| x.0 == y.0 && (x.1 || y.1)) {
                let lag = b.sub(y.2[1], x.2[0]);
                let needed = b.add(shift, lag);
                least = Some(least.map_or(needed, |so_far| b.binary(Op::Max, so_far, needed)));
            }
        }
        least
    };
    let mut shifts = Vec::new();
    for (at, own) in touches.iter().enumerate() {
        // A sweep that need wait for none goes by the words that it touches.
        let shift = least_shift(b, at, &shifts).unwrap_or(own[0].2[0]);
        shifts.push(shift);
    }
    let mut per_step = b.f.constant(Type::I64, 0);
    for (at, &shift) in shifts.iter().enumerate() {
        if let Some(in_next_step) = least_shift(b, at, &shifts) {
            let gain = b.sub(in_next_step, shift);
            per_step = b.binary(Op::Max, per_step, gain);
        }
    }
    (shifts, per_step)
}
