//! Each step of the allocator removes something that is there without it.

use crate::builder::{Builder, machine, standard_clobbers};
use sysyc_regalloc::{Allocation, Class, Clobbers, Edit, Options, Reg, RegSet, Registers, Role, Step, Strategy, VReg};

/// The allocations with and without `step`.
fn compare(builder: &Builder, registers: &Registers, step: Step) -> [Allocation; 2] {
    [None, Some(step)]
        .map(|without| builder.allocate(registers, &Options { without: Vec::from_iter(without), ..Options::default() }))
}

/// Straight-line code that keeps exactly four values live, replacing them in an irregular order.
fn four_live_values(seed: usize) -> Builder {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let mut live: Vec<VReg> = (0..4).map(|_| code.int(&[])).collect();
    for step in 0..30 {
        let mix = (step * step * 7 + step * seed + seed) / 3;
        code.consume(&[live[mix / 4 % 4]]);
        live[mix % 4] = code.int(&[live[mix % 4]]);
    }
    live.iter().for_each(|&value| code.consume(&[value]));
    code
}

#[test]
fn a_chordal_graph_is_colored_without_repair() {
    let registers = Registers { preserved: RegSet::EMPTY, ..machine() }.cut_to(4);
    for seed in 0..20 {
        let statistics = four_live_values(seed).allocate(&registers, &Options::default()).statistics;
        assert!(statistics.perfect && statistics.own.evictions + statistics.own.splits == 0);
        assert_eq!((statistics.spills, statistics.moves, statistics.rents), (0, 0, 0));
    }
}

#[test]
fn leases_remove_reloads_within_a_block_and_across_an_edge() {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let cold = code.int(&[]);
    let hot: Vec<VReg> = (0..4).map(|_| code.int(&[])).collect();
    (0..9).for_each(|_| code.consume(&hot));
    code.consume(&[cold]);
    code.consume(&[cold]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.consume(&[cold]);

    // This strategy gives a spilled value a home for one instruction at a time.
    let [with, without] = [None, Some(Step::Leases)].map(|without| {
        code.allocate(
            &machine().cut_to(4),
            &Options { strategy: Strategy::Irc, without: Vec::from_iter(without), ..Options::default() },
        )
    });
    assert!(!with.statistics.perfect);
    assert_eq!((with.statistics.spills, with.statistics.reloads), (1, 1));
    assert_eq!(without.statistics.reloads, 3);
}

/// A value that lives across a call, which runs `frequency` times.
fn across_a_call(frequency: f64, clobbers: Clobbers) -> Builder {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    code.call(standard_clobbers(), Class::Int, &[]);
    let kept = code.int(&[]);
    code.consume(&[]);
    code.block(1.0, &[2, 3]);
    code.consume(&[kept]);
    code.block(frequency, &[4]);
    code.call(clobbers, Class::Int, &[]);
    code.consume(&[]);
    code.block(1.0 - frequency, &[4]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.consume(&[kept]);
    code
}

#[test]
fn call_context_gives_up_a_register_that_is_saved_for_a_cold_call() {
    let [with, without] = compare(&across_a_call(0.02, standard_clobbers()), &machine(), Step::CallContext);
    assert_eq!((with.statistics.saved, without.statistics.saved), (0, 1));

    let [hot, _] = compare(&across_a_call(0.98, standard_clobbers()), &machine(), Step::CallContext);
    assert_eq!((hot.statistics.saved, hot.statistics.spills), (1, 0));
}

#[test]
fn a_value_stays_in_a_register_that_the_callee_leaves_alone() {
    let light = Clobbers { whole: (0..3).map(Reg).collect(), partly: RegSet::EMPTY };
    let statistics = across_a_call(0.98, light).allocate(&machine(), &Options::default()).statistics;
    assert_eq!((statistics.saved, statistics.spills, statistics.moves), (0, 0, 0));
}

#[test]
fn merging_removes_virtual_physical_moves() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let early = code.int(&[]);
    let result = code.int(&[]);
    code.consume(&[early]);
    code.ret(result);

    let run = |without| {
        let options =
            Options { strategy: Strategy::LinearScan, without: Vec::from_iter(without), ..Options::default() };
        code.allocate(&machine(), &options).statistics.moves
    };
    assert_eq!((run(None), run(Some(Step::Merge))), (0, 1));
}

/// A constant is never joined with the result that is tied to it, so only their colours can agree.
#[test]
fn merging_removes_virtual_virtual_moves() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let start = code.constant(Class::Int, 2);
    let first = code.int(&[]);
    let sum = code.vreg(Class::Int);
    code.push(sysyc_regalloc::Kind::Plain, [(start, Role::Use), (sum, Role::TiedDef(0))]);
    let second = code.int(&[]);
    code.call(standard_clobbers(), Class::Int, &[first, second, sum]);
    code.consume(&[]);
    let chained = |without| {
        let options =
            Options { strategy: Strategy::LinearScan, without: Vec::from_iter(without), ..Options::default() };
        code.allocate(&machine(), &options).statistics.moves
    };
    assert_eq!(chained(None), 0);
    assert!(chained(Some(Step::Merge)) > 0);
}

