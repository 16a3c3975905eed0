//! Exact sums in a table of `f64`s, which hold ordinary data without error. The few errors are listed.
//!
//! A sum of narrow floats takes one, which has 29 bits to spare. A sum of `f64`s takes a second for the errors of the first.

use std::{
    mem::MaybeUninit,
    slice,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{Cells, Work, sums};
use crate::{
    Result,
    base::lock,
    cpu::{Shared, lanes::with_avx2, parallel_for, try_with_capacity},
    engines::{
        exact_sum::{Limbs, for_each_number, parts_of, two_sum},
        groups::Order,
    },
    types::Arithmetic,
};

/// The list may have one number in so many.
const LISTED_SHARE: usize = 32;
/// So many numbers are added one by one, and then checked in SIMD.
const BATCH: usize = 256;
/// The `f32`s of the largest element.
const MOST_PARTS: usize = 64;
/// No item leaves it so, since each is first added to zero.
const UNTOUCHED: f64 = -0.0;

/// It writes nothing, and returns false, if too many numbers lie too far apart, or a sum of `f64`s is not finite.
pub fn reduce<A: Arithmetic, O: Order>(work: &Work<'_>) -> Result<bool> {
    let &Work { job, indices, tables, .. } = work;
    let levels = || const { Cells::of::<O>() }.host_words();
    let parts = parts_of::<A>;
    // A group has its parts for each level in turn.
    let size = || levels() * parts();
    // Tables that share a cache line would pass it to and fro.
    let stride = (indices.groups + 1) * size() + 16;
    let mut room = try_with_capacity::<f64>(tables * stride)?;
    let cells = Shared::new(room.as_mut_ptr());
    let list = List::new(indices.length.most * parts() / LISTED_SHARE, levels() > 1)?;
    // SAFETY: the job is on the CPU. The tables have every group, and in each step a cell is one thread's.
    unsafe {
        parallel_for(tables * stride, size_of::<f64>(), &move |all| {
            all.for_each(|at| cells.at(at).write(UNTOUCHED))
        });
        work.for_each_batch::<A::Input>(&|table, groups, items| {
            if list.is_full.load(Relaxed) {
                return;
            }
            with_avx2!({
                let (cells, given) = (cells.at(table * stride), job.bindings.read::<A::List>());
                work.prefetch(cells, size() * size_of::<f64>(), groups);
                let mut room = MaybeUninit::<[f64; BATCH]>::uninit();
                let numbers = room.as_mut_ptr().cast::<f64>();
                'batches: for (groups, items) in
                    groups.chunks(BATCH / parts()).zip(items.chunks(BATCH / parts()))
                {
                    for (k, &item) in items.iter().enumerate() {
                        for_each_number::<A>(item, given, |part, number| {
                            numbers.add(k * parts() + part).write(number + 0.0)
                        });
                    }
                    let numbers = slice::from_raw_parts_mut(numbers, groups.len() * parts());
                    for level in 0..levels() {
                        if add((cells.add(level * parts()), size()), parts(), groups, numbers) {
                            continue 'batches;
                        }
                    }
                    list.extend(groups, numbers);
                }
            });
        });
    }
    if list.is_full.load(Relaxed) {
        return Ok(false);
    }
    let mut listed = std::mem::take(&mut *lock(&list.numbers));
    listed.sort_unstable_by_key(|&(at, _)| at);
    // SAFETY: the tables have every group, and are only read now.
    let own = |at: usize| (0..tables).map(move |table| unsafe { *cells.at(table * stride + at) });
    let is_touched =
        |group: usize| own(group * size()).any(|it| it.to_bits() != UNTOUCHED.to_bits());
    sums::write::<A, O, _>(work, work.cost_of_reading(8 * size()), is_touched, |groups| {
        let mut listed = &listed[listed.partition_point(|it| it.0 < groups.start * parts())..];
        move |group: usize, sums: &mut [Limbs]| {
            for (part, sum) in sums.iter_mut().enumerate() {
                for level in 0..levels() {
                    own(group * size() + level * parts() + part).for_each(|number| sum.add(number));
                }
                while let [(place, number), rest @ ..] = listed
                    && *place == group * parts() + part
                {
                    sum.add(*number);
                    listed = rest;
                }
            }
        }
    })
    .map(|()| true)
}

/// Adds so many numbers to each of some groups, and replaces them with the errors. Returns whether those are all zero.
///
/// # Safety
///
/// The table, whose groups are so many cells apart, must have those. The numbers must be at most a batch.
#[inline(always)]
unsafe fn add(
    (table, step): (*mut f64, usize),
    parts: usize,
    groups: &[u32],
    numbers: &mut [f64],
) -> bool {
    let mut room = MaybeUninit::<[f64; BATCH]>::uninit();
    let (olds, mut errors) = (room.as_mut_ptr().cast::<f64>(), 0);
    // A plain copy of several old sums would take overlapping loads, which stall behind the last stores.
    let flipped = |old: f64| if parts > 1 { -old } else { old };
    // SAFETY: the caller vouches for the cells, and there is room for an old one for each number.
    unsafe {
        for (k, &group) in groups.iter().enumerate() {
            // With all loads before the stores, the compiler takes the parts together.
            let (cells, mut sums, mut own) =
                (table.add(group as usize * step), [0.0; MOST_PARTS], [0.0; MOST_PARTS]);
            for part in 0..parts {
                let old = *cells.add(part);
                (sums[part], own[part]) =
                    (old + *numbers.get_unchecked(k * parts + part), flipped(old));
            }
            cells.copy_from_nonoverlapping(sums.as_ptr(), parts);
            olds.add(k * parts).copy_from_nonoverlapping(own.as_ptr(), parts);
        }
        for (at, number) in numbers.iter_mut().enumerate() {
            *number = two_sum(flipped(*olds.add(at)), *number).1;
            errors |= number.to_bits();
        }
    }
    errors << 1 == 0
}

/// Numbers, each with the place of its sum.
struct List {
    numbers: Mutex<Vec<(usize, f64)>>,
    /// Whether finite items can add up to an infinity.
    may_overflow: bool,
    /// Relaxed: it only spares work until the threads have joined.
    is_full: AtomicBool,
}

impl List {
    fn new(capacity: usize, may_overflow: bool) -> Result<Self> {
        let numbers = Mutex::new(try_with_capacity(capacity)?);
        Ok(Self { numbers, may_overflow, is_full: false.into() })
    }

    /// Takes the errors of some groups. That of a sum which is not finite is a NaN.
    #[inline(never)]
    fn extend(&self, groups: &[u32], errors: &[f64]) {
        let (mut listed, parts) = (lock(&self.numbers), errors.len() / groups.len());
        for (at, &error) in errors.iter().enumerate().filter(|it| *it.1 != 0.0) {
            match error.is_finite() {
                true if listed.len() < listed.capacity() => {
                    listed.push((groups[at / parts] as usize * parts + at % parts, error))
                }
                false if !self.may_overflow => {}
                _ => self.is_full.store(true, Relaxed),
            }
        }
    }
}
