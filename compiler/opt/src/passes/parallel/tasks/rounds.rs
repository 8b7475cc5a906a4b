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
//!
//! For stages, a round forks the first stage of some iterations, and calls the second stage of those of the round before.

use sysyc_ir::{Block, Builder, Callee, Cond, Entity, FuncId, Function, Global, Lib, Module, Op, Type, Value};

use super::Form;
use super::plan::Plan;
use super::shadows::Shadows;
use super::versions::{Inputs, Part, Role, State, Versions};
use crate::edit::{Mapping, Tables};
use crate::loops::value_ranges;
use crate::passes::parallel::part::restate_range;

pub fn share(module: &mut Module, id: FuncId, plan: &Plan) {
    let shadows = Shadows::add(module, id, plan);
    let mut tables = Tables::new(module);
    let name = format!("{}.log", module[id].name);
    let log = (!plan.split.logged.is_empty()).then(|| tables.add(Global::zeroed(&name, plan.log_words() as u32)));
    tables.finish(module);

    let ids = [0, 1].map(|core| FuncId::new(module.functions.len() + core));
    let (f, lp) = (&mut module[id], &plan.level.lp);
    let (ranges, line) = (value_ranges(f), lp.line(f));
    f.current_line = line;
    let versions = Versions::new(f, id, plan, shadows, log);
    let inputs = Inputs::new(f, &versions.phis, plan.form);
    let roles = [if plan.form == Form::Stages { Role::Behind } else { Role::Chunk }, Role::Ahead];
    let parts = roles.map(|role| versions.outline(f, &ranges, &inputs, role));
    f.current_line = line;
    let rounds = Rounds::open(f, &versions);
    let write = if plan.form == Form::Stages { write_stages } else { write_tasks };
    write(f, rounds, &versions, &inputs, &parts, ids);
    restate_range(f, &plan.level, ranges.of(f, plan.level.counter));
    f.remove_unreachable_blocks();
    for part in parts {
        module.add_function(part.outlined.function);
    }
}

/// The guard, and the start of a round.
struct Rounds {
    round: Block,
    /// Where the original loop resumes, and the phis there.
    resume: Block,
    resumed: State,
    /// The state ahead of the first round, and the phis for that at the start of each.
    initial: State,
    start: State,
    /// How many iterations are left, how many this round has, and the fewest that are worth one.
    left: Value,
    length: Value,
    fewest: Value,
}

impl Rounds {
    fn open(f: &mut Function, versions: &Versions) -> Rounds {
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
        let length = Builder::at_end(f, round).binary(Op::Min, left, full);
        Rounds { round, resume, resumed, initial, start, left, length, fewest }
    }
}

/// The main thread's part comes first, and so does its function's number.
fn write_tasks(
    f: &mut Function,
    rounds: Rounds,
    versions: &Versions,
    inputs: &Inputs,
    parts: &[Part; 2],
    ids: [FuncId; 2],
) {
    let (plan, Rounds { round, resume, resumed, start, left, length, fewest, .. }) = (versions.plan, rounds);
    let b = &mut Builder::at_end(f, round);
    let own = plan.sizes.emit_own(b, length);
    let (mut middle, mut end) = (versions.emit_advanced(b, &start, own), versions.emit_advanced(b, &start, length));
    let limit = end[&plan.level.counter];
    let ends = [(inputs.own, b.trunc(own)), (inputs.middle, middle[&plan.level.counter]), (inputs.limit, limit)];
    let stand_ins = [Mapping::of(inputs.start.iter().map(|(phi, &stand_in)| (stand_in, start[phi])).chain(ends))];
    let [on_main, on_worker] = [0, 1].map(|core| parts[core].outlined.emit_arguments(b, &stand_ins).remove(0));
    emit_side_by_side(b, ids, [&on_main, &on_worker]);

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

/// The second stage has no iterations in the first round, and the first stage has none in the last.
fn write_stages(
    f: &mut Function,
    rounds: Rounds,
    versions: &Versions,
    inputs: &Inputs,
    parts: &[Part; 2],
    ids: [FuncId; 2],
) {
    let (plan, Rounds { round, resume, resumed, initial, start, left, length, .. }) = (versions.plan, rounds);
    let (counter, zero, half) = (plan.level.counter, f.int(0), f.int(plan.sizes.log_words as i32));
    // Where the counters stood a round ago.
    let counters = plan.carried.counters.iter();
    let earlier: State = counters.map(|it| (it.phi, f.add_phi_with(round, Type::I32, &[initial[&it.phi]]))).collect();
    let filled = f.add_phi_with(round, Type::I32, &[zero]);

    // On one core the stages are slower than the loop, which then takes over.
    let b = &mut Builder::at_end(f, round);
    let (is_free, none) = (b.call_lib(Lib::WorkerIsFree, &[]), b.f.constant(Type::I64, 0));
    let is_free = b.cmp_const(Cond::Ne, is_free, 0);
    let length = b.select(is_free, length, none);
    let (mut end, read) = (versions.emit_advanced(b, &start, length), b.sub(half, filled));
    let ends = [(inputs.own, zero), (inputs.middle, start[&counter]), (inputs.limit, end[&counter])];
    let behind: State = start.clone().into_iter().chain(earlier.clone()).collect();
    let arguments = [(0, &behind, read), (1, &start, filled)].map(|(core, state, log_start)| {
        let state = inputs.start.iter().map(|(phi, &stand_in)| (stand_in, state[phi]));
        let stand_ins = [Mapping::of(state.chain(ends).chain([(inputs.log_start, log_start)]))];
        parts[core].outlined.emit_arguments(b, &stand_ins).remove(0)
    });
    emit_side_by_side(b, ids, [&arguments[0], &arguments[1]]);
    for (part, arguments) in parts.iter().zip(&arguments) {
        let outputs = part.outlined.emit_outputs(b, arguments);
        end.extend(part.end.iter().map(|(&phi, &key)| (phi, outputs.value(key))));
    }

    let (still_left, goes_on) = (b.sub(left, length), b.cmp_const(Cond::Gt, length, 0));
    f.set_branch(round, goes_on, round, resume);
    // The stages' own loops stand for all the iterations, which later estimates should not multiply again.
    f.hints_mut(round).odds = Some(1);
    f.set_incoming(left, round, still_left);
    f.set_incoming(filled, round, read);
    pass_on(f, round, &start, &earlier);
    pass_on(f, round, &end, &start);
    pass_on(f, round, &end, &resumed);
}

fn emit_side_by_side(b: &mut Builder, ids: [FuncId; 2], [on_main, on_worker]: [&[Value]; 2]) {
    b.call(Callee::Fork(ids[1]), Type::Void, on_worker);
    b.call(Callee::Func(ids[0]), Type::Void, on_main);
    b.call_lib(Lib::Join, &[]);
}

/// Gives a block with one predecessor a phi for each of the loop's.
fn add_phis(f: &mut Function, versions: &Versions, block: Block, state: &State) -> State {
    versions.phis.iter().map(|&phi| (phi, f.add_phi_with(block, f.ty(phi), &[state[&phi]]))).collect()
}

fn pass_on(f: &mut Function, from: Block, state: &State, phis: &State) {
    phis.iter().for_each(|(original, &phi)| f.set_incoming(phi, from, state[original]));
}
