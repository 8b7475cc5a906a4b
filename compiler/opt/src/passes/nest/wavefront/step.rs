//! Writes the loop in which the rows run in step. Each instruction of the cell is followed at once by its copies for the
//! other rows. With vectors, a row is a lane; addresses stay in scalars, since the lanes lie a row apart in memory.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Block, Builder, Function, LANES, Op, Type, Value};

use super::cell::{Cell, Source, word_of};
use super::rows::Front;
use super::shape::{Shape, is_wide};
use super::streams::{Member, Stream};
use crate::edit::{pack, shuffle, splat, unpack, widen};
use crate::loops::NewLoop;

pub fn emit(f: &mut Function, cell: &Cell, shape: Shape, front: &Front, streams: &[Stream]) {
    let columns = cell.grid.columns;
    let mut first = Step::new(f, cell, shape, front, (front.entry, front.span.start));
    let starts = first.load_carried_words(f);
    let main = NewLoop::open(f, front.entry, front.span);
    let mut step = Step::new(f, cell, shape, front, (main.body, main.counter));

    let mut pointers = Vec::new();
    for stream in streams {
        let ((access, row), b) = (stream.members[0].0, &mut Builder::at_end(f, front.entry));
        let start = first.scalar(b, b.f.access(access).expect("a load or store").0, row);
        let (pointer, b) = (f.add_phi_with(main.header, Type::Ptr, &[start]), &mut Builder::at_end(f, main.body));
        step.addresses.extend(stream.members.iter().map(|&(member, bytes)| (member, b.offset(pointer, bytes))));
        pointers.push((pointer, stream.step));
    }

    // Each phi, with the value of the cell that it takes for the next step.
    let mut carried: Vec<(Value, Value, usize)> = Vec::new();
    let mut carry = |f: &mut Function, scalars: &[Value], next: Value, part: usize| {
        let start = first.join(&mut Builder::at_end(f, front.entry), scalars);
        carried.push((f.add_phi_with(main.header, f.ty(start), &[start]), next, part));
        carried[carried.len() - 1].0
    };
    for part in step.parts() {
        let rows = part..part + shape.width();
        for &variable in &cell.variables {
            let start = |row: usize| f.incoming(front.rows[row].copy.value(variable), front.rows[row].resume);
            let (scalars, next): (Vec<Value>, _) = (rows.clone().map(start).collect(), columns.lp.next(f, variable));
            let phi = carry(f, &scalars, next, part);
            step.define(variable, part, phi);
        }
        for &access in &cell.insts {
            // A lane that no row asks for may start with anything.
            let Some(&any) = rows.clone().find_map(|row| starts.get(&(access, row))) else { continue };
            let scalars: Vec<Value> = rows.clone().map(|row| *starts.get(&(access, row)).unwrap_or(&any)).collect();
            let word = word_of(f, access);
            step.last_words.insert((access, part), carry(f, &scalars, word, part));
        }
    }
    for &inst in &cell.insts {
        f.current_line = f.line(inst);
        step.emit(&mut Builder::at_end(f, main.body), inst);
    }
    let nexts: Vec<Value> =
        carried.iter().map(|&(_, next, part)| step.part(&mut Builder::at_end(f, main.body), next, part)).collect();
    f.current_line = columns.lp.line(f);
    main.close(f, main.body);
    carried.iter().zip(nexts).for_each(|(&(phi, ..), next)| f.set_incoming(phi, main.body, next));
    for (pointer, bytes) in pointers {
        let next = Builder::at_end(f, main.body).offset(pointer, bytes);
        f.set_incoming(pointer, main.body, next);
    }

    // The rows go on from where the steps have left them.
    f.set_jump(main.exit, front.exit);
    let mut last = Step::new(f, cell, shape, front, (main.exit, front.span.limit));
    for (part, &variable) in step.parts().flat_map(|part| cell.variables.iter().map(move |it| (part, it))) {
        last.define(variable, part, step.part(&mut Builder::at_end(f, main.exit), variable, part));
    }
    for (at, row) in front.rows.iter().enumerate() {
        for phi in f.phi_list(columns.lp.header) {
            let value = last.scalar(&mut Builder::at_end(f, main.exit), phi, at);
            f.set_incoming(row.copy.value(phi), row.resume, value);
        }
    }
}

/// The values of one step. A *part* is a row, or the rows of one vector, and is named by its first row.
struct Step<'a> {
    cell: &'a Cell<'a>,
    shape: Shape,
    front: &'a Front,
    block: Block,
    scalars: FxHashMap<(Value, usize), Value>,
    vectors: FxHashMap<(Value, usize), Value>,
    /// By access and part: the word that it touched in the step before.
    last_words: FxHashMap<(Value, usize), Value>,
    addresses: FxHashMap<Member, Value>,
}

impl<'a> Step<'a> {
    /// `column` is that of the top row.
    fn new(f: &mut Function, cell: &'a Cell, shape: Shape, front: &'a Front, (block, column): (Block, Value)) -> Self {
        let (columns, b) = (cell.grid.columns, &mut Builder::at_end(f, block));
        let lag = cell.skew as i64 * i64::from(columns.step);
        let counter = |row: usize| ((columns.counter, row), b.add_const(column, -lag * row as i64));
        let (scalars, (vectors, last_words, addresses)) = ((0..shape.rows).map(counter).collect(), Default::default());
        Step { cell, shape, front, block, scalars, vectors, last_words, addresses }
    }

