//! The sweep in the tree order: a chunk of 16 rows at a time, as a GPU's warp would do it.

use std::{
    marker::PhantomData,
    mem::{self, MaybeUninit},
    ops::Range,
    ptr,
};

use super::{HostJob, Span, Sweep, host::Cursor};
use crate::cpu::{
    memory,
    tree::{self, Counter, MAX_NODES},
};

pub(super) const ROWS: usize = MAX_NODES;

/// How rows are summed and scanned. The unsafe methods need a whole chunk at the cursor.
pub(super) trait Rows<J: HostJob> {
    type Node: Copy + Send + Sync;
    /// A power of two up to `MAX_NODES`.
    const WIDTH: usize;

    unsafe fn leaf(&self, chunk: &Cursor<J>, at: usize) -> Self::Node;

    unsafe fn totals(&self, chunk: &Cursor<J>) -> [Self::Node; ROWS];

    /// Writes the results of the row that starts `at`, given its total and the prefixes at its ends.
    unsafe fn scan(
        &self,
        chunk: &Cursor<J>,
        at: usize,
        total: Self::Node,
        before: Option<Self::Node>,
        after: Self::Node,
    );
}

/// A family of `Rows`, of which it picks one for the processor.
pub(super) trait Form<J: HostJob> {
    type Node: Copy + Send + Sync;

    fn join(job: &J, left: Self::Node, right: Self::Node) -> Self::Node;

    /// Whether joining anything on its left leaves the node's value as it is.
    fn stands_alone(_node: Self::Node) -> bool {
        false
    }

    fn run(job: &J, task: impl Task<J, Self::Node>) -> Self::Node;
}

/// Work that needs a form's rows. Whoever makes one vouches for its range.
pub(super) trait Task<J: HostJob, N> {
    fn run(self, rows: &impl Rows<J, Node = N>) -> N;
}

pub(super) struct Chunked<'a, J, F>(&'a J, PhantomData<fn() -> F>);

impl<'a, J, F> Chunked<'a, J, F> {
    pub fn new(job: &'a J) -> Self {
        Self(job, PhantomData)
    }
}

impl<J: HostJob, F: Form<J>> Sweep for Chunked<'_, J, F> {
    type Node = F::Node;

    #[inline(always)]
    fn join(&self, left: F::Node, right: F::Node) -> F::Node {
        F::join(self.0, left, right)
    }

    unsafe fn total(&self, range: Range<usize>) -> F::Node {
        F::run(self.0, Total(self, range))
    }

    unsafe fn scan(&self, span: Span<F::Node>) -> F::Node {
        F::run(self.0, Prefixes(self, span))
    }
}

struct Total<'a, J, F>(&'a Chunked<'a, J, F>, Range<usize>);

impl<J: HostJob, F: Form<J>> Task<J, F::Node> for Total<'_, J, F> {
    /// By key, only the last run counts, so ever larger nodes are summed from the end until one
    /// holds its start.
    #[inline(always)]
    fn run(self, rows: &impl Rows<J, Node = F::Node>) -> F::Node {
        let Self(sweep, range) = self;
        let (chunk, join) = (chunk_items(rows), |left, right| sweep.join(left, right));
        let (mut piece, mut later) =
            (if J::KEYED { range.end - chunk } else { range.start }..range.end, None);
        loop {
            let mut counter = Counter::new(None);
            for start in piece.clone().step_by(chunk) {
                // SAFETY: a tile is a whole number of chunks.
                counter.push(
                    tree::up(&mut unsafe { rows.totals(&sweep.0.cursor(start)) }, join),
                    join,
                );
            }
            let total = counter.end().expect("a piece is not empty");
            let total = later.map_or(total, |later| join(total, later));
            if piece.start == range.start || F::stands_alone(total) {
                return total;
            }
            (piece, later) = (2 * piece.start - range.end..piece.start, Some(total));
        }
    }
}

struct Prefixes<'a, J: HostJob, F: Form<J>>(&'a Chunked<'a, J, F>, Span<F::Node>);

