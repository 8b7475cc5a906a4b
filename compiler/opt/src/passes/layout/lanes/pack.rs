//! Packs two vectors into one of halfwords, or four into one of bytes. Each lane of the result has the low bits of its int.
//!
//! The low bits of a sum, a product or a bitwise operation depend on low bits alone. A comparison or a shift to the right
//! needs its operands whole, so their ranges must fit the lane. Anything else is computed as before, and then narrowed.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Builder, Cond, Function, LaneBits, Lib, Narrow, Op, Packed, Table, Type, Value};

use super::{between, continues, pointer_of, vector_access};
use crate::algebra::Interval;
use crate::analysis::{Memory, Ranges};
use crate::loops::value_ranges;

const MAX_DEPTH: u32 = 48;
/// How the vectorizer gives each lane a value of the iteration before.
const SLIDE: [u8; 4] = [3, 4, 5, 6];

pub struct Packer<'a> {
    memory: &'a Memory<'a>,
    needed_anyway: FxHashSet<Value>,
    /// Of the instructions as they were, within their function.
    position: Table<Value, u32>,
    scalar_ranges: Ranges,
    lane_ranges: FxHashMap<Value, Interval>,
    packed: FxHashMap<Vec<Value>, Value>,
    /// New phis that have no operands yet, each with the phis that it stands for.
    open_phis: Vec<(Value, Vec<Value>)>,
    /// The vectors of four lanes that are narrowed as they are.
    narrowed: Vec<Value>,
    depth: u32,
}

fn lane_for(parts: &[Value]) -> LaneBits {
    if parts.len() == 4 { LaneBits::Byte } else { LaneBits::Halfword }
}

/// Computes the word that has the low bits of an int in each of its lanes.
fn repeat(b: &mut Builder, int: Value, lane: LaneBits) -> Value {
    let mask = (1 << lane.bits()) - 1;
    let low_bits = b.and_const(int, mask);
    let word = b.mul_const(low_bits, i64::from(u32::MAX) / mask);
    b.emit(Op::Splat, Type::V4I32, &[word])
}

fn repeat_constant(b: &mut Builder, number: i64, lane: LaneBits) -> Value {
    let number = b.f.constant(Type::I32, number);
    repeat(b, number, lane)
}

impl<'a> Packer<'a> {
    pub fn new(f: &Function, memory: &'a Memory<'a>, needed_anyway: FxHashSet<Value>) -> Self {
        let mut position = Table::default();
        (0..).zip(f.all_insts()).for_each(|(at, inst)| position[inst] = at);
        let (scalar_ranges, lane_ranges, packed) = (value_ranges(f), FxHashMap::default(), FxHashMap::default());
        Packer {
            memory,
            needed_anyway,
            position,
            scalar_ranges,
            lane_ranges,
            packed,
            open_phis: Vec::new(),
            narrowed: Vec::new(),
            depth: 0,
        }
    }

    /// Computes the packed vector for `user`, before which all parts are available.
    pub fn pack(&mut self, f: &mut Function, parts: &[Value], user: Value) -> Value {
        let lane = lane_for(parts);
        if let Some(&known) = self.packed.get(parts) {
            return known;
        }
        match (f.op(parts[0]), parts.iter().all(|&part| part == parts[0])) {
            (Op::Const(number), true) => return repeat_constant(&mut Builder::before(f, user), number, lane),
            (Op::Splat, true) => {
                let int = f.arg(parts[0], 0);
                return repeat(&mut Builder::before(f, user), int, lane);
            }
            _ => {}
        }
        self.depth += 1;
        let alike = if self.depth < MAX_DEPTH { self.pack_alike(f, parts) } else { None };
        self.depth -= 1;
        if let Some(packed) = alike {
            self.packed.insert(parts.to_vec(), packed);
            return packed;
        }
        let (low, high) = match *parts {
            [low, high] => {
                self.narrowed.extend(parts);
                (low, high)
            }
            _ => (self.pack(f, &parts[..2], user), self.pack(f, &parts[2..], user)),
        };
        Builder::before(f, user).binary(Op::Packed(Packed::Narrow, lane), low, high)
    }

