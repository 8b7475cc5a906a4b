//! Lowers the checked program to SSA.
//!
//! Scalar locals never touch memory: each has a current SSA value, and [`control`] places the phis. Arrays are stack
//! slots or globals, addressed by one `index` for each subscript. Code that cannot be reached is not emitted.

mod control;
mod expression;
mod names;
mod temporary;
mod tensor;

use sysyc_ir::{Block, Builder, Function, Global, Lib, Module, Op, Type, Value, activity};

use self::control::Loop;
use self::names::Variables;
use self::temporary::Temporaries;
use crate::number::{Number, Scalar};
use crate::typed::{self, Expr, LocalKind, Program, Returns, Statement, StatementKind};
use crate::{Options, Scalars};

/// Globals and functions keep their indices as ids.
pub(crate) fn lower(program: &Program, options: Options, names: Option<Scalars>) -> Module {
    let mut module = Module::default();
    let mut global_words = 0;
    for global in &program.globals {
        let init = global.values.iter().map(|&(position, value)| (position, value.bits())).collect();
        module.add_global(Global { name: global.name.clone(), words: global.length, init, constant: global.constant });
        global_words += u64::from(global.length);
    }
    let mut variables = Variables::default();
    if names.is_some() {
        variables.declare(&mut module, &program.names, 0);
    }
    let scalars = if options.checking { Scalars::InMemory } else { names.unwrap_or(Scalars::InValues) };
    for source in &program.functions {
        activity::set_function(&source.name);
        let first_variable = module.variables.len();
        if names.is_some() {
            variables.declare(&mut module, &source.names, source.parameter_count);
        }
        let mut lowering = Lowering::new(source, &mut module, &mut global_words, &variables, scalars, options);
        lowering.body();
        let function = lowering.f;
        let id = module.add_function(function);
        for variable in &mut module.variables[first_variable..] {
            variable.function = Some(module.functions[id.index()].name.clone());
        }
    }
    activity::set_function("");
    module.spread_variables();
    module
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
    variables: &'p Variables,
    scalars: Scalars,
    checking: bool,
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
        variables: &'p Variables,
        scalars: Scalars,
        options: Options,
    ) -> Self {
        let parameters = source.locals[..source.parameter_count].iter();
        let mut types: Vec<Type> =
            parameters.map(|it| if it.kind == LocalKind::Scalar { ir_type(it.element) } else { Type::Ptr }).collect();
        // A tensor is returned through a last parameter, the address where the caller wants it.
        types.extend(matches!(source.result, Returns::Tensor(_)).then_some(Type::Ptr));
        let result = if let Returns::Scalar(scalar) = source.result { ir_type(scalar) } else { Type::Void };
        let f = Function::new(&source.name, &types, result);
        let (block, checking, temporaries) = (Some(f.entry()), options.checking, Temporaries::default());
        Lowering {
            source,
            module,
            global_words,
            variables,
            scalars,
            checking,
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
        self.leave(zero);
        self.f.current_line = 0;
    }

    fn statements(&mut self, statements: &'p [Statement]) {
        for statement in statements {
            if self.block.is_none() {
                return;
            }
            self.f.current_line = statement.line;
            self.statement(&statement.kind);
        }
    }

    fn statement(&mut self, statement: &'p StatementKind) {
        match statement {
            StatementKind::Declare(local) => self.declare(*local),
            StatementKind::Initialize(local, elements) => self.initialize(*local, elements),
            StatementKind::Assign(place, value) => self.assign(place, value),
            StatementKind::AssignTensor(place, tensor) => self.assign_tensor(place, tensor),
            StatementKind::Evaluate(value) => _ = self.value(value),
            StatementKind::EvaluateTensor(tensor) => self.evaluate_tensor(tensor),
            StatementKind::Call(call) => _ = self.call(call, Type::Void, None),
            StatementKind::If(statement) => self.if_statement(statement),
            StatementKind::While(statement) => self.while_statement(statement),
            StatementKind::Break => self.leave_iteration(|it| &mut it.breaks),
            StatementKind::Continue => self.leave_iteration(|it| &mut it.continues),
            StatementKind::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.leave(value);
            }
            StatementKind::ReturnTensor(tensor) => {
                self.return_tensor(tensor);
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
        if elements.iter().filter(|(_, value)| !value.is_zero()).count() < length as usize {
            let arguments = [array, self.f.int(0), self.byte_count(length)];
            self.builder().call_lib(Lib::Memset, &arguments);
        }
        for (position, value) in elements.iter().filter(|(_, value)| !value.is_zero()) {
            let (value, position) = (self.value(value), self.f.int(*position as i32));
            let address = self.index(array, position, 1);
            self.store(value, address);
        }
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
        self.builder().index(address, subscript, stride * Scalar::BYTES)
    }

    fn load(&mut self, element: Scalar, address: Value) -> Value {
        self.builder().load(ir_type(element), address)
    }

    fn store(&mut self, value: Value, address: Value) {
        self.builder().store(value, address);
    }
}
