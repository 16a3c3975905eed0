//! Chunks of narrow values under any operator, one level of the tree at a time.
//!
//! Each level is a loop of constant length over pairs of neighbours, which the compiler widens. Between
//! levels, each word of a value has a plane of its own, so that a struct's fields need no shuffles.

use std::{mem::MaybeUninit, ptr, slice};

use super::{
    chunks::{Chunks, Dispatch, GROUPS, Task, each_group},
    cursor::{Cursor, Flags},
    problem::{Node, Partial, Problem},
};
use crate::cpu::lanes;

/// Moving wider values into planes and back takes as long as the planes save, or longer.
pub(super) const MOST_BYTES: usize = 8;

const WIDTH: usize = 8;
const ITEMS: usize = WIDTH * GROUPS;
/// Prefetches and stores take turns by so many items. A whole chunk's would overflow the core's queue of misses.
const BURST: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Levels;

impl Dispatch for Levels {
    #[inline(always)]
    fn run<P: Problem>(task: impl Task<P>) -> Node<P> {
        lanes::with_avx2!(task.run(Levels))
    }
}

/// A value for each node of a chunk, as a struct of arrays. A level of `n` nodes lies from `n` on.
#[repr(C, align(64))]
pub(super) struct Planes<V>([V; 2 * ITEMS]);

/// The unsafe methods need a place below `2 * ITEMS`, and `get` one that was set.
impl<V: Copy> Planes<V> {
    const WORD: usize = align_of::<V>();

    #[inline(always)]
    unsafe fn get(planes: *const Self, at: usize) -> V {
        let mut value = MaybeUninit::<V>::uninit();
        // SAFETY: the caller vouches for the place, and every word of the value is written.
        unsafe {
            for word in 0..size_of::<V>() / Self::WORD {
                let from = planes.cast::<u8>().add((word * 2 * ITEMS + at) * Self::WORD);
                ptr::copy_nonoverlapping(
                    from,
                    value.as_mut_ptr().cast::<u8>().add(word * Self::WORD),
                    Self::WORD,
                );
            }
            value.assume_init()
        }
    }

    #[inline(always)]
    unsafe fn set(planes: *mut Self, at: usize, value: V) {
        for word in 0..size_of::<V>() / Self::WORD {
            // SAFETY: the caller vouches for the place.
            unsafe {
                let to = planes.cast::<u8>().add((word * 2 * ITEMS + at) * Self::WORD);
                ptr::copy_nonoverlapping(
                    (&raw const value).cast::<u8>().add(word * Self::WORD),
                    to,
                    Self::WORD,
                );
            }
        }
    }
}

impl<P: Problem> Chunks<P> for Levels {
    const WIDTH: usize = WIDTH;
    type Kept = Planes<P::Value>;

    #[inline(always)]
    unsafe fn totals(
        self,
        chunk: &Cursor<'_, P>,
        _: &Flags,
        nodes: *mut Self::Kept,
    ) -> [Node<P>; GROUPS] {
        let problem = chunk.problem;
        // SAFETY: the caller vouches for the chunk, and each level is set before the next reads it.
        unsafe {
            for at in 0..ITEMS {
                Planes::set(nodes, ITEMS + at, chunk.value(at));
            }
            sweep_up(problem, nodes, ITEMS / 2);
            sweep_up(problem, nodes, ITEMS / 4);
            sweep_up(problem, nodes, GROUPS);
            each_group(
                #[inline(always)]
                |group| Partial::plain(Planes::get(nodes, GROUPS + group)),
            )
        }
    }

    #[inline(always)]
    unsafe fn scan(
        self,
        chunk: &Cursor<'_, P>,
        _: &Flags,
        nodes: *mut Self::Kept,
        (before, ends): (Option<Node<P>>, &[Node<P>; GROUPS]),
        _: usize,
        ahead: usize,
    ) {
        let problem = chunk.problem;
        // The prefix before each node. Without one before the first, any value stands in.
        let mut prefixes = MaybeUninit::<Self::Kept>::uninit();
        let mut results = MaybeUninit::<[P::Output; ITEMS + 1]>::uninit();
        let (prefixes, results) = (prefixes.as_mut_ptr(), results.as_mut_ptr().cast::<P::Output>());
        // SAFETY: the caller vouches for the chunk and its nodes, and each level is set before the next reads it.
        unsafe {
            Planes::set(prefixes, GROUPS, before.unwrap_or(ends[0]).value);
            for (group, end) in ends[..GROUPS - 1].iter().enumerate() {
                Planes::set(prefixes, GROUPS + 1 + group, end.value);
            }
            sweep_down(problem, nodes, prefixes, GROUPS, before.is_some());
            sweep_down(problem, nodes, prefixes, ITEMS / 4, before.is_some());
            sweep_down(problem, nodes, prefixes, ITEMS / 2, before.is_some());
            for at in 0..ITEMS {
                results.add(at).write(P::finish(Planes::get(prefixes, ITEMS + at)));
            }
            results.add(ITEMS).write(P::finish(ends[GROUPS - 1].value));
            let results = results.add(usize::from(!chunk.exclusive));
            for at in (0..ITEMS).step_by(BURST) {
                chunk.prefetch(ahead + at, BURST);
                chunk.write(at, slice::from_raw_parts(results.add(at), BURST));
            }
        }
    }
}

/// Sets the level of `count` nodes from the one below it.
#[inline(always)]
unsafe fn sweep_up<P: Problem>(problem: &P, nodes: *mut Planes<P::Value>, count: usize) {
    for at in count..2 * count {
        // SAFETY: the caller vouches for the level below.
        unsafe {
            Planes::set(
                nodes,
                at,
                problem.combine(Planes::get(nodes, 2 * at), Planes::get(nodes, 2 * at + 1)),
            )
        };
    }
}

/// From the prefixes before a level of `count` nodes, sets those before their halves.
#[inline(always)]
unsafe fn sweep_down<P: Problem>(
    problem: &P,
    nodes: *const Planes<P::Value>,
    prefixes: *mut Planes<P::Value>,
    count: usize,
    has_first: bool,
) {
    // SAFETY: the caller vouches for the level's prefixes, and for the nodes below it.
    unsafe {
        for at in count..2 * count {
            let prefix = Planes::get(prefixes, at);
            Planes::set(prefixes, 2 * at, prefix);
            Planes::set(prefixes, 2 * at + 1, problem.combine(prefix, Planes::get(nodes, 2 * at)));
        }
        if !has_first {
            Planes::set(prefixes, 2 * count + 1, Planes::get(nodes, 2 * count));
        }
    }
}
