//! The scopes that hold variables. Functions are kept apart, so a local does not hide one from a call.

use rustc_hash::FxHashMap;

use super::variable::Variable;
use super::{Checker, library};
use crate::ast::Name;
use crate::diagnostic::{Diagnostic, quoted};
use crate::source::Span;

struct Binding<'a> {
    name: Name<'a>,
    variable: Variable,
    /// The binding of the same name that this one hides.
    hidden: Option<usize>,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// The bindings of all open scopes, outermost first.
    bindings: Vec<Binding<'a>>,
    visible: FxHashMap<&'a str, usize>,
    /// Where each open scope but the global one starts in `bindings`.
    starts: Vec<usize>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.starts.push(self.bindings.len());
    }

    pub fn close(&mut self) {
        let start = self.starts.pop().expect("a scope is open");
        for binding in self.bindings.drain(start..).rev() {
            match binding.hidden {
                Some(hidden) => self.visible.insert(binding.name.text, hidden),
                None => self.visible.remove(binding.name.text),
            };
        }
    }

    pub fn is_global(&self) -> bool {
        self.starts.is_empty()
    }

    /// The visible variable of this name, and where it is declared.
    pub fn find(&self, name: &str) -> Option<(Variable, Span)> {
        self.visible.get(name).map(|&index| (self.bindings[index].variable.clone(), self.bindings[index].name.span))
    }

    fn declared_in_innermost(&self, name: &str) -> Option<Span> {
        let index = self.visible.get(name).filter(|&index| self.starts.last().is_none_or(|start| index >= start))?;
        Some(self.bindings[*index].name.span)
    }

    fn bind(&mut self, name: Name<'a>, variable: Variable) {
        let hidden = self.visible.insert(name.text, self.bindings.len());
        self.bindings.push(Binding { name, variable, hidden });
    }
}

impl<'a> Checker<'a> {
    pub(super) fn declare(&mut self, name: Name<'a>, variable: Variable) {
        self.require_unused(name);
        self.record_name(name, &variable);
        self.scopes.bind(name, variable);
    }

    /// Reports a name that the innermost scope already has.
    pub(super) fn require_unused(&mut self, name: Name<'a>) {
        let global = self.scopes.is_global();
        let function = self.functions.get(name.text).filter(|_| global).map(|&it| self.signatures[it].syntax.name.span);
        if let Some(first) = self.scopes.declared_in_innermost(name.text).or(function) {
            let message = format!("{} is defined twice", quoted(name.text));
            self.report(Diagnostic::error(name.span, message).label(first, "first defined here"));
        } else if global && library::find(name.text).is_some() {
            let message = format!("{} is a library function, and cannot be defined again", quoted(name.text));
            self.report(Diagnostic::error(name.span, message));
        }
    }

    /// Reports a name that is not declared, once in each function.
    pub(super) fn report_undeclared(&mut self, name: Name<'a>, called: bool) {
        if self.unit.dropped_words.contains(name.text) || !self.undeclared.insert(name.text) {
            return;
        }
        let error = Diagnostic::error(name.span, format!("{} is not declared", quoted(name.text)));
        let error = if let Some(&later) = self.top_level.get(name.text) {
            error.label(later, "it is defined here").help("a name must be defined before it is used")
        } else if let Some(help) = crate::syntax::explain_name(name.text) {
            error.help(format!("SysY has no `{}`; {help}", name.text))
        } else if let Some(near) = self.near_name(name.text, called) {
            error.help(format!("did you mean `{near}`?"))
        } else {
            error
        };
        self.report(error);
    }

    fn near_name(&self, name: &str, called: bool) -> Option<&'a str> {
        if self.diagnostics.is_full() {
            None
        } else if called {
            crate::spelling::nearest(name, self.functions.keys().copied().chain(library::names().map(|it| it as &str)))
        } else {
            crate::spelling::nearest(name, self.scopes.visible.keys().copied())
        }
    }
}
