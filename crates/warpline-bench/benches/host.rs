//! Benchmarks of CPU code, from a nanosecond up: types, a race, set-up for each run, and a check.

use std::{hint::black_box, process::ExitCode};

use warpline_bench::{
    Axis, Benchmark, Contender, Harness, Result, State,
    generate::{self, Distribution, Number},
    types,
};

fn square_root(state: &mut State) -> Result<()> {
    state.time(|| Ok(black_box(2.0f64).sqrt()))
}

fn sort<T: Number + Ord + Default>(state: &mut State) -> Result<()> {
    let mut shuffled = vec![T::default(); state.integer("Elements")?];
    let distribution = Distribution::entropy(0.0..65_536.0, state.float("Entropy")?)?;
    generate::fill(&mut shuffled, state.seed(), distribution)?;
    state.work(shuffled.len(), 0);

    let contender = |sort: fn(&mut [T])| {
        Contender::ours(move |items: &mut Vec<T>| {
            sort(items);
            Ok(())
        })
        .prepared_by(|items| {
            items.clone_from(&shuffled);
            Ok(())
        })
        .checked_by(|items| if items.is_sorted() { Ok(()) } else { Err("not sorted".into()) })
    };
    let (unstable, stable) = (contender(<[T]>::sort_unstable), contender(<[T]>::sort));
    state.race(&mut Vec::new(), [unstable, stable.into_peer("stable")])
}

fn main() -> ExitCode {
    let sort = Benchmark::typed("sort", "T", types![sort: u16, u64])
        .axis(Axis::floats("Entropy", [1.0, 0.201]))
        .axis(Axis::powers_of_two("Elements", [6, 11, 16]));
    Harness::new([Benchmark::new("square_root", square_root).on_cpu(), sort.on_cpu()]).run()
}
