//! Groups of floats under a built-in operator, each in one register or two.

use std::{array, hint::black_box};

use fearless_simd::Simd;

use super::{
    chunks::{ByGroup, Dispatch, GROUPS, Groups, Task, each_group},
    cursor::{Cursor, Flags},
    problem::{Node, Problem, Starts},
    register::Register,
};
use crate::cpu::{
    lanes::{Lanes, Pattern, for_spans, pattern, with_simd},
    tree::{self, MAX_NODES},
};

pub(super) struct Vector;

impl Dispatch for Vector {
    #[inline(always)]
    fn run<P: Problem>(task: impl Task<P>) -> Node<P> {
        with_simd!(simd => task.run(ByGroup(VectorGroups(simd))))
    }
}

#[derive(Clone, Copy)]
struct VectorGroups<S>(S);

impl<S: Simd, P: Problem> Groups<P> for VectorGroups<S> {
    /// The groups' totals are swept one by one, which would take most of the time if they had few items.
    const WIDTH: usize = Register::<S, P>::COUNT << (Register::<S, P>::COUNT < 8) as u32;

    #[inline(always)]
    unsafe fn totals(self, chunk: &Cursor<'_, P>, flags: &Flags) -> [Node<P>; GROUPS] {
        let lanes = Register::<S, P>::COUNT;
        // SAFETY: the caller vouches for the chunk.
        let mut totals = unsafe { self.totals_of_registers(chunk, flags, 0) };
        if lanes == <Self as Groups<P>>::WIDTH {
            return each_group(
                #[inline(always)]
                |group| totals[group / lanes].node(group % lanes),
            );
        }
        // SAFETY: with two registers to a group, the chunk has as many again.
        let later = unsafe { self.totals_of_registers(chunk, flags, GROUPS * lanes) };
        for k in 0..GROUPS / lanes {
            totals[k] = pair_up::<S, P, 1>(totals[k], later[k]);
        }
        each_group(
            #[inline(always)]
            |group| totals[2 * group % GROUPS / lanes].node(2 * group % lanes + 2 * group / GROUPS),
        )
    }

    #[inline(always)]
    unsafe fn scan(
        self,
        chunk: &Cursor<'_, P>,
        flags: &Flags,
        at: usize,
        before: Option<Node<P>>,
        after: Node<P>,
    ) {
        let (simd, lanes, width) = (self.0, Register::<S, P>::COUNT, <Self as Groups<P>>::WIDTH);
        let last_at = at + width - lanes;
        // SAFETY: the caller vouches for the chunk. A group of one register is both its first and its last.
        unsafe {
            let first = Register::read(simd, chunk, at, &flags[at..]);
            let last = Register::read(simd, chunk, last_at, &flags[last_at..]);
            let Some(before) = before else {
                // The job's first group has no prefix for its lanes to start from. Without the black box,
                // the compiler loads every group in pieces for its sake.
                let group = black_box([first, last]);
                let join = |left, right| chunk.problem.join(left, right);
                let mut nodes: [_; MAX_NODES] =
                    array::from_fn(|k| group[k / lanes % 2].node(k % lanes));
                tree::upsweep(&mut nodes[..width], join);
                tree::downsweep(&mut nodes[..width], None, after, join);
                for start in (0..width).step_by(lanes) {
                    let results = Lanes::from_fn(simd, |k| nodes[start + k].value);
                    Register::write(chunk, at + start, [results]);
                }
                return;
            };
            let (before, after) = (Register::splat(simd, before), Register::splat(simd, after));
            // Most groups hold no start of a run, and get a copy of the code in which nothing is selected.
            if P::Starts::KEYED && width == 8 && flags[at..at + 8] == [0; 8] {
                return self.write(
                    chunk,
                    at,
                    [first.without_starts(simd), last.without_starts(simd)],
                    [before, after],
                );
            }
            self.write(chunk, at, [first, last], [before, after]);
        }
    }
}

