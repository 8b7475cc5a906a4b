//! What both schedulers know of how registers will be allocated.

use crate::mir::{Function, Inst, Reg};
use rustc_hash::FxHashMap;

/// From this frequency up, a block may use registers that the function then has to save.
pub const HOT: f64 = 4.0;

/// Maps each value that is copied to a phi to that phi; to the one that it goes to most often, if there are several.
pub fn carried_values(function: &Function) -> FxHashMap<Reg, Reg> {
    let mut copies: Vec<(f64, &Inst)> =
        function.blocks.iter().filter_map(|block| Some((block.frequency, block.copy()?))).collect();
    copies.sort_by(|a, b| a.0.total_cmp(&b.0));
    copies.into_iter().flat_map(|(_, copy)| copy.uses().zip(copy.defs())).collect()
}
