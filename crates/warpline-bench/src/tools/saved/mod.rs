//! Reads result files: NVBench's and Google Benchmark's, whoever wrote them.

mod google;
mod nvbench;

use std::{fs::File, io::Read, path::Path};

use regex::Regex;
use serde_json::{Value as Json, error::Category};

use crate::{Result, axis::label_of};

const MOST_MIB: u64 = 256;

#[derive(Debug, Default)]
pub(super) struct Run {
    pub devices: Vec<String>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub benchmark: String,
    pub axes: Vec<Setting>,
    pub fate: Fate,
}

/// An axis and its value. Google Benchmark's arguments may have no name.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug)]
pub(super) enum Fate {
    Measured(Figures),
    Skipped(String),
    Failed(String),
}

/// Times are in seconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Figures {
    pub mean: f64,
    pub median: Option<f64>,
    /// As `Summary::uncertainty`, if the file tells, and the samples that it comes from.
    pub uncertainty: Option<f64>,
    pub samples: usize,
    pub is_gpu_time: bool,
    pub items: Option<f64>,
    pub bytes: Option<f64>,
    pub limit: Option<f64>,
    /// The fastest peer's name and time.
    pub peer: Option<(String, f64)>,
    pub warning: Option<String>,
}

impl Figures {
    pub fn time(&self) -> f64 {
        self.median.unwrap_or(self.mean)
    }
}

impl Setting {
    /// Large powers of two are written as such, however the file spells them.
    fn new(name: &str, value: &str) -> Self {
        let value = match value.parse::<u64>() {
            Ok(n) if n >= 1024 && n.is_power_of_two() => format!("2^{}", n.ilog2()),
            _ => value.into(),
        };
        Self { name: name.into(), value }
    }

    pub fn integer(&self) -> Option<u64> {
        match self.value.strip_prefix("2^") {
            Some(exponent) => 1u64.checked_shl(exponent.parse().ok()?),
            None => self.value.parse().ok(),
        }
    }

    pub fn text(&self) -> String {
        match label_of(&self.name) {
            "" => self.value.clone(),
            label => format!("{label}={}", self.value),
        }
    }
}

impl Case {
    pub fn name(&self) -> String {
        self.axes.iter().fold(self.benchmark.clone(), |name, axis| name + "/" + &axis.text())
    }

    pub fn figures(&self) -> Option<&Figures> {
        if let Fate::Measured(figures) = &self.fate { Some(figures) } else { None }
    }
}

pub(super) fn read(path: &Path) -> Result<Run> {
    let mut bytes = Vec::new();
    let run = match File::open(path)
        .and_then(|file| file.take((MOST_MIB << 20) + 1).read_to_end(&mut bytes))
    {
        Ok(size) if size as u64 > MOST_MIB << 20 => {
            Err(format!("it has more than {MOST_MIB} MiB").into())
        }
        read => read.map_err(Into::into).and_then(|_| parse(&bytes)),
    };
    Ok(run.map_err(|why| format!("cannot read {}: {why}", path.display()))?)
}

fn parse(bytes: &[u8]) -> Result<Run> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Google Benchmark writes these words, which JSON lacks. Strings are matched so as to skip them.
    let words = Regex::new(r#"("(?:[^"\\]|\\.)*")|-?(?:NaN|Infinity)"#)?;
    let text = words.replace_all(&text, |found: &regex::Captures| {
        found.get(1).map_or("null", |string| string.as_str()).to_owned()
    });
    let document: Json = serde_json::from_str(&text).map_err(|why| match why.classify() {
        Category::Eof if text.trim().is_empty() => "it is empty".into(),
        Category::Eof => format!("it is truncated, at line {}", why.line()),
        _ => format!("it is not JSON: {why}"),
    })?;
    let mut run = match (document.get("meta"), document.get("benchmarks")) {
        (Some(_), Some(_)) => nvbench::parse(&document)?,
        (None, Some(_)) => google::parse(&document)?,
        _ => {
            return Err(
                "it has no `benchmarks`, so it is not NVBench's or Google Benchmark's".into()
            );
        }
    };
    for case in &mut run.cases {
        match case.figures().map(|figures| [figures.mean, figures.time()]) {
            Some(times) if times.iter().any(|time| !(0.0..f64::INFINITY).contains(time)) => {
                return Err(format!("the time of {} is not a positive number", case.name()).into());
            }
            Some(times) if times.contains(&0.0) => {
                case.fate = Fate::Skipped("its time is zero".into())
            }
            _ => {}
        }
    }
    Ok(run)
}

/// Both formats write some numbers as strings.
fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Both formats write `null` for an empty list.
fn list<'a>(object: &'a Json, key: &str) -> Result<&'a [Json]> {
    match &object[key] {
        Json::Array(items) => Ok(items),
        Json::Null => Ok(&[]),
        _ => Err(format!("`{key}` is not a list").into()),
    }
}

fn name_of(object: &Json) -> Result<&str> {
    Ok(object["name"].as_str().ok_or("an entry has no `name`")?)
}
