//! Types and operations. What each operation computes is defined once, in `eval`, and the rest in `properties`.

use crate::{FuncId, GlobalId, SlotId, StringId, SwitchId};

/// Elements in a vector.
pub const LANES: usize = 4;

/// What the two-core runtime hands over in registers.
pub const MAX_FORK_ARGS: usize = 8;

/// Declares an enum whose variants each have a name in the text form.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $enum { $($(#[$variant_doc])* $variant,)* }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }
    };
}

named! {
    Type {
        Void = "void",
        I1 = "i1",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        Ptr = "ptr",
        /// Also the type of a mask, whose lanes are 0 or -1.
        V4I32 = "v4i32",
        V4F32 = "v4f32",
    }
}

impl Type {
    pub fn is_vector(self) -> bool {
        matches!(self, Type::V4I32 | Type::V4F32)
    }

    pub fn is_float(self) -> bool {
        self.element() == Type::F32
    }

    pub fn is_int(self) -> bool {
        matches!(self.element(), Type::I1 | Type::I32 | Type::I64)
    }

    /// The type of one lane; a scalar is its own element.
    pub fn element(self) -> Type {
        match self {
            Type::V4I32 => Type::I32,
            Type::V4F32 => Type::F32,
            scalar => scalar,
        }
    }

    pub fn vector(self) -> Option<Type> {
        match self {
            Type::I32 => Some(Type::V4I32),
            Type::F32 => Some(Type::V4F32),
            _ => None,
        }
    }

    /// What comparing two values of this type gives.
    pub fn condition(self) -> Type {
        if self.is_vector() { Type::V4I32 } else { Type::I1 }
    }

    /// The width of one element.
    pub fn bits(self) -> u32 {
        match self.element() {
            Type::I1 => 1,
            other => 8 * other.bytes(),
        }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::I1 | Type::I32 | Type::F32 => 4,
            Type::I64 | Type::Ptr => 8,
            Type::V4I32 | Type::V4F32 => 16,
        }
    }

    /// The one representation of an element in an `i64`: ints sign-extended, `i1` and float bits zero-extended.
    pub fn normalize(self, bits: i64) -> i64 {
        match self.element() {
            Type::I1 => bits & 1,
            Type::I32 => i64::from(bits as i32),
            Type::F32 => i64::from(bits as u32),
            _ => bits,
        }
    }
}

named! {
    /// A comparison of ints or pointers.
    Cond {
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge",
        ULt = "ult", ULe = "ule", UGt = "ugt", UGe = "uge",
    }
}

impl Cond {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self) -> Cond {
        use Cond::*;
        [Ne, Eq, Ge, Gt, Le, Lt, UGe, UGt, ULe, ULt][self as usize]
    }

    /// The same condition with the operands exchanged.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        [Eq, Ne, Gt, Ge, Lt, Le, UGt, UGe, ULt, ULe][self as usize]
    }

    pub fn is_unsigned(self) -> bool {
        self >= Cond::ULt
    }
}

