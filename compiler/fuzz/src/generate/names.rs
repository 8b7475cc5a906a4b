//! Gives each shape in a program its own names, some of which mean something to libc or to an assembler.

use std::collections::{HashMap, HashSet};

use crate::random::Random;
use crate::syntax::RESERVED;

const AWKWARD: &str = "memset memcpy malloc free exit printf abs min max stdout errno pthread_create sched_yield \
    x0 w1 x30 sp lr fp xzr v0 s0 q1 lsl eq a0 t0 ra zero gp tp fa0 add ret text _start _ L1 N A sum tmp data count";

/// Splits off a word, a number, a string or one other character.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let word_end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let string_end = text.strip_prefix('"').and_then(|rest| rest.find('"')).map(|length| length + 2);
    text.split_at(string_end.unwrap_or(word_end.max(text.chars().next().map_or(0, char::len_utf8))))
}

#[derive(Default)]
pub(super) struct Names {
    /// Every name gets a number, so that it is no word of C or of its library.
    pub are_plain: bool,
    taken: HashSet<String>,
    in_shape: HashMap<String, String>,
}

impl Names {
    pub fn start_shape(&mut self) {
        self.in_shape = RESERVED.split(' ').map(|word| (word.to_owned(), word.to_owned())).collect();
    }

    pub fn rename(&mut self, name: &str, random: &mut Random) -> String {
        if let Some(known) = self.in_shape.get(name) {
            return known.clone();
        }
        let stem = if !self.are_plain && random.one_in(6) {
            *random.pick(&AWKWARD.split(' ').collect::<Vec<_>>())
        } else {
            name
        };
        let mut fresh = if self.are_plain { format!("{stem}_1") } else { stem.to_owned() };
        while !self.taken.insert(fresh.clone()) {
            fresh = format!("{stem}_{}", random.below(self.taken.len() + 1));
        }
        self.in_shape.insert(name.to_owned(), fresh.clone());
        fresh
    }

    pub fn rename_all(&mut self, mut text: &str, random: &mut Random) -> String {
        let mut renamed = String::new();
        while !text.is_empty() {
            let word;
            (word, text) = split_word(text);
            if word.starts_with(|first: char| first.is_ascii_lowercase()) {
                renamed += &self.rename(word, random);
            } else {
                renamed += word;
            }
        }
        renamed
    }
}
