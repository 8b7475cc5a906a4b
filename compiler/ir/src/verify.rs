//! Checks the invariants on which every pass relies:
//!
//! - there is an `i32 @main()`, if there is a `main`, and initializers lie inside their globals, in order;
//! - the entry block has no predecessors, and every block is phis, then other instructions, then one terminator;
//! - a terminator has the right number of successors, all distinct, and predecessor lists mirror them;
//! - a phi has one operand for each predecessor, and none is `Unset`;
//! - operands have the number and the types that their operation needs;
//! - the range that a load of a global states holds for the zeros that the global starts with;
//! - in reachable code, a definition dominates its uses.

use std::fmt;

use crate::{Block, Callee, Function, LANES, Lib, MAX_FORK_ARGS, Module, Op, Table, Type, Typing, Use, Value};

#[derive(Debug)]
pub struct VerifyError {
    /// The function or global at fault.
    pub name: String,
    /// The source line of the instruction at fault, or 0.
    pub line: u32,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "invalid IR in @{}: {}", self.name, self.message)
    }
}

impl std::error::Error for VerifyError {}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    verify_located(module).map_err(|(error, _)| error)
}

/// Also gives the instruction at fault, where there is one.
pub(crate) fn verify_located(module: &Module) -> Result<(), (VerifyError, Option<Value>)> {
    let fault = |name: &str, line, message| VerifyError { name: name.to_owned(), line, message };
    for global in &module.globals {
        let ordered = global.init.windows(2).all(|pair| pair[0].0 < pair[1].0);
        if !ordered || global.init.last().is_some_and(|last| last.0 >= global.words) {
            return Err((fault(&global.name, 0, "an initializer is out of order or out of bounds".into()), None));
        }
    }
    for f in &module.functions {
        check_function(module, f).map_err(|(inst, message)| match inst {
            Some(inst) => (fault(&f.name, f.line(inst), format!("{message}: {}", f.show(inst))), Some(inst)),
            None => (fault(&f.name, 0, message.into()), None),
        })?;
    }
    Ok(())
}

