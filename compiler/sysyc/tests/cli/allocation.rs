//! The register allocator on whole programs, and what surrounds it: call context, shrink-wrapping and block layout.
//!
//! Mostly the optimizer is left out, so that the functions stay as they are written.

use crate::{Folder, TARGETS, project};

/// The instructions of one function, without labels and directives.
fn instructions(source: &str, function: &str, target: &str, flags: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.write("t.sy", source);
    let assembly = folder.stdout(&format!("sysyc -S -O2 --passes=none --verify --target {target} {flags} t.sy -o -"));
    let label = if function == "main" { "main:".to_owned() } else { format!("sy.{function}:") };
    let body = assembly.lines().skip_while(|line| *line != label).take_while(|line| !line.contains(".size"));
    body.filter(|line| line.starts_with('\t') && !line.starts_with("\t.")).map(|line| line.trim().to_owned()).collect()
}

fn uses_stack(instruction: &str) -> bool {
    instruction.split(|c: char| !c.is_alphanumeric()).any(|word| word == "sp")
}

fn stack_traffic(instructions: &[String]) -> usize {
    instructions.iter().filter(|instruction| uses_stack(instruction)).count()
}

fn jumps(instructions: &[String]) -> usize {
    instructions.iter().filter(|instruction| instruction.starts_with("b .L") || instruction.starts_with("j .L")).count()
}

#[test]
fn an_early_exit_comes_before_the_frame() {
    let spellings =
        ["if (n < 2) return n; return f(n - 1) + f(n - 2);", "int r = n; if (n > 1) r = f(n - 1) * n; return r;"];
    for (target, body) in TARGETS.into_iter().flat_map(|target| spellings.map(|body| (target, body))) {
        let source = format!("int f(int n) {{ {body} }} int main() {{ return f(getint()); }}");
        let tests_first = |flags| {
            let code = instructions(&source, "f", target, flags);
            !code
                .iter()
                .take_while(|instruction| !instruction.contains(".L"))
                .any(|instruction| uses_stack(instruction))
        };
        assert!(tests_first(""), "{target}: {body}");
        assert!(!tests_first("--disable=shrink-wrap"), "{target}: {body}");
    }
}

#[test]
fn a_frame_is_never_built_inside_a_loop() {
    let source = "int f(int n) { int s = 0; while (n > 0) { if (n == 7) putint(s); s = s + n; n = n - 1; } return s; }
                  int main() { return f(getint()); }";
    for target in TARGETS {
        let code = instructions(source, "f", target, "");
        let first_branch = code.iter().position(|instruction| instruction.contains(".L"));
        assert!(code.iter().position(|instruction| uses_stack(instruction)) < first_branch, "{code:#?}");
    }
}

#[test]
fn a_caller_keeps_its_values_in_registers_that_the_callee_leaves_alone() {
    let source = "int leaf(int n) { return n * n; }
                  int f(int a, int b, int c, int d) { return leaf(a) * b + leaf(c) * d + a + c; }
                  int main() { if (getint()) putint(f(1, 2, 3, 4)); return 0; }";
    for target in TARGETS {
        let [with, without] =
            ["", "--disable=call-context"].map(|flags| stack_traffic(&instructions(source, "f", target, flags)));
        assert!(with <= 4 && without > with, "{target}: only the return address should be saved, {with} and {without}");
    }
}

#[test]
fn a_function_in_a_loop_leaves_its_saves_to_the_caller_unless_it_is_recursive() {
    for (target, (extra, is_relieved)) in
        TARGETS.into_iter().flat_map(|t| [("", true), ("if (a) f(0, b, c);", false)].map(|case| (t, case)))
    {
        let source = format!(
            "void f(int a, int b, int c) {{ putint(0); {extra} putint(a * b * c); putint(a + b + c); putint(a - b - c); putch(10); }}
             int main() {{ while (getint()) f(getint(), 2, 3); return 0; }}"
        );
        let [with, without] =
            ["", "--disable=call-context"].map(|flags| stack_traffic(&instructions(&source, "f", target, flags)));
        assert_eq!(with < without, is_relieved, "{target}: {source}");
    }
}

#[test]
fn a_loop_turns_without_a_jump() {
    let source = "int f(int n) { int s = 0; while (n > 0) { if (n % 2) s = s * n; n = n - 1; } return s; }
                  int main() { return f(getint()); }";
    for target in TARGETS {
        let [with, without] = ["", "--disable=layout"].map(|flags| instructions(source, "f", target, flags));
        // The one jump enters the loop at its test, which stands at the bottom.
        assert!(jumps(&with) <= 1 && jumps(&without) > 1, "{with:#?}\n{without:#?}");
    }
}

#[test]
fn a_small_return_block_is_copied_instead_of_jumped_to() {
    let source = "int f(int a, int b) { int r; if (a > b) r = a / b; else r = b / a; return r + 1; }
                  int main() { return f(getint(), getint()); }";
    for target in TARGETS {
        let code = instructions(source, "f", target, "");
        assert_eq!((jumps(&code), code.iter().filter(|it| *it == "ret").count()), (0, 2), "{code:#?}");
    }
}

#[test]
fn a_deep_recursion_keeps_few_of_the_words_that_its_loop_reads() {
    let reads: String = (0..100).map(|at| format!("s = s / 3 + m[{at}];")).collect();
    let call = "s = s + walk(n - 1, t);";
    for (inside, after) in [(format!("if (i == 1) {call}"), ""), (String::new(), call)] {
        let folder = Folder::new();
        let program = format!(
            "int m[100];
             int walk(int n, int t) {{
               if (n == 0) return 1;
               int s = n, i = 0;
               while (i < t) {{ {inside} {reads} i = i + 1; }}
               {after} if (n == 30000) putint(n + s % 1); return s / 3;
             }}
             int main() {{ int t = getarray(m); walk(30000, t); return 0; }}"
        );
        folder.write("deep.sy", program);
        for target in TARGETS {
            let command = format!("echo 2 5 7 | sysyc run -O2 --target {target} --stack 8 deep.sy");
            assert_eq!(folder.stdout(&command), "30000");
        }
    }
}

/// The script also proves each allocation, and checks what each program prints.
#[test]
fn under_pressure_greedy_spills_no_more_than_linear_scan() {
    let (script, programs) = (project("scripts/count-spills.sh"), project("testcases/pressure"));
    for target in TARGETS {
        let (script, programs) = (script.display(), programs.display());
        let table =
            Folder::new().stdout(&format!("'{script}' \"$SYSYC\" {target} 'greedy linear-scan irc' '{programs}'/*.sy"));
        let count = |row: &str, column: usize| row.split(' ').nth(column).unwrap().parse::<u64>().unwrap();
        let total = |column| table.lines().map(|row| count(row, column)).sum::<u64>();
        assert!(0 < total(1) && total(1) < total(2), "{target}:\n{table}");
        for row in table.lines() {
            // Where no split helps, the two differ by a few accesses outside the loops, either way.
            assert!(count(row, 1) <= count(row, 2) + 8, "{target}: {row}");
        }
    }
}
