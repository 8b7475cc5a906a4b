//! Lists the source's variables in the module, and notes which values hold them. Nothing happens unless
//! [`compile_with_names`](crate::compile_with_names) was called.

use sysyc_ir::{Module, Op, Type, Value, Variable, VariableId, VariableKind};

use super::{Lowering, ir_type};
use crate::Scalars;
use crate::typed::{LocalKind, Meaning, Name, Place, Storage};

/// The variable of each global and each local, by its index in the checked program.
#[derive(Default)]
pub(super) struct Variables {
    globals: rustc_hash::FxHashMap<usize, VariableId>,
    locals: rustc_hash::FxHashMap<usize, VariableId>,
}

impl Variables {
    /// Adds the names of the top level, or of the function that is about to be lowered.
    pub fn declare(&mut self, module: &mut Module, names: &[Name], parameter_count: usize) {
        self.locals.clear();
        for name in names {
            let kind = match name.meaning {
                Meaning::Constant(number) => VariableKind::Constant(number.bits()),
                Meaning::Stored(Storage::Global(global)) => VariableKind::Static(module.globals[global].name.clone()),
                Meaning::Stored(Storage::Local(local)) if local < parameter_count => VariableKind::Parameter,
                Meaning::Stored(Storage::Local(_)) => VariableKind::Local,
            };
            let id = module.add_variable(Variable {
                name: name.text.clone(),
                kind,
                element: ir_type(name.element),
                shape: name.shape.clone(),
                function: None,
                line: name.line,
                block: name.block.clone(),
            });
            match name.meaning {
                Meaning::Stored(Storage::Global(global)) => _ = self.globals.insert(global, id),
                Meaning::Stored(Storage::Local(local)) => _ = self.locals.insert(local, id),
                Meaning::Constant(_) => {}
            }
        }
    }

    fn of(&self, storage: Storage) -> Option<VariableId> {
        match storage {
            Storage::Global(global) => self.globals.get(&global).copied(),
            Storage::Local(local) => self.locals.get(&local).copied(),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn name(&mut self, value: Value, storage: Storage) {
        self.f.add_variables(value, self.variables.of(storage).as_slice());
    }

    /// Names a value that is loaded from a place or stored there, unless the place is only part of a variable.
    pub(super) fn name_contents(&mut self, value: Value, place: &Place) {
        if place.subscripts.is_empty() {
            self.name(value, place.storage);
        }
    }

    /// Names the parameters, and the slots of the locals.
    pub(super) fn name_locals(&mut self) {
        for local in 0..self.locals.len() {
            let storage = Storage::Local(local);
            self.name(self.locals[local], storage);
            if local < self.source.parameter_count {
                self.name(self.f.params()[local], storage);
            }
            if self.scalars == Scalars::ForDebugger && self.source.locals[local].kind == LocalKind::Address {
                let (slot, address) = (self.f.add_slot(2), self.locals[local]);
                let bits = self.emit(Op::Bitcast, Type::I64, &[address]);
                self.store(bits, slot);
                self.name(slot, storage);
            }
        }
    }
}
