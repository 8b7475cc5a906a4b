//! Lowers the checked program to SSA.
//!
//! Scalar locals need no memory: each has a current SSA value, and [`control`] places the phis. Arrays are stack
//! slots or globals, addressed by one `index` for each subscript. Code that cannot be reached is not emitted.

mod checking;
mod control;
mod expression;
mod names;
mod size;
mod temporary;
mod tensor;

use sysyc_ir::{Block, Builder, Function, Global, Lib, Module, Op, Type, Value, activity};

use self::checking::ResultMarks;
pub use self::checking::function_of_result_mark;
use self::control::Loop;
use self::names::Variables;
use self::size::CodeSize;
use self::temporary::Temporaries;
use crate::Scalars;
use crate::diagnostic::Diagnostic;
use crate::number::{Number, Scalar};
use crate::source::Source;
use crate::typed::{self, Expr, ExprKind, LocalKind, Program, Returns, Statement, StatementKind};

#[derive(Clone, Copy)]
pub(crate) struct Mode<'a> {
    /// See [`Options::checking`](crate::Options::checking).
    pub checking: bool,
    /// If set, the module lists the source's variables.
    pub names: Option<Scalars>,
    /// The statements on these lines, which are sorted, evaluate their operands from right to left.
    pub reversed_lines: &'a [u32],
}

/// A list of at least this many constants is copied from a table, not stored one by one.
const LONG_LIST: usize = 1 << 14;

/// Globals and functions keep their indices as ids. Each function is dropped once it is lowered, to free its memory.
pub(crate) fn lower(program: Program, file: &Source, mode: Mode<'_>) -> Result<Module, Diagnostic> {
    let largest_global = size::largest_global(&program).unwrap_or(file.line_span(1));
    let mut module = Module::default();
    let mut global_words = 0;
    for global in &program.globals {
        let init = global.values.iter().map(|&(position, value)| (position, value.bits())).collect();
        module.add_global(Global { init, constant: global.constant, ..Global::zeroed(&global.name, global.length) });
        global_words += u64::from(global.length);
    }
    let mut variables = Variables::default();
    if mode.names.is_some() {
        variables.declare(&mut module, &program.names, 0);
    }
    let marks = if mode.checking { ResultMarks::add(&program, &mut module) } else { ResultMarks::default() };
    let mut size = CodeSize::default();
    for source in program.functions {
        activity::set_function(&source.name);
        let first_variable = module.variables.len();
        if mode.names.is_some() {
            variables.declare(&mut module, &source.names, source.parameter_count);
        }
        let mut lowering = Lowering::new(&source, &mut module, &mut global_words, &mut size, &variables, &marks, mode);
        lowering.views_may_straddle = program.views_may_straddle;
        lowering.body();
        if lowering.is_too_large() {
            return Err(size::too_much_code(file.line_span(lowering.statement_line)));
        }
        let mut function = lowering.f;
        function.shrink_to_fit();
        size.finish(&function);
        let id = module.add_function(function);
        for variable in &mut module.variables[first_variable..] {
            variable.function = Some(module.functions[id.index()].name.clone());
        }
    }
    activity::set_function("");
    module.spread_variables();
    if size.is_within_reach(&module) { Ok(module) } else { Err(size::out_of_reach(largest_global)) }
}

fn ir_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Int => Type::I32,
        Scalar::Float => Type::F32,
    }
}

/// The state of lowering one function.
struct Lowering<'p> {
    source: &'p typed::Function,
    module: &'p mut Module,
    /// The size of the module's globals, temporaries included.
    global_words: &'p mut u64,
    size: &'p mut CodeSize,
    variables: &'p Variables,
    scalars: Scalars,
    checking: bool,
    views_may_straddle: bool,
    marks: &'p ResultMarks,
    reversed_lines: &'p [u32],
    /// The current statement evaluates its operands from right to left.
    is_reversed: bool,
    statement_line: u32,
    f: Function,
    /// Where instructions go; `None` where control cannot be.
    block: Option<Block>,
    /// For each local, its address if it is in memory, and otherwise its current value.
    locals: Vec<Value>,
    /// The store that gave the last scalar to be declared its zero.
    zeroing: Option<Value>,
    loops: Vec<Loop<'p>>,
    temporaries: Temporaries,
}

