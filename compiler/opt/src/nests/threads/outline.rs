//! Makes a function of a nest. It takes a *record* on the caller's stack, with its part of the axis, the scalars that
//! it reads, and room for its reductions. Pointers cannot be stored, so those that it needs are further parameters.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Block, Builder, Cond, Function, MAX_FORK_ARGS, Op, Type, Value};

use crate::analysis::Section;
use crate::analysis::dependence::{Axis, Nest, Slices};
use crate::nests::Refusal;
use crate::nests::carried::Reduction;
use crate::nests::draft::Draft;
use crate::nests::reshape::{Span, set_test};
use crate::transform::Region;

/// A record starts with the two ends of its span, and its results follow.
const RESULTS: usize = 2;
/// Keeps the records of the two cores in different cache lines.
const RECORD_ALIGNMENT: usize = 16;
/// How many instructions from outside may be repeated inside, so that later passes still see how values are related.
const MAX_REPEATED: usize = 48;

pub struct Outlined {
    pub function: Function,
    /// The caller's values, each with its place in the record.
    scalars: Vec<(Value, usize)>,
    pointers: Vec<Value>,
    words: usize,
}

impl Outlined {
    /// `anchor` is a block for which the draft's ranges are known, and `done` is where the nest leads: a `return`.
    pub fn new(
        draft: &Draft,
        [anchor, done]: [Block; 2],
        nest: &Nest,
        axis: &Axis,
        reductions: &[Reduction],
        slices: &[Slices],
    ) -> Result<Outlined, Refusal> {
        let (f, root) = (&*draft.f, nest.root());
        let mut function = Function::new(&format!("{}.part", f.name), &[Type::Ptr], Type::Void);
        function.current_line = root.line(f);
        let mut outlined =
            Outlined { function, scalars: Vec::new(), pointers: Vec::new(), words: RESULTS + reductions.len() };
        let mut values = FxHashMap::default();
        for value in values_from_outside(f, nest) {
            let range = draft.site.ranges.at(f, value.0, anchor);
            let copy = outlined.import(f, value, &values, (range.lo.into(), range.hi.into()));
            outlined.function.add_variables(copy, f.variables(value.0));
            values.insert(value.0, copy);
        }
        if outlined.pointers.len() >= MAX_FORK_ARGS {
            return Err("it works on too many arrays");
        }
        let span = outlined.load_span(nest, axis);
        let (entry, g) = (outlined.function.entry(), &mut outlined.function);
        for slices in slices {
            promise_section(&mut Builder::at_end(g, entry), slices, span, &values);
        }
        let copy = Region::capture(f, &[root.blocks(), &[done]].concat()).paste(g, values);
        g.set_jump(entry, copy.block(root.header));
        for phi in f.phis(root.header) {
            g.set_incoming(copy.value(phi), entry, copy.value(root.initial(f, phi)));
        }
        for level in &axis.levels {
            let preheader = if axis.is(root) { entry } else { copy.block(level.lp.preheader(f)) };
            g.set_incoming(copy.value(level.counter), preheader, span.start);
            set_test(g, copy.block(level.lp.header), copy.block(level.body), copy.value(level.counter), span);
        }
        for (index, reduction) in reductions.iter().enumerate() {
            let mut b = Builder::at_end(g, copy.block(done));
            let (identity, record) = (b.f.int(reduction.identity()), b.f.params()[0]);
            b.f.set_incoming(copy.value(reduction.phi), entry, identity);
            let place = field(&mut b, record, RESULTS + index);
            b.store(copy.value(reduction.phi), place);
        }
        Ok(outlined)
    }

    fn import(
        &mut self,
        f: &Function,
        (value, is_repeated): (Value, bool),
        known: &FxHashMap<Value, Value>,
        range: (i128, i128),
    ) -> Value {
        let (op, ty, entry) = (f.op(value), f.ty(value), self.function.entry());
        match op {
            Op::Const(_) | Op::Global(_) | Op::String(_) => self.function.leaf(op, ty),
            _ if is_repeated => {
                let args: Args = f.args(value).iter().map(|arg| known[arg]).collect();
                self.function.append(entry, op, ty, &args)
            }
            _ if ty == Type::Ptr => {
                self.pointers.push(value);
                self.function.add_param(ty)
            }
            _ => {
                self.scalars.push((value, self.words));
                self.words += ty.bytes() as usize / 4;
                self.load(ty, self.words - ty.bytes() as usize / 4, range)
            }
        }
    }

