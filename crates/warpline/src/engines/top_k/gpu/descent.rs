//! How a block goes down a tree of minima, for `descent.cuh`. No choice here changes a result.

use std::ptr;

use super::{
    block::Block,
    input::{Input, Rows},
};
use crate::{
    Result,
    gpu::{Card, Gpu, Grid, Program, ScratchLayout, Variant, device_struct, round_down, variant},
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
        if k > MOST_IN_BLOCK {
            return Ok(None);
        }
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
        let (rounded, unit) = (k.next_power_of_two(), input.unit_items());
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
        let mut block = Block::new(input, threads, (4 * threads).max(2 * rounded));
        block.lists += levels.min(1);
        (block.shared_bytes() <= card.shared_bytes_per_block).then_some(Self {
            block,
            chunk,
            levels,
            longest_top,
            own_minima,
            minima_threads: knobs.minima_threads,
        })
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
