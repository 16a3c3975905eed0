//! Knobs change no result, and no profile does harm.

mod profiles;
mod variants;

use std::cell::RefCell;

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
}

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// What the library warns of during `work`, on this thread.
fn warnings_of(work: impl FnOnce()) -> Vec<String> {
    _ = log::set_logger(&Listener);
    log::set_max_level(log::LevelFilter::Warn);
    WARNINGS.take();
    work();
    WARNINGS.take()
}