impl<'p> Lowering<'p> {
    fn new(
        source: &'p typed::Function,
        module: &'p mut Module,
        global_words: &'p mut u64,
        size: &'p mut CodeSize,
        variables: &'p Variables,
        marks: &'p ResultMarks,
        mode: Mode<'p>,
    ) -> Self {
        let parameters = source.locals[..source.parameter_count].iter();
        let mut types: Vec<Type> =
            parameters.map(|it| if it.kind == LocalKind::Scalar { ir_type(it.element) } else { Type::Ptr }).collect();
        // A tensor is returned through a last parameter, the address where the caller wants it.
        types.extend(matches!(source.result, Returns::Tensor(_)).then_some(Type::Ptr));
        let result = if let Returns::Scalar(scalar) = source.result { ir_type(scalar) } else { Type::Void };
        let f = Function::new(&source.name, &types, result);
        let Mode { checking, names, reversed_lines } = mode;
        let scalars = match names.unwrap_or(Scalars::InValues) {
            Scalars::InValues if checking || source.scalars_in_memory => Scalars::InMemory,
            asked => asked,
        };
        let (block, temporaries) = (Some(f.entry()), Temporaries::default());
        Lowering {
            source,
            module,
            global_words,
            size,
            variables,
            scalars,
            checking,
            views_may_straddle: false,
            marks,
            reversed_lines,
            is_reversed: false,
            statement_line: source.line,
            f,
            block,
            locals: Vec::new(),
            zeroing: None,
            loops: Vec::new(),
            temporaries,
        }
    }

    fn body(&mut self) {
        let source = self.source;
        (self.f.head_line, self.f.current_line) = (source.line, source.line);
        for (index, local) in source.locals.iter().enumerate() {
            let parameter = (index < source.parameter_count).then(|| self.f.params()[index]);
            let value = match local.kind {
                LocalKind::Array { length } => self.f.add_slot(length),
                LocalKind::Scalar if self.scalars != Scalars::InValues => {
                    let slot = self.f.add_slot(1);
                    parameter.into_iter().for_each(|parameter| self.store(parameter, slot));
                    slot
                }
                _ => parameter.unwrap_or_else(|| self.constant(Number::zero(local.element))),
            };
            self.locals.push(value);
        }
        self.name_locals();
        self.statements(&source.body);
        self.f.current_line = source.last_line;
        let zero = (self.f.ret != Type::Void).then(|| self.f.constant(self.f.ret, 0));
        self.mark_missing_result();
        self.leave(zero);
        self.f.current_line = 0;
    }

    fn statements(&mut self, statements: &'p [Statement]) {
        for statement in statements {
            if self.block.is_none() || self.is_too_large() {
                return;
            }
            self.start_statement(statement.line);
            self.statement(&statement.kind);
        }
    }

    /// From then on the module is only good for dropping, so whatever could grow large is left out.
    fn is_too_large(&self) -> bool {
        self.size.is_too_large_with(&self.f)
    }

    /// A condition counts as a statement of its own.
    fn start_statement(&mut self, line: u32) {
        (self.f.current_line, self.statement_line) = (line, line);
        self.is_reversed = self.reversed_lines.binary_search(&line).is_ok();
    }

