//! Finding the cases of a suite.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::runner::ERROR_MARKER;
use crate::error::{Error, Result};
use crate::files;

#[derive(Clone, Debug)]
pub struct Case {
    /// The suite's folder and the path below it, such as `programs/loops/nested`. It does not depend on where
    /// the suite lies, so saved runs can be compared.
    pub name: String,
    pub source: PathBuf,
}

impl Case {
    /// The file beside the source with this extension, if there is one.
    pub(crate) fn companion(&self, extension: &str) -> Option<PathBuf> {
        Some(self.source.with_extension(extension)).filter(|path| path.exists())
    }

    /// The number of the line at which the program must be refused, if it is marked as invalid.
    pub(crate) fn error_line(&self) -> Result<Option<usize>> {
        let source = files::with_line_feeds(&files::read_decoded(&self.source)?);
        Ok(String::from_utf8_lossy(&source).lines().position(|line| line.contains(ERROR_MARKER)).map(|index| index + 1))
    }
}

/// The cases in the given files and folders, each folder's in order of name.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut seen = BTreeSet::new();
    for path in paths {
        let path = path.canonicalize().map_err(|error| Error::file("read", path, &error))?;
        let (suite, sources) =
            if path.is_dir() { (&*path, sources_below(&path)?) } else { (parent(&path), vec![path.clone()]) };
        for source in sources.into_iter().filter(|source| seen.insert(source.clone())) {
            let name = source.strip_prefix(parent(suite)).unwrap_or(&source).with_extension("");
            cases.push(Case { name: name.to_string_lossy().into_owned(), source });
        }
    }
    Ok(cases)
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sources_below(root: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    let mut c_files = Vec::new();
    let mut visited = BTreeSet::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let unreadable = |error| Error::file("read", &folder, &error);
        // Links may form a cycle.
        if !visited.insert(folder.canonicalize().map_err(unreadable)?) {
            continue;
        }
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            // Archives made on a Mac hold a `._NAME.sy` beside every source.
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "sy" || extension == "sysy") {
                sources.push(path);
            } else if path.extension().is_some_and(|extension| extension == "c") {
                c_files.push(path);
            }
        }
    }
    // Suites often hold the library's source, or a C twin of each case.
    let has_only_c = sources.is_empty();
    let is_case = |path: &PathBuf| {
        let has = |extension| path.with_extension(extension).exists();
        let is_library = path.file_stem().is_some_and(|stem| stem == "sylib" || stem == "sysy" || stem == "libsysy");
        !has("sy") && !has("sysy") && (has("out") || has("in") || has_only_c && !is_library)
    };
    sources.extend(c_files.into_iter().filter(is_case));
    sources.sort();
    Ok(sources)
}