type Checked = Result<(), (Option<Value>, &'static str)>;

fn require(holds: bool, inst: impl Into<Option<Value>>, message: &'static str) -> Checked {
    if holds { Ok(()) } else { Err((inst.into(), message)) }
}

fn check_function(module: &Module, f: &Function) -> Checked {
    require(!f.is_main() || (f.params().is_empty() && f.ret == Type::I32), None, "main must be `() -> i32`")?;
    require(f.params().iter().all(|&param| f.ty(param) != Type::Void), None, "a parameter is void")?;
    require(f.preds(f.entry()).is_empty(), None, "the entry block has a predecessor")?;
    check_edges(f)?;
    let mut position = Table::<Value, u32>::default();
    for (at, inst) in f.all_insts().enumerate() {
        position[inst] = at as u32;
    }
    let dominators = f.dominators();
    for inst in f.all_insts() {
        let is_phi = f.op(inst) == Op::Phi;
        require(!is_phi || f.prev(inst).is_none_or(|prev| f.op(prev) == Op::Phi), inst, "a phi comes too late")?;
        require(!is_phi || f.args(inst).len() == f.preds(f.home(inst)).len(), inst, "a phi does not match its edges")?;
        require(f.op(inst).is_terminator() == f.next(inst).is_none(), inst, "a terminator is not last")?;
        require(is_well_typed(module, f, inst), inst, "wrong operands or type")?;
        require(allows_for_zeros(module, f, inst), inst, "the range leaves out the zeros of the global")?;
        for (index, &arg) in f.args(inst).iter().enumerate() {
            require(f.op(arg) != Op::Unset, inst, "an operand is unset")?;
            require(f.op(arg).is_leaf() || f.block_of(arg).is_some(), inst, "an operand was removed")?;
            let at = f.use_block(Use { user: inst, index: index as u32 });
            if let Some(home) = f.block_of(arg).filter(|_| dominators.is_reachable(at)) {
                let in_order = home != at || is_phi || position[arg] < position[inst];
                require(dominators.dominates(home, at) && in_order, inst, "an operand does not dominate its use")?;
            }
        }
    }
    Ok(())
}

fn check_edges(f: &Function) -> Checked {
    let mut forward: Vec<(Block, Block)> = Vec::new();
    let mut backward = Vec::new();
    for block in f.blocks() {
        require(f.is_terminated(block), f.insts(block).last(), "a block has no terminator")?;
        let (last, count) = (f.terminator(block), f.succs(block).len());
        let fits = match f.op(last) {
            Op::Jump => count == 1,
            Op::Branch => count == 2,
            Op::Switch(table) => count > 0 && f.switch_table(table).iter().all(|&case| (case as usize) < count),
            _ => count == 0,
        };
        require(fits, last, "wrong number of successors")?;
        forward.extend(f.succs(block).iter().map(|&succ| (block, succ)));
        backward.extend(f.preds(block).iter().map(|&pred| (pred, block)));
    }
    forward.sort_unstable();
    backward.sort_unstable();
    require(forward == backward, None, "predecessors do not mirror successors")?;
    require(forward.windows(2).all(|pair| pair[0] != pair[1]), None, "two edges join one pair of blocks")
}

/// A pass that points a load at another object can forget its range, which then justifies other loads.
fn allows_for_zeros(module: &Module, f: &Function, inst: Value) -> bool {
    if f.op(inst) != Op::Load || f.known_range(inst).is_none_or(|(low, high)| (low..=high).contains(&0)) {
        return true;
    }
    let array = |&pointer: &Value| matches!(f.op(pointer), Op::Index(_) | Op::PtrAdd).then(|| f.arg(pointer, 0));
    // Unreachable code may have a cycle of subscripts.
    let base = std::iter::successors(Some(f.arg(inst, 0)), array).take(64).last();
    !matches!(base.map(|base| f.op(base)), Some(Op::Global(id)) if module[id].init.len() < module[id].words as usize)
}

fn is_well_typed(module: &Module, f: &Function, inst: Value) -> bool {
    use Type::*;
    let ty = f.ty(inst);
    let args: smallvec::SmallVec<[Type; 4]> = f.args(inst).iter().map(|&arg| f.ty(arg)).collect();
    match f.op(inst).properties().typing {
        Typing::Alike(count, types) => {
            return types.contains(&ty) && args.len() == count && args.iter().all(|&arg| arg == ty);
        }
        Typing::Converts(pairs) => return args.len() == 1 && pairs.contains(&(args[0], ty)),
        Typing::Special => {}
    }
    let is_number = |ty| matches!(ty, I32 | I64 | V4I32);
    let is_storable = |ty: Type| is_number(ty) || ty.is_float();
    match (f.op(inst), args.as_slice()) {
        (Op::Phi, _) => ty != Void && args.iter().all(|&arg| arg == ty),

        (Op::Cmp(_), &[a, b]) => (is_number(a) || a == Ptr) && a == b && ty == a.condition(),
        (Op::FCmp(_), &[a, b]) => a.is_float() && a == b && ty == a.condition(),
        (Op::Select, &[c, a, b]) => ty != Void && c == ty.condition() && a == ty && b == ty,

        (Op::Extract(lane), &[a]) => usize::from(lane) < LANES && ty.vector() == Some(a),
        (Op::Insert(lane), &[a, b]) => usize::from(lane) < LANES && a == ty && b.vector() == Some(ty),
        (Op::Shuffle(picks), &[a, b]) => {
            picks.iter().all(|&pick| usize::from(pick) < 2 * LANES) && ty.is_vector() && a == ty && b == ty
        }
        (Op::Reduce(_), [V4I32]) => ty == I32,
        (Op::Packed(..), [V4I32, V4I32]) => ty == V4I32,
        (Op::Index(_), [Ptr, I32]) | (Op::PtrAdd, [Ptr, I64]) => ty == Ptr,
        (Op::Load, [Ptr]) => is_storable(ty),
        (Op::Store, &[value, Ptr]) => is_storable(value) && ty == Void,
        (Op::Call(callee), _) => is_well_typed_call(module, callee, &args, ty),
        (Op::Jump, []) | (Op::Branch, [I1]) | (Op::Switch(_), [I32]) => ty == Void,
        (Op::Return, []) => ty == Void && f.ret == Void,
        (Op::Return, &[value]) => ty == Void && value == f.ret && value != Void,
        _ => false,
    }
}

fn is_well_typed_call(module: &Module, callee: Callee, args: &[Type], ty: Type) -> bool {
    let takes_args = |f: &Function| f.params().iter().map(|&param| f.ty(param)).eq(args.iter().copied());
    match callee {
        Callee::Func(id) => takes_args(&module[id]) && ty == module[id].ret,
        Callee::Fork(id) => {
            let fits = args.len() <= MAX_FORK_ARGS && args.iter().all(|&arg| arg == Type::Ptr);
            fits && takes_args(&module[id]) && ty == Type::Void && module[id].ret == Type::Void
        }
        Callee::Lib(Lib::PutF) => {
            let is_passable = |arg: &Type| matches!(arg, Type::I32 | Type::F32 | Type::Ptr);
            args.first() == Some(&Type::Ptr) && args.iter().all(is_passable) && ty == Type::Void
        }
        Callee::Lib(lib) => lib.signature() == (args, ty),
    }
}
