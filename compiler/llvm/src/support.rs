//! What the functions refer to besides each other: the library, LLVM's intrinsics, and the guarded divisions.

use std::collections::BTreeSet;

use sysyc_ir::Type;

use crate::syntax::type_name;

#[derive(Default)]
pub struct Support {
    declarations: BTreeSet<String>,
    definitions: BTreeSet<String>,
}

impl Support {
    pub fn declare(&mut self, result: &str, name: &str, parameters: &[&str]) {
        self.declarations.insert(format!("declare {result} @{name}({})", parameters.join(", ")));
    }

    /// The name of a function that does an `sdiv` or an `srem`, with the interpreter's results where LLVM has none.
    pub fn guarded_division(&mut self, operation: &str, ty: Type) -> String {
        let ty = type_name(ty);
        let name = format!("@.{operation}.{ty}");
        let (meaning, special) = match operation {
            "sdiv" => ("x / 0 is 0, and x / -1 wraps", format!("mul {ty} %x, %y")),
            _ => ("x % 0 is x, and x % -1 is 0", format!("select i1 %is_zero, {ty} %x, {ty} 0")),
        };
        self.definitions.insert(format!(
            "; An {operation} that is never undefined: {meaning}.
define internal {ty} {name}({ty} %x, {ty} %y) alwaysinline #0 {{
entry:
  %is_zero = icmp eq {ty} %y, 0
  %is_minus_one = icmp eq {ty} %y, -1
  %is_special = or i1 %is_zero, %is_minus_one
  br i1 %is_special, label %special, label %usual
special:
  %defined = {special}
  ret {ty} %defined
usual:
  %result = {operation} {ty} %x, %y
  ret {ty} %result
}}"
        ));
        name
    }

    pub fn write(&self, out: &mut String) {
        for definition in &self.definitions {
            put!(out, "\n{definition}");
        }
        if !self.declarations.is_empty() {
            out.push('\n');
        }
        for declaration in &self.declarations {
            put!(out, "{declaration}");
        }
    }
}
