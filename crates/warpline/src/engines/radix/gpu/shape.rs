//! Chooses how a sort lies on a card, and what is compiled in. No choice here changes a result.

use crate::{
    Error, Result,
    engines::radix::job::Job,
    gpu::{Card, Variant, round_down, variant},
};

pub const DIGITS: usize = 256;
const MOST_TINY_LANES: usize = 32;
/// With fewer keys for each SM, a sample costs more than it is likely to save.
const FEWEST_SAMPLED: usize = 1 << 16;
/// To rank runs costs a pass, so it must stand for at least so many.
const FEWEST_DROPPED: usize = 2;
/// Of the counting kernel's counters, which are copied to keep lanes out of each other's banks.
const COUNTER_BYTES: usize = 64 << 10;

crate::knobs! {
    pub struct Knobs for "sort" {
        threads: usize = [256, 384, 512],
        items: usize = [4, 6, 8, 12, 16, 20, 24, 28, 32, 40, 48],
        /// A bound on the registers.
        blocks_per_processor: usize = [1, 2, 3, 4],
        /// So many earlier tiles are asked at once.
        window: usize = [1, 2, 4, 8],
    }
}

const SHORT: Knobs = Knobs { threads: 256, items: 16, blocks_per_processor: 3, window: 4 };

/// What is tuned apart: the bytes of a key, and of a value's word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Workload(usize, usize);

impl Workload {
    pub fn name(self) -> String {
        format!("{}-byte keys, {}-byte values", self.0, self.1)
    }

    pub fn of(job: &Job<'_>) -> Self {
        Self(
            job.order.bytes,
            if widens(job) { 4 } else { job.payload.map_or(0, |it| it.word_bytes()) },
        )
    }

    pub fn defaults(self, card: &Card) -> Knobs {
        let registers = self.0.div_ceil(4) + self.1.div_ceil(4);
        let mut knobs = Knobs {
            threads: 256,
            items: [40, 32, 20, 16][registers - 1],
            blocks_per_processor: 2,
            window: 4,
        };
        while self.tile_bytes(card, knobs) > card.shared_bytes_among(2) && knobs.items > 8 {
            knobs.items -= if knobs.items > 32 { 8 } else { 4 };
        }
        knobs
    }

    /// At least `sizeof(Tile)`, which the kernel asserts.
    fn tile_bytes(self, card: &Card, knobs: Knobs) -> usize {
        let beside = if self.1 > 0 { self.1.max(2) } else { 0 };
        knobs.threads * knobs.items * (self.0 + beside)
            + (4 * knobs.threads / card.warp_size + 8) * DIGITS
            + 128
    }
}

/// Whether 8-byte indices are carried in 4.
pub fn widens(job: &Job<'_>) -> bool {
    job.payload.is_some_and(|it| it.input.is_absent() && it.item_bytes == 8)
        && u32::try_from(job.length.most).is_ok()
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub threads: usize,
    pub tile_items: usize,
    pub tiny_lanes: usize,
    pub tiny_length: usize,
    pub passes: usize,
    pub is_in_place: bool,
    /// As it is carried.
    pub value_bytes: usize,
    /// For all the prefixes that are tried, if any are.
    pub samples: usize,
    /// Of a word that says how many keys of a digit lie in a tile, or up to it.
    pub state_bytes: usize,
    /// Of shared memory, for a tile, for tiny segments, for counting digits and for ranking runs.
    pub tile_bytes: usize,
    pub tiny_bytes: usize,
    pub counter_bytes: usize,
    pub runs_bytes: usize,
}

