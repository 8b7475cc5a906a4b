//! If-conversion: runs both arms of a short branch, and selects between their results.
//!
//! `tiny` does it wherever it costs next to nothing, to give the loop passes straight code; `lower::branches` undoes
//! what the machine does not like. `by_cost` also takes longer arms, safe loads and swaps, where the condition
//! follows the data and a misprediction would cost more.
//!
//! ```text
//! if (c) x = a + 1; else x = b;      =>      x = c ? a + 1 : b
//! ```

use sysyc_ir::{Block, Builder, Cond, Function, Loops, Machine, Op, Type, Value};

use crate::Context;
use crate::analysis::{Memory, is_covered_by};
use crate::loops::{Speculation, cost, follows_data};

/// The issue slots of an arm that is always worth running.
const TINY_ARM: u32 = 2;
/// The longest arm, and how many accesses near a branch are searched for proof that a load is safe.
const WINDOW: usize = 24;

pub fn tiny(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    convert_all(f, memory, cx.machine(), false)
}

pub fn by_cost(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    convert_all(f, memory, cx.machine(), true)
}

/// A branch whose arms meet again at once. An arm that is `None` is the direct edge.
struct Diamond {
    head: Block,
    condition: Value,
    arms: [Option<Block>; 2],
    merge: Block,
}

struct Converter<'a> {
    memory: &'a Memory<'a>,
    speculation: Speculation<'a>,
    loops: &'a Loops,
    machine: Machine,
    is_bold: bool,
}

fn convert_all(f: &mut Function, memory: &Memory, machine: Machine, is_bold: bool) -> bool {
    let loops = f.loops();
    let converter = Converter { memory, speculation: Speculation::new(memory), loops: &loops, machine, is_bold };
    let mut changed = false;
    let mut joined = Vec::new();
    for &head in loops.order().iter().rev() {
        if let Some(diamond) = f.has_block(head).then(|| Diamond::at(f, &loops, head)).flatten() {
            if converter.pays(f, &diamond) {
                converter.convert(f, &diamond);
                changed = true;
                // A short merge joins the head now, so that the branch around this one can be converted too.
                let is_short = f.insts(diamond.merge).nth(WINDOW).is_none();
                joined.extend((f.preds(diamond.merge).len() == 1 && is_short).then_some(diamond.merge));
            }
        }
        joined.drain(..).for_each(|merge| f.merge_into_pred(merge));
    }
    changed
}

impl Diamond {
    fn at(f: &Function, loops: &Loops, head: Block) -> Option<Diamond> {
        let (condition, x, y) = f.branch(head)?;
        let leads_to = |arm: Block| {
            let is_plain =
                f.preds(arm).len() == 1 && f.phis(arm).next().is_none() && f.op(f.terminator(arm)) == Op::Jump;
            is_plain.then(|| f.succs(arm)[0])
        };
        let (arms, merge) = match (leads_to(x), leads_to(y)) {
            (Some(a), Some(b)) if a == b => ([Some(x), Some(y)], a),
            (Some(a), _) if a == y => ([Some(x), None], y),
            (_, Some(b)) if b == x => ([None, Some(y)], x),
            _ => return None,
        };
        loops.headed_by(merge).is_none().then_some(Diamond { head, condition, arms, merge })
    }

    /// What a phi takes from each side.
    fn incoming(&self, f: &Function, phi: Value) -> [Value; 2] {
        self.arms.map(|arm| f.incoming(phi, arm.unwrap_or(self.head)))
    }

    fn insts<'a>(&self, f: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.arms.into_iter().flatten().flat_map(|arm| f.body(arm))
    }

    /// Whether it ends a chain of tests of one value, which may yet become a table.
    fn ends_chain(&self, f: &Function) -> bool {
        let subject = |block| f.as_binary_const(f.branch(block)?.0, Op::Cmp(Cond::Eq)).map(|(tested, _)| tested);
        let above = |&block: &Block| f.preds(block).first().copied().filter(|_| f.preds(block).len() == 1);
        let chain = std::iter::successors(Some(self.head), above).take(4);
        subject(self.head).is_some() && chain.filter(|&block| subject(block) == subject(self.head)).count() == 4
    }
}

