//! Searches whose updates lie in inner loops, or in several places:
//!
//! ```text
//! for i { for j { if (d(i, j) < best) { best = d(i, j); first = i; second = j; } } }
//! ```
//!
//! The key's next value must come from its phi through merges, and through updates that need a strictly better
//! candidate. Each other field must take the same way, step for step, and nothing else may look at any of them. An
//! iteration then offers a sequence of records that does not depend on the best so far, and the first of the best wins.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Cond, Function, Op, Value};

use super::search::order_of;
use crate::loops::{Iteration, Loop, Search, strict};

const MAX_PHIS: usize = 16;

/// An update happens if the candidate compares so to the old key, and the guard holds.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test {
    candidate: Value,
    order: Cond,
    old: Value,
    guard: Option<Value>,
}

/// The way of one field through an iteration, beside that of the key.
struct Strand<'a> {
    f: &'a Function,
    /// All that is computed from the key.
    web: &'a FxHashSet<Value>,
    order: Option<Cond>,
    /// Values of the key and of the field that must belong together, and have yet to be looked at.
    pending: Vec<(Value, Value)>,
    /// The merges, updates and tests on the way, and what they take from elsewhere.
    links: FxHashSet<Value>,
    inputs: Vec<Value>,
    /// The merges that tell whether a test has led through an arm, and those that are updates there.
    witnesses: Vec<(Value, Block)>,
    updated: FxHashSet<(Value, Block)>,
}

impl Search {
    /// It has no guards, and does not say what an update gives, so it can only be cut into parts of the loop's range.
    pub fn nested(f: &Function, lp: &Loop, key: Value) -> Option<Search> {
        let iteration = Iteration { lp, copy: None };
        let web = iteration.dependents(f, key);
        let mut all = Strand::of(f, lp, &web, key, key)?;
        let (mut fields, mut members) = (vec![(key, key)], web.clone());
        for phi in f.phis(lp.header).take(MAX_PHIS).filter(|&phi| phi != key) {
            let Some(strand) = Strand::of(f, lp, &web, key, phi) else { continue };
            fields.push((phi, phi));
            members.extend(iteration.dependents(f, phi));
            all.links.extend(strand.links);
            all.inputs.extend(strand.inputs);
            all.updated.extend(strand.updated);
        }
        let is_private = members.is_subset(&all.links) && all.witnesses.iter().all(|it| all.updated.contains(it));
        let is_fed_back = all.inputs.iter().any(|input| members.contains(input) || all.links.contains(input));
        let order = Some(all.order?);
        (is_private && !is_fed_back).then_some(Search { fields, guards: Vec::new(), order, members, links: Vec::new() })
    }
}

