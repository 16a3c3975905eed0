//! Scans tiles on all threads in one trip through memory, with no thread ever waiting.
//!
//! A worker claims the next tile, sums it and posts its total. The tile is then in its cache, and
//! it finishes the tile as soon as all earlier totals are posted. If one is missing because its
//! worker was preempted, the others put their tiles aside and carry on, at the cost of reading
//! those again later. So nothing spins, and nothing depends on how many workers really run.

use std::{
    collections::VecDeque,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use rayon::prelude::*;

use super::tree::Counter;

/// Equal tiles of a power-of-two size. Each is summed once, and later finished once.
pub trait Tiles: Sync {
    type Node: Copy + Send + Sync;

    fn join(&self, left: Self::Node, right: Self::Node) -> Self::Node;

    fn total(&self, tile: usize) -> Self::Node;

    /// Takes the prefixes at the tile's two ends, and the tile that this thread will sum next.
    fn finish(
        &self,
        tile: usize,
        before: Option<Self::Node>,
        after: Self::Node,
        next: Option<usize>,
    );
}

/// Finishes `count` tiles that follow the prefix `start`, and returns the prefix after them.
pub fn run<T: Tiles>(
    tiles: &T,
    count: usize,
    start: Option<T::Node>,
    workers: usize,
) -> Option<T::Node> {
    let board =
        Board { tiles, unclaimed: AtomicUsize::new(0), totals: vec![OnceLock::new(); count] };
    let mut workers: Vec<_> = (0..workers)
        .map(|_| Worker { summed: VecDeque::new(), counter: Counter::new(start) })
        .collect();
    // The first pass posts every total, so the second leaves no tile aside.
    for _ in 0..2 {
        workers.par_iter_mut().with_max_len(1).for_each(|worker| worker.work(&board));
        if workers.iter().all(|worker| worker.summed.is_empty()) {
            break;
        }
    }
    let furthest = workers.iter().max_by_key(|worker| worker.counter.count());
    furthest.map_or(start, |worker| worker.counter.end())
}

struct Board<'a, T: Tiles> {
    tiles: &'a T,
    unclaimed: AtomicUsize,
    totals: Vec<OnceLock<T::Node>>,
}

impl<T: Tiles> Board<'_, T> {
    fn claim(&self) -> Option<usize> {
        // Relaxed: it only hands out distinct numbers. Totals are ordered by their `OnceLock`.
        Some(self.unclaimed.fetch_add(1, Ordering::Relaxed))
            .filter(|&tile| tile < self.totals.len())
    }
}

struct Worker<N> {
    /// Its tiles that are summed but not finished, in order.
    summed: VecDeque<usize>,
    /// Each worker follows all the totals itself, so none depends on another for a prefix.
    counter: Counter<N>,
}

impl<N: Copy> Worker<N> {
    fn work<T: Tiles<Node = N>>(&mut self, board: &Board<'_, T>) {
        let mut next = board.claim();
        while let Some(tile) = next {
            _ = board.totals[tile].set(board.tiles.total(tile));
            next = board.claim();
            // The newest tile waits a turn, by when the totals before it are normally posted.
            self.finish_ready(board, next);
            self.summed.push_back(tile);
        }
        self.finish_ready(board, None);
    }

    fn finish_ready<T: Tiles<Node = N>>(&mut self, board: &Board<'_, T>, next: Option<usize>) {
        while let Some(&tile) = self.summed.front() {
            let position = self.counter.count();
            let Some(&total) = board.totals[position].get() else { return };
            let before = self.counter.end();
            let after = self.counter.push(total, |left, right| board.tiles.join(left, right));
            if position == tile {
                board.tiles.finish(tile, before, after, next);
                self.summed.pop_front();
            }
        }
    }
}