impl<J: HostJob, F: Form<J>> Task<J, F::Node> for Prefixes<'_, J, F> {
    #[inline(always)]
    fn run(self, rows: &impl Rows<J, Node = F::Node>) -> F::Node {
        let Self(sweep, Span { range, before, after, ahead }) = self;
        let (job, chunk, join) =
            (sweep.0, chunk_items(rows), |left, right| sweep.join(left, right));
        let (width, mut counter, mut padded) = (chunk / ROWS, Counter::new(before), Padded::new());
        let mut start = range.start;
        loop {
            let (count, real) = (chunk.min(range.end - start), job.cursor(start));
            // SAFETY: the items are within the range, and the copy makes a whole chunk of them.
            let cursor = if count < chunk {
                unsafe { padded.copy_in(&real, count, chunk) }
            } else {
                job.cursor(start)
            };
            start += count;

            // SAFETY: the cursor has a whole chunk.
            let totals = unsafe { rows.totals(&cursor) };
            let (mut ends, before) = (totals, counter.end());
            let end = counter.push(tree::up(&mut ends, join), join);
            let end = after.filter(|_| start == range.end).unwrap_or(end);
            tree::down(&mut ends, before, end, join);
            let mut row_start = before;
            for row in 0..count.div_ceil(width) {
                cursor.prefetch(row * width + ahead, width);
                // SAFETY: as above.
                unsafe { rows.scan(&cursor, row * width, totals[row], row_start, ends[row]) };
                row_start = Some(ends[row]);
            }
            if start < range.end {
                continue;
            }

            if real.streams {
                memory::end_streaming();
            }
            if count == chunk {
                return end;
            }
            // SAFETY: the copy has the results of the range's last items, and still their inputs.
            unsafe {
                ptr::copy_nonoverlapping(cursor.output, real.output, count);
                let mut counter = Counter::new(before);
                let wanted = if job.wants_total() { count } else { 0 };
                return (0..wanted).fold(end, |_, at| counter.push(rows.leaf(&cursor, at), join));
            }
        }
    }
}

#[inline(always)]
fn chunk_items<J: HostJob, R: Rows<J>>(_: &R) -> usize {
    ROWS * R::WIDTH
}

/// A copy of the job's ragged end, filled up to a whole chunk. No prefix depends on later items, so
/// what the operator makes of the filling is never seen.
#[repr(C, align(64))]
struct Padded<J: HostJob> {
    input: MaybeUninit<[J::Input; ROWS * MAX_NODES]>,
    output: MaybeUninit<[J::Output; ROWS * MAX_NODES]>,
    keys: MaybeUninit<[J::Key; 1 + ROWS * MAX_NODES]>,
}

impl<J: HostJob> Padded<J> {
    #[inline(always)]
    fn new() -> Self {
        // SAFETY: no field needs to be initialised.
        unsafe { MaybeUninit::uninit().assume_init() }
    }

    /// # Safety
    ///
    /// The cursor must have `count` items.
    #[inline(always)]
    unsafe fn copy_in(&mut self, from: &Cursor<J>, count: usize, chunk: usize) -> Cursor<J> {
        let input: *mut J::Input = self.input.as_mut_ptr().cast();
        let keys = self.keys.as_mut_ptr().cast::<J::Key>().wrapping_add(1);
        // SAFETY: the arrays hold the largest chunk, and all zeros is a valid element.
        unsafe {
            input.copy_from_nonoverlapping(from.input, count);
            input.add(count).write_bytes(0, chunk - count);
            if J::KEYED {
                keys.sub(1).write(if from.is_first {
                    mem::zeroed()
                } else {
                    from.keys.sub(1).read()
                });
                keys.copy_from_nonoverlapping(from.keys, count);
                keys.add(count).write_bytes(0, chunk - count);
            }
        }
        Cursor { input, keys, output: self.output.as_mut_ptr().cast(), streams: false, ..*from }
    }
}
