//! Scans and reductions of runs that each have a tree order of their own.
//!
//! A GPU has kernels for them. The CPU hands them to the engines that scan and reduce lines.

mod columns;
mod lines;
mod rows;

use super::{
    reduce::{Job as ReduceJob, Total, Tree, runs_on_cpu},
    scan::{Job, gpu::Types, lines::cpu::scan_runs},
};
use crate::{
    Result,
    access::{Call, Lines, NoBoundary, Segments},
    gpu::Gpu,
    types::Arithmetic,
};

type Work<'a> = (&'a Job, Lines, &'a Segments<'a>);

/// # Safety
///
/// The job's arrays must be the call's, and have the types of `A` and those lines. The segments must cover a line.
#[inline]
pub unsafe fn scan<A: Arithmetic>(
    call: &Call<'_>,
    job: &Job,
    lines: Lines,
    segments: &Segments<'_>,
) -> Result<()> {
    match call.gpu() {
        _ if lines.count() == 0 => Ok(()),
        Some(gpu) => scan_on_gpu(gpu, &Types::of::<A, NoBoundary>(), (job, lines, segments)),
        None => scan_runs::<A>(job, lines, segments),
    }
}

/// The output has the shape of the input, with the runs in place of a line's items.
///
/// # Safety
///
/// The job's arrays must be the call's, and have the types of `A` and those lines. A run must have items or an initial value, or be skipped.
#[inline]
pub unsafe fn reduce<A: Arithmetic>(
    call: &Call<'_>,
    job: &Job,
    lines: Lines,
    segments: &Segments<'_>,
) -> Result<()> {
    match call.gpu() {
        _ if lines.count() == 0 || segments.runs() == 0 => Ok(()),
        Some(gpu) => reduce_on_gpu(gpu, &Types::of::<A, NoBoundary>(), (job, lines, segments)),
        None => reduce_on_cpu::<A>(job, lines, segments, Tree::OfRun),
    }
}

fn scan_on_gpu(gpu: &Gpu, types: &Types, work: Work<'_>) -> Result<()> {
    let run = if lines::are_rows(gpu.card(), work.1) { rows::scan } else { columns::scan::run };
    run(gpu, types, work)
}

fn reduce_on_gpu(gpu: &Gpu, types: &Types, work: Work<'_>) -> Result<()> {
    let run = if lines::are_rows(gpu.card(), work.1) { rows::reduce } else { columns::reduce::run };
    run(gpu, types, work)
}

/// The CPU's side of [`reduce`], which also serves runs that share their line's tree.
#[inline]
pub fn reduce_on_cpu<A: Arithmetic>(
    job: &Job,
    lines: Lines,
    segments: &Segments<'_>,
    tree: Tree,
) -> Result<()> {
    let &Job { init, input, output, bindings, accumulates, .. } = job;
    let job =
        ReduceJob { init, inputs: [input; 2], output, bindings, accumulates, ..Default::default() };
    runs_on_cpu::<Total<A>>(&job, lines, segments, tree)
}
