//! A SIMD register of any number type, at the width that the processor has.

use std::{marker::PhantomData, mem::transmute_copy, slice};

use fearless_simd::{Bytes, ExtractToken, Level, Select, Simd, SimdBase};

use crate::Element;

/// A register of `T`s. Its shuffles must be given constant patterns, so that the compiler can pick
/// the best instructions for each.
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

    #[inline(always)]
    pub fn from_fn(simd: S, lane: impl Fn(usize) -> T) -> Self {
        macro_rules! of {
            ($integers:ty) => {
                // SAFETY: the integers have the size of a `T`.
                <$integers>::from_fn(
                    simd,
                    #[inline(always)]
                    |k| unsafe { transmute_copy(&lane(k)) },
                )
                .to_bytes()
            };
        }
        Self::new(match size_of::<T>() {
            1 => of!(S::u8s),
            2 => of!(S::u16s),
            4 => of!(S::u32s),
            8 => of!(S::u64s),
            _ => unreachable!("a lane is one number"),
        })
    }

    #[inline(always)]
    pub fn splat(simd: S, item: T) -> Self {
        Self::from_fn(simd, |_| item)
    }

    /// The shuffle keeps the compiler from holding `self` in pieces for the sake of this one lane.
    #[inline(always)]
    pub fn last(self) -> T {
        self.permute(|_| Self::COUNT - 1).as_slice()[0]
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

    /// Lane `k` of the result is lane `source(k)`.
    #[inline(always)]
    pub fn permute(self, source: impl Fn(usize) -> usize) -> Self {
        let size = size_of::<T>();
        let from = |byte: usize| (source(byte / size) % Self::COUNT * size + byte % size) as u8;
        Self::new(self.0.swizzle_dyn(S::u8s::from_fn(self.0.token(), from)))
    }

    /// Takes from `other` the lanes for which `from_other(k)` holds.
    #[inline(always)]
    pub fn blend(self, other: Self, from_other: impl Fn(usize) -> bool) -> Self {
        let chosen =
            S::u8s::from_fn(self.0.token(), |byte| from_other(byte / size_of::<T>()).into());
        Self::new(chosen.simd_eq(1).select(other.0, self.0))
    }

    /// Lanes `offset..offset + COUNT` of `self` followed by `other`.
    #[inline(always)]
    pub fn slide(self, other: Self, offset: usize) -> Self {
        self.blend(other, |k| k < offset).permute(|k| k + offset)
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

/// Runs scalar code with AVX2 and FMA if the processor has them. Wider registers would gain it
/// little, and each level is one more copy for users to compile.
#[inline(always)]
pub fn with_modern_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = Level::new().as_avx2() {
        return avx2.vectorize(work);
    }
    work()
}
