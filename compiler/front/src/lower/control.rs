//! Lowers control flow, and places phis on the way.
//!
//! SysY has only structured control flow, so SSA comes out in one pass, after Brandis and Mössenböck, "Single-Pass
//! Generation of Static Single-Assignment Form for Structured Languages". The checker lists the variables that each
//! `if` and `while` assigns. A loop's header gets a phi for each of them; where paths meet, those that differ get one.

use sysyc_ir::{Block, Cond, Type, Value};

use super::Lowering;
use crate::Scalars;
use crate::typed::{Expr, ExprKind, If, Step, Storage, While};

/// A branch target. Its block is made by the first branch, so one that nothing leads to never exists.
type Label = Option<Block>;

/// A block that waits for its jump to where paths meet, with the values that it brings.
pub(super) struct Edge {
    from: Block,
    line: u32,
    values: Vec<Value>,
}

pub(super) struct Loop<'p> {
    assigned: &'p [usize],
    pub breaks: Vec<Edge>,
    pub continues: Vec<Edge>,
}

impl<'p> Lowering<'p> {
    pub(super) fn if_statement(&mut self, statement: &'p If) {
        let assigned = self.in_ssa_form(&statement.assigned);
        let before = self.values_of(assigned);
        let mut edges = Vec::new();
        for arm in &statement.arms {
            self.start_statement(arm.line);
            let (yes, no) = self.test(&arm.condition);
            self.block = yes;
            self.statements(&arm.body);
            edges.extend(self.edge_with(assigned));
            self.set_values(assigned, &before);
            self.block = no;
        }
        self.statements(&statement.otherwise);
        edges.extend(self.edge_with(assigned));
        let after = self.meet(edges);
        self.set_values(assigned, &after);
    }

    pub(super) fn while_statement(&mut self, statement: &'p While) {
        let (assigned, guarded) = (self.in_ssa_form(&statement.assigned), &statement.guarded);
        let (header, phis) = self.open_loop(&self.values_of(assigned));
        self.set_values(assigned, &phis);
        self.start_statement(guarded.line);
        let (yes, no) = self.test(&guarded.condition);
        self.block = no;
        let breaks = Vec::from_iter(self.edge_with(assigned));
        self.loops.push(Loop { assigned, breaks, continues: Vec::new() });
        self.block = yes;
        self.statements(&guarded.body);
        self.f.current_line = guarded.line;
        self.leave_iteration(|it| &mut it.continues);
        let Loop { breaks, continues, .. } = self.loops.pop().expect("the loop was pushed");
        let next = self.meet(continues);
        self.close_loop(header, &phis, &next);
        let after = self.meet(breaks);
        self.set_values(assigned, &after);
    }

    /// Ends the current path with one more of the innermost loop's `breaks` or `continues`.
    pub(super) fn leave_iteration(&mut self, edges: impl for<'l> FnOnce(&'l mut Loop<'p>) -> &'l mut Vec<Edge>) {
        let innermost = self.loops.len() - 1;
        let edge = self.edge_with(self.loops[innermost].assigned);
        edges(&mut self.loops[innermost]).extend(edge);
    }

    /// Emits `for (i = 0; i < count; i++)`. `body` gets `i` and the carried values, and gives their next ones.
    pub(super) fn counted_loop(
        &mut self,
        count: u32,
        carried: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let initial = [&[self.f.int(0)], carried].concat();
        let (header, phis) = self.open_loop(&initial);
        let (inside, after) = (self.f.add_block(), self.f.add_block());
        let more = self.builder().cmp_const(Cond::Lt, phis[0], count.into());
        self.f.set_branch(header, more, inside, after);
        self.block = Some(inside);
        let mut next = body(self, phis[0], &phis[1..]);
        next.insert(0, self.builder().add_const(phis[0], 1));
        self.close_loop(header, &phis, &next);
        self.block = Some(after);
        phis[1..].to_vec()
    }

    /// Enters a new loop header, with a phi for each initial value.
    fn open_loop(&mut self, initial: &[Value]) -> (Block, Vec<Value>) {
        let header = self.f.add_block();
        self.f.set_jump(self.current_block(), header);
        self.block = Some(header);
        self.size.add_operands(2 * initial.len());
        (header, initial.iter().map(|&value| self.f.add_phi_with(header, self.f.ty(value), &[value])).collect())
    }

