//! Small functions as text. A line is a block: its frequency, its successors, and its instructions.
//!
//! ```text
//! 1 -> 1 2: a b =; c = a b; = c; d <- a; return d
//! ```
//!
//! That defines `a` and `b`, computes `c` from them, reads `c`, copies `a` to `d`, and returns it.

use crate::builder::Builder;
use std::collections::HashMap;
use sysyc_regalloc::{Class, Kind, Role, VReg};

pub fn sketch(text: &str) -> Builder {
    let mut code = Builder::default();
    let mut vregs: HashMap<&str, VReg> = HashMap::new();
    for line in text.trim().lines() {
        let (head, body) = line.split_once(':').unwrap();
        let (frequency, successors) = head.split_once("->").unwrap_or((head, ""));
        let successors: Vec<usize> = successors.split_whitespace().map(|word| word.parse().unwrap()).collect();
        code.block(frequency.trim().parse().unwrap(), &successors);
        for inst in body.split(';').filter(|inst| !inst.trim().is_empty()) {
            let sign = ["=", "<-", "return"].into_iter().find(|sign| inst.contains(sign)).unwrap();
            let [defs, uses] = <[&str; 2]>::from(inst.split_once(sign).unwrap()).map(|names| {
                let names = names.split_whitespace();
                names.map(|name| *vregs.entry(name).or_insert_with(|| code.vreg(Class::Int))).collect::<Vec<_>>()
            });
            match sign {
                "<-" => code.copy(defs.into_iter().zip(uses)),
                "return" => code.ret(uses[0]),
                _ if defs.is_empty() => code.consume(&uses),
                _ => {
                    for def in defs {
                        code.push(Kind::Plain, uses.iter().map(|&vreg| (vreg, Role::Use)).chain([(def, Role::Def)]));
                    }
                }
            }
        }
        if !body.contains("return") {
            code.consume(&[]);
        }
    }
    code
}
