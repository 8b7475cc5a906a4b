//! The one way for a pass to add globals, which keeps all data within reach of the code.

use sysyc_ir::{Entity, Function, Global, GlobalId, Module, Value, activity};

use crate::analysis::{Effects, Memory};

/// Code reaches data up to 2 GiB away. Tables leave the last 64 MiB of that to the code itself and to the library.
const MAX_TOTAL_WORDS: u64 = ((2 << 30) - (64 << 20)) / 4;

/// Globals that join the module when the pass ends.
pub struct Tables {
    first: usize,
    added: Vec<Global>,
    /// In words.
    room: u64,
}

impl Tables {
    pub fn new(module: &Module) -> Tables {
        let used = module.globals.iter().map(|global| u64::from(global.words)).sum();
        Tables { first: module.globals.len(), added: Vec::new(), room: MAX_TOTAL_WORDS.saturating_sub(used) }
    }

    pub fn count(&self) -> usize {
        self.added.len()
    }

    /// A pass must ask this before it commits to a table.
    pub fn has_room(&self, words: usize) -> bool {
        words as u64 <= self.room
    }

    pub fn add(&mut self, global: Global) -> GlobalId {
        self.room = self.room.checked_sub(global.words.into()).expect("the pass has asked for room");
        self.added.push(global);
        GlobalId::new(self.first + self.added.len() - 1)
    }

    /// Adds a table that is named after the function, and returns its address.
    pub fn add_zeroed(&mut self, f: &mut Function, name: &str, words: u32) -> Value {
        f.global(self.add(Global::zeroed(&format!("{}.{name}", f.name), words)))
    }

    /// Like `add_zeroed`, for a table that is never written.
    pub fn add_constant(&mut self, f: &mut Function, name: &str, words: &[u32]) -> Value {
        f.global(self.add(Global::constant(&format!("{}.{name}", f.name), words)))
    }

    pub fn finish(self, module: &mut Module) {
        assert_eq!(module.globals.len(), self.first, "no global was added meanwhile");
        for global in self.added {
            module.add_global(global);
        }
    }
}

/// Runs a pass on one function at a time, while letting it add globals.
pub fn with_tables(module: &mut Module, mut run: impl FnMut(&mut Function, &Memory, &mut Tables) -> bool) -> bool {
    let effects = Effects::new(module);
    let mut tables = Tables::new(module);
    let mut changed = false;
    for (id, f) in module.function_ids().zip(&mut module.functions) {
        activity::set_function(&f.name);
        changed |= run(f, &Memory::new(f, id, &effects, &module.globals), &mut tables);
    }
    tables.finish(module);
    changed
}
