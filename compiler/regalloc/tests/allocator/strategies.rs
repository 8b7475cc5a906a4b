//! Each step of each strategy, on a function that comes out worse without it.

use crate::builder::{Builder, machine};
use crate::random::generate;
use crate::sketch::sketch;
use sysyc_regalloc::{Allocation, Edit, Options, Reg, RegSet, Registers, Step, Strategy, StrategyFigures};

struct Outcome {
    /// What the strategy achieved before the shared clean-up.
    own: StrategyFigures,
    /// The loads and stores in each block.
    accesses: Vec<usize>,
}

fn outcome(code: &Builder, blocks: usize, allocation: &Allocation) -> Outcome {
    let is_access = |edit: &&Edit| matches!(edit, Edit::Load { .. } | Edit::Store { .. });
    let accesses = (0..blocks).map(|block| code.edits_in(allocation, block).iter().filter(is_access).count()).collect();
    Outcome { own: allocation.statistics.own, accesses }
}

/// These make up for much of what any other step does, and so would hide its effect.
const REMEDIES: [Step; 2] = [Step::MakeRoom, Step::LastChance];

/// The outcomes with and without `step`, on a machine with `count` registers.
fn compare(strategy: Strategy, step: Step, count: u8, text: &str) -> [Outcome; 2] {
    let registers = Registers { int: (0..count).map(Reg).collect(), preserved: RegSet::EMPTY, ..machine() };
    let code = sketch(text);
    [None, Some(step)].map(|left_out| {
        let without = REMEDIES.into_iter().filter(|&remedy| remedy != step).chain(left_out).collect();
        let allocation = code.allocate(&registers, &Options { strategy, without, ..Options::default() });
        outcome(&code, text.trim().lines().count(), &allocation)
    })
}

/// The step lowers the cost of the strategy's own result, and spares loads or stores in the end.
#[track_caller]
fn assert_spares_accesses(strategy: Strategy, step: Step, count: u8, text: &str) {
    let [with, without] = compare(strategy, step, count, text);
    assert!(with.own.cost < without.own.cost, "{:?} against {:?}", with.own, without.own);
    let [with, without] = [with, without].map(|outcome| outcome.accesses.iter().sum::<usize>());
    assert!(with < without, "{with} accesses against {without}");
}

/// `a` and `b` wait through a loop that needs both registers, and then have a loop of their own.
const TWO_LOOPS: &str = "
    1 -> 1: a b =
    100 -> 2 3: x y =; = x y
    99 -> 1:
    1 -> 4:
    100 -> 5 6: = a b
    99 -> 4:
    1:";

mod color {
    use super::*;

    #[test]
    fn simplification_leaves_the_easy_ranges_for_last() {
        let text = "1 -> 1: a b =; c = a b; b <- a; b <- a; = c
                    100 -> 2 3:
                    99 -> 1:
                    1: = b; d = a b; e = a; = d; = e";
        assert_spares_accesses(Strategy::Color, Step::Simplify, 2, text);
    }

    /// Kempe's rule cannot open a ring of six. By cost, `a` and `d` go first and take one colour, which no colouring has.
    #[test]
    fn cardinality_order_colors_a_ring() {
        let text = "1 -> 1: a =
                    10 -> 2 3: b =; = a; = a; = a; c =; = b; d =; = c; e =; = d; = d; = d; f =; = e; a =; = f
                    9 -> 1:
                    1:";
        let [with, without] = compare(Strategy::Color, Step::PerfectColoring, 2, text);
        assert_eq!((with.own.cost, with.own.evictions), (0, 0));
        assert!(without.own.homeless + without.own.evictions > 0);
    }

    #[test]
    fn repair_splits_a_loser() {
        let text = "1 -> 1: a b c =; d = a c; = d
                    1: = b c; e = b c; = e";
        assert_spares_accesses(Strategy::Color, Step::Repair, 2, text);
    }

    #[test]
    fn the_second_try_is_kept_where_it_is_cheaper() {
        let text = "1 -> 1: a b c =; = b; = c; = a
                    100 -> 2 3:
                    99 -> 1:
                    1: d =; e = a; f = b e; = d; = f";
        assert_spares_accesses(Strategy::Color, Step::SecondTry, 2, text);
    }
}

mod irc {
    use super::*;

    #[test]
    fn simplification_finds_an_order_that_spills_less() {
        let text = "1: a b =; = a; c =; = c; = a; = a c; d = b c; = d";
        assert_spares_accesses(Strategy::Irc, Step::Simplify, 2, text);
    }

