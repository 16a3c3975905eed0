//! Benchmarks of top-k, medians and sampling, all of `f32`s.

use std::sync::Mutex;

use rayon::prelude::*;
use warpline::{Sampler, Sort, operator};
use warpline_bench::{Axis, Benchmark, Result, State};

use super::{
    arrays::{Case, Input, Parts},
    one_of,
    parallel::{self, everywhere},
    reproducible::{normal, uniform},
    table, unless_too_large,
};

pub fn benchmarks() -> Vec<Benchmark> {
    let first = "
        Rows  Length  K
        1     2^28    1024
        1     128000  50
        64    128000  50
        64    2^17    2048
        1024  2^17    100
        2^16  4096    32
        2^20  256     8";
    let shapes = "
        Rows  Length  K
        1     2^24    1024
        64    128000  50
        2^12  4096    32
        2^16  256     8";
    let medians = "
        Rows  Length
        1     2^28
        64    2^18
        2^14  1025";
    let hard = ["normal", "ascending", "descending", "constant", "few", "masked"];
    let [usual, hard] = [&hard[..1], &hard].map(|names| Axis::texts("Data", names.iter().copied()));
    vec![
        top("top_k").zip(table(first)).axis(usual).quick(["Rows=64", "Length=128000", "K=50"]),
        top("top_k_data").zip(table(shapes)).axis(hard.clone()),
        median().zip(table(medians)).axis(hard.clone()),
        sampler()
            .axis(Axis::integers("Rows", [1, 64]))
            .axis(Axis::integers("Length", [128_000]))
            .axis(Axis::integers("K", [50, 0]))
            .axis(hard)
            .quick(["Rows=64", "K=50", "Data=normal"]),
    ]
}

pub fn tuning() -> [Benchmark; 3] {
    let cases = "
        Kind{ct}  Rows  Length  K     Data
        few       1     2^26    1024  normal
        few       1     128000  50    normal
        few       64    128000  50    normal
        many      1024  2^16    100   normal
        many      2^14  4096    32    normal";
    let medians = "
        Rows  Length  Data
        1     2^26    normal
        1     2^18    normal
        64    2^18    normal
        1024  2^15    normal";
    let draws = "
        Rows  Length  K  Data
        1     128000  0  normal
        8     128000  0  normal
        64    128000  0  normal
        512   128000  0  normal";
    [top("top_k").zip(table(cases)), median().zip(table(medians)), sampler().zip(table(draws))]
}

fn median() -> Benchmark {
    Benchmark::new("median", |state| unless_too_large(state, |state| take(state, true)))
}

fn sampler() -> Benchmark {
    Benchmark::new("sample", |state| unless_too_large(state, sample))
}

fn top(name: &str) -> Benchmark {
    Benchmark::new(name, |state| unless_too_large(state, |state| take(state, false)))
}

/// The rows, their length, and their items.
fn rows_of(state: &State) -> Result<(usize, usize, Input<f32>)> {
    let (rows, length) = (state.integer::<usize>("Rows")?, state.integer::<usize>("Length")?);
    let items = rows.checked_mul(length).filter(|items| (1..1 << 31).contains(items));
    let (items, seed) =
        (items.ok_or("`Rows` times `Length` must be from 1 to 2^31 - 1")?, state.seed());
    let data =
        one_of(state, "Data", ["normal", "ascending", "descending", "constant", "few", "masked"])?;
    let item = |at: usize| match data {
        "ascending" => (at % length) as f64 / length as f64,
        "descending" => (length - at % length) as f64 / length as f64,
        "constant" => 1.0,
        "few" => normal(seed, at).round() + 0.5,
        "masked" if !(at % length).is_multiple_of(100) => f64::NEG_INFINITY,
        _ => normal(seed, at),
    };
    Ok((rows, length, Input::from_fn(state, items, |at| item(at) as f32)?))
}

/// An item and its index as one number, in the stable descending order.
fn entry(index: usize, item: f32) -> u64 {
    let bits = item.to_bits();
    u64::from(bits ^ (!(bits as i32 >> 31) as u32 >> 1)) << 32 | index as u64
}

/// Puts a row's entries in `entries`, and returns those of some ranks in their order.
fn select<'a>(entries: &'a mut Vec<u64>, row: &[f32], (first, count): (usize, usize)) -> &'a [u64] {
    entries.clear();
    entries.extend(row.iter().enumerate().map(|(index, &item)| entry(index, item)));
    entries.select_nth_unstable(first + count - 1);
    let wanted = &mut entries[first..first + count];
    wanted.sort_unstable();
    wanted
}

