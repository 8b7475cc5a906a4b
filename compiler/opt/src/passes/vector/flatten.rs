//! Makes the `Body` of a loop. Every access of it runs in every iteration, so a conditional one must be made harmless:
//!
//! - if the iteration is sure to touch the same word anyway, or checks show that the word lies inside an object and
//!   is not the other core's, a load just runs, and a store writes back the old value where its condition is false;
//! - otherwise the access goes to a spare word where its condition is false.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Block, Function, Op, Type, Value};

use super::body::Body;
use crate::Refusal;
use crate::analysis::{Address, Alias, Location, Memory};
use crate::loops::{Condition, Evolution, Loop, Predicates, covers, is_stream_safe};

/// A load or store of the loop.
struct Place {
    inst: Value,
    location: Location,
    /// Equal for accesses whose pointers are equal even in the iterations that skip them.
    word: Address,
}

/// What a word holds at the end of the block so far.
struct Content {
    access: usize,
    value: Value,
    /// The store that put it there, while nothing may have read it.
    unread_store: Option<Value>,
}

struct Flattener<'a, 'm> {
    body: Body<'a>,
    memory: &'m Memory<'m>,
    code: Predicates<'a>,
    accesses: Vec<Place>,
    contents: Vec<Content>,
    spare_word: Option<Value>,
}

pub fn flatten<'a>(f: &mut Function, lp: &'a Loop, memory: &Memory, block: Block) -> Result<Body<'a>, Refusal> {
    let evolution = Evolution::new(f, lp);
    let step = |inst| match f.ty(inst) {
        Type::I32 => Some((inst, evolution.step(f, inst)?)),
        Type::Ptr => Some((inst, evolution.pointer_step(f, inst)?)),
        _ => None,
    };
    let (origins, roots, steps) = (FxHashMap::default(), FxHashMap::default(), lp.insts(f).filter_map(step).collect());
    let body = Body { lp, block, origins, steps, roots, contested: Vec::new(), exit: None, guard: Condition::ALWAYS };
    let access = |inst| {
        let (pointer, _) = f.access(inst)?;
        let exact = Address { base: pointer, words: Default::default() };
        let word = body.stream(f, pointer).map_or(exact, |stream| stream.address);
        Some(Place { inst, location: memory.location(f, inst)?, word })
    };
    let accesses = lp.insts(f).filter_map(access).collect();
    let code = Predicates::new(f, lp, block);
    Flattener { body, memory, code, accesses, contents: Vec::new(), spare_word: None }.run(f)
}

