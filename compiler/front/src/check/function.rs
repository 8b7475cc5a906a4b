//! Checks a function's head, and its body for each set of argument shapes.

use std::rc::Rc;

use super::signature::{Parameter, ResultShape, Signature};
use super::statement::can_complete;
use super::variable::{Rows, Variable, array};
use super::{Body, Checker};
use crate::ast;
use crate::diagnostic::{Diagnostic, quoted};
use crate::limits::MAX_MERGES;
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::{Function, Local, LocalKind, Returns, Storage};

/// A parameter as its function sees it. `passed_rows` is the first dimension of its argument, if that is known.
fn parameter_variable(index: usize, ty: ast::Type, parameter: &Parameter, passed_rows: Option<u32>) -> Variable {
    let storage = Storage::Local(index);
    match parameter {
        Parameter::Scalar(scalar) => Variable::Scalar(storage, *scalar),
        Parameter::Array { rows, row, .. } => {
            let rows = match rows.or(passed_rows) {
                _ if !ty.tensor => Rows::Unknown,
                Some(rows) => Rows::Known(rows),
                None => Rows::OfArgument(index),
            };
            array(storage, ty, false, rows, row)
        }
        _ => Variable::Invalid,
    }
}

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
        let (stated_result, parameters) = (self.stated_result(syntax), self.parameters(&syntax.parameters));
        let (signature, shape_uses) = (self.signatures.len(), vec![None; parameters.len()]);
        self.signatures.push(Signature { syntax, result, stated_result, parameters, shape_uses });
        self.functions.insert(syntax.name.text, signature);
        self.check_instances_of(signature);
        self.body = Body::default();
    }

    fn stated_result(&mut self, syntax: &'a ast::Function<'a>) -> Option<ResultShape> {
        let (ty, dimensions) = (syntax.result?, &syntax.result_dimensions);
        let given_at = dimensions.first()?.span.to(dimensions.last()?.span);
        if !ty.tensor {
            let help = "declare the result as a `tensor`, or fill an array parameter";
            return self.fail(Diagnostic::error(given_at, "only a tensor result may have dimensions").help(help));
        }
        self.require_rank(ty, syntax.name, dimensions.len(), "")?;
        Some(ResultShape { shape: self.dimensions(given_at, dimensions)?, given_at })
    }

    fn parameters(&mut self, parameters: &[ast::Parameter<'a>]) -> Rc<[Parameter]> {
        // A parameter hides a global constant from the dimensions of the later ones.
        self.scopes.open();
        let mut checked = Vec::new();
        for (index, syntax) in parameters.iter().enumerate() {
            let parameter = self.parameter(syntax).unwrap_or(Parameter::Invalid);
            self.declare(syntax.name, parameter_variable(index, syntax.ty, &parameter, Some(0)));
            checked.push(parameter);
        }
        self.scopes.close();
        checked.into()
    }

    fn parameter(&mut self, syntax: &ast::Parameter<'a>) -> Option<Parameter> {
        let &ast::Parameter { ty, name, .. } = syntax;
        self.require_rank(ty, name, syntax.row.as_ref().map_or(0, |row| row.len() + 1), "[]")?;
        let Some(row) = &syntax.row else { return Some(Parameter::Scalar(ty.scalar)) };
        let rows = match &syntax.rows {
            Some(rows) if ty.tensor => self.dimension(rows).map(Some),
            Some(rows) => self.ignored_dimension(rows).and(Some(None)),
            None => Some(None),
        };
        let (row, rows) = (self.dimensions(name.span, row)?, rows?);
        self.require_fitting(&[rows.as_slice(), &row].concat(), name.span, "this array is")?;
        Some(Parameter::Array { element: ty.scalar, rows, row })
    }

    /// Checks a newly defined function, with every instance that it calls for.
    fn check_instances_of(&mut self, signature: usize) {
        let (syntax, first_new) = (self.signatures[signature].syntax, self.instances.count());
        if syntax.parameters.iter().any(|parameter| parameter.ty.tensor && parameter.rows.is_none()) {
            self.function_body(signature, None, &[]);
            self.spread_shape_uses(signature);
        }
        if self.signatures[signature].shape_uses.iter().all(Option::is_none) {
            self.instances.find_or_add(signature, Vec::new(), syntax.name.span);
        }
        while let Some((instance, signature, rows)) = self.next_instance() {
            let function = self.function_body(signature, Some(instance), &rows);
            self.finish_instance(instance, function);
        }
        for instance in first_new..self.instances.count() {
            self.require_result_shape(instance);
        }
    }

    /// Checks a body. `rows` holds the first dimension of each argument whose shape is needed, if that is known yet.
    fn function_body(&mut self, signature: usize, instance: Option<usize>, rows: &[u32]) -> Function {
        self.body = Body { signature, instance, ..Body::default() };
        let Signature { syntax, result, .. } = self.signatures[signature];
        // A function earns as many as it has bytes, so that all together stay linear too.
        self.spare_merges = (self.spare_merges + syntax.size).min(MAX_MERGES);
        self.scopes.open();
        self.declare_parameters(signature, rows);
        let mut body = Vec::new();
        syntax.body.iter().for_each(|statement| self.statement(statement, &mut body));
        self.scopes.close();
        body.shrink_to_fit();
        let is_whole = instance.is_some() && self.body.waiting_at.is_none() && self.diagnostics.error_count() == 0;
        let may_lack_result = result != Returns::Nothing && syntax.name.text != "main" && can_complete(&body);
        if is_whole && may_lack_result {
            let message = format!("{} can reach its end without returning a value", quoted(syntax.name.text));
            self.report(Diagnostic::warning(syntax.end, message).here("the result is then unspecified"));
        }
        // The register allocator looks at each value in each loop that it lives through.
        let crossings = self.body.deepest_loop * self.body.locals.len();
        self.body.locals.shrink_to_fit();
        self.body.names.shrink_to_fit();
        Function {
            name: rows.iter().fold(syntax.name.text.to_owned(), |name, rows| name + &format!(".{rows}")),
            result,
            parameter_count: syntax.parameters.len(),
            locals: std::mem::take(&mut self.body.locals),
            names: std::mem::take(&mut self.body.names),
            body,
            recursive: self.body.recursive,
            may_lack_result,
            scalars_in_memory: self.body.scalars_in_memory || crossings > MAX_MERGES,
            line: self.line(syntax.name.span),
            last_line: self.line(syntax.end),
        }
    }

    fn declare_parameters(&mut self, signature: usize, rows: &[u32]) {
        let (syntax, parameters) = (self.signatures[signature].syntax, self.signatures[signature].parameters.clone());
        let mut known_rows = rows.iter().copied();
        for (index, &ast::Parameter { ty, name, .. }) in syntax.parameters.iter().enumerate() {
            let is_scalar = matches!(parameters[index], Parameter::Scalar(_));
            let kind = if is_scalar { LocalKind::Scalar } else { LocalKind::Address };
            self.body.locals.push(Local { element: ty.scalar, kind });
            let passed_rows = self.signatures[signature].shape_uses[index].and_then(|_| known_rows.next());
            self.declare(name, parameter_variable(index, ty, &parameters[index], passed_rows));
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
