//! The two-core runtime: its model under Spin, and the real thing under QEMU.

use std::fs;

use crate::{Folder, assert_holds, project};

#[test]
fn the_hand_offs_hold_under_weak_memory_and_need_each_precaution() {
    let folder = Folder::new();
    folder.write("threads.pml", fs::read(project("runtime/threads.pml")).unwrap());
    let check =
        |flag: &str| folder.stdout(&format!("spin {flag} -a threads.pml && gcc -DSAFETY pan.c && ./a.out -w16"));
    let report = check("");
    assert_holds(&report, &["errors: 0"]);
    assert!(!report.contains("too small") && !report.contains("not completed"), "{report}");
    for flag in ["-DPLAIN_TICKET", "-DPLAIN_FINISH", "-DPLAIN_CLAIM"] {
        assert_holds(&check(flag), &["assertion violated"]);
    }
}

/// Forks a few thousand times, and prints a sum that each fork has a part in.
const MANY_FORKS: &str = "int a[20000];
int main() {
  int n = getint(), round = 0;
  while (round < 2000) {
    int i = 0;
    while (i < n) { a[i] = a[i] + i % 3 + a[i] / 9999; i = i + 1; }
    round = round + 1;
  }
  putint(a[2] + a[n - 1]);
  return 0;
}
";

#[test]
fn the_output_is_the_same_if_the_worker_never_begins_or_loses_its_core() {
    let folder = Folder::new();
    folder.write("forks.sy", MANY_FORKS);
    let assembly = folder.stdout("sysyc --target aarch64 -S -O2 forks.sy -o forks.s && cat forks.s");
    let (_, after) = assembly.split_once("\n.Lworker:\n").expect("the runtime");
    folder.write("asleep.s", assembly.replace(after, &format!("\tbl pause\n{after}")));
    let claimed = "\tmov x17, x19\n\tbl .Lrun_job\n";
    assert!(assembly.contains(claimed));
    folder.write("drowsy.s", assembly.replace(claimed, &format!("\tmov w0, 3000\n\tbl usleep\n{claimed}")));
    folder.write("forks.in", "20000");
    folder.write("forks.out", "6000\n0\n");
    for file in ["forks.s", "asleep.s", "drowsy.s"] {
        folder.stdout(&format!(
            r#"sysyc test forks.sy --target aarch64 --compiler 'sh -c "cp {file} $1" {{input}} {{output}}'"#
        ));
    }
}

#[test]
fn the_worker_has_stack_for_its_frames_and_for_any_recursion() {
    let stack_bytes = |callee: &str| {
        let folder = Folder::new();
        let main =
            "int main() { int n = getint(), i = 0, s = 0; while (i < n) { s = s + f(i); i = i + 1; } return s; }";
        folder.write("t.sy", format!("{callee}\n{main}\n"));
        let flags = "--min-thresholds --disable=inline --disable=static-arrays --disable=memoize --disable=bottom-up";
        let assembly = folder.stdout(&format!("sysyc --target aarch64 -S -O2 {flags} t.sy -o t.s && cat t.s"));
        let (_, after) = assembly.split_once(".set .Lstack_bytes, ").expect("the runtime");
        after.lines().next().unwrap().parse::<u64>().unwrap()
    };
    assert_eq!(stack_bytes("int f(int i) { int a[3000000] = {}; a[i] = i; return a[i / 2]; }"), 16 << 20);
    assert_eq!(stack_bytes("int f(int i) { if (i < 2) return i; return f(i / 2) * f(i / 3) + 1; }"), 1 << 30);
}

#[test]
fn without_a_second_core_the_loop_takes_over_from_its_stages() {
    let folder = Folder::new();
    let program = project("testcases/programs/parallel/stages.sy").display().to_string();
    let assembly = folder.stdout(&format!("sysyc -S -O2 --target aarch64 {program} -o t.s && cat t.s"));
    assert_holds(&assembly, &["bl .Lworker_is_free"]);
    folder.write("alone.s", assembly.replace("\tbl .Lstart_worker\n", ""));
    folder.stdout(&format!(
        r#"sysyc test {program} --target aarch64 --compiler 'sh -c "cp alone.s $1" {{input}} {{output}}'"#
    ));
}

#[test]
fn each_parallel_form_gives_one_output_in_every_run() {
    let forms = [
        ("axis", "split between two cores"),
        ("blocks", "split between two cores, behind a run-time check"),
        ("strips", "in strips"),
        ("tasks", "private scratch, private sums, a repeated recurrence, an ordered replay"),
        ("search", "shared between two cores"),
        ("halves", "the two halves of the recursion"),
        ("checked", "one of them on checked copies"),
        ("stages", "cut into two stages"),
    ];
    let folder = Folder::new();
    for (name, remark) in forms {
        let program = project("testcases/programs/parallel").join(name).with_extension("sy").display().to_string();
        assert_holds(&folder.stderr(&format!("sysyc -S -O2 --target aarch64 --remarks {program} -o t.s")), &[remark]);
        for _ in 0..5 {
            folder.stdout(&format!("sysyc test {program} --target aarch64"));
        }
    }
}