impl<'a> Flattener<'a, '_> {
    fn run(mut self, f: &mut Function) -> Result<Body<'a>, Refusal> {
        let lp = self.body.lp;
        let is_copied = |inst: &Value| !self.body.steps.contains_key(inst) && !f.op(*inst).is_terminator();
        let mut accesses_seen = 0;
        for inst in lp.insts(f).filter(is_copied).collect::<Vec<_>>() {
            f.current_line = f.line(inst);
            let copy = match f.op(inst) {
                _ if lp.carries(f, inst) => {
                    let phi = f.append(self.body.block, Op::Phi, f.ty(inst), &[]);
                    self.body.origins.insert(phi, inst);
                    phi
                }
                Op::Phi => self.code.merge(f, inst, None),
                Op::Load | Op::Store => {
                    accesses_seen += 1;
                    self.access(f, accesses_seen - 1)?
                }
                op => {
                    let args: Args = f.args(inst).iter().map(|&arg| self.code.copy_of(arg)).collect();
                    self.code.emit(f, op, f.ty(inst), &args)
                }
            };
            f.copy_variables(inst, copy);
            self.code.copies.insert(inst, copy);
        }
        f.current_line = lp.line(f);
        for phi in f.phi_list(self.body.block) {
            f.set_args(phi, &[self.code.copy_of(lp.next(f, self.body.origins[&phi]))]);
        }
        let early_exits = lp.exits.iter().filter(|&&(from, _)| from != lp.latch);
        let leaves = early_exits.map(|&(from, to)| self.code.leaves_by(f, from, to)).collect();
        self.body.exit = self.code.any(f, leaves);
        self.body.remove_dead_code(f);
        Ok(self.body)
    }

    fn access(&mut self, f: &mut Function, at: usize) -> Result<Value, Refusal> {
        let inst = self.accesses[at].inst;
        let (pointer, ty) = f.access(inst).expect("a load or store");
        let (pointer, runs) = (self.code.copy_of(pointer), self.code.runs(f, f.home(inst)));
        let stored = (f.op(inst) == Op::Store).then(|| self.code.copy_of(f.arg(inst, 0)));
        let is_plain_store = stored.is_some() && (f.as_const(runs) == Some(1) || self.is_overwritten_if_skipped(f, at));
        let (place, is_certain) = (&self.accesses[at].location, self.every_path_has(f, at, |_| true));
        let is_allowed = stored.is_none() || is_plain_store || !self.memory.may_be_read_only(f, place.root);
        let is_inside = is_plain_store || (is_certain && self.body.lp.exits.len() == 1);
        let is_harmless = is_allowed && (is_inside || self.check_safety(f, place.root, pointer));
        match stored {
            None if is_harmless => Ok(self.load(f, at, ty, pointer)),
            Some(value) if is_plain_store => Ok(self.store(f, at, value, pointer)),
            Some(value) if is_harmless => {
                let old = self.load(f, at, ty, pointer);
                let blended = self.code.select(f, runs, value, old);
                Ok(self.store(f, at, blended, pointer))
            }
            _ if self.body.lp.exits.len() > 1 => Err("reading ahead of an early exit may leave an array"),
            _ => {
                let spare = *self.spare_word.get_or_insert_with(|| f.add_slot(1));
                let pointer = self.code.select(f, runs, pointer, spare);
                Ok(self.emit_access(f, at, ty, stored, pointer))
            }
        }
    }

    /// Adds the checks that make an access through the pointer safe in every iteration, if there are such.
    fn check_safety(&mut self, f: &mut Function, root: Option<Value>, pointer: Value) -> bool {
        let Some(stream) = self.body.stream(f, pointer) else { return false };
        let is_safe = is_stream_safe(f, self.memory, root, stream);
        (!is_safe.is_never()).then(|| self.body.guard.require(is_safe)).is_some()
    }

    /// Whether a store may just run, since every path stores to its word here or later, and nothing reads it between.
    fn is_overwritten_if_skipped(&self, f: &Function, at: usize) -> bool {
        let reads_word = |other: usize| f.op(self.accesses[other].inst) == Op::Load && self.overlap(f, at, other);
        !(at..self.accesses.len()).any(reads_word)
            && self.every_path_has(f, at, |other| other >= at && f.op(self.accesses[other].inst) == Op::Store)
    }

    /// Whether every iteration makes one of the `wanted` accesses to the word.
    fn every_path_has(&self, f: &Function, at: usize, wanted: impl Fn(usize) -> bool) -> bool {
        let same = (0..self.accesses.len()).filter(|&other| self.is_same_word(at, other) && wanted(other));
        let blocks: Vec<Block> = same.map(|other| f.home(self.accesses[other].inst)).collect();
        covers(f, self.body.lp, self.body.lp.header, &blocks)
    }

    fn is_same_word(&self, a: usize, b: usize) -> bool {
        self.accesses[a].word == self.accesses[b].word
    }

    fn overlap(&self, f: &Function, a: usize, b: usize) -> bool {
        self.memory.alias(f, &self.accesses[a].location, &self.accesses[b].location) != Alias::No
    }

    fn content(&self, at: usize) -> Option<&Content> {
        self.contents.iter().find(|content| self.is_same_word(at, content.access))
    }

    fn load(&mut self, f: &mut Function, at: usize, ty: Type, pointer: Value) -> Value {
        if let Some(content) = self.content(at).filter(|content| f.ty(content.value) == ty) {
            return content.value;
        }
        let value = self.emit_access(f, at, ty, None, pointer);
        self.contents.push(Content { access: at, value, unread_store: None });
        value
    }

    fn store(&mut self, f: &mut Function, at: usize, value: Value, pointer: Value) -> Value {
        if let Some(overwritten) = self.content(at).and_then(|content| content.unread_store) {
            f.remove(overwritten);
        }
        let store = self.emit_access(f, at, f.ty(value), Some(value), pointer);
        self.contents.push(Content { access: at, value, unread_store: Some(store) });
        store
    }

    fn emit_access(&mut self, f: &mut Function, at: usize, ty: Type, stored: Option<Value>, pointer: Value) -> Value {
        let mut contents = std::mem::take(&mut self.contents);
        contents.retain_mut(|content| {
            let overlaps = self.overlap(f, at, content.access);
            content.unread_store.take_if(|_| overlaps);
            !overlaps || stored.is_none()
        });
        self.contents = contents;
        let inst = match stored {
            Some(value) => f.append(self.body.block, Op::Store, Type::Void, &[value, pointer]),
            None => f.append(self.body.block, Op::Load, ty, &[pointer]),
        };
        let root = self.accesses[at].location.root;
        self.body.roots.insert(inst, root);
        self.body.contested.extend(self.memory.is_contested(f, root).then_some(inst));
        inst
    }
}
