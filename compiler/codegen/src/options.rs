//! What the driver asks of the back end.

/// The program as its author wrote it, for line tables and comments.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The file's name as given, and the directory that it is relative to.
    pub name: String,
    pub directory: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to run the optional stages.
    pub optimize: bool,
    /// Optional stages to leave out.
    pub disabled: Vec<String>,
    /// Functions that get no optional stage before allocation, as those make values live longer.
    pub restrained: Vec<String>,
    pub regalloc: sysyc_regalloc::Options,
    /// For tests: allocate from only this many registers of each bank, and at least four.
    pub max_registers: Option<usize>,
    /// Prove that each stage after selection keeps the meaning of the code. A failure is a panic.
    pub verify: bool,
    /// `-g`: line tables, call frame information and the module's variables. The instructions stay the same.
    pub debug_info: bool,
    /// Whether the slots of the module's variables are always up to date, so that a debugger may show them.
    pub debug_locals: bool,
    /// `-fverbose-asm`: source lines as comments.
    pub verbose_asm: bool,
    /// Fill the output's `mir_before_allocation` and `mir_after_allocation`.
    pub keep_mir: bool,
    /// Fill the output's `trace`. The assembly then has `.loc` directives that name its origins.
    pub trace: bool,
    /// Fill the output's `selection`.
    pub trace_selection: bool,
    /// Fill the output's `changes`.
    pub count_changes: bool,
    pub source: Source,
}

impl Options {
    /// Whether the optional stage `name` runs.
    pub(crate) fn runs(&self, name: &str) -> bool {
        self.optimize && !self.disabled.iter().any(|disabled| disabled == name)
    }
}
