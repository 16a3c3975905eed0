//! Chooses how the scan kernel lies on a card. No choice here changes a result.

use crate::gpu::{Card, Grid, MAILBOX_WORDS};

/// The sizes in bytes of a scan's types. The input is never wider than the output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub output: usize,
    pub value: usize,
    pub value_alignment: usize,
    pub key: Option<usize>,
}

/// Which of two kernels a length gets. Either is right for any length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    /// Small tiles in a single round: more processors take part, and there is less code to fetch.
    Quick,
    /// Large tiles in a deep pipeline.
    Streaming,
}

impl Tier {
    pub fn of(card: &Card, sizes: Sizes, length: u64) -> Self {
        let quick = Shape::plan(card, false, sizes, Self::Quick);
        if length <= (quick.blocks * quick.tile_items()) as u64 {
            Self::Quick
        } else {
            Self::Streaming
        }
    }
}

/// The kernel's constants, which `kernel.cuh` explains. All counts but `lag` and `stages` are
/// powers of two, as nodes of the tree are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    sizes: Sizes,
    warp_size: usize,
    bulk: bool,
    items: usize,
    warps: usize,
    blocks: usize,
    blocks_per_processor: usize,
    lag: usize,
    stages: usize,
}

/// Measured on an H100: a round costs about 1.5 us however small it is, so a processor needs
/// tiles of about 32 KiB to keep up with memory.
const WORKER_THREADS: usize = 256;
const ROW_BYTES: usize = 128;
/// The bulk copies that a warp has in flight.
const ROUNDS_AHEAD: usize = 2;
/// Every block reads every other's total in each round.
const MAX_BLOCKS: usize = 256;
/// What the driver keeps for itself of each block's shared memory.
const RESERVED_SHARED_BYTES: usize = 1024;

impl Shape {
    pub fn plan(card: &Card, bulk: bool, sizes: Sizes, tier: Tier) -> Self {
        // Where a power of two would leave many processors idle, smaller blocks share them.
        let blocks_per_processor =
            if 5 * round_down(card.processors) < 4 * card.processors { 2 } else { 1 };
        let bulk = bulk && tier == Tier::Streaming;

        // Without bulk copies, the next row of items and of keys waits in registers.
        let (item, key) = (sizes.output.max(sizes.value), sizes.key.unwrap_or(0));
        let in_registers = if bulk || key == 0 { item.max(key) } else { item + key };
        let fitting = round_down(ROW_BYTES / blocks_per_processor / in_registers);
        // Each item takes a register, and by key a bit of a 32-bit mask.
        let mut items = fitting.min(if key > 0 { 32 } else { 64 });
        let mut threads = WORKER_THREADS;
        match tier {
            Tier::Quick => items = items.min(round_down(32 / item.max(key)).max(8)),
            Tier::Streaming if items < fitting => threads *= 2,
            Tier::Streaming => {}
        }

        // With a lag of one round, blocks wait for each other and a third of the speed is lost. A
        // third round gains a few percent, but not for bytes, which are bound by instructions, and
        // the portable path cannot spare the memory.
        let lag = match tier {
            Tier::Quick => 1,
            Tier::Streaming => 2 + usize::from(bulk && item > 1),
        };
        let mut shape = Self {
            sizes,
            warp_size: card.warp_size,
            bulk,
            items,
            warps: threads / card.warp_size,
            blocks: round_down(card.processors * blocks_per_processor).min(MAX_BLOCKS),
            blocks_per_processor,
            lag,
            stages: lag + if bulk { ROUNDS_AHEAD } else { 1 },
        };
        let share = card.shared_bytes_per_processor / blocks_per_processor;
        shape.fit_shared_memory(card.shared_bytes_per_block.min(share - RESERVED_SHARED_BYTES));
        let slot_words = shape.node_bytes().div_ceil(4);
        shape.shrink_to(MAILBOX_WORDS / (2 * shape.lag * slot_words));
        shape
    }

    fn fit_shared_memory(&mut self, budget: usize) {
        while self.shared_bytes() > budget {
            if self.lag > 2 {
                self.shorten_lag();
            } else if self.items > 1 {
                self.items /= 2;
            } else if self.warps > 1 {
                self.warps /= 2;
            } else if self.lag > 1 {
                self.shorten_lag();
            } else {
                // One such block fits any card. `shrink_to` finds out that no second one does.
                return;
            }
        }
    }

    fn shorten_lag(&mut self) {
        self.lag -= 1;
        self.stages -= 1;
    }

    /// Makes do with at most so many blocks. Returns whether that changed anything.
    pub fn shrink_to(&mut self, blocks: usize) -> bool {
        let before = self.blocks;
        self.blocks = before.min(round_down(blocks));
        self.blocks < before
    }

    pub fn grid(&self, length: u64) -> Grid {
        let blocks = length.div_ceil(self.tile_items() as u64).clamp(1, self.blocks as u64) as u32;
        Grid::new(blocks, ((self.warps + 1) * self.warp_size) as u32)
            .shared_bytes(self.shared_bytes() as u32)
            .cooperative(blocks > 1)
    }

    pub fn definitions(&self) -> String {
        let Self { bulk, items, warps, blocks, blocks_per_processor, lag, stages, .. } = self;
        let (keyed, shared_bytes) = (self.sizes.key.is_some(), self.shared_bytes());
        format!(
            "constexpr bool kKeyed = {keyed}, kBulk = {bulk};\n\
             constexpr int kItems = {items}, kWarps = {warps}, kBlocks = {blocks};\n\
             constexpr int kBlocksPerProcessor = {blocks_per_processor};\n\
             constexpr int kLag = {lag}, kStages = {stages}, kSharedBytes = {shared_bytes};\n"
        )
    }

    fn tile_items(&self) -> usize {
        self.warps * self.warp_size * self.items
    }

    /// At least `sizeof(Node)`.
    fn node_bytes(&self) -> usize {
        let flag = self.sizes.key.map_or(0, |_| 4);
        (self.sizes.value.next_multiple_of(4) + flag).next_multiple_of(self.sizes.value_alignment)
    }

    /// At least `sizeof(Shared)`, which the kernel asserts.
    fn shared_bytes(&self) -> usize {
        let stage = |size: usize| (self.warp_size * self.items * size + 16).next_multiple_of(128);
        let stages = self.stages * stage(self.sizes.output) + stage(self.sizes.key.unwrap_or(0));
        let barriers = (8 * (self.stages + 1)).next_multiple_of(16);
        // Two sets of a total and of bounds, which are two nodes and a flag.
        let exchange = (2 * (3 * self.node_bytes() + 16)).next_multiple_of(16);
        self.warps * (stages + barriers + exchange)
    }
}

/// The largest power of two up to `n`, or 1.
fn round_down(n: usize) -> usize {
    1 << n.max(1).ilog2()
}
