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

crate::knobs! {
    struct Knobs for "factorize" {
        threads: usize = [128, 256, 512],
        /// The keys that a thread looks up at once.
        depth: usize = [1, 2, 4, 8],
        /// The near table has a slot for every so many bytes of L2.
        l2_bytes_per_slot: usize = [8, 16, 32],
    }
}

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

/// What is tuned apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Workload {
    has_wide_keys: bool,
}

impl Workload {
    fn name(self) -> String {
        format!("keys of {} 16 bytes", if self.has_wide_keys { "over" } else { "up to" })
    }

    fn defaults(self) -> Knobs {
        Knobs { threads: 256, depth: if self.has_wide_keys { 1 } else { 4 }, l2_bytes_per_slot: 16 }
    }
}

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
    let reporter = call.reporter(gpu)?;
    let fusion = Fusion::itemwise(Streams { input: keys, ..Streams::default() });
    let workload = Workload { has_wide_keys: key_bytes > 16 };
    let (threads, near_slots, slot_count, place, program) = gpu.prepare_tuned(
        (workload, Workload::name),
        workload.defaults(),
        |Knobs { threads, depth, l2_bytes_per_slot }| {
            let near_slots = far_slots.min(gpu.card().l2_bytes / l2_bytes_per_slot).max(1);
            let slot_count = near_slots + SPARE_SLOTS + far_slots;
            let place = Kind::holding(slot_count.max(length.most));
            let variant = variant! {
                traced, place, id: ids.kind, threads, depth, outputs: reporter.outputs(),
            };
            let program = PROGRAM.load(gpu, (variant, fusion.forms()))?;
            Ok((threads, near_slots, slot_count, place, program))
        },
    )?;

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
    let grid = Grid::striding(gpu, length.most, threads);
    // SAFETY: the job is the call's, and the scratch has those sizes.
    unsafe {
        program[0].launch(grid, &arguments, &[fusion.leaves()])?;
        scan_totals(gpu, ranks, (words + 1).into())?;
        program[1].launch(grid, &arguments, &[fusion.leaves()])?;
        program[2].launch(grid, &arguments, &[(&reporter).into(), fusion.leaves()])
    }
}
