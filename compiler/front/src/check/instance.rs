//! Keeps an instance of a function for each set of argument shapes that it needs, and infers the shapes of returned
//! tensors.
//!
//! A function with tensor parameters is first *surveyed*: checked without their first dimensions, which finds the
//! errors that no shape can cure, and the parameters that are used as a whole. Each call then names an *instance*, the
//! function with those dimensions filled in. Any other function is its own only instance.
//!
//! Instances are checked from a queue, never from inside one another. A body that calls an instance whose result has
//! no known shape yet is put aside, and is checked again once a `return` has settled that shape. This also serves
//! recursion, where the `return` that settles it may come after the call.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::signature::ResultShape;
use super::variable::Rows;
use super::{Checker, Passed};
use crate::diagnostic::{Diagnostic, quoted};
use crate::limits::MAX_INSTANTIATED_BYTES;
use crate::source::Span;
use crate::typed::{Function, Returns};

/// What checking even the smallest body counts for against the limit, in bytes of source.
const BYTES_PER_INSTANCE: usize = 32;

#[derive(Default)]
pub(super) struct Instances {
    all: Vec<Instance>,
    by_key: FxHashMap<(usize, Vec<u32>), usize>,
    queue: VecDeque<usize>,
    checked_bytes: usize,
}

struct Instance {
    signature: usize,
    /// The first dimension of each argument whose shape is needed.
    rows: Vec<u32>,
    first_call: Span,
    queued: bool,
    result: Option<ResultShape>,
    /// The instances that wait for `result`.
    waiting: Vec<usize>,
    function: Option<Function>,
}

impl Instances {
    /// The index of an instance, which is queued if it is new.
    pub fn find_or_add(&mut self, signature: usize, rows: Vec<u32>, first_call: Span) -> usize {
        let new = self.all.len();
        let index = *self.by_key.entry((signature, rows.clone())).or_insert(new);
        if index == new {
            let (result, waiting, function) = (None, Vec::new(), None);
            self.all.push(Instance { signature, rows, first_call, queued: false, result, waiting, function });
            self.enqueue(index);
        }
        index
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    fn enqueue(&mut self, index: usize) {
        if !std::mem::replace(&mut self.all[index].queued, true) {
            self.queue.push_back(index);
        }
    }

    /// The checked functions, by instance index, unless an error left one incomplete.
    pub fn into_functions(self) -> Option<Vec<Function>> {
        self.all.into_iter().map(|instance| instance.function).collect()
    }
}

impl Checker<'_> {
    /// Ends a survey: what a function passes to itself is needed if the parameter that receives it is.
    pub(super) fn spread_shape_uses(&mut self, signature: usize) {
        let mut passed_to = vec![Vec::new(); self.signatures[signature].parameters.len()];
        for (parameter, passed) in std::mem::take(&mut self.body.passed_to_self) {
            passed_to[parameter].push(passed);
        }
        let uses = &mut self.signatures[signature].shape_uses;
        let mut needed: Vec<usize> = (0..uses.len()).filter(|&parameter| uses[parameter].is_some()).collect();
        while let Some(parameter) = needed.pop() {
            for (rows, span) in std::mem::take(&mut passed_to[parameter]) {
                if let Rows::OfArgument(source) = rows {
                    uses[source].get_or_insert(span);
                    needed.push(source);
                }
            }
        }
    }

    /// Takes the next instance to check from the queue: its index, its signature and its first dimensions.
    pub(super) fn next_instance(&mut self) -> Option<(usize, usize, Vec<u32>)> {
        if self.instances.checked_bytes > MAX_INSTANTIATED_BYTES {
            self.instances.queue.clear();
        }
        let index = self.instances.queue.pop_front()?;
        let instance = &mut self.instances.all[index];
        instance.queued = false;
        Some((index, instance.signature, instance.rows.clone()))
    }

    /// Keeps the body that was just checked, unless it waits for a shape and so will be checked again.
    pub(super) fn finish_instance(&mut self, index: usize, function: Function) {
        match self.body.waiting_at {
            Some(call) => self.spend(self.body.signature, call),
            None => self.instances.all[index].function = Some(function),
        }
    }

