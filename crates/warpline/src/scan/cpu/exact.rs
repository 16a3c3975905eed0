//! The sweep for operators that are exact in any grouping, which can stay in registers.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::{
    HostJob, Span, Sweep,
    host::{Cursor, Register},
};
use crate::cpu::{
    lanes::{Lanes, for_spans},
    memory,
    tree::extend,
};

/// So many registers share the loop's branches, and are all loaded before any is stored.
const BATCH: usize = 4;

pub(super) struct Exact<'a, J>(pub &'a J);

impl<J: HostJob> Sweep for Exact<'_, J> {
    type Node = J::Value;

    fn join(&self, left: J::Value, right: J::Value) -> J::Value {
        self.0.combine(left, right)
    }

    unsafe fn total(&self, range: Range<usize>) -> J::Value {
        // SAFETY: the caller vouches for the range.
        dispatch!(Level::new(), simd => unsafe { total(self.0, simd, range) })
    }

    #[inline]
    unsafe fn scan(&self, span: Span<J::Value>) -> J::Value {
        // SAFETY: the caller vouches for the range.
        dispatch!(Level::new(), simd => unsafe { scan(self.0, simd, span) })
    }
}

/// All exact built-ins commute, so each lane can keep a total of its own.
#[inline(always)]
unsafe fn total<J: HostJob, S: Simd>(job: &J, simd: S, range: Range<usize>) -> J::Value {
    let (cursor, width) = (job.cursor(range.start), Register::<S, J>::COUNT);
    // SAFETY: a tile is a whole number of registers.
    let mut totals = unsafe { cursor.read_lanes(simd, 0) };
    for register in 1..range.len() / width {
        // SAFETY: as above.
        totals = J::combine_lanes(totals, unsafe { cursor.read_lanes(simd, register * width) });
    }
    scan_lanes::<J, S>(totals).last()
}

#[inline(always)]
unsafe fn scan<J: HostJob, S: Simd>(job: &J, simd: S, span: Span<J::Value>) -> J::Value {
    let (cursor, count, width) =
        (job.cursor(span.range.start), span.range.len(), Register::<S, J>::COUNT);
    let one_item = |before: Option<J::Value>, at| {
        // SAFETY: the index is within the range, and the item is read before it is replaced.
        unsafe {
            let after = extend(before, cursor.read(at), |left, right| job.combine(left, right));
            cursor
                .output
                .add(at)
                .write(J::finish(before.filter(|_| cursor.exclusive).unwrap_or(after)));
            after
        }
    };

    // Single items lead up to a prefix, if there is none yet, and to an aligned store.
    let opening = usize::from(span.before.is_none());
    let first =
        count.min(opening + cursor.output.wrapping_add(opening).align_offset(size_of::<S::u8s>()));
    let registers = (count - first) / width;
    let prefix = span.before.unwrap_or_else(|| one_item(None, 0));
    let mut carry =
        Lanes::splat(simd, (opening..first).fold(prefix, |prefix, at| one_item(Some(prefix), at)));

    let (batched, last) = (first + registers / BATCH * BATCH * width, first + registers * width);
    // SAFETY: the registers are within the range.
    unsafe {
        for at in (first..batched).step_by(BATCH * width) {
            cursor.prefetch(at + span.ahead, BATCH * width);
            carry = scan_registers::<J, S, BATCH>(&cursor, simd, at, carry);
        }
        for at in (batched..last).step_by(width) {
            carry = scan_registers::<J, S, 1>(&cursor, simd, at, carry);
        }
    }
    if cursor.streams {
        memory::end_streaming();
    }
    (last..count).fold(carry.last(), |prefix, at| one_item(Some(prefix), at))
}

/// Scans `N` registers after the prefix that fills `carry`, and returns the next such carry.
#[inline(always)]
unsafe fn scan_registers<J: HostJob, S: Simd, const N: usize>(
    cursor: &Cursor<J>,
    simd: S,
    at: usize,
    mut carry: Register<S, J>,
) -> Register<S, J> {
    let width = Register::<S, J>::COUNT;
    let (mut results, mut before) = ([carry; N], carry);
    for (k, result) in results.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the registers.
        let local = scan_lanes::<J, S>(unsafe { cursor.read_lanes(simd, at + k * width) });
        *result = J::combine_lanes(carry, local);
        carry = J::combine_lanes(carry, local.permute(|_| width - 1));
    }
    if cursor.exclusive {
        for result in &mut results {
            (*result, before) = (before.slide(*result, width - 1), *result);
        }
    }
    // SAFETY: as above.
    unsafe { cursor.write_lanes(at, &results) };
    carry
}

/// The inclusive prefixes of a register's lanes. The upper half of each block takes the last lane of
/// its lower half, which keeps most shuffles within 128 bits, where they are cheap.
#[inline(always)]
fn scan_lanes<J: HostJob, S: Simd>(mut lanes: Register<S, J>) -> Register<S, J> {
    for_spans!(SPAN < Register::<S, J>::COUNT => {
        let lower = lanes.permute(|k| k & !(2 * SPAN - 1) | (SPAN - 1));
        lanes = lanes.blend(J::combine_lanes(lower, lanes), |k| k & SPAN != 0);
    });
    lanes
}
