//! Chooses the tiles of merges and merge sorts. No choice here changes a result.

use super::Comparison;
use crate::{
    Error, Result,
    gpu::{Card, Gpu, Grid, Variant, round_down, variant},
};

crate::knobs! {
    struct Knobs for "merge" {
        threads: usize = [64, 128, 256, 512],
        /// A thread's are neighbours, so an odd number keeps the threads out of each other's banks.
        items: usize = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23],
    }
}

const THREADS: usize = 256;
const MOST_THREADS: usize = 512;
/// What every card lets a block have, less some for a tile's other parts.
const MOST_TILE_BYTES: usize = 40 << 10;

/// What is tuned apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Workload {
    pub task: &'static str,
    pub key_bytes: usize,
    /// Keys alone in one segment need none.
    pub has_origins: bool,
}

impl Workload {
    fn name(self) -> String {
        format!(
            "{} {}-byte keys{}",
            self.task,
            self.key_bytes,
            if self.has_origins { "" } else { " alone" }
        )
    }

    fn defaults(self) -> Knobs {
        let items = match self.key_bytes {
            ..=4 => 15,
            5..=8 if !self.has_origins => 17,
            5..=8 => 11,
            9..=16 => 7,
            17..=32 => 3,
            _ => 1,
        };
        Knobs {
            threads: THREADS.min(round_down(MOST_TILE_BYTES / (items * self.key_bytes))),
            items,
        }
    }

    /// What `load` makes of the tuned tile.
    pub fn prepare<T>(self, gpu: &Gpu, load: impl Fn(Tile) -> Result<T>) -> Result<T> {
        gpu.prepare_tuned((self, Self::name), self.defaults(), |Knobs { threads, items }| {
            let tile =
                Tile { threads, items, key_bytes: self.key_bytes, has_origins: self.has_origins };
            let fits = tile.bytes() <= gpu.card().shared_bytes_per_block;
            Error::unless_fits(fits, "a tile needs more shared memory than a block has")?;
            load(tile)
        })
    }
}

#[derive(Clone, Copy)]
pub struct Tile {
    pub threads: usize,
    items: usize,
    key_bytes: usize,
    has_origins: bool,
}

impl Tile {
    /// A line that leaves SMs idle waits only for its threads, so they get about half the items.
    pub fn for_one_line(self, card: &Card, length: usize) -> Self {
        let is_short = length < card.processors * self.length();
        Self { items: if is_short { self.items.div_ceil(2) | 1 } else { self.items }, ..self }
    }

    /// Twice the tile saves a merge.
    pub fn for_first_runs(self, card: &Card, length: usize) -> Self {
        let twice = Self { threads: 2 * self.threads, ..self };
        if length > self.length()
            && twice.threads <= MOST_THREADS
            && twice.bytes() <= card.shared_bytes_among(2)
        {
            twice
        } else {
            self
        }
    }

    pub fn length(self) -> usize {
        self.threads * self.items
    }

    /// At least `sizeof(Tile)`, which the kernel asserts.
    fn bytes(self) -> usize {
        self.length() * (self.key_bytes + 2 * usize::from(self.has_origins)) + 4 * self.threads + 32
    }

    pub fn grid(self, tiles: usize) -> Grid {
        Grid::at_least(tiles, self.threads).shared_bytes(self.bytes() as u32)
    }

    pub fn variant(
        self,
        comparison: Comparison,
        value_bytes: usize,
        word_bytes: usize,
    ) -> impl Variant + use<> {
        variant! {
            comparison, threads: self.threads, items: self.items, tile_bytes: self.bytes(),
            word_bytes: word_bytes.min(value_bytes.max(1)), words: value_bytes / word_bytes,
        }
    }
}
