//! The interpreter's memory: separate objects of words. An address has 64 bits, as on the machine, and a pointer also
//! remembers the object that it came from. Every access is checked against that one, so no stray address can pass for
//! part of another. An object gets its storage when it is first touched.

use std::ops::Range;

use super::TrapKind;
use super::races::{Mark, Races, Use};
use crate::eval::{Lanes, from_narrow_lanes, narrow_lane};
use crate::{Entity, GlobalId, LANES, Module, NarrowAccess, StringId, Type};

const OBJECT_SHIFT: u32 = 36;
/// Bounds slots and allocations together, to 4 GiB.
const MAX_DYNAMIC_WORDS: u64 = 1 << 30;

#[derive(Default)]
struct Object {
    length: u64,
    words: Vec<u32>,
    /// Which words hold no value; empty if all do.
    undefined: Vec<bool>,
    /// Empty until it is used between a fork and a join. Then one for each word, or for each byte once the object has
    /// had a narrow access, since the cores may own different bytes of a word.
    marks: Vec<Mark>,
}

impl Object {
    /// Notes a use of some bytes, and stops if that is a race.
    fn note(&mut self, races: &Races, bytes: Range<usize>, used: Use) -> Result<(), TrapKind> {
        if !races.is_watching() {
            return Ok(());
        }
        if bytes.len() < 4 && self.marks.len() == self.words.len() {
            self.marks = self.marks.iter().flat_map(|&mark| [mark; 4]).collect();
        }
        let grain = if self.marks.len() == self.words.len() { 4 } else { 1 };
        let mut marks = self.marks[bytes.start / grain..bytes.end / grain].iter_mut();
        if marks.any(|mark| races.note(mark, used)) {
            Err(TrapKind::Race { index: bytes.start as i64 / 4 })
        } else {
            Ok(())
        }
    }
}

pub struct Memory<'a> {
    module: &'a Module,
    check: bool,
    /// Globals, strings, then slots and allocations.
    objects: Vec<Object>,
    released: Vec<usize>,
    dynamic_words: u64,
    pub races: Races,
}

fn address(object: usize) -> i64 {
    (object as i64 + 1) << OBJECT_SHIFT
}

/// A pointer's register holds its address in the first lane, and the start of its object in the second.
#[derive(Clone, Copy)]
pub struct Pointer {
    address: i64,
    start: i64,
}

impl Pointer {
    pub fn of(register: Lanes) -> Pointer {
        Pointer { address: register[0], start: register[1] }
    }

    pub fn object(self) -> usize {
        ((self.start >> OBJECT_SHIFT) - 1) as usize
    }

    /// In bytes.
    fn offset(self) -> i64 {
        self.address.wrapping_sub(self.start)
    }
}

impl<'a> Memory<'a> {
    pub fn new(module: &'a Module, check: bool) -> Self {
        let lengths = module.globals.iter().map(|global| global.words.into()).chain(module.strings.iter().map(|_| 0));
        let objects = lengths.map(|length| Object { length, ..Object::default() }).collect();
        Memory { module, check, objects, released: Vec::new(), dynamic_words: 0, races: Races::default() }
    }

    pub fn global_address(id: GlobalId) -> i64 {
        address(id.index())
    }

    pub fn string_address(module: &Module, id: StringId) -> i64 {
        address(module.globals.len() + id.index())
    }

