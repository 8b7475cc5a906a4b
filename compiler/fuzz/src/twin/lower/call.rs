//! Lowers calls of the program's functions and of the library.

use std::mem::replace;

use super::expression::Operand;
use super::tensor::Tensor;
use super::{Body, Lowered, Lowering, Object, Shape, require};
use crate::syntax::{self, Scalar};
use crate::twin::{Argument, Callee, Expr, Stmt};

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[syntax::Expr]) -> Lowered<Operand> {
        let declared = self.functions.get(name).filter(|(position, _)| *position <= self.body.position);
        let Some(&(position, function)) = declared else { return self.call_library(name, arguments) };
        require(arguments.len() == function.parameters.len() && name != "main", "a call does not match its function")?;
        let mut passed = Vec::new();
        let mut shapes = Vec::new();
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let Some(row) = &parameter.row else {
                passed.push(Argument::Value(self.scalar_as(argument, parameter.ty.scalar)?));
                continue;
            };
            let (setup, array) = self.array_argument(argument, parameter.ty.scalar)?;
            require(array.shape[1..] == self.shape_at(position, row)?, "an array argument has other rows")?;
            if let Some(length) = &parameter.length {
                let stated =
                    [self.shape_at(position, std::slice::from_ref(length))?, array.shape[1..].to_vec()].concat();
                require(!array.tensor || !array.shape_known || array.shape == stated, "a tensor has another shape")?;
                shapes.push(Some(stated));
            } else if parameter.ty.tensor {
                shapes.push(array.shape_known.then_some(array.shape));
            }
            passed.push(Argument::Array(setup, array.place));
        }
        let instance = self.instantiate(position, function, shapes)?;
        let call = |arguments| Expr::Call(Callee::Function(instance), arguments);
        Ok(match function.result {
            None => Operand::Void(call(passed)),
            Some(ty) if ty.tensor => {
                let shape = self.result_shapes.get(&instance).ok_or("a tensor result's shape is not known yet")?;
                let result = self.temporary_tensor(ty.scalar, shape.clone());
                passed.insert(0, Argument::Array(Vec::new(), result.place.clone()));
                Operand::Tensor(Tensor::returned(Stmt::Evaluate(call(passed)), result))
            }
            Some(ty) => Operand::Scalar(call(passed), ty.scalar),
        })
    }

    /// Evaluates dimensions as the top-level item at `position` sees them.
    fn shape_at(&mut self, position: usize, dimensions: &[syntax::Expr]) -> Lowered<Shape> {
        let caller = replace(&mut self.body, Body { position, ..Body::default() });
        let shape = self.shape(dimensions);
        self.body = caller;
        shape
    }

    fn array_argument(&mut self, argument: &syntax::Expr, scalar: Scalar) -> Lowered<(Vec<Stmt>, Object)> {
        let (setup, array) = match self.operand(argument)? {
            Operand::Array(array) => (Vec::new(), array),
            other => self.tensor(other)?.into_statements(),
        };
        require(array.scalar == scalar && !array.constant, "an array argument has another type")?;
        Ok((setup, array))
    }

    fn call_library(&mut self, name: &str, arguments: &[syntax::Expr]) -> Lowered<Operand> {
        use Scalar::{Float, Int};
        match (name, arguments) {
            ("getint", [_] | [_, _]) => self.reader("getint", None, arguments, Int),
            ("getch", [_] | [_, _]) => self.reader("getch", None, arguments, Int),
            ("getfloat", [_] | [_, _]) => self.reader("getfloat", None, arguments, Float),
            ("getarray", [array, _] | [array, _, _, _]) => {
                self.reader("getarray", Some((array, Int)), &arguments[1..], Int)
            }
            ("getfarray", [array, _] | [array, _, _, _]) => {
                self.reader("getfarray", Some((array, Float)), &arguments[1..], Int)
            }
            ("putint", [value]) => self.writer("putint", (value, Int), None),
            ("putch", [value]) => self.writer("putch", (value, Int), None),
            ("putfloat", [value]) => self.writer("putfloat", (value, Float), None),
            ("putarray", [count, array]) => self.writer("putarray", (count, Int), Some((array, Int))),
            ("putfarray", [count, array]) => self.writer("putfarray", (count, Int), Some((array, Float))),
            ("putf", [syntax::Expr::Text(format), values @ ..]) => {
                let values = values.iter().map(|value| self.scalar(value).map(|(value, _)| Argument::Value(value)));
                Ok(Operand::Void(Expr::Call(Callee::Format(format.clone()), values.collect::<Lowered<_>>()?)))
            }
            ("starttime" | "stoptime", []) => Ok(Operand::Void(Expr::Call(Callee::Timer, Vec::new()))),
            _ => Err(format!("no function fits a call of `{name}`")),
        }
    }

    fn library_array(&mut self, array: Option<Typed>) -> Lowered<Option<Argument>> {
        let Some((array, scalar)) = array else { return Ok(None) };
        self.array_argument(array, scalar).map(|(setup, array)| Some(Argument::Array(setup, array.place)))
    }

    fn reader(
        &mut self,
        name: &'static str,
        array: Option<Typed>,
        description: &[syntax::Expr],
        result: Scalar,
    ) -> Lowered<Operand> {
        let description = description.iter().map(|value| self.constant_int(value)).collect::<Lowered<_>>()?;
        let arguments = self.library_array(array)?.into_iter().collect();
        Ok(Operand::Scalar(Expr::Call(Callee::Read(name, description), arguments), result))
    }

    fn writer(&mut self, name: &'static str, (first, scalar): Typed, array: Option<Typed>) -> Lowered<Operand> {
        let mut arguments = vec![Argument::Value(self.scalar_as(first, scalar)?)];
        arguments.extend(self.library_array(array)?);
        Ok(Operand::Void(Expr::Call(Callee::Write(name), arguments)))
    }
}

/// An argument of a library function, with the type or element type that is wanted.
type Typed<'a> = (&'a syntax::Expr, Scalar);
