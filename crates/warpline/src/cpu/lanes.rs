//! A SIMD register of any number type, at the width that the processor has.

use std::{marker::PhantomData, mem::transmute_copy, ptr, slice};

use fearless_simd::{Bytes, ExtractToken, Select, Simd, SimdBase};

use crate::Element;

/// The widest register, in bytes.
const MOST_BYTES: usize = 64;

/// A byte for each byte of a register. It is made by rustc, because LLVM takes long to fold one.
pub type Pattern = [u8; MOST_BYTES];

/// A constant [`Pattern`] for registers of `$t`s, from a number for each lane `$k`: its source in a
/// permutation, or whether a blend takes it from the other register.
macro_rules! pattern {
    ($t:ty, |$k:ident| $lane:expr) => {
        &const {
            let (mut pattern, size, mut byte): (Pattern, _, _) = ([0; _], size_of::<$t>(), 0);
            while byte < pattern.len() {
                let $k = byte / size;
                pattern[byte] = (($lane) as usize * size + byte % size) as u8;
                byte += 1;
            }
            pattern
        }
    };
}
pub(crate) use pattern;

/// A register of `T`s.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lanes<S: Simd, T>(pub S::u8s, PhantomData<T>);

impl<S: Simd, T: Element> Lanes<S, T> {
    pub const COUNT: usize = S::u8s::LEN / size_of::<T>();

    #[inline(always)]
    pub fn new(bytes: S::u8s) -> Self {
        Self(bytes, PhantomData)
    }

    /// # Safety
    ///
    /// `COUNT` items must be readable.
    #[inline(always)]
    pub unsafe fn load(simd: S, items: *const T) -> Self {
        // SAFETY: the caller vouches for the range, and elements have no padding.
        Self::new(S::u8s::from_slice(simd, unsafe {
            slice::from_raw_parts(items.cast(), S::u8s::LEN)
        }))
    }

    /// It is a loop, which takes far less time to compile than a copy of `lane` for each.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_fn(simd: S, lane: impl Fn(usize) -> T) -> Self {
        let mut lanes = Self::new(S::u8s::splat(simd, 0));
        for k in 0..Self::COUNT {
            // SAFETY: the register has that lane, and is aligned for any number.
            unsafe { ptr::from_mut(&mut lanes).cast::<T>().add(k).write(lane(k)) };
        }
        lanes
    }

    #[inline(always)]
    pub fn splat(simd: S, item: T) -> Self {
        // SAFETY: each integer has the size of a `T`.
        Self::new(unsafe {
            match const { size_of::<T>() } {
                1 => S::u8s::splat(simd, transmute_copy(&item)),
                2 => S::u16s::splat(simd, transmute_copy(&item)).to_bytes(),
                4 => S::u32s::splat(simd, transmute_copy(&item)).to_bytes(),
                8 => S::u64s::splat(simd, transmute_copy(&item)).to_bytes(),
                _ => unreachable!("a lane is one number"),
            }
        })
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        Self::flatten(slice::from_ref(self))
    }

    #[inline(always)]
    pub fn flatten(registers: &[Self]) -> &[T] {
        // SAFETY: a register is aligned for any number, and any bytes are a valid element.
        unsafe { slice::from_raw_parts(registers.as_ptr().cast(), registers.len() * Self::COUNT) }
    }

    /// With the positive quiet NaN in place of any other.
    #[inline(always)]
    pub fn canonical(self) -> Self {
        let Some(nan) = (const { T::QUIET_NAN }) else { return self };
        let nans = Self::splat(self.0.token(), nan).0;
        Self::new(if const { size_of::<T>() == 4 } {
            let floats = S::f32s::from_bytes(self.0);
            floats.simd_eq(floats).select(floats, S::f32s::from_bytes(nans)).to_bytes()
        } else {
            let floats = S::f64s::from_bytes(self.0);
            floats.simd_eq(floats).select(floats, S::f64s::from_bytes(nans)).to_bytes()
        })
    }

    /// Each lane takes the one that the pattern names, modulo their count.
    #[inline(always)]
    pub fn permute(self, sources: &Pattern) -> Self {
        Self::new(self.0.swizzle_dyn(self.load_pattern(sources) & (S::u8s::LEN - 1) as u8))
    }

    /// Takes from `other` the lanes for which the pattern is true.
    #[inline(always)]
    pub fn blend(self, other: Self, from_other: &Pattern) -> Self {
        let is_chosen = self.load_pattern(from_other).simd_ge(size_of::<T>() as u8);
        Self::new(is_chosen.select(other.0, self.0))
    }

    /// The last lane of `previous`, and then all but the last of these.
    #[inline(always)]
    pub fn shift_up(self, previous: Self) -> Self {
        let joined = self.blend(previous, pattern!(T, |k| k + 1 == Self::COUNT));
        joined.permute(pattern!(T, |k| k + MOST_BYTES - 1))
    }

    /// LLVM folds no load of over 32 bytes from a constant, and so would not choose the cheapest shuffle.
    #[inline(always)]
    fn load_pattern(self, pattern: &Pattern) -> S::u8s {
        if const { S::u8s::LEN <= 32 } {
            return S::u8s::from_slice(self.0.token(), &pattern[..S::u8s::LEN]);
        }
        let (words, _) = pattern.as_chunks();
        S::u64s::from_fn(self.0.token(), |k| u64::from_ne_bytes(words[k])).to_bytes()
    }
}

