//! The parts of arrays that the other core has promised not to change.
//!
//! `parallelize` proves the two cores independent while the nest is still as it was written. That proof does not survive
//! later passes: under `if (i == 5)`, `a[i]` becomes `a[5]`, which both cores then name and only one owns. So what
//! was proved is left in the code as a fact about addresses, a call of `own`, which no rewriting can make untrue.

use sysyc_ir::{Builder, Callee, Cond, Function, Lib, Op, Value};

/// The words of `array` from `from * stride + offset` up to `to * stride + offset`, in true integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub array: Value,
    pub from: Value,
    pub to: Value,
    pub stride: Value,
    pub offset: Value,
    /// Unless this is zero, the section repeats after so many words: it is a strip of columns.
    pub period: i32,
}

impl Section {
    /// Those that the function owns from its start.
    pub fn all(f: &Function) -> Vec<Section> {
        let promises =
            f.body(f.entry()).take_while(|&inst| f.callee(inst).is_none_or(|it| it == Callee::Lib(Lib::Own)));
        let section = |inst| match (f.callee(inst), f.args(inst)) {
            (Some(_), &[array, from, to, stride, offset, period]) => {
                Some(Section { array, from, to, stride, offset, period: f.as_const(period)?.max(0) as i32 })
            }
            _ => None,
        };
        promises.filter_map(section).collect()
    }

    pub fn promise(self, b: &mut Builder) {
        let period = b.f.int(self.period);
        b.call_lib(Lib::Own, &[self.array, self.from, self.to, self.stride, self.offset, period]);
    }

    /// Computes whether it holds all the words between two `i64` offsets from its array, both included.
    pub fn emit_covers(self, b: &mut Builder, ends: [Value; 2]) -> Value {
        let [stride, offset] = [self.stride, self.offset].map(|value| b.sext(value));
        let [low, high] = [self.from, self.to].map(|end| {
            let end = b.sext(end);
            let words = b.mul(end, stride);
            b.add(words, offset)
        });
        let (first, last) = (b.binary(Op::Min, ends[0], ends[1]), b.binary(Op::Max, ends[0], ends[1]));
        let mut skipped = b.sub(first, low);
        let starts_inside = b.cmp_const(Cond::Ge, skipped, 0);
        if self.period.count_ones() == 1 {
            skipped = b.and_const(skipped, i64::from(self.period) - 1);
        } else if self.period != 0 {
            skipped = b.binary_const(Op::Rem, skipped, self.period.into());
        }
        let (length, size) = (b.sub(last, first), b.sub(high, low));
        let reached = b.add(skipped, length);
        let ends_inside = b.cmp(Cond::Lt, reached, size);
        b.and(starts_inside, ends_inside)
    }
}
