//! Recognizes C that SysY lacks, so that the message can say so and name the SysY way.
//!
//! It is only asked about text that is already an error, so none of C's other keywords is reserved.

use super::Rule;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// What to write instead of one of C's keywords or well-known names.
pub(crate) fn explain_name(name: &str) -> Option<&'static str> {
    match name {
        "printf" | "puts" | "putchar" | "cout" => Some("print with `putint`, `putfloat`, `putch` or `putf`"),
        "scanf" | "getchar" | "cin" => Some("read with `getint`, `getfloat`, `getch` or `getarray`"),
        "true" | "false" => Some("write 1 for true and 0 for false"),
        "sizeof" => Some("keep an array's length in a constant"),
        _ => explain_keyword(name),
    }
}

fn explain_keyword(word: &str) -> Option<&'static str> {
    Some(match word {
        "for" | "do" => "write the loop with `while`",
        "switch" | "case" | "default" => "use `if` and `else if`",
        "goto" => "use `while`, `break` and `continue`",
        "char" | "short" | "long" | "signed" | "unsigned" | "bool" | "double" => "the only types are `int` and `float`",
        "struct" | "union" | "enum" | "typedef" => "use constants and arrays of `int` or `float`",
        "static" | "extern" | "inline" | "register" | "volatile" | "auto" => "leave it out, or use a global variable",
        _ => return None,
    })
}

/// The surroundings of a syntax error.
pub(super) struct Site<'t> {
    pub text: &'t str,
    /// The grammar's error rule.
    pub missing: Rule,
    /// The first token of the statement or declaration.
    pub first: Span,
    pub previous: Span,
    pub found: Span,
}

impl Site<'_> {
    pub fn explain(&self) -> Option<Diagnostic> {
        self.keyword().or_else(|| self.long_operator()).or_else(|| self.punctuation())
    }

    fn keyword(&self) -> Option<Diagnostic> {
        [self.first, self.found].into_iter().find_map(|span| {
            let word = &self.text[span.range()];
            explain_keyword(word).map(|help| Diagnostic::error(span, format!("SysY has no `{word}`")).help(help))
        })
    }

    /// The parser may have taken the first characters of such an operator for operators of its own.
    fn long_operator(&self) -> Option<Diagnostic> {
        const OPERATORS: [&str; 12] = ["+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "->", "::"];
        let around = |start: usize| Some((Span::new(start, start + 2), self.text.get(start..start + 2)?));
        let straddling = [self.found.start().checked_sub(1), Some(self.found.start())];
        let straddling = straddling.into_iter().flatten().filter_map(around).find(|it| OPERATORS.contains(&it.1));
        let before = self.previous.end().checked_sub(2).and_then(around).filter(|it| matches!(it.1, "++" | "--"));
        let (span, operator) = straddling.or(before)?;
        let help = match operator {
            "++" | "--" => format!("write `i = i {} 1;` as a statement of its own", &operator[1..]),
            "<<" | ">>" => "multiply or divide by a power of two".to_owned(),
            "&=" | "|=" | "^=" => BIT_HELP.to_owned(),
            "->" | "::" => "there are no structures or namespaces".to_owned(),
            _ => format!("write `a = a {} b;`", &operator[..1]),
        };
        Some(Diagnostic::error(span, format!("SysY has no `{operator}` operator")).help(help))
    }

    fn punctuation(&self) -> Option<Diagnostic> {
        let (previous, found) = (&self.text[self.previous.range()], &self.text[self.found.range()]);
        let starts_operand = matches!(self.missing, Rule::no_operand | Rule::no_name | Rule::stray_statement);
        let follows_operand =
            matches!(self.missing, Rule::no_semicolon | Rule::unclosed_parenthesis | Rule::unclosed_bracket);
        let is_cast = previous == "(" && self.text[self.found.end()..].trim_ascii_start().starts_with(')');
        let (message, help) = match found {
            "int" | "float" if is_cast && self.missing == Rule::no_operand => {
                ("SysY has no casts", "assign to a variable of that type; `int` and `float` convert implicitly")
            }
            "*" | "&" if starts_operand && !matches!(previous, "*" | "/" | "%" | "+" | "-" | "&") => {
                ("SysY has no pointers", "pass an array, as in `int a[]`, or use a global variable")
            }
            "&" | "|" | "^" | "~" if follows_operand || found == "~" => ("SysY has no bit operators", BIT_HELP),
            "?" => ("SysY has no `?:` operator", "use `if` and `else`"),
            "=" if follows_operand => {
                ("in SysY an assignment is a statement, not a value", "compare with `==`, or assign in a statement")
            }
            "," if self.missing == Rule::no_semicolon => ("SysY has no comma operator", "write separate statements"),
            _ => return None,
        };
        Some(Diagnostic::error(self.found, message).help(help))
    }
}

const BIT_HELP: &str = "use `&&`, `||` and `!` for logic, and `*`, `/` and `%` for bits";
