//! Lowers tensor operations in the plainest way: each gets its own loop and its own temporary.

use super::expression::{Operand, apply, common_type, convert};
use super::{Lowered, Lowering, Object, Shape, require};
use crate::syntax::{Operator, Scalar};
use crate::twin::{Expr, Extent, Place, Stmt, Value};

/// An operand of a tensor expression, with the code that computes it. A scalar operand has an empty shape.
pub(super) struct Tensor {
    /// Calls, scalars and subscripts. Those of the whole expression run before any of its loops.
    scalars: Vec<Stmt>,
    loops: Vec<Stmt>,
    value: Object,
}

impl Tensor {
    pub(super) fn returned(call: Stmt, value: Object) -> Tensor {
        Tensor { scalars: vec![call], loops: Vec::new(), value }
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.value.shape
    }

    pub(super) fn into_statements(mut self) -> (Vec<Stmt>, Object) {
        self.scalars.append(&mut self.loops);
        (self.scalars, self.value)
    }
}

fn element(object: &Object, flat_index: &Expr) -> (Expr, Scalar) {
    let place = if object.shape.is_empty() { object.place.clone() } else { object.place.at(flat_index.clone(), 1) };
    (Expr::Load(place), object.scalar)
}

impl Lowering<'_> {
    pub(super) fn temporary_tensor(&mut self, scalar: Scalar, shape: Shape) -> Object {
        Object::temporary(self.add_local(scalar, Extent::Array(shape.iter().product())), scalar, shape)
    }

    fn keep(&mut self, value: Expr, scalar: Scalar, out: &mut Vec<Stmt>) -> usize {
        let local = self.add_local(scalar, Extent::Single);
        out.push(Stmt::Assign(Place::local(local), value));
        local
    }

    pub(super) fn tensor(&mut self, operand: Operand) -> Lowered<Tensor> {
        require(!matches!(operand, Operand::Scalar(..)), "a scalar stands for a tensor")?;
        self.tensor_or_scalar(operand)
    }

    fn tensor_or_scalar(&mut self, operand: Operand) -> Lowered<Tensor> {
        let mut scalars = Vec::new();
        let value = match operand {
            Operand::Tensor(tensor) => return Ok(tensor),
            Operand::Scalar(value, scalar) => {
                Object::temporary(self.keep(value, scalar, &mut scalars), scalar, Vec::new())
            }
            Operand::Array(mut view) if view.tensor && view.shape_known => {
                for (subscript, _) in &mut view.place.subscripts {
                    *subscript = Expr::Load(Place::local(self.keep(subscript.clone(), Scalar::Int, &mut scalars)));
                }
                view
            }
            _ => return Err("an operand is no tensor of known shape".into()),
        };
        Ok(Tensor { scalars, loops: Vec::new(), value })
    }

    /// A loop whose body is made from its counter.
    fn repeat(&mut self, count: usize, body: impl FnOnce(&mut Self, Expr) -> Lowered<Vec<Stmt>>) -> Lowered<Vec<Stmt>> {
        let mut out = Vec::new();
        let counter = Place::local(self.keep(Expr::count(0), Scalar::Int, &mut out));
        let with_counter =
            |operator, n| Expr::binary(operator, Scalar::Int, Expr::Load(counter.clone()), Expr::count(n));
        let mut body = body(self, Expr::Load(counter.clone()))?;
        body.push(Stmt::Assign(counter.clone(), with_counter(Operator::Add, 1)));
        out.push(Stmt::While(with_counter(Operator::Less, count), body));
        Ok(out)
    }

    fn fill(&mut self, target: &Object, value: impl FnOnce(&Expr) -> Lowered<(Expr, Scalar)>) -> Lowered<Vec<Stmt>> {
        self.repeat(target.shape.iter().product(), |_, index| {
            let (value, scalar) = value(&index)?;
            Ok(vec![Stmt::Assign(target.place.at(index, 1), convert(value, scalar, target.scalar))])
        })
    }

    pub(super) fn tensor_sign(&mut self, negate: bool, operand: Operand) -> Lowered<Tensor> {
        let Tensor { scalars, mut loops, value } = self.tensor(operand)?;
        let result = self.temporary_tensor(value.scalar, value.shape.clone());
        loops.extend(self.fill(&result, |index| {
            let (read, scalar) = element(&value, index);
            Ok((if negate { Expr::Negate(Box::new(read)) } else { read }, scalar))
        })?);
        Ok(Tensor { scalars, loops, value: result })
    }

    pub(super) fn tensor_binary(&mut self, operator: Operator, left: Operand, right: Operand) -> Lowered<Tensor> {
        require(!operator.is_test(), "a comparison has a tensor operand")?;
        let Tensor { mut scalars, mut loops, value: left } = self.tensor_or_scalar(left)?;
        let right = self.tensor_or_scalar(right)?;
        scalars.extend(right.scalars);
        loops.extend(right.loops);
        let (value, code) = match operator {
            Operator::Product => self.product(&left, &right.value)?,
            _ => self.elementwise(operator, &left, &right.value)?,
        };
        loops.extend(code);
        Ok(Tensor { scalars, loops, value })
    }

    fn elementwise(&mut self, operator: Operator, left: &Object, right: &Object) -> Lowered<(Object, Vec<Stmt>)> {
        let shape = if left.shape.is_empty() { &right.shape } else { &left.shape };
        require(right.shape.is_empty() || right.shape == *shape, "shapes differ")?;
        let result = self.temporary_tensor(common_type(left.scalar, right.scalar), shape.clone());
        let code = self.fill(&result, |index| apply(operator, element(left, index), element(right, index)))?;
        Ok((result, code))
    }

    fn product(&mut self, left: &Object, right: &Object) -> Lowered<(Object, Vec<Stmt>)> {
        let (&[rows, depth], &[right_rows, columns]) = (&left.shape[..], &right.shape[..]) else {
            return Err("@ needs two matrices".into());
        };
        require(depth == right_rows, "shapes do not fit a product")?;
        let scalar = common_type(left.scalar, right.scalar);
        let result = self.temporary_tensor(scalar, vec![rows, columns]);
        let cell = |matrix: &Object, row: &Expr, column: &Expr| {
            matrix.place.at(row.clone(), matrix.shape[1]).at(column.clone(), 1)
        };
        let read = |matrix: &Object, row: &Expr, column: &Expr| (Expr::Load(cell(matrix, row, column)), matrix.scalar);
        let mut code = self.fill(&result, |_| Ok((Expr::Constant(Value::zero(scalar)), scalar)))?;
        code.extend(self.repeat(rows, |this, i| {
            this.repeat(columns, |this, j| {
                this.repeat(depth, |_, k| {
                    let term = apply(Operator::Multiply, read(left, &i, &k), read(right, &k, &j))?;
                    Ok(vec![Stmt::Assign(cell(&result, &i, &j), apply(Operator::Add, read(&result, &i, &j), term)?.0)])
                })
            })
        })?);
        Ok((result, code))
    }

    pub(super) fn assign_tensor(&mut self, target: Object, value: Operand, out: &mut Vec<Stmt>) -> Lowered<()> {
        let (subscripts, target) = self.tensor(Operand::Array(target))?.into_statements();
        // A bare view is copied first too, as it may overlap the target.
        let value = match value {
            Operand::Array(_) => self.tensor_sign(false, value)?,
            _ => self.tensor_or_scalar(value)?,
        };
        let (code, value) = value.into_statements();
        require(value.shape.is_empty() || value.shape == target.shape, "shapes differ")?;
        out.extend(subscripts.into_iter().chain(code));
        out.extend(self.fill(&target, |index| Ok(element(&value, index)))?);
        Ok(())
    }
}
