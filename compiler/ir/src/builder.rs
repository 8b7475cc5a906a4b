//! Writes instructions at one place, working out their types. An operation on constants gives a constant.

use crate::{Block, Callee, Cond, Function, Lib, Op, Type, Value, eval};

#[derive(Clone, Copy)]
enum Place {
    Before(Value),
    End(Block),
}

pub struct Builder<'a> {
    pub f: &'a mut Function,
    place: Place,
}

macro_rules! binary_shorthands {
    ($($name:ident, $with_const:ident => $op:ident;)*) => {$(
        pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(Op::$op, left, right)
        }

        pub fn $with_const(&mut self, left: Value, right: i64) -> Value {
            self.binary_const(Op::$op, left, right)
        }
    )*};
}

impl<'a> Builder<'a> {
    /// Writes ahead of an instruction, with its source line.
    pub fn before(f: &'a mut Function, inst: Value) -> Self {
        Builder { f, place: Place::Before(inst) }
    }

    /// Writes at the end of a block. If that is terminated, this is `before` its terminator; if not, instructions
    /// get the function's `current_line`.
    pub fn at_end(f: &'a mut Function, block: Block) -> Self {
        let place = if f.is_terminated(block) { Place::Before(f.terminator(block)) } else { Place::End(block) };
        Builder { f, place }
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if let Some(folded) = self.fold(op, ty, args) {
            return folded;
        }
        match self.place {
            Place::Before(next) => self.f.insert_before(next, op, ty, args),
            Place::End(block) => self.f.append(block, op, ty, args),
        }
    }

    /// The constant that the operation gives, if its operands are constants.
    pub fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        if !op.is_pure() || ty == Type::Ptr {
            return None;
        }
        let mut operands = [0; 3];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            *operand = self.f.as_const(arg)?;
        }
        Some(self.f.constant(ty, eval::element(op, ty, operands)?))
    }

    /// An operation whose result has the type of its operand.
    pub fn unary(&mut self, op: Op, operand: Value) -> Value {
        self.emit(op, self.f.ty(operand), &[operand])
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.emit(op, self.f.ty(left), &[left, right])
    }

    /// Adding zero, multiplying by one and the like give `left` itself.
    pub fn binary_const(&mut self, op: Op, left: Value, right: i64) -> Value {
        match (op, right) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0) | (Op::Mul | Op::Div, 1) => left,
            _ => {
                let right = self.f.constant(self.f.ty(left), right);
                self.binary(op, left, right)
            }
        }
    }

    binary_shorthands! {
        add, add_const => Add;
        sub, sub_const => Sub;
        mul, mul_const => Mul;
        and, and_const => And;
        or, or_const => Or;
        xor, xor_const => Xor;
        shl, shl_const => Shl;
        lshr, lshr_const => LShr;
        ashr, ashr_const => AShr;
    }

    pub fn neg(&mut self, operand: Value) -> Value {
        let zero = self.f.constant(self.f.ty(operand), 0);
        self.sub(zero, operand)
    }

    /// Flips every bit, so it also negates an `i1` or a mask.
    pub fn not(&mut self, operand: Value) -> Value {
        self.xor_const(operand, -1)
    }

    pub fn cmp(&mut self, cond: Cond, left: Value, right: Value) -> Value {
        self.emit(Op::Cmp(cond), self.f.ty(left).condition(), &[left, right])
    }

    pub fn cmp_const(&mut self, cond: Cond, left: Value, right: i64) -> Value {
        let right = self.f.constant(self.f.ty(left), right);
        self.cmp(cond, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.f.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn sext(&mut self, operand: Value) -> Value {
        self.emit(Op::SExt, Type::I64, &[operand])
    }

    /// Widens an `i1` to `i32`, or an `i32` to `i64`.
    pub fn zext(&mut self, operand: Value) -> Value {
        let wider = if self.f.ty(operand) == Type::I1 { Type::I32 } else { Type::I64 };
        self.emit(Op::ZExt, wider, &[operand])
    }

    pub fn trunc(&mut self, operand: Value) -> Value {
        self.emit(Op::Trunc, Type::I32, &[operand])
    }

    pub fn index(&mut self, pointer: Value, subscript: Value, stride: u32) -> Value {
        self.binary(Op::Index(stride), pointer, subscript)
    }

    /// The pointer moved by a number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.f.constant(Type::I64, bytes);
        self.binary(Op::PtrAdd, pointer, bytes)
    }

    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.emit(Op::Load, ty, &[pointer])
    }

    pub fn store(&mut self, value: Value, pointer: Value) -> Value {
        self.emit(Op::Store, Type::Void, &[value, pointer])
    }

    pub fn call(&mut self, callee: Callee, ty: Type, args: &[Value]) -> Value {
        self.emit(Op::Call(callee), ty, args)
    }

    pub fn call_lib(&mut self, lib: Lib, args: &[Value]) -> Value {
        self.call(Callee::Lib(lib), lib.signature().1, args)
    }
}
