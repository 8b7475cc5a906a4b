//! Runs a command on a stack that is deep enough for any accepted program, and turns a panic into an internal
//! error that names the stage and the function in hand.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use crate::error::{Error, Result, reason};

const THREAD_NAME: &str = "sysyc";

thread_local! {
    static STAGE: RefCell<Option<String>> = const { RefCell::new(None) };
    static PANIC_MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn set_stage(stage: Option<&str>) {
    STAGE.set(stage.map(str::to_owned));
    sysyc_ir::activity::set_function("");
}

/// A fault of the stage in hand.
pub fn internal_error(what: impl Display) -> Error {
    let stage = STAGE.take().map(|stage| format!("in pass `{stage}`"));
    let function = sysyc_ir::activity::function().map(|function| format!("in function `{function}`"));
    let place: Vec<_> = stage.into_iter().chain(function).collect();
    let colon = if place.is_empty() { "" } else { ": " };
    Error::Internal(format!("{}{colon}{what}\nThis is a fault in sysyc, not in your program.", place.join(", ")))
}

pub fn guarded<T: Send>(command: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if thread::current().name() != Some(THREAD_NAME) {
            return usual_hook(info);
        }
        let trace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        let trace = trace.map(|trace| format!("\n{trace}")).unwrap_or_default();
        PANIC_MESSAGE.set(info.to_string().replacen(":\n", ": ", 1) + &trace);
    }));
    let catching =
        || panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|_| Err(internal_error(PANIC_MESSAGE.take())));
    thread::scope(|scope| {
        let builder = thread::Builder::new().name(THREAD_NAME.to_owned()).stack_size(sysyc_front::STACK_SIZE);
        match builder.spawn_scoped(scope, catching) {
            Ok(thread) => thread.join().expect("panics are caught"),
            Err(error) => Err(Error::new(format!("cannot reserve the compiler's stack: {}", reason(&error)))),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error_that_names_the_pass_and_function() {
        let error = guarded::<()>(|| {
            set_stage(Some("gvn"));
            sysyc_ir::activity::set_function("solve");
            panic!("no such value")
        });
        let error = error.unwrap_err();
        let text = error.to_string();
        assert!(text.starts_with("internal error: in pass `gvn`, in function `solve`: "), "{text}");
        assert!(text.contains("no such value"), "{text}");
        assert_eq!(error.exit_code(), 70);
    }
}
