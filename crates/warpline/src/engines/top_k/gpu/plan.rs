//! How blocks take rows: each by going down a tree of minima, or in teams. No choice here changes a result.

use std::ptr;

use super::input::{Input, Rows};
use crate::{
    Result,
    gpu::{Card, Gpu, Grid, Program, ScratchLayout, Variant, device_struct, round_down, variant},
    types::Kind,
};

const MOST_LEVELS: usize = 8;
/// A block sorts no more than twice as many entries.
const MOST_IN_BLOCK: usize = 2048;

crate::knobs! {
    struct Knobs for "top-k" {
        /// Those of a row's block, unless its results need more.
        threads: usize = [128, 256, 512],
        /// Those of a block that finds minima.
        minima_threads: usize = [128, 256, 512],
        /// The most keys that a minimum stands for.
        chunk: usize = [32, 64, 128],
    }
}

device_struct! {
    #[derive(Clone, Copy, Default)]
    pub struct Tree {
        /// The minima, from the lowest level up.
        levels: [*mut u8; MOST_LEVELS] as "ArrayOf<Key*, 8>",
    }

    #[derive(Clone, Copy, Default)]
    pub struct Teams {
        /// How many blocks each has.
        parts: u32,
        states: *mut u8,
        lists: *mut u8,
        sums: *mut u64,
        sums_each: usize,
    }

    #[derive(Clone, Copy)]
    struct Arguments {
        rows: Rows,
        /// Each item of the level that is read stands for 2 to this many keys.
        shift: u32,
        from: *const u8 as "const Key*",
        to: *mut u8 as "Key*",
    }
}

const MINIMA: Program<Arguments, 2> =
    Program::new("engines/top_k/gpu/minima.cuh", [c"minima_of_keys", c"minima_of_minima"]);

/// The sizes of `block.cuh`.
#[derive(Clone, Copy)]
pub struct Block {
    pub threads: usize,
    /// Of each list, in entries.
    capacity: usize,
    lists: usize,
    entry_bytes: usize,
    count: Kind,
    weighs: bool,
}

