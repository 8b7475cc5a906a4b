//! Remembers the results of recursive functions that write nothing: Michie's memo functions.
//!
//! A copy of the function looks its arguments up in a direct-mapped table, once it is past its cheap base cases. An
//! entry holds the whole key and the epoch in which it was made. The epoch advances whenever something that is not in
//! the key may have changed, and at timer calls. Misses use up a credit that hits restore; when it runs out, the
//! original function takes over for good.
//!
//! ```text
//! f(x) { base cases; body }      =>      f(x) { base cases; if (t[x] is x's) return it; t[x] = body }
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Callee, Cond, FuncId, Function, Global, GlobalId, Module, Op, Type, Value};

use super::shape::{Continuation, UNBOUNDED, blocks_from, branches, is_passed_on, outermost_calls};
use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Effects, Memory, Weights};
use crate::edit::{Tables, retarget, self_calls};
use crate::loops::{Loop, is_undisturbed};

const MAX_FUNCTIONS: usize = 8;
const MAX_KEYS: usize = 6;
const MAX_SIZE: usize = 2000;
/// A query of a tree may call itself for the left half, for the right, or for both.
const MAX_HALVES: usize = 4;
/// Calls from other functions; each costs a look at the loops around it.
const MAX_CALL_SITES: usize = 64;
const TABLE_BITS: i64 = 20;
/// Small enough to make collisions common in tests.
const TEST_TABLE_BITS: i64 = 6;
const INITIAL_CREDIT: u32 = 2048;
const CREDIT_PER_HIT: i64 = 16;
const MAX_CREDIT: i32 = 1 << 24;
/// The copy has a larger frame than the original, which therefore takes the levels below these.
const MAX_DEPTH: i64 = 4096;
/// Spreads keys over the table: 2^32 divided by the golden ratio, as Knuth suggests.
const SPREAD: i64 = 0x9e37_79b1;

/// The role of each parameter, by position.
struct Plan {
    /// The last one moves through the table entry by entry, so that close keys share cache lines.
    keys: Vec<usize>,
    /// Fixed during an outermost call, and so left out of the key.
    context: Vec<usize>,
    /// Only added to the result, and so left out of the key.
    accumulator: Option<usize>,
    /// The results depend on more than the key.
    has_context: bool,
}

#[derive(Clone, Copy)]
struct Storage {
    table: GlobalId,
    bits: i64,
    epoch: GlobalId,
    credit: GlobalId,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let effects = Effects::new(module);
    let outermost_calls = outermost_calls(module, &effects.calls);
    let mut count = 0;
    // Callees first, so that the copy of a caller already calls their copies.
    for id in effects.calls.bottom_up().filter(|&id| effects.calls.is_recursive(id)) {
        let Some(plan) =
            plan(&module[id], id, &effects, outermost_calls[id] == UNBOUNDED).filter(|_| count < MAX_FUNCTIONS)
        else {
            continue;
        };
        let bits = if cx.options.minimum_thresholds { TEST_TABLE_BITS } else { TABLE_BITS };
        let Some(storage) = Storage::new(module, id, &plan, bits) else { continue };
        let copy = Function::clone(&module[id]);
        let copy = module.add_function(copy);
        let calls = self_calls(&module[copy], id);
        let how = if plan.accumulator.is_some() { " without its accumulator" } else { "" };
        cx.applied(module[copy].line(calls[0]), format!("recursion memoized{how}"));
        calls.iter().for_each(|&call| retarget(&mut module[copy], call, copy));
        add_lookup(&mut module[copy], (id, copy), &calls, &plan, storage);
        redirect_callers(module, &effects, (id, copy), &plan, storage);
        count += 1;
    }
    count > 0
}

