//! `sysyc test --check-abi`, on assembly that QEMU runs without complaint.

use crate::{COPY, Folder, assert_holds};

/// Each case is the body of `f`, and what must be said of it. Nothing is said of the last.
fn check(target: &str, main: &str, cases: &[(&str, &str)]) {
    let folder = Folder::new();
    for (index, (body, _)) in cases.iter().enumerate() {
        folder.assembly_case(&format!("s/{index}"), &format!("main:; {main}; f:; {body}; g:; ret"), "0");
    }
    let stdout = folder.exits(1, &format!("sysyc test s --target {target} {COPY} --check-abi")).stdout;
    for (index, (_, rule)) in cases.iter().enumerate().take(cases.len() - 1) {
        let report = stdout.split(&format!("s/{index}: ABI violation\n")).nth(1).and_then(|rest| rest.lines().next());
        assert_holds(report.unwrap_or(&stdout), &[rule, "in function `f`"]);
    }
    assert_holds(&stdout, &[&format!("\n1 passed, {} failed", cases.len() - 1)]);
}

#[test]
fn each_violation_on_aarch64_is_named() {
    let cases = [
        ("mov x9, x30; sub sp, sp, 8; bl g; add sp, sp, 8; mov x30, x9; ret", "misaligned stack pointer at a call"),
        ("mov x25, 1; ret", "clobbered callee-saved register: x25"),
        ("fmov s9, 1.0; ret", "clobbered callee-saved register: v9"),
        (
            "str x30, [sp, -16]!; mov w15, 0; mov w0, 32; bl putch; mov w0, w15; ldr x30, [sp], 16; ret",
            "reliance on a caller-saved register: x15",
        ),
        ("stp x25, x30, [sp, -16]!; mov w25, 0; mov w0, 32; bl putch; mov w0, w25; ldp x25, x30, [sp], 16; ret", ""),
    ];
    check("aarch64", "str x30, [sp, -16]!; mov w0, 0; bl f; ldr x30, [sp], 16; ret", &cases);
}

#[test]
fn each_violation_on_risc_v_is_named() {
    let cases = [
        ("mv t0, ra; addi sp, sp, -8; call g; addi sp, sp, 8; mv ra, t0; ret", "misaligned stack pointer at a call"),
        ("li s7, 1; ret", "clobbered callee-saved register: s7"),
        (
            "addi sp, sp, -16; sd ra, 0(sp); li t6, 0; li a0, 32; call putch; mv a0, t6; ld ra, 0(sp); addi sp, sp, 16; ret",
            "reliance on a caller-saved register: t6",
        ),
        ("ld t0, 4(sp); ret", "misaligned access"),
        ("li a7, 172; ecall; li a0, 0; ret", "system call"),
        ("lw t0, 4(sp); ret", ""),
    ];
    check("riscv64", "addi sp, sp, -16; sd ra, 0(sp); li a0, 0; call f; ld ra, 0(sp); addi sp, sp, 16; ret", &cases);
}
