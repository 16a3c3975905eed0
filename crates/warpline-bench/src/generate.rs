//! Seeded inputs, made on the device that will read them. Every device makes the same ones.
//!
//! ```
//! use warpline_bench::generate::{self, Distribution};
//!
//! let mut samples = warpline::Device::best().zeros::<u16>(1000)?;
//! generate::fill(&mut samples, 7, Distribution::entropy(0.0..2048.0, 0.544)?)?;
//! assert!(samples.to_vec()?.iter().all(|&sample| sample < 2048));
//! # Ok::<(), warpline_bench::Error>(())
//! ```

use std::ops::Range;

use rayon::prelude::*;
use warpline::{
    Element, ViewMut,
    gpu::{Grid, Source},
};

use crate::Result;

const MOST_PARTS: usize = 4;

/// A number type that can be generated. This trait is sealed.
pub trait Number: Element + sealed::Number {}

mod sealed {
    pub trait Number {
        const C_NAME: &'static str;
        const GENERATED_RANGE: std::ops::RangeInclusive<f64>;
        /// Integers are rounded down.
        fn generated(x: f64) -> Self;
        /// The greatest value under `end`.
        fn last_before(end: f64) -> f64;
        fn to_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }
}

macro_rules! numbers {
    ($($t:ty: $c_name:literal),*; $range:expr, $near:expr, $last_before:expr) => {$(
        impl Number for $t {}
        impl sealed::Number for $t {
            const C_NAME: &'static str = $c_name;
            const GENERATED_RANGE: std::ops::RangeInclusive<f64> = <$t>::MIN as f64..=<$t>::MAX as f64 + $range;

            fn generated(x: f64) -> Self {
                $near(x) as $t
            }

            fn last_before(end: f64) -> f64 {
                $last_before(end)
            }

            fn to_word(self) -> u64 {
                self.to_le_bytes().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
            }

            fn from_word(word: u64) -> Self {
                Self::from_le_bytes(std::array::from_fn(|k| word.to_le_bytes()[k]))
            }
        }
    )*};
}
numbers!(i8: "signed char", u8: "unsigned char", i16: "short", u16: "unsigned short", i32: "int",
         u32: "unsigned", i64: "long long", u64: "unsigned long long"; 1.0, f64::floor, f64::next_down);
numbers!(f32: "float"; 0.0, f64::from, |end| f64::from((end as f32).next_down()));
numbers!(f64: "double"; 0.0, f64::from, f64::next_down);

/// How values are spread over a range, which leaves out its end and must lie within their type.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Distribution {
    kind: Kind,
    low: f64,
    width: f64,
    shape: f64,
    /// No value is greater. It depends on the type, and is set last.
    last: f64,
    /// The low bits of a 64-bit integer that a float's 53 cannot reach. They are drawn apart.
    fine_bits: u64,
}

#[derive(Clone, Copy, Debug)]
#[repr(u64)]
enum Kind {
    Uniform,
    Entropy,
    Normal,
    Zipf,
    Ascending,
    KeyRuns,
}

impl Distribution {
    /// All values alike.
    pub fn uniform(range: Range<f64>) -> Self {
        Self::new(Kind::Uniform, range, 0.0)
    }

    /// One of the levels of entropy per bit that CUB's benchmarks use: 1 is uniform; 0.811, 0.544,
    /// 0.337 and 0.201 are the bitwise AND of 2 to 5 uniform draws; and 0 is one constant. The AND
    /// may lie below a range that does not start at zero.
    pub fn entropy(range: Range<f64>, level: f64) -> Result<Self> {
        let levels = [0.0, 1.0, 0.811, 0.544, 0.337, 0.201];
        let draws =
            levels.iter().position(|known| (known - level).abs() < 1e-3).ok_or_else(|| {
                format!("the entropy is one of 1, 0.811, 0.544, 0.337, 0.201 and 0, not {level}")
            })?;
        Ok(Self::new(Kind::Entropy, range, draws as f64))
    }

    /// A bell around the range's middle, whose deviation is a twelfth of its width: the mean of
    /// twelve uniform draws.
    pub fn normal(range: Range<f64>) -> Self {
        Self::new(Kind::Normal, range, 0.0)
    }

