//! Keeps a word of memory in a register across a loop, after Cooper and Lu, "Register Promotion in C Programs".
//!
//! ```text
//! loop { ... *p ...; *p = x }      =>      r = *p;  loop { ... r ...; r = x }  *p = r
//! ```
//!
//! That is right if no rival touches the word, and if it may be accessed even where the loop would not have.

use sysyc_ir::{Builder, Function, Op, Value};

use crate::analysis::{Alias, Location, Memory};
use crate::edit::Variable;
use crate::loops::Loop;

/// Each word is compared with every access.
const MAX_ACCESSES: usize = 300;

/// A place at a fixed address that a loop accesses.
pub struct Word {
    /// A store to it, or else a load, whose pointer is invariant.
    pub model: Value,
    pub place: Location,
    /// Its loads and stores, in the order of the loop's blocks.
    pub accesses: Vec<Value>,
    /// The other instructions that may conflict with those.
    pub rivals: Vec<Value>,
}

impl Word {
    pub fn all(f: &Function, memory: &Memory, lp: &Loop) -> Vec<Word> {
        let touching = lp.insts(f).filter(|&inst| f.access(inst).is_some() || f.callee(inst).is_some());
        let all: Vec<(Value, Option<Location>)> = touching.map(|inst| (inst, memory.location(f, inst))).collect();
        if all.len() > MAX_ACCESSES || all.iter().any(|&(inst, _)| memory.is_timer(f, inst)) {
            return Vec::new();
        }
        let mut words: Vec<Word> = Vec::new();
        for (model, place) in [Op::Store, Op::Load].iter().flat_map(|&op| all.iter().filter(move |it| f.op(it.0) == op))
        {
            let ((pointer, ty), Some(place)) = (f.access(*model).expect("a load or store"), place) else { continue };
            if !lp.is_invariant(f, pointer) || words.iter().any(|word| word.accesses.contains(model)) {
                continue;
            }
            let mut word = Word { model: *model, place: place.clone(), accesses: Vec::new(), rivals: Vec::new() };
            for (inst, other) in &all {
                match other.as_ref().map(|other| memory.alias(f, place, other)) {
                    Some(Alias::Must) if f.access(*inst).is_some_and(|it| it.1 == ty) => word.accesses.push(*inst),
                    Some(Alias::No) => {}
                    None if !memory.may_read(f, *inst, place.root) && !memory.may_write(f, *inst, place.root) => {}
                    _ => word.rivals.push(*inst),
                }
            }
            if !word.is_written(f) {
                word.rivals.retain(|&rival| f.op(rival) != Op::Load);
            }
            words.push(word);
        }
        // Not even its own value may be written back to a constant.
        let is_stored = |&inst: &Value| f.op(inst) == Op::Store && lp.runs_before_any_exit(f.home(inst));
        words.retain(|it| {
            !it.is_written(f) || it.accesses.iter().any(is_stored) || !memory.may_be_read_only(f, it.place.root)
        });
        words
    }

    pub fn is_written(&self, f: &Function) -> bool {
        self.accesses.iter().any(|&inst| f.op(inst) == Op::Store)
    }

    /// `pointer` is available in the preheader, and safe to follow there.
    pub fn promote(&self, f: &mut Function, lp: &Loop, pointer: Value) {
        let (ty, preheader) = (f.access(self.model).expect("a load or store").1, lp.preheader(f));
        let mut variable = Variable::new(ty);
        variable.define(preheader, Builder::at_end(f, preheader).load(ty, pointer));
        // Each exit stores what it would have loaded, and that load is rewritten with the rest.
        let mut accesses = self.accesses.clone();
        for exit in if self.is_written(f) { lp.landings() } else { Vec::new() } {
            let start = f.first_non_phi(exit);
            let b = &mut Builder::before(f, start);
            accesses.push(b.load(ty, pointer));
            b.store(accesses[accesses.len() - 1], pointer);
        }
        variable.replace_accesses(f, &accesses);
    }
}
