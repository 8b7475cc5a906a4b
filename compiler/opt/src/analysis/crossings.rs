//! Which values of a recursive function live across its calls. Each takes a word of the frame on every level.

use sysyc_ir::{Function, Table, Value};

/// With so many, no more are kept: a pass computes a value again instead.
const MAX_KEPT: usize = 12;

pub struct Crossings {
    /// How many calls come before each instruction, in the order of the blocks. So this is only a guess.
    calls_before: Table<Value, u32>,
    is_kept: Table<Value, bool>,
    kept: usize,
}

impl Crossings {
    pub fn new(f: &Function) -> Crossings {
        let (mut calls_before, mut calls) = (Table::<Value, u32>::default(), 0);
        for inst in f.dominators().reverse_postorder().iter().flat_map(|&block| f.insts(block)) {
            calls += u32::from(f.callee(inst).is_some_and(|callee| callee.function().is_some()));
            calls_before[inst] = calls;
        }
        let (mut is_kept, mut kept) = (Table::<Value, bool>::default(), 0);
        for inst in f.all_insts().filter(|&inst| {
            f.users(inst).any(|user| calls_before[user] > calls_before[inst] + u32::from(f.callee(user).is_some()))
        }) {
            is_kept[inst] = true;
            kept += 1;
        }
        Crossings { calls_before, is_kept, kept }
    }

    /// Whether `earlier` may take the place of `later`. If it thereby comes to live across a call, that is noted.
    pub fn may_reuse(&mut self, f: &Function, earlier: Value, later: Value) -> bool {
        // To repeat a call could repeat a whole recursion.
        let is_free = self.calls_before[earlier] == self.calls_before[later]
            || self.is_kept[earlier]
            || f.block_of(earlier).is_none();
        if is_free || f.callee(later).is_some() {
            return true;
        }
        self.is_kept[earlier] = self.kept < MAX_KEPT && !f.ty(earlier).is_vector();
        self.kept += usize::from(self.is_kept[earlier]);
        self.is_kept[earlier]
    }
}