    pub fn string(&self, pointer: Pointer) -> Result<&'a [u8], TrapKind> {
        let index = pointer.object().wrapping_sub(self.module.globals.len());
        self.module.strings.get(index).map(Vec::as_slice).ok_or(TrapKind::InvalidPointer)
    }

    pub fn global_of(&self, pointer: Pointer) -> Option<GlobalId> {
        (pointer.object() < self.module.globals.len()).then(|| GlobalId::new(pointer.object()))
    }

    /// For a pointer inside its object: the first word from there on that holds no value, or else its own word.
    pub fn faulty_element(&self, pointer: Pointer) -> Option<i64> {
        let first = pointer.offset() / 4;
        let mut later = self.objects.get(pointer.object())?.undefined.iter().skip(first as usize);
        Some(first + later.position(|&is_undefined| is_undefined).unwrap_or(0) as i64)
    }

    pub fn is_exhausted(&self) -> bool {
        self.dynamic_words > MAX_DYNAMIC_WORDS
    }

    pub fn allocate(&mut self, length: u64) -> i64 {
        let object = self.released.pop().unwrap_or_else(|| {
            self.objects.push(Object::default());
            self.objects.len() - 1
        });
        self.objects[object].length = length;
        self.dynamic_words += length;
        address(object)
    }

    pub fn release(&mut self, pointer: Pointer) {
        let first_dynamic = self.module.globals.len() + self.module.strings.len();
        let index = pointer.object();
        if let Some(object) = self.objects.get_mut(index).filter(|_| index >= first_dynamic) {
            self.dynamic_words -= std::mem::take(object).length;
            self.released.push(index);
        }
    }

    pub fn undefine(&mut self, pointer: Pointer) {
        if let Some(object) = self.objects.get_mut(pointer.object()).filter(|_| self.check) {
            object.undefined = vec![true; object.length as usize];
        }
    }

    /// Holds the running code to a promise that the other core changes none of these words, counted from `pointer`,
    /// nor any that lies a multiple of `period` from them.
    pub fn own(&mut self, pointer: Pointer, words: Range<i64>, period: i64) -> Result<(), TrapKind> {
        let length = self.objects.get(pointer.object()).ok_or(TrapKind::InvalidPointer)?.length as i64;
        let (mut start, mut count) = (pointer.offset() / 4 + words.start, words.end.saturating_sub(words.start));
        if period > 0 {
            (start, count) = (start.rem_euclid(period) - period, count.min(period));
        }
        while start < length && self.races.is_watching() {
            let (first, end) = (start.max(0), start.saturating_add(count).min(length));
            if first < end {
                self.read(Pointer { address: pointer.start + 4 * first, ..pointer }, (end - first) as usize)?;
            }
            start = if period > 0 { start + period } else { length };
        }
        Ok(())
    }

    /// The object's number and the words in it.
    fn locate(&mut self, pointer: Pointer, count: usize) -> Result<(usize, Range<usize>), TrapKind> {
        let (index, offset) = (pointer.object(), pointer.offset());
        let object = self.objects.get_mut(index).filter(|_| offset % 4 == 0).ok_or(TrapKind::InvalidPointer)?;
        let (first, length) = (offset / 4, object.length);
        if first < 0 || (first as u64).saturating_add(count as u64) > length {
            let index = if first < 0 { first } else { first.max(length as i64) };
            return Err(TrapKind::OutOfBounds { index, length });
        }
        if object.words.is_empty() {
            object.words = vec![0; length as usize];
            for &(at, bits) in self.module.globals.get(index).map_or(&[][..], |global| &global.init) {
                object.words[at as usize] = bits;
            }
        }
        if self.races.is_watching() && object.marks.is_empty() {
            object.marks = vec![0; length as usize];
        }
        Ok((index, first as usize..first as usize + count))
    }

    pub fn read(&mut self, pointer: Pointer, count: usize) -> Result<&[u32], TrapKind> {
        let (index, range) = self.locate(pointer, count)?;
        let object = &mut self.objects[index];
        if object.undefined.get(range.clone()).is_some_and(|flags| flags.contains(&true)) {
            return Err(TrapKind::Uninitialized);
        }
        range.clone().try_for_each(|at| object.note(&self.races, 4 * at..4 * at + 4, Use::Read))?;
        Ok(&object.words[range])
    }

    /// Writes `count` words. `word` gives each by its position among them.
    pub fn write(
        &mut self,
        pointer: Pointer,
        count: usize,
        mut word: impl FnMut(usize) -> u32,
    ) -> Result<(), TrapKind> {
        let (index, range) = self.locate(pointer, count)?;
        let promised = self.writable(index)?;
        let object = &mut self.objects[index];
        if let Some(flags) = object.undefined.get_mut(range.clone()) {
            flags.fill(false);
        }
        for (position, at) in range.enumerate() {
            let new = word(position);
            if promised.is_some_and(|(low, high)| !(low..=high).contains(&(new as i32))) {
                return Err(TrapKind::OutsideRange(new as i32));
            }
            let used = if std::mem::replace(&mut object.words[at], new) == new { Use::Read } else { Use::Change };
            object.note(&self.races, 4 * at..4 * at + 4, used)?;
        }
        Ok(())
    }

    /// The range to which stores into an object must keep, unless it takes none at all.
    fn writable(&self, index: usize) -> Result<Option<(i32, i32)>, TrapKind> {
        match self.module.globals.get(index) {
            Some(global) if global.constant => Err(TrapKind::ReadOnly),
            global => Ok(global.and_then(|global| global.range)),
        }
    }

    /// Makes a narrow access, and gives what its elements held. A load ignores `stored`.
    pub fn access_narrow(&mut self, access: NarrowAccess, pointer: Pointer, stored: Lanes) -> Result<Lanes, TrapKind> {
        let (bytes, bits, mut loaded) = (access.format.bytes() as usize, access.lane_bits(), [0; 4 * LANES]);
        if pointer.offset() % bytes as i64 != 0 {
            return Err(TrapKind::InvalidPointer);
        }
        for (lane, element) in loaded.iter_mut().enumerate().take(access.elements) {
            let address = pointer.address.wrapping_add((lane * bytes) as i64);
            let (index, words) = self.locate(Pointer { address: address & !3, ..pointer }, 1)?;
            if access.is_store {
                self.writable(index)?;
            }
            let (object, within) = (&mut self.objects[index], address as usize & 3);
            let (old, mask) = (object.words[words.start], (u32::MAX >> (32 - 8 * bytes)) << (8 * within));
            let value = narrow_lane(stored, bits, lane) as u32;
            let new = if access.is_store { old & !mask | value << (8 * within) & mask } else { old };
            object.words[words.start] = new;
            let first = 4 * words.start + within;
            object.note(&self.races, first..first + bytes, if new == old { Use::Read } else { Use::Change })?;
            *element = access.format.extend(old >> (8 * within)).into();
        }
        Ok(from_narrow_lanes(bits, |lane| loaded[lane]))
    }

    pub fn load(&mut self, pointer: Pointer, ty: Type) -> Result<Lanes, TrapKind> {
        let words = self.read(pointer, ty.bytes() as usize / 4)?;
        Ok(match *words {
            [word] => [ty.normalize(word.into()); LANES],
            [low, high] => [i64::from(low) | i64::from(high) << 32; LANES],
            _ => std::array::from_fn(|lane| ty.normalize(words[lane].into())),
        })
    }

    pub fn store(&mut self, pointer: Pointer, ty: Type, value: Lanes) -> Result<(), TrapKind> {
        let lanes = if ty == Type::I64 { [value[0], value[0] >> 32, 0, 0] } else { value };
        self.write(pointer, ty.bytes() as usize / 4, |at| lanes[at] as u32)
    }
}
