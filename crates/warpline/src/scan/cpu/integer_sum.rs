//! The sweep for integer sums, which are exact in any order and so can stay in registers.

use std::{mem::transmute_copy, ops::Range, ptr};

use fearless_simd::{Level, Simd, SimdBase, dispatch};

use super::{Job, Span, Sweep};
use crate::{Combine, Element, Widen, cpu::memory, runs::Runs};

/// A job whose output and accumulator are the same integer type.
pub(super) struct IntegerSum<'a, I, O: Element, Op: Combine<O>, R>(pub &'a Job<'a, I, O, Op, R>);

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs> Sweep for IntegerSum<'_, I, O, Op, R> {
    type Node = Op::Accumulator;
    const ITEM_BYTES: usize = size_of::<O>();

    fn join(&self, left: Self::Node, right: Self::Node) -> Self::Node {
        self.0.combine(left, right)
    }

    unsafe fn total(&self, range: Range<usize>) -> Self::Node {
        // SAFETY: the caller vouches for the range.
        let items =
            unsafe { std::slice::from_raw_parts(self.0.input.add(range.start), range.len()) };
        dispatch!(Level::new(), _ => {
            let mut sum = Self::zero();
            for &item in items {
                sum = self.0.combine(sum, Job::<I, O, Op, R>::widen(item));
            }
            sum
        })
    }

    #[inline]
    unsafe fn scan(&self, span: Span<Self::Node>) -> Self::Node {
        // SAFETY: the caller vouches for the range.
        dispatch!(Level::new(), simd => unsafe { self.scan_with(simd, &span) })
    }
}

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs> IntegerSum<'_, I, O, Op, R> {
    fn zero() -> Op::Accumulator {
        // SAFETY: all zeros is a valid element.
        unsafe { std::mem::zeroed() }
    }

    /// Wrapping sums are the same signed or unsigned, so the size alone picks the vector.
    #[inline(always)]
    unsafe fn scan_with<S: Simd>(&self, simd: S, span: &Span<Op::Accumulator>) -> Op::Accumulator {
        // SAFETY: the lanes have the output's size, and the caller vouches for the range.
        unsafe {
            match const { size_of::<O>() } {
                1 => self.scan_vectors::<S, S::u8s>(simd, span),
                2 => self.scan_vectors::<S, S::u16s>(simd, span),
                4 => self.scan_vectors::<S, S::u32s>(simd, span),
                _ => self.scan_vectors::<S, S::u64s>(simd, span),
            }
        }
    }

    #[inline(always)]
    unsafe fn scan_vectors<S: Simd, V: SimdBase<S>>(
        &self,
        simd: S,
        span: &Span<Op::Accumulator>,
    ) -> Op::Accumulator {
        let job = self.0;
        let (input, output, exclusive, streams) =
            (job.input, job.output, job.exclusive, job.streams());
        let Range { start, end } = span.range;
        // SAFETY: every index is within the range, and an item is read before its result is written.
        // A lane and an accumulator are integers of one size.
        unsafe {
            let first = end.min(start + output.add(start).align_offset(size_of::<V>()));
            let last = first + (end - first) / V::LEN * V::LEN;
            let sum = self.scan_items(start..first, span.before.unwrap_or(Self::zero()));
            let mut carry = V::simd_from(simd, transmute_copy::<_, V::Element>(&sum));
            for at in (first..last).step_by(V::LEN) {
                let items = if size_of::<I>() == size_of::<O>() {
                    V::load_array(simd, input.add(at).cast::<V::Array>().read_unaligned())
                } else {
                    V::from_fn(simd, |k| {
                        transmute_copy(&Job::<I, O, Op, R>::widen(*input.add(at + k)))
                    })
                };
                let sums = lane_sums(items);
                let results =
                    if exclusive { carry + sums - items } else { carry + sums }.to_array();
                carry += sums[V::LEN - 1];
                job.prefetch(at + span.ahead);
                if streams {
                    memory::stream_aligned(
                        output.add(at).cast(),
                        ptr::from_ref(&results).cast(),
                        size_of::<V>(),
                    );
                } else {
                    output.add(at).cast::<V::Array>().write(results);
                }
            }
            if streams {
                memory::end_streaming();
            }
            self.scan_items(last..end, transmute_copy(&carry[0]))
        }
    }

    #[inline(always)]
    unsafe fn scan_items(&self, range: Range<usize>, mut sum: Op::Accumulator) -> Op::Accumulator {
        let job = self.0;
        for at in range {
            let before = sum;
            // SAFETY: the caller vouches for the range.
            unsafe {
                sum = job.combine(sum, Job::<I, O, Op, R>::widen(*job.input.add(at)));
                job.output.add(at).write(Job::<I, O, Op, R>::finish(if job.exclusive {
                    before
                } else {
                    sum
                }));
            }
        }
        sum
    }
}

/// The inclusive sums of a vector's lanes.
#[inline(always)]
fn lane_sums<S: Simd, V: SimdBase<S>>(mut sums: V) -> V {
    macro_rules! add_shifted {
        ($($lanes:literal)*) => {$(
            if $lanes < V::LEN {
                sums += sums.shift_elements_right::<$lanes>(V::Element::default());
            }
        )*};
    }
    add_shifted!(1 2 4 8 16 32);
    sums
}
