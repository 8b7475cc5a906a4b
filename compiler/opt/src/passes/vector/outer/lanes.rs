//! One operation for all lanes: once if its operands are the same in all, else in vectors, else lane by lane.

use sysyc_ir::{Args, Builder, Cond, Function, LANES, Op, Type, Value};

use crate::edit::{any_lane, can_widen, pack, splat, unpack, vector_type, widen};

/// So many vectors side by side, or so many scalars.
#[derive(Clone, Copy)]
pub struct Width {
    pub is_vector: bool,
    pub parts: usize,
}

/// A value in all lanes. Pointers and `i64`s are never in vectors.
#[derive(Clone)]
pub struct Wide {
    /// The type of one lane.
    pub ty: Type,
    /// One scalar for all lanes, or one for each, or vectors.
    pub parts: Vec<Value>,
}

impl Wide {
    pub fn uniform(f: &Function, scalar: Value) -> Wide {
        Wide { ty: f.ty(scalar), parts: vec![scalar] }
    }

    pub fn as_uniform(&self) -> Option<Value> {
        if let [only] = *self.parts { Some(only) } else { None }
    }

    /// Whether it is a mask that holds in all lanes for certain.
    pub fn is_all(&self, f: &Function) -> bool {
        self.as_uniform().is_some_and(|mask| f.as_const(mask) == Some(1))
    }
}

impl Width {
    pub fn lanes(self) -> usize {
        self.parts * if self.is_vector { LANES } else { 1 }
    }

    fn has_vectors_of(self, ty: Type) -> bool {
        self.is_vector && vector_type(ty).is_some()
    }

    /// From a scalar for each lane.
    pub fn gather(self, b: &mut Builder, scalars: Vec<Value>) -> Wide {
        let ty = b.f.ty(scalars[0]);
        if !self.has_vectors_of(ty) {
            return Wide { ty, parts: scalars };
        }
        Wide { ty, parts: scalars.chunks(LANES).map(|lanes| pack(b, std::array::from_fn(|at| lanes[at]))).collect() }
    }

    /// In the form of a value that differs between the lanes.
    pub fn spread(self, b: &mut Builder, wide: &Wide) -> Wide {
        let parts = match wide.as_uniform() {
            Some(scalar) if self.has_vectors_of(wide.ty) => vec![splat(b, scalar); self.parts],
            Some(scalar) => vec![scalar; self.lanes()],
            None => wide.parts.clone(),
        };
        Wide { ty: wide.ty, parts }
    }

    fn lane(self, b: &mut Builder, wide: &Wide, lane: usize) -> Value {
        match wide.as_uniform() {
            Some(scalar) => scalar,
            None if self.has_vectors_of(wide.ty) => unpack(b, wide.parts[lane / LANES], lane % LANES, wide.ty),
            None => wide.parts[lane],
        }
    }

    /// A pure instruction of the program, on these operands.
    pub fn copy(self, b: &mut Builder, inst: Value, operands: &[Wide]) -> Wide {
        let is_wide = self.is_vector && can_widen(b.f, inst, |_| operands[1].as_uniform().is_some());
        let (op, ty) = (b.f.op(inst), b.f.ty(inst));
        self.apply(
            b,
            (op, ty),
            operands,
            is_wide.then_some(|b: &mut Builder, vectors: &[Value]| widen(b, &[inst], vectors)),
        )
    }

    /// A logical operation, a select or a cast.
    pub fn emit(self, b: &mut Builder, op: Op, ty: Type, operands: &[Wide]) -> Wide {
        let vector = vector_type(ty).filter(|_| self.is_vector);
        self.apply(
            b,
            (op, ty),
            operands,
            vector.map(|ty| move |b: &mut Builder, vectors: &[Value]| b.emit(op, ty, vectors)),
        )
    }

    pub fn load(self, b: &mut Builder, ty: Type, pointer: Wide) -> Wide {
        self.apply(b, (Op::Load, ty), &[pointer], None::<fn(&mut Builder, &[Value]) -> Value>)
    }

    pub fn and(self, b: &mut Builder, x: &Wide, y: &Wide) -> Wide {
        match (x.is_all(b.f), y.is_all(b.f)) {
            (true, _) => y.clone(),
            (_, true) => x.clone(),
            _ => self.emit(b, Op::And, Type::I1, &[x.clone(), y.clone()]),
        }
    }

    /// Whether a mask holds in some lane.
    pub fn any(self, b: &mut Builder, mask: &Wide) -> Value {
        if self.is_vector && mask.as_uniform().is_none() {
            return any_lane(b, &mask.parts);
        }
        mask.parts[1..].iter().fold(mask.parts[0], |any, &lane| b.or(any, lane))
    }

    /// Stores a word for each lane. A mask gives a word that is not zero where it holds.
    pub fn store(self, b: &mut Builder, wide: &Wide, buffer: Value) {
        for (at, part) in self.spread(b, wide).parts.into_iter().enumerate() {
            let word = if b.f.ty(part) == Type::I1 { b.zext(part) } else { part };
            let place = b.offset(buffer, at as i64 * i64::from(b.f.ty(word).bytes()));
            b.store(word, place);
        }
    }

    fn apply(
        self,
        b: &mut Builder,
        (op, ty): (Op, Type),
        operands: &[Wide],
        in_vectors: Option<impl Fn(&mut Builder, &[Value]) -> Value>,
    ) -> Wide {
        if let Some(scalars) = operands.iter().map(Wide::as_uniform).collect::<Option<Args>>() {
            return Wide { ty, parts: vec![b.emit(op, ty, &scalars)] };
        }
        if let Some(emit) = in_vectors {
            let operands: Vec<Wide> = operands.iter().map(|operand| self.spread(b, operand)).collect();
            let part = |at| emit(b, &operands.iter().map(|operand| operand.parts[at]).collect::<Args>());
            return Wide { ty, parts: (0..self.parts).map(part).collect() };
        }
        let lane = |at| {
            let scalars: Args = operands.iter().map(|operand| self.lane(b, operand, at)).collect();
            b.emit(op, ty, &scalars)
        };
        let scalars = (0..self.lanes()).map(lane).collect();
        self.gather(b, scalars)
    }
}

/// Reads back what `Width::store` left for one lane.
pub fn load_lane(b: &mut Builder, ty: Type, buffer: Value, lane: Value) -> Value {
    let place = b.index(buffer, lane, 4);
    if ty != Type::I1 {
        return b.load(ty, place);
    }
    let word = b.load(Type::I32, place);
    b.cmp_const(Cond::Ne, word, 0)
}
