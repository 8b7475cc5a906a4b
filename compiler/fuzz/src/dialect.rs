//! Programs for somebody else's compiler, which may be half written, and may evaluate operands in any order.

use clap::ValueEnum;

use crate::case::Case;
use crate::generate::{Family, families, generate_where};
use crate::random::Random;
use crate::syntax::{Expr, Item, Program, Scalar, Stmt, Type, reader_arity};

/// These families test sysyc's own extensions and limits.
const LEFT_OUT: [&str; 2] = ["corpus", "limits"];
const MAX_ATTEMPTS: usize = 100;
/// As many as both targets pass in registers.
const REGISTER_ARGUMENTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Feature {
    Floats,
    Tensors,
    Arrays,
    /// Arrays of more than one dimension
    Matrices,
    Globals,
    /// More than eight parameters
    ManyParameters,
    /// Calls that read input
    Input,
    Putf,
    Timers,
}

impl Feature {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no feature is hidden").get_name().to_owned()
    }

    /// Those that the program uses.
    pub fn of(program: &mut Program) -> Vec<Self> {
        let mut used = Vec::new();
        for item in &program.items {
            match item {
                Item::Global(global) => {
                    used.extend(of_variable(global.ty, global.dimensions.len()).chain([Self::Globals]))
                }
                Item::Function(function) => {
                    used.extend(function.result.into_iter().flat_map(|ty| of_variable(ty, 0)));
                    used.extend((function.parameters.len() > REGISTER_ARGUMENTS).then_some(Self::ManyParameters));
                    for parameter in &function.parameters {
                        used.extend(of_variable(parameter.ty, parameter.row.as_ref().map_or(0, |row| row.len() + 1)));
                    }
                }
            }
        }
        program.for_each_body(&mut |body| {
            for stmt in body {
                if let Stmt::Declare(local) = stmt {
                    used.extend(of_variable(local.ty, local.dimensions.len()));
                }
            }
        });
        program.for_each_expr(&mut |expr| used.extend(of_expr(expr)));
        used.sort();
        used.dedup();
        used
    }
}

fn those_that_hold<const N: usize>(tests: [(bool, Feature); N]) -> impl Iterator<Item = Feature> {
    tests.into_iter().filter_map(|(holds, feature)| holds.then_some(feature))
}

fn of_variable(ty: Type, rank: usize) -> impl Iterator<Item = Feature> {
    those_that_hold([
        (ty.scalar == Scalar::Float, Feature::Floats),
        (ty.tensor, Feature::Tensors),
        (rank > 0, Feature::Arrays),
        (rank > 1, Feature::Matrices),
    ])
}

fn of_expr(expr: &Expr) -> impl Iterator<Item = Feature> {
    let callee = if let Expr::Call(name, _) = expr { name.as_str() } else { "" };
    let is_float = |text: &str| if text.starts_with("0x") { text.contains('p') } else { text.contains(['.', 'e']) };
    those_that_hold([
        (matches!(expr, Expr::Number(text) if is_float(&text.to_ascii_lowercase())), Feature::Floats),
        (matches!(callee, "getfloat" | "putfloat"), Feature::Floats),
        (reader_arity(callee).is_some(), Feature::Input),
        (callee == "putf", Feature::Putf),
        (matches!(callee, "starttime" | "stoptime"), Feature::Timers),
    ])
}

pub struct Dialect {
    families: Vec<Family>,
    without: Vec<Feature>,
    awkward_names: bool,
}

impl Dialect {
    /// An awkward name is one that libc or an assembler knows too, such as `exit` or `x0`.
    pub fn new(without: &[Feature], awkward_names: bool) -> Self {
        let mut families = families();
        families.retain(|family| !LEFT_OUT.contains(&family.name));
        Self { families, without: without.to_vec(), awkward_names }
    }

    /// The program that `seed` stands for.
    pub fn generate(&self, seed: u64) -> Result<Case, String> {
        let allows = |program: &mut Program| !Feature::of(program).iter().any(|feature| self.without.contains(feature));
        let mut random = Random::new(seed);
        for _ in 0..MAX_ATTEMPTS {
            let Ok((mut case, _)) = generate_where(&self.families, random.bits(), !self.awkward_names, &allows) else {
                continue;
            };
            if allows(&mut case.program) && case.is_portable() {
                return Ok(case);
            }
        }
        Err("too few programs do without all these features".to_owned())
    }
}
