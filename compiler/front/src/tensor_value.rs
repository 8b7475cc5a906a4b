//! Works out a tensor expression at compile time, for the initial value of a constant or a global.
//!
//! The arithmetic is that of the loops in `lower/tensor.rs`, in the same order, so both give the same bits.

use crate::limits::{MAX_CONSTANT_ELEMENTS, MAX_CONSTANT_OPERATIONS};
use crate::number::{Arithmetic, Number};
use crate::typed::{Global, Place, Product, Storage, Tensor, TensorKind, TensorStep, element_count};

/// Why an expression has no value at compile time.
pub(crate) enum Failure {
    NotConstant,
    DividesByZero,
    OutsideTensor,
    PastLimit,
}

/// What the evaluations of one program have cost so far.
#[derive(Default)]
pub(crate) struct Work {
    elements: u64,
    operations: u64,
}

pub(crate) struct Evaluator<'a> {
    pub globals: &'a [Global],
    /// Whether a global that is not constant may be read, at its initial value.
    pub reads_variables: bool,
    pub spent: &'a mut Work,
}

impl Evaluator<'_> {
    /// The elements of a tensor, row by row.
    pub fn elements(&mut self, tensor: &Tensor) -> Result<Vec<Number>, Failure> {
        let length = element_count(&tensor.shape);
        match &tensor.kind {
            TensorKind::Fill(scalar) => self.filled(scalar.as_constant().ok_or(Failure::NotConstant)?, length),
            TensorKind::View(place) => self.view(place, length),
            TensorKind::Call(_) => Err(Failure::NotConstant),
            TensorKind::Chain(first, steps) => {
                let mut elements = self.elements(first)?;
                for step in steps {
                    self.apply(&mut elements, step)?;
                }
                Ok(elements)
            }
        }
    }

    /// Counts work before it is done, so that too much of it is refused at once.
    fn spend(&mut self, elements: u64, operations: u64) -> Result<(), Failure> {
        let total = Work { elements: self.spent.elements + elements, operations: self.spent.operations + operations };
        if total.elements > MAX_CONSTANT_ELEMENTS || total.operations > MAX_CONSTANT_OPERATIONS {
            return Err(Failure::PastLimit);
        }
        *self.spent = total;
        Ok(())
    }

    fn filled(&mut self, number: Number, length: u32) -> Result<Vec<Number>, Failure> {
        self.spend(length.into(), 0)?;
        Ok(vec![number; length as usize])
    }

    fn view(&mut self, place: &Place, length: u32) -> Result<Vec<Number>, Failure> {
        let global = match place.storage {
            Storage::Global(global) if self.reads_variables || self.globals[global].constant => &self.globals[global],
            _ => return Err(Failure::NotConstant),
        };
        let start = place.constant_offset().ok_or(Failure::NotConstant)?;
        if start < 0 || start > i64::from(global.length) - i64::from(length) {
            return Err(Failure::OutsideTensor);
        }
        let positions = start as u32..start as u32 + length;
        let mut elements = self.filled(Number::zero(global.element), length)?;
        let first = global.values.partition_point(|(position, _)| *position < positions.start);
        for &(position, value) in global.values[first..].iter().take_while(|it| positions.contains(&it.0)) {
            elements[(position - positions.start) as usize] = value;
        }
        Ok(elements)
    }

    fn apply(&mut self, elements: &mut Vec<Number>, step: &TensorStep) -> Result<(), Failure> {
        self.spend(0, elements.len() as u64)?;
        match step {
            TensorStep::Convert(to) => elements.iter_mut().for_each(|it| *it = it.convert(*to)),
            TensorStep::Negate => elements.iter_mut().for_each(|it| *it = it.negate()),
            TensorStep::Elementwise(operator, right) => {
                // A scalar is kept once, and repeated by `cycle`.
                let right = match &right.kind {
                    TensorKind::Fill(scalar) => vec![scalar.as_constant().ok_or(Failure::NotConstant)?],
                    _ => self.elements(right)?,
                };
                for (left, &right) in elements.iter_mut().zip(right.iter().cycle()) {
                    *left = left.apply(*operator, right).ok_or(Failure::DividesByZero)?;
                }
            }
            TensorStep::Product(product, right) => {
                let right = self.elements(right)?;
                *elements = self.product(*product, elements, &right)?;
            }
        }
        Ok(())
    }

    fn product(&mut self, product: Product, left: &[Number], right: &[Number]) -> Result<Vec<Number>, Failure> {
        let length = product.rows * product.columns;
        self.spend(0, 2 * u64::from(length) * u64::from(product.inner))?;
        let mut result = self.filled(Number::zero(product.element), length)?;
        let (inner, columns) = (product.inner as usize, product.columns as usize);
        // With `j` innermost the rows are read in order, and each sum still takes its terms by rising `k`.
        for (position, factor) in left.iter().enumerate() {
            let (i, k) = (position / inner, position % inner);
            for j in 0..columns {
                let sum = &mut result[i * columns + j];
                let term = factor.apply(Arithmetic::Multiply, right[k * columns + j]);
                *sum = term.and_then(|term| sum.apply(Arithmetic::Add, term)).expect("only a division can fail");
            }
        }
        Ok(result)
    }
}
