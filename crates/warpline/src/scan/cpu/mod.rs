//! Scan on the CPU: picks a sweep for the job, and spreads it over threads.

mod chunks;
mod exact;
mod host;
mod rows;

use std::ops::Range;

use self::{chunks::Chunked, exact::Exact, host::HostJob};
use super::Job;
use crate::{
    Combine, Element, Widen,
    cpu::relay::{self, Tiles},
    op::Algebra,
    runs::Runs,
};

/// A worker has three tiles in L2 at a time: one to finish, one summed and one on its way.
const TILE_BYTES: usize = 64 << 10;
/// Waking a worker is worth it only for so many tiles.
const TILES_PER_WORKER: usize = 4;

#[inline]
pub(super) fn scan<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs>(job: &Job<'_, I, O, Op, R>) {
    let (init, length) = (job.init(), job.length);
    let total = if length == 0 {
        init
    } else if const { R::KEYED } {
        Some(run(&Chunked::<_, rows::Keyed>::new(job), length, None).value)
    } else if const { matches!(Op::ALGEBRA, Algebra::Exact) } {
        Some(run(&Exact(job), length, init))
    } else if const { matches!(Op::ALGEBRA, Algebra::Rounding) } {
        Some(run(&Chunked::<_, rows::Vector>::new(job), length, init))
    } else {
        Some(run(&Chunked::<_, rows::Scalar>::new(job), length, init))
    };
    if let Some((target, total)) = job.total.zip(total) {
        // SAFETY: it is one item of the host's memory, borrowed exclusively.
        unsafe { target.write(total) };
    }
}

/// One thread's work on a range of the job, which starts at a multiple of a power of two that is
/// no less than its length.
trait Sweep: Sync {
    type Node: Copy + Send + Sync;

    fn join(&self, left: Self::Node, right: Self::Node) -> Self::Node;

    /// The total of a whole tile.
    ///
    /// # Safety
    ///
    /// The range must lie within the job, and no thread may be scanning it.
    unsafe fn total(&self, range: Range<usize>) -> Self::Node;

    /// Writes the results of one item or more, and returns the prefix after them. That may be
    /// left out where the job ends and wants no total.
    ///
    /// # Safety
    ///
    /// The range must lie within the job, and no other thread may be using it.
    unsafe fn scan(&self, span: Span<Self::Node>) -> Self::Node;
}

struct Span<N> {
    range: Range<usize>,
    before: Option<N>,
    /// Known for a whole tile, whose last prefix is grouped by the levels above it.
    after: Option<N>,
    /// Item `i + ahead` is worth fetching while item `i` is written.
    ahead: usize,
}

/// Scans all `length` items, and returns the prefix after them.
#[inline]
fn run<S: Sweep>(sweep: &S, length: usize, mut before: Option<S::Node>) -> S::Node {
    let tiled = Tiled(sweep);
    let (tiles, mut done) = (length / Tiled::<S>::ITEMS, 0);
    // A small input must not start rayon's pool.
    if tiles >= 2 * TILES_PER_WORKER && rayon::current_num_threads() > 1 {
        let workers = rayon::current_num_threads().min(tiles / TILES_PER_WORKER);
        before = relay::run(&tiled, tiles, before, workers);
        done = tiles * Tiled::<S>::ITEMS;
    }
    match before {
        Some(total) if done == length => total,
        // SAFETY: the workers have returned, and did not touch the rest.
        _ => unsafe {
            sweep.scan(Span {
                range: done..length,
                before,
                after: None,
                ahead: Tiled::<S>::ITEMS / 8,
            })
        },
    }
}

struct Tiled<'a, S>(&'a S);

impl<S: Sweep> Tiled<'_, S> {
    const ITEMS: usize = 1 << (TILE_BYTES / size_of::<S::Node>()).ilog2();

    fn range(tile: usize) -> Range<usize> {
        tile * Self::ITEMS..(tile + 1) * Self::ITEMS
    }
}

impl<S: Sweep> Tiles for Tiled<'_, S> {
    type Node = S::Node;

    fn join(&self, left: S::Node, right: S::Node) -> S::Node {
        self.0.join(left, right)
    }

    fn total(&self, tile: usize) -> S::Node {
        // SAFETY: the relay gives each tile to one worker, which sums it before it finishes it.
        unsafe { self.0.total(Self::range(tile)) }
    }

    fn finish(&self, tile: usize, before: Option<S::Node>, after: S::Node, next: Option<usize>) {
        let ahead = next.map_or(0, |next| (next - tile) * Self::ITEMS);
        // SAFETY: as above.
        unsafe {
            self.0.scan(Span { range: Self::range(tile), before, after: Some(after), ahead })
        };
    }
}
