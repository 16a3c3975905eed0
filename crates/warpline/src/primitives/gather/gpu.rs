//! Gather and scatter on a GPU: chooses the steps and their grid, and launches them.

use arrayvec::ArrayVec;

use super::{
    buckets::{BucketTable, MOST_BUCKETS},
    job::{Job, Way},
};
use crate::{
    Result,
    access::{Fusion, Length, Streams, Strided},
    gpu::{
        FirstBad, Gpu, Grid, Program, Reporter, ScratchLayout, device_enum, device_struct, variant,
    },
};

crate::knobs! {
    struct Knobs for "gather" {
        threads: usize = [128, 256, 512, 1024],
        /// The words that a thread has in flight.
        depth: usize = [1, 2, 4, 8],
        /// Threads are started for each SM up to so many, and then take several turns.
        threads_per_processor: usize = [2048, 8192, 32768],
    }
}

const DEFAULTS: Knobs = Knobs { threads: 256, depth: 4, threads_per_processor: 32768 };

device_enum! {
    /// An item of several words must not be torn by a repeated index. So each first claims its place,
    /// and then only the one whose claim stands is written. If the last wins, the greatest claim does.
    enum Step {
        Gather,
        Scatter,
        Claim,
        ScatterClaimed,
    }
}

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        count: Length,
        table: *mut u8 as "WordOf<kWordBytes>*",
        list: *mut u8 as "WordOf<kWordBytes>*",
        claims: *mut u64,
        first_bad: *mut FirstBad,
        row_indices: usize,
        row_length: usize,
        indices: Strided,
        buckets: BucketTable,
    }
}

const PROGRAM: Program<Arguments, 3> = Program::new(
    "primitives/gather/kernel.cuh",
    [c"follow_indices", c"follow_waiting", c"collect_waiting"],
);

pub fn run(gpu: &Gpu, job: &Job<'_>, reporter: &Reporter) -> Result<()> {
    follow(gpu, job, reporter, BucketTable::suits(gpu.card(), job))
}

fn follow(gpu: &Gpu, job: &Job<'_>, reporter: &Reporter, has_buckets: bool) -> Result<()> {
    let (steps, claims): (&[_], _) = match job.way {
        Way::Gather => (&[Step::Gather], 0),
        Way::Scatter if job.may_race() => (&[Step::Scatter], 0),
        Way::Scatter => (&[Step::Claim, Step::ScatterClaimed], job.rows.items()),
    };
    let (word_bytes, sms) = (job.word_bytes(), gpu.card().processors);
    let workload = (if job.way == Way::Gather { "reading" } else { "writing" }, word_bytes);
    let name = |(way, bytes)| format!("{way} {bytes}-byte words");
    let streams = Streams { input: job.list, keys: job.indices.items, ..Streams::default() };
    let fusion = match job.list.is_lazy() {
        true => Fusion::new(streams, (word_bytes * job.width / job.item_bytes).max(1), 0),
        false => Fusion::itemwise(streams),
    };

    let load = |step| {
        // Those of an item.
        let words = if step == Step::Claim { 1 } else { job.item_bytes / word_bytes };
        gpu.prepare_tuned((workload, name), DEFAULTS, |mut knobs| {
            // A short list is spread over all SMs.
            if job.count.most * words < 2048 * sms {
                (knobs.threads, knobs.depth) = (DEFAULTS.threads, 1);
            }
            // Long turns leave long runs in each bucket.
            if has_buckets {
                (knobs.threads, knobs.depth) = (512, 8);
            }
            let variant = variant! {
                step, words, word_bytes, index: job.indices.kind, has_rows: job.rows.count() > 1,
                skips_negative: job.skips_negative, last_wins: job.last_wins && step == Step::Claim,
                threads: knobs.threads, depth: knobs.depth, outputs: reporter.outputs(),
                most_buckets: if has_buckets { MOST_BUCKETS } else { 1 }, waiting_bytes: BucketTable::waiting_bytes(job),
            };
            Ok((knobs, words, PROGRAM.load(gpu, (variant, fusion.forms()))?))
        })
    };
    let steps: ArrayVec<_, 2> = steps.iter().map(|&step| load(step)).collect::<Result<_>>()?;

    let turn = steps[0].0.threads * steps[0].0.depth;
    let lay_out = |it: &mut ScratchLayout| Arguments {
        count: job.count,
        table: job.table.first,
        list: job.list.first,
        claims: if job.last_wins { it.zeroed(claims) } else { it.uninit(claims) },
        first_bad: it.counters(1),
        row_indices: job.row_indices,
        row_length: job.rows.length,
        indices: job.indices.items,
        buckets: if has_buckets {
            BucketTable::lay_out(it, gpu.card(), job, turn)
        } else {
            BucketTable::default()
        },
    };
    let scratch =
        if has_buckets { gpu.optional_scratch(lay_out)? } else { Some(gpu.scratch(lay_out)?) };
    let Some(scratch) = scratch else { return follow(gpu, job, reporter, false) };
    let later_kernels = usize::from(has_buckets) << u8::from(job.way == Way::Gather);
    for (knobs, words, program) in steps {
        let most_blocks = sms * knobs.threads_per_processor / knobs.threads;
        let blocks =
            (job.count.most * words).div_ceil(knobs.threads * knobs.depth).min(most_blocks);
        let shared_bytes = usize::from(has_buckets) * 4 * (2 * knobs.threads + MOST_BUCKETS);
        let grid = |blocks: usize| {
            Grid::new(blocks as u32, knobs.threads as u32).shared_bytes(shared_bytes as u32)
        };
        // SAFETY: the job has been checked, a step that claims has a claim for each item of the table, and any buckets were laid out for it.
        unsafe {
            program[0].launch(grid(blocks), &scratch.parts, &[reporter.into(), fusion.leaves()])?;
            for kernel in &program[1..=later_kernels] {
                kernel.launch(
                    grid(kernel.resident_blocks(gpu, grid(1))?).early(gpu),
                    &scratch.parts,
                    &[],
                )?;
            }
        }
    }
    Ok(())
}
