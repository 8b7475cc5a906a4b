//! `sysyc bench`: measures sysyc beside gcc and clang.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::selection::{Selection, this_executable};
use crate::bench::{Peer, Plan, Results, chart, table};
use crate::error::Result;
use crate::files;
use crate::suite::progress_bar;
use crate::suite::report::to_json;
use crate::toolchain::Tools;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The compilers to compare with; the first is the baseline
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "gcc-O2,gcc-O3,clang-O3")]
    peers: Vec<Peer>,
    /// Compare only the variants of sysyc; the first is the baseline
    #[arg(long, conflicts_with = "peers")]
    no_peers: bool,
    /// Measure sysyc -O2 with these flags added; repeat it for more columns
    #[arg(
        long = "variant",
        value_name = "FLAGS",
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    variants: Vec<String>,
    /// Time each program this often, and keep the best
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Save every figure as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Save a chart as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    tools: Tools,
}

#[derive(Serialize)]
struct SavedResults<'a> {
    format: &'static str,
    version: u32,
    targets: &'a [Results],
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let plan = Plan {
        cases: &arguments.selection.cases()?,
        peers: if arguments.no_peers { &[] } else { &arguments.peers },
        variants: &arguments.variants,
        sysyc: &this_executable()?,
        tools: &arguments.tools,
        limits: arguments.selection.limits(),
        runs: arguments.runs,
    };
    let targets = arguments.selection.targets();
    let progress = progress_bar(plan.steps_per_target() * targets.len());
    let all: Result<Vec<_>> = targets.into_iter().map(|target| plan.measure(target, &progress)).collect();
    progress.finish_and_clear();
    let all = all?;

    files::print_beside(&[&arguments.json, &arguments.chart], all.iter().map(table::render).collect())?;
    if let Some(path) = &arguments.json {
        files::write(path, to_json(&SavedResults { format: "sysyc-bench", version: 1, targets: &all }))?;
    }
    if let Some(path) = &arguments.chart {
        files::write(path, chart::render(&all))?;
    }
    Ok(u8::from(!all.iter().all(Results::sysyc_passed)))
}
