//! Prints the syntax tree as an indented outline, one node a line, for people to read.

use std::fmt::{Display, Write};

use crate::ast::{
    Declaration, Expr, ExprKind, Function, Initializer, Item, Place, Statement, StatementKind, Type, Unary, Unit,
};
use crate::number::Number;
use crate::source::{Source, Span};

/// Deeper nodes show their depth as a number, which keeps the output linear in the source.
const MAX_INDENT: usize = 40;

pub(crate) fn print(unit: &Unit<'_>, source: &Source) -> String {
    let mut printer = Printer { source, out: String::new(), depth: 0 };
    for item in &unit.items {
        match item {
            Item::Declaration(declaration) => printer.declaration(declaration),
            Item::Function(function) => printer.function(function),
        }
    }
    printer.out
}

fn type_name(ty: Type) -> String {
    format!("{}{}", if ty.tensor { "tensor " } else { "" }, ty.scalar)
}

struct Printer<'s> {
    source: &'s Source,
    out: String,
    depth: usize,
}

impl Printer<'_> {
    fn leaf(&mut self, text: impl Display) {
        let depth = if self.depth > MAX_INDENT { format!("<{}> ", self.depth) } else { String::new() };
        let indent = 2 * self.depth.min(MAX_INDENT);
        writeln!(self.out, "{:indent$}{depth}{text}", "").expect("writing to a string cannot fail");
    }

    fn node(&mut self, text: impl Display, children: impl FnOnce(&mut Self)) {
        self.leaf(text);
        self.depth += 1;
        children(self);
        self.depth -= 1;
    }

    fn located(&mut self, text: impl Display, span: Span, children: impl FnOnce(&mut Self)) {
        self.node(format!("{text}  (line {})", self.source.line_of(span.start())), children);
    }

    fn function(&mut self, function: &Function<'_>) {
        let result = function.result.map_or("void".to_owned(), type_name);
        self.located(format!("function {result} {}", function.name.text), function.name.span, |this| {
            this.each("result dimension", &function.result_dimensions);
            for parameter in &function.parameters {
                let brackets = if parameter.row.is_some() && parameter.rows.is_none() { "[]" } else { "" };
                let text = format!("parameter {} {}{brackets}", type_name(parameter.ty), parameter.name.text);
                this.node(text, |this| {
                    this.each("dimension", parameter.rows.as_slice());
                    this.each("dimension", parameter.row.as_deref().unwrap_or_default());
                });
            }
            function.body.iter().for_each(|statement| this.statement(statement));
        });
    }

    fn declaration(&mut self, declaration: &Declaration<'_>) {
        let kind = if declaration.constant { "constant" } else { "variable" };
        for definition in &declaration.definitions {
            let text = format!("{kind} {} {}", type_name(declaration.ty), definition.name.text);
            self.located(text, definition.name.span, |this| {
                this.each("dimension", &definition.dimensions);
                definition.initializer.iter().for_each(|initializer| this.initializer(initializer));
            });
        }
    }

    fn initializer(&mut self, initializer: &Initializer<'_>) {
        match initializer {
            Initializer::Value(value) => self.expression(value),
            Initializer::List(items, _) => self.node("list", |this| items.iter().for_each(|it| this.initializer(it))),
        }
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Declaration(declaration) => self.declaration(declaration),
            StatementKind::Assign(target, value) => self.located("assign", span, |this| {
                this.expression(target);
                this.expression(value);
            }),
            StatementKind::Evaluate(value) => self.located("evaluate", span, |this| this.expression(value)),
            StatementKind::Block(body) => self.node("block", |this| body.iter().for_each(|it| this.statement(it))),
            StatementKind::If(arms, otherwise) => {
                for (index, (condition, body)) in arms.iter().enumerate() {
                    self.guarded(if index == 0 { "if" } else { "else if" }, condition, body);
                }
                otherwise.iter().for_each(|body| self.node("else", |this| this.statement(body)));
            }
            StatementKind::While(condition, body) => self.guarded("while", condition, body),
            StatementKind::Break => self.located("break", span, |_| {}),
            StatementKind::Continue => self.located("continue", span, |_| {}),
            StatementKind::Return(value) => {
                self.located("return", span, |this| value.iter().for_each(|value| this.expression(value)));
            }
            StatementKind::Empty | StatementKind::Invalid => self.leaf("empty"),
        }
    }

    fn guarded(&mut self, keyword: &str, condition: &Expr<'_>, body: &Statement<'_>) {
        self.located(keyword, condition.span, |this| {
            this.expression(condition);
            this.statement(body);
        });
    }

    fn each(&mut self, role: &str, expressions: &[Expr<'_>]) {
        expressions.iter().for_each(|expression| self.node(role, |this| this.expression(expression)));
    }

    fn place(&mut self, place: &Place<'_>) {
        self.node(format!("name {}", place.name.text), |this| this.each("subscript", &place.subscripts));
    }

    fn expression(&mut self, expression: &Expr<'_>) {
        match &expression.kind {
            ExprKind::Number(Number::Int(value)) => self.leaf(format!("int {value}")),
            ExprKind::Number(Number::Float(value)) => self.leaf(format!("float {value:?}")),
            ExprKind::String(string) => self.leaf(format!("string \"{}\"", string.0.escape_ascii())),
            ExprKind::Name(span) => self.place(&Place::whole(self.source, *span)),
            ExprKind::Element(place) => self.place(place),
            ExprKind::Call(call) => self.node(format!("call {}", call.name.text), |this| {
                call.arguments.iter().for_each(|it| this.expression(it));
            }),
            ExprKind::Prefixed(prefixed) => {
                let symbols = prefixed.operators.iter().map(|operator| match operator {
                    Unary::Plus => " +",
                    Unary::Minus => " -",
                    Unary::Not => " !",
                });
                self.node(format!("unary{}", symbols.collect::<String>()), |this| this.expression(&prefixed.operand));
            }
            ExprKind::Chain(chain) => self.node("chain", |this| {
                this.expression(&chain.first);
                for link in &chain.links {
                    this.node(link.operator.symbol(), |this| this.expression(&link.right));
                }
            }),
            ExprKind::Invalid => self.leaf("invalid"),
        }
    }
}
