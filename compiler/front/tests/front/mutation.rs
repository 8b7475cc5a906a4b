//! Mutation fuzzing: whatever is done to a program, the result is a message or valid IR, never a panic.
//!
//! `SYSYC_MUTATIONS=100000 cargo test -p sysyc-front mutation` runs longer.

use std::panic::catch_unwind;

use sysyc_front::{Options, Source, print_ast};

use crate::{compile_here, programs_in};

const FRAGMENTS: &str = "( ) [ ] { } ; , = == + - ! * % @ && || < ++ += & ? # ' \" \\ /* */ // \n \r \t 0 1 2 0.5 0x 1e \
    2147483647 -1 [0] [] {} () int float void const tensor if else while break continue return for do main putf getarray \
    a t （ ； “ 中 \u{feff} \u{301} \x1b";

/// SplitMix64, by Steele, Lea and Flood.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % bound
    }
}

/// Edits whole words and signs, since most edits of single bytes only make unknown names.
fn mutate(program: &[u8], random: &mut Random) -> Vec<u8> {
    let fragments: Vec<&[u8]> = FRAGMENTS.split(' ').map(str::as_bytes).chain([&b"\xff"[..]]).collect();
    let mut tokens: Vec<&[u8]> =
        program.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).collect();
    for _ in 0..=random.below(3) {
        let (at, other) = (random.below(tokens.len()), random.below(tokens.len()));
        let same_kind = |token: &&[u8]| token[0].is_ascii_alphabetic() == tokens[at][0].is_ascii_alphabetic();
        match random.below(8) {
            0 => tokens.truncate(at + 1),
            1 => _ = tokens.drain((at + 1).min(other + 1)..(at + 1).max(other + 1)),
            2 => tokens[at] = b" ",
            3 => tokens.swap(at, other),
            4 => tokens.insert(at, fragments[random.below(fragments.len())]),
            5 => tokens[at] = fragments[random.below(fragments.len())],
            _ => tokens[at] = tokens[other..].iter().copied().find(same_kind).unwrap_or(b" "),
        }
    }
    tokens.concat()
}

#[test]
fn mutated_programs_never_panic() {
    let paths = ["programs/language", "programs/tensor", "invalid"].into_iter().flat_map(programs_in);
    let programs: Vec<Vec<u8>> = paths.map(|path| std::fs::read(path).unwrap()).collect();
    let rounds = std::env::var("SYSYC_MUTATIONS").map_or(4000, |rounds| rounds.parse().unwrap());
    let (mut random, mut accepted) = (Random(1), 0);
    for round in 0..rounds {
        let mutant = mutate(&programs[round % programs.len()], &mut random);
        let Ok(source) = Source::decode("test.sy", &mutant) else { continue };
        let outcome = catch_unwind(|| {
            print_ast(&source);
            let (module, messages) = compile_here(&mutant, Options { checking: round % 3 == 0 });
            assert!(module.is_some() || messages.contains("--> test.sy:"), "{messages}");
            assert!(!messages.contains("nesting is deeper"), "the grammar accepts every text");
            module.is_some()
        });
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("round {round}:\n{}", source.text())));
    }
    assert!(accepted > rounds / 100, "too few mutants reach lowering: {accepted}");
}
