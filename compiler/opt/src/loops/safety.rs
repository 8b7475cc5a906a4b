//! When an access may be made although the program might not have made it.
//!
//! Such an access must lie inside an object, by its real 64-bit address. In concurrent code, it must also be to a word
//! that the other core does not change. An access that the program makes anyway shows both for its own words.
//! A store must besides write the old value back, and not to a constant: see `Memory::may_be_read_only`.

use std::cell::OnceCell;

use sysyc_ir::{Block, Entity, Function, GlobalId, Op, Value};

use crate::algebra::Interval;
use crate::analysis::{
    MAX_SUBSCRIPT, Memory, Ranges, Section, Subscript, base_of, is_covered_by, subscripts, true_distance,
};
use crate::loops::{Access, Condition, Loop, Nest, Stream, StreamTest, value_ranges};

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
        let base = base_of(f, pointer);
        let words = i64::from(ty.bytes() / 4);
        // Between the start of an array and a valid access, all is in one object.
        let ends_before = |&made: &Value| {
            let (other, other_ty) = f.access(made).expect("a load or store");
            true_distance(f, other, pointer).is_some_and(|above| above + i64::from(other_ty.bytes() / 4) >= words)
        };
        // The same subscripts are valid in an object that is no larger.
        let has_same_subscripts = |&made: &Value| {
            let (other, other_ty) = f.access(made).expect("a load or store");
            let steps = |pointer| subscripts(f, pointer).map(|step| (step.value, step.stride));
            let sizes = self.memory.object_words(f, base_of(f, other)).zip(self.memory.extent(f, base));
            let is_in_words = steps(pointer).all(|(_, stride)| stride % 4 == 0);
            other_ty.bytes() == ty.bytes()
                && is_in_words
                && steps(pointer).eq(steps(other))
                && sizes.is_some_and(|(known, own)| known <= own)
        };
        if certain.iter().any(has_same_subscripts) {
            return true;
        }
        let last_start = match self.memory.extent(f, base) {
            _ if f.op(base).is_leaf() && certain.iter().any(ends_before) => i64::MAX,
            Some(size) => i64::from(size) - words,
            None => return false,
        };
        self.offsets(f, pointer, block).is_some_and(|offsets| offsets.is_within(0, last_start))
    }

    /// The range of a pointer's true distance from its base, in words.
    fn offsets(&self, f: &Function, pointer: Value, block: Block) -> Option<Interval> {
        let mut sum = Interval::new(0, 0);
        for Subscript { value, stride, .. } in subscripts(f, pointer) {
            let steps = self.range(f, value, block, 3);
            let (steps, words) = match steps.as_constant() {
                _ if stride % 4 == 0 => (steps, i64::from(stride / 4)),
                Some(bytes) if stride == 1 && bytes % 4 == 0 => (Interval::new(bytes / 4, bytes / 4), 1),
                _ => return None,
            };
            // `Ranges` will take the subscripts of any access to be this small.
            if steps.is_empty() || steps.lo < -MAX_SUBSCRIPT {
                return None;
            }
            sum = Interval::new(sum.lo.checked_add(steps.lo * words)?, sum.hi.saturating_add(steps.hi * words));
        }
        Some(sum)
    }

    /// A value's own range may rest on tests that `block` is not behind, so such values are worked out afresh.
    fn range(&self, f: &Function, value: Value, block: Block, depth: u32) -> Interval {
        if let Some(constant) = f.as_const(value) {
            return Interval::new(constant, constant);
        }
        let ranges = self.ranges.get_or_init(|| value_ranges(f));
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

/// That a stream could be accessed in every iteration of its loop. Its pointer must be made afresh from its address.
pub fn is_stream_safe(f: &mut Function, memory: &Memory, root: Option<Value>, stream: Stream) -> Condition {
    let objects = possible_objects(f, memory, root);
    let section = Section::all(f).into_iter().find(|section| memory.root(f, section.array) == root);
    let is_owned = match section {
        _ if !memory.is_contested(f, root) => Condition::ALWAYS,
        Some(section) => StreamTest::Owned { stream: stream.clone(), section }.into(),
        None => Condition::NEVER,
    };
    if objects.is_empty() {
        Condition::NEVER
    } else {
        Condition::from(StreamTest::Inside { stream, objects }).and(is_owned)
    }
}

/// Stretches of memory that a pointer from this root is likely to lie in, each with its size in words.
fn possible_objects(f: &mut Function, memory: &Memory, root: Option<Value>) -> Vec<(Value, u32)> {
    /// A parameter that may point into more globals than this is not tested against them.
    const MAX_OBJECTS: usize = 4;
    let mut roots = Vec::from_iter(root);
    if let Some(Op::Param(index)) = root.map(|root| f.op(root)) {
        let globals = memory.effects.param_globals(memory.id, index);
        if let Some(globals) = globals.filter(|set| (1..=MAX_OBJECTS).contains(&set.count_ones(..))) {
            roots = globals.ones().map(|index| f.global(GlobalId::new(index))).collect();
        }
    }
    roots.into_iter().filter_map(|root| Some((root, memory.extent(f, root)?))).collect()
}

impl Nest {
    /// That an access could be made in any iteration of the loops around it, whether or not the program makes it.
    pub fn is_always_safe(&self, f: &Function, memory: &Memory, access: &Access) -> Condition {
        let Some(words) = memory.extent(f, access.base) else { return Condition::NEVER };
        let is_inside = self.stays_within(access, words);
        if memory.is_contested(f, access.root) { is_inside.and(self.is_owned(access)) } else { is_inside }
    }

    /// That an access could be made ahead of `outer`, for any values of the counters from there inwards.
    pub fn is_safe_ahead_of(&self, f: &Function, memory: &Memory, access: &Access, outer: &Loop) -> Condition {
        let mut inner = access.block;
        let around = self.loops.iter().rev().filter(|lp| lp.contains(access.block) && outer.contains(lp.header));
        let is_made_anyway = Condition::all(around.map(|lp| match self.level(lp.header) {
            Some(level) if level.has_one_exit() && lp.always_runs(std::mem::replace(&mut inner, lp.header)) => {
                self.has_iterations(level)
            }
            _ => Condition::NEVER,
        }));
        self.is_always_safe(f, memory, access).or(is_made_anyway)
    }
}
