//! The recipes of docs/other-machines.md, run as they are written there.

use crate::{Folder, assert_holds, code_blocks, project};

const FLOATS: &str = "int main() {
  float a[4];
  int b[2], n = getfarray(a);
  getarray(b);
  starttime();
  putfarray(n, a);
  putarray(2, b);
  stoptime();
  return getch();
}";

/// Runs the recipe that holds `mark`, with `./mine` as a script that runs `compiler`.
fn follow(folder: &Folder, mark: &str, compiler: &str) -> String {
    folder.write("cases/io.sy", FLOATS);
    folder.write("cases/io.in", "4 -0x1.8p-3 2.5e2 0 0x1p-149\n2 -2147483648 7\n");
    folder.write("cases/io.out", "4: -0x1.8p-3 0x1.f4p+7 0x0p+0 0x1p-149\n2: -2147483648 7\n10\n");
    folder.write("mine", format!("#!/bin/sh\nexec {compiler} \"$@\"\n"));
    let recipe = code_blocks("docs/other-machines.md", "sh").into_iter().find(|block| block.contains(mark)).unwrap();
    let runtime = project("runtime");
    folder.stdout(&format!("set -e; chmod +x mine; cp -r '{}' .; PATH=$PWD/bin:$PATH\n{recipe}", runtime.display()))
}

#[test]
fn rv32() {
    let gcc = "riscv64-linux-gnu-gcc -march=rv32gc -mabi=ilp32d -fno-pie -include runtime/sylib.h -x c";
    assert_holds(&follow(&Folder::new(), "qemu-riscv32", gcc), &["rv32: 1 of 1 passed"]);
}

#[test]
fn arm32() {
    let gcc = "arm-linux-gnueabihf-gcc -include runtime/sylib.h -x c";
    assert_holds(&follow(&Folder::new(), "qemu-arm", gcc), &["arm: 1 of 1 passed; timers total"]);
}

#[test]
fn a_board_over_ssh() {
    let folder = Folder::new();
    // The stand-in for ssh runs its command in a folder, with QEMU as the board's processor.
    folder
        .write("bin/ssh", "#!/bin/sh\ncd board && exec sh -c \"$(echo \"$2\" | sed 's/timeout 120/& qemu-aarch64/')\"");
    folder.stdout("mkdir board; chmod +x bin/ssh");
    assert_holds(&follow(&folder, "on-board.sh", "\"$SYSYC\""), &["aarch64: 1 of 1 passed; timers total"]);

    folder.write("cases/io.sy", "int a[1]; int main() { a[getint() * 100000000] = 1; return a[0]; }");
    let crash = folder.exits(1, "PATH=$PWD/bin:$PATH; sysyc test cases --run 'sh on-board.sh pi'").stdout;
    assert_holds(&crash, &["SIGSEGV", "in function `main`"]);
    assert_eq!(folder.stdout("ls board"), "");
}
