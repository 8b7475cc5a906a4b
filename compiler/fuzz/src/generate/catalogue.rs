//! Reads the families of shapes in `shapes/`. docs/testing.md describes their language.

const COMMON_RULES: &str = include_str!("../../shapes/common.shapes");

macro_rules! family_files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../shapes/", $name, ".shapes")))),*] };
}

pub fn families() -> Vec<Family> {
    let files = family_files![
        "general",
        "arithmetic",
        "control",
        "calls",
        "memory",
        "loops",
        "vectors",
        "nests",
        "matrices",
        "recursion",
        "rounds",
        "bits",
        "tensors",
    ];
    files.into_iter().map(|(name, text)| Family::read(name, text)).collect()
}

pub struct Family {
    pub name: &'static str,
    pub shapes: Vec<Shape>,
    /// The common rules, then the family's own, which hide them.
    pub(super) rules: Vec<Rule>,
}

pub struct Shape {
    pub name: &'static str,
    pub(super) text: &'static str,
}

#[derive(Clone)]
pub(super) struct Rule {
    pub name: &'static str,
    pub parameters: Vec<&'static str>,
    pub text: &'static str,
}

impl Rule {
    /// Reads `NAME(PARAMETERS) = TEXT`.
    pub fn read(definition: &'static str) -> Rule {
        let (head, text) = definition.split_once('=').unwrap_or((definition, ""));
        let mut words = head.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
        Rule { name: words.next().unwrap_or(""), parameters: words.collect(), text: text.trim() }
    }
}

impl Family {
    fn read(name: &'static str, text: &'static str) -> Family {
        let mut family = Family { name, shapes: Vec::new(), rules: Vec::new() };
        for entry in entries(COMMON_RULES, 0).chain(entries(text, 0)) {
            if let Some(definition) = entry.strip_prefix("rule ") {
                family.rules.push(Rule::read(definition));
            } else if let Some((name, text)) = entry.strip_prefix("shape ").and_then(|rest| rest.split_once('\n')) {
                family.shapes.push(Shape { name, text });
            } else {
                assert!(entry.starts_with("//"), "{name}.shapes holds neither a rule nor a shape: {entry}");
            }
        }
        family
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
