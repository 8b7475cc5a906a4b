//! Lowers expressions. Constant expressions, and only they, come out as constants.

use super::tensor::Tensor;
use super::{Lowered, Lowering, Object, Symbol, require};
use crate::syntax::{self, Operator, Scalar, Unary};
use crate::twin::{Expr, Value, Variable};

pub(super) enum Operand {
    Scalar(Expr, Scalar),
    Void(Expr),
    /// An array or a tensor, or a row of one.
    Array(Object),
    Tensor(Tensor),
}

pub(super) fn common_type(left: Scalar, right: Scalar) -> Scalar {
    if left == right { left } else { Scalar::Float }
}

pub(super) fn convert(expr: Expr, from: Scalar, to: Scalar) -> Expr {
    let folded = if let Expr::Constant(value) = expr { value.converted(to) } else { None };
    if from == to { expr } else { folded.map_or_else(|| Expr::Convert(to, Box::new(expr)), Expr::Constant) }
}

pub(super) fn apply(operator: Operator, left: (Expr, Scalar), right: (Expr, Scalar)) -> Lowered<(Expr, Scalar)> {
    let scalar = common_type(left.1, right.1);
    require(operator != Operator::Product, "@ has a scalar operand")?;
    require(operator != Operator::Remainder || scalar == Scalar::Int, "% has a float operand")?;
    let (left, right) = match operator {
        Operator::And | Operator::Or => (left.0, right.0),
        _ => (convert(left.0, left.1, scalar), convert(right.0, right.1, scalar)),
    };
    let folded =
        if let (Expr::Constant(a), Expr::Constant(b)) = (&left, &right) { a.apply(operator, *b) } else { None };
    let expr = folded.map_or_else(|| Expr::binary(operator, scalar, left, right), Expr::Constant);
    Ok((expr, if operator.is_test() { Scalar::Int } else { scalar }))
}

fn constant(value: Value) -> Operand {
    Operand::Scalar(Expr::Constant(value), value.scalar())
}

impl Lowering<'_> {
    pub(super) fn scalar(&mut self, expr: &syntax::Expr) -> Lowered<(Expr, Scalar)> {
        match self.operand(expr)? {
            Operand::Scalar(expr, scalar) => Ok((expr, scalar)),
            _ => Err(format!("`{expr}` is not a scalar")),
        }
    }

    pub(super) fn scalar_as(&mut self, expr: &syntax::Expr, wanted: Scalar) -> Lowered<Expr> {
        self.scalar(expr).map(|(expr, scalar)| convert(expr, scalar, wanted))
    }

    pub(super) fn constant_int(&mut self, expr: &syntax::Expr) -> Lowered<i32> {
        match self.scalar(expr)? {
            (Expr::Constant(Value::Int(value)), _) => Ok(value),
            _ => Err(format!("`{expr}` is not a constant int")),
        }
    }

    pub(super) fn operand(&mut self, expr: &syntax::Expr) -> Lowered<Operand> {
        match expr {
            syntax::Expr::Number(spelling) => {
                let in_range = |value: &Value| !matches!(value, Value::Float(float) if float.is_infinite());
                Value::from_literal(spelling).filter(in_range).map(constant).ok_or(format!("{spelling} is no number"))
            }
            syntax::Expr::Text(_) | syntax::Expr::List(_) => Err("a string or a list is out of place".into()),
            syntax::Expr::Place(name, subscripts) => self.read(name, subscripts),
            syntax::Expr::Call(name, arguments) => self.call(name, arguments),
            _ if *expr == syntax::Expr::int(i32::MIN) => Ok(constant(Value::Int(i32::MIN))),
            syntax::Expr::Unary(unary, inner) => self.unary(*unary, inner),
            syntax::Expr::Binary(operator, left, right) => match (self.operand(left)?, self.operand(right)?) {
                (Operand::Scalar(left, left_type), Operand::Scalar(right, right_type)) => {
                    let (expr, scalar) = apply(*operator, (left, left_type), (right, right_type))?;
                    Ok(Operand::Scalar(expr, scalar))
                }
                (left, right) => self.tensor_binary(*operator, left, right).map(Operand::Tensor),
            },
        }
    }

    fn unary(&mut self, unary: Unary, inner: &syntax::Expr) -> Lowered<Operand> {
        Ok(match (unary, self.operand(inner)?) {
            (Unary::Plus, same @ Operand::Scalar(..)) => same,
            (Unary::Minus, Operand::Scalar(Expr::Constant(value), _)) => constant(value.negated()),
            (Unary::Minus, Operand::Scalar(inner, scalar)) => Operand::Scalar(Expr::Negate(Box::new(inner)), scalar),
            (Unary::Not, Operand::Scalar(inner, scalar)) => {
                let zero = (Expr::Constant(Value::zero(scalar)), scalar);
                Operand::Scalar(apply(Operator::Equal, (inner, scalar), zero)?.0, Scalar::Int)
            }
            (Unary::Not, _) => return Err("! needs a scalar".into()),
            (_, inner) => Operand::Tensor(self.tensor_sign(unary == Unary::Minus, inner)?),
        })
    }

    fn read(&mut self, name: &str, subscripts: &[syntax::Expr]) -> Lowered<Operand> {
        if let (Some(&Symbol::Constant(value)), []) = (self.look_up(name), subscripts) {
            return Ok(constant(value));
        }
        let object = self.object(name, subscripts)?;
        if !object.shape.is_empty() {
            return Ok(Operand::Array(object));
        }
        Ok(self.constant_element(&object).map_or(Operand::Scalar(Expr::Load(object.place), object.scalar), constant))
    }

    fn constant_element(&self, element: &Object) -> Option<Value> {
        let (true, Variable::Global(global)) = (element.constant, element.place.variable) else { return None };
        let global = &self.twin.globals[global];
        let mut index = 0;
        let mut room = global.storage.element_count();
        for (subscript, stride) in &element.place.subscripts {
            let Expr::Constant(Value::Int(subscript)) = subscript else { return None };
            index += usize::try_from(*subscript).ok().map(|at| at * stride).filter(|&offset| offset < room)?;
            room = *stride;
        }
        Some(global.values.iter().find(|(at, _)| *at == index).map_or(Value::zero(element.scalar), |(_, value)| *value))
    }

    pub(super) fn object(&mut self, name: &str, subscripts: &[syntax::Expr]) -> Lowered<Object> {
        let Some(Symbol::Object(object)) = self.look_up(name) else { return Err(format!("`{name}` is no variable")) };
        let mut object = object.clone();
        for subscript in subscripts {
            let (subscript, scalar) = self.scalar(subscript)?;
            require(scalar == Scalar::Int && !object.shape.is_empty(), "a subscript is a float or one too many")?;
            object.shape.remove(0);
            object.place.subscripts.push((subscript, object.shape.iter().product()));
        }
        Ok(object)
    }
}
