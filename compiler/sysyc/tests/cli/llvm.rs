//! `--emit=llvm`. `scripts/test-llvm.sh` runs whole suites through it.

use crate::{Folder, assert_holds, project};

/// Sets `$clang` to the newest one.
const FIND_CLANG: &str =
    "clang=$(for name in $(seq -f clang-%g 40 -1 15) clang; do command -v $name; done | head -n 1)";

/// Verifies the LLVM IR of `file`, and runs it on the host once LLVM's optimizer has made the most of it.
fn run_through_llvm(folder: &Folder, flags: &str, file: &str, input: &str) -> String {
    folder.write("input", input);
    folder.stdout(&format!(
        "{FIND_CLANG}; sysyc {flags} --emit=llvm {file} -o t.ll &&
         $clang -cc1 -w -emit-llvm-bc -disable-llvm-passes t.ll -o /dev/null &&
         $clang -w -O2 -fPIC -c t.ll && cc t.o '{}' -o t && ./t <input",
        project("runtime/sylib.c").display()
    ))
}

#[test]
fn unoptimized_code_has_the_textbook_form_and_the_names_of_the_source() {
    let folder = Folder::new();
    folder.write(
        "t.sy",
        "const float half[2] = {0.5}; int grid[2][3] = {{1}, {2}};
         int f(int n) { int row[4]; int i = n / 2; row[i] = grid[1][i]; return row[i]; }
         int main() { return f(half[getint()]); }",
    );
    let parts = [
        "@half = internal constant [2 x float] [float 0.5, float 0.0]",
        "@grid = internal global [2 x [3 x i32]] [[3 x i32] [i32 1, i32 0, i32 0], ",
        "define internal i32 @f(i32 %n)",
        "%row = alloca [4 x i32]",
        "%i = alloca i32",
        "store i32 %n, ptr %n.addr",
        "sdiv i32 %n.1, 2",
        "getelementptr [3 x i32], ptr @grid, i32 1",
        "declare i32 @getint()",
    ];
    assert_holds(&folder.stdout("sysyc --emit=llvm t.sy"), &parts);
    assert!(!folder.stdout("sysyc --emit=llvm dot.sy").contains("phi"));
}

#[test]
fn optimized_code_has_our_vectors_and_runs_a_fork_as_a_call() {
    let folder = Folder::new();
    assert_holds(&folder.stdout("sysyc -O2 --emit=llvm dot.sy"), &["phi", "mul <4 x i32>"]);
    assert_holds(&folder.stdout("sysyc -O2 --min-thresholds --emit=llvm dot.sy"), &["a second core"]);
    let expected = folder.stdout("sysyc run --interpret dot.sy <dot.in");
    for flags in ["-O2", "-O2 --min-thresholds", "-O2 --target riscv64"] {
        assert_eq!(run_through_llvm(&folder, flags, "dot.sy", &folder.read("dot.in")), expected, "{flags}");
    }
}

