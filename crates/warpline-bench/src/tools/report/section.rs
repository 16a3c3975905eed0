//! Sorts cases by benchmark, and decides what to draw of each.

use super::chart::{Chart, Form, Role, Series};
use crate::{
    axis::{label_of, names_a_size},
    tools::saved::{Case, Figures, Run, Setting},
};

/// More bars than this go into another chart.
const MOST_BARS: usize = 40;

pub(super) struct Section<'a> {
    pub name: &'a str,
    /// Each with its file's name.
    pub cases: Vec<(&'a str, &'a Case)>,
    /// The axes that have one value throughout.
    pub constants: Vec<&'a Setting>,
    pub charts: Vec<Chart>,
}

pub(super) fn all(runs: &[(String, Run)]) -> Vec<Section<'_>> {
    let cases =
        runs.iter().flat_map(|(file, run)| run.cases.iter().map(move |case| (&**file, case)));
    let section = |(name, cases)| Section::new(name, cases, runs.len() > 1);
    grouped(cases, |(_, case)| &*case.benchmark).into_iter().map(section).collect()
}

/// In the order in which the keys first come.
fn grouped<T, K: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups = indexmap::IndexMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups.into_iter().collect()
}

#[derive(Clone, Copy)]
struct Point<'a> {
    file: &'a str,
    case: &'a Case,
    figures: &'a Figures,
}

/// What the height of a line or the length of a bar is: a rate of this much work.
type Measure = (&'static str, fn(&Figures) -> Option<f64>);

impl<'a> Section<'a> {
    fn new(name: &'a str, cases: Vec<(&'a str, &'a Case)>, names_files: bool) -> Self {
        let is_constant = |axis: &&Setting| cases.iter().all(|(_, case)| case.axes.contains(axis));
        let constants = cases[0].1.axes.iter().filter(is_constant).collect();
        let mut section = Self { name, cases, constants, charts: Vec::new() };
        section.charts = section.draw(names_files);
        section
    }

    /// The axes that vary, but for the one at `omitted`.
    pub fn label(&self, case: &Case, omitted: Option<usize>) -> String {
        let shown = |&(at, axis): &(usize, &Setting)| {
            Some(at) != omitted && !self.constants.contains(&axis)
        };
        let axes: Vec<_> =
            case.axes.iter().enumerate().filter(shown).map(|it| it.1.text()).collect();
        axes.join(" ")
    }

    /// Lines against the size if that varies, and otherwise bars.
    fn draw(&self, names_files: bool) -> Vec<Chart> {
        let point = |&(file, case): &(&'a str, &'a Case)| {
            Some(Point { file, case, figures: case.figures()? })
        };
        let points: Vec<_> = self.cases.iter().filter_map(point).collect();
        let measures: [Measure; 2] = [("bytes/s", |it| it.bytes), ("items/s", |it| it.items)];
        let is_known = |(_, work): &Measure| points.iter().all(|it| work(it.figures) > Some(0.0));
        let measure = measures.into_iter().find(is_known).unwrap_or(("runs/s", |_| Some(1.0)));
        let chart = |subject: &str, form, series| {
            let title = format!("{} {subject}", self.name).trim().into();
            Chart { title, unit: measure.0, form, series, top: 0.0 }
        };

        let mut charts = Vec::new();
        if let Some(at) = size_axis(&points) {
            let size = |point: &Point| point.case.axes[at].integer().unwrap_or(1) as f64;
            let form = Form::Lines(label_of(&points[0].case.axes[at].name).into());
            for (label, points) in grouped(points, |point| self.label(point.case, Some(at))) {
                let placed: Vec<_> =
                    points.into_iter().map(|point| (size(&point), point)).collect();
                charts.push(chart(&label, form.clone(), series(&placed, measure, names_files)));
            }
        } else {
            for rows in grouped(points, |point| self.label(point.case, None)).chunks(MOST_BARS) {
                let placed = rows.iter().enumerate();
                let placed =
                    placed.flat_map(|(row, it)| it.1.iter().map(move |&p| (row as f64, p)));
                let series = series(&placed.collect::<Vec<_>>(), measure, names_files);
                charts.push(chart(
                    "",
                    Form::Bars(rows.iter().map(|it| it.0.clone()).collect()),
                    series,
                ));
            }
        }
        // One scale, so that a benchmark's charts can be compared by eye.
        let values = charts.iter().flat_map(|chart| &chart.series).flat_map(|it| &it.points);
        let top = values.map(|point| point.1).fold(0.0, f64::max);
        charts.into_iter().map(|chart| Chart { top, ..chart }).collect()
    }
}

/// The place of the axis that is the problem's size, if it varies. Google Benchmark's has no name.
fn size_axis(points: &[Point]) -> Option<usize> {
    let first = &points.first()?.case.axes;
    (0..first.len()).find(|&at| {
        let name = &first[at].name;
        let size = |point: &Point| point.case.axes.get(at).filter(|it| it.name == *name)?.integer();
        (name.is_empty() || names_a_size(name))
            && points.iter().all(|point| size(point) > Some(0))
            && points.iter().any(|point| size(point) != size(&points[0]))
    })
}

/// One for each file, and the peer and the limit of the last file that has them.
fn series(placed: &[(f64, Point)], (_, work): Measure, names_files: bool) -> Vec<Series> {
    let line = |name: String, role, points: &[&(f64, Point)], time: fn(&Figures) -> Option<f64>| {
        let rate =
            |(x, point): &&(f64, Point)| Some((*x, work(point.figures)? / time(point.figures)?));
        let mut points: Vec<_> =
            points.iter().filter_map(rate).filter(|it| it.1.is_finite()).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        (!points.is_empty()).then_some(Series { name, role, points })
    };
    let (mut all, mut peer, mut limit) = (Vec::new(), None, None);
    for (number, (file, points)) in grouped(placed, |(_, point)| point.file).into_iter().enumerate()
    {
        let name = if names_files { file } else { "ours" };
        all.extend(line(name.into(), Role::Ours(number), &points, |it| Some(it.time())));
        let peers = points.iter().filter_map(|(_, point)| Some(&*point.figures.peer.as_ref()?.0));
        let mut peers: Vec<_> = grouped(peers, |name| *name).into_iter().map(|it| it.0).collect();
        peers.sort_unstable();
        peer =
            line(name_peers(&peers), Role::Peer, &points, |it| Some(it.peer.as_ref()?.1)).or(peer);
        limit = line("the limit".into(), Role::Limit, &points, |it| it.limit).or(limit);
    }
    all.into_iter().chain(peer).chain(limit).collect()
}

fn name_peers(names: &[&str]) -> String {
    format!("{}{}", if names.len() > 1 { "best of " } else { "" }, names.join(", "))
}
