//! Each test plants a fault in the result of one stage, and expects that stage to be blamed for it.

use super::check_branches;
use crate::branches::{Plan, Step};
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Opcode, Operand};
use crate::pipeline::compile_with;
use crate::{Options, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

const TWO_TESTS: &str = "func i32 @f(%0: i32, %1: i32, %2: i32, %3: i32) {
b0:
  %4 = sub i32 %0, %1
  %5 = sub i32 %2, %3
  %6 = cmp.lt i1 %4, 0
  %7 = select i32 %6, %4, %5
  %8 = cmp.lt i1 %2, %3
  %9 = select i32 %8, %7, %4
  return %9
}";

/// The parameters may point to the same word, while the globals are apart.
const ACCESSES: &str = "global @g[2000]
global @h[2000]
func i32 @f(%0: ptr, %1: ptr, %2: i32) {
b0:
  store %2, %0
  %3 = load i32 %1
  call putch(10)
  return %3
}";

const LOOP: &str = "func i32 @f(%0: ptr, %1: i32, %2: ptr) {
slot &0[8]
b0:
  store %1, &0
  call putarray(1, &0)
  jump b1
b1:
  %3 = phi ptr [b0: %0], [b3: %13]
  %4 = phi i32 [b0: %1], [b3: %14]
  %5 = load i32 %3
  %6 = ptradd ptr %3, 4:i64
  %7 = load i32 %6
  %8 = cmp.lt i1 %5, %7
  branch %8, b2, b3
b2:
  %9 = load i32 %2
  %10 = xor i32 %9, 305419897
  store %10, %3
  jump b3
b3:
  %13 = ptradd ptr %3, 8:i64
  %14 = add i32 %4, -1
  %15 = cmp.gt i1 %14, 0
  branch %15, b1, b4
b4:
  return %5
}";

fn arm() -> &'static Description {
    Target::AArch64.backend().description
}

fn opcode(name: &str) -> Opcode {
    Opcode(arm().instructions.iter().position(|info| info.name == name).expect(name) as u16)
}

/// The block and the position of each AArch64 instruction whose name starts so.
fn all(function: &Function, name: &str) -> Vec<(BlockId, usize)> {
    let positions = function.layout.iter().flat_map(|&id| (0..function.blocks[id].insts.len()).map(move |at| (id, at)));
    positions.filter(|&(id, at)| arm().info(function.blocks[id].insts[at].opcode).name.starts_with(name)).collect()
}

fn first<'a>(function: &'a mut Function, name: &str) -> &'a mut Inst {
    let (id, at) = all(function, name)[0];
    &mut function.blocks[id].insts[at]
}

fn take(function: &mut Function, name: &str) -> Inst {
    let (id, at) = all(function, name)[0];
    function.blocks[id].insts.remove(at)
}

fn insert_before(function: &mut Function, name: &str, inst: Inst) {
    let (id, at) = all(function, name)[0];
    function.blocks[id].insts.insert(at, inst);
}

fn move_before(function: &mut Function, moved: &str, next: &str) {
    let inst = take(function, moved);
    insert_before(function, next, inst);
}

/// What `--verify` says, if anything, when `fault` is applied to the result of `stage`.
fn complaint(text: &str, target: Target, stage: &str, mut fault: impl FnMut(&mut Function)) -> Option<String> {
    let module = sysyc_ir::parse(&format!("sysyc-ir 1\n{text}")).unwrap();
    let options = Options { optimize: true, verify: true, ..Options::default() };
    let mut tamper = |name: &str, function: &mut Function| {
        if name == stage {
            fault(function);
        }
    };
    let compile = || compile_with(&module, target.backend(), &options, &mut |_, _| {}, &mut tamper);
    catch_unwind(AssertUnwindSafe(compile)).err().map(|panic| *panic.downcast::<String>().unwrap())
}

#[track_caller]
fn assert_caught(text: &str, stage: &str, expected: &str, fault: impl FnMut(&mut Function)) {
    let complaint = complaint(text, Target::AArch64, stage, fault).expect("the fault is noticed");
    assert!(complaint.starts_with(&format!("`{stage}` changed")) && complaint.contains(expected), "{complaint}");
}

#[test]
fn flags_that_are_set_ahead_of_another_reader() {
    assert_caught(TWO_TESTS, "peephole", "CSELW", |f| {
        first(f, "SUBWrr").opcode = opcode("SUBSWrr");
        take(f, "CMPWrr");
    });
}

#[test]
fn a_condition_that_reads_the_overflow_of_a_subtraction() {
    const LESS: i64 = 11;
    assert_caught(TWO_TESTS, "peephole", "CSELW", |f| first(f, "CSELW").operands[3] = Operand::Imm(LESS));
}

