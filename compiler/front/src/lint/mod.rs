//! Looks through a checked program for likely mistakes.
//!
//! [`walk`] tells what a function does to its variables, in order, and leaves out code that cannot run. Each other
//! file listens to that for one kind of mistake. A warning must be right, so each stays silent where it is unsure.

mod constants;
mod order;
mod subscripts;
mod unset;
mod walk;

use rustc_hash::FxHashMap;

pub(crate) use self::order::order_sensitive_lines;
use crate::diagnostic::Diagnostics;
use crate::typed::{Meaning, Name, Program, Storage};

pub(crate) fn warn(program: &Program, diagnostics: &mut Diagnostics) {
    let mut declarations = Declarations::default();
    declarations.add(&program.names);
    let mut writes = constants::Writes::default();
    for (index, function) in program.functions.iter().enumerate() {
        declarations.add(&function.names);
        let mut unset = unset::Unset::new(function);
        walk::walk(function, &mut |event| {
            subscripts::check(event, function, &declarations, diagnostics);
            writes.note(event, index, program, &declarations);
            unset.note(event);
        });
        unset.report(&declarations, diagnostics);
    }
    writes.report(diagnostics);
}

/// The declaration of each global, and of each local of the function at hand.
#[derive(Default)]
struct Declarations<'p>(FxHashMap<Storage, &'p Name>);

impl<'p> Declarations<'p> {
    fn add(&mut self, names: &'p [Name]) {
        for name in names {
            if let Meaning::Stored(storage) = name.meaning {
                self.0.insert(storage, name);
            }
        }
    }

    fn of(&self, storage: Storage) -> &'p Name {
        self.0[&storage]
    }
}
