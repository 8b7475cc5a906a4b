//! Writes the rounds, between the loop's preheader and the loop.
//!
//! ```text
//! if the guards hold {
//!     do { fork the worker's part;  call the main thread's;  join
//!          if the worker gave up { break }          // the state is that after the main thread's iterations
//!          merge the copies;  combine the reductions;  replay
//!     } while enough iterations are left
//! }
//! the original loop, from the state that has been reached
//! ```

use sysyc_ir::{Block, Builder, Callee, Cond, Entity, FuncId, Function, Global, Lib, Module, Op, Type, Value};

use super::plan::Plan;
use super::shadows::Shadows;
use super::versions::{Inputs, Part, State, Versions};
use crate::edit::{Mapping, Tables};
use crate::loops::value_ranges;
use crate::passes::parallel::part::restate_range;

pub fn share(module: &mut Module, id: FuncId, plan: &Plan) {
    let shadows = Shadows::add(module, id, &plan.shadows);
    let mut tables = Tables::new(module);
    let name = format!("{}.log", module[id].name);
    let log = (!plan.split.logged.is_empty()).then(|| tables.add(Global::zeroed(&name, plan.sizes.log_words as u32)));
    tables.finish(module);

    let ids = [0, 1].map(|core| FuncId::new(module.functions.len() + core));
    let (f, lp) = (&mut module[id], &plan.level.lp);
    let (ranges, line) = (value_ranges(f), lp.line(f));
    f.current_line = line;
    let versions = Versions::new(f, id, plan, shadows, log);
    let inputs = Inputs::new(f, &versions.phis);
    let parts = [false, true].map(|is_worker| versions.outline(f, &ranges, &inputs, is_worker));
    f.current_line = line;
    write_rounds(f, &versions, &inputs, &parts, ids);
    restate_range(f, &plan.level, ranges.of(f, plan.level.counter));
    f.remove_unreachable_blocks();
    for part in parts {
        module.add_function(part.outlined.function);
    }
}

/// The main thread's part comes first, and so does its function's number.
fn write_rounds(f: &mut Function, versions: &Versions, inputs: &Inputs, parts: &[Part; 2], ids: [FuncId; 2]) {
    let (plan, lp) = (versions.plan, &versions.plan.level.lp);
    let initial: State = versions.phis.iter().map(|&phi| (phi, lp.initial(f, phi))).collect();
    let (guard, [set_up, round]) = (lp.preheader(f), [(); 2].map(|()| f.add_block()));
    let b = &mut Builder::at_end(f, guard);
    let (counts, is_worthwhile) = plan.sizes.emit_counts(b, &plan.level);
    let (holds, is_worthwhile) = (plan.holds.emit(b), is_worthwhile.emit(b));
    let goes_ahead = b.and(holds, is_worthwhile);
    let resume = f.split_edge(guard, lp.header);
    f.set_branch(guard, goes_ahead, set_up, resume);
    let resumed = add_phis(f, versions, resume, &initial);
    resumed.iter().for_each(|(&phi, &value)| f.set_incoming(phi, resume, value));

    let b = &mut Builder::at_end(f, set_up);
    let (full, fewest) = plan.sizes.emit_round(b, &counts);
    versions.shadows.emit_copy_in(b);
    f.set_jump(set_up, round);
    let (start, left) = (add_phis(f, versions, round, &initial), f.add_phi_with(round, Type::I64, &[counts.total]));
    let b = &mut Builder::at_end(f, round);
    let length = b.binary(Op::Min, left, full);
    let own = plan.sizes.emit_own(b, length);
    let (mut middle, mut end) = (versions.emit_advanced(b, &start, own), versions.emit_advanced(b, &start, length));
    let limit = end[&plan.level.counter];
    let ends = [(inputs.own, b.trunc(own)), (inputs.middle, middle[&plan.level.counter]), (inputs.limit, limit)];
    let stand_ins = [Mapping::of(inputs.start.iter().map(|(phi, &stand_in)| (stand_in, start[phi])).chain(ends))];
    let [on_main, on_worker] = [0, 1].map(|core| parts[core].outlined.emit_arguments(b, &stand_ins).remove(0));
    b.call(Callee::Fork(ids[1]), Type::Void, &on_worker);
    b.call(Callee::Func(ids[0]), Type::Void, &on_main);
    b.call_lib(Lib::Join, &[]);

    let outputs = parts[0].outlined.emit_outputs(b, &on_main);
    middle.extend(parts[0].end.iter().map(|(&phi, &key)| (phi, outputs.value(key))));
    let mut block = round;
    if let Some(has_failed) = versions.shadows.emit_has_failed(b) {
        block = f.add_block();
        f.set_branch(round, has_failed, resume, block);
        pass_on(f, round, &middle, &resumed);
    }

    let b = &mut Builder::at_end(f, block);
    let outputs = parts[1].outlined.emit_outputs(b, &on_worker);
    let of_worker = |phi: &Value| outputs.value(parts[1].end[phi]);
    end.extend(plan.carried.feeders.iter().map(|phi| (*phi, of_worker(phi))));
    for (reduction, flag) in plan.carried.reductions.iter().zip(&versions.flags) {
        let phis = reduction.phis();
        let (before, found): (Vec<Value>, Vec<Value>) = phis.iter().map(|phi| (middle[phi], of_worker(phi))).unzip();
        end.extend(phis.into_iter().zip(reduction.emit_combined(b, &before, &found, flag.as_ref().map(of_worker))));
    }
    block = versions.shadows.emit_merge(f, block);
    block = versions.write_replay(f, block, &mut middle, limit);
    end.extend(plan.carried.ordered.iter().map(|phi| (*phi, middle[phi])));

    let b = &mut Builder::at_end(f, block);
    let still_left = b.sub(left, length);
    let goes_on = b.cmp(Cond::Ge, still_left, fewest);
    f.set_branch(block, goes_on, round, resume);
    f.set_incoming(left, block, still_left);
    pass_on(f, block, &end, &start);
    pass_on(f, block, &end, &resumed);
}

/// Gives a block with one predecessor a phi for each of the loop's.
fn add_phis(f: &mut Function, versions: &Versions, block: Block, state: &State) -> State {
    versions.phis.iter().map(|&phi| (phi, f.add_phi_with(block, f.ty(phi), &[state[&phi]]))).collect()
}

fn pass_on(f: &mut Function, from: Block, state: &State, phis: &State) {
    phis.iter().for_each(|(original, &phi)| f.set_incoming(phi, from, state[original]));
}
