//! Checks a function's head, and its body for one set of argument shapes.

use std::rc::Rc;

use super::Checker;
use super::declaration::array;
use super::instance::ResultShape;
use super::scope::{Rows, Variable};
use super::statement::can_complete;
use crate::ast;
use crate::diagnostic::{Diagnostic, quoted};
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::{Function, Local, LocalKind, Returns, Storage};

pub(super) struct Signature<'a> {
    pub syntax: &'a ast::Function<'a>,
    pub result: Returns,
    pub parameters: Rc<[Parameter]>,
    /// For each parameter, a place where the function needs the shape of its argument.
    pub shape_uses: Vec<Option<Span>>,
}

/// What a parameter takes.
pub(super) enum Parameter {
    Scalar(Scalar),
    /// An array with these dimensions after the first.
    Array(Scalar, Vec<u32>),
    /// An array of any rank, as flat storage. The library reads it, or with `writes` fills it.
    Storage {
        element: Scalar,
        writes: bool,
    },
    Format,
    /// Its declaration had an error.
    Invalid,
}

/// What is collected while a function's body is checked.
#[derive(Default)]
pub(super) struct Body {
    pub signature: usize,
    /// `None` in a survey.
    pub instance: Option<usize>,
    pub locals: Vec<Local>,
    pub frame_bytes: u64,
    /// The scalar locals assigned so far.
    pub assigned: Vec<usize>,
    /// For each enclosing loop, whether it has a `break`.
    pub loops: Vec<bool>,
    pub recursive: bool,
    /// In a survey: the calls of the function to itself, as the first dimension that each passes to a parameter.
    pub passed_to_self: Vec<(usize, Passed)>,
    /// In a survey: the shape of the first tensor returned.
    pub result: Option<ResultShape>,
    /// A call whose result has no known shape yet, so that the body is incomplete.
    pub waiting_at: Option<Span>,
}

/// The first dimension of an array argument, and where the argument stands.
pub(super) type Passed = (Rows, Span);

impl<'a> Checker<'a> {
    pub(super) fn function(&mut self, syntax: &'a ast::Function<'a>) {
        self.undeclared.clear();
        self.require_unused(syntax.name);
        let result = match syntax.result {
            None => Returns::Nothing,
            Some(ty) if ty.tensor => Returns::Tensor(ty.scalar),
            Some(ty) => Returns::Scalar(ty.scalar),
        };
        if syntax.name.text == "main" && (result != Returns::Scalar(Scalar::Int) || !syntax.parameters.is_empty()) {
            self.report(Diagnostic::error(syntax.name.span, "`main` must be defined as `int main()`"));
        }
        let (signature, parameters) = (self.signatures.len(), self.parameters(&syntax.parameters));
        self.signatures.push(Signature { syntax, result, parameters, shape_uses: vec![None; syntax.parameters.len()] });
        self.functions.insert(syntax.name.text, signature);
        self.check_instances_of(signature);
        self.body = Body::default();
    }

    fn parameters(&mut self, parameters: &'a [ast::Parameter<'a>]) -> Rc<[Parameter]> {
        // A parameter hides a global constant from the dimensions of the later ones.
        self.scopes.open();
        let checked = parameters.iter().map(|&ast::Parameter { ty, name, ref row }| {
            let rank = row.as_ref().map_or(0, |row| row.len() + 1);
            let parameter = self.require_rank(ty, name, rank, "[]").and_then(|()| match row {
                None => Some(Parameter::Scalar(ty.scalar)),
                Some(row) => self.dimensions(name, row).map(|row| Parameter::Array(ty.scalar, row)),
            });
            self.declare(name, Variable::Scalar(Storage::Local(0), ty.scalar));
            parameter.unwrap_or(Parameter::Invalid)
        });
        let checked = checked.collect();
        self.scopes.close();
        checked
    }

    /// Checks a body. `rows` holds the first dimension of each argument whose shape is needed, if that is known yet.
    pub(super) fn function_body(&mut self, signature: usize, instance: Option<usize>, rows: &[u32]) -> Function {
        self.body = Body { signature, instance, ..Body::default() };
        let Signature { syntax, result, .. } = self.signatures[signature];
        self.scopes.open();
        self.declare_parameters(signature, rows);
        let mut body = Vec::new();
        syntax.body.iter().for_each(|statement| self.statement(statement, &mut body));
        self.scopes.close();
        let is_whole = instance.is_some() && self.body.waiting_at.is_none() && self.diagnostics.error_count() == 0;
        if is_whole && result != Returns::Nothing && syntax.name.text != "main" && can_complete(&body) {
            let message = format!("{} can reach its end without returning a value", quoted(syntax.name.text));
            self.report(Diagnostic::warning(syntax.end, message).here("the result is then unspecified"));
        }
        Function {
            name: rows.iter().fold(syntax.name.text.to_owned(), |name, rows| name + &format!(".{rows}")),
            result,
            parameter_count: syntax.parameters.len(),
            locals: std::mem::take(&mut self.body.locals),
            body,
            recursive: self.body.recursive,
            line: self.line(syntax.name.span),
            last_line: self.line(syntax.end),
        }
    }

    fn declare_parameters(&mut self, signature: usize, rows: &[u32]) {
        let (syntax, parameters) = (self.signatures[signature].syntax, self.signatures[signature].parameters.clone());
        let mut known_rows = rows.iter().copied().map(Rows::Known);
        for (index, &ast::Parameter { ty, name, .. }) in syntax.parameters.iter().enumerate() {
            let storage = Storage::Local(index);
            let (kind, variable) = match &parameters[index] {
                Parameter::Scalar(scalar) => (LocalKind::Scalar, Variable::Scalar(storage, *scalar)),
                Parameter::Array(_, row) => {
                    let known = self.signatures[signature].shape_uses[index].and_then(|_| known_rows.next());
                    let rows = known.unwrap_or(if ty.tensor { Rows::OfArgument(index) } else { Rows::Unknown });
                    (LocalKind::Address, array(storage, ty, false, rows, row))
                }
                _ => (LocalKind::Address, Variable::Invalid),
            };
            self.body.locals.push(Local { element: ty.scalar, kind });
            self.declare(name, variable);
        }
    }

    pub(super) fn require_main(&mut self) {
        if self.functions.contains_key("main") || self.unit.dropped_words.contains("main") {
            return;
        }
        let end = self.source.text().trim_end().len();
        let error = Diagnostic::error(Span::new(end, end), "the program has no `int main()`");
        self.report(match crate::spelling::nearest("main", self.top_level.keys().copied()) {
            Some(near) => error.label(self.top_level[near], "did you mean to define it here?"),
            None => error,
        });
    }
}
