//! Chooses where to cut a loop's range, and works out which tests each piece can do without.
//!
//! Tests that change near the ends of the range are dealt with together, by cutting off two borders that keep their
//! tests. Failing that, the range is cut at the test that matters most.

use rustc_hash::FxHashMap;
use sysyc_ir::{Op, Value};

use super::point::Point;
use super::test::{Case, Finder, Noise, Outcome, Test};
use crate::algebra::Polynomial;
use crate::loops::{Condition, Level};

/// The widest border, in positions.
const BORDER: i128 = 16;
/// Each test is compared with each cut.
const MAX_TESTS: usize = 64;

/// Where a piece ends.
pub enum Cut {
    /// Once all points are passed.
    Latest(Vec<Point>),
    /// Once any point is passed, or at the loop's own limit.
    Earliest(Vec<Point>),
}

pub struct Piece {
    pub end: Cut,
    pub outcomes: Vec<(Value, Outcome)>,
    /// The most positions that it can span, if that is known.
    pub length: Option<i128>,
    /// It keeps tests that another piece loses, and must not be split again.
    pub is_border: bool,
    /// It runs so little that no loop in it is worth growing.
    pub is_rare: bool,
}

impl Piece {
    pub fn is_short(&self) -> bool {
        self.length.is_some_and(|length| length <= BORDER)
    }
}

pub struct Plan {
    pub level: Level,
    pub pieces: Vec<Piece>,
    /// If this fails, all iterations are left to the last piece, which then has no outcomes.
    pub is_sound: Condition,
    /// For the values that the points mention.
    pub ranges: FxHashMap<Value, (i128, i128)>,
    pub remark: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Start,
    End,
}

impl Plan {
    /// The tests that the plan is made for weigh at least `least_weight` together.
    pub fn new(finder: &Finder, least_weight: f32) -> Option<Plan> {
        let mut tests = finder.tests();
        tests.truncate(MAX_TESTS);
        let is_counted = Some(finder.is_counted()).filter(|condition| !condition.is_never() && !tests.is_empty())?;
        let at_borders = cuts_at_borders(finder, &tests, least_weight);
        let is_bordered = at_borders.is_some();
        let cuts = at_borders.or_else(|| cuts_at_heaviest(&tests, least_weight))?;
        let mut pieces = pieces_between(finder, cuts, &tests, is_bordered);

        let is_used = |test: &&Test| pieces.iter().flat_map(|piece| &piece.outcomes).any(|known| known.0 == test.inst);
        let used: Vec<&Test> = tests.iter().filter(is_used).collect();
        let is_sound = is_counted.and(Condition::all(used.iter().map(|test| test.is_sound.clone())));
        if used.is_empty() || is_sound.is_never() {
            return None;
        }
        if !is_sound.is_always() && pieces.last().is_some_and(|last| !last.outcomes.is_empty()) {
            pieces.push(Piece {
                end: Cut::Earliest(Vec::new()),
                outcomes: Vec::new(),
                length: None,
                is_rare: true,
                is_border: true,
            });
        }
        let points = tests.iter().flat_map(|test| &test.cases).flat_map(|case| case.from.iter().chain(&case.until));
        let symbols = points.flat_map(|point| point.value.symbols()).map(|symbol| symbol.value);
        let ranges = symbols.map(|value| (value, finder.range_inside(value))).collect();
        let remark = match is_bordered {
            true => "borders split off, which leaves the interior without their tests",
            false => "split where a test of its counter changes",
        };
        Some(Plan { level: finder.level.clone(), pieces, is_sound, ranges, remark })
    }

    pub fn copies(&self) -> usize {
        self.pieces.len() - 1
    }
}

/// The cuts around an interior, in which every test that changes near an end has one outcome.
fn cuts_at_borders(finder: &Finder, tests: &[Test], least_weight: f32) -> Option<Vec<Cut>> {
    let (mut froms, mut untils, mut weight) = (Vec::new(), Vec::new(), 0.0);
    for test in tests {
        let is_at =
            |point: &Option<Point>, edge| point.as_ref().is_none_or(|it| edge_of(finder, test, it) == Some(edge));
        let spans_interior = |case: &&Case| is_at(&case.from, Edge::Start) && is_at(&case.until, Edge::End);
        if let Some(case) = test.cases.iter().find(spans_interior) {
            case.from.iter().for_each(|point| add_unless_outdone(&mut froms, point, |a, b| a.is_no_later_than(b)));
            case.until.iter().for_each(|point| add_unless_outdone(&mut untils, point, |a, b| b.is_no_later_than(a)));
            weight += test.weight;
        }
    }
    // A window as wide as the whole range leaves no interior worth having.
    let [first, limit] = finder.ends(|end| finder.opened(end)).map(|end| Point::new(1, end));
    let is_short = |from: &Point, until: &Point| until.distance_from(from).is_some_and(|length| length <= 2);
    let is_empty = froms.iter().chain([&first]).any(|from| untils.iter().chain([&limit]).any(|it| is_short(from, it)));
    (weight > least_weight && !is_empty).then(|| vec![Cut::Latest(froms), Cut::Earliest(untils)])
}

