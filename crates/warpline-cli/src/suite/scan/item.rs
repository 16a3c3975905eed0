//! The types that the benchmarks scan.

use std::{fmt::Debug, ops};

use warpline::{Element, operator};
use warpline_bench::generate::Number;

pub trait Item: Element + Debug + PartialEq {
    /// What it is made of.
    type Part: Number;
    /// As the peers' symbols spell it.
    const NAME: &'static str;
    /// Where a part's values lie.
    const RANGE: ops::Range<f64>;
    /// What exclusive scans start from.
    const INIT: Self;

    /// Whether a peer, which rounds in another order, got the same result.
    fn is_close_to(&self, other: &Self) -> bool;
}

macro_rules! numbers {
    ($($t:ident in $range:expr, within $tolerance:literal;)*) => {$(
        impl Item for $t {
            type Part = Self;
            const NAME: &'static str = stringify!($t);
            const RANGE: ops::Range<f64> = $range;
            const INIT: Self = 123 as $t;

            fn is_close_to(&self, other: &Self) -> bool {
                (*self as f64 - *other as f64).abs() <= $tolerance * (*other as f64).abs()
            }
        }
    )*};
}
numbers! {
    i8 in -128.0..128.0, within 0.0;
    u8 in 0.0..256.0, within 0.0;
    i32 in 0.0..1000.0, within 0.0;
    u32 in 0.0..1000.0, within 0.0;
    i64 in 0.0..1000.0, within 0.0;
    f32 in 0.0..1000.0, within 1e-3;
    f64 in 0.0..1000.0, within 1e-10;
}

/// A user's struct: two numbers to add, or the map `t -> x * t + y`.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub struct Pair<T> {
    x: T,
    y: T,
}

impl<T: Copy + ops::Add<Output = T> + ops::Mul<Output = T>> Pair<T> {
    pub fn add(self, r: Self) -> Self {
        Self { x: self.x + r.x, y: self.y + r.y }
    }

    pub fn compose(self, r: Self) -> Self {
        Self { x: self.x * r.x, y: self.y * r.x + r.y }
    }
}

macro_rules! pairs {
    ($($t:ident: $name:literal, $add:ident, $compose:ident;)*) => {$(
        impl Item for Pair<$t> {
            type Part = $t;
            const NAME: &'static str = $name;
            const RANGE: ops::Range<f64> = <$t as Item>::RANGE;
            const INIT: Self = Self { x: <$t>::INIT, y: <$t>::INIT };

            fn is_close_to(&self, other: &Self) -> bool {
                self.x.is_close_to(&other.x) && self.y.is_close_to(&other.y)
            }
        }

        #[operator]
        pub fn $add(l: Pair<$t>, r: Pair<$t>) -> Pair<$t> {
            Pair { x: l.x + r.x, y: l.y + r.y }
        }

        #[operator]
        pub fn $compose(l: Pair<$t>, r: Pair<$t>) -> Pair<$t> {
            Pair { x: l.x * r.x, y: l.y * r.x + r.y }
        }
    )*};
}
pairs! {
    f32: "f32x2", add_f32x2, compose_f32x2;
    f64: "f64x2", add_f64x2, compose_f64x2;
}
