//! The three kinds of row: of any values, of a register's floats, and of values with keys.

use std::{array, hint::select_unpredictable};

use fearless_simd::{Level, Simd, dispatch};

use super::{
    HostJob,
    chunks::{Form, ROWS, Rows, Task},
    host::{Cursor, Register},
};
use crate::cpu::{
    lanes::{self, Lanes, for_spans},
    tree::{self, MAX_NODES, extend},
};

/// Rows of any values, which the compiler keeps in registers if they fit.
pub(super) struct Scalar;

/// Eight values, with room to spare, fill x86-64's registers.
const SCALAR_WIDTH: usize = 8;

struct ScalarRows<'a, J>(&'a J);

impl<J: HostJob> Form<J> for Scalar {
    type Node = J::Value;

    #[inline(always)]
    fn join(job: &J, left: J::Value, right: J::Value) -> J::Value {
        job.combine(left, right)
    }

    #[inline(always)]
    fn run(job: &J, task: impl Task<J, J::Value>) -> J::Value {
        lanes::with_modern_instructions(
            #[inline(always)]
            || task.run(&ScalarRows(job)),
        )
    }
}

impl<J: HostJob> ScalarRows<'_, J> {
    /// A row after its sweep up, which ends in its total.
    #[inline(always)]
    unsafe fn swept(&self, chunk: &Cursor<J>, at: usize) -> [J::Value; SCALAR_WIDTH] {
        // SAFETY: the caller vouches for the row.
        let mut row = unsafe {
            eight(
                #[inline(always)]
                |k| chunk.read(at + k),
            )
        };
        tree::up(&mut row[..Self::WIDTH], |left, right| self.0.combine(left, right));
        row
    }
}

impl<J: HostJob> Rows<J> for ScalarRows<'_, J> {
    type Node = J::Value;
    const WIDTH: usize = SCALAR_WIDTH;

    unsafe fn leaf(&self, chunk: &Cursor<J>, at: usize) -> J::Value {
        // SAFETY: the caller vouches for the chunk.
        unsafe { chunk.read(at) }
    }

    #[inline(always)]
    unsafe fn totals(&self, chunk: &Cursor<J>) -> [J::Value; ROWS] {
        // SAFETY: the caller vouches for the chunk.
        each_row(
            #[inline(always)]
            |row| unsafe { self.swept(chunk, row * Self::WIDTH)[Self::WIDTH - 1] },
        )
    }

    #[inline(always)]
    unsafe fn scan(
        &self,
        chunk: &Cursor<J>,
        at: usize,
        _: J::Value,
        before: Option<J::Value>,
        after: J::Value,
    ) {
        // SAFETY: the caller vouches for the chunk.
        unsafe {
            let mut row = self.swept(chunk, at);
            tree::down(&mut row, before, after, |left, right| self.0.combine(left, right));
            match before.filter(|_| chunk.exclusive) {
                Some(before) => chunk.write(
                    at,
                    &eight(
                        #[inline(always)]
                        |k| J::finish(if k == 0 { before } else { row[k - 1] }),
                    ),
                ),
                None => chunk.write(
                    at,
                    &eight(
                        #[inline(always)]
                        |k| J::finish(row[k]),
                    ),
                ),
            }
        }
    }
}

/// Rows of floats, one to a register.
pub(super) struct Vector;

struct VectorRows<'a, J, S>(&'a J, S);

impl<J: HostJob> Form<J> for Vector {
    type Node = J::Value;

    #[inline(always)]
    fn join(job: &J, left: J::Value, right: J::Value) -> J::Value {
        job.combine(left, right)
    }

    #[inline(always)]
    fn run(job: &J, task: impl Task<J, J::Value>) -> J::Value {
        dispatch!(Level::new(), simd => task.run(&VectorRows(job, simd)))
    }
}

/// Joins lanes that are `SPAN` apart: those of `a` into the lanes whose index lacks that bit, and
/// those of `b` into the others.
#[inline(always)]
fn pair_up<J: HostJob, S: Simd, const SPAN: usize>(
    a: Register<S, J>,
    b: Register<S, J>,
) -> Register<S, J> {
    // Float sums and products commute, which saves a shuffle.
    let (own, partners) = (a.blend(b, |k| k & SPAN != 0), b.blend(a, |k| k & SPAN != 0));
    J::combine_lanes(own, partners.permute(|k| k ^ SPAN))
}

