//! Lets iterations run in step although they share scratch arrays, by giving neighbours copies of their own. This is
//! Feautrier's array expansion, as far as a few lanes need it.
//!
//! ```text
//! for i { for k { c[k] = .. c[k - 1] .. } }      =>      copies[0..4] = c
//!                                                        for i { for k { copies[i % 4][k] = .. copies[i % 4][k - 1] .. } }
//!                                                        c = copies[last i % 4]
//! ```

use std::collections::BTreeSet;

use sysyc_ir::{Block, Builder, Cond, Function, Lib, Op, Type, Value};

use crate::Refusal;
use crate::loops::{Axis, Condition, Draft, Nest, Outlook, Site};

/// No more iterations than this may run in step.
pub const COPIES: usize = 4;
/// Of all arrays together. The copies lie in the frame.
const MAX_WORDS: u32 = 4096;
/// Between two copies, so that they do not fall into the same sets of the cache.
const GAP_WORDS: u32 = 16;
/// The nest must have this many innermost iterations for each word that is to be copied.
const ITERATIONS_PER_WORD: i64 = 4;

/// The arrays, with their words.
pub struct Scratch(Vec<(Value, u32)>);

/// What is left to do once the loop is jammed, since a nest with calls cannot be.
pub struct Copying {
    /// Each array, its words, and its copies.
    arrays: Vec<(Value, u32, Value)>,
    last_lane: Value,
    after: Block,
}

impl Scratch {
    /// Also gives the condition under which the root's iterations are independent once they have copies.
    pub fn find(f: &Function, site: &Site, nest: &Nest, axis: &Axis) -> Option<(Scratch, Condition)> {
        let level = axis.first();
        let shared = nest.stores().filter(|store| !store.words.mentions(level.counter));
        let bases: BTreeSet<Value> = shared.map(|store| store.base).collect();
        let (mut rest, mut holds, mut arrays) = (nest.clone(), Condition::ALWAYS, Vec::new());
        for base in bases {
            // Whole copies go back and forth, so the other core must have nothing to do with the array.
            let is_own = matches!(f.op(base), Op::Global(_) | Op::Slot(_)) && !site.memory.is_contested(f, Some(base));
            arrays.push((base, site.memory.object_words(f, base).filter(|_| is_own)?));
            let mut own = nest.clone();
            own.accesses.retain(|access| site.memory.may_be_same_object(f, access.root, Some(base)));
            own.accesses.iter().all(|access| access.base == base).then_some(())?;
            holds.require(own.is_scratch(f));
            rest.accesses.retain(|access| access.base != base);
        }
        let words: u64 = arrays.iter().map(|array| u64::from(array.1)).sum();
        let fits = (1..=MAX_WORDS.into()).contains(&words) && !site.is_recursive() && !holds.is_never();
        (fits && level.step == 1 && level.counted.is_exact).then_some(())?;
        let holds = holds.and(rest.independence(rest.root(), axis));
        (nest.outlook(&holds) == Outlook::Likely).then_some((Scratch(arrays), holds))
    }

    /// Points the accesses of the draft, whose root is the axis, at the copies.
    pub fn expand(&self, draft: &mut Draft, is_eager: bool) -> Result<Copying, Refusal> {
        let nest = draft.nest()?;
        let level = nest.level(nest.root().header).ok_or("a loop is not counted")?;
        let b = &mut Builder::at_end(draft.f, draft.fork);
        if !is_eager {
            draft.worthwhile = Some(self.emit_is_worthwhile(b, &nest));
        }
        let limit = level.emit_limit(b);
        let last = b.add_const(limit, -1);
        let last_lane = b.and_const(last, COPIES as i64 - 1);

        let (f, mut arrays) = (&mut *draft.f, Vec::new());
        for &(array, words) in &self.0 {
            let copies = f.add_slot(COPIES as u32 * (words + GAP_WORDS));
            let first = f.first_non_phi(level.body);
            let b = &mut Builder::before(f, first);
            let lane = b.and_const(level.counter, COPIES as i64 - 1);
            let copy = copy_for(b, copies, words, lane);
            for access in nest.accesses.iter().filter(|access| access.base == array) {
                access.redirect(&mut Builder::before(f, access.inst), copy, &access.words);
                // The gaps hold anything.
                f.set_known_range(access.inst, None);
            }
            arrays.push((array, words, copies));
        }
        Ok(Copying { arrays, last_lane, after: f.split_edge(level.lp.header, level.counted.exit) })
    }

    pub fn words_of_copies(&self) -> u32 {
        self.0.iter().map(|&(_, words)| COPIES as u32 * (words + GAP_WORDS)).sum()
    }

    fn emit_is_worthwhile(&self, b: &mut Builder, nest: &Nest) -> Value {
        let mut trips = |level| {
            let span = nest.sure_span(level).unwrap_or_default().emit(b, Type::I64);
            b.binary_const(Op::Min, span, MAX_WORDS.into())
        };
        let trips: Vec<Value> = nest.levels.iter().map(&mut trips).collect();
        let longest = trips[1..].iter().fold(b.f.constant(Type::I64, 0), |most, &it| b.binary(Op::Max, most, it));
        let (iterations, words) = (b.mul(trips[0], longest), self.0.iter().map(|it| i64::from(it.1)).sum::<i64>());
        b.cmp_const(Cond::Ge, iterations, ITERATIONS_PER_WORD * words)
    }
}

fn copy_for(b: &mut Builder, copies: Value, words: u32, lane: Value) -> Value {
    b.index(copies, lane, 4 * (words + GAP_WORDS))
}

impl Copying {
    /// All iterations store to the same words, so the last one's copy is what the array would hold.
    pub fn finish(self, draft: &mut Draft) {
        for (array, words, copies) in self.arrays {
            let (b, bytes) = (&mut Builder::at_end(draft.f, draft.entry), 4 * i64::from(words));
            let bytes = b.f.constant(Type::I64, bytes);
            for lane in 0..COPIES as i32 {
                let lane = b.f.int(lane);
                let copy = copy_for(b, copies, words, lane);
                b.call_lib(Lib::Memcpy, &[copy, array, bytes]);
            }
            let b = &mut Builder::at_end(draft.f, self.after);
            let last = copy_for(b, copies, words, self.last_lane);
            b.call_lib(Lib::Memcpy, &[array, last, bytes]);
        }
    }
}
