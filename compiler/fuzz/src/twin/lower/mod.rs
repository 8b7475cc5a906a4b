//! Checks a program against SysY's static rules and builds its twin.
//!
//! It may refuse valid programs, and does where the specification leaves room for two readings, but it must accept no
//! invalid one: the mutator and the shrinker edit blindly and rely on it.

mod call;
mod declaration;
mod expression;
mod tensor;

use std::collections::HashMap;
use std::mem::{replace, take};

use self::expression::Operand;
use super::{Expr, Extent, Function, Place, Stmt, Storage, Twin, Value};
use crate::syntax::{self, Item, Program, Scalar};

type Lowered<T> = Result<T, String>;
type Shape = Vec<usize>;

pub fn lower(program: &Program) -> Lowered<Twin> {
    let mut lowering = Lowering::default();
    for (position, item) in program.items.iter().enumerate() {
        lowering.body.position = position;
        require(!lowering.top_level.contains_key(item.name()), "a top-level name is declared twice")?;
        require(syntax::RESERVED.split(' ').all(|word| word != item.name()), "a top-level name is the library's")?;
        match item {
            Item::Global(declaration) => lowering.declare(declaration, &mut Vec::new())?,
            Item::Function(function) => {
                lowering.functions.insert(&function.name, (position, function));
                lowering.top_level.insert(&function.name, (position, Symbol::Unusable));
                if !function.parameters.iter().any(|parameter| parameter.ty.tensor) {
                    lowering.instantiate(position, function, Vec::new())?;
                }
            }
        }
    }
    for &(position, _) in lowering.functions.values() {
        require(lowering.instances.keys().any(|key| key.0 == position), "a function on tensors is never called")?;
    }
    let &(position, main) = lowering.functions.get("main").ok_or("there is no main")?;
    require(main.parameters.is_empty(), "main has parameters")?;
    lowering.twin.main = lowering.instantiate(position, main, Vec::new())?;
    Ok(lowering.twin)
}

fn require(condition: bool, complaint: &str) -> Lowered<()> {
    if condition { Ok(()) } else { Err(complaint.to_owned()) }
}

#[derive(Clone)]
enum Symbol {
    /// A function, or a variable within its own initializer.
    Unusable,
    Constant(Value),
    Object(Object),
}

/// A variable, or a part of one.
#[derive(Clone)]
struct Object {
    place: Place,
    scalar: Scalar,
    /// Empty for a scalar. The first dimension of a parameter may be 0, for unknown.
    shape: Shape,
    /// False for whatever came through a plain array parameter.
    shape_known: bool,
    tensor: bool,
    constant: bool,
}

#[derive(Default)]
struct Lowering<'a> {
    twin: Twin,
    /// Top-level names, each with its position in the program.
    top_level: HashMap<&'a str, (usize, Symbol)>,
    functions: HashMap<&'a str, (usize, &'a syntax::Function)>,
    /// The twin's function for a function's position and the shapes of its tensor arguments.
    instances: HashMap<(usize, Vec<Option<Shape>>), usize>,
    /// For each of the twin's functions that returns a tensor, its shape, once a `return` has shown it.
    result_shapes: HashMap<usize, Shape>,
    body: Body<'a>,
}

/// The state of the function being lowered.
#[derive(Default)]
struct Body<'a> {
    position: usize,
    instance: usize,
    result: Option<syntax::Type>,
    locals: Vec<Storage>,
    scopes: Vec<HashMap<&'a str, Symbol>>,
    loop_depth: usize,
}

impl<'a> Lowering<'a> {
    fn look_up(&self, name: &str) -> Option<&Symbol> {
        let global = self.top_level.get(name).filter(|(position, _)| *position <= self.body.position);
        self.body.scopes.iter().rev().find_map(|scope| scope.get(name)).or(global.map(|(_, symbol)| symbol))
    }

    fn bind(&mut self, name: &'a str, symbol: Symbol) -> Option<Symbol> {
        match self.body.scopes.last_mut() {
            Some(scope) => scope.insert(name, symbol),
            None => self.top_level.insert(name, (self.body.position, symbol)).map(|(_, old)| old),
        }
    }

    fn add_local(&mut self, scalar: Scalar, extent: Extent) -> usize {
        self.body.locals.push(Storage { scalar, extent });
        self.body.locals.len() - 1
    }

