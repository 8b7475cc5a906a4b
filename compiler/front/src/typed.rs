//! The checked program: what the checker hands to lowering.
//!
//! Names are resolved, constants are folded, every conversion is explicit, every shape is known, and a function that
//! needs its arguments' shapes appears once for each set of them. Lengths and strides count elements.
//! As in the syntax tree, the larger variants are boxed to keep a huge program small.

use sysyc_ir::Lib;

use crate::number::{Arithmetic, Comparison, Number, Scalar};
use crate::source::Span;

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub names: Vec<Name>,
    /// Some parameter's stated shape may be longer than the row that it is given.
    pub views_may_straddle: bool,
}

/// What a declaration says. Warnings need it, and so do the tools that show variables to people.
#[derive(Debug)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
    pub meaning: Meaning,
    pub element: Scalar,
    /// A first dimension that is not known is 0.
    pub shape: Vec<u32>,
    pub line: u32,
    /// The lines of the block that declares it, unless that is a function's body.
    pub block: Option<std::ops::RangeInclusive<u32>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Meaning {
    Constant(Number),
    Stored(Storage),
}

/// A global variable, or a constant array from any scope.
#[derive(Debug)]
pub(crate) struct Global {
    pub name: String,
    pub element: Scalar,
    pub length: u32,
    pub constant: bool,
    /// The elements that are not zero, by rising position.
    pub values: Vec<(u32, Number)>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub result: Returns,
    /// The parameters are the first locals.
    pub parameter_count: usize,
    pub locals: Vec<Local>,
    pub names: Vec<Name>,
    pub body: Vec<Statement>,
    /// Whether it can be entered while it is running. Names are declared before use, so that takes a call to itself.
    pub recursive: bool,
    /// Whether it should give a result, but can reach its end without a `return`.
    pub may_lack_result: bool,
    /// SSA form would be too large, so its scalars get slots. The lists of assigned locals are then not whole.
    pub scalars_in_memory: bool,
    pub line: u32,
    pub last_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Returns {
    Nothing,
    Scalar(Scalar),
    Tensor(Scalar),
}

#[derive(Debug)]
pub(crate) struct Local {
    pub element: Scalar,
    pub kind: LocalKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LocalKind {
    Scalar,
    Array {
        length: u32,
    },
    /// An array parameter.
    Address,
}

/// An index into [`Program::globals`] or [`Function::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Global(usize),
    Local(usize),
}

/// A variable, an element, or the start of a row.
#[derive(Debug)]
pub(crate) struct Place {
    pub storage: Storage,
    pub element: Scalar,
    /// Each subscript with its stride.
    pub subscripts: Vec<(Expr, u32)>,
    pub span: Span,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    /// A local comes to life, without a value.
    Declare(usize),
    /// A local array gets these elements, by rising position, and zero elsewhere. None is the constant zero.
    Initialize(usize, Vec<(u32, Expr)>),
    Assign(Box<Place>, Expr),
    AssignTensor(Box<Place>, Box<Tensor>),
    Evaluate(Expr),
    /// A tensor or an array, evaluated only for the calls in it.
    EvaluateTensor(Box<Tensor>),
    /// A call without a result.
    Call(Call),
    If(Box<If>),
    While(Box<While>),
    Break,
    Continue,
    Return(Option<Expr>),
    ReturnTensor(Box<Tensor>),
}

#[derive(Debug)]
pub(crate) struct If {
    pub arms: Vec<Guarded>,
    pub otherwise: Vec<Statement>,
    /// The scalar locals from outside the statement that are assigned inside it.
    pub assigned: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct While {
    pub guarded: Guarded,
    /// As in [`If::assigned`].
    pub assigned: Vec<usize>,
    pub has_break: bool,
}

#[derive(Debug)]
pub(crate) struct Guarded {
    pub condition: Expr,
    pub line: u32,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub scalar: Scalar,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Constant(Number),
    Read(Box<Place>),
    Call(Box<Call>),
    /// A value, and what is done to it in turn, each step with its line.
    Chain(Box<Expr>, Vec<(Step, u32)>),
    /// Operands joined by `&&`.
    All(Vec<Expr>),
    /// Operands joined by `||`.
    Any(Vec<Expr>),
}

/// A right operand has the type of the value so far.
#[derive(Debug)]
pub(crate) enum Step {
    Convert(Scalar),
    Negate,
    Not,
    Arithmetic(Arithmetic, Expr),
    Compare(Comparison, Expr),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    Function(usize),
    Library(Lib),
}

#[derive(Debug)]
pub(crate) enum Argument {
    Scalar(Expr),
    Address(Place),
    /// Computed into a temporary, whose address is passed.
    Tensor(Tensor),
    String(Vec<u8>),
}

#[derive(Debug)]
pub(crate) struct Tensor {
    pub element: Scalar,
    pub shape: Vec<u32>,
    pub kind: TensorKind,
}

#[derive(Debug)]
pub(crate) enum TensorKind {
    /// A scalar, evaluated once, in every element.
    Fill(Expr),
    View(Place),
    Call(Call),
    Chain(Box<Tensor>, Vec<TensorStep>),
}

/// A right operand has the element type of the tensor so far.
#[derive(Debug)]
pub(crate) enum TensorStep {
    Convert(Scalar),
    Negate,
    Elementwise(Arithmetic, Tensor),
    Product(Product, Tensor),
}

/// The product of a `[rows][inner]` and an `[inner][columns]` matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub element: Scalar,
    pub rows: u32,
    pub inner: u32,
    pub columns: u32,
}

impl Place {
    /// How many elements lie before it in its variable, if the subscripts are constant.
    pub fn constant_offset(&self) -> Option<i64> {
        let mut offset = 0i64;
        for (subscript, stride) in &self.subscripts {
            let Some(Number::Int(index)) = subscript.as_constant() else { return None };
            offset = offset.saturating_add(i64::from(index) * i64::from(*stride));
        }
        Some(offset)
    }
}

impl Expr {
    pub fn constant(number: Number) -> Expr {
        Expr { scalar: number.scalar(), kind: ExprKind::Constant(number) }
    }

