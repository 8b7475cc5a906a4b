//! Takes one case through compiling, linking, running and comparing.

use std::path::{Path, PathBuf};

use sysyc_probe::Profile;
use sysyc_probe::crash::Crash;

use super::expected::{self, ExitCodeLine, Expected};
use super::outcome::{Failure, Instructions, Step, exit_code};
use super::{Case, Compiler, Outcome, Verdict};
use crate::error::{Error, Result};
use crate::files;
use crate::process::{self, Ending, Finished, signal_name};
use crate::toolchain::{self, Extra, Inspector, Launcher, Limits, Linkage, Linker, Machine, Tools, explain_crash};

/// Marks the line at which a program without a `.out` file must be refused.
pub(super) const ERROR_MARKER: &str = "// error:";
/// Starts the name of an invalid program whose error belongs to no one line.
const UNLOCATED_PREFIX: &str = "nolocation";

/// What is asked of each case, besides the right output.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rules {
    pub exit_code: ExitCodeLine,
    pub check_abi: bool,
    /// Write a missing `.out` file.
    pub bless: bool,
}

/// The tools of one machine, ready for any number of cases and threads.
pub struct Runner {
    pub(crate) machine: Machine,
    pub(crate) rules: Rules,
    pub(crate) launcher: Launcher,
    pub(crate) inspector: Result<Inspector>,
    linker: Linker,
    /// Needed only if a compiler writes LLVM IR.
    clang: Result<PathBuf>,
    linkage: Linkage,
}

/// The files of one program, in a scratch folder of its own.
pub(crate) struct Built {
    pub assembly: PathBuf,
    pub executable: PathBuf,
    pub input: Option<PathBuf>,
    pub limits: Limits,
}

impl Built {
    /// The executable will go beside `assembly`, and a clean copy of the input does.
    pub fn new(assembly: PathBuf, input: Option<&Path>, limits: Limits) -> Result<Self> {
        let clean_input = assembly.with_extension("in");
        if let Some(input) = input {
            files::write(&clean_input, files::read_input(input)?)?;
        }
        Ok(Self { executable: assembly.with_extension(""), assembly, input: input.map(|_| clean_input), limits })
    }
}

impl Runner {
    pub fn new(machine: impl Into<Machine>, tools: &Tools, linkage: Linkage) -> Result<Self> {
        let machine = machine.into();
        let linker = Linker::new(machine.clone(), tools)?;
        let launcher = Launcher::new(machine.clone(), tools)?.with_libraries_of(&linker)?;
        // Another machine may lack this one's shared libraries.
        let linkage = if tools.run.is_some() { Linkage::Static } else { linkage };
        let inspector = Inspector::new(&machine, tools);
        Ok(Self { machine, rules: Rules::default(), launcher, inspector, linker, clang: tools.clang(), linkage })
    }

    pub(crate) fn with_rules(self, rules: Rules) -> Result<Self> {
        if rules.check_abi {
            self.inspector()?;
        }
        Ok(Self { rules, ..self })
    }

    fn inspector(&self) -> Result<&Inspector> {
        self.inspector.as_ref().map_err(Clone::clone)
    }

    pub fn run(&self, case: &Case, compiler: &Compiler, limits: Limits) -> Outcome {
        let mut outcome = Outcome::default();
        let folder = files::scratch_folder().map_err(Failure::from);
        let steps = folder.and_then(|folder| self.run_in(folder.path(), case, compiler, limits, &mut outcome));
        outcome.record(steps);
        outcome
    }

