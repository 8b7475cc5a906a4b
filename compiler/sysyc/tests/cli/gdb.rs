//! `-g`, tried with gdb on a program that runs under QEMU.

use crate::{Folder, TARGETS};

/// Every kind of variable, with names that hide each other. The frame of `fill` is too large for one offset.
const VARIABLES: &str = "int total = 7;
float scale[2] = {0.5, 1.5};
const int N = 3;
int grid[2][N] = {{1, 2, 3}, {4, 5, 6}};
int fill(int rows[][N], int n, float x, int a, int b, int c, int d, int e, int f, int last) {
  int big[2000][N];
  int unused = n * 100;
  big[1999][2] = rows[1][2] + n;
  {
    const int table[2] = {8, 9};
    int n = 5;
    total = total + n + table[n - 4];
  }
  return big[1999][2];
}
int main() {
  int i = getint();
  int local[2][2] = {{i, 2}, {3, 4}};
  putint(fill(grid, i, 2.5, 1, 2, 3, 4, 5, 6, 77) + local[1][0]);
  putint(total);
  putfloat(scale[getint()]);
  return 0;
}
";

/// Runs gdb's commands on `a.sy`, which reads 21 and 1. What the program prints comes last.
fn debug(folder: &Folder, flags: &str, target: &str, commands: &[&str]) -> String {
    let commands: String = commands.iter().map(|command| format!(" -ex '{command}'")).collect();
    folder.stdout(&format!(
        "sysyc -g {flags} --target {target} a.sy -o a || exit
         echo 21 1 | timeout 300 qemu-{target} -g {target}.socket ./a >printed &
         until [ -S {target}.socket ]; do kill -0 $! || exit; sleep 0.1; done
         timeout 300 gdb-multiarch -nx -batch a -ex 'target remote {target}.socket' {commands} 2>&1
         status=$?; kill $! 2>/dev/null; wait; cat printed; exit $status"
    ))
}

#[track_caller]
fn assert_in_order(session: &str, parts: &[&str]) {
    let mut rest = session;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} at its place in:\n{session}")).1;
    }
}

#[test]
fn gdb_steps_through_the_source() {
    for target in TARGETS {
        let commands = ["break main", "continue", "next", "step", "backtrace", "tbreak a.sy:7", "continue", "continue"];
        let stops = [
            "5\t  int n = getint();",
            "6\t  putint(twice(n));",
            "twice (n=21) at a.sy:2",
            "in main () at a.sy:6",
            "7\t  return 3;",
        ];
        assert_in_order(&debug(&Folder::new(), "", target, &commands), &stops);
    }
}

#[test]
fn gdb_prints_and_sets_every_kind_of_variable() {
    let script = [
        ("break fill", "line 7."),
        ("continue", "n=21, x=2.5, a=1, b=2, c=3, d=4, e=5, f=6, last=77) at a.sy:7"),
        ("print total", "= 7\n"),
        ("print scale", "= {0.5, 1.5}\n"),
        ("print N", "= 3\n"),
        ("print grid[1][2]", "= 6\n"),
        ("print rows[1]", "= {4, 5, 6}\n"),
        ("tbreak 12", "line 12."),
        ("continue", "12\t"),
        ("print n", "= 5\n"),
        ("print table", "= {8, 9}\n"),
        ("next", "14\t"),
        ("print n", "= 21\n"),
        ("print unused", "= 2100\n"),
        ("print big[1999][2]", "= 27\n"),
        ("up", "in main () at a.sy:19"),
        ("info locals", "i = 21\nlocal = {{21, 2}, {3, 4}}\n"),
        ("set var local[1][0] = 1000", ""),
        ("down", "fill"),
        ("finish", "Value returned is $11 = 27"),
        ("continue", "102721"),
    ];
    for target in TARGETS {
        let folder = Folder::new();
        folder.write("a.sy", VARIABLES);
        assert_in_order(&debug(&folder, "", target, &script.map(|step| step.0)), &script.map(|step| step.1));
    }
}

#[test]
fn optimized_code_is_the_same_and_keeps_the_names_of_its_globals() {
    let folder = Folder::new();
    folder.write("a.sy", VARIABLES);
    for target in TARGETS {
        let commands = ["break putfloat", "continue", "print scale[1]", "print N", "print grid"];
        assert_in_order(&debug(&folder, "-O2", target, &commands), &["= 1.5\n", "= 3\n", "= <optimized out>\n"]);
        let instructions = |flags: &str| {
            let assembly = folder.stdout(&format!("sysyc -O2 -S {flags} --target {target} dot.sy -o -"));
            let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
            assembly.lines().filter(is_instruction).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(instructions("-g"), instructions(""));
    }
}
