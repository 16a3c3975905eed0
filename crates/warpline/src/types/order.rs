//! The orders in which numbers are sorted and searched.

use std::ops::{BitAnd, BitOr, BitXor, Shr};

use half::{bf16, f16};

use crate::{Element, Widen, types::number::Number};

/// A number that has an order: an integer or a float. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number with an order",
    note = "map each item to an integer or a float, and sort the items as that key's `values`"
)]
pub trait Ordered: Element + Sealed {
    /// What it is compared as. With an index, that leaves no padding.
    #[doc(hidden)]
    type Rank: Number + Widen<Self>;
}

pub trait Sealed {
    const IS_SIGNED: bool;
    /// Zero for an integer.
    const INFINITY_BITS: u64;
}

macro_rules! ordered {
    ($($($t:ty),* => $rank:ty, $signed:literal, $infinity:expr;)*) => {$($(
        impl Sealed for $t {
            const IS_SIGNED: bool = $signed;
            const INFINITY_BITS: u64 = $infinity;
        }
        impl Ordered for $t {
            type Rank = $rank;
        }
    )*)*};
}
ordered! {
    i8, i16, i32 => i32, true, 0;
    u8, u16, u32 => u32, false, 0;
    i64 => i64, true, 0;
    u64 => u64, false, 0;
    f16 => f32, true, f16::INFINITY.to_bits() as u64;
    bf16 => f32, true, bf16::INFINITY.to_bits() as u64;
    f32 => f32, true, f32::INFINITY.to_bits() as u64;
    f64 => f64, true, f64::INFINITY.to_bits();
}

/// What a caller can ask of an order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ordering {
    pub descending: bool,
    pub nans: Nans,
}

impl Ordering {
    pub const DESCENDING: Self = Self { descending: true, nans: Nans::ByBits };
}

/// Where NaNs go, in either direction. At one end they are all equal, and so are the zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Nans {
    #[default]
    ByBits,
    First,
    Last,
}

/// Turns a number's bits into an unsigned integer that has the wanted order. So engines know only widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    pub bytes: usize,
    /// The bits to invert in every number, and also in a negative one.
    pub flip: u64,
    pub negatives: u64,
    /// Unless it is zero, greater magnitudes come last and the zeros are one.
    pub infinity: u64,
    /// It is added to every code, so that the NaNs' wraps round and an infinity's is the greatest.
    pub nan_shift: u64,
}

impl Order {
    pub fn of<T: Ordered>(Ordering { descending, nans }: Ordering) -> Self {
        let all = u64::MAX >> (64 - 8 * size_of::<T>());
        let only = |wanted: bool, bits: u64| if wanted { bits } else { 0 };
        Self {
            bytes: size_of::<T>(),
            flip: only(T::IS_SIGNED, all ^ all >> 1) ^ only(descending, all),
            negatives: only(T::INFINITY_BITS != 0, all >> 1),
            infinity: only(nans != Nans::ByBits, T::INFINITY_BITS),
            nan_shift: only(
                nans == Nans::First && T::INFINITY_BITS != 0,
                all >> 1 ^ T::INFINITY_BITS,
            ),
        }
    }

    /// Whether `encode` need not look at the number.
    pub fn is_a_flip(self) -> bool {
        self.negatives == 0
    }

    #[inline(always)]
    pub fn flipped<B: Bits>(self, bits: B) -> u64 {
        bits.into() ^ self.flip
    }

    #[inline(always)]
    pub fn encode<B: Bits>(self, bits: B) -> B {
        let flip = B::truncated(self.flip);
        let code = if self.infinity == 0 {
            self.mirror(bits) ^ flip
        } else {
            // Masks take half the SIMD instructions that a `match` does.
            let magnitude = bits & B::truncated(u64::MAX) >> 1;
            let exceeds = |bound: u64| signs(B::truncated(bound).wrapping_sub(magnitude));
            self.mirror(bits & exceeds(0)) ^ flip | exceeds(self.infinity)
        };
        code.wrapping_add(B::truncated(self.nan_shift))
    }

    /// The code, in one type for all widths.
    #[inline(always)]
    pub fn rank<B: Bits>(self, bits: B) -> u64 {
        self.encode(bits).into()
    }

    /// Where several numbers have one code, it gives any of them.
    pub fn decode<B: Bits>(self, code: B) -> B {
        self.mirror(code.wrapping_sub(B::truncated(self.nan_shift)) ^ B::truncated(self.flip))
    }

    #[inline(always)]
    fn mirror<B: Bits>(self, bits: B) -> B {
        bits ^ signs(bits) & B::truncated(self.negatives)
    }
}

/// The highest bit, in all places.
#[inline(always)]
fn signs<B: Bits>(bits: B) -> B {
    B::default().wrapping_sub(bits >> (8 * size_of::<B>() - 1))
}

/// An unsigned integer that stands for any element of its size.
pub trait Bits:
    Element
    + Default
    + Ord
    + From<bool>
    + Into<u64>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shr<usize, Output = Self>
{
    fn truncated(bits: u64) -> Self;
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
}

macro_rules! bits {
    ($($t:ty)*) => {$(
        impl Bits for $t {
            #[inline(always)]
            fn truncated(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
bits!(u8 u16 u32 u64);

/// Evaluates `$body` with `$t` the unsigned integer of 1, 2, 4 or 8 bytes.
macro_rules! with_bits {
    ($bytes:expr, $t:ident => $body:expr) => {
        with_bits!($bytes, $t => $body; 1 u8, 2 u16, 4 u32, 8 u64)
    };
    ($bytes:expr, $t:ident => $body:expr; $($size:literal $type:ty),*) => {
        match $bytes {
            $($size => {
                type $t = $type;
                $body
            })*
            _ => unreachable!("no integer has that size"),
        }
    };
}
pub(crate) use with_bits;