fn plan(f: &Function, id: FuncId, effects: &Effects, is_repeated: bool) -> Option<Plan> {
    let (summary, calls) = (effects.summary(id), self_calls(f, id));
    let outer_sites = effects.calls.call_sites(id).iter().filter(|site| site.0 != id).count();
    let is_small = f.all_insts().count() <= MAX_SIZE && (1..=MAX_CALL_SITES).contains(&outer_sites);
    if !summary.is_read_only() || !matches!(f.ret, Type::I32 | Type::F32) || calls.is_empty() || !is_small {
        return None;
    }
    // A call through another function would count as an outermost one, and change the context in mid-recursion.
    if effects.calls.is_mutually_recursive(id) {
        return None;
    }
    let positions = 0..f.params().len();
    let is_number = |&at: &usize| matches!(f.ty(f.params()[at]), Type::I32 | Type::F32);
    let has_context = !summary.reads.is_empty() || !positions.clone().all(|at| is_number(&at));
    let (context, mut keys): (Vec<usize>, Vec<usize>) =
        positions.partition(|&at| has_context && is_passed_on(f, &calls, at));
    let accumulator = keys.iter().copied().find(|&at| is_accumulator(f, &calls, at));
    keys.retain(|&at| Some(at) != accumulator);
    keys.sort_by_key(|&at| (f.ty(f.params()[at]) == Type::I32, !takes_constant_steps(f, &calls, at)));
    let fits = (1..=MAX_KEYS).contains(&keys.len()) && keys.iter().all(is_number);
    // A single chain of calls can only meet the chains of earlier calls, which is likely with one key at most.
    let meets_earlier = is_repeated && matches!(keys[..], [key] if is_long_chain(f, &calls, key));
    // The halves of a range do not meet each other, and their entries would touch a page apiece.
    let is_disjoint = fits && bisects(f, &calls, &keys) && (!is_repeated || has_context);
    let may_repeat = meets_earlier || (branches(f, &calls) && !is_disjoint);
    (may_repeat && fits).then_some(Plan { keys, context, accumulator, has_context })
}

/// By induction over the calls, the result is this parameter plus something that does not depend on it.
fn is_accumulator(f: &Function, calls: &[Value], position: usize) -> bool {
    let passed_through = |call| calls.contains(&call).then_some(position);
    Weights::new(f, f.params()[position], f.dominators().reverse_postorder(), passed_through).is_some_and(|weights| {
        f.all_insts().filter(|&inst| f.op(inst) == Op::Return).all(|ret| weights.of(f.arg(ret, 0)) == 1)
    })
}

/// Whether two keys are the ends of a range, which two calls at most divide between them.
fn bisects(f: &Function, calls: &[Value], keys: &[usize]) -> bool {
    let passed = |call: Value, at: usize| Linear::of(f, f.arg(call, at));
    let keeps = |call: Value, at: usize| f.arg(call, at) == f.params()[at];
    let is_cut = |low: usize, high: usize| {
        let are_halves = |left: Value, right: Value| {
            let gap = passed(right, low).distance_from(&passed(left, high));
            // A key that both calls change alike may be what ends the recursion, as the disks do in the towers of Hanoi.
            let is_shared = |&at: &usize| !keeps(left, at) && passed(left, at) == passed(right, at);
            keeps(right, high) && gap.is_some_and(|gap| (0..=2).contains(&gap)) && !keys.iter().any(is_shared)
        };
        let (left, right): (Vec<Value>, Vec<Value>) = calls.iter().partition(|&&call| keeps(call, low));
        [&left, &right].iter().all(|side| !side.is_empty() && !branches(f, side))
            && left.iter().all(|&left| right.iter().all(|&right| are_halves(left, right)))
    };
    let ints = || keys.iter().copied().filter(|&at| f.ty(f.params()[at]) == Type::I32);
    calls.len() <= MAX_HALVES && ints().any(|low| ints().any(|high| is_cut(low, high)))
}

fn takes_constant_steps(f: &Function, calls: &[Value], position: usize) -> bool {
    let param = Linear::of(f, f.params()[position]);
    calls.iter().all(|&call| Linear::of(f, f.arg(call, position)).distance_from(&param).is_some())
}

/// A key that is divided or negated ends its chain too soon. Tail calls, also with a sum or product after them, are
/// better off as a loop, which `tabulate` may then take.
fn is_long_chain(f: &Function, calls: &[Value], key: usize) -> bool {
    let ends_soon = |&call: &Value| match (f.op(f.arg(call, key)), f.args(f.arg(call, key))) {
        (Op::Sub, &[zero, negated]) => f.as_const(zero) == Some(0) && negated == f.params()[key],
        (op, _) => matches!(op, Op::Div | Op::AShr | Op::LShr | Op::FNeg),
    };
    let is_result = |user| matches!(f.op(user), Op::Return | Op::Phi);
    let is_tail = |user| is_result(user) || (f.op(user).is_associative() && f.users(user).all(is_result));
    !calls.iter().all(ends_soon) && !calls.iter().all(|&call| f.users(call).all(is_tail))
}

impl Plan {
    /// The epoch, the keys and the result.
    fn entry_words(&self) -> u32 {
        self.keys.len() as u32 + 2
    }
}

