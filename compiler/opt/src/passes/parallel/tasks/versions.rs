//! Writes the versions of the loop, each a slice of a copy.
//!
//! ```text
//! main thread:  the whole loop over lo..mid
//! worker:       reset the copies;  the feeders over lo..mid;  all that is not ordered over mid..hi
//! replay:       the ordered over mid..hi
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Cond, FuncId, Function, GlobalId, Op, Type, Value};

use super::Form;
use super::objects::pointers_from_outside;
use super::plan::Plan;
use super::shadows::Shadows;
use crate::algebra::Interval;
use crate::analysis::{Ranges, base_of};
use crate::edit::{Mapping, Outlined, Region, Variable, load_field, store_field};
use crate::loops::{Reduction, emit_after, emit_is_short};
use crate::passes::parallel::private::leave_before;

/// A value for each phi of the loop's header.
pub type State = FxHashMap<Value, Value>;

pub struct Versions<'a> {
    pub plan: &'a Plan,
    pub shadows: Shadows<'a>,
    pub id: FuncId,
    log: Option<GlobalId>,
    region: Region,
    /// The header's phis, flags aside.
    pub phis: Vec<Value>,
    /// For each reduction, the flag that says whether the worker found something.
    pub flags: Vec<Option<Value>>,
    /// What the flags start as, and the folds on the worker.
    afresh: State,
}

/// A copy of the loop. Its exit is empty, and has no terminator.
struct Version {
    copy: Mapping,
    exit: Block,
}

/// Stand-ins for what the caller of a part supplies.
pub struct Inputs {
    /// The state in which the round starts.
    pub start: State,
    /// How many iterations the main thread has, where the counter then stands, and where the round ends.
    pub own: Value,
    pub middle: Value,
    pub limit: Value,
    /// The first word of the log that the round uses.
    pub log_start: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The main thread's own iterations, up to the middle.
    Chunk,
    /// The worker's, from the middle up to the limit.
    Ahead,
    /// The second stage, up to the middle.
    Behind,
}

/// What one core does in a round.
pub struct Part {
    pub outlined: Outlined,
    /// The keys to its outputs, for the phis and the flags that it carries. Counters are not among them.
    pub end: State,
}

impl Inputs {
    pub fn new(f: &mut Function, phis: &[Value], form: Form) -> Inputs {
        let [own, middle, limit] = [(); 3].map(|()| f.create(Op::Unset, Type::I32, &[]));
        let start = phis.iter().map(|&phi| (phi, f.create(Op::Unset, f.ty(phi), &[]))).collect();
        let log_start = if form == Form::Stages { f.create(Op::Unset, Type::I32, &[]) } else { f.int(0) };
        Inputs { start, own, middle, limit, log_start }
    }
}

impl<'a> Versions<'a> {
    pub fn new(f: &mut Function, id: FuncId, plan: &'a Plan, shadows: Shadows<'a>, log: Option<GlobalId>) -> Self {
        let lp = &plan.level.lp;
        let (phis, preheader) = (f.phi_list(lp.header).to_vec(), lp.preheader(f));
        let initial: Vec<Value> = phis.iter().map(|&phi| lp.initial(f, phi)).collect();
        // The flags are added to the original, which has no use for them.
        let flags: Vec<_> = plan.carried.reductions.iter().map(|reduction| reduction.start_afresh(f, lp)).collect();
        let mut afresh: State = flags.iter().flatten().map(|&flag| (flag, lp.initial(f, flag))).collect();
        for reduction in &plan.carried.reductions {
            if let Reduction::Fold(fold) = reduction {
                afresh.insert(fold.phi, lp.initial(f, fold.phi));
            }
        }
        phis.iter().zip(initial).for_each(|(&phi, value)| f.set_incoming(phi, preheader, value));
        Versions { plan, shadows, id, log, region: Region::capture(f, lp.blocks()), phis, flags, afresh }
    }

    /// Computes the state in which the counters have gone on by some iterations, and the rest is as it was.
    pub fn emit_advanced(&self, b: &mut Builder, state: &State, iterations: Value) -> State {
        let counters = self.plan.carried.counters.iter();
        let advanced = counters.map(|it| (it.phi, emit_after(b, state[&it.phi], &it.step, iterations)));
        state.clone().into_iter().chain(advanced).collect()
    }

