//! Chooses a launch's kernel and its sizes, for a card.

use std::fmt::Write;

use crate::{
    gpu::{Card, Grid},
    histogram::{Forced, MOST_CHANNELS, region::Region, ruler::Method},
};

const MOST_THREADS: usize = 1024;
const FEWEST_THREADS: usize = 512;
/// A block grows rather than have its threads clear and drain more than this.
const COUNTERS_PER_THREAD: usize = 2;
const VECTOR_BYTES: usize = 16;
/// For each thread. It covers the latency of memory.
const BYTES_IN_FLIGHT: usize = 64;
const MOST_COPIES: usize = 32;
/// A block has no more counters than a share of its samples, since it clears and drains them all.
const SAMPLES_PER_COUNTER: usize = 16;
/// Its counters have 32 bits.
const MOST_PIXELS_PER_BLOCK: usize = 1 << 31;

/// What the choices depend on.
pub struct Problem {
    pub address: usize,
    pub sample_bytes: usize,
    pub count_bytes: usize,
    pub channels: usize,
    pub region: Region,
    pub methods: [Method; MOST_CHANNELS],
    /// Each channel's bins that a sample can reach.
    pub bins: [usize; MOST_CHANNELS],
    /// The size of all distinct tables.
    pub table_words: usize,
    pub forced: Forced,
}

/// What is compiled in, apart from the sample's type.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    channels: usize,
    unit_pixels: usize,
    methods: [Method; MOST_CHANNELS],
    wide_counts: bool,
    /// Bytes are counted by value.
    raw: bool,
    cached: bool,
    near_tables: bool,
    has_rows: bool,
    /// Whether every row has a pixel that starts a vector.
    aligned: bool,
}

#[derive(Debug)]
pub struct Shape {
    pub variant: Variant,
    pub grid: Grid,
    /// In the whole grid.
    pub threads: usize,
    pub row_units: usize,
    pub copies: usize,
    /// In words of shared memory: where each channel's counters start, and the size of all.
    pub counters_at: [usize; MOST_CHANNELS],
    pub counter_words: usize,
}

impl Shape {
    pub fn plan(card: &Card, problem: &Problem) -> Self {
        let &Problem { sample_bytes, channels, region, methods, table_words, forced, .. } = problem;
        let (unit_pixels, aligned, row_units) = units(problem);
        let raw = sample_bytes == 1 && forced.raw.unwrap_or(true);
        let slots = problem.bins.map(|bins| match bins {
            0 => 0,
            _ if raw => 256,
            _ => bins + bins / 32 + 1,
        });
        let all_slots = slots.iter().sum::<usize>().next_multiple_of(4);

        // A short input is spread over more processors in smaller blocks, unless counters are many.
        let all_units = region.pixels().div_ceil(unit_pixels);
        let threads = (all_units / card.processors).max(all_slots / COUNTERS_PER_THREAD);
        let threads = threads.clamp(FEWEST_THREADS, MOST_THREADS).next_power_of_two();
        let blocks = all_units.div_ceil(threads).min(card.processors);
        let blocks = blocks.max(region.pixels().div_ceil(MOST_PIXELS_PER_BLOCK));
        let counted = problem.bins.iter().filter(|&&bins| bins > 0).count();
        let samples_per_block = counted * region.pixels() / blocks;

        let room = card.shared_bytes_per_block / 4;
        let cached = !raw && (all_slots > room || forced.cached == Some(true));
        // Tables come before copies of counters, and leave a cache half of the room.
        let fit = table_words + if cached { room / 2 } else { all_slots } <= room;
        let near_tables = table_words > 0 && !raw && fit && forced.near_tables.unwrap_or(true);
        let table_words = if near_tables { table_words } else { 0 };

        let useful = samples_per_block / SAMPLES_PER_COUNTER / all_slots;
        let copies = forced
            .copies
            .map_or(useful, |most| most as usize)
            .min((room - table_words) / all_slots);
        let copies = 1 << copies.clamp(1, MOST_COPIES).ilog2();
        let counter_words = match cached {
            true => (room - table_words).min(samples_per_block.max(threads)) / 4 * 4,
            false => all_slots * copies,
        };
        let shared_bytes = 4 * (counter_words + table_words);
        let (wide_counts, has_rows) = (problem.count_bytes == 8, region.rows > 1);
        Self {
            variant: Variant {
                channels,
                unit_pixels,
                methods,
                wide_counts,
                raw,
                cached,
                near_tables,
                has_rows,
                aligned,
            },
            grid: Grid::new(blocks as u32, threads as u32).shared_bytes(shared_bytes as u32),
            threads: blocks * threads,
            row_units,
            copies,
            counters_at: std::array::from_fn(|channel| {
                slots[..channel].iter().sum::<usize>() * copies
            }),
            counter_words,
        }
    }
}

pub fn grid_to_clear(card: &Card, counts: usize) -> Grid {
    let blocks = counts.div_ceil(1024).min(4 * card.processors);
    Grid::new(blocks as u32, 256)
}

/// The pixels in a unit, whether units can be aligned, and how many every row has.
fn units(
    &Problem { address, sample_bytes, channels, region, .. }: &Problem,
) -> (usize, bool, usize) {
    let pixel_bytes = channels * sample_bytes;
    let grain = (1 << pixel_bytes.trailing_zeros()).min(VECTOR_BYTES);
    let (unit_pixels, stride_bytes) = (VECTOR_BYTES / grain, region.stride * sample_bytes);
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
    (unit_pixels, aligned, region.row_length.saturating_sub(longest_head) / unit_pixels)
}

impl Variant {
    fn switches(&self) -> [(&'static str, bool); 6] {
        [
            ("kWideCounts", self.wide_counts),
            ("kRaw", self.raw),
            ("kCached", self.cached),
            ("kNearTables", self.near_tables),
            ("kHasRows", self.has_rows),
            ("kAligned", self.aligned),
        ]
    }

    /// Differs between the variants for one type of sample.
    pub fn number(&self) -> u32 {
        let methods =
            self.methods.iter().fold(self.channels as u32, |bits, &it| bits << 3 | it as u32);
        self.switches().iter().fold(methods, |bits, &(_, on)| bits << 1 | u32::from(on))
    }

    pub fn definitions(&self) -> String {
        let Self { channels, unit_pixels, methods: [a, b, c, d], .. } = self;
        let mut text = format!(
            "constexpr int kMostThreads = {MOST_THREADS}, kBytesInFlight = {BYTES_IN_FLIGHT};
constexpr int kChannels = {channels}, kUnitPixels = {unit_pixels};
enum Method {{ kNothing, kExact, kChecked, kEvenCells, kLogarithmicCells }};
DEVICE constexpr Method method_of(int c) {{ return c == 0 ? k{a:?} : c == 1 ? k{b:?} : c == 2 ? k{c:?} : k{d:?}; }}
"
        );
        self.switches()
            .iter()
            .for_each(|(name, on)| _ = writeln!(text, "constexpr bool {name} = {on};"));
        text + "using Count = If<kWideCounts, u64, u32>;\n"
    }
}
