//! Finds data races between a fork and its join.
//!
//! The interpreter runs the forked function to its end first, and then what the main thread does up to the join. It
//! notes the words that the worker uses, and checks the main thread's accesses against them. The two race if one
//! *changes* a word that the other reads or writes, since only then can their timing matter. A store of the value that
//! a word already holds changes nothing, so it counts as a read.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Change,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Running {
    /// No fork is waiting for its join.
    #[default]
    Alone,
    Worker,
    MainBesideWorker,
}

/// What the worker did to one word: twice the number of the last fork that used it, plus one if that changed it.
/// Forks count from 1, so an object's marks start as zeros and never have to be cleared.
pub type Mark = u64;

#[derive(Default)]
pub struct Races {
    running: Running,
    forks: u64,
}

impl Races {
    pub fn fork(&mut self) {
        self.forks += 1;
        self.running = Running::Worker;
    }

    pub fn worker_returns(&mut self) {
        self.running = Running::MainBesideWorker;
    }

    pub fn join(&mut self) {
        self.running = Running::Alone;
    }

    pub fn is_watching(&self) -> bool {
        self.running != Running::Alone
    }

    /// Notes one use of the word that has this mark, and returns whether it is a race.
    pub fn note(&self, mark: &mut Mark, used: Use) -> bool {
        let (read_by_worker, changed_by_worker) = (2 * self.forks, 2 * self.forks + 1);
        match self.running {
            Running::Alone => false,
            Running::Worker => {
                *mark = (*mark).max(if used == Use::Change { changed_by_worker } else { read_by_worker });
                false
            }
            Running::MainBesideWorker => *mark == changed_by_worker || (*mark == read_by_worker && used == Use::Change),
        }
    }
}
