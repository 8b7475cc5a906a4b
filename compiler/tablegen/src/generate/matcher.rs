//! Writes the matcher: a `match` on the root's kind that tries one small function for each form of each pattern.
//!
//! A rule first tests the tree without side effects, leaving by `?` at the first mismatch, and only then emits.

use super::camel_case;
use crate::error::Result;
use crate::lang::Records;
use crate::target::operand::OperandKind;
use crate::target::order::{Rule, ordered_rules};
use crate::target::output::Output;
use crate::target::pattern::{Shape, Tree};
use crate::target::view::{View, all};
use std::collections::BTreeMap;
use std::fmt::Write;

const SIGNATURE: &str = "(s: &mut Selector, n0: NodeId) -> Option<Operand>";

pub fn write(records: &Records, out: &mut String) -> Result<()> {
    let rules = ordered_rules(records)?;
    for transform in all(records, "Transform") {
        let (name, code) = (transform.name(), transform.text("Code")?);
        put!(out, "fn transform_{name}(imm: i64) -> i64 {{ {code} }} // {}", transform.origin());
    }
    write_patterns(records, &rules, out)?;
    write_dispatch("select", None, &rules, out);
    for subtree in all(records, "Subtree") {
        write_dispatch(&format!("select_{}", subtree.name()), Some(subtree), &rules, out);
    }
    for (number, rule) in rules.iter().enumerate() {
        put!(out, "// {}\nfn rule_{number}{SIGNATURE} {{", rule.record.origin());
        let mut writer = RuleWriter { out, variables: 0, bound: Vec::new() };
        writer.test(&rule.tree, 0)?;
        let result = writer.emit(&rule.output)?;
        put!(out, "    Some({result})\n}}");
    }
    Ok(())
}

/// The table of the rules, with what a trace says of each.
fn write_patterns(records: &Records, rules: &[Rule], out: &mut String) -> Result<()> {
    put!(out, "static PATTERNS: [Pattern; {}] = [", rules.len());
    for (number, rule) in rules.iter().enumerate() {
        let (origin, source) = (rule.record.origin(), rule.tree.to_string());
        let output = records.show(rule.record.value("Output")?);
        put!(out, "    Pattern {{ rule: rule_{number}, origin: {origin:?}, source: {source:?}, output: {output:?} }},");
    }
    put!(out, "];");
    Ok(())
}

/// The kind of node that a tree's root must be, or `None` if any will do.
fn root_kind(tree: &Tree) -> Option<String> {
    match &tree.shape {
        Shape::Node { node: record, .. } | Shape::Operand(OperandKind::Leaf(record)) => Some(camel_case(record.name())),
        _ if tree.is_wildcard() => None,
        _ => Some("Constant".to_owned()),
    }
}

fn write_dispatch(name: &str, goal: Option<View>, rules: &[Rule], out: &mut String) {
    let mut by_kind: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
    for (number, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.goal == goal) {
        by_kind.entry(root_kind(&rule.tree)).or_default().push(number.to_string());
    }
    let fallbacks = by_kind.remove(&None).unwrap_or_default();
    put!(out, "fn {name}{SIGNATURE} {{\n    let candidates: &[u16] = match s.kind(n0) {{");
    for (kind, names) in by_kind {
        put!(
            out,
            "        Kind::{} => &[{}],",
            kind.unwrap_or_default(),
            [names, fallbacks.clone()].concat().join(", ")
        );
    }
    put!(out, "        _ => &[{}],\n    }};\n    s.first_match(&PATTERNS, candidates, n0)\n}}", fallbacks.join(", "));
}

struct RuleWriter<'a, 'o> {
    out: &'o mut String,
    variables: usize,
    /// The named leaves, each with the number of the variable that holds its node.
    bound: Vec<(&'a Tree<'a>, usize)>,
}

impl<'a> RuleWriter<'a, '_> {
    fn fresh(&mut self) -> usize {
        self.variables += 1;
        self.variables
    }

    fn find(&self, name: Option<&str>) -> Option<(&'a Tree<'a>, usize)> {
        self.bound.iter().copied().find(|(leaf, _)| name.is_some() && leaf.name == name)
    }

    /// Writes the tests that the node in variable `n` matches `tree`.
    fn test(&mut self, tree: &'a Tree<'a>, n: usize) -> Result<()> {
        let types = format!("{:#b}", tree.types);
        if let Some((_, first)) = self.find(tree.name) {
            put!(self.out, "    (n{n} == n{first}).then_some(())?;");
            return Ok(());
        }
        self.bound.push((tree, n));
        match &tree.shape {
            Shape::Node { node, fold, inputs } => {
                let (kind, fold) =
                    (camel_case(node.name()), fold.map_or("Single".to_owned(), |f| camel_case(f.name())));
                put!(self.out, "    s.node(n{n}, Kind::{kind}, {types}, Fold::{fold})?;");
                for (index, input) in inputs.iter().enumerate() {
                    let variable = self.fresh();
                    put!(self.out, "    let n{variable} = s.input(n{n}, {index});");
                    self.test(input, variable)?;
                }
            }
            Shape::Literal(value) => put!(self.out, "    s.constant(n{n}, {types}, |imm| imm == {value})?;"),
            Shape::Operand(OperandKind::Immediate(immediate)) => {
                put!(self.out, "    let c{n} = s.constant(n{n}, {types}, is_{})?;", immediate.name());
            }
            Shape::Operand(OperandKind::Leaf(leaf)) => {
                put!(self.out, "    let p{n} = s.leaf(n{n}, Kind::{})?;", camel_case(leaf.name()));
            }
            _ => put!(self.out, "    s.typed(n{n}, {types})?;"),
        }
        Ok(())
    }

    /// Writes the statements that emit `output`, and returns an expression for its operand.
    fn emit(&mut self, output: &Output) -> Result<String> {
        let expression = match output {
            Output::Literal(value) => return Ok(format!("Operand::Imm({value})")),
            Output::Register(register) => return Ok(format!("Operand::Reg(reg::{})", register.name())),
            Output::Sequence(parts) => return parts.iter().try_fold(String::new(), |_, part| self.emit(part)),
            Output::Retyped(_, inner) => return self.emit(inner),
            Output::Transform(transform, input) => {
                return Ok(format!("Operand::Imm(transform_{}({}.imm()))", transform.name(), self.emit(input)?));
            }
            Output::Instruction(record, inputs) => {
                let inputs = inputs.iter().map(|input| self.emit(input)).collect::<Result<Vec<_>>>()?;
                format!("s.emit(op::{}, &[{}])", record.name(), inputs.join(", "))
            }
            Output::Bound(name, wanted) => self.bound_operand(name, *wanted),
        };
        let variable = self.fresh();
        put!(self.out, "    let t{variable} = {expression};");
        Ok(format!("t{variable}"))
    }

    fn bound_operand(&self, name: &str, wanted: Option<OperandKind>) -> String {
        let (leaf, n) = self.find(Some(name)).expect("outputs are checked against the names that are bound");
        match leaf.shape {
            Shape::Operand(OperandKind::Immediate(_)) => format!("Operand::Imm(c{n})"),
            Shape::Operand(OperandKind::Leaf(_)) => format!("p{n}"),
            Shape::Subtree(subtree) => format!("s.subtree(select_{}, n{n})", subtree.name()),
            _ => match wanted {
                Some(kind) => format!("s.operand(n{n}, &OPERAND_{})", kind.record().name()),
                None => format!("Operand::Reg(s.register(n{n}))"),
            },
        }
    }
}
