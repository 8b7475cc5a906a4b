//! The control-flow graphs of a module, in Graphviz's language.

use sysyc_ir::Module;

pub fn control_flow(module: &Module) -> String {
    let mut dot = String::from("digraph cfg {\n  node [shape=box, fontname=monospace];\n");
    for (index, function) in module.functions.iter().enumerate() {
        dot += &format!("  subgraph cluster_{index} {{\n    label=\"{}\";\n", escape(&function.name));
        for (block, text) in module.block_texts(function) {
            let node = format!("f{index}b{}", block.index());
            dot += &format!("    {node} [label=\"{}\\l\"];\n", escape(&text));
            let taken = function.branch(block).map(|(_, if_true, _)| if_true);
            for &successor in function.succs(block) {
                let label = taken.map(|taken| format!(" [label={}]", taken == successor)).unwrap_or_default();
                dot += &format!("    {node} -> f{index}b{}{label};\n", successor.index());
            }
        }
        dot += "  }\n";
    }
    dot + "}\n"
}

/// `\l` ends a line and aligns it to the left.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\l")
}
