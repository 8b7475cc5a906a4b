//! For the HTML page: which source variables each machine instruction touches, and why the allocator added it.
//!
//! Right after allocation every instruction gets an [`Origin`], and the origin's number takes the place of its source
//! line. Later stages hand lines on as always, so the `.loc` directives of the assembly name origins.

use crate::allocate::from_allocator;
use crate::description::Description;
use crate::mir::{self, Function, Inst, Opcode, Operand, Reg};
use crate::symbols::Symbols;
use rustc_hash::FxHashMap;
use sysyc_ir::{FuncId, Module, VariableId, Variables};
use sysyc_regalloc::{self as regalloc, Allocation, Edit, Note, Reason, Rent, Standing, VReg};

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The source line, or 0.
    pub line: u32,
    /// The variables in its operands, each with the names of its register, unless the instruction was dropped.
    pub variables: Vec<(VariableId, Option<&'static [&'static str]>)>,
    /// What the allocator did here.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// `spill`, `reload`, `remat`, `move`, `rent`, `copy` or `frame`.
    pub kind: &'static str,
    /// The variables that it happens to.
    pub variables: Variables,
    /// Whole sentences.
    pub reason: Vec<String>,
}

/// A line of machine IR, and the number of its origin, or 0.
pub type TracedLine = (String, u32);

#[derive(Clone, Debug)]
pub struct TracedFunction {
    pub name: String,
    /// As the allocator got it, and as it left it.
    pub selected: Vec<TracedLine>,
    pub allocated: Vec<TracedLine>,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// They are numbered from 1.
    pub origins: Vec<Origin>,
    pub functions: Vec<TracedFunction>,
}

/// A function as the allocator got it, and the allocator's answer.
pub struct Allocated {
    pub before: Function,
    pub allocation: Allocation,
}

impl Trace {
    pub(crate) fn record(
        &mut self,
        Allocated { mut before, allocation }: Allocated,
        after: &mut Function,
        module: &Module,
        target: &'static Description,
        symbols: &Symbols,
    ) {
        let reporter = Reporter::new(&before, &allocation, module, target, symbols);
        let frame = reporter.frame_events(&after.frame.saved);
        let mut placed = Vec::new();
        for inst in after.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            match [Opcode::PROLOGUE, Opcode::EPILOGUE].iter().position(|&opcode| opcode == inst.opcode) {
                Some(which) => self.add(inst, Origin { events: vec![frame[which].clone()], ..Origin::default() }),
                None => placed.push(inst),
            }
        }
        let mut placed = placed.into_iter();
        for (number, inst) in before.blocks.iter_mut().flat_map(|block| &mut block.insts).enumerate() {
            for (index, edit) in placed.by_ref().take(allocation.edits_before(number).len()).enumerate() {
                self.add(edit, reporter.edit(inst, number, index));
            }
            let origin = reporter.instruction(inst, number);
            self.add(inst, origin);
            if !allocation.is_dropped(number) {
                placed.next().expect("the allocation was applied").line = inst.line;
            }
        }
        self.functions.push(TracedFunction {
            name: module[FuncId(before.symbol.0)].name.clone(),
            selected: mir::lines(&before, target, symbols),
            allocated: mir::lines(after, target, symbols),
        });
    }

    fn add(&mut self, inst: &mut Inst, origin: Origin) {
        self.origins.push(Origin { line: inst.line, ..origin });
        inst.line = self.origins.len() as u32;
    }
}

/// Puts one function's allocation into words.
struct Reporter<'a> {
    allocation: &'a Allocation,
    module: &'a Module,
    target: &'static Description,
    symbols: &'a Symbols,
    of_register: FxHashMap<Reg, Variables>,
    /// The source variables of all the virtual registers that the allocator treats as one.
    of_joined: FxHashMap<VReg, Variables>,
}

impl<'a> Reporter<'a> {
    fn new(
        function: &Function,
        allocation: &'a Allocation,
        module: &'a Module,
        target: &'static Description,
        symbols: &'a Symbols,
    ) -> Self {
        let of_register = function.names.registers.clone();
        let mut of_joined = FxHashMap::<VReg, Variables>::default();
        for (reg, variables) in &of_register {
            let all = of_joined.entry(allocation.explanation.joined[reg.virtual_index()]).or_default();
            all.extend_from_slice(variables);
            all.sort();
            all.dedup();
        }
        Reporter { allocation, module, target, symbols, of_register, of_joined }
    }

