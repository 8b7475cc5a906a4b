//! Stores arrays that are used with the same subscripts as one array of records (Ding and Kennedy's regrouping), and
//! arrays of small ints in bytes or halfwords (Stephenson, Babb and Amarasinghe).
//!
//! ```text
//! int to[N], next[N], seen[N];      =>      struct { int to, next; char seen; } edge[N];
//! ```
//!
//! It runs after the loop passes, whose analyses count in words and tell arrays apart by their names.

use std::collections::BTreeMap;

use sysyc_ir::{Global, GlobalId, Module};

use super::array::Array;
use super::grouping::{Group, choose};
use super::rewrite::{Field, drop_repeated_prefetches, rewrite};
use super::usage::visits;
use crate::Context;
use crate::analysis::families;
use crate::edit::Tables;

/// A shorter array lies in a line or two anyway.
const MIN_LENGTH: u32 = 64;
/// The longest are taken. They are compared in pairs.
const MAX_ARRAYS: usize = 32;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let min_length = if cx.options.minimum_thresholds { 2 } else { MIN_LENGTH };
    if module.main().is_none() || module.globals.iter().all(|global| global.words < min_length) {
        return false;
    }
    let long = families(module).into_iter().filter(|it| it.globals.iter().any(|&id| module[id].words >= min_length));
    let mut arrays: Vec<Array> = long.filter_map(|family| Array::of(module, family)).collect();
    arrays.sort_by_key(|array| std::cmp::Reverse(array.length));
    arrays.truncate(MAX_ARRAYS);
    let groups = choose(module, &arrays, &visits(module, &arrays, cx.machine()), cx.options);
    let mut changed = false;
    for group in groups.iter().filter(|group| !group.is_plain()) {
        let members = group.fields.iter().flat_map(|&at| &arrays[at].globals).count() / group.fields.len();
        if Tables::new(module).has_room(members * group.bytes().div_ceil(4) as usize) {
            lay_out(module, cx, &arrays, group);
            changed = true;
        }
    }
    if changed {
        module.functions.iter_mut().for_each(drop_repeated_prefetches);
    }
    changed
}

fn lay_out(module: &mut Module, cx: &mut Context, arrays: &[Array], group: &Group) {
    let (mut fields, mut offset) = (Vec::new(), 0);
    for &at in &group.fields {
        let (narrow, is_alone) = (arrays[at].narrow, group.fields.len() == 1);
        fields.push((&arrays[at], Field { record_bytes: group.record_bytes, offset, narrow, is_alone, number: at }));
        offset += arrays[at].width();
    }
    // Only an array that stays alone may be a family of several globals.
    let mut new_globals = BTreeMap::new();
    for member in 0..fields[0].0.globals.len() {
        let columns: Vec<(GlobalId, Field)> =
            fields.iter().map(|(array, field)| (array.globals[member], *field)).collect();
        let records = module.add_global(interleaved(module, &columns));
        new_globals.extend(columns.iter().map(|&(old, _)| (old, records)));
    }
    let names: Vec<&str> = new_globals.keys().map(|&old| module[old].name.as_str()).collect();
    let how = match (group.fields.len(), group.record_bytes) {
        (1, 1) => "stored in bytes".to_owned(),
        (1, _) => "stored in halfwords".to_owned(),
        (_, bytes) => format!("stored as one array of {bytes}-byte records"),
    };
    let accesses =
        fields.iter().flat_map(|(array, _)| &array.sites).filter(|&&(id, inst)| module[id].access(inst).is_some());
    let line = accesses.map(|&(id, inst)| module[id].line(inst)).filter(|&line| line != 0).min();
    cx.applied(line.unwrap_or(0), format!("`{}`: {how}", names.join("`, `")));
    fields.iter().for_each(|(array, field)| rewrite(module, array, *field, &new_globals));
}

/// The array of records that holds these globals, with their initial values.
fn interleaved(module: &Module, columns: &[(GlobalId, Field)]) -> Global {
    let (mut init, mut bytes) = (BTreeMap::<u32, u32>::new(), 0);
    for &(id, field) in columns {
        let place = |index: u32| u64::from(index) * u64::from(field.record_bytes);
        let mask = field.narrow.map_or(u32::MAX, |format| (1 << (8 * format.bytes())) - 1);
        for &(index, bits) in &module[id].init {
            let at = place(index) + u64::from(field.offset);
            *init.entry((at / 4) as u32).or_default() |= (bits & mask) << (at % 4 * 8);
        }
        bytes = bytes.max(place(module[id].words));
    }
    let name = format!("{}.{}", module[columns[0].0].name, if columns.len() == 1 { "narrow" } else { "records" });
    let constant = columns.iter().all(|&(id, _)| module[id].constant);
    Global { init: init.into_iter().collect(), constant, ..Global::zeroed(&name, bytes.div_ceil(4) as u32) }
}
