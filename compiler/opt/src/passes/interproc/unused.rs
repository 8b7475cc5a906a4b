//! Drops the functions and globals that `main` cannot reach.

use sysyc_ir::{Module, Op};

use crate::Context;

pub fn run(module: &mut Module, _: &mut Context) -> bool {
    let Some(main) = module.main() else { return false };
    let (mut functions, mut globals) = (vec![false; module.functions.len()], vec![false; module.globals.len()]);
    let mut work = vec![main];
    while let Some(id) = work.pop() {
        if std::mem::replace(&mut functions[id.index()], true) {
            continue;
        }
        let f = &module[id];
        work.extend(f.all_insts().filter_map(|inst| f.callee(inst)?.function()));
        for leaf in f.used_leaves() {
            if let Op::Global(global) = f.op(leaf) {
                globals[global.index()] = true;
            }
        }
    }
    let changed = functions.contains(&false) || globals.contains(&false);
    if changed {
        module.retain(&functions, &globals);
    }
    changed
}
