//! Turns the text of one file into a syntax tree, by way of `grammar.pest`.

use super::Type;
use super::ast::{Binding, BodyItem, Declaration, Definition, Expression, Kind, Parent, Statement, Suffix, Template};
use super::limits::{MAX_BITS, check_nesting};
use crate::error::{Error, Location, Result};
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use std::rc::Rc;
use std::sync::Arc;

#[derive(pest_derive::Parser)]
#[grammar = "lang/grammar.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

pub fn parse(file: &str, text: &str) -> Result<Vec<Statement>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let source = Source { file: file.into(), line_starts };
    check_nesting(text, |offset| source.locate(offset))?;
    let pairs = Grammar::parse(Rule::file, text).map_err(|error| source.syntax_error(&error))?;
    pairs.filter(is_content).map(|pair| source.statement(pair)).collect()
}

/// The fixed spelling of a keyword or a mark, which carries no content.
fn spelling(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::semicolon => "`;`",
        Rule::equals => "`=`",
        Rule::close_angle => "`>`",
        Rule::close_brace => "`}`",
        Rule::close_bracket => "`]`",
        Rule::close_paren => "`)`",
        Rule::kw_in => "`in`",
        Rule::kw_let => "`let`",
        Rule::kw_class | Rule::kw_multiclass | Rule::kw_def | Rule::kw_defm | Rule::kw_defvar => "a statement",
        Rule::kw_foreach | Rule::kw_include | Rule::EOI => "a statement",
        _ => return None,
    })
}

fn describe(rule: Rule) -> &'static str {
    spelling(rule).unwrap_or(match rule {
        Rule::name | Rule::parent | Rule::binding | Rule::assignment => "a name",
        Rule::bit_range | Rule::bit_number => "the number of a bit",
        Rule::slice => "`{`",
        Rule::word | Rule::type_name | Rule::declaration => "a type",
        Rule::body => "`;` or `{`",
        Rule::arguments | Rule::angle_slice => "`<`",
        Rule::variable => "a `$name`",
        Rule::string => "a string",
        Rule::block => "a statement",
        _ => "a value",
    })
}

fn is_content(pair: &Pair) -> bool {
    spelling(pair.as_rule()).is_none()
}

/// The parts of a node, read in the order that the grammar guarantees.
struct Parts<'a>(std::vec::IntoIter<Pair<'a>>);

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a>) -> Self {
        Parts(pair.into_inner().filter(is_content).collect::<Vec<_>>().into_iter())
    }

    fn take(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires this part")
    }

    fn name(&mut self) -> String {
        self.take().as_str().to_owned()
    }

    fn each<T>(self, convert: impl FnMut(Pair<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.0.map(convert).collect()
    }
}

struct Source {
    file: Arc<str>,
    line_starts: Vec<usize>,
}

impl Source {
    fn locate(&self, offset: usize) -> Location {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Location { file: self.file.clone(), line, column: offset - self.line_starts[line - 1] + 1 }
    }

