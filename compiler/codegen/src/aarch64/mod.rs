//! The AArch64 target. Most of it is in the `.td` files beside this one.

mod expand;
mod generated;
mod immediates;

use crate::backend::Backend;

pub static BACKEND: Backend = Backend {
    name: "aarch64",
    machine: generated::MACHINE,
    description: &generated::DESCRIPTION,
    matcher: generated::MATCHER,
    expander: expand::expand,
    evaluator: expand::evaluate,
    thread_runtime: Some(include_str!("../../../../runtime/threads-aarch64.s")),
};

#[cfg(test)]
mod tests {
    use super::generated::{DESCRIPTION, reg};
    use crate::description::Piece;

    /// Every stage, and the validator, trusts the description to list these. So they are held to the manual.
    #[test]
    fn the_description_lists_each_implicit_read_and_write() {
        const SETTERS: &str = "adds subs adcs sbcs ands bics negs cmp cmn tst ccmp ccmn fcmp fcmpe fccmp bl blr";
        for info in DESCRIPTION.instructions {
            let text = |piece: &Piece| if let Piece::Text(text) = piece { *text } else { "" };
            let syntax: String = info.syntax.iter().map(text).collect();
            let mut mnemonics = syntax.lines().filter_map(|line| line.split_whitespace().next());
            let sets_flags = mnemonics.any(|mnemonic| SETTERS.split(' ').any(|setter| setter == mnemonic));
            assert_eq!(info.defs.contains(&reg::NZCV), sets_flags, "{}", info.name);
            assert_eq!(info.uses.contains(&reg::NZCV), info.condition().is_some(), "{}", info.name);
            assert_eq!(info.defs.contains(&reg::X16), syntax.contains("x16"), "{}", info.name);
        }
    }
}
