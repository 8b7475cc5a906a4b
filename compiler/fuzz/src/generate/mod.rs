//! Makes test programs: a few shapes are expanded at random, joined under one `main`, and often mutated into a near
//! miss; or one of the project's own programs is mutated. Whatever the twin's evaluator refuses is drawn again, so a
//! shape need only be well defined most of the time.

mod catalogue;
mod corpus;
mod expand;
mod mutate;
mod names;

pub use catalogue::{Family, Shape, families};

use self::catalogue::Source;
use self::names::Names;
use crate::case::Case;
use crate::random::Random;
use crate::syntax::{Program, parse};

const MAX_STEPS: u64 = 1_500_000;
const MAX_DRAWS: usize = 200;
/// Shapes are added to a program until it has this many statements.
const ENOUGH_STATEMENTS: usize = 36;
const MAX_SHAPES: usize = 3;

/// The program that `seed` stands for among these families, with the names of its shapes.
pub fn generate(families: &[Family], seed: u64) -> Result<(Case, Vec<String>), String> {
    generate_where(families, seed, false, &|_| true)
}

/// The same, from drafts that `allows` accepts before they are mutated.
pub(crate) fn generate_where(
    families: &[Family],
    seed: u64,
    plain_names: bool,
    allows: &dyn Fn(&mut Program) -> bool,
) -> Result<(Case, Vec<String>), String> {
    let mut random = Random::new(seed);
    let mut complaint = String::new();
    let lots: Vec<_> = families.iter().flat_map(|family| std::iter::repeat_n(family, family.weight)).collect();
    for _ in 0..MAX_DRAWS {
        let mut draft = Draft::default();
        draft.names.are_plain = plain_names;
        while draft.has_room() {
            let family = *random.pick(&lots);
            draft.add(family, random.pick(&family.shapes), &mut random)?;
        }
        let is_mutated = draft.whole.is_some() || random.one_in(2);
        match draft.finish(&mut random, allows) {
            Ok(case) if is_mutated => return Ok((mutate::near_miss(case, &mut random), draft.shapes)),
            Ok(case) => return Ok((case, draft.shapes)),
            Err(reason) => complaint = format!("{}: {reason}", draft.shapes.join(", ")),
        }
    }
    Err(format!("no well-defined program came of {MAX_DRAWS} draws; the last was {complaint}"))
}

/// One draw of one shape, without mutation, or the reason why it is of no use.
pub fn draw(family: &Family, shape: &Shape, seed: u64) -> Result<Case, String> {
    let mut random = Random::new(seed);
    let mut draft = Draft::default();
    draft.add(family, shape, &mut random)?;
    draft.finish(&mut random, &|_| true)
}

#[derive(Default)]
struct Draft {
    items: String,
    /// The statements of `main`.
    main: String,
    names: Names,
    /// A program of the corpus, which stands alone.
    whole: Option<Result<Program, String>>,
    shapes: Vec<String>,
}

impl Draft {
    fn has_room(&self) -> bool {
        self.whole.is_none() && self.shapes.len() < MAX_SHAPES && self.items.matches(';').count() < ENOUGH_STATEMENTS
    }

    fn add(&mut self, family: &Family, shape: &Shape, random: &mut Random) -> Result<(), String> {
        let name = format!("{}/{}", family.name, shape.name);
        match &shape.source {
            Source::Program { .. } if !self.shapes.is_empty() => return Ok(()),
            Source::Program { text, inputs } => self.whole = Some(corpus::adapt(text, inputs, random)),
            Source::Template(text) => {
                let expansion = expand::expand(family, text, random).map_err(|reason| format!("{name}: {reason}"))?;
                let call = match random.below(16) {
                    0 => "starttime(); run(); stoptime();",
                    1 => "{ int laps = getint(2, 2); while (laps) { run(); laps = laps - 1; } }",
                    _ => "run();",
                };
                self.names.start_shape();
                self.items += &self.names.rename_all(&expansion.items, random);
                self.main +=
                    &self.names.rename_all(&format!("{} {call} {}", expansion.before, expansion.after), random);
            }
        }
        self.shapes.push(name);
        Ok(())
    }

    fn finish(&mut self, random: &mut Random, allows: &dyn Fn(&mut Program) -> bool) -> Result<Case, String> {
        let status = random.pick(&["0", "0", "getint(-300, 300)"]);
        let joined = || parse(&format!("{} int main() {{ {} return {status}; }}", self.items, self.main));
        let mut program = self.whole.take().unwrap_or_else(joined)?;
        program.prune();
        if !allows(&mut program) {
            return Err("it is not allowed".to_owned());
        }
        Case::new(program, random.bits(), MAX_STEPS)
    }
}
