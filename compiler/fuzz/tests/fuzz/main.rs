mod generator;
mod harness;
mod semantics;
mod shrinker;

use sysyc_fuzz::case::Case;
use sysyc_fuzz::syntax::parse;

fn case(source: &str) -> Result<Case, String> {
    Case::new(parse(source).unwrap(), 1, 100_000)
}
