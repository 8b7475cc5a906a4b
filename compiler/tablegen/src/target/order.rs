//! Orders patterns for maximal munch, and rejects those whose order would be left to chance.
//!
//! The pattern that covers more goes first, then the cheaper, then the one that reaches further left, then the one with
//! narrower immediates. The order in the file never matters.

use super::operand::{ANY_TYPE, OperandKind, types_of};
use super::output::{Output, Reader};
use super::pattern::{Shape, Tree};
use super::view::{View, all};
use crate::error::Result;
use crate::lang::Records;
use std::cmp::Reverse;

/// One form of a `Pat` or a `Rule`.
pub struct Rule<'a> {
    pub record: View<'a>,
    /// The subtree that it selects; a `Pat` has none.
    pub goal: Option<View<'a>>,
    pub tree: Tree<'a>,
    pub output: Output<'a>,
    rank: Rank<'a>,
    /// How many constants its immediates admit.
    width: u128,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    coverage: Reverse<i64>,
    cost: i64,
    /// The tree in prefix order, without its types and ranges, and with the place that a repeated name refers to.
    outline: Vec<((u8, &'a str), Option<usize>)>,
}

/// Every form of every pattern, in the order in which to try them.
pub fn ordered_rules(records: &Records) -> Result<Vec<Rule<'_>>> {
    let mut rules = Vec::new();
    for record in all(records, "Pattern") {
        rules.extend(read_pattern(record)?);
    }
    rules.sort_by(|a, b| (&a.rank, a.width).cmp(&(&b.rank, b.width)));
    for tied in rules.chunk_by(|a, b| a.rank == b.rank) {
        for (at, first) in tied.iter().enumerate() {
            tied[at + 1..].iter().try_for_each(|second| check_tie(first, second))?;
        }
    }
    all(records, "Subtree").try_for_each(|subtree| check_total(subtree, &rules))?;
    Ok(rules)
}

fn read_pattern(record: View) -> Result<Vec<Rule>> {
    let goal = record.optional("Goal");
    let (source, wanted) = (record.value("Source")?, goal.and_then(|goal| OperandKind::of(goal.optional("Yields")?)));
    let tree = Tree::read(record, source, ANY_TYPE)?;
    let output = Reader { pattern: record, tree: &tree }.read(record.value("Output")?, None, wanted)?;
    let tree = Tree::read(record, source, goal.map_or_else(|| output.types(), types_of)?)?;
    if tree.is_wildcard() && (goal.is_none() || matches!(tree.shape, Shape::Subtree(_))) {
        return Err(record.error("this pattern would select a value by selecting that same value"));
    }
    let (cost, bonus) = (output.cost()?, record.int("AddedComplexity")?);
    let rule = |tree| {
        let (rank, width) = rank(&tree, cost, bonus)?;
        Ok(Rule { record, goal, tree, output: output.clone(), rank, width })
    };
    tree.forms(record)?.into_iter().map(rule).collect()
}

fn rank<'a>(tree: &Tree<'a>, cost: i64, bonus: i64) -> Result<(Rank<'a>, u128)> {
    let (mut coverage, mut outline, mut width) = (bonus, Vec::new(), 0);
    let parts = tree.walk();
    for (at, part) in parts.iter().enumerate() {
        let first_named = parts[..at].iter().position(|earlier| part.name.is_some() && earlier.name == part.name);
        let (weight, entry) = match &part.shape {
            _ if first_named.is_some() => (1, (2, "")),
            Shape::Node { node, .. } => (2, (0, node.name())),
            Shape::Operand(OperandKind::Leaf(leaf)) => (1, (1, leaf.name())),
            _ if part.is_wildcard() => (0, (3, "")),
            _ => (1, (2, "")),
        };
        coverage = coverage.saturating_add(weight);
        outline.push((entry, first_named));
        if let Some(range) = part.range()? {
            width += 2 * u128::from(range.max.abs_diff(range.min) / range.step.unsigned_abs());
            width += u128::from(range.predicate.is_empty());
        }
    }
    Ok((Rank { coverage: Reverse(coverage), cost, outline }, width))
}

/// Two rules of one rank must match different trees, or `first` must be a special case of `second`.
fn check_tie(first: &Rule, second: &Rule) -> Result<()> {
    if first.record == second.record || first.goal != second.goal {
        return Ok(());
    }
    let mut special = first.width < second.width;
    for (a, b) in first.tree.walk().into_iter().zip(second.tree.walk()) {
        let ranges = a.range()?.zip(b.range()?);
        if a.types & b.types == 0 || ranges.is_some_and(|(a, b)| !a.overlaps(b)) {
            return Ok(());
        }
        special &= ranges.is_none_or(|(a, b)| b.contains(a));
    }
    if special {
        return Ok(());
    }
    let other = first.record.origin();
    Err(second.record.error(format!("ambiguous: the pattern at {other} matches the same trees at the same cost")))
}

/// The matcher commits to a pattern before it selects the pattern's subtrees, so those must never fail.
fn check_total(subtree: View, rules: &[Rule]) -> Result<()> {
    let fallbacks = rules.iter().filter(|rule| rule.goal == Some(subtree) && rule.tree.is_wildcard());
    if fallbacks.fold(0, |types, rule| types | rule.tree.types) == types_of(subtree)? {
        return Ok(());
    }
    Err(subtree.error(format!("`{}` needs a rule that takes any value in a register", subtree.name())))
}
