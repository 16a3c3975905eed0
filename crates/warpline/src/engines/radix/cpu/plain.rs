//! Keys whose stable order any sort gives, because equal ones have the same bits and carry no values.

use std::slice;

use crate::{
    cpu::{Shared, lanes::with_avx2, parallel_for, quicksort},
    types::{Bits, Order},
};

/// Where the segments of some keys end, if they are not one.
pub type Ends<'a> = Option<&'a mut dyn Iterator<Item = usize>>;

/// Segments are sorted on this thread. Keys with one code all get the same bits.
///
/// # Safety
///
/// Both arrays must have so many keys, of 4 or 8 bytes, and be the same or apart.
pub unsafe fn sort<K: Bits>(arrays: [Shared<K>; 2], count: usize, order: &Order, ends: Ends<'_>) {
    // SAFETY: the contract is the same.
    unsafe {
        match const { size_of::<K>() } {
            4 => sort_as::<K, i32>(arrays, count, order, ends),
            _ => sort_as::<K, i64>(arrays, count, order, ends),
        }
    }
}

unsafe fn sort_as<K: Bits, Signed: quicksort::Key>(
    [from, to]: [Shared<K>; 2],
    count: usize,
    order: &Order,
    ends: Ends<'_>,
) {
    assert!(size_of::<K>() == size_of::<Signed>());
    let (order, sign) = (*order, K::truncated(1 << (8 * size_of::<K>() - 1)));
    let changes = order.flip != sign.into() || !order.is_a_flip();
    // SAFETY: the caller vouches for the keys, and each is in one range.
    unsafe {
        if changes || from.at(0) != to.at(0) {
            parallel_for(count, size_of::<K>(), &|range| {
                convert(from.at(range.start), to.at(range.start), range.len(), move |key| {
                    order.encode(key) ^ sign
                });
            });
        }
        let decode = |codes: &mut [Signed]| {
            if changes {
                let first = codes.as_mut_ptr().cast::<K>();
                convert(first, first, codes.len(), move |code| order.decode(code ^ sign));
            }
        };
        let codes = slice::from_raw_parts_mut(to.at(0).cast::<Signed>(), count);
        let Some(ends) = ends else { return quicksort::sort_in_parallel(codes, &decode) };
        quicksort::sort_each(codes, ends);
        decode(codes);
    }
}

#[inline(always)]
unsafe fn convert<K: Bits>(from: *const K, to: *mut K, count: usize, map: impl Fn(K) -> K) {
    // SAFETY: the caller vouches for the keys. The compiler widens neither loop unless it knows how they overlap.
    unsafe {
        let keys = slice::from_raw_parts_mut(to, count);
        with_avx2!(match from == keys.as_ptr() {
            true => keys.iter_mut().for_each(|key| *key = map(*key)),
            false => keys
                .iter_mut()
                .zip(slice::from_raw_parts(from, count))
                .for_each(|(to, &key)| *to = map(key)),
        })
    }
}

/// # Safety
///
/// Both arrays must have so many keys, and be the same or apart.
pub unsafe fn reverse<K: Bits>([from, to]: [Shared<K>; 2], count: usize) {
    // SAFETY: a range and its mirror image are one task's, and lie apart since the middle key is in neither.
    unsafe {
        parallel_for(count / 2, 2 * size_of::<K>(), &|range| {
            let [near, far] = [range.start, count - range.end].map(|at| {
                if from.at(0) != to.at(0) {
                    to.at(at).copy_from_nonoverlapping(from.at(at), range.len());
                }
                slice::from_raw_parts_mut(to.at(at), range.len())
            });
            with_avx2!(
                near.iter_mut().zip(far.iter_mut().rev()).for_each(|(a, b)| std::mem::swap(a, b))
            );
        });
        if count % 2 == 1 {
            to.at(count / 2).write(*from.at(count / 2));
        }
    }
}
