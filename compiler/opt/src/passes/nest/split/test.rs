//! Finds the instructions whose outcome depends only on where a loop stands in its range.
//!
//! Each operand is read as `factor * position + invariant + noise`. The noise is anything of a small range, or the
//! counter of an inner loop with invariant bounds, such as a convolution's window. That is the operand's true value
//! only if it does not wrap, so a test comes with the condition under which it does not.

use sysyc_ir::{Block, Cond, Frequencies, Function, Op, Type, Value, eval};

use super::point::{Point, fits};
use crate::algebra::{Interval, Polynomial};
use crate::analysis::Ranges;
use crate::loops::{AllLoops, Condition, Level, Loop};

const MAX_NOISE: i128 = 32;
const MAX_FACTOR: i128 = 64;
/// Keeps every sum that is made of two operands inside an `i64`.
const MAX_MAGNITUDE: i128 = 1 << 60;
/// How many instructions that combine a comparison with others are followed.
const MAX_SITES: usize = 16;
const TINY_NEST: usize = 24;
/// What a remainder costs, in tests, and so does setting up an inner loop.
const REMAINDER_WEIGHT: f32 = 4.0;

#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Truth(bool),
    Operand(usize),
    /// The first operand minus the second.
    Difference,
}

/// What an instruction gives in one stretch of the range.
#[derive(Clone, Debug)]
pub struct Case {
    pub from: Option<Point>,
    pub until: Option<Point>,
    pub outcome: Outcome,
}

/// With noise, there is a stretch between the cases where nothing is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Noise {
    None,
    Narrow,
    /// A window whose width is not known, which is compared with this invariant.
    Window(Polynomial),
}

#[derive(Clone, Debug)]
pub struct Test {
    pub inst: Value,
    pub cases: Vec<Case>,
    pub noise: Noise,
    /// Must hold ahead of the loop for the cases to be right.
    pub is_sound: Condition,
    /// How often it matters, in the unit of the block frequencies.
    pub weight: f32,
}

impl Test {
    pub fn may_be(f: &Function, lp: &Loop, inst: Value) -> bool {
        let Some(inner) = lp.forest.innermost(f.home(inst)) else { return false };
        let is_test = match f.op(inst) {
            Op::Cmp(cond) => !cond.is_unsigned() && lp.forest.headed_by(f.home(inst)).is_none(),
            // Elsewhere these are mostly the bounds of inner loops, where they cost nothing.
            Op::Min | Op::Max => {
                lp.forest.children(inner).is_empty()
                    || ended_recurrence(f, lp, inst).is_some()
                    || ends_tiny_loop(f, lp, inst)
            }
            op => op == Op::Rem,
        };
        is_test && f.home(inst) != lp.header && f.ty(f.arg(inst, 0)) == Type::I32
    }
}

/// Whether `inst` is the bound of a loop so small that setting it up matters. With a steady bound, that is done once.
fn ends_tiny_loop(f: &Function, lp: &Loop, inst: Value) -> bool {
    let ends = |test: Value| lp.forest.headed_by(f.home(test)).is_some_and(|inner| inner != lp.id);
    lp.height() == 2 && lp.size(f) <= TINY_NEST && f.users(inst).any(ends)
}

/// The header of the inner loop whose bound `inst` is, if that loop carries a float. Such chains can only run in step
/// where their bound moves evenly.
fn ended_recurrence(f: &Function, lp: &Loop, inst: Value) -> Option<Block> {
    let moves = |&arg: &Value| lp.carries(f, f.as_binary_const(arg, Op::Add).map_or(arg, |sum| sum.0));
    let is_own = lp.forest.innermost(f.home(inst)) == Some(lp.id) && f.args(inst).iter().any(moves);
    let carries_float = |&header: &Block| header != lp.header && f.phis(header).any(|phi| f.ty(phi).is_float());
    let shifted = f.users(inst).filter(|&user| f.as_binary_const(user, Op::Add).is_some());
    let users = shifted.chain([inst]).flat_map(|bound| f.users(bound));
    let tests = users.filter(|&user| is_own && matches!(f.op(user), Op::Cmp(_)));
    tests.map(|test| f.home(test)).filter(|&block| lp.forest.headed_by(block).is_some()).find(carries_float)
}

/// `factor * position` plus something from `low` to `high`.
#[derive(Clone)]
struct Affine {
    factor: i128,
    low: Polynomial,
    high: Polynomial,
}

impl Affine {
    fn minus(&self, other: &Affine) -> Affine {
        let (low, high) = (self.low.clone() - &other.high, self.high.clone() - &other.low);
        Affine { factor: self.factor - other.factor, low, high }
    }

    fn width(&self) -> Option<i128> {
        (self.high.clone() - &self.low).as_constant()
    }