/// LLVM sees the constants here, and would fold each line to nonsense if it were free to.
const UNDEFINED_IN_LLVM: &str = "
int exit(int n) { return n + 1; }
int abs(int n) { return n + 2; }
int memset(int n) { return n + 3; }
int quotient(int a, int b) { return a / b; }
int remainder(int a, int b) { return a % b; }
int main() {
  int most = 2147483647, least = -most - 1, unset[2], zeros[100] = {};
  putint(most + 1 < most); putch(32);
  putint(quotient(least, -1)); putch(32);
  putint(remainder(least, -1)); putch(32);
  int any = unset[getint()];
  if (any == 1) putint(any - any); else putint(any * 0);
  int huge = 1e30;
  if (huge - huge == 0) putch(32);
  float x = 16777216;
  putf(\"%d %.1f\", exit(1) + abs(-4) + memset(5) + zeros[getint()], (x + 1) - x);
  return 0;
}";

#[test]
fn what_llvm_leaves_undefined_keeps_its_meaning() {
    let folder = Folder::new();
    folder.write("t.sy", UNDEFINED_IN_LLVM);
    for level in ["-O0", "-O2"] {
        assert_eq!(run_through_llvm(&folder, level, "t.sy", "1 7"), "1 -2147483648 0 0 8 0.0", "{level}");
    }
}

/// Instructions on `%a` and `%b`, and on the same as `i64` (`%wa`), as `f32` (`%fa`) and in vectors (`%va`, `%ua`).
fn instructions() -> Vec<(String, &'static str, &'static str)> {
    let mut all = Vec::new();
    let mut add = |names: &str, ty, operands| all.extend(names.split(' ').map(|name| (name.to_owned(), ty, operands)));
    for (ty, operands) in [("i32", "%a, %b"), ("i64", "%wa, %wb"), ("v4i32", "%va, %vb")] {
        add("add sub mul mulhi umulhi and or xor min max", ty, operands);
    }
    add("div rem shl lshr ashr", "i32", "%a, %b");
    add("div rem shl lshr ashr", "i64", "%wa, %wb");
    add("shl lshr ashr", "v4i32", "%va, 5:v4i32");
    add("abs popcount clz", "i32", "%a");
    add("abs popcount clz", "v4i32", "%va");
    for (ty, operands) in [("i1", "%a, %b"), ("v4i32", "%va, %vb")] {
        add("cmp.eq cmp.ne cmp.lt cmp.le cmp.gt cmp.ge cmp.ult cmp.ule cmp.ugt cmp.uge", ty, operands);
    }
    // As bits, -1 is a NaN.
    add("fcmp.eq fcmp.ne fcmp.lt fcmp.le fcmp.gt fcmp.ge", "i1", "%bits, %fb");
    add("fadd fsub fmul", "f32", "%fa, %fb");
    add("fadd fsub fmul", "v4f32", "%ua, %ua");
    add("fdiv", "f32", "%fa, 3.0:f32");
    add("fneg fabs", "f32", "%fa");
    add("ftoi", "i32", "%fa");
    add("ftoi", "v4i32", "%ua");
    add("zext", "i64", "%a");
    add("select", "v4i32", "%mask, %va, %vb");
    add("shuffle.0527", "v4i32", "%va, %vb");
    add("reduce.add reduce.min reduce.max extract.1", "i32", "%va");
    all
}

#[test]
fn each_operation_computes_what_the_interpreter_does() {
    let mut text = "sysyc-ir 1
global @result[4]
func void @all(%a: i32, %b: i32) {
b0:
  %wa = sext i64 %a
  %wb = sext i64 %b
  %fa = itof f32 %a
  %fb = itof f32 %b
  %bits = bitcast f32 %a
  %same = splat v4i32 %a
  %va = insert.1 v4i32 %same, %b
  %iota = iota v4i32
  %vb = mul v4i32 %iota, %va
  %ua = itof v4f32 %va
  %mask = cmp.lt v4i32 %va, %vb
"
    .to_owned();
    for (at, (name, ty, operands)) in instructions().into_iter().enumerate() {
        text += &format!("  %r{at} = {name} {ty} {operands}\n");
        text += &match ty {
            "i1" => format!("  %z{at} = zext i32 %r{at}\n  store %z{at}, @result\n"),
            _ => format!("  store %r{at}, @result\n"),
        };
        text += "  call putarray(4, @result)\n";
    }
    text += "  return\n}\nfunc i32 @main() {\nb0:\n";
    let values = [0, -1, 7, 33, i32::MIN, i32::MAX];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        text += &format!("  call @all({a}, {b})\n");
    }
    let folder = Folder::new();
    folder.write("t.ir", text + "  return 0\n}\n");
    let (expected, printed) = (folder.stdout("sysyc run --interpret t.ir"), run_through_llvm(&folder, "", "t.ir", ""));
    assert_eq!(printed.lines().count(), values.len().pow(2) * instructions().len());
    for (instruction, (expected, printed)) in instructions().iter().cycle().zip(expected.lines().zip(printed.lines())) {
        assert_eq!(printed, expected, "{instruction:?}");
    }
}

/// `sysyc test` on `a.sy`, with a compiler that writes this text whatever it is given.
fn test_with_output(folder: &Folder, code: i32, ir: &str, flags: &str) -> String {
    folder.write("a.out", "42\n3\n");
    folder.write("answer", ir);
    folder
        .exits(code, &format!("sysyc test a.sy {flags} --compiler 'sh -c \"cp answer $1\" {{input}} {{output}}'"))
        .stdout
}

/// As a student writes it, with typed pointers and another machine's triple.
const STUDENTS: &str = "target triple = \"x86_64-pc-linux-gnu\"
declare void @putint(i32)
@n = global i32 42
define dso_local i32 @main() {
  %1 = load i32, i32* @n
  %2 = add i32 %1, 0
  call void @putint(i32 %2)
  ret i32 3
}
";

#[test]
fn a_suite_takes_llvm_ir_as_text_or_bitcode() {
    let folder = Folder::new();
    assert_holds(&test_with_output(&folder, 0, STUDENTS, "--target both"), &["2 passed"]);
    assert_holds(&test_with_output(&folder, 0, &STUDENTS.replace('\n', "\r\n"), ""), &["1 passed"]);
    assert_holds(&test_with_output(&folder, 1, &STUDENTS.replace("%1, 0", "%1, 1"), ""), &["wrong output", "43"]);
    folder.write("s.ll", STUDENTS);
    let bitcode = r#"--compiler "$clang -w -c -emit-llvm s.ll -o {output} -I {input}""#;
    assert_holds(&folder.stdout(&format!("{FIND_CLANG}; sysyc test a.sy {bitcode}")), &["1 passed"]);
    assert_holds(&folder.stdout("sysyc test dot.sy --target both -- --emit=llvm"), &["2 passed"]);
}

#[test]
fn a_suite_gives_llvms_words_for_invalid_ir() {
    let folder = Folder::new();
    let report = test_with_output(&folder, 1, &STUDENTS.replace("%1, 0", "%2, 0"), "--keep kept");
    assert_holds(&report, &["compile error", "the LLVM IR is invalid", "Only PHI nodes may reference their own value"]);
    assert_holds(&folder.stdout("find kept -name a.ll -exec cat {} +"), &["add i32 %2, 0"]);
    assert_holds(&test_with_output(&folder, 1, &STUDENTS.replace("add", "sum"), ""), &["case.ll:6:8: error"]);
    assert_holds(&test_with_output(&folder, 1, STUDENTS, "--clang ./absent"), &["broken case", "cannot find"]);
}

/// The passes carry `a[i - 1]` round the loop in a phi, which starts as `sum` does, but is not `sum`.
#[test]
fn only_a_value_that_is_a_variable_gets_its_name() {
    let folder = Folder::new();
    folder.write(
        "t.sy",
        "int a[100];
         int main() {
           int n = getarray(a), sum = a[0], i = 1;
           while (i < n) { sum = sum * sum + a[i] * a[i - 1]; i = i + 1; }
           return sum;
         }",
    );
    let text = folder.stdout("sysyc --passes=rotate,cfg,forward --emit=llvm t.sy");
    let phis = text.lines().filter(|line| line.contains("= phi") && line.contains("[ %sum, %then ]"));
    let named: Vec<bool> = phis.map(|line| line.trim().starts_with("%sum")).collect();
    assert!(named.contains(&true) && named.contains(&false), "{text}");
}
