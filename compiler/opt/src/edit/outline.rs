//! Makes a function of any region with one entry. It takes a *record* on the caller's stack, with the scalars that the
//! region reads and room for those that it gives. Pointers cannot be stored, so those are further parameters.
//!
//! ```text
//!     x = ...                          record.x = x              part(record, a):
//!     y = region(x, a)        =>       part(record, a)               record.y = region(record.x, a)
//!     ... y                            ... record.y
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Block, Builder, Cond, Function, Op, Type, Value};

use crate::algebra::Interval;
use crate::edit::{Mapping, Region};

/// Keeps the records of the two cores in different cache lines.
const RECORD_ALIGNMENT: usize = 16;
/// How many instructions from outside may be repeated inside, so that later passes still see how values are related.
const MAX_REPEATED: usize = 48;

pub struct Outlined {
    pub function: Function,
    /// The caller's values, each with its place in the record.
    inputs: Vec<(Value, usize)>,
    outputs: Vec<(Value, usize)>,
    pub pointers: Vec<Value>,
    words: usize,
}

impl Outlined {
    /// Only the first of `blocks` is entered from outside, and it has no phis. The last ends in a `return` without a
    /// value, and the scalar `outputs` are available there. `range_of` tells what is known of an int from outside.
    pub fn new(
        f: &Function,
        name: &str,
        blocks: &[Block],
        outputs: &[Value],
        range_of: impl Fn(Value) -> Interval,
    ) -> Outlined {
        debug_assert!(f.phis(blocks[0]).next().is_none());
        let mut function = Function::new(&format!("{}.{name}", f.name), &[Type::Ptr], Type::Void);
        function.current_line = f.line(f.terminator(blocks[0]));
        let mut outlined = Outlined { function, inputs: vec![], outputs: vec![], pointers: vec![], words: 0 };
        outlined.outputs = outputs.iter().map(|&value| (value, outlined.reserve(f.ty(value)))).collect();
        let mut imported = FxHashMap::default();
        for (value, is_repeated) in values_from_outside(f, blocks) {
            let (op, ty, g) = (f.op(value), f.ty(value), &mut outlined.function);
            let copy = match op {
                Op::Const(_) | Op::Global(_) | Op::String(_) => g.leaf(op, ty),
                _ if is_repeated => {
                    g.append(g.entry(), op, ty, &f.args(value).iter().map(|arg| imported[arg]).collect::<Args>())
                }
                _ => outlined.import(value, ty, range_of(value)),
            };
            outlined.function.add_variables(copy, f.variables(value));
            imported.insert(value, copy);
        }
        let g = &mut outlined.function;
        let (copy, record) = (Region::capture(f, blocks).paste(g, imported), g.params()[0]);
        for &(value, word) in &outlined.outputs {
            store_field(&mut Builder::at_end(g, copy.block(blocks[blocks.len() - 1])), record, word, copy.value(value));
        }
        g.set_jump(g.entry(), copy.block(blocks[0]));
        g.merge_into_pred(copy.block(blocks[0]));
        outlined
    }

    fn reserve(&mut self, ty: Type) -> usize {
        let size = ty.bytes() as usize / 4;
        self.words = self.words.next_multiple_of(size) + size;
        self.words - size
    }

    fn import(&mut self, value: Value, ty: Type, range: Interval) -> Value {
        if ty == Type::Ptr {
            self.pointers.push(value);
            return self.function.add_param(ty);
        }
        let (word, record, entry) = (self.reserve(ty), self.function.params()[0], self.function.entry());
        self.inputs.push((value, word));
        let loaded = load_field(&mut Builder::at_end(&mut self.function, entry), record, word, ty);
        self.function.set_known_range(loaded, range.as_known().filter(|_| ty == Type::I32));
        loaded
    }

    /// Fills in a record for each call, which may have stand-ins for some inputs. Returns the arguments of each.
    pub fn emit_arguments(&self, b: &mut Builder, calls: &[Mapping]) -> Vec<Vec<Value>> {
        let size = self.words.max(1).next_multiple_of(RECORD_ALIGNMENT);
        let records = b.f.add_slot((size * calls.len()) as u32);
        let arguments = calls.iter().enumerate().map(|(at, stand_ins)| {
            let record = field(b, records, at * size);
            self.inputs.iter().for_each(|&(value, word)| store_field(b, record, word, stand_ins.value(value)));
            [record].iter().chain(&self.pointers).copied().collect()
        });
        arguments.collect()
    }

    /// Reads the outputs of the call that had these arguments.
    pub fn emit_outputs(&self, b: &mut Builder, arguments: &[Value]) -> Mapping {
        Mapping::of(self.outputs.iter().map(|&(value, word)| (value, load_field(b, arguments[0], word, b.f.ty(value)))))
    }
}

fn field(b: &mut Builder, record: Value, word: usize) -> Value {
    let word = b.f.int(word as i32);
    b.index(record, word, 4)
}

/// Reads a scalar of any type from a word of a record.
pub fn load_field(b: &mut Builder, record: Value, word: usize, ty: Type) -> Value {
    let place = field(b, record, word);
    let value = b.load(if ty == Type::I1 { Type::I32 } else { ty }, place);
    if ty == Type::I1 { b.cmp_const(Cond::Ne, value, 0) } else { value }
}

pub fn store_field(b: &mut Builder, record: Value, word: usize, value: Value) {
    let (value, place) = (if b.f.ty(value) == Type::I1 { b.zext(value) } else { value }, field(b, record, word));
    b.store(value, place);
}

/// What the region uses and does not compute, operands first, and whether to compute it again.
fn values_from_outside(f: &Function, blocks: &[Block]) -> Vec<(Value, bool)> {
    let inside: FxHashSet<Value> = blocks.iter().flat_map(|&block| f.insts(block)).collect();
    let used = blocks.iter().flat_map(|&block| f.insts(block)).flat_map(|inst| f.args(inst));
    let mut work: Vec<Value> = used.copied().filter(|value| !inside.contains(value)).collect();
    let (mut found, mut is_repeated) = (Vec::new(), FxHashMap::<Value, bool>::default());
    let (mut done, mut budget) = (FxHashSet::default(), MAX_REPEATED);
    while let Some(&value) = work.last() {
        let is_affine = matches!(f.op(value), Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Index(_));
        if let Some(&repeated) = is_repeated.get(&value) {
            found.extend(done.insert(value).then_some((value, repeated)));
            work.pop();
        } else if is_affine && budget > 0 {
            budget -= 1;
            is_repeated.insert(value, true);
            work.extend(f.args(value));
        } else {
            is_repeated.insert(value, false);
        }
    }
    found
}