    #[test]
    fn briggs_coalesces_the_copies_of_a_phi() {
        let text = "1 -> 1 2:
                    0.5 -> 3: a =; b =; = a; c <- b
                    0.5 -> 3: d =; e =; = e; c <- d
                    1: = c";
        let [with, without] = compare(Strategy::Irc, Step::Briggs, 2, text);
        assert_eq!((with.own.coalesced, with.own.frozen, with.own.unmerged), (2, 0, 0));
        assert_eq!((without.own.coalesced, without.own.frozen), (0, 2));
    }

    /// The graph is the path a - b - c - d. Joining its ends, as the other strategies do, makes a triangle.
    #[test]
    fn briggs_refuses_a_copy_that_would_cause_a_spill() {
        let text = "1 -> 1: b =
                    10 -> 2 3: a =; = b; d <- a; c =; = d; b =; = c
                    9 -> 1:
                    1:";
        let [careful, _] = compare(Strategy::Irc, Step::Briggs, 2, text);
        assert_eq!((careful.own.homeless, careful.own.coalesced, careful.own.frozen), (0, 0, 1));
        let [_, aggressive] = compare(Strategy::Color, Step::Split, 2, text);
        assert!(aggressive.own.homeless > 0);
    }

    #[test]
    fn george_coalesces_a_result_with_its_register() {
        let [with, without] = compare(Strategy::Irc, Step::George, 2, "1: a b =; = a b; c = b; = a; return c");
        assert_eq!((with.own.coalesced, with.own.frozen), (1, 0));
        assert_eq!((without.own.coalesced, without.own.frozen), (0, 1));
    }

    #[test]
    fn both_tests_leave_fewer_moves_than_biased_coloring_alone() {
        let unmerged = |without| -> usize {
            let options = Options { strategy: Strategy::Irc, without, ..Options::default() };
            (0..20).map(|seed| generate([seed; 32]).allocate(&machine(), &options).statistics.own.unmerged).sum()
        };
        let with = unmerged(vec![]);
        assert!(with < unmerged(vec![Step::Briggs]));
        assert!(with < unmerged(vec![Step::George]));
    }

    #[test]
    fn freezing_gives_up_a_move_rather_than_spill() {
        let [with, without] = compare(Strategy::Irc, Step::Freeze, 2, "1: a b c =; d = a c; = c d; b <- d; e = b; = e");
        assert_eq!((with.own.frozen, with.own.homeless, without.own.homeless), (1, 0, 1));
    }

    /// Each node of the square a - b - c - d - a has two neighbours, and yet two colours do.
    #[test]
    fn optimism_colors_a_square() {
        let text = "1 -> 1: a =
                    10 -> 2 3: b =; = a; c =; = b; d =; = c; a =; = d
                    9 -> 1:
                    1:";
        let [with, without] = compare(Strategy::Irc, Step::Optimism, 2, text);
        assert_eq!((with.own.homeless, without.own.homeless), (0, 1));
    }

    #[test]
    fn another_round_finds_registers_for_the_spill_code() {
        let [with, without] = compare(Strategy::Irc, Step::Repeat, 2, TWO_LOOPS);
        assert_eq!((with.own.rounds, with.accesses[4]), (2, 0));
        assert_eq!((without.own.rounds, without.accesses[4]), (1, 2));
    }
}

mod linear_scan {
    use super::*;

    #[test]
    fn an_inactive_range_lends_its_register() {
        let text = "1 -> 1 2: a =
                    0.5: x y =; = x y
                    0.5: = a";
        let [with, without] = compare(Strategy::LinearScan, Step::Holes, 2, text);
        assert_eq!((with.own.homeless, with.own.evictions), (0, 0));
        assert!(without.own.homeless > 0);
    }

    /// `x` has the register of `a` in the first arm, though `a` wants it back in the second.
    #[test]
    fn a_range_takes_a_register_for_as_long_as_it_is_free() {
        let text = "1 -> 1 2: a b =; = a b; = a b; = a b; = a b
                    0.5 -> 3: x =; = x
                    0.5 -> 3: x =; = a b; = a b; = a b; = a b
                    1: = b; = b; = b; = x";
        let [with, without] = compare(Strategy::LinearScan, Step::PartialFit, 2, text);
        assert_eq!((with.own.homeless, without.own.homeless), (1, 3));
    }

    #[test]
    fn the_temporaries_of_a_loop_evict_what_only_passes_through() {
        let [with, without] = compare(Strategy::LinearScan, Step::Evict, 2, TWO_LOOPS);
        assert_eq!(with.own.evictions, 2);
        assert!(10 * with.own.cost < without.own.cost);
    }

    #[test]
    fn an_evicted_range_comes_back_for_its_next_use() {
        let [with, without] = compare(Strategy::LinearScan, Step::Requeue, 2, TWO_LOOPS);
        assert_eq!((with.accesses[4], without.accesses[4]), (0, 2));
    }

