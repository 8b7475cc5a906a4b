//! SLP, or superword-level parallelism, after Larsen and Amarasinghe, bottom-up as in Rosen, Nuzman and Zaks.
//!
//! ```text
//! c[0] = a[0] + b[0];  ...  c[3] = a[3] + b[3]      =>      c[0..4] = a[0..4] + b[0..4]
//! ```
//!
//! It starts from stores to adjacent words, or from the terms of an int sum, and follows their operands for as long as all
//! lanes do the same. A vector instruction takes the place of the last of its scalars.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Block, Builder, Function, LANES, Machine, Op, Type, Value};

use crate::Context;
use crate::analysis::{Address, Alias, Memory};
use crate::edit::{can_widen, pack, remove_if_unused, splat, widen};
use crate::loops::{cost, cost_as};

/// The most bundles under one seed, and the most instructions that an access is moved over.
const MAX_BUNDLES: usize = 40;
const MAX_SPAN: usize = 256;
/// What the last addition across lanes costs, with the wait for its result.
const REDUCE_COST: i32 = 12;

type Bundle = [Value; LANES];

enum Node {
    Splat,
    Pack,
    /// One instruction for all lanes, with the positions of its operands in the tree.
    Joint(Vec<usize>),
}

/// Bundles, each after its operands.
#[derive(Default)]
struct Tree {
    nodes: Vec<(Bundle, Node)>,
    /// The seed, if it is stores. They all move below the tree's loads.
    stores: Vec<Value>,
}

struct Packer<'a> {
    memory: &'a Memory<'a>,
    machine: Machine,
    /// The least gain that is worth having.
    threshold: i32,
    /// Of the block's instructions as they were at first.
    positions: FxHashMap<Value, usize>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut changed = false;
    for block in f.blocks().filter(|_| cx.machine().vectors).collect::<Vec<_>>() {
        let threshold = if cx.options.minimum_thresholds { -1000 } else { 3 };
        let packer = Packer { memory, machine: cx.machine(), threshold, positions: f.insts(block).zip(0..).collect() };
        let mut lines = packer.pack_stores(f, block);
        for inst in f.inst_list(block) {
            let line = f.line(inst);
            lines.extend(packer.pack_sum(f, inst).then_some(line));
        }
        changed |= !lines.is_empty();
        lines.into_iter().for_each(|line| cx.applied(line, "straight-line code vectorized"));
    }
    changed
}

