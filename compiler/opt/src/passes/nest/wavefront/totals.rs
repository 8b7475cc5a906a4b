//! What one row hands to the next in registers.
//!
//! The code after a row's columns keeps its order, so it may use any variable. A variable that runs through the columns
//! must be a reduction: each row then has one of its own, and they are combined in the order of the rows.

use sysyc_ir::{Block, Builder, Function, Use, Value};

use crate::Refusal;
use crate::edit::Mapping;
use crate::loops::{Fold, Grid, Iteration, Reduction, Search, strict};

pub struct Total {
    reduction: Reduction,
    /// For each of its phis, the phi of the rows that it starts from and goes back to.
    outer: Vec<Value>,
}

pub fn find(f: &Function, grid: Grid) -> Result<Vec<Total>, Refusal> {
    const NEEDED: Refusal = "each row needs a value from the last";
    let (rows, columns) = (&grid.rows.lp, &grid.columns.lp);
    let is_after = |block| !columns.contains(block) && rows.dominators.dominates(columns.header, block);
    let is_result = |user: Value| !rows.contains(f.home(user));
    let is_late = |used: &Use| is_result(used.user) || is_after(f.use_block(*used));
    let is_shared = |&phi: &Value| phi != grid.rows.counter && !f.uses(phi).iter().all(is_late);
    let mut shared: Vec<Value> = f.phis(rows.header).filter(is_shared).collect();
    let runs_through = |phi: Value| {
        let outer = Some(columns.initial(f, phi)).filter(|&outer| rows.carries(f, outer))?;
        let left = rows.next(f, outer);
        let comes_back = columns.results(f).iter().filter(|result| result.1 == phi).eq([&(left, phi)]);
        let is_private = f.users(outer).all(|user| user == phi || is_result(user));
        (comes_back && f.has_one_use(left) && is_private).then_some(outer)
    };

    let iteration = Iteration { lp: columns, copy: None };
    let mut phis: Vec<Value> = f.phis(columns.header).collect();
    Search::sort_keys_first(f, iteration, &mut phis);
    let mut totals = Vec::new();
    for phi in phis {
        if !shared.contains(&columns.initial(f, phi)) {
            continue;
        }
        let fold = Fold::of(f, iteration, phi).filter(|fold| fold.modulus.is_none()).map(Reduction::Fold);
        let is_strict = |search: &Search| search.order.is_some_and(|order| order == strict(order));
        let search = || Search::of(f, iteration, phi).filter(is_strict).map(Reduction::Search);
        let reduction = fold.or_else(search).ok_or(NEEDED)?;
        let outer: Vec<Value> = reduction.phis().into_iter().map(runs_through).collect::<Option<_>>().ok_or(NEEDED)?;
        shared.retain(|phi| !outer.contains(phi));
        totals.push(Total { reduction, outer });
    }
    let leaves_phis = totals.is_empty() || columns.results(f).iter().all(|result| columns.carries(f, result.1));
    if shared.is_empty() && leaves_phis { Ok(totals) } else { Err(NEEDED) }
}

impl Total {
    /// Makes a copy of a row independent of the rows above. `entry` is the original preheader of the columns. Returns
    /// each phi of the rows with what it holds after the copy.
    pub fn separate(&self, f: &mut Function, grid: Grid, entry: Block, copy: &Mapping) -> Vec<(Value, Value)> {
        for (phi, &outer) in self.reduction.phis().into_iter().zip(&self.outer) {
            let start = match &self.reduction {
                Reduction::Fold(fold) => f.constant(f.ty(phi), fold.op.identity().expect("it is associative").into()),
                Reduction::Search(_) => outer,
            };
            f.set_incoming(copy.value(phi), copy.block(entry), start);
        }
        let before: Vec<Value> = self.outer.iter().map(|&phi| copy.value(phi)).collect();
        let part: Vec<Value> = self.outer.iter().map(|&phi| copy.value(grid.rows.lp.next(f, phi))).collect();
        let b = &mut Builder::at_end(f, copy.block(grid.rows.lp.latch));
        self.outer.iter().copied().zip(self.reduction.emit_combined(b, &before, &part, None)).collect()
    }
}
