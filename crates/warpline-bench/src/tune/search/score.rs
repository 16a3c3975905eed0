//! One number for a variant's times on all of a workload's cases.

use crate::statistics::median;

/// A variant's gain fades as its slowest case passes the bound by up to this. So noise does not rule it
/// out, and the search does not settle where the bound is clearly broken.
const FADE: f64 = 0.05;

#[derive(Clone, Debug)]
pub(crate) struct Score {
    /// For each case.
    pub weights: Vec<f64>,
    /// The greatest ratio to the usual values' time that any case may have.
    pub worst_case: f64,
}

impl Score {
    /// The weighted geometric mean of times, or of their ratios.
    pub fn mean(&self, cases: &[f64]) -> f64 {
        let weighted = cases.iter().zip(&self.weights).map(|(time, weight)| weight * time.ln());
        (weighted.sum::<f64>() / self.weights.iter().sum::<f64>()).exp()
    }

    /// What the search minimises.
    pub fn cost(&self, ratios: &[f64]) -> f64 {
        let (mean, excess) = (self.mean(ratios), (worst(ratios) - self.worst_case).max(0.0));
        mean + (1.0 - mean).max(0.0) * (excess / FADE).min(1.0)
    }
}

pub(crate) fn worst(ratios: &[f64]) -> f64 {
    ratios.iter().copied().fold(0.0, f64::max)
}

/// A variant's samples: for each round, a time for each case.
#[derive(Clone, Default)]
pub(crate) struct Rounds(pub Vec<Vec<f64>>);

impl Rounds {
    /// Each case's median, over that of `usual`.
    pub fn ratios_to(&self, usual: &Self) -> Vec<f64> {
        (0..self.0[0].len()).map(|case| self.median(case) / usual.median(case)).collect()
    }

    fn median(&self, case: usize) -> f64 {
        median(&self.0.iter().map(|round| round[case]).collect::<Vec<_>>())
    }
}
