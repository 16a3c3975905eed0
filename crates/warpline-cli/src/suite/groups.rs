//! Benchmarks of groups: sums by index, the numbering of keys, and TPC-H Q1.

use std::collections::HashMap;

use warpline::{
    Element, Factorize, Map, Reduce, bf16,
    op::{ExactSum, Max, Reducer, Sum},
    operator,
};
use warpline_bench::{Axis, Benchmark, Result, State};
use warpline_oracle::{exact_sum, factorize, groups};

use super::{
    arrays::{Case, Input, Parts},
    one_of,
    parallel::{self, everywhere},
    reproducible::{small_integer, uniform},
    scrambled, table, unless_too_large,
};

pub fn benchmarks() -> Vec<Benchmark> {
    let sums = "
        Operator{ct}  Indices  Length  Groups  Width
        exact         uniform  2^24    2^3     1
        exact         uniform  2^26    2^12    1
        exact         uniform  2^26    2^20    1
        exact         uniform  2^26    2^24    1
        exact         zipf     2^24    2^20    1
        max           uniform  2^26    2^20    1
        sum           uniform  2^26    2^20    1
        sum           zipf     2^26    2^20    1
        sum           zipf     2^22    2^18    64
        sum_bf16      zipf     2^16    2^17    4096";
    let query = Benchmark::new("tpch_q1", |state| unless_too_large(state, q1));
    vec![
        by_index().zip(table(sums)).quick([
            "Operator=[exact,sum]",
            "Indices=[uniform,zipf]",
            "Length=[4194304,65536]",
            "Groups=[4096,4096]",
            "Width=[1,64]",
        ]),
        numbering().quick(["Length[pow2]=22", "Values[pow2]=12"]),
        query.axis(Axis::powers_of_two("Rows", [26])).quick(["Rows[pow2]=20"]),
    ]
}

pub fn tuning() -> [Benchmark; 2] {
    let cases = "
        Operator{ct}  Indices  Length  Groups  Width
        exact         uniform  2^26    2^12    1
        max           uniform  2^26    2^12    1
        sum           zipf     2^22    2^18    64";
    [by_index().zip(table(cases)), numbering()]
}

fn numbering() -> Benchmark {
    Benchmark::new("factorize", |state| unless_too_large(state, number_keys))
        .axis(Axis::powers_of_two("Length", [26]))
        .axis(Axis::powers_of_two("Values", [4, 20]))
}

fn by_index() -> Benchmark {
    Benchmark::new("by_index", |state| {
        let add = |a, b| a + b;
        unless_too_large(state, |state| {
            match one_of(state, "Operator", ["exact", "max", "sum", "sum_bf16"])? {
                "exact" => reduce(state, (ExactSum, add), |it| it, true),
                "max" => reduce(state, (Max, f32::max), |it| it, false),
                "sum" => reduce(state, (Sum, add), |it| it, true),
                _ => reduce(state, (Sum, add), bf16::from_f32, false),
            }
        })
    })
}

/// Only sums of `f32`s have `atomics` as a peer.
fn reduce<T: Element + Into<f32>>(
    state: &mut State,
    (op, combine): (impl Reducer<T, Accumulator = f32>, impl Fn(f32, f32) -> f32 + Sync),
    narrow: impl Fn(f32) -> T + Sync,
    atomics: bool,
) -> Result<()> {
    let (device, seed) = (state.device(), state.seed());
    let [length, count, width] =
        [state.integer::<u32>("Length")?, state.integer("Groups")?, state.integer("Width")?]
            .map(|it| it as usize);
    let is_zipf = one_of(state, "Indices", ["uniform", "zipf"])? == "zipf";
    // The hot groups are spread over the table.
    let zipf = |at| scrambled(seed + 2, (count as f64).powf(uniform(seed + 1, at)) as usize);
    let index =
        |at| (if is_zipf { zipf(at) } else { scrambled(seed + 1, at) } % count as u64) as u32;
    let indices = Input::from_fn(state, length, index)?;
    let input = Input::from_fn(state, length * width, |at| narrow(small_integer(seed, at)))?;

    let mut want = vec![0.0; count * width];
    for (row, &index) in input.items.chunks(width).zip(&indices.items) {
        want[index as usize * width..]
            .iter_mut()
            .zip(row)
            .for_each(|(to, &it)| *to = combine(*to, it.into()));
    }
    let plain = |totals: &mut [T], _: &mut [u8]| {
        let update = |to: &mut T, &item: &T| *to = narrow(combine((*to).into(), item.into()));
        totals.fill(narrow(0.0));
        if width == 1 {
            input
                .items
                .iter()
                .zip(&indices.items)
                .for_each(|(item, &index)| update(&mut totals[index as usize], item));
            return;
        }
        for (row, &index) in input.items.chunks(width).zip(&indices.items) {
            totals[index as usize * width..]
                .iter_mut()
                .zip(row)
                .for_each(|(to, item)| update(to, item));
        }
    };
    let traffic = 4 * length + (length + count) * width * size_of::<T>();
    let mut case = Case::new(length * width, traffic, [want.len(), 0]).with_loop(state, &plain);
    case.routines
        .extend((atomics && matches!(width, 1 | 64)).then(|| format!("atomic_add_{width}")));
    case.inputs = [input.for_peer(), (indices.for_peer().0, want.len())];
    case.race(
        state,
        |(totals, ..)| {
            Reduce::new(op).init(0.0).by_index(&indices.buffer).width(width).run(
                device,
                &input.buffer,
                totals,
            )
        },
        |got, _, _| got.iter().zip(&want).all(|(&got, &want)| got.into() == narrow(want).into()),
    )
}