    /// Zipf's law: of the range's `ranks` equal parts, the `k`th comes up in proportion to
    /// `ln(1 + 1/k)`, which is about `1/k`.
    pub fn zipf(range: Range<f64>, ranks: u64) -> Self {
        Self::new(Kind::Zipf, range, ranks.max(1) as f64)
    }

    /// Uniform, and sorted.
    pub fn ascending(range: Range<f64>) -> Self {
        Self::new(Kind::Ascending, range, 0.0)
    }

    /// Runs of one value, whose lengths are uniform from 1 to `longest`. The values count up by one
    /// from the range's start, and wrap at its end.
    pub fn key_runs(range: Range<f64>, longest: u32) -> Self {
        Self::new(Kind::KeyRuns, range, longest.max(1).into())
    }

    fn new(kind: Kind, range: Range<f64>, shape: f64) -> Self {
        Self {
            kind,
            low: range.start,
            width: range.end - range.start,
            shape,
            last: range.end,
            fine_bits: 0,
        }
    }

    fn for_type<T: Number>(self) -> Result<Self> {
        let (start, end, name) = (self.low, self.last, std::any::type_name::<T>());
        let least_width = if matches!(self.kind, Kind::KeyRuns) { 1.0 } else { f64::MIN_POSITIVE };
        if !(least_width..=f64::MAX).contains(&self.width) {
            return Err(format!("the range {start}..{end} is empty or endless").into());
        }
        if !T::GENERATED_RANGE.contains(&start) || !T::GENERATED_RANGE.contains(&end) {
            return Err(format!("the range {start}..{end} does not lie within `{name}`").into());
        }
        let is_integer = T::generated(0.5).to_word() == 0;
        let reach = start.abs().max(end.abs());
        let fine_bits =
            if is_integer { ((reach - reach.next_down()) as u64).saturating_sub(1) } else { 0 };
        Ok(Self { last: T::last_before(end), fine_bits, ..self })
    }

    /// Only operations that round alike everywhere are used. `generate.cuh` has its twin.
    fn draw<T: Number>(&self, seed: u64, at: u64, length: u64) -> T {
        let within = |share: f64| T::generated((self.low + share * self.width).min(self.last));
        let bits = |k: u64| scramble(if k == 0 { seed } else { scramble(seed, !k) }, at);
        let nth = |k: u64| unit(bits(k));
        let uniform = |bits: u64| within(unit(bits)).to_word() | bits & self.fine_bits;
        match self.kind {
            Kind::Uniform => T::from_word(uniform(bits(0))),
            Kind::Entropy if self.shape == 0.0 => T::from_word(uniform(scramble(seed, 0))),
            Kind::Entropy => {
                T::from_word((0..self.shape as u64).fold(!0, |x, k| x & uniform(bits(k))))
            }
            Kind::Normal => within((0..12).fold(0.0, |sum, k| sum + nth(k)) / 12.0),
            Kind::Zipf => {
                // A power with a uniform exponent, a bit of it at a time.
                let (bits, mut rank, mut root) = (scramble(seed, at), 1.0, self.shape + 1.0);
                for k in 0..32 {
                    root = root.sqrt();
                    rank *= if bits >> k & 1 == 1 { root } else { 1.0 };
                }
                within((rank - 1.0) / self.shape)
            }
            Kind::Ascending => within((at as f64 + nth(0)) / length as f64),
            Kind::KeyRuns => {
                // A run and its complement fill each period, so a key follows from its position.
                let period = self.shape as u64 + 1;
                let first_run = 1 + (unit(scramble(seed, at / period)) * self.shape) as u64;
                let run = 2 * (at / period) + u64::from(at % period >= first_run);
                T::generated(self.low + (run % self.width as u64) as f64)
            }
        }
    }
}

/// Fills `items` from one distribution.
pub fn fill<'a, T: Number>(
    items: impl Into<ViewMut<'a, T>>,
    seed: u64,
    distribution: Distribution,
) -> Result<()> {
    interleave(items, seed, &[distribution])
}