    /// Gives the new phis their operands, which may make more of them. Returns what was narrowed.
    pub fn finish(mut self, f: &mut Function) -> Vec<Value> {
        while let Some((phi, parts)) = self.open_phis.pop() {
            for pred in f.preds(f.home(phi)).to_vec() {
                let incoming: Vec<Value> = parts.iter().map(|&part| f.incoming(part, pred)).collect();
                let packed = self.pack(f, &incoming, f.terminator(pred));
                f.set_incoming(phi, pred, packed);
            }
        }
        self.narrowed
    }

    /// Makes one operation of the parts, beside the last of them, if they are the same operation of one block.
    fn pack_alike(&mut self, f: &mut Function, parts: &[Value]) -> Option<Value> {
        let (op, block, lane) = (f.op(parts[0]), f.block_of(parts[0])?, lane_for(parts));
        let is_alike = |part: &Value| f.op(*part) == op && f.block_of(*part) == Some(block);
        if !parts.iter().all(is_alike) || parts.iter().any(|part| self.needed_anyway.contains(part)) {
            return None;
        }
        let last = parts.iter().copied().max_by_key(|&part| self.position[part])?;
        let of_all = |at: usize| parts.iter().map(|&part| f.arg(part, at)).collect::<Vec<_>>();
        let operands: Vec<Vec<Value>> = (0..f.args(last).len()).map(of_all).collect();
        let limit = 1 << (lane.bits() - 1);
        let mut are_within =
            |values: &[Value], low| values.iter().all(|&it| self.range(f, it, 0).is_within(low, limit - 1));
        let amount = operands.get(1).and_then(|all| f.as_const(all[0]).filter(|_| all.iter().all(|&it| it == all[0])));
        let is_possible = match op {
            Op::Phi => {
                let phi = f.add_phi(block, Type::V4I32);
                self.open_phis.push((phi, parts.to_vec()));
                return Some(phi);
            }
            Op::Call(_) => return self.pack_loads(f, parts, last),
            Op::Shuffle(SLIDE) if operands[0][1..] == operands[1][..parts.len() - 1] => {
                let packed = self.pack(f, &operands[1], last);
                return Some(emit_slide(&mut Builder::before(f, last), operands[0][0], packed, lane));
            }
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select => true,
            Op::Shl => amount.is_some_and(|places| (0..lane.bits().into()).contains(&places)),
            Op::AShr => amount.is_some_and(|places| places >= 0) && are_within(&operands[0], -limit),
            Op::LShr => {
                // Further to the right, only copies of the sign are left.
                let lowest = if amount >= Some(lane.bits().into()) { -limit } else { 0 };
                amount.is_some_and(|places| places >= 0) && are_within(&operands[0], lowest)
            }
            Op::Abs => are_within(&operands[0], 1 - limit),
            Op::Min | Op::Max => are_within(&operands.concat(), -limit),
            Op::Cmp(cond) => !cond.is_unsigned() && are_within(&operands.concat(), -limit),
            _ => false,
        };
        if !is_possible {
            return None;
        }
        let args: Vec<Value> = operands.iter().map(|parts| self.pack(f, parts, last)).collect();
        Some(emit(&mut Builder::before(f, last), op, &args, amount.unwrap_or(0), lane))
    }

    fn pack_loads(&self, f: &mut Function, loads: &[Value], last: Value) -> Option<Value> {
        let lib = match (vector_access(f, last)?.format, lane_for(loads)) {
            (Narrow::U8, LaneBits::Halfword) => Lib::LoadU8x8,
            (Narrow::I8, LaneBits::Halfword) => Lib::LoadI8x8,
            (Narrow::U16 | Narrow::I16, LaneBits::Byte) => return None,
            _ => Lib::Load8x16,
        };
        let (first, pointer) =
            (loads.iter().copied().min_by_key(|&load| self.position[load])?, pointer_of(f, loads[0]));
        let root = self.memory.root(f, pointer);
        let is_one_read = loads.windows(2).all(|pair| continues(f, pair[0], pair[1]))
            && !between(f, first, last).any(|inst| self.memory.may_write(f, inst, root));
        is_one_read.then(|| Builder::before(f, last).call_lib(lib, &[pointer]))
    }

