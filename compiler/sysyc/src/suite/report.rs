//! The results of a run: as lines for a person, and as JSON to keep.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::comparison::{self, Pair, seconds};
use super::{Outcome, Verdict};
use crate::error::{Error, Result, quoted};
use crate::files;

const FORMAT: &str = "sysyc-test";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub target: String,
    /// Only where several were tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    /// Whether it ran on a real core.
    #[serde(default)]
    pub native: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Entry {
    pub fn passed(&self) -> bool {
        self.outcome.passed()
    }

    pub fn compiler_name(&self) -> &str {
        self.compiler.as_deref().unwrap_or("sysyc")
    }

    /// The target, and the compiler if there are several.
    pub fn group(&self) -> String {
        self.compiler.as_ref().map_or(self.target.clone(), |compiler| format!("{} [{compiler}]", self.target))
    }

    /// One line, and under it any detail, indented.
    pub fn describe(&self) -> String {
        let (group, Self { name, outcome, .. }) = (self.group(), self);
        let detail: String = outcome.detail.lines().map(|line| format!("      {line}\n")).collect();
        if self.passed() {
            let time = outcome.timer_microseconds.map(|time| format!("  {}", seconds(time))).unwrap_or_default();
            return format!("ok    {group} {name}{time}\n{detail}");
        }
        format!("FAIL  {group} {name}: {}\n{detail}", outcome.verdict.description())
    }
}

/// Indented JSON with a last newline.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have only string keys") + "\n"
}

/// Reads JSON that names its format and version.
pub fn from_json<T: DeserializeOwned>(text: &[u8], format: &str, version: u32) -> std::result::Result<T, String> {
    let json: serde_json::Value = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    if json["format"] != format || json["version"] != version {
        return Err(format!("this command reads format {format}, version {version}"));
    }
    serde_json::from_value(json).map_err(|error| error.to_string())
}

pub fn load_json<T: DeserializeOwned>(path: &Path, format: &str, version: u32) -> Result<T> {
    from_json(&files::read_decoded(path)?, format, version)
        .map_err(|why| Error::new(format!("{} is not a saved run: {why}", quoted(path))))
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    version: u32,
    pub cases: Vec<Entry>,
}

impl Report {
    pub fn new(cases: Vec<Entry>) -> Self {
        Self { format: FORMAT.to_owned(), version: VERSION, cases }
    }

    pub fn load(path: &Path) -> Result<Self> {
        load_json(path, FORMAT, VERSION)
    }

    /// The entries of each compiler on each target.
    pub fn groups(&self) -> Vec<Vec<&Entry>> {
        let groups = self.cases.chunk_by(|a, b| (&a.compiler, &a.target) == (&b.compiler, &b.target));
        groups.map(|group| group.iter().collect()).collect()
    }

    pub fn summary(&self) -> String {
        let mut text = String::new();
        for entries in self.groups() {
            let mut counts = BTreeMap::<_, usize>::new();
            for entry in &entries {
                *counts.entry(entry.outcome.verdict).or_default() += 1;
            }
            let passed = counts.remove(&Verdict::Passed).unwrap_or(0);
            text += &format!("{}: {passed} of {} passed", entries[0].group(), entries.len());
            for (verdict, count) in counts {
                text += &format!(", {count} {}", verdict.description());
            }
            if let Some(total) =
                entries.iter().filter_map(|entry| entry.outcome.timer_microseconds).reduce(u64::saturating_add)
            {
                text += &format!("; timers total {}", seconds(total));
            }
            text += "\n";
        }
        text
    }

    pub fn totals(&self) -> String {
        let passed = self.cases.iter().filter(|entry| entry.passed()).count();
        format!("{passed} passed, {} failed\n", self.cases.len() - passed)
    }

    /// What changed since `saved`, among the cases that both runs have.
    pub fn comparison(&self, saved: &Self) -> String {
        let label = |entry: &Entry| format!("{} {}", entry.group(), entry.name);
        let saved: BTreeMap<_, _> = saved.cases.iter().map(|entry| (label(entry), entry)).collect();
        let mut pairs = Vec::new();
        for now in &self.cases {
            let label = label(now);
            if let Some(then) = saved.get(&label) {
                pairs.push(Pair {
                    label,
                    then: &then.outcome,
                    now: &now.outcome,
                    has_real_times: then.native && now.native,
                });
            }
        }
        comparison::describe(&pairs)
    }
}
