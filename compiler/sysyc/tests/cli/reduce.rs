//! `sysyc reduce` and `sysyc fuzz`. The guide's test reduces wrong code.

use crate::{Folder, assert_holds};

/// It dies on any program with a remainder.
const NO_REMAINDERS: &str =
    "if grep -q % \"$1\"; then echo 'panic: no rule for rem' >&2; exit 101; fi; exec \"$SYSYC\" \"$@\" -O0";

#[test]
fn a_program_that_kills_the_compiler_is_reduced_without_becoming_undefined() {
    let folder = Folder::new();
    folder.write("cc.sh", NO_REMAINDERS);
    folder.write(
        "big.sy",
        "int main() { float f = getfloat(); int c = getch(), a[2]; a[1] = getint(); putfloat(f); putint(c % a[1]); return 0; }",
    );
    folder.write("big.in", "-0x1.8P1,7");
    let stdout = folder.stdout("sysyc reduce big.sy --compiler 'sh cc.sh'");
    assert_holds(&stdout, &["big-small.sy: 4 lines of 9", "no rule for rem"]);
    folder.stdout("sysyc test big-small.sy");
    folder.exits(1, stdout.split("to run it again: ").nth(1).unwrap());
}

#[test]
fn what_cannot_be_reduced_is_refused_with_the_reason() {
    let folder = Folder::new();
    folder.write("unset.sy", "int main() { int a[2]; return a[1]; }");
    folder.refuses("sysyc reduce unset.sy --compiler false", "reads an indeterminate value");
    folder.refuses("sysyc reduce dot.sy", "nothing to reduce");
    folder.refuses("sysyc reduce dot.sy -o dot.c --compiler false", "is the input file");
    folder.write("bad.sy", "int main() { return x; }");
    assert_holds(&folder.exits(1, "sysyc reduce bad.sy").stderr, &["bad.sy:1:21"]);
}

#[test]
fn fuzzing_finds_a_missing_feature_unless_that_is_switched_off() {
    let folder = Folder::new();
    folder.write(
        "cc.sh",
        "if grep -q '\\[' \"$1\"; then echo 'error: no arrays' >&2; exit 1; fi; exec \"$SYSYC\" \"$@\"",
    );
    let found = folder.exits(1, "sysyc fuzz --compiler 'sh cc.sh' -n 4 --shrink-seconds 0.5").stdout;
    assert_holds(&found, &["FAIL  aarch64 fuzz-failures/seed-", "-small.sy: compile error", "--without", "arrays"]);
    folder.stdout("sysyc test fuzz-failures --filter small");
    assert_holds(&folder.stdout("sysyc fuzz --compiler 'sh cc.sh' -n 3 --without arrays"), &["3 passed, 0 failed"]);
}
