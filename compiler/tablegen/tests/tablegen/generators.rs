//! Each test adds a line to the RISC-V description.

use crate::{assert_error, resolve};
use sysyc_tablegen::{Error, generate_target};

fn generate(addition: &str) -> Result<String, Error> {
    generate_target(&resolve(&format!("include \"riscv64.td\"\n{addition}"))?)
}

fn rules_from_test(addition: &str) -> usize {
    generate(addition).unwrap().matches("// test.td:2\nfn rule_").count()
}

#[test]
fn commutative_nodes_match_both_ways() {
    assert_eq!(rules_from_test("def : Pat<(or (shl GPR:$a, 1), GPR:$b), (OR $a, $b)>;"), 2);
    assert_eq!(rules_from_test("def : Pat<(or (and GPR:$a, 9), GPR:$b), (OR $a, $b)>;"), 4);
    assert_eq!(rules_from_test("def : Pat<(sub (shl GPR:$a, 1), GPR:$b), (OR $a, $b)>;"), 1);
}

#[test]
fn ties_are_rejected_unless_one_pattern_is_narrower_or_cheaper() {
    assert_error(generate("def : Pat<(or GPR:$a, GPR:$b), (XOR $a, $b)>;"), 2, "ambiguous: the pattern at integer.td");
    let overlapping = "def wide : Immediate<0, 9999>; def : Pat<(or GPR:$a, wide:$k), (XOR $a, $a)>;";
    assert_error(generate(overlapping), 2, "ambiguous");
    assert_eq!(rules_from_test("def : Pat<(or GPR:$a, shift32:$k), (XORI $a, $k)>;"), 2);
    assert_eq!(rules_from_test("def : Pat<(or GPR:$a, GPR:$b), (XOR $a, (MV $b))>;"), 1);
}

#[test]
fn bad_patterns_and_instructions_are_located() {
    let cases = [
        ("def : Pat<(add FPR:$a, GPR:$b), (ADD $b, $b)>;", "no type fits"),
        ("def : Pat<(fneg FPR:$a), (FMV_X_W $a)>;", "no type fits"),
        ("def : Pat<(abs GPR:$a), (FMV_X_W $a)>;", "$a cannot be used as a `FPR`"),
        ("def : Pat<(smin GPR:$a, simm32:$k), (ADDI $a, $k)>;", "$k cannot be used as a `simm12`"),
        ("def : Pat<(abs GPR:$a), (ADDI $a, 4096)>;", "4096 cannot be used"),
        ("def : Pat<(abs GPR:$a), (ADD $a, $b)>;", "does not bind $b"),
        ("def : Pat<(abs GPR:$a), (ADD $a)>;", "needs 2 input"),
        ("def : Pat<(abs GPR:$a, GPR:$b), (MV $a)>;", "takes 1 input"),
        ("def : Pat<(MV GPR:$a), (MV $a)>;", "not a node"),
        ("def : Pat<(i32 GPR:$a), (MV $a)>;", "that same value"),
        ("def Partial : Subtree<[i32], GPR>;", "needs a rule"),
        ("def I : Instruction<(outs), (ins GPR:$a), \"i $b\", Alu>;", "no operand $b"),
        ("def I : Instruction<(outs simm12:$a), (ins), \"i\", Alu>;", "must be a register"),
        ("def I : BranchOn<\"i\", \"NOPE\">;", "not an instruction"),
    ];
    for (addition, message) in cases {
        assert_error(generate(addition), 2, message);
    }
}

#[test]
fn output_is_the_same_every_time() {
    assert_eq!(generate("").unwrap(), generate("").unwrap());
}
