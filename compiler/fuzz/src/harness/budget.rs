//! Optimizing must not make a program much slower, nor make it need much more stack: at most twice what it takes at
//! -O0, plus an allowance. Steps are counted by the interpreter, and stack is measured on the real code.
//!
//! Few programs go past the allowance itself, and only those are built a second time, at -O0.

use std::io;

use super::{Batch, Fault, Stage, Target, Trial, Verdict};

/// What one run of a program took.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub steps: u64,
    pub stack_bytes: u64,
}

/// Inlining may gather 256 KiB of arrays in one frame.
const ALLOWANCE: Usage = Usage { steps: 1_000_000, stack_bytes: 512 << 10 };

/// Passes that stake a bounded amount for a gain. Each adds to the allowance of a program that it changes.
const STAKES: [(&str, Usage); 2] = [
    // One table of 128 rows and 8,000 columns, which the recursion might not have needed.
    ("bottom-up", Usage { steps: 40_000_000, stack_bytes: 64 << 10 }),
    // Eight packed panels along one chain of calls.
    ("tile", Usage { steps: 0, stack_bytes: 2 << 20 }),
];

impl Batch<'_> {
    /// Fails those of the programs that have just passed on `target`, but took too much.
    pub(super) fn hold_to_budgets(&self, target: Target, verdicts: &mut [Verdict]) -> io::Result<()> {
        let passed: Vec<usize> = (0..verdicts.len()).filter(|&index| verdicts[index].is_ok()).collect();
        for stage in [Stage::Steps, Stage::Stack] {
            let amount = |usage: Usage| if stage == Stage::Steps { usage.steps } else { usage.stack_bytes };
            let allowance = |index: usize| {
                let stakes = STAKES.iter().filter(|(pass, _)| self.changed_by[index].iter().any(|name| name == pass));
                amount(ALLOWANCE) + stakes.map(|&(_, stake)| amount(stake)).sum::<u64>()
            };
            let heavy: Vec<_> = passed.iter().copied().filter(|&at| amount(self.usage[at]) > allowance(at)).collect();
            for (&index, plain) in heavy.iter().zip(self.unoptimized_usage(&heavy, target, stage)?) {
                let used = amount(self.usage[index]);
                match plain.map(amount) {
                    Ok(plain) if used <= 2 * plain + allowance(index) => {}
                    Ok(plain) => verdicts[index] = Err(Fault::new(stage, format!("{used}, against {plain} at -O0"))),
                    Err(fault) => verdicts[index] = Err(Fault::new(fault.stage, format!("at -O0, {}", fault.message))),
                }
            }
        }
        Ok(())
    }

    /// Runs these programs at -O0, in the way that measures what `stage` is about.
    fn unoptimized_usage(
        &self,
        programs: &[usize],
        target: Target,
        stage: Stage,
    ) -> io::Result<Vec<Result<Usage, Fault>>> {
        let trials = programs.iter().map(|&index| self.trials[index]);
        // The last level named is the one that counts.
        let flags: Vec<_> = trials.clone().map(|trial| [trial.flags, &["-O0".to_owned()]].concat()).collect();
        let trials: Vec<_> = trials.zip(&flags).map(|(trial, flags)| Trial { flags, ..trial }).collect();
        let mut plain = self.harness.batch(&trials)?;
        let verdicts = if stage == Stage::Steps { plain.interpret_all(target)? } else { plain.emulate_all(target)? };
        Ok(verdicts.into_iter().zip(plain.usage).map(|(verdict, usage)| verdict.map(|()| usage)).collect())
    }
}
