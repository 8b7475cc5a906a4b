//! Checks names, types, constants and shapes, and turns the syntax tree into the checked program.
//!
//! A method that meets an error reports it and returns `None`, and its callers pass that on without a word, so one
//! mistake gives one message. `None` also stands for a tensor whose shape is not known yet: see [`instance`].
//!
//! The files are in layers, and each uses only those that come after it here:
//!
//! | layer | files |
//! |---|---|
//! | functions and statements | `function`, `statement`, `declaration`, `initializer` |
//! | expressions | `constant`, `expression` |
//! | one operation on checked operands | `place`, `call`, `operator`, `tensor` |
//! | bookkeeping | `instance`, `storage`, `scope`, `names`, `library` |
//! | what names and expressions stand for | `signature`, `value`, `variable` |

mod call;
mod constant;
mod declaration;
mod expression;
mod function;
mod initializer;
mod instance;
mod library;
mod names;
mod operator;
mod place;
mod scope;
mod signature;
mod statement;
mod storage;
mod tensor;
mod value;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

use self::instance::Instances;
use self::scope::Scopes;
use self::signature::{ResultShape, Signature};
use self::variable::Rows;
use crate::ast::{Item, Landmark, Unit};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits::MAX_MERGES;
use crate::source::{Source, Span};
use crate::tensor_value::Work;
use crate::typed::{Global, Local, Name, Program};

/// Returns the program if neither this nor an earlier phase found an error.
pub(crate) fn check<'a>(unit: &'a Unit<'a>, source: &'a Source, diagnostics: &'a mut Diagnostics) -> Option<Program> {
    let mut checker = Checker::new(unit, source, diagnostics);
    for item in &unit.items {
        match item {
            Item::Declaration(declaration) => checker.declaration(declaration, &mut Vec::new()),
            Item::Function(function) => checker.function(function),
        }
    }
    checker.require_main();
    let program = Program {
        globals: checker.globals,
        names: checker.names,
        functions: checker.instances.into_functions()?,
        views_may_straddle: checker.views_may_straddle,
    };
    (checker.diagnostics.error_count() == 0).then_some(program)
}

/// The error for a program whose outline alone is past the limit on storage. Other errors are left to [`check`].
pub(crate) fn storage_error<'a>(outline: impl Iterator<Item = Landmark<'a>>, source: &'a Source) -> Option<Diagnostic> {
    let (unit, mut ignored) = (Unit::default(), Diagnostics::default());
    let mut checker = Checker::new(&unit, source, &mut ignored);
    for landmark in outline {
        match landmark {
            Landmark::OpenBrace => checker.scopes.open(),
            Landmark::CloseBrace if checker.scopes.is_global() => return None,
            Landmark::CloseBrace => checker.scopes.close(),
            Landmark::Declaration(declaration) => checker.outline_declaration(&declaration),
        }
        if checker.storage_error.is_some() {
            break;
        }
        if checker.scopes.is_global() {
            checker.body.frame_bytes = 0;
        }
    }
    checker.storage_error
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
    /// The declarations of the top level.
    names: Vec<Name>,
    global_bytes: u64,
    views_may_straddle: bool,
    /// The last error about the limit on storage.
    storage_error: Option<Diagnostic>,
    constant_work: Work,
    /// The global of each constant array, by the place of its name. Instances of a function share it.
    constant_arrays: FxHashMap<Span, usize>,
    signatures: Vec<Signature<'a>>,
    /// Indices into `signatures`.
    functions: FxHashMap<&'a str, usize>,
    instances: Instances,
    /// How many more values may meet at joins: see [`Checker::count_merges`].
    spare_merges: usize,
    /// The function being checked.
    body: Body,
    /// Set inside an expression that must be constant.
    constant: Option<ConstantContext>,
}

/// What is collected while a function's body is checked.
#[derive(Default)]
struct Body {
    signature: usize,
    /// `None` in a survey.
    instance: Option<usize>,
    locals: Vec<Local>,
    names: Vec<Name>,
    /// The indices of those `names` whose block has not ended.
    open_names: Vec<usize>,
    frame_bytes: u64,
    /// The scalar locals assigned so far.
    assigned: Vec<usize>,
    /// The enclosing loops.
    loops: Vec<Jumps>,
    deepest_loop: usize,
    scalars_in_memory: bool,
    recursive: bool,
    /// In a survey: the calls of the function to itself, as the first dimension that each passes to a parameter.
    passed_to_self: Vec<(usize, Passed)>,
    /// In a survey: the shape of the first tensor returned.
    result: Option<ResultShape>,
    /// A call whose result has no known shape yet, so that the body is incomplete.
    waiting_at: Option<Span>,
}

/// The jumps in a loop's own body.
#[derive(Default)]
struct Jumps {
    breaks: usize,
    continues: usize,
}

/// The first dimension of an array argument, and where the argument stands.
type Passed = (Rows, Span);

#[derive(Clone, Copy)]
struct ConstantContext {
    /// What the expression is, such as "a dimension".
    role: &'static str,
    /// It initializes a global tensor, and so may read earlier ones at their initial values.
    reads_global_tensors: bool,
    /// The first that was met.
    obstacle: Option<Obstacle>,
}

/// A part of an expression that has no constant value, and why.
#[derive(Clone, Copy)]
struct Obstacle(Span, &'static str);

impl ConstantContext {
    fn new(role: &'static str) -> ConstantContext {
        ConstantContext { role, reads_global_tensors: false, obstacle: None }
    }

    fn error(self, Obstacle(span, reason): Obstacle) -> Diagnostic {
        Diagnostic::error(span, format!("{} must be a constant expression", self.role)).here(reason)
    }

    /// The error for the first obstacle in the expression at `whole`.
    fn first_error(self, whole: Span) -> Diagnostic {
        self.error(self.obstacle.unwrap_or(Obstacle(whole, "")))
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

impl<'a> Checker<'a> {
    fn new(unit: &'a Unit<'a>, source: &'a Source, diagnostics: &'a mut Diagnostics) -> Self {
        Checker {
            source,
            unit,
            diagnostics,
            top_level: top_level_names(unit),
            undeclared: FxHashSet::default(),
            scopes: Scopes::default(),
            globals: Vec::new(),
            names: Vec::new(),
            global_bytes: 0,
            views_may_straddle: false,
            storage_error: None,
            constant_work: Work::default(),
            constant_arrays: FxHashMap::default(),
            signatures: Vec::new(),
            functions: FxHashMap::default(),
            instances: Instances::default(),
            spare_merges: MAX_MERGES,
            body: Body::default(),
            constant: None,
        }
    }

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
            context.obstacle.get_or_insert(Obstacle(span, reason));
        }
    }
}
