//! When indices wait in buckets on a GPU, and the room for that. `buckets.cuh` explains it.

use super::job::{Job, Way};
use crate::gpu::{Card, ScratchLayout, device_struct};

pub const MOST_BUCKETS: usize = 256;
/// How many times a table must exceed L2, and L2 the part of one bucket.
const TABLE_RATIO: usize = 3;
const PART_RATIO: usize = 3;
/// With fewer indices than one for so many bytes, few would share a sector.
const BYTES_PER_INDEX: usize = 16;

device_struct! {
    #[derive(Clone, Copy, Default)]
    pub struct BucketTable {
        count: u32,
        /// An index's bucket is its bits from here on.
        shift: u32,
        /// That of each, in whole turns of a block.
        capacity: u32,
        slots: *mut u8,
        /// How many indices each was offered, and whether any was.
        fills: *mut u32,
        are_used: *mut u32,
        ticket: *mut u32,
        /// Of a gather: whether each turn has, and if so the slot of each of its words.
        is_spread: *mut u8,
        slots_of_list: *mut u32,
    }
}

impl BucketTable {
    pub fn suits(card: &Card, job: &Job<'_>) -> bool {
        let (length, bytes) = (job.rows.length, job.item_bytes);
        let is_one_word =
            bytes == job.word_bytes() && bytes <= 8 && (job.way == Way::Gather || job.may_race());
        // AMD cards have a larger cache behind L2, of which they do not tell.
        is_one_word
            && card.architecture.starts_with("sm_")
            && job.rows.count() == 1
            && length * bytes >= TABLE_RATIO * card.l2_bytes
            && length * bytes <= BYTES_PER_INDEX * job.count.most
            && length.max(job.count.most) <= 1 << 30
    }

    /// Of a slot.
    pub fn waiting_bytes(job: &Job<'_>) -> usize {
        job.word_bytes().max(4) << u8::from(job.way == Way::Scatter)
    }

    /// A block takes a `turn` of so many indices at a time.
    pub fn lay_out(scratch: &mut ScratchLayout, card: &Card, job: &Job<'_>, turn: usize) -> Self {
        let (length, listed) = (job.rows.length, job.count.most.next_multiple_of(turn));
        let shift = (card.l2_bytes / PART_RATIO / job.item_bytes)
            .max(2 * length / MOST_BUCKETS + 1)
            .ilog2();
        let (count, share) = (length.div_ceil(1 << shift), (listed << shift) / length);
        let (capacity, gathered) = (
            (share + share / 16).next_multiple_of(turn),
            usize::from(job.way == Way::Gather) * listed,
        );
        Self {
            count: count as u32,
            shift,
            capacity: capacity as u32,
            slots: scratch.uninit(count * capacity * Self::waiting_bytes(job)),
            fills: scratch.zeroed(count),
            are_used: scratch.zeroed(1),
            ticket: scratch.zeroed(1),
            is_spread: scratch.uninit(gathered / turn),
            slots_of_list: scratch.uninit(gathered),
        }
    }
}
