//! A linked 64-bit ELF executable: its code and symbols, and how to add a segment to it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use object::elf::{FileHeader64, PF_R, PF_W, PF_X, PT_LOAD, PT_NOTE, PT_TLS, ProgramHeader64};
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind, pod};

use crate::listing::MARK;
use crate::{Isa, Result};

/// The largest page of any host.
pub(crate) const PAGE: u64 = 1 << 16;

pub(crate) struct Image {
    pub bytes: Vec<u8>,
    pub isa: Isa,
    pub entry: u64,
    /// From the first section of code to the last.
    pub text: Range<u64>,
    text_offset: usize,
    /// Where the executable's first byte is loaded, and where its last variable ends.
    pub extent: Range<u64>,
    pub functions: BTreeMap<u64, String>,
    /// The functions that other object files can call.
    pub exported: HashMap<String, u64>,
    /// The index of the assembly line that starts at each address.
    pub marks: BTreeMap<u64, usize>,
    /// Where `support.c` keeps the end of the trace: an address, or on AArch64 a distance from the thread pointer.
    pub trace_cursor: u64,
}

impl Image {
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let file = ElfFile64::<LE>::parse(&*bytes).map_err(|_| "it is not a 64-bit ELF executable")?;
        let isa = match file.architecture() {
            Architecture::Aarch64 => Isa::Aarch64,
            Architecture::Riscv64 => Isa::Riscv64,
            other => return Err(format!("it is for {other:?}, not for AArch64 or RV64GC")),
        };
        let code: Vec<_> = file.sections().filter(|section| section.kind() == SectionKind::Text).collect();
        let (first, last) = code.first().zip(code.last()).ok_or("it has no code")?;
        let text = first.address()..last.address() + last.size();
        let text_offset = first.file_range().ok_or("it has no code")?.0;
        if text.is_empty() || last.file_range().map(|(at, size)| at + size) != Some(text_offset + text.end - text.start)
        {
            return Err("its code is not in one piece".to_owned());
        }
        let loaded = || file.elf_program_headers().iter().filter(|header| header.p_type.get(LE) == PT_LOAD);
        let start = loaded().map(|header| header.p_vaddr.get(LE)).min().unwrap_or(0);
        let end = loaded().map(|header| header.p_vaddr.get(LE) + header.p_memsz.get(LE)).max().unwrap_or(0);

        let (mut functions, mut exported, mut marks) = (BTreeMap::<_, String>::new(), HashMap::new(), BTreeMap::new());
        for symbol in file.symbols().filter(|symbol| text.contains(&symbol.address())) {
            let (address, name) = (symbol.address(), symbol.name().unwrap_or_default());
            if let Some(line) = name.strip_prefix(MARK).and_then(|line| line.parse::<usize>().ok()) {
                // The earlier of two lines at one address became no bytes.
                let known = marks.entry(address).or_insert(line);
                *known = line.max(*known);
                continue;
            }
            if symbol.is_global() {
                exported.insert(name.to_owned(), address);
            }
            // The shortest of a function's names is the one that people know.
            let is_shortest = functions.get(&address).is_none_or(|known| name.len() < known.len());
            if symbol.kind() == SymbolKind::Text && is_shortest {
                functions.insert(address, name.to_owned());
            }
        }
        let mut trace_cursor = file.symbol_by_name("sysyc_probe_cursor").map_or(0, |symbol| symbol.address());
        if isa == Isa::Aarch64 {
            // A thread's variables follow a header of 16 bytes.
            let variables = file.elf_program_headers().iter().find(|header| header.p_type.get(LE) == PT_TLS);
            trace_cursor += variables.map_or(0, |header| header.p_align.get(LE)).max(16);
        }
        let (entry, text_offset) = (file.entry(), text_offset as usize);
        Ok(Self { bytes, isa, entry, text, text_offset, extent: start..end, functions, exported, marks, trace_cursor })
    }

    /// Where the code at `address` is in the file.
    pub fn offset_of(&self, address: u64) -> usize {
        self.text_offset + (address - self.text.start) as usize
    }

    /// Where a new segment can go. QEMU finds the headers by the lowest of each segment's address less its place in
    /// the file, so a gap of the file's size is left.
    pub fn free_address(&self) -> u64 {
        (self.extent.end + self.bytes.len() as u64).next_multiple_of(PAGE) + PAGE
    }

    /// The executable with `contents` at the free address, padded to `size` in memory, and with another entry point.
    pub fn with_segment(&self, contents: &[u8], size: u64, entry: u64) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        bytes.resize(bytes.len().next_multiple_of(PAGE as usize), 0);
        let offset = bytes.len() as u64;
        bytes.extend(contents);

        let malformed = |()| "its headers are malformed";
        let (header, _) = pod::from_bytes_mut::<FileHeader64<LE>>(&mut bytes).map_err(malformed)?;
        header.e_entry.set(LE, entry);
        let (table, count) = (header.e_phoff.get(LE) as usize, header.e_phnum.get(LE).into());
        let (segments, _) =
            pod::slice_from_bytes_mut::<ProgramHeader64<LE>>(&mut bytes[table..], count).map_err(malformed)?;
        // The table cannot grow, but nothing reads the notes.
        let segment = segments.iter_mut().find(|header| header.p_type.get(LE) == PT_NOTE);
        let segment = segment.ok_or("it has no room for another segment")?;
        segment.p_type.set(LE, PT_LOAD);
        segment.p_flags.set(LE, PF_R | PF_W | PF_X);
        segment.p_offset.set(LE, offset);
        segment.p_vaddr.set(LE, self.free_address());
        segment.p_paddr.set(LE, self.free_address());
        segment.p_filesz.set(LE, contents.len() as u64);
        segment.p_memsz.set(LE, size);
        segment.p_align.set(LE, PAGE);
        Ok(bytes)
    }
}
