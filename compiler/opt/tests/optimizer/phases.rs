//! Each phase finds the IR in the form that it expects.

use sysyc_ir::{Callee, Function, Op};
use sysyc_opt::{Form, PHASES, run_in_order};

use crate::{files_below, lower};

/// The earliest form that the function fits.
fn form(f: &Function) -> Form {
    let steps_pointer = |inst| f.op(inst) == Op::PtrAdd && f.users(inst).any(|user| user == f.arg(inst, 0));
    let is_parallel = |inst| f.ty(inst).is_vector() || matches!(f.callee(inst), Some(Callee::Fork(_)));
    match (f.all_insts().any(steps_pointer), f.all_insts().any(is_parallel)) {
        (true, _) => Form::Pointers,
        (_, true) => Form::TopTested,
        _ => Form::Source,
    }
}

/// The loops whose header tests, and whose latch does not.
fn top_tested_loops(f: &Function) -> usize {
    let loops = f.loops();
    let is_top_tested = |id| {
        let latches = || f.preds(loops.header(id)).iter().filter(|&&pred| loops.contains(id, pred));
        f.succs(loops.header(id)).iter().any(|&succ| !loops.contains(id, succ))
            && latches().all(|&it| f.succs(it).len() == 1)
    };
    loops.inner_first().filter(|&id| is_top_tested(id)).count()
}

#[test]
fn each_phase_gets_its_form() {
    for name in ["floyd", "cholesky", "jacobi", "tensor_matmul_int"] {
        let file = files_below("testcases/benchmarks", "sy")
            .into_iter()
            .find(|file| file.file_stem().unwrap() == name)
            .unwrap();
        let (mut module, mut cx) = lower(&std::fs::read_to_string(file).unwrap());
        for phase in PHASES {
            assert!(module.functions.iter().all(|f| form(f) <= phase.expects), "{name}, ahead of {}", phase.name);
            let (top_tested, all) =
                module.functions.iter().fold((0, 0), |sum, f| (sum.0 + top_tested_loops(f), sum.1 + f.loops().count()));
            // A loop of one block, as a tail call leaves it, has no top and bottom.
            let fits = if phase.expects < Form::Rotated { 4 * top_tested >= 3 * all } else { top_tested == 0 };
            assert!(fits, "{name}, ahead of {}: {top_tested} of {all}", phase.name);
            // The loop in which rows run in step is written with its pointers, and no later loop pass needs to read it.
            let passes: Vec<_> = phase.passes().filter(|pass| pass.name != "wavefront").collect();
            run_in_order(&passes, |_, pass| Ok::<_, ()>(pass.run(&mut module, &mut cx))).unwrap();
        }
    }
}