    /// Lowers `function` for these shapes of its tensor parameters, unless that is done or under way.
    fn instantiate(
        &mut self,
        position: usize,
        function: &'a syntax::Function,
        shapes: Vec<Option<Shape>>,
    ) -> Lowered<usize> {
        let key = (position, shapes);
        if let Some(&instance) = self.instances.get(&key) {
            return Ok(instance);
        }
        let (instance, result) = (self.twin.functions.len(), function.result);
        self.twin.functions.push(Function::default());
        self.instances.insert(key.clone(), instance);
        let fresh = Body { position, instance, result, scopes: vec![HashMap::new()], ..Body::default() };
        let caller = replace(&mut self.body, fresh);
        // A returned tensor goes through a first, hidden parameter.
        if let Some(ty) = result.filter(|ty| ty.tensor) {
            self.add_local(ty.scalar, Extent::Pointer);
        }
        self.declare_parameters(&function.parameters, key.1)?;
        let parameter_count = self.body.locals.len();
        let mut body = Vec::new();
        function.body.iter().try_for_each(|stmt| self.statement(stmt, &mut body))?;
        if result.is_some_and(|ty| ty.tensor) {
            require(matches!(body.last(), Some(Stmt::Return(_))), "a tensor function may fall off its end")?;
        }
        let result = result.filter(|ty| !ty.tensor).map(|ty| ty.scalar);
        self.twin.functions[instance] = Function { result, parameter_count, locals: take(&mut self.body.locals), body };
        self.body = caller;
        Ok(instance)
    }

    fn block(&mut self, block: &'a [syntax::Stmt]) -> Lowered<Vec<Stmt>> {
        let mut lowered = Vec::new();
        self.body.scopes.push(HashMap::new());
        block.iter().try_for_each(|stmt| self.statement(stmt, &mut lowered))?;
        self.body.scopes.pop();
        Ok(lowered)
    }

    fn statement(&mut self, stmt: &'a syntax::Stmt, out: &mut Vec<Stmt>) -> Lowered<()> {
        match stmt {
            syntax::Stmt::Declare(declaration) => self.declare(declaration, out)?,
            syntax::Stmt::Assign(target, value) => self.assign(target, value, out)?,
            syntax::Stmt::Evaluate(expr) => match self.operand(expr)? {
                Operand::Scalar(expr, _) | Operand::Void(expr) => out.push(Stmt::Evaluate(expr)),
                other => out.extend(self.tensor(other)?.into_statements().0),
            },
            syntax::Stmt::Block(block) => out.extend(self.block(block)?),
            syntax::Stmt::If(condition, then, otherwise) => {
                out.push(Stmt::If(self.scalar(condition)?.0, self.block(then)?, self.block(otherwise)?));
            }
            syntax::Stmt::While(condition, body) => {
                self.body.loop_depth += 1;
                out.push(Stmt::While(self.scalar(condition)?.0, self.block(body)?));
                self.body.loop_depth -= 1;
            }
            syntax::Stmt::Break | syntax::Stmt::Continue => {
                require(self.body.loop_depth > 0, "break or continue is outside a loop")?;
                out.push(if *stmt == syntax::Stmt::Break { Stmt::Break } else { Stmt::Continue });
            }
            syntax::Stmt::Return(value) => self.return_value(value.as_ref(), out)?,
        }
        Ok(())
    }

    fn assign(&mut self, target: &syntax::Expr, value: &syntax::Expr, out: &mut Vec<Stmt>) -> Lowered<()> {
        let syntax::Expr::Place(name, subscripts) = target else { return Err("this cannot be assigned".into()) };
        let target = self.object(name, subscripts)?;
        require(!target.constant, "a constant is assigned")?;
        if target.shape.is_empty() {
            out.push(Stmt::Assign(target.place, self.scalar_as(value, target.scalar)?));
            Ok(())
        } else {
            let value = self.operand(value)?;
            self.assign_tensor(target, value, out)
        }
    }

    fn return_value(&mut self, value: Option<&syntax::Expr>, out: &mut Vec<Stmt>) -> Lowered<()> {
        let value: Option<Expr> = match (self.body.result, value) {
            (None, None) => None,
            (Some(ty), Some(value)) if ty.tensor => {
                let value = self.operand(value)?;
                let value = self.tensor(value)?;
                let shape = self.result_shapes.entry(self.body.instance).or_insert_with(|| value.shape().to_vec());
                let result = Object::temporary(0, ty.scalar, shape.clone());
                self.assign_tensor(result, Operand::Tensor(value), out)?;
                None
            }
            (Some(ty), Some(value)) => Some(self.scalar_as(value, ty.scalar)?),
            _ => return Err("a return does not match its function".into()),
        };
        out.push(Stmt::Return(value));
        Ok(())
    }
}

impl Object {
    fn temporary(local: usize, scalar: Scalar, shape: Shape) -> Object {
        Object { place: Place::local(local), scalar, shape, shape_known: true, tensor: true, constant: false }
    }
}
