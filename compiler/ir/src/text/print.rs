//! Prints the IR. Values, blocks and slots are numbered afresh, so equal code prints alike.

use std::fmt::{self, Display};

use super::VERSION;
use crate::{Block, BlockHints, Callee, Entity, Function, Global, Module, Op, SlotId, Table, Type, Value, eval};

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
        for f in &self.functions {
            let printer = Printer::new(self, f, Numbers::default());
            writeln!(out, "\n{}", printer.join(printer.parts()))?;
        }
        Ok(())
    }
}

impl Display for Global {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} @{}[{}]", if self.constant { "const" } else { "global" }, self.name, self.words)?;
        write!(out, "{}", range_text(self.range))?;
        if self.init.is_empty() {
            return Ok(());
        }
        write!(out, " = {{{}}}", list(self.init.iter().map(|&(at, bits)| format!("{at}: {}", bits as i32))))
    }
}

impl Module {
    /// The text of each block of a function, label first, in the order of the text form.
    pub fn block_texts(&self, f: &Function) -> Vec<(Block, String)> {
        let printer = Printer::new(self, f, Numbers::default());
        printer.order.iter().map(|&block| (block, printer.join(printer.block_parts(block)))).collect()
    }

    /// The lines of a function's text, without source lines. Whatever `numbers` has met keeps its number, so a value
    /// can be followed from pass to pass.
    pub fn function_parts(&self, f: &Function, numbers: &mut Numbers) -> Vec<(Part, String)> {
        let printer = Printer::new(self, f, std::mem::take(numbers));
        let parts = printer.parts();
        *numbers = printer.numbers;
        parts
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

fn range_text(range: Option<(i32, i32)>) -> String {
    range.map_or(String::new(), |(low, high)| format!(" in [{low}, {high}]"))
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

/// What a line of a function's text shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Head,
    /// By its address.
    Slot(Value),
    Label(Block),
    Inst(Value),
    End,
}

/// The numbers under which a function's values, blocks and slots print.
#[derive(Clone, Default)]
pub struct Numbers {
    values: Counter<Value>,
    blocks: Counter<Block>,
    slots: Counter<SlotId>,
}

/// Numbers entities in the order in which it first meets them.
#[derive(Clone)]
struct Counter<K> {
    numbers: Table<K, Option<u32>>,
    next: u32,
}

impl<K> Default for Counter<K> {
    fn default() -> Self {
        Counter { numbers: Table::default(), next: 0 }
    }
}

impl<K: Entity> Counter<K> {
    fn meet(&mut self, key: K) {
        if self.numbers[key].is_none() {
            self.numbers[key] = Some(self.next);
            self.next += 1;
        }
    }

    /// Broken IR may mention what was never met.
    fn of(&self, key: K) -> u32 {
        self.numbers[key].unwrap_or(0)
    }
}

struct Printer<'a> {
    module: &'a Module,
    f: &'a Function,
    order: Vec<Block>,
    numbers: Numbers,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, f: &'a Function, mut numbers: Numbers) -> Self {
        let mut order = f.loops().order().to_vec();
        let dominators = f.dominators();
        order.extend(f.blocks().filter(|&block| !dominators.is_reachable(block)));
        let results = order.iter().flat_map(|&block| f.insts(block)).filter(|&inst| f.ty(inst) != Type::Void);
        f.params().iter().copied().chain(results).for_each(|value| numbers.values.meet(value));
        order.iter().for_each(|&block| numbers.blocks.meet(block));
        f.used_slots().for_each(|(slot, _)| numbers.slots.meet(slot));
        Printer { module, f, order, numbers }
    }

    fn label(&self, block: Block) -> String {
        format!("b{}", self.numbers.blocks.of(block))
    }

    fn operand(&self, value: Value) -> String {
        match self.f.op(value) {
            Op::Const(bits) => constant(self.f.ty(value), bits),
            Op::Global(id) => format!("@{}", self.module[id].name),
            Op::Slot(id) => format!("&{}", self.numbers.slots.of(id)),
            Op::String(id) => format!("${}", id.0),
            Op::Unset => "unset".into(),
            _ => format!("%{}", self.numbers.values.of(value)),
        }
    }

    fn mnemonic(op: Op) -> String {
        let payload = match op {
            Op::Cmp(cond) => cond.name().to_owned(),
            Op::FCmp(cond) => cond.name().to_owned(),
            Op::Extract(lane) | Op::Insert(lane) => lane.to_string(),
            Op::Shuffle(picks) => picks.map(|pick| pick.to_string()).concat(),
            Op::Reduce(how) => how.name().to_owned(),
            Op::Packed(how, lane) => format!("{}.{}", how.name(), lane.name()),
            Op::Index(stride) => stride.to_string(),
            Op::Call(Callee::Fork(_)) => return "fork".into(),
            _ => return op.properties().name.into(),
        };
        format!("{}.{payload}", op.properties().name)
    }

    fn operands(&self, inst: Value) -> String {
        let (f, block) = (self.f, self.f.home(inst));
        let args = f.args(inst).iter().map(|&arg| self.operand(arg));
        match f.op(inst) {
            Op::Phi => {
                let mut edges: Vec<_> =
                    f.preds(block).iter().map(|&pred| self.numbers.blocks.of(pred)).zip(args).collect();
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
            Type::Void => format!("  {mnemonic} {operands}"),
            ty => format!("  {} = {mnemonic} {} {operands}", self.operand(inst), ty.name()),
        };
        text.trim_end().to_owned() + &range_text(self.f.known_range(inst))
    }

    fn label_text(&self, block: Block) -> String {
        let BlockHints { odds, remainder, unrolled, border } = self.f.hints(block);
        let mut text = self.label(block) + ":";
        text += &odds.map_or(String::new(), |odds| format!(" odds {odds}"));
        text += if remainder { " remainder" } else { "" };
        text += if unrolled { " unrolled" } else { "" };
        text += if border { " border" } else { "" };
        text
    }

    fn head_text(&self) -> String {
        let f = self.f;
        let param = |&param: &Value| {
            let exclusive = if f.exclusive_params.contains(&param) { " exclusive" } else { "" };
            format!("{}: {}{exclusive}{}", self.operand(param), f.ty(param).name(), range_text(f.known_range(param)))
        };
        format!("func {} @{}({}) {{", f.ret.name(), f.name, list(f.params().iter().map(param)))
    }

    fn block_parts(&self, block: Block) -> impl Iterator<Item = (Part, String)> {
        let insts = self.f.insts(block).map(|inst| (Part::Inst(inst), self.inst_text(inst)));
        [(Part::Label(block), self.label_text(block))].into_iter().chain(insts)
    }

    fn parts(&self) -> Vec<(Part, String)> {
        let mut parts = vec![(Part::Head, self.head_text())];
        for (slot, address) in self.f.used_slots() {
            let words = self.f.slot_words()[slot.index()];
            parts.push((Part::Slot(address), format!("  slot {}[{words}]", self.operand(address))));
        }
        parts.extend(self.order.iter().flat_map(|&block| self.block_parts(block)));
        parts.push((Part::End, "}".to_owned()));
        parts
    }

    /// Joins lines, and gives each instruction its source line.
    fn join(&self, parts: impl IntoIterator<Item = (Part, String)>) -> String {
        let line = |(part, text)| match part {
            Part::Inst(inst) if self.f.line(inst) != 0 => format!("{text} !{}", self.f.line(inst)),
            _ => text,
        };
        parts.into_iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
