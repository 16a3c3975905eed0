//! The result files, and who can read them.

use std::{env, fs, path::Path, process::Command};

use crate::{
    fixture::HOSTILE,
    support::{Folder, Ran, figure, run},
    tests,
};

tests![
    nvbench_json_names_its_axes_and_its_raw_samples,
    a_late_column_reaches_every_row,
    names_stay_text,
    standard_output_carries_only_the_file,
    a_planted_slowdown_is_a_regression_in_both_formats;
    ignored: nvbenchs_scripts_reach_the_right_verdicts
];

fn nvbench_json_names_its_axes_and_its_raw_samples() {
    let folder = Folder::new();
    folder.run("--jsonbin a.json --trials 5 -b nap -a Manner=plain -b shapes").exits(0);
    let file = folder.json("a.json");
    let shapes = &file["benchmarks"][1];
    let types = shapes["axes"].as_array().unwrap().iter().map(|axis| &axis["type"]);
    assert!(types.eq(&["type", "int64", "float64"]) && shapes["axes"][1]["flags"] == "pow2");
    assert_eq!(shapes["states"][3]["name"], "Device=1 T{ct}=F32 Elements{io}=2^12 X=2");
    assert_eq!(shapes["states"][3]["axis_values"][1]["value"], "4096");

    let state = &folder.states("a.json")[0];
    let tag = "nv/json/bin:nv/cold/sample_times";
    let raw = state["summaries"].as_array().unwrap().iter().find(|it| it["tag"] == tag).unwrap();
    assert!(raw["data"][0]["value"] == "a.json-bin/0.bin" && raw["data"][1]["value"] == "5");
    let bytes = fs::read(folder.path("a.json-bin/0.bin")).unwrap();
    let sum: f32 = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).sum();
    assert!((f64::from(sum) / 5.0 / figure(state, "nv/cold/time/gpu/mean") - 1.0).abs() < 1e-6);
}

fn a_late_column_reaches_every_row() {
    let folder = Folder::new();
    folder.run("-b shapes -a T=U8 --csv a --md b").exits(0);
    let (csv, markdown) = (folder.text("a"), folder.text("b"));
    let ends = [",T,Elements,X,seed,large", ",U8,16,0.5,1,", ",U8,4096,2,1,yes"];
    assert!(
        csv.lines().count() == 3 && csv.lines().zip(ends).all(|(line, end)| line.ends_with(end)),
        "{csv}"
    );
    let rows = markdown.lines().filter(|line| line.starts_with('|'));
    assert!(rows.map(|row| row.matches('|').count()).eq([10; 4]), "{markdown}");
}

fn names_stay_text() {
    let folder = Folder::new();
    folder.run("-b 4 --trials 2 --csv a --md b").exits(0);
    let mut csv = csv::ReaderBuilder::new().has_headers(false).from_path(folder.path("a")).unwrap();
    let cells: Vec<_> = csv.deserialize::<Vec<String>>().flat_map(Result::unwrap).collect();
    let hostile = cells.iter().filter(|cell| cell.contains(HOSTILE));
    assert!(hostile.eq(&vec![format!("'{HOSTILE}"); 3]), "{cells:?}");
    assert_eq!(folder.text("b").matches(r#"=1+1,"\<b\>\|\*x\*"#).count(), 3);
}

fn standard_output_carries_only_the_file() {
    let ran = Folder::new().run("--json stdout -b fates -a Fate=[fine,wrong] --trials 2").exits(1);
    let file: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(file["benchmarks"][0]["states"].as_array().unwrap().len(), 2);
}

/// Two runs alike, `a` and `b`, and `c` 5% slower.
fn three_runs() -> Folder {
    let folder = Folder::new();
    for (name, slowdown) in [("a", 1.0), ("b", 1.0), ("c", 1.05)] {
        let files = format!("--jsonbin {name}.json --benchmark_out {name}.google");
        let cases = "-b nap -a Manner=[plain,raced] --trials 50 --no-batch";
        folder.run(&format!("{files} --slowdown {slowdown} {cases}")).exits(0);
    }
    folder
}

fn a_planted_slowdown_is_a_regression_in_both_formats() {
    let folder = three_runs();
    for [old, new] in [["json", "json"], ["google", "google"], ["json", "google"]] {
        let compare = |a, b| run(&mut folder.command("compare", &format!("{a}.{old} {b}.{new}")));
        compare("a", "b").exits(0).says("0 slower, 0 faster, 0 unsure and 2 the same");
        compare("a", "c").exits(1).says("2 slower");
        compare("c", "a").exits(0).says("2 faster");
    }
}

/// It needs `cuda-bench[compare]` from PyPI, which `.ci/run` installs.
fn nvbenchs_scripts_reach_the_right_verdicts() {
    let site =
        env::var_os("WARPLINE_TEST_NVBENCH").expect("set WARPLINE_TEST_NVBENCH to pip's target");
    let (site, folder) = (Path::new(&site), three_runs());
    for script in ["nvbench-compare-legacy", "nvbench-compare-robust"] {
        let verdicts = |old: &str, new: &str| {
            let mut command = Command::new(site.join("bin").join(script));
            command.args([old, new].map(|name| folder.path(&format!("{name}.json"))));
            let Ran { stdout, stderr, .. } = run(command.env("PYTHONPATH", site));
            assert_eq!(stderr, "");
            let rows = || stdout.lines().filter(|line| line.starts_with('|'));
            ["SAME", "SLOW", "FAST"].map(|word| rows().filter(|row| row.contains(word)).count())
        };
        let all = [verdicts("a", "b"), verdicts("a", "c"), verdicts("c", "a")];
        assert_eq!(all, [[2, 0, 0], [0, 2, 0], [0, 0, 2]], "{script}");
    }
    // The package also has files that NVBench itself wrote.
    let [old, new] =
        ["ref", "cmp"].map(|name| site.join(format!("cuda/bench/scripts/test_{name}.json")));
    run(folder.command("compare", "").args([&old, &old])).exits(0).says("0 slower, 0 faster");
    run(folder.command("compare", "").args([old, new])).says("copy_type_sweep/T=F64/Device=1");
}
