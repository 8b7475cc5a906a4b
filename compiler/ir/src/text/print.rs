//! Prints the IR. Values, blocks and slots are numbered afresh, so equal code prints alike.

use std::fmt::{self, Display, Write};

use super::VERSION;
use crate::{Block, BlockHints, Callee, Function, Global, Module, Op, SlotId, Table, Type, Value, eval};

impl Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "sysyc-ir {VERSION}")?;
        for global in &self.globals {
            writeln!(out, "{global}")?;
        }
        for (index, bytes) in self.strings.iter().enumerate() {
            let escape = |&byte: &u8| match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
                _ => format!("\\{byte:02x}"),
            };
            writeln!(out, "string ${index} = \"{}\"", bytes.iter().map(escape).collect::<String>())?;
        }
        self.functions.iter().try_for_each(|f| write!(out, "\n{}", Printer::new(self, f)))
    }
}

impl Display for Global {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} @{}[{}]", if self.constant { "const" } else { "global" }, self.name, self.words)?;
        if self.init.is_empty() {
            return Ok(());
        }
        write!(out, " = {{{}}}", list(self.init.iter().map(|&(at, bits)| format!("{at}: {}", bits as i32))))
    }
}

impl Module {
    /// The text of each block of a function, label first, in the order of the text form.
    pub fn block_texts(&self, f: &Function) -> Vec<(Block, String)> {
        let printer = Printer::new(self, f);
        printer.order.iter().map(|&block| (block, printer.block_text(block))).collect()
    }
}

impl Function {
    /// One instruction with its arena indices, for messages about broken IR.
    pub fn show(&self, inst: Value) -> String {
        let args = self.args(inst).iter().map(|&arg| format!("v{} ({:?})", arg.0, self.op(arg)));
        format!("v{} = {:?} {} {}", inst.0, self.op(inst), self.ty(inst).name(), list(args.take(8)))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn constant(ty: Type, bits: i64) -> String {
    let float = eval::float_of(bits);
    match ty {
        Type::I1 => (bits != 0).to_string(),
        Type::I32 => bits.to_string(),
        _ if ty.is_float() && float.is_finite() => format!("{float:?}:{}", ty.name()),
        _ if ty.is_float() => format!("{bits:#x}:{}", ty.name()),
        _ => format!("{bits}:{}", ty.name()),
    }
}

struct Printer<'a> {
    module: &'a Module,
    f: &'a Function,
    order: Vec<Block>,
    values: Table<Value, usize>,
    blocks: Table<Block, usize>,
    slots: Table<SlotId, usize>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, f: &'a Function) -> Self {
        let mut order = f.loops().order().to_vec();
        let dominators = f.dominators();
        order.extend(f.blocks().filter(|&block| !dominators.is_reachable(block)));
        let (mut values, mut blocks, mut slots) = (Table::default(), Table::default(), Table::default());
        let results = order.iter().flat_map(|&block| f.insts(block)).filter(|&inst| f.ty(inst) != Type::Void);
        for (number, value) in f.params().iter().copied().chain(results).enumerate() {
            values[value] = number;
        }
        for (number, &block) in order.iter().enumerate() {
            blocks[block] = number;
        }
        for (number, (slot, _)) in f.used_slots().enumerate() {
            slots[slot] = number;
        }
        Printer { module, f, order, values, blocks, slots }
    }

    fn label(&self, block: Block) -> String {
        format!("b{}", self.blocks[block])
    }

    fn operand(&self, value: Value) -> String {
        match self.f.op(value) {
            Op::Const(bits) => constant(self.f.ty(value), bits),
            Op::Global(id) => format!("@{}", self.module[id].name),
            Op::Slot(id) => format!("&{}", self.slots[id]),
            Op::String(id) => format!("${}", id.0),
            Op::Unset => "unset".into(),
            _ => format!("%{}", self.values[value]),
        }
    }

    fn mnemonic(op: Op) -> String {
        match op {
            Op::Cmp(cond) => format!("cmp.{}", cond.name()),
            Op::FCmp(cond) => format!("fcmp.{}", cond.name()),
            Op::Extract(lane) => format!("extract.{lane}"),
            Op::Insert(lane) => format!("insert.{lane}"),
            Op::Shuffle(picks) => format!("shuffle.{}", picks.map(|pick| pick.to_string()).concat()),
            Op::Reduce(how) => format!("reduce.{}", how.name()),
            Op::Index(stride) => format!("index.{stride}"),
            Op::Call(Callee::Fork(_)) => "fork".into(),
            Op::Call(_) => "call".into(),
            Op::Switch(_) => "switch".into(),
            _ => Op::PLAIN.iter().find(|(plain, _)| *plain == op).map_or("?", |(_, name)| name).into(),
        }
    }

    fn operands(&self, inst: Value) -> String {
        let (f, block) = (self.f, self.f.home(inst));
        let args = f.args(inst).iter().map(|&arg| self.operand(arg));
        match f.op(inst) {
            Op::Phi => {
                let mut edges: Vec<_> = f.preds(block).iter().map(|&pred| self.blocks[pred]).zip(args).collect();
                edges.sort();
                list(edges.into_iter().map(|(pred, value)| format!("[b{pred}: {value}]")))
            }
            Op::Call(Callee::Lib(lib)) => format!("{}({})", lib.name(), list(args)),
            Op::Call(Callee::Func(id) | Callee::Fork(id)) => format!("@{}({})", self.module[id].name, list(args)),
            Op::Switch(table) => {
                list(args.chain(f.switch_table(table).iter().map(|&at| self.label(f.succs(block)[at as usize]))))
            }
            Op::Jump | Op::Branch => list(args.chain(f.succs(block).iter().map(|&succ| self.label(succ)))),
            _ => list(args),
        }
    }

    fn inst_text(&self, inst: Value) -> String {
        let (mnemonic, operands) = (Self::mnemonic(self.f.op(inst)), self.operands(inst));
        let text = match self.f.ty(inst) {
            Type::Void => format!("{mnemonic} {operands}"),
            ty => format!("{} = {mnemonic} {} {operands}", self.operand(inst), ty.name()),
        };
        match self.f.line(inst) {
            0 => text.trim_end().to_owned(),
            line => format!("{} !{line}", text.trim_end()),
        }
    }

    fn block_text(&self, block: Block) -> String {
        let BlockHints { odds, remainder, unrolled } = self.f.hints(block);
        let mut text = self.label(block) + ":";
        text += &odds.map_or(String::new(), |odds| format!(" odds {odds}"));
        text += if remainder { " remainder" } else { "" };
        text += if unrolled { " unrolled" } else { "" };
        for inst in self.f.insts(block) {
            text += "\n  ";
            text += &self.inst_text(inst);
        }
        text
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let f = self.f;
        let param = |&param: &Value| {
            let exclusive = if f.exclusive_params.contains(&param) { " exclusive" } else { "" };
            format!("{}: {}{exclusive}", self.operand(param), f.ty(param).name())
        };
        writeln!(out, "func {} @{}({}) {{", f.ret.name(), f.name, list(f.params().iter().map(param)))?;
        for (slot, address) in f.used_slots() {
            writeln!(out, "  slot {}[{}]", self.operand(address), f.slot_words()[slot.index()])?;
        }
        for &block in &self.order {
            out.write_str(&self.block_text(block))?;
            out.write_char('\n')?;
        }
        writeln!(out, "}}")
    }
}