impl Block {
    fn new(input: &Input, threads: usize, capacity: usize) -> Self {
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

    fn shared_bytes(self) -> usize {
        self.lists * self.capacity * self.entry_bytes + self.tally_bytes() + 512
    }

    fn state_bytes(self) -> usize {
        self.tally_bytes() + 3072
    }

    fn variant(self) -> impl Variant {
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

/// For `descent.cuh`.
#[derive(Clone, Copy)]
pub struct Descent {
    pub block: Block,
    chunk: usize,
    levels: usize,
    /// A row starts at the lowest level at which it is no longer.
    longest_top: usize,
    /// How many each thread keeps. A bound from them needs more in all than there are wanted entries.
    own_minima: usize,
    minima_threads: usize,
}

impl Descent {
    /// For the first `k`, unless those are too many for a block.
    pub fn plan(gpu: &Gpu, input: &Input, k: usize) -> Result<Option<Self>> {
        // Small blocks wait less at their barriers, but a few rows need all the loads they can get.
        let (rows, threads) = match input.rows.count.most < 2 * gpu.card().processors {
            true => ("few", 512),
            false => ("many", 128),
        };
        let name = |(rows, bytes)| format!("{rows} rows of {bytes}-byte keys");
        let defaults = Knobs { threads, minima_threads: 256, chunk: 128 };
        gpu.prepare_tuned(((rows, input.key_bytes()), name), defaults, |knobs| {
            Ok(Self::new(gpu.card(), knobs, input, k))
        })
    }

    fn new(card: &Card, knobs: Knobs, input: &Input, k: usize) -> Option<Self> {
        let (rounded, unit) = (k.min(MOST_IN_BLOCK).next_power_of_two(), input.unit_items());
        let most = if card.shared_bytes_per_block > 64 << 10 { 1024 } else { 256 };
        let threads = (2 * rounded).max(knobs.threads).min(most);
        let own_minima = if threads < 2 * rounded { input.depth() } else { 1 };
        let longest_top = (32 * threads).max(8 * rounded);
        // This balances the minima with the chunks that are read again.
        // One block reads those, which must take little time beside the pass over all.
        let most_read = (input.items() >> 11).max(1 << 15);
        let chunk =
            round_down((input.mean_length() / rounded).isqrt().min(most_read / rounded).max(8))
                .clamp(unit, 32 * unit)
                .min(knobs.chunk);
        let (mut levels, mut length) = (0, input.rows.length.most);
        while length > longest_top && levels < MOST_LEVELS {
            (levels, length) = (levels + 1, length.div_ceil(chunk));
        }
        let block = Block::new(input, threads, (4 * threads).max(2 * rounded));
        let block = Block { lists: 1 + levels.min(1), ..block };
        (k <= MOST_IN_BLOCK && block.shared_bytes() <= card.shared_bytes_per_block).then_some(
            Self {
                block,
                chunk,
                levels,
                longest_top,
                own_minima,
                minima_threads: knobs.minima_threads,
            },
        )
    }

    pub fn variant(self) -> impl Variant {
        let Self { block, chunk, levels, longest_top, own_minima, .. } = self;
        variant! { block: block.variant(), chunk, levels, longest_top, own_minima }
    }

    /// How many minima each level has room for.
    fn lengths(self, input: &Input) -> impl Iterator<Item = usize> {
        (1..=self.levels as u32).map(move |level| input.items().div_ceil(self.chunk.pow(level)))
    }

    pub fn lay_out(self, scratch: &mut ScratchLayout, input: &Input) -> Tree {
        let mut tree = Tree::default();
        for (level, length) in tree.levels.iter_mut().zip(self.lengths(input)) {
            *level = scratch.uninit(length * input.key_bytes());
        }
        tree
    }

    /// Enqueues the making of the tree, and returns the grid of so many blocks for the kernel that follows it.
    ///
    /// # Safety
    ///
    /// The input must have been checked, and the tree laid out for it.
    pub unsafe fn build(self, gpu: &Gpu, input: &Input, tree: Tree, blocks: usize) -> Result<Grid> {
        if self.levels == 0 {
            return Ok(self.block.grid(blocks));
        }
        let (reader, fusion) = input.reader(self.minima_threads);
        let program = MINIMA.load(gpu, (reader, variant! { chunk: self.chunk }))?;
        let mut from = ptr::null();
        for ((level, to), length) in (0u32..).zip(tree.levels).zip(self.lengths(input)) {
            let blocks = (length * self.chunk).div_ceil(self.minima_threads * input.thread_items());
            let (kernel, grid) =
                (&program[usize::from(level > 0)], Grid::at_least(blocks, self.minima_threads));
            let arguments =
                Arguments { rows: input.rows, shift: level * self.chunk.ilog2(), from, to };
            // SAFETY: the caller vouches for both levels. Only the first kernel reads the leaves.
            unsafe { kernel.launch(grid, &arguments, &[fusion.leaves()]) }?;
            from = to;
        }
        Ok(self.block.grid(blocks).early(gpu))
    }
}

/// For `team.cuh`.
#[derive(Clone, Copy)]
pub struct Teamwork {
    pub block: Block,
    pub parts: usize,
}

impl Teamwork {
    pub fn plan(card: &Card, input: &Input) -> Self {
        let (length, room) = (input.mean_length(), card.shared_bytes_among(2));
        let threads =
            (length / 32).next_power_of_two().clamp(64, if room < 48 << 10 { 256 } else { 512 });
        let mut block = Block::new(input, threads, threads * threads / 32);
        while block.shared_bytes() > room && block.capacity > threads {
            block.capacity /= 2;
        }
        // A pass of a team costs several trips to memory, so short rows are left to one block.
        let worthwhile = if length > 1 << 14 { length / (4 * threads) } else { 1 };
        let parts = (2 * card.processors / input.rows.count.most).min(worthwhile).max(1);
        Self { block, parts }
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
