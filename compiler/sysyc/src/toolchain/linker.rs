//! Assembles and links. The SysY library is bundled as source, and compiled when needed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use tempfile::TempDir;

use super::{Machine, Template, Tools, cross_libc_package, missing, run_tool};
use crate::error::{Error, Result};
use crate::{Target, files};

const LIBRARY: [(&str, &str); 2] = [
    ("sylib.c", include_str!("../../../../runtime/sylib.c")),
    ("sylib.h", include_str!("../../../../runtime/sylib.h")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Runs on any board and under a bare QEMU, whatever libraries they have.
    Static,
    /// As the contest links; it also refuses code that is not position-independent.
    PositionIndependent,
}

/// Code of our own that is linked beside the library. The user's own link command gets none.
#[derive(Clone, Copy)]
pub(crate) enum Extra {
    Nothing,
    CrashReporter,
    Probe,
}

enum Driver {
    Gcc(PathBuf, Target),
    Custom(Template),
}

/// A linker for one machine, with the SysY library at hand.
pub(crate) struct Linker {
    machine: Machine,
    driver: Driver,
    library: PathBuf,
    /// Holds what is compiled once for all programs.
    folder: Mutex<TempDir>,
}

impl Linker {
    pub fn new(machine: impl Into<Machine>, tools: &Tools) -> Result<Self> {
        let (machine, folder) = (machine.into(), files::scratch_folder()?);
        let driver = match &tools.link {
            Some(command) => {
                let library: &[&str] = if command.contains("{runtime}") { &[] } else { &["{runtime}"] };
                let usual = [&["{input}"], library, &["-o", "{output}"]].concat();
                Driver::Custom(Template::parse(command, "linker", &["{input}", "{output}"], &usual)?)
            }
            None => {
                let target = machine.known_target("--link")?;
                Driver::Gcc(tools.gcc(target)?, target)
            }
        };
        for (name, text) in LIBRARY {
            files::write(&folder.path().join(name), text)?;
        }
        let library = tools.runtime.clone().unwrap_or_else(|| folder.path().join("sylib.c"));
        fs::File::open(&library).map_err(|error| Error::file("read", &library, &error))?;
        let library = std::path::absolute(&library).unwrap_or(library);
        let object = folder.path().join("sylib.o");
        let mut linker = Self { machine, driver, library, folder: Mutex::new(folder) };
        if !linker.is_custom() && linker.library.extension().is_some_and(|extension| extension == "c") {
            linker.compile(&linker.library, &object)?;
            linker.library = object;
        }
        Ok(linker)
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.driver, Driver::Custom(_))
    }

    fn compile(&self, source: &Path, object: &Path) -> Result<()> {
        let Driver::Gcc(gcc, target) = &self.driver else { return Ok(()) };
        match run_tool(Command::new(gcc).args([target.march(), "-O2", "-c"]).arg(source).arg("-o").arg(object)) {
            // Debian's cross gcc only recommends its C library.
            Err(Error::Message(text)) if ["stdio.h: No such", "bits/"].iter().any(|sign| text.contains(sign)) => {
                Err(missing(&format!("the C library for {target}"), &cross_libc_package(*target)))
            }
            compiled => compiled.map(drop),
        }
    }

    fn extra_object(&self, extra: Extra) -> Result<Option<PathBuf>> {
        let (name, text) = match extra {
            Extra::Nothing => return Ok(None),
            Extra::CrashReporter => ("crash", sysyc_probe::crash::REPORTER),
            Extra::Probe => ("probe", sysyc_probe::SUPPORT),
        };
        let folder = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let object = folder.path().join(name).with_extension("o");
        if !object.exists() {
            files::write(&object.with_extension("c"), text)?;
            self.compile(&object.with_extension("c"), &object)?;
        }
        Ok(Some(object))
    }

    pub fn link(&self, assembly: &Path, linkage: Linkage, extra: Extra, executable: &Path) -> Result<()> {
        match &self.driver {
            Driver::Gcc(gcc, target) => {
                let linkage = if linkage == Linkage::Static { "-static" } else { "-pie" };
                let mut command = Command::new(gcc);
                command.args([target.march(), linkage, "-pthread"]).arg(assembly).arg(&self.library);
                run_tool(command.args(self.extra_object(extra)?).arg("-o").arg(executable))?;
            }
            Driver::Custom(template) => {
                let target = Path::new(&self.machine.name);
                let fields = [
                    ("{input}", assembly),
                    ("{output}", executable),
                    ("{runtime}", &self.library),
                    ("{target}", target),
                ];
                run_tool(Command::new(&template.program).args(template.arguments(&fields)))?;
            }
        }
        if executable.exists() { Ok(()) } else { Err(Error::new("the linker wrote no output")) }
    }

    /// The folder above the target's shared libraries, which QEMU needs for a dynamically linked program.
    pub fn sysroot(&self) -> Result<Option<PathBuf>> {
        let Driver::Gcc(gcc, target) = &self.driver else {
            return Ok(
                Some(Path::new("/usr").join(format!("{}-linux-gnu", self.machine.name))).filter(|path| path.exists())
            );
        };
        if target.is_host() || env::var_os("QEMU_LD_PREFIX").is_some() {
            return Ok(None);
        }
        let ask = |question| run_tool(Command::new(gcc).args([target.march(), question]));
        let declared = ask("-print-sysroot")?;
        if !matches!(declared.as_str(), "" | "/") {
            return Ok(Some(declared.into()));
        }
        let libc = PathBuf::from(ask("-print-file-name=libc.so.6")?);
        Ok(libc.parent().and_then(|lib| Some(lib.canonicalize().ok()?.parent()?.to_owned())))
    }
}

pub(crate) fn assemble(target: Target, tools: &Tools, assembly: &Path, object: &Path) -> Result<()> {
    run_tool(Command::new(tools.gcc(target)?).args([target.march(), "-c"]).arg(assembly).arg("-o").arg(object))?;
    Ok(())
}
