//! Runs branches and loops for all lanes at once, as Karrenberg and Hack's whole-function vectorization does. Every
//! block runs, and a mask tells for which lanes it counts. A loop turns until no lane is left in it, and keeps for each
//! lane what it had when it left. The code must have no effects.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Block, Builder, Function, Type, Value};

use crate::edit::{any_lane, splat, vector_type, widen};
use crate::loops::Loop;

/// One vector for each part.
type Wide = Vec<Value>;

pub struct Masked<'a> {
    /// Where invariants are put in vectors, and the block that is being written.
    entry: Block,
    current: Block,
    parts: usize,
    wanted: &'a FxHashSet<Value>,
    vectors: FxHashMap<Value, Wide>,
    /// The lanes that take each edge.
    edges: FxHashMap<(Block, Block), Wide>,
    /// What a phi gets along an edge that leaves a loop.
    kept: FxHashMap<(Value, Block), Wide>,
}

impl<'a> Masked<'a> {
    pub fn new(entry: Block, current: Block, parts: usize, wanted: &'a FxHashSet<Value>) -> Self {
        let (vectors, edges, kept) = Default::default();
        Masked { entry, current, parts, wanted, vectors, edges, kept }
    }

    pub fn define(&mut self, value: Value, vectors: Wide) {
        self.vectors.insert(value, vectors);
    }

    pub fn vectors(&self, value: Value) -> &[Value] {
        &self.vectors[&value]
    }

    /// Runs the first `blocks` of `lp`, and the phis of the block `then`. Returns the block in which the code ends.
    pub fn run(&mut self, f: &mut Function, lp: &Loop, inner: &[&Loop], blocks: &[Block], then: Block) -> Block {
        for &block in blocks {
            match inner.iter().find(|inner| inner.contains(block)) {
                Some(inner) if inner.header == block => self.inner_loop(f, inner),
                Some(_) => {}
                None => {
                    let mask = lp.always_runs(block).then(|| vec![f.constant(Type::V4I32, -1); self.parts]);
                    self.block(f, block, mask);
                }
            }
        }
        self.join(f, then);
        self.current
    }

    fn operand(&mut self, f: &mut Function, value: Value) -> Wide {
        let (entry, parts) = (self.entry, self.parts);
        self.vectors.entry(value).or_insert_with(|| vec![splat(&mut Builder::at_end(f, entry), value); parts]).clone()
    }

    fn each(&self, f: &mut Function, mut emit: impl FnMut(&mut Builder, usize) -> Value) -> Wide {
        (0..self.parts).map(|part| emit(&mut Builder::at_end(f, self.current), part)).collect()
    }

    fn pending(&self, insts: impl Iterator<Item = Value>) -> Vec<Value> {
        insts.filter(|inst| self.wanted.contains(inst) && !self.vectors.contains_key(inst)).collect()
    }

    /// Turns the block's phis into selects.
    fn join(&mut self, f: &mut Function, block: Block) {
        for phi in self.pending(f.phis(block)) {
            let mut merged: Option<Wide> = None;
            for pred in f.preds(block).to_vec() {
                let passed =
                    self.kept.get(&(phi, pred)).cloned().unwrap_or_else(|| self.operand(f, f.incoming(phi, pred)));
                let edge = &self.edges[&(pred, block)];
                merged = Some(match merged {
                    Some(others) => self.each(f, |b, part| b.select(edge[part], passed[part], others[part])),
                    None => passed,
                });
            }
            self.vectors.extend(merged.map(|merged| (phi, merged)));
        }
    }

    /// Without a `mask`, the block runs for the lanes that its edges bring.
    fn block(&mut self, f: &mut Function, block: Block, mask: Option<Wide>) {
        self.join(f, block);
        let mask = mask.unwrap_or_else(|| {
            let edges: Vec<&Wide> = f.preds(block).iter().map(|&pred| &self.edges[&(pred, block)]).collect();
            self.each(f, |b, part| edges[1..].iter().fold(edges[0][part], |any, edge| b.or(any, edge[part])))
        });
        for inst in self.pending(f.body(block)) {
            f.current_line = f.line(inst);
            let operands: Vec<Wide> = Args::from(f.args(inst)).into_iter().map(|arg| self.operand(f, arg)).collect();
            let result =
                self.each(f, |b, part| widen(b, &[inst], &operands.iter().map(|wide| wide[part]).collect::<Args>()));
            result.iter().for_each(|&vector| f.copy_variables(inst, vector));
            self.vectors.insert(inst, result);
        }
        let Some((condition, if_true, if_false)) = f.branch(block) else {
            self.edges.insert((block, f.succs(block)[0]), mask);
            return;
        };
        let holds = self.operand(f, condition);
        let fails = self.each(f, |b, part| b.not(holds[part]));
        for (target, condition) in [(if_true, holds), (if_false, fails)] {
            self.edges.insert((block, target), self.each(f, |b, part| b.and(mask[part], condition[part])));
        }
    }

    fn inner_loop(&mut self, f: &mut Function, lp: &Loop) {
        let (header, after, phis) = (f.add_block(), f.add_block(), self.pending(f.phis(lp.header)));
        f.set_jump(self.current, header);
        self.current = header;
        let start = |f: &mut Function, initial: &[Value]| -> Wide {
            initial.iter().map(|&vector| f.add_phi_with(header, f.ty(vector), &[vector])).collect()
        };
        for &phi in &phis {
            let initial = self.operand(f, lp.initial(f, phi));
            self.vectors.insert(phi, start(f, &initial));
        }
        let inside = start(f, &self.edges[&(lp.preheader(f), lp.header)]);
        for &block in lp.blocks() {
            self.block(f, block, (block == lp.header).then(|| inside.clone()));
        }

        let staying = self.edges[&(lp.latch, lp.header)].clone();
        let mut carried = vec![(inside, staying.clone())];
        carried.extend(phis.into_iter().map(|phi| (self.operand(f, phi), self.operand(f, lp.next(f, phi)))));
        for &(from, to) in &lp.exits {
            let leaving = self.edges[&(from, to)].clone();
            let mut keep = |this: &Self, f: &mut Function, ty: Type, now: &[Value]| {
                let zeros = vec![f.constant(ty, 0); this.parts];
                let before = start(f, &zeros);
                let kept = this.each(f, |b, part| b.select(leaving[part], now[part], before[part]));
                carried.push((before, kept.clone()));
                kept
            };
            self.edges.insert((from, to), keep(self, f, Type::V4I32, &leaving));
            for phi in self.pending(f.phis(to)) {
                let (now, ty) = (self.operand(f, f.incoming(phi, from)), vector_type(f.ty(phi)).expect("a wanted phi"));
                self.kept.insert((phi, from), keep(self, f, ty, &now));
            }
        }
        let goes_on = any_lane(&mut Builder::at_end(f, header), &staying);
        f.set_branch(header, goes_on, header, after);
        for (phi, next) in carried.into_iter().flat_map(|(phis, next)| phis.into_iter().zip(next)) {
            f.set_incoming(phi, header, next);
        }
        self.current = after;
    }
}
