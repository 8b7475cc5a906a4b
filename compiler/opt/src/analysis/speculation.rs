//! Decides whether a load may run where the program might not have run it: only if it is sure to stay in bounds.

use std::cell::OnceCell;

use sysyc_ir::{Block, Function, Op, Value};

use super::{Address, Interval, Memory, Ranges};

pub struct Speculation<'a> {
    memory: &'a Memory<'a>,
    /// Most questions need none.
    ranges: OnceCell<Ranges>,
}

impl<'a> Speculation<'a> {
    pub fn new(memory: &'a Memory<'a>) -> Self {
        Speculation { memory, ranges: OnceCell::new() }
    }

    /// Whether `load`, with its address computed as it is, is safe at the end of `block`.
    /// `certain` are accesses that are sure to be made whenever that place is reached.
    pub fn is_safe(&self, f: &Function, load: Value, block: Block, certain: impl Iterator<Item = Value>) -> bool {
        let Some(location) = self.memory.location(f, load) else { return false };
        let Address { base, words } = &location.address;
        let size = self.memory.object_words(f, *base).map(i64::from);
        let fits = |offsets: Interval| size.is_some_and(|size| offsets.is_within(0, size - i64::from(location.length)));
        if let Some(offset) = words.as_constant().map(i64::from).filter(|_| size.is_some()) {
            return fits(Interval::new(offset, offset));
        }
        for access in certain {
            let Some(valid) = self.memory.location(f, access) else { continue };
            let Some(below) = valid.address.distance_from(&location.address) else { continue };
            // Between the base and a valid access, all is in one object.
            let ends_in_time = i64::from(below) + i64::from(valid.length) >= location.length.into();
            let starts_in_time = || below == 0 || self.least_offset(f, access, *base, block) >= below.into();
            if below >= 0 && ends_in_time && starts_in_time() {
                return true;
            }
        }
        size.is_some() && f.access(load).is_some_and(|(pointer, _)| fits(self.offsets(f, pointer, *base, block)))
    }

    fn least_offset(&self, f: &Function, access: Value, base: Value, block: Block) -> i64 {
        let is_object_start = f.op(base).is_leaf();
        f.access(access)
            .filter(|_| is_object_start)
            .map_or(i64::MIN, |(pointer, _)| self.offsets(f, pointer, base, block).lo)
    }

    /// The range of a pointer's distance from its base, in words.
    fn offsets(&self, f: &Function, mut pointer: Value, base: Value, block: Block) -> Interval {
        let unknown = Interval::new(i64::MIN, i64::MAX);
        let mut sum = Interval::new(0, 0);
        while pointer != base {
            let Op::Index(stride) = f.op(pointer) else { return unknown };
            let subscripts = self.range(f, f.arg(pointer, 1), block, 3);
            if subscripts.is_empty() {
                return unknown;
            }
            let words = i64::from(stride / 4);
            sum = Interval::new(
                sum.lo.saturating_add(subscripts.lo * words),
                sum.hi.saturating_add(subscripts.hi * words),
            );
            pointer = f.arg(pointer, 0);
        }
        sum
    }

    /// A value's own range may rest on tests that `block` is not behind, so such values are worked out afresh.
    fn range(&self, f: &Function, value: Value, block: Block, depth: u32) -> Interval {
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