    fn statement(&mut self, statement: &'p StatementKind) {
        match statement {
            StatementKind::Declare(local) => self.declare(*local),
            StatementKind::Initialize(local, elements) => self.initialize(*local, elements),
            StatementKind::Assign(place, value) => self.assign(place, value),
            StatementKind::AssignTensor(place, tensor) => self.assign_tensor(place, tensor),
            StatementKind::Evaluate(Expr { scalar, kind: ExprKind::Call(call) }) => {
                _ = self.call(call, ir_type(*scalar), None)
            }
            StatementKind::Evaluate(value) => _ = self.value(value),
            StatementKind::EvaluateTensor(tensor) => self.evaluate_tensor(tensor),
            StatementKind::Call(call) => _ = self.call(call, Type::Void, None),
            StatementKind::If(statement) => self.if_statement(statement),
            StatementKind::While(statement) => self.while_statement(statement),
            StatementKind::Break => self.leave_iteration(|it| &mut it.breaks),
            StatementKind::Continue => self.leave_iteration(|it| &mut it.continues),
            StatementKind::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.mark_result();
                self.leave(value);
            }
            StatementKind::ReturnTensor(tensor) => {
                self.return_tensor(tensor);
                self.mark_result();
                self.leave(None);
            }
        }
    }

    /// Outside the checking mode a scalar starts as zero, and no loop carries it back to its declaration.
    fn declare(&mut self, local: usize) {
        if self.checking {
            let address = self.locals[local];
            self.builder().call_lib(Lib::Undefine, &[address]);
        } else if self.scalars != Scalars::InValues && self.source.locals[local].kind == LocalKind::Scalar {
            let (zero, slot) = (self.constant(Number::zero(self.source.locals[local].element)), self.locals[local]);
            self.zeroing = Some(self.builder().store(zero, slot));
        }
    }

    /// Takes back the zero of a declaration, if its slot is about to be written and nothing can have read it.
    fn forget_zero(&mut self, slot: Value) {
        let Some(store) = self.zeroing.take() else { return };
        if self.f.arg(store, 1) == slot && self.f.has_one_use(slot) && self.f.block_of(store) == self.block {
            self.f.remove(store);
        }
    }

    fn initialize(&mut self, local: usize, elements: &'p [(u32, Expr)]) {
        let LocalKind::Array { length } = self.source.locals[local].kind else {
            unreachable!("only arrays take lists")
        };
        let array = self.locals[local];
        if elements.len() < length as usize {
            let arguments = [array, self.f.int(0), self.byte_count(length)];
            self.builder().call_lib(Lib::Memset, &arguments);
        }
        if let Some((table, length)) = self.table_of(elements) {
            let arguments = [array, table, self.byte_count(length)];
            self.builder().call_lib(Lib::Memcpy, &arguments);
            return;
        }
        for (position, value) in elements {
            if self.is_too_large() {
                return;
            }
            let (value, position) = (self.value(value), self.f.int(*position as i32));
            let address = self.index(array, position, 1);
            self.store(value, address);
        }
    }

    /// A constant global that holds a long list of constants, and its length.
    fn table_of(&mut self, elements: &[(u32, Expr)]) -> Option<(Value, u32)> {
        let words = elements.last().filter(|_| elements.len() >= LONG_LIST)?.0 + 1;
        let init = elements.iter().map(|(position, value)| Some((*position, value.as_constant()?.bits())));
        let name = format!("{}.list", self.source.name);
        let table = self.hidden_global(Global {
            name,
            words,
            init: init.collect::<Option<_>>()?,
            constant: true,
            range: None,
        })?;
        Some((table, words))
    }

    fn leave(&mut self, result: Option<Value>) {
        if let Some(block) = self.block.take() {
            self.f.set_return(block, result);
        }
    }

    fn current_block(&self) -> Block {
        self.block.expect("only reachable code is lowered")
    }

    fn builder(&mut self) -> Builder<'_> {
        let block = self.current_block();
        Builder::at_end(&mut self.f, block)
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if self.checking {
            self.f.append(self.current_block(), op, ty, args)
        } else {
            self.builder().emit(op, ty, args)
        }
    }

    fn constant(&mut self, number: Number) -> Value {
        self.f.constant(ir_type(number.scalar()), number.bits().into())
    }

    fn byte_count(&mut self, elements: u32) -> Value {
        self.f.constant(Type::I64, i64::from(elements) * i64::from(Scalar::BYTES))
    }

    /// `stride` counts elements.
    fn index(&mut self, address: Value, subscript: Value, stride: u32) -> Value {
        self.emit(Op::Index(stride * Scalar::BYTES), Type::Ptr, &[address, subscript])
    }

    fn load(&mut self, element: Scalar, address: Value) -> Value {
        self.builder().load(ir_type(element), address)
    }

    fn store(&mut self, value: Value, address: Value) {
        self.builder().store(value, address);
    }
}
