//! A Markdown table for each benchmark and device.

use std::iter;

use super::{
    Format, Row, Sink,
    figures::{SpeedUps, figures},
};
use crate::{Result, outcome::Outcome, text::printable};

/// The last table stays the file's closing until it is complete, since a later row may add columns.
#[derive(Default)]
pub(super) struct Markdown {
    subject: Option<(usize, usize)>,
    headings: Vec<String>,
    /// Each row's axes, its figures by their place in `headings`, and its note.
    rows: Vec<(Vec<String>, Vec<String>, String)>,
    speed_ups: SpeedUps,
    table: String,
}

impl Format for Markdown {
    fn add(&mut self, row: &Row, sink: &mut Sink) -> Result<()> {
        let mut text = String::new();
        if self.subject != Some((row.number, row.place)) {
            let (name, device) = (escape(row.case.benchmark), escape(&row.device.description));
            let gap = if self.subject.is_some() { "\n" } else { "" };
            text = format!("{}{gap}## {name}\n\n{}: {device}\n\n", self.table, row.device.name);
            *self = Self { subject: Some((row.number, row.place)), ..Self::default() };
        }
        let mut cells = Vec::new();
        let note = match row.outcome {
            Outcome::Measured(measurement) => {
                self.speed_ups.add(measurement);
                for (heading, cell) in figures(measurement) {
                    super::place(&mut self.headings, &mut cells, heading, cell);
                }
                measurement.warnings.join("; ")
            }
            Outcome::Passed => "ran once".into(),
            Outcome::Skipped(why) => format!("skipped: {why}"),
            Outcome::Failed(why) => format!("FAILED: {why}"),
        };
        let values = row.case.values.iter().map(|(_, value)| value.to_string()).collect();
        self.rows.push((values, cells.into_iter().map(Option::unwrap_or_default).collect(), note));
        self.table = self.render(row);
        sink.append(&text, &self.table)
    }
}

impl Markdown {
    fn render(&self, row: &Row) -> String {
        let notes = usize::from(self.rows.iter().any(|(_, _, note)| !note.is_empty()));
        let line = |values: &[String], cells: &[String], note: &str| {
            let cells = cells.iter().map(String::as_str).chain(iter::repeat(""));
            let all = values.iter().map(String::as_str).chain(cells.take(self.headings.len()));
            let all = all.chain(iter::repeat_n(note, notes));
            format!("|{}\n", all.map(|cell| format!(" {} |", escape(cell))).collect::<String>())
        };
        let axes: Vec<_> = row.case.values.iter().map(|(axis, _)| axis.label().into()).collect();
        let rules = [("---|", axes.len()), ("--:|", self.headings.len()), ("---|", notes)];
        let mut table = line(&axes, &self.headings, "note");
        table += &format!("|{}\n", rules.map(|(rule, count)| rule.repeat(count)).concat());
        table.extend(self.rows.iter().map(|(values, cells, note)| line(values, cells, note)));
        table.extend(self.speed_ups.summary().map(|summary| format!("\n{summary}\n")));
        table
    }
}

/// Keeps text from being read as markup, HTML or a link.
fn escape(text: &str) -> String {
    let text =
        printable(text).replace('\\', "\\\\").replace("://", "\\://").replace("www.", "www\\.");
    let is_markup = |letter| "`*_[]<>|&~#!$@".contains(letter);
    text.chars()
        .flat_map(|letter| is_markup(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}