#[test]
fn merging_removes_moves_after_coloring_too() {
    let moves = |without| -> usize {
        let options = Options { without: Vec::from_iter(without), ..Options::default() };
        (0..20).map(|seed| crate::random::generate([seed; 32]).allocate(&machine(), &options).statistics.moves).sum()
    };
    assert!(moves(None) < moves(Some(Step::Merge)));
}

/// Two loops in a row, each of which uses its own three of six values.
#[test]
fn splitting_keeps_reloads_out_of_both_loops() {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let values: Vec<VReg> = (0..6).map(|_| code.int(&[])).collect();
    code.consume(&[]);
    for (header, used) in [(1, &values[..3]), (4, &values[3..])] {
        code.block(100.0, &[header + 1, header + 2]);
        let mixed = code.int(used);
        code.consume(&[mixed]);
        code.block(99.0, &[header]);
        code.consume(&[]);
        code.block(1.0, &[header + 3]);
        code.consume(&[]);
    }
    code.block(1.0, &[]);
    values.iter().for_each(|&value| code.consume(&[value]));

    let in_loops = |allocation: &Allocation| [1, 2, 4, 5].map(|block| code.edits_in(allocation, block)).concat();
    let [with, without] = compare(&code, &machine().cut_to(4), Step::Split);
    assert_eq!(in_loops(&with), []);
    assert!(in_loops(&without).iter().any(|edit| matches!(edit, Edit::Load { .. })));
}

/// `if (n < 2) return n; return f(n - 1) + f(n - 2);`
#[test]
fn splitting_keeps_preserved_registers_off_an_early_exit() {
    let mut code = Builder::default();
    code.block(1.0, &[1, 2]);
    let n = code.parameters(&[Class::Int])[0];
    let result = code.vreg(Class::Int);
    code.consume(&[n]);
    code.block(0.5, &[3]);
    code.copy([(result, n)]);
    code.consume(&[]);
    code.block(0.5, &[3]);
    let halves = [(); 2].map(|()| {
        let smaller = code.int(&[n]);
        code.call(standard_clobbers(), Class::Int, &[smaller])
    });
    let sum = code.int(&halves);
    code.copy([(result, sum)]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.ret(result);

    let on_early_exit = |allocation: &Allocation| [0, 1, 3].map(|block| code.edits_in(allocation, block)).concat();
    let [with, without] = compare(&code, &machine(), Step::Split);
    assert_eq!((on_early_exit(&with), with.statistics.spills), (vec![], 0));
    assert_ne!((on_early_exit(&without), without.statistics.spills), (vec![], 0));
}

#[test]
fn temporaries_spread_out_only_for_an_in_order_core() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    for _ in 0..4 {
        let loaded = code.int(&[]);
        code.consume(&[loaded]);
    }
    let used = |reuse_distance| code.allocate(&Registers { reuse_distance, ..machine() }, &Options::default()).written;
    assert_eq!((used(0).len(), used(8).len()), (1, 4));
}

/// `while (b) { t = a % b; a = b; b = t; }`
#[test]
fn a_rotation_through_a_loop_is_not_made_a_swap() {
    let mut code = Builder::default();
    code.block(1.0, &[1]);
    let (a, b) = (code.int(&[]), code.int(&[]));
    code.consume(&[]);
    code.block(10.0, &[2, 3]);
    let remainder = code.int(&[a, b]);
    code.consume(&[remainder]);
    code.block(9.0, &[1]);
    code.copy([(a, b), (b, remainder)]);
    code.consume(&[]);
    code.block(1.0, &[]);
    code.consume(&[b]);
    for strategy in Strategy::ALL {
        assert_eq!(code.allocate(&machine(), &Options { strategy, ..Options::default() }).statistics.moves, 2);
    }
}

#[test]
fn a_parameter_that_moved_to_its_home_is_not_moved_back() {
    let mut code = Builder::default();
    code.block(1.0, &[]);
    let parameter = code.parameters(&[Class::Int])[0];
    for _ in 0..2 {
        code.call(standard_clobbers(), Class::Int, &[parameter]);
    }
    code.ret(parameter);
    // One to its home, one for the second call, and one to return it.
    assert_eq!(code.allocate(&machine(), &Options::default()).statistics.moves, 3);
}
