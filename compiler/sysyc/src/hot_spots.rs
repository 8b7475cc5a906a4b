//! A profile as text: the functions, loops and source lines that cost most, and the hottest loop's assembly.

use std::collections::BTreeSet;

use sysyc_probe::{Cost, LoopCost, Profile};

use crate::Target;
use crate::table::{grouped, plain};

/// Of a longer loop, or of code without loops, only this many of the dearest lines are shown.
const MAX_ASSEMBLY_LINES: usize = 60;

pub struct Page<'a> {
    pub target: Target,
    /// The lines of the SysY program, if it is at hand.
    pub source: Vec<&'a str>,
    /// In each table.
    pub rows: usize,
}

/// A table with a row for each cost, and a last column that says whose it is.
fn table(profile: &Profile, title: &str, rows: &[(Cost, String)]) -> String {
    let total = profile.weight(profile.total()).max(1.0);
    let titles: &[_] =
        if profile.has_cycles { &["instructions", "cycles", "misses", "mispredicted"] } else { &["instructions"] };
    let mut cells =
        vec![["share"].iter().chain(titles).chain([&title]).map(|&title| title.to_owned()).collect::<Vec<_>>()];
    for (cost, text) in rows {
        let figures = [cost.instructions, cost.cycles as u64, cost.misses, cost.mispredictions].map(grouped);
        let share = format!("{:.1}%", 100.0 * profile.weight(*cost) / total);
        let text = text.replace(char::is_control, " ");
        cells.push([share].into_iter().chain(figures.into_iter().take(titles.len())).chain([text]).collect());
    }
    if rows.is_empty() { String::new() } else { plain(&cells) + "\n" }
}

fn dearest<T>(profile: &Profile, rows: impl IntoIterator<Item = (Cost, T)>, most: usize) -> Vec<(Cost, T)> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by(|a, b| profile.weight(b.0).total_cmp(&profile.weight(a.0)));
    rows.truncate(most);
    rows
}

fn range(numbers: impl Iterator<Item = usize> + Clone) -> Option<String> {
    let (first, last) = (numbers.clone().min()?, numbers.max()?);
    Some(if first == last { format!("line {first}") } else { format!("lines {first}-{last}") })
}

fn describe_loop(profile: &Profile, this: &LoopCost) -> String {
    let listing = &profile.program.listing;
    let source = range(this.lines.iter().filter_map(|&line| Some(listing.lines[line].source_line? as usize)));
    let source = source.map(|lines| format!("source {lines}, ")).unwrap_or_default();
    let assembly = range(this.lines.iter().map(|line| line + 1)).unwrap_or_default();
    let kind = if this.is_innermost { "" } else { ", with inner loops" };
    format!(
        "in {}: {source}assembly {assembly}; {} turns{kind}",
        listing.function_of(this.header),
        grouped(this.iterations)
    )
}

