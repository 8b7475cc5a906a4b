//! Random expression trees over every operation and type, on boundary values. Their constants cluster at the edges of
//! the immediate fields, so they reach most patterns and the cases just outside them.

use crate::{assert_runs_right, parse};
use std::fmt::Write;
use sysyc_codegen::Target;

#[rustfmt::skip]
const INTS: &[i64] = &[
    0, 0, 0, 1, 1, -1, -1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 31, 32, 33, 63, 255, 256, -256, 2046, 2047, 2048, -2048,
    -2049, 4095, 4096, -4096, 4097, 0xffff, 0x10000, 0xfff000, 0x0f0f0f0f, 0x55555556, 0x7ffff800, 0x7fffffff,
    -0x7fffffff, -0x80000000,
];
const WIDE: &[i64] = &[0x8000_0000, 0xffff_ffff, 1 << 32, 0x1234_5678_9abc_def1, -0x1234_0000_0001, i64::MAX, i64::MIN];
const FLOATS: &[f32] = &[0.0, -0.0, 1.0, -1.5, 0.125, 31.0, 32.0, 0.1, 1e20, f32::INFINITY, f32::NAN];
const CONDITIONS: &[&str] = &["eq", "ne", "lt", "le", "gt", "ge", "ult", "ule", "ugt", "uge"];

struct Generator {
    state: u64,
    /// Whether the target has vectors and the operations that come with them.
    is_rich: bool,
    text: String,
    /// The values of the function so far, with their types.
    values: Vec<(String, &'static str)>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn types(&self) -> &'static [&'static str] {
        &["i1", "i32", "i64", "f32", "v4i32", "v4f32"][..if self.is_rich { 6 } else { 4 }]
    }

    fn constant(&mut self, ty: &str) -> String {
        match ty {
            "i1" => self.pick(&["true", "false"]).to_owned(),
            "f32" | "v4f32" => match self.pick(FLOATS) {
                float if float.is_finite() => format!("{float:?}:{ty}"),
                float => format!("{:#x}:{ty}", float.to_bits()),
            },
            "i64" if self.below(4) == 0 => format!("{}:i64", self.pick(WIDE)),
            _ => format!("{}:{ty}", self.pick(INTS)),
        }
    }

    fn emit(&mut self, op: &str, ty: &'static str, args: &[String]) -> String {
        let name = format!("%{}", self.values.len());
        writeln!(self.text, "  {name} = {op} {ty} {}", args.join(", ")).unwrap();
        self.values.push((name.clone(), ty));
        name
    }

    fn apply(&mut self, op: &str, ty: &'static str, inputs: &[&'static str], depth: u32) -> String {
        let args: Vec<String> = inputs.iter().map(|input| self.value(input, depth)).collect();
        self.emit(op, ty, &args)
    }

    fn value(&mut self, ty: &'static str, depth: u32) -> String {
        match self.below(if depth == 0 { 5 } else { 10 }) {
            0 | 1 => self.constant(ty),
            2..=4 => {
                let known: Vec<usize> = (0..self.values.len()).filter(|&at| self.values[at].1 == ty).collect();
                let at = self.pick(&known);
                self.values[at].0.clone()
            }
            _ => self.operation(ty, depth - 1),
        }
    }

    fn operation(&mut self, ty: &'static str, depth: u32) -> String {
        let is_vector = ty.starts_with('v');
        match self.below(10) {
            0 if self.is_rich || ty != "f32" => {
                let condition = self.condition(is_vector, depth);
                let args = [condition, self.value(ty, depth), self.value(ty, depth)];
                self.emit("select", ty, &args)
            }
            9 if ty == "i32" => self.extreme(depth),
            _ if ty == "i1" => self.condition(false, depth),
            1 | 2 if is_vector => self.lanes(ty, depth),
            1..=3 => self.conversion(ty, depth),
            4 if ty.ends_with("f32") => self.apply("fneg", ty, &[ty], depth),
            _ if ty.ends_with("f32") => {
                let op = self.pick(&["fadd", "fsub", "fmul", "fdiv"]);
                self.apply(op, ty, &[ty, ty], depth)
            }
            _ => self.integer(ty, depth),
        }
    }

