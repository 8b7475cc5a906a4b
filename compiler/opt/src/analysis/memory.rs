//! Alias analysis within one function, from the whole program's effect summaries and from subscripts.

use sysyc_ir::{Concurrency, Entity, FuncId, Function, Global, GlobalId, Op, Provenance, Type, Value};

use crate::analysis::{Address, Effects, Objects, Summary, extent};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    No,
    May,
    /// The very same words.
    Must,
}

/// The words that one access touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The object, if it is known; see `Provenance::root`.
    pub root: Option<Value>,
    pub address: Address,
    pub length: i32,
}

/// Stays sound while the function is edited: a pointer that it cannot trace may alias anything.
pub struct Memory<'a> {
    pub id: FuncId,
    pub effects: &'a Effects,
    pub globals: &'a [Global],
    provenance: Provenance,
}

impl<'a> Memory<'a> {
    pub fn new(f: &Function, id: FuncId, effects: &'a Effects, globals: &'a [Global]) -> Self {
        Memory { id, effects, globals, provenance: Provenance::new(f) }
    }

    pub fn root(&self, f: &Function, pointer: Value) -> Option<Value> {
        self.provenance.root(f, pointer)
    }

    /// How many words lie behind a global, slot or parameter for certain.
    pub fn extent(&self, f: &Function, base: Value) -> Option<u32> {
        extent(f, self.id, self.globals, &self.effects.extents, base)
    }

    /// The size of a global or slot.
    pub fn object_words(&self, f: &Function, root: Value) -> Option<u32> {
        self.extent(f, root).filter(|_| !matches!(f.op(root), Op::Param(_)))
    }

    /// The globals that an object may be.
    fn globals_of(&self, f: &Function, root: Option<Value>) -> Vec<usize> {
        let reached = match root.map(|root| f.op(root)) {
            Some(Op::Global(id)) => return vec![id.index()],
            Some(Op::Param(index)) => self.effects.param_globals(self.id, index),
            Some(_) => return Vec::new(),
            None => None,
        };
        reached.map_or_else(|| (0..self.globals.len()).collect(), |set| set.ones().collect())
    }

    /// The globals that a pointer may point into.
    pub fn globals_behind(&self, f: &Function, pointer: Value) -> impl Iterator<Item = GlobalId> + use<> {
        self.globals_of(f, self.root(f, pointer)).into_iter().map(GlobalId::new)
    }

    /// Whether the object may be a constant, to which not even its own value may be written back.
    pub fn may_be_read_only(&self, f: &Function, root: Option<Value>) -> bool {
        self.globals_of(f, root).into_iter().any(|index| self.globals[index].constant)
    }

    /// Whether the other core may change some of the object while this function runs. No access to such an object
    /// may be invented, except to a word that is accessed anyway or that a `Section` covers.
    pub fn is_contested(&self, f: &Function, root: Option<Value>) -> bool {
        match root.map(|root| f.op(root)) {
            _ if self.effects.concurrency[self.id] == Concurrency::Serial => false,
            // Only a function that forks can share its frame, and that one may write anything.
            Some(Op::Slot(_)) => self.effects.summary(self.id).writes.unknown,
            op => self.effects.contested[self.id].may_hold(self.effects, self.id, op),
        }
    }

    pub fn location_at(&self, f: &Function, pointer: Value, ty: Type) -> Location {
        Location { root: self.root(f, pointer), address: Address::of(f, pointer), length: ty.bytes() as i32 / 4 }
    }

    /// What a load or store accesses.
    pub fn location(&self, f: &Function, inst: Value) -> Option<Location> {
        f.access(inst).map(|(pointer, ty)| self.location_at(f, pointer, ty))
    }

    pub fn may_be_same_object(&self, f: &Function, a: Option<Value>, b: Option<Value>) -> bool {
        self.effects.may_be_same_object(f, self.id, a, b)
    }

