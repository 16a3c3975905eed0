//! Chooses how the waves lie on a card. No choice here changes a result.

use crate::{
    Error, Result,
    gpu::{
        Card, DeviceType, Grid, MAILBOX_WORDS, MailboxMemory, Traced, Variant, device_enum,
        round_down, variant,
    },
};

/// Measured on an H100: a wave costs about 1.5 us however small it is, so an SM needs
/// tiles of about 32 KiB to keep up with memory.
const WORKER_THREADS: usize = 256;
const THREAD_BYTES: usize = 128;
const MOST_THREAD_BYTES: usize = 256;
/// Every block reads every other's total in each wave.
const MAX_BLOCKS: usize = 256;
/// With tickets, a lane holds two groups of totals, each of at most this size.
const GROUP_BYTES: usize = 64;

/// What the engine needs to know of a client. The sizes are those of its types, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sizes {
    /// How the names of its workloads start.
    pub task: &'static str,
    /// Whether its workers use `compaction.cuh`.
    pub compacts: bool,
    /// Whether its items may start anywhere in a wave, as `grid/carry.cuh` has it.
    pub resumes: bool,
    pub input: usize,
    pub output: usize,
    pub value: usize,
    /// At least that of the nodes which pass between warps.
    pub node: usize,
    pub key: Option<usize>,
}

crate::knobs! {
    /// `schedule.cuh` explains them.
    pub(super) struct Knobs for "scan" {
        /// Those of one thread.
        items: usize = [1, 2, 4, 8, 16, 32, 64],
        /// Those of the worker warps.
        threads: usize = [64, 128, 256, 512],
        blocks_per_processor: usize = [1, 2],
        lag: usize = [1, 2, 3, 4],
        /// The waves that a warp has in flight.
        ahead: usize = [1, 2, 3, 4],
        /// Whether TMA brings them. If not, one waits in registers, and more take `cp.async`.
        bulk: bool = [false, true],
    }
}

device_enum! {
    /// How strips reach shared memory.
    pub(super) enum Copies {
        Registers,
        Async,
        Bulk,
    }
}

/// What is tuned apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Workload {
    pub sizes: Sizes,
    /// The newest way that the card and the streams allow.
    pub copies: Copies,
    pub draws_tickets: bool,
    /// What lazy arrays load into registers for each item.
    pub fused: usize,
}

impl Workload {
    fn widest(self) -> usize {
        let Sizes { input, output, value, .. } = self.sizes;
        input.max(output).max(value).max(self.fused.min(MOST_THREAD_BYTES))
    }

    pub fn name(self) -> String {
        let Sizes { task, input, output, value, key, .. } = self.sizes;
        let widens = (value, output) != (input, input);
        let widening =
            if widens { format!(", through {value} into {output}") } else { String::new() };
        let keys = key.map(|key| format!(", {key}-byte keys")).unwrap_or_default();
        let fused =
            if self.fused > 0 { format!(", {} bytes fused", self.fused) } else { String::new() };
        let portable = if self.copies == Copies::Bulk { "" } else { ", portable" };
        format!("{task}{input}-byte items{widening}{keys}{fused}{portable}")
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    sizes: Sizes,
    warp_size: usize,
    draws_tickets: bool,
    knobs: Knobs,
    blocks: usize,
    /// With tickets, the tiles whose totals are read at once.
    group: usize,
    /// At least `sizeof(Shared)`, which the kernel asserts.
    shared_bytes: usize,
}

impl Shape {
    /// Small tiles in a single wave, if that covers the length: more SMs take part, and there
    /// is less code to fetch.
    pub fn quick(card: &Card, workload: Workload, length: u64) -> Option<Self> {
        let (workload, widest) =
            (Workload { copies: Copies::Registers, ..workload }, workload.widest());
        let (usual, _) = usual_knobs(card, workload);
        let items =
            usual.items.min(round_down(32 / widest.max(workload.sizes.key.unwrap_or(0))).max(8));
        let shape = Self::fitted(card, workload, Knobs { items, ..usual });
        (length <= (shape.blocks * shape.tile_items()) as u64).then_some(shape)
    }

    /// The defaults for any longer input: large tiles in a deep pipeline.
    pub fn streaming_knobs(card: &Card, workload: Workload) -> Knobs {
        let knobs = Self::deep_knobs(card, workload);
        if workload.copies != Copies::Async {
            return knobs;
        }
        // Where shared memory is short, registers leave room for larger tiles.
        let other = Self::deep_knobs(card, Workload { copies: Copies::Registers, ..workload });
        if other.threads * other.items > knobs.threads * knobs.items { other } else { knobs }
    }

