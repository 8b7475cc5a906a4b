//! Replaces look-ups in a constant table of the powers of two by shifts, for which SysY has no operator.
//!
//! `bit-serial` and `modular-loops` then know the power for the place of a digit, and `simplify` divides by it with a
//! shift.
//!
//! ```text
//! const int powers[] = {1, 2, 4, ..};   x / powers[k]      =>      x / (1 << k)
//! ```

use std::cell::OnceCell;

use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::{Memory, Ranges};
use crate::loops::value_ranges;

/// A shorter run of powers is likely a coincidence.
const MIN_POWERS: u32 = 4;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let ranges = OnceCell::new();
    let loads: Vec<Value> = f.all_insts().filter(|&inst| loads_power(f, memory, &ranges, inst)).collect();
    for &load in &loads {
        cx.applied(f.line(load), "look-up in a table of powers of two replaced by a shift");
        let (one, exponent) = (f.int(1), f.arg(f.arg(load, 0), 1));
        let power = Builder::before(f, load).shl(one, exponent);
        f.replace(load, power);
    }
    !loads.is_empty()
}

fn loads_power(f: &Function, memory: &Memory, ranges: &OnceCell<Ranges>, inst: Value) -> bool {
    let is_int_load = f.op(inst) == Op::Load && f.ty(inst) == Type::I32;
    let look_up = is_int_load.then(|| f.as_binary(f.arg(inst, 0), Op::Index(4))).flatten();
    let Some((Op::Global(id), exponent)) = look_up.map(|(table, exponent)| (f.op(table), exponent)) else {
        return false;
    };
    let table = &memory.globals[id.index()];
    let powers = (0..32).take_while(|&k| table.constant && table.initial_word(k) == 1 << k).count() as u32;
    if powers < MIN_POWERS || f.ty(exponent) != Type::I32 {
        return false;
    }
    // An access stays inside its array, so only a table with other entries needs a look at the subscript.
    powers == table.words || ranges.get_or_init(|| value_ranges(f)).at(f, exponent, f.home(inst)).hi < powers.into()
}