impl<J: HostJob, S: Simd> Rows<J> for VectorRows<'_, J, S> {
    type Node = J::Value;
    const WIDTH: usize = Register::<S, J>::COUNT;

    unsafe fn leaf(&self, chunk: &Cursor<J>, at: usize) -> J::Value {
        // SAFETY: the caller vouches for the chunk.
        unsafe { chunk.read(at) }
    }

    /// Each step halves the registers, until lane `k` has the total of row `k`.
    #[inline(always)]
    unsafe fn totals(&self, chunk: &Cursor<J>) -> [J::Value; ROWS] {
        // SAFETY: the caller vouches for the chunk.
        let mut rows = each_row(
            #[inline(always)]
            |row| unsafe { chunk.read_lanes(self.1, row * Self::WIDTH) },
        );
        for_spans!(SPAN < Self::WIDTH => for k in 0..ROWS / 2 / SPAN {
            rows[k] = pair_up::<J, S, SPAN>(rows[2 * k], rows[2 * k + 1]);
        }; 1 2 4 8);
        each_row(
            #[inline(always)]
            |row| rows[row / Self::WIDTH].as_slice()[row % Self::WIDTH],
        )
    }

    #[inline(always)]
    unsafe fn scan(
        &self,
        chunk: &Cursor<J>,
        at: usize,
        _: J::Value,
        before: Option<J::Value>,
        after: J::Value,
    ) {
        let simd = self.1;
        // SAFETY: the caller vouches for the chunk.
        let row = unsafe { chunk.read_lanes(simd, at) };
        let results = if let Some(before) = before {
            // In `blocks[level]`, every lane has the total of its block of `2^level`.
            let mut blocks = [row; MAX_NODES.ilog2() as usize];
            for_spans!(SPAN < Self::WIDTH / 2 => {
                let level = SPAN.ilog2() as usize;
                blocks[level + 1] = pair_up::<J, S, SPAN>(blocks[level], blocks[level]);
            }; 1 2 4);
            // The prefix before lane k takes one block for each set bit of k, largest first.
            let mut prefixes = Lanes::splat(simd, before);
            for_spans!(SPAN < Self::WIDTH => {
                let block = blocks[SPAN.ilog2() as usize].permute(|k| k ^ SPAN);
                prefixes = prefixes.blend(J::combine_lanes(prefixes, block), |k| k & SPAN != 0);
            }; 8 4 2 1);
            if chunk.exclusive { prefixes } else { prefixes.slide(Lanes::splat(simd, after), 1) }
        } else {
            let op = |left, right| self.0.combine(left, right);
            let mut nodes: [_; MAX_NODES] = array::from_fn(|k| row.as_slice()[k % Self::WIDTH]);
            tree::up(&mut nodes[..Self::WIDTH], op);
            tree::down(&mut nodes[..Self::WIDTH], None, after, op);
            Lanes::from_fn(simd, |k| nodes[k])
        };
        // SAFETY: the caller vouches for the chunk.
        unsafe { chunk.write_lanes(at, &[results]) };
    }
}

/// Rows of values with keys. Most hold no start of a run, and are scanned as plain ones.
pub(super) struct Keyed;

struct KeyedRows<'a, J: HostJob>(ScalarRows<'a, J>, Option<J::Value>);

#[derive(Clone, Copy)]
pub(super) struct Segment<A> {
    pub value: A,
    /// Not zero if a run starts within it. In a row's total, byte `k` stands for item `k`.
    run_starts: u64,
}

impl<J: HostJob> Form<J> for Keyed {
    type Node = Segment<J::Value>;

    #[inline(always)]
    fn join(job: &J, left: Self::Node, right: Self::Node) -> Self::Node {
        let joined = job.combine(left.value, right.value);
        let value = select_unpredictable(right.run_starts != 0, right.value, joined);
        Segment { value, run_starts: left.run_starts | right.run_starts }
    }

    fn stands_alone(node: Self::Node) -> bool {
        node.run_starts != 0
    }

    #[inline(always)]
    fn run(job: &J, task: impl Task<J, Self::Node>) -> Self::Node {
        lanes::with_modern_instructions(
            #[inline(always)]
            || task.run(&KeyedRows(ScalarRows(job), job.init())),
        )
    }
}

