//! From text to syntax tree.
//!
//! [`scan`] blanks comments and enforces the limits on nesting and length, and pest parses what is left by `sysy.pest`, a phrase at a
//! time. [`Builder`] turns pest's pairs into the tree, and reports each place where the grammar had to recover.

mod declaration;
mod doubts;
mod errors;
mod expression;
mod foreign;
mod length;
mod literal;
mod nesting;
mod outline;
mod print;
mod scan;
mod statement;

use pest::Parser;
use rustc_hash::FxHashMap;

pub(crate) use self::foreign::explain_name;
use self::grammar::{Grammar, Rule};
pub(crate) use self::outline::outline;
pub(crate) use self::print::print;
pub(crate) use self::scan::{Scanned, scan};
use crate::ast::{Item, Name, Unit};
use crate::diagnostic::Diagnostics;
use crate::source::{Source, Span};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/sysy.pest"]
    pub struct Grammar;
}

type Pair<'t> = pest::iterators::Pair<'t, Rule>;
type Pairs<'t> = pest::iterators::Pairs<'t, Rule>;

/// Parses a file. The tree lacks whatever had a syntax error; there is none if the rest could not be trusted.
pub(crate) fn parse<'s>(source: &'s Source, scanned: &Scanned, diagnostics: &mut Diagnostics) -> Option<Unit<'s>> {
    let mut builder = Builder::new(source, scanned, diagnostics);
    scanned.dropped.iter().for_each(|&span| builder.drop_words(span));
    builder.items();
    builder.braces_match.then_some(builder.unit)
}

/// Builds the syntax tree of the source `'s` from the pairs of its scanned text `'t`.
struct Builder<'s, 't> {
    source: &'s Source,
    text: &'t str,
    /// Where the last phrase ended, without the white space after it.
    position: usize,
    /// Lists are passed over, and come out empty.
    skips_lists: bool,
    diagnostics: &'t mut Diagnostics,
    unit: Unit<'s>,
    construct: Construct,
    last_error_line: u32,
    braces_match: bool,
    /// The place of the last missing `}`.
    unclosed_at: Option<usize>,
    /// The start of each long run of white space, by its end. Thousands of nested pairs may end in the same one.
    gaps: FxHashMap<usize, usize>,
}

/// The declaration, simple statement, condition or function head being built. One syntax error drops all of it.
#[derive(Clone, Copy, Default)]
struct Construct {
    start: usize,
    broken: bool,
}

impl<'s, 't> Builder<'s, 't> {
    fn new(source: &'s Source, scanned: &'t Scanned, diagnostics: &'t mut Diagnostics) -> Self {
        Builder {
            source,
            text: &scanned.text,
            position: 0,
            skips_lists: false,
            diagnostics,
            unit: Unit::default(),
            construct: Construct::default(),
            last_error_line: 0,
            braces_match: true,
            unclosed_at: None,
            gaps: FxHashMap::default(),
        }
    }

    fn items(&mut self) {
        let mut after_stray = false;
        while !self.rest().is_empty() {
            let pair = self.phrase(Rule::item);
            let rule = pair.as_rule();
            let item = match rule {
                Rule::function => self.function(pair).map(Item::Function),
                Rule::declaration => self.whole(pair, Self::declaration).map(Item::Declaration),
                _ => {
                    self.stray_item(&pair, after_stray);
                    None
                }
            };
            after_stray = rule == Rule::stray_item;
            self.unit.items.extend(item);
        }
    }

    /// The text from the next token on. Once no more errors can be shown, none is left.
    fn rest(&mut self) -> &'t str {
        if self.diagnostics.is_full() {
            (self.position, self.braces_match) = (self.text.len(), false);
        }
        self.text[self.position..].trim_ascii_start()
    }

    /// Parses the next phrase by `rule`.
    fn phrase_parts(&mut self, rule: Rule) -> Pairs<'t> {
        let pairs = Grammar::parse(rule, self.rest());
        let pairs = pairs.expect("the grammar accepts every text, and the scanner has limited its nesting");
        let last = pairs.clone().next_back().expect("every phrase gives a pair");
        let end = self.offset(&last) + last.as_str().len();
        self.position = self.position.max(self.trimmed(end));
        pairs
    }

    /// Likewise, for a rule that gives one pair.
    fn phrase(&mut self, rule: Rule) -> Pair<'t> {
        next(&mut self.phrase_parts(rule))
    }

    /// Moves past the next `;`, `{` or `}` without parsing, and says which it is.
    fn skip_past_punctuation(&mut self) -> Option<u8> {
        loop {
            self.position +=
                self.text[self.position..].bytes().position(|it| matches!(it, b';' | b'{' | b'}' | b'"'))?;
            let found = self.text.as_bytes()[self.position];
            if found != b'"' {
                self.position += 1;
                return Some(found);
            }
            self.position += scan::quoted_length(&self.text[self.position..]);
        }
    }

    /// Builds the construct that starts with `pair`, or drops it if it holds a syntax error.
    fn whole<T>(&mut self, pair: Pair<'t>, build: impl FnOnce(&mut Self, Pair<'t>) -> T) -> Option<T> {
        let start = self.offset(&pair);
        self.construct = Construct { start, broken: false };
        let built = build(self, pair);
        if self.construct.broken {
            self.drop_words(self.span_from(start));
            return None;
        }
        Some(built)
    }

    fn drop_words(&mut self, span: Span) {
        let words = self.source.text()[span.range()].split(|character| !scan::is_letter(character));
        self.unit.dropped_words.extend(words);
    }

    /// Where a pair starts in the text. pest counts from the start of its phrase.
    fn offset(&self, pair: &Pair<'_>) -> usize {
        self.text.len() - pair.get_input().len() + pair.as_span().start()
    }

    /// Where a pair is, without the white space that pest leaves at its end.
    fn span(&mut self, pair: &Pair<'_>) -> Span {
        let within_phrase = pair.as_span();
        let phrase = self.text.len() - within_phrase.get_input().len();
        let (start, end) = (phrase + within_phrase.start(), self.trimmed(phrase + within_phrase.end()));
        self.source.span(start, end.max(start))
    }

    /// From `start` to the end of the last phrase.
    fn span_from(&self, start: usize) -> Span {
        self.source.span(start, self.position.max(start))
    }

    /// The start of the white space that ends at `end`.
    fn trimmed(&mut self, end: usize) -> usize {
        let before = &self.text[..end];
        let start = || before.trim_ascii_end().len();
        let is_long = end > SHORT_GAP && before.as_bytes()[end - SHORT_GAP..].iter().rev().all(u8::is_ascii_whitespace);
        if is_long { *self.gaps.entry(end).or_insert_with(start) } else { start() }
    }

    fn name(&mut self, pair: &Pair<'_>) -> Name<'s> {
        if pair.as_rule() != Rule::name {
            self.recovered(pair);
        }
        Name::at(self.source, self.span(pair))
    }
}

/// A run of white space below this length is not worth remembering.
const SHORT_GAP: usize = 64;

/// The next child of a pair, where the grammar promises one.
fn next<'t>(children: &mut impl Iterator<Item = Pair<'t>>) -> Pair<'t> {
    children.next().expect("the grammar requires this part")
}
