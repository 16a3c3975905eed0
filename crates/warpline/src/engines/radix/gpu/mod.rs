//! Sort on a GPU: lays out the scratch, and launches the kernels for tiny, short and long segments.
//!
//! A segment is a row, or the keys between two offsets. It is tiny if a few lanes hold it, short if it
//! fits a tile, and otherwise long.

mod shape;

use std::{
    hash::{BuildHasher, RandomState},
    mem::offset_of,
    ptr,
};

use shape::{DIGITS, Shape, Workload, widens};

use super::job::Job;
use crate::{
    Result,
    access::{Call, Fusion, IntegerArray, Integers, Length, Payload, Streams, Strided, offsets},
    gpu::{Entry, Gpu, Grid, Program, ScratchLayout, device_struct},
};

device_struct! {
    /// Unless they are lazy, values that are null are indices, and keys that are null are not wanted.
    #[derive(Clone, Copy, Default)]
    struct Arrays {
        keys: *mut u8 as "Key*",
        values: *mut u8 as "WordOf<kWordBytes>*",
    }

    struct Span {
        start: u64,
        length: u64,
    }

    struct Long {
        span: Span,
        first_tile: u64,
    }

    struct Plan {
        has_bad_offsets: u32,
        shorts: u32,
        /// One atomic gives a long segment both its places.
        tiles_and_longs: u64,
        /// For each step.
        tickets: [u32; 8],
        /// Whether any key of a long segment is less than the one before, and whether each digit varies in one.
        descends: u32,
        varies: [u32; 8],
        /// Of the sampled keys that are equal, but for so many of their lowest digits.
        pairs: [u32; 8],
    }

    #[derive(Clone, Copy)]
    struct Arguments {
        from: Arrays,
        to: Arrays,
        mask: u64,
        low_bit: u32,
        digit_bits: u32,
        segments: usize,
        length: Length,
        offsets: Integers,
        plan: *mut Plan,
        /// For each long segment, pass and digit.
        histograms: *mut u8 as "WordOf<kStateBytes>*",
        /// For each of their tiles and each digit.
        states: *mut u8 as "WordOf<kStateBytes>*",
        /// By offsets: the short segments' numbers, the long segments, and which of those each tile is in.
        shorts: *mut u64,
        longs: *mut Long,
        owners: *mut u32,
        rows: Length,
        /// What the last step but one writes, and the one before that.
        spare: Arrays,
        middle: Arrays,
        is_in_place: u32,
        /// The sample's, or null.
        tables: *mut u32,
        seed: u64,
    }
}

const TINY: Program<Arguments, 1> = Program::new("engines/radix/gpu/tiny.cuh", [c"sort_tiny"]);
const SHORT: Program<Arguments, 1> = Program::new("engines/radix/gpu/short.cuh", [c"sort_short"]);
const LONG: Program<Arguments, 2> =
    Program::new("engines/radix/gpu/onesweep.cuh", [c"count_digits", c"onesweep"]);
const PREFIX: Program<Arguments, 2> =
    Program::new("engines/radix/gpu/prefix.cuh", [c"sample_prefixes", c"rank_in_runs"]);

pub fn sort(call: &Call<'_>, gpu: &Gpu, job: &Job<'_>) -> Result<()> {
    let (workload, length) = (Workload::of(job), job.length.most);
    let (by_offsets, defaults) = (job.offsets.is_some(), workload.defaults(gpu.card()));
    // Only the first pass reads the call's own arrays.
    let [first, later] = [job.streams(), Streams::default()].map(Fusion::itemwise);
    let (shape, tiny, short, long, prefix) =
        gpu.prepare_tuned((workload, Workload::name), defaults, |knobs| {
            let (variant, shape) = Shape::plan(gpu.card(), job, knobs)?;
            let (is_tiny, is_long) = (length <= shape.tiny_length, length > shape.tile_items);
            let is_short = !is_tiny && (!is_long || by_offsets);
            let tiny = (is_tiny || by_offsets)
                .then(|| TINY.load(gpu, (variant, first.forms())))
                .transpose()?;
            let short = is_short.then(|| SHORT.load(gpu, (variant, first.forms()))).transpose()?;
            let load_long = |fusion: &Fusion| LONG.load(gpu, (variant, fusion.forms()));
            let long = if is_long { Some([load_long(&first)?, load_long(&later)?]) } else { None };
            let prefix = (shape.samples > 0)
                .then(|| PREFIX.load(gpu, (variant, first.forms())))
                .transpose()?;
            // Tuned knobs must be refused before anything is enqueued.
            let block = Grid::new(1, shape.threads as u32).shared_bytes(shape.tile_bytes as u32);
            for kernel in
                short.iter().map(|it| &it[0]).chain(long.iter().flatten().map(|it| &it[1]))
            {
                kernel.resident_blocks(gpu, block)?;
            }
            Ok((shape, tiny, short, long, prefix))
        })?;
    let scratch = gpu.scratch(|scratch| lay_out(scratch, job, &shape, long.is_some()))?;
    let (arguments, tiles) = scratch.parts;
    // Each kernel loops over its work, in a grid that fills the card at most once.
    let launch = |kernel: &Entry<_>, blocks: usize, shared_bytes, step: Option<u32>| {
        let grid = |blocks| {
            Grid::new(blocks as u32, shape.threads as u32).shared_bytes(shared_bytes as u32)
        };
        let blocks = blocks.clamp(1, kernel.resident_blocks(gpu, grid(1))?);
        // A step awaits the kernel before it.
        let grid = if step.is_some() { grid(blocks).early(gpu) } else { grid(blocks) };
        let step = step.unwrap_or(0);
        let fusion = if step == 0 { &first } else { &later };
        // SAFETY: the job has been checked, and the scratch was laid out for it. The driver reads the
        // leaves and the step only for the kernels that take them.
        unsafe { kernel.launch(grid, &arguments, &[fusion.leaves(), (&step).into()]) }
    };

    if let Some(offsets) = job.offsets {
        let is_bad = arguments.plan.wrapping_byte_add(offset_of!(Plan, has_bad_offsets)).cast();
        // SAFETY: the offsets have passed the host's checks, and the plan is zeros.
        unsafe { offsets::check_on_gpu(call, gpu, offsets, job.length, ptr::null_mut(), is_bad) }?;
    }
    if let Some([tiny]) = tiny.as_deref() {
        let blocks = (arguments.segments * shape.tiny_lanes).div_ceil(shape.threads);
        launch(tiny, blocks, shape.tiny_bytes, None)?;
    }
    if let Some([short]) = short.as_deref() {
        launch(short, arguments.segments, shape.tile_bytes, None)?;
    }
    let Some([[count_digits, first_sweep], [_, later_sweep]]) =
        long.as_ref().map(|it| it.each_ref().map(|it| &**it))
    else {
        return Ok(());
    };

    prefix
        .iter()
        .try_for_each(|it| launch(&it[0], shape.samples.div_ceil(shape.threads), 0, None))?;
    launch(count_digits, tiles, shape.counter_bytes, None)?;
    for step in 0..shape.passes as u32 {
        launch(
            if step == 0 { first_sweep } else { later_sweep },
            tiles,
            shape.tile_bytes,
            Some(step),
        )?;
    }
    prefix
        .iter()
        .try_for_each(|it| launch(&it[1], length.div_ceil(shape.threads), shape.runs_bytes, None))
}

