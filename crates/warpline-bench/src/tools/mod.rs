//! The `warpline` program's commands that read result files.

mod compare;
mod report;
mod saved;

pub use compare::Compare;
pub use report::Report;
