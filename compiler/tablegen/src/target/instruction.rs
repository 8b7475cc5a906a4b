//! An instruction record, with its operands and assembly syntax checked against each other.

use super::operand::OperandKind;
use super::view::View;
use crate::error::Result;

pub struct Instruction<'a> {
    pub record: View<'a>,
    /// The outputs, then the inputs.
    pub operands: Vec<(&'a str, OperandKind<'a>)>,
    pub outputs: usize,
}

pub enum Piece<'a> {
    Text(&'a str),
    Operand(usize),
}

impl<'a> Instruction<'a> {
    pub fn of(record: View<'a>) -> Result<Self> {
        let mut instruction = Instruction { record, operands: Vec::new(), outputs: 0 };
        instruction.add_operands("OutOperandList")?;
        instruction.outputs = instruction.operands.len();
        if instruction.operands.iter().any(|(_, kind)| !matches!(kind, OperandKind::Register(_))) {
            return Err(record.error("an output must be a register"));
        }
        instruction.add_operands("InOperandList")?;
        Ok(instruction)
    }

    fn add_operands(&mut self, field: &str) -> Result<()> {
        let record = self.record;
        for (value, name) in &record.dag(field)?.items {
            let (Some(kind), Some(name)) = (record.as_record(value).and_then(OperandKind::of), name) else {
                return Err(record.error("write each operand as KIND:$name, with a register class or an operand kind"));
            };
            if self.position(name).is_ok() {
                return Err(record.error(format!("two operands are named ${name}")));
            }
            self.operands.push((name, kind));
        }
        Ok(())
    }

    pub fn inputs(&self) -> &[(&'a str, OperandKind<'a>)] {
        &self.operands[self.outputs..]
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        let missing = || self.record.error(format!("`{}` has no operand ${name}", self.record.name()));
        self.operands.iter().position(|operand| operand.0 == name).ok_or_else(missing)
    }

    /// The input that the string in `field` names, if it is not empty.
    pub fn named_input(&self, field: &str) -> Result<Option<usize>> {
        match self.record.text(field)? {
            "" => Ok(None),
            name if self.position(name)? >= self.outputs => self.position(name).map(Some),
            name => Err(self.record.error(format!("`{field}` must name an input, but ${name} is an output"))),
        }
    }

    /// The instruction that the string in `field` names. It is a string because it may be defined later.
    pub fn relative(&self, field: &str) -> Result<Option<View<'a>>> {
        let name = self.record.text(field)?;
        match self.record.records.find(name).map(|id| self.record.at(id)) {
            Some(found) if found.is("Instruction") => Ok(Some(found)),
            _ if name.is_empty() => Ok(None),
            _ => Err(self.record.error(format!("`{field}` names `{name}`, which is not an instruction"))),
        }
    }

    pub fn syntax(&self) -> Result<Vec<Piece<'a>>> {
        let mut parts = self.record.text("AsmString")?.split('$');
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default())];
        for part in parts {
            let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
            pieces.extend([Piece::Operand(self.position(&part[..end])?), Piece::Text(&part[end..])]);
        }
        pieces.retain(|piece| !matches!(piece, Piece::Text("")));
        Ok(pieces)
    }
}