    fn is_fixed(&self) -> bool {
        self.factor == 0 && self.width() == Some(0)
    }

    /// Narrows a case to where this is at least `floor`.
    fn at_least(&self, floor: i128, case: Case) -> Case {
        narrow(case, self.factor, self.low.clone().plus(-floor))
    }

    /// Narrows a case to where this is at most `ceiling`.
    fn at_most(&self, ceiling: i128, case: Case) -> Case {
        narrow(case, -self.factor, self.high.times(-1).plus(ceiling))
    }
}

/// To where `factor * position + rest >= 0`.
fn narrow(case: Case, factor: i128, rest: Polynomial) -> Case {
    match factor {
        1.. => Case { from: Some(Point::new(factor, rest.times(-1))), ..case },
        _ => Case { until: Some(Point::new(-factor, rest.plus(1))), ..case },
    }
}

pub struct Finder<'a> {
    pub f: &'a Function,
    pub level: &'a Level,

    pub loops: &'a AllLoops,
    pub ranges: &'a Ranges,
    pub frequencies: &'a Frequencies,
}

impl Finder<'_> {
    pub fn tests(&self) -> Vec<Test> {
        let lp = &self.level.lp;
        lp.insts(self.f).filter(|&inst| Test::may_be(self.f, lp, inst)).filter_map(|inst| self.test(inst)).collect()
    }

    pub fn direction(&self) -> i128 {
        self.level.step.signum().into()
    }

    /// The first position, and the first that fails the loop's test, as `read` takes their values apart.
    pub fn ends(&self, read: impl Fn(Value) -> Polynomial) -> [Polynomial; 2] {
        let limit = read(self.level.counted.bound).plus(self.level.limit_offset());
        [read(self.level.start(self.f)), limit].map(|end| end.times(self.direction()))
    }

    /// The true value of an invariant, taken apart if that is sure not to wrap.
    pub fn invariant(&self, value: Value) -> Polynomial {
        let opened = self.opened(value);
        if fits(opened.bounds(&|symbol| self.range_inside(symbol))) { opened } else { Polynomial::symbol(value) }
    }

    /// A value modulo 2^32.
    pub fn opened(&self, value: Value) -> Polynomial {
        Polynomial::of(self.f, value, &|_| None)
    }

    /// Holds if the loop runs at all. If it does not, every piece is empty wherever the cuts are.
    pub fn range_inside(&self, value: Value) -> (i128, i128) {
        self.range(value, self.level.body)
    }

    /// That the counter itself does not wrap.
    pub fn is_counted(&self) -> Condition {
        if self.level.counted.is_exact {
            return Condition::ALWAYS;
        }
        let (bound, step) = (self.invariant(self.level.counted.bound), Polynomial::constant(self.level.step));
        Condition::non_negative(self.level.counted.headroom(bound, &step), &|symbol| self.range_inside(symbol))
    }

    fn range(&self, value: Value, block: Block) -> (i128, i128) {
        let known = Some(self.ranges.at(self.f, value, block)).filter(|range| !range.is_empty());
        let range = known.unwrap_or(Interval::full(Type::I32));
        (range.lo.into(), range.hi.into())
    }

    /// That a value does not pass the end of the `i32`s on the side that the sign says.
    fn is_within_i32(&self, value: &Polynomial, side: i128) -> Condition {
        let room = if side > 0 { value.times(-1).plus(i32::MAX) } else { value.clone().plus(1i64 << 31) };
        Condition::non_negative(room, &|symbol| self.range_inside(symbol))
    }

    fn test(&self, inst: Value) -> Option<Test> {
        let (x, x_is_sound) = self.operand(inst, 0)?;
        let (y, y_is_sound) = self.operand(inst, 1)?;
        let difference = Some(x.minus(&y)).filter(|it| it.factor.unsigned_abs().is_power_of_two())?;
        let is_sound = Some(x_is_sound.and(y_is_sound)).filter(|condition| !condition.is_never())?;
        let noise = match difference.width() {
            Some(0) => Noise::None,
            Some(width) => Some(Noise::Narrow).filter(|_| width <= MAX_NOISE)?,
            None => Noise::Window([&x, &y].into_iter().find(|side| side.is_fixed())?.low.clone()),
        };
        let giving = |outcome| Case { from: None, until: None, outcome };
        let cases = match self.f.op(inst) {
            Op::Cmp(cond) => {
                let at_sign = |sign| giving(Outcome::Truth(eval::compare(cond, sign, 0)));
                let joins = |sign| i128::from(eval::compare(cond, sign, 0) == eval::compare(cond, 0, 0));
                let mut cases =
                    vec![difference.at_most(joins(-1) - 1, at_sign(-1)), difference.at_least(1 - joins(1), at_sign(1))];
                if matches!(cond, Cond::Eq | Cond::Ne) && noise == Noise::None {
                    cases.push(difference.at_least(0, difference.at_most(0, at_sign(0))));
                }
                cases
            }
            // Where the dividend lies in the first or the second period.
            Op::Rem if y.is_fixed() && difference.width().is_some() => vec![
                x.at_least(0, difference.at_most(-1, giving(Outcome::Operand(0)))),
                difference.at_least(0, difference.minus(&y).at_most(-1, giving(Outcome::Difference))),
            ],
            op @ (Op::Min | Op::Max) => {
                let if_less = usize::from(op == Op::Max);
                vec![
                    difference.at_most(0, giving(Outcome::Operand(if_less))),
                    difference.at_least(0, giving(Outcome::Operand(1 - if_less))),
                ]
            }
            _ => return None,
        };
        Some(Test { inst, cases, noise, is_sound, weight: self.weight(inst) })
    }

    /// An operand, and that it does not wrap.
    fn operand(&self, inst: Value, index: usize) -> Option<(Affine, Condition)> {
        let (f, value, block) = (self.f, self.f.arg(inst, index), self.f.home(inst));
        let is_invariant = |value| self.level.lp.is_invariant(f, value);
        let whole = if is_invariant(value) { self.invariant(value) } else { self.opened(value) };
        let (factor, rest) = whole.split(self.level.counter)?;
        let factor = factor.as_constant().filter(|factor| factor.abs() <= MAX_FACTOR)? * self.direction();
        let (mut low, mut high) = (rest.clone(), rest.clone());
        for varying in rest.symbols().filter(|symbol| !is_invariant(symbol.value)) {
            let times = rest.split(varying)?.0.as_constant().filter(|times| times.abs() <= MAX_FACTOR)?;
            let mut ends =
                self.noise(varying.value, block)?.map(|end| (end - &Polynomial::symbol(varying)).times(times));
            if times < 0 {
                ends.reverse();
            }
            (low, high) = (low + &ends[0], high + &ends[1]);
        }
        let magnitudes = [&low, &high].map(|end| end.bounds(&|symbol| self.range_inside(symbol)));
        if magnitudes.iter().any(|(least, greatest)| least.abs().max(greatest.abs()) > MAX_MAGNITUDE) {
            return None;
        }
        let (least, greatest) = whole.bounds(&|symbol| self.range(symbol, block));
        let [first, limit] = self.ends(|end| self.invariant(end));
        let last = limit.plus(-1);
        let (lowest, highest) = if factor < 0 { (last, first) } else { (first, last) };
        let sides = [(least, lowest, &low, -1), (greatest, highest, &high, 1)];
        let is_sound = Condition::all(sides.map(|(extreme, position, rest, side)| match i32::try_from(extreme) {
            Ok(_) => Condition::ALWAYS,
            Err(_) => self.is_within_i32(&(position.times(factor) + rest), side),
        }));
        Some((Affine { factor, low, high }, is_sound))
    }

    /// The least and the greatest that a value from inside the loop can be in a block.
    fn noise(&self, value: Value, block: Block) -> Option<[Polynomial; 2]> {
        let (f, (low, high)) = (self.f, self.range(value, block));
        if high - low <= MAX_NOISE {
            return Some([low, high].map(Polynomial::constant));
        }
        let window = Level::of(f, self.loops.headed_by(f.home(value)).filter(|_| f.home(value) != block)?)?;
        let ends = [window.start(f), window.counted.bound];
        let is_fixed = ends.iter().all(|&end| self.level.lp.is_invariant(f, end));
        if window.counter != value || !window.counted.is_exact || !is_fixed {
            return None;
        }
        let [first, bound] = ends.map(|end| self.invariant(end));
        let last = bound.plus(window.limit_offset() - window.step.signum());
        Some(if window.step > 0 { [first, last] } else { [last, first] })
    }

    /// A comparison may have been hoisted out of the inner loops that it steers.
    fn weight(&self, inst: Value) -> f32 {
        let f = self.f;
        let mut sites = vec![inst];
        for at in 0..MAX_SITES {
            let Some(&site) = sites.get(at) else { break };
            if f.ty(site) == Type::I1 {
                sites.extend(f.users(site).filter(|&user| !self.level.lp.is_invariant(f, user)).take(MAX_SITES));
            }
        }
        let blocks = sites.iter().map(|&site| f.home(site)).chain(ended_recurrence(f, &self.level.lp, inst));
        let frequency = blocks.map(|block| self.frequencies.block(block)).fold(0.0, f32::max);
        let is_costly = f.op(inst) == Op::Rem || f.ty(inst) == Type::I32 && ends_tiny_loop(f, &self.level.lp, inst);
        if is_costly { frequency * REMAINDER_WEIGHT } else { frequency }
    }
}
