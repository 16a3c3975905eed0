//! NVBench's JSON format, version 1.0.0. Tags that it lacks start with `warpline/`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value as Json, json};
use warpline::Device;

use crate::{
    Axis, Benchmark, Result,
    axis::{Kind, Value},
    benchmark::{Measurement, Outcome},
};

/// The file is rewritten after every case, so an interrupted run keeps what it has measured.
pub(crate) struct NvbenchFile {
    path: PathBuf,
    device: String,
    /// Each benchmark's entry, and its states.
    benchmarks: Vec<(Json, Vec<Json>)>,
}

impl NvbenchFile {
    /// Fails now, rather than after a case, if the file cannot be written. An existing file stays
    /// as it is until there is a result to replace it.
    pub fn create(path: &Path, device: &Device) -> Result<Self> {
        let file =
            Self { path: path.into(), device: super::describe(device), benchmarks: Vec::new() };
        fs::File::options()
            .append(true)
            .create(true)
            .open(path)
            .map_err(|why| file.cannot_write(&why))?;
        Ok(file)
    }

    pub fn start(&mut self, benchmark: &Benchmark) {
        let axes: Vec<_> = benchmark.axes.iter().map(axis).collect();
        let index = self.benchmarks.len();
        self.benchmarks.push((
            json!({"name": benchmark.name, "index": index, "devices": [0], "axes": axes}),
            Vec::new(),
        ));
    }

    /// Adds a case to the benchmark that was started last.
    pub fn add(
        &mut self,
        benchmark: &Benchmark,
        values: &[Value],
        outcome: &Outcome,
    ) -> Result<()> {
        if let Some((_, states)) = self.benchmarks.last_mut() {
            states.push(state(&benchmark.axes, values, outcome));
        }
        let entry = |(benchmark, states): &(Json, Vec<Json>)| {
            let mut entry = benchmark.clone();
            entry["states"] = json!(states);
            entry
        };
        let document = json!({
            "meta": {"version": {"json": {"major": 1, "minor": 0, "patch": 0, "string": "1.0.0"}}},
            "devices": [{"id": 0, "name": self.device}],
            "benchmarks": self.benchmarks.iter().map(entry).collect::<Vec<_>>(),
        });
        Ok(self.replace(&format!("{document}\n")).map_err(|why| self.cannot_write(&why))?)
    }

    /// A plain file is replaced by renaming, so that it is never half written.
    fn replace(&self, text: &str) -> std::io::Result<()> {
        if !fs::symlink_metadata(&self.path)?.is_file() {
            return fs::write(&self.path, text);
        }
        let mut draft = self.path.clone().into_os_string();
        draft.push(format!(".{}.tmp", std::process::id()));
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, &self.path))
    }

    fn cannot_write(&self, why: &std::io::Error) -> String {
        format!("cannot write {}: {why}", self.path.display())
    }
}

fn axis(axis: &Axis) -> Json {
    let value = |value: &Value| match (value, value.integer()) {
        (Value::PowerOfTwo(exponent), Some(integer)) => {
            json!({"input_string": exponent.to_string(), "description": format!("{value} = {integer}"), "value": integer})
        }
        (_, Some(integer)) => {
            json!({"input_string": value.to_string(), "description": "", "value": integer})
        }
        _ if axis.kind == Kind::Type => {
            json!({"input_string": value.to_string(), "description": "", "is_active": true})
        }
        _ => {
            json!({"input_string": value.to_string(), "description": "", "value": value.to_string()})
        }
    };
    let (kind, flags) = match axis.kind {
        Kind::Type => ("type", ""),
        Kind::Text => ("string", ""),
        Kind::Integer => ("int64", ""),
        Kind::PowerOfTwo => ("int64", "pow2"),
    };
    json!({"name": axis.name, "type": kind, "flags": flags, "values": axis.values.iter().map(value).collect::<Vec<_>>()})
}

fn state(axes: &[Axis], values: &[Value], outcome: &Outcome) -> Json {
    let (mut name, mut axis_values) = (String::from("Device=0"), Vec::new());
    for (axis, value) in axes.iter().zip(values) {
        name += &format!(" {}={value}", axis.name);
        let (kind, text) =
            value.integer().map_or(("string", value.to_string()), |n| ("int64", n.to_string()));
        axis_values.push(json!({"name": axis.name, "type": kind, "value": text}));
    }
    let mut state = json!({"name": name, "device": 0, "axis_values": axis_values, "summaries": null, "is_skipped": true});
    match outcome {
        Outcome::Measured(measurement) => {
            state["summaries"] = summaries(measurement).into();
            state["is_skipped"] = false.into();
        }
        Outcome::Skipped(reason) => state["skip_reason"] = json!(reason),
        Outcome::Failed(reason) => state["skip_reason"] = json!(format!("failed: {reason}")),
    }
    state
}

fn summaries(measurement: &Measurement) -> Vec<Json> {
    let summary = |tag: &str, kind: &str, value: String| json!({"tag": tag, "data": [{"name": "value", "type": kind, "value": value}]});
    let float = |tag: &str, value: f64| summary(tag, "float64", value.to_string());
    let (family, clock) =
        if measurement.on_gpu { ("nv/cold", "gpu") } else { ("nv/cpu_only", "cpu") };
    let time = measurement.ours.time;

    let mut all = vec![summary(&format!("{family}/sample_size"), "int64", time.count.to_string())];
    for (statistic, value) in [
        ("mean", time.mean),
        ("stdev/absolute", time.deviation),
        ("stdev/relative", time.deviation / time.mean),
        ("min", time.min),
        ("q1", time.lower_quartile),
        ("median", time.median),
        ("q3", time.upper_quartile),
        ("max", time.max),
        ("iqr/absolute", time.interquartile_range()),
        ("iqr/relative", time.interquartile_range() / time.median),
    ] {
        all.push(float(&format!("{family}/time/{clock}/{statistic}"), value));
    }
    for (rate, count) in
        [("item_rate", measurement.items), ("global/bytes_per_second", measurement.bytes)]
    {
        all.extend(
            (count > 0).then(|| float(&format!("{family}/bw/{rate}"), count as f64 / time.mean)),
        );
    }
    all.extend(
        measurement
            .limit
            .iter()
            .map(|limit| float("warpline/limit/time/median", limit.time.median)),
    );
    for peer in &measurement.peers {
        all.push(float(&format!("warpline/peer/{}/time/median", peer.name), peer.time.median));
    }
    all
}