    /// A select among the values that it compares, as a minimum or an absolute value is.
    fn extreme(&mut self, depth: u32) -> String {
        let (a, b) = (self.value("i32", depth), self.value("i32", depth));
        let (bound, other) = match self.below(4) {
            0 => ("0".to_owned(), self.emit("sub", "i32", &["0".to_owned(), a.clone()])),
            1 => {
                let op = self.pick(&["add", "sub", "or", "xor"]);
                (b.clone(), self.emit(op, "i32", &[a.clone(), b]))
            }
            _ => (b.clone(), b),
        };
        let compare = format!("cmp.{}", self.pick(CONDITIONS));
        let mut args = [self.emit(&compare, "i1", &[a.clone(), bound]), a, other];
        args[1..].rotate_left(self.below(2));
        self.emit("select", "i32", &args)
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        let ops = ["add", "add", "add", "sub", "sub", "mul", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "mulhi"];
        let ops = [&ops[..], &["umulhi", "div", "rem"], &["min", "max", "abs", "clz", "popcount"]].concat();
        match (self.pick(&ops[..ops.len() - if self.is_rich { 0 } else { 5 }]), ty) {
            ("abs" | "clz" | "popcount", "i64") | ("div" | "rem", "v4i32") => self.integer(ty, depth),
            (op @ ("abs" | "clz" | "popcount"), _) => self.apply(op, ty, &[ty], depth),
            (op @ ("shl" | "lshr" | "ashr"), "v4i32") | (op @ ("div" | "rem"), _) => {
                let (left, mut right) = (self.value(ty, depth), format!("{}:{ty}", 1 + self.below(31)));
                if self.below(2) == 0 {
                    // Division by zero and overlong vector shifts are unspecified.
                    let (guard, bits) = if ty == "v4i32" { ("and", 31) } else { ("or", 1) };
                    let args = [self.value(ty, depth), format!("{bits}:{ty}")];
                    right = self.emit(guard, ty, &args);
                }
                self.emit(op, ty, &[left, right])
            }
            (op, _) => self.apply(op, ty, &[ty, ty], depth),
        }
    }

    fn condition(&mut self, is_vector: bool, depth: u32) -> String {
        let [ty, int, wide, float] =
            if is_vector { ["v4i32", "v4i32", "v4i32", "v4f32"] } else { ["i1", "i32", "i64", "f32"] };
        let (op, input) = match self.below(6) {
            0 => (format!("fcmp.{}", self.pick(&CONDITIONS[..6])), float),
            1 | 2 if !is_vector => (self.pick(&["and", "or", "xor"]).to_owned(), ty),
            3 => (format!("cmp.{}", self.pick(CONDITIONS)), wide),
            _ => (format!("cmp.{}", self.pick(CONDITIONS)), int),
        };
        self.apply(&op, ty, &[input, input], depth)
    }

    fn conversion(&mut self, ty: &'static str, depth: u32) -> String {
        let (op, input) = match ty {
            "i64" => (self.pick(&["sext", "sext", "zext"]), "i32"),
            "i32" if self.is_rich => self.pick(&[
                ("zext", "i1"),
                ("trunc", "i64"),
                ("extract.2", "v4i32"),
                ("reduce.add", "v4i32"),
                ("reduce.min", "v4i32"),
                ("reduce.max", "v4i32"),
            ]),
            "i32" => self.pick(&[("zext", "i1"), ("trunc", "i64")]),
            "f32" if self.is_rich => self.pick(&[("itof", "i32"), ("bitcast", "i32"), ("extract.1", "v4f32")]),
            "f32" => (self.pick(&["itof", "bitcast"]), "i32"),
            "v4f32" => (self.pick(&["itof", "bitcast"]), "v4i32"),
            _ => {
                let float = self.apply("itof", "v4f32", &[ty], depth);
                return self.emit("ftoi", ty, &[float]);
            }
        };
        self.apply(op, ty, &[input], depth)
    }

    fn lanes(&mut self, ty: &'static str, depth: u32) -> String {
        let (element, lane) = (&ty[2..], self.below(4));
        let shuffles = [
            "0415", "2637", "0426", "1537", "0246", "1357", "0145", "2367", "1032", "3210", "1234", "2345", "3456",
            "2222",
        ];
        match self.below(6) {
            0 => self.apply("splat", ty, &[element], depth),
            1 => self.apply(&format!("insert.{lane}"), ty, &[ty, element], depth),
            2 | 3 => {
                let picked = self.apply(&format!("extract.{lane}"), element, &[ty], depth);
                self.emit("splat", ty, &[picked])
            }
            choice => {
                let random: String = (0..4).map(|_| self.below(8).to_string()).collect();
                let picks = if choice == 4 { self.pick(&shuffles) } else { &random };
                self.apply(&format!("shuffle.{picks}"), ty, &[ty, ty], depth)
            }
        }
    }

