//! The reducing engine on the CPU.
//!
//! A chunk is reduced one level of the tree at a time. Each level is a plain loop over pairs of
//! neighbours, which the compiler widens for any operator on numbers.

use std::{array, marker::PhantomData, mem::MaybeUninit, ops::Range, ptr, slice};

use super::{job::Job, reduction::Reduction};
use crate::{
    Result,
    access::{Lines, Segments, Strided, TILE_BYTES, TileReader},
    cpu::{
        TASK_BYTES, for_each_mut, lanes::with_avx2, memory::streams_need_prefetches, parallel_for,
        tree::extend,
    },
    types::{Host, Parameters, Value},
};

/// The nodes of all of a chunk's levels stay in L1.
const CHUNK_BYTES: usize = 8 << 10;

/// Below this count, the loops over levels cost more than their work. Wider nodes are not worth the code.
const SHORT: usize = 64;
const SHORT_NODE_BYTES: usize = 8;

#[repr(align(256))]
struct Levels([MaybeUninit<u8>; CHUNK_BYTES]);

pub fn reduce<R: Reduction<N>, const N: usize>(job: &Job) {
    let sweep = Sweep::<R, N>(job, PhantomData);
    parallel_for(job.rows.most, job.length.most * N * size_of::<R::Item>(), &|rows| {
        sweep.rows(rows)
    });
}

pub fn reduce_runs<R: Reduction<1>>(
    job: &Job,
    lines: Lines,
    segments: &Segments<'_>,
    tree: Tree,
) -> Result<()> {
    segments.for_each_part((lines.outer, size_of::<R::Item>()), &|| Ok(()), &|(), line, runs| {
        let (input, output) =
            (job.inputs[0].skip(line * lines.length), job.output.skip(line * segments.runs()));
        let (init, bindings) = (job.init.skip(line), job.bindings.skip(line));
        let job = Job { inputs: [input; 2], output, init, bindings, ..*job };
        segments.for_each_batch(runs, Sweep::<R, 1>::CHUNK, &mut |first, bounds| {
            Sweep::<R, 1>(&job, PhantomData).runs(first, bounds, tree);
        });
    })
}

/// Where the tree order of a run counts its places from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tree {
    OfRun,
    /// As in a scan by key. The initial value joins the first item, and ever larger blocks follow while they fit.
    OfLine,
}

impl Tree {
    /// How many of the items that are left of a run to take next, as a block or as the start of a tree of their own.
    #[inline(always)]
    fn next(self, Range { start, end }: Range<usize>, is_first: bool) -> usize {
        match self {
            Self::OfRun => end - start,
            Self::OfLine if is_first => (end - start).min(1),
            Self::OfLine => (end - start).min(start & start.wrapping_neg()),
        }
    }
}

struct Sweep<'a, R, const N: usize>(&'a Job, PhantomData<R>);

/// Where a chunk's items are, with the index of its first and its row's parameters.
type Chunk<R, const N: usize> =
    ([*const <R as Reduction<N>>::Item; N], usize, Parameters<Host, <R as Reduction<N>>::List>);

