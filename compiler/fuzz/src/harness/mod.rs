//! Differential testing, after McKeeman: what sysyc makes of a program must do what gcc makes of its twin.
//!
//! Starting gcc, the linker and QEMU costs more than a small program does, so each serves a whole batch.

mod budget;
mod fault;
mod platform;
mod process;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

pub use fault::{Fault, Stage};
pub use platform::Target;
use tempfile::TempDir;

use self::budget::Usage;
use self::fault::{Ending, Observed};
use self::platform::{Platform, entry};
use crate::case::Case;
use crate::twin::{PRELUDE, to_c};

const ORACLE_FLAGS: &[&str] = &["-O0", "-w", "-pipe", "-fwrapv", "-ffp-contract=off", "-fsingle-precision-constant"];
const SANITIZER_FLAGS: &[&str] = &["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

/// Processor time for one run of sysyc, which usually needs a few hundredths of this.
const SYSYC_SECONDS: u32 = 10;

/// A program with more globals than this is linked alone, since code cannot reach more than 2 GiB of them.
const SHARED_LINK_BYTES: usize = 32 << 20;

pub type Verdict = Result<(), Fault>;

/// For each pass, the number of compilations in which it changed something.
pub type PassCounts = BTreeMap<String, usize>;

/// A program and the flags to compile it with.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub case: &'a Case,
    pub flags: &'a [String],
}

pub struct Harness {
    sysyc: PathBuf,
    /// False for a compiler that lacks the hidden flags with which sysyc saves its assembly and its count of steps.
    pub audits: bool,
    oracle: Platform,
    /// Empty when programs are only interpreted.
    platforms: Vec<(Target, Platform)>,
    scratch: TempDir,
}

impl Harness {
    pub fn new(sysyc: PathBuf, emulated: &[Target], sanitize: bool) -> io::Result<Harness> {
        let scratch = sysyc_host::scratch_folder()?;
        let flags = [ORACLE_FLAGS, if sanitize { SANITIZER_FLAGS } else { &[] }].concat();
        let oracle = Platform::new(None, &flags, scratch.path())?;
        let platform = |&target| Ok((target, Platform::new(Some(target), &["-static", "-s"], scratch.path())?));
        let platforms = emulated.iter().map(platform).collect::<io::Result<_>>()?;
        let mut probe = process::limited(&sysyc, SYSYC_SECONDS);
        probe.current_dir(&scratch).args(["run", "--save-steps=-", "--help"]);
        let audits = process::run(&mut probe, 1)?.succeeded();
        Ok(Harness { sysyc, audits, oracle, platforms, scratch })
    }

    pub fn batch<'a>(&'a self, trials: &'a [Trial<'a>]) -> io::Result<Batch<'a>> {
        let batch = Batch {
            harness: self,
            trials,
            folder: tempfile::tempdir_in(&self.scratch)?,
            passes: PassCounts::new(),
            changed_by: vec![Vec::new(); trials.len()],
            usage: vec![Usage::default(); trials.len()],
        };
        trials.iter().enumerate().try_for_each(|(index, trial)| trial.case.write_source(&batch.stem(index)))?;
        Ok(batch)
    }
}

/// Programs that are tested together. Each check gives one verdict for each.
pub struct Batch<'a> {
    harness: &'a Harness,
    trials: &'a [Trial<'a>],
    folder: TempDir,
    pub passes: PassCounts,
    /// For each program, the passes that changed it and what it took, in the latest check.
    changed_by: Vec<Vec<String>>,
    usage: Vec<Usage>,
}

