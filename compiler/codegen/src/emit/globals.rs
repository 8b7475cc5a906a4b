//! Writes the globals where `data` placed them, and the strings and vector constants.

use super::quote::quoted;
use crate::data::{Data, Section, bytes_of};
use crate::description::Description;
use crate::symbols::Symbols;
use std::fmt::Write;
use sysyc_ir::{Global, GlobalId, Module, StringId};

/// Zeroed data beyond this goes after the library's own, which its code must still reach.
const HUGE_BYTES: i64 = 1 << 30;

const LINE_BYTES: u32 = 64;

const WORDS_PER_LINE: usize = 8;

pub fn write(module: &Module, data: &Data, symbols: &Symbols, target: &Description, out: &mut String) {
    for section in [Section::Small, Section::Initialized, Section::ReadOnly, Section::Zeroed] {
        let offset = |id: GlobalId| data.places[id.index()].1;
        let mut members: Vec<GlobalId> =
            module.global_ids().filter(|id| data.places[id.index()].0 == section).collect();
        members.sort_by_key(|&id| (offset(id), module[id].words));
        let Some(&last) = members.last() else { continue };
        let size = offset(last) + bytes_of(&module[last]);
        match section {
            Section::Small => {
                put!(
                    out,
                    "\n\t.section {},\"aw\"\n\t.balign {}",
                    target.small_data_section,
                    target.small_data_alignment
                );
                put!(out, "\t.set {}, .+{}", Symbols::SMALL_DATA, target.small_data_bias);
            }
            Section::Initialized => put!(out, "\n\t.data\n\t.balign {LINE_BYTES}"),
            Section::ReadOnly => {
                // Tables that fit one page should not straddle two, where each costs a fault.
                let fit_a_page = target.core.first_touch_cost > 0 && size <= target.core.page_bytes.into();
                let alignment = if fit_a_page { (size as u32).next_power_of_two().max(LINE_BYTES) } else { LINE_BYTES };
                put!(out, "\n\t.section .rodata\n\t.balign {alignment}")
            }
            Section::Zeroed if size > HUGE_BYTES => {
                put!(out, "\n\t.section .hugebss,\"aw\",%nobits\n\t.balign {LINE_BYTES}")
            }
            Section::Zeroed => put!(out, "\n\t.bss\n\t.balign {LINE_BYTES}"),
        }
        let mut end = 0;
        for id in members {
            zeros(offset(id) - end, out);
            write_global(&module[id], symbols.label(symbols.global(id)), out);
            end = offset(id) + bytes_of(&module[id]);
        }
    }
    write_constants(module, symbols, out);
}

fn zeros(bytes: i64, out: &mut String) {
    if bytes > 0 {
        put!(out, "\t.zero {bytes}");
    }
}

fn words(values: impl Iterator<Item = i32>, out: &mut String) {
    put!(out, "\t.word {}", values.map(|value| value.to_string()).collect::<Vec<_>>().join(", "));
}

fn write_global(global: &Global, label: &str, out: &mut String) {
    put!(out, "\t.type {label}, %object\n\t.size {label}, {}\n{label}:", bytes_of(global));
    let mut next = 0;
    for line in global.init.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.chunks(WORDS_PER_LINE)) {
        zeros(4 * i64::from(line[0].0 - next), out);
        words(line.iter().map(|&(_, bits)| bits as i32), out);
        next = line[0].0 + line.len() as u32;
    }
    zeros(4 * i64::from(global.words - next), out);
}

fn write_constants(module: &Module, symbols: &Symbols, out: &mut String) {
    if symbols.literals.is_empty() && module.strings.is_empty() {
        return;
    }
    put!(out, "\n\t.section .rodata\n\t.balign 16");
    for (symbol, lanes) in &symbols.literals {
        put!(out, "{}:", symbols.label(*symbol));
        words(lanes.iter().copied(), out);
    }
    for (index, string) in module.strings.iter().enumerate() {
        put!(out, "{}:\n\t.string {}", symbols.label(symbols.string(StringId(index as u32))), quoted(string));
    }
}
