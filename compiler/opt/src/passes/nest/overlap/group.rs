//! Walks on from a loop, and gathers the later ones that may run in step with it and gain by that.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Value};

use super::pace::Pace;
use crate::Options;
use crate::analysis::Memory;
use crate::loops::{AllLoops, Evolution, Level, Loop, plain_level};

const MAX_MEMBERS: usize = 4;
const MAX_SIZE: usize = 100;
/// How many instructions the walk may pass.
const MAX_PASSED: usize = 250;
const MAX_LEAD: i32 = 4096;
/// A word is touched this many steps later than it may be, so that no step waits for the one before.
const SLACK: i32 = 1;
/// Loops that are known to be shorter than this are better unrolled.
const MIN_TRIPS: u32 = 24;

pub struct Member {
    pub level: Level,
    /// How many iterations it runs before the loops run in step.
    pub lead: i32,
    /// The least that each earlier member must lead it by, if they touch the same words.
    lags: Vec<Option<i32>>,
}

#[derive(Default)]
pub struct Group {
    pub members: Vec<Member>,
    /// What moves ahead of the first member, in order.
    pub moved: Vec<Value>,
    /// The headers of all loops from the first member to the last.
    pub passed_loops: Vec<Block>,
}

struct Walk<'a> {
    f: &'a Function,
    memory: &'a Memory<'a>,
    group: Group,
    /// The values that are not at hand ahead of the first member.
    late: FxHashSet<Value>,
    /// The accesses that stay behind the members' common loop, those of the members aside.
    staying: Vec<Value>,
}

impl Group {
    pub fn from(f: &Function, memory: &Memory, loops: &AllLoops, first: &Loop, options: Options) -> Option<Group> {
        let candidate = |lp: &Loop| {
            let level = Some(lp)
                .filter(|lp| lp.is_innermost() && !f.hints(lp.header).unrolled)
                .and_then(|it| plain_level(f, it))?;
            let is_long = level.counted.constant_back_edges(f).is_none_or(|trips| trips >= MIN_TRIPS);
            let is_fit = (is_long || options.minimum_thresholds) && lp.size(f) <= MAX_SIZE;
            Some((is_fit.then(|| Pace::of(f, lp, options.machine))??, level))
        };
        next_loop(f, loops, first)?;
        let (mut pace, level) = candidate(first)?;
        let mut walk = Walk { f, memory, group: Group::default(), late: first.insts(f).collect(), staying: Vec::new() };
        walk.group.members.push(Member { level, lead: 0, lags: Vec::new() });
        let (mut last, mut size, mut passed, mut moved) = (first, first.size(f), vec![first.header], 0);
        while let Some((gap, lp)) = next_loop(f, loops, last) {
            let between = || gap.iter().flat_map(|&block| f.phis(block).chain(f.body(block)));
            let is_full = walk.group.members.len() == MAX_MEMBERS || walk.late.len() > MAX_PASSED;
            if is_full
                || between().chain(lp.insts(f)).enumerate().any(|(at, it)| at > MAX_PASSED || f.callee(it).is_some())
            {
                break;
            }
            between().for_each(|inst| walk.pass(inst));
            passed.extend(lp.headers());
            let pays = |(own, _): &(Pace, Level)| pace.gains_with(own) || options.minimum_thresholds;
            let joins = candidate(lp).filter(|_| size + lp.size(f) <= MAX_SIZE).filter(pays);
            match joins.and_then(|(own, level)| Some((own, walk.member(level)?))) {
                Some((own, member)) => {
                    (pace, size, moved) = (pace.with(&own), size + lp.size(f), walk.group.moved.len());
                    walk.group.members.push(member);
                    walk.group.passed_loops.append(&mut passed);
                }
                None => walk.staying.extend(lp.insts(f).filter(|&inst| f.access(inst).is_some())),
            }
            walk.late.extend(lp.insts(f));
            last = lp;
        }
        walk.group.moved.truncate(moved);
        walk.group.give_leads();
        Some(walk.group).filter(|group| group.members.len() > 1)
    }

