use sysyc_fuzz::case::Case;
use sysyc_fuzz::generate::{families, generate};
use sysyc_fuzz::shrink::shrink;

use crate::case;

#[test]
fn a_generated_program_shrinks_to_what_its_fault_needs() {
    let has_remainder = |case: &Case| case.program.to_string().contains(" % ");
    let families = families();
    for large in (0..).map(|seed| generate(&families, seed).unwrap().0).filter(has_remainder).take(5) {
        let small = shrink(large, 2000, &mut |case| has_remainder(case));
        assert!(has_remainder(&small) && small.program.to_string().lines().count() <= 16, "{}", small.program);
    }
}

#[test]
fn what_keeps_a_program_defined_stays() {
    let large = case("int main() { int a[4], unused = 7; a[2] = 5; a[3] = 6; putint(a[2] * 3); return 0; }").unwrap();
    let small = shrink(large, 2000, &mut |case| case.program.to_string().contains("putint(a[2]"));
    assert_eq!(small.program.to_string(), "int main() {\n  int a[4];\n  a[2] = 5;\n  putint(a[2]);\n  return 0;\n}\n");
}

#[test]
fn the_number_of_tests_is_limited() {
    let mut tests = 0;
    shrink(generate(&families(), 1).unwrap().0, 7, &mut |_| {
        tests += 1;
        false
    });
    assert_eq!(tests, 7);
}
