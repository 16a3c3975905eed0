//! The supervisor: has a worker run the selected cases, and reports each as it ends.

use std::{
    ffi::OsString,
    hash::{BuildHasher, RandomState},
    sync::{Arc, atomic::AtomicBool},
};

use clap::{Command, error::ErrorKind};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{
    Benchmark, Result,
    options::{Options, Plan, Seed, Settings},
    outcome::Outcome,
    output::{self, Outputs, Row},
    process::{Child, Lost, Reply, Request, Setting, Worker},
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

/// Whoever runs the cases.
enum Crew<'a> {
    Local(Box<Worker<'a>>),
    /// None before the first request, and after a fault.
    Remote {
        child: Option<Child>,
        interrupted: Arc<AtomicBool>,
    },
}

impl<'a> Crew<'a> {
    fn new(worker: Worker<'a>) -> Result<Self> {
        if Options::wants_no_worker(&worker.arguments) {
            return Ok(Self::Local(worker.into()));
        }
        // The files are whole between cases, so a signal only asks to stop. A second one insists.
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self::Remote { child: None, interrupted })
    }

    /// Replaces a worker that was lost.
    fn revive(&mut self, seed: u64) -> Result<()> {
        if matches!(self, Self::Remote { child: None, .. }) {
            self.arguments()?;
            self.prepare(seed)?;
        }
        Ok(())
    }

    fn arguments(&mut self) -> Result<Vec<OsString>> {
        if let Self::Remote { child, interrupted } = self {
            *child = Some(Child::start(interrupted)?);
        }
        let Reply::Arguments(arguments) = self.ask_plainly(&Request::Arguments)? else {
            unreachable!("each request has one kind of reply")
        };
        Ok(arguments)
    }

    fn prepare(&mut self, seed: u64) -> Result<Setting> {
        let Reply::Prepared(setting) = self.ask_plainly(&Request::Prepare { seed })? else {
            unreachable!("each request has one kind of reply")
        };
        Ok(setting)
    }

    fn run(
        &mut self,
        request: &Request,
        settings: &Settings,
        echo: &dyn Fn(&str),
    ) -> Result<Outcome> {
        let (outcome, faulted) = match self.ask(request, settings, echo) {
            Ok(Reply::Ran { outcome, faulted }) => (outcome, faulted),
            Ok(_) => unreachable!("each request has one kind of reply"),
            Err(lost) if lost.is::<Lost>() => (Outcome::Failed(lost.to_string()), true),
            Err(error) => return Err(error),
        };
        if let (true, Self::Remote { child, .. }) = (faulted, self) {
            *child = None;
        }
        Ok(outcome)
    }

    fn finish(mut self, seed: u64) -> Result<()> {
        self.revive(seed)?;
        self.ask_plainly(&Request::Finish)?;
        match self {
            Self::Remote { child: Some(child), .. } => child.wait(),
            _ => Ok(()),
        }
    }

    /// Outside a case. Hooks may take as long as they like.
    fn ask_plainly(&mut self, request: &Request) -> Result<Reply> {
        let settings = Settings { setup_timeout: f64::INFINITY, ..Settings::default() };
        self.ask(request, &settings, &|line| eprintln!("{line}")).map_err(|error| {
            if error.is::<Lost>() { format!("the worker failed: {error}").into() } else { error }
        })
    }

    fn ask(
        &mut self,
        request: &Request,
        settings: &Settings,
        echo: &dyn Fn(&str),
    ) -> Result<Reply> {
        let reply = match self {
            Self::Local(worker) => worker.answer(request, &|_| ()),
            Self::Remote { child, .. } => {
                child.as_mut().ok_or("there is no worker")?.ask(request, settings, echo)?
            }
        };
        if let Reply::Error(why) = reply { Err(why.into()) } else { Ok(reply) }
    }
}
