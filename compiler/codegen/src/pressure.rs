//! Measures register pressure before allocation.
//!
//! Liveness is found by walking back from each use to the definition (Appel's path exploration), keeping counts rather
//! than sets. The walks have a budget; a function that exhausts it has its pressure understated, which costs only
//! speed.

use crate::description::{Description, Storage};
use crate::mir::{BlockId, Function, Opcode, Reg};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// How many blocks the walks may visit for each block of the function.
const VISITS_PER_BLOCK: usize = 200;

/// A count for the integer bank, and one for the float bank.
pub type PerBank = [i32; 2];

pub fn bank_of(function: &Function, reg: Reg) -> usize {
    usize::from(function.storage(reg) != Storage::Int)
}

/// How many of the registers that the allocator hands out pass `wanted`, which is told if one is callee-saved.
pub fn capacity(target: &Description, wanted: fn(bool) -> bool) -> PerBank {
    let count = |order: &[Reg]| order.iter().filter(|reg| wanted(target.convention.callee_saved.contains(reg))).count();
    [target.int_order, target.float_order].map(|order| count(order) as i32)
}

/// Where a value is defined. A phi is defined at the top of its block, by the copies before it.
#[derive(Clone, Copy, Default)]
struct Definition {
    block: BlockId,
    is_phi: bool,
}

pub struct Pressure {
    definitions: Vec<Definition>,
    /// For each block, those of the values that it defines or uses that are live at its end.
    pub live_out: Vec<Vec<Reg>>,
    /// For each block, how many values are live before each instruction.
    pub before: Vec<Vec<PerBank>>,
}

impl Pressure {
    pub fn new(function: &Function) -> Pressure {
        let count = function.blocks.len();
        let mut definitions = vec![Definition::default(); function.storages.len()];
        let mut uses: Vec<(Reg, BlockId)> = Vec::new();
        for (id, block) in function.blocks.iter().enumerate() {
            for inst in &block.insts {
                let is_phi = inst.opcode == Opcode::COPY;
                let definition = Definition { block: if is_phi { block.successors[0] } else { id }, is_phi };
                inst.defs().for_each(|reg| definitions[reg.virtual_index()] = definition);
                let is_distant = |reg: &Reg| reg.is_virtual() && definitions[reg.virtual_index()].block != id;
                uses.extend(inst.uses().filter(is_distant).map(|reg| (reg, id)));
            }
        }
        uses.sort_unstable();
        uses.dedup();
        let mut pressure = Pressure { definitions, live_out: vec![Vec::new(); count], before: Vec::new() };
        let at_ends = pressure.walk_back(function, &uses);
        let mut is_live = vec![false; function.storages.len()];
        pressure.before = (0..count).map(|id| pressure.count(function, id, at_ends[id], &mut is_live)).collect();
        pressure
    }

    /// Fills `live_out`, and counts the values that are live at the end of each block.
    fn walk_back(&mut self, function: &Function, uses: &[(Reg, BlockId)]) -> Vec<PerBank> {
        let count = function.blocks.len();
        let predecessors = function.predecessors();
        let (mut at_ends, mut budget) = (vec![[0; 2]; count], VISITS_PER_BLOCK * count + uses.len());
        let (mut using, mut left) = (vec![None; count], vec![None; count]);
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let reg = uses[0].0;
            let home = self.definitions[reg.virtual_index()].block;
            let mut entered: Vec<BlockId> = uses.iter().map(|found| found.1).collect();
            entered.iter().for_each(|&block| using[block] = Some(reg));
            while let Some(block) = entered.pop().filter(|_| budget > 0) {
                for &above in &predecessors[block] {
                    budget = budget.saturating_sub(1);
                    if left[above].replace(reg) == Some(reg) {
                        continue;
                    }
                    at_ends[above][bank_of(function, reg)] += 1;
                    if above == home || using[above] == Some(reg) {
                        self.live_out[above].push(reg);
                    } else {
                        entered.push(above);
                    }
                }
            }
        }
        at_ends
    }

    /// `is_live` is scratch space, all false before and after.
    fn count(&self, function: &Function, id: BlockId, mut live: PerBank, is_live: &mut [bool]) -> Vec<PerBank> {
        let insts = &function.blocks[id].insts;
        self.live_out[id].iter().for_each(|reg| is_live[reg.virtual_index()] = true);
        let mut before = vec![live; insts.len()];
        for (at, inst) in insts.iter().enumerate().rev() {
            let deaths = inst.defs().filter(|_| inst.opcode != Opcode::COPY).map(|reg| (reg, false));
            for (reg, now) in deaths.chain(inst.uses().filter(|reg| reg.is_virtual()).map(|reg| (reg, true))) {
                let was = std::mem::replace(&mut is_live[reg.virtual_index()], now);
                live[bank_of(function, reg)] += i32::from(now) - i32::from(was);
            }
            before[at] = live;
        }
        let mentioned = insts.iter().flat_map(|inst| inst.uses()).chain(self.live_out[id].iter().copied());
        mentioned.filter(|reg| reg.is_virtual()).for_each(|reg| is_live[reg.virtual_index()] = false);
        before
    }

    /// The values that pass through a loop untouched. The allocator can move those out of the way cheaply.
    pub fn idle_in(&self, function: &Function, blocks: &Range<BlockId>) -> PerBank {
        let is_live_at_header = |reg: &Reg| {
            let Definition { block, is_phi } = self.definitions[reg.virtual_index()];
            block < blocks.start || block == blocks.start && is_phi
        };
        let uses = function.blocks[blocks.clone()].iter().flat_map(|block| &block.insts).flat_map(|inst| inst.uses());
        let used: FxHashSet<Reg> = uses.filter(|reg| reg.is_virtual()).filter(is_live_at_header).collect();
        let mut idle = self.before[blocks.start][0];
        used.into_iter().for_each(|reg| idle[bank_of(function, reg)] -= 1);
        idle.map(|count| count.max(0))
    }
}
