//! Columns on the CPU: a binary counter whose nodes have a value for each column of a strip.
//!
//! Where the strips are too few for the threads, they are cut into pieces, whose totals come first.

use std::{hint::black_box, marker::PhantomData, ops::Range};

use crate::{
    Result,
    access::{Bindings, Lines, Segments, Strided, TILE_BYTES, TileReader, Window},
    cpu::{
        Shared, TASK_BYTES, lanes::with_avx2, memory::streams_need_prefetches, parallel_for_with,
        threads, transpose::transpose, try_with_capacity,
    },
    engines::reduce::{job::Job, reduction::Reduction},
    gpu::round_down,
    types::{Host, Value},
};

/// Of a strip's nodes or items at one place, so that the lower levels stay in L1.
const STRIP_BYTES: usize = 4096;
/// Of a choice, whose node has a rank and an index.
const MOST_COLUMNS: usize = STRIP_BYTES / 12;
/// The nodes of the lowest two levels are never stored.
const GROUP: usize = 4;
/// One thread takes what is left after a strip's last piece, so pieces are small.
const PIECES_PER_THREAD: usize = 16;
/// The longest rows that are faster as columns: to fold, and to choose from.
const LONGEST_ROWS: [usize; 2] = [15, 64];
const FEWEST_ROWS: usize = 64;

pub fn reduce<R: Reduction<1>>(job: &Job, lines: Lines) -> Result<()> {
    let (widest, width) = (Strip::<R>::WIDEST, Strip::<R>::width(lines));
    let (strips, least) =
        (lines.outer * lines.inner.div_ceil(width), TASK_BYTES / (width * widest));
    let is_cut = lines.length > 2 * least && strips < PIECES_PER_THREAD * threads::count();
    let piece = match is_cut {
        true => (lines.length * strips / (PIECES_PER_THREAD * threads::count())).max(least),
        false => lines.length + 1,
    };
    let piece = piece.next_power_of_two();
    let (pieces, count) = (lines.length / piece, lines.count());
    let mut room = try_with_capacity::<R::Node>(pieces * count)?;
    let totals = Shared::new(room.as_mut_ptr());

    let for_strips =
        |pieces: usize, places: usize, work: &(dyn Fn(&mut Strip<'_, R>, usize) + Sync)| {
            let make = || Strip::<R>::make_levels(lines);
            parallel_for_with(pieces * strips, places * width * widest, &make, &|levels, tasks| {
                for task in tasks {
                    work(&mut Strip::new(job, lines, task % strips, levels), task / strips);
                }
            })
        };
    // SAFETY: each task has its own levels and its own totals, which are all written before the second step.
    unsafe {
        for_strips(pieces, piece, &|strip, at| {
            strip.push_items(at * piece..(at + 1) * piece);
            let to = totals.at(at * count + strip.columns.start);
            to.copy_from_nonoverlapping(strip.level(piece.ilog2()), strip.columns.len());
        })?;
        for_strips(1, pieces + lines.length % piece + 1, &|strip, _| {
            for at in 0..pieces {
                let from = totals.at(at * count + strip.columns.start);
                strip.push(piece, |k| *from.add(k));
            }
            strip.push_items(pieces * piece..lines.length);
            strip.write_results(strip.columns.start);
        })
    }
}

/// Whether rows are so short that they are best transposed into columns.
pub fn takes_rows<R: Reduction<1>>(job: &Job) -> bool {
    let longest = LONGEST_ROWS[usize::from(R::CHOOSES)];
    (1..=longest).contains(&job.length.most) && job.rows.most >= FEWEST_ROWS
}

/// The job's input is dense rows.
pub fn reduce_rows<R: Reduction<1>>(job: &Job) -> Result<()> {
    let (rows, length, bytes) = (job.rows.most, job.length.most, size_of::<R::Item>());
    let width = (GROUP * STRIP_BYTES / (length * bytes)).min(Strip::<R>::width(Lines {
        outer: 1,
        length,
        inner: rows,
    }));
    let lines = |inner| Lines { outer: 1, length, inner };
    let make = || {
        Ok((Strip::<R>::make_levels(lines(width))?, try_with_capacity::<R::Item>(width * length)?))
    };
    parallel_for_with(
        rows.div_ceil(width),
        width * length * bytes,
        &make,
        &|(levels, room), strips| {
            TileReader::<R::Item>::with([job.inputs[0]], |[mut reader]| {
                for first in strips.map(|strip| strip * width) {
                    let (count, items) = (width.min(rows - first), room.as_mut_ptr());
                    let (init, bindings) = (job.init.skip(first), job.bindings.skip(first));
                    let own = Job {
                        inputs: [Strided::dense(items, count * length); 2],
                        init,
                        bindings,
                        ..*job
                    };
                    let mut strip = Strip::<R>::new(&own, lines(count), 0, levels);
                    if streams_need_prefetches() {
                        job.inputs[0].prefetch_after::<R::Item>(first, 0..count * length);
                    }
                    // SAFETY: the rows are this task's, and fit both a tile and the room.
                    unsafe {
                        transpose(
                            reader.read(first, 0..count * length).cast(),
                            items.cast(),
                            [count, length],
                            bytes,
                        );
                        if const { R::CHOOSES } {
                            let places = Places::<R> { items, pitch: count, first: 0, bindings };
                            job.output.fill(first..first + count, |rows, to| {
                                places.write_chosen(
                                    length,
                                    rows.start - first..rows.end - first,
                                    to,
                                )
                            });
                        } else {
                            strip.push_items(0..length);
                            strip.write_results(first);
                        }
                    }
                }
            });
        },
    )
}

pub fn reduce_runs<R: Reduction<1>>(
    job: &Job,
    lines: Lines,
    segments: &Segments<'_>,
) -> Result<()> {
    let (width, make) = (Strip::<R>::width(lines), || Strip::<R>::make_levels(lines));
    let strips = (lines.outer * lines.inner.div_ceil(width), width * Strip::<R>::WIDEST);
    segments.for_each_part(strips, &make, &|levels, number, runs| {
        for run in runs.filter(|&run| !segments.skips(run)) {
            let mut strip = Strip::<R>::new(job, lines, number, levels);
            let (line, inner) = (strip.columns.start, lines.inner);
            // SAFETY: the run lies within the lines, and its results are this task's.
            unsafe {
                strip.push_items(segments.start(run)..segments.start(run + 1));
                strip.write_results((line / inner * segments.runs() + run) * inner + line % inner);
            }
        }
    })
}

/// The unsafe methods need the job to have the columns, which no other thread writes the results of.
struct Strip<'a, R: Reduction<1>> {
    job: &'a Job,
    lines: Lines,
    /// Their numbers among all the lines.
    columns: Range<usize>,
    /// A node of each column for each set bit of the count of places.
    levels: *mut R::Node,
    count: usize,
    reduction: PhantomData<R>,
}