impl Storage {
    /// `None` if there is no room.
    fn new(module: &mut Module, id: FuncId, plan: &Plan, bits: i64) -> Option<Storage> {
        let mut tables = Tables::new(module);
        let table_words = plan.entry_words() << bits;
        if !tables.has_room(table_words as usize + 2) {
            return None;
        }
        let name = &module[id].name;
        let mut add =
            |part: &str, words, init| tables.add(Global { init, ..Global::zeroed(&format!("{name}.{part}"), words) });
        let storage = Storage {
            table: add("memo", table_words, vec![]),
            bits,
            epoch: add("epoch", 1, vec![(0, 1)]),
            credit: add("credit", 1, vec![(0, INITIAL_CREDIT)]),
        };
        tables.finish(module);
        Some(storage)
    }

    /// Forgets all entries. Should the epoch ever wrap around, the table is never used again.
    fn advance_epoch(self, b: &mut Builder) {
        let (epoch_at, credit_at, spent) = (b.f.global(self.epoch), b.f.global(self.credit), b.f.int(-1));
        let (epoch, credit) = (b.load(Type::I32, epoch_at), b.load(Type::I32, credit_at));
        let epoch = b.add_const(epoch, 1);
        let wrapped = b.cmp_const(Cond::Eq, epoch, 0);
        let credit = b.select(wrapped, spent, credit);
        b.store(epoch, epoch_at);
        b.store(credit, credit_at);
    }

    /// The words that identify a call, and the address of its entry.
    fn locate(self, b: &mut Builder, plan: &Plan) -> (Vec<Value>, Value) {
        let (table, epoch_at) = (b.f.global(self.table), b.f.global(self.epoch));
        let mut identity = vec![b.load(Type::I32, epoch_at)];
        let mut hash = b.f.int(0);
        for &at in &plan.keys {
            let mut key = b.f.params()[at];
            let mut mixed = key;
            if b.f.ty(key) == Type::F32 {
                // Round floats differ only in their upper bits.
                key = b.emit(Op::Bitcast, Type::I32, &[key]);
                let upper = b.lshr_const(key, 15);
                mixed = b.xor(key, upper);
            }
            identity.push(key);
            hash = b.mul_const(hash, SPREAD);
            hash = b.add(hash, mixed);
        }
        let upper = b.lshr_const(hash, self.bits);
        let folded = b.xor(hash, upper);
        let index = b.and_const(folded, (1 << self.bits) - 1);
        (identity, b.index(table, index, 4 * plan.entry_words()))
    }
}

/// The last block that comes before all recursive calls, all loops, and all other calls.
fn lookup_block(f: &Function, calls: &[Value]) -> Block {
    let (dominators, loops) = (f.dominators(), f.loops());
    let is_costly = |&block: &Block| loops.block_depth(block) > 0 || f.insts(block).any(|i| f.callee(i).is_some());
    let common = f.blocks().filter(is_costly).fold(f.home(calls[0]), |a, b| dominators.common_dominator(a, b));
    dominators.ancestors(common).find(|&block| loops.block_depth(block) == 0).unwrap_or(f.entry())
}

