//! Decides where each global lives.
//!
//! Small globals share one base address. Large arrays start at staggered cache sets, so that walking several of
//! power-of-two size in step does not make them evict each other.

use crate::description::Description;
use crate::mir::align;
use std::borrow::Cow;
use sysyc_ir::{Builder, FuncId, Function, Global, GlobalId, Lib, Module, Type};

/// The largest array that may share the small globals' base.
const SMALL_BYTES: i64 = 512;

/// More zeros than this in one initializer are not worth their room in the executable.
const SPARSE_ZERO_WORDS: usize = 1 << 16;

/// Initialized words closer than this are copied together.
const RUN_GAP_WORDS: u32 = 64;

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

/// Empties the initializers that are nearly all zeros, and adds a function that copies their other words into place.
/// That function must run before `main`.
pub fn defer_sparse_initializers(module: &Module) -> (Cow<'_, Module>, Option<FuncId>) {
    let is_sparse = |global: &Global| {
        !global.init.is_empty()
            && global.words as usize > SPARSE_ZERO_WORDS + 2 * RUN_GAP_WORDS as usize * global.init.len()
    };
    let sparse: Vec<GlobalId> = module.global_ids().filter(|&id| is_sparse(&module[id])).collect();
    if sparse.is_empty() {
        return (Cow::Borrowed(module), None);
    }
    let mut module = module.clone();
    let mut function = Function::new("initialize.globals", &[], Type::Void);
    for id in sparse {
        copy_runs(&mut module, id, &mut function);
    }
    function.set_return(function.entry(), None);
    let initializer = module.add_function(function);
    (Cow::Owned(module), Some(initializer))
}

fn copy_runs(module: &mut Module, id: GlobalId, function: &mut Function) {
    let init = std::mem::take(&mut module.globals[id.index()].init);
    module.globals[id.index()].constant = false;
    let template = module.add_global(Global {
        constant: true,
        ..Global::zeroed(&format!("{}.runs", module.globals[id.index()].name), 0)
    });
    let (entry, target, source) = (function.entry(), function.global(id), function.global(template));
    for run in init.chunk_by(|a, b| b.0 - a.0 < RUN_GAP_WORDS) {
        let (first, start) = (run[0].0, module.globals[template.index()].words);
        let words = run[run.len() - 1].0 - first + 1;
        module.globals[template.index()].init.extend(run.iter().map(|&(index, bits)| (start + index - first, bits)));
        module.globals[template.index()].words += words;
        let length = function.constant(Type::I64, 4 * i64::from(words));
        let mut builder = Builder::at_end(function, entry);
        let (to, from) = (builder.offset(target, 4 * i64::from(first)), builder.offset(source, 4 * i64::from(start)));
        builder.call_lib(Lib::Memcpy, &[to, from, length]);
    }
}
