//! When there are enough samples.

use std::collections::HashMap;

use crate::{
    options::{Criterion, Settings},
    statistics::mean,
};

/// The noise has levelled off when it has moved by less than `LEVEL` over the latter half of the
/// samples, or the last `NOISE_WINDOW` of them. Fewer than `FEWEST_FOR_LEVEL` do not tell.
const LEVEL: f64 = 0.05;
const NOISE_WINDOW: usize = 512;
const FEWEST_FOR_LEVEL: usize = 64;
/// A line is fitted to so many of the entropy's last values.
const ENTROPY_WINDOW: usize = 299;

pub(super) struct Judge<'a> {
    settings: &'a Settings,
    /// The criterion's statistic after each sample.
    history: Vec<f64>,
    /// Welford's running mean and sum of squares.
    mean: f64,
    squares: f64,
    /// How often each time has come up, and the sum of `n log n` over those counts.
    counts: HashMap<u64, f64>,
    order: f64,
}

impl<'a> Judge<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let (history, counts) = Default::default();
        Self { settings, history, mean: 0.0, squares: 0.0, counts, order: 0.0 }
    }

    /// Takes a sample, `elapsed` seconds into the sampling, and says whether it is the last.
    pub fn is_done_after(&mut self, sample: f64, elapsed: f64) -> bool {
        let settings = self.settings;
        let statistic = match settings.criterion {
            Criterion::Stdrel => self.noise_with(sample),
            Criterion::Entropy => self.entropy_with(sample),
            Criterion::SampleCount => sample,
        };
        self.history.push(statistic);
        let count = self.history.len();
        let last = |window: usize| &self.history[count.saturating_sub(window)..];
        match settings.criterion {
            Criterion::SampleCount => count >= settings.target_samples,
            _ if count < settings.min_samples.max(2) => false,
            Criterion::Stdrel if elapsed < settings.min_time => false,
            Criterion::Stdrel => {
                let is_near = |earlier: &f64| (earlier - statistic).abs() < LEVEL * statistic;
                statistic < settings.max_noise / 100.0
                    || count >= FEWEST_FOR_LEVEL
                        && last(NOISE_WINDOW.min(count / 2)).iter().all(is_near)
            }
            Criterion::Entropy => {
                let (slope, r2) = fit_line(last(ENTROPY_WINDOW));
                slope.atan().to_degrees().abs() <= settings.max_angle && r2 >= settings.min_r2
            }
        }
    }

    /// The relative standard deviation.
    fn noise_with(&mut self, sample: f64) -> f64 {
        let (count, step) = (self.history.len() as f64 + 1.0, sample - self.mean);
        self.mean += step / count;
        self.squares += step * (sample - self.mean);
        (self.squares / (count - 1.0).max(1.0)).sqrt() / self.mean
    }

    /// Shannon's entropy, in bits.
    fn entropy_with(&mut self, sample: f64) -> f64 {
        // Times that agree to about a part in 4,000 are the same: the host's are never equal.
        let seen = self.counts.entry(sample.to_bits() >> 40).or_default();
        self.order += (*seen + 1.0) * (*seen + 1.0).log2() - *seen * seen.max(1.0).log2();
        *seen += 1.0;
        let count = self.history.len() as f64 + 1.0;
        count.log2() - self.order / count
    }
}

/// The slope and the R^2 of the best line through evenly spaced values.
fn fit_line(values: &[f64]) -> (f64, f64) {
    let (middle, level) = ((values.len() - 1) as f64 / 2.0, mean(values));
    let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
    for (at, value) in values.iter().enumerate() {
        let (x, y) = (at as f64 - middle, value - level);
        (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
    }
    // A constant is fitted exactly, whatever the rounding says.
    (xy / xx, if yy < 1e-20 { 1.0 } else { xy * xy / (xx * yy) })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    /// How many samples are taken, if each takes a millisecond to take.
    fn taken(criterion: Criterion, mut sample: impl FnMut(u32) -> f64) -> Option<u32> {
        let settings = Settings { criterion, ..Settings::default() };
        let mut judge = Judge::new(&settings);
        (1..20_000).find(|&k| judge.is_done_after(sample(k), f64::from(k) / 1e3))
    }

    fn one_of(levels: u32) -> impl FnMut(u32) -> f64 {
        let mut random = SmallRng::seed_from_u64(1);
        move |_| 1.0 + f64::from(random.random_range(0..levels)) / 100.0
    }

    #[test]
    fn stdrel_waits_for_the_time_and_then_for_low_or_level_noise() {
        assert_eq!(taken(Criterion::Stdrel, |_| 1.0), Some(500));
        assert!(matches!(taken(Criterion::Stdrel, one_of(50)), Some(500..700)));
        let late_outlier = |k| if k == 490 { 3.0 } else { 1.0 };
        assert!(taken(Criterion::Stdrel, late_outlier).is_some_and(|count| count > 2000));
    }

    #[test]
    fn entropy_takes_longer_the_more_there_is_to_see() {
        let [constant, few, many] =
            [1, 4, 200].map(|n| taken(Criterion::Entropy, one_of(n)).unwrap());
        assert!(constant == 10 && constant < few && few < many, "{constant} {few} {many}");
    }

    #[test]
    fn sample_count_is_exact() {
        assert_eq!(taken(Criterion::SampleCount, one_of(50)), Some(100));
    }
}
