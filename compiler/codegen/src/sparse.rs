//! Keeps arrays that are nearly all zeros out of the executable. They start zeroed, and the first thing that `main`
//! does is to copy their other words into place.
//!
//! A constructor in `.init_array` would not do, as the start-up code of a bare board may never run one.

use std::borrow::Cow;
use sysyc_ir::{Block, Builder, Callee, Cond, Function, Global, GlobalId, Lib, Module, Op, Type, Value};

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

    let last = sparse.iter().fold(fill, |block, &id| copy_runs(module, id, &mut function, block));
    function.set_jump(last, exit);
    function.set_return(exit, None);
    function
}

/// Moves the global's initialized words to a constant, as runs: each is its place, its length and its words.
fn pack_runs(module: &mut Module, id: GlobalId) -> GlobalId {
    let init = std::mem::take(&mut module.globals[id.index()].init);
    module.globals[id.index()].constant = false;
    let mut runs = Global { constant: true, ..Global::zeroed(&format!("{}.runs", module[id].name), 0) };
    for run in init.chunk_by(|a, b| b.0 - a.0 < RUN_GAP_WORDS) {
        let (first, start) = (run[0].0, runs.words);
        let words = run[run.len() - 1].0 - first + 1;
        runs.init.extend([(start, first), (start + 1, words)].into_iter().filter(|&(_, bits)| bits != 0));
        runs.init.extend(run.iter().map(|&(index, bits)| (start + 2 + index - first, bits)));
        runs.words += 2 + words;
    }
    module.add_global(runs)
}

/// Ends `block` with a loop that copies the runs back, and returns the block after it.
fn copy_runs(module: &mut Module, id: GlobalId, function: &mut Function, block: Block) -> Block {
    let runs = pack_runs(module, id);
    let (target, source, zero) = (function.global(id), function.global(runs), function.int(0));
    let (body, after) = (function.add_block(), function.add_block());
    function.set_jump(block, body);
    let at = function.add_phi_with(body, Type::I32, &[zero]);

    let mut builder = Builder::at_end(function, body);
    let run = word_at(&mut builder, source, at);
    let (length_at, from) = (builder.offset(run, 4), builder.offset(run, 8));
    let (first, words) = (builder.load(Type::I32, run), builder.load(Type::I32, length_at));
    let (to, bytes) = (word_at(&mut builder, target, first), in_bytes(&mut builder, words));
    builder.call_lib(Lib::Memcpy, &[to, from, bytes]);
    let end = builder.add(at, words);
    let next = builder.add_const(end, 2);
    let has_more = builder.cmp_const(Cond::Lt, next, module[runs].words.into());
    function.set_branch(body, has_more, body, after);
    function.set_incoming(at, body, next);
    after
}

fn in_bytes(builder: &mut Builder, words: Value) -> Value {
    let (wide, two) = (builder.sext(words), builder.f.constant(Type::I64, 2));
    builder.emit(Op::Shl, Type::I64, &[wide, two])
}

/// The back end knows no subscripts.
fn word_at(builder: &mut Builder, array: Value, index: Value) -> Value {
    let offset = in_bytes(builder, index);
    builder.emit(Op::PtrAdd, Type::Ptr, &[array, offset])
}
