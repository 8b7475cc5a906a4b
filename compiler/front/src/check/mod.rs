//! Checks names, types, constants and shapes, and turns the syntax tree into the checked program.
//!
//! A method that meets an error reports it and returns `None`, and its callers pass that on without a word, so one
//! mistake gives one message. `None` also stands for a tensor whose shape is not known yet: see [`instance`].

mod call;
mod declaration;
mod expression;
mod function;
mod initializer;
mod instance;
mod library;
mod place;
mod scope;
mod statement;
mod tensor;

use rustc_hash::{FxHashMap, FxHashSet};

use self::function::{Body, Signature};
use self::instance::Instances;
use self::scope::Scopes;
use crate::ast::{Item, Unit};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{Source, Span};
use crate::typed::{Global, Program};

/// Returns the program if neither this nor an earlier phase found an error.
pub(crate) fn check<'a>(unit: &'a Unit<'a>, source: &'a Source, diagnostics: &'a mut Diagnostics) -> Option<Program> {
    let mut checker = Checker {
        source,
        unit,
        diagnostics,
        top_level: top_level_names(unit),
        undeclared: FxHashSet::default(),
        scopes: Scopes::default(),
        globals: Vec::new(),
        global_bytes: 0,
        constant_arrays: FxHashMap::default(),
        signatures: Vec::new(),
        functions: FxHashMap::default(),
        instances: Instances::default(),
        body: Body::default(),
        constant: None,
    };
    for item in &unit.items {
        match item {
            Item::Declaration(declaration) => checker.declaration(declaration, &mut Vec::new()),
            Item::Function(function) => checker.function(function),
        }
    }
    checker.require_main();
    let program = Program { globals: checker.globals, functions: checker.instances.into_functions()? };
    (checker.diagnostics.error_count() == 0).then_some(program)
}

struct Checker<'a> {
    source: &'a Source,
    unit: &'a Unit<'a>,
    diagnostics: &'a mut Diagnostics,
    /// Where each top-level name is first defined, to explain a use that comes too early.
    top_level: FxHashMap<&'a str, Span>,
    /// The names already reported as undeclared in the current function.
    undeclared: FxHashSet<&'a str>,
    scopes: Scopes<'a>,
    globals: Vec<Global>,
    global_bytes: u64,
    /// The global of each constant array, by the place of its name. Instances of a function share it.
    constant_arrays: FxHashMap<Span, usize>,
    signatures: Vec<Signature<'a>>,
    /// Indices into `signatures`.
    functions: FxHashMap<&'a str, usize>,
    instances: Instances,
    /// The function being checked.
    body: Body,
    /// Set inside an expression that must be constant.
    constant: Option<ConstantContext>,
}

#[derive(Clone, Copy)]
struct ConstantContext {
    /// What the expression is, such as "a dimension".
    role: &'static str,
    /// The first part of the expression that has no constant value, and why.
    obstacle: Option<(Span, &'static str)>,
}

impl ConstantContext {
    fn error(self, (span, reason): (Span, &str)) -> Diagnostic {
        Diagnostic::error(span, format!("{} must be a constant expression", self.role)).here(reason)
    }
}

fn top_level_names<'a>(unit: &'a Unit<'a>) -> FxHashMap<&'a str, Span> {
    let mut names = FxHashMap::default();
    for item in unit.items.iter().rev() {
        match item {
            Item::Declaration(it) => names.extend(it.definitions.iter().map(|it| (it.name.text, it.name.span))),
            Item::Function(function) => names.extend([(function.name.text, function.name.span)]),
        }
    }
    names
}

impl Checker<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    fn line(&self, span: Span) -> u32 {
        self.source.line_of(span.start())
    }

    /// Notes why the expression being checked is not constant, in case it has to be.
    fn not_constant(&mut self, span: Span, reason: &'static str) {
        if let Some(context) = &mut self.constant {
            context.obstacle.get_or_insert((span, reason));
        }
    }
}