impl<S: Simd> VectorGroups<S> {
    /// Of `GROUPS` registers from the item `at` on, which the chunk must have. Each step halves them, until
    /// lane `k` has the total of register `k`.
    #[inline(always)]
    unsafe fn totals_of_registers<P: Problem>(
        self,
        chunk: &Cursor<'_, P>,
        flags: &Flags,
        at: usize,
    ) -> [Register<S, P>; GROUPS] {
        let mut registers = each_group(
            #[inline(always)]
            |k| {
                let at = at + k * Register::<S, P>::COUNT;
                // SAFETY: the caller vouches for the items.
                unsafe { Register::read(self.0, chunk, at, &flags[at..]) }
            },
        );
        for_spans!(SPAN < Register::<S, P>::COUNT => for k in 0..GROUPS / 2 / SPAN {
            registers[k] = pair_up::<S, P, SPAN>(registers[2 * k], registers[2 * k + 1]);
        }; 1 2 4 8);
        registers
    }

    /// Writes the results of the group that starts `at`, which the chunk must have.
    #[inline(always)]
    unsafe fn write<P: Problem>(
        self,
        chunk: &Cursor<'_, P>,
        at: usize,
        [first, last]: [Register<S, P>; 2],
        [before, after]: [Register<S, P>; 2],
    ) {
        let lanes = Register::<S, P>::COUNT;
        // SAFETY: the caller vouches for the group.
        unsafe {
            if lanes == <Self as Groups<P>>::WIDTH {
                return Register::write(chunk, at, [self.results(chunk, first, [before, after])]);
            }
            let middle = before.join(blocks(first)[lanes.ilog2() as usize]);
            let results = [
                self.results(chunk, first, [before, middle]),
                self.results(chunk, last, [middle, after]),
            ];
            Register::write(chunk, at, results);
        }
    }

    /// Those of some leaves, given the prefixes at their ends in every lane.
    #[inline(always)]
    fn results<P: Problem>(
        self,
        chunk: &Cursor<'_, P>,
        leaves: Register<S, P>,
        [before, after]: [Register<S, P>; 2],
    ) -> Lanes<S, P::Value> {
        if chunk.exclusive {
            return leaves.exclusive(self.0, chunk.problem, prefixes::<S, P, 0>(leaves, before));
        }
        let last = pattern!(P::Value, |k| k + 1 == Register::<S, P>::COUNT);
        prefixes::<S, P, 1>(leaves, before).blend(after.values, last)
    }
}

/// At each level, every lane has the total of its block of `2^level`.
#[inline(always)]
fn blocks<S: Simd, P: Problem>(
    leaves: Register<S, P>,
) -> [Register<S, P>; MAX_NODES.ilog2() as usize + 1] {
    let mut blocks = [leaves; _];
    for_spans!(SPAN < Register::<S, P>::COUNT => {
        let level = SPAN.ilog2() as usize;
        blocks[level + 1] = pair_up::<S, P, SPAN>(blocks[level], blocks[level]);
    }; 1 2 4 8);
    blocks
}

/// The prefix before lane `k + AHEAD` for each lane `k`, if there is such a lane. It takes a block for each set bit
/// of that index, largest first.
#[inline(always)]
fn prefixes<S: Simd, P: Problem, const AHEAD: usize>(
    leaves: Register<S, P>,
    mut prefixes: Register<S, P>,
) -> Lanes<S, P::Value> {
    let blocks = blocks(leaves);
    for_spans!(SPAN < Register::<S, P>::COUNT => {
        let block = blocks[SPAN.ilog2() as usize].permute(pattern!(P::Value, |k| k & !(2 * SPAN - 1)));
        prefixes = prefixes.blend(prefixes.join(block), pattern!(P::Value, |k| (k + AHEAD) & SPAN != 0));
    }; 8 4 2 1);
    prefixes.values
}

/// Joins lanes that are `SPAN` apart: those of `a` into the lanes whose index lacks that bit, and
/// those of `b` into the others.
#[inline(always)]
fn pair_up<S: Simd, P: Problem, const SPAN: usize>(
    a: Register<S, P>,
    b: Register<S, P>,
) -> Register<S, P> {
    let upper = pattern!(P::Value, |k| k & SPAN != 0);
    let (own, partners) =
        (a.blend(b, upper), b.blend(a, upper).permute(pattern!(P::Value, |k| k ^ SPAN)));
    if P::Starts::KEYED {
        own.blend(partners, upper).join(partners.blend(own, upper))
    } else {
        // Float sums and products commute.
        own.join(partners)
    }
}