    #[test]
    fn a_cut_moves_out_of_a_loop() {
        let text = "1 -> 1: a b c =; c <- b
                    100 -> 2 3: d e =; = d; = e
                    99 -> 1:
                    1: = a c";
        assert_spares_accesses(Strategy::LinearScan, Step::CutOutsideLoops, 3, text);
    }
}

mod greedy {
    use super::*;

    #[test]
    fn long_ranges_choose_first() {
        let text = "1 -> 1 2: a b =; c = b; = a; = c
                    0.9 -> 3: = a b; a <- b
                    0.1 -> 3: = a; d = b; = b; = d
                    1:";
        assert_spares_accesses(Strategy::Greedy, Step::Priority, 2, text);
    }

    #[test]
    fn the_temporaries_of_a_loop_evict_what_only_passes_through() {
        let [with, without] = compare(Strategy::Greedy, Step::Evict, 2, TWO_LOOPS);
        assert_eq!(with.own.evictions, 2);
        assert!(10 * with.own.cost < without.own.cost);
    }

    #[test]
    fn an_evicted_range_gets_another_turn() {
        let [with, without] = compare(Strategy::Greedy, Step::Requeue, 2, TWO_LOOPS);
        assert_eq!((with.accesses[4], without.accesses[4]), (0, 2));
    }

    #[test]
    fn a_range_waits_for_the_others_before_it_is_split() {
        let text = "1: a =; b = a; c =; d = a c; a <- c; e =; = b; = d; = e; return a";
        assert_spares_accesses(Strategy::Greedy, Step::Wait, 3, text);
    }

    #[test]
    fn a_busy_value_makes_room_in_a_rare_block_where_it_is_idle() {
        let text = "1 -> 1: a b =
                    100 -> 2 3: = a b; = a b
                    5 -> 4: x =; = x; = x; y =; = y; = y
                    95 -> 4:
                    100 -> 5 6: = a b
                    99 -> 1:
                    1:";
        let [with, without] = compare(Strategy::Greedy, Step::MakeRoom, 2, text);
        assert_eq!((with.own.splits, with.own.homeless, with.accesses[1]), (1, 1, 0));
        assert!(2 * with.own.cost < without.own.cost, "{:?} against {:?}", with.own, without.own);
    }

    #[test]
    fn the_last_chance_lowers_the_cost_and_never_raises_it() {
        let costs = |seed| {
            [vec![], vec![Step::LastChance]].map(|without| {
                let options = Options { strategy: Strategy::Greedy, without, ..Options::default() };
                generate([seed; 32]).allocate(&machine(), &options).statistics.own.cost
            })
        };
        let costs: Vec<_> = (0..20).map(costs).collect();
        assert!(costs.iter().all(|[with, without]| with <= without), "{costs:?}");
        assert!(costs.iter().any(|[with, without]| with < without), "{costs:?}");
    }

    #[test]
    fn each_loop_gets_the_registers_for_its_own_values() {
        let text = "1 -> 1: a b c d =
                    100 -> 2 3: = a b
                    99 -> 1:
                    1 -> 4:
                    100 -> 5 6: = c d
                    99 -> 4:
                    1: = a b; = c d";
        let [with, without] = compare(Strategy::Greedy, Step::LoopSplit, 2, text);
        assert_eq!([with.accesses[1], with.accesses[4]], [0, 0]);
        assert_eq!([without.accesses[1], without.accesses[4]], [1, 1]);
    }

    #[test]
    fn a_range_gives_up_its_register_only_in_the_crowded_arm() {
        let text = "1 -> 1: a =
                    100 -> 2 3: = a
                    40 -> 4: x y =; = x y
                    60 -> 4:
                    100 -> 5 6: = a
                    99 -> 1:
                    1:";
        let [with, without] = compare(Strategy::Greedy, Step::RegionSplit, 2, text);
        assert_eq!(with.accesses, [1, 0, 1, 0, 0, 0, 0]);
        assert!(4 * with.own.cost < without.own.cost);
    }

    #[test]
    fn the_occurrences_in_one_block_get_a_piece_of_their_own() {
        let text = "1 -> 1: a b c =; = a b; = a b; d = a; = d
                    1: = a";
        assert_spares_accesses(Strategy::Greedy, Step::BlockSplit, 2, text);
    }

    #[test]
    fn a_range_gives_up_its_register_only_in_its_widest_gap() {
        let text = "1: a =; = a; = a; x y =; = x y; = x y; = x y; = x y; = a; = a";
        let [with, without] = compare(Strategy::Greedy, Step::LocalSplit, 2, text);
        assert_eq!((with.own.splits, with.accesses[0]), (1, 2));
        assert!(2 * with.own.cost < without.own.cost);
    }
}
