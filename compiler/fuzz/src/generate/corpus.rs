//! The project's test programs, benchmarks and pass cases, as starting points for mutation.
//!
//! Each call that reads is given a description of its input, guessed from the program's own input file. Large arrays
//! and large inputs are often scaled down, so that a benchmark ends in time. A wrong guess only gets the draw refused.

use std::collections::HashSet;

use super::catalogue::{Shape, Source};
use crate::random::Random;
use crate::syntax::{Expr, Item, Program, Stmt, parse, reader_arity};

const FILES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/corpus.rs"));
/// A file of pass cases holds a program after each line that starts like this.
const CASE_START: &str = "// case: ";
const INPUT_START: &str = "// input: ";
/// Pass cases that repeat a known fault. Like the folders of such programs, they are left out.
const KNOWN_FAULTS: [&str; 7] = [
    "a table stays out of a deep recursion",
    "copies for tensor shapes that call each other",
    "no room for a table",
    "nor for a power of two",
    "recursion above a wrapper repeats the call",
    "so does a tree of calls",
    "the sign of one lane says nothing of the others",
];
/// Numbers up to this are left alone when a program is scaled down.
const SMALL: i32 = 12;

pub(super) fn shapes() -> Vec<Shape> {
    let mut shapes = Vec::new();
    for &(name, text, input) in FILES {
        if !text.contains(CASE_START) {
            shapes.push(Shape { name, source: Source::Program { text, inputs: vec![input] } });
        }
        for (name, text) in text.split(CASE_START).skip(1).filter_map(|case| case.split_once('\n')) {
            let inputs = text.lines().filter_map(|line| line.strip_prefix(INPUT_START)).collect();
            shapes.push(Shape { name, source: Source::Program { text, inputs } });
        }
    }
    shapes.retain(|shape| !KNOWN_FAULTS.contains(&shape.name));
    shapes
}

pub(super) fn adapt(text: &str, inputs: &[&str], random: &mut Random) -> Result<Program, String> {
    let mut program = parse(text)?;
    let input = if inputs.is_empty() { "" } else { random.pick(inputs) };
    let mut numbers: Vec<i32> = input.split_whitespace().map(whole_number).collect();
    if random.one_in(2) {
        numbers.iter_mut().filter(|number| **number > SMALL).for_each(|number| *number = random.between(2, 20) as i32);
        scale_sizes_down(&mut program, random.between(24, 48) as i32);
    }
    let mut guesser = Guesser { numbers: &numbers, next: 0, random };
    // `main` comes last, and usually reads first.
    for item in program.items.iter_mut().rev() {
        if let Item::Function(function) = item {
            guesser.describe_body(&mut function.body, function.name != "main");
        }
    }
    Ok(program)
}

fn whole_number(word: &str) -> i32 {
    word.parse::<f64>().map_or(1, |number| number as i32)
}

/// Limits each number that sizes a global to `most`, wherever in the program it stands.
fn scale_sizes_down(program: &mut Program, most: i32) {
    let (mut names, mut sizes) = (HashSet::new(), HashSet::new());
    for item in program.items.iter_mut().rev() {
        let Item::Global(global) = item else { continue };
        let value = global.initializer.iter_mut().filter(|_| names.contains(&global.name));
        for size in value.collect::<Vec<_>>().into_iter().chain(&mut global.dimensions) {
            size.walk(&mut |part| match part {
                Expr::Place(name, _) => drop(names.insert(name.clone())),
                Expr::Number(spelling) => drop(sizes.insert(spelling.clone())),
                _ => {}
            });
        }
    }
    program.for_each_expr(&mut |expr| {
        if matches!(expr, Expr::Number(spelling) if sizes.contains(spelling) && whole_number(spelling) > 2 * most) {
            *expr = Expr::int(most);
        }
    });
}

/// Hands the numbers of an input file out to the calls that read, in the order of the text.
struct Guesser<'a> {
    numbers: &'a [i32],
    next: usize,
    random: &'a mut Random,
}

impl Guesser<'_> {
    fn describe_body(&mut self, body: &mut [Stmt], repeats: bool) {
        for stmt in body {
            let repeats = repeats || matches!(stmt, Stmt::While(..));
            for expr in stmt.exprs() {
                expr.walk(&mut |part| self.describe_call(part, repeats));
            }
            stmt.bodies().into_iter().for_each(|inner| self.describe_body(inner, repeats));
        }
    }

    fn describe_call(&mut self, expr: &mut Expr, repeats: bool) {
        let Expr::Call(name, arguments) = expr else { return };
        let description = match reader_arity(name) {
            None => return,
            Some(_) if name == "getch" => vec![i32::from(b'a'), i32::from(b'z')],
            Some(0) if repeats => self.range_of_next(self.numbers.len()).into(),
            Some(0) => {
                let (number, slack) = (self.take(), *self.random.pick(&[0, 0, 0, 1, 3]));
                vec![number.saturating_sub(slack), number]
            }
            Some(_) => {
                let count = self.take().max(0);
                let [low, high] = self.range_of_next(count as usize);
                self.next += count as usize;
                vec![count, low, high]
            }
        };
        arguments.extend(description.into_iter().map(Expr::int));
    }

    fn take(&mut self) -> i32 {
        self.next += 1;
        self.numbers.get(self.next - 1).copied().unwrap_or(1)
    }

    fn range_of_next(&self, count: usize) -> [i32; 2] {
        let coming = self.numbers.iter().copied().skip(self.next).take(count);
        [coming.clone().min().unwrap_or(0), coming.max().unwrap_or(9)]
    }
}