    /// Leaves `case.s`, the executable `case`, and after a failure its `stdout` and `stderr`, in `folder`.
    pub(crate) fn run_in(
        &self,
        folder: &Path,
        case: &Case,
        compiler: &Compiler,
        limits: Limits,
        outcome: &mut Outcome,
    ) -> Step<()> {
        let has_answer = case.companion("out").is_some();
        if !has_answer {
            if let Some(line) = case.error_line()? {
                return self.expect_rejection(case, line, compiler, folder, limits);
            } else if !self.rules.bless {
                let why = format!("it has neither a .out file nor a line marked `{ERROR_MARKER}`; --bless writes one");
                return Err(Failure::new(Verdict::Broken, &why));
            }
        }
        let assembly = self.translate(&case.source, compiler, folder, limits, outcome)?;
        let built = Built::new(assembly, case.companion("in").as_deref(), limits)?;
        self.link(&built)?;
        let ran = self.execute(&built)?;
        if !has_answer {
            let path = case.source.with_extension("out");
            files::write(&path, self.rules.exit_code.out_file(&ran.stdout, self.exit_code(&built, &ran)?))?;
            outcome.detail = format!("wrote {}", path.display());
        }
        let expected = Expected::read(case, self.rules.exit_code)?;
        if let Err(failure) = self.judge(&built, &ran, &expected) {
            files::write(&folder.join("stdout"), &ran.stdout)?;
            files::write(&folder.join("stderr"), &ran.stderr)?;
            return Err(failure);
        }
        outcome.timer_microseconds = expected::timer_total(&ran.stderr);
        Ok(())
    }

    /// Counts the instructions of a case that passed, from what [`Self::run_in`] left in `folder`.
    ///
    /// Do this after all compiling: counting takes memory, and Linux starts a child's peak from its parent's.
    pub(crate) fn count_in(&self, folder: &Path, case: &Case, limits: Limits) -> Step<Instructions> {
        let built = Built::new(folder.join("case.s"), case.companion("in").as_deref(), limits)?;
        Ok(Instructions::of(&self.count(&built, Some(&Expected::read(case, self.rules.exit_code)?))?))
    }

    /// Compiles a valid program to assembly in `folder`, and returns that file.
    pub(crate) fn translate(
        &self,
        source: &Path,
        compiler: &Compiler,
        folder: &Path,
        limits: Limits,
        outcome: &mut Outcome,
    ) -> Step<PathBuf> {
        let assembly = folder.join("case.s");
        compiler.translate(&self.machine.name, source, &assembly, limits, outcome)?;
        if toolchain::is_llvm_ir(&files::read(&assembly)?) {
            self.lower_llvm_ir(folder, &assembly)?;
        }
        Ok(assembly)
    }

    /// Moves the LLVM IR in `assembly` to `case.ll`, and puts real assembly in its place.
    fn lower_llvm_ir(&self, folder: &Path, assembly: &Path) -> Step<()> {
        let (clang, ir) = (self.clang.clone()?, folder.join("case.ll"));
        std::fs::rename(assembly, &ir).map_err(|error| Error::file("write", &ir, &error))?;
        toolchain::compile_llvm_ir(&clang, &self.machine, &ir, assembly).map_err(|error| {
            Failure::new(Verdict::CompileError, &error.text().replace(&format!("{}/", folder.display()), ""))
        })
    }

    pub(crate) fn link(&self, built: &Built) -> Step<()> {
        let Built { assembly, executable, .. } = built;
        self.linker.link(assembly, self.linkage, Extra::CrashReporter, executable).map_err(|error| {
            let folder = format!("{}/", assembly.parent().unwrap_or(assembly).display());
            Failure::new(Verdict::LinkError, &error.text().replace(&folder, ""))
        })
    }

    pub(crate) fn execute(&self, built: &Built) -> Result<Finished> {
        let Built { executable, input, limits, .. } = built;
        let mut command = self.launcher.command(executable, limits.stack_mib, limits.caps());
        process::run(&mut command, input.as_deref(), limits.timeout)
    }

    /// Fails if the program crashed or passed a limit.
    pub(crate) fn exit_code(&self, built: &Built, ran: &Finished) -> Step<u8> {
        // The report is also how a crash on another machine is told from an exit.
        let Some(crash) = Crash::find(&ran.stderr) else {
            return exit_code("the program", ran, Verdict::Crash, built.limits);
        };
        let mut lines = vec![format!("the program died of {}", signal_name(crash.signal))];
        lines.extend(explain_crash(&crash, &self.linker, &built.assembly, self.linkage));
        if crash.went_astray() && !self.rules.check_abi {
            lines.push("`sysyc test --check-abi` names a function that loses its return address".to_owned());
        }
        Err(Failure::new(Verdict::Crash, &lines.join("\n")))
    }

