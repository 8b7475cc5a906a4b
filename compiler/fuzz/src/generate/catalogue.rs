//! Reads the families of shapes in `shapes/`. docs/testing.md describes their language.

use super::corpus;

macro_rules! shapes_file {
    ($name:literal) => {
        include_str!(concat!("../../shapes/", $name, ".shapes"))
    };
}

macro_rules! family_files {
    ($($name:literal $weight:literal),* $(,)?) => { [$(($name, $weight, shapes_file!($name))),*] };
}

const COMMON_RULES: &str = shapes_file!("common");

/// What a family gets by the line `use idioms`.
const IDIOMS: [&str; 6] = [
    shapes_file!("idioms/data"),
    shapes_file!("idioms/values"),
    shapes_file!("idioms/actions"),
    shapes_file!("idioms/algorithms"),
    shapes_file!("idioms/recursion"),
    shapes_file!("idioms/workloads"),
];

const CORPUS_WEIGHT: usize = 10;

pub fn families() -> Vec<Family> {
    let files = family_files![
        "everyday" 28,
        "structures" 10,
        "kernels" 10,
        "tasks" 10,
        "parallel" 10,
        "descents" 9,
        "limits" 2,
        "general" 3,
        "arithmetic" 3,
        "control" 3,
        "calls" 3,
        "memory" 3,
        "loops" 3,
        "vectors" 4,
        "nests" 4,
        "matrices" 3,
        "recursion" 3,
        "rounds" 3,
        "bits" 3,
        "tensors" 3,
    ];
    let mut families: Vec<_> = files.into_iter().map(|(name, weight, text)| Family::read(name, weight, text)).collect();
    families.push(Family { name: "corpus", weight: CORPUS_WEIGHT, shapes: corpus::shapes(), ..Family::default() });
    families
}

#[derive(Default)]
pub struct Family {
    pub name: &'static str,
    /// How often it is drawn, against the other families.
    pub(super) weight: usize,
    pub shapes: Vec<Shape>,
    /// The common rules, then the family's own, which hide them.
    pub(super) rules: Vec<Rule>,
    /// The `let` lines that hold for all shapes.
    pub(super) lets: Vec<&'static str>,
    /// Top-level declarations, each of which joins the programs that use its name.
    pub(super) parts: Vec<Rule>,
}

pub struct Shape {
    pub name: &'static str,
    pub(super) source: Source,
}

pub(super) enum Source {
    /// Text with choices in it, which defines `void run()`.
    Template(&'static str),
    /// A whole program of the project's, with the inputs that it is tested on.
    Program { text: &'static str, inputs: Vec<&'static str> },
}

#[derive(Clone)]
pub(super) struct Rule {
    pub name: &'static str,
    pub parameters: Vec<&'static str>,
    /// One text, or one for each idiom of this name.
    pub texts: Vec<&'static str>,
}

impl Rule {
    /// Reads `NAME(PARAMETERS) = TEXT`.
    pub fn read(definition: &'static str) -> Rule {
        let (head, text) = definition.split_once('=').unwrap_or((definition, ""));
        let mut words = head.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
        Rule { name: words.next().unwrap_or(""), parameters: words.collect(), texts: vec![text.trim()] }
    }
}

impl Family {
    fn read(name: &'static str, weight: usize, text: &'static str) -> Family {
        let mut family = Family { name, weight, ..Family::default() };
        family.add_entries(COMMON_RULES);
        family.add_entries(text);
        family
    }

    fn add_entries(&mut self, text: &'static str) {
        for entry in entries(text, 0).filter(|entry| !entry.starts_with("//")) {
            match entry.split_once(' ').unwrap_or_default() {
                ("rule", definition) => self.rules.push(Rule::read(definition)),
                ("let", definition) => self.lets.push(definition),
                ("part", definition) => self.parts.push(Rule::read(definition)),
                ("idiom", definition) => self.add_idiom(Rule::read(definition)),
                ("use", library) if library.trim() == "idioms" => IDIOMS.iter().for_each(|text| self.add_entries(text)),
                ("shape", rest) => {
                    let (name, text) = rest.split_once('\n').unwrap_or((rest, ""));
                    self.shapes.push(Shape { name, source: Source::Template(text) });
                }
                _ => panic!("the shapes of {} hold an unknown entry: {entry}", self.name),
            }
        }
    }

    fn add_idiom(&mut self, idiom: Rule) {
        match self.rules.iter_mut().rfind(|rule| rule.name == idiom.name) {
            Some(kind) => kind.texts.extend(idiom.texts),
            None => self.rules.push(idiom),
        }
    }
}

/// Cuts `text` before each line that is indented by exactly `indent`.
pub(super) fn entries(mut text: &'static str, indent: usize) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        let mut line_starts = text.match_indices('\n').map(|(at, _)| at + 1);
        let end = line_starts
            .find(|&at| {
                text[at..].bytes().position(|byte| byte != b' ') == Some(indent) && !text[at..].starts_with('\n')
            })
            .unwrap_or(text.len());
        let (entry, rest) = text.split_at(end);
        text = rest;
        Some(entry).filter(|entry| !entry.is_empty())
    })
}