    fn deep_knobs(card: &Card, workload: Workload) -> Knobs {
        let (usual, has_room) = usual_knobs(card, workload);
        // With a lag of one wave, blocks wait for each other and a third of the speed is lost. A
        // third wave gains a few percent, but not for bytes or compaction, which are bound by instructions, and
        // cards without asynchronous copies cannot spare the memory.
        let is_compacting = workload.sizes.compacts && workload.copies == Copies::Async;
        let is_async = workload.copies != Copies::Registers;
        let (lag, ahead) = (
            2 + usize::from(is_async && workload.widest() > 1 && !is_compacting),
            1 + usize::from(is_async),
        );
        // Compaction is a chain of short waits, which takes twice the warps to hide.
        let splits = workload.sizes.compacts && usual.blocks_per_processor == 1 && usual.items > 1;
        let fitted = |splits: bool| {
            let threads = usual.threads << u8::from(has_room || splits);
            let items = usual.items >> u8::from(splits && !has_room);
            let knobs =
                Self::fitted(card, workload, Knobs { threads, items, lag, ahead, ..usual }).knobs;
            (knobs, knobs.items == items)
        };
        // Where shared memory is short, their strips would be too small to pay for their turns.
        match fitted(splits) {
            (knobs, true) => knobs,
            _ => fitted(false).0,
        }
    }

    pub fn tuned(card: &Card, workload: Workload, knobs: Knobs) -> Result<Self> {
        let shape = Self::new(card, workload, knobs);
        let fits = shape.shared_bytes <= card.shared_bytes_per_block;
        Error::unless_fits(fits, "its stages need more shared memory than a block has")?;
        let thread_bytes = knobs.items * workload.widest();
        Error::unless_fits(
            thread_bytes <= MOST_THREAD_BYTES,
            "a thread's items need too many registers",
        )?;
        Error::unless_fits(
            knobs.items <= workload.sizes.most_items(),
            "a thread's flags need too many bits",
        )?;
        Error::unless_fits(
            !knobs.bulk || workload.copies == Copies::Bulk,
            "it has no bulk copies",
        )?;
        let runs_ahead = workload.copies != Copies::Registers;
        Error::unless_fits(
            runs_ahead || knobs.ahead == 1,
            "only asynchronous copies run waves ahead",
        )?;
        Ok(shape)
    }

    fn new(card: &Card, Workload { sizes, draws_tickets, .. }: Workload, knobs: Knobs) -> Self {
        let blocks = card.processors * knobs.blocks_per_processor;
        let in_registers = card.warp_size * round_down(GROUP_BYTES / sizes.node);
        let group = blocks.next_power_of_two().min(MAX_BLOCKS).min(in_registers)
            * usize::from(draws_tickets);
        let mut shape = Self {
            sizes,
            warp_size: card.warp_size,
            draws_tickets,
            knobs,
            blocks,
            group,
            shared_bytes: 0,
        };
        shape.shared_bytes = shape.count_shared_bytes();
        if !draws_tickets {
            let in_mailbox = MAILBOX_WORDS / (2 * knobs.lag * sizes.node.div_ceil(4));
            shape.shrink_to(in_mailbox.min(MAX_BLOCKS));
        }
        shape
    }

    /// Gives up what matters least until the blocks fit in shared memory.
    fn fitted(card: &Card, workload: Workload, mut knobs: Knobs) -> Self {
        let budget = card.shared_bytes_among(knobs.blocks_per_processor);
        loop {
            let shape = Self::new(card, workload, knobs);
            match knobs {
                _ if shape.shared_bytes <= budget => return shape,
                Knobs { lag: 3.., .. } => knobs.lag -= 1,
                Knobs { items: 2.., .. } => knobs.items /= 2,
                Knobs { threads, .. } if threads > card.warp_size => knobs.threads /= 2,
                Knobs { lag: 2, .. } => knobs.lag -= 1,
                // One such block fits any card. `shrink_to` finds out that no second one does.
                _ => return shape,
            }
        }
    }

    /// Makes do with at most so many blocks. Returns whether that takes another kernel.
    pub fn shrink_to(&mut self, blocks: usize) -> bool {
        let before = self.blocks;
        self.blocks =
            if self.draws_tickets { before.min(blocks) } else { round_down(before.min(blocks)) };
        self.blocks < before && !self.draws_tickets
    }