    /// Makes `from` go on into a copy of the loop, from a state up to a limit.
    fn paste(&self, f: &mut Function, from: Block, state: &State, limit: Value, pointers: State) -> Version {
        let (level, copy, exit) = (&self.plan.level, self.region.paste(f, pointers), f.add_block());
        let header = copy.block(level.lp.header);
        f.set_jump(from, header);
        for phi in f.phi_list(level.lp.header) {
            f.set_incoming(copy.value(phi), from, *state.get(&phi).unwrap_or_else(|| &self.afresh[&phi]));
        }
        let goes_on = emit_is_short(&mut Builder::at_end(f, header), copy.value(level.counter), level.step, limit);
        f.set_branch(header, goes_on, copy.block(level.body), exit);
        Version { copy, exit }
    }

    /// Computes the loop's pointers from their bases once more, so that the bases are all that a call must pass.
    fn emit_pointers(&self, b: &mut Builder, is_worker: bool) -> State {
        let mut pointers = State::default();
        for pointer in pointers_from_outside(b.f, &self.plan.level.lp) {
            let base = base_of(b.f, pointer);
            let steps = std::iter::successors(Some(pointer), |&it| (it != base).then(|| b.f.arg(it, 0)));
            let steps: Vec<Value> = steps.filter(|&step| step != base).collect();
            let start = if is_worker { self.shadows.emit_copy_of(b, base) } else { None };
            let step_on = |array, &step: &Value| b.binary(b.f.op(step), array, b.f.arg(step, 1));
            pointers.insert(pointer, steps.iter().rev().fold(start.unwrap_or(base), step_on));
        }
        pointers
    }

    /// Writes a core's part behind the loop's preheader, makes a function of it, and takes it out again.
    pub fn outline(&self, f: &mut Function, ranges: &Ranges, inputs: &Inputs, role: Role) -> Part {
        let (plan, lp) = (self.plan, &self.plan.level.lp);
        let (preheader, entry, undecided) = (lp.preheader(f), f.add_block(), f.bool(false));
        f.set_branch(preheader, undecided, entry, lp.header);
        let Version { copy, exit } = if role == Role::Ahead {
            self.write_worker(f, entry, inputs)
        } else {
            let pointers = self.emit_pointers(&mut Builder::at_end(f, entry), false);
            let version = self.paste(f, entry, &inputs.start, inputs.middle, pointers);
            if role == Role::Behind {
                self.cut_to_replay(f, entry, &version.copy, inputs.log_start);
            }
            version
        };
        f.set_return(exit, None);

        let is_carried = |phi: &&Value| match role {
            _ if plan.carried.counters.iter().any(|it| it.phi == **phi) => false,
            Role::Chunk => true,
            Role::Ahead => !plan.split.ordered.contains(phi),
            Role::Behind => plan.split.ordered.contains(phi),
        };
        let flags = || self.flags.iter().flatten().filter(|_| role == Role::Ahead);
        let carried = || self.phis.iter().filter(is_carried).chain(flags());
        let outputs: Vec<Value> = carried().map(|&phi| copy.value(phi)).collect();
        let dominators = f.dominators();
        let inside = dominators.reverse_postorder().iter().filter(|&&it| it != exit && dominators.dominates(entry, it));
        let blocks: Vec<Block> = inside.copied().chain([exit]).collect();
        // Each stand-in holds what the original loop would, in some iteration.
        let range_of = |value| match self.phis.iter().find(|phi| inputs.start[phi] == value) {
            Some(&phi) => ranges.of(f, phi),
            None if value == inputs.middle || value == inputs.limit => ranges.of(f, plan.level.counter),
            None if value == inputs.log_start => Interval::new(0, plan.sizes.log_words),
            None => ranges.at(f, value, lp.header),
        };
        let name = match role {
            Role::Chunk => "chunk",
            Role::Ahead => "ahead",
            Role::Behind => "behind",
        };
        let outlined = Outlined::new(f, name, &blocks, &outputs, range_of);
        f.set_jump(preheader, lp.header);
        f.remove_unreachable_blocks();
        Part { outlined, end: carried().copied().zip(outputs).collect() }
    }

