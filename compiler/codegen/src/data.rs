//! Decides where each global lives.
//!
//! Small globals share one base address. Large arrays start at staggered cache sets, so that walking several of
//! power-of-two size in step does not make them evict each other.

use crate::description::Description;
use crate::mir::align;
use sysyc_ir::{Global, GlobalId, Module};

/// The largest array that may share the small globals' base.
const SMALL_BYTES: i64 = 512;

const PAGE_BYTES: i64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Small,
    ReadOnly,
    Initialized,
    Zeroed,
}

pub struct Data {
    /// The section of each global, and its offset there.
    pub places: Vec<(Section, i64)>,
}

pub fn bytes_of(global: &Global) -> i64 {
    4 * i64::from(global.words)
}

/// Where an object of `size` bytes starts, at or after `end`. `large` counts the large objects placed so far.
pub fn stagger(end: i64, size: i64, large: &mut i64) -> i64 {
    // 25 of a page's 64 lines is near the golden section, so any few consecutive arrays end up well apart.
    const STEP: i64 = 25 * 64;
    if size < PAGE_BYTES {
        return align(end, if size < 16 { 4 } else { 16 });
    }
    *large += 1;
    end + ((*large - 1) * STEP - end).rem_euclid(PAGE_BYTES)
}

impl Data {
    /// Places the smallest first, so that the base reaches the most and no relocation has to span the largest.
    pub fn lay_out(module: &Module, target: &Description) -> Data {
        let mut order: Vec<GlobalId> = module.global_ids().collect();
        order.sort_by_key(|&id| module[id].words);
        let mut places = vec![(Section::Small, 0); order.len()];
        let (mut ends, mut large) = ([0; 4], 0);
        for id in order {
            let (global, bytes) = (&module[id], bytes_of(&module[id]));
            let fits = align(ends[Section::Small as usize], 16) + bytes < target.small_data_bytes;
            let section = match global {
                _ if bytes <= SMALL_BYTES && fits => Section::Small,
                Global { init, .. } if init.is_empty() => Section::Zeroed,
                Global { constant: true, .. } => Section::ReadOnly,
                _ => Section::Initialized,
            };
            let offset = stagger(ends[section as usize], bytes, &mut large);
            ends[section as usize] = offset + bytes;
            places[id.index()] = (section, offset);
        }
        Data { places }
    }

    pub fn small_offset(&self, id: GlobalId) -> Option<i64> {
        let (section, offset) = self.places[id.index()];
        (section == Section::Small).then_some(offset)
    }
}
