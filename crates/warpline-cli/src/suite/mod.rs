//! The benchmark suite.

mod scan;

use warpline_bench::Benchmark;

pub fn all() -> Vec<Benchmark> {
    scan::benchmarks()
}
