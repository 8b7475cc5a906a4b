//! `sysyc test` with several compilers.

use crate::{Folder, assert_holds};

#[test]
fn submissions_are_graded_side_by_side_and_no_name_becomes_a_formula() {
    let folder = Folder::new();
    let compilers = r#"--compiler "good=$SYSYC" --compiler '=1+1=false' --compiler '@late=./absent'"#;
    let stdout = folder.exits(1, &format!("sysyc test -q dot.sy {compilers} --csv grades.csv")).stdout;
    assert_holds(&stdout.replace(' ', ""), &["|good|aarch64|1|1|0|", "|=1+1|aarch64|0|1|1|", "|@late|aarch64|0|1|1|"]);
    let rows = [
        r#""good","aarch64",1,1,"passed""#,
        r#""'=1+1","aarch64",0,1,"compile error""#,
        r#""'@late","aarch64",0,1,"compile error""#,
    ];
    assert_eq!(folder.read("grades.csv").lines().skip(1).collect::<Vec<_>>(), rows);
    folder.refuses("sysyc test dot.sy --compiler a=true --compiler a=false", "two compilers are called `a`");
}
