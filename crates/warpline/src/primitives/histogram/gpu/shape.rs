//! Chooses a launch's kernel and its sizes, for a card.

use super::buckets;
use crate::{
    access::{Fusion, Lines, Streams, Strided, VECTOR_BYTES},
    gpu::{Card, Grid, Variant, variant},
    primitives::histogram::{
        bin_map::{BIN_BITS, Method},
        job::{Job, MOST_CHANNELS},
        key::Key,
    },
};

const MOST_THREADS: usize = 1024;
const FEWEST_THREADS: usize = 512;
/// A block grows rather than have its threads clear and drain more than this.
const COUNTERS_PER_THREAD: usize = 2;
/// Its counters have 32 bits.
const MOST_PIXELS_PER_BLOCK: usize = 1 << 31;

crate::knobs! {
    pub struct Knobs for "histogram" {
        /// What a thread reads before it counts any of it.
        bytes_in_flight: usize = [16, 32, 64, 96, 128],
        /// A short input gets smaller blocks.
        threads: usize = [256, 512, 1024],
        /// As far as their counters fit.
        blocks_per_processor: usize = [1, 2, 4],
        /// With more than one, SMs that finish early take more of the blocks.
        waves: usize = [1, 2, 4],
        /// Copies of the counters keep lanes with equal samples apart, as merging runs would.
        most_copies: usize = [1, 2, 4, 8, 16, 32],
        /// A block has no more counters than a share of its samples, since it clears and drains them all.
        samples_per_counter: usize = [4, 8, 16, 32, 64],
        /// Whether to count in global memory, behind a cache, even where all bins fit in shared memory.
        global_counters: bool = [false, true],
        /// Whether samples leave the caches first.
        streaming_loads: bool = [false, true],
    } where |it| it.threads * it.blocks_per_processor <= 2048
}

impl Knobs {
    pub const DEFAULT: Self = Self {
        bytes_in_flight: 64,
        threads: 1024,
        blocks_per_processor: 1,
        waves: 1,
        most_copies: 32,
        samples_per_counter: 16,
        global_counters: false,
        streaming_loads: false,
    };
}

/// What the choices depend on, beside the job.
pub struct Problem {
    pub methods: [Method; MOST_CHANNELS],
    /// Each channel's bins, and its counters.
    pub bins: [usize; MOST_CHANNELS],
    pub slots: [usize; MOST_CHANNELS],
    /// Whether bytes are counted by value, and sorted into bins at the end.
    pub raw: bool,
    /// The size of all distinct tables.
    pub table_words: usize,
}

pub struct Shape {
    pub grid: Grid,
    pub blocks: usize,
    /// In the whole grid.
    pub threads: usize,
    pub row_units: usize,
    pub copies: usize,
    /// The size of all counters and queues in shared memory.
    pub counter_words: usize,
    pub fusion: Fusion,
    pub buckets: buckets::Plan,
    /// Those that a block counts between two flushes of its queues.
    pub round_samples: usize,
}