impl<'a> Strand<'a> {
    /// Works back from the next values of the two phis.
    fn of(f: &'a Function, lp: &Loop, web: &'a FxHashSet<Value>, key: Value, field: Value) -> Option<Strand<'a>> {
        let (pending, links) = (vec![(lp.next(f, key), lp.next(f, field))], [key, field].into_iter().collect());
        let mut strand = Strand {
            f,
            web,
            order: None,
            pending,
            links,
            inputs: Vec::new(),
            witnesses: Vec::new(),
            updated: FxHashSet::default(),
        };
        let mut partners: FxHashMap<Value, Value> = [(key, field)].into_iter().collect();
        while let Some((of_key, of_field)) = strand.pending.pop() {
            match partners.insert(of_key, of_field) {
                Some(known) => (known == of_field).then_some(())?,
                None if !web.contains(&of_key) || lp.carries(f, of_key) || lp.is_invariant(f, of_field) => return None,
                None => strand.follow(of_key, of_field)?,
            }
        }
        Some(strand)
    }

    fn follow(&mut self, key: Value, field: Value) -> Option<()> {
        let f = self.f;
        self.links.extend([key, field]);
        match (f.op(key), f.args(key), f.op(field), f.args(field)) {
            (Op::Phi, keys, Op::Phi, fields) if f.home(key) == f.home(field) => {
                for ((&pred, &new_key), &new_field) in f.preds(f.home(key)).iter().zip(keys).zip(fields) {
                    if self.web.contains(&new_key) {
                        self.pending.push((new_key, new_field));
                    } else {
                        self.update_in_arm(key, pred)?;
                        self.inputs.push(new_field);
                        self.updated.extend([(key, pred), (field, pred)]);
                    }
                }
            }
            (Op::Select, &[guard, a, b], Op::Select, &[same, x, y]) if guard == same && !self.web.contains(&guard) => {
                self.inputs.push(guard);
                self.pending.extend([(a, x), (b, y)]);
            }
            _ => {
                let test = self.update(key)?;
                let old_field = if field == key { test.old } else { self.update_of_field(field, test)? };
                self.pending.push((test.old, old_field));
            }
        }
        Some(())
    }

    /// The test under which a select, a minimum or a maximum replaces the key by its candidate.
    fn update(&mut self, key: Value) -> Option<Test> {
        match (self.f.op(key), self.f.args(key)) {
            (Op::Min, &[x, y]) => self.comparison(x, Cond::Lt, y, Cond::Lt),
            (Op::Max, &[x, y]) => self.comparison(x, Cond::Gt, y, Cond::Gt),
            (Op::Select, &[condition, x, y]) => {
                let (truth, new, old) = if self.web.contains(&y) { (true, x, y) } else { (false, y, x) };
                self.test(condition, truth).filter(|test| (test.candidate, test.old) == (new, old))
            }
            _ => None,
        }
    }

    /// What the field was before a select that replaces it under the same test.
    fn update_of_field(&mut self, field: Value, test: Test) -> Option<Value> {
        let (Op::Select, &[condition, x, y]) = (self.f.op(field), self.f.args(field)) else { return None };
        let mut ways = [(true, x, y), (false, y, x)].into_iter();
        let (_, new, old) = ways.find(|way| self.test(condition, way.0) == Some(test))?;
        self.inputs.push(new);
        Some(old)
    }

    /// Succeeds if `arm` only computes, and a branch goes through it to the key's merge just when its candidate is better.
    fn update_in_arm(&mut self, key: Value, arm: Block) -> Option<()> {
        let (f, merge) = (self.f, self.f.home(key));
        let &[head] = f.preds(arm) else { return None };
        let (condition, if_true, if_false) = f.branch(head)?;
        let is_triangle = f.succs(arm) == [merge] && [if_true, if_false].contains(&merge);
        (is_triangle && f.phis(arm).next().is_none() && f.body(arm).all(|inst| f.op(inst).is_pure())).then_some(())?;
        let test = self.test(condition, if_true == arm)?;
        self.links.insert(f.terminator(head));
        let differing = f.phis(merge).filter(|&phi| f.incoming(phi, arm) != f.incoming(phi, head));
        self.witnesses.extend(differing.map(|phi| (phi, arm)));
        ((test.candidate, test.old) == (f.incoming(key, arm), f.incoming(key, head))).then_some(())
    }

    /// What it means for the key that `condition` has this truth value.
    fn test(&mut self, condition: Value, truth: bool) -> Option<Test> {
        let (f, mut compared, mut guard) = (self.f, condition, None);
        if let Some((x, y)) = f.as_binary(condition, Op::And).filter(|_| truth) {
            (compared, guard) = if self.web.contains(&x) { (x, Some(y)) } else { (y, Some(x)) };
        }
        let (order, &[x, y]) = (order_of(f.op(compared), truth)?, f.args(compared)) else { return None };
        let test = self.comparison(x, order, y, order.swapped())?;
        self.links.extend([condition, compared]);
        self.inputs.extend(guard);
        Some(Test { guard, ..test })
    }

    /// One of the two is the old key. The order is `forwards` if that is `y`, and `backwards` if it is `x`.
    fn comparison(&mut self, x: Value, forwards: Cond, y: Value, backwards: Cond) -> Option<Test> {
        let (candidate, order, old) = if self.web.contains(&y) { (x, forwards, y) } else { (y, backwards, x) };
        (order == strict(order) && *self.order.get_or_insert(order) == order).then_some(())?;
        self.inputs.push(candidate);
        Some(Test { candidate, order, old, guard: None })
    }
}
