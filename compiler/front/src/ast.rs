//! The syntax tree: the program as it was written, before names and types are checked.
//!
//! Runs of operators and `else if` chains are lists, so the tree is only as deep as the source is nested. A
//! large file has millions of expressions and statements, so their larger variants are boxed.

use rustc_hash::FxHashSet;

use crate::number::{Arithmetic, Comparison, Number, Scalar};
use crate::source::{Source, Span};

#[derive(Debug, Default)]
pub(crate) struct Unit<'s> {
    pub items: Vec<Item<'s>>,
    /// The words of everything that was dropped over a syntax error. Such text may have declared them.
    pub dropped_words: FxHashSet<&'s str>,
}

/// A part of a file's outline: what decides how much storage it declares.
pub(crate) enum Landmark<'s> {
    OpenBrace,
    CloseBrace,
    /// Of arrays or of constants. Its lists are left empty.
    Declaration(Declaration<'s>),
}

#[derive(Debug)]
pub(crate) enum Item<'s> {
    Declaration(Declaration<'s>),
    Function(Function<'s>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

impl<'s> Name<'s> {
    pub fn at(source: &'s Source, span: Span) -> Name<'s> {
        Name { text: &source.text()[span.range()], span }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Type {
    pub tensor: bool,
    pub scalar: Scalar,
}

#[derive(Debug)]
pub(crate) struct Declaration<'s> {
    pub constant: bool,
    pub ty: Type,
    pub definitions: Vec<Definition<'s>>,
}

#[derive(Debug)]
pub(crate) struct Definition<'s> {
    pub name: Name<'s>,
    pub dimensions: Vec<Expr<'s>>,
    pub initializer: Option<Initializer<'s>>,
}

#[derive(Debug)]
pub(crate) enum Initializer<'s> {
    Value(Expr<'s>),
    List(Box<[Initializer<'s>]>, Span),
}

impl Initializer<'_> {
    pub fn span(&self) -> Span {
        match self {
            Initializer::Value(value) => value.span,
            Initializer::List(_, span) => *span,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Function<'s> {
    /// `None` for `void`.
    pub result: Option<Type>,
    pub result_dimensions: Vec<Expr<'s>>,
    pub name: Name<'s>,
    pub parameters: Vec<Parameter<'s>>,
    pub body: Vec<Statement<'s>>,
    /// The closing brace.
    pub end: Span,
    /// Its length in bytes, without comments and white space.
    pub size: usize,
}

#[derive(Debug)]
pub(crate) struct Parameter<'s> {
    pub ty: Type,
    pub name: Name<'s>,
    /// An array's first dimension, if it is written.
    pub rows: Option<Expr<'s>>,
    /// For an array, the dimensions after the first.
    pub row: Option<Vec<Expr<'s>>>,
}

#[derive(Debug)]
pub(crate) struct Statement<'s> {
    pub kind: StatementKind<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StatementKind<'s> {
    Declaration(Declaration<'s>),
    /// The target is a name or an element.
    Assign(Expr<'s>, Expr<'s>),
    Evaluate(Expr<'s>),
    Block(Vec<Statement<'s>>),
    /// The `if`, each `else if`, and the last `else`.
    If(Vec<(Expr<'s>, Statement<'s>)>, Option<Box<Statement<'s>>>),
    While(Expr<'s>, Box<Statement<'s>>),
    Break,
    Continue,
    Return(Option<Expr<'s>>),
    Empty,
    /// Dropped over a syntax error.
    Invalid,
}

#[derive(Debug)]
pub(crate) struct Place<'s> {
    pub name: Name<'s>,
    pub subscripts: Vec<Expr<'s>>,
    pub span: Span,
}

impl<'s> Place<'s> {
    /// The name at `span`, without subscripts.
    pub fn whole(source: &'s Source, span: Span) -> Place<'s> {
        Place { name: Name::at(source, span), subscripts: Vec::new(), span }
    }
}

#[derive(Debug)]
pub(crate) struct Expr<'s> {
    pub kind: ExprKind<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind<'s> {
    Number(Number),
    String(Box<StringLiteral>),
    /// A name without subscripts.
    Name(Span),
    Element(Box<Place<'s>>),
    Call(Box<Call<'s>>),
    Prefixed(Box<Prefixed<'s>>),
    Chain(Box<Chain<'s>>),
    /// Dropped over a syntax error.
    Invalid,
}

#[derive(Debug)]
pub(crate) struct StringLiteral(pub Vec<u8>);

#[derive(Debug)]
pub(crate) struct Call<'s> {
    pub name: Name<'s>,
    pub arguments: Vec<Expr<'s>>,
}

#[derive(Debug)]
pub(crate) struct Prefixed<'s> {
    /// In source order.
    pub operators: Vec<Unary>,
    pub operand: Expr<'s>,
}

/// Operators of one precedence, applied from left to right.
#[derive(Debug)]
pub(crate) struct Chain<'s> {
    pub first: Expr<'s>,
    pub links: Vec<Link<'s>>,
}

/// An operator of a chain, with its right operand.
#[derive(Debug)]
pub(crate) struct Link<'s> {
    pub operator: Binary,
    /// The operator's offset.
    pub at: u32,
    pub right: Expr<'s>,
}

impl Link<'_> {
    /// Where the operator is.
    pub fn span(&self) -> Span {
        Span::new(self.at as usize, self.at as usize + self.operator.symbol().len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Arithmetic(Arithmetic),
    MatrixProduct,
    Compare(Comparison),
    And,
    Or,
}

/// Every binary operator with its spelling and precedence. A higher precedence binds tighter.
const BINARY_OPERATORS: [(Binary, &str, u8); 14] = [
    (Binary::Arithmetic(Arithmetic::Add), "+", 4),
    (Binary::Arithmetic(Arithmetic::Subtract), "-", 4),
    (Binary::Arithmetic(Arithmetic::Multiply), "*", 5),
    (Binary::Arithmetic(Arithmetic::Divide), "/", 5),
    (Binary::Arithmetic(Arithmetic::Remainder), "%", 5),
    (Binary::MatrixProduct, "@", 5),
    (Binary::Compare(Comparison::Less), "<", 3),
    (Binary::Compare(Comparison::Greater), ">", 3),
    (Binary::Compare(Comparison::LessOrEqual), "<=", 3),
    (Binary::Compare(Comparison::GreaterOrEqual), ">=", 3),
    (Binary::Compare(Comparison::Equal), "==", 2),
    (Binary::Compare(Comparison::NotEqual), "!=", 2),
    (Binary::And, "&&", 1),
    (Binary::Or, "||", 0),
];

impl Binary {
    pub fn from_symbol(symbol: &str) -> Option<Binary> {
        BINARY_OPERATORS.iter().find(|row| row.1 == symbol).map(|row| row.0)
    }

    pub fn symbol(self) -> &'static str {
        self.row().1
    }

    pub fn precedence(self) -> u8 {
        self.row().2
    }

    fn row(self) -> &'static (Binary, &'static str, u8) {
        BINARY_OPERATORS.iter().find(|row| row.0 == self).expect("the table lists every operator")
    }
}