pub fn plan<K: Key>(
    card: &Card,
    knobs: Knobs,
    job: &Job<'_, K>,
    problem: &Problem,
) -> (impl Variant + use<K>, Shape) {
    let (&Job { channels, rows, .. }, &Problem { methods, bins, slots, raw, table_words }) =
        (job, problem);
    let (unit_pixels, aligned, row_units) = units(job.samples, job.sample_bytes, channels, rows);
    let streams = Streams { input: job.samples, ..Streams::default() };
    let all_slots = slots.iter().sum::<usize>().next_multiple_of(4);

    // Blocks share an SM only if that costs them neither their counters nor their tables.
    let shared_room = card.shared_bytes_among(knobs.blocks_per_processor) / 4;
    let (blocks_per_sm, most_threads, room) = match knobs.blocks_per_processor {
        blocks @ 2.. if all_slots + table_words <= shared_room => {
            (blocks, knobs.threads, shared_room)
        }
        blocks => (1, MOST_THREADS.min(blocks * knobs.threads), card.shared_bytes_per_block / 4),
    };

    // A short input is spread over more SMs in smaller blocks, unless counters are many.
    let all_units = rows.items().div_ceil(unit_pixels);
    let threads = (all_units / card.processors).max(all_slots / COUNTERS_PER_THREAD);
    let threads = threads.max(FEWEST_THREADS).min(most_threads).next_power_of_two();
    let blocks = all_units.div_ceil(threads).min(card.processors * blocks_per_sm * knobs.waves);
    let blocks = blocks.max(rows.items().div_ceil(MOST_PIXELS_PER_BLOCK));
    let counted = slots.iter().filter(|&&slots| slots > 0).count();
    let samples_per_block = counted * rows.items() / blocks;

    let cached = !raw && (all_slots > room || knobs.global_counters);
    let plan_buckets = || buckets::Plan::new(card, bins, counted * rows.items());
    let buckets = (all_slots > room).then(plan_buckets).flatten().unwrap_or_default();
    let room = room - buckets.reserved_words();
    // The kernel counts those of the samples, and not what they are made from.
    let loaded = streams.loaded_bytes().max(job.sample_bytes);
    let bytes_in_flight = knobs.bytes_in_flight * job.sample_bytes / loaded;
    let depth = bytes_in_flight.div_ceil(unit_pixels * channels * job.sample_bytes).max(1);
    let (depth, round_steps) = buckets.round(depth, unit_pixels, threads * counted);
    let round_samples = round_steps * depth * unit_pixels * counted;
    // Tables come before copies of counters, and leave a cache half of the room.
    let fit = table_words + if cached { room / 2 } else { all_slots } <= room;
    let near_tables = table_words > 0 && !raw && fit;
    let table_words = if near_tables { table_words } else { 0 };

    let useful = samples_per_block / knobs.samples_per_counter / all_slots;
    let copies = useful.min(knobs.most_copies).min((room - table_words) / all_slots);
    let copies = 1 << copies.max(1).ilog2();
    let counter_words = match cached {
        true => {
            (room - table_words).min(samples_per_block.max(threads)) / 4 * 4 + buckets.queue_words()
        }
        false => all_slots * copies,
    };
    let shared_bytes = 4 * (counter_words + table_words);
    let variant = variant! {
        channels, unit_pixels, methods, raw, cached, near_tables, has_rows: rows.count() > 1,
        aligned, most_threads, blocks_per_sm, bin_bits: BIN_BITS as usize,
        depth, round_steps, round_samples, streaming_loads: knobs.streaming_loads,
        buckets: buckets.queues().max(1), queue_items: buckets.queue_items.max(8),
    };
    let grid = Grid::new(blocks as u32, threads as u32).shared_bytes(shared_bytes as u32);
    let fusion = Fusion::new(streams, unit_pixels, 0);
    let (round_samples, threads) = (round_samples * threads, blocks * threads);
    let shape = Shape {
        grid,
        blocks,
        threads,
        row_units,
        copies,
        counter_words,
        fusion,
        buckets,
        round_samples,
    };
    (variant, shape)
}

/// The pixels in a unit, whether every row has a pixel that starts a vector, and how many every row has.
fn units(
    samples: Strided,
    sample_bytes: usize,
    channels: usize,
    rows: Lines,
) -> (usize, bool, usize) {
    if samples.is_lazy() {
        let unit_pixels = samples.unit_items(sample_bytes);
        return (unit_pixels, false, rows.length / unit_pixels);
    }
    let (address, pixel_bytes) = (samples.first.addr(), channels * sample_bytes);
    let grain = (1 << pixel_bytes.trailing_zeros()).min(VECTOR_BYTES);
    let (unit_pixels, stride_bytes) = (VECTOR_BYTES / grain, samples.stride as usize);
    let aligned = (address | stride_bytes).is_multiple_of(grain);
    let starts_a_vector =
        |pixel: &usize| (address + pixel * pixel_bytes).is_multiple_of(VECTOR_BYTES);
    let longest_head = match aligned {
        false => 0,
        true if stride_bytes.is_multiple_of(VECTOR_BYTES) => {
            (0..unit_pixels).find(starts_a_vector).unwrap_or(0)
        }
        true => unit_pixels - 1,
    };
    (unit_pixels, aligned, rows.length.saturating_sub(longest_head) / unit_pixels)
}
