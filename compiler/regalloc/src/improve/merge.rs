//! Removes the moves that remain, hottest first, by recolouring.
//!
//! A move joins two ranges (virtual-virtual) or a range and a register (virtual-physical). One end
//! takes the other's colour, and the ranges in its way look for new ones. This is the merge step of
//! CompilerHIT's SysYRust notes, done locally and with undo as in Hack and Goos's "Copy Coalescing
//! by Graph Recoloring".

use crate::homes::Homes;
use crate::live::RangeId;
use crate::program::Cost;
use crate::{Reg, RegSet};
use std::cmp::Reverse;

/// The most moves tried in one round, and the most ranges that change colour together.
const MOST_MOVES: usize = 2000;
const LARGEST_CHUNK: usize = 12;
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
enum Move {
    VirtualVirtual(RangeId, RangeId),
    VirtualPhysical(RangeId, Reg),
}

pub fn merge_moves(homes: &mut Homes) {
    for _ in 0..ROUNDS {
        let mut improved = false;
        for (_, remaining) in remaining_moves(homes).into_iter().take(MOST_MOVES) {
            improved |= match remaining {
                Move::VirtualPhysical(id, reg) => homes.of(id) != Some(reg) && recolor(homes, id, reg),
                Move::VirtualVirtual(a, b) => homes.of(a) != homes.of(b) && unite(homes, a, b),
            };
        }
        if !improved {
            return;
        }
    }
}

/// With the loads and stores between a range that has a home and one that has none.
fn remaining_moves(homes: &Homes) -> Vec<(Reverse<Cost>, Move)> {
    let mut moves = Vec::new();
    for (id, range) in homes.ranges.all.iter().enumerate() {
        let Some(home) = homes.of(id) else { continue };
        let missed = range.hints.iter().filter(|&&(reg, _)| reg != home);
        moves.extend(missed.map(|&(reg, cost)| (Reverse(cost), Move::VirtualPhysical(id, reg))));
        for affinity in &range.affinities {
            let cost = match homes.of(affinity.other) {
                Some(reg) if reg != home && id < affinity.other => affinity.apart,
                None if affinity.other_homeless > 0 => affinity.other_homeless,
                _ => continue,
            };
            moves.push((Reverse(cost), Move::VirtualVirtual(id, affinity.other)));
        }
    }
    moves.sort_by_key(|&(cost, _)| cost);
    moves
}

fn unite(homes: &mut Homes, a: RangeId, b: RangeId) -> bool {
    let follow = |homes: &mut Homes, id, leader| homes.of(leader).is_some_and(|reg| recolor(homes, id, reg));
    follow(homes, a, b) || follow(homes, b, a) || take_third_color(homes, a, b) || leave_home(homes, a)
}

fn recolor(homes: &mut Homes, id: RangeId, reg: Reg) -> bool {
    if homes.is_bulky(id) {
        return false;
    }
    let chunk = chunk_of(homes, id);
    homes.attempt_recolor(&chunk, reg) || chunk.len() > 1 && homes.attempt_recolor(&[id], reg)
}

fn take_third_color(homes: &mut Homes, a: RangeId, b: RangeId) -> bool {
    if homes.is_bulky(a) || homes.is_bulky(b) {
        return false;
    }
    let group = [chunk_of(homes, a), chunk_of(homes, b)].concat();
    let usable = group.iter().fold(homes.range(a).usable, |common, &id| common & homes.range(id).usable);
    homes.cheapest_free(&group, usable).is_some_and(|reg| homes.attempt_recolor(&group, reg))
}

/// A range between two that live in memory may be better off there too.
fn leave_home(homes: &mut Homes, id: RangeId) -> bool {
    !homes.is_bulky(id) && homes.attempt(|homes| homes.resettle(id, RegSet::EMPTY))
}

/// The ranges that already share a register with `id` through merged moves.
fn chunk_of(homes: &Homes, id: RangeId) -> Vec<RangeId> {
    let mut chunk = vec![id];
    let mut visited = 0;
    while let Some(&member) = chunk.get(visited).filter(|_| homes.of(id).is_some()) {
        visited += 1;
        for affinity in &homes.range(member).affinities {
            let other = affinity.other;
            let is_merged = homes.of(other) == homes.of(id) && !homes.is_bulky(other);
            if chunk.len() < LARGEST_CHUNK && is_merged && !chunk.contains(&other) {
                chunk.push(other);
            }
        }
    }
    chunk
}