    fn give_leads(&mut self) {
        for later in (0..self.members.len()).rev() {
            for earlier in 0..later {
                let Member { lead, ref lags, .. } = self.members[later];
                let needed = lags[earlier].map_or(0, |lag| lead + lag);
                self.members[earlier].lead = self.members[earlier].lead.max(needed);
            }
        }
    }
}

/// The loop that is sure to run after this one, in the same iteration of those around, and the blocks up to it.
fn next_loop<'a>(f: &Function, loops: &'a AllLoops, lp: &Loop) -> Option<(Vec<Block>, &'a Loop)> {
    let mut gap = Some(lp.landings()).filter(|landings| landings.len() == 1)?;
    loop {
        let block = gap[gap.len() - 1];
        let &[next] = f.succs(block) else { return None };
        match loops.headed_by(next) {
            Some(next) => return (lp.forest.parent(next.id) == lp.forest.parent(lp.id)).then_some((gap, next)),
            None if f.preds(next).len() == 1 => gap.push(next),
            None => return None,
        }
    }
}

impl Walk<'_> {
    /// Whether the order of two instructions may matter to memory.
    fn may_conflict(&self, a: Value, b: Value) -> bool {
        let (f, memory) = (self.f, self.memory);
        let overwrites =
            |store, other| f.access(other).is_some_and(|it| memory.may_write(f, store, memory.root(f, it.0)));
        overwrites(a, b) || overwrites(b, a)
    }

    fn is_at_hand(&self, inst: Value) -> bool {
        self.f.args(inst).iter().all(|arg| !self.late.contains(arg))
    }

    /// Decides whether an instruction between the loops moves ahead of them.
    fn pass(&mut self, inst: Value) {
        let (f, is_access) = (self.f, self.f.access(inst).is_some());
        let members = self.group.members.iter().flat_map(|member| member.level.lp.insts(f));
        let is_held = is_access && members.chain(self.staying.iter().copied()).any(|it| self.may_conflict(it, inst));
        if f.op(inst) != Op::Phi && self.is_at_hand(inst) && !is_held {
            self.group.moved.push(inst);
        } else {
            self.late.insert(inst);
            self.staying.extend(is_access.then_some(inst));
        }
    }

    fn member(&self, level: Level) -> Option<Member> {
        let (f, lp) = (self.f, &level.lp);
        let accesses = || lp.insts(f).filter(|&inst| f.access(inst).is_some());
        let is_held = accesses().any(|inst| self.staying.iter().any(|&other| self.may_conflict(other, inst)));
        if is_held || !lp.insts(f).all(|inst| self.is_at_hand(inst)) {
            return None;
        }
        let mut lags = Vec::new();
        for earlier in self.group.members.iter().map(|member| &member.level.lp) {
            let (evolutions, mut lag) = ([earlier, lp].map(|lp| Evolution::new(f, lp)), None);
            for pair in earlier.insts(f).flat_map(|a| accesses().map(move |b| [a, b])) {
                if self.may_conflict(pair[0], pair[1]) {
                    lag = lag.max(Some(iterations_apart(f, &evolutions, pair)? + 1 + SLACK));
                }
            }
            lags.push(lag);
        }
        Some(Member { level, lead: 0, lags })
    }
}

/// By how much the number of the first access's iteration exceeds that of the second's, whenever they touch one word.
fn iterations_apart(f: &Function, evolutions: &[Evolution; 2], accesses: [Value; 2]) -> Option<i32> {
    let [first, second] = [0, 1].map(|at| {
        let (pointer, _) = f.access(accesses[at]).filter(|(_, ty)| ty.bytes() == 4)?;
        let mut stream = evolutions[at].stream(f, pointer)?;
        stream.address.words = evolutions[at].at_start(f, &stream.address.words);
        Some(stream)
    });
    let (first, second) = (first?, second?);
    let stride = first.stride().filter(|stride| stride.abs() == 1 && first.step == second.step)?;
    let words = second.address.distance_from(&first.address).filter(|words| (-MAX_LEAD..=MAX_LEAD).contains(words))?;
    Some(words * stride)
}
