//! Recolours to open the cycles in parallel copies, since a cycle takes one more move than a chain.
//!
//! In `t = a % b; a = b; b = t`, the register of `a` is free for `t`, and taking it makes the copy a swap.

use crate::homes::Homes;
use crate::live::{Pos, RangeId, Variables};
use crate::program::Program;
use crate::{Kind, Reg, RegSet};

pub fn open_cycles(program: &Program, variables: &Variables, homes: &mut Homes) {
    for inst in (0..program.inst_count()).filter(|&inst| program.kind(inst) == Kind::Copy) {
        let range_at = |operand: usize, pos| {
            let var = variables.of(program.operands(inst)[operand].vreg);
            variables.all[var].interval.covers(pos).then(|| homes.ranges.at(var, pos))
        };
        // The range that each register is filled from.
        let mut source_of: [Option<RangeId>; Reg::COUNT] = [None; Reg::COUNT];
        let (mut written, mut results) = (RegSet::EMPTY, Vec::new());
        for (def, source) in program.related_operands(inst) {
            let result = range_at(def, Pos::writing(inst));
            if let Some(home) = result.and_then(|id| homes.of(id)) {
                source_of[home.index()] = range_at(source, Pos::reading(inst));
                written.insert(home);
                results.extend(result);
            }
        }
        for start in written.iter() {
            let Some(id) = source_of[start.index()].filter(|id| !results.contains(id)) else { continue };
            let step = |reg: &Reg| homes.of(source_of[reg.index()]?);
            let length = std::iter::successors(step(&start), step).take(written.len()).position(|reg| reg == start);
            if length.is_some_and(|length| length > 0) {
                let cost = homes.cost(id, homes.of(id));
                let other = homes.cheapest_free(&[id], homes.range(id).usable - written);
                if other.is_some_and(|reg| !homes.needs_new_save(reg) && homes.cost(id, other) <= cost) {
                    homes.set(id, other);
                }
            }
        }
    }
}
