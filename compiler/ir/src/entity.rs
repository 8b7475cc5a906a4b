//! Typed indices into arenas, and dense side tables keyed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Entity for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

entities! {
    /// An instruction, or a leaf (constant, parameter or address) that belongs to no block.
    Value;
    Block;
    FuncId;
    GlobalId;
    /// An array in a function's frame.
    SlotId;
    StringId;
    /// The jump table of a `switch`.
    SwitchId;
    LoopId;
    /// A variable of the source.
    VariableId;
}

/// A map over all entities: those never written read as the default, so the arena may grow meanwhile.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K, V> Table<K, V> {
    pub fn filled_with(default: V) -> Self {
        Self { entries: Vec::new(), default, key: PhantomData }
    }
}

impl<K, V: Default> Default for Table<K, V> {
    fn default() -> Self {
        Self::filled_with(V::default())
    }
}

impl<K: Entity, V> Index<K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        self.entries.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Entity, V: Clone> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.entries.len() {
            self.entries.resize(key.index() + 1, self.default.clone());
        }
        &mut self.entries[key.index()]
    }
}
