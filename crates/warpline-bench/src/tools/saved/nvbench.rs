//! Reads NVBench's JSON.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{Case, Fate, Figures, Run, Setting, list, name_of, number, text};
use crate::{
    Result,
    axis::rounded,
    output::FAILED,
    statistics::{deviation_of_range, uncertainty},
};

pub(super) fn parse(document: &Json) -> Result<Run> {
    match number(&document["meta"]["version"]["json"]["major"]) {
        Some(1.0) => {}
        Some(other) => return Err(format!("its format is version {other}, and 1 is known").into()),
        None => return Err("it does not give its format's version".into()),
    }
    let devices = list(document, "devices")?.iter().map(|device| text(&device["name"]));
    let mut run = Run { devices: devices.collect(), cases: Vec::new() };
    for benchmark in list(document, "benchmarks")? {
        let devices = list(benchmark, "devices")?;
        for state in list(benchmark, "states")? {
            let axes = list(state, "axis_values")?.iter().map(setting);
            let mut axes = axes.collect::<Result<Vec<_>>>()?;
            // With one device, runs on different ones can be compared.
            axes.extend(
                (devices.len() > 1).then(|| Setting::new("Device", &text(&state["device"]))),
            );
            run.cases.push(Case {
                benchmark: name_of(benchmark)?.into(),
                axes,
                fate: fate(state)?,
            });
        }
    }
    Ok(run)
}

fn setting(axis: &Json) -> Result<Setting> {
    // NVBench writes 0.0003 as 0.00030000000000000003, if a range gave it.
    let float = number(&axis["value"]).filter(|_| axis["type"] == "float64").map(rounded);
    Ok(Setting::new(name_of(axis)?, &float.map_or_else(|| text(&axis["value"]), |x| x.to_string())))
}

fn fate(state: &Json) -> Result<Fate> {
    if state["is_skipped"] == true {
        let reason = state["skip_reason"].as_str().unwrap_or_default();
        let failure = reason.strip_prefix(FAILED).or(reason.strip_prefix("Unexpected error: "));
        return Ok(
            failure.map_or_else(|| Fate::Skipped(reason.into()), |why| Fate::Failed(why.into()))
        );
    }
    let summaries = list(state, "summaries")?.iter();
    let values = summaries.filter_map(|it| Some((it["tag"].as_str()?, &it["data"][0]["value"])));
    let values: HashMap<_, _> = values.collect();
    let get = |tag: &str| values.get(tag).and_then(|value| number(value));

    let clocks = [("nv/cold", "gpu"), ("nv/cpu_only", "cpu"), ("nv/batch", "gpu")];
    let has_times =
        |(family, clock): &_| values.contains_key(&*format!("{family}/time/{clock}/mean"));
    let Some((family, clock)) = clocks.into_iter().find(has_times) else {
        return Ok(Fate::Skipped("it has no times".into()));
    };
    let time = |statistic| get(&format!("{family}/time/{clock}/{statistic}"));
    let mean = time("mean").unwrap_or(f64::NAN);
    let samples = get(&format!("{family}/sample_size")).map_or(10, |count| count as usize);
    let noise = time("iqr/relative").map(deviation_of_range).or(time("stdev/relative"));
    let is_known = |share: &f64| share.is_finite() && samples > 1;
    let from_noise = noise.map(|noise| uncertainty(noise, samples));
    let peers = values.iter().filter_map(|(tag, value)| {
        let name = tag.strip_prefix("warpline/peer/")?.strip_suffix("/time/median")?;
        Some((name.to_owned(), number(value)?))
    });
    Ok(Fate::Measured(Figures {
        mean,
        median: time("median"),
        uncertainty: get("warpline/time/uncertainty").or(from_noise).filter(is_known),
        samples,
        is_gpu_time: clock == "gpu",
        items: get(&format!("{family}/bw/item_rate")).map(|rate| rate * mean),
        bytes: get(&format!("{family}/bw/global/bytes_per_second")).map(|rate| rate * mean),
        limit: get("warpline/limit/time/median"),
        peer: peers.min_by(|a, b| a.1.total_cmp(&b.1)),
        warning: values.get("warpline/warning").map(|value| text(value)),
    }))
}
