//! Lowers tensor expressions to ordinary counted loops.
//!
//! An expression is lowered in three steps:
//!
//! 1. Its scalars, subscripts and calls are evaluated from left to right. What remains is a *formula* in postfix
//!    order, which only reads memory.
//! 2. Each matrix product becomes a loop nest, and the formula reads its result instead.
//! 3. The rest becomes one flat loop over all elements.
//!
//! That loop seldom needs a temporary. Subscripts and calls keep the later dimensions of an array, so two views of one
//! shape are either the same elements or none in common, and the loop reads each element before it writes it. Only a
//! product reads other elements than the one that it writes. The exception is a program that passes a row, or an array
//! of unknown length, to a parameter that states a longer shape: there, views may overlap in part.

use sysyc_ir::{Type, Value};

use super::Lowering;
use super::temporary::Temporary;
use crate::number::{Arithmetic, Number, Scalar};
use crate::typed::{LocalKind, Place, Product, Storage, Tensor, TensorKind, TensorStep, element_count};

/// Where the elements of a tensor are.
#[derive(Clone, Copy)]
struct Memory {
    address: Value,
    element: Scalar,
    owner: Owner,
}

#[derive(Clone, Copy)]
enum Owner {
    Variable(Storage),
    /// Behind a parameter: a global, or something in a caller's frame.
    Caller,
    /// An intermediate value, released once it has been read.
    Temporary(Temporary),
    /// The temporary for an argument, which its call releases.
    Argument,
}

impl Memory {
    fn may_overlap(self, other: Memory) -> bool {
        self.element == other.element
            && match (self.owner, other.owner) {
                (Owner::Variable(first), Owner::Variable(second)) => first == second,
                (Owner::Caller, Owner::Caller | Owner::Variable(Storage::Global(_))) => true,
                (Owner::Variable(Storage::Global(_)), Owner::Caller) => true,
                _ => false,
            }
    }
}

/// One entry of a formula. Operators take their operands from a stack.
#[derive(Clone, Copy)]
enum Term {
    Scalar(Value),
    Read(Memory),
    Convert(Scalar),
    Negate,
    Elementwise(Arithmetic),
    Product(Product),
}

impl<'p> Lowering<'p> {
    pub(super) fn assign_tensor(&mut self, place: &'p Place, tensor: &'p Tensor) {
        let destination = self.memory_of(place);
        self.compute(tensor, destination);
    }

    /// The caller's room may be an argument or a global, since nothing is written to it before the `return`.
    pub(super) fn return_tensor(&mut self, tensor: &'p Tensor) {
        let address = self.f.params()[self.source.parameter_count];
        self.compute(tensor, Memory { address, element: tensor.element, owner: Owner::Caller });
    }

    pub(super) fn tensor_in_temporary(&mut self, tensor: &'p Tensor) -> Temporary {
        let temporary = self.temporary(tensor.element, element_count(&tensor.shape));
        self.compute(tensor, Memory { address: temporary.address, element: tensor.element, owner: Owner::Argument });
        temporary
    }

    pub(super) fn evaluate_tensor(&mut self, tensor: &'p Tensor) {
        if let TensorKind::Call(call) = &tensor.kind {
            let ignored = self.temporary(tensor.element, element_count(&tensor.shape));
            self.call(call, Type::Void, Some(ignored.address));
            return self.release(ignored);
        }
        let mut formula = Vec::new();
        self.evaluate_operands(tensor, &mut formula);
        self.release_operands(&formula);
    }

    fn memory_of(&mut self, place: &'p Place) -> Memory {
        let is_parameter =
            matches!(place.storage, Storage::Local(it) if self.source.locals[it].kind == LocalKind::Address);
        let owner = if is_parameter { Owner::Caller } else { Owner::Variable(place.storage) };
        Memory { address: self.address(place), element: place.element, owner }
    }

    fn temporary_memory(&mut self, element: Scalar, length: u32) -> Memory {
        let temporary = self.temporary(element, length);
        Memory { address: temporary.address, element, owner: Owner::Temporary(temporary) }
    }

    fn compute(&mut self, tensor: &'p Tensor, destination: Memory) {
        if let TensorKind::Call(call) = &tensor.kind {
            self.call(call, Type::Void, Some(destination.address));
            self.require_result(call);
            return;
        }
        let mut formula = Vec::new();
        self.evaluate_operands(tensor, &mut formula);
        let length = element_count(&tensor.shape);
        let formula = self.multiply_out(&formula, destination, length);
        let may_straddle = |term: &Term| matches!(term, Term::Read(read) if read.address != destination.address && read.may_overlap(destination));
        if self.views_may_straddle && formula.iter().any(may_straddle) {
            let whole = self.temporary_memory(destination.element, length);
            self.flat_loop(&formula, whole, length);
            self.flat_loop(&[Term::Read(whole)], destination, length);
        } else if !matches!(formula[..], [Term::Read(only)] if only.address == destination.address) {
            self.flat_loop(&formula, destination, length);
        }
    }

