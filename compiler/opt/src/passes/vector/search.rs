//! Runs a `Search` in vectors. Each lane searches its own share, and notes the iteration of its last update, which
//! settles ties between the lanes.

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Cond, Function, Type, Value};

use super::body::Body;
use super::reduction::{halvings, rotate};
use crate::edit::{splat, unpack};
use crate::loops::{Search, compare_keys, strict};

pub struct LaneSearch {
    /// The loop's phis, each with the value that an update gives it. With an `order`, the first is the key.
    pub fields: Vec<(Value, Value)>,
    /// Likewise for phis that get an affine value, which the iteration of the last update is enough to tell.
    pub derived: Vec<(Value, Value)>,
    guards: Vec<(Value, bool)>,
    order: Option<Cond>,
}

impl LaneSearch {
    /// Takes the searches that any of these phis steer out of the body.
    pub fn take_all(f: &mut Function, body: &Body, mut phis: Vec<Value>) -> Vec<LaneSearch> {
        Search::sort_keys_first(f, body.iteration(), &mut phis);
        let (mut found, mut needed) = (Vec::new(), FxHashSet::from_iter(body.exit));
        for key in phis {
            let search = body.contains(f, key).then(|| Search::of(f, body.iteration(), key)).flatten();
            let chooses = |search: &Search| search.order.is_some() || !search.guards.is_empty();
            let Some(search) = search.filter(|it| chooses(it) && it.members.is_disjoint(&needed)) else { continue };
            f.inst_list(body.block)
                .into_iter()
                .filter(|inst| search.members.contains(inst))
                .for_each(|inst| f.remove(inst));
            let is_derived = |&(phi, value): &(Value, Value)| {
                let is_key = search.order.is_some() && phi == body.origins[&key];
                !is_key && (body.steps.contains_key(&value) || body.is_invariant(f, value))
            };
            let (derived, fields) =
                search.fields.iter().map(|&(phi, value)| (body.origins[&phi], value)).partition(is_derived);
            let taken = LaneSearch { fields, derived, guards: search.guards, order: search.order };
            needed.extend(taken.inputs());
            found.push(taken);
        }
        found
    }

    /// The values of the body that an update reads.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.fields.iter().map(|field| field.1).chain(self.guards.iter().map(|guard| guard.0))
    }

    /// A record has a vector for each field, and last the iterations in which its lanes were updated.
    pub fn initial_record(&self, b: &mut Builder, initial: &[Value]) -> Vec<Value> {
        let never = b.f.int(-1);
        initial.iter().chain([&never]).map(|&scalar| splat(b, scalar)).collect()
    }

    /// `offered` is a record of the new values, and `guards` has a mask for each guard.
    pub fn update(&self, b: &mut Builder, record: &[Value], offered: &[Value], guards: &[Value]) -> Vec<Value> {
        let mut masks = Vec::from_iter(self.order.map(|order| compare_keys(b, order, offered[0], record[0])));
        masks.extend(guards.iter().zip(&self.guards).map(|(&mask, guard)| if guard.1 { mask } else { b.not(mask) }));
        let wins = masks.into_iter().reduce(|all, mask| b.and(all, mask)).expect("a search has a condition");
        choose(b, wins, offered, record)
    }

    /// The best of all lanes, as a record of scalars.
    pub fn finish(&self, b: &mut Builder, mut records: Vec<Vec<Value>>) -> Vec<Value> {
        while records.len() > 1 {
            records = records.chunks(2).map(|pair| self.better(b, &pair[0], &pair[1])).collect();
        }
        let best = halvings().fold(records.remove(0), |record, by| {
            let turned: Vec<Value> = record.iter().map(|&vector| rotate(b, vector, by)).collect();
            self.better(b, &record, &turned)
        });
        let types: Vec<Type> = self.fields.iter().map(|field| b.f.ty(field.0)).chain([Type::I32]).collect();
        best.into_iter().zip(types).map(|(vector, ty)| unpack(b, vector, 0, ty)).collect()
    }

    fn better(&self, b: &mut Builder, one: &[Value], other: &[Value]) -> Vec<Value> {
        let first_wins_ties = self.order.is_some_and(|order| order == strict(order));
        let when = self.fields.len();
        let mut wins = b.cmp(if first_wins_ties { Cond::Lt } else { Cond::Gt }, one[when], other[when]);
        if let Some(order) = self.order {
            let (beats, ties) =
                (compare_keys(b, strict(order), one[0], other[0]), compare_keys(b, Cond::Eq, one[0], other[0]));
            let wins_tie = b.and(ties, wins);
            wins = b.or(beats, wins_tie);
        }
        choose(b, wins, one, other)
    }
}

fn choose(b: &mut Builder, mask: Value, if_true: &[Value], if_false: &[Value]) -> Vec<Value> {
    if_true.iter().zip(if_false).map(|(&x, &y)| b.select(mask, x, y)).collect()
}
