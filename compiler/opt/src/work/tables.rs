//! Runs a pass on one function at a time, while letting it add globals.

use sysyc_ir::{Entity, Function, Global, GlobalId, Module, Value, activity};

use crate::analysis::{Effects, Memory};

/// Globals that join the module when the pass ends.
pub struct Tables {
    first: usize,
    added: Vec<Global>,
}

impl Tables {
    pub fn count(&self) -> usize {
        self.added.len()
    }

    pub fn add_zeroed(&mut self, f: &mut Function, name: &str, words: u32) -> Value {
        self.add(f, Global::zeroed(name, words))
    }

    pub fn add_constant(&mut self, f: &mut Function, name: &str, words: &[u32]) -> Value {
        let init = (0..).zip(words.iter().copied()).filter(|&(_, bits)| bits != 0).collect();
        self.add(f, Global { init, constant: true, ..Global::zeroed(name, words.len() as u32) })
    }

    fn add(&mut self, f: &mut Function, mut global: Global) -> Value {
        global.name = format!("{}.{}", f.name, global.name);
        self.added.push(global);
        f.global(GlobalId::new(self.first + self.added.len() - 1))
    }
}

pub fn with_tables(module: &mut Module, mut run: impl FnMut(&mut Function, &Memory, &mut Tables) -> bool) -> bool {
    let effects = Effects::new(module);
    let mut tables = Tables { first: module.globals.len(), added: Vec::new() };
    let mut changed = false;
    for (id, f) in module.function_ids().zip(&mut module.functions) {
        activity::set_function(&f.name);
        changed |= run(f, &Memory::new(f, id, &effects, &module.globals), &mut tables);
    }
    for global in tables.added {
        module.add_global(global);
    }
    changed
}