impl<R: Reduction<N>, const N: usize> Sweep<'_, R, N> {
    const CHUNK: usize = {
        let (nodes, items) =
            (CHUNK_BYTES / size_of::<R::Node>(), TILE_BYTES / N / size_of::<R::Item>());
        1 << if nodes < items { nodes } else { items }.ilog2()
    };

    fn rows(&self, rows: Range<usize>) {
        let length = self.0.length.most;
        if length < Self::CHUNK {
            // SAFETY: the job is on the CPU, and no other thread has the rows.
            return unsafe { self.0.output.fill(rows, |rows, to| self.short_rows(rows, to)) };
        }
        rows.for_each(|row| self.long_run(row, 0..length, row, Tree::OfRun));
    }

    /// Writes the total of some of a row's items, which are at least a chunk, to an index of the output.
    fn long_run(&self, row: usize, run: Range<usize>, index: usize, tree: Tree) {
        // SAFETY: the job is on the CPU, and the result is this thread's.
        let mut prefix = unsafe { self.0.start_of::<R, N>(row, index) };
        let Range { mut start, end } = run;
        loop {
            let size = tree.next(start..end, start == run.start);
            if size >= Self::CHUNK {
                prefix = Some(self.extend(prefix, self.block(row, start, 1 << size.ilog2())));
                start += 1 << size.ilog2();
            } else if start + size < end {
                prefix = self.fold_rows::<false>(
                    prefix,
                    row..row + 1,
                    &[start, start + size],
                    ptr::null_mut(),
                    tree,
                );
                start += size;
            } else {
                break;
            }
        }
        let mut result = MaybeUninit::uninit();
        self.fold_rows::<false>(prefix, row..row + 1, &[start, end], result.as_mut_ptr(), tree);
        // SAFETY: that wrote the result, and no other thread has the index.
        unsafe { self.0.output.store(index, slice::from_mut(result.assume_init_mut())) };
    }

    /// Writes the totals of a batch of row 0's runs, from an index of the output on.
    fn runs(&self, first: usize, bounds: &[usize], tree: Tree) {
        let (start, end) = (bounds[0], bounds[bounds.len() - 1]);
        if end - start >= Self::CHUNK {
            return self.long_run(0, start..end, first, tree);
        }
        self.0.inputs[0].prefetch_after::<R::Item>(0, start..end);
        // SAFETY: the job is on the CPU, the batch is less than a tile, and no other thread has its results.
        unsafe {
            TileReader::<R::Item>::with_tile(self.0.inputs[0], start..end, |items| {
                let job =
                    Job { inputs: [Strided::dense(items.wrapping_sub(start), end); 2], ..*self.0 };
                self.0.output.fill(first..first + bounds.len() - 1, |runs, to| {
                    let bounds = &bounds[runs.start - first..=runs.end - first];
                    Sweep::<R, N>(&job, PhantomData).fold_rows::<true>(
                        None,
                        0..1,
                        bounds,
                        to,
                        tree,
                    );
                });
            });
        }
    }

    /// A lazy input is read many rows at a time, since each read has a cost.
    fn short_rows(&self, rows: Range<usize>, to: *mut R::Output) {
        let (input, length) = (self.0.inputs[0], self.0.length.most);
        if !input.is_lazy() {
            return self.stored_rows(rows, to);
        }
        let together = Self::CHUNK / length.max(1);
        TileReader::<R::Item>::with([input], |[mut reader]| {
            for first in rows.clone().step_by(together) {
                let count = together.min(rows.end - first);
                // SAFETY: a lazy input's rows are dense.
                let mut items = Strided::dense(
                    unsafe { reader.read(first, 0..count * length) },
                    count * length,
                );
                items.stride = items.inc * length as isize;
                let (init, bindings) = (self.0.init.skip(first), self.0.bindings.skip(first));
                let job = Job { inputs: [items; 2], init, bindings, ..*self.0 };
                let to = to.wrapping_add(first - rows.start);
                Sweep::<R, N>(&job, PhantomData).stored_rows(0..count, to);
            }
        });
    }

    fn stored_rows(&self, rows: Range<usize>, to: *mut R::Output) {
        self.fold_rows::<false>(None, rows, &[0, self.0.length.most], to, Tree::OfRun);
    }

    /// The total of a power of two of chunks.
    fn block(&self, row: usize, start: usize, size: usize) -> R::Node {
        if size == Self::CHUNK {
            let total = self.fold_rows::<false>(
                None,
                row..row + 1,
                &[start, start + size],
                ptr::null_mut(),
                Tree::OfRun,
            );
            return total.expect("a chunk is not empty");
        }
        let half = |k: usize| self.block(row, start + k * size / 2, size / 2);
        if size * N * size_of::<R::Item>() <= TASK_BYTES {
            return self.join(half(0), half(1));
        }
        let mut halves = [(0, None), (1, None)];
        for_each_mut(&mut halves, &|(k, total)| *total = Some(half(*k)));
        let [left, right] = halves.map(|(_, total)| total.expect("both were summed"));
        self.join(left, right)
    }

    /// Extends a prefix by the same chunk of each row, or if they are `RUNS` by each chunk of one row, and returns the last result.
    /// If that ends them, it writes their `results`, and without a prefix starts from their initial values.
    /// Only runs have a `tree`. All items are read here, so that the loops have few copies.
    #[inline(never)]
    fn fold_rows<const RUNS: bool>(
        &self,
        prefix: Option<R::Node>,
        rows: Range<usize>,
        bounds: &[usize],
        results: *mut R::Output,
        tree: Tree,
    ) -> Option<R::Node> {
        let (job, mut total) = (self.0, None);
        TileReader::with::<N, _>(array::from_fn(|k| job.inputs[k]), |mut readers| {
            with_avx2!({
                let (first, init) = (
                    bounds[0]..bounds[1],
                    (prefix.is_none() && !results.is_null() && job.init.is_present())
                        .then_some(job.init),
                );
                for k in 0..if RUNS { bounds.len() - 1 } else { rows.len() } {
                    let (row, items) = if RUNS {
                        (rows.start, bounds[k]..bounds[k + 1])
                    } else {
                        (rows.start + k, first.clone())
                    };
                    // SAFETY: the job is on the CPU and has the row, which no other thread has.
                    unsafe {
                        let mut starts = [ptr::null(); N];
                        for (start, reader) in starts.iter_mut().zip(&mut readers) {
                            *start = reader.read(row, items.clone());
                        }
                        if !RUNS && items.len() >= SHORT && streams_need_prefetches() {
                            job.inputs[..N]
                                .iter()
                                .for_each(|it| it.prefetch_after::<R::Item>(row, items.clone()));
                        }
                        let chunk = (starts, items.start, job.bindings.skip(row).read::<R::List>());
                        let prefix = match RUNS && job.accumulates {
                            true => R::reopen(*results.add(k)),
                            false => init.map_or(prefix, |init| init.skip(row).read()),
                        };
                        let ((mut starts, mut start, given), mut left) = (chunk, items.len());
                        total = prefix;
                        loop {
                            let count = if RUNS {
                                tree.next(start..items.end, start == items.start)
                            } else {
                                left
                            };
                            // With a constant count, the levels unroll and need no checks: twice as fast.
                            total = match !RUNS && count == Self::CHUNK {
                                true => self.fold(total, (starts, start, given), Self::CHUNK),
                                false => self.fold(total, (starts, start, given), count),
                            };
                            (start, left) = (start + count, left - count);
                            if left == 0 {
                                break;
                            }
                            starts[0] = starts[0].add(count);
                        }
                        if !results.is_null() {
                            let total = total.expect("the row or `init` has a node");
                            let result = R::finish::<Host>(Value::constant(total)).get();
                            results.add(k).write(result);
                        }
                    }
                }
            });
        });
        total
    }

    /// The prefix after the first `count` items of a chunk, which must have them.
    #[inline(always)]
    unsafe fn fold(
        &self,
        mut prefix: Option<R::Node>,
        chunk: Chunk<R, N>,
        count: usize,
    ) -> Option<R::Node> {
        // SAFETY: `choose` asks only for places below the count, and returns one.
        unsafe {
            if let Some(at) = R::choose(
                count,
                #[inline(always)]
                |at| Self::items(chunk, at),
            ) {
                return Some(self.extend(prefix, Self::leaf(chunk, at)));
            }
        }
        if const { size_of::<R::Node>() <= SHORT_NODE_BYTES } && count < SHORT {
            // SAFETY: the contract is the same.
            return unsafe { self.fold_short(prefix, chunk, count) };
        }
        if const { R::IS_EXACT } {
            // SAFETY: the contract is the same, and the count is not short.
            return Some(self.extend(prefix, unsafe { self.fold_in_lanes(chunk, count) }));
        }
        let mut levels = Levels([MaybeUninit::uninit(); _]);
        let (mut level, mut nodes) = (levels.0.as_mut_ptr().cast::<R::Node>(), count / 2);
        // SAFETY: the levels lie back to back, and have fewer than `count` nodes in all. Each is
        // written before it is read.
        unsafe {
            for at in 0..nodes {
                level.add(at).write(self.two(chunk, 2 * at));
            }
            while nodes > 1 {
                let next = level.add(nodes);
                for at in 0..nodes / 2 {
                    next.add(at)
                        .write(self.join(level.add(2 * at).read(), level.add(2 * at + 1).read()));
                }
                (level, nodes) = (next, nodes / 2);
            }
            // The node that a level left without a partner is one of the prefix's blocks.
            let mut end = level.add(nodes);
            for height in (1..usize::BITS - count.leading_zeros()).rev() {
                if count >> height & 1 == 1 {
                    prefix = Some(self.extend(prefix, end.sub(1).read()));
                }
                end = end.sub(count >> height);
            }
        }
        if count % 2 == 1 {
            // SAFETY: the chunk has the item.
            prefix = Some(self.extend(prefix, unsafe { Self::leaf(chunk, count - 1) }));
        }
        prefix
    }

    /// The total of `SHORT` or more in any order, for which each of so many lanes keeps its own.
    #[inline(always)]
    unsafe fn fold_in_lanes(&self, chunk: Chunk<R, N>, count: usize) -> R::Node {
        const LANES: usize = SHORT / 2;
        // SAFETY: every place is below the count.
        unsafe {
            let mut lanes = [Self::leaf(chunk, 0); LANES];
            for (k, lane) in lanes.iter_mut().enumerate() {
                *lane = Self::leaf(chunk, k);
            }
            for group in 1..count / LANES {
                for (k, lane) in lanes.iter_mut().enumerate() {
                    *lane = self.join(*lane, Self::leaf(chunk, group * LANES + k));
                }
            }
            for half in [16, 8, 4, 2, 1] {
                for k in 0..half {
                    lanes[k] = self.join(lanes[k], lanes[k + half]);
                }
            }
            for at in count / LANES * LANES..count {
                lanes[0] = self.join(lanes[0], Self::leaf(chunk, at));
            }
            lanes[0]
        }
    }

    /// The prefix after fewer than `SHORT`, in registers. Each bit of the count is a block.
    #[inline(always)]
    unsafe fn fold_short(
        &self,
        mut prefix: Option<R::Node>,
        chunk: Chunk<R, N>,
        count: usize,
    ) -> Option<R::Node> {
        // SAFETY: every block lies within the count.
        unsafe {
            let (mut at, mut eights) = (count & !7, [MaybeUninit::<R::Node>::uninit(); SHORT / 8]);
            if count >= 8 {
                for (k, eight) in eights.iter_mut().enumerate().take(count / 8) {
                    eight.write(self.join(self.four(chunk, 8 * k), self.four(chunk, 8 * k + 4)));
                }
                let eight = |at: usize| eights.get_unchecked(at / 8).assume_init();
                if count & 32 != 0 {
                    let halves = [self.join(eight(0), eight(8)), self.join(eight(16), eight(24))];
                    prefix = Some(self.extend(prefix, self.join(halves[0], halves[1])));
                }
                if count & 16 != 0 {
                    prefix = Some(
                        self.extend(prefix, self.join(eight(count & 32), eight((count & 32) + 8))),
                    );
                }
                if count & 8 != 0 {
                    prefix = Some(self.extend(prefix, eight(count & 48)));
                }
            }
            if count & 4 != 0 {
                (prefix, at) = (Some(self.extend(prefix, self.four(chunk, at))), at + 4);
            }
            if count & 2 != 0 {
                (prefix, at) = (Some(self.extend(prefix, self.two(chunk, at))), at + 2);
            }
            if count & 1 != 0 {
                prefix = Some(self.extend(prefix, Self::leaf(chunk, at)));
            }
        }
        prefix
    }

    #[inline(always)]
    unsafe fn four(&self, chunk: Chunk<R, N>, at: usize) -> R::Node {
        // SAFETY: the caller vouches for the items.
        unsafe { self.join(self.two(chunk, at), self.two(chunk, at + 2)) }
    }

    #[inline(always)]
    unsafe fn two(&self, chunk: Chunk<R, N>, at: usize) -> R::Node {
        // SAFETY: the caller vouches for the items.
        unsafe { self.join(Self::leaf(chunk, at), Self::leaf(chunk, at + 1)) }
    }

    #[inline(always)]
    unsafe fn leaf(chunk @ (_, start, given): Chunk<R, N>, at: usize) -> R::Node {
        // SAFETY: the caller vouches for the item.
        R::leaf(unsafe { Self::items(chunk, at) }, Value::constant((start + at) as u64), given)
            .get()
    }

    #[inline(always)]
    unsafe fn items((starts, ..): Chunk<R, N>, at: usize) -> [Value<Host, R::Item>; N] {
        let mut items = [Value::<Host, R::Item>::zeroed(); N];
        for k in 0..N {
            // SAFETY: the caller vouches for the item.
            items[k] = Value::constant(unsafe { starts[k].add(at).read() });
        }
        items
    }

    #[inline(always)]
    fn join(&self, left: R::Node, right: R::Node) -> R::Node {
        R::join::<Host>(Value::constant(left), Value::constant(right)).get()
    }

    #[inline(always)]
    fn extend(&self, prefix: Option<R::Node>, node: R::Node) -> R::Node {
        extend(
            prefix,
            node,
            #[inline(always)]
            |left, right| self.join(left, right),
        )
    }
}
