//! Histograms, in long integers.

use num_bigint::BigInt;

/// Every finite `f64` is a whole multiple of two to the minus this.
const POINT: usize = 1074;

/// A sample or an edge.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Of any integer type.
    Integer(i128),
    /// Of any floating-point type.
    Float(f64),
}

impl Number {
    /// As a multiple of `2^-POINT`. An infinity is a number beyond all others, and NaN is none.
    fn scaled(self) -> Option<BigInt> {
        match self {
            Self::Integer(n) => Some(BigInt::from(n) << POINT),
            Self::Float(x) if x.is_nan() => None,
            Self::Float(x) => {
                let (exponent, fraction) = (x.abs().to_bits() >> 52, x.to_bits() % (1 << 52));
                let magnitude = match exponent {
                    0 => BigInt::from(fraction),
                    _ => BigInt::from(fraction + (1 << 52)) << (exponent - 1),
                };
                Some(if x < 0.0 { -magnitude } else { magnitude })
            }
        }
    }
}

/// One channel's bins.
#[derive(Clone, Debug)]
pub struct Bins {
    /// All of them, or the two ends of even bins.
    edges: Vec<BigInt>,
    count: usize,
}

impl Bins {
    /// Bins of one width.
    pub fn even(low: Number, high: Number, count: usize) -> Self {
        Self { count, ..Self::from_edges([low, high]) }
    }

    /// A bin between each edge and the next.
    pub fn from_edges(edges: impl IntoIterator<Item = Number>) -> Self {
        let edges: Vec<_> =
            edges.into_iter().map(|it| it.scaled().expect("no edge is NaN")).collect();
        Self { count: edges.len() - 1, edges }
    }

    /// How many bins there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The bin of a sample, if it has one.
    pub fn bin_of(&self, sample: Number, close_last_bin: bool) -> Option<usize> {
        let (x, low, high) = (sample.scaled()?, self.edges.first()?, self.edges.last()?);
        if x < *low || x >= *high {
            return (close_last_bin && x == *high).then_some(self.count - 1);
        }
        match self.edges.len() {
            2 => ((x - low) * self.count / (high - low)).try_into().ok(),
            _ => Some(self.edges.partition_point(|edge| *edge <= x) - 1),
        }
    }

    /// An integer and a float that are each within a step of an edge, for choosing hard samples.
    pub fn near_edge(&self, index: usize) -> (Option<i128>, f64) {
        let edge = match &self.edges[..] {
            [low, high] => low + (high - low) * index / self.count,
            edges => edges[index].clone(),
        };
        let dropped = edge.bits().saturating_sub(53);
        let mantissa = i64::try_from(&edge >> dropped).expect("it has 53 bits");
        let half = 2f64.powi(dropped as i32 / 2 - POINT as i32 / 2);
        let float = mantissa as f64 * half * half * f64::from(1 + dropped as u8 % 2);
        ((edge >> POINT).try_into().ok(), float)
    }
}
