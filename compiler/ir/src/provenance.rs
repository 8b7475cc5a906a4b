//! Which object each pointer points into. Pointers are never stored, so each one derives from a global, a slot,
//! a parameter or an allocation.

use crate::{Function, Op, Table, Type, Value};

#[derive(Clone, Copy, Default, PartialEq)]
enum Root {
    #[default]
    Unseen,
    One(Value),
    Many,
}

/// A snapshot, which also answers for addresses that are later computed from the pointers that it knows.
pub struct Provenance {
    roots: Table<Value, Root>,
}

impl Provenance {
    pub fn new(f: &Function) -> Provenance {
        let mut roots = Table::<Value, Root>::default();
        // Without a phi or a select of pointers, `root` finds each object by walking back.
        if !f.all_insts().any(|inst| f.ty(inst) == Type::Ptr && !matches!(f.op(inst), Op::Index(_) | Op::PtrAdd)) {
            return Provenance { roots };
        }
        let allocations = f.all_insts().filter(|&inst| f.callee(inst).is_some());
        let mut work: Vec<Value> = f.used_leaves().chain(allocations).filter(|&v| f.ty(v) == Type::Ptr).collect();
        for &root in &work {
            roots[root] = Root::One(root);
        }
        while let Some(pointer) = work.pop() {
            for user in f.users(pointer).filter(|&user| f.ty(user) == Type::Ptr && f.callee(user).is_none()) {
                let agrees = roots[user] == Root::Unseen || roots[user] == roots[pointer];
                let merged = if agrees { roots[pointer] } else { Root::Many };
                if roots[user] != merged {
                    roots[user] = merged;
                    work.push(user);
                }
            }
        }
        Provenance { roots }
    }

    /// The global, slot, string, parameter or `malloc` call behind a pointer; `None` if there may be several.
    pub fn root(&self, f: &Function, mut pointer: Value) -> Option<Value> {
        loop {
            match (self.roots[pointer], f.op(pointer)) {
                (Root::One(root), _) => return Some(root),
                (Root::Unseen, Op::Index(_) | Op::PtrAdd) => pointer = f.arg(pointer, 0),
                (Root::Unseen, op) if op.is_leaf() => return Some(pointer),
                _ => return None,
            }
        }
    }

    /// Whether two pointers are sure to lie in different objects, by what the function alone says.
    pub fn are_separate(&self, f: &Function, a: Value, b: Value) -> bool {
        let (Some(a), Some(b)) = (self.root(f, a), self.root(f, b)) else { return false };
        let is_shared = |root: Value| matches!(f.op(root), Op::Param(_)) && !f.exclusive_params.contains(&root);
        let is_global = |root: Value| matches!(f.op(root), Op::Global(_));
        a != b && !(is_shared(a) && (is_shared(b) || is_global(b)) || is_shared(b) && is_global(a))
    }
}