/// Fills `items` from up to four distributions in turn, as for the fields of a struct.
pub fn interleave<'a, T: Number>(
    items: impl Into<ViewMut<'a, T>>,
    seed: u64,
    parts: &[Distribution],
) -> Result<()> {
    let items = items.into();
    Recipe::new::<T>(parts, seed, items.len())?.make(items)
}

/// Fills `items` with exactly so many from each of up to four distributions, in random order, as for
/// classes of sizes.
pub fn mix<'a, T: Number>(
    items: impl Into<ViewMut<'a, T>>,
    seed: u64,
    classes: &[(usize, Distribution)],
) -> Result<()> {
    let (items, (counts, parts)): (_, (Vec<_>, Vec<_>)) =
        (items.into(), classes.iter().copied().unzip());
    let mut recipe = Recipe { is_shuffled: 1, ..Recipe::new::<T>(&parts, seed, items.len())? };
    let mut total = 0u64;
    for (end, count) in recipe.ends.iter_mut().zip(counts) {
        total = total.saturating_add(count as u64);
        *end = total;
    }
    if total != recipe.length {
        return Err(
            format!("the classes have {total} items, and the buffer {}", items.len()).into()
        );
    }
    recipe.make(items)
}

/// Mirrors `Recipe` in `generate.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Recipe {
    parts: [Distribution; MOST_PARTS],
    /// If the parts are shuffled, where each ends before that.
    ends: [u64; MOST_PARTS],
    part_count: u64,
    is_shuffled: u64,
    seed: u64,
    length: u64,
}

impl Recipe {
    fn new<T: Number>(parts: &[Distribution], seed: u64, length: usize) -> Result<Self> {
        if !(1..=MOST_PARTS).contains(&parts.len()) {
            return Err(format!("give 1 to {MOST_PARTS} distributions, not {}", parts.len()).into());
        }
        let checked = parts.iter().map(|part| part.for_type::<T>()).collect::<Result<Vec<_>>>()?;
        let (part_count, length) = (parts.len() as u64, length as u64);
        let parts = std::array::from_fn(|k| checked[k % checked.len()]);
        Ok(Self { parts, ends: [0; _], part_count, is_shuffled: 0, seed, length })
    }

    fn make<T: Number>(&self, mut items: ViewMut<'_, T>) -> Result<()> {
        let (device, start) = (items.as_view().device().clone(), items.as_mut_ptr());
        if let Some(items) = items.into_host_slice() {
            items.par_iter_mut().enumerate().for_each(|(at, item)| *item = self.item(at as u64));
        } else if let Some(gpu) = device.gpu() {
            let source = Source::new(include_str!("generate.cuh")).define("ITEM", T::C_NAME);
            let kernel = gpu.compile(source.strict_floats())?.kernel(c"generate")?;
            let blocks = self.length.div_ceil(1024).clamp(1, 8 * gpu.card().processors as u64);
            // SAFETY: these are the kernel's parameters, and it writes only the view's items.
            unsafe {
                kernel.launch(Grid::new(blocks as u32, 256), &[(&start).into(), self.into()])
            }?;
        }
        Ok(())
    }

    fn item<T: Number>(&self, at: u64) -> T {
        let part = if self.is_shuffled == 0 {
            (at % self.part_count) as usize
        } else {
            let rank = shuffled(self.seed, at, self.length);
            self.ends.iter().take_while(|&&end| rank >= end).count()
        };
        self.parts[part].draw(self.seed, at, self.length)
    }
}

/// The SplitMix64 generator.
fn scramble(seed: u64, at: u64) -> u64 {
    let mut z = seed.wrapping_add(at.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// A number in `[0, 1)`.
fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// A permutation of `0..length`: a Feistel network on enough bits, repeated until it lands inside.
fn shuffled(seed: u64, mut at: u64, length: u64) -> u64 {
    let half = (u64::BITS - (length - 1).leading_zeros()).div_ceil(2).max(1);
    let mask = (1 << half) - 1;
    loop {
        for round in 0..4u64 {
            at = (at & mask) << half
                | (at >> half ^ scramble(scramble(seed, !round), at & mask)) & mask;
        }
        if at < length {
            return at;
        }
    }
}
