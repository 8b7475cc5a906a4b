//! How many iterations each round takes, and whether there are enough to share.
//!
//! One round would do for even work. But a round's log should stay in the cache; where work rises or falls along the
//! loop, neighbouring chunks are more alike than halves; and if the worker gives up, it had better do so early.

use sysyc_ir::{Builder, Cond, Op, Type, Value};

use super::estimate::{BOLD, Estimate, TIMID};
use super::plan::{Split, Work};
use super::privacy::{Kind, Shadow};
use super::{Form, Scene};
use crate::Refusal;
use crate::algebra::Polynomial;
use crate::loops::{Axis, Condition, Level, Loop, Nest, first_touch_slots};
use crate::passes::parallel::amount::{Amount, MIN_WORK, PLENTY, is_uneven};

/// The words of a log, and how many of them a round should use. The second pair is for testing.
const LOG_WORDS: [(i64, i64); 2] = [(1 << 18, 1 << 13), (1 << 9, 1 << 4)];
/// Issue slots for each word of a copy that is filled and merged, and of one that is copied once.
const MERGE_SLOTS: i64 = 8;
const COPY_SLOTS: i64 = 4;
/// Copies that take more issue slots than this are not forced for testing, nor staked on a guess.
const LARGE_COPIES: i64 = 4 * MIN_WORK as i64;
/// With this much work in an iteration, splitting its inner loops does as well, and needs no copies.
const LONG_ITERATION: i64 = 32 * MIN_WORK as i64;
/// Stages overlap in all rounds but the first and the last, so there should be many.
const STAGE_ROUNDS: i64 = 16;

pub struct Sizes {
    /// An estimate of the issue slots of an iteration.
    iteration: Amount,
    /// A bound on the words that an iteration logs.
    logged: Amount,
    /// That bound is only a guess, so the worker must give up when the log is full.
    pub may_overflow: bool,
    pub log_words: i64,
    /// The header is logged once more, when the round ends. This is what that leaves for the iterations.
    room: i64,
    wanted_log_words: i64,
    /// The issue slots that a round must have, to repay its hand-off and its copies.
    needed: i64,
    /// How many such rounds there must be.
    least_rounds: i64,
    leaves_long_iterations: bool,
    rounds: i64,
    /// The main thread's part of a round, in 256ths.
    share: i64,
    /// The fewest iterations that can be dealt out in that proportion.
    shortest: i64,
}

/// What is known ahead of the loop, as `i64` values.
pub struct Counts {
    /// The iterations that the rounds may take.
    pub total: Value,
    work: Value,
    logged: Value,
}

impl Sizes {
    /// Also gives the condition under which the bound on the log is true.
    pub fn of(
        scene: Scene,
        nest: &Nest,
        work: &Work,
        split: &Split,
        shadows: &[Shadow],
        ratio: f64,
    ) -> Result<(Sizes, Condition), Refusal> {
        let (f, (log_words, wanted_log_words)) = (scene.f, LOG_WORDS[usize::from(scene.is_eager)]);
        let (mut logged, mut holds, mut room) = (Amount::default(), Condition::ALWAYS, log_words);
        let mut may_overflow = false;
        for (block, values) in &split.logged {
            let words: u32 = values.iter().map(|&value| f.ty(value).bytes() / 4).sum();
            room -= if *block == scene.lp().header { i64::from(words) } else { 0 };
            let mut factors = vec![Polynomial::constant(words)];
            for lp in nest.loops[1..].iter().filter(|lp| lp.contains(*block)) {
                let bound = nest.level(lp.header).and_then(|level| nest.bounded_span(level, log_words));
                may_overflow |= bound.is_none();
                let (span, is_true) = bound.unwrap_or((Polynomial::constant(BOLD as i64), Condition::ALWAYS));
                // A header runs once more than its body.
                factors.push(span.plus(2));
                holds.require(is_true);
            }
            logged.terms.push(factors);
        }

        let overhead = |shadow: &Shadow| match shadow.kind {
            Kind::Scratch { copies_in, copies_out } => COPY_SLOTS * (i64::from(copies_in) + i64::from(copies_out)),
            Kind::Sum | Kind::Checked => MERGE_SLOTS,
        };
        let overhead: i64 = shadows.iter().map(|shadow| i64::from(shadow.words) * overhead(shadow)).sum();
        // A loop that runs once pays alone for the pages of its copies.
        let faults = shadows.iter().map(|shadow| first_touch_slots(scene.machine, shadow.words.into()) as i64);
        let faults = if scene.runs_once { faults.sum() } else { 0 };
        // Sharing saves half of the work at best.
        let is_forced = scene.is_eager && overhead <= LARGE_COPIES;
        let needed = if is_forced { 0 } else { 2 * MIN_WORK as i64 + 3 * overhead + faults };
        // A guess may be bold if the copies are made only a few times. A log can make the rounds many.
        let stakes_little = scene.runs_once && (overhead <= LARGE_COPIES || logged.terms.is_empty());
        let mut estimate =
            if stakes_little { Estimate::new(scene, BOLD, []) } else { Estimate::sceptical(scene, TIMID) };
        let iteration = estimate.iteration(nest);
        let most = |polynomial: &Polynomial| nest.bounds(polynomial).1.clamp(1, PLENTY.into()) as f64;
        let most_work: f64 = iteration.terms.iter().map(|factors| factors.iter().map(most).product::<f64>()).sum();
        let most_trips = nest.longest_span(scene.level).map_or(PLENTY as f64, |span| most(&span.plus(1)));
        let least_rounds = if scene.form == Form::Stages && !scene.is_eager { STAGE_ROUNDS } else { 1 };
        if most_work * most_trips < (least_rounds * needed) as f64 || most_trips < least_rounds.max(2) as f64 {
            return Err("it is too little work");
        }
        let rounds = match is_uneven(f, nest, &Axis { levels: vec![scene.level.clone()] }) {
            _ if scene.form == Form::Stages => 4 * STAGE_ROUNDS,
            true => 8,
            false if may_overflow || shadows.iter().any(|shadow| shadow.kind == Kind::Checked) => 4,
            false => 1,
        };
        let leaves_long_iterations = !scene.is_eager && is_mostly_plain_inside(scene, nest, work);
        let share = (256.0 / (1.0 + ratio)) as i64;
        let shortest = if scene.is_eager { 2 } else { 1 + (1.0 / ratio).round() as i64 };
        let sizes = Sizes {
            iteration,
            logged,
            may_overflow,
            log_words,
            room,
            wanted_log_words,
            needed,
            least_rounds,
            leaves_long_iterations,
            rounds,
            share,
            shortest,
        };
        Ok((sizes, holds))
    }