impl Shape {
    pub fn plan(
        card: &Card,
        job: &Job<'_>,
        mut knobs: Knobs,
    ) -> Result<(impl Variant + use<>, Self)> {
        let (workload, by_offsets) = (Workload::of(job), job.offsets.is_some());
        let length = job.length.most;
        // The knobs are for long segments. Short ones are bound by latency, so many blocks should share an SM.
        if job.segment_count() >= card.processors
            && (job.items() / job.segment_count()) << u8::from(by_offsets)
                <= SHORT.threads * SHORT.items
        {
            knobs = Knobs { items: SHORT.items.min(workload.defaults(card).items), ..SHORT };
        }
        // The many passes over a few wide keys are bound by latency too.
        if job.bits.len() > 32
            && job.items() < 2 * card.processors * knobs.threads * knobs.items
            && knobs.blocks_per_processor == 1
        {
            knobs = workload.defaults(card);
        }
        // Smaller tiles fit a short row better, and spread a small input over more SMs.
        let fitting = match length <= knobs.threads * knobs.items {
            true => length.div_ceil(knobs.threads),
            false => (job.items() / (2 * card.processors * knobs.threads)).max(8),
        };
        if !by_offsets {
            knobs.items = knobs.items.min(fitting.next_power_of_two());
        }
        let wanted = if by_offsets { 8 * MOST_TINY_LANES } else { length };
        // More items a lane take fewer shuffles, but eight lanes should fill a sector.
        let tiny_items = match wanted {
            ..=32 => 4,
            257..=512 if job.order.bytes <= 4 => 16,
            _ => 8,
        };
        let tiny_lanes = wanted.div_ceil(tiny_items).next_power_of_two().min(MOST_TINY_LANES);
        // The passes go to and fro, so an even number ends where it began.
        let is_in_place = job.keys.is_in_place_with(&job.output)
            || job.payload.is_some_and(|it| it.input.is_in_place_with(&it.output));
        let passes =
            job.bits.len().div_ceil(8).max(1).next_multiple_of(1 + usize::from(is_in_place));
        let tile_bytes = workload.tile_bytes(card, knobs);
        Error::unless_fits(
            tile_bytes <= card.shared_bytes_per_block,
            "a tile needs more shared memory than a block has",
        )?;
        let (Knobs { threads, items, window, .. }, digits) = (knobs, DIGITS);
        let (tile_items, tiny_bytes) = (
            threads * items,
            threads * tiny_items / 32 * 33 * (job.order.bytes + 2) + 12 * threads + 32,
        );
        let value_bytes = if widens(job) { 4 } else { job.payload.map_or(0, |it| it.item_bytes) };
        // At least two digits are kept.
        let most_dropped = job.bits.len().div_ceil(8).saturating_sub(2);
        let is_sampled = job.bits.len() > 32
            && job.segment_count() == 1
            && !by_offsets
            && !job.rows.is_limited()
            && length >= FEWEST_SAMPLED * card.processors;
        let samples = match is_sampled {
            true => (most_dropped + 1 - FEWEST_DROPPED) * (8 << length.ilog2().div_ceil(2)),
            false => 0,
        };
        let state_bytes = if length + tile_items < 1 << 30 { 4 } else { 8 };
        let copy_bytes = 4 * DIGITS * passes;
        let copies = round_down(COUNTER_BYTES.min(card.shared_bytes_among(2)) / copy_bytes).min(32);
        let runs_bytes = 9 * threads * job.order.bytes;
        let fills_tile =
            !by_offsets && !job.length.is_limited() && length.div_ceil(threads) == items;
        let variant = variant! {
            order: job.order, threads, items, window, blocks_per_sm: knobs.blocks_per_processor,
            word_bytes: workload.1.max(1), words: value_bytes / workload.1.max(1), widens: widens(job),
            limits_rows: job.rows.is_limited(), is_plain: job.is_plain(), fewest_dropped: FEWEST_DROPPED, most_dropped,
            by_offsets, tiny_lanes, tiny_items, tiny_bytes, digits, passes, state_bytes, copies, tile_bytes, runs_bytes,
            fills_tile,
        };
        let counter_bytes = copies * copy_bytes;
        Ok((
            variant,
            Self {
                threads,
                tile_items,
                tiny_lanes,
                tiny_length: tiny_lanes * tiny_items,
                passes,
                is_in_place,
                value_bytes,
                samples,
                tiny_bytes,
                state_bytes,
                tile_bytes,
                counter_bytes,
                runs_bytes,
            },
        ))
    }
}
