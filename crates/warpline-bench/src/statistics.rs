//! What is reported of a set of samples.

/// Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Summary {
    pub count: usize,
    pub mean: f64,
    pub deviation: f64,
    pub min: f64,
    pub lower_quartile: f64,
    pub median: f64,
    pub upper_quartile: f64,
    pub max: f64,
}

impl Summary {
    /// Of two samples or more.
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let count = samples.len();
        let mean = samples.iter().sum::<f64>() / count as f64;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let quantile = |share: f64| {
            let rank = share * (count - 1) as f64;
            let (below, above) = (samples[rank.floor() as usize], samples[rank.ceil() as usize]);
            below + (above - below) * rank.fract()
        };
        Self {
            count,
            mean,
            deviation: (squares / (count - 1) as f64).sqrt(),
            min: quantile(0.0),
            lower_quartile: quantile(0.25),
            median: quantile(0.5),
            upper_quartile: quantile(0.75),
            max: quantile(1.0),
        }
    }

    pub fn interquartile_range(&self) -> f64 {
        self.upper_quartile - self.lower_quartile
    }
}

pub(crate) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_and_the_deviation_is_the_samples() {
        let summary = Summary::of(vec![9.0, 1.0, 5.0, 1.0]);
        let Summary { min, lower_quartile, median, upper_quartile, max, .. } = summary;
        assert_eq!([min, lower_quartile, median, upper_quartile, max], [1.0, 1.0, 3.0, 6.0, 9.0]);
        assert_eq!((summary.mean, summary.deviation), (4.0, (44.0f64 / 3.0).sqrt()));
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((geometric_mean(&[4.0, 0.25, 8.0]) - 2.0).abs() < 1e-12);
    }
}
