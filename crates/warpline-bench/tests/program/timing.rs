//! What is on the clock, and what is not. The kernels nap for 100 us of the card's own time, which
//! in the emulator is simulated.

use serde_json::Value;

use crate::{
    support::{Folder, emulate, figure, run, summary},
    tests,
};

tests![
    cold_batch_and_graph_times_are_the_kernels,
    set_up_is_off_the_clock,
    a_race_compares_with_the_limit_and_the_fastest_peer,
    an_undeclared_wait_is_reported,
    work_on_another_stream_is_reported,
    throttling_is_reported,
    fast_cases_can_be_skipped,
    each_criterion_ends_the_sampling
];

fn nap(manner: &str, flags: &str) -> Value {
    let folder = Folder::new();
    folder.run(&format!("--trials 9 -b nap -a Manner={manner} {flags} --json a")).exits(0);
    folder.states("a").remove(0)
}

/// A launch costs a few microseconds.
#[track_caller]
fn assert_naps(state: &Value, tag: &str) {
    let time = figure(state, tag);
    assert!((99e-6..115e-6).contains(&time), "{tag} is {time}");
}

#[track_caller]
fn assert_warns(state: &Value, text: &str) {
    let warning = summary(state, "warpline/warning");
    assert!(warning.is_some_and(|warning| warning.contains(text)), "{warning:?}");
}

fn cold_batch_and_graph_times_are_the_kernels() {
    let state = &nap("plain", "--graph");
    for tag in ["nv/cold/time/gpu/median", "nv/batch/time/gpu/mean", "warpline/graph/time/gpu/mean"]
    {
        assert_naps(state, tag);
    }
    assert!((0.5e9..4e9).contains(&figure(state, "nv/cold/sm_clock_rate/mean")));
    let bytes = figure(state, "nv/cold/bw/global/bytes_per_second")
        * figure(state, "nv/cold/time/gpu/mean");
    assert_eq!((bytes.round(), summary(state, "warpline/warning")), (1e6, None));
}

fn set_up_is_off_the_clock() {
    for manner in ["prepared", "stopwatch"] {
        let state = &nap(manner, "");
        assert_naps(state, "nv/cold/time/gpu/median");
        assert_eq!(summary(state, "nv/batch/time/gpu/mean"), None);
    }
}

fn a_race_compares_with_the_limit_and_the_fastest_peer() {
    let state = &nap("raced", "");
    let [low, value, high] = ["/low", "", "/high"]
        .map(|end| figure(state, &format!("warpline/peer/quick/speed_up{end}")));
    assert!(1.9 < low && low <= value && value <= high && high < 2.0, "{low} {high}");
    assert!((0.5..0.55).contains(&figure(state, "nv/cold/bw/global/utilization")));
    let table = Folder::new().run("--bench --trials 9 -b nap -a Manner=raced").exits(0).stdout;
    assert!(table.contains("quick") && !table.contains("slow"), "{table}");
}

fn an_undeclared_wait_is_reported() {
    let state = &nap("waits", "");
    assert_warns(state, "ours waits for the GPU");
    assert!(figure(state, "nv/cold/time/gpu/max") < 0.1, "the stalled sample was kept");
    assert_eq!(summary(&nap("declared", ""), "warpline/warning"), None);
}

fn work_on_another_stream_is_reported() {
    assert_warns(&nap("elsewhere", "--no-batch"), "this one stays idle");
    assert_warns(&nap("partly", "--no-batch"), "the card goes on working");
}

fn throttling_is_reported() {
    let folder = Folder::new();
    let throttled = |flags: &str| {
        let mut command =
            folder.command("suite", &format!("--trials 3 -b nap -a Manner=plain --json a {flags}"));
        run(emulate(&mut command).env("WARPLINE_EMULATOR_CLOCK", "50")).exits(0);
        folder.states("a").remove(0)
    };
    assert_warns(&throttled("--throttle-recovery-delay 0"), "stays throttled, at 50%");
    assert_eq!(summary(&throttled("--throttle-threshold 40"), "warpline/warning"), None);
}

fn fast_cases_can_be_skipped() {
    assert_eq!(nap("plain", "--skip-time 1e-3")["is_skipped"], true);
    assert_eq!(nap("plain", "--skip-time 1e-5")["is_skipped"], false);
}

fn each_criterion_ends_the_sampling() {
    let samples = |flags| figure(&nap("plain", flags), "nv/cold/sample_size");
    assert_eq!(samples("--stopping-criterion sample-count --target-samples 17"), 17.0);
    assert_eq!(
        samples("--stopping-criterion stdrel --min-time 0 --max-noise 50 --min-samples 12"),
        12.0
    );
    assert_eq!(
        samples("--stopping-criterion entropy --max-angle 89 --min-r2 0 --min-samples 5"),
        5.0
    );
    assert_warns(&nap("plain", "--trials 99999999 --timeout 0.1"), "had not settled");
}
