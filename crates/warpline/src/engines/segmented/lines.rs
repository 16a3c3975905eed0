//! How a thread of any of the kernels reads its lines, as `lines.cuh` explains.

use crate::{
    access::{Access, Fusion, Lines, VECTOR_BYTES},
    engines::{scan::Job, single_pass::Sizes},
    gpu::{Card, Variant, round_down, variant},
};

/// Of a thread's values at one place.
const UNIT_BYTES: usize = 32;
const MOST_ITEMS: usize = 16;

/// A row of a few slots is taken as a column is.
pub fn are_rows(card: &Card, lines: Lines) -> bool {
    lines.inner == 1 && (lines.count() == 1 || lines.length >= MOST_ITEMS * card.warp_size)
}

#[derive(Clone, Copy)]
pub struct Slots {
    pub columns: usize,
    /// The places of a slot.
    pub items: usize,
    /// The size of a value of each of the columns, and what is loaded for it.
    pub node: usize,
    pub loaded: usize,
    is_adjacent: bool,
    access: Access,
}

impl Slots {
    /// A slot has up to `bytes` of the input, and no more items than are `fitting` for the runs.
    pub fn new(sizes: Sizes, (job, lines): (&Job, Lines), fitting: usize, bytes: usize) -> Self {
        let suiting = job.input.unit_items(sizes.input).min(job.output.unit_items(sizes.output));
        let columns =
            1 << (suiting | round_down(UNIT_BYTES / sizes.value) | lines.inner).trailing_zeros();
        let (node, loaded) =
            (columns * sizes.value, columns * sizes.input.max(job.streams().loaded_bytes()));
        let items = round_down(fitting.min(MOST_ITEMS).min(bytes / loaded.max(node / 2)));
        let access = match (items * sizes.input).is_multiple_of(VECTOR_BYTES) {
            true => Access::Shifted,
            false => Access::Itemwise,
        };
        Self { columns, items, node, loaded, is_adjacent: false, access }
    }

    pub fn along_rows(self, job: &Job) -> Self {
        Self { is_adjacent: !job.reverse && self.items > 1, ..self }
    }

    pub fn variant(self) -> impl Variant {
        let Self { columns, items, is_adjacent, access, .. } = self;
        variant! { columns, items, is_adjacent, access }
    }

    pub fn fusion(self, job: &Job) -> Fusion {
        match self.is_adjacent {
            true => Fusion::new(job.streams(), self.items, 1),
            false => Fusion::new(job.streams(), self.columns, 0),
        }
    }
}
