//! Scans tiles on all threads in one trip through memory, with no thread ever waiting.
//!
//! A worker claims the next tile, sums it and posts its total. It finishes the tile a turn later,
//! from its cache, by when the totals before it are normally posted. If one is missing because its
//! worker was preempted, the others put their tiles aside and carry on, and all share those out at
//! the end. So nothing spins, and nothing depends on how many workers really run.

use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;

use super::tree::Counter;

/// Equal tiles of a power-of-two size. Each is summed once, and later finished once.
pub trait Tiles: Sync {
    type Node: Copy + Send + Sync;

    fn join(&self, left: Self::Node, right: Self::Node) -> Self::Node;

    fn total(&self, tile: usize) -> Self::Node;

    /// Takes the prefixes at the tile's two ends, and a later tile that this thread is likely to read next.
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
    let workers = (0..workers).into_par_iter().with_max_len(1);
    let mut put_aside: Vec<_> = workers.flat_map_iter(|_| board.work(start)).collect();

    put_aside.sort_unstable();
    let mut counter = Counter::new(start);
    let bounds = |&tile| (tile, board.bounds(&mut counter, tile).expect("every total is posted"));
    let leftovers: Vec<_> = put_aside.iter().map(bounds).collect();
    leftovers.par_iter().enumerate().for_each(|(at, &(tile, (before, after)))| {
        tiles.finish(tile, before, after, put_aside.get(at + 1).copied());
    });
    board.advance(&mut counter, count);
    counter.end()
}

struct Board<'a, T: Tiles> {
    tiles: &'a T,
    unclaimed: AtomicUsize,
    totals: Vec<OnceLock<T::Node>>,
}

impl<T: Tiles> Board<'_, T> {
    /// Works until no tile is unclaimed. Returns the tiles that it summed but could not finish.
    fn work(&self, start: Option<T::Node>) -> Vec<usize> {
        // Each worker follows all the totals itself, so none depends on another for a prefix.
        let (mut counter, mut put_aside) = (Counter::new(start), Vec::new());
        let mut try_finish = |tile, next| match self.bounds(&mut counter, tile) {
            Some((before, after)) => self.tiles.finish(tile, before, after, next),
            None => put_aside.push(tile),
        };
        let (mut summed, mut next) = (None, self.claim());
        while let Some(tile) = next {
            _ = self.totals[tile].set(self.tiles.total(tile));
            next = self.claim();
            if let Some(earlier) = summed.replace(tile) {
                try_finish(earlier, next);
            }
        }
        if let Some(last) = summed {
            try_finish(last, None);
        }
        put_aside
    }

    fn claim(&self) -> Option<usize> {
        // Relaxed: it only hands out distinct numbers. Totals are ordered by their `OnceLock`.
        Some(self.unclaimed.fetch_add(1, Ordering::Relaxed))
            .filter(|&tile| tile < self.totals.len())
    }

    /// The prefixes at a tile's ends, if all totals up to its own are posted.
    fn bounds(
        &self,
        counter: &mut Counter<T::Node>,
        tile: usize,
    ) -> Option<(Option<T::Node>, T::Node)> {
        self.advance(counter, tile)?;
        let before = counter.end();
        self.advance(counter, tile + 1)?;
        Some((before, counter.end()?))
    }

    /// Feeds the counter the totals before `end`, as far as they are posted.
    fn advance(&self, counter: &mut Counter<T::Node>, end: usize) -> Option<()> {
        while counter.count() < end {
            counter.push(*self.totals[counter.count()].get()?, |left, right| {
                self.tiles.join(left, right)
            });
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Mutex, thread};

    use super::*;

    /// Tiles that are worth 1 each. Summing the third takes until all others are summed.
    struct Stalling {
        count: usize,
        summed: AtomicUsize,
        finished: Mutex<Vec<(usize, Option<usize>, usize)>>,
    }

    impl Tiles for Stalling {
        type Node = usize;

        fn join(&self, left: usize, right: usize) -> usize {
            left + right
        }

        fn total(&self, tile: usize) -> usize {
            while tile == 2 && self.summed.load(Ordering::SeqCst) < self.count - 1 {
                thread::yield_now();
            }
            self.summed.fetch_add(1, Ordering::SeqCst);
            1
        }

        fn finish(&self, tile: usize, before: Option<usize>, after: usize, _: Option<usize>) {
            self.finished.lock().unwrap().push((tile, before, after));
        }
    }

    #[test]
    fn the_others_carry_on_past_a_stalled_worker() {
        let tiles =
            Stalling { count: 100, summed: AtomicUsize::new(0), finished: Mutex::default() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        assert_eq!(pool.install(|| run(&tiles, tiles.count, Some(7), 3)), Some(107));
        let mut finished = tiles.finished.into_inner().unwrap();
        finished.sort_unstable();
        assert!(finished.into_iter().eq((0..100).map(|tile| (tile, Some(7 + tile), 8 + tile))));
    }
}