    fn evaluate_operands(&mut self, tensor: &'p Tensor, formula: &mut Vec<Term>) {
        match &tensor.kind {
            TensorKind::Fill(scalar) => formula.push(Term::Scalar(self.value(scalar))),
            TensorKind::View(place) => formula.push(Term::Read(self.memory_of(place))),
            TensorKind::Call(call) => {
                let memory = self.temporary_memory(tensor.element, element_count(&tensor.shape));
                self.call(call, Type::Void, Some(memory.address));
                self.require_result(call);
                formula.push(Term::Read(memory));
            }
            TensorKind::Chain(first, steps) => {
                self.evaluate_operands(first, formula);
                for step in steps {
                    let (right, operator) = match step {
                        TensorStep::Convert(to) => (None, Term::Convert(*to)),
                        TensorStep::Negate => (None, Term::Negate),
                        TensorStep::Elementwise(operator, right) => (Some(right), Term::Elementwise(*operator)),
                        TensorStep::Product(product, right) => (Some(right), Term::Product(*product)),
                    };
                    right.into_iter().for_each(|right| self.evaluate_operands(right, formula));
                    formula.push(operator);
                }
            }
        }
    }

    /// Computes the products of a formula, and gives a formula without any. The last product goes straight to the
    /// destination, of `length` elements, if it fits there and nothing that is still to be read may be there.
    fn multiply_out(&mut self, formula: &[Term], destination: Memory, length: u32) -> Vec<Term> {
        let last_product = formula.iter().rposition(|term| matches!(term, Term::Product(_)));
        let mut out = Vec::new();
        // Where each operand on the stack starts in `out`.
        let mut starts = Vec::new();
        for (position, &term) in formula.iter().enumerate() {
            if matches!(term, Term::Scalar(_) | Term::Read(_)) {
                starts.push(out.len());
            }
            let right_start = if matches!(term, Term::Elementwise(_) | Term::Product(_)) { starts.pop() } else { None };
            let (Term::Product(product), Some(right_start)) = (term, right_start) else {
                out.push(term);
                continue;
            };
            let (right, left) = (out.split_off(right_start), out.split_off(starts[starts.len() - 1]));
            let left = self.in_memory(&left, product.element, product.rows * product.inner);
            let right = self.in_memory(&right, product.element, product.inner * product.columns);
            let operands = [Term::Read(left), Term::Read(right)];
            let mut still_read = operands.iter().chain(&out).chain(&formula[position..]);
            let is_direct = Some(position) == last_product
                && (product.element, product.rows * product.columns) == (destination.element, length)
                && !still_read.any(|term| matches!(term, Term::Read(memory) if memory.may_overlap(destination)));
            let result = match is_direct {
                true => destination,
                false => self.temporary_memory(product.element, product.rows * product.columns),
            };
            self.product_nest(product, left.address, right.address, result.address);
            self.release_operands(&operands);
            out.push(Term::Read(result));
        }
        out
    }

    /// The value of a formula without products, computed into a temporary unless it is in memory already.
    fn in_memory(&mut self, formula: &[Term], element: Scalar, length: u32) -> Memory {
        if let [Term::Read(memory)] = formula {
            return *memory;
        }
        let memory = self.temporary_memory(element, length);
        self.flat_loop(formula, memory, length);
        memory
    }

    fn flat_loop(&mut self, formula: &[Term], destination: Memory, length: u32) {
        if self.is_too_large() {
            return;
        }
        self.counted_loop(length, &[], |this, position, _| {
            let value = this.element_at(formula, position);
            let address = this.index(destination.address, position, 1);
            this.store(value, address);
            Vec::new()
        });
        self.release_operands(formula);
    }

    fn element_at(&mut self, formula: &[Term], position: Value) -> Value {
        let mut stack = Vec::new();
        for &term in formula {
            let mut pop = || stack.pop().expect("an operator follows its operands");
            let value = match term {
                Term::Scalar(value) => value,
                Term::Read(memory) => {
                    let address = self.index(memory.address, position, 1);
                    self.load(memory.element, address)
                }
                Term::Convert(to) => self.convert(pop(), to),
                Term::Negate => self.negate(pop()),
                Term::Elementwise(operator) => {
                    let (right, left) = (pop(), pop());
                    self.arithmetic(operator, left, right)
                }
                Term::Product(_) => unreachable!("products have been multiplied out"),
            };
            stack.push(value);
        }
        stack[0]
    }

    /// The plain nest over i, j and k, whose sum starts from zero. The optimizer finds the best order.
    fn product_nest(&mut self, product: Product, left: Value, right: Value, result: Value) {
        if self.is_too_large() {
            return;
        }
        let Product { element, rows, inner, columns } = product;
        let zero = self.constant(Number::zero(element));
        self.counted_loop(rows, &[], |this, i, _| {
            this.counted_loop(columns, &[], |this, j, _| {
                let sum = this.counted_loop(inner, &[zero], |this, k, sum| {
                    let [first, second] =
                        [(left, i, inner, k), (right, k, columns, j)].map(|(matrix, row, width, column)| {
                            let address = this.matrix_element(matrix, width, row, column);
                            this.load(element, address)
                        });
                    let term = this.arithmetic(Arithmetic::Multiply, first, second);
                    vec![this.arithmetic(Arithmetic::Add, sum[0], term)]
                });
                let address = this.matrix_element(result, columns, i, j);
                this.store(sum[0], address);
                Vec::new()
            })
        });
    }

    fn matrix_element(&mut self, matrix: Value, width: u32, row: Value, column: Value) -> Value {
        let row = self.index(matrix, row, width);
        self.index(row, column, 1)
    }

    fn release_operands(&mut self, formula: &[Term]) {
        for term in formula {
            if let Term::Read(Memory { owner: Owner::Temporary(temporary), .. }) = term {
                self.release(*temporary);
            }
        }
    }
}
