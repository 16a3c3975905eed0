//! What each primitive computes, as short scalar code that shares nothing with the library.
//!
//! The tests and the benchmarks compare every device's results with these, bit for bit.

mod histogram;
mod scan;

pub use histogram::{Bins, Number};
pub use scan::Scan;
