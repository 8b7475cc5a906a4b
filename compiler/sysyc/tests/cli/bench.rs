//! `sysyc bench`.

use serde_json::{Value, json};

use crate::{COPY, Folder, TARGETS, assert_holds};

#[test]
fn bench_counts_the_timed_region_only() {
    let folder = Folder::new();
    folder.write(
        "b/count.sy",
        "int spin(int n) { int x = 1; while (n > 0) { x = x * x * 2 + n * 2; n = n - 1; } return x; }
         int main() { int early = spin(getint()); starttime(); int x = spin(getint()); stoptime(); return x * early == 2; }",
    );
    folder.write("b/count.in", "3000000 100000");
    folder.write("b/count.out", "0");
    let flags = "--target riscv64 --no-peers --variant=-O0 --variant= --json r.json --chart r.svg";
    assert_holds(
        &folder.stdout(&format!("sysyc bench b {flags}")),
        &["instructions (millions)", "| count", "peak memory"],
    );
    let json: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    let count = |column: usize| {
        json["targets"][0]["cases"][0]["results"][column]["instructions"]["main_thread"].as_u64().unwrap()
    };
    assert!(200_000 < count(1) && count(1) < count(0) && count(0) < 3_000_000, "{} and {}", count(0), count(1));
    assert_holds(&folder.read("r.svg"), &["<svg", "speed-up over sysyc -O0", ">count<"]);

    folder.write("b/count.out", "1");
    assert_holds(&folder.exits(1, "sysyc bench b --no-peers").stdout, &["sysyc on b/count: wrong output"]);
}

/// A loop of two instructions that runs `turns` times.
pub fn counted_loop(target: &str, turns: u32) -> String {
    match target {
        "aarch64" => format!("main:; mov w0, {turns}; 1: subs w0, w0, 1; b.ne 1b; ret"),
        _ => format!("main:; li a0, {turns}; 1: addi a0, a0, -1; bnez a0, 1b; ret"),
    }
}

#[test]
fn one_more_turn_of_a_loop_is_seen_and_fails_the_gate() {
    for target in TARGETS {
        let folder = Folder::new();
        let bench = format!("sysyc bench b --target {target} --no-peers --no-sysyc {COPY} --runs 0 --history h.jsonl");
        let gate = format!("{bench} --compare old.json --fail-if-slower");
        folder.assembly_case("b/loop", &counted_loop(target, 1000), "0");
        folder.stdout(&format!("{bench} --json old.json --label first"));
        assert_holds(&folder.stdout(&gate), &["no change"]);

        folder.assembly_case("b/loop", &counted_loop(target, 1001), "0");
        let slower = folder.exits(1, &format!("{gate} --json new.json --label '<3' --history-chart h.svg")).stdout;
        assert_holds(&slower, &["slower  ", "b/loop: 2,0"]);
        let count = |file| {
            let json: Value = serde_json::from_str(&folder.read(file)).unwrap();
            json["targets"][0]["cases"][0]["results"][0]["instructions"]["main_thread"].as_u64().unwrap()
        };
        assert_eq!(count("new.json") - count("old.json"), 2);
        assert_eq!(folder.read("h.jsonl").lines().count(), 3);
        assert_holds(&folder.read("h.svg"), &["<polyline", ">first<", ">&lt;3<"]);
    }
}

#[test]
fn the_gate_fails_on_a_case_that_its_baseline_lacks() {
    let folder = Folder::new();
    folder.write("old.json", r#"{"format": "sysyc-bench", "version": 1, "targets": []}"#);
    let ran = folder.exits(1, "sysyc bench dot.sy --no-peers --runs 0 --compare old.json --fail-if-slower");
    assert_holds(&ran.stdout, &["1 more are not in the saved run"]);
    folder.refuses("echo '{' >h.jsonl; sysyc bench dot.sy --no-peers --history h.jsonl", "line 1 of 'h.jsonl'");
}

#[test]
fn saved_peers_stand_first_and_must_cover_every_case() {
    let folder = Folder::new();
    folder.assembly_case("b/loop", &counted_loop("aarch64", 1000), "0");
    let bench = format!("sysyc bench b --no-sysyc {COPY} --runs 0");
    let mut saved: Value = serde_json::from_str(&folder.stdout(&format!("{bench} --no-peers --json -"))).unwrap();
    folder.write("mine.json", saved.to_string());
    folder.refuses(&format!("{bench} --peers-from mine.json"), "has no peers for aarch64");

    saved["targets"][0]["contenders"][0] = json!({"name": "gcc-O2", "version": "gcc 12", "is_peer": true});
    folder.write("peers.json", saved.to_string());
    folder.assembly_case("b/loop", &counted_loop("aarch64", 400), "0");
    let table = folder.stdout(&format!("{bench} --peers-from peers.json"));
    let worst = table.lines().find(|line| line.contains("speed-up over gcc-O2, worst")).unwrap();
    assert_holds(worst, &["1.00", "2.4"]);

    folder.assembly_case("b/new", &counted_loop("aarch64", 1), "0");
    folder.refuses(&format!("{bench} --peers-from peers.json"), "has no peers for b/new on aarch64");
}
