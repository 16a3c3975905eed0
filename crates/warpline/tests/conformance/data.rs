//! Random elements, comparison by bits, and buffers with guards around them.

use std::{array, fmt::Debug};

use rand::{Rng, rngs::SmallRng};
use warpline::{Buffer, Complex, Device, Element, View, ViewMut, bf16, f16};

pub trait Sample: Element + Debug {
    fn random(rng: &mut SmallRng) -> Self;

    /// Whether the bits are equal, taking all NaNs as one.
    fn identical(&self, other: &Self) -> bool;
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl Sample for $t {
            fn random(rng: &mut SmallRng) -> Self {
                rng.random()
            }
            fn identical(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($t:ty: $convert:expr),*) => {$(
        impl Sample for $t {
            /// Of mixed signs and sizes, so that nearly every sum rounds.
            fn random(rng: &mut SmallRng) -> Self {
                $convert(rng.random_range(-1.0..1.0) * f64::from(1 << rng.random_range(0..8)) / 7.0)
            }
            fn identical(&self, other: &Self) -> bool {
                self.to_bits() == other.to_bits() || self.is_nan() && other.is_nan()
            }
        }
    )*};
}
floats!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |x| x as f32, f64: |x| x);

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn random(rng: &mut SmallRng) -> Self {
        array::from_fn(|_| T::random(rng))
    }
    fn identical(&self, other: &Self) -> bool {
        self.iter().zip(other).all(|(a, b)| a.identical(b))
    }
}

impl<T: Sample> Sample for Complex<T> {
    fn random(rng: &mut SmallRng) -> Self {
        Self::new(T::random(rng), T::random(rng))
    }
    fn identical(&self, other: &Self) -> bool {
        self.re.identical(&other.re) && self.im.identical(&other.im)
    }
}

pub fn random<T: Sample>(rng: &mut SmallRng, length: usize) -> Vec<T> {
    (0..length).map(|_| T::random(rng)).collect()
}

#[track_caller]
pub fn assert_identical<T: Sample>(got: &[T], want: &[T], context: &dyn Debug) {
    assert_eq!(got.len(), want.len(), "{context:?}");
    if let Some(at) = got.iter().zip(want).position(|(got, want)| !got.identical(want)) {
        panic!("item {at} is {:?}, not {:?}: {context:?}", got[at], want[at]);
    }
}

/// Items on a device, with random ones before and after them that must stay as they are.
pub struct Guarded<T> {
    buffer: Buffer<T>,
    before: Vec<T>,
    after: Vec<T>,
}

impl<T: Sample> Guarded<T> {
    /// With no guard at an end, a sanitizer sees a stray read there.
    pub fn new(
        device: &Device,
        rng: &mut SmallRng,
        items: &[T],
        before: usize,
        after: usize,
    ) -> Self {
        let (before, after) = (random(rng, before), random(rng, after));
        Self { buffer: device.upload(&[&before, items, &after].concat()).unwrap(), before, after }
    }

    pub fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.before.len()..self.buffer.len() - self.after.len())
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.before.len()..self.buffer.len() - self.after.len())
    }

    #[track_caller]
    pub fn assert_holds(&self, want: &[T], context: &dyn Debug) {
        let all = self.buffer.to_vec().unwrap_or_else(|error| panic!("{error}: {context:?}"));
        let (before, rest) = all.split_at(self.before.len());
        let (items, after) = rest.split_at(rest.len() - self.after.len());
        assert_identical(items, want, context);
        assert_identical(before, &self.before, &("the guard before", context));
        assert_identical(after, &self.after, &("the guard after", context));
    }
}
