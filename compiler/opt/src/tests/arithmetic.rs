//! Intervals, polynomials, conditions and reciprocals.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value, eval};

use super::edge_ints;
use crate::algebra::{Interval, LongReciprocal, Polynomial, Reciprocal, ShortReciprocal, Signs};
use crate::loops::Condition;

fn short_intervals() -> Vec<Interval> {
    let starts = edge_ints(3).into_iter().chain([29, 31, 1 << 30, 46_340]);
    starts.flat_map(|lo| [0, 1, 3].map(|width| Interval::new(lo, (lo + width).min(i32::MAX.into())))).collect()
}

fn pairs(a: Interval, b: Interval) -> impl Iterator<Item = (i64, i64)> {
    (a.lo..=a.hi).flat_map(move |x| (b.lo..=b.hi).map(move |y| (x, y)))
}

#[test]
fn an_interval_holds_every_result() {
    use Op::*;
    let (intervals, mut narrow) = (short_intervals(), 0);
    for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, LShr, AShr, Min, Max, Abs, PopCount, Clz] {
        for (&a, &b) in intervals.iter().flat_map(|a| intervals.iter().map(move |b| (a, b))) {
            let claimed = Interval::of_operation(op, Type::I32, a, b);
            narrow += usize::from(claimed != Interval::full(Type::I32));
            for (x, y) in pairs(a, b) {
                let result = eval::element(op, Type::I32, [x, y, 0]).unwrap();
                assert!(claimed.contains(result), "{op:?} of {x} and {y} is not in {claimed:?}");
            }
        }
    }
    assert!(narrow > 10_000);
}

#[test]
fn a_comparison_keeps_every_value_that_passes_it() {
    let intervals = short_intervals();
    for &cond in Cond::ALL {
        for (&a, &b) in intervals.iter().flat_map(|a| intervals.iter().map(move |b| (a, b))) {
            for (x, y) in pairs(a, b) {
                let holds = eval::compare(cond, x, y);
                assert!(!holds || a.satisfying(cond, b).contains(x), "{x} {cond:?} {y}");
                assert!(a.compare(cond, b).is_none_or(|claimed| claimed == holds), "{x} {cond:?} {y}");
            }
        }
    }
}

const SYMBOLS: [Value; 2] = [Value(0), Value(1)];

/// All `a + b x + c y + d x y + e x x` with small coefficients.
fn small_polynomials() -> Vec<Polynomial> {
    let [x, y] = SYMBOLS.map(Polynomial::symbol);
    let terms = [(Polynomial::constant(1), 2), (x.clone(), 2), (y.clone(), 1), (&x * &y, 1), (&x * &x, 1)];
    terms.iter().fold(vec![Polynomial::default()], |sums, (term, most)| {
        sums.iter().flat_map(|sum| (-most..=*most).map(move |by| term.times(by) + sum)).collect()
    })
}

fn at(point: [i128; 2]) -> impl Fn(Value) -> (i128, i128) {
    move |symbol| (point[symbol.index()], point[symbol.index()])
}

fn points() -> impl Iterator<Item = [i128; 2]> {
    (-2..=3).flat_map(|x| (-1..=2).map(move |y| [x, y]))
}

const BOX: fn(Value) -> (i128, i128) = |symbol| [(-2, 3), (-1, 2)][symbol.index()];

#[test]
fn a_polynomial_stays_within_its_bounds() {
    for polynomial in small_polynomials() {
        let (least, greatest) = polynomial.bounds(&BOX);
        for point in points() {
            let value = |it: &Polynomial| it.bounds(&at(point)).0;
            assert!((least..=greatest).contains(&value(&polynomial)));
            if let Some((coefficient, rest)) = polynomial.split(SYMBOLS[1]) {
                assert_eq!(value(&coefficient) * point[1] + value(&rest), value(&polynomial));
            }
            for modulus in [Polynomial::constant(2), Polynomial::symbol(SYMBOLS[0]).plus(1)] {
                let taken = value(&polynomial) - value(&polynomial.modulo(&modulus));
                assert_eq!(taken.checked_rem(value(&modulus)).unwrap_or(taken), 0);
            }
        }
    }
}

