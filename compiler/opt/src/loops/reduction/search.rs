//! Searches for the best or the last element that meets a condition, with whatever is recorded along with it:
//! `if (free[i] && d[i] < best) { best = d[i]; at = i; }`.
//!
//! Parts of the range can be searched apart, each from the initial record. If ties between them are settled the way
//! the loop does, the result is exact, for floats too.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Cond, FCond, Function, Op, Value};

use crate::algebra::magnitude_of;
use crate::edit::vector_type;
use crate::loops::Iteration;

const ORDERS: [(Cond, FCond); 4] =
    [(Cond::Lt, FCond::Lt), (Cond::Le, FCond::Le), (Cond::Gt, FCond::Gt), (Cond::Ge, FCond::Ge)];

pub struct Search {
    /// The phis, each with the value that an update gives it, or with itself in a `nested` search. With an `order`, the
    /// first is the key.
    pub fields: Vec<(Value, Value)>,
    /// What each of these conditions must be for an update.
    pub guards: Vec<(Value, bool)>,
    /// How a new key must compare to the old.
    pub order: Option<Cond>,
    /// The fields, and all that depends on them.
    pub members: FxHashSet<Value>,
    /// The selects and merges that lead to the last field's next value.
    pub(super) links: Vec<Value>,
}

/// When a phi takes a new value, and which.
struct Update {
    value: Value,
    guards: Vec<(Value, bool)>,
    /// The merges on the way, each with the edges that bring the new value.
    paths: Vec<(Block, Vec<bool>)>,
    /// A candidate, and how it must compare to the key.
    test: Option<(Value, Cond)>,
    links: Vec<Value>,
}

impl Update {
    /// Works back from the phi's next value, through whatever chooses between the phi and something else.
    fn of(f: &Function, iteration: Iteration, phi: Value, key: Value) -> Option<Update> {
        let mut update =
            Update { value: iteration.next(f, phi), guards: vec![], paths: vec![], test: None, links: vec![] };
        let mut conditions = Vec::new();
        while iteration.contains(f, update.value) && update.test.is_none() && f.args(update.value).contains(&phi) {
            let (link, args) = (update.value, f.args(update.value));
            let new = *args.iter().rfind(|&&arg| arg != phi)?;
            match f.op(link) {
                Op::Select if args[0] != phi && args[1] != args[2] => conditions.push((args[0], args[2] == phi)),
                Op::Phi
                    if f.loops().headed_by(f.home(link)).is_none()
                        && iteration.is_merge(f, link)
                        && args.iter().all(|&arg| arg == phi || arg == new) =>
                {
                    update.paths.push((f.home(link), args.iter().map(|&arg| arg == new).collect()));
                }
                Op::Min if phi == key => update.test = Some((new, Cond::Lt)),
                Op::Max if phi == key => update.test = Some((new, Cond::Gt)),
                _ => break,
            }
            update.links.push(link);
            update.value = new;
        }
        while let Some((condition, truth)) = conditions.pop() {
            match (f.op(condition), f.args(condition)) {
                _ if !iteration.contains(f, condition) || update.guards.len() + conditions.len() > 16 => {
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
pub(super) fn order_of(op: Op, truth: bool) -> Option<Cond> {
    let is_meant = |&(int, float): &(Cond, FCond)| {
        op == Op::Cmp(if truth { int } else { int.negated() }) || (truth && op == Op::FCmp(float))
    };
    ORDERS.into_iter().find(is_meant).map(|order| order.0)
}

/// Whether no comparison can tell the value that is tested from the one that is kept.
fn compares_like(f: &Function, tested: Value, kept: Value) -> bool {
    tested == kept || (f.op(tested) == Op::FAbs && magnitude_of(f, kept) == Some(f.arg(tested, 0)))
}

pub fn strict(order: Cond) -> Cond {
    if matches!(order, Cond::Lt | Cond::Le) { Cond::Lt } else { Cond::Gt }
}

/// Compares ints or floats, scalars or vectors, by an order or by `Eq`.
pub fn compare_keys(b: &mut Builder, order: Cond, x: Value, y: Value) -> Value {
    let float = ORDERS.into_iter().find(|pair| pair.0 == order).map_or(FCond::Eq, |pair| pair.1);
    b.emit(if b.f.ty(x).is_float() { Op::FCmp(float) } else { Op::Cmp(order) }, b.f.ty(x).condition(), &[x, y])
}

impl Search {
    /// Puts keys first, since by itself each field that one steers looks like a search for a last element.
    pub fn sort_keys_first(f: &Function, iteration: Iteration, phis: &mut [Value]) {
        phis.sort_by_key(|&phi| Update::of(f, iteration, phi, phi).is_none_or(|update| update.test.is_none()));
    }

    /// The search that a phi steers. A variable that each iteration overwrites is one for the last element.
    pub fn of(f: &Function, iteration: Iteration, key: Value) -> Option<Search> {
        let (members, lead) = (iteration.dependents(f, key), Update::of(f, iteration, key, key)?);
        let (mut fields, mut links, mut test) = (vec![(key, lead.value)], lead.links, None);
        for phi in f.phis(iteration.header()).filter(|phi| *phi != key && members.contains(phi)) {
            let update =
                Update::of(f, iteration, phi, key).filter(|it| it.guards == lead.guards && it.paths == lead.paths)?;
            if *test.get_or_insert(update.test?) != update.test? {
                return None;
            }
            fields.push((phi, update.value));
            links = update.links;
        }
        // Equal ints are alike, so it does not matter whether the key itself is replaced by an equal one.
        let test = test.or(lead.test);
        let loosen = |(value, order)| (value, if f.ty(key).is_float() { order } else { strict(order) });
        let keeps_candidate =
            test.map(loosen) == lead.test.map(loosen) && test.is_none_or(|test| compares_like(f, test.0, lead.value));
        let search = Search { fields, guards: lead.guards, order: test.map(|test| test.1), members, links };
        let is_field =
            |inst: Value| search.fields.iter().any(|field| field.0 == inst) && vector_type(f.ty(inst)).is_some();
        // Nothing else may look at a field: no store, no call and no branch.
        let is_private = |&inst: &Value| f.op(inst).is_pure() || iteration.is_merge(f, inst) || is_field(inst);
        let mut inputs = search.fields.iter().map(|field| field.1).chain(search.guards.iter().map(|guard| guard.0));
        let is_fed_back = inputs.any(|input| search.members.contains(&input));
        (keeps_candidate && !is_fed_back && search.members.iter().all(is_private)).then_some(search)
    }
}
