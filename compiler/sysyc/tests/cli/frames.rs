//! The bound on the frames of deep recursions.

use crate::{Folder, TARGETS};

/// Each term has a constant that the back end would like to keep in a register throughout the loops.
fn program(terms: usize) -> String {
    let term = |at: usize| format!("j % {} * (n * {} / {})", at + 2, 2 * at + 3, at + 2);
    let sum: Vec<String> = (0..terms).map(term).collect();
    format!(
        "int down(int n) {{
           if (n == 0) return 0;
           int i = 0, s = 0;
           while (i < n % 5) {{ int j = 0; while (j < n % 7) {{ s = s + {}; j = j + 1; }} i = i + 1; }}
           int r = down(n - 1);
           if (r < 0) r = down(n / 2);
           return r % 1000 + s % 7;
         }}
         int main() {{ putint(down(20000)); return 0; }}",
        sum.join(" + ")
    )
}

fn is_compiled_again(terms: usize) -> bool {
    let folder = Folder::new();
    folder.write("t.sy", program(terms));
    folder.stderr("sysyc -S -O2 --target aarch64 --remarks t.sy -o t.s").contains("the frame of `down` grew too much")
}

#[test]
fn only_a_swollen_frame_is_compiled_again() {
    assert!(is_compiled_again(60));
    assert!(!is_compiled_again(2));
}

#[test]
fn a_deep_recursion_keeps_to_its_stack() {
    let folder = Folder::new();
    folder.write("t.sy", program(60));
    for target in TARGETS {
        let run = |level| folder.stdout(&format!("sysyc run {level} --target {target} --stack 6 t.sy"));
        assert_eq!(run("-O2"), run("-O0"));
    }
}
