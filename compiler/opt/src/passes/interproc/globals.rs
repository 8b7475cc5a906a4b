//! Makes the most of seeing every use of an object: a global that is never written is constant, an object that is
//! never read needs no stores, and a small global that only `main` mentions is one of its locals.

use sysyc_ir::{Builder, Callee, FuncId, Function, GlobalId, Lib, Module, Op, Provenance, Table, Type, Value};

use crate::Context;
use crate::analysis::{Effects, Memory, Objects};

const MAX_LOCALIZED_WORDS: u32 = 16;

pub fn run(module: &mut Module, _: &mut Context) -> bool {
    let Some(main) = module.main() else { return false };
    let effects = Effects::new(module);
    let program = effects.summary(main);
    let mut changed = false;
    for id in module.global_ids().filter(|&id| !program.writes.has_global(id)) {
        changed |= !std::mem::replace(&mut module.globals[id.index()].constant, true);
    }
    for (id, f) in module.function_ids().zip(&mut module.functions) {
        let memory = Memory::new(f, id, &effects, &module.globals);
        changed |= remove_unread_stores(f, &memory, &program.reads);
    }
    changed | (effects.calls.call_sites(main).is_empty() && localize(module, main))
}

fn remove_unread_stores(f: &mut Function, memory: &Memory, read_anywhere: &Objects) -> bool {
    let mut is_read = Table::<Value, bool>::default();
    let is_fill = |inst| matches!(f.callee(inst), Some(Callee::Lib(Lib::Memset | Lib::Memcpy)));
    let written =
        |inst| if f.op(inst) == Op::Store { Some(f.arg(inst, 1)) } else { is_fill(inst).then(|| f.arg(inst, 0)) };
    let mut reads_untraced = false;
    for inst in f.all_insts().filter(|&inst| f.op(inst) == Op::Load || f.callee(inst).is_some()) {
        for &pointer in f.args(inst).iter().skip(is_fill(inst).into()).filter(|&&arg| f.ty(arg) == Type::Ptr) {
            match memory.root(f, pointer) {
                Some(root) => is_read[root] = true,
                None => reads_untraced = true,
            }
        }
    }
    let is_unread = |root: Value| match f.op(root) {
        Op::Global(id) => !read_anywhere.has_global(id),
        Op::Slot(_) => !reads_untraced && !is_read[root],
        _ => false,
    };
    let is_dead = |&inst: &Value| written(inst).and_then(|pointer| memory.root(f, pointer)).is_some_and(is_unread);
    let dead: Vec<Value> = f.all_insts().filter(is_dead).collect();
    dead.iter().for_each(|&inst| f.remove(inst));
    !dead.is_empty()
}

fn localize(module: &mut Module, main: FuncId) -> bool {
    let mut is_shared = Table::<GlobalId, bool>::default();
    for f in module.functions.iter().filter(|f| !f.is_main()) {
        for leaf in f.used_leaves() {
            if let Op::Global(id) = f.op(leaf) {
                is_shared[id] = true;
            }
        }
    }
    let f = &mut module.functions[main.index()];
    let element_types = scalar_types(f);
    let mut changed = false;
    for address in f.used_leaves().collect::<Vec<_>>() {
        let (Op::Global(id), Some(ty)) = (f.op(address), element_types[address].flatten()) else { continue };
        let global = &module.globals[id.index()];
        if is_shared[id] || global.constant || global.words > MAX_LOCALIZED_WORDS {
            continue;
        }
        let (slot, start) = (f.add_slot(global.words), f.first_non_phi(f.entry()));
        f.replace_uses(address, slot);
        let b = &mut Builder::before(f, start);
        for word in 0..global.words {
            let (value, pointer) =
                (b.f.constant(ty, global.initial_word(word).into()), b.offset(slot, 4 * i64::from(word)));
            b.store(value, pointer);
        }
        changed = true;
    }
    changed
}

/// For each object: `Some(Some(ty))` if it is only loaded and stored, as that type, at constant subscripts.
fn scalar_types(f: &Function) -> Table<Value, Option<Option<Type>>> {
    let provenance = Provenance::new(f);
    let mut types = Table::<Value, Option<Option<Type>>>::default();
    for inst in f.all_insts() {
        let is_fixed_step = matches!(f.op(inst), Op::Index(_) | Op::PtrAdd) && f.as_const(f.arg(inst, 1)).is_some();
        let pointers = f.args(inst).iter().filter(|&&arg| f.ty(arg) == Type::Ptr && !is_fixed_step);
        for root in pointers.filter_map(|&pointer| provenance.root(f, pointer)) {
            let seen = f.access(inst).map(|(_, ty)| ty).filter(|ty| ty.bytes() == 4);
            types[root] = Some(seen.filter(|_| types[root].is_none_or(|before| before == seen)));
        }
    }
    types
}
