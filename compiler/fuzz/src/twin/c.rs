//! Prints a twin as GNU C, for `gcc -fwrapv -ffp-contract=off -fsingle-precision-constant`.
//!
//! C leaves the order of operands open, so wherever a call could tell the difference they go through temporaries.
//! Every name carries a prefix, so that many twins can share one file.

use super::{
    Argument, Callee, Expr, Extent, Function, Global, LARGE_ELEMENTS, Place, Stmt, Storage, Twin, Value, Variable,
};
use crate::syntax::{Operator, Scalar};

/// What a file of twins starts with.
pub const PRELUDE: &str = "\
int getint(void), getch(void), getarray(int *), getfarray(float *);
float getfloat(void);
void putint(int), putch(int), putfloat(float), putarray(int, int *), putfarray(int, float *), putf(const char *, ...);
static int sysy_divide(int a, int b) { return b == -1 ? -a : a / b; }
static int sysy_remainder(int a, int b) { return b == -1 ? 0 : a % b; }
";

/// The twin's `main` is exported as `entry`.
pub fn to_c(twin: &Twin, entry: &str) -> String {
    let mut printer = Printer { twin, entry, locals: &[], temporaries: 0 };
    let mut text: String =
        twin.globals.iter().enumerate().map(|(index, global)| printer.global(index, global)).collect();
    for (index, function) in twin.functions.iter().enumerate() {
        text += &format!("{};\n", printer.signature(index, function));
    }
    for (index, function) in twin.functions.iter().enumerate() {
        text += &printer.function(index, function);
    }
    let large = twin.globals.iter().enumerate().filter(|(_, global)| is_large(global));
    let allocations: String = large.map(|(index, global)| printer.allocation(index, global)).collect();
    text + &format!("int {entry}(void) {{ {allocations}return {entry}_f{}(); }}\n", twin.main)
}

/// A large global is allocated when its program starts, so that the twins of a batch fit in one executable.
fn is_large(global: &Global) -> bool {
    global.storage.element_count() > LARGE_ELEMENTS
}

fn declarator(storage: Storage, name: &str) -> String {
    let ty = storage.scalar.spelling();
    match storage.extent {
        Extent::Single => format!("{ty} {name}"),
        Extent::Array(length) => format!("{ty} {name}[{length}]"),
        Extent::Pointer => format!("{ty} *{name}"),
    }
}

fn constant(value: Value) -> String {
    match value {
        Value::Int(i32::MIN) => "(-2147483647 - 1)".to_owned(),
        Value::Float(float) if float.is_nan() => "__builtin_nanf(\"\")".to_owned(),
        Value::Float(float) if float.is_infinite() => format!("({} * __builtin_inff())", float.signum()),
        _ => format!("({value})"),
    }
}

fn has_call(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(_) => false,
        Expr::Load(place) => place_has_call(place),
        Expr::Negate(inner) | Expr::Convert(_, inner) => has_call(inner),
        Expr::Binary(_, _, left, right) => has_call(left) || has_call(right),
        Expr::Call(..) => true,
    }
}

fn place_has_call(place: &Place) -> bool {
    place.subscripts.iter().any(|(subscript, _)| has_call(subscript))
}

struct Printer<'a> {
    twin: &'a Twin,
    entry: &'a str,
    locals: &'a [Storage],
    temporaries: usize,
}

impl<'a> Printer<'a> {
    fn global(&self, index: usize, global: &Global) -> String {
        if is_large(global) {
            return format!("static {} *{};\n", global.storage.scalar.spelling(), self.name(Variable::Global(index)));
        }
        let element = |&(at, value): &(usize, Value)| match global.storage.extent {
            Extent::Single => constant(value),
            _ => format!("[{at}] = {}, ", constant(value)),
        };
        let values: String = global.values.iter().map(element).collect();
        let initializer = if values.is_empty() { values } else { format!(" = {{{values}}}") };
        format!("static {}{initializer};\n", declarator(global.storage, &self.name(Variable::Global(index))))
    }

    fn allocation(&self, index: usize, global: &Global) -> String {
        let name = self.name(Variable::Global(index));
        let element = |&(at, value): &(usize, Value)| format!("{name}[{at}] = {};\n", constant(value));
        let values: String = global.values.iter().map(element).collect();
        format!("{name} = __builtin_calloc({}, 4);\n{values}", global.storage.element_count())
    }

    fn name(&self, variable: Variable) -> String {
        match variable {
            Variable::Global(global) => format!("{}_g{global}", self.entry),
            Variable::Local(local) => format!("v{local}"),
        }
    }

    fn declarators(function: &Function) -> impl Iterator<Item = String> {
        function.locals.iter().enumerate().map(|(local, &storage)| declarator(storage, &format!("v{local}")))
    }

    fn signature(&self, index: usize, function: &Function) -> String {
        let parameters: Vec<_> = Self::declarators(function).take(function.parameter_count).collect();
        let result = function.result.map_or("void", Scalar::spelling);
        format!("static {result} {}_f{index}({})", self.entry, parameters.join(", "))
    }

