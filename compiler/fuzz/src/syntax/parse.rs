//! A recursive-descent parser. Its input is ours, or sysyc has accepted it, so errors are terse and nesting is not
//! limited.

use super::{Declaration, Expr, Function, Item, OPERATORS, Parameter, Program, Scalar, Stmt, Type, Unary};

type Parsed<T> = Result<T, String>;

pub fn parse(source: &str) -> Parsed<Program> {
    let mut parser = Parser { rest: source };
    let mut items = Vec::new();
    while !parser.peek().is_empty() {
        parser.item(&mut items)?;
    }
    Ok(Program { items })
}

/// The length of the token that opens `text`.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let run = |goes_on: &dyn Fn(usize) -> bool| (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len());
    let in_word = |at: usize| bytes[at].is_ascii_alphanumeric() || bytes[at] == b'_';
    match bytes {
        [] => 0,
        [b'"', ..] => run(&|at| at == 1 || bytes[at - 1] != b'"'),
        [b'0'..=b'9' | b'.', ..] => {
            let exponent = if text.starts_with("0x") || text.starts_with("0X") { b'p' } else { b'e' };
            run(&|at| {
                in_word(at)
                    || bytes[at] == b'.'
                    || (b"+-".contains(&bytes[at]) && bytes[at - 1].eq_ignore_ascii_case(&exponent))
            })
        }
        [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
        _ if in_word(0) => run(&in_word),
        _ => run(&|at| !text.is_char_boundary(at)),
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> &'a str {
        self.rest = skip_blanks(self.rest);
        &self.rest[..token_length(self.rest)]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(format!("expected {what} before `{}`", self.rest.chars().take(80).collect::<String>()))
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.accept(token) { Ok(()) } else { self.expected(token) }
    }

    fn name(&mut self) -> Parsed<String> {
        if self.peek().starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            Ok(self.next().to_owned())
        } else {
            self.expected("a name")
        }
    }

    /// Elements up to `close`. A last comma is allowed, which keeps repetition in shapes simple.
    fn list<T>(&mut self, close: &str, element: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while !self.accept(close) {
            elements.push(element(self)?);
            if self.peek() != close {
                self.expect(",")?;
            }
        }
        Ok(elements)
    }

    fn ty(&mut self) -> Parsed<Type> {
        let tensor = self.accept("tensor");
        match self.next() {
            "int" => Ok(Type { tensor, scalar: Scalar::Int }),
            "float" => Ok(Type { tensor, scalar: Scalar::Float }),
            other => self.expected(&format!("a type, not `{other}`,")),
        }
    }

    fn item(&mut self, items: &mut Vec<Item>) -> Parsed<()> {
        let start = self.rest;
        self.accept("const");
        let result = if self.accept("void") { None } else { Some(self.ty()?) };
        let name = self.name()?;
        if self.accept("(") {
            let parameters = self.list(")", Self::parameter)?;
            items.push(Item::Function(Function { result, name, parameters, body: self.body()? }));
        } else {
            self.rest = start;
            items.extend(self.declarations()?.into_iter().map(Item::Global));
        }
        Ok(())
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let (ty, name) = (self.ty()?, self.name()?);
        if !self.accept("[") {
            return Ok(Parameter { ty, name, length: None, row: None });
        }
        let mut length = None;
        if !self.accept("]") {
            length = ty.tensor.then(|| self.expr()).transpose()?;
            self.expect("]")?;
        }
        Ok(Parameter { ty, name, length, row: Some(self.subscripts()?) })
    }

    fn declarations(&mut self) -> Parsed<Vec<Declaration>> {
        let (constant, ty) = (self.accept("const"), self.ty()?);
        let definitions = self.list(";", |parser| {
            let (name, dimensions) = (parser.name()?, parser.subscripts()?);
            Ok((name, dimensions, if parser.accept("=") { Some(parser.expr()?) } else { None }))
        })?;
        let declare = |(name, dimensions, initializer)| Declaration { constant, ty, name, dimensions, initializer };
        Ok(definitions.into_iter().map(declare).collect())
    }

    fn subscripts(&mut self) -> Parsed<Vec<Expr>> {
        let mut subscripts = Vec::new();
        while self.accept("[") {
            subscripts.push(self.expr()?);
            self.expect("]")?;
        }
        Ok(subscripts)
    }

    /// The statements of a block, or a lone statement.
    fn body(&mut self) -> Parsed<Vec<Stmt>> {
        let mut body = Vec::new();
        if self.accept("{") {
            while !self.accept("}") {
                self.statement(&mut body)?;
            }
        } else {
            self.statement(&mut body)?;
        }
        Ok(body)
    }

    fn statement(&mut self, body: &mut Vec<Stmt>) -> Parsed<()> {
        match self.peek() {
            "const" | "tensor" | "int" | "float" => body.extend(self.declarations()?.into_iter().map(Stmt::Declare)),
            "{" => body.push(Stmt::Block(self.body()?)),
            ";" => self.expect(";")?,
            "if" => {
                let (condition, then) = (self.condition()?, self.body()?);
                body.push(Stmt::If(condition, then, if self.accept("else") { self.body()? } else { Vec::new() }));
            }
            "while" => body.push(Stmt::While(self.condition()?, self.body()?)),
            _ => {
                body.push(self.simple_statement()?);
                self.expect(";")?;
            }
        }
        Ok(())
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.next();
        self.expect("(")?;
        self.rest_of_parentheses()
    }

    fn rest_of_parentheses(&mut self) -> Parsed<Expr> {
        let inner = self.expr()?;
        self.expect(")").map(|()| inner)
    }

    fn simple_statement(&mut self) -> Parsed<Stmt> {
        Ok(if self.accept("break") {
            Stmt::Break
        } else if self.accept("continue") {
            Stmt::Continue
        } else if self.accept("return") {
            Stmt::Return(if self.peek() == ";" { None } else { Some(self.expr()?) })
        } else {
            let first = self.expr()?;
            if self.accept("=") { Stmt::Assign(first, self.expr()?) } else { Stmt::Evaluate(first) }
        })
    }

    fn expr(&mut self) -> Parsed<Expr> {
        self.operators_above(0)
    }

    fn operators_above(&mut self, floor: u8) -> Parsed<Expr> {
        let mut left = self.operand()?;
        loop {
            let token = self.peek();
            let found = OPERATORS.iter().find(|&&(_, spelling, precedence)| spelling == token && precedence > floor);
            let Some(&(operator, _, precedence)) = found else { return Ok(left) };
            self.next();
            left = Expr::Binary(operator, Box::new(left), Box::new(self.operators_above(precedence)?));
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        for (token, unary) in [("+", Unary::Plus), ("-", Unary::Minus), ("!", Unary::Not)] {
            if self.accept(token) {
                return Ok(Expr::Unary(unary, Box::new(self.operand()?)));
            }
        }
        Ok(if self.accept("(") {
            self.rest_of_parentheses()?
        } else if self.accept("{") {
            Expr::List(self.list("}", Self::expr)?)
        } else if self.peek().starts_with('"') {
            Expr::Text(self.next().to_owned())
        } else if self.peek().starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            Expr::Number(self.next().to_owned())
        } else {
            let name = self.name()?;
            if self.accept("(") {
                Expr::Call(name, self.list(")", Self::expr)?)
            } else {
                Expr::Place(name, self.subscripts()?)
            }
        })
    }
}
