//! When an access may be made although the program might not have made it.
//!
//! Such an access must lie inside an object, by its real 64-bit address. In concurrent code, it must also be to a word
//! that the other core does not change. An access that the program makes anyway shows both for its own words.
//! A store must besides write the old value back, and not to a constant: see `Memory::may_be_read_only`.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use sysyc_ir::{Block, Function, Op, Value};

use super::ranges::MAX_SUBSCRIPT;
use super::{Interval, Linear, Memory, Ranges};

/// Subscripts that differ by less than this cannot both be near zero and have wrapped apart.
const MAX_SHIFT: u32 = 1 << 28;

/// How many words `pointer` truly lies above `other`, if that is a constant and an access is made through either.
///
/// Unlike `Address::distance_from`, this compares them subscript by subscript: `a[1 << 30][0]` is far from `a[0][0]`.
pub fn true_distance(f: &Function, pointer: Value, other: Value) -> Option<i64> {
    if pointer == other {
        return Some(0);
    }
    let [own, others] = [pointer, other].map(|pointer| Subscripts::of(f, pointer));
    if own.base != others.base || !own.variable.keys().eq(others.variable.keys()) {
        return None;
    }
    let mut bytes = own.constant_bytes - others.constant_bytes;
    for ((&(stride, _), x), y) in own.variable.iter().zip(others.variable.values()) {
        let shift = x.distance_from(y).filter(|shift| shift.unsigned_abs() < MAX_SHIFT)?;
        bytes += i128::from(shift) * i128::from(stride);
    }
    i64::try_from(bytes / 4).ok().filter(|_| bytes % 4 == 0)
}

/// A pointer, taken apart without any wrapping between its subscripts.
struct Subscripts {
    base: Value,
    /// By stride, and by position among those of that stride.
    variable: BTreeMap<(u32, usize), Linear>,
    constant_bytes: i128,
}

impl Subscripts {
    fn of(f: &Function, pointer: Value) -> Subscripts {
        let mut found = Subscripts { base: pointer, variable: BTreeMap::new(), constant_bytes: 0 };
        loop {
            match (f.op(found.base), f.args(found.base).get(1).and_then(|&step| f.as_const(step))) {
                (Op::PtrAdd, Some(bytes)) => found.constant_bytes += i128::from(bytes),
                (Op::Index(stride), Some(subscript)) => {
                    found.constant_bytes += i128::from(subscript) * i128::from(stride)
                }
                (Op::Index(stride), None) => {
                    let position = found.variable.keys().filter(|key| key.0 == stride).count();
                    found.variable.insert((stride, position), Linear::of(f, f.arg(found.base, 1)));
                }
                _ => return found,
            }
            found.base = f.arg(found.base, 0);
        }
    }
}

/// Whether `access` touches only words that `made` touches, so that it is safe wherever that one is made.
pub fn is_covered_by(f: &Function, access: Value, made: Value) -> bool {
    let (Some((pointer, ty)), Some((other, other_ty))) = (f.access(access), f.access(made)) else { return false };
    let spare_words = (i64::from(other_ty.bytes()) - i64::from(ty.bytes())) / 4;
    true_distance(f, pointer, other).is_some_and(|above| (0..=spare_words).contains(&above))
}

pub struct Speculation<'a> {
    memory: &'a Memory<'a>,
    /// Most questions need none.
    ranges: OnceCell<Ranges>,
}

impl<'a> Speculation<'a> {
    pub fn new(memory: &'a Memory<'a>) -> Self {
        Speculation { memory, ranges: OnceCell::new() }
    }

    /// Whether `access`, with its address computed as it is, is safe at the end of `block`.
    /// `certain` are instructions that are sure to run whenever that place is reached.
    pub fn is_safe(&self, f: &Function, access: Value, block: Block, certain: impl Iterator<Item = Value>) -> bool {
        let Some((pointer, ty)) = f.access(access) else { return false };
        let certain: Vec<Value> = certain.filter(|&inst| f.access(inst).is_some()).collect();
        if certain.iter().any(|&made| is_covered_by(f, access, made)) {
            return true;
        }
        if self.memory.is_contested(f, self.memory.root(f, pointer)) {
            return false;
        }
        let base = Subscripts::of(f, pointer).base;
        let words = i64::from(ty.bytes() / 4);
        // Between the start of an array and a valid access, all is in one object.
        let ends_before = |&made: &Value| {
            let (other, other_ty) = f.access(made).expect("a load or store");
            true_distance(f, other, pointer).is_some_and(|above| above + i64::from(other_ty.bytes() / 4) >= words)
        };
        let last_start = match self.memory.object_words(f, base) {
            _ if f.op(base).is_leaf() && certain.iter().any(ends_before) => i64::MAX,
            Some(size) => i64::from(size) - words,
            None => return false,
        };
        self.offsets(f, pointer, base, block).is_some_and(|offsets| offsets.is_within(0, last_start))
    }

    /// The range of a pointer's true distance from its base, in words.
    fn offsets(&self, f: &Function, mut pointer: Value, base: Value, block: Block) -> Option<Interval> {
        let mut sum = Interval::new(0, 0);
        while pointer != base {
            let steps = self.range(f, f.arg(pointer, 1), block, 3);
            let (steps, words) = match (f.op(pointer), steps.as_constant()) {
                (Op::Index(stride), _) if stride % 4 == 0 => (steps, i64::from(stride / 4)),
                (Op::PtrAdd, Some(bytes)) if bytes % 4 == 0 => (Interval::new(bytes / 4, bytes / 4), 1),
                _ => return None,
            };
            // `Ranges` will take the subscripts of any access to be this small.
            if steps.is_empty() || steps.lo < -MAX_SUBSCRIPT {
                return None;
            }
            sum = Interval::new(sum.lo.checked_add(steps.lo * words)?, sum.hi.saturating_add(steps.hi * words));
            pointer = f.arg(pointer, 0);
        }
        Some(sum)
    }

    /// A value's own range may rest on tests that `block` is not behind, so such values are worked out afresh.
    fn range(&self, f: &Function, value: Value, block: Block, depth: u32) -> Interval {
        if let Some(constant) = f.as_const(value) {
            return Interval::new(constant, constant);
        }
        let ranges = self.ranges.get_or_init(|| Ranges::new(f));
        match *f.args(value) {
            _ if ranges.is_computed_by(f, value, block) => ranges.at(f, value, block),
            [x, y] if depth > 0 && f.op(value).is_pure() && f.ty(x) == f.ty(value) => {
                let [x, y] = [x, y].map(|operand| self.range(f, operand, block, depth - 1));
                Interval::of_operation(f.op(value), f.ty(value), x, y)
            }
            _ => Interval::full(f.ty(value)),
        }
    }
}
