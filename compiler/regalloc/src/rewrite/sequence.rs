//! Puts the moves of a parallel copy in sequence (Boissinot and others, "Revisiting Out-of-SSA
//! Translation"): a location is written once nobody needs its old value, and what is left are
//! cycles, each broken by parking one value.
//!
//! No register is reserved for this. Where none is free, a slot parks the value, and a register
//! is emptied for a moment to get from memory to memory.

use crate::{Class, Edit, Reg, RegSet, Registers, Slot};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Reg(Reg),
    Slot(Slot),
    /// Only ever a source.
    Remat(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub class: Class,
    pub from: Location,
    pub to: Location,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    BreakCycle,
    EmptyRegister,
}

pub struct Sequencer<'a> {
    registers: &'a Registers,
    /// The widest class that a float register may hold in this function.
    widest: Class,
    pub edits: Vec<Edit>,
    pub slots: Vec<Class>,
    own_slots: FxHashMap<(Purpose, Class), Slot>,
    busy: RegSet,
}

impl<'a> Sequencer<'a> {
    pub fn new(registers: &'a Registers, widest: Class, slots: Vec<Class>) -> Sequencer<'a> {
        Sequencer { registers, widest, edits: Vec::new(), slots, own_slots: FxHashMap::default(), busy: RegSet::EMPTY }
    }

    /// No two moves may have one destination. Only registers outside `busy` are used as scratch.
    pub fn sequence(&mut self, mut moves: Vec<Move>, busy: RegSet) {
        self.busy = busy | self.registers.preserved;
        moves.retain(|it| it.from != it.to);
        if let [only] = moves[..] {
            return self.emit(only);
        }
        let writer: FxHashMap<Location, usize> = moves.iter().enumerate().map(|(index, it)| (it.to, index)).collect();
        let mut readers = vec![0; moves.len()];
        moves.iter().filter_map(|it| writer.get(&it.from)).for_each(|&index| readers[index] += 1);
        let mut is_done = vec![false; moves.len()];
        let mut ready: VecDeque<usize> = (0..moves.len()).filter(|&index| readers[index] == 0).collect();
        while let Some(index) = ready.pop_front() {
            self.emit(moves[index]);
            is_done[index] = true;
            if let Some(&blocked) = writer.get(&moves[index].from) {
                readers[blocked] -= 1;
                ready.extend((readers[blocked] == 0).then_some(blocked));
            }
        }
        for (first, &closing) in moves.iter().enumerate() {
            if is_done[first] {
                continue;
            }
            let busy = self.busy;
            let parked = self.parking_for(closing.class);
            self.emit(Move { to: parked, ..closing });
            let mut index = writer[&closing.from];
            while index != first {
                self.emit(moves[index]);
                is_done[index] = true;
                index = writer[&moves[index].from];
            }
            self.emit(Move { from: parked, ..closing });
            self.busy = busy;
        }
    }

    fn free_register(&self, class: Class) -> Option<Reg> {
        self.registers.of(class).iter().copied().find(|&reg| !self.busy.contains(reg))
    }

    fn parking_for(&mut self, class: Class) -> Location {
        let free = self.free_register(class);
        self.busy |= free.into_iter().collect();
        free.map_or_else(|| Location::Slot(self.own_slot(Purpose::BreakCycle, class)), Location::Reg)
    }

    fn own_slot(&mut self, purpose: Purpose, class: Class) -> Slot {
        *self.own_slots.entry((purpose, class)).or_insert_with(|| {
            self.slots.push(class);
            Slot(self.slots.len() as u32 - 1)
        })
    }

    fn emit(&mut self, Move { class, from, to }: Move) {
        let edit = match (from, to) {
            (Location::Reg(from), Location::Reg(to)) => Edit::Move { class, to, from },
            (Location::Slot(from), Location::Reg(to)) => Edit::Load { class, to, from },
            (Location::Remat(inst), Location::Reg(to)) => Edit::Remat { to, inst },
            (Location::Reg(from), Location::Slot(to)) => Edit::Store { class, to, from },
            _ => return self.emit_through_register(Move { class, from, to }),
        };
        self.edits.push(edit);
    }

    fn emit_through_register(&mut self, whole: Move) {
        let free = self.free_register(whole.class);
        let reg = free.unwrap_or(self.registers.of(whole.class)[0]);
        // The register's holder may be wider than the value that passes through.
        let class = if whole.class == Class::Int { Class::Int } else { self.widest };
        let aside = free.is_none().then(|| self.own_slot(Purpose::EmptyRegister, class));
        self.edits.extend(aside.map(|to| Edit::Store { class, to, from: reg }));
        self.emit(Move { to: Location::Reg(reg), ..whole });
        self.emit(Move { from: Location::Reg(reg), ..whole });
        self.edits.extend(aside.map(|from| Edit::Load { class, to: reg, from }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const REGS: usize = 4;
    const LOCATIONS: usize = 9;

    fn location(index: usize) -> Location {
        if index < REGS { Location::Reg(Reg(index as u8)) } else { Location::Slot(Slot((index - REGS) as u32)) }
    }

    proptest! {
        /// Any mix of chains, fans and cycles over registers and slots, with or without a spare register.
        #[test]
        fn sequence_does_what_the_parallel_copy_does(
            sources in prop::collection::vec(prop::option::weighted(0.8, 0..=LOCATIONS), LOCATIONS),
            spare in 0..3u8,
        ) {
            let int = (0..REGS as u8).chain(20..20 + spare).map(Reg).collect();
            let registers = Registers { int, float: vec![], preserved: RegSet::EMPTY, saves_in_pairs: false, reuse_distance: 0 };
            let source = |index| if index == LOCATIONS { Location::Remat(7) } else { location(index) };
            let moves = sources.iter().enumerate().filter_map(|(to, from)| {
                Some(Move { class: Class::Int, from: source((*from)?), to: location(to) })
            });
            let mut sequencer = Sequencer::new(&registers, Class::Float, vec![Class::Int; LOCATIONS - REGS]);
            sequencer.sequence(moves.collect(), RegSet((1 << REGS) - 1));

            let mut contents: FxHashMap<Location, usize> = (0..=LOCATIONS).map(|index| (source(index), index)).collect();
            for edit in sequencer.edits {
                let (to, from) = match edit {
                    Edit::Move { to, from, .. } => (Location::Reg(to), Location::Reg(from)),
                    Edit::Load { to, from, .. } => (Location::Reg(to), Location::Slot(from)),
                    Edit::Store { to, from, .. } => (Location::Slot(to), Location::Reg(from)),
                    Edit::Remat { to, inst } => (Location::Reg(to), Location::Remat(inst)),
                };
                contents.insert(to, contents[&from]);
            }
            for (index, from) in sources.iter().enumerate() {
                prop_assert_eq!(contents[&location(index)], from.unwrap_or(index));
            }
        }
    }
}
