//! The parts of arrays that the other core has promised not to change.
//!
//! `threads` proves the two cores independent while the nest is still as it was written. That proof does not survive
//! later passes: under `if (i == 5)`, `a[i]` becomes `a[5]`, which both cores then name and only one owns. So what
//! was proved is left in the code as a fact about addresses, a call of `own`, which no rewriting can make untrue.

use sysyc_ir::{Builder, Callee, Function, Lib, Value};

/// The words of `array` from `from * stride + offset` up to `to * stride + offset`, in true integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub array: Value,
    pub from: Value,
    pub to: Value,
    pub stride: Value,
    pub offset: Value,
}

impl Section {
    /// Those that the function owns from its start.
    pub fn all(f: &Function) -> Vec<Section> {
        let promises =
            f.body(f.entry()).take_while(|&inst| f.callee(inst).is_none_or(|it| it == Callee::Lib(Lib::Own)));
        let section = |inst| match (f.callee(inst), f.args(inst)) {
            (Some(_), &[array, from, to, stride, offset]) => Some(Section { array, from, to, stride, offset }),
            _ => None,
        };
        promises.filter_map(section).collect()
    }

    pub fn promise(self, b: &mut Builder) {
        b.call_lib(Lib::Own, &[self.array, self.from, self.to, self.stride, self.offset]);
    }

    /// Computes its first word and the one after its last, as `i64`s.
    pub fn emit_ends(self, b: &mut Builder) -> [Value; 2] {
        let [stride, offset] = [self.stride, self.offset].map(|value| b.sext(value));
        [self.from, self.to].map(|end| {
            let end = b.sext(end);
            let words = b.mul(end, stride);
            b.add(words, offset)
        })
    }
}
