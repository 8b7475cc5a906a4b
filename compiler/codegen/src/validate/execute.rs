//! Runs each block of a function once, on symbolic values, and lists its effects.
//!
//! - A virtual register has one value in the whole function, and may be read where its definition dominates.
//! - Physical registers are unknown as a block starts and after a call. In return, all that they hold is an input of
//!   each exit and each call, so no liveness is needed.
//! - The flags pass into a block only from its sole predecessor, and the scratch register passes into none. Neither
//!   outlasts a call. Reading them otherwise is a fault.
//! - The stack pointer is always a known distance from where it started.
//!
//! The blocks must be in reverse postorder, as they are until `layout`.

use super::effects::{Access, Effect, describe};
use super::value::{Evaluator, Place, Point, Term, Terms, Value, Values};
use crate::description::Description;
use crate::mir::{BlockId, Frame, Function, Inst, Object, Opcode, Operand, Reg};
use std::collections::BTreeMap;
use std::ops::Range;

type Result<T = ()> = std::result::Result<T, &'static str>;

/// When a load or a store adds its offset to its base register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WriteBack {
    Never,
    Before,
    After,
}

/// What a target's instructions mean.
pub struct Semantics {
    pub target: &'static Description,
    evaluate: Evaluator,
    /// For each opcode, the load or store of one value that it is a form of, or else itself.
    forms: Vec<(Opcode, WriteBack)>,
}

impl Semantics {
    pub fn new(target: &'static Description, evaluate: Evaluator) -> Semantics {
        let opcodes = (0..target.instructions.len() as u16).map(Opcode);
        let mut forms: Vec<_> = opcodes.clone().map(|opcode| (opcode, WriteBack::Never)).collect();
        for single in opcodes.clone() {
            if let Some(pair) = target.info(single).pair_form {
                forms[pair.index()].0 = single;
            }
        }
        for opcode in opcodes {
            let (info, single) = (target.info(opcode), forms[opcode.index()].0);
            for (form, when) in [(info.pre_index_form, WriteBack::Before), (info.post_index_form, WriteBack::After)] {
                if let Some(form) = form {
                    forms[form.index()] = (single, when);
                }
            }
        }
        Semantics { target, evaluate, forms }
    }
}

/// The comparison whose outcome the flags hold, and its inputs.
type Flags = Option<(Opcode, Values)>;

struct Machine<'a> {
    target: &'static Description,
    semantics: &'a Semantics,
    function: &'a Function,
    frame: &'a Frame,
    terms: &'a mut Terms,
    /// For each block, the numbers that a preorder walk of the dominator tree gives to it and to those below it.
    subtrees: Vec<Range<usize>>,
    /// The block that defines each virtual register, and its value.
    virtuals: Vec<Option<(BlockId, Value)>>,
    block: BlockId,
    /// The places that were written since `point`.
    written: BTreeMap<Place, Value>,
    point: Point,
    flags: Flags,
    scratch: Option<Value>,
    stack_pointer: Value,
    effects: Vec<Effect>,
}

/// `frame` says where slots and saved registers lie, if that is settled.
pub fn execute(
    function: &Function,
    frame: &Frame,
    semantics: &Semantics,
    terms: &mut Terms,
) -> std::result::Result<Vec<Effect>, String> {
    let mut machine = Machine {
        target: semantics.target,
        semantics,
        function,
        frame,
        terms,
        subtrees: dominator_subtrees(function),
        virtuals: vec![None; function.storages.len()],
        block: 0,
        written: BTreeMap::new(),
        point: Point::StartOf(0),
        flags: None,
        scratch: None,
        stack_pointer: Value::STACK,
        effects: Vec::new(),
    };
    let mut at_exits: Vec<(Flags, Value)> = Vec::new();
    for (id, predecessors) in function.predecessors().into_iter().enumerate() {
        (machine.block, machine.point) = (id, Point::StartOf(id));
        machine.forget();
        if let Some((flags, stack_pointer)) = predecessors.first().and_then(|&first| at_exits.get(first)) {
            machine.stack_pointer = *stack_pointer;
            machine.flags = if predecessors.len() == 1 { flags.clone() } else { None };
        }
        for inst in &function.blocks[id].insts {
            let located = |problem| format!("{} {problem}", describe(inst.opcode, inst.line, id, semantics.target));
            machine.run(inst).map_err(located)?;
        }
        at_exits.push((machine.flags.take(), machine.stack_pointer));
    }
    Ok(machine.effects)
}

