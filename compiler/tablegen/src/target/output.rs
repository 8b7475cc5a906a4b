//! The right side of a pattern: the instructions to emit, checked against the operands that each one takes.

use super::instruction::Instruction;
use super::operand::{ANY_TYPE, OperandKind, Range, Types, types_of};
use super::pattern::{Shape, Tree};
use super::view::View;
use crate::error::{Error, Result};
use crate::lang::{Dag, Value};

#[derive(Clone)]
pub enum Output<'a> {
    Instruction(View<'a>, Vec<Output<'a>>),
    /// What the left side bound to a name, and the kind of operand that it must become.
    Bound(&'a str, Option<OperandKind<'a>>),
    Literal(i64),
    Register(View<'a>),
    Transform(View<'a>, Box<Output<'a>>),
    /// `(TYPE output)`: the same register, read as another type.
    Retyped(Types, Box<Output<'a>>),
    /// Each in turn; the last gives the value.
    Sequence(Vec<Output<'a>>),
}

impl Output<'_> {
    /// The cycles that its instructions take, one after another.
    pub fn cost(&self) -> Result<i64> {
        let total = |parts: &[Output]| parts.iter().try_fold(0i64, |sum, part| Ok(sum.saturating_add(part.cost()?)));
        match self {
            Output::Instruction(record, inputs) => {
                Ok(record.link("Sched")?.int("Latency")?.saturating_add(total(inputs)?))
            }
            Output::Sequence(parts) => total(parts),
            Output::Transform(_, input) | Output::Retyped(_, input) => input.cost(),
            _ => Ok(0),
        }
    }

    /// The types of the root that it can compute, as far as its last instruction tells.
    pub fn types(&self) -> Result<Types> {
        match self {
            Output::Instruction(record, _) => match Instruction::of(*record)? {
                Instruction { outputs: 0, .. } => Ok(ANY_TYPE),
                Instruction { operands, .. } => types_of(operands[0].1.record()),
            },
            Output::Retyped(types, _) => Ok(*types),
            Output::Sequence(parts) => parts.last().map_or(Ok(ANY_TYPE), Output::types),
            _ => Ok(ANY_TYPE),
        }
    }
}

/// Reads outputs for one pattern.
pub struct Reader<'a, 't> {
    pub pattern: View<'a>,
    pub tree: &'t Tree<'a>,
}

impl<'a> Reader<'a, '_> {
    pub fn read(&self, value: &'a Value, name: Option<&'a str>, wanted: Option<OperandKind<'a>>) -> Result<Output<'a>> {
        match (value, name, self.pattern.as_record(value)) {
            (_, Some(name), _) => self.bound(name, wanted),
            (Value::Dag(dag), ..) => self.dag(dag, wanted),
            (Value::Int(number), ..) => self.literal(*number, wanted),
            (.., Some(record)) if record.is("Constant") => self.literal(record.int("Value")?, wanted),
            (.., Some(record)) if record.is("Register") && matches!(wanted, None | Some(OperandKind::Register(_))) => {
                Ok(Output::Register(record))
            }
            _ => Err(self.misfit(&self.pattern.records.show(value), wanted)),
        }
    }

    fn misfit(&self, what: &str, wanted: Option<OperandKind>) -> Error {
        let place = wanted.map_or("as a result".to_owned(), |kind| format!("as a `{}`", kind.record().name()));
        self.pattern.error(format!("type error: {what} cannot be used {place}"))
    }

    fn check(&self, what: &str, given: Option<OperandKind>, wanted: Option<OperandKind>) -> Result<()> {
        match (wanted, given) {
            (None, _) => Ok(()),
            (Some(wanted), Some(given)) if wanted.accepts(given)? => Ok(()),
            _ => Err(self.misfit(what, wanted)),
        }
    }

    fn literal(&self, number: i64, wanted: Option<OperandKind>) -> Result<Output<'a>> {
        match wanted {
            Some(OperandKind::Immediate(kind)) if Range::of(kind)?.spans(Range::single(number)) => {
                Ok(Output::Literal(number))
            }
            _ => Err(self.misfit(&number.to_string(), wanted)),
        }
    }

    fn bound(&self, name: &'a str, wanted: Option<OperandKind<'a>>) -> Result<Output<'a>> {
        let Some(leaf) = self.tree.walk().into_iter().find(|tree| tree.name == Some(name)) else {
            return Err(self.pattern.error(format!("the pattern does not bind ${name}")));
        };
        let given = match leaf.shape {
            Shape::Literal(number) => return self.literal(number, wanted),
            Shape::Operand(kind) => Some(kind),
            Shape::Subtree(subtree) => OperandKind::of(subtree.link("Yields")?),
            Shape::Node { .. } => None,
        };
        self.check(&format!("${name}"), given, wanted)?;
        Ok(Output::Bound(name, wanted))
    }

    fn dag(&self, dag: &'a Dag, wanted: Option<OperandKind<'a>>) -> Result<Output<'a>> {
        let operator = self.pattern.at(dag.operator);
        let read = |index: usize, wanted| self.read(&dag.items[index].0, dag.items[index].1.as_deref(), wanted);
        let count = dag.items.len();
        if operator.is("Instruction") {
            let instruction = Instruction::of(operator)?;
            let inputs = instruction.inputs();
            if inputs.len() != count || instruction.outputs > 1 {
                let (name, wanted) = (operator.name(), inputs.len());
                return Err(self
                    .pattern
                    .error(format!("`{name}` needs {wanted} input(s) and at most one output here")));
            }
            let result = instruction.operands[..instruction.outputs].first().map(|operand| operand.1);
            self.check(&format!("`{}`", operator.name()), result, wanted)?;
            let inputs = (0..count).map(|index| read(index, Some(inputs[index].1)));
            Ok(Output::Instruction(operator, inputs.collect::<Result<_>>()?))
        } else if operator.is("Transform") && count == 1 && matches!(wanted, Some(OperandKind::Immediate(_))) {
            Ok(Output::Transform(operator, Box::new(read(0, OperandKind::of(operator.link("Takes")?))?)))
        } else if operator.is("ValueType") && count == 1 {
            Ok(Output::Retyped(types_of(operator)?, Box::new(read(0, wanted)?)))
        } else if operator.name() == "seq" && count > 0 {
            let parts = (0..count).map(|index| read(index, wanted.filter(|_| index + 1 == count)));
            Ok(Output::Sequence(parts.collect::<Result<_>>()?))
        } else {
            Err(self.misfit(&format!("`{}` of {count} input(s)", operator.name()), wanted))
        }
    }
}
