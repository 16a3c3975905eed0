//! Factorizes on a GPU: launches the kernels of `kernel.cuh`, with a scan after the first.

use std::hash::{BuildHasher, RandomState};

use super::job::Job;
use crate::{
    Element, Result,
    access::{Call, Fusion, Length, OutputCount, Streams, Strided},
    engines::scan::gpu::scan_totals,
    gpu::{Gpu, Grid, Program, Traced, device_struct, variant},
    types::{Kind, Value},
};

const THREADS: usize = 256;
/// The far table is at most half full.
const SLOTS_PER_KEY: usize = 2;
/// The near one has so many more, for the probes that start in its last.
const SPARE_SLOTS: usize = 3;

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        keys: Strided,
        length: Length,
        seed: u64,
        /// A slot has the first position of its key so far, plus one, and in the end its id.
        table: *mut u8 as "Place*",
        slot_count: usize,
        near_slots: usize,
        /// That of each key.
        slots: *mut u8 as "Place*",
        /// A bit for each position that is its key's first, and how many are set in each word or, after the scan, before it.
        firsts: *mut u32,
        ranks: *mut u64,
        words: usize,
        distinct: *mut u8 as "Key*",
        ids: *mut u8 as "Id*",
        count: OutputCount,
    }
}

const PROGRAM: Program<Arguments, 3> = Program::new(
    "primitives/factorize/kernel.cuh",
    [c"find_firsts", c"number_firsts", c"write_ids"],
);

pub fn trace<K: Element>() -> Traced {
    Traced::new::<(K, Arguments)>(|config| {
        config.alias::<K>("Key");
        config.unary("as_key", Value::<_, K>::as_key);
    })
}

pub fn factorize(
    (call, gpu): (&Call<'_>, &Gpu),
    (traced, key_bytes): (Traced, usize),
    job: &Job<'_>,
) -> Result<()> {
    let &Job { keys, length, distinct, ids, count } = job;
    let possible = 1usize.checked_shl(8 * key_bytes as u32).unwrap_or(usize::MAX);
    let (far_slots, words) = (SLOTS_PER_KEY * length.most.min(possible), length.most.div_ceil(32));
    let near_slots = far_slots.min(gpu.card().l2_bytes / 16).max(1);
    let slot_count = near_slots + SPARE_SLOTS + far_slots;
    let (place, reporter) = (Kind::holding(slot_count.max(length.most)), call.reporter(gpu)?);
    let fusion = Fusion::itemwise(Streams { input: keys, ..Streams::default() });
    let variant =
        variant! { traced, place, id: ids.kind, threads: THREADS, outputs: reporter.outputs() };
    let program = PROGRAM.load(gpu, (variant, fusion.forms()))?;

    let scratch = call.intermediate(gpu, |it| {
        (
            it.zeroed(slot_count * place.bytes()),
            it.zeroed(words),
            it.zeroed(words + 1),
            it.uninit(length.most * place.bytes()),
        )
    })?;
    let ((table, firsts, ranks, slots), seed) = (scratch.parts, RandomState::new().hash_one(()));
    let (distinct, ids) = (distinct.first, ids.items.first);
    let arguments = Arguments {
        keys,
        length,
        seed,
        table,
        slot_count,
        near_slots,
        slots,
        firsts,
        ranks,
        words,
        distinct,
        ids,
        count,
    };
    let grid = Grid::striding(gpu, length.most, THREADS);
    // SAFETY: the job is the call's, and the scratch has those sizes.
    unsafe {
        program[0].launch(grid, &arguments, &[fusion.leaves()])?;
        scan_totals(gpu, ranks, words + 1)?;
        program[1].launch(grid, &arguments, &[fusion.leaves()])?;
        program[2].launch(grid, &arguments, &[(&reporter).into(), fusion.leaves()])
    }
}
