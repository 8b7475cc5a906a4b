//! Links and runs programs for `sysyc-probe`, which counts their instructions, checks their calls, and places their
//! crashes.

use std::path::Path;
use std::thread;
use std::time::Duration;

use sysyc_probe::abi::{Checker, Findings, Trial};
use sysyc_probe::counts::Counter;
use sysyc_probe::crash::Crash;
use sysyc_probe::cycles::{Estimate, Tracer};
use sysyc_probe::{Listing, Profile, Program};

use super::{Extra, Launcher, Limits, Linkage, Linker, Machine, Tools};
use crate::error::{Error, Result};
use crate::process::{self, Caps, Finished};
use crate::{Target, files};

/// How many times as long a program may take while it is counted, and while it is traced or checked.
const COUNTING_SLOWDOWN: u32 = 10;
const CHECKING_SLOWDOWN: u32 = 100;

/// Links `assembly` again, with a label on each line. That moves no instruction.
fn load(linker: &Linker, assembly: &Path, linkage: Linkage, extra: Extra) -> Result<Program> {
    let folder = files::scratch_folder()?;
    let (marked, executable) = (folder.path().join("program.s"), folder.path().join("program"));
    let listing = Listing::new(&files::read_text(assembly)?);
    files::write(&marked, listing.marked())?;
    linker.link(&marked, linkage, extra, &executable)?;
    Program::new(listing, files::read(&executable)?).map_err(cannot_inspect)
}

fn cannot_inspect(why: String) -> Error {
    Error::new(format!("cannot look into the program: {why}"))
}

/// Lines that say where a program, linked from `assembly` with the crash reporter, died.
pub(crate) fn explain_crash(crash: &Crash, linker: &Linker, assembly: &Path, linkage: Linkage) -> Vec<String> {
    load(linker, assembly, linkage, Extra::CrashReporter).map(|program| crash.explain(&program)).unwrap_or_default()
}

/// Runs instrumented programs. That takes QEMU even on a matching host: a real core may never let an atomic sequence
/// succeed that has a counter within it.
pub(crate) struct Inspector {
    launcher: Launcher,
    target: Target,
}

impl Inspector {
    pub fn new(machine: &Machine, tools: &Tools) -> Result<Self> {
        match machine.target {
            Some(target) if tools.link.is_none() => Ok(Self {
                target,
                launcher: Launcher::Qemu { program: tools.qemu(target)?, target, flags: Vec::new() },
            }),
            _ => Err(Error::new("sysyc cannot look into programs that --link makes")),
        }
    }

    /// Runs the program in `assembly`, and counts its instructions.
    pub fn count(
        &self,
        linker: &Linker,
        assembly: &Path,
        input: Option<&Path>,
        limits: Limits,
    ) -> Result<(Profile, Finished)> {
        let program = load(linker, assembly, Linkage::Static, Extra::Probe)?;
        let counter = Counter::new(&program).map_err(cannot_inspect)?;
        let limits = Limits { timeout: limits.timeout.saturating_mul(COUNTING_SLOWDOWN), ..limits };
        let (finished, record) =
            self.run(counter.executable(), &counter.blank_record(), None, input, limits, limits.caps())?;
        Ok((Profile::new(program, counter.read(&record)), finished))
    }

    /// Runs the program of `profile` on as many cores as it likes, and plays its trace on the model of the target.
    pub fn estimate(&self, profile: &Profile, input: Option<&Path>, limits: Limits) -> Result<(Estimate, Finished)> {
        let tracer = Tracer::new(&profile.program).map_err(cannot_inspect)?;
        let limits = Limits { timeout: limits.timeout.saturating_mul(CHECKING_SLOWDOWN), ..limits };
        let folder = files::scratch_folder()?;
        let pipe = folder.path().join("trace");
        let core = sysyc_codegen::Target::from(self.target).core();
        let broken = |error| Error::file("read", &pipe, &error);
        let (ran, estimate) = sysyc_host::through_pipe(
            &pipe,
            || self.run(tracer.executable(), &tracer.blank_record(), Some(&pipe), input, limits, limits.caps()),
            |mut trace| tracer.estimate(core, &profile.counts, &mut trace),
        )
        .map_err(broken)?;
        let (finished, record) = ran?;
        tracer.check(&record).map_err(Error::new)?;
        Ok((estimate.map_err(broken)?, finished))
    }

    /// `usual_time` is the processor time of a plain run, and `is_right` judges a run's output.
    pub fn check_abi(
        &self,
        linker: &Linker,
        assembly: &Path,
        input: Option<&Path>,
        (limits, usual_time): (Limits, Duration),
        is_right: impl Fn(&Finished) -> bool,
    ) -> Result<Findings> {
        let program = load(linker, assembly, Linkage::Static, Extra::Probe)?;
        let checker = Checker::new(&program).map_err(cannot_inspect)?;
        let limits = Limits { timeout: limits.timeout.saturating_mul(CHECKING_SLOWDOWN), ..limits };
        // A spoilt counter may make a loop endless, so no run gets much longer than it should need.
        let mut allowed = usual_time * CHECKING_SLOWDOWN;
        checker.check(|record| {
            let caps = Caps { processor_seconds: Some(allowed.as_secs() + 2), ..Caps::default() };
            let (finished, record) = self.run(checker.executable(), record, None, input, limits, caps)?;
            let output_is_right = is_right(&finished);
            if output_is_right {
                allowed = finished.processor_time * 3;
            }
            Ok(Trial { output_is_right, record })
        })
    }

    /// Gives the record as the run left it. Unless it is traced, the program sees one core, so that what it does depends
    /// on no race.
    fn run(
        &self,
        executable: &[u8],
        record: &[u8],
        trace: Option<&Path>,
        input: Option<&Path>,
        limits: Limits,
        caps: Caps,
    ) -> Result<(Finished, Vec<u8>)> {
        let folder = files::scratch_folder()?;
        let (program, record_file) = (folder.path().join("program"), folder.path().join("record"));
        files::write_executable(&program, executable)?;
        files::write(&record_file, record)?;
        let mut command = self.launcher.command(&program, limits.stack_mib, caps);
        let start = || {
            if trace.is_none() || self.target == Target::Riscv64 {
                sysyc_host::stay_on_one_core();
            }
            process::run(command.arg(&record_file).args(trace), input, limits.timeout)
        };
        let finished = thread::scope(|scope| scope.spawn(start).join().expect("running a program does not panic"))?;
        Ok((finished, files::read(&record_file)?))
    }
}