impl Batch<'_> {
    fn stem(&self, index: usize) -> PathBuf {
        self.folder.path().join(entry(index))
    }

    /// Has gcc confirm the behaviour that the other checks expect.
    pub fn check_twins(&self) -> io::Result<Vec<Verdict>> {
        let twins = self.trials.iter().enumerate().map(|(index, trial)| to_c(&trial.case.twin, &entry(index)));
        fs::write(self.folder.path().join("twins.c"), PRELUDE.to_owned() + &twins.collect::<String>())?;
        let programs: Vec<_> = (0..self.trials.len()).collect();
        let observed = self.harness.oracle.run(self.folder.path(), &["twins.c".into()], &programs)?;
        let observed = observed.map_err(|fault| io::Error::other(format!("gcc refuses a twin: {}", fault.message)))?;
        Ok(observed
            .iter()
            .zip(self.trials)
            .map(|(run, trial)| run.compare(&trial.case.behaviour, Stage::Oracle))
            .collect())
    }

    /// Runs each program's optimized IR in sysyc's interpreter, and holds it to the budget of steps.
    pub fn check_interpreted(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        let mut verdicts = self.interpret_all(target)?;
        self.hold_to_budgets(target, &mut verdicts)?;
        Ok(verdicts)
    }

    /// Compiles and assembles each program, but runs none.
    pub fn check_compiled(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        (0..self.trials.len()).map(|index| self.compile(index, target)).collect()
    }

    /// Runs each program's optimized IR in the interpreter and its assembly under QEMU, and holds it to both budgets.
    pub fn check_emulated(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        if !self.harness.audits {
            return self.emulate_all(target);
        }
        let mut verdicts = Vec::new();
        for index in 0..self.trials.len() {
            let verdict = self.interpret(index, target, &[&format!("--save-assembly={}.s", entry(index))])?;
            verdicts.push(if verdict.is_ok() { target.assemble(&self.stem(index), &entry(index))? } else { verdict });
        }
        self.run_assembled(target, &mut verdicts)?;
        self.hold_to_budgets(target, &mut verdicts)?;
        Ok(verdicts)
    }

    fn interpret_all(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        (0..self.trials.len()).map(|index| self.interpret(index, target, &[])).collect()
    }

    fn emulate_all(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        let mut verdicts = self.check_compiled(target)?;
        self.run_assembled(target, &mut verdicts)?;
        Ok(verdicts)
    }

    fn interpret(&mut self, index: usize, target: Target, more_flags: &[&str]) -> io::Result<Verdict> {
        let counting = if self.harness.audits { &["--save-steps=steps"][..] } else { &[] };
        let (finished, compiled) =
            self.sysyc(&[&["run", "--interpret"], counting, more_flags].concat(), index, target)?;
        let steps = self.take_file("steps")?.and_then(|text| text.trim().parse().ok());
        if !compiled {
            return Ok(Err(Fault::new(Stage::Compile, finished.complaint())));
        }
        let Some(code) = finished.exit_code.filter(|_| steps.is_some() || !self.harness.audits) else {
            return Ok(Err(Fault::new(Stage::Trap, finished.complaint())));
        };
        self.usage[index] = Usage { steps: steps.unwrap_or(0), stack_bytes: 0 };
        let observed = Observed { ending: Ending::Exit(code), output: finished.stdout, stack_bytes: 0 };
        Ok(observed.compare(&self.trials[index].case.behaviour, Stage::Run))
    }

    fn compile(&mut self, index: usize, target: Target) -> io::Result<Verdict> {
        let (finished, _) = self.sysyc(&["-S", "-o", &format!("{}.s", entry(index))], index, target)?;
        if !finished.succeeded() {
            return Ok(Err(Fault::new(Stage::Compile, finished.complaint())));
        }
        target.assemble(&self.stem(index), &entry(index))
    }

    /// Runs the programs that have not failed yet.
    fn run_assembled(&mut self, target: Target, verdicts: &mut [Verdict]) -> io::Result<()> {
        let built = (0..verdicts.len()).filter(|&index| verdicts[index].is_ok());
        let (small, large): (Vec<_>, Vec<_>) =
            built.partition(|&index| self.trials[index].case.twin.global_bytes() <= SHARED_LINK_BYTES);
        self.link_and_run(target, &small, verdicts)?;
        large.into_iter().try_for_each(|index| self.link_and_run(target, &[index], verdicts))
    }

    /// Programs that do not link together are tried by halves, to find those at fault.
    fn link_and_run(&mut self, target: Target, programs: &[usize], verdicts: &mut [Verdict]) -> io::Result<()> {
        if programs.is_empty() {
            return Ok(());
        }
        let platform = self.harness.platforms.iter().find(|(prepared, _)| *prepared == target);
        let (_, platform) = platform.ok_or_else(|| io::Error::other(format!("{target} was not prepared")))?;
        let objects: Vec<_> = programs.iter().map(|&index| format!("{}.o", entry(index))).collect();
        match (platform.run(self.folder.path(), &objects, programs)?, programs) {
            (Ok(observed), _) => {
                for (&index, run) in programs.iter().zip(observed) {
                    verdicts[index] = run.compare(&self.trials[index].case.behaviour, Stage::Run);
                    self.usage[index].stack_bytes = run.stack_bytes;
                }
            }
            (Err(fault), &[index]) => verdicts[index] = Err(fault),
            (Err(_), _) => {
                for half in programs.chunks(programs.len().div_ceil(2)) {
                    self.link_and_run(target, half, verdicts)?;
                }
            }
        }
        Ok(())
    }

    /// Also says whether sysyc got through compiling, after which it writes a line `NAME RUNS CHANGES` for each pass.
    fn sysyc(&mut self, action: &[&str], index: usize, target: Target) -> io::Result<(process::Finished, bool)> {
        let (stem, flags) = (self.stem(index), self.trials[index].flags);
        let mut sysyc = process::limited(&self.harness.sysyc, SYSYC_SECONDS);
        sysyc.current_dir(&self.folder).stdin(File::open(stem.with_extension("in"))?);
        sysyc.args(action).arg(format!("{}.sy", entry(index))).arg(format!("--target={target}"));
        sysyc.args(["-w", "--pass-stats=passes"]).args(flags);
        let finished = process::run(&mut sysyc, 1)?;
        let statistics = self.take_file("passes")?;
        self.changed_by[index].clear();
        for line in statistics.iter().flat_map(|text| text.lines()) {
            if let [pass, _, changes] = line.split('\t').collect::<Vec<_>>()[..] {
                *self.passes.entry(pass.to_owned()).or_default() += usize::from(changes != "0");
                self.changed_by[index].extend((changes != "0").then(|| pass.to_owned()));
            }
        }
        Ok((finished, statistics.is_some()))
    }

    /// Reads and removes a file that sysyc writes only if it gets that far.
    fn take_file(&self, name: &str) -> io::Result<Option<String>> {
        let path = self.folder.path().join(name);
        let Ok(text) = fs::read_to_string(&path) else { return Ok(None) };
        fs::remove_file(path).map(|()| Some(text))
    }
}
