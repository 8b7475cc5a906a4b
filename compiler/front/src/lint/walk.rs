//! Walks a function in the order in which it runs, and tells a listener what happens.
//!
//! Code after a jump, or under a constant condition that fails, is left out.

use crate::typed::{
    Argument, Call, Callee, Expr, ExprKind, Function, If, Place, Statement, StatementKind, Tensor, TensorKind,
    TensorStep,
};

#[derive(Clone, Copy)]
pub(super) enum Event<'p> {
    /// A statement or a condition starts, on this line.
    Statement(u32),
    Declare(usize),
    /// A local array gets its list.
    Initialize(usize),
    Access(&'p Place, Access),
    /// A call that gives a value, after its arguments.
    CallForValue,
    Enter(Region),
    Leave(Region),
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
    /// The address goes to the parameter at this position.
    Pass(Callee, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Region {
    /// A whole `if`, with its `else`.
    Choice,
    /// One body of an `if`. No other of the same choice runs with it.
    Arm,
    /// What `&&`, `||` or an earlier arm's condition may skip.
    Optional,
    /// A loop's condition and body.
    Loop,
}

pub(super) fn walk<'p>(function: &'p Function, listener: &mut dyn FnMut(Event<'p>)) {
    Walker { tell: listener }.statements(&function.body);
}

fn truth(condition: &Expr) -> Option<bool> {
    condition.as_constant().map(|number| number.is_true())
}

/// Whether the condition is false whatever its variables hold, as `x && 0` is.
fn never_holds(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::All(operands) => operands.iter().any(never_holds),
        _ => truth(condition) == Some(false),
    }
}

/// Whether the condition is true whatever its variables hold, as `x || 1` is.
fn always_holds(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Any(operands) => operands.iter().any(always_holds),
        _ => truth(condition) == Some(true),
    }
}

struct Walker<'l, 'p> {
    tell: &'l mut dyn FnMut(Event<'p>),
}

impl<'p> Walker<'_, 'p> {
    /// Says whether control can run past the last statement.
    fn statements(&mut self, statements: &'p [Statement]) -> bool {
        statements.iter().all(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'p Statement) -> bool {
        (self.tell)(Event::Statement(statement.line));
        match &statement.kind {
            StatementKind::Declare(local) => (self.tell)(Event::Declare(*local)),
            StatementKind::Initialize(local, elements) => {
                (self.tell)(Event::Initialize(*local));
                elements.iter().for_each(|(_, value)| self.expression(value));
            }
            StatementKind::Assign(place, value) => {
                self.subscripts(place);
                self.expression(value);
                (self.tell)(Event::Access(place, Access::Write));
            }
            StatementKind::AssignTensor(place, tensor) => {
                self.subscripts(place);
                self.tensor(tensor);
                (self.tell)(Event::Access(place, Access::Write));
            }
            StatementKind::Evaluate(value) => self.expression(value),
            StatementKind::EvaluateTensor(tensor) => match &tensor.kind {
                TensorKind::View(place) => self.subscripts(place),
                _ => self.tensor(tensor),
            },
            StatementKind::Call(call) => self.arguments(call),
            StatementKind::If(choice) => return self.choice(choice),
            StatementKind::While(it) => {
                (self.tell)(Event::Enter(Region::Loop));
                (self.tell)(Event::Statement(it.guarded.line));
                self.expression(&it.guarded.condition);
                if !never_holds(&it.guarded.condition) {
                    self.statements(&it.guarded.body);
                }
                (self.tell)(Event::Leave(Region::Loop));
                return it.has_break || !always_holds(&it.guarded.condition);
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => return false,
            StatementKind::Return(Some(value)) => {
                self.expression(value);
                return false;
            }
            StatementKind::ReturnTensor(tensor) => {
                self.tensor(tensor);
                return false;
            }
        }
        true
    }

    fn choice(&mut self, choice: &'p If) -> bool {
        (self.tell)(Event::Enter(Region::Choice));
        let (mut completes, mut reaches_else) = (false, true);
        for (position, arm) in choice.arms.iter().enumerate() {
            (self.tell)(Event::Statement(arm.line));
            if position == 0 {
                self.expression(&arm.condition);
            } else {
                self.within(Region::Optional, |this| this.expression(&arm.condition));
            }
            if !never_holds(&arm.condition) {
                completes |= self.within(Region::Arm, |this| this.statements(&arm.body));
            }
            if always_holds(&arm.condition) {
                reaches_else = false;
                break;
            }
        }
        if reaches_else {
            completes |= self.within(Region::Arm, |this| this.statements(&choice.otherwise));
        }
        (self.tell)(Event::Leave(Region::Choice));
        completes
    }

    fn within<T>(&mut self, region: Region, walk: impl FnOnce(&mut Self) -> T) -> T {
        (self.tell)(Event::Enter(region));
        let result = walk(self);
        (self.tell)(Event::Leave(region));
        result
    }

    fn expression(&mut self, expression: &'p Expr) {
        match &expression.kind {
            ExprKind::Constant(_) => {}
            ExprKind::Read(place) => self.access(place, Access::Read),
            ExprKind::Call(call) => self.call_for_value(call),
            ExprKind::Chain(first, steps) => {
                self.expression(first);
                steps.iter().filter_map(|(step, _)| step.operand()).for_each(|right| self.expression(right));
            }
            ExprKind::All(operands) => self.logic(operands, false),
            ExprKind::Any(operands) => self.logic(operands, true),
        }
    }

    /// An operand with the `decisive` truth value ends the evaluation.
    fn logic(&mut self, operands: &'p [Expr], decisive: bool) {
        self.expression(&operands[0]);
        let reached = operands[1..].iter().take_while(|operand| truth(operand) != Some(decisive));
        self.within(Region::Optional, |this| reached.for_each(|operand| this.expression(operand)));
    }

    fn tensor(&mut self, tensor: &'p Tensor) {
        match &tensor.kind {
            TensorKind::Fill(scalar) => self.expression(scalar),
            TensorKind::View(place) => self.access(place, Access::Read),
            TensorKind::Call(call) => self.call_for_value(call),
            TensorKind::Chain(first, steps) => {
                self.tensor(first);
                for step in steps {
                    if let TensorStep::Elementwise(_, right) | TensorStep::Product(_, right) = step {
                        self.tensor(right);
                    }
                }
            }
        }
    }

    fn call_for_value(&mut self, call: &'p Call) {
        self.arguments(call);
        (self.tell)(Event::CallForValue);
    }

    fn arguments(&mut self, call: &'p Call) {
        for (position, argument) in call.arguments.iter().enumerate() {
            match argument {
                Argument::Scalar(value) => self.expression(value),
                Argument::Address(place) => self.access(place, Access::Pass(call.callee, position)),
                Argument::Tensor(tensor) => self.tensor(tensor),
                Argument::String(_) => {}
            }
        }
    }

    fn access(&mut self, place: &'p Place, access: Access) {
        self.subscripts(place);
        (self.tell)(Event::Access(place, access));
    }

    fn subscripts(&mut self, place: &'p Place) {
        place.subscripts.iter().for_each(|(subscript, _)| self.expression(subscript));
    }
}
