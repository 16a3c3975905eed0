//! The benchmark suite.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
mod axis;
mod blas;
mod busy;
mod copy;
mod entries;
mod fused;
mod groups;
mod histogram;
mod indexed;
mod jobs;
mod limit;
mod map;
mod orders;
mod parallel;
mod reduce;
mod reproducible;
mod scan;
mod select;
mod sort;
mod top_k;
mod traffic;

use warpline_bench::{Axis, Benchmark, Result, State};

pub fn all() -> Vec<Benchmark> {
    [
        scan::benchmarks(),
        histogram::benchmarks(),
        copy::benchmarks(),
        blas::benchmarks(),
        reduce::benchmarks(),
        axis::scans(),
        select::benchmarks(),
        sort::benchmarks(),
        map::benchmarks(),
        indexed::benchmarks(),
        limit::benchmarks(),
        indexed::rows(),
        axis::reductions(),
        fused::benchmarks(),
        reproducible::benchmarks(),
        groups::benchmarks(),
        top_k::benchmarks(),
        orders::benchmarks(),
        axis::narrow(),
        reduce::short_rows(),
        busy::benchmarks(),
        jobs::benchmarks(),
    ]
    .concat()
}

/// What `warpline tune` runs. Each combination of `{ct}` values is one of the library's workloads.
pub fn tuning() -> Vec<Benchmark> {
    [
        scan::tuning(),
        histogram::tuning(),
        copy::tuning(),
        blas::tuning(),
        reduce::tuning(),
        axis::scan_tuning(),
        select::tuning(),
        sort::tuning(),
        map::tuning(),
        indexed::tuning(),
        axis::reduction_tuning(),
        fused::tuning(),
        reproducible::sum_tuning(),
        reproducible::run_tuning(),
    ]
    .into_iter()
    .chain(top_k::tuning())
    .chain(groups::tuning())
    .chain(orders::tuning())
    .collect()
}

/// Axes that move together, from a table with a line for each case. Its first line names them.
fn table(text: &str) -> Vec<Axis> {
    let rows: Vec<Vec<_>> =
        text.trim().lines().map(|line| line.split_whitespace().collect()).collect();
    let exponent = |cell: &str| cell.strip_prefix("2^")?.parse::<u32>().ok();
    let integer = |cell: &str| exponent(cell).map(|it| 1 << it).or(cell.parse().ok());
    let axis = |(k, name): (usize, &&str)| {
        let cells = || rows[1..].iter().map(|row| row[k]);
        if let Some(exponents) = cells().map(exponent).collect::<Option<Vec<_>>>() {
            Axis::powers_of_two(name, exponents)
        } else if let Some(integers) = cells().map(integer).collect::<Option<Vec<_>>>() {
            Axis::integers(name, integers)
        } else {
            Axis::texts(name, cells())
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
    let totals = parallel::collect(length / PIECE, |at| total(at * PIECE..(at + 1) * PIECE, None));
    total(
        length / PIECE * PIECE..length,
        warpline_oracle::reduce(totals.into_iter().flatten(), None, &op),
    )
}

/// Bits that look random, and differ for each index.
fn scrambled(seed: u64, index: usize) -> u64 {
    let bits = (index as u64).wrapping_add(seed << 32 | 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits ^ bits >> 32
}

/// A case's value on an axis of strings, which must be one of the `names`.
fn one_of<const N: usize>(
    state: &State,
    axis: &str,
    names: [&'static str; N],
) -> Result<&'static str> {
    state.choice(axis, names.map(|name| (name, name)))
}
