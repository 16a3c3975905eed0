//! Compares the public API with its snapshots. A line that leaves one breaks a user's program.

use std::{env, fs, path::Path, process::Command};

/// Each crate's manifest and name.
const CRATES: [(&str, &str); 3] = [
    ("crates/warpline", "warpline"),
    ("crates/warpline-bench", "warpline_bench"),
    ("interop/mpi", "warpline_mpi"),
];

#[test]
#[ignore = "needs MPI, and the rustdoc that `public-api` is made for"]
fn the_public_api_is_as_recorded() {
    let (root, target) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("api"),
    );
    for (folder, name) in CRATES {
        let mut rustdoc = Command::new(env!("CARGO"));
        rustdoc.args(["rustdoc", "--lib", "--all-features", "--target-dir"]).arg(&target);
        // rustdoc's JSON is not stable yet.
        rustdoc
            .args(["--", "-Zunstable-options", "--output-format=json"])
            .env("RUSTC_BOOTSTRAP", name);
        assert!(rustdoc.current_dir(root.join(folder)).status().unwrap().success());
        let api = public_api::Builder::from_rustdoc_json(target.join(format!("doc/{name}.json")));
        let api = api.omit_blanket_impls(true).build().unwrap().to_string();
        let path = root.join(format!("api/{name}.txt"));
        if env::var_os("WARPLINE_UPDATE_API").is_some() {
            fs::write(&path, &api).unwrap();
        }
        let recorded = fs::read_to_string(&path).unwrap();
        let only_in = |a: &'_ str, b: &str| {
            Vec::from_iter(
                a.lines().filter(|line| !b.lines().any(|other| other == *line)).map(str::to_owned),
            )
        };
        assert!(
            api == recorded,
            "{name} lost {:#?}\nand gained {:#?}",
            only_in(&recorded, &api),
            only_in(&api, &recorded)
        );
    }
}
