//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::{env, io};

use clap::{Parser, ValueEnum};

use crate::generate::{Family, families};
use crate::harness::Target;

/// Every allocator with all registers and with few, forced thresholds, calls left in place, and no optimization.
const ROTATION: [&str; 14] = [
    "",
    "--min-thresholds",
    "--max-registers=5",
    "--regalloc=irc",
    "--regalloc=linear-scan --min-thresholds",
    "--regalloc=greedy",
    "-O0",
    "--min-thresholds --max-registers=8",
    "--regalloc=irc --min-thresholds --max-registers=5",
    "--regalloc=linear-scan --max-registers=5",
    "--regalloc=greedy --min-thresholds --max-registers=5",
    "--threads=1 --min-thresholds",
    "--disable=inline",
    "--disable=inline --min-thresholds",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mode {
    /// Run the optimized IR in sysyc's interpreter, and the assembly under QEMU
    Qemu,
    /// Only run the optimized IR in sysyc's interpreter
    Interpret,
    /// Only compile and assemble
    Compile,
    /// Leave sysyc out, and check the programs themselves: run their twins under ASan and UBSan
    Sanitize,
    /// Only write the programs, with their input and output, to the output folder
    Write,
}

/// Tests sysyc on generated programs against gcc, and shrinks those that fail.
#[derive(Parser)]
#[command(name = "sysyc-fuzz", version, args_override_self = true)]
pub struct Options {
    /// The seed of the first program; the next programs take the next seeds
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How many programs to test
    #[arg(long, short = 'n', default_value_t = 1000)]
    pub count: usize,
    /// How many batches to test at once [default: one for each processor]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// Draw only from these families or shapes, as in `nests,bits/bitwise`
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    family: Vec<String>,
    #[arg(long = "target", value_name = "TARGETS", value_delimiter = ',', default_value = "aarch64,riscv64")]
    pub targets: Vec<Target>,
    #[arg(long, default_value = "qemu")]
    pub mode: Mode,
    /// The compiler to test [default: the sysyc beside this program]
    #[arg(long, value_name = "PATH")]
    sysyc: Option<PathBuf>,
    /// A set of sysyc flags. Give several, and programs take them in turn
    #[arg(long = "flags", value_name = "FLAGS", allow_hyphen_values = true)]
    flag_sets: Vec<String>,
    /// Take turns through the allocators, few registers, forced thresholds, no inlining and -O0
    #[arg(long, conflicts_with = "flag_sets")]
    rotate: bool,
    /// Where failing programs are saved
    #[arg(long, short, value_name = "FOLDER", default_value = "target/fuzz")]
    pub output: PathBuf,
    /// Shrink this many of the failing programs
    #[arg(long, value_name = "COUNT", default_value_t = 3)]
    pub shrink: usize,
    /// Stop shrinking a program after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    pub shrink_seconds: u64,
    /// Start no more batches once this many programs have failed
    #[arg(long, value_name = "COUNT", default_value = "25")]
    pub max_failures: NonZero<usize>,
    /// Flags for every run of sysyc, after `--`. Unless a flag names a level, -O2 is added
    #[arg(last = true, value_name = "SYSYC_FLAGS")]
    common_flags: Vec<String>,
}

impl Options {
    pub(crate) fn jobs(&self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub(crate) fn sysyc(&self) -> io::Result<PathBuf> {
        let path = match &self.sysyc {
            Some(path) => std::path::absolute(path)?,
            None => env::current_exe()?.with_file_name("sysyc"),
        };
        if path.is_file() || self.mode == Mode::Sanitize {
            return Ok(path);
        }
        Err(io::Error::other(format!("cannot run {}: build it, or name another with --sysyc", path.display())))
    }

    pub(crate) fn flag_sets(&self) -> Vec<Vec<String>> {
        let complete = |set: &str| {
            let mut flags: Vec<_> =
                set.split_whitespace().map(str::to_owned).chain(self.common_flags.clone()).collect();
            if !flags.iter().any(|flag| flag.starts_with("-O")) {
                flags.insert(0, "-O2".to_owned());
            }
            flags
        };
        match &self.flag_sets[..] {
            _ if self.rotate => ROTATION.map(complete).into(),
            [] => vec![complete("")],
            sets => sets.iter().map(|set| complete(set)).collect(),
        }
    }

    pub(crate) fn families(&self) -> io::Result<Vec<Family>> {
        let mut families = families();
        let selects =
            |wanted: &str, family: &str, shape: &str| wanted == family || wanted == format!("{family}/{shape}");
        for wanted in &self.family {
            if !families.iter().any(|f| f.shapes.iter().any(|shape| selects(wanted, f.name, shape.name))) {
                let known = families.iter().map(|family| family.name).collect::<Vec<_>>().join(", ");
                return Err(io::Error::other(format!(
                    "there is no family or shape `{wanted}`; the families are {known}"
                )));
            }
        }
        if !self.family.is_empty() {
            for Family { name, shapes, .. } in &mut families {
                shapes.retain(|shape| self.family.iter().any(|wanted| selects(wanted, name, shape.name)));
            }
            families.retain(|family| !family.shapes.is_empty());
        }
        Ok(families)
    }
}
