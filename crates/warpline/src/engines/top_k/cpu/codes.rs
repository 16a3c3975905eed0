//! The loops that read keys, which are all of the selection that knows their width.

use std::{marker::PhantomData, mem::MaybeUninit, ops::Range, slice};

use arrayvec::ArrayVec;

use super::counting;
use crate::{
    access::Strided,
    cpu::{compact, lanes::with_avx2},
    engines::top_k::Ranking,
    types::Bits,
};

/// So many keys are encoded at a time.
const TILE: usize = 512;

/// A code, and below it an index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u128);

impl Entry {
    #[inline(always)]
    pub fn new(code: u64, index: usize) -> Self {
        Self(u128::from(code) << 64 | index as u128)
    }

    #[inline(always)]
    pub fn code(self) -> u64 {
        (self.0 >> 64) as u64
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Some keys. The methods need the indices that they are given to be among them.
pub trait Codes: Sync {
    fn key_bytes(&self) -> usize;

    fn last_code(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.key_bytes())
    }

    /// Gives each entry the code at its index.
    unsafe fn look_up(&self, entries: &mut [Entry]);

    /// Appends their entries, for which there is room.
    unsafe fn list(&self, range: Range<usize>, to: &mut Vec<Entry>);

    /// Lists those of some ranks in their order, where `counting` suits them. There is room for one more.
    unsafe fn select_by_counting(
        &self,
        range: Range<usize>,
        ranks: Range<usize>,
        to: &mut Vec<Entry>,
    );

    /// Hands `emit` those whose codes are from `low` to `high` while it returns true, and counts those below.
    unsafe fn filter(&self, range: Range<usize>, codes: [u64; 2], emit: Emit<'_>) -> usize;
}

pub type Emit<'a> = &'a (dyn Fn(&[Entry]) -> bool + Sync);

pub struct Keys<K> {
    items: Strided,
    ranking: Ranking,
    width: PhantomData<fn() -> K>,
}

impl<K: Bits> Keys<K> {
    /// They are of the size of a `K`, and on the CPU.
    pub fn new(items: Strided, ranking: Ranking) -> Self {
        Self { items, ranking, width: PhantomData }
    }

    /// Fills the room, which is as long as the range or longer, with codes and then with the last one up to a multiple of 64.
    #[inline(always)]
    unsafe fn encode<'a>(
        &self,
        range: Range<usize>,
        room: &'a mut [MaybeUninit<K>],
    ) -> &'a [[K; 64]] {
        let (ranking, count) = (self.ranking, range.len());
        let room = &mut room[..count.next_multiple_of(64)];
        if let Some(last) = room.last_chunk_mut::<64>() {
            *last = [MaybeUninit::new(K::truncated(u64::MAX)); 64];
        }
        let to = room.as_mut_ptr().cast::<K>();
        // SAFETY: the caller vouches for the keys, and all of the room has been written by the end.
        unsafe {
            if self.items.is_lazy() {
                self.items.load_bytes(range.start, count, size_of::<K>(), to.cast());
                slice::from_raw_parts_mut(to, count)
                    .iter_mut()
                    .for_each(|key| *key = ranking.encode(*key));
            } else {
                let keys = slice::from_raw_parts(self.items.at(0, range.start).cast::<K>(), count);
                for (code, &key) in room.iter_mut().zip(keys) {
                    code.write(ranking.encode(key));
                }
            }
            slice::from_raw_parts(to.cast(), count.div_ceil(64))
        }
    }
}

impl<K: Bits> Codes for Keys<K> {
    fn key_bytes(&self) -> usize {
        size_of::<K>()
    }

    unsafe fn look_up(&self, entries: &mut [Entry]) {
        entries.iter().for_each(|it| self.items.prefetch::<K>(it.index()..it.index() + 1));
        for entry in entries {
            let (at, mut key) = (entry.index(), K::default());
            // SAFETY: the contract is the same.
            unsafe {
                match self.items.is_lazy() {
                    true => self.items.load(0, at..at + 1, &mut key),
                    false => key = *self.items.at(0, at).cast(),
                }
            }
            *entry = Entry::new(self.ranking.encode(key).into(), at);
        }
    }

    unsafe fn list(&self, range: Range<usize>, to: &mut Vec<Entry>) {
        let mut room = [MaybeUninit::uninit(); TILE];
        with_avx2!(for tile in tiles(&range) {
            // SAFETY: the tile is a part of the range.
            let codes = unsafe { self.encode(tile.clone(), &mut room) }.as_flattened();
            to.extend(tile.zip(codes).map(|(at, &code)| Entry::new(code.into(), at)));
        });
    }

    unsafe fn select_by_counting(
        &self,
        range: Range<usize>,
        ranks: Range<usize>,
        to: &mut Vec<Entry>,
    ) {
        let mut room = [MaybeUninit::uninit(); counting::LONGEST];
        let (first, length, start, count) = (range.start, range.len(), ranks.start, ranks.len());
        // The last slot takes those that are not wanted.
        to.resize(count + 1, Entry(0));
        let slots = &mut to[..];
        with_avx2!({
            // SAFETY: the contract is the same.
            let groups = unsafe { self.encode(range, &mut room) };
            counting::select(groups, length, ranks, move |rank, code: K, place| {
                slots[rank.wrapping_sub(start).min(count)] = Entry::new(code.into(), first + place);
            });
        });
        to.truncate(count);
    }

    unsafe fn filter(&self, range: Range<usize>, [low, high]: [u64; 2], emit: Emit<'_>) -> usize {
        let (low, high, mut below) = (K::truncated(low), K::truncated(high), 0);
        let (mut room, mut batch) =
            ([MaybeUninit::uninit(); TILE], ArrayVec::<Entry, { 2 * TILE }>::new());
        with_avx2!(for tile in tiles(&range) {
            self.items.prefetch::<K>(tile.start + 2 * TILE..tile.end + 2 * TILE);
            // SAFETY: the tile is a part of the range.
            let groups = unsafe { self.encode(tile.clone(), &mut room) };
            for (first, group) in tile.clone().step_by(64).zip(groups) {
                let mut mask = compact::mask_of(64, |at| group[at] <= high)
                    & u64::MAX >> (first + 64).saturating_sub(tile.end);
                if low > K::default() {
                    let lower = compact::mask_of(64, |at| group[at] < low);
                    (below, mask) = (below + lower.count_ones() as usize, mask & !lower);
                }
                compact::for_each_bit(mask, |at| {
                    batch.push(Entry::new(group[at].into(), first + at))
                });
            }
            if batch.len() >= TILE || tile.end == range.end {
                if !emit(&batch) {
                    break;
                }
                batch.clear();
            }
        });
        below
    }
}

#[inline(always)]
fn tiles(range: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(TILE).map(|first| first..range.end.min(first + TILE))
}
