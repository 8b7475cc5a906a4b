//! Warns of a local that is surely unset: when a read first runs, no assignment can have run before it.
//!
//! A read is a *suspect* if no assignment comes before it in the text, other arms of its `if` aside. A loop can still
//! bring a later assignment round to it, so at a loop's end a suspect is cleared if the loop has assigned the variable
//! and the first round may skip the read. An array counts as set once any element is, or its address is passed.

use rustc_hash::FxHashSet;

use super::Declarations;
use super::walk::{Access, Event, Region};
use crate::diagnostic::{Diagnostic, Diagnostics, quoted};
use crate::source::Span;
use crate::typed::{Function, LocalKind, Storage};

/// Every loop looks through the suspects, so their number is bounded.
const MAX_SUSPECTS: usize = 100;

struct Suspect {
    local: usize,
    span: Span,
    /// How many reads of unset locals came before it.
    number: usize,
    /// How many regions that may be skipped were open around it.
    depth: usize,
}

/// The state of things where a region was entered.
struct Entry {
    newly_set: usize,
    set_in_arms: usize,
    reads: usize,
    declared: usize,
}

pub(super) struct Unset<'p> {
    function: &'p Function,
    may_be_set: Vec<bool>,
    /// The locals that are marked in `may_be_set`, in the order of marking.
    newly_set: Vec<usize>,
    /// What the finished arms of the open choices have set. That counts again when their choice ends.
    set_in_arms: Vec<usize>,
    /// One more than the last local declared.
    declared: usize,
    entries: Vec<Entry>,
    depth: usize,
    /// How many reads of unset locals there have been.
    reads: usize,
    suspects: Vec<Suspect>,
    statement_depth: usize,
    /// The unset locals that the current statement surely reads.
    read_by_statement: FxHashSet<usize>,
}

impl<'p> Unset<'p> {
    pub fn new(function: &'p Function) -> Self {
        let has_no_elements = |local: usize| function.locals[local].kind == LocalKind::Array { length: 0 };
        let locals = 0..function.locals.len();
        Unset {
            function,
            may_be_set: locals.map(|local| local < function.parameter_count || has_no_elements(local)).collect(),
            newly_set: Vec::new(),
            set_in_arms: Vec::new(),
            declared: function.parameter_count,
            entries: Vec::new(),
            depth: 0,
            reads: 0,
            suspects: Vec::new(),
            statement_depth: 0,
            read_by_statement: FxHashSet::default(),
        }
    }

    pub fn note(&mut self, event: Event<'_>) {
        match event {
            Event::Statement(_) => (self.statement_depth, self.read_by_statement) = (self.depth, FxHashSet::default()),
            Event::Declare(local) => self.declared = local + 1,
            Event::Initialize(local) => self.set(local),
            Event::Access(place, access) => {
                let Storage::Local(local) = place.storage else { return };
                match access {
                    Access::Read => self.read(local, place.span),
                    // `n = n + 1` gives an unset `n` no value.
                    Access::Write if self.read_by_statement.contains(&local) => {}
                    Access::Write => self.set(local),
                    Access::Pass(..) => self.pass(local),
                }
            }
            Event::CallForValue => {}
            Event::Enter(region) => self.enter(region),
            Event::Leave(region) => self.leave(region),
        }
    }

    fn set(&mut self, local: usize) {
        if !std::mem::replace(&mut self.may_be_set[local], true) {
            self.newly_set.push(local);
        }
    }

    /// The calls of a tensor expression run before its operands are read, so this statement's reads are cleared too.
    fn pass(&mut self, local: usize) {
        if self.read_by_statement.contains(&local) {
            self.suspects.retain(|suspect| suspect.local != local);
        }
        self.set(local);
    }

    fn read(&mut self, local: usize, span: Span) {
        if self.may_be_set[local] {
            return;
        }
        if self.depth == self.statement_depth {
            self.read_by_statement.insert(local);
        }
        let is_new = !self.suspects.iter().any(|it| it.local == local && it.depth <= self.depth);
        if is_new && self.suspects.len() < MAX_SUSPECTS {
            self.suspects.push(Suspect { local, span, number: self.reads, depth: self.depth });
        }
        self.reads += 1;
    }

    fn enter(&mut self, region: Region) {
        self.depth += usize::from(region != Region::Choice);
        self.entries.push(Entry {
            newly_set: self.newly_set.len(),
            set_in_arms: self.set_in_arms.len(),
            reads: self.reads,
            declared: self.declared,
        });
    }

    fn leave(&mut self, region: Region) {
        let entry = self.entries.pop().expect("the region was entered");
        match region {
            Region::Arm => {
                for local in self.newly_set.drain(entry.newly_set..) {
                    self.may_be_set[local] = false;
                    self.set_in_arms.extend((local < entry.declared).then_some(local));
                }
            }
            Region::Choice => self.set_in_arms.split_off(entry.set_in_arms).into_iter().for_each(|it| self.set(it)),
            Region::Loop => {
                let may_skip = |it: &Suspect| it.number >= entry.reads && it.depth > self.depth;
                self.suspects.retain(|it| !(may_skip(it) && it.local < entry.declared && self.may_be_set[it.local]));
            }
            Region::Optional => {}
        }
        self.depth -= usize::from(region != Region::Choice);
    }

    pub fn report(mut self, declarations: &Declarations<'_>, out: &mut Diagnostics) {
        self.suspects.sort_by_key(|suspect| (suspect.local, suspect.span));
        self.suspects.dedup_by_key(|suspect| suspect.local);
        for Suspect { local, span, .. } in self.suspects {
            let name = declarations.of(Storage::Local(local));
            let value = if self.function.locals[local].kind == LocalKind::Scalar { "0" } else { "{}" };
            let warning =
                Diagnostic::warning(span, format!("{} is read before it is given a value", quoted(&name.text)))
                    .label(name.span, "declared here")
                    .help(format!("a local does not start at zero; add `= {value}` to its declaration if it should"));
            out.report(warning);
        }
    }
}