impl Page<'_> {
    /// The first profile in full, and the others beside it.
    pub fn render(&self, profiles: &[(String, Profile)]) -> String {
        let (name, profile) = &profiles[0];
        let functions = profile.by_function().into_iter().map(|((name, is_library), cost)| {
            (cost, if is_library { format!("{name} (library)") } else { name.to_owned() })
        });
        let loops = profile.by_loop();
        let loops = loops.iter().map(|this| (this.cost, describe_loop(profile, this)));
        let lines = profile.by_source_line().into_iter().map(|(line, cost)| (cost, self.source_line(line)));

        let mut text = self.heading(name, profile);
        text += &table(profile, "function", &dearest(profile, functions, self.rows));
        text += &table(profile, "loop", &dearest(profile, loops, self.rows));
        text += &table(profile, "source line", &dearest(profile, lines, self.rows));
        text += &hot_assembly(profile);
        for (name, other) in &profiles[1..] {
            text += &(self.heading(name, other) + &hot_assembly(other));
        }
        if profiles.len() > 1 {
            text += &self.side_by_side(profiles);
        }
        text.trim_end().to_owned() + "\n"
    }

    fn heading(&self, name: &str, profile: &Profile) -> String {
        let total = profile.total();
        let region = if profile.counts.was_timed { "between the timer calls" } else { "in all of main" };
        let mut text = format!("{name} on {}, {region}\n  {} instructions\n", self.target, grouped(total.instructions));
        if profile.has_cycles {
            let [cycles, misses, mispredictions] =
                [total.cycles as u64, total.misses, total.mispredictions].map(grouped);
            text += &format!(
                "  {cycles} cycles, {misses} first-level misses and {mispredictions} mispredictions, estimated\n"
            );
        }
        if profile.is_of_main_thread {
            text += "  the estimates are the main thread's, waiting included\n";
        }
        text + "\n"
    }

    fn source_line(&self, line: u32) -> String {
        let text = (line as usize).checked_sub(1).and_then(|index| self.source.get(index));
        format!("{line}: {}", text.unwrap_or(&"").trim())
    }

    /// Each compiler's dearest functions and source lines, with what all of them spend there.
    fn side_by_side(&self, profiles: &[(String, Profile)]) -> String {
        let has_cycles = profiles.iter().all(|(_, profile)| profile.has_cycles);
        let figure = |cost: Option<Cost>| {
            cost.map_or("-".to_owned(), |cost| grouped(if has_cycles { cost.cycles as u64 } else { cost.instructions }))
        };
        let row = |cost: &dyn Fn(&Profile) -> Option<Cost>, text: String| {
            profiles.iter().map(|(_, profile)| figure(cost(profile))).chain([text]).collect::<Vec<_>>()
        };
        let unit = if has_cycles { "cycles" } else { "instructions" };
        let mut rows = vec![profiles.iter().map(|(name, _)| name.clone()).chain([format!("{unit} of")]).collect()];
        rows.push(row(&|profile| Some(profile.total()), "everything".to_owned()));
        let (mut functions, mut lines) = (BTreeSet::new(), BTreeSet::new());
        for (_, profile) in profiles {
            let own = profile.by_function().into_iter().filter(|((_, is_library), _)| !is_library);
            functions
                .extend(dearest(profile, own.map(|(key, cost)| (cost, key)), self.rows).into_iter().map(|row| row.1));
            let by_line = profile.by_source_line().into_iter().map(|(line, cost)| (cost, line));
            lines.extend(dearest(profile, by_line, self.rows).into_iter().map(|row| row.1));
        }
        for key in functions {
            let cost =
                |profile: &Profile| profile.by_function().into_iter().find(|(known, _)| *known == key).map(|row| row.1);
            rows.push(row(&cost, format!("function {}", key.0)));
        }
        for line in lines {
            rows.push(row(
                &|profile| profile.by_source_line().get(&line).copied(),
                format!("line {}", self.source_line(line)),
            ));
        }
        plain(&rows)
    }
}

/// The dearest innermost loop, if it takes a fair share of the time; else the dearest lines anywhere.
fn hot_assembly(profile: &Profile) -> String {
    let (listing, costs) = (&profile.program.listing, profile.by_assembly_line());
    let inner = profile.by_loop().into_iter().filter(|this| this.is_innermost).map(|this| (this.cost, this));
    let hottest = dearest(profile, inner, 1)
        .pop()
        .filter(|(cost, _)| 10.0 * profile.weight(*cost) >= profile.weight(profile.total()));
    let (title, lines) = match hottest {
        Some((_, this)) => {
            (format!("assembly of the hottest loop, in {}", listing.function_of(this.header)), this.lines)
        }
        None => {
            ("the hottest assembly".to_owned(), (0..costs.len()).filter(|&line| costs[line].instructions > 0).collect())
        }
    };
    let mut shown = dearest(profile, lines.into_iter().map(|line| (costs[line], line)), MAX_ASSEMBLY_LINES);
    shown.sort_by_key(|&(_, line)| line);
    let text = |line: usize| {
        let label = listing.lines[..line]
            .iter()
            .rev()
            .take_while(|above| !above.is_code)
            .find_map(|above| above.text.trim().strip_suffix(':'));
        let code = listing.lines[line].text.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}: {}{code}", line + 1, label.map(|label| format!("{label}: ")).unwrap_or_default())
    };
    table(profile, &title, &shown.into_iter().map(|(cost, line)| (cost, text(line))).collect::<Vec<_>>())
}