impl<'a, R: Reduction<1>> Strip<'a, R> {
    const WIDEST: usize = {
        let (node, item) = (size_of::<R::Node>(), size_of::<R::Item>());
        if node > item { node } else { item }
    };

    /// The most columns of one.
    fn width(lines: Lines) -> usize {
        (STRIP_BYTES / Self::WIDEST).min(lines.inner)
    }

    fn make_levels(lines: Lines) -> Result<Vec<R::Node>> {
        try_with_capacity(((lines.length | 1).ilog2() as usize + 1) * Self::width(lines))
    }

    fn new(job: &'a Job, lines: Lines, number: usize, levels: &mut Vec<R::Node>) -> Self {
        let columns = lines.strip(number, Self::width(lines));
        Self { job, lines, columns, levels: levels.as_mut_ptr(), count: 0, reduction: PhantomData }
    }

    #[inline(always)]
    fn level(&self, bit: u32) -> *mut R::Node {
        self.levels.wrapping_add(bit as usize * self.columns.len())
    }

    /// Takes each column's total of the next so many `places`, a power of two that divides the count.
    #[inline(always)]
    unsafe fn push(&mut self, places: usize, total: impl Fn(usize) -> R::Node) {
        self.count += places;
        let (top, width) = (self.count.trailing_zeros(), self.columns.len());
        let nodes = self.level(top);
        // SAFETY: the bits that carry were set, so their levels have nodes.
        unsafe {
            for k in 0..width {
                nodes.add(k).write(total(k));
            }
            for bit in places.trailing_zeros()..top {
                // The compiler would test all levels at once for overlap with the nodes, and then not widen the join.
                let earlier = black_box(self.level(bit));
                for k in 0..width {
                    nodes.add(k).write(join::<R>(*earlier.add(k), *nodes.add(k)));
                }
            }
        }
    }

    /// The places must start at a multiple of a group.
    #[inline(never)]
    unsafe fn push_items(&mut self, places: Range<usize>) {
        let (Lines { length, inner, .. }, line, width) =
            (self.lines, self.columns.start, self.columns.len());
        let (start, bindings) =
            (line / inner * length * inner + line % inner, self.job.bindings.skip(line));
        // A choice ends in a scalar step for each column, so it takes many places.
        let bytes = if R::CHOOSES { TILE_BYTES / GROUP } else { STRIP_BYTES };
        let together = GROUP * round_down(bytes / (width * size_of::<R::Item>()));
        TileReader::<R::Item>::with([self.job.inputs[0]], |[mut reader]| {
            for first in places.clone().step_by(together) {
                let count = together.min(places.end - first);
                let window =
                    Window { first: start + first * inner, count, length: width, stride: inner };
                // SAFETY: the window has the columns' items at those places.
                unsafe {
                    let (items, pitch) = reader.read_window(window);
                    with_avx2!(self.push_window(Places { items, pitch, first, bindings }, count));
                }
            }
        });
    }

