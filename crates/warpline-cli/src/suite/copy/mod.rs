//! The batched copy's benchmarks.

mod case;
mod naive;
mod workload;

use warpline_bench::{Axis, Benchmark, Result, State};

use self::case::run;
use super::{table, unless_too_large};

/// A mix is its numbers of tiny, medium and large ranges.
fn benchmark(
    name: &str,
    mixes: &[[i64; 3]],
    extra: &str,
    items: &[i64],
    calls: &[&str],
) -> Benchmark {
    let counts = |name, class: usize| Axis::integers(name, mixes.iter().map(|mix| mix[class]));
    Benchmark::new(name, |state| unless_too_large(state, dispatch))
        .zip([counts("Tiny", 0), counts("Medium", 1), counts("Large", 2)])
        .axis(Axis::texts("Extra", [extra]))
        .axis(Axis::texts("Order", ["packed", "shuffled"]))
        .axis(Axis::integers("Item", items.iter().copied()))
        .axis(Axis::texts("Call", calls))
}

pub fn benchmarks() -> Vec<Benchmark> {
    let reference = [[100_000, 0, 0], [0, 100_000, 0], [0, 0, 1000], [1000, 1000, 1000]];
    let added = |name, tiny, extra| benchmark(name, &[[tiny, 0, 0]], extra, &[1], &["ranges"]);
    vec![
        benchmark("copy", &reference, "none", &[1, 2, 4, 8], &["ranges", "bytes", "items"])
            .quick(["Large=0", "Item=1", "Call=ranges"]),
        added("copy_many", 10_000_000, "none"),
        added("copy_skewed", 1_000_000, "huge"),
        added("copy_sparse", 100_000, "empty"),
    ]
}

pub fn tuning() -> Benchmark {
    let cases = "
        Tiny    Medium  Large  Extra  Order     Item  Call
        100000  0       0      none   packed    1     bytes
        100000  0       0      none   shuffled  4     ranges
        0       100000  0      none   packed    8     items
        0       100000  0      none   shuffled  1     bytes
        0       0       1000   none   shuffled  1     ranges
        1000    1000    1000   none   packed    1     bytes
        100000  0       0      empty  packed    1     ranges
        2^21    0       0      none   packed    1     ranges";
    Benchmark::new("copy", |state| unless_too_large(state, dispatch)).zip(table(cases))
}

fn dispatch(state: &mut State) -> Result<()> {
    match state.integer::<i64>("Item")? {
        1 => run::<u8>(state),
        2 => run::<u16>(state),
        4 => run::<u32>(state),
        8 => run::<u64>(state),
        other => Err(format!("`Item` is 1, 2, 4 or 8 bytes, not {other}").into()),
    }
}
