//! Chooses how the elementwise kernel lies on the operands. No choice here changes a result.

use super::update::{Role, lead};
use crate::{
    access::{Access, Length, Strided, VECTOR_BYTES},
    gpu::{Card, Grid, Variant, round_down, variant},
};

pub const MOST_OPERANDS: usize = 8;
/// Under a limit a block takes so many turns, so that few blocks start only to find nothing.
const LIMITED_TURNS: usize = 8;
/// Larger units are read item by item.
const MOST_UNIT_BYTES: usize = 64;
const LINE_BYTES: usize = 128;
/// Rows of at least this size are cut at lines, which costs them a few idle threads.
const LONG_ROW_BYTES: usize = 4096;
/// With fewer units for each of the card's threads, a thread takes one.
const WAVES_FOR_DEPTH: usize = 8;

crate::knobs! {
    pub struct Knobs for "elementwise" {
        threads: usize = [64, 128, 256, 512, 1024],
        /// What a thread reads before it uses any of it.
        bytes_in_flight: usize = [4, 8, 16, 32, 64, 128],
        /// How many threads an SM should hold, which limits their registers.
        resident_threads: usize = [1024, 1536, 2048],
    }
}

impl Knobs {
    pub const DEFAULT: Self = Self { threads: 256, bytes_in_flight: 16, resident_threads: 1024 };

    /// How many units a thread has in flight, and how many turns it takes at so many.
    pub fn share(
        self,
        card: &Card,
        units: usize,
        unit_bytes: usize,
        length: Length,
    ) -> (usize, usize) {
        let waves = units / (card.processors * self.threads);
        let depth = round_down(self.bytes_in_flight / unit_bytes.max(1)).min(8);
        let takes_turns = length.is_limited() && waves >= LIMITED_TURNS * WAVES_FOR_DEPTH;
        (
            if waves < WAVES_FOR_DEPTH { 1 } else { depth },
            if takes_turns { LIMITED_TURNS } else { 1 },
        )
    }
}

/// What is tuned apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Workload {
    /// Whether the lead is written in vectors.
    pub is_wide: bool,
    /// What is read for each place, apart from parameters.
    pub bytes_read: usize,
}

impl Workload {
    pub fn name(self) -> String {
        format!("{} bytes, {}", self.bytes_read, if self.is_wide { "adjacent" } else { "strided" })
    }

    pub fn of(operands: &[Strided], roles: &[Role], sizes: &[usize]) -> Self {
        let (size, lead) = (sizes[lead(roles)], operands[lead(roles)]);
        let streamed = (0..roles.len()).filter(|&k| roles[k].streams() && roles[k].reads());
        Self {
            is_wide: lead.inc == size as isize
                && VECTOR_BYTES.is_multiple_of(size)
                && lead.first.addr().is_multiple_of(size),
            bytes_read: streamed.map(|k| sizes[k]).sum(),
        }
    }
}

pub struct Shape {
    pub threads: usize,
    pub grid: Grid,
    /// Units start where the lead's address is a multiple of this.
    pub grain: usize,
    pub row_units: usize,
}

impl Shape {
    pub fn plan(
        card: &Card,
        (workload, knobs): (Workload, Knobs),
        (rows, length): (usize, Length),
        operands: &[Strided],
        roles: &[Role],
        sizes: &[usize],
    ) -> (impl Variant + use<>, Self) {
        let (size, lead) = (sizes[lead(roles)], operands[lead(roles)]);
        // The widest operand then has a vector to a thread, and no access has gaps.
        let widths = (0..roles.len()).filter(|&k| roles[k].streams()).map(|k| sizes[k]);
        let widest =
            widths.filter(|&size| VECTOR_BYTES.is_multiple_of(size)).fold(size, usize::max);
        let items = if workload.is_wide { VECTOR_BYTES / widest } else { 1 };
        let grain = match workload.is_wide {
            true if length.most * size >= LONG_ROW_BYTES => LINE_BYTES,
            true => items * size,
            false => 1,
        };
        let skew = [lead.first.addr() % grain, lead.stride as usize % grain];
        let most_skew = if skew[1] == 0 { skew[0] } else { grain - size };
        let row_units = (most_skew / size + length.most).div_ceil(items);
        let row_units = row_units.next_multiple_of(grain.div_ceil(items * size));

        let access = |k: usize| match operands[k].access(
            sizes[k],
            items,
            skew.map(|bytes| bytes / size * sizes[k]),
        ) {
            Access::Aligned | Access::Shifted if items * sizes[k] > MOST_UNIT_BYTES => {
                Access::Itemwise
            }
            Access::Shifted if roles[k].writes() => Access::Itemwise,
            access => access,
        };
        let (threads, units) = (knobs.threads, rows * row_units);
        let blocks_per_sm = knobs.resident_threads / threads;
        let (depth, turns) = knobs.share(card, units, items * workload.bytes_read.max(1), length);
        let blocks = units.div_ceil(threads * depth * turns);
        let (mut accesses, mut on_host) =
            ([Access::Repeated; MOST_OPERANDS], [false; MOST_OPERANDS]);
        for (k, operand) in operands.iter().enumerate() {
            (accesses[k], on_host[k]) = (access(k), operand.is_host_value());
        }
        let has_rows = rows > 1;
        // A short launch waits for every instruction that it fetches, and most are for partial units.
        let is_whole = depth == 1
            && !has_rows
            && !length.is_limited()
            && most_skew == 0
            && length.most.is_multiple_of(items);
        let variant = variant! { items, depth, threads, blocks_per_sm, turns, has_rows, is_whole, accesses, on_host };
        (variant, Self { threads, grid: Grid::at_least(blocks, threads), grain, row_units })
    }
}
