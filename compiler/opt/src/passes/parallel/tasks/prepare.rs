//! Edits that can give a loop the form in which it is shared. Each is taken back if it does not.

use sysyc_ir::{Block, Builder, Concurrency, Cond, FuncId, Function, Machine, Module, Type, Value};

use crate::analysis::Effects;
use crate::edit::{retarget, self_calls};
use crate::loops::{Loop, Tests};

const MAX_SEARCH_SIZE: usize = 600;
const MAX_LANDINGS: usize = 3;
const MAX_JOINED_LOOPS: usize = 4;

/// The first level of a recursion, as a function of its own. That is not recursive, so its loop can be shared.
pub struct FirstLevel {
    pub id: FuncId,
    recursion: FuncId,
    calls: Vec<(FuncId, Value)>,
}

impl FirstLevel {
    /// For a function that calls itself in a loop, as a search does for each choice.
    pub fn split_off(module: &mut Module, effects: &Effects, recursion: FuncId) -> Option<FirstLevel> {
        let (f, graph) = (&module[recursion], &effects.calls);
        let mut calls = graph.call_sites(recursion).to_vec();
        calls.retain(|&(caller, _)| caller != recursion);
        let is_search = effects.concurrency[recursion] == Concurrency::Serial
            && !calls.is_empty()
            && calls.iter().all(|&(caller, _)| !graph.is_recursive(caller))
            && f.all_insts().nth(MAX_SEARCH_SIZE).is_none()
            && self_calls(f, recursion).into_iter().any(|call| f.loops().block_depth(f.home(call)) > 0);
        let mut first = is_search.then(|| f.clone())?;
        first.name += ".first";
        let id = module.add_function(first);
        calls.iter().for_each(|&(caller, call)| retarget(&mut module[caller], call, id));
        Some(FirstLevel { id, recursion, calls })
    }

    /// Its function must still be the module's last.
    pub fn take_back(self, module: &mut Module) {
        module.functions.pop();
        self.calls.iter().for_each(|&(caller, call)| retarget(&mut module[caller], call, self.recursion));
    }
}

/// An inner loop of `outer` whose exits lead to different places, as an inlined `is_prime` does.
pub fn forked_loop(f: &Function, loops: &[Loop], outer: Block) -> Option<Loop> {
    let outer = loops.iter().find(|lp| lp.header == outer)?;
    let is_plain = |landing: &Block| outer.contains(*landing) && f.phis(*landing).all(|phi| f.ty(phi) != Type::Ptr);
    let is_forked =
        |lp: &&Loop| (2..=MAX_LANDINGS).contains(&lp.landings().len()) && lp.landings().iter().all(is_plain);
    loops.iter().filter(|lp| lp.id != outer.id && outer.contains(lp.header)).find(is_forked).cloned()
}

/// Makes the exits of such loops meet, with a number that says which was taken. The log then needs only that number,
/// where it would otherwise need each test of the inner loop.
pub fn join_exits(f: &mut Function, outer: Block) {
    for _ in 0..MAX_JOINED_LOOPS {
        let loops = Loop::all(f);
        let Some(lp) = forked_loop(f, &loops, outer) else { return };
        let (landings, meeting) = (lp.landings(), f.add_block());
        let rests: Vec<Block> = landings.iter().map(|&landing| f.split_block(f.first_non_phi(landing))).collect();
        landings.iter().for_each(|&landing| f.set_jump(landing, meeting));
        for &landing in &landings {
            for phi in f.phi_list(landing) {
                let unused = f.constant(f.ty(phi), 0);
                let merged = f.add_phi_with(meeting, f.ty(phi), &vec![unused; landings.len()]);
                f.replace_uses(phi, merged);
                f.set_incoming(merged, landing, phi);
            }
        }
        let numbers: Vec<Value> = (0..landings.len()).map(|number| f.int(number as i32)).collect();
        let (taken, mut block) = (f.add_phi_with(meeting, Type::I32, &numbers), meeting);
        for (&rest, &number) in rests.iter().zip(&numbers).skip(1) {
            let (is_taken, next) = (Builder::at_end(f, block).cmp(Cond::Eq, taken, number), f.add_block());
            f.set_branch(block, is_taken, rest, next);
            block = next;
        }
        f.set_jump(block, rests[0]);
    }
}

/// Makes one branch of each chain of tests in the loop's own blocks that loads nothing. The log then needs one word for it.
pub fn merge_tests(f: &mut Function, lp: &Loop, machine: Machine) {
    for &head in lp.blocks()[1..].iter().filter(|&&block| lp.forest.innermost(block) == Some(lp.id)) {
        let is_pure = |_, link| f.body(link).all(|inst| f.op(inst).is_pure());
        if let Some(tests) = Tests::at(f, &lp.forest, head, machine, is_pure) {
            tests.merge(f);
        }
    }
}