#[test]
fn conditions_combine_like_truth_values() {
    let polynomials: Vec<Polynomial> =
        small_polynomials().into_iter().filter(|it| it.symbols().count() <= 1).step_by(3).collect();
    let condition = |polynomial: &Polynomial| Condition::non_negative(polynomial.clone(), &BOX);
    let mut implications = 0;
    for (p, q) in polynomials.iter().flat_map(|p| polynomials.iter().map(move |q| (p, q))) {
        for r in &polynomials {
            let (mixed, other) =
                (condition(p).and(condition(q)).or(condition(r)), condition(p).or(condition(r)).and(condition(q)));
            let is_implied = mixed.implies(&other);
            implications += usize::from(is_implied);
            for point in points() {
                let [p, q, r] = [p, q, r].map(|it| it.bounds(&at(point)).0 >= 0);
                assert_eq!(mixed.holds_for(&at(point)), p && q || r);
                assert_eq!(other.holds_for(&at(point)), (p || r) && q);
                let (premise, conclusion) = (p && q || r, (p || r) && q);
                assert!(!is_implied || !premise || conclusion);
            }
        }
    }
    assert!(implications > 100);
}

#[test]
fn a_reciprocal_gives_every_quotient() {
    for divisor in (3..200).chain([641, 998_244_353, i32::MAX.into()]).filter(|it: &i64| it.count_ones() > 1) {
        let Reciprocal { multiplier, shift } = Reciprocal::of(divisor, 1 << 31);
        let near_last_multiple = (-2..=0).map(|by| i64::from(i32::MAX) / divisor * divisor + by).flat_map(|x| [x, -x]);
        for x in edge_ints(400).into_iter().chain(near_last_multiple) {
            assert_eq!(((x * multiplier) >> shift) + i64::from(x < 0), x / divisor, "{x} / {divisor}");
        }
    }
}

#[test]
fn a_wide_reciprocal_gives_every_quotient() {
    for divisor in (3..200).chain([65535, 998_244_353, i32::MAX.into()]).filter(|it: &i64| it.count_ones() > 1) {
        for most in [i64::MAX, 1 << 62, 1 << 40] {
            let Reciprocal { multiplier, shift } = Reciprocal::of_wide(divisor, Interval::new(-most - 1, most));
            let last_multiple = most / divisor * divisor;
            for x in [1, divisor, last_multiple - 1, last_multiple, most].into_iter().flat_map(|x| [x, -x, -x - 1]) {
                let floor = (i128::from(x) * i128::from(multiplier as u64)) >> shift;
                assert_eq!(floor + i128::from(x < 0), (x / divisor).into(), "{x} / {divisor}");
            }
        }
    }
}

#[test]
fn a_reciprocal_that_is_made_at_run_time_gives_what_the_divider_does() {
    let mut f = Function::new("folded", &[], Type::Void);
    let entry = f.entry();
    let b = &mut Builder::at_end(&mut f, entry);
    let ints = || edge_ints(5).into_iter().chain([641, 65_536, -65_537, 998_244_353, 1 << 30, (1 << 30) + 1]);
    for (x, divisor) in ints().flat_map(|x| ints().map(move |divisor| (x, divisor))) {
        let exact = Signs::of(Interval::new(x, x), Interval::new(divisor, divisor));
        let [x, d] = [x, divisor].map(|it| b.f.constant(Type::I32, it));
        let (quotient, remainder) = (b.binary(Op::Div, x, d), b.binary(Op::Rem, x, d));
        for signs in [exact, Signs::of(Interval::full(Type::I32), Interval::full(Type::I32))] {
            let (short, long) = (ShortReciprocal::emit(b, d), LongReciprocal::emit(b, d));
            assert_eq!([short.remainder(b, x, signs), long.remainder(b, x, signs)], [remainder; 2], "% {divisor}");
            if divisor != 0 {
                assert_eq!([short.quotient(b, x, d, signs), long.quotient(b, x, signs)], [quotient; 2], "/ {divisor}");
            }
            if divisor > 0 {
                let seed = LongReciprocal::emit_seed(b, d);
                let kept = LongReciprocal::of_positive(b, d, seed);
                assert_eq!([kept.quotient(b, x, signs), kept.remainder(b, x, signs)], [quotient, remainder]);
            }
        }
    }
}
