//! The instructions of a loop that differ from one iteration to another because of its counter.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Value};

use crate::analysis::{Address, dependents};
use crate::loops::Level;

pub struct Varying {
    insts: FxHashSet<Value>,
    /// An array of which each iteration has its own.
    private: Option<Value>,
}

impl Varying {
    pub fn new(f: &Function, level: &Level, private: Option<Value>) -> Varying {
        Varying::spread(f, level, private, |_| true)
    }

    /// Only what follows from the counter without a look at memory.
    pub fn by_position(f: &Function, level: &Level) -> Varying {
        Varying::spread(f, level, None, |inst| f.op(inst) != Op::Load)
    }

    fn spread(f: &Function, level: &Level, private: Option<Value>, may_vary: impl Fn(Value) -> bool) -> Varying {
        let own_test = f.terminator(level.lp.header);
        let follows = |user| user != own_test && !level.lp.is_invariant(f, user) && may_vary(user);
        let mut insts = dependents(f, private.into_iter().chain([level.counter]), follows);
        insts.retain(|&inst| Some(inst) != private);
        Varying { insts, private }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.insts.contains(&value)
    }

    /// The first block whose branch may go different ways for different lanes.
    pub fn first_branch(&self, f: &Function, level: &Level) -> Option<Block> {
        level.lp.blocks().iter().copied().find(|&block| f.has_block(block) && self.contains(f.terminator(block)))
    }

    /// The words from one lane's address to the next one's, if that is a constant.
    pub fn stride(&self, f: &Function, level: &Level, pointer: Value) -> Option<i32> {
        let Address { base, words } = Address::of(f, pointer);
        if Some(base) == self.private {
            return Some(1);
        }
        let is_plain = words.values().chain([base]).all(|value| value == level.counter || !self.contains(value));
        words.factor(level.counter).checked_mul(level.step.abs()).filter(|stride| is_plain && stride.abs() < 1 << 20)
    }
}
