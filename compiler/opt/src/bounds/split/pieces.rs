//! Carries out a plan: copies of the loop run one after another, and the original runs last, with its own test.
//! All share the original's other exits.

use sysyc_ir::{Block, Builder, Function, Value};

use super::plan::{Cut, Piece, Plan};
use super::point::Point;
use super::test::Outcome;
use crate::bounds::{detach_final_counter, emit_earlier, emit_later, short_of};
use crate::transform::{Mapping, Region};

/// Returns the headers of the pieces that must not be split again.
pub fn make(f: &mut Function, plan: &Plan) -> Vec<Block> {
    let (level, lp) = (&plan.level, &plan.level.lp);
    let Some((last, others)) = plan.pieces.split_last() else { return Vec::new() };
    detach_final_counter(f, level);
    let limits = emit_limits(f, plan, others);
    let region = Region::capture(f, lp.blocks());
    let mut borders = Vec::new();
    for (piece, limit) in others.iter().zip(limits) {
        let copy = region.paste(f, Default::default());
        run_ahead(f, plan, &copy, limit, piece.length == Some(1));
        borders.extend(specialize(f, plan, piece, &copy));
    }
    borders.extend(specialize(f, plan, last, &Mapping::default()));
    borders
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
        let choose = if matches!(piece.end, Cut::Latest(_)) { emit_later } else { emit_earlier };
        let points: Vec<Value> = points.iter().map(|point| emit(b, point)).collect();
        let cut = points.into_iter().reduce(|x, y| choose(b, level, x, y));
        cut.map_or(limit, |cut| emit_earlier(b, level, cut, limit))
    };
    pieces.iter().map(emit_end).collect()
}

/// Puts a copy between the original and its preheader. A copy that runs at most once loses its back edge.
fn run_ahead(f: &mut Function, plan: &Plan, copy: &Mapping, limit: Value, runs_once: bool) {
    let (level, lp) = (&plan.level, &plan.level.lp);
    let (entry, header, latch, after) = (lp.preheader(f), copy.block(lp.header), copy.block(lp.latch), f.add_block());
    let phis: Vec<(Value, Value)> = f.phis(lp.header).map(|phi| (phi, lp.initial(f, phi))).collect();
    let start = level.start(f);
    f.redirect(entry, lp.header, header);
    phis.iter().for_each(|&(phi, initial)| f.set_incoming(copy.value(phi), entry, initial));
    let test = Builder::at_end(f, header).cmp(short_of(level), copy.value(level.counter), limit);
    f.set_branch(header, test, copy.block(level.body), after);
    f.set_jump(after, lp.header);

    let nexts: Vec<Value> = phis.iter().map(|&(phi, _)| f.incoming(copy.value(phi), latch)).collect();
    if runs_once {
        f.redirect(latch, header, after);
    }
    for (&(phi, _), next) in phis.iter().zip(nexts) {
        let arriving = [copy.value(phi), next];
        let left = match phi == level.counter && level.step.abs() == 1 {
            true => emit_later(&mut Builder::at_end(f, entry), level, start, limit),
            false => f.add_phi_with(after, f.ty(phi), &arriving[..f.preds(after).len()]),
        };
        f.set_incoming(phi, after, left);
    }
}

/// Puts in the outcomes that are known in a piece. Returns its header if it must not be split again.
fn specialize(f: &mut Function, plan: &Plan, piece: &Piece, copy: &Mapping) -> Option<Block> {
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
        let headers = lp.blocks().iter().filter(|&&block| lp.forest.headed_by(block).is_some());
        headers.for_each(|&block| f.hints_mut(copy.block(block)).remainder = true);
    }
    piece.is_border.then_some(header)
}
