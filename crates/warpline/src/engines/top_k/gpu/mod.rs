//! Top-k on a GPU: chooses among the kernels, by the rows' length and the ranks that are wanted.

mod block;
mod descent;
mod input;
mod team;

use std::{ptr, sync::Arc};

pub use descent::{Descent, Tree};
pub use input::{Input, Rows};
pub use team::{Teams, Teamwork};

use super::job::Job;
use crate::{
    Result,
    access::{Call, Fusion, IntegerArray, Length, Payload, Sorting, Strided, offsets},
    engines::radix,
    gpu::{Entry, Gpu, Grid, Key, Program, device_struct, variant},
};

const SHORT_THREADS: usize = 256;
/// Of the lanes that hold a short row, and of the keys that each has.
const MOST_LANES: usize = 32;
const MOST_ITEMS: usize = 16;
const MOST_MERGED: usize = 64;

device_struct! {
    #[derive(Clone, Copy, Default)]
    struct Arguments {
        rows: Rows,
        first_rank: usize,
        end_rank: usize,
        /// It is null if the keys are not wanted.
        to_keys: *mut u8 as "Key*",
        from_values: *const u8,
        to_values: *mut u8 as "WordOf<kWordBytes>*",
        /// The segments that were too long for `short.cuh`.
        longer: *mut u64,
        longer_count: *mut u64,
        tree: Tree,
        teams: Teams,
        /// For `many.cuh`.
        copied_keys: *mut u8 as "Key*",
        copied_indices: *mut u8 as "Index*",
    }
}

const SHORT: Program<Arguments, 1> =
    Program::new("engines/top_k/gpu/short.cuh", [c"take_from_short"]);
const FEW: Program<Arguments, 1> = Program::new("engines/top_k/gpu/few.cuh", [c"take_few"]);
const NTH: Program<Arguments, 1> = Program::new("engines/top_k/gpu/nth.cuh", [c"take_nth"]);
const MANY: Program<Arguments, 2> =
    Program::new("engines/top_k/gpu/many.cuh", [c"copy_wanted", c"write_sorted"]);

pub fn take(call: &Call<'_>, gpu: &Gpu, job: &Job<'_>) -> Result<()> {
    let (sort, count) = (&job.sort, job.sort.segment_count());
    let zeros =
        call.intermediate(gpu, |it| it.zeroed::<u64>(2 * usize::from(sort.offsets.is_some())))?;
    let mut rows =
        Rows { keys: sort.keys, count: sort.rows, length: sort.length, ..Rows::default() };
    if let Some(offsets) = sort.offsets {
        let is_bad = zeros.parts.cast();
        // SAFETY: the offsets have passed the host's checks, and the word is cleared.
        unsafe { offsets::check_on_gpu(call, gpu, offsets, sort.length, ptr::null_mut(), is_bad) }?;
        (rows.count, rows.has_bad_offsets) = (count.into(), is_bad.cast_const());
        rows.offsets = IntegerArray::for_kernel(offsets);
    }
    if count == 0 || job.ranks.is_empty() {
        return Ok(());
    }
    let values = |side: fn(Payload) -> Strided| sort.payload.map(side).unwrap_or_default();
    let input =
        Input { rows, ranking: job.ranking(), values: values(|it| it.input), is_weighed: false };
    let arguments = Arguments {
        rows,
        first_rank: job.ranks.start,
        end_rank: job.ranks.end,
        to_keys: sort.output.first,
        from_values: input.values.first,
        to_values: values(|it| it.output).first,
        longer_count: zeros.parts.wrapping_add(1),
        ..Arguments::default()
    };
    let launcher = Launcher { gpu, job, input };
    let (end, length) = (job.ranks.end, job.mean_length());
    let is_short = end <= MOST_LANES && length <= MOST_LANES * MOST_ITEMS;
    // For one rank, sorting all before it pays only if they are a small part of the row.
    let is_few = 16 * end <= length;
    // A block merges slowly, so many rows leave many results to the radix sort. Segments do not, since
    // a huge one among them would be left to one block.
    let has_many_rows = count >= 2 * gpu.card().processors && !input.by_offsets();
    let suits_a_block = job.ranks.start == 0 && (end <= MOST_MERGED || !has_many_rows);
    let descent = Descent::plan(gpu, &input, end)?.filter(|_| is_short || is_few || suits_a_block);
    match descent {
        Some(descent) => launcher.take_few(arguments, is_short, descent),
        None if job.ranks.start > 0 => launcher.in_teams(&NTH, arguments).map(drop),
        None => launcher.take_many(call, arguments),
    }
}

struct Launcher<'a> {
    gpu: &'a Gpu,
    job: &'a Job<'a>,
    input: Input,
}

type Loaded<const N: usize> = (Arc<[Entry<Arguments>; N]>, Fusion);

