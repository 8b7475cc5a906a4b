//! Linear recurrences with constant factors, modulo 2^32 or modulo a constant.
//!
//! One iteration multiplies the variables by a matrix. Its powers 1, 2, 4 and so on are computed here, and the
//! program applies those that the bits of the count select.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use crate::algebra::Linear;
use crate::edit::Tables;
use crate::loops::Loop;

const MAX_COLUMNS: usize = 8;
/// Below this many iterations for each column, the loop is faster.
const ITERATIONS_PER_COLUMN: u32 = 32;
/// Keeps a row of products within an `i64`.
const MAX_MODULUS: i64 = 1 << 30;

type Matrix = Vec<Vec<u32>>;

pub struct System {
    /// Header phis, and then values from outside; after those comes a column for the constant 1.
    columns: Vec<Value>,
    /// For each phi, its initial value.
    starts: Vec<Value>,
    matrix: Matrix,
    modulus: Option<i64>,
}

impl System {
    /// The system of `phis` and of all that they depend on.
    pub fn of(f: &Function, lp: &Loop, phis: &[Value]) -> Option<System> {
        let modulus = phis.iter().find_map(|&phi| Some(f.as_binary_const(lp.next(f, phi), Op::Rem)?.1));
        let (mut columns, mut rows, mut invariants) = (phis.to_vec(), Vec::new(), Vec::new());
        while let Some(&phi) = columns.get(rows.len()) {
            let is_state = lp.carries(f, phi) && f.ty(phi) == Type::I32;
            let row = (is_state && columns.len() <= MAX_COLUMNS).then(|| row(f, lp, lp.next(f, phi), modulus))??;
            for value in row.values() {
                let list = if lp.is_invariant(f, value) { &mut invariants } else { &mut columns };
                list.extend((!list.contains(&value)).then_some(value));
            }
            rows.push(row);
        }
        // Variables that only copy or are overwritten are for `dead-rounds`.
        let computes =
            phis.iter().any(|&phi| f.users(phi).any(|user| !lp.is_invariant(f, user) && f.op(user).is_pure()));
        let starts = columns.iter().map(|&phi| lp.initial(f, phi)).collect();
        columns.extend(invariants);
        let width = columns.len() + 1;
        let entries =
            |row: &Linear| columns.iter().map(|&v| row.factor(v) as u32).chain([row.constant as u32]).collect();
        let unchanged = |own: usize| (0..width).map(|at| u32::from(at == own)).collect();
        let matrix = rows.iter().map(entries).chain((rows.len()..width).map(unchanged)).collect();

        (computes && width <= MAX_COLUMNS).then_some(System { columns, starts, matrix, modulus })
    }

    /// The initial value of every column but the constant one.
    fn inputs(&self) -> impl Iterator<Item = Value> {
        self.starts.iter().chain(&self.columns[self.starts.len()..]).copied()
    }

    /// The most words that the powers of the matrix take.
    pub fn table_words(&self) -> usize {
        32 * self.starts.len() * self.matrix.len()
    }

    pub fn min_iterations(&self) -> u32 {
        ITERATIONS_PER_COLUMN * self.matrix.len() as u32
    }

    pub fn emit_conditions(&self, b: &mut Builder) -> Vec<Value> {
        let Some(modulus) = self.modulus else { return Vec::new() };
        self.inputs().map(|input| b.cmp_const(Cond::ULt, input, modulus)).collect()
    }

    /// Puts a loop over the bits of `count` at the end of `block`, and gives the final value of each phi.
    pub fn emit(&self, f: &mut Function, block: Block, count: Value, tables: &mut Tables) -> Vec<(Value, Value)> {
        let done = f.split_block(f.terminator(block));
        let [head, test, apply, step] = [(); 4].map(|()| f.add_block());
        f.set_jump(block, head);
        let zero = f.int(0);
        let [bits, level] = [count, zero].map(|start| f.add_phi_with(head, Type::I32, &[start]));
        let state: Vec<Value> = self.starts.iter().map(|&start| f.add_phi_with(head, Type::I32, &[start])).collect();
        let has_bits = Builder::at_end(f, head).cmp_const(Cond::Ne, bits, 0);
        f.set_branch(head, has_bits, test, done);
        f.hints_mut(head).remainder = true;

        let mut b = Builder::at_end(f, test);
        let lowest = b.and_const(bits, 1);
        let is_set = b.cmp_const(Cond::Ne, lowest, 0);
        f.set_branch(test, is_set, apply, step);
        let applied = self.emit_product(&mut Builder::at_end(f, apply), &state, level, tables);
        f.set_jump(apply, step);

        f.set_jump(step, head);
        for (&old, new) in state.iter().zip(applied) {
            let merged = f.add_phi_with(step, Type::I32, &[old, new]);
            f.set_incoming(old, step, merged);
        }
        let mut b = Builder::at_end(f, step);
        for (phi, next) in [(bits, b.lshr_const(bits, 1)), (level, b.add_const(level, 1))] {
            f.set_incoming(phi, step, next);
        }
        self.columns.iter().copied().zip(state).collect()
    }

