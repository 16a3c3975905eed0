//! Search on a GPU: writes the kernel's source for the job, and launches it.

use super::Job;
use crate::{
    Result,
    device::Length,
    gpu::{Gpu, Grid, constants},
};

const THREADS: usize = 256;
/// It bounds those that start only to find that a limit has left them nothing.
const MOST_BLOCKS: usize = 1 << 13;
/// With fewer needles for each processor, a thread takes one and no steps are fetched.
const MANY_NEEDLES: usize = 8192;
/// Up to this size a row stays in the caches, and more loads in flight help.
const CACHED_BYTES: usize = 4 << 20;

crate::knobs! {
    #[derive(Eq, Hash)]
    struct Knobs for "search" {
        /// The needles that a thread follows at once.
        depth: usize = [1, 2, 4],
        /// The steps whose items a block fetches once, if all its needles are for one row.
        near_steps: usize = [0, 8, 10, 11, 12],
        /// The needles that a block takes, to repay that.
        block_needles: usize = [1024, 4096, 8192, 32768],
    }
}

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
    let (has_rows, is_long) = (row_needles < count.most, row_length.most >= 1 << 32);
    // Saved profiles go by these names, so they must not change.
    let (workload, depth) = if row_length.most * order.bytes <= CACHED_BYTES {
        ("cached rows", 4)
    } else {
        ("long rows", 1)
    };
    let (knobs, kernel) = gpu.prepare_tuned(workload, Knobs { depth, near_steps: 11, block_needles: 8192 }, |usual| {
        let knobs = match count.most < MANY_NEEDLES * gpu.card().processors {
            true => Knobs { depth: 1, near_steps: 0, block_needles: THREADS },
            false => Knobs { near_steps: if has_rows { 0 } else { usual.near_steps }, ..usual },
        };
        let compile = || {
            let constants = constants! { kThreads: THREADS, kDepth: knobs.depth, kNearSteps: knobs.near_steps, kUpper: upper, kHasRows: has_rows, kIsLong: is_long };
            let (order, place, kernel) = (order.definitions(), places.kind.name(), include_str!("kernel.cuh"));
            gpu.compile(format!("{order}using Place = {place};\n{constants}{kernel}"))?.kernel(c"search")
        };
        Ok((knobs, gpu.programs().get((order, upper, places.kind, knobs, has_rows, is_long), compile)?))
    })?;
    let blocks = count.most.div_ceil(knobs.block_needles).min(MOST_BLOCKS);
    let grid = Grid::new(blocks as u32, THREADS as u32)
        .shared_bytes((order.bytes << knobs.near_steps) as u32);
    let arguments =
        Arguments { sorted, needles, places: places.start, row_needles, row_length, count };
    // SAFETY: that is the kernel's parameter, for a job that has been checked.
    unsafe { kernel.launch(grid, &[(&arguments).into()]) }
}
