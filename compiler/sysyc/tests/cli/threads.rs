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
fn the_main_thread_takes_back_what_the_worker_never_begins() {
    let folder = Folder::new();
    folder.write("forks.sy", MANY_FORKS);
    let assembly = folder.stdout("sysyc --target aarch64 -S -O2 forks.sy -o forks.s && cat forks.s");
    let (_, after) = assembly.split_once("\n.Lworker:\n").expect("the runtime");
    folder.write("asleep.s", assembly.replace(after, &format!("\tbl pause\n{after}")));
    folder.write("forks.in", "20000");
    folder.write("forks.out", "6000\n0\n");
    for file in ["forks.s", "asleep.s"] {
        folder.stdout(&format!(
            r#"sysyc test forks.sy --target aarch64 --compiler 'sh -c "cp {file} $1" {{input}} {{output}}'"#
        ));
    }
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
