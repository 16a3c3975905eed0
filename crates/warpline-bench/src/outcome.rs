//! What became of a case. Times are in seconds.

use serde::{Deserialize, Serialize};

use crate::statistics::{Ratio, Summary};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Measured(Box<Measurement>),
    /// It ran once, as a test or for a profiler.
    Passed,
    Skipped(String),
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Clock {
    /// Events on the stream.
    Gpu,
    #[default]
    Host,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Measurement {
    pub items: usize,
    pub bytes: usize,
    pub clock: Clock,
    pub ours: Timing,
    pub limit: Option<Timing>,
    pub peers: Vec<Timing>,
    /// The device's bytes per second in a large copy, which stands in for a limit.
    pub copy_rate: Option<f64>,
    /// On a GPU: our samples as the host saw them, and the processors' clock after each.
    pub on_host: Option<Summary>,
    pub clock_hz: Vec<f64>,
    pub batch: Option<BackToBack>,
    pub graph: Option<BackToBack>,
    /// How long the samples took to take.
    pub wall_time: f64,
    pub columns: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// One contender's samples. Those of one position in a race were taken one after another.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timing {
    pub name: String,
    pub samples: Vec<f64>,
    pub summary: Summary,
}

/// Warm runs that were timed together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BackToBack {
    pub runs: u64,
    pub mean: f64,
}

impl Measurement {
    pub fn median(&self) -> f64 {
        self.ours.summary.median
    }

    /// The limit's median, or else what the bytes would take at the device's copy rate.
    pub fn limit_time(&self) -> Option<f64> {
        let by_rate = self.copy_rate.map(|rate| self.bytes as f64 / rate);
        self.limit.as_ref().map(|limit| limit.summary.median).or(by_rate)
    }

    pub fn best_peer(&self) -> Option<&Timing> {
        self.peers.iter().min_by(|a, b| a.summary.median.total_cmp(&b.summary.median))
    }

    pub fn speed_up_over(&self, peer: &Timing) -> Ratio {
        Ratio::of_pairs(&peer.samples, &self.ours.samples)
    }

    /// Items or bytes per second, if the benchmark counted any.
    pub fn rate(count: usize, time: f64) -> Option<f64> {
        (count > 0).then(|| count as f64 / time)
    }
}
