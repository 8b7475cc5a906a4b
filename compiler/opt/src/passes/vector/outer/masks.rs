//! Runs branches and loops for all lanes at once, as Karrenberg and Hack's whole-function vectorization does. Every
//! block runs, and a mask tells for which lanes it counts. A loop turns until no lane is left in it, and keeps for each
//! lane what it had when it left.
//!
//! The body of an `if` that holds a loop is skipped when no lane wants it (Shin, Hall and Chame).
//!
//! A lane that is masked off computes nonsense, which does no harm: arithmetic cannot trap, its loads go to a spare
//! word, and it keeps no loop going.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Function, Op, Type, Value};

use super::lanes::{Wide, Width};
use super::slice::{Body, Need, Slice};
use crate::loops::Loop;

/// The lanes that are in the present iteration of a loop, and whether there is one.
struct Inside {
    lanes: Wide,
    is_occupied: Value,
}

pub struct Masked<'a> {
    body: &'a Body<'a>,
    slice: &'a Slice,
    width: Width,
    /// The block that is being written.
    current: Block,
    /// The masks of blocks and edges only mean something for the lanes that are inside their loop.
    known: FxHashMap<Need, Wide>,
    /// Where to leave what the iterations will need.
    buffers: &'a FxHashMap<Need, Value>,
    spare: Option<Value>,
}

impl<'a> Masked<'a> {
    pub fn new(
        body: &'a Body<'a>,
        slice: &'a Slice,
        width: Width,
        block: Block,
        buffers: &'a FxHashMap<Need, Value>,
    ) -> Self {
        Masked { body, slice, width, current: block, known: FxHashMap::default(), buffers, spare: None }
    }

    /// Writes the slice, given the outer loop's phis. Returns the block in which it ends.
    pub fn run(mut self, f: &mut Function, phis: Vec<(Value, Wide)>) -> Block {
        self.known.extend(phis.into_iter().map(|(phi, wide)| (Need::Value(phi), wide)));
        let (lp, always) = (self.body.lp, f.bool(true));
        if self.slice.values(lp.insts(f)).any(|inst| f.op(inst) == Op::Load) {
            let (spare, zero) = (f.add_slot(1), f.int(0));
            self.builder(f).store(zero, spare);
            self.spare = Some(spare);
        }
        self.blocks(f, lp, lp.blocks(), &Inside { lanes: Wide::uniform(f, always), is_occupied: always });
        self.current
    }

    /// Once a loop has been written, this gives what each lane had when it left.
    fn get(&self, f: &Function, need: Need) -> Wide {
        match need {
            Need::Value(value) if self.body.lp.is_invariant(f, value) => Wide::uniform(f, value),
            _ => self.known[&need].clone(),
        }
    }

