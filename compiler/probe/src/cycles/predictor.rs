//! Branch prediction: McFarling's gshare for conditional branches, and a table of last targets for indirect jumps.
//! Returns are always predicted.

use sysyc_codegen::Core;

const TARGETS: usize = 256;

pub struct Predictor {
    /// Two-bit counters; from 2 up they say "taken".
    counters: Vec<u8>,
    targets: [usize; TARGETS],
    /// The latest outcomes, the newest in the lowest bit.
    history: usize,
    history_mask: usize,
    target_history_mask: usize,
}

/// Fibonacci hashing, so that neighbouring branches share no counters.
fn scattered(site: usize) -> usize {
    ((site as u32).wrapping_mul(0x9e37_79b1) >> 16) as usize
}

impl Predictor {
    pub fn new(core: &Core) -> Self {
        Self {
            counters: vec![0; core.branch_counters as usize],
            targets: [0; TARGETS],
            history: 0,
            history_mask: (1 << core.branch_history) - 1,
            target_history_mask: (1 << core.target_history) - 1,
        }
    }

    pub fn misses_branch(&mut self, site: usize, is_taken: bool) -> bool {
        let slot = (scattered(site) ^ self.history & self.history_mask) & (self.counters.len() - 1);
        let counter = self.counters[slot];
        self.counters[slot] = if is_taken { 3.min(counter + 1) } else { counter.saturating_sub(1) };
        self.history = self.history << 1 | usize::from(is_taken);
        (counter >= 2) != is_taken
    }

    pub fn misses_jump(&mut self, site: usize, target: usize) -> bool {
        let slot = (site ^ self.history & self.target_history_mask) % TARGETS;
        std::mem::replace(&mut self.targets[slot], target) != target
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_pattern_is_learnt_and_noise_is_not() {
        let misses = |outcome: fn(u64) -> bool| {
            let mut predictor = Predictor::new(sysyc_codegen::Target::AArch64.core());
            (0..3000).filter(|&turn| predictor.misses_branch(7, outcome(turn))).count()
        };
        assert!(misses(|turn| turn % 3 == 0) < 20);
        assert!(misses(|turn| turn.pow(3) % 10_007 % 2 == 0) > 1200);
    }
}
