//! The source's variables, once each: a tensor function is compiled for each shape, but was written once.

use std::collections::HashMap;

use serde::Serialize;
use sysyc_ir::{Module, VariableId, VariableKind};

#[derive(Serialize)]
struct Variable {
    name: String,
    declaration: String,
    kind: &'static str,
    function: Option<String>,
    line: u32,
    /// No later line can mention it.
    until: u32,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Variables {
    list: Vec<Variable>,
    /// The place in the list of each of the module's variables.
    #[serde(skip)]
    numbers: Vec<usize>,
}

impl Variables {
    pub fn of(module: &Module) -> Variables {
        let mut heads: Vec<u32> = module.functions.iter().map(|f| f.head_line).collect();
        heads.sort_unstable();
        let (mut list, mut numbers, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for variable in &module.variables {
            let function = variable.function.as_ref().and_then(|name| name.split('.').next()).map(str::to_owned);
            let next_head = heads.get(heads.partition_point(|&head| head <= variable.line));
            let until = match (&variable.block, next_head) {
                (Some(block), _) => *block.end(),
                (None, Some(head)) if function.is_some() => head - 1,
                _ => u32::MAX,
            };
            let kind = match variable.kind {
                VariableKind::Parameter => "parameter",
                VariableKind::Constant(_) => "constant",
                VariableKind::Static(_) if function.is_none() => "global",
                VariableKind::Static(_) | VariableKind::Local => "local",
            };
            numbers.push(*known.entry((&variable.name, variable.line, function.clone())).or_insert_with(|| {
                let (name, declaration) = (variable.name.clone(), variable.declaration());
                list.push(Variable { name, declaration, kind, function, line: variable.line, until });
                list.len() - 1
            }));
        }
        Variables { list, numbers }
    }

    pub fn number(&self, id: VariableId) -> usize {
        self.numbers[id.index()]
    }

    pub fn numbers(&self, ids: &[VariableId]) -> Vec<usize> {
        let mut numbers: Vec<usize> = ids.iter().map(|&id| self.number(id)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
