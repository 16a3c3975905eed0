//! A few columns leave most lanes idle. So neighbouring pieces of them are folded side by side, as if
//! they were lines of their own, and are summed to find the prefixes that they start from.

use std::ops::Range;

use super::{
    counter::Counter,
    kernels::{Block, GROUP, Kernels},
    room::Buffers,
    strip::{Strip, WINDOW_BYTES},
};
use crate::{access::Lines, engines::scan::job::Job, gpu::round_down};

/// The places of a piece.
const PIECE: usize = 64;
const FEWEST_PIECES: usize = 4;
/// Of the columns' items at one place. More fill enough lanes.
const MOST_BYTES: usize = 32;

/// How many pieces go side by side, if any do.
pub fn pieces(kernels: &Kernels, lines: Lines) -> Option<usize> {
    let bytes = lines.inner * kernels.widest();
    let pieces = round_down(WINDOW_BYTES / (PIECE * bytes)).max(FEWEST_PIECES);
    (bytes <= MOST_BYTES && lines.length >= 2 * pieces * PIECE).then_some(pieces)
}

/// The bytes of a window, and those of the vectors that it needs besides the columns' own.
pub fn room(kernels: &Kernels, lines: Lines) -> Option<[usize; 2]> {
    let lanes = (pieces(kernels, lines)? + 1) * lines.inner + kernels.lanes;
    let vectors = Counter::vectors(PIECE / GROUP) + 1;
    Some([PIECE * lanes * kernels.widest(), vectors * lanes * kernels.value_bytes])
}

impl Strip<'_> {
    /// The places of one window, if the strip is folded.
    pub(super) fn folded_places(&self) -> Option<usize> {
        pieces(self.kernels, self.lines).filter(|_| !self.transposes).map(|count| count * PIECE)
    }

    /// Pushes one window. If it `scans` the counter must have a prefix, and it may be given the `last`.
    ///
    /// # Safety
    ///
    /// As for the strip's other methods. The buffers' vectors must lie apart from the counter's.
    pub(super) unsafe fn push_folded(
        &self,
        (buffers, counter): (Buffers, &mut Counter),
        places: Range<usize>,
        scans: bool,
        last: Option<*mut u8>,
    ) {
        let (&Self { kernels, job, lines: Lines { inner, .. }, .. }, count) =
            (self, places.len() / PIECE);
        let bindings = job.bindings.skip(self.own.start);
        let job = &Job { bindings, ..job.part(self.window(places).first, 0, false) };
        let lines = Lines { outer: count, length: PIECE, inner };
        let folded = Strip { job, lines, own: 0..count * inner, transposes: true, ..*self };
        let (bytes, vector_bytes) = (inner * kernels.value_bytes, folded.vector_bytes());
        // The prefixes at the pieces' ends, in the order of memory.
        let end = |at: usize| buffers.vectors.wrapping_add(at * bytes);
        let vectors = end(1).wrapping_add(vector_bytes);
        let (before, after) = if job.reverse { (1, 0) } else { (0, 1) };

        // SAFETY: the caller vouches for the places, and each vector is written before it is read.
        unsafe {
            let mut prefetch = folded.prefetcher(folded.next_window(0..PIECE, self.job.reverse));
            let mut own = Counter::new(vectors, vector_bytes, false);
            let block = Block { period: inner, ..folded.block(buffers, 0..PIECE) };
            (kernels.sum)(&mut own, &block, &mut prefetch);
            end(0).write_bytes(0, bytes + vector_bytes);
            end(after).copy_from_nonoverlapping(own.node((PIECE / GROUP).ilog2()), count * bytes);
            end(before * count).copy_from_nonoverlapping(counter.after(counter.count), bytes);
            for at in 0..count {
                let at = if job.reverse { count - 1 - at } else { at };
                counter.push(kernels, PIECE / GROUP, end(at + after), bytes);
            }
            if !scans {
                return;
            }
            if let Some(last) = last {
                end(after * count).copy_from_nonoverlapping(last, bytes);
                counter.after(counter.count).copy_from_nonoverlapping(last, bytes);
            }
            own = Counter::new(vectors, vector_bytes, true);
            own.start().copy_from_nonoverlapping(end(before), vector_bytes);
            (kernels.scan)(&mut own, &Block { last: Some(end(after)), ..block }, &mut prefetch);
            folded.store(buffers, 0..PIECE);
        }
    }
}