impl<J: HostJob> KeyedRows<'_, J> {
    #[inline(always)]
    unsafe fn starts_run(&self, chunk: &Cursor<J>, at: usize) -> bool {
        // SAFETY: the caller vouches for the item, and only the first has no key before it.
        (chunk.is_first && at == 0)
            || unsafe { !self.0.0.same_key(*chunk.keys.add(at).sub(1), *chunk.keys.add(at)) }
    }

    /// The initial value opens every run.
    #[inline(always)]
    fn segment(&self, value: J::Value, run_starts: u64) -> Segment<J::Value> {
        let opened = extend(self.1, value, |init, value| self.0.0.combine(init, value));
        Segment { value: select_unpredictable(run_starts != 0, opened, value), run_starts }
    }

    #[inline(always)]
    unsafe fn swept(
        &self,
        chunk: &Cursor<J>,
        at: usize,
        starts: u64,
    ) -> [Segment<J::Value>; SCALAR_WIDTH] {
        // SAFETY: the caller vouches for the row.
        let mut row = eight(
            #[inline(always)]
            |k| self.segment(unsafe { chunk.read(at + k) }, starts & 1 << (8 * k)),
        );
        tree::up(&mut row, |left, right| Keyed::join(self.0.0, left, right));
        row
    }
}

impl<J: HostJob> Rows<J> for KeyedRows<'_, J> {
    type Node = Segment<J::Value>;
    const WIDTH: usize = SCALAR_WIDTH;

    unsafe fn leaf(&self, chunk: &Cursor<J>, at: usize) -> Self::Node {
        // SAFETY: the caller vouches for the chunk.
        unsafe { self.segment(chunk.read(at), self.starts_run(chunk, at).into()) }
    }

    #[inline(always)]
    unsafe fn totals(&self, chunk: &Cursor<J>) -> [Self::Node; ROWS] {
        // One loop with no special case in it is one that the compiler vectorises.
        let mut starts = [[0; SCALAR_WIDTH]; ROWS];
        let flags = starts.as_flattened_mut();
        // SAFETY: the caller vouches for the chunk.
        let keys = unsafe { std::slice::from_raw_parts(chunk.keys, flags.len()) };
        for at in 1..flags.len() {
            flags[at] = (!self.0.0.same_key(keys[at - 1], keys[at])).into();
        }
        // SAFETY: as above.
        flags[0] = unsafe { self.starts_run(chunk, 0) }.into();

        // SAFETY: as above.
        each_row(
            #[inline(always)]
            |row| unsafe {
                let at = row * Self::WIDTH;
                match u64::from_le_bytes(starts[row]) {
                    0 => Segment { value: self.0.swept(chunk, at)[Self::WIDTH - 1], run_starts: 0 },
                    starts => self.swept(chunk, at, starts)[Self::WIDTH - 1],
                }
            },
        )
    }

    #[inline(always)]
    unsafe fn scan(
        &self,
        chunk: &Cursor<J>,
        at: usize,
        total: Self::Node,
        before: Option<Self::Node>,
        after: Self::Node,
    ) {
        // The first item starts a run, which hides whatever stands before it.
        let before = before.unwrap_or(total);
        // SAFETY: the caller vouches for the chunk.
        unsafe {
            if total.run_starts == 0 {
                return self.0.scan(chunk, at, total.value, Some(before.value), after.value);
            }
            let mut row = self.swept(chunk, at, total.run_starts);
            tree::down(&mut row, Some(before), after, |left, right| {
                Keyed::join(self.0.0, left, right)
            });
            let result = |k: usize| match self.1.filter(|_| chunk.exclusive) {
                Some(init) => {
                    let earlier = if k == 0 { before } else { row[k - 1] };
                    select_unpredictable(total.run_starts & 1 << (8 * k) != 0, init, earlier.value)
                }
                None => row[k].value,
            };
            chunk.write(
                at,
                &eight(
                    #[inline(always)]
                    |k| J::finish(result(k)),
                ),
            );
        }
    }
}

/// Unlike `array::from_fn`, these are always inlined, and so keep the caller's instruction set.
#[inline(always)]
fn eight<T>(item: impl Fn(usize) -> T) -> [T; SCALAR_WIDTH] {
    [item(0), item(1), item(2), item(3), item(4), item(5), item(6), item(7)]
}

#[inline(always)]
fn each_row<T: Copy>(item: impl Fn(usize) -> T) -> [T; ROWS] {
    let mut items = [std::mem::MaybeUninit::uninit(); ROWS];
    for (row, slot) in items.iter_mut().enumerate() {
        slot.write(item(row));
    }
    // SAFETY: every slot was written.
    unsafe { std::mem::transmute_copy(&items) }
}
