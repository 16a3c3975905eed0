//! Nodes side by side in SIMD registers, for the built-in operators on single numbers.

use std::{mem, slice};

use fearless_simd::Simd;

use super::{
    cursor::Cursor,
    problem::{Node, Partial, Problem, Starts},
};
use crate::cpu::{
    lanes::{Lanes, Mask, Pattern, pattern},
    tree::MAX_NODES,
};

/// Without keys, `starts` stays empty and the compiler drops all work on it.
pub(super) struct Register<S: Simd, P: Problem> {
    pub values: Lanes<S, P::Value>,
    starts: Mask<S, P::Value>,
}

impl<S: Simd, P: Problem> Copy for Register<S, P> {}
impl<S: Simd, P: Problem> Clone for Register<S, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Simd, P: Problem> Register<S, P> {
    pub const COUNT: usize = Lanes::<S, P::Value>::COUNT;

    /// The leaves that start `at`, which the cursor must have, given their flags.
    #[inline(always)]
    pub unsafe fn read(simd: S, cursor: &Cursor<'_, P>, at: usize, flags: &[i8]) -> Self {
        // SAFETY: the caller vouches for the items, and plain ones are values as they stand.
        let mut values = unsafe {
            if P::is_plain() {
                Lanes::load(simd, cursor.input.add(at).cast())
            } else {
                Lanes::from_fn(
                    simd,
                    #[inline(always)]
                    |k| cursor.value(at + k),
                )
            }
        };
        let starts = if P::Starts::KEYED { Mask::widen(simd, flags) } else { Mask::none(simd) };
        if let Some(init) = cursor.problem.init().filter(|_| P::Starts::KEYED) {
            values = starts.select(Self::combine(Lanes::splat(simd, init), values), values);
        }
        Self { values, starts }
    }

    /// Copies of a prefix. It only ever stands on the left, where its starts bear on no value.
    #[inline(always)]
    pub fn splat(simd: S, prefix: Node<P>) -> Self {
        Self { values: Lanes::splat(simd, prefix.value), starts: Mask::none(simd) }
    }

    /// For nodes that are known to have none, which the compiler then knows too.
    #[inline(always)]
    pub fn without_starts(self, simd: S) -> Self {
        Self { starts: Mask::none(simd), ..self }
    }

    #[inline(always)]
    pub fn node(&self, k: usize) -> Node<P> {
        Partial {
            value: self.values.as_slice()[k],
            starts: Starts::new(self.starts.test(k).into()),
        }
    }

    /// Every lane gets the last one's node.
    #[inline(always)]
    pub fn broadcast_last(self) -> Self {
        self.permute(pattern!(P::Value, |_k| Self::COUNT.saturating_sub(1)))
    }

    /// The shuffle keeps the compiler from holding `self` in pieces for the sake of this one lane.
    #[inline(always)]
    pub fn last(self) -> Node<P> {
        self.broadcast_last().node(0)
    }

    #[inline(always)]
    pub fn join(self, right: Self) -> Self {
        let joined = Self::combine(self.values, right.values);
        let values =
            if P::Starts::KEYED { right.starts.select(right.values, joined) } else { joined };
        Self { values, starts: self.starts.or(right.starts) }
    }

    #[inline(always)]
    fn combine(left: Lanes<S, P::Value>, right: Lanes<S, P::Value>) -> Lanes<S, P::Value> {
        Lanes::new(P::combine_lanes::<S>(left.0, right.0))
    }

    #[inline(always)]
    pub fn permute(self, sources: &Pattern) -> Self {
        Self { values: self.values.permute(sources), starts: Mask(self.starts.0.permute(sources)) }
    }

    #[inline(always)]
    pub fn blend(self, other: Self, from_other: &Pattern) -> Self {
        let starts = Mask(self.starts.0.blend(other.starts.0, from_other));
        Self { values: self.values.blend(other.values, from_other), starts }
    }

    /// The exclusive results of these leaves, from the prefixes before them.
    #[inline(always)]
    pub fn exclusive(self, simd: S, problem: &P, before: Lanes<S, P::Value>) -> Lanes<S, P::Value> {
        match problem.init().filter(|_| P::Starts::KEYED) {
            Some(init) => self.starts.select(Lanes::splat(simd, init), before),
            None => before,
        }
    }

    /// Writes the results that start `at`, which the cursor must have.
    #[inline(always)]
    pub unsafe fn write<const N: usize>(
        cursor: &Cursor<'_, P>,
        at: usize,
        mut registers: [Lanes<S, P::Value>; N],
    ) {
        // SAFETY: the caller vouches for the items, a value of a result's size is one, and all zeros is a valid element.
        unsafe {
            if const { size_of::<P::Output>() == size_of::<P::Value>() } {
                for register in &mut registers {
                    *register = register.canonical();
                }
                let results = Lanes::flatten(&registers);
                return cursor
                    .write(at, slice::from_raw_parts(results.as_ptr().cast(), results.len()));
            }
            for (k, results) in registers.iter().map(Lanes::as_slice).enumerate() {
                let mut finished: [P::Output; MAX_NODES] = mem::zeroed();
                for (finished, &result) in finished.iter_mut().zip(results) {
                    *finished = P::finish(result);
                }
                cursor.write(at + k * Self::COUNT, &finished[..Self::COUNT]);
            }
        }
    }
}