    /// Jumps back to the header, if control gets here.
    fn close_loop(&mut self, header: Block, phis: &[Value], next: &[Value]) {
        if let Some(latch) = self.block.take() {
            self.f.set_jump(latch, header);
            phis.iter().zip(next).for_each(|(&phi, &value)| self.f.set_incoming(phi, latch, value));
        }
    }

    /// Variables in memory need no phis.
    fn in_ssa_form(&self, assigned: &'p [usize]) -> &'p [usize] {
        if self.scalars == Scalars::InValues { assigned } else { &[] }
    }

    fn values_of(&self, locals: &[usize]) -> Vec<Value> {
        locals.iter().map(|&local| self.locals[local]).collect()
    }

    fn set_values(&mut self, locals: &[usize], values: &[Value]) {
        for (&local, &value) in locals.iter().zip(values) {
            self.locals[local] = value;
            self.name(value, Storage::Local(local));
        }
    }

    /// Ends the current path, if there is one, with the present values of these locals.
    fn edge_with(&mut self, locals: &[usize]) -> Option<Edge> {
        Some(Edge { from: self.block.take()?, line: self.f.current_line, values: self.values_of(locals) })
    }

    /// Continues where the edges meet, and gives the values there. Without an edge, nothing follows.
    fn meet(&mut self, mut edges: Vec<Edge>) -> Vec<Value> {
        if edges.len() <= 1 {
            self.block = edges.first().map(|edge| edge.from);
            return edges.pop().map_or(Vec::new(), |edge| edge.values);
        }
        let join = self.f.add_block();
        self.block = Some(join);
        for edge in &edges {
            self.f.current_line = edge.line;
            self.f.set_jump(edge.from, join);
        }
        let merge = |position: usize| {
            let incoming: Vec<Value> = edges.iter().map(|edge| edge.values[position]).collect();
            match incoming.iter().all(|&value| value == incoming[0]) {
                true => incoming[0],
                false => {
                    self.size.add_operands(incoming.len());
                    self.f.add_phi_with(join, self.f.ty(incoming[0]), &incoming)
                }
            }
        };
        (0..edges[0].values.len()).map(merge).collect()
    }

    /// The 0 or 1 of `&&` or `||`.
    pub(super) fn logic_value(&mut self, logic: &'p Expr) -> Value {
        let (yes, no) = self.test(logic);
        let mut edges = Vec::new();
        for (label, value) in [(yes, 1), (no, 0)] {
            edges.extend(label.map(|from| Edge { from, line: self.f.current_line, values: vec![self.f.int(value)] }));
        }
        self.meet(edges)[0]
    }

    /// Ends the current path with branches on a condition, and gives the blocks for true and for false.
    fn test(&mut self, condition: &'p Expr) -> (Label, Label) {
        let (mut yes, mut no) = (None, None);
        self.branch(condition, &mut yes, &mut no);
        (yes, no)
    }

    fn branch(&mut self, condition: &'p Expr, yes: &mut Label, no: &mut Label) {
        if self.block.is_none() {
            return;
        }
        match &condition.kind {
            ExprKind::All(operands) | ExprKind::Any(operands) => {
                let (last, earlier) = operands.split_last().expect("logic has operands");
                for operand in earlier {
                    let mut undecided = None;
                    match condition.kind {
                        ExprKind::All(_) => self.branch(operand, &mut undecided, no),
                        _ => self.branch(operand, yes, &mut undecided),
                    }
                    self.block = undecided;
                }
                self.branch(last, yes, no);
            }
            ExprKind::Chain(first, steps) if steps.iter().all(|(step, _)| matches!(step, Step::Not)) => {
                if steps.len() % 2 == 0 { self.branch(first, yes, no) } else { self.branch(first, no, yes) }
            }
            _ => {
                let truth = self.truth(condition);
                self.branch_on(truth, yes, no);
            }
        }
    }

    fn branch_on(&mut self, truth: Value, yes: &mut Label, no: &mut Label) {
        debug_assert_eq!(self.f.ty(truth), Type::I1);
        let (from, known) = (self.current_block(), self.f.as_const(truth));
        let mut target = |label: &mut Label| *label.get_or_insert_with(|| self.f.add_block());
        if let Some(bit) = known {
            let taken = target(if bit != 0 { yes } else { no });
            self.f.set_jump(from, taken);
        } else {
            let (yes, no) = (target(yes), target(no));
            self.f.set_branch(from, truth, yes, no);
        }
        self.block = None;
    }
}
