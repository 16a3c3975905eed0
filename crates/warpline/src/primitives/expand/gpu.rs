//! Expand on a GPU: launches the two kernels of `kernel.cuh`, with a scan between them.

use std::ptr;

use super::job::Job;
use crate::{
    Result,
    access::{Call, Fusion, Length, OutputCount, Streams, Strided},
    engines::scan::gpu::scan_totals,
    gpu::{FirstBad, Gpu, Grid, Program, device_struct, variant},
    types::Kind,
};

crate::knobs! {
    struct Knobs for "expand" {
        threads: usize = [128, 256, 512],
        /// The ranges that a thread has of a tile.
        items: usize = [1, 2, 4, 8],
    }
}

const DEFAULTS: Knobs = Knobs { threads: 256, items: 4 };

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        lengths: Strided,
        ranges: Length,
        tiles: usize,
        /// The sum of each tile's lengths or, after the scan, of those before it. One more has the total.
        starts: *mut u64,
        first_bad: *mut FirstBad,
        owners: *mut u8 as "Owner*",
        ranks: *mut u8 as "Rank*",
        count: OutputCount,
    }
}

const PROGRAM: Program<Arguments, 2> =
    Program::new("primitives/expand/kernel.cuh", [c"sum_tiles", c"expand"]);

/// What is tuned apart: whether ranks are written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Workload(bool);

impl Workload {
    fn name(self) -> String {
        if self.0 { "owners and ranks" } else { "owners" }.into()
    }
}

pub fn expand(call: &Call<'_>, gpu: &Gpu, job: &Job<'_>) -> Result<()> {
    let &Job { lengths, ranges, owners, ranks, count } = job;
    let reporter = call.reporter(gpu)?;
    let fusion = Fusion::itemwise(Streams { input: lengths.items, ..Streams::default() });
    let place = Kind::holding(count.capacity);
    let (Knobs { threads, items }, tile_bytes, program) = gpu.prepare_tuned(
        (Workload(ranks.is_some()), Workload::name),
        DEFAULTS,
        |knobs @ Knobs { threads, items }| {
            let tile_bytes = threads * items * place.bytes() + 8 * threads / gpu.card().warp_size;
            let variant = variant! {
                size: lengths.kind, owner: owners.kind, rank: ranks.map_or(Kind::U8, |it| it.kind),
                place, tile_bytes, threads, items, outputs: reporter.outputs(),
            };
            Ok((knobs, tile_bytes, PROGRAM.load(gpu, (variant, fusion.forms()))?))
        },
    )?;
    let tiles = ranges.most.div_ceil(threads * items);
    let starts = call.intermediate(gpu, |it| it.uninit(tiles + 1))?;
    let arguments = Arguments {
        lengths: lengths.items,
        ranges,
        tiles,
        starts: starts.parts,
        first_bad: ptr::null_mut(),
        owners: owners.items.first,
        ranks: ranks.map(|it| it.items).unwrap_or_default().first,
        count,
    };
    let rest = [(&reporter).into(), fusion.leaves()];
    // SAFETY: the job is the call's, and the scratch has those sizes.
    unsafe {
        let counters = gpu.scratch(|it| it.counters(1))?;
        let grid = Grid::striding(gpu, (tiles + 1) * gpu.card().warp_size, threads);
        program[0].launch(grid, &Arguments { first_bad: counters.parts, ..arguments }, &rest)?;
        drop(counters);
        scan_totals(gpu, starts.parts, (tiles + 1).into())?;
        let grid = Grid::striding(gpu, (ranges.most + count.capacity) / items, threads);
        program[1].launch(grid.shared_bytes(tile_bytes as u32), &arguments, &rest)
    }
}
