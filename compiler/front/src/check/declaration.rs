//! Checks declarations of variables and constants.

use super::Checker;
use super::variable::{Declared, Variable};
use crate::ast::{Declaration, Definition, Initializer};
use crate::diagnostic::{Diagnostic, quoted};
use crate::number::Number;
use crate::typed::{Expr, Global, Local, LocalKind, Place, Statement, StatementKind, Storage, element_count};

impl<'a> Checker<'a> {
    pub(super) fn declaration(&mut self, declaration: &Declaration<'a>, out: &mut Vec<Statement>) {
        for definition in &declaration.definitions {
            let Definition { name, initializer, .. } = definition;
            match self.declared(declaration, definition) {
                None => self.declare(*name, Variable::Invalid),
                Some(declared) if declared.constant || self.scopes.is_global() => {
                    let variable = self.static_variable(&declared, initializer.as_ref());
                    self.declare(*name, variable.unwrap_or(Variable::Invalid));
                }
                Some(declared) => self.local_variable(&declared, initializer.as_ref(), out),
            }
        }
    }

    /// Reserves the storage of a declaration from a file's outline. Only scalar constants get their values.
    pub(super) fn outline_declaration(&mut self, declaration: &Declaration<'a>) {
        for definition in &declaration.definitions {
            let mut variable = None;
            match self.declared(declaration, definition) {
                Some(declared) if declared.constant && declared.shape.is_empty() => {
                    variable = self.static_variable(&declared, definition.initializer.as_ref());
                }
                Some(declared) if declared.constant || self.scopes.is_global() => self.reserve_global(&declared),
                Some(declared) => self.reserve_local(&declared),
                None => {}
            }
            self.declare(definition.name, variable.unwrap_or(Variable::Invalid));
        }
    }

    fn declared(&mut self, declaration: &Declaration<'a>, definition: &Definition<'a>) -> Option<Declared<'a>> {
        let (name, constant, ty) = (definition.name, declaration.constant, declaration.ty);
        let shape = self.dimensions(name.span, &definition.dimensions)?;
        self.require_rank(ty, name, shape.len(), "[4]")?;
        if constant && definition.initializer.is_none() {
            return self
                .fail(Diagnostic::error(name.span, format!("the constant {} needs a value", quoted(name.text))));
        }
        Some(Declared { name, ty, constant, shape })
    }

    /// A global or a constant: its value is known now.
    fn static_variable(&mut self, declared: &Declared<'a>, initializer: Option<&Initializer<'a>>) -> Option<Variable> {
        if let Some(&global) = self.constant_arrays.get(&declared.name.span) {
            return Some(declared.variable(Storage::Global(global)));
        }
        let values = initializer.map_or(Some(Vec::new()), |initializer| self.constant_elements(declared, initializer));
        let (element, constant) = (declared.ty.scalar, declared.constant);
        // A variable is still usable after a bad initializer, and a constant is not.
        let values = values.or_else(|| (!constant).then(Vec::new))?;
        if constant && declared.shape.is_empty() {
            return Some(Variable::Constant(values.first().map_or(Number::zero(element), |it| it.1)));
        }
        self.reserve_global(declared);
        let (global, mut name) = (self.globals.len(), declared.name.text.to_owned());
        if !self.scopes.is_global() {
            name = format!("{name}.{global}");
            self.constant_arrays.insert(declared.name.span, global);
        }
        self.globals.push(Global { name, element, length: element_count(&declared.shape), constant, values });
        Some(declared.variable(Storage::Global(global)))
    }

    fn local_variable(
        &mut self,
        declared: &Declared<'a>,
        initializer: Option<&Initializer<'a>>,
        out: &mut Vec<Statement>,
    ) {
        let (local, element, line) = (self.body.locals.len(), declared.ty.scalar, self.line(declared.name.span));
        let length = element_count(&declared.shape);
        let kind = if declared.shape.is_empty() { LocalKind::Scalar } else { LocalKind::Array { length } };
        self.body.locals.push(Local { element, kind });
        self.reserve_local(declared);
        // As in C, the name is in scope in its own initializer.
        self.declare(declared.name, declared.variable(Storage::Local(local)));
        out.push(Statement { kind: StatementKind::Declare(local), line });
        let span = declared.name.span;
        let place = Box::new(Place { storage: Storage::Local(local), element, subscripts: Vec::new(), span, line });
        let kind = initializer.and_then(|initializer| match initializer {
            Initializer::Value(value) if declared.ty.tensor => {
                let tensor = self.tensor_of_shape(value, element, Some(&declared.shape), declared.name.span)?;
                Some(StatementKind::AssignTensor(place, Box::new(tensor)))
            }
            _ if kind == LocalKind::Scalar => {
                let value = self.computed_elements(declared, initializer)?.pop().map(|(_, value)| value);
                Some(StatementKind::Assign(place, value.unwrap_or(Expr::constant(Number::zero(element)))))
            }
            _ => Some(StatementKind::Initialize(local, self.computed_elements(declared, initializer)?)),
        });
        out.extend(kind.map(|kind| Statement { kind, line }));
    }
}
