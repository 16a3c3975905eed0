//! The ways to sort a part that are faster than going by its digits, where they apply.

use std::{ptr, slice};

use super::{
    entries, few,
    part::Part,
    plain,
    ties::{self, Ties},
    trend::Trend,
};
use crate::{
    cpu::{parallel_for, quicksort},
    types::Bits,
};

/// Beyond so many bits, a quicksort of entries costs less than their passes.
const MOST_BITS_BY_DIGITS: u32 = 40;
/// Fewer keys are not worth a sample of their values, or a list of their ties.
const FEWEST_SAMPLED: usize = 2048;

/// The part must be stored, and have two items or more unless it is of segments. Each method says whether it has
/// sorted it.
impl<K: Bits, const V: usize> Part<'_, K, V> {
    /// For plain keys in short segments, which share all work but the sorting networks.
    pub unsafe fn sort_segments(self, ends: &mut dyn Iterator<Item = usize>) -> bool {
        let Self { from, to, count, order, .. } = self;
        // SAFETY: the caller vouches for the items.
        unsafe {
            let applies = const { V == 0 && size_of::<K>() >= 4 }
                && self.is_plain
                && !ties::any_is_merged(slice::from_raw_parts(from.keys.at(0), count), order);
            if applies {
                plain::sort([from.keys, to.keys], count, order, Some(ends));
            }
            applies
        }
    }

    /// For keys that are in order, or plain.
    pub unsafe fn sort_without_scratch(self) -> bool {
        let Self { from, to, count, order, mask, .. } = self;
        // SAFETY: the caller vouches for the items, and each is in one range.
        unsafe {
            let keys = slice::from_raw_parts(from.keys.at(0), count);
            let (trend, arrays) = (Trend::of(keys, order, mask), [from.keys, to.keys]);
            if !trend.falls() {
                parallel_for(count, self.item_bytes(), &|range| from.copy_to(to, range));
                return true;
            }
            if const { V == 0 && size_of::<K>() >= 4 }
                && self.is_plain
                && count >= FEWEST_SAMPLED
                && few::sort(arrays, count, order)
            {
                return true;
            }
            let is_quick =
                size_of::<K>() >= 4 && (quicksort::has_simd() || count <= entries::MOST_NARROW);
            if const { V > 0 } || !self.is_plain || trend.rises() && !is_quick {
                return false;
            }
            let mut ties = None;
            if ties::any_is_merged(keys, order) {
                ties = (count >= FEWEST_SAMPLED).then(|| Ties::of(keys, order)).flatten();
                if ties.is_none() {
                    return false;
                }
            }
            match trend.rises() {
                true => plain::sort(arrays, count, order, None),
                false => plain::reverse(arrays, count),
            }
            if let Some(ties) = ties {
                ties.restore(slice::from_raw_parts_mut(to.keys.at(0), count), order);
            }
        }
        true
    }

    /// For few keys, or wide ones.
    pub unsafe fn sort_by_entries(self, scratch: &mut Vec<u64>) -> bool {
        let Self { from, to, count, order, mask, .. } = self;
        let suits = |bits: u64| {
            let width = u64::BITS.saturating_sub(bits.leading_zeros() + bits.trailing_zeros());
            count <= entries::MOST_NARROW || width > MOST_BITS_BY_DIGITS && quicksort::has_simd()
        };
        if !suits(mask) || scratch.try_reserve_exact(count + count.max(to.words(count))).is_err() {
            return false;
        }
        let (codes, room) = (scratch.as_mut_ptr(), scratch.as_mut_ptr().wrapping_add(count));
        // SAFETY: the caller vouches for the items. The room is the entries', and then that of a copy.
        unsafe {
            let varying =
                entries::encode(slice::from_raw_parts(from.keys.at(0), count), *order, mask, codes);
            if !suits(varying) {
                return false;
            }
            let order = slice::from_raw_parts_mut(codes, count);
            entries::argsort(order, varying, room);
            let (mut from, copy) = (from, to.within(room, count));
            if from.keys.at(0) == to.keys.at(0) {
                ptr::copy_nonoverlapping(from.keys.at(0), copy.keys.at(0), count);
                from = from.with_keys(copy.keys.at(0));
            }
            if from.shares_values_with(to) {
                ptr::copy_nonoverlapping(from.value(0), copy.value(0), count * to.value_bytes());
                from = from.with_values(copy.value(0));
            }
            for (slot, &at) in order.iter().enumerate() {
                from.move_item((at as usize, from.key(at as usize)), to, slot);
            }
        }
        true
    }
}
