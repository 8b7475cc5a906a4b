use proptest::prelude::*;
use sysyc_ir::{Block, Cond, Frequencies, Function, Op, Type};

const BLOCKS: u32 = 9;

fn function_of(edges: &[(u32, u32)]) -> Function {
    let mut f = Function::new("f", &[Type::I1], Type::Void);
    (1..BLOCKS).for_each(|_| _ = f.add_block());
    for (from, &(x, y)) in (0..).zip(edges) {
        f.set_branch(Block(from), f.params()[0], Block(x), Block(y));
    }
    f
}

fn reaches(f: &Function, from: Block, to: Block, avoiding: Option<Block>) -> bool {
    let (mut seen, mut work) = (Vec::new(), vec![from]);
    while let Some(block) = work.pop() {
        if Some(block) != avoiding && !seen.contains(&block) {
            seen.push(block);
            work.extend(f.succs(block));
        }
    }
    seen.contains(&to)
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn dominators_and_loops_meet_their_definitions(edges in prop::collection::vec((1..BLOCKS, 1..BLOCKS), BLOCKS as usize)) {
        let f = function_of(&edges);
        let (dominators, loops) = (f.dominators(), f.loops());
        let reachable: Vec<Block> = f.blocks().filter(|&block| reaches(&f, f.entry(), block, None)).collect();
        for &above in &reachable {
            let latches: Vec<Block> = f.preds(above).iter().copied().filter(|&pred| dominators.dominates(above, pred)).collect();
            prop_assert_eq!(loops.headed_by(above).is_some(), !latches.is_empty());
            for &block in &reachable {
                prop_assert_eq!(dominators.dominates(above, block), !reaches(&f, f.entry(), block, Some(above)));
                let is_inside = block == above || latches.iter().any(|&latch| reaches(&f, block, latch, Some(above)));
                prop_assert!(loops.headed_by(above).is_none_or(|id| loops.contains(id, block) == is_inside));
            }
        }
    }
}

#[test]
fn the_more_bits_have_to_match_the_rarer_is_an_equality() {
    for (mask, cond, odds) in
        [(1, Cond::Eq, 0.35), (7, Cond::Eq, 0.125), (7, Cond::Ne, 0.875), (-2, Cond::Eq, 1.0 / 64.0)]
    {
        let mut f = Function::new("f", &[Type::I32], Type::Void);
        let (entry, taken, other) = (f.entry(), f.add_block(), f.add_block());
        let (x, mask, zero) = (f.params()[0], f.int(mask), f.int(0));
        let bits = f.append(entry, Op::And, Type::I32, &[x, mask]);
        let test = f.append(entry, Op::Cmp(cond), Type::I1, &[bits, zero]);
        f.set_branch(entry, test, taken, other);
        assert_eq!(Frequencies::new(&f).block(taken), odds);
    }
}
