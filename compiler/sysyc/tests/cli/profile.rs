//! `sysyc profile`.

use crate::bench::counted_loop;
use crate::{Folder, TARGETS, assert_holds};

/// The number that the heading gives before `unit`.
fn figure(report: &str, unit: &str) -> f64 {
    let before = report.split(&format!(" {unit}")).next().unwrap();
    before.rsplit(' ').next().unwrap().replace(',', "").parse().expect(report)
}

#[test]
fn costs_are_given_by_function_loop_and_line() {
    let folder = Folder::new();
    folder.write(
        "hash.sy",
        "int main() {\n  int n = getint(), h = 1;\n  starttime();\n  while (n > 0) {\n    h = h * h / n + 7;\n    n = n - 1;\n  }\n  stoptime();\n  return h == 0;\n}",
    );
    folder.write("hash.in", "20000");
    for (target, division) in [("aarch64", "sdiv"), ("riscv64", "divw")] {
        let report = folder.stdout(&format!("sysyc profile hash.sy --target {target}"));
        assert_holds(&report, &["between the timer calls", "in main: source lines 4-", division]);
        let first_line = report.split("source line\n").nth(1).and_then(|table| table.lines().next());
        assert_holds(first_line.unwrap(), &["5: h = h * h / n + 7;"]);
        // Each turn waits for a product and a division.
        assert!((10.0..40.0).contains(&(figure(&report, "cycles") / 20_000.0)), "{report}");
    }
}

#[test]
fn assembly_is_counted_exactly() {
    for target in TARGETS {
        let folder = Folder::new();
        folder.assembly_case("loop", &counted_loop(target, 1234), "0");
        let report = folder.stdout(&format!("mv loop.sy loop.s; sysyc profile loop.s --target {target} --no-cycles"));
        assert_holds(&report, &["2,470  main\n", "2,468  in main: assembly lines 5-6; 1,234 turns"]);
    }
}

#[test]
fn misses_are_estimated_where_an_array_overflows_the_cache() {
    let folder = Folder::new();
    folder.write(
        "walk.sy",
        "int next[65536];
         int main() {
           int size = getint(), i = 0, at = 0;
           while (i < size) { next[i] = (i * 1001 + 1) % size; i = i + 1; }
           starttime();
           i = 0;
           while (i < 30000) { at = next[at]; i = i + 1; }
           stoptime();
           return at < 0;
         }",
    );
    for target in TARGETS {
        let [small, large] = [1024, 65536]
            .map(|size| folder.stdout(&format!("echo {size} >walk.in; sysyc profile walk.sy --target {target}")));
        assert!(figure(&small, "first-level") < 300.0 && figure(&large, "first-level") > 20_000.0, "{small}{large}");
        assert!(figure(&large, "cycles") > 2.0 * figure(&small, "cycles"));
    }
}

#[test]
fn a_thread_that_waits_is_charged_the_work_of_the_other_and_not_its_own_turns() {
    let folder = Folder::new();
    let main = "main:; stp x29, x30, [sp, -32]!; add x0, sp, 16; mov x1, 0; adr x2, worker; bl pthread_create; \
                adrp x1, done; add x1, x1, :lo12:done; 1: ldar w0, [x1]; cbz w0, 1b; mov w0, 0; ldp x29, x30, [sp], 32; ret";
    let worker = "worker:; mov w0, 0x100000; 1: subs w0, w0, 1; b.ne 1b; \
                  adrp x1, done; add x1, x1, :lo12:done; mov w0, 1; stlr w0, [x1]; ret; .data; .balign 4; done: .word 0";
    folder.assembly_case("wait", &format!("{main}; {worker}"), "0");
    let report = folder.stdout("mv wait.sy wait.s; sysyc profile wait.s");
    assert_holds(&report, &["the main thread's, waiting included"]);
    assert!((1.0..2.2).contains(&(figure(&report, "cycles") / f64::from(0x10_0000))), "{report}");
}
