//! The command line, used as a person would use it.

mod abi;
mod allocation;
mod bench;
mod check;
mod citizen;
mod compile;
mod debugging;
mod files;
mod frames;
mod gdb;
mod grading;
mod guide;
mod llvm;
mod page;
mod portability;
mod profile;
mod recipes;
mod reduce;
mod released;
mod run;
mod suites;
mod threads;
mod views;

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use tempfile::TempDir;

const SYSYC: &str = env!("CARGO_BIN_EXE_sysyc");
const TARGETS: [&str; 2] = ["aarch64", "riscv64"];

const COPY: &str = "--compiler 'cp {input} {output}'";

/// Prints twice its input, and exits with 3.
const DOUBLE: &str = "int twice(int n) {
  return n + n;
}
int main() {
  int n = getint();
  putint(twice(n));
  return 3;
}
";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A working folder that starts with `a.sy` ([`DOUBLE`]) and `dot.sy` (an example with a loop and timers).
struct Folder(TempDir);

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("a.sy", DOUBLE);
        for extension in ["sy", "in", "out"] {
            let example = project("testcases/programs/examples/dot_product").with_extension(extension);
            folder.write(&format!("dot.{extension}"), fs::read(example).unwrap());
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a shell line in which `sysyc` and `$SYSYC` are the executable under test.
    #[track_caller]
    fn shell(&self, line: &str) -> Ran {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("sysyc() {{ \"$SYSYC\" \"$@\"; }}\n{line}")]).env("SYSYC", SYSYC);
        let output = command.current_dir(self.0.path()).write_stdin("").output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Ran {
        let ran = self.shell(line);
        assert_eq!(ran.code, Some(code), "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        self.exits(0, line).stdout
    }

    #[track_caller]
    fn stderr(&self, line: &str) -> String {
        self.exits(0, line).stderr
    }

    /// Writes the case `NAME.sy`, whose source is already assembly, for [`COPY`] to compile.
    fn assembly_case(&self, name: &str, assembly: &str, expected: &str) {
        self.write(&format!("{name}.sy"), format!(".text\n.globl main\n{}\n", assembly.replace("; ", "\n")));
        self.write(&format!("{name}.out"), expected);
    }

    /// Expects exit code 1 and a single line that holds `message`.
    #[track_caller]
    fn refuses(&self, line: &str, message: &str) {
        let stderr = self.exits(1, line).stderr;
        assert_holds(&stderr, &[message]);
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
    }
}

/// The blocks of one language in a page of the documents.
fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(project(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
