//! What is reported of a set of samples.
//!
//! Samples are not independent: clocks, temperature and other work drift. So intervals come from
//! the medians of a few stretches of the run, and do not shrink without end as samples are added.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A run counts as at most so many independent observations.
pub(crate) const STRETCHES: usize = 10;

/// Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub count: usize,
    pub mean: f64,
    pub deviation: f64,
    pub min: f64,
    pub lower_quartile: f64,
    pub median: f64,
    pub upper_quartile: f64,
    pub max: f64,
    /// How far another run's median may lie from this one's, as a relative standard deviation.
    pub uncertainty: f64,
}

impl Summary {
    /// Of one positive sample or more, in the order in which they were taken.
    pub fn of(samples: &[f64]) -> Self {
        let sorted = sorted(samples);
        let [min, lower_quartile, median, upper_quartile, max] =
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| quantile(&sorted, share));
        let noise = deviation_of_range(upper_quartile - lower_quartile) / median;
        let drift = deviation(&stretches(samples));
        Self {
            count: samples.len(),
            mean: mean(samples),
            deviation: deviation(samples),
            min,
            lower_quartile,
            median,
            upper_quartile,
            max,
            uncertainty: uncertainty(noise, samples.len()).max(drift),
        }
    }

    pub fn interquartile_range(&self) -> f64 {
        self.upper_quartile - self.lower_quartile
    }
}

/// A run's relative uncertainty, if only its samples' relative deviation is known.
pub(crate) fn uncertainty(noise: f64, samples: usize) -> f64 {
    // The factor is a median's error over a mean's.
    1.25 * noise / (samples.clamp(1, STRETCHES) as f64).sqrt()
}

/// The deviation of a normal distribution with this interquartile range.
pub(crate) fn deviation_of_range(interquartile_range: f64) -> f64 {
    interquartile_range / 1.349
}

/// A ratio of times, and a confidence interval for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// `error` is the standard error of the ratio's logarithm, and `risk` the chance that the
    /// interval misses.
    pub fn new(value: f64, error: f64, freedom: usize, risk: f64) -> Self {
        let width = match StudentsT::new(0.0, 1.0, freedom as f64) {
            Ok(t) => t.inverse_cdf(1.0 - risk / 2.0) * error,
            Err(_) => f64::INFINITY,
        };
        Self { value, low: value / width.exp(), high: value * width.exp() }
    }

    /// The ratio of the medians of interleaved samples, at 95%. Drift hits both, and cancels.
    pub fn of_pairs(over: &[f64], under: &[f64]) -> Self {
        let pairs = stretches(over).into_iter().zip(stretches(under));
        let logarithms: Vec<_> = pairs.map(|(over, under)| over - under).collect();
        let error = deviation(&logarithms) / (logarithms.len() as f64).sqrt();
        let Self { low, high, .. } =
            Self::new(mean(&logarithms).exp(), error, logarithms.len() - 1, 0.05);
        let value = median(over) / median(under);
        Self { value, low: low.min(value), high: high.max(value) }
    }
}

/// The logarithms of the medians of consecutive stretches.
fn stretches(samples: &[f64]) -> Vec<f64> {
    let (length, count) = (samples.len(), samples.len().min(STRETCHES));
    let stretch = |k: usize| &samples[k * length / count..(k + 1) * length / count];
    (0..count).map(|k| median(stretch(k)).ln()).collect()
}

pub(crate) fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// Zero for a single sample.
pub(crate) fn deviation(samples: &[f64]) -> f64 {
    let mean = mean(samples);
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    (squares / (samples.len().max(2) - 1) as f64).sqrt()
}

pub(crate) fn median(samples: &[f64]) -> f64 {
    quantile(&sorted(samples), 0.5)
}

pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

pub(crate) fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

pub(crate) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn quantiles_interpolate_and_the_deviation_is_the_samples() {
        let summary = Summary::of(&[9.0, 1.0, 5.0, 1.0]);
        let Summary { min, lower_quartile, median, upper_quartile, max, .. } = summary;
        assert_eq!([min, lower_quartile, median, upper_quartile, max], [1.0, 1.0, 3.0, 6.0, 9.0]);
        assert_eq!((summary.mean, summary.deviation), (4.0, (44.0f64 / 3.0).sqrt()));
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((geometric_mean(&[4.0, 0.25, 8.0]) - 2.0).abs() < 1e-12);
    }

    #[test]
    fn drift_counts_though_the_quartiles_miss_it() {
        let samples = [vec![1.0; 800], vec![1.5; 200]].concat();
        assert!(Summary::of(&samples).uncertainty > 0.1);
    }

    #[test]
    fn an_interleaved_interval_is_tight_under_drift_and_covers_the_truth() {
        let mut random = SmallRng::seed_from_u64(1);
        let covers = |_: &u32| {
            let [slow, fast] = [1.05, 1.0].map(|time: f64| {
                let sample = |k| time * (1.0 + f64::from(k / 70)) * random.random_range(0.99..1.01);
                (0..200).map(sample).collect::<Vec<_>>()
            });
            let Ratio { low, high, .. } = Ratio::of_pairs(&slow, &fast);
            assert!(low > 1.03 && high < 1.07);
            (low..high).contains(&1.05)
        };
        let covered = (0..400).filter(covers).count();
        assert!(covered >= 370, "{covered}");
    }
}