    /// Prints a value, with every NaN as 0.
    fn print(&mut self, value: String, ty: &'static str) {
        let word = match ty {
            "v4i32" | "v4f32" => {
                return (0..4).for_each(|lane| {
                    let element = self.emit(&format!("extract.{lane}"), &ty[2..], std::slice::from_ref(&value));
                    self.print(element, &ty[2..]);
                });
            }
            "i1" => {
                let (yes, no) = ("call putint(1)\n  return", "call putint(0)\n  return");
                return writeln!(self.text, "  branch {value}, b1, b2\nb1:\n  {yes}\nb2:\n  {no}").unwrap();
            }
            "f32" => {
                let args = [
                    self.emit("fcmp.eq", "i1", &[value.clone(), value.clone()]),
                    self.emit("bitcast", "i32", &[value]),
                ];
                self.emit("select", "i32", &[args[0].clone(), args[1].clone(), "0".to_owned()])
            }
            "i64" => {
                let high = self.emit("ashr", "i64", &[value.clone(), "32:i64".to_owned()]);
                let high = self.emit("trunc", "i32", &[high]);
                self.print(high, "i32");
                self.emit("trunc", "i32", &[value])
            }
            _ => value,
        };
        writeln!(self.text, "  call @show({word})").unwrap();
        // On RISC-V this also shows a value that is not properly sign-extended.
        let wide = self.emit("sext", "i64", &[word]);
        let sign = self.emit("ashr", "i64", &[wide, "32:i64".to_owned()]);
        let sign = self.emit("trunc", "i32", &[sign]);
        writeln!(self.text, "  call @show({sign})").unwrap();
    }

    /// Opens a function with two parameters of each type.
    fn start_function(&mut self, name: &str) {
        self.values = self.types().repeat(2).into_iter().enumerate().map(|(at, ty)| (format!("%{at}"), ty)).collect();
        let parameters: Vec<String> = self.values.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        writeln!(self.text, "func void @{name}({}) {{\nb0:", parameters.join(", ")).unwrap();
    }

    /// A value whose lanes differ.
    fn argument(&mut self, ty: &'static str) -> String {
        (1..if ty.starts_with('v') { 4 } else { 0 }).fold(self.constant(ty), |vector, lane| {
            let element = self.constant(&ty[2..]);
            self.emit(&format!("insert.{lane}"), ty, &[vector, element])
        })
    }

    fn program(mut self, functions: usize) -> String {
        self.text += "func void @show(%0: i32) {\nb0:\n  call putint(%0)\n  call putch(32)\n  return\n}\n";
        for number in 0..functions {
            self.start_function(&format!("f{number}"));
            let ty = self.pick(self.types());
            let value = self.operation(ty, 2);
            self.print(value, ty);
            self.text += if ty == "i1" { "}\n" } else { "  return\n}\n" };
        }
        self.start_function("all");
        let arguments = self.values.iter().map(|value| value.0.as_str()).collect::<Vec<_>>().join(", ");
        for number in 0..functions {
            writeln!(self.text, "  call @show({number})\n  call @f{number}({arguments})\n  call putch(10)").unwrap();
        }
        self.text += "  return\n}\nfunc i32 @main() {\nb0:\n";
        for _ in 0..12 {
            let arguments: Vec<String> = self.types().repeat(2).into_iter().map(|ty| self.argument(ty)).collect();
            writeln!(self.text, "  call @all({})", arguments.join(", ")).unwrap();
        }
        self.text + "  return 0\n}\n"
    }
}

fn check(target: Target) {
    let seed = std::env::var("CODEGEN_SEED").map_or(1, |seed| seed.parse().unwrap());
    let generator =
        Generator { state: seed, is_rich: target.machine().vectors, text: String::new(), values: Vec::new() };
    assert_runs_right(&parse(&generator.program(2500)), target);
}

#[test]
fn aarch64_agrees_with_the_interpreter() {
    check(Target::AArch64);
}

#[test]
fn riscv64_agrees_with_the_interpreter() {
    check(Target::RiscV64);
}
