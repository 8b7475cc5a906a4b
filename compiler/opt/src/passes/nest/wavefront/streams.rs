//! The pointers that the steps walk with. Accesses that stay a small constant apart share one, also across rows.

use sysyc_ir::{Machine, Value};

use super::cell::Cell;
use crate::algebra::Polynomial;
use crate::loops::Nest;

const MAX_STRIDE: i128 = 1 << 20;

/// A load or store of the cell, as one row makes it.
pub type Member = (Value, usize);

pub struct Stream {
    pub base: Value,
    /// The address of the first member, in the counters of the top row.
    pub words: Polynomial,
    /// In bytes: how far a step moves it, and how far each member lies above the first.
    pub step: i64,
    pub members: Vec<(Member, i64)>,
}

/// Takes the accesses that go to memory and move evenly. The others compute their addresses as the cell does.
pub fn find(nest: &Nest, cell: &Cell, rows: usize, machine: Machine) -> Vec<Stream> {
    let grid = cell.grid;
    let mut places = Vec::new();
    for access in nest.accesses.iter().filter(|access| cell.moving.contains(&access.inst)) {
        let stride = nest.later(&access.words, grid.columns, 1).and_then(|next| (next - &access.words).as_constant());
        let Some(stride) = stride.filter(|&stride| stride != 0 && stride.abs() < MAX_STRIDE) else { continue };
        for row in (0..rows).filter(|&row| cell.goes_to_memory(access.inst, row, rows)) {
            let Some(words) = nest.later(&access.words, grid.rows, row as i128) else { continue };
            let offset = words.constant_term() - stride * cell.skew * row as i128;
            places.push((access.base, words.clone().plus(-words.constant_term()), offset, stride, (access.inst, row)));
        }
    }
    places.sort_unstable();
    let mut streams: Vec<Stream> = Vec::new();
    for (base, variable, offset, stride, member) in places {
        let words = variable.plus(offset);
        let above = |stream: &Stream| Some(4 * (words.clone() - &stream.words).as_constant()?);
        let last = streams.last_mut().filter(|stream| stream.base == base);
        match last.and_then(|stream| Some((above(stream)?, stream))) {
            Some((bytes, stream)) if bytes <= machine.max_offset.into() => stream.members.push((member, bytes as i64)),
            _ => streams.push(Stream { base, words, step: 4 * stride as i64, members: vec![(member, 0)] }),
        }
    }
    streams
}
