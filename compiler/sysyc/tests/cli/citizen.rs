//! What sysyc leaves behind, what it lets others write, and what it says to a wrong command line.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Folder, SYSYC, assert_holds};

/// It compiles `dot.sy`. On any other case it hangs, with one child in a session of its own.
const HANGING_COMPILER: &str = r#"case $1 in */dot.sy) exec "$SYSYC" "$@" ;; esac
mktemp -d
setsid sleep 600 &
echo $$ $! >pids.new && mv pids.new pids
sleep 600"#;

fn with_hanging_compiler() -> Folder {
    let folder = Folder::new();
    folder.write("cc.sh", HANGING_COMPILER);
    folder.write("a.out", "0\n3");
    fs::create_dir(folder.path("tmp")).unwrap();
    folder
}

fn assert_nothing_is_left(folder: &Folder) {
    assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
    for id in folder.read("pids").split_whitespace() {
        assert!(!Path::new("/proc").join(id).exists(), "process {id} is still there");
    }
}

#[test]
fn a_signal_leaves_nothing_behind_and_gives_the_summary_so_far() {
    for signal in ["INT", "TERM"] {
        let folder = with_hanging_compiler();
        let mut command = Command::new(SYSYC);
        command.args(["test", "dot.sy", "a.sy", "-j1", "--compiler", "sh cc.sh"]).current_dir(folder.path(""));
        let mut child = command.env("SYSYC", SYSYC).env("TMPDIR", "tmp").stdout(Stdio::piped()).spawn().unwrap();
        while !folder.path("pids").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
        folder.stdout(&format!("kill -{signal} {}", child.id()));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), None);
        assert_holds(&String::from_utf8_lossy(&output.stdout), &["interrupted after 1 of 2 cases", "1 passed"]);
        assert_nothing_is_left(&folder);
    }
}

#[test]
fn a_time_out_leaves_nothing_behind() {
    let folder = with_hanging_compiler();
    let ran = folder.exits(1, "TMPDIR=tmp \"$SYSYC\" test a.sy --timeout 2 --compiler 'sh cc.sh'");
    assert_holds(&ran.stdout, &["time-out"]);
    assert_nothing_is_left(&folder);
}

#[test]
fn a_compiler_cannot_fill_the_disk() {
    let ran = Folder::new().exits(1, "sysyc test dot.sy --compiler 'truncate -s 1G {output} {input}.none'");
    assert_holds(&ran.stdout, &["the compiler wrote more than 256 MiB"]);
}

#[test]
fn a_wrong_command_line_is_told_what_to_do() {
    let folder = Folder::new();
    for (arguments, advice) in [
        ("tset .", "did you mean `sysyc test`?"),
        ("a.sy dot.sy", "`dot.sy` is a second input"),
        ("run a.sy dot.sy", "`dot.sy` is a second input"),
        ("-Wall a.sy", "no flag `-Wall`; leave it out"),
        ("-S -emit-llvm a.sy", "use --emit=llvm"),
    ] {
        assert_holds(&folder.exits(2, &format!("sysyc {arguments}")).stderr, &[advice]);
    }
    folder.stdout("cp a.sy tset && sysyc tset -S");
}
