//! Divides a function at its timer calls, so that passes can tell when moving work would take it across one.

use sysyc_ir::{Block, Function, LoopId, Table, Value};

use crate::analysis::Memory;

/// No timer call lies between two instructions of one epoch.
#[derive(Default)]
pub struct Epochs {
    at_start: Table<Block, u32>,
    of_inst: Table<Value, u32>,
}

impl Epochs {
    pub fn new(f: &Function, memory: &Memory) -> Epochs {
        let mut epochs = Epochs::default();
        if !memory.effects.summary(memory.id).timer {
            return epochs;
        }
        let loops = f.loops();
        let mut is_timed = Table::<LoopId, bool>::default();
        for timer in f.all_insts().filter(|&inst| memory.is_timer(f, inst)) {
            loops.enclosing(f.home(timer)).for_each(|id| is_timed[id] = true);
        }
        let mut count = 0;
        for &block in loops.order() {
            let entries = f.preds(block).iter().filter(|&&pred| !loops.is_back_edge(pred, block));
            let mut arriving = entries.map(|&pred| epochs.of(f.terminator(pred)));
            let mut epoch = arriving.next().unwrap_or(0);
            if arriving.any(|other| other != epoch) || loops.headed_by(block).is_some_and(|id| is_timed[id]) {
                count += 1;
                epoch = count;
            }
            epochs.at_start[block] = epoch;
            for inst in f.insts(block) {
                epochs.of_inst[inst] = epoch;
                if memory.is_timer(f, inst) {
                    count += 1;
                    epoch = count;
                }
            }
        }
        epochs
    }

    pub fn of(&self, inst: Value) -> u32 {
        self.of_inst[inst]
    }

    pub fn at_start(&self, block: Block) -> u32 {
        self.at_start[block]
    }
}
