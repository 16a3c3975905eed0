//! A benchmark's results for people, a row as each case ends.

use std::io::{self, Write};

use crate::{
    Benchmark,
    axis::Value,
    benchmark::{Measurement, Outcome},
    statistics::geometric_mean,
};

pub(crate) struct Table {
    /// The axes with several values, by their position, and their columns' widths.
    columns: Vec<(usize, usize)>,
    speed_ups: Vec<f64>,
}

impl Table {
    pub fn start(benchmark: &Benchmark, with_peer: bool, out: &mut dyn Write) -> io::Result<Self> {
        let (mut columns, mut title, mut header) =
            (Vec::new(), benchmark.name.clone(), String::new());
        for (position, axis) in benchmark.axes.iter().enumerate() {
            let label = axis.label();
            if let [value] = &axis.values[..] {
                title += &format!("  {label}={value}");
                continue;
            }
            let width = axis
                .values
                .iter()
                .map(|value| value.to_string().len())
                .fold(label.len(), usize::max);
            header += &format!("{label:width$}  ");
            columns.push((position, width));
        }
        let names =
            ["ours", "noise", "GB/s", "limit", "share", "peer", "speed-up"].map(String::from);
        writeln!(out, "\n{title}\n{header}{}", cells(&names[..if with_peer { 7 } else { 5 }]))?;
        Ok(Self { columns, speed_ups: Vec::new() })
    }

    pub fn row(
        &mut self,
        values: &[Value],
        outcome: &Outcome,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for &(position, width) in &self.columns {
            write!(out, "{:<width$}  ", values[position])?;
        }
        match outcome {
            Outcome::Measured(measurement) => {
                self.speed_ups.extend(measurement.best_peer().map(|(_, speed_up)| speed_up));
                writeln!(out, "{}", figures(measurement))
            }
            Outcome::Skipped(reason) => writeln!(out, "skipped: {reason}"),
            Outcome::Failed(reason) => writeln!(out, "FAILED: {reason}"),
        }
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        if self.speed_ups.len() < 2 {
            return Ok(());
        }
        let least = self.speed_ups.iter().copied().fold(f64::INFINITY, f64::min);
        writeln!(
            out,
            "speed-up: geometric mean {:.2}x, least {least:.2}x",
            geometric_mean(&self.speed_ups)
        )
    }
}

fn figures(measurement: &Measurement) -> String {
    let ours = measurement.ours.time;
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    let rate = measurement.bytes as f64 / ours.median / 1e9;
    let mut row = vec![
        duration(ours.median),
        format!("{:.1}%", 100.0 * ours.interquartile_range() / ours.median),
        or_dash((rate > 0.0).then(|| format!("{rate:.1}"))),
        or_dash(measurement.limit.as_ref().map(|limit| duration(limit.time.median))),
        or_dash(measurement.share_of_limit().map(|share| format!("{:.1}%", 100.0 * share))),
    ];
    let Some((peer, speed_up)) = measurement.best_peer() else { return cells(&row) };
    row.extend([duration(peer.time.median), format!("{speed_up:.2}x")]);
    format!("{}  {}", cells(&row), peer.name)
}

fn cells(row: &[String]) -> String {
    row.iter()
        .zip([9, 7, 8, 11, 8, 11, 10])
        .map(|(cell, width)| format!("{cell:>width$}"))
        .collect()
}

/// Four significant digits.
fn duration(seconds: f64) -> String {
    let units = [(1.0, "s "), (1e-3, "ms"), (1e-6, "us")];
    let (scale, unit) =
        units.into_iter().find(|&(scale, _)| seconds >= scale).unwrap_or((1e-9, "ns"));
    let number = seconds / scale;
    let decimals = 3 - (number.log10() as usize).min(3);
    format!("{number:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::duration;

    #[test]
    fn durations_have_four_digits() {
        assert_eq!(
            [2.0, 0.071_84, 718.04e-6, 5e-9].map(duration),
            ["2.000 s ", "71.84 ms", "718.0 us", "5.000 ns"]
        );
    }
}
