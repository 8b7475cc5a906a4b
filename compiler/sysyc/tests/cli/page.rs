//! What `--emit=html` writes. `scripts/test-page.sh` tests the page's behaviour in a browser.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::{Folder, assert_holds, project};

fn data_of(page: &str) -> Value {
    let packed = page.split_once("application/octet-stream\">").unwrap().1.split_once("</script>").unwrap().0;
    let json = miniz_oxide::inflate::decompress_to_vec_zlib(&BASE64_STANDARD.decode(packed).unwrap()).unwrap();
    serde_json::from_slice(&json).unwrap()
}

#[test]
fn the_title_is_escaped() {
    let page = Folder::new().stdout("cp a.sy '<b>.sy' && sysyc -O2 --emit=html '<b>.sy' && cat '<b>.html'");
    assert_holds(&page, &["<title>&lt;b&gt;.sy: aarch64 -O2</title>"]);
}

#[test]
fn the_page_shows_the_assembly_that_the_same_flags_give() {
    let folder = Folder::new();
    let strategies = ["color", "irc", "linear-scan", "greedy"].map(|name| format!("-O2 --regalloc={name}"));
    for flags in strategies.iter().map(String::as_str).chain(["-O0", "-O2 --target riscv64"]) {
        let data = data_of(&folder.stdout(&format!("sysyc {flags} --emit=html dot.sy -o -")));
        let shown = data["machine"]["assembly"].as_array().unwrap().iter().map(|row| row[0].as_str().unwrap());
        let plain = folder.stdout(&format!("sysyc {flags} -S dot.sy -o -"));
        assert_eq!(shown.collect::<Vec<_>>(), plain.lines().collect::<Vec<_>>(), "{flags}");
    }
}

#[test]
fn a_page_for_a_hundred_lines_stays_small() {
    let folder = Folder::new();
    // Of the benchmarks, these grow most in the passes.
    for name in ["flat_matrix", "cholesky", "life", "tensor_matmul_float", "nbody"] {
        let source = fs::read_to_string(project(&format!("testcases/benchmarks/{name}.sy"))).unwrap();
        folder.write("b.sy", source);
        let bytes = folder.stdout("sysyc -O2 --emit=html b.sy -o -").len();
        assert!(bytes < 1_500_000, "{name}: {bytes} bytes");
    }
}

#[test]
fn a_profile_that_cannot_be_made_leaves_no_page() {
    let folder = Folder::new();
    folder.refuses("sysyc --emit=html --input absent a.sy", "cannot read 'absent'");
    folder.write("a.sy", "int a[1]; int main() { a[500000000] = 1; return 0; }");
    assert_holds(&folder.exits(1, "sysyc --emit=html --input dot.in a.sy").stderr, &["the program died of"]);
    assert!(!folder.path("a.html").exists());
    assert_holds(&folder.exits(2, "sysyc -S --input dot.in a.sy").stderr, &["--input goes with --emit=html"]);
}
