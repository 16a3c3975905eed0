//! Starts the programs under test, and reads what they leave.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;
use warpline_emulator::Emulator;

static EMULATOR: LazyLock<Emulator> =
    LazyLock::new(|| Emulator::build(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap());

/// A folder to run in.
pub struct Folder(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn command(&self, fixture: &str, arguments: &str) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(arguments.split_whitespace()).env("WARPLINE_FIXTURE", fixture);
        command.current_dir(&self.0).env("RUST_BACKTRACE", "0");
        command.env("WARPLINE_PROFILE", self.path("profile")).env_remove("WARPLINE_TUNING");
        if !env::var("WARPLINE_DEVICE")
            .is_ok_and(|name| name.starts_with("cuda") || name.starts_with("hip"))
        {
            emulate(&mut command);
        }
        command
    }

    /// The suite in `fixture.rs`.
    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.command("suite", arguments))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.text(file)).unwrap()
    }

    /// The states of the first benchmark in an NVBench file.
    pub fn states(&self, file: &str) -> Vec<Value> {
        self.json(file)["benchmarks"][0]["states"].as_array().unwrap().clone()
    }
}

pub fn emulate(command: &mut Command) -> &mut Command {
    let variables =
        ["WARPLINE_CUDA_DRIVER", "WARPLINE_NVRTC", "WARPLINE_HIP_RUNTIME", "WARPLINE_HIPRTC"];
    command.envs(variables.map(|variable| (variable, EMULATOR.library())));
    command.env("WARPLINE_CACHE_DIR", EMULATOR.cache_dir())
}

pub fn run(command: &mut Command) -> Ran {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "no `{text}` in:\n{said}");
        self
    }
}

pub fn summary<'a>(state: &'a Value, tag: &str) -> Option<&'a str> {
    let summary = state["summaries"].as_array()?.iter().find(|summary| summary["tag"] == tag)?;
    summary["data"][0]["value"].as_str()
}

#[track_caller]
pub fn figure(state: &Value, tag: &str) -> f64 {
    summary(state, tag).unwrap_or_else(|| panic!("no {tag} in {state}")).parse().unwrap()
}
