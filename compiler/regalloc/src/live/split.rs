//! Splits live ranges before any gets a register, so that a shortage of registers in one place does
//! not cost anything in another.
//!
//! - A variable that is live where registers are short gets a range of its own in each loop that
//!   is short of them too, and in each other loop nest that uses it. Only the second try of `color` does this.
//! - A parameter, or a variable that lives across a call, gets a range of its own on the paths that
//!   make no call, so that those paths move nothing, touch no preserved register and need no frame.

use super::{Parts, Pos, Ranges, Scales, Segment, Variable, Variables};
use crate::flow::paths_avoiding;
use crate::program::{Cost, Program, price};
use crate::{Class, RegSet, Registers};

/// The blocks on paths from the entry to a return that never come between two calls.
pub struct Frameless {
    blocks: Vec<bool>,
    /// What a preserved register costs there: those paths would have to build the frame too.
    pub intrusion_cost: Cost,
    /// What it costs to save and restore one more register.
    pub save_cost: Cost,
}

impl Frameless {
    pub fn new(program: &Program, registers: &Registers) -> Frameless {
        let blocks = if program.calls.is_empty() { vec![false; program.blocks.len()] } else { call_free(program) };
        let entry_weight = program.blocks[0].weight;
        let mut framed_weight = if blocks[0] { 0 } else { entry_weight };
        for (from, block) in program.blocks.iter().enumerate().filter(|&(from, _)| blocks[from]) {
            let entered = block.successors.iter().filter(|&&to| !blocks[to]);
            framed_weight += entered.map(|&to| program.edge_weight(from, to)).sum::<Cost>();
        }
        let framed_weight = framed_weight.min(entry_weight);
        let save_price = if registers.saves_in_pairs { price::LOAD } else { price::LOAD + price::STORE };
        Frameless {
            blocks,
            intrusion_cost: (entry_weight - framed_weight) * 2 * save_price,
            save_cost: framed_weight * save_price,
        }
    }

    pub fn holds(&self, program: &Program, pos: Pos) -> bool {
        self.blocks[program.block_of(pos.inst())]
    }
}

fn call_free(program: &Program) -> Vec<bool> {
    let successors: Vec<Vec<usize>> = program.blocks.iter().map(|block| block.successors.to_vec()).collect();
    paths_avoiding(&successors, program.calls.iter().map(|call| program.block_of(call.inst)).collect())
}

pub fn split_at_frame(scales: &Scales, ranges: &mut Ranges) {
    if scales.frameless.blocks[0] {
        split_ranges(scales, ranges, [None, None]);
    }
}

pub fn split_around_loops_and_frame(scales: &Scales, ranges: &mut Ranges) {
    let shortage = |class| Some(Shortage::new(scales.program, scales.variables, scales.registers, class));
    split_ranges(scales, ranges, [Class::Int, Class::Float].map(shortage));
}

/// `shortages` has an entry for each bank.
fn split_ranges(scales: &Scales, ranges: &mut Ranges, shortages: [Option<Shortage>; 2]) {
    let Scales { program, variables, ref frameless, .. } = *scales;
    for id in 0..ranges.all.len() {
        let (variable, segments) = (&variables.all[ranges.all[id].var], ranges.all[id].interval.segments());
        if program.is_local(&ranges.all[id].interval) {
            continue;
        }
        let shortage = shortages[variable.class.bank()].as_ref();
        let shortage = shortage.filter(|shortage| segments.iter().any(|&segment| shortage.occurs_in(segment)));
        let is_parameter = variable.interval.start().inst() == 0;
        let crosses_call = || segments.iter().any(|&segment| !program.calls_across(segment).is_empty());
        let at_frame = frameless.blocks[0] && (is_parameter || crosses_call());
        if (shortage.is_some() || at_frame) && ranges.afford_split(program, variables, id) {
            let parts = Parts::new(program, variable, &ranges.all[id].interval);
            let pieces = parts.by_region(|part| {
                let block = parts.block_of(part);
                let region = shortage.and_then(|shortage| shortage.region(program, variable, block));
                (region, frameless.blocks[block])
            });
            if let Some(pieces) = pieces {
                ranges.divide(id, pieces);
            }
        }
    }
}

/// Where one bank has no register to spare.
struct Shortage {
    /// In order.
    places: Vec<Pos>,
    /// For each loop, the outermost loop around it, or itself, that has no such place.
    roomy_nest: Vec<Option<usize>>,
}

impl Shortage {
    fn new(program: &Program, variables: &Variables, registers: &Registers, class: Class) -> Shortage {
        let bank: RegSet = registers.of(class).iter().copied().collect();
        let live = pressure(program, variables, |other| other.bank() == class.bank());
        let mut places: Vec<Pos> =
            (0..live.len()).filter(|&pos| live[pos] >= bank.len() as i32).map(|pos| Pos(pos as u32)).collect();
        let mut add_calls = |live: &[i32], class: Class| {
            for call in &program.calls {
                let results = program.operands(call.inst).iter().filter(|operand| {
                    !operand.role.is_use() && program.code.class(operand.vreg).bank() == class.bank()
                });
                let across = live[Pos::writing(call.inst).0 as usize] - results.count() as i32;
                if across > (bank - call.clobbers.of(class)).len() as i32 {
                    places.push(Pos::writing(call.inst));
                }
            }
        };
        add_calls(&live, class);
        if class == Class::Float {
            add_calls(&pressure(program, variables, |other| other == Class::Vector), Class::Vector);
        }
        places.sort_unstable();

        let mut shortage = Shortage { places, roomy_nest: Vec::new() };
        for (index, nest) in program.loops.iter().enumerate() {
            let own = (!shortage.occurs_in(program.loop_span(index))).then_some(index);
            shortage.roomy_nest.push(nest.parent.and_then(|parent| shortage.roomy_nest[parent]).or(own));
        }
        shortage
    }

    fn occurs_in(&self, segment: Segment) -> bool {
        !segment.select(&self.places, |&pos| pos).is_empty()
    }

    /// The loop whose range of `variable` covers `block`.
    fn region(&self, program: &Program, variable: &Variable, block: usize) -> Option<usize> {
        let innermost = program.blocks[block].innermost?;
        match self.roomy_nest[innermost] {
            None => Some(innermost),
            Some(nest) if variable.occurrences_in(program.loop_span(nest)).is_empty() => program.loops[nest].parent,
            Some(nest) => Some(nest),
        }
    }
}

/// How many variables of the chosen classes are live at each position.
fn pressure(program: &Program, variables: &Variables, counts: impl Fn(Class) -> bool) -> Vec<i32> {
    let mut live = vec![0; Pos::after(program.inst_count()).0 as usize];
    for segment in variables.all.iter().filter(|it| counts(it.class)).flat_map(|it| &it.interval) {
        live[segment.start.0 as usize] += 1;
        live[segment.end.0 as usize] -= 1;
    }
    for pos in 1..live.len() {
        live[pos] += live[pos - 1];
    }
    live
}