    /// Multiplies the state by the matrix to the power `2^level`. Only entries that vary take room in the table.
    fn emit_product(&self, b: &mut Builder, state: &[Value], level: Value, tables: &mut Tables) -> Vec<Value> {
        let powers: Vec<Matrix> =
            std::iter::successors(Some(self.matrix.clone()), |m| Some(self.square(m))).take(32).collect();
        let cells = (0..state.len()).flat_map(|row| (0..self.matrix.len()).map(move |column| (row, column)));
        let varying: Vec<_> =
            cells.filter(|&(r, c)| powers.iter().any(|power| power[r][c] != self.matrix[r][c])).collect();
        let words: Vec<u32> = powers.iter().flat_map(|power| varying.iter().map(|&(r, c)| power[r][c])).collect();
        let table = (!words.is_empty()).then(|| tables.add_constant(b.f, "powers", &words));
        let entries = table.map(|table| b.index(table, level, 4 * varying.len() as u32));
        let vector = [state, &self.columns[state.len()..], &[b.f.int(1)]].concat();
        let widen = |b: &mut Builder, value| if self.modulus.is_some() { b.sext(value) } else { value };
        let product = |row: usize| {
            let zero = b.f.int(0);
            let mut sum = widen(b, zero);
            for (column, &element) in vector.iter().enumerate() {
                let entry = match entries.zip(varying.iter().position(|&cell| cell == (row, column))) {
                    Some((entries, at)) => {
                        let address = b.offset(entries, 4 * at as i64);
                        b.load(Type::I32, address)
                    }
                    None => b.f.int(self.matrix[row][column] as i32),
                };
                let (element, entry) = (widen(b, element), widen(b, entry));
                let term = b.mul(element, entry);
                sum = b.add(sum, term);
            }
            let residue = self.modulus.map(|modulus| b.binary_const(Op::Rem, sum, modulus));
            residue.map_or(sum, |residue| b.trunc(residue))
        };
        (0..state.len()).map(product).collect()
    }

    fn square(&self, matrix: &Matrix) -> Matrix {
        let modulus = self.modulus.map_or(1 << 32, |modulus| modulus as u64);
        let entry = |row: &[u32], column: usize| {
            let products = row.iter().zip(matrix).map(|(&x, other)| u64::from(x) * u64::from(other[column]) % modulus);
            (products.sum::<u64>() % modulus) as u32
        };
        matrix.iter().map(|row| (0..matrix.len()).map(|column| entry(row, column)).collect()).collect()
    }
}

/// The next value of a phi as a linear form. With a modulus, it is a copy or the remainder of a sum that can neither
/// overflow nor be negative while all inputs are reduced.
fn row(f: &Function, lp: &Loop, next: Value, modulus: Option<i64>) -> Option<Linear> {
    let Some(modulus) = modulus else { return Some(lp.linear(f, next)) };
    let Some((sum, by)) = f.as_binary_const(next, Op::Rem).filter(|_| !lp.is_invariant(f, next)) else {
        return (f.op(next) == Op::Phi).then(|| lp.linear(f, next));
    };
    let form = lp.linear(f, sum);
    let factors = || form.terms.iter().map(|term| i64::from(term.1));
    let is_reduced = factors().chain([form.constant.into()]).all(|factor| (0..modulus).contains(&factor));
    let largest = factors().sum::<i64>().saturating_mul(modulus - 1).saturating_add(form.constant.into());
    let is_exact = by == modulus && (2..MAX_MODULUS).contains(&modulus) && is_reduced && largest <= i32::MAX.into();
    is_exact.then_some(form)
}
