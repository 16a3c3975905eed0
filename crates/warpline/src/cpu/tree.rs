//! The tree order, over a stream of nodes and over a chunk that fits in L1.
//!
//! A chunk is swept a level at a time. Each level is a plain loop over pairs, which the compiler
//! turns into SIMD code for whatever operator it is given.

use std::{marker::PhantomData, mem::MaybeUninit, slice};

use arrayvec::ArrayVec;

/// Scans equal nodes as they arrive, as a binary counter does its carries.
pub struct Counter<N> {
    start: Option<N>,
    count: usize,
    /// For each set bit of the count, highest first: its node, and the prefix at that node's end.
    stack: ArrayVec<(N, N), { usize::BITS as usize }>,
}

impl<N: Copy> Counter<N> {
    #[inline(always)]
    pub fn new(start: Option<N>) -> Self {
        Self { start, count: 0, stack: ArrayVec::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The prefix after all the nodes so far.
    #[inline(always)]
    pub fn end(&self) -> Option<N> {
        self.stack.last().map(|&(_, prefix)| prefix).or(self.start)
    }

    /// Returns the prefix after `node`.
    #[inline(always)]
    pub fn push(&mut self, mut node: N, join: impl Fn(N, N) -> N) -> N {
        for _ in 0..self.count.trailing_ones() {
            let (left, _) = self.stack.pop().expect("each set bit has a node");
            node = join(left, node);
        }
        let prefix = extend(self.end(), node, join);
        self.stack.push((node, prefix));
        self.count += 1;
        prefix
    }
}

/// A prefix is absent at the start of a scan without an initial value.
#[inline(always)]
pub fn extend<N>(prefix: Option<N>, node: N, join: impl Fn(N, N) -> N) -> N {
    match prefix {
        Some(prefix) => join(prefix, node),
        None => node,
    }
}

const CHUNK_BYTES: usize = 4096;

/// The most items of a chunk.
pub const fn chunk_items<N>() -> usize {
    1 << (CHUNK_BYTES / size_of::<N>()).ilog2()
}

/// Room on the stack for a chunk of `N`s and one more.
#[repr(C, align(64))]
pub struct Room<N> {
    alignment: [N; 0],
    bytes: MaybeUninit<[u8; CHUNK_BYTES + 1024]>,
    items: PhantomData<N>,
}

impl<N> Room<N> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { alignment: [], bytes: MaybeUninit::uninit(), items: PhantomData }
    }

    #[inline(always)]
    pub fn slots(&mut self) -> &mut [MaybeUninit<N>] {
        let count = size_of_val(&self.bytes) / size_of::<N>();
        // SAFETY: the bytes are aligned for `N`, and no slot claims to be initialised.
        unsafe { slice::from_raw_parts_mut(self.bytes.as_mut_ptr().cast(), count) }
    }
}

/// Writes `items` to the first slots, and returns them.
#[inline(always)]
pub fn fill<N>(slots: &mut [MaybeUninit<N>], items: impl ExactSizeIterator<Item = N>) -> &mut [N] {
    let slots = &mut slots[..items.len()];
    for (slot, item) in slots.iter_mut().zip(items) {
        slot.write(item);
    }
    // SAFETY: only iterators of the standard library come here, and their lengths are exact.
    unsafe { assume_init(slots) }
}

/// # Safety
///
/// Every slot must have been written.
#[inline(always)]
unsafe fn assume_init<N>(slots: &mut [MaybeUninit<N>]) -> &mut [N] {
    // SAFETY: the two types have one layout.
    unsafe { slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len()) }
}

/// A chunk's levels: its leaves, then the joins of each level's pairs, up to a single node.
pub struct Tree<'a, N> {
    levels: ArrayVec<&'a [N], { CHUNK_BYTES.ilog2() as usize + 1 }>,
}

impl<'a, N: Copy> Tree<'a, N> {
    /// Sweeps up from one leaf or more.
    #[inline(always)]
    pub fn up(leaves: &'a [N], room: &'a mut Room<N>, join: impl Fn(N, N) -> N) -> Self {
        let (mut levels, mut level, mut free) = (ArrayVec::new(), leaves, room.slots());
        levels.push(level);
        while level.len() > 1 {
            let (pairs, _) = level.as_chunks();
            let (slots, rest) = free.split_at_mut(pairs.len());
            (level, free) = (pair_up(pairs, slots, &join), rest);
            levels.push(level);
        }
        Self { levels }
    }

    /// The total of the largest power-of-two count of leaves.
    #[inline(always)]
    pub fn top(&self) -> N {
        self.levels[self.levels.len() - 1][0]
    }

    /// Sweeps down from the prefixes at the two ends of the top node. Returns the prefixes before
    /// each leaf and after the last; if `before` is absent, the first of them means nothing.
    #[inline(always)]
    pub fn down<'r>(
        &self,
        before: Option<N>,
        after_top: N,
        rooms: &'r mut [Room<N>; 2],
        join: impl Fn(N, N) -> N,
    ) -> &'r [N] {
        let [mut coarse, mut fine] = rooms.each_mut().map(Room::slots);
        let mut count = fill(coarse, [before.unwrap_or(after_top), after_top].into_iter()).len();
        for &level in self.levels.iter().rev().skip(1) {
            // SAFETY: the step before wrote `count` prefixes.
            let known = unsafe { assume_init(&mut coarse[..count]) };
            count = level.len() + 1;
            spread(known, level, &mut fine[..count], &join);
            if before.is_none() {
                fine[1].write(level[0]);
            }
            (coarse, fine) = (fine, coarse);
        }
        // SAFETY: as above.
        unsafe { assume_init(&mut coarse[..count]) }
    }
}

#[inline(always)]
fn pair_up<'a, N: Copy>(
    pairs: &[[N; 2]],
    slots: &'a mut [MaybeUninit<N>],
    join: impl Fn(N, N) -> N,
) -> &'a [N] {
    fill(slots, pairs.iter().map(|&[left, right]| join(left, right)))
}

/// Writes all of `fine`: each known prefix, and after it the prefix that one more node makes.
#[inline(always)]
fn spread<N: Copy>(
    known: &[N],
    level: &[N],
    fine: &mut [MaybeUninit<N>],
    join: impl Fn(N, N) -> N,
) {
    let (pairs, odd) = level.as_chunks::<2>();
    let (whole, last) = fine.split_at_mut(2 * pairs.len());
    for ((slots, &prefix), pair) in
        whole.as_chunks_mut().0.iter_mut().zip(&known[..pairs.len()]).zip(pairs)
    {
        *slots = [MaybeUninit::new(prefix), MaybeUninit::new(join(prefix, pair[0]))];
    }
    let prefix = known[pairs.len()];
    last[0].write(prefix);
    if let [node] = *odd {
        last[1].write(join(prefix, node));
    }
}
