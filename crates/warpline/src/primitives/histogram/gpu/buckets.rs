//! When samples wait in buckets on a GPU, and the room for that. `buckets.cuh` explains it.

use super::shape::Shape;
use crate::{
    Result,
    access::VECTOR_BYTES,
    gpu::{Card, Gpu, Grid, Lease, device_struct, round_down},
    primitives::histogram::job::MOST_CHANNELS,
};

const MOST_BUCKETS: usize = 512;
const MOST_QUEUE_ITEMS: usize = 64;
const ENTRY_BYTES: usize = 2;
/// With fewer samples, in all or for each bin, the second kernel costs more than it saves.
const FEWEST_SAMPLES: usize = 1 << 23;
const FEWEST_SAMPLES_PER_BIN: usize = 2;
/// The lists take at most this part of a card's memory.
const MEMORY_RATIO: usize = 32;
const THREADS: usize = 512;
/// On AMD cards, a barrier that counts votes takes shared memory of its own.
const VOTE_WORDS: usize = 256;

device_struct! {
    #[derive(Clone, Copy, Default)]
    pub struct Buckets {
        /// Each bucket has a list from each block.
        vectors: *mut u8 as "Vector*",
        lengths: *mut u32,
        lists: u32,
        /// That of a list, in vectors. Without any, all samples spill.
        capacity: u32,
        /// A bucket has 2 to this many bins.
        shift: u32,
        /// By the last of so many rounds, the cache misses most samples if they are evenly spread.
        filling_rounds: u32,
        /// In words of shared memory.
        queues_at: u32,
    }
}

/// By default there are no buckets.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    samples: usize,
    shift: u32,
    /// Those of each channel.
    pub counts: [usize; MOST_CHANNELS],
    pub queue_items: usize,
}

impl Plan {
    /// For channels with so many bins, if the samples are enough.
    pub fn new(card: &Card, bins: [usize; MOST_CHANNELS], samples: usize) -> Option<Self> {
        let fewest = FEWEST_SAMPLES.max(FEWEST_SAMPLES_PER_BIN * bins.iter().sum::<usize>());
        let queue_bytes = card.shared_bytes_per_block * 3 / 4 / MOST_BUCKETS;
        let queue_items = round_down(queue_bytes / ENTRY_BYTES).min(MOST_QUEUE_ITEMS);
        (0..=(card.shared_bytes_per_block / 4 - VOTE_WORDS).ilog2().min(u16::BITS))
            .map(|shift| Self {
                samples,
                shift,
                counts: bins.map(|it| it.div_ceil(1 << shift)),
                queue_items,
            })
            .find(|it| it.count() <= MOST_BUCKETS)
            .filter(|_| samples >= fewest)
    }

    fn count(&self) -> usize {
        self.counts.iter().sum()
    }

    /// So many that whole warps flush them.
    pub fn queues(&self) -> usize {
        self.count().next_multiple_of(64)
    }

    /// `sizeof(Queues::Shared)`, in words.
    pub fn queue_words(&self) -> usize {
        self.queues() * (self.queue_items * ENTRY_BYTES / 4 + 2)
    }

    /// All that they take of a block's shared memory.
    pub fn reserved_words(&self) -> usize {
        self.queue_words() + if self.count() > 0 { VOTE_WORDS } else { 0 }
    }

    /// The units that a thread loads at a step, up to `depth`, and the steps of a round. A pixel from each thread
    /// makes so many `samples`.
    ///
    /// A round ends in a flush, so it is as long as the queues allow if the samples are evenly spread.
    pub fn round(&self, depth: usize, unit_pixels: usize, samples: usize) -> (usize, usize) {
        if self.count() == 0 {
            return (depth, 1);
        }
        let pixels = (self.count() * self.queue_items * 3 / 4 / samples).max(1);
        let depth = depth.min(pixels.div_ceil(unit_pixels));
        (depth, (pixels / (depth * unit_pixels)).max(1))
    }

    /// The lists of a launch. They only save time, so there are none if memory cannot be had.
    pub fn lay_out<'a>(
        &self,
        gpu: &'a Gpu,
        shape: &Shape,
    ) -> Result<(Buckets, Option<Lease<'a, Buckets>>)> {
        if self.count() == 0 {
            return Ok((Buckets::default(), None));
        }
        let (blocks, cache_slots) = (shape.blocks, shape.counter_words / 2);
        let none = Buckets {
            shift: self.shift,
            filling_rounds: ((cache_slots + shape.round_samples / 2) / shape.round_samples + 1)
                as u32,
            queues_at: (shape.counter_words - self.queue_words()) as u32,
            ..Buckets::default()
        };
        let (lists, bytes) = (self.count() * blocks, self.samples * ENTRY_BYTES);
        let bytes = (bytes + bytes / 4).min(gpu.card().memory_bytes / MEMORY_RATIO);
        let capacity = (bytes / lists + 2 * self.queue_items * ENTRY_BYTES) / VECTOR_BYTES;
        let lease = gpu.optional_scratch(|it| Buckets {
            vectors: it.uninit(lists * capacity * VECTOR_BYTES),
            lengths: it.uninit(self.queues() * blocks),
            lists: blocks as u32,
            capacity: capacity as u32,
            ..none
        })?;
        Ok((lease.as_ref().map_or(none, |it| it.parts), lease))
    }

    /// That of the second kernel.
    pub fn grid(&self) -> Grid {
        Grid::new(self.count() as u32, THREADS as u32).shared_bytes(4 << self.shift)
    }
}
