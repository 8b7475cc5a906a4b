//! Searches for the best or the last element that meets a condition, with whatever is recorded along with it:
//! `if (free[i] && d[i] < best) { best = d[i]; at = i; }`.
//!
//! Each lane searches its own share, and notes the iteration of its last update. That settles ties between lanes the
//! way the scalar loop does, so the result is exact for floats too.

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Cond, FCond, Function, Op, Type, Value};

use super::body::{Body, dependents};
use super::reduction::{halvings, rotate};
use super::widen::{splat, unpack, vector_type};

const ORDERS: [(Cond, FCond); 4] =
    [(Cond::Lt, FCond::Lt), (Cond::Le, FCond::Le), (Cond::Gt, FCond::Gt), (Cond::Ge, FCond::Ge)];

pub struct Extremum {
    /// The loop's phis, each with the value that an update gives it. With an `order`, the first is the key.
    pub fields: Vec<(Value, Value)>,
    /// Likewise for phis that get an affine value, which the iteration of the last update is enough to tell.
    pub derived: Vec<(Value, Value)>,
    /// What each of these conditions must be for an update.
    pub guards: Vec<(Value, bool)>,
    /// How a new key must compare to the old.
    order: Option<Cond>,
}

/// When a phi takes a new value, and which.
struct Update {
    value: Value,
    guards: Vec<(Value, bool)>,
    /// A candidate, and how it must compare to the key.
    test: Option<(Value, Cond)>,
}

impl Update {
    fn of(f: &Function, body: &Body, phi: Value, key: Value) -> Option<Update> {
        let mut update = Update { value: f.arg(phi, 0), guards: Vec::new(), test: None };
        let mut conditions = Vec::new();
        while body.contains(f, update.value) && update.test.is_none() {
            match (f.op(update.value), f.args(update.value)) {
                (Op::Select, &[condition, x, y]) if x == phi || y == phi => {
                    conditions.push((condition, y == phi));
                    update.value = if y == phi { x } else { y };
                }
                (op @ (Op::Min | Op::Max), &[x, y]) if phi == key && (x == phi || y == phi) => {
                    update.value = if y == phi { x } else { y };
                    update.test = Some((update.value, if op == Op::Min { Cond::Lt } else { Cond::Gt }));
                }
                _ => break,
            }
        }
        while let Some((condition, truth)) = conditions.pop() {
            match (f.op(condition), f.args(condition)) {
                _ if !body.contains(f, condition) || update.guards.len() + conditions.len() > 16 => {
                    update.guards.push((condition, truth));
                }
                (Op::And, &[x, y]) if truth => conditions.extend([(x, true), (y, true)]),
                (Op::Or, &[x, y]) if !truth => conditions.extend([(x, false), (y, false)]),
                (Op::Xor, &[x, y]) if f.as_const(y) == Some(1) => conditions.push((x, !truth)),
                (op, &[x, y]) if x == key || y == key => {
                    let order = order_of(op, truth).filter(|_| update.test.is_none())?;
                    update.test = Some(if y == key { (x, order) } else { (y, order.swapped()) });
                }
                _ => update.guards.push((condition, truth)),
            }
        }
        update.guards.sort_unstable();
        Some(update)
    }
}

/// A float comparison that fails says nothing about order, as there may be a NaN.
fn order_of(op: Op, truth: bool) -> Option<Cond> {
    let is_meant = |&(int, float): &(Cond, FCond)| {
        op == Op::Cmp(if truth { int } else { int.negated() }) || (truth && op == Op::FCmp(float))
    };
    ORDERS.into_iter().find(is_meant).map(|order| order.0)
}

fn strict(order: Cond) -> Cond {
    if matches!(order, Cond::Lt | Cond::Le) { Cond::Lt } else { Cond::Gt }
}

fn compare(b: &mut Builder, order: Cond, x: Value, y: Value) -> Value {
    let float = ORDERS.into_iter().find(|pair| pair.0 == order).map_or(FCond::Eq, |pair| pair.1);
    b.emit(if b.f.ty(x).is_float() { Op::FCmp(float) } else { Op::Cmp(order) }, Type::V4I32, &[x, y])
}

impl Extremum {
    /// Takes the searches that any of these phis steer out of the body.
    pub fn take_all(f: &mut Function, body: &Body, mut phis: Vec<Value>) -> Vec<Extremum> {
        // A key goes first, since by itself each field that it steers looks like a search for a last element.
        phis.sort_by_key(|&phi| Update::of(f, body, phi, phi).is_none_or(|update| update.test.is_none()));
        let (mut found, mut needed) = (Vec::new(), FxHashSet::from_iter(body.exit));
        for phi in phis {
            if body.contains(f, phi) {
                found.extend(Extremum::take(f, body, phi, &needed).inspect(|search| needed.extend(search.inputs())));
            }
        }
        found
    }

    fn take(f: &mut Function, body: &Body, key: Value, needed: &FxHashSet<Value>) -> Option<Extremum> {
        let members = dependents(f, key);
        let lead = Update::of(f, body, key, key)?;
        let mut fields = vec![(key, lead.value)];
        let mut test = None;
        for phi in f.phis(body.block).filter(|phi| *phi != key && members.contains(phi)) {
            let update = Update::of(f, body, phi, key).filter(|update| update.guards == lead.guards)?;
            if *test.get_or_insert(update.test?) != update.test? {
                return None;
            }
            fields.push((phi, update.value));
        }
        // Equal ints are alike, so it does not matter whether the key itself is replaced by an equal one.
        let test = test.or(lead.test);
        let loosen = |(value, order)| (value, if f.ty(key).is_float() { order } else { strict(order) });
        let keeps_candidate = test.map(loosen) == lead.test.map(loosen) && test.is_none_or(|test| test.0 == lead.value);
        let members: FxHashSet<Value> = fields.iter().flat_map(|field| dependents(f, field.0)).collect();
        let mut inputs = fields.iter().map(|field| field.1).chain(lead.guards.iter().map(|guard| guard.0));
        let is_field = |inst: Value| fields.iter().any(|field| field.0 == inst) && vector_type(f.ty(inst)).is_some();
        let is_private = |&inst: &Value| (f.op(inst).is_pure() || is_field(inst)) && !needed.contains(&inst);
        let is_search = keeps_candidate && (test.is_some() || !lead.guards.is_empty());
        if !is_search || inputs.any(|input| members.contains(&input)) || !members.iter().all(is_private) {
            return None;
        }
        for inst in f.inst_list(body.block).into_iter().filter(|inst| members.contains(inst)) {
            f.remove(inst);
        }
        let is_derived = |&(phi, value): &(Value, Value)| {
            let is_key = test.is_some() && phi == body.origins[&key];
            !is_key && (body.steps.contains_key(&value) || body.is_invariant(f, value))
        };
        let (derived, fields) =
            fields.into_iter().map(|(phi, value)| (body.origins[&phi], value)).partition(is_derived);
        Some(Extremum { fields, derived, guards: lead.guards, order: test.map(|test| test.1) })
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
        let mut masks = Vec::from_iter(self.order.map(|order| compare(b, order, offered[0], record[0])));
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
            let (beats, ties) = (compare(b, strict(order), one[0], other[0]), compare(b, Cond::Eq, one[0], other[0]));
            let wins_tie = b.and(ties, wins);
            wins = b.or(beats, wins_tie);
        }
        choose(b, wins, one, other)
    }
}

fn choose(b: &mut Builder, mask: Value, if_true: &[Value], if_false: &[Value]) -> Vec<Value> {
    if_true.iter().zip(if_false).map(|(&x, &y)| b.select(mask, x, y)).collect()
}