/// The kernels' arguments, and how many tiles the long segments may have.
fn lay_out(
    scratch: &mut ScratchLayout,
    job: &Job<'_>,
    shape: &Shape,
    has_long: bool,
) -> (Arguments, usize) {
    let (items, tile, segments) = (job.items(), shape.tile_items, job.segment_count());
    let (listed, shorts, longs, tiles) = match job.offsets {
        None if !has_long => (0, 0, 0, 0),
        None => (0, 0, segments, segments * job.length.most.div_ceil(tile)),
        Some(_) => {
            let longs = segments.min(items / (tile + 1));
            (1, segments.min(items / (shape.tiny_length + 1)), longs, items / tile + longs)
        }
    };
    let values = |side: fn(Payload) -> Strided| job.payload.map(side).unwrap_or_default().first;
    let to = Arrays { keys: job.output.first, values: values(|it| it.output) };
    let [spare, middle] = lay_out_spares(scratch, job, shape, to, if has_long { items } else { 0 });
    let arguments = Arguments {
        from: Arrays { keys: job.keys.first, values: values(|it| it.input) },
        to,
        mask: job.mask(),
        low_bit: job.bits.start,
        // A lone top bit seldom varies, as where it marks what is out of range, and its pass is then skipped.
        digit_bits: if job.bits.len() == 8 * shape.passes - 7 {
            8
        } else {
            job.bits.len().div_ceil(shape.passes) as u32
        },
        segments,
        length: job.length,
        offsets: job.offsets.map(IntegerArray::for_kernel).unwrap_or_default(),
        plan: scratch.zeroed(listed.max(has_long.into())),
        histograms: scratch.zeroed(longs * shape.passes * DIGITS * shape.state_bytes),
        states: scratch.uninit(tiles * DIGITS * shape.state_bytes),
        shorts: scratch.uninit(shorts),
        longs: scratch.uninit(listed * longs),
        owners: scratch.uninit(listed * tiles),
        rows: job.rows,
        spare,
        middle,
        is_in_place: shape.is_in_place.into(),
        tables: if shape.samples > 0 { scratch.zeroed(2 * shape.samples) } else { ptr::null_mut() },
        seed: RandomState::new().hash_one(()),
    };
    (arguments, tiles)
}

/// The two arrays between which the passes go. As far as it can, the second lies in the outputs.
fn lay_out_spares(
    scratch: &mut ScratchLayout,
    job: &Job<'_>,
    shape: &Shape,
    to: Arrays,
    items: usize,
) -> [Arrays; 2] {
    let mut array =
        |passes, bytes| scratch.uninit(usize::from(shape.passes >= passes) * items * bytes);
    let spare = Arrays { keys: array(2, job.order.bytes), values: array(2, shape.value_bytes) };
    // Narrow indices lie elsewhere in their output than the wide ones, so all of it must be the sort's.
    let fills_output = job.offsets.is_none() && !job.rows.is_limited() && !job.length.is_limited();
    let keys = match to.keys.is_null() {
        false => to.keys,
        true if widens(job) && fills_output && job.order.bytes <= 4 => {
            to.values.wrapping_add(4 * items)
        }
        true => array(3, job.order.bytes),
    };
    [
        spare,
        Arrays { keys, values: if widens(job) && !fills_output { array(3, 4) } else { to.values } },
    ]
}
