//! Batched copy on a GPU: chooses the variant for the job's form, and launches its kernels.

use std::ptr;

use super::job::{Job, LONGEST, Origin, Placement};
use crate::{
    Result,
    access::{IntegerArray, Length},
    engines::scan::gpu::scan_totals,
    gpu::{Gpu, Grid, Program, Reporter, device_struct, variant},
    types::Kind,
};

/// It bounds the queue.
const RANGES_PER_LAUNCH: usize = 1 << 24;

/// Under a limit a warp of a large launch takes so many turns, so that few start only to find nothing.
const LIMITED_TURNS: usize = 8;

crate::knobs! {
    struct Knobs for "copy" {
        threads: usize = [64, 128, 256, 512],
        /// How many threads an SM should hold, which limits their registers.
        resident_threads: usize = [512, 768, 1024, 1280, 1536, 2048],
        /// A warp takes fewer ranges than it has lanes until there are so many warps for each SM.
        warps_per_processor: usize = [16, 32, 64, 128],
        /// So many lanes share a tiny range, and have so many ranges in flight.
        tiny_lanes: usize = [4, 8, 16, 32],
        tiny_depth: usize = [1, 2, 4, 8],
        medium_depth: usize = [1, 2, 4],
        /// A warp moves a tile of a long range in pieces.
        piece_bytes: usize = [512, 1024, 2048],
        pieces_per_tile: usize = [1, 2, 4, 8, 16],
    } where |it| it.tiny_depth < it.tiny_lanes
}

const DEFAULTS: Knobs = Knobs {
    threads: 256,
    resident_threads: 1024,
    warps_per_processor: 64,
    tiny_lanes: 16,
    tiny_depth: 4,
    medium_depth: 2,
    piece_bytes: 2048,
    pieces_per_tile: 4,
};

device_struct! {
    /// It is zero between calls.
    struct Status {
        /// The tiles that are queued, and below them the ranges. One atomic gives a range both its places.
        queued: u64,
        /// The complement of the lowest bad index.
        first_bad: u64,
        overflowed: u32,
        blocks_done: u32,
    }

    /// The addresses at which a range starts.
    struct Ends {
        from: u64,
        to: u64,
    }

    #[derive(Clone, Copy)]
    struct Arguments {
        origins: *const u8 as "const Origin*",
        target_starts: *const u8 as "const Start*",
        offsets: *mut u8 as "Offset*",
        source: usize,
        source_length: u64,
        target: usize,
        capacity: u64,
        rows: usize,
        item_bytes: usize,
        ranges: Length,
        /// This launch has the ranges from those of a warp on, and before `end`.
        first_warp: usize,
        end: usize,
        ranges_per_warp: usize,
        status: *mut Status,
        /// Of each long range. A place is its first tile, times a tile's size, plus what it leaves of its last.
        queue: *mut Ends,
        places: *mut u64,
        /// Of packed ranges: each warp's total, and after a scan the total before it.
        totals: *mut u64,
        lengths: *const u8 as "const Size*",
        /// How many totals a limit leaves.
        total_count: *mut u64,
    }
}

const PROGRAM: Program<Arguments, 3> =
    Program::new("primitives/copy/gpu/kernel.cuh", [c"measure", c"copy_short", c"copy_long"]);

