//! Chooses the records. Each array starts by itself, narrow if that pays. Then the two groups whose union saves most are
//! joined, for as long as any saves enough. A field that is seldom wanted with the others so stays apart.

use std::collections::BTreeSet;

use sysyc_ir::{Machine, Module};

use super::array::Array;
use super::usage::Visit;
use crate::Options;
use crate::loops::{scattered_cost, streamed_cost};

const MAX_RECORD_BYTES: u32 = 32;
/// A change must save this share of what the visits that it affects cost, since their heat is a guess.
const MIN_SAVING: f32 = 0.08;
/// Initial values of a longer array would fill the executable with the other fields' zeros.
const MAX_INITIALIZED: u32 = 4096;
/// In cycles: to compute one more address; to widen or narrow a vector by one step; to gather or scatter a vector.
const ADDRESS_COST: f32 = 1.0;
const RESIZE_COST: f32 = 1.0;
const GATHER_COST: f32 = 8.0;

/// Some arrays, by their positions, as the fields of one array of records.
#[derive(Clone)]
pub struct Group {
    /// The widest first, so that each is aligned.
    pub fields: Vec<usize>,
    pub record_bytes: u32,
    pub length: u32,
}

impl Group {
    fn new(arrays: &[Array], mut fields: Vec<usize>) -> Group {
        fields.sort_by_key(|&at| (std::cmp::Reverse(arrays[at].width()), at));
        let bytes =
            fields.iter().map(|&at| arrays[at].width()).sum::<u32>().next_multiple_of(arrays[fields[0]].width());
        // A power of two is found by a shift, and never straddles two lines.
        let record_bytes = if 3 * bytes.next_power_of_two() <= 4 * bytes { bytes.next_power_of_two() } else { bytes };
        Group { length: fields.iter().map(|&at| arrays[at].length).max().unwrap_or(0), fields, record_bytes }
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.length) * u64::from(self.record_bytes)
    }

    /// Whether it is the array as it was declared.
    pub fn is_plain(&self) -> bool {
        self.fields.len() == 1 && self.record_bytes == 4
    }
}

pub fn choose(module: &Module, arrays: &[Array], visits: &[Visit], options: Options) -> Vec<Group> {
    let plain = |(at, array): (usize, &Array)| Group { fields: vec![at], record_bytes: 4, length: array.length };
    let mut layout = Layout { visits, options, groups: arrays.iter().enumerate().map(plain).collect() };
    for at in (0..arrays.len()).filter(|&at| arrays[at].narrow.is_some()) {
        let narrowed = Group::new(arrays, vec![at]);
        if layout.saving(&narrowed).is_some() {
            layout.groups[at] = narrowed;
        }
    }
    let may_share = |at: &usize| {
        let array = &arrays[*at];
        matches!(*array.globals, [id] if module[id].init.is_empty() || array.length <= MAX_INITIALIZED)
            && !array.is_cleared
    };
    let mut pairs = BTreeSet::new();
    // Arrays that are only walked together bring the same bytes into the cache either way.
    for visit in visits.iter().filter(|visit| visit.is_scattered || options.minimum_thresholds) {
        let sharing: Vec<usize> = visit.parts.keys().copied().filter(may_share).collect();
        pairs.extend(sharing.iter().flat_map(|&a| sharing.iter().filter(move |&&b| a < b).map(move |&b| (a, b))));
    }
    loop {
        let leaders: BTreeSet<_> =
            pairs.iter().map(|&(a, b)| (layout.groups[a].fields[0], layout.groups[b].fields[0])).collect();
        let unions = leaders.into_iter().filter(|(a, b)| a != b).filter_map(|(a, b)| {
            let (a, b) = (&layout.groups[a], &layout.groups[b]);
            let union = Group::new(arrays, [&a.fields[..], &b.fields].concat());
            let fits = union.record_bytes <= MAX_RECORD_BYTES && union.length / 4 <= a.length.min(b.length);
            Some((fits.then(|| layout.saving(&union))??, union))
        });
        let Some((_, best)) = unions.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        best.fields.iter().for_each(|&at| layout.groups[at] = best.clone());
    }
    layout.groups.into_iter().enumerate().filter(|(at, group)| group.fields[0] == *at).map(|(_, group)| group).collect()
}

struct Layout<'a> {
    visits: &'a [Visit],
    options: Options,
    /// For each array, the group that it is in.
    groups: Vec<Group>,
}

impl Layout<'_> {
    /// The cycles that `new` would save over the groups that its fields are in now, if it is worth having.
    fn saving(&self, new: &Group) -> Option<f32> {
        let (mut before, mut after) = (0.0, 0.0);
        for visit in self.visits.iter().filter(|visit| new.fields.iter().any(|at| visit.parts.contains_key(at))) {
            let now = cost(visit, self.options.machine, |at| &self.groups[at]);
            let then =
                cost(visit, self.options.machine, |at| if new.fields.contains(&at) { new } else { &self.groups[at] });
            if then != now {
                (before, after) = (before + now, after + then);
            }
        }
        let least = if new.fields.len() == 1 { 0.0 } else { MIN_SAVING * before };
        (before - after > least || self.options.minimum_thresholds).then_some(before - after)
    }
}

fn cost<'a>(visit: &Visit, machine: Machine, group_of: impl Fn(usize) -> &'a Group) -> f32 {
    let (mut touched, mut cycles): (Vec<(&Group, f32)>, f32) = (Vec::new(), 0.0);
    for (&at, part) in &visit.parts {
        let group = group_of(at);
        cycles += part.vectors
            * if group.fields.len() > 1 { GATHER_COST } else { RESIZE_COST * (4 / group.record_bytes).ilog2() as f32 };
        match touched.iter_mut().find(|(other, _)| other.fields[0] == group.fields[0]) {
            Some((_, heat)) => *heat = heat.max(part.heat),
            None => touched.push((group, part.heat)),
        }
    }
    // All that the visit touches competes for the caches.
    let footprint = touched.iter().map(|(group, _)| group.bytes()).sum();
    let address = if visit.pays_for_addresses { ADDRESS_COST } else { 0.0 };
    let element = |group: &Group| match visit.is_scattered {
        true => scattered_cost(machine, footprint),
        false => streamed_cost(machine, footprint) * group.record_bytes as f32,
    };
    cycles + touched.iter().map(|&(group, heat)| heat * (address + element(group))).sum::<f32>()
}
