//! Functions past the budgets, which take the cheaper paths.

use crate::builder::{Builder, machine, standard_clobbers};
use sysyc_regalloc::{Class, Options, Strategy, VReg, allocate};

#[test]
fn thousands_of_stack_parameters_are_loaded_at_their_uses_by_linear_scan() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let parameters: Vec<VReg> = (0..7000).map(|_| code.constant(Class::Int, 2)).collect();
    for _ in 0..2 {
        parameters.iter().for_each(|&parameter| code.consume(&[parameter]));
    }
    code.call(standard_clobbers(), Class::Int, &[]);
    code.consume(&[]);
    let statistics = code.allocate(&machine(), &Options::default()).statistics;
    assert_eq!((statistics.strategy, statistics.spills), (Strategy::LinearScan, 0));
}

#[test]
fn hundreds_of_values_rotate_through_a_loop() {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let values: Vec<VReg> = (0..600).map(|_| code.compute(Class::Float, &[])).collect();
    code.consume(&[]);
    code.block(10.0, &[2, 3]);
    code.consume(&values[..2]);
    code.block(9.0, &[1]);
    code.copy((0..600).map(|index| (values[index], values[(index + 1) % 600])));
    code.consume(&[]);
    code.block(1.0, &[]);
    code.consume(&[]);
    for strategy in Strategy::ALL {
        let allocation = code.allocate(&machine(), &Options { strategy, ..Options::default() });
        assert!((580..=602).contains(&allocation.slots.len()));
        assert!(!allocation.slots.contains(&Class::Vector), "the machine may have no vectors");
    }
}

/// Past the liveness budget, values live in slots of their own. The checker would take quadratic
/// time on the whole of this, so the test only counts.
#[test]
fn thousands_of_values_cross_thousands_of_blocks() {
    const COUNT: usize = 2500;
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let values: Vec<VReg> = (0..COUNT).map(|_| code.int(&[])).collect();
    for block in 1..COUNT {
        code.consume(&[]);
        code.block(1.0, &[block + 1]);
    }
    code.consume(&[]);
    code.block(1.0, &[]);
    values.iter().for_each(|&value| code.consume(&[value]));
    let statistics = allocate(&code.code, &machine(), &Options::default()).statistics;
    assert_eq!(statistics.spills, statistics.reloads);
    assert!((COUNT - 16..=COUNT).contains(&statistics.spills));
}
