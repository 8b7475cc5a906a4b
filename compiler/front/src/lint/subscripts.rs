//! Warns of a constant subscript that is outside its dimension.

use super::Declarations;
use super::walk::Event;
use crate::diagnostic::{Diagnostic, Diagnostics, quoted};
use crate::number::Number;
use crate::typed::{Function, LocalKind, Storage};

pub(super) fn check(event: Event<'_>, function: &Function, declarations: &Declarations<'_>, out: &mut Diagnostics) {
    let Event::Access(place, _) = event else { return };
    let is_parameter = matches!(place.storage, Storage::Local(it) if function.locals[it].kind == LocalKind::Address);
    for (dimension, (subscript, _)) in place.subscripts.iter().enumerate() {
        let Some(Number::Int(index)) = subscript.as_constant() else { continue };
        let name = declarations.of(place.storage);
        // A parameter's first dimension differs from call to call, and the function may test it.
        let length = if is_parameter && dimension == 0 { u32::MAX } else { name.shape[dimension] };
        if u32::try_from(index).is_ok_and(|index| index < length) {
            continue;
        }
        let range = match length {
            0 => "this dimension is empty".to_owned(),
            u32::MAX => "subscripts start at 0".to_owned(),
            _ => format!("this dimension runs from 0 to {}", length - 1),
        };
        let message = format!("the subscript {index} is out of range for {}", quoted(&name.text));
        return out.report(Diagnostic::warning(place.span, message).here(range).label(name.span, "declared here"));
    }
}