    /// Holds a run to the expected output, and to the calling convention if the rules say so.
    pub(crate) fn judge(&self, built: &Built, ran: &Finished, expected: &Expected) -> Step<()> {
        let plain = self.exit_code(built, ran).and_then(|code| match expected.difference(&ran.stdout, code) {
            Some(difference) => Err(Failure::new(Verdict::WrongOutput, &difference)),
            None => Ok(()),
        });
        if !self.rules.check_abi {
            return plain;
        }
        // A plain run that never ended says nothing of how long a right one takes.
        let usual_time = if ran.ending == Ending::TimedOut { built.limits.timeout / 1000 } else { ran.processor_time };
        let (input, times) = (built.input.as_deref(), (built.limits, usual_time));
        let findings =
            self.inspector()?.check_abi(&self.linker, &built.assembly, input, times, |ran| expected.is_met_by(ran))?;
        let mut lines = findings.violations;
        match plain {
            Err(failure) if lines.is_empty() => return Err(failure),
            Err(failure) => {
                lines.push(format!("under QEMU too, {}: {}", failure.verdict.description(), failure.detail))
            }
            Ok(()) if lines.is_empty() && !findings.output_was_right => lines.push(UNDER_THE_STACK.to_owned()),
            Ok(()) if lines.is_empty() => return Ok(()),
            Ok(()) => {}
        }
        Err(Failure::new(Verdict::AbiViolation, &lines.join("\n")))
    }

    /// Runs the program again, counting its instructions.
    pub(crate) fn count(&self, built: &Built, expected: Option<&Expected>) -> Step<Profile> {
        let (profile, ran) =
            self.inspector()?.count(&self.linker, &built.assembly, built.input.as_deref(), built.limits)?;
        exit_code("the program", &ran, Verdict::Crash, built.limits)?;
        if expected.is_some_and(|expected| !expected.is_met_by(&ran)) {
            return Err(Failure::new(Verdict::WrongOutput, UNDER_THE_STACK));
        }
        Ok(profile)
    }

    /// Runs the program once more, and adds estimated cycles to what [`Self::count`] gave.
    pub(crate) fn estimate(&self, built: &Built, profile: &mut Profile) -> Step<()> {
        let (estimate, ran) = self.inspector()?.estimate(profile, built.input.as_deref(), built.limits)?;
        exit_code("the program", &ran, Verdict::Crash, built.limits)?;
        profile.add(estimate);
        Ok(())
    }

    fn expect_rejection(
        &self,
        case: &Case,
        line: usize,
        compiler: &Compiler,
        folder: &Path,
        limits: Limits,
    ) -> Step<()> {
        let assembly = folder.join("case.s");
        let compiled = compiler.run(&self.machine.name, &case.source, &assembly, limits)?;
        let file_name = case.source.file_name().unwrap_or_default().to_string_lossy();
        let location = format!("{file_name}:{line}:");
        let complaint = match compiled.ending {
            Ending::Exit(0) => "the compiler accepted it".to_owned(),
            Ending::Exit(code @ 2..) => format!("the compiler exited with {code}, not 1"),
            _ if assembly.exists() => "the compiler left an output file".to_owned(),
            _ if file_name.starts_with(UNLOCATED_PREFIX) || compiled.stderr.contains(&location) => return Ok(()),
            _ => format!("no message at {location}"),
        };
        Err(Failure::new(Verdict::NotRejected, &format!("{complaint}\n{}", compiled.stderr)))
    }
}

/// Instrumented code uses the free part of the stack, as a signal handler or an interrupt would.
const UNDER_THE_STACK: &str = "the output depends on memory below the stack pointer, or on a value that was never set";
