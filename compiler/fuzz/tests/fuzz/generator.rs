use std::collections::HashSet;

use sysyc_fuzz::case::Case;
use sysyc_fuzz::generate::{draw, families, generate};
use sysyc_fuzz::syntax::parse;

#[test]
fn a_seed_always_gives_the_same_program_and_other_seeds_give_others() {
    let mut programs = HashSet::new();
    for seed in 0..40 {
        let [first, second] = [(); 2].map(|()| generate(&families(), seed).unwrap().0);
        assert_eq!((&first.program, &first.behaviour), (&second.program, &second.behaviour));
        assert!(programs.insert(first.program.to_string()));
    }
}

#[test]
fn every_shape_is_always_valid_and_mostly_well_defined() {
    const DRAWS: u64 = 24;
    let mut complaints = Vec::new();
    for family in families().iter().filter(|family| family.name != "corpus") {
        for shape in &family.shapes {
            let reasons: Vec<_> = (0..DRAWS).filter_map(|seed| draw(family, shape, seed).err()).collect();
            let invalid = reasons.iter().find(|reason| !reason.starts_with("refused"));
            if let Some(reason) = invalid.or(reasons.first().filter(|_| reasons.len() as u64 > DRAWS / 2)) {
                complaints.push(format!(
                    "{}/{}: {} of {DRAWS} draws fail: {reason}",
                    family.name,
                    shape.name,
                    reasons.len()
                ));
            }
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn most_of_the_projects_own_programs_can_be_mutated() {
    let families = families();
    let corpus = families.iter().find(|family| family.name == "corpus").unwrap();
    let unusable = corpus.shapes.iter().filter(|shape| (0..6).all(|seed| draw(corpus, shape, seed).is_err()));
    let unusable: Vec<_> = unusable.map(|shape| shape.name).collect();
    assert!(corpus.shapes.len() > 400 && unusable.len() < corpus.shapes.len() / 4, "{unusable:?}");
    assert!(!unusable.contains(&"dijkstra") && !unusable.contains(&"recurrence_down_the_columns"), "{unusable:?}");
}

#[test]
fn printing_keeps_the_parentheses_that_matter_and_drops_the_descriptions_of_input() {
    let program = parse("int main() { return (1 - (2 - 3)) * -(-(4)) + (5 * getint(1, 9)); }").unwrap();
    assert_eq!(program.to_string(), "int main() {\n  return (1 - (2 - 3)) * -(-4) + 5 * getint();\n}\n");
}

#[test]
fn globals_must_leave_room_for_the_code() {
    let case = |words: usize| {
        Case::new(parse(&format!("int a[{words}]; int main() {{ return a[1]; }}")).unwrap(), 1, 100).map(drop)
    };
    assert_eq!(case(534_000_000), Ok(()));
    assert_eq!(case(536_800_000), Err("refused: its globals are too large to link".to_owned()));
}
