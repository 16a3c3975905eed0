//! Benchmarks of merges, of sorts by an operator or by columns, and of the steps of a join.

use rayon::prelude::*;
use warpline::{Expand, Merge, Search, Sort, SortBy, operator};
use warpline_bench::{Axis, Benchmark, Result, State};

use super::{
    arrays::{Case, Input, Parts},
    parallel::{self, everywhere},
    reproducible::normal,
    scrambled, unless_too_large,
};

fn of_length(name: &str, case: fn(&mut State, usize) -> Result<()>) -> Benchmark {
    Benchmark::new(name, move |state: &mut State| match state.integer::<u32>("Length")? {
        0 => Err("`Length` must be at least 1".into()),
        length => unless_too_large(state, |state| case(state, length as usize)),
    })
}

pub fn benchmarks() -> Vec<Benchmark> {
    let benchmark = |name, case, most| {
        of_length(name, case)
            .axis(Axis::powers_of_two("Length{io}", [16, 22, most]))
            .quick(["Length[pow2]=20"])
    };
    vec![
        benchmark("merge", merge, 28),
        benchmark("sort_by", sort_by, 26),
        benchmark("sort_columns", sort_columns, 26)
            .axis(Axis::integers("K", [0, 100]))
            .quick(["Length[pow2]=20", "K=100"]),
        benchmark("equal_range", equal_range, 26),
        benchmark("expand", expand, 26)
            .axis(Axis::integers("Longest", [1, 8, 4096]))
            .quick(["Length[pow2]=20", "Longest=8"]),
    ]
}

pub fn tuning() -> [Benchmark; 3] {
    let benchmark =
        |name, case| of_length(name, case).axis(Axis::powers_of_two("Length{io}", [22, 26]));
    [
        benchmark("merge", merge),
        benchmark("sort_by", sort_by),
        benchmark("expand", expand).axis(Axis::integers("Longest", [1, 8, 4096])),
    ]
}

/// Ascending numbers with random gaps.
fn ascending(state: &State, length: usize, salt: u64) -> Result<Input<u32>> {
    let seed = state.seed() ^ salt;
    let mut items = parallel::collect(length, |at| scrambled(seed, at) as u32);
    items.par_sort_unstable();
    Ok(Input { buffer: state.device().upload(&items)?, items })
}

fn merge_in_a_loop<'a>(mut a: &'a [u32], mut b: &'a [u32], to: &mut [u32]) {
    for to in to {
        let from =
            if a.is_empty() || b.first().is_some_and(|it| *it < a[0]) { &mut b } else { &mut a };
        (*to, *from) = (from[0], &from[1..]);
    }
}

fn merge(state: &mut State, length: usize) -> Result<()> {
    let (device, a, b) = (
        state.device(),
        ascending(state, length / 2, 0)?,
        ascending(state, length - length / 2, 1)?,
    );
    let plain = |to: &mut [u32], _: &mut [u8]| merge_in_a_loop(&a.items, &b.items, to);
    let case = Case {
        routines: vec!["merge_U32".into()],
        inputs: [a.for_peer(), b.for_peer()],
        ..Case::new(length, 8 * length, [length, 0])
    };
    case.with_loop(state, &plain).race(
        state,
        |(merged, _, _): Parts<'_, u32, u8>| {
            Merge::ascending().run(device, &a.buffer, &b.buffer, merged)
        },
        |merged, _, _| {
            let mut want = vec![0; length];
            merge_in_a_loop(&a.items, &b.items, &mut want);
            merged == want
        },
    )
}

#[operator]
fn less(a: u64, b: u64) -> bool {
    a < b
}

fn sort_by(state: &mut State, length: usize) -> Result<()> {
    let (device, seed) = (state.device(), state.seed());
    let keys = Input::from_fn(state, length, |at| scrambled(seed, at))?;
    let sort = |to: &mut [u64]| {
        to.copy_from_slice(&keys.items);
        to.par_sort();
    };
    let case = Case {
        routines: vec!["sort_by_U64".into()],
        inputs: [keys.for_peer(), (0, 0)],
        ..Case::new(length, 16 * length, [length, 0])
    };
    case.with_loops(state, "rayon", &|to, _| sort(to)).race(
        state,
        |(sorted, _, _): Parts<'_, u64, u8>| SortBy::new(less).run(device, &keys.buffer, sorted),
        |sorted, _, _| {
            let mut want = vec![0; length];
            sort(&mut want);
            sorted == want
        },
    )
}

