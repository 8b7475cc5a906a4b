//! The symbolic checker, after Fallin's for regalloc2. It shares no analysis with the allocator.
//!
//! It runs the allocated code on names instead of values: for each register and slot, it knows the
//! virtual registers whose current value is there. Where paths meet, it keeps what all agree on.

use crate::flow::Flow;
use crate::{Allocation, Class, Code, Edit, Kind, Operand, Reg, RegSet, Role, Slot, VReg};
use std::collections::BTreeSet;

/// Proves that every use reads the value that it names and that every constraint is met, or says
/// which is not.
pub fn check(code: &Code, allocation: &Allocation) -> Result<(), String> {
    let successors: Vec<Vec<usize>> = code.blocks.iter().map(|block| block.successors.clone()).collect();
    let order = Flow::new(&successors).order;
    let mut rank = vec![0; code.blocks.len()];
    order.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
    let checker = Checker { code, allocation };

    // Facts only shrink from one visit to the next, so a use that fails once fails for good.
    let mut entries: Vec<Option<Facts>> = vec![None; code.blocks.len()];
    entries[0] = Some(Facts::default());
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first().map(|index| order[index]) {
        let mut facts = entries[block].clone().unwrap_or_default();
        for inst in code.blocks[block].insts.clone() {
            checker
                .run(inst, &mut facts)
                .map_err(|problem| format!("instruction {inst} in block {block}: {problem}"))?;
        }
        for &next in &successors[block] {
            let met = entries[next].as_ref().map_or_else(|| facts.clone(), |known| known.meet(&facts));
            if entries[next].as_ref().is_none_or(|known| known.by_place.len() > met.by_place.len()) {
                entries[next] = Some(met);
                pending.insert(rank[next]);
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Reg(Reg),
    Slot(Slot),
}

/// The pairs "this place holds this virtual register", sorted both ways.
#[derive(Clone, Default)]
struct Facts {
    by_place: BTreeSet<(Place, VReg)>,
    by_vreg: BTreeSet<(VReg, Place)>,
}

impl Facts {
    fn meet(&self, other: &Facts) -> Facts {
        Facts { by_place: &self.by_place & &other.by_place, by_vreg: &self.by_vreg & &other.by_vreg }
    }

    fn contents(&self, place: Place) -> Vec<VReg> {
        self.by_place.range((place, VReg(0))..=(place, VReg(u32::MAX))).map(|&(_, vreg)| vreg).collect()
    }

    fn places(&self, vreg: VReg) -> Vec<Place> {
        let all = (vreg, Place::Reg(Reg(0)))..=(vreg, Place::Slot(Slot(u32::MAX)));
        self.by_vreg.range(all).map(|&(_, place)| place).collect()
    }

    fn add(&mut self, place: Place, vreg: VReg) {
        self.by_place.insert((place, vreg));
        self.by_vreg.insert((vreg, place));
    }

    fn remove(&mut self, place: Place, vreg: VReg) {
        self.by_place.remove(&(place, vreg));
        self.by_vreg.remove(&(vreg, place));
    }

    fn overwrite(&mut self, place: Place, contents: impl IntoIterator<Item = VReg>) {
        self.contents(place).into_iter().for_each(|vreg| self.remove(place, vreg));
        contents.into_iter().for_each(|vreg| self.add(place, vreg));
    }

    /// `vreg` gets a new value, so its old one is nowhere.
    fn redefine(&mut self, vreg: VReg) {
        self.places(vreg).into_iter().for_each(|place| self.remove(place, vreg));
    }
}

struct Checker<'a> {
    code: &'a Code,
    allocation: &'a Allocation,
}

impl Checker<'_> {
    fn run(&self, inst: usize, facts: &mut Facts) -> Result<(), String> {
        for &edit in self.allocation.edits_before(inst) {
            self.apply(edit, facts)?;
        }
        let (kind, operands) = (self.code.insts[inst].kind, self.code.operands_of(inst));
        match (kind, self.allocation.is_dropped(inst)) {
            (Kind::Copy, true) => rename(operands, facts),
            (Kind::Remat { .. }, true) => {}
            (Kind::Copy, false) | (_, true) => return Err("it is wrongly kept or dropped".into()),
            _ => self.execute(kind, operands, self.allocation.regs(inst), facts)?,
        }
        Ok(())
    }

    fn apply(&self, edit: Edit, facts: &mut Facts) -> Result<(), String> {
        let (class, to, from) = match edit {
            Edit::Move { class, to, from } => (class, Place::Reg(to), Place::Reg(from)),
            Edit::Load { class, to, from } => (class, Place::Reg(to), Place::Slot(from)),
            Edit::Store { class, to, from } => (class, Place::Slot(to), Place::Reg(from)),
            Edit::Remat { to, inst } => {
                let is_remat = matches!(self.code.insts[inst].kind, Kind::Remat { .. });
                let operand = self.code.operands_of(inst).first().filter(|_| is_remat);
                facts.overwrite(Place::Reg(to), [operand.ok_or(format!("{edit:?} cannot be repeated"))?.vreg]);
                return Ok(());
            }
        };
        if [to, from]
            .iter()
            .any(|&place| matches!(place, Place::Slot(slot) if self.allocation.slots[slot.0 as usize] != class))
        {
            return Err(format!("{edit:?} does not fit its slot"));
        }
        let mut carried = facts.contents(from);
        carried.retain(|&vreg| {
            self.code.class(vreg) == class || (self.code.class(vreg), class) == (Class::Float, Class::Vector)
        });
        facts.overwrite(to, carried);
        Ok(())
    }

    fn execute(&self, kind: Kind, operands: &[Operand], regs: &[Reg], facts: &mut Facts) -> Result<(), String> {
        let mut read = RegSet::EMPTY;
        for (operand, &reg) in operands.iter().zip(regs).filter(|(operand, _)| operand.role.is_use()) {
            if !facts.by_place.contains(&(Place::Reg(reg), operand.vreg))
                || operand.role.fixed().is_some_and(|it| it != reg)
            {
                return Err(format!("{operand:?} reads {reg:?}, but the value is in {:?}", facts.places(operand.vreg)));
            }
            read.insert(reg);
        }
        if let Kind::Call(clobbers) = kind {
            for reg in (clobbers.whole | clobbers.partly).iter() {
                let mut kept = facts.contents(Place::Reg(reg));
                kept.retain(|&vreg| !clobbers.of(self.code.class(vreg)).contains(reg));
                facts.overwrite(Place::Reg(reg), kept);
            }
        }
        let mut written = RegSet::EMPTY;
        for (operand, &reg) in operands.iter().zip(regs).filter(|(operand, _)| !operand.role.is_use()) {
            let is_allowed = match operand.role {
                Role::FixedDef(fixed) => reg == fixed,
                Role::TiedDef(source) => reg == regs[source],
                Role::EarlyDef => !read.contains(reg),
                _ => true,
            };
            if !is_allowed || written.contains(reg) {
                return Err(format!("{operand:?} may not write {reg:?}"));
            }
            written.insert(reg);
            // A value that can be rematerialized is the same every time.
            if !matches!(kind, Kind::Remat { .. }) {
                facts.redefine(operand.vreg);
            }
            facts.overwrite(Place::Reg(reg), [operand.vreg]);
        }
        Ok(())
    }
}

/// After a parallel copy, each result is wherever its source was.
fn rename(operands: &[Operand], facts: &mut Facts) {
    let copies: Vec<_> = operands.chunks(2).map(|pair| (pair[0].vreg, facts.places(pair[1].vreg))).collect();
    for (vreg, places) in copies {
        facts.redefine(vreg);
        places.into_iter().for_each(|place| facts.add(place, vreg));
    }
}
