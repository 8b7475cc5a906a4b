//! `sysyc bench`: measures compilers beside each other, or beside an earlier run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;

use super::selection::{Allowance, Machines, Selection, jobs_or_cores};
use crate::bench::{Entrant, History, Peer, Plan, Run, chart, table};
use crate::error::{Error, Result, quoted};
use crate::files;
use crate::suite::report::to_json;
use crate::suite::{Named, Rules, Runner, comparison, progress_bar};
use crate::toolchain::{Linkage, Machine, Tools};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    machines: Machines,
    #[command(flatten)]
    allowance: Allowance,
    /// Measure this compiler too, which is run as by `sysyc test`; repeat it for more columns
    #[arg(long, value_name = "NAME=COMMAND", allow_hyphen_values = true)]
    compiler: Vec<String>,
    /// The compilers to compare with; the first is the baseline
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "gcc-O2,gcc-O3,clang-O3")]
    peers: Vec<Peer>,
    /// Leave out gcc and clang; the first of the rest is the baseline
    #[arg(long, conflicts_with = "peers")]
    no_peers: bool,
    /// Take the figures of gcc and clang from a run that was saved with --json, instead of measuring them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["peers", "no_peers"])]
    peers_from: Option<PathBuf>,
    /// Leave out sysyc
    #[arg(long, conflicts_with = "variants")]
    no_sysyc: bool,
    /// Measure sysyc -O2 with these flags added; repeat it for more columns
    #[arg(
        long = "variant",
        value_name = "FLAGS",
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    variants: Vec<String>,
    /// Time each program this often, and keep the best; 0 only counts
    #[arg(long, value_name = "N", default_value_t = 1)]
    runs: u32,
    /// Also estimate cycles, on a model of the core
    #[arg(long)]
    cycles: bool,
    /// Cases to run at once [default: 1, or with --runs 0 the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Save every figure as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Save a chart as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Say what changed since a run that was saved with --json
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// Exit with 1 if any case is slower than in the saved run, or cannot be compared with it
    #[arg(long, requires = "compare")]
    fail_if_slower: bool,
    /// Append the results to this file, as one line of JSON
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Save a chart of the history as SVG
    #[arg(long, value_name = "FILE", requires = "history")]
    history_chart: Option<PathBuf>,
    /// What this run is called in the history [default: the date and time]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    tools: Tools,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { json, chart, history, history_chart, .. } = arguments;
    let saved = arguments.compare.as_deref().map(Run::load).transpose()?;
    history.as_deref().map(History::load).transpose()?;
    let outputs = [json, chart, history, history_chart];
    files::check_writable(&outputs)?;

    let mut run = measure(arguments)?;
    let mut text: String = run.targets.iter().map(table::render).collect();
    let mut passed = run.passed();
    if let Some(saved) = &saved {
        let (pairs, new) = run.beside(saved);
        text += &comparison::describe(&pairs);
        text.extend(
            new.first().map(|first| format!("  {} more are not in the saved run, such as {first}\n", new.len())),
        );
        let holds = new.is_empty() && pairs.iter().all(|pair| pair.is_measured() && !pair.is_slower());
        passed &= holds || !arguments.fail_if_slower;
    }
    if sysyc_host::interrupted() {
        // Saving a part would overwrite an earlier whole.
        return files::print_beside(&outputs, text + "interrupted; nothing is saved\n").map(|()| 1);
    }
    files::print_beside(&outputs, text)?;

    run.label.clone_from(&arguments.label);
    if let Some(path) = json {
        files::write(path, to_json(&run))?;
    }
    if let Some(path) = chart {
        files::write(path, chart::render(&run.targets))?;
    }
    if let Some(path) = history {
        run.label.get_or_insert_with(|| humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        // Another run may have been added in the meantime.
        let mut history = History::load(path)?;
        history.append(run, path)?;
        if let Some(path) = history_chart {
            files::write(path, history.chart())?;
        }
    }
    Ok(u8::from(!passed))
}

fn measure(arguments: &Arguments) -> Result<Run> {
    let cases = &arguments.selection.cases()?;
    let rules = Rules { exit_code: arguments.selection.exit_code_line(), ..Rules::default() };
    // Programs that run side by side disturb each other's times, but not their counts.
    let jobs = jobs_or_cores(arguments.jobs.or((arguments.runs > 0).then_some(NonZeroUsize::MIN)));
    let saved = arguments.peers_from.as_deref().map(|path| Run::load(path).map(|run| (run, path))).transpose()?;
    let (mut plans, mut saved_peers) = (Vec::new(), Vec::new());
    for machine in arguments.machines.all(&arguments.tools)? {
        if let Some((run, path)) = &saved {
            let lacks = |what| Error::new(format!("{} has no peers for {what}; measure them again", quoted(path)));
            saved_peers.push(run.peers(&machine.name, cases).map_err(lacks)?);
        }
        let entrants = entrants(arguments, &machine)?;
        let runner = Runner::new(machine, &arguments.tools, Linkage::Static)?.with_rules(rules)?;
        plans.push(Plan {
            cases,
            entrants,
            runner,
            limits: arguments.allowance.limits(),
            runs: arguments.runs,
            cycles: arguments.cycles,
            jobs,
        });
    }
    let progress = progress_bar(plans.iter().map(|plan| cases.len() * plan.entrants.len()).sum());
    let compiled: Result<Vec<_>> = plans.iter().map(|plan| plan.compile(&progress)).collect();
    let targets: Result<Vec<_>> = compiled
        .and_then(|compiled| plans.iter().zip(&compiled).map(|(plan, rows)| plan.measure(rows, &progress)).collect());
    progress.finish_and_clear();
    let mut targets = targets?;
    targets.iter_mut().zip(saved_peers).for_each(|(results, peers)| results.put_first(peers));
    Ok(Run::new(targets.into_iter().filter(|results| !results.cases.is_empty()).collect()))
}

fn entrants(arguments: &Arguments, machine: &Machine) -> Result<Vec<Entrant>> {
    let mut entrants = Vec::new();
    for &peer in arguments.peers.iter().filter(|_| !arguments.no_peers && arguments.peers_from.is_none()) {
        entrants.push(Entrant::peer(peer, machine, &arguments.tools, &[])?);
    }
    for flags in arguments.variants.iter().filter(|_| !arguments.no_sysyc) {
        entrants.push(Entrant::sysyc(flags, machine)?);
    }
    for named in Named::all(&arguments.compiler)? {
        if entrants.iter().any(|entrant| entrant.contender.name == named.name) {
            let name = named.name;
            return Err(Error::Usage(format!(
                "a column is already called `{name}`; give --compiler NAME=COMMAND another name"
            )));
        }
        entrants.push(Entrant::foreign(named, true, &[])?);
    }
    if entrants.is_empty() {
        return Err(Error::Usage("nothing is left to measure; add --compiler NAME=COMMAND".to_owned()));
    }
    Ok(entrants)
}
