//! Carries out a plan: copies of the loop run one after another, and the original runs last, with its own test.
//! All share the original's other exits.

use sysyc_ir::{Builder, Function, Value};

use super::plan::{Cut, Piece, Plan};
use super::point::Point;
use super::test::Outcome;
use crate::edit::{Mapping, Region};
use crate::loops::Level;

pub fn make(f: &mut Function, plan: &Plan) {
    let (level, lp) = (&plan.level, &plan.level.lp);
    let Some((last, others)) = plan.pieces.split_last() else { return };
    let is_unit = level.step.abs() == 1;
    if level.counted.is_exact && is_unit {
        level.detach_last_values(f);
    }
    let (limits, region) = (emit_limits(f, plan, others), Region::capture(f, lp.blocks()));
    for (piece, limit) in others.iter().zip(limits) {
        let (start, preheader) = (level.start(f), lp.preheader(f));
        let next = is_unit.then(|| level.emit_later(&mut Builder::at_end(f, preheader), start, limit));
        let copy = level.run_ahead(f, &region, limit, next, piece.length == Some(1));
        specialize(f, plan, piece, &copy);
    }
    specialize(f, plan, last, &Mapping::default());
}

/// Computes where each piece ends. None ends beyond the loop's own limit.
fn emit_limits(f: &mut Function, plan: &Plan, pieces: &[Piece]) -> Vec<Value> {
    let level = &plan.level;
    let (start, preheader) = (level.start(f), level.lp.preheader(f));
    let b = &mut Builder::at_end(f, preheader);
    let (is_sound, limit) = (plan.is_sound.emit(b), level.emit_limit(b));
    let limit = b.select(is_sound, limit, start);
    let emit = |b: &mut Builder, point: &Point| point.emit(b, level.step > 0, &|value| plan.ranges[&value]);
    let emit_end = |piece: &Piece| {
        let (Cut::Latest(points) | Cut::Earliest(points)) = &piece.end;
        let choose = if matches!(piece.end, Cut::Latest(_)) { Level::emit_later } else { Level::emit_earlier };
        let points: Vec<Value> = points.iter().map(|point| emit(b, point)).collect();
        let cut = points.into_iter().reduce(|x, y| choose(level, b, x, y));
        cut.map_or(limit, |cut| level.emit_earlier(b, cut, limit))
    };
    pieces.iter().map(emit_end).collect()
}

/// Puts in the outcomes that are known in a piece.
fn specialize(f: &mut Function, plan: &Plan, piece: &Piece, copy: &Mapping) {
    for &(original, outcome) in &piece.outcomes {
        let inst = copy.value(original);
        let operands = [f.arg(inst, 0), f.arg(inst, 1)];
        let known = match outcome {
            Outcome::Truth(truth) => f.bool(truth),
            Outcome::Operand(index) => operands[index],
            Outcome::Difference => Builder::before(f, inst).sub(operands[0], operands[1]),
        };
        f.replace(inst, known);
    }
    let lp = &plan.level.lp;
    let header = copy.block(lp.header);
    f.hints_mut(header).remainder |= piece.is_border && piece.is_short() && piece.length != Some(1);
    if piece.is_rare {
        lp.headers().for_each(|block| f.hints_mut(copy.block(block)).remainder = true);
    }
    f.hints_mut(header).border = piece.is_border && piece.length != Some(1);
}
