//! What a case's axes ask for.

use warpline::{Bins, Histogram, histogram};
use warpline_bench::{
    Result, State,
    generate::{self, Distribution, Number},
};

/// Uneven edges of integers lie below this, so that few are equal.
const WIDE_RANGE: f64 = (1 << 30) as f64;

pub trait Sample: histogram::Sample + Number {
    const NAME: &'static str;
    const NUMPY_NAME: &'static str;
    /// Of an integer type.
    const MAX: Option<f64>;
    fn near(x: f64) -> Self;
    fn widen(self) -> f64;
}

macro_rules! samples {
    ($($t:ident: $numpy:literal, $is_integer:literal;)*) => {$(
        impl Sample for $t {
            const NAME: &'static str = stringify!($t);
            const NUMPY_NAME: &'static str = $numpy;
            const MAX: Option<f64> = if $is_integer { Some($t::MAX as f64) } else { None };

            fn near(x: f64) -> Self {
                x as $t
            }

            fn widen(self) -> f64 {
                self as f64
            }
        }
    )*};
}
samples! {
    i8: "int8", true; u8: "uint8", true; i16: "int16", true; i32: "int32", true; i64: "int64", true;
    f32: "float32", false; f64: "float64", false;
}

pub struct Workload<T> {
    pub channels: usize,
    pub counted: usize,
    pub bins: usize,
    /// The bins reach from zero to here.
    pub high: f64,
    /// None for even bins.
    pub edges: Option<Vec<T>>,
    pub distribution: Distribution,
    /// In samples: where the region starts, and how far apart its rows do.
    pub start: usize,
    pub stride: usize,
    pub row_length: usize,
    pub rows: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    Even,
    Listed,
    Logarithmic,
    Random,
}

impl<T: Sample> Workload<T> {
    /// None if the type cannot hold the edges.
    pub fn new(state: &State) -> Result<Option<Self>> {
        use Spacing::*;
        let (channels, counted) =
            state.choice("Channels", [("1", (1, 1)), ("3of4", (4, 3)), ("4", (4, 4))])?;
        let spacings =
            [("even", Even), ("listed", Listed), ("logarithmic", Logarithmic), ("random", Random)];
        let spacing = state.choice("Edges", spacings)?;
        let (pixels, mut bins) =
            (state.integer::<u32>("Pixels")? as usize, state.integer::<usize>("Bins")?);
        if pixels == 0 || !(1..=Bins::MAX_COUNT).contains(&bins) {
            return Err(format!(
                "`Pixels` must be from 1, and `Bins` from 1 to {}",
                Bins::MAX_COUNT
            )
            .into());
        }
        if T::MAX.is_some_and(|max| bins as f64 > max + 1.0) {
            return Ok(None);
        }
        // A listed edge is of the samples' type.
        bins -= usize::from(spacing != Even && T::MAX == Some(bins as f64 - 1.0));
        let high = match T::MAX {
            Some(max) if matches!(spacing, Logarithmic | Random) => max.min(WIDE_RANGE),
            Some(_) => bins as f64,
            None => pixels as f64,
        };
        let edges =
            (spacing != Even).then(|| edges(spacing, bins, high, state.seed())).transpose()?;

        let (range, samples) = (0.0..high, state.text("Samples")?);
        let distribution = match samples.strip_prefix("entropy_") {
            Some(level) => Distribution::entropy(range, level.parse()?)?,
            None => state.choice(
                "Samples",
                [
                    ("uniform", Distribution::uniform(range.clone())),
                    ("constant", Distribution::entropy(range.clone(), 0.0)?),
                    ("normal", Distribution::normal(range.clone())),
                    ("zipf", Distribution::zipf(range.clone(), high as u64)),
                    ("sorted", Distribution::ascending(range)),
                ],
            )?,
        };
        // An inset is a square in a wider image, with margins that align nothing but its pixels.
        let (margin, rows) =
            state.choice("Region", [("whole", (0, 1)), ("inset", (37, pixels.isqrt()))])?;
        let row_length = pixels / rows;
        let (start, stride) = (margin * channels, (row_length + 3 * margin) * channels);
        Ok(Some(Self {
            channels,
            counted,
            bins,
            high,
            edges,
            distribution,
            start,
            stride,
            row_length,
            rows,
        }))
    }

    pub fn histogram(&self) -> Result<Histogram> {
        let bins = match &self.edges {
            Some(edges) => Bins::from_edges(edges),
            None => Bins::even(0, self.high, self.bins),
        };
        let histogram = Histogram::per_channel(vec![bins?; self.counted]).channels(self.channels);
        Ok(histogram.region(self.rows, self.row_length, self.stride))
    }

    /// No sample lies between one of these and the exact edge.
    pub fn all_edges(&self) -> Vec<f64> {
        match &self.edges {
            Some(edges) => edges.iter().map(|edge| edge.widen()).collect(),
            None => (0..=self.bins).map(|k| self.high * k as f64 / self.bins as f64).collect(),
        }
    }
}

fn edges<T: Sample>(spacing: Spacing, bins: usize, high: f64, seed: u64) -> Result<Vec<T>> {
    let steps = (0..=bins).map(|k| k as f64);
    let mut edges: Vec<_> = match spacing {
        Spacing::Logarithmic => steps.map(|k| high.powf(k / bins as f64)).collect(),
        _ => steps.map(|k| high * k / bins as f64).collect(),
    };
    if spacing == Spacing::Random {
        generate::fill(&mut edges[1..bins], !seed, Distribution::uniform(0.0..high))?;
        edges.sort_by(f64::total_cmp);
    }
    Ok(edges.into_iter().map(T::near).collect())
}
