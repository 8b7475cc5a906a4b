//! A function's arenas, and the ways to read them. `edit` changes instructions and `cfg` changes edges.

mod cfg;
mod edit;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Block, Callee, Dominators, Entity, Loops, Op, SlotId, SwitchId, Table, Type, Value, VariableId, Variables,
};

pub type Args = SmallVec<[Value; 4]>;

/// Operand `index` of the instruction `user`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: Value,
    pub index: u32,
}

/// What a pass knew about a block. Hints steer costs, and never change meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockHints {
    /// How often, in percent, the block's branch takes its first successor.
    pub odds: Option<u8>,
    /// The block heads a remainder or fallback loop, which runs little and is not worth growing.
    pub remainder: bool,
    /// The block heads a loop that has been unrolled or tiled as far as pays.
    pub unrolled: bool,
    /// The block heads a piece of a loop's range that keeps the tests which the other pieces have lost.
    pub border: bool,
}

#[derive(Clone, Debug)]
struct Node {
    op: Op,
    ty: Type,
    line: u32,
    args: Args,
    /// Where each operand lists this use, so that it can be unlisted in constant time.
    use_positions: SmallVec<[u32; 4]>,
    uses: SmallVec<[Use; 2]>,
    block: Option<Block>,
    prev: Option<Value>,
    next: Option<Value>,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    first: Option<Value>,
    last: Option<Value>,
    preds: SmallVec<[Block; 4]>,
    succs: SmallVec<[Block; 4]>,
    hints: BlockHints,
    removed: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub ret: Type,
    /// The source line of its head, or 0.
    pub head_line: u32,
    /// The source line that new instructions get; 0 for none.
    pub current_line: u32,
    /// Pointer parameters whose object this function reaches through no other parameter or global.
    pub exclusive_params: Vec<Value>,
    params: Vec<Value>,
    slot_words: Vec<u32>,
    switch_tables: Vec<Vec<u32>>,
    nodes: Vec<Node>,
    blocks: Vec<BlockData>,
    leaves: FxHashMap<(Op, Type), Value>,
    variables: Table<Value, Variables>,
    known_ranges: FxHashMap<Value, (i32, i32)>,
    // Every edit of an edge drops these, so no pass has to say what it preserves.
    dominators: OnceCell<Rc<Dominators>>,
    loops: OnceCell<Rc<Loops>>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: &str, params: &[Type], ret: Type) -> Function {
        let mut function = Function {
            name: name.to_owned(),
            ret,
            head_line: 0,
            current_line: 0,
            exclusive_params: Vec::new(),
            params: Vec::new(),
            slot_words: Vec::new(),
            switch_tables: Vec::new(),
            nodes: Vec::new(),
            blocks: vec![BlockData::default()],
            leaves: FxHashMap::default(),
            variables: Table::default(),
            known_ranges: FxHashMap::default(),
            dominators: OnceCell::new(),
            loops: OnceCell::new(),
        };
        for &ty in params {
            function.add_param(ty);
        }
        function
    }

    /// How many values and blocks it has ever had, which is what takes memory.
    pub fn arena_size(&self) -> usize {
        self.nodes.len() + self.blocks.len()
    }

    /// Gives back the room that the arenas have kept for growing.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.blocks.shrink_to_fit();
    }

    pub fn is_main(&self) -> bool {
        self.name == "main"
    }

    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// The size of every slot ever made. One whose address has no uses needs no room.
    pub fn slot_words(&self) -> &[u32] {
        &self.slot_words
    }

    /// The slots that are in use, each with its address.
    pub fn used_slots(&self) -> impl Iterator<Item = (SlotId, Value)> {
        let address = |slot| Some((slot, *self.leaves.get(&(Op::Slot(slot), Type::Ptr))?));
        (0..self.slot_words.len()).map(SlotId::new).filter_map(address).filter(|&(_, value)| self.is_used(value))
    }

    /// For each case, the position of its target among the block's successors.
    pub fn switch_table(&self, id: SwitchId) -> &[u32] {
        &self.switch_tables[id.index()]
    }

    /// One more than the highest value index, dead values included.
    pub fn value_limit(&self) -> usize {
        self.nodes.len()
    }

    /// One more than the highest block index, removed blocks included.
    pub fn block_limit(&self) -> usize {
        self.blocks.len()
    }

    /// The constants, parameters and addresses that have uses.
    pub fn used_leaves(&self) -> impl Iterator<Item = Value> {
        (0..self.nodes.len()).map(Value::new).filter(|&value| self.is_used(value) && self.op(value).is_leaf())
    }

    pub fn op(&self, value: Value) -> Op {
        self.node(value).op
    }

    pub fn ty(&self, value: Value) -> Type {
        self.node(value).ty
    }

    pub fn line(&self, value: Value) -> u32 {
        self.node(value).line
    }

    /// The source variables that hold this value, or whose array it points into.
    pub fn variables(&self, value: Value) -> &[VariableId] {
        &self.variables[value]
    }

    /// The least and the greatest value that an `i32` parameter, load or call can give, where the whole program shows
    /// more than the function does. It holds wherever the instruction is moved or copied to.
    pub fn known_range(&self, value: Value) -> Option<(i32, i32)> {
        self.known_ranges.get(&value).copied()
    }

    pub fn args(&self, value: Value) -> &[Value] {
        &self.node(value).args
    }

    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.node(value).args[index]
    }

    /// The normalized bits of a constant of any type.
    pub fn as_const(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self.op(value) { Some(bits) } else { None }
    }

    /// The two operands, if `value` is an `op`.
    pub fn as_binary(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        (self.op(value) == op).then(|| (self.arg(value, 0), self.arg(value, 1)))
    }

    /// The first operand and the constant second one, if `value` is such an `op`.
    pub fn as_binary_const(&self, value: Value, op: Op) -> Option<(Value, i64)> {
        self.as_binary(value, op).and_then(|(left, right)| Some((left, self.as_const(right)?)))
    }

    pub fn callee(&self, value: Value) -> Option<Callee> {
        if let Op::Call(callee) = self.op(value) { Some(callee) } else { None }
    }

    /// The pointer and the type that a load or store accesses.
    pub fn access(&self, inst: Value) -> Option<(Value, Type)> {
        match self.op(inst) {
            Op::Load => Some((self.arg(inst, 0), self.ty(inst))),
            Op::Store => Some((self.arg(inst, 1), self.ty(self.arg(inst, 0)))),
            _ => None,
        }
    }

    pub fn uses(&self, value: Value) -> &[Use] {
        &self.node(value).uses
    }

    /// The user of each use, so one may appear twice.
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> {
        self.uses(value).iter().map(|used| used.user)
    }

    pub fn is_used(&self, value: Value) -> bool {
        !self.uses(value).is_empty()
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses(value).len() == 1
    }

    /// Where the operand is read: a phi reads at the end of the predecessor.
    pub fn use_block(&self, used: Use) -> Block {
        let block = self.home(used.user);
        if self.op(used.user) == Op::Phi { self.preds(block)[used.index as usize] } else { block }
    }

    /// `None` for a leaf, and for an instruction that was removed.
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.node(value).block
    }

    /// The block of an instruction that is known to be in one.
    pub fn home(&self, inst: Value) -> Block {
        self.block_of(inst).expect("an instruction in a block")
    }

    pub fn next(&self, inst: Value) -> Option<Value> {
        self.node(inst).next
    }

    pub fn prev(&self, inst: Value) -> Option<Value> {
        self.node(inst).prev
    }

    /// The entry has no predecessors.
    pub fn entry(&self) -> Block {
        Block(0)
    }

    /// In order of creation, reachable or not.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.blocks.len()).map(Block::new).filter(|&block| self.has_block(block))
    }

    pub fn has_block(&self, block: Block) -> bool {
        !self.block(block).removed
    }

    /// Phis first, the terminator last.
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.block(block).first, |&inst| self.next(inst))
    }

    /// A copy of the block's list, to walk while editing.
    pub fn inst_list(&self, block: Block) -> Vec<Value> {
        self.insts(block).collect()
    }

    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.insts(block).take_while(|&inst| self.op(inst) == Op::Phi)
    }

    pub fn phi_list(&self, block: Block) -> Args {
        self.phis(block).collect()
    }

    /// The instructions between the phis and the terminator.
    pub fn body(&self, block: Block) -> impl Iterator<Item = Value> {
        self.insts(block).filter(|&inst| self.op(inst) != Op::Phi && !self.op(inst).is_terminator())
    }

    /// The first instruction after the phis of a terminated block.
    pub fn first_non_phi(&self, block: Block) -> Value {
        self.insts(block).find(|&inst| self.op(inst) != Op::Phi).expect("a terminated block")
    }

    pub fn is_terminated(&self, block: Block) -> bool {
        self.block(block).last.is_some_and(|last| self.op(last).is_terminator())
    }

    pub fn terminator(&self, block: Block) -> Value {
        debug_assert!(self.is_terminated(block));
        self.block(block).last.expect("a terminated block")
    }

    /// The condition and the two targets, if the block ends in a branch.
    pub fn branch(&self, block: Block) -> Option<(Value, Block, Block)> {
        let last = self.block(block).last.filter(|&last| self.op(last) == Op::Branch)?;
        Some((self.arg(last, 0), self.succs(block)[0], self.succs(block)[1]))
    }

    /// No block appears twice, here or in `succs`.
    pub fn preds(&self, block: Block) -> &[Block] {
        &self.block(block).preds
    }

    pub fn succs(&self, block: Block) -> &[Block] {
        &self.block(block).succs
    }

    pub fn pred_index(&self, block: Block, pred: Block) -> usize {
        self.preds(block).iter().rposition(|&other| other == pred).expect("an edge between the blocks")
    }

    /// The value that `phi` takes on the edge from `pred`.
    pub fn incoming(&self, phi: Value, pred: Block) -> Value {
        self.arg(phi, self.pred_index(self.home(phi), pred))
    }

    pub fn hints(&self, block: Block) -> BlockHints {
        self.block(block).hints
    }

    pub fn hints_mut(&mut self, block: Block) -> &mut BlockHints {
        &mut self.blocks[block.index()].hints
    }

    /// Cached until an edge changes. The result is a snapshot, which later edits leave as it is.
    pub fn dominators(&self) -> Rc<Dominators> {
        self.dominators.get_or_init(|| Rc::new(Dominators::new(self))).clone()
    }

    /// Cached like `dominators`.
    pub fn loops(&self) -> Rc<Loops> {
        self.loops.get_or_init(|| Rc::new(Loops::new(self))).clone()
    }

    fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    fn node_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }

    fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}
