//! The harness, as a user's benchmark sees it.

use std::{fs, path::Path, thread, time::Duration};

use clap::Parser;
use serde_json::Value;
use warpline::Device;
use warpline_bench::{Axis, Benchmark, Contender, Options, Result, State, generate};
use warpline_emulator::Emulator;

#[derive(Parser)]
struct Program {
    #[command(flatten)]
    options: Options,
}

fn run(suite: &[Benchmark], arguments: &str) -> (Result<()>, String) {
    let options = Program::parse_from(format!("bench --device cpu {arguments}").split(' ')).options;
    let mut out = Vec::new();
    (warpline_bench::run(suite, &options, &mut out), String::from_utf8(out).unwrap())
}

fn by_fate(state: &mut State) -> Result<()> {
    let nap = |milliseconds| {
        move |_: &mut ()| {
            thread::sleep(Duration::from_millis(milliseconds));
            Ok(())
        }
    };
    match state.text("Fate")? {
        "wrong" => state
            .race(&mut (), vec![Contender::ours(nap(0)).checked_by(|_| Err("2 + 2 is 5".into()))]),
        "skipped" => state.skip("too large"),
        "forgotten" => Ok(()),
        _ => state.race(&mut (), vec![Contender::peer("a peer", nap(1)), Contender::ours(nap(2))]),
    }
}

#[test]
fn a_failed_case_fails_the_run_and_the_others_are_kept() {
    let suite = [Benchmark::new("fates", by_fate)
        .axis(Axis::texts("Fate", ["wrong", "skipped", "forgotten", "timed"]))];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    let (result, table) = run(&suite, &format!("--peer --json {}", path.display()));
    assert_eq!(result.unwrap_err().to_string(), "2 of the cases failed");
    assert!(table.contains("wrong      FAILED: wrong result from ours: 2 + 2 is 5\n"), "{table}");
    assert!(
        table.contains("skipped    skipped: too large\n") && table.ends_with("a peer\n"),
        "{table}"
    );

    let json: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let states = json["benchmarks"][0]["states"].as_array().unwrap();
    assert_eq!(
        states.iter().map(|state| state["is_skipped"] == true).collect::<Vec<_>>(),
        [true, true, true, false]
    );
    let summaries = states[3]["summaries"].as_array().unwrap();
    let fastest =
        summaries.iter().find(|summary| summary["tag"] == "nv/cpu_only/time/cpu/min").unwrap();
    assert!(fastest["data"][0]["value"].as_str().unwrap().parse::<f64>().unwrap() >= 0.002);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_override_binds_to_the_benchmark_before_it() {
    let benchmark = |name| {
        Benchmark::new(name, by_fate).axis(Axis::integers("N", [1])).axis(Axis::integers("M", [1]))
    };
    let suite = [benchmark("a"), benchmark("b").quick(["N=2", "M=2"])];
    assert_eq!(
        run(&suite, "-l -a N=5 -b 1 -a M=[6,7] -b a").1,
        "b\n  N: 5\n  M: 6 7\na\n  N: 5\n  M: 1\n"
    );
    assert_eq!(run(&suite, "-l --quick -a M=3").1, "b\n  N: 2\n  M: 3\n");
}

#[test]
fn every_device_generates_the_same_inputs() {
    let emulator = Emulator::build(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    // SAFETY: the emulator implements both APIs.
    let options =
        unsafe { Device::options().driver(emulator.library()).compiler(emulator.library()) };
    let gpu = options.cache_dir(Some(emulator.cache_dir())).open("cuda:0").unwrap();
    let [on_cpu, on_gpu] = [Device::cpu(), gpu].map(|device| {
        let (mut bytes, mut keys) =
            (device.zeros::<i8>(20_000).unwrap(), device.zeros(20_000).unwrap());
        generate::uniform(bytes.as_view_mut(), 7, [-128.0..0.0, 0.0..128.0]).unwrap();
        generate::key_runs(keys.as_view_mut(), 7, 10).unwrap();
        (bytes.to_vec().unwrap(), keys.to_vec().unwrap())
    });
    assert!(on_cpu == on_gpu);

    let (bytes, keys) = on_cpu;
    assert!((i8::MIN..=i8::MAX).all(|byte| bytes.contains(&byte)));
    assert!(bytes.chunks(2).all(|pair| pair[0] < 0 && pair[1] >= 0));
    let runs: std::collections::BTreeSet<_> =
        keys.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    assert!(runs.into_iter().eq(1..=10));
}
