//! Makes test programs: a few shapes are expanded at random, joined under one `main`, and often mutated into a near
//! miss. Whatever the twin's evaluator refuses is drawn again, so a shape need only be well defined most of the time.

mod catalogue;
mod expand;
mod mutate;
mod names;

pub use catalogue::{Family, Shape, families};

use self::names::Names;
use crate::case::Case;
use crate::random::Random;
use crate::syntax::parse;

const MAX_STEPS: u64 = 1_500_000;
const MAX_DRAWS: usize = 200;
/// Shapes are added to a program until it has this many statements.
const ENOUGH_STATEMENTS: usize = 36;

/// The program that `seed` stands for among these families, with the names of its shapes.
pub fn generate(families: &[Family], seed: u64) -> Result<(Case, Vec<String>), String> {
    let mut random = Random::new(seed);
    let mut complaint = String::new();
    for _ in 0..MAX_DRAWS {
        let mut draft = Draft::default();
        while draft.shapes.len() < 3 && draft.text.matches(';').count() < ENOUGH_STATEMENTS {
            let family = random.pick(families);
            draft.add(family, random.pick(&family.shapes), &mut random)?;
        }
        match draft.finish(&mut random) {
            Ok(case) if random.one_in(2) => return Ok((mutate::near_miss(case, &mut random), draft.shapes)),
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
    draft.finish(&mut random)
}

#[derive(Default)]
struct Draft {
    text: String,
    names: Names,
    entries: Vec<String>,
    shapes: Vec<String>,
}

impl Draft {
    fn add(&mut self, family: &Family, shape: &Shape, random: &mut Random) -> Result<(), String> {
        let name = format!("{}/{}", family.name, shape.name);
        let text = expand::expand(family, shape, random).map_err(|reason| format!("{name}: {reason}"))?;
        self.names.start_shape();
        self.text += &self.names.rename_all(&text, random);
        self.entries.push(self.names.rename("run", random));
        self.shapes.push(name);
        Ok(())
    }

    fn finish(&self, random: &mut Random) -> Result<Case, String> {
        let mut main = String::new();
        for entry in &self.entries {
            let (before, after) = match random.below(16) {
                0 => ("starttime();", "stoptime();"),
                1 => ("{ int rounds_left = getint(2, 2); while (rounds_left) {", "rounds_left = rounds_left - 1; } }"),
                _ => ("", ""),
            };
            main += &format!("{before} {entry}(); {after}");
        }
        let status = random.pick(&["0", "0", "getint(-300, 300)"]);
        let mut program = parse(&format!("{} int main() {{ {main} return {status}; }}", self.text))?;
        program.prune();
        Case::new(program, random.bits(), MAX_STEPS)
    }
}
