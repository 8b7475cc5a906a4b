//! What the spiller stores, where, and what it does instead.

use crate::builder::{Builder, machine, standard_clobbers};
use sysyc_regalloc::{Class, Edit, Options, RegSet, Registers, Strategy};

/// No register survives a call.
fn without_preserved() -> Registers {
    let mut registers = machine();
    registers.int.truncate(10);
    registers.float.truncate(10);
    Registers { preserved: RegSet::EMPTY, ..registers }
}

#[test]
fn a_clean_value_is_not_stored_again() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let kept = code.int(&[]);
    for _ in 0..3 {
        code.call(standard_clobbers(), Class::Int, &[]);
        code.consume(&[kept]);
    }
    let statistics = code.allocate(&without_preserved(), &Options::default()).statistics;
    assert_eq!((statistics.spills, statistics.reloads), (1, 3));
}

#[test]
fn a_constant_is_rematerialized_and_never_stored() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let constant = code.constant(Class::Int, 2);
    code.consume(&[constant]);
    code.call(standard_clobbers(), Class::Int, &[]);
    code.consume(&[constant]);
    let allocation = code.allocate(&without_preserved(), &Options::default());
    assert!(allocation.statistics.remats > 0);
    assert_eq!(allocation.slots, []);
}

#[test]
fn values_that_never_meet_share_a_slot() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    for class in [Class::Int, Class::Vector, Class::Int, Class::Vector] {
        let kept = code.compute(class, &[]);
        code.call(standard_clobbers(), Class::Int, &[]);
        code.consume(&[kept]);
    }
    let allocation = code.allocate(&without_preserved(), &Options::default());
    assert_eq!((allocation.statistics.spills, allocation.slots), (4, vec![Class::Int, Class::Vector]));
}

#[test]
fn a_partly_clobbered_register_keeps_a_float_but_not_a_vector() {
    for (class, spills) in [(Class::Float, 0), (Class::Vector, 1)] {
        let mut code = Builder::default();
        code.block(1.0, &[]);
        let kept = code.compute(class, &[]);
        code.call(standard_clobbers(), Class::Int, &[]);
        code.consume(&[kept]);
        assert_eq!(code.allocate(&machine(), &Options::default()).statistics.spills, spills, "{class:?}");
    }
}

#[test]
fn a_loop_that_calls_stores_its_invariant_beforehand_and_copies_nothing() {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let (invariant, start, counter) = (code.int(&[]), code.int(&[]), code.vreg(Class::Int));
    code.copy([(counter, start)]);
    code.consume(&[]);
    code.block(100.0, &[2, 3]);
    let next = code.call(standard_clobbers(), Class::Int, &[counter]);
    code.consume(&[next, invariant]);
    code.block(99.0, &[1]);
    code.copy([(counter, next)]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.ret(next);

    for strategy in Strategy::ALL {
        let allocation = code.allocate(&without_preserved(), &Options { strategy, ..Options::default() });
        let in_loop = [1, 2].map(|block| code.edits_in(&allocation, block)).concat();
        assert!(matches!(in_loop[..], [Edit::Load { .. }]), "{strategy:?}: {in_loop:?}");
    }
}

#[test]
fn the_graph_shows_homes_and_interferences() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let parameters = code.parameters(&[Class::Int, Class::Int]);
    code.consume(&parameters);
    let allocation = code.allocate(&machine(), &Options { graph: true, ..Options::default() });
    let dot = allocation.graph.unwrap().to_dot("f", |reg| format!("r{}", reg.0));
    for line in ["graph \"f\" {", "label=\"%0\\nr0\"", "label=\"%1\\nr1\"", "n0 -- n1;"] {
        assert!(dot.contains(line), "{dot}");
    }
}

#[test]
fn a_path_that_keeps_its_register_does_not_pay_for_one_that_loses_it() {
    let mut code = Builder::default();
    code.block(1.0, &[1, 2]);
    let kept = code.int(&[]);
    code.consume(&[kept]);
    code.block(0.8, &[3]);
    code.call(standard_clobbers(), Class::Int, &[]);
    code.consume(&[]);
    code.block(0.2, &[3]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.consume(&[kept]);
    let allocation = code.allocate(&without_preserved(), &Options::default());
    assert_eq!([0, 2, 3].map(|block| code.edits_in(&allocation, block)).concat(), []);
}
