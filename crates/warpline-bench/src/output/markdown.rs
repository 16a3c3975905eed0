//! A Markdown table for each benchmark and device.

use std::iter;

use super::{
    Format, Row, Sink,
    figures::{SpeedUps, figures},
};
use crate::{Result, outcome::Outcome, text::printable};

/// The last table's rows are kept, to be written again when a case brings a new column.
#[derive(Default)]
pub(super) struct Markdown {
    subject: Option<(usize, usize)>,
    headings: Vec<String>,
    /// Each row's axes, its figures by their place in `headings`, and its note.
    rows: Vec<(Vec<String>, Vec<String>, String)>,
    speed_ups: SpeedUps,
    has_notes: bool,
    /// Where the table starts in the file.
    start: u64,
}

impl Format for Markdown {
    fn add(&mut self, row: &Row, sink: &mut Sink) -> Result<()> {
        if self.subject != Some((row.number, row.place)) {
            let (name, device) = (escape(row.case.benchmark), escape(&row.device.description));
            let gap = if self.subject.is_some() { "\n" } else { "" };
            sink.append(
                &format!("{}{gap}## {name}\n\n{}: {device}\n\n", self.summary(), row.device.name),
                "",
            )?;
            let (subject, start) = (Some((row.number, row.place)), sink.position());
            *self = Self { subject, start, ..Self::default() };
        }
        let (columns, mut cells) = ((self.headings.len(), self.has_notes), Vec::new());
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
        self.has_notes |= !note.is_empty();
        self.rows.push((values, cells.into_iter().map(Option::unwrap_or_default).collect(), note));
        let mut text = String::new();
        let mut first = self.rows.len() - 1;
        if first == 0 || columns != (self.headings.len(), self.has_notes) {
            sink.rewind(self.start);
            (text, first) = (self.header(row), 0);
        }
        text.extend(
            self.rows[first..].iter().map(|(values, cells, note)| self.line(values, cells, note)),
        );
        sink.append(&text, &self.summary())
    }
}

impl Markdown {
    fn header(&self, row: &Row) -> String {
        let axes: Vec<_> = row.case.values.iter().map(|(axis, _)| axis.label().into()).collect();
        let rules =
            [("---|", axes.len()), ("--:|", self.headings.len()), ("---|", self.has_notes.into())];
        let rules = rules.map(|(rule, count)| rule.repeat(count)).concat();
        format!("{}|{rules}\n", self.line(&axes, &self.headings, "note"))
    }

    fn line(&self, values: &[String], cells: &[String], note: &str) -> String {
        let cells = cells.iter().map(String::as_str).chain(iter::repeat(""));
        let all = values.iter().map(String::as_str).chain(cells.take(self.headings.len()));
        let all = all.chain(self.has_notes.then_some(note));
        format!("|{}\n", all.map(|cell| format!(" {} |", escape(cell))).collect::<String>())
    }

    fn summary(&self) -> String {
        self.speed_ups.summary().map_or_else(String::new, |summary| format!("\n{summary}\n"))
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
