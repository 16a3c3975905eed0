//! `--tune`, from the command line to the profile.

pub mod fixture;

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{Folder, Ran, run},
    tests,
};

tests![
    winners_are_saved_beside_other_entries_and_then_used,
    bad_variants_are_reported_and_the_search_goes_on,
    an_interrupted_run_goes_on_where_it_stopped,
    what_cannot_be_tuned_or_saved_is_refused,
    the_example_checks_every_variant
];

fn tune(folder: &Folder, arguments: &str) -> Ran {
    run(&mut folder.command("knobs", &format!("--tune {arguments}")))
}

/// A kernel's entries for the card that was tuned.
fn entries(folder: &Folder, kernel: &str) -> Value {
    let cards = folder.json("profile")["cards"].as_object().unwrap().clone();
    cards.into_iter().find(|(card, _)| card != "Other").unwrap().1[kernel].clone()
}

fn winners_are_saved_beside_other_entries_and_then_used() {
    let (folder, other) = (Folder::new(), json!({"slope": {"best 1": {"x": 5, "z": "é"}}}));
    let old = json!({"format": "warpline-profile", "version": 1, "cards": {"Other": other}});
    fs::write(folder.path("profile"), old.to_string()).unwrap();
    tune(&folder, "-b slope")
        .exits(0)
        .says("slope/Best=4: 2.1")
        .says("x=4 y=2")
        .says("Saved 2 of 2");
    assert_eq!(
        entries(&folder, "slope"),
        json!({"best 1": {"x": 1, "y": 2}, "best 4": {"x": 4, "y": 2}})
    );
    assert_eq!(folder.json("profile")["cards"]["Other"], other);

    run(&mut folder.command("knobs", "-b slope --bench --trials 1 --no-batch"))
        .says("Slope { x: 4, y: 2 }");
    let before = folder.text("profile");
    tune(&folder, "-b slope -a Best=1 --exhaustive")
        .exits(0)
        .says("nothing beats the values in use; 23 variants");
    assert_eq!(folder.text("profile"), before);
}

fn bad_variants_are_reported_and_the_search_goes_on() {
    for (judge, complaint) in
        [("writes", "its output differs"), ("check", "that is not the answer")]
    {
        let folder = Folder::new();
        tune(&folder, &format!("-b hazards -a Judge={judge} --timeout 0.1"))
            .exits(0)
            .says("dropped fate=broken, which did not compile")
            .says(&format!("dropped fate=wrong, which went wrong: {complaint}"))
            .says("dropped fate=idle, which went wrong")
            .says("dropped fate=faults, which faulted")
            .says("dropped fate=hangs, which hung: timed out")
            .says("(2 timed, 1 did not fit, 1 did not compile, 2 went wrong, 1 faulted, 1 hung)");
        assert_eq!(entries(&folder, "hazard"), json!({"any": {"fate": "fine"}}));
    }
}

fn an_interrupted_run_goes_on_where_it_stopped() {
    let folder = Folder::new();
    let mut command = folder.command("knobs", "--tune -b slope --exhaustive");
    run(command.env("ABANDON", "4 5 2")).exits(130).says("The same command goes on from here");
    assert_eq!(entries(&folder, "slope"), json!({"best 1": {"x": 1, "y": 2}}));
    // An early point would stop it again, if it were tried again.
    let resumed = run(command.env("ABANDON", "4 1 0")).exits(0);
    resumed.says("slope/Best=1: skipped, an earlier run finished it").says("23 variants");
    assert_eq!(entries(&folder, "slope")["best 4"], json!({"x": 4, "y": 2}));
    assert!(!folder.path("profile.unfinished").exists());
}

fn what_cannot_be_tuned_or_saved_is_refused() {
    let folder = Folder::new();
    tune(&folder, "-b hazards -a Judge=none").exits(1).says("give it `writes` or `checked_by`");
    tune(&folder, "-b plain").exits(0).says("plain: skipped, it asks for no knobs");
    tune(&folder, "-b slope -d cpu").exits(1).says("only a GPU can be tuned");
    tune(&folder, "--budget soon").exits(2).says("such as 60s");
    tune(&folder, "-b slope --budget 0.000000001s")
        .exits(0)
        .says("The budget is spent, with 2 to go");
    for text in ["{", r#"{"format": "warpline-profile", "version": 2}"#] {
        fs::write(folder.path("profile"), text).unwrap();
        tune(&folder, "-b slope").exits(1).says("profile cannot be used: it");
        assert_eq!(folder.text("profile"), text);
    }
}

fn the_example_checks_every_variant() {
    let ran =
        run(&mut Folder::new().command("tuned_kernel", "--tune --exhaustive -a Elements=300"));
    ran.exits(0).says("23 variants").says("(23 timed)");
}
