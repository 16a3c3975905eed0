//! The sweep for any operator: a chunk at a time, in the tree order.

use std::{any::TypeId, ops::Range, ptr, slice};

use fearless_simd::{Level, dispatch};

use super::{Job, Span, Sweep};
use crate::{
    Combine, Element, Operator, Widen,
    cpu::{
        memory,
        tree::{Counter, Room, Tree, chunk_items, extend, fill},
    },
    op::{Host, Value},
    runs::Runs,
};

pub(super) struct TreeOrder<'a, I, O: Element, Op: Combine<O>, R, F> {
    job: &'a Job<'a, I, O, Op, R>,
    form: F,
}

impl<'a, I, O: Element, Op: Combine<O>, R> TreeOrder<'a, I, O, Op, R, Plain> {
    pub fn whole(job: &'a Job<'a, I, O, Op, R>) -> Self {
        Self { job, form: Plain }
    }
}

impl<'a, I, O: Element, Op: Combine<O>, R> TreeOrder<'a, I, O, Op, R, Keyed<Op::Accumulator>> {
    pub fn by_key(job: &'a Job<'a, I, O, Op, R>, init: Option<Op::Accumulator>) -> Self {
        Self { job, form: Keyed { init } }
    }
}

/// What the nodes of a scan's tree are, and how items become leaves and prefixes results.
pub(super) trait Form<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs>: Sync {
    type Node: Copy + Send + Sync;

    fn join(job: &Job<'_, I, O, Op, R>, left: Self::Node, right: Self::Node) -> Self::Node;

    /// The leaves of the items that start at index `start`.
    fn leaves<'r>(
        &self,
        job: &Job<'_, I, O, Op, R>,
        start: usize,
        items: &'r [I],
        room: &'r mut Room<Self::Node>,
    ) -> &'r [Self::Node];

    /// One result for each leaf, given the prefix before it if exclusive, or else after it.
    fn results<'r>(
        &self,
        job: &Job<'_, I, O, Op, R>,
        leaves: &[Self::Node],
        prefixes: &'r [Self::Node],
        room: &'r mut Room<O>,
    ) -> &'r [O];
}

pub(super) struct Plain;

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs> Form<I, O, Op, R> for Plain {
    type Node = Op::Accumulator;

    #[inline(always)]
    fn join(job: &Job<'_, I, O, Op, R>, left: Self::Node, right: Self::Node) -> Self::Node {
        job.combine(left, right)
    }

    #[inline(always)]
    fn leaves<'r>(
        &self,
        _: &Job<'_, I, O, Op, R>,
        _: usize,
        items: &'r [I],
        room: &'r mut Room<Self::Node>,
    ) -> &'r [Self::Node] {
        convert(items, room, Job::<I, O, Op, R>::widen)
    }

    #[inline(always)]
    fn results<'r>(
        &self,
        _: &Job<'_, I, O, Op, R>,
        _: &[Self::Node],
        prefixes: &'r [Self::Node],
        room: &'r mut Room<O>,
    ) -> &'r [O] {
        convert(prefixes, room, Job::<I, O, Op, R>::finish)
    }
}

/// Applies a conversion, which between equal types changes nothing and is skipped.
#[inline(always)]
fn convert<'r, A: Element, B: Element>(
    items: &'r [A],
    room: &'r mut Room<B>,
    conversion: impl Fn(A) -> B,
) -> &'r [B] {
    if TypeId::of::<A>() == TypeId::of::<B>() {
        // SAFETY: the two are one type.
        return unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) };
    }
    fill(room.slots(), items.iter().map(|&item| conversion(item)))
}

pub(super) struct Keyed<A> {
    init: Option<A>,
}

