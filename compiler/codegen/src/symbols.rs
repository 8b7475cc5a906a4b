//! The labels of a module's assembly.
//!
//! Every name from the program but `main` gets a prefix with a dot, which no C name and no register has. Labels that
//! the back end makes up start with `.L`.

use crate::mir::Symbol;
use rustc_hash::FxHashMap;
use sysyc_ir::{FuncId, GlobalId, LANES, Module, StringId};

pub struct Symbols {
    /// The functions, the globals and the strings in their order, and then what is added later.
    labels: Vec<String>,
    first_global: u32,
    first_string: u32,
    by_label: FxHashMap<String, Symbol>,
    /// The vectors to put in read-only data.
    pub literals: Vec<(Symbol, [i32; LANES])>,
    /// The text that defines the labels for forking and joining.
    pub thread_runtime: Option<&'static str>,
}

impl Symbols {
    pub const SMALL_DATA: &str = ".Lsmall_data";

    pub fn new(module: &Module, thread_runtime: Option<&'static str>) -> Symbols {
        let functions =
            module.functions.iter().map(|f| if f.is_main() { f.name.clone() } else { format!("sy.{}", f.name) });
        let globals = module.globals.iter().map(|global| format!("sy.{}", global.name));
        let strings = (0..module.strings.len()).map(|index| format!(".Lstring{index}"));
        Symbols {
            labels: functions.chain(globals).chain(strings).collect(),
            first_global: module.functions.len() as u32,
            first_string: (module.functions.len() + module.globals.len()) as u32,
            by_label: FxHashMap::default(),
            literals: Vec::new(),
            thread_runtime,
        }
    }

    pub fn label(&self, symbol: Symbol) -> &str {
        &self.labels[symbol.0 as usize]
    }

    pub fn function(id: FuncId) -> Symbol {
        Symbol(id.0)
    }

    pub fn global(&self, id: GlobalId) -> Symbol {
        Symbol(self.first_global + id.0)
    }

    pub fn string(&self, id: StringId) -> Symbol {
        Symbol(self.first_string + id.0)
    }

    /// The symbol with exactly this label: one of the library's, or of the back end's own.
    pub fn named(&mut self, label: &str) -> Symbol {
        *self.by_label.entry(label.to_owned()).or_insert_with(|| {
            self.labels.push(label.to_owned());
            Symbol(self.labels.len() as u32 - 1)
        })
    }

    pub fn new_table(&mut self) -> Symbol {
        self.named(&format!(".Ltable{}", self.labels.len()))
    }

    pub fn literal(&mut self, lanes: [i32; LANES]) -> Symbol {
        let known = self.labels.len();
        let symbol = self.named(&lanes.iter().fold(".Lvector".to_owned(), |label, lane| format!("{label}_{lane:x}")));
        if self.labels.len() > known {
            self.literals.push((symbol, lanes));
        }
        symbol
    }
}
