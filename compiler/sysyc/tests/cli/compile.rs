//! Compiling, with gcc's habits.

use crate::{Folder, TARGETS, assert_holds, project};

#[test]
fn assembly_goes_to_the_working_folder_under_the_inputs_name() {
    let folder = Folder::new();
    assert_eq!(folder.stderr("mkdir src && mv a.sy src/b.v2.sy && sysyc -S -O2 src/b.v2.sy"), "");
    assert_holds(&folder.read("b.v2.s"), &["main:"]);
}

#[test]
fn order_extension_and_spelling_do_not_matter() {
    let folder = Folder::new();
    let reference = folder.stdout("cp dot.sy t.sysy && cp dot.sy test && sysyc -S -O2 dot.sy -o -");
    for line in [
        "sysyc t.sysy -S -o t.s -O1 && cat t.s",
        "sysyc -S -o t.s t.sysy -O1 && cat t.s",
        "sysyc -O3 -S test -ot.s && cat t.s",
        "sysyc -S -O dot.sy -o /dev/stdout",
        "sysyc -O0 -O2 --target aarch64 --emit=asm dot.sy -o -",
        "sysyc -O2 -S - <dot.sy",
    ] {
        assert_eq!(folder.stdout(line), reference, "{line}");
    }
    let unoptimized = folder.stdout("sysyc -S dot.sy -o -");
    assert_ne!(unoptimized, reference);
    assert_eq!(unoptimized, folder.stdout("sysyc -O2 -O0 -S dot.sy -o -"));
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let folder = Folder::new();
    for case in sysyc::suite::discover(&[project("testcases/benchmarks")]).unwrap() {
        std::fs::copy(&case.source, folder.path("case.sy")).unwrap();
        for target in TARGETS {
            let line = format!("sysyc -S -O2 --target {target} case.sy -o -");
            assert!(folder.stdout(&line) == folder.stdout(&line), "{} differs on {target}", case.name);
        }
    }
}

#[test]
fn an_executable_is_linked_with_the_bundled_library() {
    let folder = Folder::new();
    for target in TARGETS {
        let line = format!("sysyc --target {target} a.sy -o a && echo 21 | qemu-{target} ./a");
        assert_eq!(folder.exits(3, &line).stdout, "42");
    }
    folder.exits(0, "sysyc a.sy && test -x a.out");
}

#[test]
fn an_object_exports_only_main() {
    let folder = Folder::new();
    for target in TARGETS {
        let symbols =
            folder.stdout(&format!("sysyc --target {target} -c a.sy && {target}-linux-gnu-nm -g --defined-only a.o"));
        assert_eq!(symbols.lines().map(|line| line.rsplit(' ').next().unwrap()).collect::<Vec<_>>(), ["main"]);
    }
}

#[test]
fn every_allocator_gives_working_code_from_few_registers() {
    let folder = Folder::new();
    for strategy in ["color", "irc", "linear-scan", "greedy"] {
        let flags = format!("--regalloc={strategy} --max-registers=6 --min-thresholds --verify");
        assert_holds(&folder.stdout(&format!("sysyc test --target both dot.sy -- {flags}")), &["2 passed, 0 failed"]);
    }
}

#[test]
fn one_thread_can_be_asked_for() {
    let folder = Folder::new();
    folder.write(
        "wide.sy",
        "int a[4000000]; int main() { int n = getint(); int i = 0;
           while (i < n) { a[i] = a[i] * i % 77; i = i + 1; } putarray(n, a); return 0; }",
    );
    assert_holds(&folder.stdout("sysyc -S -O2 wide.sy -o -"), &["pthread_create"]);
    assert!(!folder.stdout("sysyc -S -O2 --threads=1 wide.sy -o -").contains("pthread_create"));
}

#[test]
fn an_error_is_located_and_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("bad.sy", "int main() {\n  return x;\n}\n");
    folder.write("bad.s", "old");
    let stderr = folder.exits(1, "sysyc -S bad.sy").stderr;
    assert_holds(&stderr, &["bad.sy:2:10", "return x;"]);
    assert!(!stderr.contains('\x1b'), "colour, though not on a terminal");
    assert_eq!(folder.read("bad.s"), "old");
}

#[test]
fn warnings_can_be_silenced() {
    let folder = Folder::new();
    folder.write("w.sy", "int main() { return getint() / 0; }");
    assert_holds(&folder.stderr("sysyc -S w.sy"), &["warning"]);
    assert_eq!(folder.stderr("sysyc -S -w w.sy"), "");
}

#[test]
fn help_version_completions_and_man_pages() {
    let folder = Folder::new();
    assert_holds(&folder.stdout("sysyc --help"), &["--target", "bisect", "Examples:"]);
    assert_eq!(folder.stdout("sysyc --version"), format!("sysyc {}\n", env!("CARGO_PKG_VERSION")));
    assert_holds(&folder.exits(2, "sysyc").stderr, &["Usage:"]);
    assert_holds(&folder.exits(2, "sysyc --target x86 a.sy").stderr, &["aarch64, riscv64"]);
    let complete = "source <(\"$SYSYC\" completions bash); COMP_WORDS=(sysyc --rega); COMP_CWORD=1
                    _sysyc sysyc --rega sysyc; echo ${COMPREPLY[@]}";
    assert_eq!(folder.stdout(&format!("bash -c '{complete}'")), "--regalloc\n");
    assert_holds(&folder.stdout("sysyc man"), &[".TH sysyc 1", "regalloc"]);
    assert_holds(&folder.stdout("sysyc man --folder . && cat sysyc-test.1"), &["junit"]);
}