fn dominator_subtrees(function: &Function) -> Vec<Range<usize>> {
    let count = function.blocks.len();
    let mut sizes = vec![1; count];
    for id in (1..count).rev() {
        sizes[function.blocks[id].dominator] += sizes[id];
    }
    let (mut subtrees, mut next_child) = (vec![0..count; count], vec![1; count]);
    for id in 1..count {
        let parent = function.blocks[id].dominator;
        let start = next_child[parent];
        subtrees[id] = start..start + sizes[id];
        next_child[parent] += sizes[id];
        next_child[id] = start + 1;
    }
    subtrees
}

impl Machine<'_> {
    fn run(&mut self, inst: &Inst) -> Result {
        let info = self.target.info(inst.opcode);
        let inputs = self.inputs(inst)?;
        match inst.opcode {
            Opcode::ENTRY => self.receive(inst)?,
            Opcode::COPY => self.copy(inst, inputs)?,
            Opcode::PROLOGUE => self.prologue()?,
            Opcode::EPILOGUE => self.epilogue()?,
            _ if info.is_call || info.is_terminator => self.transfer(inst, inputs)?,
            _ if info.may_load || info.may_store => self.access(inst, &inputs)?,
            _ => self.compute(inst, inputs)?,
        }
        if info.defs.contains(&self.target.scratch) {
            self.scratch = None;
        }
        Ok(())
    }

    fn inputs(&mut self, inst: &Inst) -> Result<Values> {
        let condition = self.target.info(inst.opcode).condition();
        let mut inputs = Values::new();
        for (index, &operand) in inst.operands.iter().enumerate() {
            match operand {
                Operand::Reg(reg) => inputs.push(self.read(reg)?),
                Operand::FixedUse(reg, at) => inputs.extend([self.read(reg)?, Value::number(at.index() as i64)]),
                Operand::Imm(code) if condition == Some(index) => inputs.push(self.test_flags(code)?),
                Operand::Imm(number) => inputs.push(Value::number(number)),
                Operand::Slot(slot) => inputs.push(match &self.frame.placement {
                    Some(placement) => Value::STACK.plus(placement.offset(slot) - placement.size),
                    None => self.terms.value(Term::Slot(slot)),
                }),
                Operand::Symbol(_) | Operand::Target(_) => inputs.push(self.terms.value(Term::Label(operand))),
                Operand::Def(_) | Operand::FixedDef(..) | Operand::FrameGrowth(_) => {}
            }
        }
        Ok(inputs)
    }

    fn read(&mut self, reg: Reg) -> Result<Value> {
        if reg.is_virtual() {
            match self.virtuals[reg.virtual_index()] {
                Some((home, value)) if self.subtrees[home].contains(&self.subtrees[self.block].start) => Ok(value),
                _ => Err("reads a register whose definition does not dominate it"),
            }
        } else if reg == self.target.scratch {
            self.scratch.ok_or("reads the scratch register, which holds nothing")
        } else if reg == self.target.stack_pointer {
            Ok(self.stack_pointer)
        } else if reg == self.target.zero {
            Ok(Value::number(0))
        } else {
            Ok(self.contents(Place::Register(reg)))
        }
    }

    fn contents(&mut self, place: Place) -> Value {
        match self.written.get(&place) {
            Some(&value) => value,
            None => self.terms.value(Term::Held(self.point, place)),
        }
    }

    fn write(&mut self, reg: Reg, value: Value) -> Result {
        if reg.is_virtual() {
            if self.virtuals[reg.virtual_index()].replace((self.block, value)).is_some() {
                return Err("defines a virtual register again");
            }
        } else if reg == self.target.scratch {
            self.scratch = Some(value);
        } else if reg == self.target.stack_pointer {
            self.stack_pointer = value;
        } else {
            self.written.insert(Place::Register(reg), value);
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.written.clear();
        (self.flags, self.scratch) = (None, None);
    }

    /// Whether `condition` holds. A test of the sign or zero flag is spelt as a comparison of the result with zero, so
    /// `cmp a, b; b.mi` is the same as `d = sub a, b; cmp d, 0; b.lt`.
    fn test_flags(&mut self, condition: i64) -> Result<Value> {
        let (compare, inputs) = self.flags.clone().ok_or("reads flags that no comparison is known to have set")?;
        let form = self.target.flag_forms.iter().find(|form| form.compare == compare);
        let test = self.target.zero_tests.iter().find(|test| test.after_arithmetic == condition);
        let zero = Value::number(0);
        let term = match (form, test) {
            (Some(form), Some(test)) if (compare, inputs[1]) != (test.compare, zero) => {
                let result = self.terms.value(Term::Computed(form.plain, inputs));
                Term::Condition(test.after_compare, test.compare, Values::from_slice(&[result, zero]))
            }
            _ => Term::Condition(condition, compare, inputs),
        };
        Ok(self.terms.value(term))
    }

    fn compute(&mut self, inst: &Inst, mut inputs: Values) -> Result {
        let info = self.target.info(inst.opcode);
        if info.is_commutable {
            inputs.sort();
        }
        let form = self.target.flag_forms.iter().find(|form| form.setting == inst.opcode);
        if self.target.flags.is_some_and(|flags| info.defs.contains(&flags)) {
            self.flags = Some((form.map_or(inst.opcode, |form| form.compare), inputs.clone()));
        }
        let Some(result) = inst.defs().next() else { return Ok(()) };
        let opcode = form.map_or(inst.opcode, |form| form.plain);
        let value = match (self.semantics.evaluate)(opcode, &inputs) {
            Some(value) => value,
            None => self.terms.value(Term::Computed(opcode, inputs)),
        };
        // Some effect would differ too, but this names the instruction at fault.
        if self.terms.is_new(value) {
            return Err("does not read the values or the flags that it read before");
        }
        self.write(result, value)
    }

    /// Defines parameters, or the result of a call.
    fn receive(&mut self, inst: &Inst) -> Result {
        for operand in &inst.operands {
            if let Operand::FixedDef(reg, at) = *operand {
                let value = self.terms.value(Term::Held(self.point, Place::Register(at)));
                self.write(reg, value)?;
            }
        }
        Ok(())
    }

    /// A phi is defined as its block starts, and the copies that give it its values are effects.
    fn copy(&mut self, inst: &Inst, mut inputs: Values) -> Result {
        let successor = self.function.blocks[self.block].successors[0];
        for phi in inst.defs() {
            let value = self.terms.value(Term::Held(Point::StartOf(successor), Place::Register(phi)));
            self.virtuals[phi.virtual_index()] = Some((successor, value));
            inputs.push(value);
        }
        self.record(inst, 0, inputs, None)
    }

    fn prologue(&mut self) -> Result {
        for (reg, offset) in self.frame.saved_offsets() {
            let value = self.read(reg)?;
            self.written.insert(Place::Saved(offset), value);
        }
        self.stack_pointer = Value::STACK.plus(-self.frame.placement.as_ref().ok_or("has no frame")?.size);
        Ok(())
    }

    fn epilogue(&mut self) -> Result {
        for (reg, offset) in self.frame.saved_offsets() {
            let value = self.contents(Place::Saved(offset));
            self.write(reg, value)?;
        }
        self.stack_pointer = Value::STACK;
        Ok(())
    }

    /// A call, or the exit of a block.
    fn transfer(&mut self, inst: &Inst, mut inputs: Values) -> Result {
        inputs.push(self.stack_pointer);
        for (&place, &value) in &self.written {
            let old = self.terms.value(Term::Held(self.point, place));
            if value != old {
                inputs.extend([old, value]);
            }
        }
        self.record(inst, 0, inputs, None)?;
        if self.target.info(inst.opcode).is_call {
            self.point = Point::AfterCall(inst.effects[0]);
            self.forget();
        }
        self.receive(inst)
    }

    /// A load or a store. Its operands are one or two values, a base, and perhaps an offset or an index.
    fn access(&mut self, inst: &Inst, inputs: &[Value]) -> Result {
        let info = self.target.info(inst.opcode);
        let (single, write_back) = self.semantics.forms[inst.opcode.index()];
        let (count, bytes) = (info.values_moved(), self.target.info(single).access_bytes);
        let (stored, parts) = inputs.split_at(if info.may_store { count } else { 0 });
        let sum = match inst.operands.get(count + 1) {
            Some(&Operand::Imm(offset)) => parts[0].plus(offset),
            _ => self.terms.value(Term::Computed(single, parts.into())),
        };
        let first = if write_back == WriteBack::After { parts[0] } else { sum };
        if write_back == WriteBack::Before {
            self.write_back(inst, sum)?;
        }
        for index in 0..count {
            let address = first.plus(index as i64 * bytes);
            let access = Access { address, bytes, memory: inst.memory.advanced(index as i64 * bytes) };
            if let Some(loaded) = self.move_value(inst, index, access, stored.get(index).copied())? {
                self.write(inst.operands[index].defined().expect("a load has its results first"), loaded)?;
            }
        }
        if write_back == WriteBack::After {
            self.write_back(inst, sum)?;
        }
        Ok(())
    }

    fn write_back(&mut self, inst: &Inst, sum: Value) -> Result {
        let count = self.target.info(inst.opcode).values_moved();
        let base = inst.operands[count].used().ok_or("steps a base that is no register")?;
        if inst.operands[..count].iter().any(|value| value.reg() == Some(base)) {
            return Err("steps a register that it also loads or stores");
        }
        // The scheduler goes by the operands.
        if !inst.defs().any(|reg| reg == base) {
            return Err("steps a base that it does not list as written");
        }
        self.write(base, sum)
    }

    /// Stores `stored`, or else loads a value and gives it.
    fn move_value(
        &mut self,
        inst: &Inst,
        index: usize,
        access: Access,
        stored: Option<Value>,
    ) -> Result<Option<Value>> {
        let single = self.semantics.forms[inst.opcode.index()].0;
        if access.memory.object == Object::SaveArea {
            let offset = access.address.distance_from(Value::STACK).ok_or("misses the save area")?;
            let is_ours = access.address.distance_from(self.stack_pointer).is_some_and(|above| above >= 0);
            if !is_ours || access.bytes != Frame::SAVE_BYTES {
                return Err("keeps a saved register below the stack pointer, or only a part of one");
            }
            let Some(value) = stored else { return Ok(Some(self.contents(Place::Saved(offset)))) };
            self.written.insert(Place::Saved(offset), value);
            return Ok(None);
        }
        if inst.effects == Inst::NO_EFFECTS && access.memory.object == Object::Constant && stored.is_none() {
            return Ok(Some(self.terms.value(Term::Computed(single, Values::from_slice(&[access.address])))));
        }
        self.record(inst, index, stored.into_iter().chain([access.address]).collect(), Some(access))?;
        Ok(stored.is_none().then(|| self.terms.value(Term::Loaded(inst.effects[index]))))
    }

    fn record(&mut self, inst: &Inst, index: usize, inputs: Values, access: Option<Access>) -> Result {
        if inst.effects == Inst::NO_EFFECTS {
            return Err("was not there before");
        }
        self.effects.push(Effect {
            number: inst.effects[index] as usize,
            opcode: self.semantics.forms[inst.opcode.index()].0,
            line: inst.line,
            block: self.block,
            inputs,
            access,
            stack_pointer: self.stack_pointer,
        });
        Ok(())
    }
}
