//! Search on a GPU: writes the kernel's source for the job, and launches it.

use super::Job;
use crate::{
    Result,
    device::Length,
    gpu::{Gpu, Grid, constants},
};

const THREADS: usize = 256;
/// So many needles a thread follows at once, if there are enough for the whole card.
const DEPTH: usize = 4;
const BLOCKS_PER_PROCESSOR: usize = 64;
/// The steps whose items a block fetches once, if it has many needles for one row.
const NEAR_STEPS: usize = 11;

/// Mirrors `Arguments` in `kernel.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments {
    sorted: *const u8,
    needles: *const u8,
    places: *mut u8,
    row_needles: usize,
    row_length: Length,
    count: Length,
}

pub fn search(gpu: &Gpu, job: &Job) -> Result<()> {
    let &Job { order, upper, sorted, needles, row_needles, row_length, count, places } = job;
    let (most_blocks, has_rows) =
        (BLOCKS_PER_PROCESSOR * gpu.card().processors, row_needles < count.most);
    let is_large = count.most >= most_blocks * THREADS / 2;
    let (depth, near_steps) =
        if is_large { (DEPTH, if has_rows { 0 } else { NEAR_STEPS }) } else { (1, 0) };
    let is_long = row_length.most >= 1 << 32;
    let kernel = gpu.programs().get((order, upper, places.kind, depth, has_rows, is_long), || {
        let constants = constants! { kThreads: THREADS, kDepth: depth, kNearSteps: near_steps, kUpper: upper, kHasRows: has_rows, kIsLong: is_long };
        let (order, place, kernel) = (order.definitions(), places.kind.name(), include_str!("kernel.cuh"));
        gpu.compile(format!("{order}using Place = {place};\n{constants}{kernel}"))?.kernel(c"search")
    })?;
    // A block that fetches the first steps must have enough needles to repay that.
    let turns = if near_steps > 0 { 8 } else { 1 };
    let blocks = count.most.div_ceil(THREADS * depth * turns).min(most_blocks);
    let grid =
        Grid::new(blocks as u32, THREADS as u32).shared_bytes((order.bytes << near_steps) as u32);
    let arguments =
        Arguments { sorted, needles, places: places.start, row_needles, row_length, count };
    // SAFETY: that is the kernel's parameter, for a job that has been checked.
    unsafe { kernel.launch(grid, &[(&arguments).into()]) }
}