    /// Also computes whether there is a round's worth of work whose log fits.
    pub fn emit_counts(&self, b: &mut Builder, level: &Level) -> (Counts, Condition) {
        let trips = level.emit_trips(b);
        let total = b.binary_const(Op::Min, trips, PLENTY);
        // An empty loop does no work, but its test may still be logged.
        let (work, logged) = (self.iteration.emit(b, 0), self.logged.emit(b, 1));
        let all_work = b.mul(total, work);
        let needs = [(total, self.shortest), (all_work, self.needed)];
        let mut tests =
            Vec::from(needs.map(|(amount, least)| b.cmp_const(Cond::Ge, amount, self.least_rounds * least)));
        if !self.logged.terms.is_empty() {
            let (logged_in_round, room) = (b.mul_const(logged, self.needed.min(PLENTY)), b.mul_const(work, self.room));
            tests.extend([b.cmp_const(Cond::Le, logged, self.room / 2), b.cmp(Cond::Le, logged_in_round, room)]);
        }
        tests.extend(self.leaves_long_iterations.then(|| b.cmp_const(Cond::Lt, work, LONG_ITERATION)));
        (Counts { total, work, logged }, Condition::tests(b.f, &tests))
    }

    /// Computes the iterations of a full round, and the fewest that are worth one. Both are at least two.
    pub fn emit_round(&self, b: &mut Builder, counts: &Counts) -> (Value, Value) {
        let mut divide = |dividend: i64, divisor| {
            let dividend = b.f.constant(Type::I64, dividend);
            b.binary(Op::Div, dividend, divisor)
        };
        let enough = divide(self.needed, counts.work);
        let log = (!self.logged.terms.is_empty())
            .then(|| [self.wanted_log_words, self.room].map(|it| divide(it, counts.logged)));
        let enough = b.binary_const(Op::Max, enough, self.shortest);
        let mut wanted = b.binary_const(Op::Div, counts.total, self.rounds);
        wanted = log.map_or(wanted, |[wanted_by_log, _]| b.binary(Op::Min, wanted, wanted_by_log));
        wanted = b.binary(Op::Max, wanted, enough);
        // An even number can be halved.
        wanted = b.add_const(wanted, 1);
        wanted = b.and_const(wanted, !1);
        let half = b.lshr_const(enough, 1);
        (log.map_or(wanted, |[_, most]| b.binary(Op::Min, wanted, most)), b.binary_const(Op::Max, half, self.shortest))
    }

    /// Computes the main thread's iterations in a round. It has at least one, and leaves at least one.
    pub fn emit_own(&self, b: &mut Builder, round: Value) -> Value {
        let scaled = b.mul_const(round, self.share);
        let rounded = b.add_const(scaled, 128);
        let (own, most) = (b.lshr_const(rounded, 8), b.add_const(round, -1));
        b.binary(Op::Min, own, most)
    }
}

/// Whether most of the work lies in inner loops that `parallelize` would split.
fn is_mostly_plain_inside(scene: Scene, nest: &Nest, work: &Work) -> bool {
    let mut plain: Vec<&Loop> = Vec::new();
    for lp in &nest.loops[1..] {
        if !plain.iter().any(|outer| outer.contains(lp.header)) && scene.is_plainly_parallel(lp) {
            plain.push(lp);
        }
    }
    let is_inside = |inst| plain.iter().any(|lp| lp.contains(scene.f.home(inst)));
    work.of(scene, is_inside) > 0.75 * work.of(scene, |_| true)
}
