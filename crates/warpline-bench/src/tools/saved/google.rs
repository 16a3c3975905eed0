//! Reads Google Benchmark's JSON.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{Case, Fate, Figures, Run, Setting, list, name_of, number, text};
use crate::{
    Result,
    statistics::{deviation, mean, median},
};

pub(super) fn parse(document: &Json) -> Result<Run> {
    // A case's repetitions and aggregates share a `run_name`, and may be interleaved with others'.
    let mut cases = IndexMap::<&str, Vec<&Json>>::new();
    for entry in list(document, "benchmarks")? {
        if matches!(entry["aggregate_name"].as_str(), Some("BigO" | "RMS")) {
            continue;
        }
        let name = entry["run_name"].as_str().map_or_else(|| name_of(entry), Ok)?;
        cases.entry(name).or_default().push(entry);
    }
    let case = |(name, entries): (&str, Vec<_>)| {
        let mut parts = name.split('/');
        let benchmark = parts.next().unwrap_or_default().into();
        let setting = |part: &str| match part.split_once(['=', ':']) {
            Some((name, value)) if !value.starts_with(':') => Setting::new(name, value),
            _ => Setting::new("", part),
        };
        let fate = fate(&entries).map_err(|why| format!("{name}: {why}"))?;
        Ok(Case { benchmark, axes: parts.map(setting).collect(), fate })
    };
    let context = &document["context"];
    let device = ["device", "hdp_name", "host_name"].iter().find_map(|key| context.get(key));
    let cases = cases.into_iter().map(case).collect::<Result<_>>()?;
    Ok(Run { devices: device.map(text).into_iter().collect(), cases })
}

fn fate(entries: &[&Json]) -> Result<Fate> {
    if let Some(entry) = entries.iter().find(|entry| entry["error_occurred"] == true) {
        return Ok(Fate::Failed(text(&entry["error_message"])));
    }
    if let Some(entry) = entries.iter().find(|entry| entry["skipped"] == true) {
        return Ok(Fate::Skipped(text(&entry["skip_message"])));
    }
    let first = entries[0];
    let seconds =
        |entry: &Json, key: &str| number(&entry[key]).zip(unit(entry)).map(|(x, unit)| x * unit);
    let aggregate = |name: &str| {
        seconds(entries.iter().find(|entry| entry["aggregate_name"] == name)?, "real_time")
    };
    unit(first).ok_or_else(|| format!("{} is not a unit of time", first["time_unit"]))?;
    let runs = entries.iter().filter(|entry| entry["run_type"] != "aggregate");
    let runs = runs.map(|entry| seconds(entry, "real_time").ok_or("it has no `real_time`"));
    let runs = runs.collect::<std::result::Result<Vec<_>, _>>()?;

    let count = |key: &str| number(&first[key]).map_or(1, |count| count as usize);
    let (mean, median, deviation, samples) = if runs.is_empty() {
        let mean = aggregate("mean").ok_or("it has neither runs nor their mean")?;
        (mean, aggregate("median"), aggregate("stddev"), count("repetitions"))
    } else {
        (mean(&runs), Some(median(&runs)), Some(deviation(&runs)), runs.len())
    };
    // Repetitions are the stretches of one run, and drift as they do.
    let (uncertainty, samples) = match number(&first["warpline_uncertainty"]) {
        Some(uncertainty) => (Some(uncertainty), count("iterations")),
        None => (deviation.map(|deviation| deviation / mean), samples),
    };
    // Its rates are by the processor's time, unless the name says otherwise, and ours by the real one.
    let by_real_time = first.get("warpline_uncertainty").is_some()
        || first["name"]
            .as_str()
            .is_some_and(|name| name.contains("real_time") || name.contains("manual_time"));
    let basis = seconds(first, if by_real_time { "real_time" } else { "cpu_time" });
    let work = |rate: &str| Some(number(&first[rate])? * basis?);
    Ok(Fate::Measured(Figures {
        mean,
        median,
        uncertainty: uncertainty.filter(|_| samples > 1),
        samples,
        is_gpu_time: first.get("warpline_gpu_time").is_some(),
        items: work("items_per_second"),
        bytes: work("bytes_per_second"),
        limit: seconds(first, "warpline_limit_time"),
        peer: seconds(first, "warpline_peer_time").map(|time| ("peer".into(), time)),
        warning: None,
    }))
}

fn unit(entry: &Json) -> Option<f64> {
    let units = [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    let name = entry["time_unit"].as_str().unwrap_or("ns");
    units.into_iter().find(|&(unit, _)| unit == name).map(|(_, seconds)| seconds)
}
