//! Keeps arrays that are nearly all zeros out of the executable. They start zeroed, and the first thing that `main`
//! does is to copy their other words into place.
//!
//! A constructor in `.init_array` would not do, as the start-up code of a bare board may never run one.

use std::borrow::Cow;
use sysyc_ir::{Block, Builder, Callee, Cond, Function, Global, GlobalId, Lib, Module, Op, Type};

/// More zeros than this in one initializer are not worth their room in the executable.
const SPARSE_ZERO_WORDS: usize = 1 << 16;

/// Initialized words closer than this are copied together.
const RUN_GAP_WORDS: u32 = 64;

pub fn defer_initializers(module: &Module) -> Cow<'_, Module> {
    let sparse: Vec<GlobalId> = module.global_ids().filter(|&id| is_sparse(&module[id])).collect();
    let (Some(main), false) = (module.main(), sparse.is_empty()) else { return Cow::Borrowed(module) };
    let mut module = module.clone();
    let initializer = initializer(&mut module, &sparse);
    let initializer = module.add_function(initializer);

    let main = &mut module[main];
    let call =
        main.insert_before(main.first_non_phi(main.entry()), Op::Call(Callee::Func(initializer)), Type::Void, &[]);
    main.set_line(call, main.head_line);
    Cow::Owned(module)
}

fn is_sparse(global: &Global) -> bool {
    !global.init.is_empty()
        && global.words as usize > SPARSE_ZERO_WORDS + 2 * RUN_GAP_WORDS as usize * global.init.len()
}

/// The function that fills the arrays in. It does so only once, as a program may call `main` again.
fn initializer(module: &mut Module, sparse: &[GlobalId]) -> Function {
    let mut function = Function::new("initialize.globals", &[], Type::Void);
    let (entry, fill, exit) = (function.entry(), function.add_block(), function.add_block());
    let done = function.global(module.add_global(Global::zeroed("initialize.done", 1)));
    let one = function.int(1);

    let mut builder = Builder::at_end(&mut function, entry);
    let was_done = builder.load(Type::I32, done);
    builder.store(one, done);
    let is_first = builder.cmp_const(Cond::Eq, was_done, 0);
    function.set_branch(entry, is_first, fill, exit);

    for &id in sparse {
        copy_runs(module, id, &mut function, fill);
    }
    function.set_jump(fill, exit);
    function.set_return(exit, None);
    function
}

/// Moves the global's initialized words to a packed constant, and ends `block` with the calls that copy them back.
fn copy_runs(module: &mut Module, id: GlobalId, function: &mut Function, block: Block) {
    let init = std::mem::take(&mut module.globals[id.index()].init);
    module.globals[id.index()].constant = false;
    let name = format!("{}.runs", module[id].name);
    let template = module.add_global(Global { constant: true, ..Global::zeroed(&name, 0) });
    let (target, source) = (function.global(id), function.global(template));
    for run in init.chunk_by(|a, b| b.0 - a.0 < RUN_GAP_WORDS) {
        let (first, start) = (run[0].0, module[template].words);
        let words = run[run.len() - 1].0 - first + 1;
        module.globals[template.index()].init.extend(run.iter().map(|&(index, bits)| (start + index - first, bits)));
        module.globals[template.index()].words += words;
        let length = function.constant(Type::I64, 4 * i64::from(words));
        let mut builder = Builder::at_end(function, block);
        let (to, from) = (builder.offset(target, 4 * i64::from(first)), builder.offset(source, 4 * i64::from(start)));
        builder.call_lib(Lib::Memcpy, &[to, from, length]);
    }
}
