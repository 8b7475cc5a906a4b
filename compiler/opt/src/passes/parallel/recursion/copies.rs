//! Lets the worker make the second call on copies of the arrays, where the proof falls short in one of two ways.
//!
//! - Loads may stray from the section, as in a scan that only the array's contents end. Each is then tested.
//! - An array is scratch that every call uses from its start. Its copy starts as poison, which no load may find.
//!
//! The first call changes no word of the second's section, and the worker gives up ahead of any other word that it has
//! not stored itself. So until then it computes just what the program would. It changes only its copies, so the main
//! thread sees nothing of it until those are merged after the join. If it gave up, the main thread makes the call.

use sysyc_ir::{Block, Builder, Cond, FuncId, Function, Lib, Module, Op, Type, Value};

use super::proof::{Bounds, MAY_OVERLAP};
use crate::Refusal;
use crate::algebra::Polynomial;
use crate::analysis::{Memory, base_of, subscripts};
use crate::edit::{Tables, Variable, self_calls};
use crate::loops::{NewLoop, Span};
use crate::passes::parallel::private::{
    Failure, POISON_BYTE, Private, check_behind, emit_is_poison, emit_merged, leave_before,
};

/// The most words of a copy. Only those that are used take up memory.
const MAX_WORDS: u32 = 1 << 24;

/// What a proof has shown of the accesses to an array that the function writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Inside,
    LoadsStray,
    /// All lie between word 0 and the word whose number is the size of the section, both included.
    Scratch,
}

/// A global or a parameter.
pub struct Array {
    pub name: Op,
    pub reach: Reach,
    pub element: Type,
}

/// The arrays that get copies, each with its size.
pub struct CopyPlan(Vec<(Array, u32)>);

impl CopyPlan {
    /// `f` has its callees in it.
    pub fn of(module: &Module, f: &Function, memory: &Memory, arrays: Vec<Array>) -> Result<CopyPlan, Refusal> {
        // Without a loop, a call has little more to do for each element than the copies cost.
        let is_plain = f.loops().count() > 0 && arrays.iter().all(|array| has_plain_accesses(f, memory, array));
        let words = |array: &Array| Some(memory.extent(f, root_of(f, array)?)?.min(MAX_WORDS));
        let sizes: Option<Vec<u32>> = arrays.iter().map(words).collect();
        let sizes = sizes.filter(|_| is_plain).ok_or(MAY_OVERLAP)?;
        // There may be counters too, and the word for a failure.
        let others = f.used_leaves().map(|_| 1).chain([1]);
        if !Tables::new(module).has_room(Private::room(sizes.iter().copied().chain(others))) {
            return Err("there is no room for the worker's copies");
        }
        Ok(CopyPlan(arrays.into_iter().zip(sizes).collect()))
    }
}

fn root_of(f: &Function, array: &Array) -> Option<Value> {
    f.used_leaves().chain(f.params().iter().copied()).find(|&leaf| f.op(leaf) == array.name)
}

fn pointer_to(f: &mut Function, array: &Array) -> Value {
    match array.name {
        Op::Param(index) => f.params()[index as usize],
        name => f.leaf(name, Type::Ptr),
    }
}

/// Whether each access has one subscript at most, and each recursive call has the array under the same name.
fn has_plain_accesses(f: &Function, memory: &Memory, array: &Array) -> bool {
    let Some(root) = root_of(f, array) else { return false };
    let is_plain = |(pointer, ty): (Value, Type)| {
        let steps: Vec<_> = subscripts(f, pointer).map(|step| (step.stride, f.ty(step.value))).collect();
        base_of(f, pointer) == root && ty == array.element && matches!(steps[..], [] | [(4, Type::I32)])
    };
    let is_its = |access: &(Value, Type)| memory.may_be_same_object(f, memory.root(f, access.0), Some(root));
    let keeps_name = |call| !matches!(array.name, Op::Param(index) if f.arg(call, index as usize) != root);
    f.all_insts().filter_map(|inst| f.access(inst)).filter(is_its).all(is_plain)
        && self_calls(f, memory.id).into_iter().all(keeps_name)
}

/// The second call's section, as `i32` values.
#[derive(Clone, Copy)]
pub struct Window {
    pub low: Value,
    pub size: Value,
}

pub struct Copies {
    arrays: Vec<(Array, u32, Private)>,
    /// It is never cleared, so the worker gives up once at most.
    pub failure: Failure,
}

impl Copies {
    pub fn add(module: &mut Module, id: FuncId, plan: CopyPlan) -> Copies {
        let mut tables = Tables::new(module);
        let name = format!("{}.copy", module[id].name);
        let mut add = |(array, words)| (array, words, Private::add(&mut tables, &name, words, &[]));
        let arrays = plan.0.into_iter().map(&mut add).collect();
        let failure = Failure::add(&mut tables);
        tables.finish(module);
        Copies { arrays, failure }
    }

    /// What must not be negative for all that the worker may use to lie inside the arrays and their copies.
    pub fn margins(&self, section: &Bounds) -> Vec<Polynomial> {
        let margin = |&(ref array, words, _): &(Array, u32, Private)| {
            let last = if array.reach == Reach::Scratch { section.size() } else { section.high.clone() };
            last.times(-1).plus(i64::from(words) - 1)
        };
        self.arrays.iter().map(margin).collect()
    }

