//! The rewriter: turns the spiller's plan into an allocation. It settles where values are stored,
//! gives them slots, and puts each shuffle's transfers in sequence.

mod forward;
mod sequence;
mod slots;
mod stores;

use crate::allocation::Rewritten;
use crate::explain::Explainer;
use crate::live::{Backing, Variables};
use crate::program::Program;
use crate::rent::{Place, Plan};
use crate::{Allocation, Class, Edit, Kind, RegSet, Registers};
use sequence::{Location, Move, Sequencer};

pub fn rewrite(
    program: &Program,
    variables: &Variables,
    registers: &Registers,
    mut plan: Plan,
    explainer: Option<Explainer>,
) -> Allocation {
    stores::place_stores(program, variables, &mut plan);
    let (slot_of, slots) = slots::share_slots(variables, &plan);
    let locate = |place| match place {
        Place::Reg(reg) => Location::Reg(reg),
        Place::Memory(var) => match variables.all[var].backing {
            Backing::Remat { inst, .. } => Location::Remat(inst),
            Backing::Slot | Backing::Resident => Location::Slot(slot_of[&var]),
        },
    };

    let widest = variables.all.iter().map(|variable| variable.class).fold(Class::Float, Class::max);
    let mut sequencer = Sequencer::new(registers, widest, slots);
    let mut insts = vec![Rewritten::default(); program.inst_count()];
    let mut notes = Vec::new();
    plan.shuffles.sort_by_key(|shuffle| (shuffle.inst, shuffle.moment));
    let mut shuffles = plan.shuffles.iter().peekable();
    for (inst, &original) in program.original.iter().enumerate() {
        let first_edit = sequencer.edits.len();
        while let Some(shuffle) = shuffles.next_if(|shuffle| shuffle.inst == inst) {
            let moves = shuffle.transfers.iter().map(|transfer| Move {
                class: variables.all[transfer.var].class,
                from: locate(transfer.from),
                to: locate(transfer.to),
            });
            sequencer.sequence(moves.collect(), shuffle.busy);
            if let Some(explainer) = &explainer {
                notes.extend(sequencer.edits[notes.len()..].iter().map(|&edit| explainer.note(shuffle, edit)));
            }
        }
        let regs = program.code.insts[original].operands.clone();
        insts[original] = Rewritten { regs, edits: first_edit..sequencer.edits.len(), dropped: plan.dropped[inst] };
    }

    let Sequencer { edits, slots, .. } = sequencer;
    let explanation = explainer.map(|explainer| explainer.explain(&plan)).unwrap_or_default();
    let mut allocation =
        Allocation { insts, regs: plan.regs, edits, notes, slots, explanation, ..Allocation::default() };
    allocation.statistics.rents = plan.rents;
    forward::forward_moves(program, &plan.live_out, &mut allocation);
    summarize(program, registers, &mut allocation);
    allocation
}

fn summarize(program: &Program, registers: &Registers, allocation: &mut Allocation) {
    let mut written = RegSet::EMPTY;
    for &inst in program.original.iter().filter(|&&inst| !allocation.is_dropped(inst)) {
        written |= allocation.regs_with(program.code, inst, false);
        if let Kind::Call(clobbers) = program.code.insts[inst].kind {
            written |= clobbers.whole;
        }
    }
    let statistics = &mut allocation.statistics;
    for edit in &allocation.edits {
        let (count, to) = match *edit {
            Edit::Move { to, .. } => (&mut statistics.moves, Some(to)),
            Edit::Load { to, .. } => (&mut statistics.reloads, Some(to)),
            Edit::Remat { to, .. } => (&mut statistics.remats, Some(to)),
            Edit::Store { .. } => (&mut statistics.spills, None),
        };
        *count += 1;
        written |= to.into_iter().collect();
    }
    statistics.saved = (written & registers.preserved).len();
    allocation.written = written;
}
