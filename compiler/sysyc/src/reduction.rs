//! Shrinks a program that a compiler fails on. The edits, and the evaluator that keeps the program free of undefined
//! behaviour and says what it must print, are `sysyc-fuzz`'s.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use sysyc_fuzz::case::Case as Program;
use sysyc_fuzz::shrink::shrink_until;

use crate::error::{Error, Result};
use crate::files;
use crate::suite::{Case, Compiler, ExitCodeLine, Failure, Limits, Outcome, Runner, Verdict};

/// A compiler, and where its code runs.
pub struct Subject {
    pub runner: Runner,
    pub compiler: Compiler,
    pub limits: Limits,
}

/// Writes `path`, and the `.in` and `.out` files beside it.
pub fn save(program: &Program, path: &Path) -> Result<()> {
    let behaviour = &program.behaviour;
    files::write(path, program.program.to_string())?;
    files::write(&path.with_extension("in"), &behaviour.input)?;
    files::write(&path.with_extension("out"), ExitCodeLine::Own.out_file(&behaviour.output, behaviour.exit_code))
}

pub fn line_count(program: &Program) -> usize {
    program.program.to_string().lines().count()
}

/// What two failures share if they are likely to have one cause.
pub fn symptom(failure: &Failure) -> (Verdict, String) {
    let first = failure.detail.lines().next().unwrap_or_default();
    let text = match failure.verdict {
        Verdict::WrongOutput => String::new(),
        Verdict::AbiViolation => first.split(':').next().unwrap_or_default().to_owned(),
        Verdict::CompileError | Verdict::LinkError => {
            let is_telling = |line: &&str| {
                ["rror", "panic", "xception", "ssert", "undefined"].iter().any(|word| line.contains(word))
            };
            let message = failure.detail.lines().find(is_telling).unwrap_or_default();
            // Places and names change as the program shrinks.
            let words = message
                .split_whitespace()
                .filter(|word| word.trim_end_matches([':', ',', '.']).chars().all(char::is_alphabetic));
            words.fold(first.to_owned(), |text, word| text + " " + word)
        }
        _ => first.to_owned(),
    };
    (failure.verdict, text)
}

impl Subject {
    /// How the compiler fails on the program, if it does. With `spelling`, it is given that text instead.
    pub fn failure(&self, program: &Program, spelling: Option<&[u8]>) -> Result<Option<Failure>> {
        let folder = files::scratch_folder()?;
        let case = Case { name: String::new(), source: folder.path().join("program.sy") };
        save(program, &case.source)?;
        spelling.map_or(Ok(()), |text| files::write(&case.source, text))?;
        let Err(failure) =
            self.runner.run_in(folder.path(), &case, &self.compiler, self.limits, &mut Outcome::default())
        else {
            return Ok(None);
        };
        if sysyc_host::interrupted() {
            return Err(Error::Reported);
        } else if failure.verdict == Verdict::Broken {
            return Err(failure.into());
        }
        let detail = failure.detail.replace(&format!("{}/", folder.path().display()), "");
        Ok(Some(Failure { detail, ..failure }))
    }

    /// The smallest program with the same symptom that is found in the time allowed, or before an interrupt.
    pub fn shrink(&self, program: Program, mut failure: Failure, allowed: Duration) -> (Program, Failure) {
        let (started, wanted) = (Instant::now(), symptom(&failure));
        let must_be_portable = program.is_portable();
        let progress = crate::suite::progress_bar(line_count(&program));
        let mut passed = HashSet::new();
        let small = shrink_until(program, &mut |candidate| {
            if started.elapsed() > allowed || sysyc_host::interrupted() {
                return None;
            }
            let text = (candidate.program.to_string(), candidate.behaviour.input.clone());
            if passed.contains(&text) || must_be_portable && !candidate.is_portable() {
                return Some(false);
            }
            match self.failure(candidate, None).ok()?.filter(|new| symptom(new) == wanted) {
                Some(new) => {
                    progress.set_position(progress.length().unwrap_or(0).saturating_sub(line_count(candidate) as u64));
                    progress.set_message(format!("{} lines are left", line_count(candidate)));
                    failure = new;
                    Some(true)
                }
                None => {
                    passed.insert(text);
                    Some(false)
                }
            }
        });
        progress.finish_and_clear();
        (small, failure)
    }
}
