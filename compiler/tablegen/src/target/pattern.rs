//! The left side of a pattern: a tree of nodes, with its types inferred and its commutative nodes expanded.

use super::operand::{ANY_TYPE, OperandKind, Range, Types, types_of};
use super::view::View;
use crate::error::Result;
use crate::lang::{Dag, Value};
use std::fmt;

/// Each commutative node doubles the forms of a pattern.
const MAX_FORMS: usize = 256;

#[derive(Clone, PartialEq)]
pub struct Tree<'a> {
    pub types: Types,
    pub shape: Shape<'a>,
    pub name: Option<&'a str>,
}

#[derive(Clone, PartialEq)]
pub enum Shape<'a> {
    /// `fold` is the `Fold` record that loosens when the node may be absorbed by its user.
    Node {
        node: View<'a>,
        fold: Option<View<'a>>,
        inputs: Vec<Tree<'a>>,
    },
    Operand(OperandKind<'a>),
    Literal(i64),
    Subtree(View<'a>),
}

/// As it would be written, but with its inputs in the order of this form, and without types.
impl fmt::Display for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.shape {
            Shape::Node { node, fold, inputs } => {
                let inputs: Vec<String> = inputs.iter().map(|input| format!(" {input}")).collect();
                let node = format!("({}{})", node.name(), inputs.join(","));
                match fold {
                    Some(fold) => write!(f, "({} {node})", fold.name())?,
                    None => f.write_str(&node)?,
                }
            }
            Shape::Operand(kind) => f.write_str(kind.record().name())?,
            Shape::Literal(value) => write!(f, "{value}")?,
            Shape::Subtree(subtree) => f.write_str(subtree.name())?,
        }
        self.name.map_or(Ok(()), |name| write!(f, ":${name}"))
    }
}

impl<'a> Tree<'a> {
    /// Reads the tree in `value`, which `pattern` holds. Its root must have one of `types`.
    pub fn read(pattern: View<'a>, value: &'a Value, types: Types) -> Result<Self> {
        let mut tree = Self::read_item(pattern, value, None)?;
        tree.types &= types;
        while tree.infer(pattern)? {}
        Ok(tree)
    }

    fn read_item(pattern: View<'a>, value: &'a Value, name: Option<&'a str>) -> Result<Self> {
        let record = pattern.as_record(value);
        let (types, shape) = match (value, record, record.and_then(OperandKind::of)) {
            (Value::Dag(dag), ..) => return Self::read_dag(pattern, dag),
            (Value::Int(number), ..) => (ANY_TYPE, Shape::Literal(*number)),
            (.., Some(kind)) => (types_of(kind.record())?, Shape::Operand(kind)),
            (_, Some(record), _) if record.is("Constant") => (ANY_TYPE, Shape::Literal(record.int("Value")?)),
            (_, Some(record), _) if record.is("Subtree") => (types_of(record)?, Shape::Subtree(record)),
            _ => return Err(pattern.error(format!("a pattern cannot match {}", pattern.records.show(value)))),
        };
        Ok(Tree { types, shape, name })
    }

    fn read_dag(pattern: View<'a>, dag: &'a Dag) -> Result<Self> {
        let operator = pattern.at(dag.operator);
        let items = dag.items.iter().map(|(value, name)| Self::read_item(pattern, value, name.as_deref()));
        let mut inputs = items.collect::<Result<Vec<_>>>()?;
        let is_wrapper = operator.is("ValueType") || operator.is("Fold");
        if !is_wrapper && !operator.is("Node") {
            return Err(pattern.error(format!("`{}` is not a node", operator.name())));
        }
        let wanted = if is_wrapper { 1 } else { operator.links("Inputs")?.len() };
        if inputs.len() != wanted {
            return Err(pattern.error(format!("`{}` takes {wanted} input(s), not {}", operator.name(), inputs.len())));
        }
        if !is_wrapper {
            return Ok(Tree { types: ANY_TYPE, shape: Shape::Node { node: operator, fold: None, inputs }, name: None });
        }
        let mut inner = inputs.remove(0);
        match &mut inner.shape {
            _ if operator.is("ValueType") => inner.types &= types_of(operator)?,
            Shape::Node { fold, .. } => *fold = Some(operator),
            _ => return Err(pattern.error(format!("`{}` applies only to a node", operator.name()))),
        }
        Ok(inner)
    }