    /// Makes a version of the function `id` work on the copies. It gets the window as two more parameters.
    pub fn adapt(&self, f: &mut Function, id: FuncId) {
        let window = Window { low: f.add_param(Type::I32), size: f.add_param(Type::I32) };
        let (exit, calls) = (self.failure.add_exit(f, f.ret), self_calls(f, id));
        for call in calls {
            let arguments = [f.args(call), &[window.low, window.size]].concat();
            f.rewrite(call, f.op(call), &arguments);
            check_behind(f, call, self.failure, exit);
        }
        let mut scratch_stores = Vec::new();
        for (array, _, table) in &self.arrays {
            let root = pointer_to(f, array);
            let is_its = |&inst: &Value| f.access(inst).is_some_and(|(pointer, _)| base_of(f, pointer) == root);
            for inst in f.all_insts().filter(is_its).collect::<Vec<_>>() {
                // A load may be moved to where it finds a word of the copy that was never filled.
                f.widen_range_to_zero(inst);
                match (array.reach, f.op(inst)) {
                    (Reach::LoadsStray, Op::Load) => leave_before(f, inst, exit, |b| emit_strays(b, inst, window)),
                    (Reach::Scratch, Op::Load) => check_behind(f, inst, self.failure, exit),
                    (Reach::Scratch, _) => scratch_stores.push(inst),
                    _ => {}
                }
            }
            table.replace(f, root);
        }
        if !scratch_stores.is_empty() {
            check_stores(f, &scratch_stores, exit);
        }
    }

    /// For each array: its first usable word, that of its copy, and how many there are.
    fn emit_stretches(&self, b: &mut Builder, window: Window) -> Vec<(&Array, [Value; 3])> {
        let mut stretches = Vec::new();
        for (array, _, table) in &self.arrays {
            let usable = match array.reach {
                Reach::Scratch => Window { low: b.f.int(0), size: b.add_const(window.size, 1) },
                _ => window,
            };
            let [own, copy] = [pointer_to(b.f, array), table.emit_start(b)].map(|it| b.index(it, usable.low, 4));
            stretches.push((array, [own, copy, usable.size]));
        }
        stretches
    }

    /// What the worker does first.
    pub fn emit_fill(&self, b: &mut Builder, window: Window) {
        for (array, [own, copy, size]) in self.emit_stretches(b, window) {
            let (bytes, poison) = (emit_bytes(b, size), b.f.int(POISON_BYTE.into()));
            match array.reach {
                Reach::Scratch => b.call_lib(Lib::Memset, &[copy, poison, bytes]),
                _ => b.call_lib(Lib::Memcpy, &[copy, own, bytes]),
            };
        }
    }

    /// Brings the arrays up to the end of the second call. Returns the block in which that ends.
    pub fn emit_merge(&self, f: &mut Function, mut block: Block, window: Window) -> Block {
        for (array, [own, copy, size]) in self.emit_stretches(&mut Builder::at_end(f, block), window) {
            if array.reach != Reach::Scratch {
                let b = &mut Builder::at_end(f, block);
                let bytes = emit_bytes(b, size);
                b.call_lib(Lib::Memcpy, &[own, copy, bytes]);
                continue;
            }
            let words = Span { start: f.int(0), limit: size, step: 1 };
            let lp = NewLoop::open(f, block, words);
            let b = &mut Builder::at_end(f, lp.body);
            let [own, copy] = [own, copy].map(|start| b.index(start, lp.counter, 4));
            let [old, new] = [own, copy].map(|word| b.load(array.element, word));
            let merged = emit_merged(b, old, new);
            b.store(merged, own);
            lp.close(f, lp.body);
            block = lp.exit;
        }
        block
    }
}

fn emit_strays(b: &mut Builder, load: Value, window: Window) -> Value {
    let subscript = subscripts(b.f, b.f.arg(load, 0)).next().map(|step| step.value);
    let subscript = subscript.unwrap_or_else(|| b.f.int(0));
    let above = b.sub(subscript, window.low);
    b.cmp(Cond::UGe, above, window.size)
}

/// A word that was stored as poison would not be merged. Nothing else goes wrong with it, so it is enough to give up when
/// the call returns. A branch at each store would keep a merge from becoming selects.
fn check_stores(f: &mut Function, stores: &[Value], exit: Block) {
    let mut seen = Variable::new(Type::I32);
    let mut blocks: Vec<Block> = stores.iter().map(|&store| f.home(store)).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let stand_ins: Vec<Value> = blocks.iter().map(|_| f.create(Op::Unset, Type::I32, &[])).collect();
    for (&block, &stand_in) in blocks.iter().zip(&stand_ins) {
        let b = &mut Builder::at_end(f, block);
        let mut so_far = stand_in;
        for store in stores.iter().filter(|&&store| b.f.home(store) == block).collect::<Vec<_>>() {
            let is_poison = emit_is_poison(b, b.f.arg(*store, 0));
            let is_poison = b.zext(is_poison);
            so_far = b.or(so_far, is_poison);
        }
        seen.define(block, so_far);
    }
    for (block, stand_in) in blocks.into_iter().zip(stand_ins) {
        let value = seen.value_at_start(f, block);
        f.replace_uses(stand_in, value);
    }
    let returns = f.blocks().filter(|&block| block != exit && f.op(f.terminator(block)) == Op::Return);
    let tests: Vec<(Block, Value)> = returns
        .collect::<Vec<_>>()
        .into_iter()
        .map(|block| {
            let value = seen.value_at_end(f, block);
            (block, Builder::at_end(f, block).cmp_const(Cond::Ne, value, 0))
        })
        .collect();
    seen.finish(f);
    for (block, has_seen) in tests {
        leave_before(f, f.terminator(block), exit, |_| has_seen);
    }
}

fn emit_bytes(b: &mut Builder, words: Value) -> Value {
    let words = b.sext(words);
    b.mul_const(words, 4)
}
