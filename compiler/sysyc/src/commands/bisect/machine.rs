//! Looks for a fault by running real code. The interpreter cannot show one of the back end, nor a stack that overflows.

use std::time::Duration;

use sysyc_ir::Module;

use super::reference::Reference;
use crate::error::{Error, Result};
use crate::files;
use crate::pipeline::Compilation;
use crate::suite::{Built, Limits, Runner};

/// Real code that takes longer than the first, plus a second for each so many of the interpreter's steps, is taken to
/// run for ever.
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
const STEPS_PER_SECOND: u64 = 10_000_000;

pub enum Culprit {
    /// An optional stage of the back end.
    Stage(&'static str),
    /// The pass that made the version with this index.
    Pass(usize),
    /// What runs even at -O0.
    RequiredStages,
}

pub struct Search<'a, 'b> {
    pub compilation: &'a mut Compilation<'b>,
    pub runner: &'a Runner,
    pub reference: &'a Reference,
}

impl Search<'_, '_> {
    /// `versions` are the IR before any pass, and after each that changed it. Gives nothing if the code is right.
    pub fn culprit(&mut self, versions: &[&Module]) -> Result<Option<(Culprit, String)>> {
        let options = self.compilation.options;
        let runs = |stage: &&str| options.level.optimizes() && !options.disable.iter().any(|name| name == stage);
        let stages: Vec<&str> = sysyc_codegen::optional_stages().filter(runs).collect();

        // One line of builds leads from the plainest to the real one: first each pass comes in, and then each stage.
        let last_version = versions.len() - 1;
        let found = first_wrong(versions.len() + stages.len(), |build| {
            self.difference(versions[build.min(last_version)], &stages[build.saturating_sub(last_version)..])
        })?;
        Ok(found.map(|(build, difference)| match build {
            0 => (Culprit::RequiredStages, difference),
            _ if build <= last_version => (Culprit::Pass(build), difference),
            _ => (Culprit::Stage(stages[build - versions.len()]), difference),
        }))
    }

    /// How the program misbehaves, if it does, when `module` is compiled without the stages `left_out`.
    fn difference(&mut self, module: &Module, left_out: &[&str]) -> Result<Option<String>> {
        let mut module = module.clone();
        self.compilation.run_required_passes(&mut module)?;
        let disabled = left_out.iter().map(|&stage| stage.to_owned());
        let output = self.compilation.generate(&module, &|options| options.disabled.extend(disabled.clone()))?;

        let folder = files::scratch_folder()?;
        let (assembly, input) = (folder.path().join("program.s"), folder.path().join("input"));
        files::write(&assembly, output.assembly)?;
        files::write(&input, &self.reference.input)?;
        let timeout = LEAST_TIMEOUT + Duration::from_secs(self.reference.steps / STEPS_PER_SECOND);
        let built =
            Built { input: Some(input), ..Built::new(assembly, None, Limits { timeout, ..Limits::default() })? };
        if let Err(failure) = self.runner.link(&built) {
            return Ok(Some(failure.detail));
        }
        let ran = self.runner.execute(&built)?;
        if sysyc_host::interrupted() {
            return Err(Error::Reported);
        }
        Ok(match self.runner.exit_code(&built, &ran) {
            Ok(exit_code) => self.reference.output_difference(&ran.stdout, exit_code),
            Err(failure) => Some(failure.detail),
        })
    }
}

/// If the last of `count` builds is wrong, finds by halving a wrong one that is the first or follows a right one.
fn first_wrong(count: usize, mut test: impl FnMut(usize) -> Result<Option<String>>) -> Result<Option<(usize, String)>> {
    let (mut after_right, mut wrong) = (0, count - 1);
    let Some(mut difference) = test(wrong)? else { return Ok(None) };
    while after_right < wrong {
        let middle = after_right.midpoint(wrong);
        match test(middle)? {
            Some(found) => (wrong, difference) = (middle, found),
            None => after_right = middle + 1,
        }
    }
    Ok(Some((wrong, difference)))
}