#[derive(Clone, Copy)]
pub(super) struct Segment<A> {
    pub value: A,
    /// Not zero if a run starts within it. A `bool` would keep the loops from vectorising.
    run_starts: u32,
}

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs> Form<I, O, Op, R>
    for Keyed<Op::Accumulator>
{
    type Node = Segment<Op::Accumulator>;

    #[inline(always)]
    fn join(job: &Job<'_, I, O, Op, R>, left: Self::Node, right: Self::Node) -> Self::Node {
        let joined = job.combine(left.value, right.value);
        let value = if right.run_starts != 0 { right.value } else { joined };
        Segment { value, run_starts: left.run_starts | right.run_starts }
    }

    #[inline(always)]
    fn leaves<'r>(
        &self,
        job: &Job<'_, I, O, Op, R>,
        start: usize,
        items: &'r [I],
        room: &'r mut Room<Self::Node>,
    ) -> &'r [Self::Node] {
        let keys = job.runs.keys().as_host_slice().expect("the keys are on the job's device");
        let differ = |earlier, later| {
            !job.runs.same().apply::<Host>((Value::constant(earlier), Value::constant(later))).get()
        };
        let leaf = |item, starts_run: bool| {
            let value = Job::<I, O, Op, R>::widen(item);
            let opening = extend(self.init, value, |init, value| job.combine(init, value));
            Segment {
                value: if starts_run { opening } else { value },
                run_starts: starts_run.into(),
            }
        };
        let slots = room.slots();
        slots[0].write(leaf(items[0], start == 0 || differ(keys[start - 1], keys[start])));
        let rest = items[1..].iter().zip(&keys[start..]).zip(&keys[start + 1..]);
        fill(
            &mut slots[1..],
            rest.map(|((&item, &earlier), &key)| leaf(item, differ(earlier, key))),
        );
        // SAFETY: a leaf was written for the first item and for each of the rest.
        unsafe { slice::from_raw_parts(slots.as_ptr().cast(), items.len()) }
    }

    #[inline(always)]
    fn results<'r>(
        &self,
        job: &Job<'_, I, O, Op, R>,
        leaves: &[Self::Node],
        prefixes: &'r [Self::Node],
        room: &'r mut Room<O>,
    ) -> &'r [O] {
        let finish = Job::<I, O, Op, R>::finish;
        match self.init.filter(|_| job.exclusive) {
            Some(init) => {
                let result = |(leaf, prefix): (&Self::Node, &Self::Node)| {
                    finish(if leaf.run_starts != 0 { init } else { prefix.value })
                };
                fill(room.slots(), leaves.iter().zip(prefixes).map(result))
            }
            None => fill(room.slots(), prefixes.iter().map(|prefix| finish(prefix.value))),
        }
    }
}

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs, F: Form<I, O, Op, R>> Sweep
    for TreeOrder<'_, I, O, Op, R, F>
{
    type Node = F::Node;
    const ITEM_BYTES: usize = size_of::<F::Node>();

    #[inline(always)]
    fn join(&self, left: F::Node, right: F::Node) -> F::Node {
        F::join(self.job, left, right)
    }

    unsafe fn total(&self, range: Range<usize>) -> F::Node {
        // SAFETY: the caller vouches for the range.
        dispatch!(Level::new(), _ => unsafe { self.total_of_chunks(range) })
    }

    unsafe fn scan(&self, span: Span<F::Node>) -> F::Node {
        // SAFETY: the caller vouches for the range.
        dispatch!(Level::new(), _ => unsafe { self.scan_chunks(&span) })
    }
}

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs, F: Form<I, O, Op, R>>
    TreeOrder<'_, I, O, Op, R, F>
{
    const CHUNK: usize = chunk_items::<F::Node>();

    /// The leaves of the chunk at `start`, which may borrow the input.
    #[inline(always)]
    unsafe fn leaves<'r>(
        &self,
        start: usize,
        end: usize,
        room: &'r mut Room<F::Node>,
    ) -> &'r [F::Node] {
        // SAFETY: the caller vouches for the range, and writes to it only after the leaves' last use.
        let items = unsafe {
            slice::from_raw_parts(self.job.input.add(start), Self::CHUNK.min(end - start))
        };
        self.form.leaves(self.job, start, items, room)
    }

    #[inline(always)]
    unsafe fn total_of_chunks(&self, range: Range<usize>) -> F::Node {
        let join = |left, right| self.join(left, right);
        let (mut counter, mut leaves, mut levels) = (Counter::new(None), Room::new(), Room::new());
        for start in range.step_by(Self::CHUNK) {
            // SAFETY: the caller vouches for the range, which is made of whole chunks.
            let leaves = unsafe { self.leaves(start, start + Self::CHUNK, &mut leaves) };
            counter.push(Tree::up(leaves, &mut levels, join).top(), join);
        }
        counter.end().expect("a tile is not empty")
    }

    #[inline(always)]
    unsafe fn scan_chunks(&self, span: &Span<F::Node>) -> F::Node {
        let (job, join) = (self.job, |left, right| self.join(left, right));
        let (mut leaves, mut levels, mut results) = (Room::new(), Room::new(), Room::new());
        let mut prefixes = [Room::new(), Room::new()];
        let mut counter = Counter::new(span.before);
        let Range { mut start, end } = span.range;
        loop {
            // SAFETY: the caller vouches for the range.
            let leaves = unsafe { self.leaves(start, end, &mut leaves) };
            let (count, tree) = (leaves.len(), Tree::up(leaves, &mut levels, join));
            let before = counter.end();
            let after_top = match span.after {
                Some(after) if start + count == end => after,
                _ if count == Self::CHUNK => counter.push(tree.top(), join),
                _ => extend(before, tree.top(), join),
            };
            let prefixes = tree.down(before, after_top, &mut prefixes, join);
            let chosen = &prefixes[usize::from(!job.exclusive)..][..count];
            // SAFETY: as above.
            unsafe {
                self.write(start, self.form.results(job, leaves, chosen, &mut results), span.ahead)
            };
            start += count;
            if start == end {
                if job.streams() {
                    memory::end_streaming();
                }
                return prefixes[count];
            }
        }
    }

    #[inline(always)]
    unsafe fn write(&self, start: usize, results: &[O], ahead: usize) {
        let job = self.job;
        // SAFETY: the caller vouches for the range, and the results are on the stack.
        unsafe {
            let to = job.output.add(start);
            if job.streams() {
                let prefetch = |offset| job.prefetch(start + ahead + offset / size_of::<O>());
                memory::stream(to.cast(), results.as_ptr().cast(), size_of_val(results), prefetch);
            } else {
                ptr::copy_nonoverlapping(results.as_ptr(), to, results.len());
            }
        }
    }
}
