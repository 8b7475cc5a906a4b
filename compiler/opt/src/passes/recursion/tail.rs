//! Turns a function's last call of itself into a jump. The result may still be added to or multiplied by something:
//! wrapping ints are associative, so that moves into an accumulator (Burstall and Darlington).
//!
//! ```text
//! f(n) { if (n == 0) return 1; return n * f(n - 1) }      =>      r = 1; while (n != 0) { r *= n; n -= 1 } return r
//! ```

use sysyc_ir::{Block, Builder, Callee, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::Memory;
use crate::edit::Region;

/// How many instructions may stand between the call and the return.
const MAX_TRAILING: usize = 16;

struct TailCall {
    call: Value,
    /// The instructions that combine its result into the returned value, in order.
    combining: Vec<Value>,
}

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    if !memory.effects.calls.is_recursive(memory.id) {
        return false;
    }
    copy_returns_to_calls(f, memory);
    let exits: Vec<Block> = f.blocks().filter(|&block| f.succs(block).is_empty()).collect();
    let mut tails: Vec<TailCall> = exits.iter().filter_map(|&exit| tail_call(f, memory, exit)).collect();
    let operation = tails.iter().find_map(|tail| tail.operation(f));
    tails.retain(|tail| tail.operation(f).is_none_or(|own| Some(own) == operation));
    if tails.is_empty() {
        return false;
    }
    let header = f.split_block(f.first_non_phi(f.entry()));
    let mut phis = Vec::new();
    for param in f.params().to_vec() {
        phis.push(f.add_phi(header, f.ty(param)));
        f.replace_uses(param, phis[phis.len() - 1]);
        f.set_arg(phis[phis.len() - 1], 0, param);
    }
    let accumulator = operation.map(|op| {
        let neutral = f.int((op == Op::Mul).into());
        (op, f.add_phi_with(header, Type::I32, &[neutral]))
    });
    for TailCall { call, combining } in tails {
        let (block, args) = (f.home(call), f.args(call).to_vec());
        f.set_jump(block, header);
        phis.iter().zip(args).for_each(|(&phi, arg)| f.set_incoming(phi, block, arg));
        if let Some((_, accumulator)) = accumulator {
            f.replace_uses(call, accumulator);
            f.set_incoming(accumulator, block, combining.last().copied().unwrap_or(accumulator));
        }
        f.remove(call);
    }
    for exit in f.all_insts().filter(|&inst| f.op(inst) == Op::Return).collect::<Vec<_>>() {
        if let Some((op, accumulator)) = accumulator {
            let value = f.arg(exit, 0);
            let total = Builder::before(f, exit).binary(op, accumulator, value);
            f.set_arg(exit, 0, total);
        }
    }
    true
}

impl TailCall {
    fn operation(&self, f: &Function) -> Option<Op> {
        self.combining.first().map(|&inst| family(f.op(inst)))
    }
}

fn family(op: Op) -> Op {
    if op == Op::Sub { Op::Add } else { op }
}

fn last_own_call(f: &Function, memory: &Memory, block: Block) -> Option<Value> {
    let mut backwards = std::iter::successors(Some(f.terminator(block)), |&inst| f.prev(inst)).take(MAX_TRAILING);
    backwards
        .find(|&inst| memory.has_effect(f, inst) || f.callee(inst).is_some())
        .filter(|&inst| f.callee(inst) == Some(Callee::Func(memory.id)))
}

/// Gives a block that calls and then jumps to a shared return its own copy of that.
fn copy_returns_to_calls(f: &mut Function, memory: &Memory) {
    for block in f.blocks().collect::<Vec<_>>() {
        let (&[exit], Some(_)) = (f.succs(block), last_own_call(f, memory, block)) else { continue };
        if f.succs(exit).is_empty() && f.body(exit).nth(2).is_none() && f.body(exit).all(|inst| f.op(inst).is_pure()) {
            let stand_ins = f.phis(exit).map(|phi| (phi, f.incoming(phi, block))).collect();
            let copy = Region::capture(f, &[exit]).paste(f, stand_ins).block(exit);
            f.set_jump(block, copy);
            f.merge_into_pred(copy);
        }
    }
    f.remove_unreachable_blocks();
}

fn tail_call(f: &Function, memory: &Memory, exit: Block) -> Option<TailCall> {
    let call = last_own_call(f, memory, exit)?;
    // The next round reuses the frame, so the call must not be given a pointer into it.
    let is_outside =
        |pointer| memory.root(f, pointer).is_some_and(|root| matches!(f.op(root), Op::Param(_) | Op::Global(_)));
    let mut trailing = std::iter::successors(f.next(call), |&inst| f.next(inst));
    let reads_its_writes = trailing.any(|inst| f.op(inst) == Op::Load && memory.may_feed(f, call, inst));
    // The work after the call would come before a timer call of a deeper level.
    let crosses_timer = memory.is_timer(f, call) && f.next(call) != Some(f.terminator(exit));
    if reads_its_writes || crosses_timer || !f.args(call).iter().all(|&arg| f.ty(arg) != Type::Ptr || is_outside(arg)) {
        return None;
    }
    let mut tail = TailCall { call, combining: Vec::new() };
    if f.ret == Type::Void {
        return Some(tail);
    }
    let mut value = call;
    loop {
        let &[used] = f.uses(value) else { return None };
        let op = f.op(used.user);
        if op == Op::Return {
            break;
        }
        let combines = matches!(op, Op::Add | Op::Mul) || (op == Op::Sub && used.index == 0);
        if !combines || f.ty(used.user) != Type::I32 || tail.operation(f).is_some_and(|before| before != family(op)) {
            return None;
        }
        value = used.user;
        tail.combining.push(value);
    }
    Some(tail)
}
