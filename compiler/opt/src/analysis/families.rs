//! Sorts all pointers of the program into *families*, after Steensgaard's points-to analysis: two pointers are of one
//! family if one is computed from the other, passed for it, or compared with it. SysY cannot store a pointer, so a family
//! lists every way to reach its arrays, and they may be laid out anew together.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use sysyc_ir::{FuncId, GlobalId, Module, Op, Type, Value};

#[derive(Default)]
pub struct Family {
    pub globals: Vec<GlobalId>,
    /// It may also point into a local array, a string, an allocation, or whatever a caller outside the module passes.
    pub has_others: bool,
    /// Those that have uses.
    pub pointers: Vec<(FuncId, Value)>,
}

/// In the order of their first pointers.
pub fn families(module: &Module) -> Vec<Family> {
    // Each global has a node, and so has each value of each function.
    let mut starts = vec![module.globals.len()];
    module.functions.iter().for_each(|f| starts.push(starts[starts.len() - 1] + f.value_limit()));
    let node = |id: FuncId, value: Value| match module[id].op(value) {
        Op::Global(global) => global.index(),
        _ => starts[id.index()] + value.index(),
    };
    let mut sets = UnionFind::<usize>::new(starts[starts.len() - 1]);
    let (mut pointers, mut is_called) = (Vec::new(), vec![false; module.functions.len()]);
    for (id, f) in module.function_ids().zip(&module.functions) {
        let is_pointer = |value: &Value| f.ty(*value) == Type::Ptr;
        pointers.extend(f.used_leaves().chain(f.all_insts()).filter(is_pointer).map(|value| (id, value)));
        for inst in f.all_insts() {
            let operands = f.args(inst).iter().enumerate().filter(|(_, arg)| is_pointer(arg));
            for (at, &arg) in operands {
                let partner = match (f.op(inst), f.callee(inst).and_then(|callee| callee.function())) {
                    (_, Some(callee)) => {
                        is_called[callee.index()] |= callee != id;
                        node(callee, module[callee].params()[at])
                    }
                    (Op::Cmp(_), _) => node(id, f.arg(inst, 0)),
                    (Op::Index(_) | Op::PtrAdd | Op::Phi | Op::Select, _) => node(id, inst),
                    _ => continue,
                };
                sets.union(node(id, arg), partner);
            }
        }
    }
    let (mut found, mut positions) = (Vec::<Family>::new(), FxHashMap::default());
    for (id, pointer) in pointers {
        let at = *positions.entry(sets.find_mut(node(id, pointer))).or_insert_with(|| {
            found.push(Family::default());
            found.len() - 1
        });
        let family = &mut found[at];
        family.pointers.push((id, pointer));
        match module[id].op(pointer) {
            Op::Global(global) => family.globals.push(global),
            Op::Index(_) | Op::PtrAdd | Op::Phi | Op::Select => {}
            Op::Param(_) if is_called[id.index()] => {}
            _ => family.has_others = true,
        }
    }
    for family in &mut found {
        family.globals.sort_unstable();
        family.globals.dedup();
    }
    found
}
