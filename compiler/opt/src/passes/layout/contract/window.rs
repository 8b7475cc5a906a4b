//! Cuts the loop into strips, and moves rows between the table and the window.

use sysyc_ir::{Block, Builder, Function, Lib, Type, Value};

use super::{Shape, Surroundings};
use crate::loops::{Level, Nest, NewLoop, Span};

pub(super) struct Window<'a> {
    pub shape: &'a Shape,
    pub window: Value,
    pub strip_rows: i64,
}

impl Window<'_> {
    pub fn put_to_use(&self, f: &mut Function, nest: &Nest, rows: &Level, around: &Surroundings) {
        let Shape { table, columns, bottom, kept } = *self.shape;
        let (preheader, start, ty) = (rows.lp.preheader(f), rows.start(f), self.element_type(f, nest));
        let row_of = |b: &mut Builder, array: Value, counter: Value, further: i64| {
            let row = b.add_const(counter, further);
            b.index(array, row, 4 * columns as u32)
        };
        let b = &mut Builder::at_end(f, preheader);
        let (limit, kept_bytes) = (rows.emit_limit(b), b.f.constant(Type::I64, 4 * kept * columns));
        let first_rows = row_of(b, table, start, bottom);
        b.call_lib(Lib::Memcpy, &[self.window, first_rows, kept_bytes]);

        let strips = rows.strip_mine(f, self.strip_rows);
        let b = &mut Builder::at_end(f, strips.outer.body);
        let (zero, count) = (b.f.int(0), b.sext(strips.count));
        let (fresh, bytes) = (row_of(b, self.window, zero, kept), b.mul_const(count, 4 * columns));
        b.call_lib(Lib::Memset, &[fresh, zero, bytes]);
        let (in_table, last_rows) =
            (row_of(b, table, strips.first, bottom + kept), row_of(b, self.window, strips.count, 0));
        for &column in &around.fixed_columns {
            let b = &mut Builder::at_end(f, strips.outer.body);
            let column = b.f.int(column as i32);
            let [to, from] = [fresh, in_table].map(|row| b.index(row, column, 4));
            emit_copy(f, strips.outer.body, ty, [to, from], (strips.count, columns));
        }
        for access in nest.accesses.iter().filter(|access| access.base == table) {
            let b = &mut Builder::before(f, access.inst);
            let row = b.sub(rows.counter, strips.first);
            let row = row_of(b, self.window, row, 0);
            access.redirect(b, row, &self.shape.offset(access, rows));
        }
        // A short strip's last rows may overlap its first, which a copy that goes upwards allows.
        let kept_words = f.int((kept * columns) as i32);
        emit_copy(f, rows.counted.exit, ty, [self.window, last_rows], (kept_words, 1));

        let b = &mut Builder::at_end(f, strips.outer.exit);
        let last_rows = row_of(b, table, limit, bottom);
        b.call_lib(Lib::Memcpy, &[last_rows, self.window, kept_bytes]);
    }

    fn element_type(&self, f: &Function, nest: &Nest) -> Type {
        let store = nest.stores().find(|store| store.base == self.shape.table).expect("the loop fills the table");
        f.ty(f.arg(store.inst, 0))
    }
}

/// Copies so many words, so far apart, in a new loop that follows a block with one successor.
fn emit_copy(f: &mut Function, block: Block, ty: Type, arrays: [Value; 2], (count, stride): (Value, i64)) {
    let (after, span) = (f.split_edge(block, f.succs(block)[0]), Span { start: f.int(0), limit: count, step: 1 });
    let before = f.split_edge(block, after);
    let copying = NewLoop::open(f, before, span);
    let b = &mut Builder::at_end(f, copying.body);
    let [to, from] = arrays.map(|array| b.index(array, copying.counter, 4 * stride as u32));
    let word = b.load(ty, from);
    b.store(word, to);
    copying.close(f, copying.body);
    f.set_jump(copying.exit, after);
}
