//! Checks statements. Blocks leave no trace in the result, since every local has an index of its own.

use super::place::Located;
use super::signature::ResultShape;
use super::value::{Operand, Value, shape_name};
use super::{Checker, Jumps};
use crate::ast;
use crate::diagnostic::{Diagnostic, quoted};
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::{Guarded, If, Returns, Statement, StatementKind, Storage, Tensor, TensorKind, While};

/// Whether control can run past the last of these statements.
pub(super) fn can_complete(statements: &[Statement]) -> bool {
    statements.iter().all(|statement| match &statement.kind {
        StatementKind::Break | StatementKind::Continue => false,
        StatementKind::Return(_) | StatementKind::ReturnTensor(_) => false,
        StatementKind::If(it) => it.arms.iter().any(|arm| can_complete(&arm.body)) || can_complete(&it.otherwise),
        StatementKind::While(it) => it.has_break || !it.guarded.condition.as_constant().is_some_and(|it| it.is_true()),
        _ => true,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn statement(&mut self, syntax: &ast::Statement<'a>, out: &mut Vec<Statement>) {
        let kind = match &syntax.kind {
            ast::StatementKind::Declaration(declaration) => return self.declaration(declaration, out),
            ast::StatementKind::Block(statements) => {
                self.scopes.open();
                let first_name = self.body.open_names.len();
                statements.iter().for_each(|statement| self.statement(statement, out));
                self.record_block(first_name, syntax.span);
                return self.scopes.close();
            }
            ast::StatementKind::Assign(target, value) => match &target.kind {
                ast::ExprKind::Element(place) => self.assignment(place, value),
                ast::ExprKind::Name(name) => self.assignment(&ast::Place::whole(self.source, *name), value),
                _ => unreachable!("the parser refuses any other target"),
            },
            ast::StatementKind::Evaluate(value) => self.evaluation(value),
            ast::StatementKind::If(arms, otherwise) => self.if_statement(arms, otherwise.as_deref()),
            ast::StatementKind::While(condition, body) => self.while_statement(condition, body),
            ast::StatementKind::Break => self.innermost_loop(syntax.span, "break").map(|jumps| {
                jumps.breaks += 1;
                StatementKind::Break
            }),
            ast::StatementKind::Continue => self.innermost_loop(syntax.span, "continue").map(|jumps| {
                jumps.continues += 1;
                StatementKind::Continue
            }),
            ast::StatementKind::Return(value) => self.return_statement(value.as_ref(), syntax.span),
            ast::StatementKind::Empty | ast::StatementKind::Invalid => None,
        };
        out.extend(kind.map(|kind| Statement { kind, line: self.line(syntax.span) }));
    }

    fn assignment(&mut self, target: &ast::Place<'a>, value: &ast::Expr<'a>) -> Option<StatementKind> {
        match self.locate(target) {
            Some((Located::Scalar(place), _)) => {
                if let (Storage::Local(local), true) = (place.storage, place.subscripts.is_empty()) {
                    self.body.assigned.push(local);
                }
                let checked = self.scalar(value)?;
                let value = self.convert(checked, place.element, value.span);
                return Some(StatementKind::Assign(Box::new(place), value));
            }
            Some((Located::View(view), _)) if view.array.tensor && !view.array.constant => {
                let shape = self.shape_of(&view, target.span);
                let tensor = self.tensor_of_shape(value, view.array.element, shape.as_deref(), target.span)?;
                return Some(StatementKind::AssignTensor(Box::new(view.place), Box::new(tensor)));
            }
            Some((Located::View(view), _)) if !view.array.constant => self.report(
                Diagnostic::error(target.span, format!("an array of type {} cannot be assigned to", view.type_name()))
                    .help("assign its elements one by one, or declare it as a `tensor`"),
            ),
            Some((_, declared_at)) => {
                let message = format!("{} is a constant, and cannot be assigned to", quoted(target.name.text));
                self.report(Diagnostic::error(target.span, message).label(declared_at, "declared `const` here"));
            }
            None => {}
        }
        // The target may only be waiting for a shape, and a survey must still see the use of a whole tensor.
        match self.value(value)? {
            Value::View(view) if view.array.tensor => self.shape_of(&view, value.span).and(None),
            _ => None,
        }
    }

    fn evaluation(&mut self, syntax: &ast::Expr<'a>) -> Option<StatementKind> {
        Some(match self.value(syntax)? {
            Value::Nothing(call) => StatementKind::Call(call),
            Value::Tensor(tensor) => StatementKind::EvaluateTensor(Box::new(tensor)),
            Value::View(view) => {
                let (element, kind) = (view.array.element, TensorKind::View(view.place));
                StatementKind::EvaluateTensor(Box::new(Tensor { element, shape: Vec::new(), kind }))
            }
            // A name or a number alone does nothing.
            Value::Scalar(_) if matches!(syntax.kind, ast::ExprKind::Name(_) | ast::ExprKind::Number(_)) => {
                return None;
            }
            value => StatementKind::Evaluate(self.require_scalar(value, syntax.span)?),
        })
    }

    fn nested(&mut self, syntax: &ast::Statement<'a>) -> Vec<Statement> {
        let mut statements = Vec::with_capacity(1);
        self.statement(syntax, &mut statements);
        statements
    }

    fn guarded(&mut self, condition: &ast::Expr<'a>, body: &ast::Statement<'a>) -> Option<Guarded> {
        let (line, condition, body) = (self.line(condition.span), self.scalar(condition), self.nested(body));
        Some(Guarded { condition: condition?, line, body })
    }

    /// Runs `check`, and lists the scalar locals that existed before it and that it saw assigned.
    fn with_assigned<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Vec<usize>) {
        let (outer_locals, start) = (self.body.locals.len(), self.body.assigned.len());
        let checked = check(self);
        let mut assigned = self.body.assigned.split_off(start);
        if self.body.scalars_in_memory {
            return (checked, Vec::new());
        }
        assigned.retain(|&local| local < outer_locals);
        assigned.sort();
        assigned.dedup();
        self.body.assigned.extend(&assigned);
        (checked, assigned)
    }

    /// SSA form can be quadratic in the source, as where each of a thousand arms assigns a variable of its own. A
    /// function that needs more phi operands than are to spare keeps its scalars in memory instead.
    fn count_merges(&mut self, count: usize) {
        match self.spare_merges.checked_sub(count) {
            Some(left) => self.spare_merges = left,
            None => self.body.scalars_in_memory = true,
        }
    }

    fn if_statement(
        &mut self,
        arms: &[(ast::Expr<'a>, ast::Statement<'a>)],
        otherwise: Option<&ast::Statement<'a>>,
    ) -> Option<StatementKind> {
        let ((arms, otherwise), assigned) = self.with_assigned(|this| {
            let arms: Vec<_> = arms.iter().map(|(condition, body)| this.guarded(condition, body)).collect();
            (arms, otherwise.map_or(Vec::new(), |body| this.nested(body)))
        });
        self.count_merges(assigned.len() * (arms.len() + 1));
        Some(StatementKind::If(Box::new(If { arms: arms.into_iter().collect::<Option<_>>()?, otherwise, assigned })))
    }

    fn while_statement(&mut self, condition: &ast::Expr<'a>, body: &ast::Statement<'a>) -> Option<StatementKind> {
        self.body.loops.push(Jumps::default());
        self.body.deepest_loop = self.body.deepest_loop.max(self.body.loops.len());
        let (guarded, assigned) = self.with_assigned(|this| this.guarded(condition, body));
        let Jumps { breaks, continues } = self.body.loops.pop()?;
        self.count_merges(assigned.len() * (2 + breaks + continues));
        Some(StatementKind::While(Box::new(While { guarded: guarded?, assigned, has_break: breaks > 0 })))
    }

    fn innermost_loop(&mut self, span: Span, keyword: &str) -> Option<&mut Jumps> {
        let may_be_in_c_loop = ["for", "do", "switch"].iter().any(|word| self.unit.dropped_words.contains(word));
        if self.body.loops.is_empty() && !may_be_in_c_loop {
            self.report(Diagnostic::error(span, format!("`{keyword}` is only allowed inside a `while` loop")));
        }
        self.body.loops.last_mut()
    }

    fn return_statement(&mut self, value: Option<&ast::Expr<'a>>, span: Span) -> Option<StatementKind> {
        let signature = &self.signatures[self.body.signature];
        let name = signature.syntax.name;
        let (span, problem) = match (signature.result, value) {
            (Returns::Nothing, None) => return Some(StatementKind::Return(None)),
            (Returns::Scalar(scalar), Some(value)) => {
                let checked = self.scalar(value)?;
                return Some(StatementKind::Return(Some(self.convert(checked, scalar, value.span))));
            }
            (Returns::Tensor(element), Some(value)) => return self.return_tensor(value, element),
            (Returns::Nothing, Some(value)) => (value.span, "is `void`, so it cannot return a value"),
            (_, None) => (span, "is not `void`, so `return` needs a value"),
        };
        self.fail(Diagnostic::error(span, format!("{} {problem}", quoted(name.text))).label(name.span, "defined here"))
    }

    fn return_tensor(&mut self, syntax: &ast::Expr<'a>, element: Scalar) -> Option<StatementKind> {
        let Operand::Tensor(tensor) = self.operand(syntax)? else {
            return self.fail(Diagnostic::error(syntax.span, "this function returns a tensor, not a single number"));
        };
        let ResultShape { shape, given_at } = self.settle_result(&tensor.shape, syntax.span);
        if shape != tensor.shape {
            let (first, second) = (shape_name(&shape), shape_name(&tensor.shape));
            let message = match self.signatures[self.body.signature].stated_result {
                Some(_) => format!("this function's result has shape {first}, but this tensor has {second}"),
                None => format!("this function returns tensors of two shapes, {first} and {second}"),
            };
            return self.fail(self.shape_error(message, (syntax.span, &tensor.shape), (given_at, &shape)));
        }
        Some(StatementKind::ReturnTensor(Box::new(tensor.convert(element))))
    }
}
