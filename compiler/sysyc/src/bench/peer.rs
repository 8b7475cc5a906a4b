//! gcc and clang as SysY compilers, with the flags that give C++ the number rules of SysY.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;

use crate::Target;
use crate::error::Result;
use crate::suite::Compiler;
use crate::toolchain::{Tools, missing, run_tool};

pub const PRELUDE: &str = include_str!("prelude.h");
const AS_SYSY: &str = "-x c++ -w -fno-exceptions -fwrapv -ffp-contract=off -S {input} -o {output}";
/// The last two keep clang's output within what an older GNU assembler reads.
const CLANG_ONLY: &str = "--target={target}-linux-gnu -Wno-c++11-narrowing -Xclang -cl-single-precision-constant \
                          -fno-addrsig -fno-integrated-as";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Peer {
    #[value(name = "gcc-O2")]
    GccO2,
    #[value(name = "gcc-O3")]
    GccO3,
    #[value(name = "clang-O3")]
    ClangO3,
}

impl Peer {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no peer is hidden").get_name().to_owned()
    }

    /// The peer's command, and its version line.
    pub fn compiler(self, target: Target, tools: &Tools, prelude: &Path, more: &[&str]) -> Result<(Compiler, String)> {
        let (program, own_flags) = match self {
            Self::GccO2 | Self::GccO3 => (gcc_with_cpp(target, tools)?, "-fsingle-precision-constant"),
            Self::ClangO3 => (tools.clang()?, CLANG_ONLY),
        };
        let level = if self == Self::GccO2 { "-O2" } else { "-O3" };
        let machine = if target == Target::Aarch64 { "-mcpu=cortex-a53" } else { target.march() };
        let prelude = prelude.to_string_lossy();
        let flags = [level, machine, "-include", &prelude].into_iter().chain(more.iter().copied());
        let flags = flags.chain(own_flags.split_whitespace()).chain(AS_SYSY.split_whitespace());
        let version = run_tool(Command::new(&program).arg("--version"))?.lines().next().unwrap_or_default().to_owned();
        Ok((Compiler::new(program, flags), version))
    }
}

fn gcc_with_cpp(target: Target, tools: &Tools) -> Result<PathBuf> {
    let gcc = tools.gcc(target)?;
    let package = if target.is_host() { "g++".to_owned() } else { format!("g++-{target}-linux-gnu") };
    let probe = run_tool(Command::new(&gcc).args(["-x", "c++", "-fsyntax-only", "/dev/null"]));
    probe.map(|_| gcc).map_err(|_| missing(&format!("a C++ compiler for {target}"), &package))
}
