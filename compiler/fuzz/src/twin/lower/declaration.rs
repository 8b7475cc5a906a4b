//! Lowers declarations, parameters and brace initializers.

use super::{Lowered, Lowering, Object, Shape, Symbol, require};
use crate::syntax::{self, Declaration, Parameter, Scalar};
use crate::twin::{Expr, Extent, Global, LARGE_ELEMENTS, Place, Stmt, Storage, Value, Variable};

/// All globals together must stay below this.
const GLOBAL_BYTES_LIMIT: usize = 1 << 31;

/// The initial values that a declaration spells out, each with its flat index.
type Elements<'a> = Vec<(usize, &'a syntax::Expr)>;

/// Places `list` at `start` as C does: a nested list fills the largest row that begins where it stands.
fn flatten<'a>(list: &'a [syntax::Expr], shape: &[usize], start: usize, elements: &mut Elements<'a>) -> Lowered<()> {
    let size = |shape: &[usize]| shape.iter().product::<usize>();
    let mut filled = 0;
    for entry in list {
        require(filled < size(shape), "an initializer has too many values")?;
        if let syntax::Expr::List(inner) = entry {
            let row = (1..shape.len()).map(|depth| &shape[depth..]).find(|row| filled % size(row) == 0);
            let row = row.ok_or("a list initializes a scalar")?;
            flatten(inner, row, start + filled, elements)?;
            filled += size(row);
        } else {
            elements.push((start + filled, entry));
            filled += 1;
        }
    }
    Ok(())
}

fn elements<'a>(declaration: &'a Declaration, shape: &[usize]) -> Lowered<Elements<'a>> {
    let mut elements = Vec::new();
    match &declaration.initializer {
        None => require(!declaration.constant, "a constant has no initializer")?,
        Some(value) if shape.is_empty() => elements.push((0, value)),
        Some(syntax::Expr::List(list)) => flatten(list, shape, 0, &mut elements)?,
        Some(_) => return Err("an array's initializer is not a list".into()),
    }
    Ok(elements)
}

impl<'a> Lowering<'a> {
    pub(super) fn shape(&mut self, dimensions: &[syntax::Expr]) -> Lowered<Shape> {
        let mut size = 1;
        let mut shape = Vec::new();
        for dimension in dimensions {
            let length = self.constant_int(dimension)?.max(0) as usize;
            size *= length;
            require((1..GLOBAL_BYTES_LIMIT / 4).contains(&size), "an array is empty or too large")?;
            shape.push(length);
        }
        Ok(shape)
    }

    pub(super) fn declare(&mut self, declaration: &'a Declaration, out: &mut Vec<Stmt>) -> Lowered<()> {
        let Declaration { constant, ty, ref name, .. } = *declaration;
        require(self.bind(name, Symbol::Unusable).is_none(), "a name is declared twice")?;
        let shape = self.shape(&declaration.dimensions)?;
        require(!ty.tensor || !shape.is_empty(), "a tensor has no dimension")?;
        let extent = if shape.is_empty() { Extent::Single } else { Extent::Array(shape.iter().product()) };
        let variable = if constant || self.body.scopes.is_empty() {
            let values = self.constant_elements(elements(declaration, &shape)?, ty.scalar)?;
            if constant && shape.is_empty() {
                self.bind(name, Symbol::Constant(values[0].1));
                return Ok(());
            }
            self.twin.globals.push(Global { storage: Storage { scalar: ty.scalar, extent }, values });
            require(self.twin.global_bytes() < GLOBAL_BYTES_LIMIT, "the globals are too large")?;
            Variable::Global(self.twin.globals.len() - 1)
        } else {
            require(shape.iter().product::<usize>() <= LARGE_ELEMENTS, "a local array is too large")?;
            let local = self.add_local(ty.scalar, extent);
            self.initialize(declaration, local, &shape, out)?;
            Variable::Local(local)
        };
        let place = Place { variable, subscripts: Vec::new() };
        let object = Object { place, scalar: ty.scalar, shape, shape_known: true, tensor: ty.tensor, constant };
        self.bind(name, Symbol::Object(object));
        Ok(())
    }

    fn constant_elements(&mut self, elements: Elements, scalar: Scalar) -> Lowered<Vec<(usize, Value)>> {
        let fold = |(index, value)| match self.scalar_as(value, scalar)? {
            Expr::Constant(value) => Ok((index, value)),
            _ => Err("an initializer is not constant".to_owned()),
        };
        elements.into_iter().map(fold).collect()
    }

    fn initialize(
        &mut self,
        declaration: &Declaration,
        local: usize,
        shape: &[usize],
        out: &mut Vec<Stmt>,
    ) -> Lowered<()> {
        let scalar = declaration.ty.scalar;
        match &declaration.initializer {
            None => out.push(Stmt::Forget(local)),
            Some(value) if shape.is_empty() => {
                out.push(Stmt::Assign(Place::local(local), self.scalar_as(value, scalar)?))
            }
            Some(value) if declaration.ty.tensor && !matches!(value, syntax::Expr::List(_)) => {
                let value = self.operand(value)?;
                self.assign_tensor(Object::temporary(local, scalar, shape.to_vec()), value, out)?;
            }
            Some(_) => {
                out.push(Stmt::Zero(local, scalar));
                for (index, value) in elements(declaration, shape)? {
                    out.push(Stmt::Assign(
                        Place::local(local).at(Expr::count(index), 1),
                        self.scalar_as(value, scalar)?,
                    ));
                }
            }
        }
        Ok(())
    }

    /// `shapes` has an entry for each tensor parameter.
    pub(super) fn declare_parameters(
        &mut self,
        parameters: &'a [Parameter],
        shapes: Vec<Option<Shape>>,
    ) -> Lowered<()> {
        let mut shapes = shapes.into_iter();
        for Parameter { ty, name, row, .. } in parameters {
            let known = if ty.tensor { shapes.next().flatten() } else { None };
            let (extent, shape) = match row {
                Some(row) => (Extent::Pointer, [vec![0], self.shape(row)?].concat()),
                None => (Extent::Single, Vec::new()),
            };
            let place = Place::local(self.add_local(ty.scalar, extent));
            let (shape_known, shape) = (known.is_some(), known.unwrap_or(shape));
            let object = Object { place, scalar: ty.scalar, shape, shape_known, tensor: ty.tensor, constant: false };
            require(self.bind(name, Symbol::Object(object)).is_none(), "a parameter is declared twice")?;
        }
        Ok(())
    }
}