    pub fn as_constant(&self) -> Option<Number> {
        match self.kind {
            ExprKind::Constant(number) => Some(number),
            _ => None,
        }
    }

    /// Whether it is a constant whose bits are all zero.
    pub fn is_zero(&self) -> bool {
        self.as_constant().is_some_and(|number| number.bits() == 0)
    }

    /// Applies one more step, folding it if all is constant.
    pub fn then(self, step: Step, line: u32) -> Expr {
        if let Some(folded) = self.as_constant().and_then(|number| step.fold(number)) {
            return Expr::constant(folded);
        }
        let scalar = match step {
            Step::Convert(to) => to,
            Step::Negate | Step::Arithmetic(..) => self.scalar,
            Step::Not | Step::Compare(..) => Scalar::Int,
        };
        let (first, mut steps) = match self.kind {
            ExprKind::Chain(first, steps) => (first, steps),
            _ => (Box::new(self), Vec::with_capacity(1)),
        };
        steps.push((step, line));
        Expr { scalar, kind: ExprKind::Chain(first, steps) }
    }

    pub fn convert(self, to: Scalar, line: u32) -> Expr {
        if self.scalar == to { self } else { self.then(Step::Convert(to), line) }
    }
}

impl Step {
    pub fn operand(&self) -> Option<&Expr> {
        match self {
            Step::Arithmetic(_, right) | Step::Compare(_, right) => Some(right),
            Step::Convert(_) | Step::Negate | Step::Not => None,
        }
    }

    fn fold(&self, left: Number) -> Option<Number> {
        match self {
            // A conversion without a specified value is left for the checking interpreter to find.
            Step::Convert(to) => left.fits(*to).then(|| left.convert(*to)),
            Step::Negate => Some(left.negate()),
            Step::Not => Some(Number::truth(!left.is_true())),
            Step::Arithmetic(operator, right) => left.apply(*operator, right.as_constant()?),
            Step::Compare(comparison, right) => Some(Number::truth(left.compare(*comparison, right.as_constant()?))),
        }
    }
}

/// How many elements a shape has. The checker has seen to it that no later dimensions multiply to too many.
pub(crate) fn element_count(shape: &[u32]) -> u32 {
    shape.iter().rev().product()
}

/// The stride of each dimension, given the dimensions after the first.
pub(crate) fn strides(row: &[u32]) -> Vec<u32> {
    let mut strides = vec![1; row.len() + 1];
    for (index, length) in row.iter().enumerate().rev() {
        strides[index] = strides[index + 1] * length;
    }
    strides
}

impl Tensor {
    /// Applies one more step. A product's caller sets the new shape.
    pub fn then(self, step: TensorStep) -> Tensor {
        let element = if let TensorStep::Convert(to) = step { to } else { self.element };
        let shape = self.shape.clone();
        let (first, mut steps) = match self.kind {
            TensorKind::Chain(first, steps) => (first, steps),
            _ => (Box::new(self), Vec::new()),
        };
        steps.push(step);
        Tensor { element, shape, kind: TensorKind::Chain(first, steps) }
    }

    pub fn convert(self, to: Scalar) -> Tensor {
        if self.element == to { self } else { self.then(TensorStep::Convert(to)) }
    }
}