    fn write_worker(&self, f: &mut Function, entry: Block, inputs: &Inputs) -> Version {
        let (plan, &Inputs { ref start, own, middle, limit, log_start }) = (self.plan, inputs);
        let b = &mut Builder::at_end(f, entry);
        self.shadows.emit_reset(b);
        let (pointers, mut state, mut from) = (self.emit_pointers(b, true), self.emit_advanced(b, start, own), entry);
        state.extend(self.afresh.iter().chain([(&plan.level.counter, &middle)]));
        if !plan.carried.skipped.is_empty() {
            let skip = self.paste(f, entry, start, middle, pointers.clone());
            plan.flow.prune(f, &skip.copy, |inst| plan.carried.skipped.contains(&inst));
            state.extend(plan.carried.feeders.iter().map(|&phi| (phi, skip.copy.value(phi))));
            from = skip.exit;
        }
        let version = self.paste(f, from, &state, limit, pointers);
        let is_kept = |inst| !plan.split.ordered.contains(&inst);
        plan.flow.prune(f, &version.copy, is_kept);
        f.remove_unreachable_blocks();
        let mut records = Vec::new();
        self.walk_log(f, (from, log_start), &version.copy, |f, block, record, values| {
            let b = &mut Builder::at_end(f, block);
            let record = record(b);
            values.iter().for_each(|&(value, word)| store_field(b, record, word, value));
            records.push((record, values.iter().map(|it| i64::from(f.ty(it.0).bytes() / 4)).sum()));
        });
        if plan.sizes.may_overflow {
            self.give_up_when_full(f, &records);
        }
        let insts = plan.level.lp.insts(f).filter(|&inst| is_kept(inst) && !f.op(inst).is_terminator()).collect();
        self.shadows.adapt(f, self.id, insts, &version.copy);
        version
    }

    /// Tests ahead of each record, which is given by its address and its words, that the log has room for it.
    fn give_up_when_full(&self, f: &mut Function, records: &[(Value, i64)]) {
        let exit = self.shadows.failure.expect("the worker may give up").add_exit(f, Type::Void);
        for &(record, words) in records {
            let cursor = f.arg(record, 1);
            leave_before(f, record, exit, |b| b.cmp_const(Cond::Gt, cursor, self.plan.sizes.log_words - words));
        }
    }

    /// Makes `from` go on into the replay of the worker's iterations, which brings the state's ordered values up to date.
    /// Returns the block in which that ends.
    pub fn write_replay(&self, f: &mut Function, from: Block, state: &mut State, limit: Value) -> Block {
        if self.plan.split.ordered.is_empty() {
            return from;
        }
        let Version { copy, exit } = self.paste(f, from, state, limit, State::default());
        let log_start = f.int(0);
        self.cut_to_replay(f, from, &copy, log_start);
        state.extend(self.plan.carried.ordered.iter().map(|&phi| (phi, copy.value(phi))));
        exit
    }

    /// Leaves of a copy, which `from` enters, only what is replayed.
    fn cut_to_replay(&self, f: &mut Function, from: Block, copy: &Mapping, log_start: Value) {
        let split = &self.plan.split;
        let is_logged = |inst| split.logged.iter().any(|(_, values)| values.contains(&inst));
        self.plan.flow.prune(f, copy, |inst| split.replayed.contains(&inst) && !is_logged(inst));
        f.remove_unreachable_blocks();
        self.walk_log(f, (from, log_start), copy, |f, block, record, values| {
            let first = f.first_non_phi(block);
            let b = &mut Builder::before(f, first);
            let record = record(b);
            for &(value, word) in values {
                let logged = load_field(b, record, word, b.f.ty(value));
                b.f.replace_uses(value, logged);
            }
        });
    }

    /// Threads a cursor through a copy of the loop. Each block that has logged values gets the next record of the log.
    /// `access` is given a way to compute that record's address, and the copied values with their places in it.
    fn walk_log(
        &self,
        f: &mut Function,
        (entry, start): (Block, Value),
        copy: &Mapping,
        mut access: impl FnMut(&mut Function, Block, &dyn Fn(&mut Builder) -> Value, &[(Value, usize)]),
    ) {
        let Some(log) = self.log else { return };
        let (mut cursor, mut stand_ins, log) = (Variable::new(Type::I32), Vec::new(), f.global(log));
        cursor.define(entry, start);
        for (block, values) in &self.plan.split.logged {
            let (block, at) = (copy.block(*block), f.create(Op::Unset, Type::I32, &[]));
            let (mut places, mut words) = (Vec::new(), 0);
            for &value in values {
                places.push((copy.value(value), words));
                words += f.ty(value).bytes() as usize / 4;
            }
            access(f, block, &|b| b.index(log, at, 4), &places);
            cursor.define(block, Builder::at_end(f, block).add_const(at, words as i64));
            stand_ins.push((block, at));
        }
        for (block, at) in stand_ins {
            let value = cursor.value_at_start(f, block);
            f.replace_uses(at, value);
        }
        cursor.finish(f);
    }
}
