//! Puts the body of a function in the place of a call.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Op, Type, Value, Variables};

use crate::edit::Region;

/// A callee, ready to be pasted.
pub struct Body {
    region: Region,
    entry: Block,
    leaves: Vec<Leaf>,
}

/// A constant, parameter or address that the callee uses.
struct Leaf {
    value: Value,
    op: Op,
    ty: Type,
    /// If it is a slot.
    words: u32,
    variables: Variables,
}

impl Body {
    pub fn of(callee: &Function) -> Body {
        let describe = |value: Value| {
            let (op, ty) = (callee.op(value), callee.ty(value));
            let words = if let Op::Slot(slot) = op { callee.slot_words()[slot.index()] } else { 0 };
            Leaf { value, op, ty, words, variables: callee.variables(value).into() }
        };
        let region = Region::capture(callee, callee.loops().order());
        Body { region, entry: callee.entry(), leaves: callee.used_leaves().map(describe).collect() }
    }

    pub fn inline(&self, f: &mut Function, call: Value) {
        let mut stand_ins = FxHashMap::default();
        for leaf in &self.leaves {
            let stand_in = match leaf.op {
                Op::Param(index) => f.arg(call, index as usize),
                Op::Slot(_) => f.add_slot(leaf.words),
                op => f.leaf(op, leaf.ty),
            };
            f.add_variables(stand_in, &leaf.variables);
            stand_ins.insert(leaf.value, stand_in);
        }
        let (head, tail) = (f.home(call), f.split_block(call));
        let copy = self.region.paste(f, stand_ins);
        f.set_jump(head, copy.block(self.entry));
        let mut exits: Vec<_> = copy.blocks.values().copied().filter(|&block| f.succs(block).is_empty()).collect();
        exits.sort_unstable();
        let results: Vec<Value> = exits.iter().flat_map(|&exit| f.args(f.terminator(exit))).copied().collect();
        exits.into_iter().for_each(|exit| f.set_jump(exit, tail));
        if f.ty(call) != Type::Void {
            let result = if let [only] = *results { only } else { f.add_phi_with(tail, f.ty(call), &results) };
            f.replace_uses(call, result);
        }
        f.remove(call);
    }
}
