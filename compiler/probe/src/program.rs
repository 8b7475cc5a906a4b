//! An executable together with the assembly that it was linked from.

use crate::decode::Instruction;
use crate::image::Image;
use crate::{Isa, Listing, Result};

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    /// An index into the listing's lines.
    Line(usize),
    /// A function of the SysY library or of libc.
    Library(&'a str),
}

pub struct Program {
    pub listing: Listing,
    pub(crate) image: Image,
    /// All the code, the libraries' too, by rising address.
    pub(crate) instructions: Vec<Instruction>,
}

impl Program {
    /// `executable` was linked from [`Listing::marked`].
    pub fn new(listing: Listing, executable: Vec<u8>) -> Result<Self> {
        let image = Image::new(executable)?;
        let mut instructions = Vec::new();
        let mut address = image.text.start;
        // Data among the code could put a sweep out of step, so each symbol starts it again.
        let mut starts: Vec<_> = image.functions.keys().chain(image.marks.keys()).copied().collect();
        starts.sort_unstable();
        for end in starts.into_iter().chain([image.text.end]) {
            while address < end {
                let instruction = image.isa.decode(address, &image.bytes[image.offset_of(address)..]);
                address += u64::from(instruction.size);
                instructions.push(instruction);
            }
            address = end;
        }
        Ok(Self { listing, image, instructions })
    }

    pub fn isa(&self) -> Isa {
        self.image.isa
    }

    pub(crate) fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    /// Where the instruction with this index came from.
    pub fn place(&self, index: usize) -> Place<'_> {
        self.place_at(self.instructions[index].address)
    }

    pub(crate) fn place_at(&self, address: u64) -> Place<'_> {
        let mark = self.image.marks.range(..=address).next_back();
        let function = self.image.functions.range(..=address).next_back();
        match (mark, function) {
            (Some((marked, &line)), _) if function.is_none_or(|(start, _)| start <= marked) => Place::Line(line),
            (_, Some((_, name))) => Place::Library(name),
            (_, None) => Place::Library("(start-up)"),
        }
    }

    pub(crate) fn is_own(&self, address: u64) -> bool {
        self.image.text.contains(&address) && matches!(self.place_at(address), Place::Line(_))
    }

    /// Such as "in function `f`, at line 12 of the assembly: ldr w0, [x1]".
    pub(crate) fn describe(&self, address: u64) -> String {
        match self.place_at(address) {
            Place::Library(name) => format!("in the library's `{name}`"),
            Place::Line(index) => {
                let line = &self.listing.lines[index];
                let source = line.source_line.map(|line| format!(" (source line {line})")).unwrap_or_default();
                let code = line.text.split_whitespace().collect::<Vec<_>>().join(" ");
                let function = self.listing.function_of(index);
                format!("in function `{function}`, at line {} of the assembly{source}: {code}", index + 1)
            }
        }
    }
}