/// `ORDER BY day, price DESC`, with `LIMIT K` unless that is zero.
fn sort_columns(state: &mut State, length: usize) -> Result<()> {
    let (device, seed, k) = (state.device(), state.seed(), state.integer::<usize>("K")?);
    let k = if k == 0 { length } else { k.min(length) };
    let days = Input::from_fn(state, length, |at| (scrambled(seed, at) % 2500) as i32)?;
    let prices = Input::from_fn(state, length, |at| normal(seed + 1, at))?;
    let sort = |order: &mut [u32]| {
        let mut rows = Vec::from_par_iter(
            (0..length).into_par_iter().map(|at| (days.items[at], at as u32, prices.items[at])),
        );
        let compare = |a: &(i32, u32, f64), b: &(i32, u32, f64)| {
            a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)).then(a.1.cmp(&b.1))
        };
        rows.select_nth_unstable_by(k - 1, compare);
        rows[..k].par_sort_unstable_by(compare);
        order.iter_mut().zip(rows).for_each(|(to, row)| *to = row.1);
    };
    Case::new(length, 12 * length + 4 * k, [0, k])
        .with_loops(state, "rayon", &|_, order| sort(order))
        .race(
            state,
            |(_, order, _): Parts<'_, u8, u32>| {
                let sort = Sort::ascending().then_by(&prices.buffer, Sort::descending());
                if k < length { sort.first(k) } else { sort }.argsort(device, &days.buffer, order)
            },
            |_, order, _| {
                let mut want = vec![0; k];
                sort(&mut want);
                order == want
            },
        )
}

/// As many needles as items, of which each finds about four.
fn equal_range(state: &mut State, length: usize) -> Result<()> {
    let (device, seed, distinct) = (state.device(), state.seed(), length.div_ceil(4) as u64);
    let mut items = parallel::collect(length, |at| (scrambled(seed, at) % distinct) as u32);
    items.par_sort_unstable();
    let (sorted, needles) = (
        device.upload(&items)?,
        Input::from_fn(state, length, |at| (scrambled(!seed, at) % distinct) as u32)?,
    );
    let bounds = |at: usize| {
        let needle = needles.items[at];
        (
            items.partition_point(|&it| it < needle) as u32,
            items.partition_point(|&it| it <= needle) as u32,
        )
    };
    let rayon = |lower: &mut [u32], upper: &mut [u32]| {
        (lower, upper).into_par_iter().enumerate().for_each(|(at, to)| (*to.0, *to.1) = bounds(at))
    };
    Case::new(length, 16 * length, [length; 2]).with_loops(state, "rayon", &rayon).race(
        state,
        |(lower, upper, _): Parts<'_, u32, u32>| {
            Search::equal_range().run(device, &sorted, &needles.buffer, lower, upper)
        },
        |lower, upper, _| everywhere(length, |at| (lower[at], upper[at]) == bounds(at)),
    )
}

/// About so many results, of ranges whose lengths are uniform from zero on.
fn expand(state: &mut State, results: usize) -> Result<()> {
    let (device, seed, longest) =
        (state.device(), state.seed(), state.integer::<u32>("Longest")?.max(1));
    let ranges = (2 * results).div_ceil(longest as usize);
    let lengths = Input::from_fn(state, ranges, |at| {
        (scrambled(seed, at) % (u64::from(longest) + 1)) as u32
    })?;
    let (sizes, total) = (
        || lengths.items.iter().map(|&it| it as usize),
        lengths.items.iter().map(|&it| it as usize).sum(),
    );
    let plain = |owners: &mut [u32], ranks: &mut [u32]| {
        let mut start = 0;
        for (owner, length) in sizes().enumerate() {
            owners[start..][..length].fill(owner as u32);
            (0..).zip(&mut ranks[start..][..length]).for_each(|(rank, to)| *to = rank);
            start += length;
        }
    };
    Case::new(total, 4 * ranges + 8 * total, [total; 2]).with_loop(state, &plain).race(
        state,
        |(owners, ranks, count): Parts<'_, u32, u32>| {
            Expand::new(&lengths.buffer).run(device, owners, ranks, count)
        },
        |owners, ranks, count| {
            let got =
                owners.iter().zip(ranks).map(|(&owner, &rank)| (owner as usize, rank as usize));
            count == total && got.eq(warpline_oracle::expand(sizes()))
        },
    )
}
