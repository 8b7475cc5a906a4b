//! What each instruction becomes, with the guards that keep its meaning.

use sysyc_ir::{Callee, Cond, FCond, LANES, Lib, Op, Reduction, Type, Value};

use crate::data::words_in;
use crate::function::Printer;
use crate::syntax::{array_type, constant, type_name, vector};

fn int_predicate(cond: Cond) -> String {
    let is_signed = !cond.is_unsigned() && !matches!(cond, Cond::Eq | Cond::Ne);
    format!("icmp {}{}", if is_signed { "s" } else { "" }, cond.name())
}

/// Only `ne` holds of a NaN, so it alone is unordered.
fn float_predicate(cond: FCond) -> String {
    format!("fcmp {}{}", if cond == FCond::Ne { "u" } else { "o" }, cond.name())
}

impl Printer<'_> {
    pub fn instruction(&mut self, inst: Value) {
        let (op, ty, args) = (self.f.op(inst), self.f.ty(inst), self.f.args(inst));
        let (own_type, operands) = (type_name(ty), self.typed_list(args));
        let text = match op {
            Op::Add => self.binary("add", args),
            Op::Sub => self.binary("sub", args),
            Op::Mul => self.binary("mul", args),
            Op::And => self.binary("and", args),
            Op::Or => self.binary("or", args),
            Op::Xor => self.binary("xor", args),
            Op::FAdd => self.binary("fadd", args),
            Op::FSub => self.binary("fsub", args),
            Op::FMul => self.binary("fmul", args),
            Op::FDiv => self.binary("fdiv", args),
            Op::FNeg => format!("fneg {operands}"),
            Op::FAbs => self.intrinsic("fabs", ty, args),
            Op::Div => self.division("sdiv", args),
            Op::Rem => self.division("srem", args),
            Op::MulHi => self.high_product("sext", args),
            Op::UMulHi => self.high_product("zext", args),
            Op::Shl => self.shift("shl", args),
            Op::LShr => self.shift("lshr", args),
            Op::AShr => self.shift("ashr", args),
            Op::Min => self.intrinsic("smin", ty, args),
            Op::Max => self.intrinsic("smax", ty, args),
            Op::PopCount => self.intrinsic("ctpop", ty, args),
            Op::Abs => self.total_intrinsic("abs", args[0]),
            Op::Clz => self.total_intrinsic("ctlz", args[0]),
            Op::Cmp(cond) => self.comparison(&int_predicate(cond), args),
            Op::FCmp(cond) => self.comparison(&float_predicate(cond), args),
            // A mask may come from narrower lanes.
            Op::Select if ty == Type::V4I32 => {
                let (mask, [x, y]) = (self.operand(args[0]), [args[1], args[2]].map(|arg| self.operand(arg)));
                let differences = self.helper("differences", &format!("xor {own_type} {x}, {y}"));
                let taken = self.helper("taken", &format!("and {own_type} {differences}, {mask}"));
                format!("xor {own_type} {taken}, {y}")
            }
            Op::Packed(how, lane) => self.packed(how, lane, args),
            Op::Select if ty.is_vector() => {
                let lanes = self.helper("lanes", &format!("icmp slt {}, zeroinitializer", self.typed(args[0])));
                format!("select <{LANES} x i1> {lanes}, {}", self.typed_list(&args[1..]))
            }
            Op::Select => format!("select {operands}"),
            Op::SExt => format!("sext {operands} to {own_type}"),
            Op::ZExt => format!("zext {operands} to {own_type}"),
            Op::Trunc => format!("trunc {operands} to {own_type}"),
            Op::IntToFloat => format!("sitofp {operands} to {own_type}"),
            Op::FloatToInt => self.intrinsic(&format!("fptosi.sat.{}", ty.name()), ty, args),
            Op::Bitcast if self.f.ty(args[0]) == Type::Ptr => format!("ptrtoint {operands} to {own_type}"),
            Op::Bitcast => format!("bitcast {operands} to {own_type}"),
            Op::Splat => {
                let first = self.helper("first", &format!("insertelement {own_type} poison, {operands}, i32 0"));
                format!("shufflevector {own_type} {first}, {own_type} poison, <{LANES} x i32> zeroinitializer")
            }
            // Its users spell it out as a constant.
            Op::Iota => return,
            Op::Extract(lane) => format!("extractelement {operands}, i32 {lane}"),
            Op::Insert(lane) => format!("insertelement {operands}, i32 {lane}"),
            Op::Shuffle(picks) => {
                format!("shufflevector {operands}, <{LANES} x i32> {}", vector(Type::I32, picks.map(i64::from)))
            }
            Op::Reduce(Reduction::Add) => self.intrinsic("vector.reduce.add", ty, args),
            Op::Reduce(Reduction::Min) => self.intrinsic("vector.reduce.smin", ty, args),
            Op::Reduce(Reduction::Max) => self.intrinsic("vector.reduce.smax", ty, args),
            Op::Index(stride) => format!("getelementptr {}, {operands}", self.stepped_over(args[0], stride)),
            Op::PtrAdd => format!("getelementptr i8, {operands}"),
            Op::Load if self.may_be_unset(args[0]) => {
                let loaded = self.helper("maybe_unset", &format!("load {own_type}, {operands}, align 4"));
                format!("freeze {own_type} {loaded}")
            }
            Op::Load => format!("load {own_type}, {operands}, align 4"),
            Op::Store => format!("store {operands}, align 4"),
            Op::Call(Callee::Func(id)) => format!("call {own_type} {}({operands})", self.symbols.functions[id.index()]),
            Op::Call(Callee::Fork(id)) => {
                format!("call void {}({operands}) ; a second core could run this", self.symbols.functions[id.index()])
            }
            Op::Call(Callee::Lib(lib)) => match lib {
                Lib::StartWorker | Lib::Join | Lib::Undefine | Lib::Own | Lib::Prefetch | Lib::Touch => return,
                Lib::WorkerIsFree => "add i32 0, 0 ; there is no second core".into(),
                Lib::Memset => self.memset(args),
                Lib::Memcpy => {
                    self.support.declare("void", "llvm.memcpy.p0.p0.i64", &["ptr", "ptr", "i64", "i1"]);
                    format!("call void @llvm.memcpy.p0.p0.i64({operands}, i1 false)")
                }
                Lib::PutF => self.putf(args),
                Lib::GetInt | Lib::GetCh | Lib::GetFloat | Lib::GetArray | Lib::GetFArray => self.c_call(lib, args),
                Lib::PutInt | Lib::PutCh | Lib::PutFloat | Lib::PutArray | Lib::PutFArray => self.c_call(lib, args),
                Lib::StartTime | Lib::StopTime | Lib::Malloc | Lib::Free => self.c_call(lib, args),
                _ => self.narrow_access(lib.narrow_access().expect("all else is listed above"), args),
            },
            Op::Const(_) | Op::Param(_) | Op::Global(_) | Op::Slot(_) | Op::String(_) | Op::Unset => {
                unreachable!("a leaf is in no block")
            }
            Op::Phi | Op::Jump | Op::Branch | Op::Switch(_) | Op::Return => unreachable!("not in a block's body"),
        };
        self.finish(inst, &text);
    }

    fn binary(&self, operation: &str, args: &[Value]) -> String {
        format!("{operation} {}, {}", self.typed(args[0]), self.operand(args[1]))
    }

    fn division(&mut self, operation: &str, args: &[Value]) -> String {
        if self.f.as_const(args[1]).is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return self.binary(operation, args);
        }
        let ty = self.f.ty(args[0]);
        let function = self.support.guarded_division(operation, ty);
        format!("call {} {function}({})", type_name(ty), self.typed_list(args))
    }

    fn high_product(&mut self, extension: &str, args: &[Value]) -> String {
        let ty = self.f.ty(args[0]);
        let (wide, half) = match ty.is_vector() {
            true => (format!("<{LANES} x i64>"), vector(Type::I64, [32; LANES])),
            false => (format!("i{}", 2 * ty.bits()), ty.bits().to_string()),
        };
        let left = self.helper("wide", &format!("{extension} {} to {wide}", self.typed(args[0])));
        let right = self.helper("wide", &format!("{extension} {} to {wide}", self.typed(args[1])));
        let product = self.helper("product", &format!("mul {wide} {left}, {right}"));
        let high = self.helper("high", &format!("lshr {wide} {product}, {half}"));
        format!("trunc {wide} {high} to {}", type_name(ty))
    }

    fn shift(&mut self, operation: &str, args: &[Value]) -> String {
        let ty = self.f.ty(args[0]);
        let mask = i64::from(ty.bits() - 1);
        let amount = match self.f.as_const(args[1]) {
            Some(amount) => constant(ty, amount & mask),
            None => self.helper("amount", &format!("and {}, {}", self.typed(args[1]), constant(ty, mask))),
        };
        format!("{operation} {}, {amount}", self.typed(args[0]))
    }

    /// Our comparison of vectors gives a mask.
    fn comparison(&mut self, predicate: &str, args: &[Value]) -> String {
        let test = self.binary(predicate, args);
        if !self.f.ty(args[0]).is_vector() {
            return test;
        }
        format!("sext <{LANES} x i1> {} to {}", self.helper("lanes", &test), type_name(Type::V4I32))
    }

    /// Its full name ends with the type of its first operand.
    fn intrinsic(&mut self, name: &str, result: Type, args: &[Value]) -> String {
        let name = format!("llvm.{name}.{}", self.f.ty(args[0]).name());
        let parameters: Vec<&str> = args.iter().map(|&arg| type_name(self.f.ty(arg))).collect();
        self.support.declare(type_name(result), &name, &parameters);
        format!("call {} @{name}({})", type_name(result), self.typed_list(args))
    }

    /// For an intrinsic whose last operand says that its awkward input, the least int or zero, is not poison.
    fn total_intrinsic(&mut self, name: &str, arg: Value) -> String {
        let (name, ty) = (format!("llvm.{name}.{}", self.f.ty(arg).name()), type_name(self.f.ty(arg)));
        self.support.declare(ty, &name, &[ty, "i1"]);
        format!("call {ty} @{name}({}, i1 false)", self.typed(arg))
    }

    /// A type of `bytes` bytes for a subscript to step over: a row of the source's array, if one has that size.
    fn stepped_over(&self, pointer: Value, bytes: u32) -> String {
        let (element, shape) = self.variable(pointer).map_or((Type::I32, &[][..]), |it| (it.element, &it.shape[..]));
        let mut rows = (1..=shape.len()).rev().map(|first| &shape[first..]);
        match rows.find(|row| u64::from(words_in(row)) * 4 == u64::from(bytes)) {
            Some(row) => array_type(element, row),
            None if bytes == 4 => type_name(element).to_owned(),
            None => format!("[{bytes} x i8]"),
        }
    }

    fn memset(&mut self, args: &[Value]) -> String {
        let byte = match self.f.as_const(args[1]) {
            Some(byte) => (byte as i8).to_string(),
            None => self.helper("byte", &format!("trunc {} to i8", self.typed(args[1]))),
        };
        self.support.declare("void", "llvm.memset.p0.i64", &["ptr", "i8", "i64", "i1"]);
        format!("call void @llvm.memset.p0.i64({}, i8 {byte}, {}, i1 false)", self.typed(args[0]), self.typed(args[2]))
    }

    /// C passes a float to a variadic function as a double.
    fn putf(&mut self, args: &[Value]) -> String {
        let promote = |&arg: &Value| match self.f.ty(arg) {
            Type::F32 => format!("double {}", self.helper("double", &format!("fpext {} to double", self.typed(arg)))),
            _ => self.typed(arg),
        };
        let operands: Vec<String> = args.iter().map(promote).collect();
        self.support.declare("void", Lib::PutF.name(), &["ptr", "..."]);
        format!("call void (ptr, ...) @{}({})", Lib::PutF.name(), operands.join(", "))
    }

    /// RISC-V's convention has the caller widen an int by its sign, and C's callee relies on it.
    fn c_call(&mut self, lib: Lib, args: &[Value]) -> String {
        let (parameters, result) = lib.signature();
        let parameter = |&ty: &Type| if ty == Type::I32 { "i32 signext" } else { type_name(ty) };
        self.support.declare(type_name(result), lib.name(), &parameters.iter().map(parameter).collect::<Vec<_>>());
        format!("call {} @{}({})", type_name(result), lib.name(), self.typed_list(args))
    }
}
