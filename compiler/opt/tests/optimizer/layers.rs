//! Holds the imports of the optimizer to its layers, and keeps cycles out of the files of the back end and the checker.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::files_below;

fn code(path: &Path) -> String {
    read_to_string(path)
        .unwrap()
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

/// The words of each path that starts with `crate::` or `super::`, with all that its braces list.
fn paths(code: &str) -> Vec<Vec<&str>> {
    let starts = ["crate::", "super::"].into_iter().flat_map(|start| code.match_indices(start));
    let path = |(at, _)| {
        let mut depth = 0;
        let is_end = |c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth <= 0 && !c.is_alphanumeric() && !"_:".contains(c)
        };
        let rest: &str = &code[at..];
        words(&rest[..rest.find(is_end).unwrap_or(rest.len())])
    };
    starts.map(path).collect()
}

#[test]
fn each_layer_of_the_optimizer_stands_on_those_below() {
    let rank = |name: &str| match name {
        "algebra" => Some(0),
        "analysis" => Some(1),
        "edit" => Some(2),
        "loops" => Some(3),
        "passes" => Some(4),
        "pipeline" => Some(5),
        _ => None,
    };
    let mut seen = 0;
    for file in files_below("compiler/opt/src", "rs") {
        let parts: Vec<&str> = file.iter().map(|part| part.to_str().unwrap()).collect();
        let parts = &parts[parts.iter().rposition(|&part| part == "src").unwrap() + 1..];
        let (Some(own), code) = (rank(parts[0]), code(&file)) else { continue };
        for path in paths(&code) {
            let is_root = path[0] == "crate";
            assert!(!is_root || path.get(1).and_then(|layer| rank(layer)) <= Some(own), "{file:?} imports {path:?}");
            let leaves_folder = is_root && path.get(1) == Some(&"passes") && path[2..].first() != parts.get(1);
            assert!(parts[0] != "passes" || !leaves_folder, "{file:?} imports another folder of passes: {path:?}");
            let climbs = path.iter().take_while(|&&word| word == "super").count()
                + usize::from(parts[parts.len() - 1] == "mod.rs");
            assert!(
                is_root || climbs < parts.len() - usize::from(parts[0] == "passes"),
                "{file:?} climbs out: {path:?}"
            );
            seen += 1;
        }
    }
    assert!(seen > 300);
}

/// The types, constants and functions that a file defines at its top level.
fn items(code: &str) -> BTreeSet<&str> {
    let heads = code.lines().filter(|line| !line.starts_with([' ', '}']) && !line.starts_with("impl")).map(words);
    let is_keyword = |word: &&str| ["struct", "enum", "trait", "type", "const", "static", "fn"].contains(word);
    heads
        .filter_map(|words| words.iter().skip_while(|it| !is_keyword(it)).find(|it| !is_keyword(it)).copied())
        .collect()
}

fn cycles(folder: &str) -> Vec<Vec<PathBuf>> {
    let files = files_below(folder, "rs");
    let codes: Vec<String> = files.iter().map(|file| code(file)).collect();
    let items: Vec<BTreeSet<&str>> = codes.iter().map(|code| items(code)).collect();
    let mut edges = Vec::new();
    for (from, code) in codes.iter().enumerate() {
        for path in paths(code) {
            for name in &path {
                let mut homes: Vec<usize> = (0..files.len()).filter(|&at| items[at].contains(name)).collect();
                // Of several files that define the name, the path mentions the right one, or its folder.
                let is_mentioned = |part: Option<&Path>| {
                    part.is_some_and(|it| path.contains(&it.file_stem().unwrap().to_str().unwrap()))
                };
                // A function that is named like its file counts only if the path has the word twice.
                if path.iter().filter(|&word| word == name).count() == 1 {
                    homes.retain(|&at| files[at].file_stem().unwrap() != *name);
                }
                if homes.len() > 1 || !name.starts_with(char::is_uppercase) {
                    homes.retain(|&at| is_mentioned(Some(&files[at])) || is_mentioned(files[at].parent()));
                }
                edges.extend(homes.into_iter().map(|to| (from as u32, to as u32)));
            }
        }
    }
    assert!(edges.len() > files.len());
    let groups = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)).into_iter().filter(|group| group.len() > 1);
    groups.map(|group| group.iter().map(|node| files[node.index()].clone()).collect()).collect()
}

#[test]
fn the_back_end_and_the_checker_have_no_cycles_between_files() {
    for folder in ["compiler/codegen/src", "compiler/front/src/check"] {
        assert_eq!(cycles(folder), Vec::<Vec<PathBuf>>::new());
    }
}

#[test]
fn a_refusal_gives_one_reason() {
    let mut seen = 0;
    for file in files_below("compiler/opt/src", "rs")
        .iter()
        .filter(|file| !file.ends_with("table.rs") && !file.ends_with("phases.rs"))
    {
        for line in code(file).lines().filter(|line| !line.contains("expect(") && !line.contains("unreachable!")) {
            for text in line.split('"').skip(1).step_by(2) {
                assert!(!text.contains(" or "), "{file:?}: {text}");
                seen += 1;
            }
        }
    }
    assert!(seen > 100);
}
