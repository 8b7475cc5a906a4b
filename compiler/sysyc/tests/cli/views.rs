//! `--emit`, line tables, and `sysyc tblgen`.

use serde_json::Value;

use crate::{Folder, TARGETS, assert_holds, project};

#[test]
fn each_stage_can_be_shown() {
    let folder = Folder::new();
    assert_holds(&folder.stdout("sysyc --emit=ast dot.sy"), &["dot", "while", "sum"]);
    assert_holds(&folder.stdout("sysyc --emit=ir dot.sy"), &["sysyc-ir 1", "@dot(", "phi"]);
    assert_holds(
        &folder.stdout("sysyc --emit=cfg dot.sy"),
        &["digraph", "label=\"dot\"", "[label=true]", "[label=false]"],
    );
    for target in TARGETS {
        assert_holds(&folder.stdout(&format!("sysyc --target {target} --emit=mir dot.sy")), &["dot", "main", "putint"]);
        assert_holds(
            &folder.stdout(&format!("sysyc --target {target} --emit=interference dot.sy")),
            &["graph", " -- "],
        );
    }
}

#[test]
fn allocation_figures_show_register_pressure() {
    let folder = Folder::new();
    let reads: String = (0..40).map(|n| format!("int v{n} = getint(); ")).collect();
    let writes: String = (0..40).map(|n| format!("putint(v{n}); ")).collect();
    folder.write("p.sy", format!("void calm() {{ putch(1); }} int main() {{ {reads}{writes} calm(); return 0; }}"));
    let stats = folder.stderr("sysyc -S --stats p.sy");
    let row =
        |name: &str| stats.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().collect::<Vec<_>>();
    let figure = |name: &str, title: &str| row(name)[row("function").iter().position(|cell| *cell == title).unwrap()];
    assert_eq!([figure("calm", "spills"), figure("calm", "perfect"), figure("main", "perfect")], ["0", "yes", "no"]);
    assert!(figure("main", "spills").parse::<u32>().unwrap() >= 20, "{stats}");
    assert_eq!(figure("calm", "homeless"), "0");
    assert!(figure("main", "homeless").parse::<u32>().unwrap() >= 20, "{stats}");
}

#[test]
fn the_selection_trace_names_the_patterns_tried_and_the_line_of_the_one_taken() {
    let folder = Folder::new();
    for (constant, taken) in [(7, "-> (ADDIW "), (70000, "-> (ADDW ")] {
        folder.write("t.sy", format!("int main() {{\n  return getint() + {constant};\n}}"));
        let trace = folder.stdout("sysyc --target riscv64 --emit=selection t.sy");
        let mut lines = trace.lines().map(str::trim).skip_while(|line| !line.contains("= (add "));
        assert!(lines.next().unwrap().ends_with(&format!(" {constant})  ; line 2")), "{trace}");
        assert!(lines.next().unwrap().starts_with("tried (add "), "{trace}");
        let chosen = lines.find(|line| !line.starts_with("tried ")).unwrap();
        assert!(chosen.starts_with("taken (add ") && chosen.contains(taken), "{trace}");

        let (file, line) = chosen.split_once("; ").unwrap().1.split(' ').next().unwrap().split_once(':').unwrap();
        let description = std::fs::read_to_string(project("compiler/codegen/src/riscv64").join(file)).unwrap();
        assert_holds(description.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap(), &["def "]);
    }
}

#[test]
fn verbose_assembly_quotes_the_source() {
    let folder = Folder::new();
    assert_holds(&folder.stdout("sysyc -S -fverbose-asm a.sy -o -"), &["putint(twice(n));"]);
    assert!(!folder.stdout("sysyc -S a.sy -o -").contains("putint(twice(n));"));
}

#[test]
fn tblgen_prints_records_enums_and_json() {
    let folder = Folder::new();
    folder.write("r.td", "class Reg<int n> { int Number = n; }\nforeach i = [0, 1] in def R#i : Reg<i>;\ndef Other;\n");
    assert_holds(&folder.stdout("sysyc tblgen r.td"), &["def R1 {", "int Number = 1;"]);
    assert_eq!(folder.stdout("sysyc tblgen --print-records <r.td"), folder.stdout("sysyc tblgen r.td"));
    assert_holds(&folder.stdout("sysyc tblgen r.td --print-enums --class=Reg"), &["R0, R1"]);
    assert_holds(&folder.stdout("sysyc tblgen r.td -print-enums -class=Reg"), &["R0, R1"]);
    let json: Value = serde_json::from_str(&folder.stdout("sysyc tblgen r.td --dump-json")).unwrap();
    assert_eq!(json["R1"]["Number"], 1);
    folder.refuses("sysyc tblgen r.td --print-enums --class=Missing", "no class `Missing`");
    folder.refuses("echo 'def A : B;' >bad.td && sysyc tblgen bad.td", "bad.td:1:");

    let description = project("compiler/codegen/src/riscv64/riscv64.td");
    assert_holds(
        &folder.stdout(&format!("sysyc tblgen '{}' --print-enums --class=Instruction", description.display())),
        &["ADDI"],
    );
}
