//! Expands a shape into SysY text: makes its choices, and replaces its upper-case words by what they stand for.

use super::catalogue::{Family, Rule, Shape, entries};
use super::names::split_word;
use crate::random::Random;

/// A rule that is this deep within itself takes its first alternative, which must end the recursion.
const MAX_RULE_DEPTH: usize = 3;
const SHAPE_INDENT: usize = 2;

type Text = &'static str;
type Expanded<T = String> = Result<T, String>;

pub(super) fn expand(family: &Family, shape: &Shape, random: &mut Random) -> Expanded {
    let mut expander =
        Expander { family, random, own_rules: Vec::new(), values: Vec::new(), active: Vec::new(), take_first: false };
    let mut code = shape.text;
    for entry in entries(shape.text, SHAPE_INDENT) {
        match entry.trim_start().split_once(' ') {
            Some(("let", definition)) => expander.define_values(definition)?,
            Some(("rule", definition)) => expander.own_rules.push(Rule::read(definition)),
            _ => break,
        }
        code = &code[entry.len()..];
    }
    expander.expand(code)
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
    active: Vec<Text>,
    take_first: bool,
}

impl Expander<'_> {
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
                _ if word.starts_with(|first: char| first.is_ascii_uppercase()) => {
                    out += &self.invoke(word, &mut rest)?
                }
                _ => out += word,
            }
        }
        Ok(out)
    }

    /// `A | 3: B | LOW..HIGH`, where B is three times as likely as A.
    fn choose(&mut self, alternatives: Text) -> Expanded {
        let weighted = split(alternatives, b'|').into_iter().flat_map(|text| {
            let prefixed = text.split_once(':').and_then(|(weight, rest)| Some((rest.trim(), weight.parse().ok()?)));
            let (text, weight) = prefixed.unwrap_or((text, 1));
            std::iter::repeat_n(text, weight)
        });
        let weighted: Vec<_> = weighted.collect();
        let chosen = if std::mem::take(&mut self.take_first) { weighted[0] } else { *self.random.pick(&weighted) };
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
        self.take_first = self.active.iter().filter(|&&name| name == word).count() >= MAX_RULE_DEPTH;
        self.active.push(word);
        let expanded = self.expand_with(rule.parameters.into_iter().zip(arguments).collect(), rule.text);
        self.active.pop();
        self.take_first = false;
        expanded
    }
}
