//! A resumed scan on a GPU. Its blocks read the carry at their own pace, so a second kernel changes it.

use std::ptr;

use super::{gpu::Types, job::Job};
use crate::{
    Result,
    access::{Call, Length, Lines},
    gpu::{Gpu, Grid, Program, device_struct, variant},
};

const THREADS: usize = 128;

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        lines: Length,
        /// That of a line.
        length: Length,
        job: Job,
    }
}

const PROGRAM: Program<Arguments, 1> = Program::new("engines/scan/advance.cuh", [c"advance_carry"]);

/// Has `scan` write the results, and then advances the carry of each line, or of so many `rows`.
pub fn resume(
    (call, gpu): (&Call<'_>, &Gpu),
    types: &Types,
    (job, lines, rows): (&Job, Lines, Length),
    scan: &dyn Fn(&Job) -> Result<()>,
) -> Result<()> {
    let program =
        PROGRAM.load(gpu, variant! { traced: types.traced, threads: THREADS, keyed: false })?;
    // At most one node of this level or more can end within the piece.
    let (top_level, mut carry) = (usize::BITS - lines.length.leading_zeros(), job.carry);
    let bytes = (top_level as usize + 1) * carry.lines * types.sizes.value;
    let fresh = call.intermediate(gpu, |it| it.uninit(bytes))?;
    (carry.fresh, carry.top_level) = (fresh.parts, top_level);
    if lines.length > 0 {
        scan(&Job { carry, total: ptr::null_mut(), ..*job })?;
    }
    let arguments = Arguments {
        lines: if rows.is_limited() { rows } else { lines.count().into() },
        length: if job.length.is_limited() { job.length } else { lines.length.into() },
        job: Job { carry, ..*job },
    };
    let grid = Grid::at_least(lines.count().div_ceil(THREADS), THREADS);
    // It reads the positions while the scan runs, which only the scan leaves alone.
    let grid = if lines.length > 0 { grid.early(gpu) } else { grid };
    // SAFETY: the job has been checked, and the scan has kept every node that ends within the piece.
    unsafe { program[0].launch(grid, &arguments, &[job.init.host_value()]) }
}
