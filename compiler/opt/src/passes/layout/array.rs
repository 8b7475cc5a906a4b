//! The arrays that may be laid out anew, each with every instruction that depends on its layout.

use sysyc_ir::{Callee, FuncId, Function, GlobalId, Lib, Module, Narrow, Op, Type, Value};

use crate::analysis::Family;

/// A row may be so long that even rows of the largest records have a stride of 32 bits.
const MAX_STRIDE: u32 = 1 << 26;

/// The globals of one family. The same code reaches them all, so they get the same layout.
pub struct Array {
    pub globals: Vec<GlobalId>,
    /// The elements of the longest.
    pub length: u32,
    /// The values of its elements, and what those fit in.
    pub range: Option<(i32, i32)>,
    pub narrow: Option<Narrow>,
    /// Some library call clears a whole global, which must therefore stay by itself.
    pub is_cleared: bool,
    pub pointers: Vec<(FuncId, Value)>,
    /// The users of those that must be rewritten.
    pub sites: Vec<(FuncId, Value)>,
}

impl Array {
    /// `None` unless every use is one that `rewrite` knows. So what the library reads or fills stays as it is.
    pub fn of(module: &Module, family: Family) -> Option<Array> {
        let length = family.globals.iter().map(|&id| module[id].words).max().filter(|_| !family.has_others)?;
        let ranges = family.globals.iter().map(|&id| module[id].range);
        let range = ranges.reduce(|a, b| Some((a?.0.min(b?.0), a?.1.max(b?.1)))).flatten();
        let (mut narrow, mut is_cleared, mut sites) = (range.and_then(Narrow::holding), false, Vec::new());
        for &(id, pointer) in &family.pointers {
            let f = &module[id];
            for user in f.users(pointer) {
                match f.op(user) {
                    Op::Phi | Op::Select | Op::Cmp(_) | Op::Call(Callee::Func(_) | Callee::Fork(_)) => continue,
                    Op::Index(stride) if stride % 4 == 0 && stride <= MAX_STRIDE => {}
                    Op::PtrAdd if is_whole_words(f, f.arg(user, 1), 4) => {}
                    Op::Load | Op::Store => narrow = narrow.filter(|_| f.access(user).is_some_and(|it| it.1.is_int())),
                    Op::Bitcast | Op::Call(Callee::Lib(Lib::Own | Lib::Undefine | Lib::Prefetch | Lib::Touch)) => {}
                    Op::Call(Callee::Lib(Lib::Memset)) if clears_global(module, f, user) => is_cleared = true,
                    _ => return None,
                }
                sites.push((id, user));
            }
        }
        Some(Array { globals: family.globals, length, range, narrow, is_cleared, pointers: family.pointers, sites })
    }

    /// The bytes of an element in a record.
    pub fn width(&self) -> u32 {
        self.narrow.map_or(4, Narrow::bytes)
    }
}

/// Whether an `i64` is a multiple of four.
fn is_whole_words(f: &Function, bytes: Value, depth: u32) -> bool {
    debug_assert_eq!(f.ty(bytes), Type::I64);
    let is_whole = |&operand: &Value| depth > 0 && is_whole_words(f, operand, depth - 1);
    match (f.op(bytes), f.args(bytes)) {
        (Op::Const(bits), _) => bits % 4 == 0,
        (Op::Shl, &[x, places]) => f.as_const(places).is_some_and(|it| (2..64).contains(&it)) || is_whole(&x),
        (Op::Mul | Op::And, either) => either.iter().any(is_whole),
        (Op::Add | Op::Sub | Op::Phi, all) | (Op::Select, [_, all @ ..]) => all.iter().all(is_whole),
        _ => false,
    }
}

fn clears_global(module: &Module, f: &Function, memset: Value) -> bool {
    let Op::Global(id) = f.op(f.arg(memset, 0)) else { return false };
    f.as_const(f.arg(memset, 1)) == Some(0) && f.as_const(f.arg(memset, 2)) == Some(4 * i64::from(module[id].words))
}