    fn parts(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.shape.rows).step_by(self.shape.width())
    }

    /// Loads what this step would have been left by a step before it, by access and row.
    fn load_carried_words(&mut self, f: &mut Function) -> FxHashMap<(Value, usize), Value> {
        let (cell, b, mut words) = (self.cell, &mut Builder::at_end(f, self.block), FxHashMap::default());
        for &inst in &cell.insts {
            if !cell.data.contains(&inst) && b.f.op(inst).is_pure() {
                self.emit(b, inst);
            }
            let Some(&source) = cell.sources.get(&inst).filter(|source| source.is_carried) else { continue };
            for row in 0..self.shape.rows {
                let Some(from) = source.row_for(row, self.shape.rows) else { continue };
                words.entry((source.access, from)).or_insert_with(|| self.copy(b, inst, row));
            }
        }
        words
    }

    fn emit(&mut self, b: &mut Builder, inst: Value) {
        if let Some(&source) = self.cell.sources.get(&inst) {
            for part in self.parts() {
                let word = self.forward(b, inst, source, part);
                self.define(inst, part, word);
            }
        } else if self.cell.uniform.contains(&inst) {
            let word = self.copy(b, inst, 0);
            self.scalars.extend((0..self.shape.rows).map(|row| ((inst, row), word)));
        } else if self.shape.in_vectors && is_wide(b.f, self.cell, inst) {
            for part in self.parts() {
                let args: Args = b.f.args(inst).into();
                let operands: Args = args.iter().map(|&arg| self.part(b, arg, part)).collect();
                self.define(inst, part, widen(b, &[inst], &operands));
            }
        } else {
            for row in 0..self.shape.rows {
                let copy = self.copy(b, inst, row);
                self.scalars.insert((inst, row), copy);
            }
        }
    }

    /// The word of a load that has a source. A row at the edge of the group makes the load after all.
    fn forward(&mut self, b: &mut Builder, load: Value, source: Source, part: usize) -> Value {
        let word = word_of(b.f, source.access);
        let at_hand = |step: &mut Self, b: &mut Builder, part| match source.is_carried {
            true => step.last_words[&(source.access, part)],
            false => step.part(b, word, part),
        };
        let width = self.shape.width();
        let edge = if source.rows_up > 0 { part } else { part + width - 1 };
        let neighbour = match source.row_for(edge, self.shape.rows) {
            Some(row) => at_hand(self, b, row - row % width),
            None => {
                let loaded = self.copy(b, load, edge);
                self.join(b, &vec![loaded; width])
            }
        };
        if source.rows_up == 0 || !self.shape.in_vectors {
            return neighbour;
        }
        let own = at_hand(self, b, part);
        match source.rows_up > 0 {
            true => shuffle(b, neighbour, own, |lane| lane + LANES - 1),
            false => shuffle(b, own, neighbour, |lane| lane + 1),
        }
    }

    /// Makes one row's copy of an instruction.
    fn copy(&mut self, b: &mut Builder, inst: Value, row: usize) -> Value {
        let args: Args = b.f.args(inst).into();
        let mut operands: Args = args.iter().map(|&arg| self.scalar(b, arg, row)).collect();
        if let Some(&address) = self.addresses.get(&(inst, row)) {
            operands[args.len() - 1] = address;
        }
        let copy = b.emit(b.f.op(inst), b.f.ty(inst), &operands);
        if b.f.op(copy) == Op::Load {
            b.f.set_known_range(copy, b.f.known_range(inst));
        }
        copy
    }

    fn define(&mut self, value: Value, part: usize, copy: Value) {
        (if self.shape.in_vectors { &mut self.vectors } else { &mut self.scalars }).insert((value, part), copy);
    }

    fn scalar(&mut self, b: &mut Builder, value: Value, row: usize) -> Value {
        if let Some(&scalar) = self.scalars.get(&(value, row)) {
            return scalar;
        }
        let Some(&vector) = self.vectors.get(&(value, row - row % LANES)) else {
            return self.front.rows[row].copy.value(value);
        };
        *self.scalars.entry((value, row)).or_insert(unpack(b, vector, row % LANES, b.f.ty(value)))
    }

    /// A value in the form that the part works in. What no step changes is packed ahead of the loop.
    fn part(&mut self, b: &mut Builder, value: Value, part: usize) -> Value {
        if let Some(&vector) = self.vectors.get(&(value, part)) {
            return vector;
        }
        let scalars: Vec<Value> = (part..part + self.shape.width()).map(|row| self.scalar(b, value, row)).collect();
        let joined = match self.cell.grid.columns.lp.is_invariant(b.f, value) {
            true => self.join(&mut Builder::at_end(b.f, self.front.entry), &scalars),
            false => self.join(b, &scalars),
        };
        self.define(value, part, joined);
        joined
    }

    fn join(&self, b: &mut Builder, scalars: &[Value]) -> Value {
        match <[Value; LANES]>::try_from(scalars) {
            Ok(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => splat(b, lanes[0]),
            Ok(lanes) => pack(b, lanes),
            Err(_) => scalars[0],
        }
    }
}