    /// What each lane of a vector of ints may hold.
    fn range(&mut self, f: &Function, vector: Value, depth: u32) -> Interval {
        let full = Interval::full(Type::I32);
        if let Some(&known) = self.lane_ranges.get(&vector).or((depth > MAX_DEPTH).then_some(&full)) {
            return known;
        }
        // A cycle of phis finds this.
        self.lane_ranges.insert(vector, full);
        let range = match (f.op(vector), f.args(vector)) {
            (Op::Const(number), _) => Interval::new(number, number),
            (Op::Splat, &[int]) => Some(self.scalar_ranges.of(f, int)).filter(|it| !it.is_empty()).unwrap_or(full),
            (Op::Call(_), _) => Interval::known(f, vector).unwrap_or(full),
            (Op::Cmp(_) | Op::FCmp(_), _) => Interval::new(-1, 0),
            (Op::Phi | Op::Shuffle(_), choices) | (Op::Select, [_, choices @ ..]) => {
                choices.iter().fold(Interval::EMPTY, |all, &it| all.union(self.range(f, it, depth + 1)))
            }
            (op, args @ [x, ..]) if op.is_pure() && args.iter().all(|&arg| f.ty(arg) == Type::V4I32) => {
                let [x, y] = [*x, args[args.len() - 1]].map(|arg| self.range(f, arg, depth + 1));
                Interval::of_operation(op, Type::I32, x, y)
            }
            _ => full,
        };
        self.lane_ranges.insert(vector, range);
        range
    }
}

/// Computes an operation on packed operands. `places` is the amount of a shift.
fn emit(b: &mut Builder, op: Op, args: &[Value], places: i64, lane: LaneBits) -> Value {
    let (x, y) = (args[0], args[args.len() - 1]);
    let (how, x, y) = match op {
        Op::Add => (Packed::Add, x, y),
        Op::Sub => (Packed::Sub, x, y),
        Op::Mul => (Packed::Mul, x, y),
        Op::Min => (Packed::Min, x, y),
        Op::Max => (Packed::Max, x, y),
        Op::Shl => (Packed::Shift, x, y),
        Op::LShr if places >= lane.bits().into() => {
            let (signs, ones) = (emit(b, Op::AShr, args, places, lane), i64::from(u32::MAX) >> places);
            let ones = repeat_constant(b, ones, lane);
            return b.and(signs, ones);
        }
        Op::AShr | Op::LShr => (Packed::Shift, x, repeat_constant(b, -places.min(i64::from(lane.bits()) - 1), lane)),
        Op::Abs => {
            let zero = repeat_constant(b, 0, lane);
            (Packed::Max, x, b.binary(Op::Packed(Packed::Sub, lane), zero, x))
        }
        Op::Cmp(Cond::Eq) => (Packed::Eq, x, y),
        Op::Cmp(Cond::Gt) => (Packed::Gt, x, y),
        Op::Cmp(Cond::Lt) => (Packed::Gt, y, x),
        Op::Cmp(cond) => {
            let opposite = emit(b, Op::Cmp(cond.negated()), args, places, lane);
            return b.not(opposite);
        }
        // Bitwise operations know no lanes.
        _ => return b.emit(op, Type::V4I32, args),
    };
    b.binary(Op::Packed(how, lane), x, y)
}

/// Moves the packed lanes up by one. The first gets the last int of `earlier`.
fn emit_slide(b: &mut Builder, earlier: Value, packed: Value, lane: LaneBits) -> Value {
    let (bits, rest) = (i64::from(lane.bits()), 32 - i64::from(lane.bits()));
    let earlier = b.shl_const(earlier, rest);
    let words_below = b.binary(Op::Shuffle(SLIDE), earlier, packed);
    let (raised, carried) = (b.shl_const(packed, bits), b.lshr_const(words_below, rest));
    b.add(raised, carried)
}
