//! Cells on a GPU: sizes the blocks' caches, and launches the two kernels of `kernel.cuh`.

use super::Cells;
use crate::{
    Result,
    access::{Call, Fusion, Streams},
    engines::{
        exact_sum::DIGITS,
        groups::{Indices, indices::IndexTable},
        scan::{Job, gpu::Types},
    },
    gpu::{Gpu, Grid, Program, device_struct, round_down, variant},
};

/// Those that write results, each of which has the digits of a sum in shared memory.
const RESULT_THREADS: usize = 64;
/// The digits of a sum that ordinary data reach.
const HOT_DIGITS: usize = 4;
/// A miss costs little where most cells miss anyway, and much where all are hot.
const FEWEST_PROBES: u32 = 1;
const MOST_PROBES: u32 = 16;

crate::knobs! {
    struct Knobs for "groups" {
        threads: usize = [256, 512, 1024],
        /// What a thread reads of the items before it uses any of it.
        bytes_in_flight: usize = [16, 32, 64, 128],
    }
}

const DEFAULTS: Knobs = Knobs { threads: 1024, bytes_in_flight: 32 };

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        indices: IndexTable,
        /// The kernels leave them zero.
        cells: *mut u64,
        /// Whether each plane has a cell that is not, and each group has had an item. The second may be null.
        used: *mut u8,
        touched: *mut u8,
        /// Those of the cache. The first two are powers of two.
        slots: u32,
        copies: u32,
        probes: u32,
        /// How far apart a group's cells are looked for.
        plane_slots: u32,
        job: Job,
    }
}

const PROGRAM: Program<Arguments, 2> =
    Program::new("engines/groups/cells/kernel.cuh", [c"fill_cells", c"read_cells"]);

pub fn reduce(
    (call, gpu): (&Call<'_>, &Gpu),
    types: &Types,
    cells: Cells,
    (job, indices): (&Job, &Indices<'_>),
    skips_empty: bool,
) -> Result<()> {
    let (card, reporter, parts) =
        (gpu.card(), call.reporter(gpu)?, types.sizes.value / cells.number_bytes());
    let streams = Streams { keys: indices.array.items, ..job.streams() };
    let (fusion, loaded) = (
        Fusion::itemwise(streams),
        types.sizes.input.max(Streams { input: job.input, ..Streams::default() }.loaded_bytes()),
    );
    let (format, atomic) = match cells {
        Cells::Exact(format) => (Some(format), None),
        Cells::Atomic(atomic) => (None, Some(atomic)),
    };
    // In the cache. An `f64` is a slot of all its digits.
    let (cell_bytes, hot_digits) = match (atomic, cells.number_bytes()) {
        (None, 8) => (16, HOT_DIGITS / 2),
        (None, _) => (8, HOT_DIGITS),
        (Some(atomic), bytes) => (if atomic.adds { bytes.max(4) } else { 8 }, 1),
    };
    let name = |(is_exact, bytes)| {
        format!("{} of {bytes}-byte items", if is_exact { "exact sums" } else { "atomics" })
    };
    let (threads, depth, program) = gpu.prepare_tuned(((format.is_some(), loaded), name), DEFAULTS, |knobs| {
        // Wide items need the registers of two threads.
        let (threads, depth) = (knobs.threads >> u8::from(loaded.max(types.sizes.value) > 64), round_down(knobs.bytes_in_flight / loaded).clamp(1 + usize::from(loaded <= 64), 8));
        let variant = variant! {
            traced: types.traced, indices: indices.variant(&reporter), threads, depth, result_threads: RESULT_THREADS, cell_bytes,
            number: ["u8", "u16", "u32", "u64"][cells.number_bytes().ilog2() as usize], planes: cells.planes(),
            is_exact: format.is_some(), adds: atomic.is_none_or(|it| it.adds), identity: atomic.map_or(0, |it| it.identity),
            exponent_bits: format.map_or(8, |it| it.exponent_bits) as usize, fraction_bits: format.map_or(23, |it| it.fraction_bits) as usize,
        };
        Ok((threads, depth, PROGRAM.load(gpu, (variant, fusion.forms()))?))
    })?;

    let (count, groups, planes) = (indices.length.most, indices.groups, parts * cells.planes());
    let blocks = count.div_ceil(threads * depth).clamp(1, card.processors);
    // No more cells are hot than a block has items for, and the cache is fastest if it is at most half full.
    let hot = (groups.min(count.div_ceil(blocks)) * parts * hot_digits).max(16);
    let wanted = (2 * hot).next_power_of_two();
    let room = card.shared_bytes_per_block - planes;
    let copies = round_down((room / wanted).saturating_sub(4) / cell_bytes)
        .min(card.warp_size)
        .min(round_down(count / blocks / hot));
    let slots = wanted.min(round_down(room / (4 + cell_bytes * copies)));

    let scratch = gpu.scratch(|it| {
        (
            it.counters(planes * groups),
            it.counters(1),
            it.zeroed::<u64>(planes.div_ceil(8)),
            it.zeroed(if skips_empty { groups } else { 0 }),
        )
    })?;
    let ((table, first_bad, used, touched), [a, b, c]) =
        (scratch.parts, job.bindings.host_values());
    let arguments = Arguments {
        indices: indices.for_kernel(first_bad),
        cells: table,
        used: used.cast(),
        touched: if skips_empty { touched } else { std::ptr::null_mut() },
        slots: slots as u32,
        copies: copies as u32,
        probes: if hot <= slots { MOST_PROBES } else { FEWEST_PROBES },
        plane_slots: groups.min((slots / HOT_DIGITS) + 1) as u32,
        job: *job,
    };
    let filling = Grid::new(blocks as u32, threads as u32)
        .shared_bytes((slots * (4 + cell_bytes * copies) + planes) as u32);
    let digits = if format.is_some() { cells.planes().min(DIGITS) } else { 0 };
    let reading = Grid::at_least(groups.div_ceil(RESULT_THREADS).max(1), RESULT_THREADS)
        .shared_bytes((8 * digits * RESULT_THREADS) as u32);
    // SAFETY: the job and the indices are the call's, and the table has every plane of every group.
    unsafe {
        program[0].launch(filling, &arguments, &[a, b, c, (&reporter).into(), fusion.leaves()])?;
        program[1].launch(reading, &arguments, &[job.init.host_value(), fusion.leaves()])
    }
}
