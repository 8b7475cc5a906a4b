//! The commands of docs/guide.md, on a compiler that is first wrong, then right, then faster.

use crate::{Folder, assert_holds, code_blocks};

const AVERAGE: &str = "int values[100];
int sum(int n) {
  int i = 0, total = 0;
  while (i < n) {
    total = total + values[i];
    i = i + 1;
  }
  return total;
}
int main() {
  int n = getarray(values);
  putint(sum(n) / n);
  return 0;
}
";

#[test]
fn the_guide_leads_to_a_mended_and_faster_compiler() {
    let steps = code_blocks("docs/guide.md", "sh");
    assert_eq!(steps, code_blocks("docs/guide.zh.md", "sh"));
    let [test, reduce, test_again, fuzz, measure, compare] = &steps[..] else { panic!("{steps:?}") };
    let folder = Folder::new();
    folder.write("cases/average.sy", AVERAGE);
    folder.write("cases/average.in", "4 -10 -20 5 1");
    folder.write("cases/average.out", "-6\n0");
    let run = |code, step: &str| folder.exits(code, &format!("set -e; chmod +x compiler\n{step}")).stdout;

    folder.write("compiler", "#!/bin/sh\n\"$SYSYC\" \"$@\" -O0 && sed -i s/sdiv/udiv/ \"$4\"\n");
    assert_holds(&run(1, test), &["cases/average: wrong output", "rerun.sh"]);
    assert_holds(&run(0, reduce), &["wrong output"]);
    let small = folder.read("small.sy");
    assert!(small.lines().count() <= 8 && small.contains(" / "), "{small}");
    run(1, test_again);

    folder.write("compiler", "#!/bin/sh\nexec \"$SYSYC\" \"$@\" -O0\n");
    assert_holds(&run(0, test_again), &["2 passed"]);
    assert_holds(&run(0, &fuzz.replace("-n 200", "-n 4")), &["4 passed, 0 failed"]);
    assert_holds(&run(0, measure), &["mine", "in sy.sum: assembly lines", "gcc-O2 on aarch64", "function sy.sum"]);

    folder.write("compiler", "#!/bin/sh\nexec \"$SYSYC\" \"$@\" --threads=1\n");
    assert_holds(&run(0, compare), &["faster  aarch64 [mine] cases/average"]);
    assert_holds(&folder.read("speed.svg"), &[">mine<"]);
}
