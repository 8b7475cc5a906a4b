//! A whole program: its functions, globals and format strings.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::{Callee, Entity, FuncId, Function, GlobalId, Op, StringId, Variable};

/// An array of 32-bit words; a scalar has one.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub words: u32,
    /// The words that do not start at zero, as (index, bits) by rising index.
    pub init: Vec<(u32, u32)>,
    /// Never written.
    pub constant: bool,
    /// A promise that every word, read as an `i32`, always lies between these two.
    pub range: Option<(i32, i32)>,
}

impl Global {
    pub fn zeroed(name: &str, words: u32) -> Global {
        Global { name: name.to_owned(), words, init: Vec::new(), constant: false, range: None }
    }

    /// A table that is never written.
    pub fn constant(name: &str, words: &[u32]) -> Global {
        let init = (0..).zip(words.iter().copied()).filter(|&(_, bits)| bits != 0).collect();
        Global { name: name.to_owned(), words: words.len() as u32, init, constant: true, range: None }
    }

    pub fn initial_word(&self, index: u32) -> u32 {
        self.init.binary_search_by_key(&index, |word| word.0).map_or(0, |at| self.init[at].1)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// Without the closing NUL.
    pub strings: Vec<Vec<u8>>,
    /// The source's variables, if the front end was asked to keep them.
    pub variables: Vec<Variable>,
    /// Each name in use, with the last suffix tried on it.
    names: FxHashMap<String, u32>,
}

impl Module {
    /// Adds a function, with a suffix such as `.1` on its name if that is taken.
    pub fn add_function(&mut self, mut function: Function) -> FuncId {
        function.name = self.claim_name(&function.name);
        self.functions.push(function);
        FuncId::new(self.functions.len() - 1)
    }

    /// Adds a global, with a suffix such as `.1` on its name if that is taken.
    pub fn add_global(&mut self, mut global: Global) -> GlobalId {
        global.name = self.claim_name(&global.name);
        self.globals.push(global);
        GlobalId::new(self.globals.len() - 1)
    }

    pub fn add_string(&mut self, bytes: Vec<u8>) -> StringId {
        self.strings.push(bytes);
        StringId::new(self.strings.len() - 1)
    }

    fn claim_name(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.names.contains_key(&name) {
            let suffix = self.names.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}.{suffix}");
        }
        self.names.insert(name.clone(), 0);
        name
    }

    pub fn function_ids(&self) -> impl DoubleEndedIterator<Item = FuncId> + use<> {
        (0..self.functions.len()).map(FuncId::new)
    }

    pub fn global_ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        (0..self.globals.len()).map(GlobalId::new)
    }

    pub fn main(&self) -> Option<FuncId> {
        self.function_ids().find(|&id| self[id].is_main())
    }

    /// Drops the functions and globals not marked, to which the rest must not refer. This renumbers the ids.
    pub fn retain(&mut self, functions: &[bool], globals: &[bool]) {
        let function_ids = retain_marked(&mut self.functions, functions);
        let global_ids = retain_marked(&mut self.globals, globals);
        for function in &mut self.functions {
            function.rename_symbols(|op| match op {
                Op::Global(id) => global_ids[id.index()].map(Op::Global),
                Op::Call(Callee::Func(id)) => function_ids[id.index()].map(|id| Op::Call(Callee::Func(id))),
                Op::Call(Callee::Fork(id)) => function_ids[id.index()].map(|id| Op::Call(Callee::Fork(id))),
                other => Some(other),
            });
        }
    }
}

/// Returns the new id of each old item.
fn retain_marked<Id: Entity, T>(items: &mut Vec<T>, marked: &[bool]) -> Vec<Option<Id>> {
    let mut marks = marked.iter();
    items.retain(|_| marks.next() == Some(&true));
    let mut next = 0..;
    marked.iter().map(|&kept| if kept { next.next().map(Id::new) } else { None }).collect()
}

impl Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        &self.functions[id.index()]
    }
}

impl IndexMut<FuncId> for Module {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        &mut self.functions[id.index()]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }
}
