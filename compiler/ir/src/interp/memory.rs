//! The interpreter's memory: separate objects of words, each far from the next, so that every access is checked
//! against the object that its pointer came from. An object gets its storage when it is first touched.

use std::ops::Range;

use super::TrapKind;
use crate::eval::Lanes;
use crate::{GlobalId, LANES, Module, StringId, Type};

const OBJECT_SHIFT: u32 = 36;
/// Bounds slots and allocations together, to 4 GiB.
const MAX_DYNAMIC_WORDS: u64 = 1 << 30;

#[derive(Default)]
struct Object {
    length: u64,
    words: Vec<u32>,
    /// Which words hold no value; empty if all do.
    undefined: Vec<bool>,
}

pub struct Memory<'a> {
    module: &'a Module,
    check: bool,
    /// Globals, strings, then slots and allocations.
    objects: Vec<Object>,
    released: Vec<usize>,
    dynamic_words: u64,
}

fn address(object: usize) -> i64 {
    (object as i64 + 1) << OBJECT_SHIFT
}

/// The nearest object, and the distance in bytes from its start.
fn split(pointer: i64) -> (usize, i64) {
    let nearest = pointer.wrapping_add(1 << (OBJECT_SHIFT - 1)) >> OBJECT_SHIFT;
    ((nearest - 1) as usize, pointer.wrapping_sub(nearest << OBJECT_SHIFT))
}

impl<'a> Memory<'a> {
    pub fn new(module: &'a Module, check: bool) -> Self {
        let lengths = module.globals.iter().map(|global| global.words.into()).chain(module.strings.iter().map(|_| 0));
        let objects = lengths.map(|length| Object { length, ..Object::default() }).collect();
        Memory { module, check, objects, released: Vec::new(), dynamic_words: 0 }
    }

    pub fn global_address(id: GlobalId) -> i64 {
        address(id.index())
    }

    pub fn string_address(module: &Module, id: StringId) -> i64 {
        address(module.globals.len() + id.index())
    }

    pub fn string(&self, pointer: i64) -> Result<&'a [u8], TrapKind> {
        let index = split(pointer).0.wrapping_sub(self.module.globals.len());
        self.module.strings.get(index).map(Vec::as_slice).ok_or(TrapKind::InvalidPointer)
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

    pub fn release(&mut self, pointer: i64) {
        let first_dynamic = self.module.globals.len() + self.module.strings.len();
        let index = split(pointer).0;
        if let Some(object) = self.objects.get_mut(index).filter(|_| index >= first_dynamic) {
            self.dynamic_words -= std::mem::take(object).length;
            self.released.push(index);
        }
    }

    pub fn undefine(&mut self, pointer: i64) {
        if let Some(object) = self.objects.get_mut(split(pointer).0).filter(|_| self.check) {
            object.undefined = vec![true; object.length as usize];
        }
    }

    fn locate(&mut self, pointer: i64, count: usize) -> Result<(&mut Object, Range<usize>), TrapKind> {
        let (index, offset) = split(pointer);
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
        Ok((object, first as usize..first as usize + count))
    }

    pub fn read(&mut self, pointer: i64, count: usize) -> Result<&[u32], TrapKind> {
        let (object, range) = self.locate(pointer, count)?;
        if object.undefined.get(range.clone()).is_some_and(|flags| flags.contains(&true)) {
            return Err(TrapKind::Uninitialized);
        }
        Ok(&object.words[range])
    }

    pub fn write(&mut self, pointer: i64, count: usize) -> Result<&mut [u32], TrapKind> {
        let (object, range) = self.locate(pointer, count)?;
        if let Some(flags) = object.undefined.get_mut(range.clone()) {
            flags.fill(false);
        }
        Ok(&mut object.words[range])
    }

    pub fn load(&mut self, pointer: i64, ty: Type) -> Result<Lanes, TrapKind> {
        let words = self.read(pointer, ty.bytes() as usize / 4)?;
        Ok(match *words {
            [word] => [ty.normalize(word.into()); LANES],
            [low, high] => [i64::from(low) | i64::from(high) << 32; LANES],
            _ => std::array::from_fn(|lane| ty.normalize(words[lane].into())),
        })
    }

    pub fn store(&mut self, pointer: i64, ty: Type, value: Lanes) -> Result<(), TrapKind> {
        let lanes = if ty == Type::I64 { [value[0], value[0] >> 32, 0, 0] } else { value };
        for (word, lane) in self.write(pointer, ty.bytes() as usize / 4)?.iter_mut().zip(lanes) {
            *word = lane as u32;
        }
        Ok(())
    }
}
