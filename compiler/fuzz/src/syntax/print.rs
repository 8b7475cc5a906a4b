//! Prints the tree as plain SysY, with the fewest parentheses and without the descriptions of input.

use std::fmt::{Display, Formatter, Result};

use super::{Declaration, Expr, Function, Item, Parameter, Program, Stmt, Type, Unary, reader_arity};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> Result {
        self.items.iter().try_for_each(|item| match item {
            Item::Global(declaration) => writeln!(out, "{declaration}"),
            Item::Function(function) => writeln!(out, "{function}"),
        })
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}{}", if self.tensor { "tensor " } else { "" }, self.scalar.spelling())
    }
}

impl Display for Declaration {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}{} {}", if self.constant { "const " } else { "" }, self.ty, self.name)?;
        subscripts(out, &self.dimensions)?;
        match &self.initializer {
            Some(initializer) => write!(out, " = {initializer};"),
            None => write!(out, ";"),
        }
    }
}

impl Display for Parameter {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{} {}", self.ty, self.name)?;
        let Some(row) = &self.row else { return Ok(()) };
        write!(out, "[{}]", self.length.as_ref().map_or(String::new(), Expr::to_string))?;
        subscripts(out, row)
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self.result {
            Some(ty) => write!(out, "{ty} {}", self.name)?,
            None => write!(out, "void {}", self.name)?,
        }
        list(out, "(", &self.parameters, ") ")?;
        block(out, &self.body, 0)
    }
}

fn list(out: &mut Formatter, open: &str, elements: &[impl Display], close: &str) -> Result {
    out.write_str(open)?;
    for (index, element) in elements.iter().enumerate() {
        write!(out, "{}{element}", if index == 0 { "" } else { ", " })?;
    }
    out.write_str(close)
}

fn subscripts(out: &mut Formatter, subscripts: &[Expr]) -> Result {
    subscripts.iter().try_for_each(|subscript| write!(out, "[{subscript}]"))
}

fn block(out: &mut Formatter, body: &[Stmt], indent: usize) -> Result {
    writeln!(out, "{{")?;
    for stmt in body {
        write!(out, "{:1$}", "", indent + 2)?;
        statement(out, stmt, indent + 2)?;
        writeln!(out)?;
    }
    write!(out, "{:indent$}}}", "")
}

fn statement(out: &mut Formatter, stmt: &Stmt, indent: usize) -> Result {
    match stmt {
        Stmt::Declare(declaration) => write!(out, "{declaration}"),
        Stmt::Assign(place, value) => write!(out, "{place} = {value};"),
        Stmt::Evaluate(value) => write!(out, "{value};"),
        Stmt::Block(body) => block(out, body, indent),
        Stmt::If(condition, then, otherwise) => {
            write!(out, "if ({condition}) ")?;
            match (&then[..], &otherwise[..]) {
                ([lone @ (Stmt::Assign(..) | Stmt::Break | Stmt::Continue | Stmt::Return(_))], []) => {
                    statement(out, lone, indent)
                }
                (_, []) => block(out, then, indent),
                (_, rest) => {
                    block(out, then, indent)?;
                    write!(out, " else ")?;
                    if let [chained @ Stmt::If(..)] = rest {
                        statement(out, chained, indent)
                    } else {
                        block(out, rest, indent)
                    }
                }
            }
        }
        Stmt::While(condition, body) => write!(out, "while ({condition}) ").and_then(|()| block(out, body, indent)),
        Stmt::Break => write!(out, "break;"),
        Stmt::Continue => write!(out, "continue;"),
        Stmt::Return(None) => write!(out, "return;"),
        Stmt::Return(Some(value)) => write!(out, "return {value};"),
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Expr::Number(spelling) | Expr::Text(spelling) => out.write_str(spelling),
            Expr::List(elements) => list(out, "{", elements, "}"),
            Expr::Place(name, indices) => out.write_str(name).and_then(|()| subscripts(out, indices)),
            Expr::Call(name, arguments) => {
                let shown = reader_arity(name).map_or(arguments.len(), |arity| arity.min(arguments.len()));
                out.write_str(name).and_then(|()| list(out, "(", &arguments[..shown], ")"))
            }
            Expr::Unary(unary, inner) => {
                out.write_str(match unary {
                    Unary::Plus => "+",
                    Unary::Minus => "-",
                    Unary::Not => "!",
                })?;
                if matches!(**inner, Expr::Unary(..)) { write!(out, "({inner})") } else { operand(out, inner, u8::MAX) }
            }
            Expr::Binary(operator, left, right) => {
                operand(out, left, operator.precedence())?;
                write!(out, " {} ", operator.spelling())?;
                operand(out, right, operator.precedence() + 1)
            }
        }
    }
}

fn operand(out: &mut Formatter, expr: &Expr, least_precedence: u8) -> Result {
    match expr {
        Expr::Binary(operator, ..) if operator.precedence() < least_precedence => write!(out, "({expr})"),
        _ => write!(out, "{expr}"),
    }
}
