//! Runs a loop's reductions on parts of its range, and combines what the parts give.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Builder, Cond, Function, Op, Type, Value};

use crate::Refusal;
use crate::loops::{Fold, InductionVariable, Iteration, Level, Loop, Search, compare_keys, strict};

pub enum Reduction {
    Fold(Fold),
    Search(Search),
}

/// Succeeds if the level carries, and leaves behind, nothing but induction variables and reductions.
pub fn reductions(f: &Function, level: &Level) -> Result<Vec<Reduction>, Refusal> {
    let (iteration, followers) = (Iteration { lp: &level.lp, copy: None }, level.followers(f));
    let mut left: Vec<Value> =
        f.phis(level.lp.header).filter(|&phi| followers.iter().all(|it| it.phi != phi)).collect();
    Search::sort_keys_first(f, iteration, &mut left);
    let mut found = Vec::new();
    while let Some(&phi) = left.first() {
        let reduction = Reduction::of(f, iteration, phi).filter(|it| it.phis().iter().all(|phi| left.contains(phi)));
        let reduction = reduction.ok_or("each iteration needs a value from the last")?;
        left.retain(|phi| !reduction.phis().contains(phi));
        found.push(reduction);
    }
    let leaves_phis = level.lp.results(f).iter().all(|&(_, value)| level.lp.carries(f, value));
    if leaves_phis { Ok(found) } else { Err("a value is used after it") }
}

/// Like `reductions`, where all must be folds that any order of the iterations leaves as they are.
pub fn plain_folds(f: &Function, level: &Level) -> Result<Vec<Fold>, Refusal> {
    let plain = |reduction| match reduction {
        Reduction::Fold(fold) if fold.modulus.is_none() => Ok(fold),
        _ => Err("its reduction depends on the order of the iterations"),
    };
    reductions(f, level)?.into_iter().map(plain).collect()
}

/// Whether the loop carries something that is neither an induction variable nor part of a reduction.
pub fn has_serial_variable(f: &Function, lp: &Loop) -> bool {
    let iteration = Iteration { lp, copy: None };
    let is_plain = |phi| InductionVariable::of(f, lp, phi).is_some() || Fold::of(f, iteration, phi).is_some();
    let others: Vec<Value> = f.phis(lp.header).filter(|&phi| !is_plain(phi)).collect();
    let searches: Vec<Search> = others.iter().filter_map(|&phi| Search::of(f, iteration, phi)).collect();
    others.iter().any(|phi| searches.iter().all(|search| !search.members.contains(phi)))
}

impl Reduction {
    pub fn of(f: &Function, iteration: Iteration, phi: Value) -> Option<Reduction> {
        let search = || Search::of(f, iteration, phi).map(Reduction::Search);
        Fold::of(f, iteration, phi).map(Reduction::Fold).or_else(search)
    }

    pub fn phis(&self) -> Vec<Value> {
        match self {
            Reduction::Fold(fold) => vec![fold.phi],
            Reduction::Search(search) => search.fields.iter().map(|field| field.0).collect(),
        }
    }

    pub fn as_modular(&self) -> Option<&Fold> {
        if let Reduction::Fold(fold) = self { fold.modulus.and(Some(fold)) } else { None }
    }

    pub fn modulus(&self) -> Option<Value> {
        self.as_modular()?.modulus
    }

    /// Makes the loop give the result of its own iterations alone. A search may need a flag for that, which says that
    /// it found something, and is returned.
    pub fn start_afresh(&self, f: &mut Function, lp: &Loop) -> Option<Value> {
        match self {
            Reduction::Fold(fold) => {
                let identity = f.constant(f.ty(fold.phi), fold.op.identity().expect("an associative operation").into());
                f.set_incoming(fold.phi, lp.preheader(f), identity);
                None
            }
            // Where a key must be better, and not just as good, the key itself tells.
            Reduction::Search(search) if search.order.is_some_and(|order| order == strict(order)) => None,
            Reduction::Search(search) => {
                let (phi, links) = (search.fields[search.fields.len() - 1].0, search.links.iter().copied().collect());
                Some(add_flag(f, lp, phi, &links, |_, _, flag| flag))
            }
        }
    }

    /// What the `phis` hold after one more part, given what they hold before it, what it gave, and its flag.
    pub fn emit_combined(&self, b: &mut Builder, before: &[Value], part: &[Value], flag: Option<Value>) -> Vec<Value> {
        let search = match self {
            Reduction::Fold(fold) => return vec![fold.emit_combined(b, before[0], part[0])],
            Reduction::Search(search) => search,
        };
        let tests = [
            flag.map(|flag| b.cmp_const(Cond::Ne, flag, 0)),
            search.order.map(|it| compare_keys(b, it, part[0], before[0])),
        ];
        let wins = tests.into_iter().flatten().reduce(|x, y| b.and(x, y)).expect("a search has an order or a flag");
        part.iter().zip(before).map(|(&new, &old)| b.select(wins, new, old)).collect()
    }
}

impl Fold {
    /// Adds phis for the least and the greatest of zero and the terms of a modular sum.
    pub fn add_extremes(&self, f: &mut Function, lp: &Loop) -> [Value; 2] {
        [Op::Min, Op::Max].map(|op| {
            add_flag(f, lp, self.phi, &self.web, |b, link, so_far| {
                let Some((_, term)) = self.terms.iter().find(|term| term.0 == link) else { return so_far };
                let term = term.emit(b);
                b.binary(op, so_far, term)
            })
        })
    }
}

/// Adds an `i32` phi that starts at zero, and flows through the same merges and selects as `phi` does. It becomes one
/// where a value comes in from outside of `links`, and `at_step` says what any other link makes of it.
fn add_flag(
    f: &mut Function,
    lp: &Loop,
    phi: Value,
    links: &FxHashSet<Value>,
    at_step: impl Fn(&mut Builder, Value, Value) -> Value,
) -> Value {
    let links: Vec<Value> = lp.insts(f).filter(|inst| *inst == phi || links.contains(inst)).collect();
    let (mut flags, [zero, one]) = (FxHashMap::default(), [0, 1].map(|bit| f.int(bit)));
    for &link in &links {
        let flag_of = |value: &Value| flags.get(value).copied();
        let flag = match *f.args(link) {
            _ if f.op(link) == Op::Phi => f.add_phi(f.home(link), Type::I32),
            [condition, x, y] => {
                Builder::before(f, link).select(condition, flag_of(&x).unwrap_or(one), flag_of(&y).unwrap_or(one))
            }
            [x, y] => at_step(&mut Builder::before(f, link), link, flag_of(&x).or(flag_of(&y)).expect("a link")),
            _ => unreachable!("a link is a merge, a select or a step"),
        };
        flags.insert(link, flag);
    }
    for &link in &links {
        if f.op(link) == Op::Phi {
            let args: Args = f.args(link).iter().map(|arg| *flags.get(arg).unwrap_or(&one)).collect();
            f.set_args(flags[&link], &args);
        }
    }
    f.set_incoming(flags[&phi], lp.preheader(f), zero);
    flags[&phi]
}
