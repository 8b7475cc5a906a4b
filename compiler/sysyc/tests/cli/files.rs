//! Inputs and outputs that are not ordinary files.

use crate::{DOUBLE, Folder, assert_holds};

#[test]
fn a_bad_input_gets_one_line() {
    let folder = Folder::new();
    folder.refuses("sysyc -S none.sy", "cannot read 'none.sy': no such file or directory");
    folder.refuses("sysyc -S 'two\nlines.sy'", r"cannot read 'two\nlines.sy'");
    folder.refuses("mkdir d && sysyc -S d", "cannot read 'd': is a directory");
    folder.refuses("head -c 4096 /bin/sh >binary.sy && sysyc -S binary.sy", "binary");
    folder.refuses("yes | sysyc -S -", "16 MiB");
}

#[test]
fn a_bad_output_gets_one_line() {
    let folder = Folder::new();
    folder.refuses("sysyc -S a.sy -o none/a.s", "cannot write 'none/a.s': no such file or directory");
    folder.refuses("mkdir d && sysyc -S a.sy -o d", "cannot write 'd': is a directory");
    folder.refuses("ln -s loop loop && sysyc -S a.sy -o loop", "too many levels of symbolic links");
    folder.refuses("sysyc -S a.sy -o /dev/full", "no space left on device");
    folder.refuses("sysyc -S a.sy -o - >/dev/full", "cannot write to standard output: no space left on device");
}

#[test]
fn a_closed_pipe_gets_one_line() {
    // Descriptor 4 writes to a pipe whose only reader, 3, is closed before sysyc starts.
    let closed = "rm -f pipe && mkfifo pipe && exec 3<>pipe 4>pipe 3<&-";
    let folder = Folder::new();
    folder.refuses(&format!("{closed} && sysyc -S a.sy -o - >&4"), "broken pipe");
    folder.refuses(&format!("{closed} && echo 1 | sysyc run --interpret a.sy >&4"), "broken pipe");
    folder.exits(1, &format!("{closed} && sysyc -S none.sy 2>&4"));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    folder.write("out/a.s", "old");
    folder.refuses("trap '' XFSZ; ulimit -f 0; sysyc -S a.sy -o out/a.s", "cannot write 'out/a.s'");
    assert_eq!(folder.stdout("ls -A out && cat out/a.s"), "a.s\nold");
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = Folder::new();
    folder.exits(0, "ln -s a.sy soft && ln a.sy hard && cp a.sy b.s");
    for arguments in [
        "a.sy -o a.sy",
        "a.sy -o ./a.sy",
        "a.sy -o soft",
        "a.sy -o hard",
        "b.s",
        "- -o a.sy <a.sy",
        "a.sy --pass-stats a.sy",
    ] {
        folder.refuses(&format!("sysyc -S {arguments}"), "is the input file");
    }
    assert_eq!([folder.read("a.sy"), folder.read("b.s")], [DOUBLE, DOUBLE]);
}

#[test]
fn devices_links_and_descriptors_are_written_through() {
    let folder = Folder::new();
    folder.exits(0, "sysyc -S a.sy -o /dev/null && test -c /dev/null");
    assert_holds(
        &folder.stdout("ln -s real.s link.s && sysyc -S a.sy -o link.s && test -L link.s && cat real.s"),
        &["main:"],
    );
    for output in ["/dev/stdout >>log", "/dev/fd/3 3>>log"] {
        let log = folder.stdout(&format!("echo first >log && sysyc -S a.sy -o {output} && cat log"));
        assert!(log.starts_with("first\n") && log.contains("main:"), "{log}");
    }
}

#[test]
fn a_file_name_stays_data() {
    let folder = Folder::new();
    let name = "odd \"name\\\n.byte 1 é.sy";
    folder.write(name, DOUBLE);
    assert_eq!(folder.exits(3, &format!("echo 4 | sysyc run -g -fverbose-asm '{name}'")).stdout, "8");
}