    /// Compares two accesses at one moment: a value in both subscripts is taken to be the same in both. That does
    /// not hold across iterations of a loop that defines it.
    pub fn alias(&self, f: &Function, a: &Location, b: &Location) -> Alias {
        if !self.may_be_same_object(f, a.root, b.root) {
            return Alias::No;
        }
        match a.address.distance_from(&b.address) {
            Some(0) if a.length == b.length => Alias::Must,
            Some(above) if above >= b.length || above <= -a.length => Alias::No,
            None if a.address.base == b.address.base && differ_in_low_bits(a, b) => Alias::No,
            _ => Alias::May,
        }
    }

    /// What a call instruction may do.
    pub fn summary(&self, f: &Function, call: Value) -> Option<&'a Summary> {
        f.callee(call).map(|callee| self.effects.of_callee(callee))
    }

    /// Whether any instruction may write some part of an object.
    pub fn may_write(&self, f: &Function, inst: Value, root: Option<Value>) -> bool {
        match f.op(inst) {
            Op::Store => self.may_be_same_object(f, self.root(f, f.arg(inst, 1)), root),
            Op::Call(callee) => self.reaches(f, &self.effects.of_callee(callee).writes, f.args(inst), root),
            _ => false,
        }
    }

    /// Whether any instruction may read some part of an object.
    pub fn may_read(&self, f: &Function, inst: Value, root: Option<Value>) -> bool {
        match f.op(inst) {
            Op::Load => self.may_be_same_object(f, self.root(f, f.arg(inst, 0)), root),
            Op::Call(callee) => self.reaches(f, &self.effects.of_callee(callee).reads, f.args(inst), root),
            _ => false,
        }
    }

    /// Whether `writer` may write something that the load or call `reader` reads, at any time.
    pub fn may_feed(&self, f: &Function, writer: Value, reader: Value) -> bool {
        let Some(read) = self.summary(f, reader).map(|summary| &summary.reads) else {
            return self.may_write(f, writer, self.root(f, f.arg(reader, 0)));
        };
        let Some(written) = self.summary(f, writer).map(|summary| &summary.writes) else {
            return f.op(writer) == Op::Store && self.may_read(f, reader, self.root(f, f.arg(writer, 1)));
        };
        let root_of = |call, &index: &u32| self.root(f, f.arg(call, index as usize));
        !read.is_empty()
            && !written.is_empty()
            && (read.unknown
                || written.unknown
                || !read.globals.is_disjoint(&written.globals)
                || read.params.iter().any(|index| self.may_write(f, writer, root_of(reader, index)))
                || written.params.iter().any(|index| self.may_read(f, reader, root_of(writer, index))))
    }

    /// Whether an instruction must stay even if its result is unused.
    pub fn has_effect(&self, f: &Function, inst: Value) -> bool {
        f.op(inst) == Op::Store || self.summary(f, inst).is_some_and(|summary| !summary.is_read_only())
    }

    /// No work may move across a timer call.
    pub fn is_timer(&self, f: &Function, inst: Value) -> bool {
        self.summary(f, inst).is_some_and(|summary| summary.timer)
    }

    /// Whether the objects of a call with these arguments may include `root`.
    fn reaches(&self, f: &Function, objects: &Objects, args: &[Value], root: Option<Value>) -> bool {
        let Some(root) = root.filter(|_| !objects.unknown) else { return !objects.is_empty() };
        let by_name = match f.op(root) {
            Op::Global(id) => objects.has_global(id),
            Op::Param(index) => self.effects.param_may_reach(self.id, index, &objects.globals),
            _ => false,
        };
        let passed = |&index: &u32| self.may_be_same_object(f, self.root(f, args[index as usize]), Some(root));
        by_name || objects.params.iter().any(passed)
    }
}

/// `a[2 * i]` is never `a[2 * j + 1]`. Only a power of two survives wrapping as a common factor.
fn differ_in_low_bits(a: &Location, b: &Location) -> bool {
    let difference = a.address.words.clone().plus(&b.address.words, -1);
    let period = 1i64 << difference.terms.iter().map(|term| term.1.trailing_zeros()).min().unwrap_or(0);
    let above = i64::from(difference.constant).rem_euclid(period);
    above >= b.length.into() && period - above >= a.length.into()
}
