//! Writes one function: its head, its `alloca`s, and its blocks with their phis and terminators.
//!
//! A value is named after the variable that holds it, or else after its operation. A block is named after its place in
//! the control flow.

use sysyc_ir::{Block, Callee, FuncId, Function, Module, Op, Provenance, Table, Type, Value, Variable, VariableKind};

use crate::data::{string_name, words_in};
use crate::names::{Names, Symbols};
use crate::support::Support;
use crate::syntax::{array_type, constant, type_name, vector};

/// Whether a pointer parameter may lead to a local array or to the heap, which start without values.
pub fn passes_unset_memory(module: &Module) -> bool {
    module.functions.iter().any(|f| {
        let provenance = Provenance::new(f);
        let calls = f.all_insts().filter(|&inst| f.callee(inst).and_then(Callee::function).is_some());
        let mut pointers = calls.flat_map(|call| f.args(call)).filter(|&&arg| f.ty(arg) == Type::Ptr);
        pointers.any(|&pointer| {
            !matches!(provenance.root(f, pointer).map(|root| f.op(root)), Some(Op::Global(_) | Op::Param(_)))
        })
    })
}

pub struct Printer<'a> {
    pub module: &'a Module,
    pub f: &'a Function,
    pub symbols: &'a Symbols,
    pub support: &'a mut Support,
    id: FuncId,
    provenance: Provenance,
    passes_unset_memory: bool,
    names: Names,
    values: Table<Value, String>,
    /// Empty for a block that cannot be reached.
    labels: Table<Block, String>,
    out: String,
}

impl<'a> Printer<'a> {
    pub fn new(
        module: &'a Module,
        id: FuncId,
        symbols: &'a Symbols,
        support: &'a mut Support,
        passes_unset_memory: bool,
    ) -> Self {
        let (f, (names, values, labels, out)) = (&module[id], Default::default());
        let provenance = Provenance::new(f);
        Printer { module, f, symbols, support, id, provenance, passes_unset_memory, names, values, labels, out }
    }

    pub fn print(mut self) -> String {
        let f = self.f;
        self.name_everything();
        let linkage = if f.is_main() { "" } else { "internal " };
        let (result, name) = (type_name(f.ret), &self.symbols.functions[self.id.index()]);
        put!(self.out, "\ndefine {linkage}{result} {name}({}) #0 {{", self.typed_list(f.params()));
        for &block in f.loops().order() {
            put!(self.out, "{}:", self.labels[block]);
            if block == f.entry() {
                self.allocate_slots();
            }
            f.phis(block).for_each(|phi| self.phi(phi));
            f.body(block).for_each(|inst| self.instruction(inst));
            self.terminator(block);
        }
        self.out + "}\n"
    }

    /// The variables come first, so that they get their names without a suffix.
    fn name_everything(&mut self) {
        let f = self.f;
        for &param in f.params() {
            self.values[param] = self.fresh(self.variable(param).map_or("argument", |variable| &variable.name));
        }
        for (_, slot) in f.used_slots() {
            self.values[slot] = match self.variable(slot) {
                Some(variable) if variable.kind == VariableKind::Parameter => {
                    self.fresh(&format!("{}.addr", variable.name))
                }
                Some(variable) => self.fresh(&variable.name),
                None => self.fresh("temporary"),
            };
        }
        for &block in f.loops().order() {
            self.labels[block] = self.names.claim(block_role(f, block));
            for inst in f.insts(block).filter(|&inst| f.ty(inst) != Type::Void) {
                self.values[inst] = match self.variable(inst) {
                    Some(variable) if f.ty(inst) == Type::Ptr => self.fresh(&format!("{}.at", variable.name)),
                    Some(variable) => self.fresh(&variable.name),
                    None => self.fresh(operation_name(f.op(inst))),
                };
            }
        }
    }