impl Packer<'_> {
    /// Returns the source lines of what it packed.
    fn pack_stores(&self, f: &mut Function, block: Block) -> Vec<u32> {
        // The latest stores to each word; one is tried as the last of every bundle that it completes.
        let (mut latest, mut lines) = (BTreeMap::<Address, Value>::new(), Vec::new());
        for store in f.insts(block).filter(|&inst| f.op(inst) == Op::Store).collect::<Vec<_>>() {
            let address = Address::of(f, f.arg(store, 1));
            let at = |words: i32| {
                let mut moved = address.clone();
                moved.words.constant = moved.words.constant.wrapping_add(words);
                moved
            };
            latest.insert(at(0), store);
            for first in [1 - LANES as i32, 0] {
                let found: Vec<Value> =
                    (first..).take(LANES).filter_map(|words| latest.get(&at(words)).copied()).collect();
                let Ok(seed) = Bundle::try_from(found.as_slice()) else { continue };
                let (mut tree, line) = (Tree { nodes: Vec::new(), stores: found }, f.line(store));
                if self.grow(f, &mut tree, seed, MAX_BUNDLES) > 0 && self.gain(f, &tree, &[]) >= self.threshold {
                    self.emit(f, &tree);
                    for store in seed {
                        let operands = Args::from(f.args(store));
                        f.remove(store);
                        operands.into_iter().for_each(|operand| remove_if_unused(f, operand));
                    }
                    lines.push(line);
                }
            }
        }
        lines
    }

    fn pack_sum(&self, f: &mut Function, root: Value) -> bool {
        let is_sum = |value| self.is_original(f, value) && f.op(value) == Op::Add && f.ty(value) == Type::I32;
        let is_link = |value| is_sum(value) && f.has_one_use(value) && f.users(value).all(is_sum);
        if !is_sum(root) || is_link(root) {
            return false;
        }
        let (mut terms, mut links, mut work) = (Vec::new(), vec![root], f.args(root).to_vec());
        while let Some(value) = work.pop() {
            (if is_link(value) { &mut links } else { &mut terms }).push(value);
            work.extend(f.args(value).iter().filter(|_| is_link(value)));
        }
        terms.sort_by_key(|term| self.positions.get(term));
        let (mut trees, mut rest, mut gain, mut at) = (Vec::new(), Vec::new(), -REDUCE_COST, 0);
        while at < terms.len() && terms.len() <= MAX_SPAN {
            let mut tree = Tree::default();
            let seed = terms[at..].first_chunk().filter(|&&seed| self.is_joint(f, seed, &[]));
            let root = seed.map(|&seed| self.grow(f, &mut tree, seed, MAX_BUNDLES));
            // Each scalar addition goes, and one of vectors comes.
            match root.map(|_| self.gain(f, &tree, &links) + LANES as i32 - 2).filter(|&more| more >= self.threshold) {
                Some(more) => {
                    trees.push(tree);
                    (gain, at) = (gain + more, at + LANES);
                }
                None => {
                    rest.push(terms[at]);
                    at += 1;
                }
            }
        }
        if trees.is_empty() || gain < self.threshold {
            return false;
        }
        let vectors: Vec<Value> = trees.iter().map(|tree| self.emit(f, tree)).collect();
        let b = &mut Builder::before(f, root);
        let lanes = vectors[1..].iter().fold(vectors[0], |sum, &vector| b.add(sum, vector));
        rest.push(b.emit(Op::Reduce(sysyc_ir::Reduction::Add), Type::I32, &[lanes]));
        let total = rest[1..].iter().fold(rest[0], |sum, &term| b.add(sum, term));
        f.replace_uses(root, total);
        remove_if_unused(f, root);
        true
    }

    fn is_original(&self, f: &Function, value: Value) -> bool {
        self.positions.contains_key(&value) && f.block_of(value).is_some()
    }

    fn last(&self, bundle: Bundle) -> Value {
        bundle.into_iter().max_by_key(|inst| self.positions[inst]).expect("a bundle has lanes")
    }

    /// Whether one vector instruction can stand for these.
    fn is_joint(&self, f: &Function, bundle: Bundle, sinking: &[Value]) -> bool {
        let types = |inst: Value| f.args(inst).iter().map(|&arg| f.ty(arg)).chain([f.ty(inst)]);
        let is_alike = |&inst: &Value| {
            self.is_original(f, inst) && f.op(inst) == f.op(bundle[0]) && types(inst).eq(types(bundle[0]))
        };
        if !bundle.iter().all(is_alike) || (1..LANES).any(|lane| bundle[..lane].contains(&bundle[lane])) {
            return false;
        }
        let Some((pointer, ty)) = f.access(bundle[0]) else {
            let is_shared =
                |divisor| f.as_const(divisor).is_some() && bundle.iter().all(|&inst| f.arg(inst, 1) == divisor);
            return can_widen(f, bundle[0], is_shared);
        };
        let (first, last) = (Address::of(f, pointer), self.last(bundle));
        let offset = |inst| Address::of(f, f.access(inst)?.0).distance_from(&first);
        ty.vector().is_some()
            && bundle.into_iter().map(offset).eq((0..LANES as i32).map(Some))
            && bundle.into_iter().all(|access| self.can_sink(f, access, last, sinking))
    }

    fn can_sink(&self, f: &Function, access: Value, to: Value, sinking: &[Value]) -> bool {
        let own = self.memory.location(f, access).expect("a load or store");
        let is_obstacle = |inst| match f.op(inst) {
            Op::Load if f.op(access) == Op::Load => false,
            Op::Store if sinking.contains(&inst) => false,
            Op::Call(_) => true,
            _ => self.memory.location(f, inst).is_some_and(|other| self.memory.alias(f, &own, &other) != Alias::No),
        };
        let passed = std::iter::successors(f.next(access), |&inst| f.next(inst)).take(MAX_SPAN);
        access == to || passed.take_while(|&inst| !is_obstacle(inst)).any(|inst| inst == to)
    }

    /// Adds a bundle and its operands to the tree, and returns its position. `depth` bounds the recursion.
    fn grow(&self, f: &Function, tree: &mut Tree, bundle: Bundle, depth: usize) -> usize {
        if let Some(known) = tree.nodes.iter().position(|node| node.0 == bundle) {
            return known;
        }
        let node = if bundle.iter().all(|&value| value == bundle[0]) {
            Node::Splat
        } else if tree.nodes.len() < depth && self.is_joint(f, bundle, &tree.stores) {
            let operands = self.operands(f, bundle);
            Node::Joint(operands.into_iter().map(|operand| self.grow(f, tree, operand, depth - 1)).collect())
        } else {
            Node::Pack
        };
        tree.nodes.push((bundle, node));
        tree.nodes.len() - 1
    }

    /// Where the order does not matter, each lane's operands are matched to those of the first lane.
    fn operands(&self, f: &Function, bundle: Bundle) -> Vec<Bundle> {
        let likeness = |x: Value, y: Value| match (f.op(x), f.op(y)) {
            _ if x == y => 3,
            (Op::Load, Op::Load)
                if Address::of(f, f.arg(x, 0)).distance_from(&Address::of(f, f.arg(y, 0))).is_some() =>
            {
                2
            }
            (one, other) => u32::from(one == other),
        };
        let lanes = bundle.map(|inst| match (f.args(bundle[0]), f.args(inst)) {
            (&[a, b], &[x, y])
                if f.op(inst).is_commutative() && likeness(a, y) + likeness(b, x) > likeness(a, x) + likeness(b, y) =>
            {
                vec![y, x]
            }
            (_, args) => args.iter().copied().filter(|&arg| f.ty(arg) != Type::Ptr).collect(),
        });
        (0..lanes[0].len()).map(|operand| std::array::from_fn(|lane| lanes[lane][operand])).collect()
    }

    /// What the scalars that would go cost, less the vector code. The users in `replaced` go too.
    fn gain(&self, f: &Function, tree: &Tree, replaced: &[Value]) -> i32 {
        let (mut gone, mut kept) = (FxHashSet::from_iter(replaced.iter().copied()), FxHashSet::default());
        let (mut scalars, mut gain) = (Vec::new(), 0);
        let is_constant = |value| f.as_const(value).is_some();
        for (bundle, node) in &tree.nodes {
            gain -= match node {
                Node::Splat => 2 - i32::from(is_constant(bundle[0])),
                Node::Pack => 3 * LANES as i32,
                Node::Joint(_) => cost_as(f, bundle[0], true, self.machine).slots as i32,
            };
            if matches!(node, Node::Joint(_)) { scalars.extend(*bundle) } else { kept.extend(*bundle) }
        }
        scalars.sort_by_key(|inst| self.positions[inst]);
        for inst in scalars.into_iter().rev() {
            if !kept.contains(&inst) && f.users(inst).all(|user| gone.contains(&user)) && gone.insert(inst) {
                gain += cost(f, inst, self.machine).slots as i32;
            }
        }
        gain
    }

    /// Returns the vector of the last bundle.
    fn emit(&self, f: &mut Function, tree: &Tree) -> Value {
        let mut vectors = FxHashMap::default();
        for (at, (bundle, node)) in tree.nodes.iter().enumerate() {
            let Node::Joint(operands) = node else { continue };
            let b = &mut Builder::before(f, self.last(*bundle));
            let operand = |at: &usize| match &tree.nodes[*at] {
                (scalars, Node::Splat) => splat(b, scalars[0]),
                (scalars, Node::Pack) => pack(b, *scalars),
                (_, Node::Joint(_)) => vectors[at],
            };
            let operands: Args = operands.iter().map(operand).collect();
            let vector = match (b.f.access(bundle[0]), operands.first()) {
                (Some((pointer, _)), Some(&stored)) => b.store(stored, pointer),
                (Some((pointer, ty)), None) => b.load(ty.vector().expect("a load of one word"), pointer),
                (None, _) => widen(b, bundle, &operands),
            };
            bundle.iter().for_each(|&scalar| f.copy_variables(scalar, vector));
            vectors.insert(at, vector);
        }
        vectors[&(tree.nodes.len() - 1)]
    }
}
