//! The supervisor: has a worker run the selected cases, and reports each as it ends.

use std::hash::{BuildHasher, RandomState};

use clap::{Command, error::ErrorKind};

use crate::{
    Benchmark, Result,
    options::{Mode, Options, Plan, Seed},
    outcome::Outcome,
    output::{self, Outputs, Row},
    process::{Crew, Request, Setting, Worker},
    tune,
};

pub(crate) fn run(suite: &[Benchmark], command: Command, worker: Worker) -> Result<()> {
    let mut crew = Crew::new(worker)?;
    let arguments = crew.arguments()?;
    let (options, matches) = Options::parse(command, &arguments)?;
    let plan = Plan::new(suite, &options, &matches)
        .map_err(|why| clap::Error::raw(ErrorKind::InvalidValue, format!("{why}\n")))?;
    if options.list || options.list_names == Some(true) {
        return Ok(output::list(&plan, &options)?);
    }
    let seed = match options.seed {
        Seed::Fixed(seed) => seed,
        // Short enough to type again.
        Seed::Random => RandomState::new().hash_one(0) >> 32,
    };
    let setting = crew.prepare(seed)?;
    if options.mode() == Mode::Tune {
        return tune::run(&mut crew, &options, &plan, &setting, seed)
            .and_then(|()| crew.finish(seed));
    }
    let mut outputs = Outputs::open(&options, &plan, &setting)?;

    let ran = run_cases(&mut crew, &plan, &setting, seed, &mut outputs);
    let failures = ran.and_then(|failures| crew.finish(seed).map(|()| failures));
    let closed = outputs.finish();
    match failures?.as_slice() {
        [] => closed,
        failures => {
            Err(format!("{} failed:\n  {}", cases(failures.len()), failures.join("\n  ")).into())
        }
    }
}

fn cases(count: usize) -> String {
    format!("{count} case{}", if count == 1 { "" } else { "s" })
}

/// Returns a line about each case that failed.
fn run_cases(
    crew: &mut Crew,
    plan: &Plan,
    setting: &Setting,
    seed: u64,
    outputs: &mut Outputs,
) -> Result<Vec<String>> {
    let mut failures = Vec::new();
    for (number, (group, places)) in plan.groups.iter().zip(&setting.places).enumerate() {
        for &place in places {
            let device = &setting.devices[place];
            for &index in &group.cases {
                let case = group.case(index);
                outputs.announce(&case);
                crew.revive(seed)?;
                let request =
                    Request::Run { group: number, case: index, device: device.name.clone() };
                let outcome = crew.run(&request, &group.settings, &|line| outputs.echo(line))?;
                if let Outcome::Failed(why) = &outcome {
                    let why = why.lines().next().unwrap_or_default();
                    failures.push(format!("{} on {}: {why}", case.name(), device.name));
                }
                outputs.add(&Row {
                    group,
                    number,
                    places,
                    place,
                    device,
                    case,
                    outcome: &outcome,
                })?;
            }
        }
    }
    Ok(failures)
}
