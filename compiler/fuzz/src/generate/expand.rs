//! Expands a shape into SysY text: makes its choices, and replaces its upper-case words by what they stand for.

use super::catalogue::{Family, Rule, entries};
use super::names::split_word;
use crate::random::Random;

/// A rule that is this deep within itself takes its first alternative, which must end the recursion.
const MAX_RULE_DEPTH: usize = 3;
/// Once a shape has this many statements, each kind of idiom takes its first and simplest one.
const MAX_STATEMENTS: usize = 90;
const SHAPE_INDENT: usize = 2;

type Text = &'static str;
type Expanded<T = String> = Result<T, String>;

#[derive(Default)]
pub(super) struct Expansion {
    /// Top-level declarations, each after those that it uses.
    pub items: String,
    /// Statements for `main`, around its call of `run`.
    pub before: String,
    pub after: String,
}

pub(super) fn expand(family: &Family, shape: Text, random: &mut Random) -> Expanded<Expansion> {
    let mut expander = Expander::new(family, random);
    family.lets.iter().try_for_each(|definition| expander.define_values(definition))?;
    let mut code = shape;
    for entry in entries(shape, SHAPE_INDENT) {
        match entry.trim_start().split_once(' ') {
            Some(("let", definition)) => expander.define_values(definition)?,
            Some(("rule", definition)) => expander.own_rules.push(Rule::read(definition)),
            _ => break,
        }
        code = &code[entry.len()..];
    }
    expander.let_count = expander.values.len();
    let code = expander.expand(code)?;
    expander.expansion.items += &code;
    Ok(expander.expansion)
}

/// The offsets and bytes of `text` that are outside all brackets. An outermost closing bracket counts as outside.
fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0;
    text.bytes().enumerate().filter(move |&(_, byte)| {
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        depth == 0
    })
}

/// Splits outside brackets at `separator`, but not where it is doubled, as in `||`.
fn split(text: &str, separator: u8) -> Vec<&str> {
    let doubled = |at: usize| text.as_bytes()[at.saturating_sub(1)..].windows(2).take(2).any(|w| w == [separator; 2]);
    let cuts = outside_brackets(text).filter(|&(at, byte)| byte == separator && !doubled(at)).map(|(at, _)| at);
    let mut start = 0;
    cuts.chain([text.len()]).map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim()).collect()
}

/// Takes a bracketed group from the front of `rest`, and gives what is inside.
fn take_group(rest: &mut Text, open: char) -> Expanded<Text> {
    let text = rest.trim_start();
    let close = outside_brackets(text).next().filter(|_| text.starts_with(open));
    let (close, _) = close.ok_or_else(|| format!("expected a group in {open} at `{text:.60}`"))?;
    *rest = &text[close + 1..];
    Ok(&text[1..close])
}

struct Expander<'a> {
    family: &'a Family,
    random: &'a mut Random,
    own_rules: Vec<Rule>,
    /// Of `let` lines and of the parameters of the active rules. Later ones hide earlier ones, and all hide rules.
    values: Vec<(Text, String)>,
    /// How many of the values come from `let` lines.
    let_count: usize,
    /// The rules being expanded, each with the number that it gives to its `$` names.
    active: Vec<(Text, usize)>,
    invocations: usize,
    statements: usize,
    take_first: bool,
    parts_used: Vec<Text>,
    expansion: Expansion,
}

impl<'a> Expander<'a> {
    fn new(family: &'a Family, random: &'a mut Random) -> Self {
        Expander {
            family,
            random,
            own_rules: Vec::new(),
            values: Vec::new(),
            let_count: 0,
            active: Vec::new(),
            invocations: 0,
            statements: 0,
            take_first: false,
            parts_used: Vec::new(),
            expansion: Expansion::default(),
        }
    }

    fn define_values(&mut self, definition: Text) -> Expanded<()> {
        let (names, text) = definition.split_once('=').ok_or("a let has no =")?;
        let (names, values) = (split(names, b','), self.expand(text)?);
        let values = if names.len() == 1 { vec![values.trim()] } else { split(&values, b',') };
        if names.len() != values.len() {
            return Err(format!("let {definition} gives {} values", values.len()));
        }
        self.values.extend(names.into_iter().zip(values.into_iter().map(str::to_owned)));
        Ok(())
    }

    fn expand(&mut self, mut rest: Text) -> Expanded {
        let mut out = String::new();
        while !rest.is_empty() {
            let word;
            (word, rest) = split_word(rest);
            match word {
                "#" => {}
                "?" => out += &self.choose(take_group(&mut rest, '(')?)?,
                "SUM" => out += &self.number(take_group(&mut rest, '(')?)?.to_string(),
                "CASE" => out += &self.case(take_group(&mut rest, '(')?)?,
                "REPEAT" => out += &self.repeat(take_group(&mut rest, '(')?, take_group(&mut rest, '{')?)?,
                "WITH" => out += &self.bind(take_group(&mut rest, '(')?, take_group(&mut rest, '{')?)?,
                "DEFINE" | "BEFORE" | "AFTER" => self.divert(word, take_group(&mut rest, '{')?)?,
                "$" => {
                    let name;
                    (name, rest) = split_word(rest);
                    out += &format!("{name}{}_", self.active.last().map_or(0, |&(_, number)| number));
                }
                _ if word.starts_with(|first: char| first.is_ascii_uppercase()) => {
                    out += &self.invoke(word, &mut rest)?
                }
                _ => {
                    self.statements += usize::from(word == ";");
                    self.include_part(word)?;
                    out += word;
                }
            }
        }
        Ok(out)
    }

