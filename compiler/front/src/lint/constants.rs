//! Warns of a constant array that is passed to a function which may write it, itself or through further calls.

use rustc_hash::FxHashMap;
use sysyc_ir::Lib;

use super::Declarations;
use super::walk::{Access, Event};
use crate::diagnostic::{Diagnostic, Diagnostics, quoted};
use crate::source::Span;
use crate::typed::{Callee, LocalKind, Name, Program, Storage};

/// A function's index, and a position among its parameters.
type Parameter = (usize, usize);

/// What is handed an array.
#[derive(Clone, Copy)]
enum Receiver {
    /// `getarray` or `getfarray`.
    Input,
    Parameter(Parameter),
}

#[derive(Default)]
pub(super) struct Writes<'p> {
    /// The parameters that their own function writes, each with one place where it does.
    written: FxHashMap<Parameter, Span>,
    /// For each parameter, the parameters that are passed on to it.
    sources: FxHashMap<Parameter, Vec<Parameter>>,
    constants: Vec<(&'p Name, Span, Receiver)>,
}

impl<'p> Writes<'p> {
    pub fn note(&mut self, event: Event<'p>, function: usize, program: &Program, declarations: &Declarations<'p>) {
        let Event::Access(place, access) = event else { return };
        let receiver = match access {
            Access::Write => None,
            Access::Pass(Callee::Library(Lib::GetArray | Lib::GetFArray), _) => Some(Receiver::Input),
            Access::Pass(Callee::Function(callee), position) => Some(Receiver::Parameter((callee, position))),
            Access::Read | Access::Pass(Callee::Library(_), _) => return,
        };
        match (place.storage, receiver) {
            (Storage::Global(global), Some(receiver)) if program.globals[global].constant => {
                self.constants.push((declarations.of(place.storage), place.span, receiver));
            }
            (Storage::Local(local), _) if program.functions[function].locals[local].kind == LocalKind::Address => {
                if let Some(Receiver::Parameter(parameter)) = receiver {
                    self.sources.entry(parameter).or_default().push((function, local));
                } else {
                    self.written.entry((function, local)).or_insert(place.span);
                }
            }
            _ => {}
        }
    }

    pub fn report(mut self, out: &mut Diagnostics) {
        let mut pending: Vec<(Parameter, Span)> = self.written.iter().map(|(&it, &span)| (it, span)).collect();
        pending.sort();
        while let Some((parameter, span)) = pending.pop() {
            for source in self.sources.remove(&parameter).unwrap_or_default() {
                pending.push((source, *self.written.entry(source).or_insert(span)));
            }
        }
        for (name, argument, receiver) in self.constants {
            let message = format!("the constant array {} is passed to a function that writes it", quoted(&name.text));
            let warning = Diagnostic::warning(argument, message).label(name.span, "declared `const` here");
            match receiver {
                Receiver::Input => out.report(warning),
                Receiver::Parameter(parameter) => {
                    if let Some(&write) = self.written.get(&parameter) {
                        out.report(warning.label(write, "written here"));
                    }
                }
            }
        }
    }
}
