//! Links a batch of programs into one executable and runs it: on the host for twins, and under QEMU for a target.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

use clap::ValueEnum;
use sysyc_host::qemu;

use super::fault::{Ending, Fault, Observed, Stage};
use super::process::{run, run_to_success};

const SUPPORT: [(&str, &str); 2] =
    [("runner.c", include_str!("runner.c")), ("sylib.c", include_str!("../../../../runtime/sylib.c"))];

/// Several times what the deepest recursion that the evaluator accepts can need.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Target {
    Aarch64,
    Riscv64,
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Target::Aarch64 { "aarch64" } else { "riscv64" })
    }
}

impl Target {
    /// A processor with the instructions that the compiler may use, and no others.
    fn processor(self) -> &'static str {
        if self == Target::Aarch64 { qemu::AARCH64_CPU } else { qemu::riscv64_cpu("qemu-riscv64".as_ref()) }
    }

    /// Assembles `STEM.s` into `STEM.o`, with `main` renamed to `entry`.
    pub fn assemble(self, stem: &Path, entry: &str) -> io::Result<Result<(), Fault>> {
        let source = stem.with_extension("s");
        fs::write(&source, rename_main(&fs::read_to_string(&source)?, entry))?;
        let mut assembler = Command::new(format!("{self}-linux-gnu-as"));
        assembler.arg(if self == Target::Aarch64 { "-march=armv8-a" } else { "-march=rv64gc" });
        let finished = run(assembler.arg(source).arg("-o").arg(stem.with_extension("o")), 1)?;
        Ok(if finished.succeeded() { Ok(()) } else { Err(Fault::new(Stage::Assemble, finished.complaint())) })
    }
}

fn rename_main(assembly: &str, entry: &str) -> String {
    let in_symbol = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    let rename = |piece: &str| match piece.strip_prefix("main") {
        Some(separator) if !separator.starts_with(in_symbol) => format!("{entry}{separator}"),
        _ => piece.to_owned(),
    };
    assembly.split_inclusive(|c| !in_symbol(c)).map(rename).collect()
}

/// The name of a program's files within its batch's folder, and of its `main`.
pub fn entry(index: usize) -> String {
    format!("program{index}")
}

pub struct Platform {
    target: Option<Target>,
    link_flags: Vec<&'static str>,
    /// The runner and the SysY library, compiled once.
    support: PathBuf,
}

impl Platform {
    /// `None` is the host.
    pub fn new(target: Option<Target>, link_flags: &[&'static str], scratch: &Path) -> io::Result<Platform> {
        let support = scratch.join(format!("support-{}.o", target.map_or("host".into(), |target| target.to_string())));
        let platform = Platform { target, link_flags: link_flags.to_vec(), support };
        SUPPORT.iter().try_for_each(|(name, text)| fs::write(scratch.join(name), text))?;
        let mut gcc = platform.gcc();
        gcc.args(["-O1", &format!("-DSTACK_BYTES={STACK_BYTES}")]).args(target.map(|_| "-DMEASURE_STACK"));
        gcc.args(["-r", "-o"]).arg(&platform.support).args(SUPPORT.map(|(name, _)| scratch.join(name)));
        run_to_success(&mut gcc, 1)?;
        Ok(platform)
    }

    fn gcc(&self) -> Command {
        Command::new(self.target.map_or("gcc".into(), |target| format!("{target}-linux-gnu-gcc")))
    }

    /// Links `files`, which define the numbered programs, and runs those in `folder`. Fails if they do not link.
    pub fn run(&self, folder: &Path, files: &[String], programs: &[usize]) -> io::Result<Result<Vec<Observed>, Fault>> {
        let entries: Vec<_> = programs.iter().copied().map(entry).collect();
        let table: String = entries.iter().map(|entry| format!(".quad {entry}\n")).collect();
        let table = format!(".data\n.balign 8\n.globl programs\nprograms:\n{table}.section .note.GNU-stack,\"\"\n");
        fs::write(folder.join("table.s"), table)?;
        let mut gcc = self.gcc();
        gcc.current_dir(folder).args(&self.link_flags).args(["-o", "batch", "table.s"]).arg(&self.support).args(files);
        let linked = run(&mut gcc, 2)?;
        if !linked.succeeded() {
            return Ok(Err(Fault::new(Stage::Link, linked.complaint())));
        }
        let mut batch = Command::new(folder.join("batch"));
        if let Some(target) = self.target {
            batch = Command::new(format!("qemu-{target}"));
            batch.arg("-s").arg(STACK_BYTES.to_string());
            batch.args(["-cpu", target.processor(), "batch"]);
        }
        let endings = run_to_success(batch.current_dir(folder).args(&entries), 2 * entries.len())?.stdout;
        let observe = |(line, entry): (&str, &String)| {
            let garbled = || io::Error::other(format!("the runner printed `{line}`"));
            let [kind, number, stack_bytes] = line.split(' ').collect::<Vec<_>>()[..] else { return Err(garbled()) };
            let (Ok(number), Ok(stack_bytes)) = (number.parse(), stack_bytes.parse()) else { return Err(garbled()) };
            let ending = if kind == "exit" { Ending::Exit(number) } else { Ending::Signal(number) };
            Ok(Observed { ending, output: fs::read(folder.join(entry).with_extension("got"))?, stack_bytes })
        };
        let endings = String::from_utf8_lossy(&endings);
        endings.lines().chain(std::iter::repeat("")).zip(&entries).map(observe).collect::<io::Result<_>>().map(Ok)
    }
}
