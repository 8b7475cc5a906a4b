//! Hands out names: the source's own where they are free, and else with a suffix such as `.1`.

use rustc_hash::FxHashMap;
use sysyc_ir::{Lib, Module};

use crate::syntax::identifier;

/// LLVM's back ends call these of their own accord, and would reach a function of the program that had the name.
const CALLED_BY_LLVM: [&str; 7] = ["memmove", "memcmp", "bcmp", "bzero", "abort", "fminf", "fmaxf"];

/// A function cuts the names of its values at 1024 bytes, which could make two of them one.
const LONGEST_NAME: usize = 200;

/// One namespace. It holds each name in use, with the last suffix tried on it.
#[derive(Default)]
pub struct Names(FxHashMap<String, u32>);

impl Names {
    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted: String = wanted.chars().take(LONGEST_NAME).collect();
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let suffix = self.0.entry(wanted.clone()).or_default();
            *suffix += 1;
            name = format!("{wanted}.{suffix}");
        }
        self.0.insert(name.clone(), 0);
        identifier(&name)
    }
}

/// The names of the module's functions and globals, each with its `@`.
pub struct Symbols {
    pub functions: Vec<String>,
    pub globals: Vec<String>,
}

impl Symbols {
    pub fn new(module: &Module) -> Symbols {
        let mut names = Names::default();
        for reserved in Lib::ALL.iter().filter(|&&lib| lib <= Lib::Free).map(|lib| lib.name()).chain(CALLED_BY_LLVM) {
            names.claim(reserved);
        }
        let mut claim = |name: &str| {
            // `_` starts the names of every platform's run-time support, `llvm.` LLVM's, and a dot ours.
            let is_foreign = name.starts_with(['_', '.']) || name.starts_with("llvm.");
            format!("@{}", names.claim(&if is_foreign { format!("sy.{name}") } else { name.to_owned() }))
        };
        Symbols {
            functions: module.functions.iter().map(|f| claim(&f.name)).collect(),
            globals: module.globals.iter().map(|global| claim(&global.name)).collect(),
        }
    }
}
