//! Runs the selected cases, and reports each as it ends.

use std::io::Write;

use warpline::Device;

use crate::{
    Benchmark, Options, Result, State,
    benchmark::Outcome,
    race::Effort,
    report::{self, NvbenchFile, Table},
    timer::Timer,
};

/// Runs the cases of `suite` that `options` select, and writes a table of them to `out`.
///
/// # Errors
///
/// If the options are wrong, nothing is run. If a case fails, the others are run and reported first.
pub fn run(suite: &[Benchmark], options: &Options, out: &mut dyn Write) -> Result<()> {
    let benchmarks = options.select(suite)?;
    let cases = benchmarks.iter().map(Benchmark::cases).collect::<Result<Vec<_>>>()?;
    if options.list {
        return Ok(report::list(&benchmarks, out)?);
    }
    let device = options.device.as_deref().map_or_else(|| Ok(Device::best()), str::parse)?;
    let mut file =
        options.json.as_deref().map(|path| NvbenchFile::create(path, &device)).transpose()?;
    report::heading(&device, out)?;

    let mut timer = Timer::new(&device);
    let mut failures = 0;
    for (benchmark, cases) in benchmarks.iter().zip(cases) {
        let mut table = Table::start(benchmark, options.peer, out)?;
        file.iter_mut().for_each(|file| file.start(benchmark));
        for values in &cases {
            let mut state = State {
                device: &device,
                timer: &mut timer,
                axes: &benchmark.axes,
                values,
                effort: if options.quick { Effort::QUICK } else { Effort::FULL },
                wants_peers: options.peer,
                work: (0, 0),
                outcome: None,
            };
            let outcome = match (benchmark.body)(&mut state).map(|()| state.outcome) {
                Ok(Some(outcome)) => outcome,
                Ok(None) => Outcome::Failed("the benchmark neither raced nor skipped".into()),
                Err(error) => Outcome::Failed(error.to_string()),
            };
            failures += usize::from(matches!(outcome, Outcome::Failed(_)));
            file.iter_mut().try_for_each(|file| file.add(benchmark, values, &outcome))?;
            table.row(values, &outcome, out)?;
        }
        table.finish(out)?;
    }
    if failures > 0 {
        return Err(format!("{failures} of the cases failed").into());
    }
    Ok(())
}
