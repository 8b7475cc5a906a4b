//! Merges what both arms of a branch do, throughout a function; see `edit::merge_arms`.

use sysyc_ir::Function;

use crate::Context;
use crate::edit::merge_arms;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    merge_arms(f, f.loops().order())
}