    /// Counts one more check of a body against the limit, before it is made. Shapes can multiply with every level of
    /// calls.
    fn spend(&mut self, signature: usize, call: Span) {
        let before = self.instances.checked_bytes;
        self.instances.checked_bytes += BYTES_PER_INSTANCE + self.signatures[signature].syntax.size;
        if (before..self.instances.checked_bytes).contains(&MAX_INSTANTIATED_BYTES) {
            let limit = MAX_INSTANTIATED_BYTES >> 20;
            let message =
                format!("the copies of functions for their tensor shapes pass the limit of {limit} MiB of source");
            self.report(Diagnostic::error(call, message));
        }
    }

    pub(super) fn require_result_shape(&mut self, index: usize) {
        let instance = &self.instances.all[index];
        let signature = &self.signatures[instance.signature];
        let is_known = signature.stated_result.is_some() || instance.result.is_some();
        let is_open = matches!(signature.result, Returns::Tensor(_)) && !is_known;
        // Any other error may be the reason.
        if is_open && self.diagnostics.error_count() == 0 {
            let name = signature.syntax.name;
            let message = format!("the shape of the tensor that {} returns is not known", quoted(name.text));
            let help =
                "state it, as in `tensor int[3] f()`, or add a `return` whose shape does not come from recursion";
            self.report(Diagnostic::error(name.span, message).help(help));
        }
    }

    /// Notes that the function being surveyed needs the shape of the argument for this parameter.
    pub(super) fn note_shape_use(&mut self, parameter: usize, span: Span) {
        if self.body.instance.is_none() {
            self.signatures[self.body.signature].shape_uses[parameter].get_or_insert(span);
        } else {
            assert!(self.diagnostics.error_count() > 0, "the survey finds every use of a shape");
        }
    }

    /// The instance that a call runs. `passed` has an entry for each argument, filled for arrays.
    pub(super) fn instance_for(&mut self, signature: usize, passed: &[Option<Passed>], call: Span) -> Option<usize> {
        if signature == self.body.signature {
            self.body.recursive = true;
            if self.body.instance.is_none() {
                self.body.passed_to_self.extend(passed.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))));
                return None;
            }
        }
        let mut rows = Vec::new();
        for (parameter, passed) in passed.iter().enumerate() {
            let Some(used_at) = self.signatures[signature].shape_uses[parameter] else { continue };
            rows.push(passed.and_then(|passed| self.known_rows(passed, used_at)));
        }
        let rows = rows.into_iter().collect::<Option<_>>()?;
        let known = self.instances.count();
        let instance = self.instances.find_or_add(signature, rows, call);
        if instance == known {
            self.spend(signature, call);
        }
        Some(instance)
    }

    fn known_rows(&mut self, (rows, argument): Passed, used_at: Span) -> Option<u32> {
        match rows {
            Rows::Known(rows) => return Some(rows),
            Rows::OfArgument(parameter) => self.note_shape_use(parameter, argument),
            Rows::Unknown => self.report(
                Diagnostic::error(argument, "the shape of this array is not known, but the function needs it")
                    .here("a plain array parameter has no first dimension")
                    .label(used_at, "the shape is needed here")
                    .help("declare the parameter that it came through as a `tensor`"),
            ),
        }
        None
    }

    /// The shape of what an instance returns. If it is not known yet, the current body will be checked again.
    pub(super) fn result_shape(&mut self, instance: usize, call: Span) -> Option<Vec<u32>> {
        let instance = &mut self.instances.all[instance];
        if let Some(stated) = &self.signatures[instance.signature].stated_result {
            return Some(stated.shape.clone());
        }
        if instance.result.is_none() {
            instance.waiting.extend(self.body.instance);
            self.body.waiting_at.get_or_insert(call);
        }
        instance.result.as_ref().map(|result| result.shape.clone())
    }

    /// The shape that the current function returns, which is `shape` if this is the first `return` to tell.
    pub(super) fn settle_result(&mut self, shape: &[u32], returned_at: Span) -> ResultShape {
        if let Some(stated) = &self.signatures[self.body.signature].stated_result {
            return stated.clone();
        }
        let new = || ResultShape { shape: shape.to_vec(), given_at: returned_at };
        let Some(index) = self.body.instance else { return self.body.result.get_or_insert_with(new).clone() };
        for waiting in std::mem::take(&mut self.instances.all[index].waiting) {
            self.instances.enqueue(waiting);
        }
        self.instances.all[index].result.get_or_insert_with(new).clone()
    }

    /// The call that gave the current function its parameters' shapes.
    pub(super) fn shape_giving_call(&self) -> Option<Span> {
        let instance = &self.instances.all[self.body.instance?];
        (!instance.rows.is_empty()).then_some(instance.first_call)
    }
}
