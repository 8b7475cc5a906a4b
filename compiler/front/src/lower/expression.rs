//! Lowers scalar expressions, places and calls, strictly from left to right.
//!
//! Only to find out whether a result depends on that order is a statement ever lowered in reverse.

use sysyc_ir::{Cond, Entity, FCond, FuncId, GlobalId, Op, Type, Value};

use super::{Lowering, ir_type};
use crate::Scalars;
use crate::number::{Arithmetic, Comparison, Scalar};
use crate::typed::{Argument, Call, Callee, Expr, ExprKind, LocalKind, Place, Step, Storage};

impl<'p> Lowering<'p> {
    /// The expression as an `i32` or an `f32`.
    pub(super) fn value(&mut self, expression: &'p Expr) -> Value {
        let result = self.value_or_truth(expression);
        self.widen(result)
    }

    /// Whether the expression is not zero, as an `i1`.
    pub(super) fn truth(&mut self, expression: &'p Expr) -> Value {
        let result = self.value_or_truth(expression);
        if self.f.ty(result) == Type::I1 { result } else { self.compare_with_zero(Comparison::NotEqual, result) }
    }

    /// A comparison stays an `i1` until something needs it as a number.
    fn value_or_truth(&mut self, expression: &'p Expr) -> Value {
        match &expression.kind {
            ExprKind::Constant(number) => self.constant(*number),
            ExprKind::Read(place) => self.read(place),
            ExprKind::Call(call) => {
                let result = self.call(call, ir_type(expression.scalar), None);
                self.require_result(call);
                result
            }
            ExprKind::All(_) | ExprKind::Any(_) => self.logic_value(expression),
            ExprKind::Chain(first, steps) => {
                let mut early = self.evaluate_early(steps.iter().filter_map(|(step, _)| step.operand()));
                let first = self.value_or_truth(first);
                steps.iter().fold(first, |left, (step, line)| self.step(left, step, *line, &mut early))
            }
        }
    }

    /// In a reversed statement, evaluates the operands now, from the last to the first. Otherwise gives no values.
    fn evaluate_early(&mut self, operands: impl DoubleEndedIterator<Item = &'p Expr>) -> Vec<Value> {
        if self.is_reversed { operands.rev().map(|operand| self.value(operand)).collect() } else { Vec::new() }
    }

    /// The value of the next operand from the left, which may be among the `early` ones.
    fn next_operand(&mut self, operand: &'p Expr, early: &mut Vec<Value>) -> Value {
        early.pop().unwrap_or_else(|| self.value(operand))
    }

    fn step(&mut self, left: Value, step: &'p Step, line: u32, early: &mut Vec<Value>) -> Value {
        let left = self.widen(left);
        let right = step.operand().map_or(left, |right| self.next_operand(right, early));
        self.f.current_line = line;
        match *step {
            Step::Convert(to) => self.convert(left, to),
            Step::Negate => self.negate(left),
            Step::Not => self.compare_with_zero(Comparison::Equal, left),
            Step::Arithmetic(operator, _) => self.arithmetic(operator, left, right),
            Step::Compare(comparison, _) => self.compare(comparison, left, right),
        }
    }

    fn widen(&mut self, value: Value) -> Value {
        if self.f.ty(value) == Type::I1 { self.emit(Op::ZExt, Type::I32, &[value]) } else { value }
    }

    pub(super) fn convert(&mut self, value: Value, to: Scalar) -> Value {
        self.emit(if to == Scalar::Float { Op::IntToFloat } else { Op::FloatToInt }, ir_type(to), &[value])
    }

    pub(super) fn negate(&mut self, value: Value) -> Value {
        if self.f.ty(value) == Type::F32 { self.emit(Op::FNeg, Type::F32, &[value]) } else { self.builder().neg(value) }
    }

    pub(super) fn arithmetic(&mut self, operator: Arithmetic, left: Value, right: Value) -> Value {
        let ty = self.f.ty(left);
        let op = match (operator, ty) {
            (Arithmetic::Add, Type::F32) => Op::FAdd,
            (Arithmetic::Subtract, Type::F32) => Op::FSub,
            (Arithmetic::Multiply, Type::F32) => Op::FMul,
            (Arithmetic::Divide, Type::F32) => Op::FDiv,
            (Arithmetic::Add, _) => Op::Add,
            (Arithmetic::Subtract, _) => Op::Sub,
            (Arithmetic::Multiply, _) => Op::Mul,
            (Arithmetic::Divide, _) => Op::Div,
            (Arithmetic::Remainder, _) => Op::Rem,
        };
        self.emit(op, ty, &[left, right])
    }

    fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let (of_ints, of_floats) = match comparison {
            Comparison::Less => (Cond::Lt, FCond::Lt),
            Comparison::Greater => (Cond::Gt, FCond::Gt),
            Comparison::LessOrEqual => (Cond::Le, FCond::Le),
            Comparison::GreaterOrEqual => (Cond::Ge, FCond::Ge),
            Comparison::Equal => (Cond::Eq, FCond::Eq),
            Comparison::NotEqual => (Cond::Ne, FCond::Ne),
        };
        let op = if self.f.ty(left) == Type::F32 { Op::FCmp(of_floats) } else { Op::Cmp(of_ints) };
        self.emit(op, Type::I1, &[left, right])
    }

    fn compare_with_zero(&mut self, comparison: Comparison, value: Value) -> Value {
        let zero = self.f.constant(self.f.ty(value), 0);
        self.compare(comparison, value, zero)
    }

    /// The local that a place names, if that has an SSA value and no address.
    fn ssa_local(&self, place: &Place) -> Option<usize> {
        let Storage::Local(local) = place.storage else { return None };
        (self.scalars == Scalars::InValues && self.source.locals[local].kind == LocalKind::Scalar).then_some(local)
    }

    pub(super) fn address(&mut self, place: &'p Place) -> Value {
        let mut address = match place.storage {
            Storage::Global(global) => self.f.global(GlobalId::new(global)),
            Storage::Local(local) => self.locals[local],
        };
        self.f.current_line = place.line;
        let mut early = self.evaluate_early(place.subscripts.iter().map(|(subscript, _)| subscript));
        for (subscript, stride) in &place.subscripts {
            let subscript = self.next_operand(subscript, &mut early);
            self.f.current_line = place.line;
            address = self.index(address, subscript, *stride);
        }
        address
    }

    fn read(&mut self, place: &'p Place) -> Value {
        if let Some(local) = self.ssa_local(place) {
            return self.locals[local];
        }
        let address = self.address(place);
        let value = self.load(place.element, address);
        self.name_contents(value, place);
        value
    }

    pub(super) fn assign(&mut self, place: &'p Place, value: &'p Expr) {
        if let Some(local) = self.ssa_local(place) {
            self.locals[local] = self.value(value);
            self.name(self.locals[local], place.storage);
        } else {
            let mut early = self.evaluate_early(std::iter::once(value));
            let (address, value) = (self.address(place), self.next_operand(value, &mut early));
            self.f.current_line = place.line;
            self.forget_zero(address);
            self.store(value, address);
            if self.scalars == Scalars::InValues {
                self.name_contents(value, place);
            }
        }
    }

    /// `destination` is where a function that returns a tensor is to put it.
    pub(super) fn call(&mut self, call: &'p Call, result: Type, destination: Option<Value>) -> Value {
        let (mut arguments, mut temporaries) = (Vec::with_capacity(call.arguments.len()), Vec::new());
        let count = call.arguments.len();
        for turn in 0..count {
            arguments.push(match &call.arguments[if self.is_reversed { count - 1 - turn } else { turn }] {
                Argument::Scalar(value) => self.value(value),
                Argument::Address(place) => self.address(place),
                Argument::String(bytes) => self.f.leaf(Op::String(self.module.add_string(bytes.clone())), Type::Ptr),
                Argument::Tensor(tensor) => {
                    let temporary = self.tensor_in_temporary(tensor);
                    temporaries.push(temporary);
                    temporary.address
                }
            });
        }
        if self.is_reversed {
            arguments.reverse();
        }
        arguments.extend(destination);
        self.size.add_operands(arguments.len());
        let callee = match call.callee {
            Callee::Function(function) => sysyc_ir::Callee::Func(FuncId::new(function)),
            Callee::Library(library) => sysyc_ir::Callee::Lib(library),
        };
        self.f.current_line = call.line;
        let value = self.builder().call(callee, result, &arguments);
        temporaries.into_iter().for_each(|temporary| self.release(temporary));
        value
    }
}