    pub fn variable(&self, value: Value) -> Option<&'a Variable> {
        self.f.variables(value).first().map(|id| &self.module.variables[id.index()])
    }

    fn fresh(&mut self, wanted: &str) -> String {
        format!("%{}", self.names.claim(wanted))
    }

    /// Writes an instruction that stands for none of ours, and gives the name of its result.
    pub fn helper(&mut self, name: &str, text: &str) -> String {
        let name = self.fresh(name);
        put!(self.out, "  {name} = {text}");
        name
    }

    /// Writes the instruction that does the work of `inst`.
    pub fn finish(&mut self, inst: Value, text: &str) {
        match self.f.ty(inst) {
            Type::Void => put!(self.out, "  {text}"),
            _ => put!(self.out, "  {} = {text}", self.values[inst]),
        }
    }

    pub fn operand(&self, value: Value) -> String {
        match self.f.op(value) {
            Op::Const(bits) => constant(self.f.ty(value), bits),
            Op::Iota => vector(Type::I32, [0, 1, 2, 3]),
            Op::Global(id) => self.symbols.globals[id.index()].clone(),
            Op::String(id) => string_name(id),
            _ => self.values[value].clone(),
        }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", type_name(self.f.ty(value)), self.operand(value))
    }

    pub fn typed_list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.typed(value)).collect::<Vec<_>>().join(", ")
    }

    /// Globals start at zero, and so do scalars.
    pub fn may_be_unset(&self, pointer: Value) -> bool {
        let Some(root) = self.provenance.root(self.f, pointer) else { return true };
        match self.f.op(root) {
            Op::Global(_) => false,
            Op::Param(_) => self.passes_unset_memory,
            _ => self.variable(root).is_none_or(|variable| !variable.shape.is_empty()),
        }
    }

    fn allocate_slots(&mut self) {
        for (slot, address) in self.f.used_slots() {
            let words = self.f.slot_words()[slot.index()];
            let ty = match self.variable(address).filter(|variable| words_in(&variable.shape) == words) {
                Some(variable) => array_type(variable.element, &variable.shape),
                None => array_type(Type::I32, &[words]),
            };
            put!(self.out, "  {} = alloca {ty}, align 4", self.values[address]);
        }
    }

    /// LLVM wants an operand for each edge, and a switch may have several edges to one block.
    fn phi(&mut self, phi: Value) {
        let (f, block) = (self.f, self.f.home(phi));
        let mut edges = Vec::new();
        for (&pred, &value) in f.preds(block).iter().zip(f.args(phi)) {
            if !self.labels[pred].is_empty() {
                let count = targets(f, pred).into_iter().filter(|&target| target == block).count();
                edges
                    .extend(std::iter::repeat_n(format!("[ {}, %{} ]", self.operand(value), self.labels[pred]), count));
            }
        }
        self.finish(phi, &format!("phi {} {}", type_name(f.ty(phi)), edges.join(", ")));
    }

    fn terminator(&mut self, block: Block) {
        let last = self.f.terminator(block);
        let operand = self.typed_list(self.f.args(last));
        let labels: Vec<String> =
            targets(self.f, block).iter().map(|&to| format!("label %{}", self.labels[to])).collect();
        let text = match (self.f.op(last), &labels[..]) {
            (Op::Jump, [target]) => format!("br {target}"),
            (Op::Branch, [yes, no]) => format!("br {operand}, {yes}, {no}"),
            // The index is always in range, so the last case can be the default.
            (Op::Switch(_), [cases @ .., default]) => {
                let cases = cases.iter().enumerate().map(|(index, case)| format!("    i32 {index}, {case}\n"));
                format!("switch {operand}, {default} [\n{}  ]", cases.collect::<String>())
            }
            _ if operand.is_empty() => "ret void".to_owned(),
            _ => format!("ret {operand}"),
        };
        self.finish(last, &text);
    }
}

/// Where each edge out of a block leads; for a switch, each case.
fn targets(f: &Function, block: Block) -> Vec<Block> {
    match f.op(f.terminator(block)) {
        Op::Switch(table) => f.switch_table(table).iter().map(|&at| f.succs(block)[at as usize]).collect(),
        _ => f.succs(block).to_vec(),
    }
}

fn block_role(f: &Function, block: Block) -> &'static str {
    let loops = f.loops();
    let is_header = |block| loops.innermost(block).is_some_and(|id| loops.header(id) == block);
    let pred = match *f.preds(block) {
        [] => return "entry",
        _ if is_header(block) => return "loop",
        [pred] => pred,
        _ => return "join",
    };
    match f.branch(pred) {
        None if f.succs(pred).len() > 1 => "case",
        None => "next",
        Some(_) if loops.block_depth(block) < loops.block_depth(pred) => "exit",
        Some((_, yes, no)) if is_header(pred) && loops.innermost(yes) != loops.innermost(no) => "body",
        Some((_, yes, _)) if yes == block => "then",
        Some(_) => "else",
    }
}

fn operation_name(op: Op) -> &'static str {
    match op {
        Op::Cmp(_) | Op::FCmp(_) => "cmp",
        Op::Index(_) | Op::PtrAdd => "address",
        Op::Call(_) => "call",
        Op::Extract(_) => "lane",
        Op::Insert(_) | Op::Shuffle(_) => "vector",
        Op::Reduce(how) => how.name(),
        _ if Op::PLAIN.contains(&op) => op.properties().name,
        _ => "value",
    }
}
