//! Mutation fuzzing: a damaged description gives records or a located error, and never a panic.

use crate::{beside_riscv64, resolve};
use sysyc_tablegen::{dump_json, generate_nodes, generate_target, print_records};

/// The RISC-V description as one text.
fn original() -> String {
    let read = |name: &str| std::fs::read_to_string(beside_riscv64().with_file_name(name)).unwrap();
    let inline =
        |line: &str| line.strip_prefix("include ").map_or(line.to_owned(), |name| read(name.trim_matches('"')));
    read("riscv64.td").lines().map(inline).collect::<Vec<_>>().join("\n")
}

#[test]
fn mutants_never_panic() {
    let original = original();
    let code = original.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n");
    let tokens: Vec<&str> = code.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let rounds = std::env::var("TABLEGEN_MUTANTS").map_or(150, |count| count.parse().unwrap());
    let (mut resolved, mut rejected) = (0, 0);
    for _ in 0..rounds {
        let (mut mutant, at) = (tokens.clone(), below(tokens.len()));
        // A word that ends in the same mark often parses, and so reaches the later checks.
        let alike: Vec<&str> =
            tokens.iter().copied().filter(|t| t.chars().last() == tokens[at].chars().last()).collect();
        match below(6) {
            0 => mutant[at] = "",
            1 => mutant.insert(at, ["\"", "é", "[{", "?", "-0x8000000000000000 ", "#"][below(6)]),
            2 => mutant.swap(at, below(tokens.len())),
            _ => mutant[at] = alike[below(alike.len())],
        }
        let outcome = resolve(&mutant.concat()).and_then(|records| {
            resolved += 1;
            assert!(!print_records(&records).is_empty() && !dump_json(&records).is_empty());
            generate_nodes(&records).and_then(|_| generate_target(&records))
        });
        if let Err(error) = outcome {
            assert!(error.location.line >= 1 && !error.message.is_empty());
            rejected += 1;
        }
    }
    assert!(resolved > rounds / 10 && rejected > rounds / 10, "{resolved} resolved, {rejected} rejected");
}
