//! Copies blocks, for inlining, unrolling, versioning and threading. A region is captured once and can then be
//! pasted any number of times, into any function, whatever has happened to the original meanwhile.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Block, BlockHints, Builder, Function, Op, Type, Value, Variables};

struct Inst {
    value: Value,
    op: Op,
    ty: Type,
    line: u32,
    args: Args,
    variables: Variables,
    range: Option<(i32, i32)>,
}

struct Captured {
    block: Block,
    hints: BlockHints,
    insts: Vec<Inst>,
    /// For a switch, the target of each case.
    targets: Vec<Block>,
    /// What the phis of each successor take from this block, as (phi, value).
    passed: Vec<(Value, Value)>,
}

pub struct Region {
    blocks: Vec<Captured>,
}

/// From originals to their copies. Whatever was not copied maps to itself.
#[derive(Clone, Default)]
pub struct Mapping {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    pub fn of(stand_ins: impl IntoIterator<Item = (Value, Value)>) -> Mapping {
        Mapping { values: stand_ins.into_iter().collect(), blocks: FxHashMap::default() }
    }
    pub fn value(&self, original: Value) -> Value {
        *self.values.get(&original).unwrap_or(&original)
    }

    /// Computes a copy of an instruction from the copies of its operands, and notes it.
    pub fn emit(&mut self, b: &mut Builder, inst: Value) {
        let args: Args = b.f.args(inst).iter().map(|&arg| self.value(arg)).collect();
        self.values.insert(inst, b.emit(b.f.op(inst), b.f.ty(inst), &args));
    }

    pub fn block(&self, original: Block) -> Block {
        *self.blocks.get(&original).unwrap_or(&original)
    }
}

impl Region {
    /// `blocks` must list each definition before its uses, phis aside, as a loop's blocks do.
    pub fn capture(f: &Function, blocks: &[Block]) -> Region {
        let inst = |value| Inst {
            value,
            op: f.op(value),
            ty: f.ty(value),
            line: f.line(value),
            args: f.args(value).into(),
            variables: f.variables(value).into(),
            range: f.known_range(value),
        };
        let capture = |&block: &Block| {
            let succs = f.succs(block);
            let targets = match f.op(f.terminator(block)) {
                Op::Switch(table) => f.switch_table(table).iter().map(|&at| succs[at as usize]).collect(),
                _ => succs.to_vec(),
            };
            let passed = succs.iter().flat_map(|&succ| f.phis(succ)).map(|phi| (phi, f.incoming(phi, block))).collect();
            Captured { block, hints: f.hints(block), insts: f.insts(block).map(inst).collect(), targets, passed }
        };
        Region { blocks: blocks.iter().map(capture).collect() }
    }

    /// Adds a copy that nothing leads to yet; a phi gets operands only for the edges inside the region. Edges that
    /// leave the region go to the same blocks as the original's, whose phis get the copied values.
    ///
    /// `values` gives stand-ins: for values from outside, and for phis, which are then not copied.
    pub fn paste(&self, f: &mut Function, values: FxHashMap<Value, Value>) -> Mapping {
        let replaced: FxHashSet<Value> = values.keys().copied().collect();
        let mut copy = Mapping { values, blocks: self.blocks.iter().map(|old| (old.block, f.add_block())).collect() };
        for old in &self.blocks {
            let block = copy.block(old.block);
            for inst in old.insts.iter().filter(|inst| !inst.op.is_terminator() && !replaced.contains(&inst.value)) {
                let args: Args = inst.args.iter().filter(|_| inst.op != Op::Phi).map(|&arg| copy.value(arg)).collect();
                f.current_line = inst.line;
                let pasted = f.append(block, inst.op, inst.ty, &args);
                f.add_variables(pasted, &inst.variables);
                f.set_known_range(pasted, inst.range);
                copy.values.insert(inst.value, pasted);
            }
        }
        for old in &self.blocks {
            let (block, last) = (copy.block(old.block), &old.insts[old.insts.len() - 1]);
            let args: Args = last.args.iter().map(|&arg| copy.value(arg)).collect();
            let targets: Vec<Block> = old.targets.iter().map(|&target| copy.block(target)).collect();
            f.current_line = last.line;
            match last.op {
                Op::Switch(_) => f.set_switch(block, args[0], &targets),
                op => f.set_terminator(block, op, &args, &targets),
            }
            *f.hints_mut(block) = old.hints;
            for &(phi, value) in old.passed.iter().filter(|(phi, _)| !replaced.contains(phi)) {
                f.set_incoming(copy.value(phi), block, copy.value(value));
            }
        }
        copy
    }
}
