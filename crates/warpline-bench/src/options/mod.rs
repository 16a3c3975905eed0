//! The command line, and which cases it selects.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches, Id};

use crate::{Benchmark, Result};

/// What to run and where to report it. Flatten it into a `clap` parser.
#[derive(Clone, Debug, Default, Args)]
#[non_exhaustive]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// cpu, cuda:N or hip:N. The default is the best one
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,

    /// Also time the peers
    #[arg(long)]
    pub peer: bool,

    /// Also write the results in NVBench's JSON format
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// Check and time a few smaller cases
    #[arg(long)]
    pub quick: bool,

    /// List the benchmarks and their axes, and run nothing
    #[arg(short, long)]
    pub list: bool,
}

#[derive(Args)]
struct SelectionFlags {
    /// Run this benchmark, by its name or number. May be repeated
    #[arg(short, long, value_name = "NAME")]
    benchmark: Vec<String>,

    /// Override an axis: N=v, N=[a,b], N=[lo:hi:step] or N[pow2]=[16:28:4]. It binds to the -b
    /// before it, or to all benchmarks if there is none
    #[arg(short, long, value_name = "SPEC", verbatim_doc_comment)]
    #[allow(rustdoc::broken_intra_doc_links, reason = "the brackets are the flag's syntax")]
    axis: Vec<String>,
}

/// `-b` and `-a`, whose order matters.
#[derive(Clone, Debug, Default)]
struct Selection {
    for_all: Vec<String>,
    benchmarks: Vec<(String, Vec<String>)>,
}

impl FromArgMatches for Selection {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let given = |flag: &'static str| {
            let values = matches.get_many::<String>(flag).into_iter().flatten().cloned();
            matches
                .indices_of(flag)
                .into_iter()
                .flatten()
                .zip(values)
                .map(move |(at, value)| (at, flag, value))
        };
        let mut flags: Vec<_> = given("benchmark").chain(given("axis")).collect();
        flags.sort();
        let mut selection = Self::default();
        for (_, flag, value) in flags {
            match (flag, selection.benchmarks.last_mut()) {
                ("benchmark", _) => selection.benchmarks.push((value, Vec::new())),
                (_, Some((_, overrides))) => overrides.push(value),
                (_, None) => selection.for_all.push(value),
            }
        }
        Ok(selection)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|selection| *self = selection)
    }
}

impl Args for Selection {
    fn group_id() -> Option<Id> {
        SelectionFlags::group_id()
    }

    fn augment_args(command: Command) -> Command {
        SelectionFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        SelectionFlags::augment_args_for_update(command)
    }
}

impl Options {
    /// The benchmarks to run, with their axes overridden.
    pub(crate) fn select(&self, suite: &[Benchmark]) -> Result<Vec<Benchmark>> {
        let Selection { for_all, benchmarks } = &self.selection;
        let chosen: Vec<(&Benchmark, &[String])> = if benchmarks.is_empty() {
            let all = suite.iter().filter(|benchmark| !self.quick || benchmark.quick.is_some());
            all.map(|benchmark| (benchmark, &[][..])).collect()
        } else {
            let named =
                benchmarks.iter().map(|(name, overrides)| Ok((find(suite, name)?, &overrides[..])));
            named.collect::<Result<_>>()?
        };
        let overridden = |(declared, overrides): (&Benchmark, &[String])| {
            let mut benchmark = declared.clone();
            let quick = declared.quick.iter().flatten().filter(|_| self.quick);
            quick
                .chain(for_all)
                .chain(overrides)
                .try_for_each(|spec| benchmark.apply(declared, spec))?;
            Ok(benchmark)
        };
        chosen.into_iter().map(overridden).collect()
    }
}

fn find<'a>(suite: &'a [Benchmark], name: &str) -> Result<&'a Benchmark> {
    let by_name = suite.iter().find(|benchmark| benchmark.name == name);
    let names = || suite.iter().map(|benchmark| &*benchmark.name).collect::<Vec<_>>().join(", ");
    let found = by_name.or_else(|| suite.get(name.parse::<usize>().ok()?));
    Ok(found.ok_or_else(|| format!("there is no benchmark `{name}`, but {}", names()))?)
}
