//! The QEMUs of other distributions, through stand-ins that refuse what those refuse.

use crate::{Folder, assert_holds};

/// QEMU 6.2, as in Ubuntu 22.04, knows the bit-manipulation extensions only as `x-zba` and so on.
const OLD_QEMU: &str = r#"#!/bin/sh
for word; do
  shift
  case $word in *,zb?=*) echo "can't apply global rv64-riscv-cpu.zba=false: Property not found" >&2; exit 1 ;; esac
  set -- "$@" "$(printf %s "$word" | sed s/,x-zb/,zb/g)"
done
exec qemu-riscv64 "$@"
"#;

#[test]
fn qemu_6_2_runs_risc_v_and_still_traps_on_other_extensions() {
    let folder = Folder::new();
    folder.write("qemu", OLD_QEMU);
    folder.write("zba.s", ".globl main\nmain:\n  .word 0x20a52533 # sh1add a0, a0, a0\n  ret\n");
    let flags = "--target riscv64 --qemu ./qemu";
    assert_eq!(folder.exits(3, &format!("chmod +x qemu; echo 21 | sysyc run {flags} a.sy")).stdout, "42");
    let line = format!(r#"sysyc test dot.sy {flags} --compiler 'sh -c "cp zba.s $1" {{input}} {{output}}'"#);
    assert_holds(&folder.exits(1, &line).stdout, &["illegal instruction"]);
}
