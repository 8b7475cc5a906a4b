//! What each stage of a compilation cost, and how often it changed something.

use std::time::{Duration, Instant};

use super::guard;

const STATS_HEADER: &str = "# sysyc pass-stats 1\n";

#[derive(Default)]
struct Account {
    name: String,
    runs: usize,
    /// Only the stages that improve code say whether they changed something.
    changes: Option<usize>,
    time: Duration,
}

#[derive(Default)]
pub struct Ledger {
    /// In order of first use.
    accounts: Vec<Account>,
    current: Option<(usize, Instant)>,
}

impl Ledger {
    /// Starts a stage, which lasts until the next one or until `leave`.
    pub fn enter(&mut self, name: &str) {
        self.leave();
        let index = self.accounts.iter().position(|account| account.name == name).unwrap_or_else(|| {
            self.accounts.push(Account { name: name.to_owned(), ..Account::default() });
            self.accounts.len() - 1
        });
        self.accounts[index].runs += 1;
        self.current = Some((index, Instant::now()));
        guard::set_stage(Some(name));
    }

    /// Stops the clock. Until the next stage, a fault is still laid to this one.
    pub fn leave(&mut self) {
        if let Some((index, start)) = self.current.take() {
            self.accounts[index].time += start.elapsed();
        }
    }

    pub fn count_change(&mut self, name: &str, changed: bool) {
        if let Some(account) = self.accounts.iter_mut().find(|account| account.name == name) {
            *account.changes.get_or_insert(0) += usize::from(changed);
        }
    }

    /// A table for a person, costliest stage first.
    pub fn times(&self) -> String {
        let total: Duration = self.accounts.iter().map(|account| account.time).sum();
        let mut accounts: Vec<_> = self.accounts.iter().collect();
        accounts.sort_by_key(|account| std::cmp::Reverse(account.time));
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let mut text = format!("{:>10} {:>6} {:>6}  stage\n", "ms", "share", "runs");
        for Account { name, runs, time, .. } in accounts {
            text += &format!(
                "{:10.3} {:5.1}% {runs:6}  {name}\n",
                milliseconds(*time),
                100.0 * time.div_duration_f64(total)
            );
        }
        text + &format!("{:10.3} {:13}  total\n", milliseconds(total), "")
    }

    /// For programs: a header, then each pass's name, runs, and runs that changed something, between tabs.
    pub fn pass_stats(&self) -> String {
        let line = |account: &Account| {
            // The format knows each pass by the name that it was first released under.
            let name = sysyc_opt::find_pass(&account.name).and_then(|pass| pass.alias).unwrap_or(&account.name);
            Some(format!("{name}\t{}\t{}\n", account.runs, account.changes?))
        };
        STATS_HEADER.to_owned() + &self.accounts.iter().filter_map(line).collect::<String>()
    }
}
