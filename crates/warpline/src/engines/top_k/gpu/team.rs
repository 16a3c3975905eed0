//! How blocks share a row, for `team.cuh`. No choice here changes a result.

use super::{block::Block, input::Input};
use crate::{
    Result,
    gpu::{Card, Gpu, ScratchLayout, Variant, device_struct, variant},
};

/// A pass of a team costs several trips to memory, so rows up to this length are left to one block.
const LONGEST_ALONE: usize = 1 << 14;

crate::knobs! {
    struct Knobs for "radix select" {
        /// Short rows get smaller blocks.
        threads: usize = [128, 256, 512, 1024],
        blocks_per_processor: usize = [1, 2, 4],
        /// A team has no more blocks than leave each thread so many.
        fewest_items: usize = [2, 4, 8, 16, 32],
    }
}

const DEFAULTS: Knobs = Knobs { threads: 512, blocks_per_processor: 2, fewest_items: 4 };

device_struct! {
    #[derive(Clone, Copy, Default)]
    pub struct Teams {
        /// How many blocks each has.
        parts: u32,
        states: *mut u8,
        lists: *mut u8,
        sums: *mut u64,
        sums_each: usize,
    }
}

#[derive(Clone, Copy)]
pub struct Teamwork {
    pub block: Block,
    pub parts: usize,
}

impl Teamwork {
    pub fn plan(gpu: &Gpu, input: &Input) -> Result<Self> {
        let measure = if input.is_weighed { "weights" } else { "ranks" };
        let name = |(measure, bytes)| format!("{measure} of {bytes}-byte keys");
        gpu.prepare_tuned(((measure, input.key_bytes()), name), DEFAULTS, |knobs| {
            Ok(Self::new(gpu.card(), knobs, input))
        })
    }

    fn new(card: &Card, knobs: Knobs, input: &Input) -> Self {
        let (length, room) =
            (input.mean_length(), card.shared_bytes_among(knobs.blocks_per_processor));
        let most = if room < 48 << 10 { 256 } else { 1024 };
        let threads = (length / 32).next_power_of_two().clamp(64, knobs.threads.min(most));
        let mut block = Block::new(input, threads, threads * threads / 32);
        while block.shared_bytes() > room && block.capacity > threads {
            block.capacity /= 2;
        }
        let worthwhile =
            if length > LONGEST_ALONE { length / (knobs.fewest_items * threads) } else { 1 };
        let blocks = knobs.blocks_per_processor * card.processors;
        Self { block, parts: (blocks / input.rows.count.most).min(worthwhile).max(1) }
    }

    pub fn variant(self) -> impl Variant {
        variant! { block: self.block.variant(), is_shared: self.parts > 1 }
    }

    /// How many teams to launch, if the card holds so many blocks.
    pub fn teams(self, input: &Input, resident: usize) -> usize {
        input.rows.count.most.min(if self.parts > 1 { usize::MAX } else { resident })
    }

    pub fn lay_out(self, scratch: &mut ScratchLayout, teams: usize, sums_each: usize) -> Teams {
        let (block, shared) = (self.block, if self.parts > 1 { teams } else { 0 });
        Teams {
            parts: self.parts as u32,
            states: scratch.counters(shared * block.state_bytes()),
            lists: scratch.uninit(shared * block.capacity * block.entry_bytes),
            sums: scratch.uninit(teams * sums_each),
            sums_each,
        }
    }
}
