//! Says where a program died, from the line that `crash.c` wrote.

use crate::Program;

/// C source to link into a program, so that it reports its crash.
pub const REPORTER: &str = include_str!("crash.c");
/// The variable that names a file for the report. Without it, the report goes to standard error.
pub const FILE_VARIABLE: &str = "SYSYC_CRASH_FILE";

const SEGMENTATION_FAULT: i32 = 11;
/// A fault this near the stack pointer is taken to be past the stack's end.
const STACK_REACH: u64 = 1 << 16;

pub struct Crash {
    pub signal: i32,
    /// These are distances from the executable's first byte, which need not be loaded where it was linked.
    pc: u64,
    return_addresses: Vec<u64>,
    absolute_pc: u64,
    sp: u64,
    fault: u64,
}

impl Crash {
    pub fn find(text: &str) -> Option<Self> {
        let line = text.lines().rev().find_map(|line| line.strip_prefix("sysyc-crash "))?;
        let numbers: Vec<_> = line.split(' ').map_while(|word| u64::from_str_radix(word, 16).ok()).collect();
        let (&[signal, pc, link, sp, fault, base], stack) = numbers.split_first_chunk()?;
        let return_addresses = [link].iter().chain(stack).map(|address| address.wrapping_sub(base)).collect();
        Some(Self { signal: signal as i32, pc: pc.wrapping_sub(base), return_addresses, absolute_pc: pc, sp, fault })
    }

    /// Whether control had left the code altogether, so that the place says nothing of the cause.
    pub fn went_astray(&self) -> bool {
        self.signal == SEGMENTATION_FAULT && self.fault == self.absolute_pc
    }

    /// Lines that give the place, and for a segmentation fault the address.
    pub fn explain(&self, program: &Program) -> Vec<String> {
        let image = &program.image;
        let linked = |distance: u64| distance.wrapping_add(image.extent.start);
        let pc = linked(self.pc);
        let mut lines = vec![if image.text.contains(&pc) {
            program.describe(pc)
        } else if self.went_astray() {
            format!("at {:#x}, where there is no code: a return or a jump went astray", self.absolute_pc)
        } else {
            "in the C library".to_owned()
        }];
        if !program.is_own(pc) {
            let call_before = |address: u64| {
                let call = &program.instructions[program.index_of(address)?.checked_sub(1)?];
                (call.link().is_some() && program.is_own(call.address)).then_some(call.address)
            };
            let call = self.return_addresses.iter().find_map(|&address| call_before(linked(address)));
            lines.extend(call.map(|call| format!("the last call was {}", program.describe(call))));
        }
        if self.signal == SEGMENTATION_FAULT && !self.went_astray() {
            let overflowed = self.fault.abs_diff(self.sp) < STACK_REACH;
            let hint =
                if overflowed { ", beside the stack pointer: the stack has overflowed, or sp is wrong" } else { "" };
            lines.push(format!("the address was {:#x}{hint}", self.fault));
        }
        lines
    }
}
