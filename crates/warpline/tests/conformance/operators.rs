//! Users' structs and operators, which several tests share.

use rand::{Rng, rngs::SmallRng};
use warpline::{Element, operator};

use crate::data::Sample;

/// The map `x -> a * x + b`. Composing them does not commute, and rounds.
#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub struct Affine<T> {
    pub a: T,
    pub b: T,
}

#[operator]
pub fn compose(l: Affine<f32>, r: Affine<f32>) -> Affine<f32> {
    Affine { a: l.a * r.a, b: l.b * r.a + r.b }
}

#[operator]
pub fn compose_f64(l: Affine<f64>, r: Affine<f64>) -> Affine<f64> {
    Affine { a: l.a * r.a, b: l.b * r.a + r.b }
}

impl<T: Sample + From<f32>> Sample for Affine<T> {
    /// With factors close to 1, every prefix depends on all earlier items.
    fn random(rng: &mut SmallRng) -> Self {
        Self { a: rng.random_range(0.99999..1.00001).into(), b: T::random(rng) }
    }
    fn identical(&self, other: &Self) -> bool {
        self.a.identical(&other.a) && self.b.identical(&other.b)
    }
}

/// Three bytes: a unit upper triangular matrix, whose products do not commute.
#[operator]
pub fn heisenberg(l: [u8; 3], r: [u8; 3]) -> [u8; 3] {
    [l[0] + r[0], l[1] + r[1], l[2] + r[2] + l[0] * r[1]]
}

/// Twelve bytes of mixed sizes, which rustc is free to reorder.
#[derive(Clone, Copy, Debug, Element)]
pub struct Mixed {
    pub first: u8,
    pub sum: f32,
    pub last: i16,
    pub hash: Hash,
    pub count: u8,
}

/// A polynomial hash, and the power of the base that it spans.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Hash(pub u16, pub u16);

#[operator]
fn append(l: Hash, r: Hash) -> Hash {
    Hash(l.0 * r.1 + r.0, l.1 * r.1)
}

#[operator]
pub fn merge(l: Mixed, r: Mixed) -> Mixed {
    let count = l.count + r.count;
    Mixed { sum: l.sum + r.sum, last: r.last, hash: append(l.hash, r.hash), count, ..l }
}

/// `merge`, written for the oracle without the macro.
pub fn merge_by_hand(l: Mixed, r: Mixed) -> Mixed {
    let (Hash(a, m), Hash(b, n)) = (l.hash, r.hash);
    let hash = Hash(a.wrapping_mul(n).wrapping_add(b), m.wrapping_mul(n));
    Mixed {
        first: l.first,
        sum: l.sum + r.sum,
        last: r.last,
        hash,
        count: l.count.wrapping_add(r.count),
    }
}

impl Sample for Mixed {
    fn random(rng: &mut SmallRng) -> Self {
        let (first, last, count) = rng.random();
        Self {
            first,
            sum: f32::random(rng),
            last,
            hash: Hash(rng.random(), rng.random::<u16>() | 1),
            count,
        }
    }
    fn identical(&self, other: &Self) -> bool {
        let exact = |m: &Self| (m.first, m.last, m.hash, m.count);
        exact(self) == exact(other) && self.sum.identical(&other.sum)
    }
}

/// The largest element, at the strictest alignment.
#[derive(Clone, Copy, Debug, Element)]
#[repr(C, align(256))]
pub struct Wide {
    pub first: [u64; 15],
    pub step: Affine<f64>,
    pub last: [u64; 15],
}

#[operator]
pub fn span(l: Wide, r: Wide) -> Wide {
    Wide { first: l.first, step: compose_f64(l.step, r.step), last: r.last }
}

impl Sample for Wide {
    fn random(rng: &mut SmallRng) -> Self {
        Self { first: Sample::random(rng), step: Sample::random(rng), last: Sample::random(rng) }
    }
    fn identical(&self, other: &Self) -> bool {
        (self.first, self.last) == (other.first, other.last) && self.step.identical(&other.step)
    }
}
