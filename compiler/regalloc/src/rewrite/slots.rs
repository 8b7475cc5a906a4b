//! Gives a slot to each variable that is ever in memory. Variables of one class share a slot if
//! their intervals do not overlap.

use crate::live::{Backing, IntervalUnion, Pos, Var, Variables};
use crate::rent::{Place, Plan};
use crate::{Class, Slot};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many of the latest slots are searched for a hole, when no slot has expired.
const HOLE_PROBES: usize = 16;

/// The slot of each variable, and the class of each slot.
pub fn share_slots(variables: &Variables, plan: &Plan) -> (FxHashMap<Var, Slot>, Vec<Class>) {
    let places = plan.shuffles.iter().flat_map(|shuffle| &shuffle.transfers).flat_map(|it| [it.from, it.to]);
    let mut spilled: Vec<Var> =
        places.filter_map(|place| if let Place::Memory(var) = place { Some(var) } else { None }).collect();
    spilled.sort_unstable_by_key(|&var| (variables.all[var].interval.start(), var));
    spilled.dedup();

    let mut pools: [Pool; 3] = Default::default();
    let mut classes = Vec::new();
    let mut slot_of = FxHashMap::default();
    for var in spilled {
        let variable = &variables.all[var];
        let fresh = Slot(classes.len() as u32);
        let slot = match variable.backing {
            Backing::Remat { .. } => continue,
            Backing::Resident => fresh,
            Backing::Slot => pools[variable.class as usize].take(variables, var, fresh),
        };
        classes.extend((slot == fresh).then_some(variable.class));
        slot_of.insert(var, slot);
    }
    (slot_of, classes)
}

/// The shared slots of one class.
#[derive(Default)]
struct Pool {
    slots: Vec<(Slot, IntervalUnion)>,
    /// Where each tenant's interval ends, with the index of its slot; soonest first.
    expiries: BinaryHeap<Reverse<(Pos, usize)>>,
}

impl Pool {
    /// Variables must come in the order of their starts.
    fn take(&mut self, variables: &Variables, var: Var, fresh: Slot) -> Slot {
        let interval = &variables.all[var].interval;
        let expired = std::iter::from_fn(|| {
            self.expiries.peek().filter(|Reverse((end, _))| *end <= interval.start())?;
            self.expiries.pop().map(|Reverse((_, index))| index)
        });
        let mut candidates = expired.chain((0..self.slots.len()).rev().take(HOLE_PROBES));
        let index = candidates.find(|&index| self.slots[index].1.has_room_for(interval)).unwrap_or(self.slots.len());
        if index == self.slots.len() {
            self.slots.push((fresh, IntervalUnion::default()));
        }
        self.slots[index].1.insert(interval, var);
        self.expiries.extend(interval.segments().last().map(|last| Reverse((last.end, index))));
        self.slots[index].0
    }
}
