//! From text to syntax tree.
//!
//! [`scan`] blanks comments and enforces the nesting limit, pest parses what is left by `sysy.pest`, and [`Builder`]
//! turns pest's pairs into the tree, reporting each place where the grammar had to recover.

mod declaration;
mod errors;
mod expression;
mod foreign;
mod literal;
mod nesting;
mod print;
mod scan;
mod statement;

use pest::Parser;
use pest::pratt_parser::PrattParser;
use rustc_hash::FxHashMap;

pub(crate) use self::foreign::explain_name;
use self::grammar::{Grammar, Rule};
pub(crate) use self::print::print;
use crate::ast::{Item, Name, Unit};
use crate::diagnostic::Diagnostics;
use crate::source::{Source, Span};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/sysy.pest"]
    pub struct Grammar;
}

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// Parses a file. The tree lacks whatever had a syntax error; there is none if the rest could not be trusted.
pub(crate) fn parse<'s>(source: &'s Source, diagnostics: &mut Diagnostics) -> Option<Unit<'s>> {
    let scanned = scan::scan(source, diagnostics)?;
    let Ok(pairs) = Grammar::parse(Rule::unit, &scanned.text) else {
        // The grammar accepts every text, so pest has run out of stack.
        diagnostics.report(nesting::too_deep(Span::new(0, 0)));
        return None;
    };
    let mut builder = Builder {
        source,
        text: &scanned.text,
        operators: &expression::operator_table(),
        diagnostics,
        unit: Unit::default(),
        construct: Construct::default(),
        last_error_line: 0,
        braces_match: true,
        unclosed_at: None,
        gaps: FxHashMap::default(),
    };
    scanned.dropped.iter().for_each(|&span| builder.drop_words(span));
    builder.items(pairs);
    builder.braces_match.then_some(builder.unit)
}

/// Builds the syntax tree of the source `'s` from the pairs of its scanned text `'t`.
struct Builder<'s, 't> {
    source: &'s Source,
    text: &'t str,
    operators: &'t PrattParser<Rule>,
    diagnostics: &'t mut Diagnostics,
    unit: Unit<'s>,
    construct: Construct,
    last_error_line: u32,
    braces_match: bool,
    /// The place of the last missing `}`.
    unclosed_at: Option<usize>,
    /// The start of each run of white space, by its end. Thousands of nested pairs may end in the same long run.
    gaps: FxHashMap<usize, usize>,
}

/// The declaration, simple statement, condition or function head being built. One syntax error drops all of it.
#[derive(Clone, Copy, Default)]
struct Construct {
    start: usize,
    broken: bool,
}

impl<'s> Builder<'s, '_> {
    fn items(&mut self, pairs: pest::iterators::Pairs<'_, Rule>) {
        let mut after_stray = false;
        for pair in pairs {
            let rule = pair.as_rule();
            let item = match rule {
                Rule::function => self.function(pair).map(Item::Function),
                Rule::declaration => self.whole(pair, Self::declaration).map(Item::Declaration),
                Rule::stray_item => {
                    self.stray_item(&pair, after_stray);
                    None
                }
                _ => None,
            };
            after_stray = rule == Rule::stray_item;
            self.unit.items.extend(item);
        }
    }

    /// Builds one construct, or drops it if it holds a syntax error.
    fn whole<'p, T>(&mut self, pair: Pair<'p>, build: impl FnOnce(&mut Self, Pair<'p>) -> T) -> Option<T> {
        let span = self.span(&pair);
        self.construct = Construct { start: span.start(), broken: false };
        let built = build(self, pair);
        if self.construct.broken {
            self.drop_words(span);
            return None;
        }
        Some(built)
    }

    fn drop_words(&mut self, span: Span) {
        let words = self.source.text()[span.range()].split(|character| !scan::is_letter(character));
        self.unit.dropped_words.extend(words);
    }

    /// Where a pair is, without the white space that pest leaves at its end.
    fn span(&mut self, pair: &Pair<'_>) -> Span {
        let (start, end) = (pair.as_span().start(), pair.as_span().end());
        if !pair.as_str().ends_with([' ', '\n']) {
            return self.source.span(start, end);
        }
        let trimmed = *self.gaps.entry(end).or_insert_with(|| self.text[..end].trim_ascii_end().len());
        self.source.span(start, trimmed.max(start))
    }

    fn name(&mut self, pair: &Pair<'_>) -> Name<'s> {
        if pair.as_rule() != Rule::name {
            self.recovered(pair);
        }
        let span = self.span(pair);
        Name { text: &self.source.text()[span.range()], span }
    }
}

/// The next child of a pair, where the grammar promises one.
fn next<'t>(children: &mut impl Iterator<Item = Pair<'t>>) -> Pair<'t> {
    children.next().expect("the grammar requires this part")
}
