//! One run of the fuzzer: tests batches of programs on several threads, shrinks failures, and reports.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{fs, thread};

use crate::case::Case;
use crate::generate::{Family, generate};
use crate::harness::{Batch, Fault, Harness, PassCounts, Stage, Target, Trial, Verdict};
use crate::options::{Mode, Options};
use crate::shrink::shrink;

const BATCH_SIZE: usize = 100;
/// gcc confirms the expected behaviour of every program that fails, and of one in this many of the others.
const ORACLE_SAMPLE: usize = 8;
const MAX_SHRINK_TESTS: usize = 1500;

/// Says whether every program passed.
pub fn run(options: &Options) -> io::Result<bool> {
    let families = options.families()?;
    if options.mode == Mode::Write {
        fs::create_dir_all(&options.output)?;
        for seed in (0..options.count).map(|index| options.seed.wrapping_add(index as u64)) {
            generate(&families, seed)
                .map_err(io::Error::other)?
                .0
                .save(&options.output.join(format!("seed-{seed}")))?;
        }
        return Ok(true);
    }
    let emulated = if options.mode == Mode::Qemu { &options.targets[..] } else { &[] };
    let harness = Harness::new(options.sysyc()?, emulated, options.mode == Mode::Sanitize)?;
    if !harness.audits && matches!(options.mode, Mode::Qemu | Mode::Interpret) {
        eprintln!("note: this compiler cannot count steps, so only its output and exit code are checked");
    }
    let flag_sets = options.flag_sets();
    let tally = Mutex::new(Tally { passed: vec![0; flag_sets.len()], ..Tally::default() });
    let campaign = Campaign { options, families, flag_sets, harness, tally };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..options.jobs()).map(|_| scope.spawn(|| campaign.work())).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let mut tally = std::mem::take(&mut *campaign.tally());
    campaign.report(&mut tally, &mut io::stdout())?;
    Ok(tally.failures.is_empty())
}

struct Campaign<'a> {
    options: &'a Options,
    families: Vec<Family>,
    flag_sets: Vec<Vec<String>>,
    harness: Harness,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    started: usize,
    /// For each set of flags.
    passed: Vec<usize>,
    failures: Vec<Failure>,
    passes: PassCounts,
}

struct Failure {
    seed: u64,
    /// `None` if the fault is in the twin.
    target: Option<Target>,
    fault: Fault,
}

