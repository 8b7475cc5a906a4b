//! `--emit=html`: one self-contained page with the source, the IR after each pass, the allocation and the assembly.
//!
//! This side gathers the facts as JSON. In the browser, `model.js` compares the stages, `pane.js` draws lists of rows,
//! `details.js` explains what is picked, and `page.js` ties them to the mouse, the keys and the address.

mod loops;
mod machine;
mod profile;
mod stages;
mod variables;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sysyc_front::Scalars;

use crate::error::Result;
use crate::markup::escape;
use crate::pipeline::Compilation;
use crate::toolchain::Tools;

const SCRIPT: &str =
    concat!(include_str!("model.js"), include_str!("pane.js"), include_str!("details.js"), include_str!("page.js"));

#[derive(Serialize)]
struct Data {
    source: Vec<String>,
    optimized: bool,
    variables: variables::Variables,
    loops: Vec<loops::Loop>,
    remarks: Vec<loops::Remark>,
    stages: Vec<stages::Stage>,
    machine: machine::Machine,
    profile: Option<profile::Profile>,
}

/// With an `input`, the program is run on it for a profile.
pub fn page(compilation: &mut Compilation, input: Option<&Path>, tools: &Tools) -> Result<String> {
    let options = compilation.options;
    let source = compilation.source_text().unwrap_or_default().lines().map(str::to_owned).collect();
    let mut module =
        compilation.translate_with_names(if options.debug_lines { Scalars::ForDebugger } else { Scalars::InValues })?;
    let (variables, loops) = (variables::Variables::of(&module), loops::find(&module));

    let mut recorder = stages::Recorder::new(&module, &variables);
    let mut remarks = loops::Remarks::default();
    compilation.optimize(&mut module, &mut |step, module, context| {
        let has_remarks = remarks.take_from(context, recorder.next_stage());
        if step.changed || has_remarks {
            recorder.after_pass(step, module, has_remarks);
        }
    })?;
    let stages = recorder.stages;
    let output = compilation.generate(&module, &|options| {
        (options.debug_info, options.debug_locals, options.verbose_asm) = (false, false, false);
        options.trace = true;
    })?;
    let machine = machine::Machine::new(&output, &variables);
    let profile = input.map(|input| profile::measure(&machine.assembly(), options.target, tools, input)).transpose()?;
    let (optimized, remarks) = (options.runs_passes(), remarks.finish());
    let data = Data { source, optimized, variables, loops, remarks, stages, machine, profile };

    let title =
        format!("{}: {} -O{}", compilation.name(), options.target, if options.level.optimizes() { 2 } else { 0 });
    let fields = [&escape(&title), include_str!("page.css"), &packed(&data), SCRIPT];
    // The template has @NAME@ where each field goes, in this order.
    let fixed_parts = include_str!("page.html").split('@').step_by(2);
    Ok(fixed_parts.zip(fields.into_iter().chain([""])).flat_map(|(fixed, field)| [fixed, field]).collect())
}

/// Compressed JSON, which is a quarter of the size. In base64, no text of the program can end its element.
fn packed(data: &Data) -> String {
    const USUAL_EFFORT: u8 = 6;
    let json = serde_json::to_vec(data).expect("plain data");
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&json, USUAL_EFFORT))
}