    fn open<'a>(&self, pair: Pair<'a>) -> (Location, Parts<'a>) {
        (self.locate(pair.as_span().start()), Parts::of(pair))
    }

    fn syntax_error(&self, error: &pest::error::Error<Rule>) -> Error {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let mut expected: Vec<&str> = match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => positives.iter().map(|&rule| describe(rule)).collect(),
            ErrorVariant::CustomError { message } => return self.locate(offset).error(message),
        };
        expected.sort_unstable();
        expected.dedup();
        if expected.is_empty() {
            expected.push("a statement");
        }
        self.locate(offset).error(format!("expected {}", expected.join(" or ")))
    }

    fn statement(&self, pair: Pair) -> Result<Statement> {
        let rule = pair.as_rule();
        let (location, mut parts) = self.open(pair);
        Ok(match rule {
            Rule::include => Statement::Include(location, unescape(parts.take().as_str())),
            Rule::class => Statement::Class(self.template(location, parts, |mut rest| self.body(rest.take()))?),
            Rule::multiclass => {
                Statement::Multiclass(self.template(location, parts, |rest| rest.each(|s| self.statement(s)))?)
            }
            Rule::def => Statement::Def(self.definition(location, &mut parts)?, self.body(parts.take())?),
            Rule::defm => Statement::Defm(self.definition(location, &mut parts)?),
            Rule::defvar => Statement::Defvar(self.binding(parts.take())?),
            Rule::let_in => {
                let block = self.block(parts.0.next_back().expect("a let ends in a block"))?;
                Statement::Let(parts.each(|binding| self.binding(binding))?, block)
            }
            _ => {
                let (name, value) = (parts.name(), Rc::new(self.expression(parts.take())?));
                Statement::Foreach(Binding { location, name, bits: Vec::new(), value }, self.block(parts.take())?)
            }
        })
    }

    fn block(&self, pair: Pair) -> Result<Vec<Statement>> {
        Parts::of(pair).each(|statement| self.statement(statement))
    }

    fn template<Body>(
        &self,
        location: Location,
        mut parts: Parts,
        body: impl FnOnce(Parts) -> Result<Body>,
    ) -> Result<Rc<Template<Body>>> {
        let name = parts.name();
        let parameters = Parts::of(parts.take()).each(|parameter| self.declaration(parameter))?;
        let parents = Parts::of(parts.take()).each(|parent| self.parent(parent))?;
        Ok(Rc::new(Template { location, name, parameters, parents, body: body(parts)? }))
    }

    fn definition(&self, location: Location, parts: &mut Parts) -> Result<Definition> {
        let name = self.expressions(Parts::of(parts.take()))?;
        Ok(Definition { location, name, parents: Parts::of(parts.take()).each(|parent| self.parent(parent))? })
    }

    fn parent(&self, pair: Pair) -> Result<Parent> {
        let (location, mut parts) = self.open(pair);
        let name = parts.name();
        let arguments = parts.0.next().map_or(Ok(Vec::new()), |list| self.expressions(Parts::of(list)))?;
        Ok(Parent { location, name, arguments })
    }

    fn body(&self, pair: Pair) -> Result<Vec<BodyItem>> {
        Parts::of(pair).each(|item| match item.as_rule() {
            Rule::assignment => self.binding(item).map(BodyItem::Let),
            _ => self.declaration(item).map(BodyItem::Field),
        })
    }

    fn binding(&self, pair: Pair) -> Result<Binding> {
        let (location, mut parts) = self.open(pair);
        let name = parts.name();
        let bits = if parts.0.len() == 2 { self.slice(parts.take())? } else { Vec::new() };
        Ok(Binding { location, name, bits, value: Rc::new(self.expression(parts.take())?) })
    }

    /// The numbers of the bits in `{7-4, 0}`, in the order written.
    fn slice(&self, pair: Pair) -> Result<Vec<u32>> {
        let (location, ranges) = self.open(pair);
        let mut bits = Vec::new();
        for range in ranges.0 {
            let ends = Parts::of(range).each(|number| match number.as_str().parse() {
                Ok(bit @ 0..MAX_BITS) => Ok(bit),
                _ => Err(location.error(format!("the number of a bit must be below {MAX_BITS}"))),
            })?;
            let (first, last) = (ends[0], ends[ends.len() - 1]);
            if first <= last {
                bits.extend(first..=last)
            } else {
                bits.extend((last..=first).rev())
            }
            if bits.len() > MAX_BITS as usize {
                return Err(location.error(format!("this names more than {MAX_BITS} bits")));
            }
        }
        Ok(bits)
    }

    fn suffix(&self, pair: Pair) -> Result<Suffix> {
        match pair.as_rule() {
            Rule::slice => self.slice(pair).map(Suffix::Slice),
            _ => Ok(Suffix::Field(pair.as_str().to_owned())),
        }
    }

    fn declaration(&self, pair: Pair) -> Result<Declaration> {
        let (location, mut parts) = self.open(pair);
        let (ty, name) = (self.ty(parts.take())?, parts.name());
        let value = parts.0.next().map(|value| self.expression(value)).transpose()?.map(Rc::new);
        Ok(Declaration { location, ty, name, value })
    }

    fn ty(&self, pair: Pair) -> Result<Type> {
        let (location, mut parts) = self.open(pair);
        let name = parts.name();
        Ok(match (name.as_str(), parts.0.next()) {
            ("bit", None) => Type::Bits(1),
            ("int", None) => Type::Int,
            ("string" | "code", None) => Type::Text,
            ("dag", None) => Type::Dag,
            ("list", Some(item)) if item.as_rule() == Rule::type_name => Type::List(Box::new(self.ty(item)?)),
            ("bits", Some(width)) => match width.as_str().parse() {
                Ok(width @ 1..=MAX_BITS) => Type::Bits(width),
                _ => return Err(location.error(format!("the width of `bits` must be 1 to {MAX_BITS}"))),
            },
            ("list" | "bits", _) => return Err(location.error("write `list<TYPE>` or `bits<WIDTH>`")),
            (_, None) => Type::Class(name),
            (_, Some(_)) => return Err(location.error(format!("the type `{name}` takes no argument"))),
        })
    }

    fn integer(&self, pair: &Pair) -> Result<i64> {
        let text = pair.as_str();
        let radix = if text.contains("0x") { 16 } else { 10 - 8 * u32::from(text.contains("0b")) };
        let digits =
            if radix == 10 { text.into() } else { text.replacen(if radix == 16 { "0x" } else { "0b" }, "", 1) };
        i64::from_str_radix(&digits, radix)
            .map_err(|_| self.locate(pair.as_span().start()).error("this number does not fit in 64 bits"))
    }

    fn expressions(&self, parts: Parts) -> Result<Vec<Expression>> {
        parts.each(|part| self.expression(part))
    }

    fn expression(&self, mut pair: Pair) -> Result<Expression> {
        let wraps_one = |pair: &Pair| pair.clone().into_inner().len() == 1;
        while matches!(pair.as_rule(), Rule::value | Rule::access | Rule::reference | Rule::name_path)
            && wraps_one(&pair)
        {
            pair = Parts::of(pair).take();
        }
        let text = pair.as_str();
        let (location, mut parts) = self.open(pair.clone());
        let kind = match pair.as_rule() {
            Rule::unset => Kind::Unset,
            Rule::integer if text.starts_with("0b") && text.len() - 2 <= MAX_BITS as usize => {
                Kind::Binary(self.integer(&pair)?, text.len() as u32 - 2)
            }
            Rule::bit_list => Kind::BitList(self.expressions(parts)?),
            Rule::integer => Kind::Int(self.integer(&pair)?),
            Rule::string => Kind::Text(unescape(text)),
            Rule::code => Kind::Text(text[2..text.len() - 2].trim().to_owned()),
            Rule::name => Kind::Name(text.to_owned()),
            Rule::reference => Kind::Instance(self.parent(pair)?),
            Rule::value => Kind::Paste(self.expressions(parts)?),
            Rule::list => Kind::List(self.expressions(parts)?),
            Rule::range => Kind::Range(self.integer(&parts.take())?, self.integer(&parts.take())?),
            Rule::dag => Kind::Dag(Box::new(self.expression(parts.take())?), parts.each(|item| self.dag_item(item))?),
            Rule::operator => {
                let name = parts.name();
                let typed = parts.0.as_slice().first().is_some_and(|part| part.as_rule() == Rule::type_name);
                let ty = if typed { Some(self.ty(parts.take())?) } else { None };
                Kind::Operator(name, ty, self.expressions(parts)?)
            }
            _ => {
                let record = Box::new(self.expression(parts.take())?);
                Kind::Access(record, parts.each(|suffix| self.suffix(suffix))?)
            }
        };
        Ok(Expression { location, kind })
    }

    fn dag_item(&self, pair: Pair) -> Result<(Option<Expression>, Option<String>)> {
        let (mut value, mut name) = (None, None);
        for part in pair.into_inner() {
            match part.as_rule() {
                Rule::variable => name = Some(part.as_str()[1..].to_owned()),
                _ => value = Some(self.expression(part)?),
            }
        }
        Ok((value, name))
    }
}

fn unescape(quoted: &str) -> String {
    let mut text = String::new();
    let mut characters = quoted[1..quoted.len() - 1].chars();
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(character),
        });
    }
    text
}