fn add_lookup(f: &mut Function, (original, copy): (FuncId, FuncId), calls: &[Value], plan: &Plan, storage: Storage) {
    let head = lookup_block(f, calls);
    let rest = f.split_block(f.first_non_phi(head));
    let miss = Continuation::copy(f, &blocks_from(f, rest), Default::default());
    let [give_up, probe, hit] = [(); 3].map(|()| f.add_block());
    let (credit_at, params, ty) = (f.global(storage.credit), f.params().to_vec(), f.ret);
    let accumulator = plan.accumulator.map(|at| params[at]);

    let depth = f.add_param(Type::I32);
    for call in self_calls(f, copy) {
        let deeper = Builder::before(f, call).add_const(depth, 1);
        f.set_args(call, &[f.args(call), &[deeper]].concat());
    }

    let mut b = Builder::at_end(f, head);
    let credit = b.load(Type::I32, credit_at);
    let (is_spent, is_deep) = (b.cmp_const(Cond::Lt, credit, 0), b.cmp_const(Cond::Gt, depth, MAX_DEPTH));
    let is_spent = b.or(is_spent, is_deep);
    f.set_branch(head, is_spent, give_up, probe);
    f.hints_mut(head).odds = Some(5);
    let result = Builder::at_end(f, give_up).call(Callee::Func(original), ty, &params);
    f.set_return(give_up, Some(result));

    let mut b = Builder::at_end(f, probe);
    let (identity, entry) = storage.locate(&mut b, plan);
    let word = |b: &mut Builder, at: usize| b.offset(entry, 4 * at as i64);
    let mut difference = b.f.int(0);
    for (at, &expected) in identity.iter().enumerate() {
        let address = word(&mut b, at);
        let found = b.load(Type::I32, address);
        let differs = b.xor(found, expected);
        difference = b.or(differs, difference);
    }
    let is_hit = b.cmp_const(Cond::Eq, difference, 0);
    f.set_branch(probe, is_hit, hit, miss.blocks[0]);

    let mut b = Builder::at_end(f, hit);
    let (credit, cap) = (b.add_const(credit, CREDIT_PER_HIT), b.f.int(MAX_CREDIT));
    let credit = b.binary(Op::Min, credit, cap);
    b.store(credit, credit_at);
    let address = word(&mut b, identity.len());
    let stored = b.load(ty, address);
    let result = accumulator.map_or(stored, |accumulator| b.add(stored, accumulator));
    f.set_return(hit, Some(result));

    // The whole entry is written only now, as the calls in between may have used it for other keys.
    let mut b = Builder::at_end(f, miss.end);
    let result = miss.result.expect("a memoized function has a result");
    let stored = accumulator.map_or(result, |accumulator| b.sub(result, accumulator));
    for (at, value) in identity.into_iter().chain([stored]).enumerate() {
        let address = word(&mut b, at);
        b.store(value, address);
    }
    let credit = b.load(Type::I32, credit_at);
    let credit = b.add_const(credit, -1);
    b.store(credit, credit_at);
    f.set_return(miss.end, Some(result));
    f.remove_unreachable_blocks();
}

fn redirect_callers(module: &mut Module, effects: &Effects, (id, copy): (FuncId, FuncId), plan: &Plan, to: Storage) {
    let sites: Vec<_> = effects.calls.call_sites(id).iter().copied().filter(|site| site.0 != id).collect();
    if plan.has_context {
        let reaching = functions_reaching(effects, id);
        for &(caller, call) in &sites {
            let f = &mut module.functions[caller.index()];
            let memory = Memory::new(f, caller, effects, &module.globals);
            let start = start_of_context(f, &memory, call, plan, &reaching);
            to.advance_epoch(&mut Builder::before(f, start));
        }
    } else {
        for f in &mut module.functions {
            let is_timer = |&inst: &Value| matches!(f.callee(inst), Some(Callee::Lib(lib)) if lib.is_timer());
            for timer in f.all_insts().filter(is_timer).collect::<Vec<_>>() {
                to.advance_epoch(&mut Builder::before(f, timer));
            }
        }
    }
    for (caller, call) in sites {
        let (top, f) = (module[caller].int(0), &mut module[caller]);
        f.rewrite(call, Op::Call(Callee::Func(copy)), &[f.args(call), &[top]].concat());
    }
}

/// The function, and all from which a chain of calls leads to it.
fn functions_reaching(effects: &Effects, id: FuncId) -> FxHashSet<FuncId> {
    let mut reaching = FxHashSet::default();
    let mut work = vec![id];
    while let Some(callee) = work.pop() {
        if reaching.insert(callee) {
            work.extend(effects.calls.call_sites(callee).iter().map(|site| site.0));
        }
    }
    reaching
}

/// The instruction ahead of which the epoch must advance: the call, or the entry of the widest loop around it in
/// which its context stays the same and nothing else uses the table.
fn start_of_context(
    f: &mut Function,
    memory: &Memory,
    call: Value,
    plan: &Plan,
    reaching: &FxHashSet<FuncId>,
) -> Value {
    let loops = Loop::all(f);
    let shares_table =
        |inst| inst != call && matches!(f.callee(inst), Some(Callee::Func(id)) if reaching.contains(&id));
    let keeps_context = |lp: &&Loop| {
        plan.context.iter().all(|&at| lp.is_invariant(f, f.arg(call, at)))
            && !lp.insts(f).any(shares_table)
            && is_undisturbed(f, memory, lp, &[call])
    };
    let widest = loops.iter().filter(|lp| lp.contains(f.home(call))).take_while(keeps_context).last();
    widest.map_or(call, |lp| f.terminator(lp.preheader(f)))
}