fn number_keys(state: &mut State) -> Result<()> {
    let (device, seed) = (state.device(), state.seed());
    let (length, values) =
        (state.integer::<u32>("Length")? as usize, state.integer::<u32>("Values")?.max(1) as usize);
    let keys = Input::from_fn(state, length, |at| {
        scrambled(seed + 1, scrambled(seed, at) as usize % values) as i64
    })?;
    let (distinct, ids) = factorize(&keys.items, |key| key);
    let plain = |_: &mut [i64], ids: &mut [u32]| {
        let mut seen = HashMap::new();
        for (id, &key) in ids.iter_mut().zip(&keys.items) {
            let next = seen.len() as u32;
            *id = *seen.entry(key).or_insert(next);
        }
    };
    Case::new(length, 12 * length + 8 * distinct.len(), [distinct.len(), length])
        .with_peer(state, "HashMap", &plain)
        .race(
            state,
            |(distinct, ids, count)| {
                Factorize::new().run(device, &keys.buffer, distinct, ids, count)
            },
            |keys, got, count| {
                count == distinct.len()
                    && keys == distinct
                    && everywhere(length, |at| got[at] as usize == ids[at])
            },
        )
}

#[operator]
fn group(day: i32, flag: u8, status: u8) -> i8 {
    if day <= 2436 { (2 * flag + status) as i8 } else { -1 }
}

#[operator]
fn terms(quantity: f64, price: f64, discount: f64, tax: f64) -> [f64; 6] {
    let paid = price * (1.0 - discount);
    [quantity, price, paid, paid * (1.0 + tax), discount, 1.0]
}

fn q1(state: &mut State) -> Result<()> {
    const GROUPS: usize = 6;
    let (device, seed, rows) = (state.device(), state.seed(), state.integer::<usize>("Rows")?);
    let days = Input::from_fn(state, rows, |at| (scrambled(seed, at) % 2526) as i32)?;
    let code = |stream, values| {
        Input::from_fn(state, rows, |at| (scrambled(seed + stream, at) % values) as u8)
    };
    let number = |stream, values, unit| {
        Input::from_fn(state, rows, |at| (scrambled(seed + stream, at) % values) as f64 / unit)
    };
    let (flags, statuses, quantities) = (code(1, 3)?, code(2, 2)?, number(3, 50, 1.0)?);
    let (prices, discounts, taxes) =
        (number(4, 10_000_000, 100.0)?, number(5, 11, 100.0)?, number(6, 9, 100.0)?);
    let group_at = |at: usize| group(days.items[at], flags.items[at], statuses.items[at]);
    let terms_at = |at: usize| {
        terms(quantities.items[at], prices.items[at], discounts.items[at], taxes.items[at])
    };

    let sum = |own: &[usize], part| {
        exact_sum(own.iter().map(|&at| terms_at(at)[part]), f64::MANTISSA_DIGITS, f64::MAX_EXP)
    };
    let members = groups((0..rows).map(|at| group_at(at).into()), GROUPS);
    let want = parallel::collect(6 * GROUPS, |at| sum(&members[at / 6], at % 6));
    let plain = |sums: &mut [[f64; 6]], _: &mut [u8]| {
        sums.fill([0.0; 6]);
        for at in 0..rows {
            if let Some(sums) = sums.get_mut(group_at(at) as usize) {
                sums.iter_mut().zip(terms_at(at)).for_each(|(sum, term)| *sum += term);
            }
        }
    };
    let ours = |(sums, ..): Parts<'_, [f64; 6], u8>| {
        let indices = Map::new(group).of((&days.buffer, &flags.buffer, &statuses.buffer));
        let items = Map::new(terms).of((
            &quantities.buffer,
            &prices.buffer,
            &discounts.buffer,
            &taxes.buffer,
        ));
        Reduce::new(ExactSum)
            .init([0.0; 6])
            .by_index(&indices)
            .skip_negative()
            .run(device, &items, sums)
    };
    Case::new(rows, 38 * rows, [GROUPS, 0]).with_loop(state, &plain).race(
        state,
        ours,
        |got, _, _| got.as_flattened() == want,
    )
}