/// A truth for each lane of a register of `T`s: all of the lane's bits, or none.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd, T>(pub Lanes<S, T>);

impl<S: Simd, T: Element> Mask<S, T> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        Self(Lanes::new(S::u8s::splat(simd, 0)))
    }

    /// From a byte for each lane, which is 0 or -1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn widen(simd: S, flags: &[i8]) -> Self {
        let flags = &flags[..Lanes::<S, T>::COUNT];
        // SAFETY: a lane is at most eight bytes, which are all the same.
        Self(Lanes::from_fn(
            simd,
            #[inline(always)]
            |k| unsafe { transmute_copy(&i64::from(flags[k])) },
        ))
    }

    #[inline(always)]
    pub fn test(&self, k: usize) -> bool {
        self.0.0[k * size_of::<T>()] != 0
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self(Lanes::new(self.0.0 | other.0.0))
    }

    #[inline(always)]
    pub fn select(self, then: Lanes<S, T>, otherwise: Lanes<S, T>) -> Lanes<S, T> {
        Lanes::new(self.0.0 & then.0 | !self.0.0 & otherwise.0)
    }
}

/// Runs `$body` for each power of two below a register's lane count, with `$span` a constant.
macro_rules! for_spans {
    ($span:ident < $count:expr => $body:expr) => {
        for_spans!($span < $count => $body; 1 2 4 8 16 32)
    };
    ($span:ident < $count:expr => $body:expr; $($value:literal)*) => {$(
        if const { $value < $count } {
            const $span: usize = $value;
            $body;
        }
    )*};
}
pub(crate) use for_spans;

/// Runs code with the processor's widest registers. SSE4.2 takes SSE2's copy, since it has none wider.
macro_rules! with_simd {
    ($simd:pat => $work:expr) => {{
        let level = fearless_simd::Level::new();
        #[cfg(target_arch = "x86_64")]
        let result = $crate::cpu::lanes::with_simd!(level.as_avx512.as_avx2.as_sse2, $simd => $work);
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
    ($level:ident $(.$token:ident)*, $simd:pat => $work:expr) => {
        $(if let Some(token) = $level.$token() {
            fearless_simd::Simd::vectorize(token, #[inline(always)] || {
                let $simd = token;
                $work
            })
        } else)* {
            unreachable!("x86-64 has SSE2")
        }
    };
}
pub(crate) use with_simd;

/// Runs scalar code with AVX2 and FMA if the processor has them. Wider registers would gain it
/// little, and each level is one more copy for users to compile.
macro_rules! with_avx2 {
    ($work:expr) => {
        $crate::cpu::lanes::run_with_avx2(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use with_avx2;

#[inline(always)]
pub fn run_with_avx2<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return avx2.vectorize(work);
    }
    work()
}
