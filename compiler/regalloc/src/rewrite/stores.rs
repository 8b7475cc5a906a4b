//! Settles where each variable is stored.
//!
//! The spiller stores a dirty value when it loses its register. If the variable's definitions run
//! less often than those stores, it is stored after each definition instead. One that is never
//! loaded is not stored at all.

use crate::RegSet;
use crate::live::{Backing, Variables};
use crate::program::{Cost, Program};
use crate::rent::{Moment, Place, Plan, Shuffle, Transfer};

#[derive(Clone, Copy, Default)]
struct Tally {
    is_loaded: bool,
    at_evictions: Cost,
    at_defs: Cost,
}

pub fn place_stores(program: &Program, variables: &Variables, plan: &mut Plan) {
    let mut tallies = vec![Tally::default(); variables.all.len()];
    for shuffle in &plan.shuffles {
        for transfer in &shuffle.transfers {
            let tally = &mut tallies[transfer.var];
            tally.is_loaded |= matches!(transfer.from, Place::Memory(_));
            // The 1 prefers fewer stores where the weights tie.
            tally.at_evictions += if transfer.is_spill() { 16 * program.weight(shuffle.inst) + 1 } else { 0 };
        }
    }
    for &(var, inst, _) in &plan.defs {
        tallies[var].at_defs += 16 * program.weight(inst) + 1;
    }
    let is_stored_at_defs = |var: usize| match variables.all[var].backing {
        Backing::Slot => tallies[var].is_loaded && tallies[var].at_defs < tallies[var].at_evictions,
        Backing::Resident => true,
        Backing::Remat { .. } => false,
    };

    for shuffle in &mut plan.shuffles {
        shuffle.transfers.retain(|it| !it.is_spill() || tallies[it.var].is_loaded && !is_stored_at_defs(it.var));
    }
    for &(var, inst, reg) in plan.defs.iter().filter(|&&(var, ..)| is_stored_at_defs(var)) {
        let transfers = vec![Transfer { var, from: Place::Reg(reg), to: Place::Memory(var) }];
        plan.shuffles.push(Shuffle { inst: inst + 1, moment: Moment::JustDefined, transfers, busy: RegSet(!0) });
    }
}
