//! The benchmark suite.

mod arrays;
mod axis;
mod blas;
mod copy;
mod histogram;
mod indexed;
mod limit;
mod map;
mod reduce;
mod scan;
mod select;
mod sort;

use rayon::prelude::*;
use warpline_bench::{Axis, Benchmark, Result, State};

pub fn all() -> Vec<Benchmark> {
    [
        scan::benchmarks(),
        histogram::benchmarks(),
        copy::benchmarks(),
        blas::benchmarks(),
        reduce::benchmarks(),
        axis::benchmarks(),
        select::benchmarks(),
        sort::benchmarks(),
        map::benchmarks(),
        indexed::benchmarks(),
        limit::benchmarks(),
    ]
    .concat()
}

/// What `warpline tune` runs. Each combination of `{ct}` values is one of the library's workloads.
pub fn tuning() -> Vec<Benchmark> {
    vec![
        scan::tuning(),
        histogram::tuning(),
        copy::tuning(),
        blas::tuning(),
        reduce::tuning(),
        axis::tuning(),
        select::tuning(),
        sort::tuning(),
        indexed::tuning(),
    ]
}

/// Axes that move together, from a table with a line for each case. Its first line names them.
fn table(text: &str) -> Vec<Axis> {
    let rows: Vec<Vec<_>> =
        text.trim().lines().map(|line| line.split_whitespace().collect()).collect();
    let integer = |cell: &str| match cell.strip_prefix("2^") {
        Some(exponent) => Some(1 << exponent.parse::<u32>().ok()?),
        None => cell.parse().ok(),
    };
    let axis = |(k, name): (usize, &&str)| {
        let cells = || rows[1..].iter().map(|row| row[k]);
        match cells().map(integer).collect::<Option<Vec<_>>>() {
            Some(integers) => Axis::integers(name, integers),
            None => Axis::texts(name, cells()),
        }
    };
    rows[0].iter().enumerate().map(axis).collect()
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

/// The oracle's total, on all threads. Whole pieces are nodes of the tree.
fn tree_total<T: Copy + Send>(
    length: usize,
    item: impl Fn(usize) -> T + Sync,
    op: impl Fn(T, T) -> T + Sync,
) -> Option<T> {
    const PIECE: usize = 1 << 16;
    let total =
        |range: std::ops::Range<usize>, init| warpline_oracle::reduce(range.map(&item), init, &op);
    let pieces = (0..length / PIECE).into_par_iter();
    let totals: Vec<T> = pieces.flat_map(|at| total(at * PIECE..(at + 1) * PIECE, None)).collect();
    total(length / PIECE * PIECE..length, warpline_oracle::reduce(totals, None, &op))
}