fn take(state: &mut State, is_median: bool) -> Result<()> {
    let (device, (rows, length, keys)) = (state.device(), rows_of(state)?);
    let ranks @ (first, k) = if is_median { (length / 2, 1) } else { (0, state.integer("K")?) };
    if !(1..=length).contains(&k) {
        return Err("`K` must be from 1 to `Length`".into());
    }
    let row = |row: usize| &keys.items[row * length..][..length];
    let want = parallel::collect(rows, |at| select(&mut Vec::new(), row(at), ranks).to_vec());
    let are_at = |best: &[f32], indices: &[u32]| {
        everywhere(rows * k, |at| row(at / k).get(indices[at] as usize) == Some(&best[at]))
    };
    // Other libraries break ties in their own ways, and need not sort.
    let has_the_keys = |best: &[f32], indices: &[u32]| {
        are_at(best, indices)
            && everywhere(rows, |at| {
                let codes = select(&mut Vec::new(), &best[at * k..][..k], (0, k)).to_vec();
                codes.iter().zip(&want[at]).all(|(got, want)| got >> 32 == want >> 32)
            })
    };
    let spare = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Mutex::new(Vec::new())));
    let plain = |best: &mut [f32], indices: &mut [u32]| {
        let outputs = best.par_chunks_mut(k).zip(indices.par_chunks_mut(k));
        outputs.enumerate().for_each(|(at, (best, indices))| {
            let entries = &mut *spare[rayon::current_thread_index().unwrap_or(0)]
                .lock()
                .expect("no thread panics");
            for (rank, &entry) in select(entries, row(at), ranks).iter().enumerate() {
                (best[rank], indices[rank]) = (row(at)[entry as u32 as usize], entry as u32);
            }
        });
    };
    let routines = ["top_k", "flashinfer_top_k", "flashinfer_top_k_stable"];
    let case = Case {
        routines: routines.iter().filter(|_| !is_median).map(|&name| name.into()).collect(),
        inputs: [keys.for_peer(), (0, 0)],
        rows_and_k: (rows, k),
        tolerance: Some(&has_the_keys),
        ..Case::new(rows * length, 4 * rows * (length + 2 * k), [rows * k; 2])
    };
    let ours = |(best, indices, _): Parts<'_, f32, u32>| {
        let sort = Sort::descending().rows(rows, length).indices(indices);
        if is_median { sort.nth(first) } else { sort.first(k) }.run(device, &keys.buffer, best)
    };
    case.with_loops(state, "select_nth_unstable", &plain).race(state, ours, |best, indices, _| {
        are_at(best, indices)
            && want.iter().flatten().map(|&it| it as u32).eq(indices.iter().copied())
    })
}

/// `peers/flashinfer.cu` has the same.
const TOP_P: f32 = 0.9;

#[operator]
fn ratio(logit: f32, greatest: f32) -> f32 {
    (logit - greatest).exp()
}

/// Top-p as it is usually written, over the entries of a row in descending order.
fn draw(row: &[f32], entries: &[u64], draw: f32) -> u32 {
    let logit = |&entry: &u64| row[entry as u32 as usize];
    let weights = entries.iter().map(|entry| (logit(entry) - logit(&entries[0])).exp());
    let sums = Vec::from_iter(weights.scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    }));
    let reaching =
        |share: f32, last: usize| sums[..last].partition_point(|&sum| sum < share * sums[last]);
    entries[reaching(draw, reaching(TOP_P, sums.len() - 1))] as u32
}

fn sample(state: &mut State) -> Result<()> {
    let (device, seed, (rows, length, logits)) = (state.device(), state.seed(), rows_of(state)?);
    let (k, row) =
        (state.integer::<u32>("K")?, |row: usize| &logits.items[row * length..][..length]);
    let draws =
        Input::from_fn(state, rows, |at| (uniform(seed + 2, at) as f32).min(1f32.next_down()))?;
    let oracle = warpline_oracle::Sampler { top_k: k as usize, top_p: TOP_P, min_p: 0.0 };
    let want = parallel::collect(rows, |at| oracle.draw(row(at), *ratio, draws.items[at]) as u32);
    // A peer draws its own random numbers.
    let have_weight = |tokens: &[u32], _: &[u8]| {
        everywhere(rows, |at| row(at).get(tokens[at] as usize).is_some_and(|it| it.is_finite()))
    };
    let plain = |tokens: &mut [u32], _: &mut [u8]| {
        tokens.par_iter_mut().enumerate().for_each_init(Vec::new, |entries, (at, token)| {
            let kept = if k == 0 { length } else { length.min(k as usize) };
            *token = draw(row(at), select(entries, row(at), (0, kept)), draws.items[at]);
        });
    };
    let case = Case {
        routines: vec!["flashinfer_sample".into()],
        inputs: [logits.for_peer(), (0, 0)],
        rows_and_k: (rows, k as usize),
        tolerance: Some(&have_weight),
        ..Case::new(rows * length, 4 * rows * (length + 2), [rows, 0])
    };
    let sampler = Sampler::logits().top_k(k).top_p(TOP_P).rows(rows, length);
    let ours = |(tokens, ..): Parts<'_, u32, u8>| {
        sampler.run(device, &logits.buffer, &draws.buffer, tokens)
    };
    case.with_loops(state, "sort and softmax", &plain)
        .race(state, ours, |tokens, _, _| tokens == want)
}
