//! The columns that the table and Markdown show.

use crate::{
    outcome::Measurement,
    statistics::geometric_mean,
    text::{amount, duration, interval, percent},
};

/// A measurement's cells, each with its heading. Those that it has no figure for are left out.
pub(super) fn figures(measurement: &Measurement) -> Vec<(&str, String)> {
    let Measurement { items, bytes, batch, graph, .. } = *measurement;
    let (time, limit) = (measurement.ours.summary, measurement.limit_time());
    let rate = |count, unit| Measurement::rate(count, time.median).map(|rate| amount(rate) + unit);
    let peer = measurement.best_peer();
    let speed_up = peer.map(|peer| measurement.speed_up_over(peer));
    let cells = [
        ("samples", Some(time.count.to_string())),
        ("time", Some(duration(time.median))),
        ("noise", Some(percent(time.interquartile_range() / time.median))),
        ("rate", rate(bytes, "B/s").or_else(|| rate(items, "/s"))),
        ("share", limit.map(|limit| percent(limit / time.median))),
        ("batch", batch.map(|batch| duration(batch.mean))),
        ("graph", graph.map(|graph| duration(graph.mean))),
        ("peer", peer.map(|peer| peer.name.clone())),
        ("its time", peer.map(|peer| duration(peer.summary.median))),
        ("speed-up", speed_up.map(|ratio| format!("{:.2}x", ratio.value))),
        ("95% interval", speed_up.map(interval)),
    ];
    let own = measurement.columns.iter().map(|(name, value)| (&**name, value.clone()));
    cells.into_iter().filter_map(|(name, cell)| Some((name, cell?))).chain(own).collect()
}

/// The speed-ups of one table.
#[derive(Default)]
pub(super) struct SpeedUps(Vec<f64>);

impl SpeedUps {
    pub fn add(&mut self, measurement: &Measurement) {
        self.0.extend(measurement.best_peer().map(|peer| measurement.speed_up_over(peer).value));
    }

    pub fn summary(&self) -> Option<String> {
        let least = self.0.iter().copied().fold(f64::INFINITY, f64::min);
        let mean = || geometric_mean(&self.0);
        (self.0.len() > 1)
            .then(|| format!("speed-up: geometric mean {:.2}x, least {least:.2}x", mean()))
    }
}
