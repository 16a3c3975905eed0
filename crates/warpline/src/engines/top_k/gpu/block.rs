//! The sizes of `block.cuh`.

use super::input::Input;
use crate::{
    gpu::{Grid, Variant, variant},
    types::Kind,
};

#[derive(Clone, Copy)]
pub struct Block {
    pub threads: usize,
    /// Of each list, in entries.
    pub(super) capacity: usize,
    pub(super) lists: usize,
    pub(super) entry_bytes: usize,
    count: Kind,
    weighs: bool,
}

impl Block {
    pub(super) fn new(input: &Input, threads: usize, capacity: usize) -> Self {
        let count = if input.rows.length.most as u64 >> 32 == 0 { Kind::U32 } else { Kind::U64 };
        let (entry_bytes, weighs) = (input.entry_bytes(), input.is_weighed);
        Self { threads, capacity, lists: 1, entry_bytes, count, weighs }
    }

    fn bins(self) -> usize {
        (4 * self.threads).min(2048)
    }

    fn tally_bytes(self) -> usize {
        self.bins() * (self.count.bytes() + 8 * usize::from(self.weighs))
    }

    pub(super) fn shared_bytes(self) -> usize {
        self.lists * self.capacity * self.entry_bytes + self.tally_bytes() + 512
    }

    pub(super) fn state_bytes(self) -> usize {
        self.tally_bytes() + 3072
    }

    pub(super) fn variant(self) -> impl Variant {
        let Self { capacity, lists, count, weighs, .. } = self;
        variant! {
            capacity, lists, count, weighs, bin_bits: self.bins().ilog2() as usize,
            shared_bytes: self.shared_bytes(), state_bytes: self.state_bytes(),
        }
    }

    pub fn grid(self, blocks: usize) -> Grid {
        Grid::new(blocks as u32, self.threads as u32).shared_bytes(self.shared_bytes() as u32)
    }
}