/// Keeps only the points that no other one makes needless.
fn add_unless_outdone(points: &mut Vec<Point>, new: &Point, is_outdone_by: impl Fn(&Point, &Point) -> bool) {
    if !points.iter().any(|old| is_outdone_by(new, old)) {
        points.retain(|old| !is_outdone_by(old, new));
        points.push(new.clone());
    }
}

/// Guesses which end of the range a point is near. A wrong guess only makes a border long.
fn edge_of(finder: &Finder, test: &Test, point: &Point) -> Option<Edge> {
    let f = finder.f;
    let as_counter = point.value.times(finder.direction());
    let readings = [finder.ends(|end| finder.opened(end)), finder.ends(Polynomial::symbol)];
    let distance = |end: usize| readings.iter().find_map(|ends| point.distance_from(&Point::new(1, ends[end].clone())));
    let (low_edge, high_edge) =
        if finder.direction() > 0 { (Edge::Start, Edge::End) } else { (Edge::End, Edge::Start) };
    // A thread or a tile runs a part of the range, whose ends say nothing about the array's.
    let is_part = readings[0].iter().all(|end| end.as_constant().is_none());
    let is_counter = |value| f.op(value) == Op::Phi && finder.level.lp.forest.headed_by(f.home(value)).is_some();
    let is_size = |it: &Polynomial| it.leading_sign() > 0 && !it.symbols().any(|symbol| is_counter(symbol.value));
    if let Noise::Window(wall) = &test.noise {
        let is_low = wall.as_constant().is_some_and(|constant| constant.abs() <= BORDER);
        return if is_low { Some(low_edge) } else { is_size(wall).then_some(high_edge) };
    }
    match (distance(0), distance(1), as_counter.as_constant()) {
        (Some(..=BORDER), Some(to_end @ ..0), _) if distance(0) > Some(-to_end) => Some(Edge::End),
        (Some(..=BORDER), ..) => Some(Edge::Start),
        (_, Some(to_end), _) => (to_end >= -BORDER).then_some(Edge::End),
        (.., Some(constant)) if constant.abs() <= BORDER => is_part.then_some(low_edge),
        _ => (test.noise == Noise::Narrow && is_size(&as_counter)).then_some(high_edge),
    }
}

/// The cuts before and after the stretch in which one test changes.
fn cuts_at_heaviest(tests: &[Test], least_weight: f32) -> Option<Vec<Cut>> {
    let tests: Vec<&Test> = tests.iter().filter(|test| !matches!(test.noise, Noise::Window(_))).collect();
    let changes = tests.iter().filter_map(|test| {
        let until = test.cases.iter().find(|case| case.from.is_none())?.until.clone()?;
        let from = test.cases.iter().find(|case| case.until.is_none())?.from.clone()?;
        // A test that nothing can be proved about would cost a third copy of the loop.
        let weight = if test.is_sound.is_always() { 2.0 * test.weight } else { test.weight };
        Some((weight, until, from))
    });
    let (_, until, from) = changes.rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
    // Later rounds see to the other tests, so they count too.
    let is_worthwhile = tests.iter().map(|test| test.weight).sum::<f32>() > least_weight;
    is_worthwhile.then(|| [until, from].map(|point| Cut::Earliest(vec![point])).into())
}

/// Leaves out the pieces that are sure to be empty.
fn pieces_between(finder: &Finder, cuts: Vec<Cut>, tests: &[Test], is_bordered: bool) -> Vec<Piece> {
    let [first, limit] = finder.ends(|end| finder.invariant(end)).map(|end| Point::new(1, end));
    // All of these lie at or before each iteration of the next piece.
    let mut passed = vec![first];
    let mut pieces = Vec::new();
    for (at, end) in cuts.into_iter().chain([Cut::Earliest(Vec::new())]).enumerate() {
        let (ahead, then_passed) = match &end {
            Cut::Latest(points) if points.is_empty() => continue,
            Cut::Latest(points) | Cut::Earliest(points) if points.len() == 1 => (points.clone(), points.clone()),
            Cut::Latest(points) => (Vec::new(), points.clone()),
            Cut::Earliest(points) => (points.clone(), Vec::new()),
        };
        let reaches_limit = matches!(&end, Cut::Earliest(points) if points.iter().all(|it| limit.is_no_later_than(it)));
        let ahead: Vec<&Point> = ahead.iter().chain([&limit]).collect();
        let length = ahead.iter().flat_map(|end| passed.iter().filter_map(|start| end.distance_from(start))).min();
        let holds = |case: &&Case| {
            case.from.as_ref().is_none_or(|from| passed.iter().any(|point| from.is_no_later_than(point)))
                && case.until.as_ref().is_none_or(|until| ahead.iter().any(|point| point.is_no_later_than(until)))
        };
        let outcome = |test: &Test| Some((test.inst, test.cases.iter().find(holds)?.outcome));
        let is_border = (at == 1) != is_bordered;
        if length.is_none_or(|length| length > 0) {
            pieces.push(Piece {
                end,
                outcomes: tests.iter().filter_map(outcome).collect(),
                length,
                is_border,
                is_rare: false,
            });
        }
        if reaches_limit {
            break;
        }
        passed.extend(then_passed);
    }
    pieces
}
