//! Checks declarations of variables and constants, and keeps their storage within the limit.

use std::rc::Rc;

use super::scope::{Array, Rows, Variable};
use super::{Checker, ConstantContext};
use crate::ast::{self, Declaration, Definition, Initializer, Name};
use crate::diagnostic::{Diagnostic, quoted};
use crate::limits::{MAX_TENSOR_RANK, STORAGE_LIMIT};
use crate::number::{Number, Scalar};
use crate::source::Span;
use crate::typed::{Global, Local, LocalKind, Place, Statement, StatementKind, Storage, element_count};

/// One name of a declaration, with its checked dimensions.
pub(super) struct Declared<'a> {
    pub name: Name<'a>,
    pub ty: ast::Type,
    pub constant: bool,
    pub shape: Vec<u32>,
}

impl Declared<'_> {
    fn variable(&self, storage: Storage) -> Variable {
        let Some((&rows, row)) = self.shape.split_first() else { return Variable::Scalar(storage, self.ty.scalar) };
        array(storage, self.ty, self.constant, Rows::Known(rows), row)
    }

    fn bytes(&self) -> u64 {
        u64::from(element_count(&self.shape)) * u64::from(Scalar::BYTES)
    }
}

pub(super) fn array(storage: Storage, ty: ast::Type, constant: bool, rows: Rows, row: &[u32]) -> Variable {
    let (element, tensor) = (ty.scalar, ty.tensor);
    Variable::Array(Rc::new(Array {
        storage,
        element,
        tensor,
        constant,
        rows,
        row: row.to_vec(),
        strides: strides(row),
    }))
}

/// The stride of each dimension, given the dimensions after the first.
pub(super) fn strides(row: &[u32]) -> Vec<u32> {
    let mut strides = vec![1; row.len() + 1];
    for (index, length) in row.iter().enumerate().rev() {
        strides[index] = strides[index + 1] * length;
    }
    strides
}

/// Adds to a total, and says whether that takes it over the limit.
fn crosses_limit(total: &mut u64, bytes: u64) -> bool {
    *total += bytes;
    (STORAGE_LIMIT..STORAGE_LIMIT + bytes).contains(total)
}

fn too_large(span: Span, subject: &str) -> Diagnostic {
    Diagnostic::error(span, format!("{subject} too large: the limit is {} GiB", STORAGE_LIMIT >> 30))
}

