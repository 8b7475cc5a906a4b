//! Making, moving and removing values, with the use lists kept in step.

use super::{Args, Function, Node, Use};
use crate::{Block, Entity, GlobalId, Op, SlotId, Type, Value, VariableId, eval};

/// A long chain of copies would otherwise make naming quadratic.
const MOST_VARIABLES_OF_A_VALUE: usize = 16;

impl Function {
    /// The one value of this leaf operation.
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&value) = self.leaves.get(&(op, ty)) {
            return value;
        }
        let value = self.create(op, ty, &[]);
        self.leaves.insert((op, ty), value);
        value
    }

    /// A constant of any type, wrapped to fit; a float is given by its bits.
    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.leaf(Op::Const(ty.normalize(bits)), ty)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Type::I32, value.into())
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(Type::F32, eval::bits_of(value))
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::I1, value.into())
    }

    pub fn global(&mut self, id: GlobalId) -> Value {
        self.leaf(Op::Global(id), Type::Ptr)
    }

    /// Makes room in the frame, and returns its address.
    pub fn add_slot(&mut self, words: u32) -> Value {
        self.slot_words.push(words);
        self.leaf(Op::Slot(SlotId::new(self.slot_words.len() - 1)), Type::Ptr)
    }

    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.create(Op::Param(self.params.len() as u32), ty, &[]);
        self.params.push(param);
        param
    }

    /// Drops the parameters not marked, which must be unused. The caller rewrites the calls.
    pub fn retain_params(&mut self, marked: &[bool]) {
        let params = std::mem::take(&mut self.params);
        for (param, _) in params.into_iter().zip(marked).filter(|(_, kept)| **kept) {
            self.node_mut(param).op = Op::Param(self.params.len() as u32);
            self.params.push(param);
        }
        self.exclusive_params.retain(|param| self.params.contains(param));
    }

    /// An instruction that is in no block yet.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = Value::new(self.nodes.len());
        self.nodes.push(Node {
            op,
            ty,
            line: self.current_line,
            args: Args::new(),
            use_positions: Default::default(),
            uses: Default::default(),
            block: None,
            prev: None,
            next: None,
        });
        for &arg in args {
            self.push_arg(value, arg);
        }
        value
    }

    /// Adds an instruction at the end of the block, but ahead of its terminator if it has one.
    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = self.create(op, ty, args);
        self.move_to_end(inst, block);
        inst
    }

    /// Adds an instruction ahead of `next`, with the source line of `next`.
    pub fn insert_before(&mut self, next: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = self.create(op, ty, args);
        self.set_line(inst, self.line(next));
        self.move_before(inst, next);
        inst
    }

    /// Adds a phi whose operands are all `Unset`.
    pub fn add_phi(&mut self, block: Block, ty: Type) -> Value {
        let unset = self.leaf(Op::Unset, ty);
        self.add_phi_with(block, ty, &vec![unset; self.preds(block).len()])
    }

    /// Adds a phi with one operand for each predecessor, in their order.
    pub fn add_phi_with(&mut self, block: Block, ty: Type, args: &[Value]) -> Value {
        let phi = self.create(Op::Phi, ty, args);
        // It belongs to the line of what it merges, or else to that of its block.
        let mut neighbours =
            args.iter().copied().filter(|&arg| self.block_of(arg).is_some()).chain(self.block(block).last);
        if let Some(line) = neighbours.find_map(|inst| Some(self.line(inst)).filter(|&line| line != 0)) {
            self.set_line(phi, line);
        }
        self.link(phi, block, self.block(block).first);
        phi
    }

    pub fn move_before(&mut self, inst: Value, next: Value) {
        self.unlink(inst);
        self.link(inst, self.home(next), Some(next));
    }

    /// Moves an instruction to the end of the block, but ahead of its terminator if it has one.
    pub fn move_to_end(&mut self, inst: Value, block: Block) {
        self.unlink(inst);
        self.link(inst, block, self.is_terminated(block).then(|| self.terminator(block)));
    }

    /// Deletes an instruction. Any users that it still has must be deleted too.
    pub fn remove(&mut self, inst: Value) {
        self.unlink(inst);
        self.set_args(inst, &[]);
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.copy_variables(old, new);
        while let Some(&Use { user, index }) = self.uses(old).last().filter(|_| old != new) {
            self.set_arg(user, index as usize, new);
        }
    }

    /// Replaces the uses that `wanted` picks.
    pub fn replace_uses_where(&mut self, old: Value, new: Value, wanted: impl Fn(&Function, Use) -> bool) {
        let picked: Vec<Use> = self.uses(old).iter().copied().filter(|&used| wanted(self, used)).collect();
        for Use { user, index } in picked {
            self.set_arg(user, index as usize, new);
        }
    }

    /// Gives the uses of an instruction to another value, and deletes it.
    pub fn replace(&mut self, inst: Value, new: Value) {
        self.replace_uses(inst, new);
        self.remove(inst);
    }

    /// Changes an instruction in place, keeping its type and its uses.
    pub fn rewrite(&mut self, inst: Value, op: Op, args: &[Value]) {
        self.node_mut(inst).op = op;
        self.set_args(inst, args);
    }

    /// Makes a call void, whose callee has lost its result.
    pub fn discard_result(&mut self, call: Value) {
        self.node_mut(call).ty = Type::Void;
        self.set_known_range(call, None);
    }

    pub fn set_line(&mut self, inst: Value, line: u32) {
        self.node_mut(inst).line = line;
    }

    /// A load may be moved to where it reads any word of its object. So one that now reads an object with padding may
    /// give zero too.
    pub fn widen_range_to_zero(&mut self, load: Value) {
        self.set_known_range(load, self.known_range(load).map(|(low, high)| (low.min(0), high.max(0))));
    }

    pub fn set_known_range(&mut self, value: Value, range: Option<(i32, i32)>) {
        match range {
            Some(range) => self.known_ranges.insert(value, range),
            None => self.known_ranges.remove(&value),
        };
    }

    /// Notes that these source variables hold `value`. A constant is shared by all, and so belongs to none.
    pub fn add_variables(&mut self, value: Value, variables: &[VariableId]) {
        for variable in variables {
            let known = self.variables(value);
            if self.as_const(value).is_none() && known.len() < MOST_VARIABLES_OF_A_VALUE && !known.contains(variable) {
                self.variables[value].push(*variable);
            }
        }
    }

    /// Notes that `new` stands for `old`.
    pub fn copy_variables(&mut self, old: Value, new: Value) {
        if !self.variables(old).is_empty() {
            self.add_variables(new, &self.variables[old].clone());
        }
    }

    pub fn set_arg(&mut self, inst: Value, index: usize, arg: Value) {
        self.unlist_use(inst, index);
        let position = self.list_use(inst, index, arg);
        let node = self.node_mut(inst);
        (node.args[index], node.use_positions[index]) = (arg, position);
    }

    pub fn set_args(&mut self, inst: Value, args: &[Value]) {
        while !self.args(inst).is_empty() {
            self.pop_arg(inst);
        }
        for &arg in args {
            self.push_arg(inst, arg);
        }
    }

    /// Passes every operand through `map`.
    pub fn map_args(&mut self, inst: Value, mut map: impl FnMut(Value) -> Value) {
        for index in 0..self.args(inst).len() {
            let (old, new) = (self.arg(inst, index), map(self.arg(inst, index)));
            if old != new {
                self.set_arg(inst, index, new);
            }
        }
    }

    pub fn set_incoming(&mut self, phi: Value, pred: Block, value: Value) {
        self.set_arg(phi, self.pred_index(self.home(phi), pred), value);
    }

    /// Follows a renumbering of the module; `None` is a symbol that is gone, and so unused.
    pub(crate) fn rename_symbols(&mut self, rename: impl Fn(Op) -> Option<Op>) {
        for node in &mut self.nodes {
            node.op = rename(node.op).unwrap_or(Op::Unset);
        }
        self.leaves = self.leaves.drain().filter_map(|((op, ty), value)| Some(((rename(op)?, ty), value))).collect();
    }

    pub(super) fn push_arg(&mut self, inst: Value, arg: Value) {
        let position = self.list_use(inst, self.args(inst).len(), arg);
        let node = self.node_mut(inst);
        node.args.push(arg);
        node.use_positions.push(position);
    }

    pub(super) fn pop_arg(&mut self, inst: Value) {
        self.unlist_use(inst, self.args(inst).len() - 1);
        let node = self.node_mut(inst);
        node.args.pop();
        node.use_positions.pop();
    }

    fn list_use(&mut self, user: Value, index: usize, arg: Value) -> u32 {
        let uses = &mut self.node_mut(arg).uses;
        uses.push(Use { user, index: index as u32 });
        uses.len() as u32 - 1
    }

    fn unlist_use(&mut self, user: Value, index: usize) {
        let position = self.node(user).use_positions[index];
        let uses = &mut self.node_mut(self.arg(user, index)).uses;
        uses.swap_remove(position as usize);
        if let Some(&moved) = uses.get(position as usize) {
            self.node_mut(moved.user).use_positions[moved.index as usize] = position;
        }
    }

    /// Puts an unlinked instruction ahead of `next`, or last.
    pub(super) fn link(&mut self, inst: Value, block: Block, next: Option<Value>) {
        let prev = next.map_or(self.block(block).last, |next| self.prev(next));
        self.node_mut(inst).block = Some(block);
        self.join(block, prev, Some(inst));
        self.join(block, Some(inst), next);
    }

    pub(super) fn unlink(&mut self, inst: Value) {
        let node = self.node_mut(inst);
        if let (Some(block), prev, next) = (node.block.take(), node.prev.take(), node.next.take()) {
            self.join(block, prev, next);
        }
    }

    fn join(&mut self, block: Block, prev: Option<Value>, next: Option<Value>) {
        match prev {
            Some(prev) => self.node_mut(prev).next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.node_mut(next).prev = prev,
            None => self.blocks[block.index()].last = prev,
        }
    }
}
