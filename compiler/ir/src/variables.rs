//! The source's variables, and which values hold them. They name things for people: in LLVM IR, in a debugger and on
//! the HTML page. No pass reads them, the text form leaves them out, and they are empty unless the front end was asked.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Entity, Function, Module, Op, Type, Value, VariableId};

/// One value may be several variables, as after `a = b`.
pub type Variables = SmallVec<[VariableId; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub kind: VariableKind,
    /// `I32` or `F32`.
    pub element: Type,
    /// The dimensions; none for a scalar. One that is not known is 0.
    pub shape: Vec<u32>,
    /// The function that declares it, by its name in the module.
    pub function: Option<String>,
    /// Where it is declared.
    pub line: u32,
    /// The lines of the inner block that declares it, if one does.
    pub block: Option<RangeInclusive<u32>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum VariableKind {
    Parameter,
    Local,
    /// It lives in the global of this name, unless a pass has dropped that.
    Static(String),
    /// A scalar constant, by its bits. It has no storage.
    Constant(u32),
}

impl Variable {
    /// As in a declaration: `int a[][3]`.
    pub fn declaration(&self) -> String {
        let mut text = format!("{} {}", if self.element == Type::F32 { "float" } else { "int" }, self.name);
        for (index, length) in self.shape.iter().enumerate() {
            let is_open = index == 0 && self.kind == VariableKind::Parameter;
            text += &if is_open { "[]".to_owned() } else { format!("[{length}]") };
        }
        text
    }
}

impl Module {
    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId::new(self.variables.len() - 1)
    }

    /// The variable behind each global that has one, by the global's name.
    pub fn static_variables(&self) -> FxHashMap<&str, VariableId> {
        let mut found = FxHashMap::default();
        for (index, variable) in self.variables.iter().enumerate() {
            if let VariableKind::Static(global) = &variable.kind {
                found.entry(global.as_str()).or_insert(VariableId::new(index));
            }
        }
        found
    }

    /// Names the new values that plainly hold a variable, so that no pass has to.
    pub fn spread_variables(&mut self) {
        if self.variables.is_empty() {
            return;
        }
        let statics = self.static_variables();
        let of_globals: Vec<_> = self.globals.iter().map(|global| statics.get(global.name.as_str()).copied()).collect();
        for f in &mut self.functions {
            for leaf in f.used_leaves().collect::<Vec<_>>() {
                if let Op::Global(id) = f.op(leaf) {
                    f.add_variables(leaf, of_globals[id.index()].as_slice());
                }
            }
            for block in f.loops().order().to_vec() {
                for inst in f.inst_list(block) {
                    if f.variables(inst).is_empty() {
                        f.add_variables(inst, &inherited(f, inst));
                    }
                }
            }
        }
    }
}

/// An address belongs to its array, and a choice among values to the variables that they share.
fn inherited(f: &Function, inst: Value) -> Variables {
    let sources = match f.op(inst) {
        Op::Index(_) | Op::PtrAdd => &f.args(inst)[..1],
        Op::Phi => f.args(inst),
        Op::Select => &f.args(inst)[1..],
        _ => &[],
    };
    // A choice between a variable and some other number is not that variable. A later phi may yet get its name.
    let is_other = |&source: &Value| f.variables(source).is_empty() && !matches!(f.op(source), Op::Const(_) | Op::Phi);
    if f.ty(inst) != Type::Ptr && sources.iter().any(is_other) {
        return Variables::new();
    }
    let mut named = sources.iter().map(|&source| f.variables(source)).filter(|variables| !variables.is_empty());
    let mut shared = Variables::from(named.next().unwrap_or_default());
    for variables in named {
        shared.retain(|variable| variables.contains(variable));
    }
    shared
}