    /// Sends the text elsewhere than to the place where it stands.
    fn divert(&mut self, destination: Text, text: Text) -> Expanded<()> {
        let expanded = self.expand(text)?;
        match destination {
            "BEFORE" => self.expansion.before += &expanded,
            "AFTER" => self.expansion.after += &expanded,
            _ => self.expansion.items += &expanded,
        }
        Ok(())
    }

    /// Declares the part of this name, if there is one and this is its first use. It sees only the `let` values.
    fn include_part(&mut self, word: Text) -> Expanded<()> {
        if !word.starts_with(|first: char| first.is_ascii_lowercase()) || self.parts_used.contains(&word) {
            return Ok(());
        }
        let Some(part) = self.family.parts.iter().find(|part| part.name == word) else { return Ok(()) };
        self.parts_used.push(word);
        let hidden = self.values.split_off(self.let_count);
        self.divert("DEFINE", part.texts[0])?;
        self.values.extend(hidden);
        Ok(())
    }

    /// `A = TEXT, B = TEXT`. All the texts are expanded before any name is bound.
    fn bind(&mut self, bindings: Text, body: Text) -> Expanded {
        let mut values = Vec::new();
        for binding in split(bindings, b',') {
            let (name, text) = binding.split_once('=').ok_or("a WITH has no =")?;
            values.push((name.trim(), self.expand(text.trim())?));
        }
        self.expand_with(values, body)
    }

    /// One that starts with `3:` is three times as likely as one without a number.
    fn pick(&mut self, alternatives: &[Text], take_first: bool) -> Text {
        let weighted = alternatives.iter().flat_map(|&text| {
            let prefixed = text.split_once(':').and_then(|(weight, rest)| Some((rest.trim(), weight.parse().ok()?)));
            let (text, weight) = prefixed.unwrap_or((text, 1));
            std::iter::repeat_n(text, weight)
        });
        let weighted: Vec<Text> = weighted.collect();
        weighted[if take_first { 0 } else { self.random.below(weighted.len()) }]
    }

    /// `A | 3: B | LOW..HIGH`.
    fn choose(&mut self, alternatives: Text) -> Expanded {
        let take_first = std::mem::take(&mut self.take_first);
        let chosen = self.pick(&split(alternatives, b'|'), take_first);
        let Some((dots, _)) = outside_brackets(chosen).find(|&(at, _)| chosen[at..].starts_with("..")) else {
            return self.expand(chosen);
        };
        let (low, high) = (self.number(&chosen[..dots])?, self.number(&chosen[dots + 2..])?);
        Ok(self.random.between(low, high).to_string())
    }

    /// A sum such as `N - 1`, with spaces around its signs.
    fn number(&mut self, text: Text) -> Expanded<i64> {
        let sum = self.expand(text)?.replace(" - ", " + -").replace("--", "");
        sum.split('+').map(|term| term.trim().parse::<i64>().map_err(|_| format!("`{sum}` is no number"))).sum()
    }

    fn case(&mut self, arguments: Text) -> Expanded {
        let [subject, pattern, then, otherwise] = split(arguments, b',')[..] else {
            return Err("CASE takes four arguments".into());
        };
        let matches = self.expand(subject)? == self.expand(pattern)?;
        self.expand(if matches { then } else { otherwise })
    }

    fn repeat(&mut self, arguments: Text, body: Text) -> Expanded {
        let [counter, count] = split(arguments, b',')[..] else { return Err("REPEAT takes two arguments".into()) };
        (0..self.number(count)?).map(|turn| self.expand_with(vec![(counter, turn.to_string())], body)).collect()
    }

    fn expand_with(&mut self, values: Vec<(Text, String)>, text: Text) -> Expanded {
        let outer_count = self.values.len();
        self.values.extend(values);
        let expanded = self.expand(text);
        self.values.truncate(outer_count);
        expanded
    }

    /// Arguments are expanded first, once. A block after them is the last argument.
    fn invoke(&mut self, word: Text, rest: &mut Text) -> Expanded {
        if let Some((_, value)) = self.values.iter().rfind(|(name, _)| *name == word) {
            return Ok(value.clone());
        }
        let rule = self.family.rules.iter().chain(&self.own_rules).rfind(|rule| rule.name == word);
        let rule = rule.ok_or_else(|| format!("{word} is not defined"))?.clone();
        let mut arguments = if rule.parameters.is_empty() { Vec::new() } else { split(take_group(rest, '(')?, b',') };
        if arguments.len() + 1 == rule.parameters.len() {
            arguments.push(take_group(rest, '{')?);
        }
        if arguments.len() != rule.parameters.len() {
            return Err(format!("{word} takes {} arguments", rule.parameters.len()));
        }
        let arguments = arguments.into_iter().map(|argument| self.expand(argument)).collect::<Expanded<Vec<_>>>()?;
        let is_deep = self.active.iter().filter(|(name, _)| *name == word).count() >= MAX_RULE_DEPTH;
        let text = match rule.texts[..] {
            [only] => {
                self.take_first = is_deep;
                only
            }
            _ => self.pick(&rule.texts, is_deep || self.statements > MAX_STATEMENTS),
        };
        self.invocations += 1;
        self.active.push((word, self.invocations));
        let expanded = self.expand_with(rule.parameters.into_iter().zip(arguments).collect(), text);
        self.active.pop();
        self.take_first = false;
        expanded
    }
}