    fn names(&self, reg: regalloc::Reg) -> &'static [&'static str] {
        self.target.register(from_allocator(reg)).names
    }

    fn register(&self, reg: regalloc::Reg) -> &'static str {
        self.names(reg)[0]
    }

    fn joined(&self, vreg: VReg) -> Variables {
        self.of_joined.get(&self.allocation.explanation.joined[vreg.index()]).cloned().unwrap_or_default()
    }

    /// What to call a value: by its variables, or else by its virtual register.
    fn title(&self, vreg: VReg) -> String {
        let mut names: Vec<String> = Vec::new();
        for variable in self.joined(vreg).iter().map(|id| &self.module.variables[id.index()]) {
            let name = format!("{}`{}`", if variable.shape.is_empty() { "" } else { "an address in " }, variable.name);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.is_empty() { format!("the temporary %{}", vreg.0) } else { names.join(" / ") }
    }

    /// Each virtual register of an instruction, with the register that it got.
    fn operands(&self, inst: &Inst, number: usize) -> Vec<(Reg, regalloc::Reg)> {
        let virtuals = inst.operands.iter().filter_map(|operand| operand.reg()).filter(|reg| reg.is_virtual());
        virtuals.zip(self.allocation.regs(number).iter().copied()).collect()
    }

    fn instruction(&self, inst: &Inst, number: usize) -> Origin {
        let mut origin = Origin::default();
        let is_dropped = self.allocation.is_dropped(number);
        for (reg, chosen) in self.operands(inst, number) {
            let own = self.of_register.get(&reg).cloned();
            for variable in own.unwrap_or_else(|| self.joined(VReg(reg.virtual_index() as u32))) {
                origin.variables.push((variable, (!is_dropped).then(|| self.names(chosen))));
            }
        }
        let rents = &self.allocation.explanation.rented_results;
        let rents = rents[rents.partition_point(|it| it.0 < number)..].iter().take_while(|it| it.0 == number);
        origin.events.extend(rents.map(|(_, rent)| self.rent(rent)));
        if inst.opcode == Opcode::COPY {
            let reason = "The phis of the next block get their values here. \
                          Where both sides share a register, nothing is left to do.";
            origin.events.push(Event { kind: "copy", variables: Variables::new(), reason: vec![reason.to_owned()] });
        }
        origin
    }

    /// The edit at `index` among those before `inst`.
    fn edit(&self, inst: &Inst, number: usize, index: usize) -> Origin {
        let edit = self.allocation.edits_before(number)[index];
        let (kind, reg) = match edit {
            Edit::Move { to, .. } => ("move", to),
            Edit::Store { from, .. } => ("spill", from),
            Edit::Load { to, .. } => ("reload", to),
            Edit::Remat { to, .. } => ("remat", to),
        };
        let Some(note) = self.allocation.notes_before(number)[index] else {
            let reason = vec!["A step of a parallel copy that has to go through a spare place.".to_owned()];
            return Origin { events: vec![Event { kind, variables: Variables::new(), reason }], ..Origin::default() };
        };
        let variables = self.joined(note.value.vreg);
        let mut reason = vec![self.action(edit, note.value.vreg), self.cause(&note, edit, inst, number)];
        match (edit, note.value.home) {
            (Edit::Move { .. }, _) => {}
            (Edit::Remat { .. }, _) => reason.push("It never changes, so it is not stored.".to_owned()),
            (_, None) => reason.push(self.homelessness(note.value)),
            (Edit::Load { .. }, Some(home)) => {
                reason.push(format!("A call or another value has had its home, {}.", self.register(home)));
            }
            (Edit::Store { .. }, Some(_)) => {}
        }
        let mut events = vec![Event { kind, variables: variables.clone(), reason }];
        events.extend(note.rent.map(|rent| self.rent(&rent)));
        Origin { line: 0, variables: variables.iter().map(|&id| (id, Some(self.names(reg)))).collect(), events }
    }

    fn action(&self, edit: Edit, vreg: VReg) -> String {
        let title = self.title(vreg);
        match edit {
            Edit::Move { to, from, .. } => {
                format!("Moves {title} from {} to {}.", self.register(from), self.register(to))
            }
            Edit::Store { to, from, .. } => format!("Stores {title} from {} to slot {}.", self.register(from), to.0),
            Edit::Load { to, from, .. } => format!("Loads {title} from slot {} to {}.", from.0, self.register(to)),
            Edit::Remat { to, .. } => format!("Makes {title} afresh in {}.", self.register(to)),
        }
    }

    fn cause(&self, note: &Note, edit: Edit, inst: &Inst, number: usize) -> String {
        let call = match inst.operands.first() {
            Some(&Operand::Symbol(callee)) if self.target.info(inst.opcode).is_call => {
                Some(format!("call of `{}`", self.symbols.label(callee).trim_start_matches("sy.")))
            }
            _ => None,
        };
        match (note.reason, call) {
            (Reason::Defined, _) => {
                "That is done where it gets its value, which runs less often than its evictions.".into()
            }
            (Reason::Call, Some(call)) if inst.returns_here(self.target) => {
                format!("It is needed after the {call}, which overwrites that register.")
            }
            (Reason::Call | Reason::Evicted, _) => match self.successor(edit, inst, number) {
                Some(other) => format!("Its register is needed for {}.", self.title(other)),
                None => "Its register is needed for another value.".into(),
            },
            (Reason::Operand, _) => "The next instruction reads it.".into(),
            (Reason::Fixed, Some(call)) => format!("The {call} takes its argument there."),
            (Reason::Fixed, None) => "The caller expects the result there.".into(),
            (Reason::Arrived, _) => "It has arrived where the calling convention puts it, and goes to its home.".into(),
            (Reason::Copy, _) => "A phi takes this value, and lives in another place.".into(),
            (Reason::Edge, _) => "The blocks at the two ends of this edge keep it in different places.".into(),
        }
    }

    /// The value that takes over the register which `edit` empties.
    fn successor(&self, edit: Edit, inst: &Inst, number: usize) -> Option<VReg> {
        let (Edit::Store { from: emptied, .. } | Edit::Move { from: emptied, .. }) = edit else { return None };
        for (other, note) in self.allocation.edits_before(number).iter().zip(self.allocation.notes_before(number)) {
            if matches!(*other, Edit::Move { to, .. } | Edit::Load { to, .. } | Edit::Remat { to, .. } if to == emptied)
            {
                return note.map(|note| note.value.vreg);
            }
        }
        let mut operands = self.operands(inst, number).into_iter().filter(|_| !self.allocation.is_dropped(number));
        let (reg, _) = operands.find(|&(reg, chosen)| chosen == emptied && inst.defs().any(|def| def == reg))?;
        Some(VReg(reg.virtual_index() as u32))
    }

    fn homelessness(&self, value: Standing) -> String {
        let cause = match value.crosses_calls {
            true => "it lives across a call, and no register that survives calls was both free and worth saving",
            false => "the registers went to values that gain more from them",
        };
        format!("It has no home here: {cause}.")
    }

    fn rent(&self, rent: &Rent) -> Event {
        let (title, reg) = (self.title(rent.rentor.vreg), self.register(rent.reg));
        let loan = match rent.owner {
            Some(owner) => format!("Lends {reg}, the home of {}, to {title}.", self.title(owner)),
            None => format!("Lends {reg}, which is nobody's home just now, to {title}."),
        };
        let need = match rent.rentor.home {
            Some(home) => format!("The instruction needs its home, {}, for something else.", self.register(home)),
            None => self.homelessness(rent.rentor),
        };
        Event { kind: "rent", variables: self.joined(rent.rentor.vreg), reason: vec![loan, need] }
    }

    /// For the prologue and the epilogue.
    fn frame_events(&self, saved: &[Reg]) -> [Event; 2] {
        let names: Vec<&str> = saved.iter().map(|&reg| self.target.register(reg).names[0]).collect();
        [("Sets up", "saves"), ("Takes down", "restores")].map(|(action, verb)| {
            let reason = match names.is_empty() {
                true => format!("{action} the frame."),
                false => format!("{action} the frame, and {verb} what the caller counts on: {}.", names.join(", ")),
            };
            Event { kind: "frame", variables: Variables::new(), reason: vec![reason] }
        })
    }
}