pub(super) fn copy(gpu: &Gpu, job: &Job, reporter: &Reporter) -> Result<()> {
    let (count, card) = (job.lengths.count, gpu.card());
    if count == 0 {
        // SAFETY: the job borrows the one offset exclusively.
        return job
            .offsets()
            .map_or(Ok(()), |it| unsafe { gpu.zero(it.items.first, it.item_bytes) });
    }
    let ([origins, target_starts], fills) = (starts(job), matches!(job.origin, Origin::Values));
    let (limited, packs) = (job.count.is_limited(), target_starts.is_none());
    let kind = |array: Option<&IntegerArray>| array.map_or(Kind::U32, |it| it.kind);
    let workload = if fills { "fills" } else { "ranges" };
    let (knobs, program, resident) =
        gpu.prepare_tuned((workload, String::from), DEFAULTS, |knobs| {
            let Knobs { threads, tiny_lanes, tiny_depth, medium_depth, piece_bytes, .. } = knobs;
            let variant = variant! {
                origin: kind(origins), start: kind(target_starts), size: job.lengths.kind,
                offset: kind(job.offsets()),
                limited, packs, fills, item_bytes: if fills { job.item_bytes } else { 1 },
                takes_rows: matches!(job.origin, Origin::Rows(_)),
                by_pointers: matches!(job.origin, Origin::Pointers(_)),
                threads, blocks_per_sm: knobs.resident_threads / threads, tiny_lanes, tiny_depth,
                medium_depth, piece_bytes, pieces_per_tile: knobs.pieces_per_tile,
                longest: LONGEST as usize, outputs: reporter.outputs(),
            };
            let program = PROGRAM.load(gpu, variant)?;
            let resident = program[2].resident_blocks(gpu, Grid::new(1, threads as u32))?;
            Ok((knobs, program, resident))
        })?;
    let ([measure, short, long], threads) = (&*program, knobs.threads);

    let even_share = count / (card.processors * knobs.warps_per_processor);
    let ranges_per_warp = even_share.clamp(4, card.warp_size).next_power_of_two();
    let grid = |ranges: usize| {
        let turns = if limited && ranges >= RANGES_PER_LAUNCH { LIMITED_TURNS } else { 1 };
        let warps = ranges.div_ceil(ranges_per_warp * turns);
        Grid::new((warps * card.warp_size).div_ceil(threads) as u32, threads as u32)
    };
    let slots = count.min(RANGES_PER_LAUNCH);
    let totals = if packs { count.div_ceil(ranges_per_warp) + 1 } else { 0 };
    let first = |array: Option<&IntegerArray>| array.map(|it| it.items.first).unwrap_or_default();
    let scratch = gpu.scratch(|scratch| Arguments {
        origins: first(origins),
        target_starts: first(target_starts),
        offsets: first(job.offsets()),
        source: job.source.first.addr(),
        source_length: job.source_length,
        target: job.target.first.addr(),
        capacity: job.capacity(),
        rows: origins.map_or(0, |offsets| offsets.count.saturating_sub(1)),
        item_bytes: job.item_bytes,
        ranges: job.count,
        first_warp: 0,
        end: count,
        ranges_per_warp,
        status: scratch.counters(1),
        queue: scratch.uninit(slots),
        places: scratch.uninit(slots),
        totals: scratch.uninit(totals),
        lengths: job.lengths.items.first,
        total_count: if limited { scratch.uninit(1) } else { ptr::null_mut() },
    })?;
    let mut arguments = scratch.parts;
    // SAFETY: the job has been checked, and the scratch has a slot for each range of a launch.
    unsafe {
        if packs {
            measure.launch(grid(count + ranges_per_warp), &arguments, &[])?;
            scan_totals(gpu, arguments.totals, Length::on_device(totals, arguments.total_count))?;
        }
        (0..count).step_by(RANGES_PER_LAUNCH).try_for_each(|first| {
            arguments.first_warp = first / ranges_per_warp;
            arguments.end = count.min(first + RANGES_PER_LAUNCH);
            short.launch(grid(arguments.end - first), &arguments, &[])?;
            let grid = Grid::new(resident as u32, threads as u32).early(gpu);
            long.launch(grid, &arguments, &[reporter.into()])
        })
    }
}

/// The arrays that say where ranges come from, and where they go.
fn starts<'a>(job: &Job<'a>) -> [Option<&'a IntegerArray<'a>>; 2] {
    let origins = match job.origin {
        Origin::Starts(array) | Origin::Rows(array) | Origin::Pointers(array) => Some(array),
        Origin::Values => None,
    };
    match job.placement {
        Placement::Starts(array) | Placement::Pointers(array) => [origins, Some(array)],
        Placement::Packed(_) => [origins, None],
    }
}
