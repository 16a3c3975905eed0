//! The benchmark suite.

mod copy;
mod histogram;
mod scan;

use warpline_bench::{Benchmark, Result, State};

pub fn all() -> Vec<Benchmark> {
    [scan::benchmarks(), histogram::benchmarks(), copy::benchmarks()].concat()
}

/// Skips a case whose data do not fit on the device.
fn unless_too_large(state: &mut State, case: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
    match case(state) {
        Err(error) if matches!(error.downcast_ref(), Some(warpline::Error::OutOfMemory { .. })) => {
            state.skip(error.to_string())
        }
        result => result,
    }
}
