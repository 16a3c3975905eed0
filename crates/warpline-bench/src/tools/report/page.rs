//! The page around the charts.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::section::Section;
use crate::{
    statistics::geometric_mean,
    text::{amount, duration, percent},
    tools::saved::{Fate, Figures, Run},
};

type Column = (&'static str, fn(&Figures) -> Option<String>);

const COLUMNS: [Column; 8] = [
    ("time", |it| Some(duration(it.time()))),
    ("bytes/s", |it| Some(amount(it.bytes? / it.time()))),
    ("items/s", |it| Some(amount(it.items? / it.time()))),
    ("share of the limit", |it| Some(percent(it.limit? / it.time()))),
    ("peer", |it| Some(it.peer.clone()?.0)),
    ("its time", |it| Some(duration(it.peer.as_ref()?.1))),
    ("speed-up", |it| Some(format!("{:.2}x", speed_up(it)?))),
    ("warning", |it| it.warning.clone()),
];

pub(super) fn render(runs: &[(String, Run)], sections: &[Section]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Benchmark report" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Benchmark report" }
                @for (file, run) in runs {
                    p { code { (file) } " " (run.devices.join("; ")) }
                }
                nav { @for (number, section) in sections.iter().enumerate() {
                    a href={"#b" (number)} { (section.name) }
                } }
                @for (number, section) in sections.iter().enumerate() {
                    h2 id={"b" (number)} { (section.name) }
                    p { (summary(section)) }
                    div.charts { @for chart in &section.charts { (chart.render()) } }
                    (table(section, runs.len() > 1))
                }
            }
        }
    }
}

fn speed_up(figures: &Figures) -> Option<f64> {
    Some(figures.peer.as_ref()?.1 / figures.time())
}

fn summary(section: &Section) -> Markup {
    let cases = || section.cases.iter().map(|(_, case)| case);
    let speed_ups: Vec<_> = cases().filter_map(|case| speed_up(case.figures()?)).collect();
    let failures = cases().filter(|case| matches!(case.fate, Fate::Failed(_))).count();
    html! {
        @for axis in &section.constants { code { (axis.text()) } " " }
        @if !speed_ups.is_empty() {
            (format!("Geometric mean of the speed-ups: {:.2}x. ", geometric_mean(&speed_ups)))
        }
        @if failures > 0 { strong.failed { (failures) " failed." } }
    }
}

fn table(section: &Section, names_files: bool) -> Markup {
    let is_used = |(_, cell): &&Column| {
        section.cases.iter().any(|it| it.1.figures().and_then(cell).is_some())
    };
    let columns: Vec<_> = COLUMNS.iter().filter(is_used).collect();
    html! {
        details open[section.cases.len() <= 12] {
            summary { "Figures" }
            table {
                tr {
                    th { "case" }
                    @if names_files { th { "file" } }
                    @for (heading, _) in &columns { th { (heading) } }
                }
                @for (file, case) in &section.cases {
                    tr {
                        td { (section.label(case, None)) }
                        @if names_files { td { (file) } }
                        @match &case.fate {
                            Fate::Measured(figures) => {
                                @for (_, cell) in &columns { td { (cell(figures).unwrap_or_default()) } }
                            }
                            Fate::Skipped(why) => td.note colspan=(columns.len()) { "skipped: " (why) },
                            Fate::Failed(why) => td.note.failed colspan=(columns.len()) { "failed: " (why) },
                        }
                    }
                }
            }
        }
    }
}