    /// Narrows types by each node's signature, and says whether anything changed. Positions of a signature that name
    /// the same `TypeSet` have the same type.
    fn infer(&mut self, pattern: View) -> Result<bool> {
        let Shape::Node { node, inputs, .. } = &mut self.shape else {
            return if self.types == 0 {
                Err(pattern.error("type error: no type fits this pattern"))
            } else {
                Ok(false)
            };
        };
        let signature = [vec![node.link("Result")?], node.links("Inputs")?].concat();
        let mut slots: Vec<&mut Types> =
            [&mut self.types].into_iter().chain(inputs.iter_mut().map(|t| &mut t.types)).collect();
        let mut changed = false;
        for (at, &constraint) in signature.iter().enumerate() {
            let tied = (0..signature.len()).filter(|&other| signature[other] == constraint);
            let narrowed = tied.fold(types_of(constraint)?, |types, other| types & *slots[other]);
            if narrowed == 0 {
                let place = if at == 0 { "the result".to_owned() } else { format!("input {at}") };
                return Err(pattern.error(format!("type error: no type fits {place} of `{}`", node.name())));
            }
            changed |= std::mem::replace(slots[at], narrowed) != narrowed;
        }
        inputs.iter_mut().try_fold(changed, |changed, input| Ok(input.infer(pattern)? | changed))
    }

    pub fn inputs(&self) -> &[Tree<'a>] {
        if let Shape::Node { inputs, .. } = &self.shape { inputs } else { &[] }
    }

    /// This tree and all below it, parents first.
    pub fn walk(&self) -> Vec<&Tree<'a>> {
        std::iter::once(self).chain(self.inputs().iter().flat_map(Tree::walk)).collect()
    }

    /// The constants that a leaf matches, if it matches only constants.
    pub fn range(&self) -> Result<Option<Range<'a>>> {
        Ok(match self.shape {
            Shape::Literal(value) => Some(Range::single(value)),
            Shape::Operand(OperandKind::Immediate(immediate)) => Some(Range::of(immediate)?),
            _ => None,
        })
    }

    /// Whether it matches any value of its types.
    pub fn is_wildcard(&self) -> bool {
        matches!(self.shape, Shape::Subtree(_) | Shape::Operand(OperandKind::Register(_)))
    }

    /// The tree in every order of its commutative inputs, the written order first.
    pub fn forms(&self, pattern: View) -> Result<Vec<Tree<'a>>> {
        let Shape::Node { node, fold, inputs } = &self.shape else { return Ok(vec![self.clone()]) };
        let mut lists = vec![Vec::new()];
        for input in inputs {
            let forms = input.forms(pattern)?;
            if lists.len() * forms.len() > MAX_FORMS {
                return Err(pattern.error(format!("commuting this pattern gives more than {MAX_FORMS} forms")));
            }
            let extend = |list: &Vec<Tree<'a>>| {
                forms.iter().map(|form| [&list[..], std::slice::from_ref(form)].concat()).collect::<Vec<_>>()
            };
            lists = lists.iter().flat_map(extend).collect();
        }
        let symmetric = matches!(&inputs[..], [a, b] if a.is_wildcard() && a.shape == b.shape);
        if node.flag("Commutative")? && !symmetric {
            lists.extend(lists.clone().into_iter().map(|list| list.into_iter().rev().collect()));
        }
        let rebuild = |inputs| Tree { shape: Shape::Node { node: *node, fold: *fold, inputs }, ..*self };
        Ok(lists.into_iter().map(rebuild).collect())
    }
}