impl Campaign<'_> {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The seed decides the set, so that a seed alone repeats a test.
    fn flag_set(&self, seed: u64) -> usize {
        (seed % self.flag_sets.len() as u64) as usize
    }

    fn work(&self) -> io::Result<()> {
        let Options { seed, count, max_failures, .. } = *self.options;
        loop {
            let mut tally = self.tally();
            let indices = tally.started..count.min(tally.started + BATCH_SIZE.min(count.div_ceil(self.options.jobs())));
            if indices.is_empty() || tally.failures.len() >= max_failures.get() {
                return Ok(());
            }
            tally.started = indices.end;
            drop(tally);
            let seeds: Vec<_> = indices.map(|index| seed.wrapping_add(index as u64)).collect();
            self.test(&seeds).inspect_err(|_| self.tally().started = count)?;
        }
    }

    fn check(&self, batch: &mut Batch, target: Target) -> io::Result<Vec<Verdict>> {
        match self.options.mode {
            Mode::Qemu => batch.check_emulated(target),
            Mode::Compile => batch.check_compiled(target),
            _ => batch.check_interpreted(target),
        }
    }

    fn test(&self, seeds: &[u64]) -> io::Result<()> {
        let generated = seeds.iter().map(|&seed| generate(&self.families, seed).map_err(io::Error::other));
        let (cases, shapes): (Vec<_>, Vec<_>) = generated.collect::<io::Result<_>>()?;
        let trial = |(case, &seed)| Trial { case, flags: &self.flag_sets[self.flag_set(seed)] };
        let trials: Vec<_> = cases.iter().zip(seeds).map(trial).collect();
        let mut batch = self.harness.batch(&trials)?;
        let mut checks = Vec::new();
        for &target in self.options.targets.iter().filter(|_| self.options.mode != Mode::Sanitize) {
            checks.push((Some(target), self.check(&mut batch, target)?));
        }
        let has_failed = |index: usize| checks.iter().any(|(_, verdicts)| verdicts[index].is_err());
        checks.insert(0, (None, self.ask_gcc(&trials, has_failed)?));
        let mut tally = self.tally();
        for (index, &seed) in seeds.iter().enumerate() {
            match checks.iter().find_map(|(target, verdicts)| Some((*target, verdicts[index].clone().err()?))) {
                None => tally.passed[self.flag_set(seed)] += 1,
                Some((target, fault)) => {
                    let failure = Failure { seed, target, fault };
                    let path = self.save(&cases[index], &failure, "")?;
                    writeln!(io::stdout(), "FAIL {path} ({}): {}", shapes[index].join(" "), failure.fault)?;
                    tally.failures.push(failure);
                }
            }
        }
        batch.passes.into_iter().for_each(|(pass, count)| *tally.passes.entry(pass).or_default() += count);
        if io::stderr().is_terminal() {
            eprint!("{} of {}\r", tally.passed.iter().sum::<usize>() + tally.failures.len(), self.options.count);
        }
        Ok(())
    }

    fn ask_gcc(&self, trials: &[Trial], has_failed: impl Fn(usize) -> bool) -> io::Result<Vec<Verdict>> {
        let is_asked = |&at: &usize| self.options.mode == Mode::Sanitize || at % ORACLE_SAMPLE == 0 || has_failed(at);
        let asked: Vec<_> = (0..trials.len()).filter(is_asked).collect();
        let sample: Vec<_> = asked.iter().map(|&index| trials[index]).collect();
        let mut verdicts = vec![Ok(()); trials.len()];
        for (index, verdict) in asked.into_iter().zip(self.harness.batch(&sample)?.check_twins()?) {
            verdicts[index] = verdict;
        }
        Ok(verdicts)
    }

    /// Gives the arguments with which sysyc fails on the saved file.
    fn save(&self, case: &Case, failure: &Failure, suffix: &str) -> io::Result<String> {
        fs::create_dir_all(&self.options.output)?;
        let stem = self.options.output.join(format!("seed-{}{suffix}", failure.seed));
        case.save(&stem)?;
        let target = failure.target.map_or(String::new(), |target| format!(" --target={target}"));
        Ok(format!("{}.sy{target} {}", stem.display(), self.flag_sets[self.flag_set(failure.seed)].join(" ")))
    }

    fn shrink(&self, failure: &Failure, out: &mut impl Write) -> io::Result<()> {
        let (case, _) = generate(&self.families, failure.seed).map_err(io::Error::other)?;
        let flags = &self.flag_sets[self.flag_set(failure.seed)];
        let fault_of = |case: &Case, interpreted: bool| {
            let trials = [Trial { case, flags }];
            let mut batch = self.harness.batch(&trials).ok()?;
            let verdicts = match (failure.target, failure.fault.stage) {
                (None, _) => batch.check_twins(),
                (Some(target), _) if interpreted => batch.check_interpreted(target),
                (Some(target), Stage::Compile | Stage::Assemble) => batch.check_compiled(target),
                (Some(target), _) => batch.check_emulated(target),
            };
            verdicts.ok()?.pop()?.err()
        };
        // Interpreting needs no linker and no QEMU, so it is the faster test of a fault that it shows too.
        let may_show = matches!(failure.fault.stage, Stage::Run | Stage::Trap | Stage::Steps);
        let wanted = self.options.mode == Mode::Interpret || may_show;
        let interpreted = if wanted { fault_of(&case, true) } else { None };
        let fault = interpreted.as_ref().unwrap_or(&failure.fault);
        let started = Instant::now();
        let mut still_fails = |case: &Case| {
            started.elapsed().as_secs() < self.options.shrink_seconds
                && fault_of(case, interpreted.is_some()).is_some_and(|new| new.resembles(fault))
        };
        let small = shrink(case, MAX_SHRINK_TESTS, &mut still_fails);
        let (path, lines) = (self.save(&small, failure, "-small")?, small.program.to_string().lines().count());
        writeln!(
            out,
            "shrunk to {lines} lines{}: {path}",
            if interpreted.is_some() { ", fails in the interpreter" } else { "" }
        )
    }

    fn report(&self, tally: &mut Tally, out: &mut impl Write) -> io::Result<()> {
        // Faults of different kinds are shrunk first.
        tally.failures.sort_by_key(|failure| failure.seed);
        let failures = &tally.failures;
        let mut order: Vec<_> = (0..failures.len()).collect();
        order.sort_by_key(|&at| failures[..at].iter().any(|earlier| earlier.fault.resembles(&failures[at].fault)));
        order.into_iter().take(self.options.shrink).try_for_each(|at| self.shrink(&failures[at], out))?;

        let (idle, active): (Vec<_>, Vec<_>) = tally.passes.iter().partition(|&(_, &count)| count == 0);
        if !active.is_empty() {
            writeln!(out, "compilations in which a pass changed something:")?;
        }
        active.iter().try_for_each(|(pass, count)| writeln!(out, "{count:>8}  {pass}"))?;
        if !idle.is_empty() {
            writeln!(
                out,
                "never changed anything: {}",
                idle.iter().map(|(pass, _)| pass.as_str()).collect::<Vec<_>>().join(", ")
            )?;
        }
        for (set, flags) in self.flag_sets.iter().enumerate().filter(|_| self.flag_sets.len() > 1) {
            let failed = failures.iter().filter(|failure| self.flag_set(failure.seed) == set).count();
            writeln!(out, "{:>8} ok {failed:>4} wrong  {}", tally.passed[set], flags.join(" "))?;
        }
        writeln!(out, "{} passed, {} failed", tally.passed.iter().sum::<usize>(), failures.len())
    }
}