    fn builder<'f>(&self, f: &'f mut Function) -> Builder<'f> {
        Builder::at_end(f, self.current)
    }

    fn emit(&self, f: &mut Function, op: Op, ty: Type, operands: &[Wide]) -> Wide {
        self.width.emit(&mut self.builder(f), op, ty, operands)
    }

    /// Among scalar lanes, floats are chosen by their bits, as a machine may need a branch to choose a float.
    fn as_selectable(&self, f: &mut Function, wide: Wide) -> Wide {
        if wide.ty == Type::F32 && !self.width.is_vector { self.emit(f, Op::Bitcast, Type::I32, &[wide]) } else { wide }
    }

    fn as_type(&self, f: &mut Function, wide: Wide, ty: Type) -> Wide {
        if wide.ty == ty { wide } else { self.emit(f, Op::Bitcast, ty, &[wide]) }
    }

    fn select(&self, f: &mut Function, mask: Wide, if_true: Wide, if_false: Wide) -> Wide {
        let ty = if_true.ty;
        let (if_true, if_false) = (self.as_selectable(f, if_true), self.as_selectable(f, if_false));
        let chosen = self.emit(f, Op::Select, if_true.ty, &[mask, if_true, if_false]);
        self.as_type(f, chosen, ty)
    }

    /// Writes some of a loop's blocks, and the loops among them.
    fn blocks(&mut self, f: &mut Function, lp: &Loop, mut blocks: &[Block], inside: &Inside) {
        while let Some(&block) = blocks.first() {
            let holder = self.body.loop_of(block);
            let written = if holder.id == lp.id {
                self.block(f, block, inside);
                1 + self.skip_if_unwanted(f, block, inside)
            } else {
                if self.slice.has(Need::Loop(block)) {
                    self.inner_loop(f, holder, inside);
                }
                holder.blocks().len()
            };
            blocks = &blocks[written..];
        }
    }

    /// Writes the blocks that `fork` guards behind a real branch, if they hold a loop. Returns how many it wrote.
    fn skip_if_unwanted(&mut self, f: &mut Function, fork: Block, inside: &Inside) -> usize {
        let has_loop = |blocks: &[Block]| blocks.iter().any(|&block| self.slice.has(Need::Loop(block)));
        let Some((guarded, join)) = self.body.guarded_by(f, fork).filter(|it| has_loop(it.0)) else { return 0 };
        let (edge, head, b) = (self.get(f, Need::Edge(fork, guarded[0])), self.current, &mut self.builder(f));
        let wanting = self.width.and(b, &inside.lanes, &edge);
        let is_wanted = self.width.any(b, &wanting);
        let (wanted, after) = (f.add_block(), f.add_block());
        f.set_branch(head, is_wanted, wanted, after);
        self.current = wanted;
        self.blocks(f, self.body.loop_of(fork), guarded, inside);
        f.set_jump(self.current, after);
        for phi in self.slice.values(f.phis(join)).collect::<Vec<_>>() {
            let (skipped, run) = (self.get(f, Need::Value(f.incoming(phi, fork))), self.join(f, phi));
            let skipped = self.width.spread(&mut Builder::at_end(f, head), &skipped);
            let run = self.width.spread(&mut self.builder(f), &run);
            let merge = |(&skipped, &run): (&Value, &Value)| f.add_phi_with(after, f.ty(run), &[skipped, run]);
            let parts = skipped.parts.iter().zip(&run.parts).map(merge).collect();
            self.known.insert(Need::Value(phi), Wide { ty: run.ty, parts });
        }
        self.current = after;
        guarded.len()
    }

    fn block(&mut self, f: &mut Function, block: Block, inside: &Inside) {
        if self.slice.has(Need::Mask(block)) {
            let mask = self.mask(f, block);
            self.known.insert(Need::Mask(block), mask);
        }
        // The phis of a header, and those after a skip, are known already.
        let is_pending = |&inst: &Value| !self.known.contains_key(&Need::Value(inst));
        for inst in self.slice.values(f.insts(block)).filter(is_pending).collect::<Vec<_>>() {
            f.current_line = f.line(inst);
            let operands: Vec<Wide> = f.args(inst).iter().map(|&arg| self.get(f, Need::Value(arg))).collect();
            let result = match f.op(inst) {
                Op::Phi => self.join(f, inst),
                Op::Load => self.load(f, inst, operands[0].clone(), inside),
                Op::Select => self.select(f, operands[0].clone(), operands[1].clone(), operands[2].clone()),
                _ => self.width.copy(&mut self.builder(f), inst, &operands),
            };
            result.parts.iter().for_each(|&part| f.copy_variables(inst, part));
            self.known.insert(Need::Value(inst), result);
        }
        for need in f.inst_list(block).into_iter().map(Need::Value).chain([Need::Mask(block)]) {
            if let Some(&buffer) = self.buffers.get(&need) {
                self.width.store(&mut self.builder(f), &self.known[&need], buffer);
            }
        }
        for succ in f.succs(block).to_vec().into_iter().filter(|&succ| self.slice.has(Need::Edge(block, succ))) {
            let mut mask = self.get(f, Need::Mask(block));
            if let Some((condition, if_true, _)) = f.branch(block) {
                let (mut taken, always) = (self.get(f, Need::Value(condition)), f.bool(true));
                if succ != if_true {
                    taken = self.emit(f, Op::Xor, Type::I1, &[taken, Wide::uniform(f, always)]);
                }
                mask = self.width.and(&mut self.builder(f), &mask, &taken);
            }
            self.known.insert(Need::Edge(block, succ), mask);
        }
    }

    fn mask(&self, f: &mut Function, block: Block) -> Wide {
        if block == self.body.loop_of(block).header {
            let always = f.bool(true);
            return Wide::uniform(f, always);
        }
        if let Some(twin) = self.body.twin(f, block) {
            return self.get(f, Need::Mask(twin));
        }
        let edges: Vec<Wide> = f.preds(block).iter().map(|&pred| self.get(f, Need::Edge(pred, block))).collect();
        edges.into_iter().reduce(|any, edge| self.emit(f, Op::Or, Type::I1, &[any, edge])).expect("a way in")
    }

    /// Turns a phi into selects.
    fn join(&self, f: &mut Function, phi: Value) -> Wide {
        let (block, mut merged) = (f.home(phi), self.get(f, Need::Value(f.arg(phi, 0))));
        for at in 1..f.preds(block).len() {
            let (edge, passed) = (Need::Edge(f.preds(block)[at], block), Need::Value(f.arg(phi, at)));
            merged = self.select(f, self.get(f, edge), self.get(f, passed), merged);
        }
        merged
    }

    /// Each load that is made is one that the program makes, or is of the spare word.
    fn load(&self, f: &mut Function, load: Value, mut pointer: Wide, inside: &Inside) -> Wide {
        let (mask, ty, b) = (self.get(f, Need::Mask(f.home(load))), f.ty(load), &mut self.builder(f));
        let mut is_made = self.width.and(b, &inside.lanes, &mask);
        if pointer.as_uniform().is_some() {
            let by_any = if mask.is_all(b.f) { inside.is_occupied } else { self.width.any(b, &is_made) };
            is_made = Wide::uniform(b.f, by_any);
        }
        if !is_made.is_all(b.f) {
            let spare = Wide::uniform(b.f, self.spare.expect("a body with loads"));
            pointer = self.width.emit(b, Op::Select, Type::Ptr, &[is_made, pointer, spare]);
        }
        self.width.load(b, ty, pointer)
    }

    fn inner_loop(&mut self, f: &mut Function, lp: &Loop, outside: &Inside) {
        let (width, is_uniform, entry) = (self.width, self.slice.is_uniform(f, lp), self.current);
        let at_entry = self.get(f, Need::Mask(lp.preheader(f)));
        let entering = width.and(&mut self.builder(f), &outside.lanes, &at_entry);
        let is_occupied =
            if at_entry.is_all(f) { outside.is_occupied } else { width.any(&mut self.builder(f), &entering) };

        f.current_line = lp.line(f);
        let header = f.add_block();
        f.set_jump(entry, header);
        f.hints_mut(header).unrolled = true;
        self.current = header;
        let start = |f: &mut Function, initial: &Wide, is_varying: bool| {
            let Wide { ty, parts } =
                if is_varying { width.spread(&mut Builder::at_end(f, entry), initial) } else { initial.clone() };
            Wide { ty, parts: parts.into_iter().map(|part| f.add_phi_with(header, f.ty(part), &[part])).collect() }
        };
        let zero = |f: &mut Function, ty| {
            let zero = f.constant(ty, 0);
            Wide::uniform(f, zero)
        };
        let phis: Vec<Value> = self.slice.values(f.phis(lp.header)).collect();
        for &phi in &phis {
            let is_restarted = self.slice.restarted.contains(&phi);
            let initial = if is_restarted { zero(f, Type::I32) } else { self.get(f, Need::Value(lp.initial(f, phi))) };
            self.known.insert(Need::Value(phi), start(f, &initial, self.slice.is_varying(phi)));
        }
        let inside = Inside { lanes: if is_uniform { entering } else { start(f, &entering, true) }, is_occupied };
        self.blocks(f, lp, lp.blocks(), &inside);

        f.current_line = lp.line(f);
        let state = |value| self.get(f, Need::Value(value));
        let mut carried: Vec<(Wide, Wide)> = phis.iter().map(|&phi| (state(phi), state(lp.next(f, phi)))).collect();
        let turning = self.get(f, Need::Edge(lp.latch, lp.header));
        let goes_on = if is_uniform {
            self.known.insert(Need::Edge(lp.latch, lp.exits[0].1), at_entry);
            let (is_occupied, b) = (Wide::uniform(f, is_occupied), &mut self.builder(f));
            width.and(b, &is_occupied, &turning).as_uniform().expect("a test that is the same in all lanes")
        } else {
            for result in self.results(f, lp) {
                let now = self.get(f, result);
                let (ty, now) = (now.ty, self.as_selectable(f, now));
                let nothing = zero(f, now.ty);
                let before = start(f, &nothing, true);
                let kept = self.select(f, inside.lanes.clone(), now, before.clone());
                carried.push((before, kept.clone()));
                self.known.insert(result, self.as_type(f, kept, ty));
            }
            let staying = width.and(&mut self.builder(f), &inside.lanes, &turning);
            carried.push((inside.lanes, staying.clone()));
            width.any(&mut self.builder(f), &staying)
        };
        let (latch, after) = (self.current, f.add_block());
        f.set_branch(latch, goes_on, header, after);
        for (phis, next) in carried {
            let next = if phis.as_uniform().is_some() { next } else { width.spread(&mut self.builder(f), &next) };
            phis.parts.into_iter().zip(next.parts).for_each(|(phi, next)| f.set_incoming(phi, latch, next));
        }
        self.current = after;
    }

    /// What the code after a loop needs of it: by which edge each lane left, and with what.
    fn results(&self, f: &Function, lp: &Loop) -> Vec<Need> {
        let mut results: Vec<Need> =
            lp.exits.iter().map(|&(from, to)| Need::Edge(from, to)).filter(|&edge| self.slice.has(edge)).collect();
        for (phi, value) in lp.results(f) {
            if self.slice.has(Need::Value(phi)) && !results.contains(&Need::Value(value)) {
                results.push(Need::Value(value));
            }
        }
        results
    }
}