    /// As `grid/prefix/open_gather.cuh` has it. A wave's totals always fit.
    pub fn mailbox_words(&self, length: usize) -> usize {
        let totals = length.div_ceil(self.tile_items()).next_multiple_of(self.group.max(1));
        if self.draws_tickets { totals * self.sizes.node.div_ceil(4) } else { 0 }
    }

    pub fn grid(&self, length: u64) -> Grid {
        let length = if self.sizes.resumes { u64::MAX } else { length };
        let blocks = length.div_ceil(self.tile_items() as u64).clamp(1, self.blocks as u64) as u32;
        Grid::new(blocks, (self.knobs.threads + self.warp_size) as u32)
            .shared_bytes(self.shared_bytes as u32)
            .cooperative(blocks > 1 && !self.draws_tickets)
    }

    /// `schedule.cuh` explains it. Its items, warps and blocks are powers of two, as nodes of the tree are.
    pub fn variant(&self) -> impl Variant + use<> {
        let Knobs { items, threads, blocks_per_processor: blocks_per_sm, lag, ahead, bulk } =
            self.knobs;
        let copies = if bulk {
            Copies::Bulk
        } else if ahead > 1 {
            Copies::Async
        } else {
            Copies::Registers
        };
        variant! {
            items, warps: threads / self.warp_size, blocks_per_sm, lag,
            blocks: if self.draws_tickets { 1 } else { self.blocks }, draws_tickets: self.draws_tickets,
            group: self.group.max(1),
            keyed: self.sizes.key.is_some(), resumes: self.sizes.resumes,
            copies, stages: lag + ahead,
            stage_bytes: self.stage_bytes(self.sizes.input.max(self.sizes.output)),
            compaction_slots: self.compaction_slots(), shared_bytes: self.shared_bytes,
            mailbox: Traced::new::<MailboxMemory>(|config| _ = MailboxMemory::declare(config)),
        }
    }

    /// Those of one thread.
    pub fn items(&self) -> usize {
        self.knobs.items
    }

    fn tile_items(&self) -> usize {
        self.knobs.threads * self.knobs.items
    }

    /// `Strip::kStageVectors`, in bytes.
    fn stage_bytes(&self, item_bytes: usize) -> usize {
        (self.warp_size * self.knobs.items * item_bytes + 16).next_multiple_of(128)
    }

    fn compaction_slots(&self) -> usize {
        let strip = if self.sizes.compacts { self.warp_size * self.knobs.items } else { 1 };
        strip.next_multiple_of(8)
    }

    fn count_shared_bytes(&self) -> usize {
        let (Knobs { threads, lag, ahead, .. }, key) = (self.knobs, self.sizes.key);
        let stages = (lag + ahead) * self.stage_bytes(self.sizes.input.max(self.sizes.output))
            + self.stage_bytes(key.unwrap_or(0));
        let barriers = (8 * (lag + ahead + 1)).next_multiple_of(16);
        // Two sets of a total and of bounds, which are two nodes and a flag.
        let exchange = (2 * (3 * self.sizes.node + 16)).next_multiple_of(16);
        let tickets = 64;
        threads / self.warp_size * (stages + barriers + 2 * self.compaction_slots() + exchange)
            + tickets
    }
}

impl Sizes {
    /// Each item takes a register, and where there are flags a bit of a 32-bit mask.
    fn most_items(&self) -> usize {
        if self.key.is_some() || self.compacts { 32 } else { 64 }
    }
}

/// As many items as fill a thread's registers, in a single wave. With whether they leave some to spare.
fn usual_knobs(card: &Card, workload @ Workload { sizes, copies, .. }: Workload) -> (Knobs, bool) {
    // Where a power of two would leave many SMs idle, smaller blocks share them.
    let blocks_per_processor =
        1 + usize::from(5 * round_down(card.processors) < 4 * card.processors);
    // Without asynchronous copies, the next items and keys wait in registers.
    let (item, key) = (workload.widest(), sizes.key.unwrap_or(0));
    let fitting = round_down(
        THREAD_BYTES
            / blocks_per_processor
            / if copies == Copies::Registers { item + key } else { item.max(key) },
    );
    let items = fitting.min(sizes.most_items());
    (
        Knobs {
            items,
            threads: WORKER_THREADS,
            blocks_per_processor,
            lag: 1,
            ahead: 1,
            bulk: copies == Copies::Bulk,
        },
        items < fitting,
    )
}
