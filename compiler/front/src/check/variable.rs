//! What a variable's name stands for.

use std::rc::Rc;

use crate::ast::{self, Name};
use crate::number::{Number, Scalar};
use crate::typed::{Storage, element_count, strides};

#[derive(Clone)]
pub(super) enum Variable {
    Constant(Number),
    Scalar(Storage, Scalar),
    Array(Rc<Array>),
    /// Its declaration had an error.
    Invalid,
}

pub(super) struct Array {
    pub storage: Storage,
    pub element: Scalar,
    pub tensor: bool,
    pub constant: bool,
    pub rows: Rows,
    /// The dimensions after the first.
    pub row: Vec<u32>,
    /// For each dimension, how many elements one step passes over.
    pub strides: Vec<u32>,
}

/// The first dimension of an array.
#[derive(Clone, Copy)]
pub(super) enum Rows {
    Known(u32),
    /// That of the argument for the tensor parameter with this index.
    OfArgument(usize),
    /// Lost in a plain array parameter.
    Unknown,
}

pub(super) fn array(storage: Storage, ty: ast::Type, constant: bool, rows: Rows, row: &[u32]) -> Variable {
    let (element, tensor) = (ty.scalar, ty.tensor);
    Variable::Array(Rc::new(Array {
        storage,
        element,
        tensor,
        constant,
        rows,
        row: row.to_vec(),
        strides: strides(row),
    }))
}

/// One name of a declaration, with its checked dimensions.
pub(super) struct Declared<'a> {
    pub name: Name<'a>,
    pub ty: ast::Type,
    pub constant: bool,
    pub shape: Vec<u32>,
}

impl Declared<'_> {
    pub fn variable(&self, storage: Storage) -> Variable {
        let Some((&rows, row)) = self.shape.split_first() else { return Variable::Scalar(storage, self.ty.scalar) };
        array(storage, self.ty, self.constant, Rows::Known(rows), row)
    }

    /// What its initializer is called, where that must be constant.
    pub fn role(&self) -> &'static str {
        if self.constant { "the value of a constant" } else { "the initial value of a global" }
    }

    pub fn bytes(&self) -> u64 {
        u64::from(element_count(&self.shape)) * u64::from(Scalar::BYTES)
    }
}