impl Launcher<'_> {
    fn load<const N: usize>(
        &self,
        program: &Program<Arguments, N>,
        (reader, fusion): (impl Key, Fusion),
        shape: impl Key,
    ) -> Result<Loaded<N>> {
        let payload = self.job.sort.payload;
        let word_bytes = payload.map_or(1, Payload::word_bytes);
        let values = variant! {
            word_bytes, words: payload.map_or(0, |it| it.item_bytes / word_bytes),
            makes_indices: payload.is_some_and(|it| it.input.is_absent()),
        };
        Ok((program.load(self.gpu, ((reader, values), shape))?, fusion))
    }

    fn take_few(&self, mut arguments: Arguments, is_short: bool, descent: Descent) -> Result<()> {
        let (&Self { gpu, ref input, .. }, count) = (self, self.input.rows.count.most);
        let short = is_short.then(|| self.load_short()).transpose()?;
        let few = (!is_short || input.by_offsets())
            .then(|| self.load(&FEW, input.reader(descent.block.threads), descent.variant()))
            .transpose()?;
        let listed = if is_short && few.is_some() { count } else { 0 };
        let scratch = gpu.scratch(|it| (it.uninit(listed), descent.lay_out(it, input)))?;
        arguments.tree = scratch.parts.1;
        if listed > 0 {
            arguments.longer = scratch.parts.0;
        }
        // SAFETY: the job has been checked, and the scratch was laid out for it.
        unsafe {
            if let Some(((short, fusion), grid)) = short {
                short[0].launch(grid, &arguments, &[fusion.leaves()])?;
            }
            let Some((few, fusion)) = few else { return Ok(()) };
            let blocks = count.min(few[0].resident_blocks(gpu, descent.block.grid(1))?);
            let grid = descent.build(gpu, input, arguments.tree, blocks)?;
            few[0].launch(grid, &arguments, &[fusion.leaves()])
        }
    }

    fn load_short(&self) -> Result<(Loaded<1>, Grid)> {
        let (input, rounds) = (&self.input, self.job.ranks.end.next_power_of_two());
        let (length, starts) = match input.by_offsets() {
            true => (4 * input.mean_length(), 1),
            false => (input.mean_length(), input.mean_length()),
        };
        let lanes = length.div_ceil(MOST_ITEMS).next_power_of_two().clamp(rounds, MOST_LANES);
        let items = length.div_ceil(lanes).next_power_of_two().min(MOST_ITEMS);
        let reader = input.reader_of(SHORT_THREADS, input.unit_items().min(items), starts);
        let blocks = (input.rows.count.most * lanes).div_ceil(SHORT_THREADS);
        let are_full =
            !input.by_offsets() && !input.rows.length.is_limited() && length == lanes * items;
        let loaded = self.load(&SHORT, reader, variant! { lanes, items, rounds, are_full })?;
        Ok((loaded, Grid::at_least(blocks, SHORT_THREADS)))
    }

    /// Launches a program's first kernel, and returns the program with the threads of its blocks.
    fn in_teams<const N: usize>(
        &self,
        program: &Program<Arguments, N>,
        arguments: Arguments,
    ) -> Result<(Loaded<N>, usize)> {
        let &Self { gpu, ref input, .. } = self;
        let plan @ Teamwork { block, parts } = Teamwork::plan(gpu, input)?;
        let (program, fusion) = self.load(program, input.reader(block.threads), plan.variant())?;
        let teams = plan.teams(input, program[0].resident_blocks(gpu, block.grid(1))?);
        let scratch = gpu.scratch(|it| plan.lay_out(it, teams, parts))?;
        let arguments = Arguments { teams: scratch.parts, ..arguments };
        // SAFETY: the job has been checked, and the scratch was laid out for it.
        unsafe { program[0].launch(block.grid(teams * parts), &arguments, &[fusion.leaves()]) }?;
        Ok(((program, fusion), block.threads))
    }

    fn take_many(&self, call: &Call<'_>, arguments: Arguments) -> Result<()> {
        let &Self { gpu, job, ref input } = self;
        let (length, rows) = (Length::from(job.ranks.end), input.rows.count);
        let (items, item_bytes) = (rows.most * length.most, input.index().bytes());
        let copies = call.intermediate(gpu, |it| {
            [input.key_bytes(), item_bytes].map(|bytes| it.uninit::<u8>(items * bytes))
        })?;
        let [copied_keys, copied_indices] = copies.parts;
        let arguments = Arguments { copied_keys, copied_indices, ..arguments };
        let ((program, fusion), threads) = self.in_teams(&MANY, arguments)?;

        let [keys, indices] = copies.parts.map(|first| Strided::dense(first, 0));
        let payload = Some(Payload { input: indices, output: indices, item_bytes });
        let (order, bits) = (job.sort.order, job.sort.bits.clone());
        let arrays = Sorting { keys, output: keys, payload, rows, length, offsets: None };
        radix::gpu::sort(call, gpu, &radix::Job { order, bits, arrays })?;
        // SAFETY: the job has been checked, and the copies are still lent.
        unsafe {
            program[1].launch(Grid::striding(gpu, items, threads), &arguments, &[fusion.leaves()])
        }
    }
}