    #[inline(always)]
    unsafe fn push_window(&mut self, places: Places<R>, count: usize) {
        if const { R::CHOOSES } {
            let (mut at, mut chosen) = (0, [0; MOST_COLUMNS]);
            while at < count {
                let size = 1 << (self.count | 1 << (count - at).ilog2()).trailing_zeros();
                // SAFETY: the caller vouches for the places, and one of them is chosen.
                unsafe {
                    places.choose(at..at + size, &mut chosen[..self.columns.len()]);
                    self.push(
                        size,
                        #[inline(always)]
                        |k| places.leaf(at + chosen[k] as usize, k),
                    );
                }
                at += size;
            }
            return;
        }
        let grouped = count - count % GROUP;
        // SAFETY: the caller vouches for so many places.
        unsafe {
            for at in (0..grouped).step_by(GROUP) {
                self.push(
                    GROUP,
                    #[inline(always)]
                    |k| join::<R>(places.pair(at, k), places.pair(at + 2, k)),
                );
            }
            for at in grouped..count {
                self.push(
                    1,
                    #[inline(always)]
                    |k| places.leaf(at, k),
                );
            }
        }
    }

    unsafe fn write_results(&self, index: usize) {
        let (job, first, width) = (self.job, self.columns.start, self.columns.len());
        let totals = self.level((self.count | 1).ilog2());
        // SAFETY: each set bit has its nodes, and without any there is an initial value.
        unsafe {
            let starts = if job.accumulates || job.init.is_present() { width } else { 0 };
            for k in 0..starts {
                let start = job.start_of::<R, 1>(first + k, index + k).unwrap_unchecked();
                *totals.add(k) =
                    if self.count > 0 { join::<R>(start, *totals.add(k)) } else { start };
            }
            job.output.fill::<R::Output>(index..index + width, |indices, to| {
                with_avx2!({
                    let (skipped, count) = (indices.start - index, indices.len());
                    let totals = totals.add(skipped);
                    for bit in
                        (0..(self.count | 1).ilog2()).rev().filter(|bit| self.count >> bit & 1 == 1)
                    {
                        let later = black_box(self.level(bit).add(skipped));
                        for k in 0..count {
                            totals.add(k).write(join::<R>(*totals.add(k), *later.add(k)));
                        }
                    }
                    for k in 0..count {
                        to.add(k).write(R::finish::<Host>(Value::constant(*totals.add(k))).get());
                    }
                })
            });
        }
    }
}

/// A strip's items at the places from `first` on, which lie `pitch` apart.
struct Places<R: Reduction<1>> {
    items: *const R::Item,
    pitch: usize,
    first: usize,
    bindings: Bindings,
}

/// The methods need it to have the items that they name.
impl<R: Reduction<1>> Places<R> {
    #[inline(always)]
    unsafe fn leaf(&self, at: usize, column: usize) -> R::Node {
        // SAFETY: the caller vouches for the item.
        let (item, given) = unsafe {
            (
                *self.items.add(at * self.pitch + column),
                self.bindings.skip(column).read::<R::List>(),
            )
        };
        R::leaf([Value::constant(item)], Value::constant((self.first + at) as u64), given).get()
    }

    /// For each column, which of some places has its total.
    #[inline(always)]
    unsafe fn choose(&self, places: Range<usize>, chosen: &mut [u32]) {
        let (items, pitch) = (self.items.wrapping_add(places.start * self.pitch), self.pitch);
        // SAFETY: the caller vouches for the items.
        R::choose_across(
            places.len() as u32,
            #[inline(always)]
            |at, k| [Value::constant(unsafe { *items.add(at * pitch + k) })],
            chosen,
        );
    }

    /// Writes the results of some columns of so many places.
    unsafe fn write_chosen(&self, count: usize, columns: Range<usize>, to: *mut R::Output) {
        let own = Self { items: self.items.wrapping_add(columns.start), ..*self };
        // SAFETY: the caller vouches for the items and the results.
        with_avx2!(unsafe {
            let chosen = &mut [0; MOST_COLUMNS][..columns.len()];
            own.choose(0..count, chosen);
            for (k, &at) in chosen.iter().enumerate() {
                to.add(k).write(R::finish::<Host>(Value::constant(own.leaf(at as usize, k))).get());
            }
        })
    }

    #[inline(always)]
    unsafe fn pair(&self, at: usize, column: usize) -> R::Node {
        // SAFETY: the caller vouches for the items.
        unsafe { join::<R>(self.leaf(at, column), self.leaf(at + 1, column)) }
    }
}

#[inline(always)]
fn join<R: Reduction<1>>(left: R::Node, right: R::Node) -> R::Node {
    R::join::<Host>(Value::constant(left), Value::constant(right)).get()
}
