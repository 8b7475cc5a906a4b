//! A program's twin: the same computation with nothing left implicit.
//!
//! Names are resolved, constants folded, conversions written out, arrays flat and tensors turned into plain loops.
//! The twin is printed as C for the oracle, and run by an evaluator that refuses whatever SysY leaves undefined.

mod c;
mod evaluate;
mod library;
mod lower;
mod memory;
mod recording;
mod value;

pub use c::{PRELUDE, to_c};
pub use evaluate::{Behaviour, evaluate};
pub use lower::lower;
pub use recording::Input;
use value::Value;

use crate::syntax::{Operator, Scalar};

/// Only a global may have more elements than this. Neither the evaluator nor the C twin sets room aside for it.
const LARGE_ELEMENTS: usize = 100_000;

#[derive(Default)]
pub struct Twin {
    globals: Vec<Global>,
    functions: Vec<Function>,
    main: usize,
}

struct Global {
    storage: Storage,
    /// The elements that are not zero at the start.
    values: Vec<(usize, Value)>,
}

#[derive(Default)]
struct Function {
    result: Option<Scalar>,
    /// The first locals are the parameters.
    parameter_count: usize,
    locals: Vec<Storage>,
    body: Vec<Stmt>,
}

#[derive(Clone, Copy)]
struct Storage {
    scalar: Scalar,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Single,
    Array(usize),
    Pointer,
}

#[derive(Clone, Copy)]
enum Variable {
    Global(usize),
    Local(usize),
}

#[derive(Clone)]
struct Place {
    variable: Variable,
    /// Each subscript with its stride in elements.
    subscripts: Vec<(Expr, usize)>,
}

#[derive(Clone)]
enum Stmt {
    /// A local's declaration is reached: its elements are indeterminate again.
    Forget(usize),
    Zero(usize, Scalar),
    Assign(Place, Expr),
    Evaluate(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Clone)]
enum Expr {
    Constant(Value),
    Load(Place),
    Negate(Box<Expr>),
    Convert(Scalar, Box<Expr>),
    /// Both operands have the given type, except those of `&&` and `||`.
    Binary(Operator, Scalar, Box<Expr>, Box<Expr>),
    Call(Callee, Vec<Argument>),
}

#[derive(Clone)]
enum Callee {
    Function(usize),
    /// A library function that reads, with the description of what it finds.
    Read(&'static str, Vec<i32>),
    Write(&'static str),
    /// `putf` with its format, quoted as in the source.
    Format(String),
    Timer,
}

#[derive(Clone)]
enum Argument {
    Value(Expr),
    /// An address, after the statements that compute a temporary there.
    Array(Vec<Stmt>, Place),
}

impl Twin {
    pub fn global_bytes(&self) -> usize {
        self.globals.iter().map(|global| 4 * global.storage.element_count()).sum()
    }
}

impl Storage {
    fn element_count(self) -> usize {
        match self.extent {
            Extent::Single => 1,
            Extent::Array(length) => length,
            Extent::Pointer => 0,
        }
    }
}

impl Place {
    fn local(local: usize) -> Place {
        Place { variable: Variable::Local(local), subscripts: Vec::new() }
    }

    fn at(&self, subscript: Expr, stride: usize) -> Place {
        let mut place = self.clone();
        place.subscripts.push((subscript, stride));
        place
    }
}

impl Expr {
    fn count(count: usize) -> Expr {
        Expr::Constant(Value::Int(count as i32))
    }

    fn binary(operator: Operator, scalar: Scalar, left: Expr, right: Expr) -> Expr {
        Expr::Binary(operator, scalar, Box::new(left), Box::new(right))
    }
}