#[test]
fn a_comparison_that_is_dropped_or_moved() {
    assert_caught(TWO_TESTS, "machine-cse", "CSELW", |f| drop(take(f, "CMPWrr")));
    for stage in ["schedule", "late-schedule"] {
        assert_caught(TWO_TESTS, stage, "CSELW", |f| move_before(f, "CMPWrr", "CSELW"));
    }
    assert_caught(TWO_TESTS, "allocate", "in their order", |f| move_before(f, "CMPWrr", "CSELW"));
}

#[test]
fn a_value_that_is_read_from_the_wrong_register_or_too_soon() {
    assert_caught(TWO_TESTS, "machine-cse", "SUBWrr", |f| first(f, "SUBWrr").operands.swap(1, 2));
    assert_caught(LOOP, "machine-hoist", "does not dominate", |f| move_before(f, "EORW", "BL"));
}

#[test]
fn a_load_that_overtakes_a_store_to_what_may_be_its_word() {
    assert_caught(ACCESSES, "schedule", "has overtaken STRW", |f| move_before(f, "LDRW", "STRW"));
    assert_caught(ACCESSES, "allocate", "in their order", |f| move_before(f, "LDRW", "STRW"));
}

#[test]
fn a_load_may_overtake_a_store_to_another_object() {
    let text = ACCESSES.replace("%2, %0", "%2, @g").replace("i32 %1", "i32 @h");
    for moved in ["LDRW", "STRW"] {
        assert_eq!(complaint(&text, Target::AArch64, "schedule", |f| move_before(f, moved, "BL")), None);
    }
}

#[test]
fn a_load_that_passes_a_call() {
    assert_caught(ACCESSES, "schedule", "has overtaken LDRW", |f| move_before(f, "LDRW", "RET"));
}

#[test]
fn a_load_that_leaves_its_arm() {
    assert_caught(LOOP, "global-schedule", "does not run exactly when", |f| {
        let (id, at) = all(f, "LDRW")[2];
        let load = f.blocks[id].insts.remove(at);
        insert_before(f, "Bcc", load);
    });
}

#[test]
fn a_pair_with_its_halves_exchanged() {
    assert_caught(LOOP, "pair", "in b", |f| first(f, "LDPW").operands.swap(0, 1));
}

#[test]
fn a_wrong_step_offset_or_constant() {
    assert_caught(LOOP, "post-index", "STRW", |f| {
        let (id, at) = *all(f, "STRW").last().unwrap();
        f.blocks[id].insts[at].operands[2] = Operand::Imm(-12);
    });
    assert_caught(LOOP, "frame", "STRW", |f| first(f, "STRW").operands[2] = Operand::Imm(100));
    assert_caught(LOOP, "expand", "in b", |f| first(f, "MOVKW").operands[2] = Operand::Imm(7));
}

#[test]
fn a_frame_that_is_missing_or_too_small() {
    assert_caught(LOOP, "allocate", "without an epilogue", |f| drop(take(f, "EPILOGUE")));
    assert_caught(LOOP, "allocate", "needs a frame", |f| drop(take(f, "PROLOGUE")));
    assert_caught(LOOP, "frame", "overlap", |f| f.frame.placement.as_mut().unwrap().locals[0] += 16);
}

#[test]
fn a_branch_that_goes_the_other_way() {
    let exchange = |f: &mut Function| {
        let (id, _) = all(f, "Bcc")[0];
        f.blocks[id].successors.reverse();
    };
    assert_caught(LOOP, "layout", "goes elsewhere", exchange);
    assert_caught(LOOP, "late-schedule", "the control flow has changed", exchange);
}

#[test]
fn an_emitted_branch_that_goes_astray() {
    let mut function = None;
    assert_eq!(complaint(LOOP, Target::AArch64, "layout", |f| function = Some(f.clone())), None);
    let function = function.unwrap();
    let mut plan = Plan::new(&function, arm());
    for step in plan.exits.iter_mut().flatten() {
        if let Step::Branch(_, to) = step {
            *to = 0;
        }
    }
    assert!(check_branches(&function, &plan, arm()).unwrap_err().contains("go astray"));
}

#[test]
fn any_instruction_that_is_lost_after_any_stage() {
    let early = ["machine-hoist", "peephole", "machine-cse", "global-schedule", "pair", "schedule"];
    let late = ["frame", "expand", "late-pair", "post-index", "late-schedule", "layout"];
    for target in Target::ALL {
        for stage in early.into_iter().chain(late) {
            let mut places = Vec::new();
            let list = |f: &mut Function| {
                places
                    .extend(f.layout.iter().flat_map(|&id| (0..f.blocks[id].insts.len() - 1).map(move |at| (id, at))));
            };
            assert_eq!(complaint(LOOP, target, stage, list), None);
            assert!(places.len() > 10);
            for (id, at) in places {
                let complaint = complaint(LOOP, target, stage, |f| drop(f.blocks[id].insts.remove(at)));
                let is_blamed = complaint.as_ref().is_some_and(|text| text.starts_with(&format!("`{stage}`")));
                assert!(is_blamed, "{target:?}, {stage}, b{id}, {at}: {complaint:?}");
            }
        }
    }
}