impl Converter<'_> {
    fn pays(&self, f: &Function, diamond: &Diamond) -> bool {
        let arm_cost = |arm: Option<Block>| {
            let mut insts = arm.into_iter().flat_map(|arm| f.body(arm));
            let cost = insts.by_ref().take(WINDOW).try_fold(0, |sum, inst| Some(sum + self.slots(f, diamond, inst)?));
            // Subscripts are free, so a cheap arm may go on past what was looked at.
            cost.filter(|_| insts.next().is_none())
        };
        let (Some(x), Some(y)) = (arm_cost(diamond.arms[0]), arm_cost(diamond.arms[1])) else { return false };
        let differs = |&phi: &Value| matches!(diamond.incoming(f, phi), [x, y] if x != y);
        let selects = f.phis(diamond.merge).filter(differs).count() as u32;
        let stores = diamond.insts(f).filter(|&inst| f.op(inst) == Op::Store).count() as u32;
        if diamond.ends_chain(f) || f.hints(diamond.head).odds.is_some() {
            return false;
        }
        if !self.is_bold {
            return x.max(y) <= TINY_ARM && selects <= 2;
        }
        // A coin toss is mispredicted every other time, and the branch itself goes too.
        let budget = self.machine.issue_width * self.machine.mispredict_cost / 2 + 6;
        let select_cost = self.machine.cost(Op::Select, Type::I32).slots;
        let is_erratic = follows_data(f, self.loops, diamond.condition, self.loops.innermost(diamond.head));
        // One conditional store is usually a rare update; two are a swap, which goes either way.
        is_erratic && stores != 1 && x + y + (selects + stores) * select_cost <= budget
    }

    /// `None` if the instruction cannot run unconditionally.
    fn slots(&self, f: &Function, diamond: &Diamond, inst: Value) -> Option<u32> {
        let may_run = match f.op(inst) {
            Op::Load => self.is_bold && self.is_safe_load(f, diamond, inst),
            Op::Store => self.is_bold && self.old_value(f, diamond, inst).is_some(),
            // The divider is not pipelined, and delays whatever else waits for it.
            Op::Div | Op::Rem => f.as_const(f.arg(inst, 1)).is_some(),
            op => op.is_pure(),
        };
        // Addresses end up inside their loads.
        let is_address =
            f.op(inst) == Op::Add && self.is_bold && f.users(inst).all(|user| matches!(f.op(user), Op::Index(_)));
        may_run.then(|| if is_address { 0 } else { cost(f, inst, self.machine).slots })
    }

    fn is_safe_load(&self, f: &Function, diamond: &Diamond, load: Value) -> bool {
        let before = std::iter::successors(Some(f.terminator(diamond.head)), |&inst| f.prev(inst)).take(WINDOW);
        let after = f.body(diamond.merge).take(WINDOW).take_while(|&inst| f.callee(inst).is_none());
        let precedes_stores = f.body(f.home(load)).take_while(|&inst| inst != load).all(|inst| f.op(inst) != Op::Store);
        precedes_stores && self.speculation.is_safe(f, load, diamond.head, before.chain(after))
    }

    /// What the head last loaded from where a store of the only arm goes. Writing that back changes nothing.
    fn old_value(&self, f: &Function, diamond: &Diamond, store: Value) -> Option<Value> {
        let place = self.memory.location(f, store).filter(|_| diamond.arms.contains(&None))?;
        if self.memory.may_be_read_only(f, place.root) {
            return None;
        }
        let before = std::iter::successors(Some(f.terminator(diamond.head)), |&inst| f.prev(inst)).take(WINDOW);
        let is_same = |&load: &Value| {
            let same_type = f.op(load) == Op::Load && f.ty(load) == f.ty(f.arg(store, 0)) && !f.ty(load).is_vector();
            same_type && is_covered_by(f, store, load)
        };
        before.take_while(|&inst| !self.memory.has_effect(f, inst)).find(is_same)
    }

    fn convert(&self, f: &mut Function, diamond: &Diamond) {
        let &Diamond { head, condition, arms, merge } = diamond;
        let insts: Vec<(Value, Option<Value>)> =
            diamond.insts(f).map(|inst| (inst, self.old_value(f, diamond, inst))).collect();
        for (inst, old) in insts {
            f.move_to_end(inst, head);
            if let Some(old) = old.filter(|_| f.op(inst) == Op::Store) {
                let new = f.arg(inst, 0);
                let [x, y] = if arms[0].is_some() { [new, old] } else { [old, new] };
                let chosen = Builder::before(f, inst).select(condition, x, y);
                f.set_arg(inst, 0, chosen);
            }
        }
        let merged: Vec<(Value, [Value; 2])> = f.phis(merge).map(|phi| (phi, diamond.incoming(f, phi))).collect();
        f.set_jump(head, merge);
        for (phi, [x, y]) in merged {
            let b = &mut Builder::at_end(f, head);
            let mask = if b.f.ty(x).is_vector() && x != y { lane_mask(b, condition) } else { condition };
            let chosen = if x == y { x } else { b.select(mask, x, y) };
            f.set_incoming(phi, head, chosen);
        }
        f.remove_blocks(&arms.into_iter().flatten().collect::<Vec<_>>());
    }
}

fn lane_mask(b: &mut Builder, condition: Value) -> Value {
    let bit = b.zext(condition);
    let all_bits = b.neg(bit);
    b.emit(Op::Splat, Type::V4I32, &[all_bits])
}
