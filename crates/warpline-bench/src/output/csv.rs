//! One row for each case. Times are in seconds, and shares are fractions.

use std::iter;

use super::{Format, Row, Sink};
use crate::{
    Result,
    outcome::{Measurement, Outcome},
};

/// The rows are kept, to be written again when a case brings a new column.
#[derive(Default)]
pub(super) struct Csv {
    headings: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Format for Csv {
    fn add(&mut self, row: &Row, sink: &mut Sink) -> Result<()> {
        let (before, mut cells) = (self.headings.len(), Vec::new());
        for (heading, cell) in columns(row) {
            super::place(&mut self.headings, &mut cells, &heading, cell);
        }
        self.rows.push(cells.into_iter().map(Option::unwrap_or_default).collect());
        let lines: Vec<_> = if self.headings.len() > before {
            sink.rewind(0);
            iter::once(&self.headings).chain(&self.rows).collect()
        } else {
            self.rows.last().into_iter().collect()
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in lines {
            let cells = line.iter().map(|cell| defuse(cell)).chain(iter::repeat(String::new()));
            writer.write_record(cells.take(self.headings.len()))?;
        }
        sink.append(&String::from_utf8(writer.into_inner()?)?, "")
    }
}

fn columns(row: &Row) -> Vec<(String, String)> {
    let (status, note) = match row.outcome {
        Outcome::Measured(measurement) => ("measured", measurement.warnings.join("; ")),
        Outcome::Passed => ("ran once", String::new()),
        Outcome::Skipped(why) => ("skipped", why.clone()),
        Outcome::Failed(why) => ("failed", why.clone()),
    };
    let mut cells = Vec::new();
    let mut add = |heading: &str, cell: String| cells.push((heading.to_owned(), cell));
    add("benchmark", row.case.benchmark.into());
    add("device", row.device.name.clone());
    add("device_description", row.device.description.clone());
    add("status", status.into());
    add("note", note);
    let measurement = if let Outcome::Measured(it) = row.outcome { Some(&**it) } else { None };
    for (heading, figure) in FIGURES {
        add(heading, measurement.and_then(figure).map_or_else(String::new, |x| x.to_string()));
    }
    add("peer", measurement.and_then(|m| Some(m.best_peer()?.name.clone())).unwrap_or_default());
    row.case.values.iter().for_each(|(axis, value)| add(axis.label(), value.plain()));
    measurement.iter().flat_map(|m| &m.columns).for_each(|(name, cell)| add(name, cell.clone()));
    cells
}

type Figure = fn(&Measurement) -> Option<f64>;

const FIGURES: [(&str, Figure); 16] = [
    ("samples", |m| Some(m.ours.summary.count as f64)),
    ("median_s", |m| Some(m.median())),
    ("mean_s", |m| Some(m.ours.summary.mean)),
    ("stdev_s", |m| Some(m.ours.summary.deviation)),
    ("min_s", |m| Some(m.ours.summary.min)),
    ("iqr_s", |m| Some(m.ours.summary.interquartile_range())),
    ("items_per_s", |m| Measurement::rate(m.items, m.median())),
    ("bytes_per_s", |m| Measurement::rate(m.bytes, m.median())),
    ("limit_s", Measurement::limit_time),
    ("share", |m| Some(m.limit_time()? / m.median())),
    ("batch_s", |m| Some(m.batch?.mean)),
    ("graph_s", |m| Some(m.graph?.mean)),
    ("peer_s", |m| Some(m.best_peer()?.summary.median)),
    ("speed_up", |m| Some(m.speed_up_over(m.best_peer()?).value)),
    ("speed_up_low", |m| Some(m.speed_up_over(m.best_peer()?).low)),
    ("speed_up_high", |m| Some(m.speed_up_over(m.best_peer()?).high)),
];

/// An apostrophe keeps a spreadsheet from running text as a formula.
fn defuse(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula || cell.starts_with(['\t', '\r']) { format!("'{cell}") } else { cell.into() }
}
