//! Differential testing, after McKeeman: what sysyc makes of a program must do what gcc makes of its twin.
//!
//! Starting gcc, the linker and QEMU costs more than a small program does, so each serves a whole batch.

mod fault;
mod platform;
mod process;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use fault::{Fault, Stage};
pub use platform::Target;
use tempfile::TempDir;

use self::fault::{Ending, Observed};
use self::platform::{Platform, entry};
use crate::case::Case;
use crate::twin::{PRELUDE, to_c};

const ORACLE_FLAGS: &[&str] = &["-O0", "-w", "-pipe", "-fwrapv", "-ffp-contract=off", "-fsingle-precision-constant"];
const SANITIZER_FLAGS: &[&str] = &["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

/// Processor time for one run of sysyc, which usually needs a few hundredths of this.
const SYSYC_SECONDS: u32 = 10;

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
        Ok(Harness { sysyc, oracle, platforms, scratch })
    }

    pub fn batch<'a>(&'a self, trials: &'a [Trial<'a>]) -> io::Result<Batch<'a>> {
        let batch =
            Batch { harness: self, trials, folder: tempfile::tempdir_in(&self.scratch)?, passes: PassCounts::new() };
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

    /// Runs each program's optimized IR in sysyc's interpreter.
    pub fn check_interpreted(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        (0..self.trials.len()).map(|index| self.interpret(index, target)).collect()
    }

    fn interpret(&mut self, index: usize, target: Target) -> io::Result<Verdict> {
        let finished = self.sysyc(&["run", "--interpret"], index, target)?;
        let complaint = finished.error_line().map(str::to_owned);
        let ending = finished.exit_code.map_or(Ending::Signal(0), Ending::Exit);
        let verdict =
            Observed { ending, output: finished.stdout }.compare(&self.trials[index].case.behaviour, Stage::Run);
        Ok(verdict.map_err(|fault| complaint.map_or(fault, |message| Fault::new(Stage::Compile, message))))
    }

    /// Compiles and assembles each program, but runs none.
    pub fn check_compiled(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        (0..self.trials.len()).map(|index| self.compile(index, target)).collect()
    }

    fn compile(&mut self, index: usize, target: Target) -> io::Result<Verdict> {
        let finished = self.sysyc(&["-S", "-o", &format!("{}.s", entry(index))], index, target)?;
        if !finished.succeeded() {
            return Ok(Err(Fault::new(Stage::Compile, finished.complaint())));
        }
        target.assemble(&self.stem(index), &entry(index))
    }

    /// Runs each program's assembly under QEMU.
    pub fn check_emulated(&mut self, target: Target) -> io::Result<Vec<Verdict>> {
        let mut verdicts = self.check_compiled(target)?;
        let built: Vec<_> = (0..verdicts.len()).filter(|&index| verdicts[index].is_ok()).collect();
        self.link_and_run(target, &built, &mut verdicts)?;
        Ok(verdicts)
    }

    /// Programs that do not link together are tried by halves, to find those at fault.
    fn link_and_run(&self, target: Target, programs: &[usize], verdicts: &mut [Verdict]) -> io::Result<()> {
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

    fn sysyc(&mut self, action: &[&str], index: usize, target: Target) -> io::Result<process::Finished> {
        let (stem, flags) = (self.stem(index), self.trials[index].flags);
        let mut sysyc = process::limited(&self.harness.sysyc, SYSYC_SECONDS);
        sysyc.current_dir(&self.folder).stdin(File::open(stem.with_extension("in"))?);
        sysyc.args(action).arg(format!("{}.sy", entry(index))).arg(format!("--target={target}"));
        sysyc.args(["-w", "--pass-stats=passes"]).args(flags);
        let finished = process::run(&mut sysyc, 1)?;
        count_passes(&self.folder.path().join("passes"), &mut self.passes)?;
        Ok(finished)
    }
}

/// Adds and removes the lines `NAME RUNS CHANGES` that sysyc wrote, if it got that far.
fn count_passes(path: &Path, counts: &mut PassCounts) -> io::Result<()> {
    let Ok(statistics) = fs::read_to_string(path) else { return Ok(()) };
    for line in statistics.lines() {
        if let [pass, _, changes] = line.split('\t').collect::<Vec<_>>()[..] {
            *counts.entry(pass.to_owned()).or_default() += usize::from(changes != "0");
        }
    }
    fs::remove_file(path)
}