impl<'a> Checker<'a> {
    pub(super) fn declaration(&mut self, declaration: &'a Declaration<'a>, out: &mut Vec<Statement>) {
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

    fn declared(&mut self, declaration: &Declaration<'a>, definition: &'a Definition<'a>) -> Option<Declared<'a>> {
        let (name, constant, ty) = (definition.name, declaration.constant, declaration.ty);
        let shape = self.dimensions(name, &definition.dimensions)?;
        self.require_rank(ty, name, shape.len(), "[4]")?;
        if constant && definition.initializer.is_none() {
            return self
                .fail(Diagnostic::error(name.span, format!("the constant {} needs a value", quoted(name.text))));
        }
        Some(Declared { name, ty, constant, shape })
    }

    /// Checks a tensor's number of dimensions. `example` is one that it could be given.
    pub(super) fn require_rank(&mut self, ty: ast::Type, name: Name<'a>, rank: usize, example: &str) -> Option<()> {
        if ty.tensor && rank == 0 {
            let help = format!("write {}, or leave out `tensor`", quoted(&format!("{}{example}", name.text)));
            let message = format!("the tensor {} needs a dimension", quoted(name.text));
            return self.fail(Diagnostic::error(name.span, message).help(help));
        }
        if ty.tensor && rank > MAX_TENSOR_RANK {
            let message = format!("this tensor has more than the limit of {MAX_TENSOR_RANK} dimensions");
            return self.fail(Diagnostic::error(name.span, message));
        }
        Some(())
    }

    pub(super) fn dimensions(&mut self, name: Name<'a>, dimensions: &'a [ast::Expr<'a>]) -> Option<Vec<u32>> {
        let shape: Vec<Option<u32>> = dimensions.iter().map(|dimension| self.dimension(dimension)).collect();
        let shape: Vec<u32> = shape.into_iter().collect::<Option<_>>()?;
        self.require_fitting(&shape, name.span, "this array is")?;
        Some(shape)
    }

    /// Holds an array, and each of its rows, to the limit.
    pub(super) fn require_fitting(&mut self, shape: &[u32], span: Span, subject: &str) -> Option<()> {
        let grow = |bytes: u64, &length: &u32| Some(bytes * u64::from(length)).filter(|&it| it < STORAGE_LIMIT);
        shape
            .iter()
            .rev()
            .try_fold(Scalar::BYTES.into(), grow)
            .map(drop)
            .or_else(|| self.fail(too_large(span, subject)))
    }

    fn dimension(&mut self, dimension: &'a ast::Expr<'a>) -> Option<u32> {
        let message = match self.constant_value(dimension, "a dimension")? {
            Number::Int(length @ 0..) => return Some(length as u32),
            Number::Int(length) => format!("a dimension cannot be negative, and this one is {length}"),
            Number::Float(_) => "a dimension must be an `int`, not a `float`".to_owned(),
        };
        self.fail(Diagnostic::error(dimension.span, message))
    }

    /// The value of an expression that must be constant because it is `role`.
    pub(super) fn constant_value(&mut self, expression: &'a ast::Expr<'a>, role: &'static str) -> Option<Number> {
        self.constant = Some(ConstantContext { role, obstacle: None });
        let checked = self.scalar(expression);
        let context = self.constant.take()?;
        checked?.as_constant().or_else(|| self.fail(context.error(context.obstacle.unwrap_or((expression.span, "")))))
    }

    /// A global or a constant: its value is known now.
    fn static_variable(
        &mut self,
        declared: &Declared<'a>,
        initializer: Option<&'a Initializer<'a>>,
    ) -> Option<Variable> {
        if let Some(&global) = self.constant_arrays.get(&declared.name.span) {
            return Some(declared.variable(Storage::Global(global)));
        }
        let values = initializer.map_or(Some(Vec::new()), |initializer| self.constant_elements(declared, initializer));
        let (element, constant) = (declared.ty.scalar, declared.constant);
        // A variable is still usable after a bad initializer, and a constant is not.
        let mut values = values.or_else(|| (!constant).then(Vec::new))?;
        if constant && declared.shape.is_empty() {
            return Some(Variable::Constant(values[0].1));
        }
        if crosses_limit(&mut self.global_bytes, declared.bytes()) {
            self.report(too_large(declared.name.span, "with this one, the globals are"));
        }
        values.retain(|(_, value)| value.bits() != 0);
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
        initializer: Option<&'a Initializer<'a>>,
        out: &mut Vec<Statement>,
    ) {
        let (local, element, line) = (self.body.locals.len(), declared.ty.scalar, self.line(declared.name.span));
        let length = element_count(&declared.shape);
        let kind = if declared.shape.is_empty() { LocalKind::Scalar } else { LocalKind::Array { length } };
        self.body.locals.push(Local { element, kind });
        if crosses_limit(&mut self.body.frame_bytes, declared.bytes()) {
            self.report(too_large(declared.name.span, "with this one, the function's locals are"));
        }
        // As in C, the name is in scope in its own initializer.
        self.declare(declared.name, declared.variable(Storage::Local(local)));
        out.push(Statement { kind: StatementKind::Declare(local), line });
        let place = Place { storage: Storage::Local(local), element, subscripts: Vec::new(), line };
        let kind = initializer.and_then(|initializer| match initializer {
            Initializer::Value(value) if declared.ty.tensor => {
                let tensor = self.tensor_of_shape(value, element, Some(&declared.shape), declared.name.span)?;
                Some(StatementKind::AssignTensor(place, tensor))
            }
            _ if kind == LocalKind::Scalar => {
                Some(StatementKind::Assign(place, self.computed_elements(declared, initializer)?.pop()?.1))
            }
            _ => Some(StatementKind::Initialize(local, self.computed_elements(declared, initializer)?)),
        });
        out.extend(kind.map(|kind| Statement { kind, line }));
    }
}
