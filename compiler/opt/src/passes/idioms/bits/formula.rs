//! Finds word operations that work out a property of all iterations at once.
//!
//! A state is one class for each halved int, and a property is a set of states. Its *mask* has bit `i` set if the
//! state after `i` halvings is in the set. A few masks are cheap to compute, and a search, as in Massalin's
//! superoptimizer, combines up to four of them.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Op, Value};

use crate::algebra::long_shift;
use crate::analysis::Class;

/// One bit for each state.
pub type States = u64;

/// The most halved ints whose states fit.
pub const MAX_OPERANDS: usize = 2;

/// Bounds the last step of the search, which is quadratic.
const MAX_SIDES: usize = 96;

pub fn state_count(operands: usize) -> usize {
    Class::ALL.len().pow(operands as u32)
}

pub fn class_in(state: usize, operand: usize) -> Class {
    Class::ALL[state / state_count(operand) % Class::ALL.len()]
}

pub fn states_where(operands: usize, holds: impl Fn(usize) -> bool) -> States {
    (0..state_count(operands)).filter(|&state| holds(state)).map(|state| 1 << state).sum()
}

/// What of an operand is not zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Digit,
    Whole,
    Half,
}

#[derive(Clone)]
pub enum Formula {
    Nothing,
    /// The part is not zero and has this sign; a sign of 0 means either.
    Atom {
        operand: usize,
        part: Part,
        sign: i32,
    },
    Not(Box<Formula>),
    /// `And`, `Or` or `Xor`.
    Gate(Op, Box<[Formula; 2]>),
}

struct Candidate {
    states: States,
    cost: u32,
    formula: Formula,
}

impl Formula {
    /// A cheap formula that agrees with `wanted` on the states in `care`.
    pub fn find(operands: usize, wanted: States, care: States) -> Option<Formula> {
        [&[Part::Digit][..], &[Part::Digit, Part::Whole, Part::Half]].into_iter().find_map(|parts| {
            let atoms = atoms(operands, parts, care);
            let mut pairs = combine(&atoms, |_| true);
            let is_wanted = |states: States| states == wanted & care || states == !wanted & care;
            let cheapest = |pool: &[Candidate]| {
                let best = pool.iter().filter(|one| is_wanted(one.states)).min_by_key(|one| one.cost)?;
                Some(if best.states == wanted & care { best.formula.clone() } else { best.formula.negated() })
            };
            // A side of a last `and` or `or` contains, or avoids, the wanted states or the others.
            let may_be_side = |one: &Candidate| {
                [wanted & care, !wanted & care].iter().any(|&part| one.states & part == 0 || one.states & part == part)
            };
            cheapest(&pairs).or_else(|| {
                pairs.retain(may_be_side);
                pairs.sort_by_key(|one| one.cost);
                pairs.truncate(MAX_SIDES);
                cheapest(&combine(&pairs, is_wanted))
            })
        })
    }

    fn negated(&self) -> Formula {
        if let Formula::Not(inner) = self { *inner.clone() } else { Formula::Not(Box::new(self.clone())) }
    }

    /// Computes the mask up to its first zero.
    pub fn emit_trailing_ones(&self, b: &mut Builder, operands: &[Value], counts_bits: bool) -> Value {
        let zeros = match self.negated() {
            // An int ends in as many zeros as its magnitude does.
            Formula::Atom { operand, part: Part::Digit, sign: 0 } => operands[operand],
            opposite => opposite.emit(b, operands, counts_bits),
        };
        let (below, ones) = (b.add_const(zeros, -1), b.not(zeros));
        b.and(below, ones)
    }

    /// Computes the mask. With `counts_bits`, leading zeros are cheap to count.
    pub fn emit(&self, b: &mut Builder, operands: &[Value], counts_bits: bool) -> Value {
        match self {
            Formula::Nothing => b.f.int(0),
            &Formula::Atom { operand, part, sign } => {
                let digits = digits(b, operands[operand], sign);
                if part == Part::Digit {
                    return digits;
                }
                let whole = fill_below(b, digits, counts_bits);
                b.lshr_const(whole, (part == Part::Half).into())
            }
            Formula::Not(inner) => {
                let inner = inner.emit(b, operands, counts_bits);
                b.not(inner)
            }
            Formula::Gate(gate, sides) => {
                let [x, y] = sides.each_ref().map(|side| side.emit(b, operands, counts_bits));
                b.binary(*gate, x, y)
            }
        }
    }
}

fn atoms(operands: usize, parts: &[Part], care: States) -> Vec<Candidate> {
    let mut atoms = vec![Candidate { states: 0, cost: 0, formula: Formula::Nothing }];
    for operand in 0..operands {
        for (&part, sign) in parts.iter().flat_map(|part| [1, 0, -1].map(|sign| (part, sign))) {
            let holds = |state| {
                let class = class_in(state, operand);
                let own = [class.digit, class.sign(), class.half_sign][part as usize];
                own != 0 && own != -sign
            };
            let cost = if part == Part::Digit { 2 } else { 8 } + u32::from(sign != 1);
            let formula = Formula::Atom { operand, part, sign };
            atoms.push(Candidate { states: states_where(operands, holds) & care, cost, formula });
        }
    }
    atoms
}

/// The cheapest way to get each set that `keep` accepts from one or two of `pool`.
fn combine(pool: &[Candidate], keep: impl Fn(States) -> bool) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::new();
    let mut places = FxHashMap::default();
    let mut offer = |states: States, cost: u32, formula: &dyn Fn() -> Formula| {
        if keep(states) {
            let place = *places.entry(states).or_insert(found.len());
            match found.get_mut(place) {
                Some(old) if old.cost <= cost => {}
                Some(old) => *old = Candidate { states, cost, formula: formula() },
                None => found.push(Candidate { states, cost, formula: formula() }),
            }
        }
    };
    for x in pool {
        offer(x.states, x.cost, &|| x.formula.clone());
        for y in pool {
            let (cost, gate) = (x.cost + y.cost + 1, |op, y| Formula::Gate(op, Box::new([x.formula.clone(), y])));
            offer(x.states & y.states, cost, &|| gate(Op::And, y.formula.clone()));
            offer(x.states | y.states, cost, &|| gate(Op::Or, y.formula.clone()));
            offer(x.states ^ y.states, cost, &|| gate(Op::Xor, y.formula.clone()));
            offer(x.states & !y.states, cost + 1, &|| gate(Op::And, y.formula.negated()));
        }
    }
    found
}

/// The magnitude of the value if it has this sign, or else zero.
fn digits(b: &mut Builder, value: Value, sign: i32) -> Value {
    if sign == 0 {
        return b.unary(Op::Abs, value);
    }
    let zero = b.f.int(0);
    let positive = b.binary(Op::Max, value, zero);
    if sign > 0 { positive } else { b.sub(positive, value) }
}

/// Sets all bits below the highest one.
fn fill_below(b: &mut Builder, value: Value, counts_bits: bool) -> Value {
    if counts_bits {
        let (ones, zeros) = (b.f.int(-1), b.unary(Op::Clz, value));
        return long_shift(b, Op::LShr, ones, zeros);
    }
    [1, 2, 4, 8, 16].into_iter().fold(value, |filled, places| {
        let lower = b.lshr_const(filled, places);
        b.or(filled, lower)
    })
}
