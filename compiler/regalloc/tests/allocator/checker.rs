//! The checker refuses an allocation that was made for slightly different code.

use crate::builder::{Builder, machine, standard_clobbers};
use sysyc_regalloc::{Class, Clobbers, Kind, Options, RegSet, Role, check};

fn assert_refused(allocated: Builder, checked: Builder, complaint: &str) {
    let allocation = allocated.allocate(&machine(), &Options::default());
    let problem = check(&checked.code, &allocation).unwrap_err();
    assert!(problem.contains(complaint), "{problem}");
}

fn kept_across(class: Class, clobbers: Clobbers) -> Builder {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let kept = code.compute(class, &[]);
    code.call(clobbers, Class::Int, &[]);
    code.consume(&[kept]);
    code
}

#[test]
fn a_clobbered_value() {
    let [light, standard] = [Clobbers::default(), standard_clobbers()].map(|it| kept_across(Class::Int, it));
    assert_refused(light, standard, "instruction 2");
}

#[test]
fn a_vector_in_a_partly_clobbered_register() {
    let lenient = Clobbers { partly: RegSet::EMPTY, ..standard_clobbers() };
    assert_refused(kept_across(Class::Vector, lenient), kept_across(Class::Vector, standard_clobbers()), "reads");
}

#[test]
fn an_early_result_on_top_of_a_use() {
    let [plain, early] = [Role::Def, Role::EarlyDef].map(|role| {
        let mut code = Builder::default();
        code.block(1.0, &[]);
        let (input, result) = (code.int(&[]), code.vreg(Class::Int));
        code.push(Kind::Plain, [(input, Role::Use), (result, role)]);
        code.consume(&[result]);
        code
    });
    assert_refused(plain, early, "may not write");
}

#[test]
fn a_value_that_is_only_wrong_on_the_second_turn_of_a_loop() {
    let [harmless, harmful] = [Clobbers::default(), standard_clobbers()].map(|clobbers| {
        let mut code = Builder::default();
        code.block(1.0, &[1]);
        let invariant = code.int(&[]);
        code.consume(&[]);
        code.block(10.0, &[2, 3]);
        code.consume(&[invariant]);
        code.block(9.0, &[1]);
        code.push(Kind::Call(clobbers), []);
        code.consume(&[]);
        code.block(1.0, &[]);
        code.consume(&[]);
        code
    });
    assert_refused(harmless, harmful, "in block 1");
}
