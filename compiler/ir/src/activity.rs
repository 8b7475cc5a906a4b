//! Remembers which function is being worked on, so that an internal error can name it.

use std::cell::RefCell;

thread_local! {
    static FUNCTION: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Records the function in hand; an empty name means the module as a whole.
pub fn set_function(name: &str) {
    FUNCTION.with_borrow_mut(|current| name.clone_into(current));
}

pub fn function() -> Option<String> {
    FUNCTION.with_borrow(|name| (!name.is_empty()).then(|| name.clone()))
}