    /// An int is clamped to the range that it is known to have, which changes nothing but lets analyses know it too.
    fn load(&mut self, ty: Type, word: usize, (low, high): (i128, i128)) -> Value {
        const TELLING: i128 = 1 << 30;
        let (record, entry) = (self.function.params()[0], self.function.entry());
        let mut b = Builder::at_end(&mut self.function, entry);
        let place = field(&mut b, record, word);
        let mut value = b.load(if ty == Type::I1 { Type::I32 } else { ty }, place);
        for (op, end) in [(Op::Max, low), (Op::Min, high)] {
            if ty == Type::I32 && low <= high && end.abs() < TELLING {
                value = b.binary_const(op, value, end as i64);
            }
        }
        if ty == Type::I1 { b.cmp_const(Cond::Ne, value, 0) } else { value }
    }

    fn load_span(&mut self, nest: &Nest, axis: &Axis) -> Span {
        let (level, (low, high)) = (axis.first(), nest.counter_range(axis.first()));
        let ((least, most_low), (least_high, most)) = (nest.bounds(low), nest.bounds(high));
        let cannot_wrap = [least, most_low, least_high, most].iter().all(|&end| i32::try_from(end).is_ok());
        let range = match level.step > 0 {
            _ if !cannot_wrap => (i128::MIN / 2, i128::MAX),
            true => (least, most + 1),
            false => (least - 1, most),
        };
        Span { start: self.load(Type::I32, 0, range), limit: self.load(Type::I32, 1, range), step: level.step }
    }

    /// Fills in one record for each span, and returns the arguments of each call.
    pub fn emit_arguments(&self, b: &mut Builder, spans: &[Span]) -> Vec<Vec<Value>> {
        let size = self.words.next_multiple_of(RECORD_ALIGNMENT);
        let records = b.f.add_slot((size * spans.len()) as u32);
        let arguments = spans.iter().enumerate().map(|(at, span)| {
            let record = field(b, records, at * size);
            for &(value, word) in [(span.start, 0), (span.limit, 1)].iter().chain(&self.scalars) {
                let value = if b.f.ty(value) == Type::I1 { b.zext(value) } else { value };
                let place = field(b, record, word);
                b.store(value, place);
            }
            [record].iter().chain(&self.pointers).copied().collect()
        });
        arguments.collect()
    }

    /// Reads what one call made of a reduction.
    pub fn emit_result(&self, b: &mut Builder, arguments: &[Value], index: usize) -> Value {
        let place = field(b, arguments[0], RESULTS + index);
        b.load(Type::I32, place)
    }
}

/// Promises that the slices of a span are this core's own. `imported` has the part's copies of the caller's values.
fn promise_section(b: &mut Builder, slices: &Slices, span: Span, imported: &FxHashMap<Value, Value>) {
    // Where the words fall as the loop goes on, the span's limit is their lower end, and its own slice is left out.
    let words_rise = (span.step > 0) == (slices.stride.leading_sign() > 0);
    let (from, to) = if words_rise { (span.start, span.limit) } else { (span.limit, span.start) };
    let offset = if words_rise { slices.offset.clone() } else { slices.offset.clone() + &slices.width() };
    let import = |value| imported.get(&value).copied();
    if let (Some(array), Some(stride), Some(offset)) =
        (import(slices.array), slices.stride.renamed(import), offset.renamed(import))
    {
        Section {
            array,
            from,
            to,
            stride: stride.emit(b, Type::I32),
            offset: offset.emit(b, Type::I32),
            period: slices.period,
        }
        .promise(b);
    }
}

fn field(b: &mut Builder, record: Value, word: usize) -> Value {
    let word = b.f.int(word as i32);
    b.index(record, word, 4)
}

/// What the nest uses and does not compute, operands first, and whether to compute it again.
fn values_from_outside(f: &Function, nest: &Nest) -> Vec<(Value, bool)> {
    let used = nest.root().insts(f).flat_map(|inst| f.args(inst).iter().copied());
    let mut work: Vec<Value> = used.filter(|&value| nest.root().is_invariant(f, value)).collect();
    let (mut found, mut is_repeated) = (Vec::new(), FxHashMap::<Value, bool>::default());
    let (mut done, mut budget) = (rustc_hash::FxHashSet::default(), MAX_REPEATED);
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
