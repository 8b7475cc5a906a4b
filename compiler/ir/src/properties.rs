//! What is known about each operation, in one table, as in QBE. What it computes is in `eval`, and what it costs comes
//! from the target's model, through `Machine::cost`.

use crate::Op;
use crate::Type::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Belongs to no block, and is available everywhere.
    Leaf,
    Phi,
    /// Depends on its operands alone, and may run anywhere that they are available.
    Pure,
    /// Touches memory or the outside world, so its place matters.
    Ordered,
    Terminator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// So many operands, which have the type of the result. That is one of these.
    Alike(usize, &'static [Type]),
    /// One operand. Its type and the result's are one of these pairs.
    Converts(&'static [(Type, Type)]),
    /// The verifier has a rule of its own for it.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Laws {
    None,
    Commutative,
    /// Commutative too. The `i32` is the identity.
    Associative(i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Properties {
    /// In the text form, where a payload follows after a dot.
    pub name: &'static str,
    pub role: Role,
    pub typing: Typing,
    pub laws: Laws,
}

const NUMBERS: &[Type] = &[I32, I64, V4I32];
const SCALARS: &[Type] = &[I32, I64];
const BITS: &[Type] = &[I1, I32, I64, V4I32];
const WORDS: &[Type] = &[I32, V4I32];
const FLOATS: &[Type] = &[F32, V4F32];
const SAME_BITS: &[(Type, Type)] = &[(I32, F32), (F32, I32), (V4I32, V4F32), (V4F32, V4I32), (Ptr, I64)];

/// Makes `properties`, and the list from which the parser finds the operations without a payload.
macro_rules! table {
    (
        plain { $($plain:ident $name:literal $role:ident $typing:expr, $laws:expr;)* }
        other { $($other:pat => $other_name:literal $other_role:ident;)* }
    ) => {
        impl Op {
            pub const PLAIN: &[Op] = &[$(Op::$plain),*];

            #[inline]
            pub const fn properties(self) -> Properties {
                use {Laws::*, Op::*, Typing::*};
                match self {
                    $(Op::$plain => Properties { name: $name, role: Role::$role, typing: $typing, laws: $laws },)*
                    $($other => Properties { name: $other_name, role: Role::$other_role, typing: Special, laws: None },)*
                }
            }
        }
    };
}

table! {
    plain {
        Add        "add"      Pure       Alike(2, NUMBERS), Associative(0);
        Sub        "sub"      Pure       Alike(2, NUMBERS), None;
        Mul        "mul"      Pure       Alike(2, NUMBERS), Associative(1);
        Div        "div"      Pure       Alike(2, SCALARS), None;
        Rem        "rem"      Pure       Alike(2, SCALARS), None;
        MulHi      "mulhi"    Pure       Alike(2, NUMBERS), Commutative;
        UMulHi     "umulhi"   Pure       Alike(2, NUMBERS), Commutative;
        And        "and"      Pure       Alike(2, BITS),    Associative(-1);
        Or         "or"       Pure       Alike(2, BITS),    Associative(0);
        Xor        "xor"      Pure       Alike(2, BITS),    Associative(0);
        Shl        "shl"      Pure       Alike(2, NUMBERS), None;
        LShr       "lshr"     Pure       Alike(2, NUMBERS), None;
        AShr       "ashr"     Pure       Alike(2, NUMBERS), None;
        Min        "min"      Pure       Alike(2, NUMBERS), Associative(i32::MAX);
        Max        "max"      Pure       Alike(2, NUMBERS), Associative(i32::MIN);
        Abs        "abs"      Pure       Alike(1, WORDS),   None;
        PopCount   "popcount" Pure       Alike(1, WORDS),   None;
        Clz        "clz"      Pure       Alike(1, WORDS),   None;
        FAdd       "fadd"     Pure       Alike(2, FLOATS),  Commutative;
        FSub       "fsub"     Pure       Alike(2, FLOATS),  None;
        FMul       "fmul"     Pure       Alike(2, FLOATS),  Commutative;
        FDiv       "fdiv"     Pure       Alike(2, FLOATS),  None;
        FNeg       "fneg"     Pure       Alike(1, FLOATS),  None;
        FAbs       "fabs"     Pure       Alike(1, FLOATS),  None;
        SExt       "sext"     Pure       Converts(&[(I32, I64)]), None;
        ZExt       "zext"     Pure       Converts(&[(I1, I32), (I32, I64)]), None;
        Trunc      "trunc"    Pure       Converts(&[(I64, I32)]), None;
        IntToFloat "itof"     Pure       Converts(&[(I32, F32), (V4I32, V4F32)]), None;
        FloatToInt "ftoi"     Pure       Converts(&[(F32, I32), (V4F32, V4I32)]), None;
        Bitcast    "bitcast"  Pure       Converts(SAME_BITS), None;
        Splat      "splat"    Pure       Converts(&[(I32, V4I32), (F32, V4F32)]), None;
        Iota       "iota"     Pure       Alike(0, &[V4I32]), None;
        Select     "select"   Pure       Special, None;
        PtrAdd     "ptradd"   Pure       Special, None;
        Phi        "phi"      Phi        Special, None;
        Load       "load"     Ordered    Special, None;
        Store      "store"    Ordered    Special, None;
        Jump       "jump"     Terminator Special, None;
        Branch     "branch"   Terminator Special, None;
        Return     "return"   Terminator Special, None;
    }
    other {
        Cmp(_)     => "cmp"     Pure;
        FCmp(_)    => "fcmp"    Pure;
        Extract(_) => "extract" Pure;
        Insert(_)  => "insert"  Pure;
        Shuffle(_) => "shuffle" Pure;
        Reduce(_)  => "reduce"  Pure;
        Packed(..) => "packed"  Pure;
        Index(_)   => "index"   Pure;
        Call(_)    => "call"    Ordered;
        Switch(_)  => "switch"  Terminator;
        Const(_) | Param(_) | Global(_) | Slot(_) | String(_) | Unset => "leaf" Leaf;
    }
}

impl Op {
    #[inline]
    pub fn is_leaf(self) -> bool {
        self.properties().role == Role::Leaf
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self.properties().role == Role::Terminator
    }

    #[inline]
    pub fn is_pure(self) -> bool {
        self.properties().role == Role::Pure
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.properties().laws != Laws::None
    }

    pub fn is_associative(self) -> bool {
        self.identity().is_some()
    }

    /// The `i32` that an associative operation leaves its other operand as it is with.
    pub fn identity(self) -> Option<i32> {
        if let Laws::Associative(identity) = self.properties().laws { Some(identity) } else { None }
    }
}