named! {
    /// A comparison of floats. With a NaN, only `Ne` holds.
    FCond { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
}

impl FCond {
    pub fn swapped(self) -> FCond {
        use FCond::*;
        [Eq, Ne, Gt, Ge, Lt, Le][self as usize]
    }
}

named! {
    /// How the lanes of an int vector are combined.
    Reduction { Add = "add", Min = "min", Max = "max", }
}

impl Reduction {
    pub fn op(self) -> Op {
        match self {
            Reduction::Add => Op::Add,
            Reduction::Min => Op::Min,
            Reduction::Max => Op::Max,
        }
    }
}

named! {
    /// An operation on the bytes or the halfwords of two vectors, which it takes for signed.
    Packed {
        Add = "add", Sub = "sub", Mul = "mul", Min = "min", Max = "max",
        /// A mask, as is `Gt`.
        Eq = "eq",
        Gt = "gt",
        /// To the left, or arithmetically to the right if the amount is negative. Its size must be below the lane's bits.
        Shift = "shift",
        /// The even lanes of the first vector and then of the second: the low halves of lanes that are twice as wide.
        Narrow = "narrow",
    }
}

named! {
    /// The bits of a packed lane.
    LaneBits { Byte = "8", Halfword = "16", }
}

impl LaneBits {
    pub fn bits(self) -> u32 {
        if self == LaneBits::Byte { 8 } else { 16 }
    }

    pub fn lanes(self) -> usize {
        32 * LANES / self.bits() as usize
    }
}

named! {
    /// A function from outside the program. Up to `Free`, its name is its symbol.
    Lib {
        GetInt = "getint",
        GetCh = "getch",
        GetFloat = "getfloat",
        GetArray = "getarray",
        GetFArray = "getfarray",
        PutInt = "putint",
        PutCh = "putch",
        PutFloat = "putfloat",
        PutArray = "putarray",
        PutFArray = "putfarray",
        /// Variadic after the format: the back end widens `f32` arguments to doubles.
        PutF = "putf",
        StartTime = "_sysy_starttime",
        StopTime = "_sysy_stoptime",
        /// `(destination, byte, length in bytes)`, over whole words.
        Memset = "memset",
        /// `(destination, source, length in bytes)`, over whole words that do not overlap.
        Memcpy = "memcpy",
        Malloc = "malloc",
        Free = "free",
        /// Starts the second core's thread, unless it is running. Until then, a fork runs its function at once.
        StartWorker = "start_worker",
        /// Waits for the last `Callee::Fork`.
        Join = "join",
        /// 1 if a fork is likely to get the second core now, or else 0. A program must do the same for any answer.
        WorkerIsFree = "worker_is_free",
        /// Marks the whole object as holding no value yet. Only the checking interpreter cares; it emits no code.
        Undefine = "undefine",
        /// `(array, from, to, stride, offset, period)`: a promise that, until the join, the other core changes no word
        /// of the array from `from * stride + offset` up to `to * stride + offset`, in true integers, nor any that
        /// lies a multiple of `period` from those. It emits no code.
        Own = "own",
        /// `(pointer)`: asks the cache for a line. It reads nothing, so any address will do. From here on, each of
        /// these functions becomes an instruction or two, and no call.
        Prefetch = "prefetch",
        /// `(pointer)`: loads a byte and ignores it, which serves a core that has no prefetch.
        Touch = "touch",
        /// `(pointer)`: loads one element, or a vector's worth, from an array of bytes or halfwords. See `Narrow`.
        LoadU8 = "load_u8",
        LoadI8 = "load_i8",
        LoadU16 = "load_u16",
        LoadI16 = "load_i16",
        LoadU8x4 = "load_u8x4",
        LoadI8x4 = "load_i8x4",
        LoadU16x4 = "load_u16x4",
        LoadI16x4 = "load_i16x4",
        /// Eight bytes into halfword lanes, and sixteen as they are. See `Packed`.
        LoadU8x8 = "load_u8x8",
        LoadI8x8 = "load_i8x8",
        Load8x16 = "load_8x16",
        /// `(value, pointer)`: stores the low bits of each lane.
        Store8 = "store_8",
        Store16 = "store_16",
        Store8x4 = "store_8x4",
        Store16x4 = "store_16x4",
        Store8x8 = "store_8x8",
        Store8x16 = "store_8x16",
    }
}

impl Lib {
    /// The fixed parameters and the result.
    pub fn signature(self) -> (&'static [Type], Type) {
        use Type::*;
        match self {
            Lib::GetInt | Lib::GetCh | Lib::WorkerIsFree => (&[], I32),
            Lib::StartWorker | Lib::Join => (&[], Void),
            Lib::GetFloat => (&[], F32),
            Lib::GetArray | Lib::GetFArray => (&[Ptr], I32),
            Lib::PutInt | Lib::PutCh | Lib::StartTime | Lib::StopTime => (&[I32], Void),
            Lib::PutFloat => (&[F32], Void),
            Lib::PutArray | Lib::PutFArray => (&[I32, Ptr], Void),
            Lib::PutF | Lib::Free | Lib::Undefine | Lib::Prefetch | Lib::Touch => (&[Ptr], Void),
            Lib::LoadU8 | Lib::LoadI8 | Lib::LoadU16 | Lib::LoadI16 => (&[Ptr], I32),
            Lib::LoadU8x4 | Lib::LoadI8x4 | Lib::LoadU16x4 | Lib::LoadI16x4 => (&[Ptr], V4I32),
            Lib::LoadU8x8 | Lib::LoadI8x8 | Lib::Load8x16 => (&[Ptr], V4I32),
            Lib::Store8 | Lib::Store16 => (&[I32, Ptr], Void),
            Lib::Store8x4 | Lib::Store16x4 | Lib::Store8x8 | Lib::Store8x16 => (&[V4I32, Ptr], Void),
            Lib::Memset => (&[Ptr, I32, I64], Void),
            Lib::Memcpy => (&[Ptr, Ptr, I64], Void),
            Lib::Malloc => (&[I64], Ptr),
            Lib::Own => (&[Ptr, I32, I32, I32, I32, I32], Void),
        }
    }

    /// Input, output or a timer: something that the outside world sees.
    pub fn is_io(self) -> bool {
        self <= Lib::StopTime
    }

    /// An access that the back end selects in place. Passes take it for a call, and so need not know it.
    pub fn is_intrinsic(self) -> bool {
        self >= Lib::Prefetch
    }

    /// Part of the two-core runtime.
    pub fn is_threading(self) -> bool {
        matches!(self, Lib::StartWorker | Lib::Join | Lib::WorkerIsFree)
    }

    pub fn is_timer(self) -> bool {
        matches!(self, Lib::StartTime | Lib::StopTime)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Callee {
    Func(FuncId),
    Lib(Lib),
    /// Starts the function on the second core, or runs it at once; `Lib::Join` follows before the next fork. The
    /// function takes up to `MAX_FORK_ARGS` pointers, and has no result.
    Fork(FuncId),
}

impl Callee {
    pub fn function(self) -> Option<FuncId> {
        match self {
            Callee::Func(id) | Callee::Fork(id) => Some(id),
            Callee::Lib(_) => None,
        }
    }
}

/// Arithmetic works on scalars, and lane by lane on vectors. Ints wrap, and nothing but a memory access can trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    /// Normalized bits (see `Type::normalize`); a vector holds them in every lane.
    Const(i64),
    Param(u32),
    Global(GlobalId),
    Slot(SlotId),
    /// The address of a `putf` format.
    String(StringId),
    /// Stands in a phi for the value of a new edge, until that is set.
    Unset,

    /// Operand `k` arrives from the block's predecessor `k`.
    Phi,
    Add,
    Sub,
    Mul,
    /// Scalars only, as is `Rem`. Dividing by zero gives an unspecified value.
    Div,
    Rem,
    /// The upper half of the double-width signed product.
    MulHi,
    /// The upper half of the double-width unsigned product.
    UMulHi,
    And,
    Or,
    Xor,
    /// Scalar shifts take their amount modulo the width; a vector's amount must be below it.
    Shl,
    LShr,
    AShr,
    Min,
    Max,
    Abs,
    PopCount,
    /// Leading zero bits; the width for zero.
    Clz,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
    FAbs,
    Cmp(Cond),
    FCmp(FCond),
    /// `(condition, if true, if false)`. Vectors are selected by a mask.
    Select,
    /// `i32` to `i64`.
    SExt,
    /// `i1` to `i32`, or `i32` to `i64`.
    ZExt,
    /// `i64` to `i32`.
    Trunc,
    IntToFloat,
    /// Truncates; out of range, the value is unspecified.
    FloatToInt,
    /// The same bits: `i32` and `f32`, the two vector types, or `ptr` to `i64`.
    Bitcast,

    Splat,
    /// The vector 0, 1, 2, 3.
    Iota,
    Extract(u8),
    /// `(vector, element)`.
    Insert(u8),
    /// Picks each lane from the eight lanes of two vectors.
    Shuffle([u8; LANES]),
    Reduce(Reduction),
    Packed(Packed, LaneBits),

    /// `(pointer, i32 subscript)`: the pointer plus the subscript times this stride in bytes.
    Index(u32),
    /// `(pointer, i64 bytes)`.
    PtrAdd,
    /// `(pointer)`, aligned to four bytes. Pointers themselves are never loaded or stored.
    Load,
    /// `(value, pointer)`.
    Store,
    Call(Callee),

    Jump,
    /// `(i1)`: to the first successor if true, else to the second.
    Branch,
    /// `(i32)`, which must be an index into the jump table.
    Switch(SwitchId),
    Return,
}
