//! A child's own children. Most share its process group. Those that left it, as under `timeout` or `setsid`, can be
//! found only on Linux.

use std::fs;
use std::sync::OnceLock;

use rustix::process::{self, Pid, Signal, WaitOptions};

/// Children that this process had before it started any, such as the `tee` of `sysyc > >(tee log)`. They are not ours.
static INHERITED: OnceLock<Vec<Pid>> = OnceLock::new();

/// Makes this process, and not init, the parent of any descendant whose own parent ends.
pub(crate) fn adopt_orphans() {
    if has_children() {
        let _ = INHERITED.set(descendants(process::getpid()));
    }
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Keeps the calling thread, and the programs that it starts from now on, on the core where it is.
pub fn stay_on_one_core() {
    #[cfg(target_os = "linux")]
    {
        let mut cores = rustix::thread::CpuSet::new();
        cores.set(rustix::thread::sched_getcpu());
        let _ = rustix::thread::sched_setaffinity(None, &cores);
    }
}

/// Kills a running child, and all that descends from it.
pub(crate) fn kill_tree(child: Pid) {
    for id in descendants(child).into_iter().chain([child]) {
        let _ = process::kill_process(id, Signal::KILL);
    }
}

/// Kills what an ended child left running in its process group, and waits until that is gone.
pub(crate) fn kill_group(leader: Pid) {
    while process::kill_process_group(leader, Signal::KILL).is_ok()
        && process::waitpgid(leader, WaitOptions::empty()).is_ok()
    {}
}

/// Kills every descendant of this process, and waits until they are gone.
pub(crate) fn kill_all() {
    while has_children() {
        let family = descendants(process::getpid());
        let killed: Vec<_> = family.into_iter().filter(|&id| process::kill_process(id, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for id in killed {
            let _ = process::waitpid(Some(id), WaitOptions::empty());
        }
    }
}

/// Usually there are none, which saves a search.
fn has_children() -> bool {
    process::wait(WaitOptions::NOHANG).is_ok()
}

/// Parents come before their children.
fn descendants(ancestor: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let ours = ids.filter(|id| !INHERITED.get().is_some_and(|inherited| inherited.contains(id)));
    let parents: Vec<_> = ours.filter_map(|id| Some((id, parent(id)?))).collect();
    let mut family = vec![ancestor];
    let mut next = 0;
    while let Some(&id) = family.get(next) {
        family.extend(parents.iter().filter(|&&(_, parent)| parent == id).map(|&(child, _)| child));
        next += 1;
    }
    family.split_off(1)
}

fn parent(id: Pid) -> Option<Pid> {
    // The line is "ID (NAME) STATE PARENT ...", and the name may hold anything.
    let line = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).ok()?;
    Pid::from_raw(String::from_utf8_lossy(&line).rsplit(')').next()?.split_whitespace().nth(1)?.parse().ok()?)
}