    fn function(&mut self, index: usize, function: &'a Function) -> String {
        self.locals = &function.locals;
        let locals: String = Self::declarators(function).skip(function.parameter_count).map(|d| d + ";\n").collect();
        format!("{} {{\n{locals}{}}}\n", self.signature(index, function), self.body(&function.body))
    }

    fn body(&mut self, body: &[Stmt]) -> String {
        body.iter().map(|stmt| self.statement(stmt)).collect()
    }

    fn statement(&mut self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Forget(_) => String::new(),
            Stmt::Zero(local, _) => format!("__builtin_memset(v{local}, 0, sizeof v{local});\n"),
            Stmt::Assign(place, value) if place_has_call(place) || has_call(value) => {
                let operands = vec![format!("&{}", self.place(place)), self.expr(value)];
                self.combine(true, operands, |operands| format!("*{} = {}", operands[0], operands[1])) + ";\n"
            }
            Stmt::Assign(place, value) => format!("{} = {};\n", self.place(place), self.expr(value)),
            Stmt::Evaluate(expr) => self.expr(expr) + ";\n",
            Stmt::If(condition, then, otherwise) => {
                format!("if ({}) {{\n{}}} else {{\n{}}}\n", self.expr(condition), self.body(then), self.body(otherwise))
            }
            Stmt::While(condition, body) => format!("while ({}) {{\n{}}}\n", self.expr(condition), self.body(body)),
            Stmt::Break => "break;\n".to_owned(),
            Stmt::Continue => "continue;\n".to_owned(),
            Stmt::Return(None) => "return;\n".to_owned(),
            Stmt::Return(Some(value)) => format!("return {};\n", self.expr(value)),
        }
    }

    /// Joins `operands`, which are first evaluated from left to right if `in_order`.
    fn combine(&mut self, in_order: bool, mut operands: Vec<String>, join: impl Fn(&[String]) -> String) -> String {
        if !in_order || operands.len() < 2 {
            return join(&operands);
        }
        let mut setup = String::new();
        for operand in &mut operands {
            self.temporaries += 1;
            let name = format!("t{}", self.temporaries);
            setup += &format!("__auto_type {name} = {operand}; ");
            *operand = name;
        }
        format!("({{ {setup}{}; }})", join(&operands))
    }

    fn place(&mut self, place: &Place) -> String {
        let storage = match place.variable {
            Variable::Global(global) => self.twin.globals[global].storage,
            Variable::Local(local) => self.locals[local],
        };
        let name = self.name(place.variable);
        if storage.extent == Extent::Single {
            return name;
        }
        let scaled = |(subscript, stride): &(Expr, usize)| match stride {
            1 => self.expr(subscript),
            _ => format!("{} * {stride}L", self.expr(subscript)),
        };
        let terms: Vec<_> = place.subscripts.iter().map(scaled).collect();
        let sum = |terms: &[String]| if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") };
        format!("{name}[{}]", self.combine(place_has_call(place), terms, sum))
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(value) => constant(*value),
            Expr::Load(place) => self.place(place),
            Expr::Negate(inner) => format!("(-{})", self.expr(inner)),
            Expr::Convert(scalar, inner) => format!("(({}) {})", scalar.spelling(), self.expr(inner)),
            Expr::Binary(operator, scalar, left, right) => {
                let in_order = !matches!(operator, Operator::And | Operator::Or) && has_call(expr);
                let operands = vec![self.expr(left), self.expr(right)];
                self.combine(in_order, operands, |operands| match (operator, scalar) {
                    (Operator::Divide, Scalar::Int) => format!("sysy_divide({})", operands.join(", ")),
                    (Operator::Remainder, _) => format!("sysy_remainder({})", operands.join(", ")),
                    _ => format!("({} {} {})", operands[0], operator.spelling(), operands[1]),
                })
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: &[Argument]) -> String {
        let opening = match callee {
            Callee::Function(function) => format!("{}_f{function}(", self.entry),
            Callee::Read(name, _) | Callee::Write(name) => format!("{name}("),
            Callee::Format(format) => format!("putf({format}{}", if arguments.is_empty() { "" } else { ", " }),
            Callee::Timer => return "(void) 0".to_owned(),
        };
        let in_order = arguments.iter().any(|argument| match argument {
            Argument::Value(value) => has_call(value),
            Argument::Array(setup, place) => !setup.is_empty() || place_has_call(place),
        });
        let print = |argument: &Argument| match argument {
            Argument::Value(value) => self.expr(value),
            Argument::Array(setup, place) if setup.is_empty() => format!("&{}", self.place(place)),
            Argument::Array(setup, place) => format!("({{\n{}&{}; }})", self.body(setup), self.place(place)),
        };
        let operands = arguments.iter().map(print).collect();
        self.combine(in_order, operands, |operands| format!("{opening}{})", operands.join(", ")))
    }
}
