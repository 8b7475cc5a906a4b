//! A compiler to be measured: a peer, sysyc, or the user's own.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Contender, Peer, peer};
use crate::error::Result;
use crate::files;
use crate::suite::{Compiler, Limits, Named, Outcome, Runner, Step};
use crate::toolchain::{Machine, Tools, split_words};

pub struct Entrant {
    pub contender: Contender,
    compiler: Compiler,
    /// Holds the header that a peer's command names.
    _folder: Option<TempDir>,
}

impl Entrant {
    pub fn peer(peer: Peer, machine: &Machine, tools: &Tools, flags: &[&str]) -> Result<Self> {
        let folder = files::scratch_folder()?;
        let prelude = folder.path().join("prelude.h");
        files::write(&prelude, peer::PRELUDE)?;
        let (compiler, version) = peer.compiler(machine.known_target("--no-peers")?, tools, &prelude, flags)?;
        Ok(Self { contender: Contender { name: peer.name(), version, is_peer: true }, compiler, _folder: Some(folder) })
    }

    /// `flags` come after `-O2`.
    pub fn sysyc(flags: &str, machine: &Machine) -> Result<Self> {
        machine.known_target("--no-sysyc")?;
        let name = format!("sysyc {flags}").trim_end().to_owned();
        let contender = Contender { name, version: format!("sysyc {}", env!("CARGO_PKG_VERSION")), is_peer: false };
        Ok(Self { contender, compiler: Compiler::own(true, &split_words(flags)?)?, _folder: None })
    }

    pub fn foreign(named: Named, optimize: bool, flags: &[String]) -> Result<Self> {
        let compiler = Compiler::foreign(&named.command, optimize, flags)?;
        Ok(Self {
            contender: Contender { name: named.name, version: named.command, is_peer: false },
            compiler,
            _folder: None,
        })
    }

    pub fn called(mut self, name: &str) -> Self {
        name.clone_into(&mut self.contender.name);
        self
    }

    /// Compiles to assembly in `folder`, and returns that file.
    pub fn translate(
        &self,
        runner: &Runner,
        source: &Path,
        folder: &Path,
        limits: Limits,
        outcome: &mut Outcome,
    ) -> Step<PathBuf> {
        if !self.contender.is_peer {
            return runner.translate(source, &self.compiler, folder, limits, outcome);
        }
        // C++ has no tensors, so a peer gets the same program in plain loops where there is one.
        let twin = Some(source.with_extension("loops")).filter(|twin| twin.exists());
        let assembly = runner.translate(twin.as_deref().unwrap_or(source), &self.compiler, folder, limits, outcome)?;
        crate::toolchain::drop_attributes(&assembly)?;
        Ok(assembly)
    }
}
