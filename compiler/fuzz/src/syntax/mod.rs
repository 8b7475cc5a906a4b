//! The fuzzer's own syntax tree of SysY. It shares no code with the compiler, so that they cannot share a mistake.
//!
//! One thing is added to SysY. A call that reads input carries extra arguments that say what it should read, as in
//! `getint(1, 9)`. Running the program then *produces* its input file, which so stays in step with every edit.

mod parse;
mod print;
mod walk;

pub use parse::parse;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Global(Declaration),
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub tensor: bool,
    pub scalar: Scalar,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub constant: bool,
    pub ty: Type,
    pub name: String,
    pub dimensions: Vec<Expr>,
    pub initializer: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub result: Option<Type>,
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub ty: Type,
    pub name: String,
    /// The first dimension, if a tensor states it.
    pub length: Option<Expr>,
    /// For an array, the dimensions after the first one.
    pub row: Option<Vec<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    Declare(Declaration),
    Assign(Expr, Expr),
    Evaluate(Expr),
    Block(Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A literal as it was spelled, without a sign.
    Number(String),
    /// A string literal with its quotes.
    Text(String),
    /// A brace initializer.
    List(Vec<Expr>),
    Place(String, Vec<Expr>),
    Call(String, Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Product,
}

/// Each operator with its spelling and precedence, in the order of `Operator`.
const OPERATORS: [(Operator, &str, u8); 14] = [
    (Operator::Or, "||", 1),
    (Operator::And, "&&", 2),
    (Operator::Equal, "==", 3),
    (Operator::NotEqual, "!=", 3),
    (Operator::Less, "<", 4),
    (Operator::Greater, ">", 4),
    (Operator::LessEqual, "<=", 4),
    (Operator::GreaterEqual, ">=", 4),
    (Operator::Add, "+", 5),
    (Operator::Subtract, "-", 5),
    (Operator::Multiply, "*", 6),
    (Operator::Divide, "/", 6),
    (Operator::Remainder, "%", 6),
    (Operator::Product, "@", 6),
];

impl Operator {
    pub fn spelling(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    fn precedence(self) -> u8 {
        OPERATORS[self as usize].2
    }

    /// Whether the result is 0 or 1.
    pub fn is_test(self) -> bool {
        self.precedence() < Operator::Add.precedence()
    }
}

impl Scalar {
    pub fn spelling(self) -> &'static str {
        match self {
            Scalar::Int => "int",
            Scalar::Float => "float",
        }
    }
}

impl Expr {
    pub fn int(value: i32) -> Expr {
        let magnitude = Expr::Number(value.unsigned_abs().to_string());
        if value < 0 { Expr::Unary(Unary::Minus, Box::new(magnitude)) } else { magnitude }
    }
}

/// For a function that reads input, how many of a call's arguments are SysY's. The rest describe the input.
pub fn reader_arity(function: &str) -> Option<usize> {
    match function {
        "getint" | "getch" | "getfloat" => Some(0),
        "getarray" | "getfarray" => Some(1),
        _ => None,
    }
}

/// The keywords, and the names of the library's functions.
pub const RESERVED: &str = "const int float void tensor if else while break continue return getint getch getfloat getarray \
    getfarray putint putch putfloat putarray putfarray putf starttime stoptime";
