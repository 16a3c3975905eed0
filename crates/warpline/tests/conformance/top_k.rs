//! `Sort::first` and `Sort::nth` against the oracle's stable sort.

use std::{cmp::Ordering, ops::Range};

use rand::Rng;
use warpline::{Device, Limited, Map, Ordered, Sort, bf16, operator};
use warpline_oracle::argsort;

use crate::{
    data::Sample,
    rig::{Rig, on_each},
};

#[derive(Clone, Copy, Debug)]
enum Part {
    First(usize),
    Nth(usize),
}
use Part::{First, Nth};

impl Part {
    fn of(self, sort: Sort<'_>) -> Sort<'_> {
        match self {
            First(k) => sort.first(k),
            Nth(rank) => sort.nth(rank),
        }
    }

    fn ranks(self) -> Range<usize> {
        match self {
            First(k) => 0..k,
            Nth(rank) => rank..rank + 1,
        }
    }

    /// Each result's slot, and the index of its key.
    fn moves(self, orders: &[Vec<usize>]) -> Vec<(usize, usize)> {
        let ranks = self.ranks();
        let of_segment = |(at, order): (usize, &Vec<usize>)| {
            Vec::from_iter(
                (at * ranks.len()..).zip(order.iter().copied().take(ranks.end).skip(ranks.start)),
            )
        };
        orders.iter().enumerate().flat_map(of_segment).collect()
    }
}

/// The indices of each segment's keys in their stable order.
fn orders<K>(keys: &[K], bounds: &[usize], compare: fn(&K, &K) -> Ordering) -> Vec<Vec<usize>> {
    let order =
        |it: &[usize]| argsort(&keys[it[0]..it[1]], compare).iter().map(|at| it[0] + at).collect();
    bounds.windows(2).map(order).collect()
}

/// A way to sort, and the comparison that it stands for.
type Order<K> = (fn() -> Sort<'static>, fn(&K, &K) -> Ordering);

const LEAST: Order<u32> = (Sort::ascending, u32::cmp);
const GREATEST: Order<f32> = (Sort::descending, |a, b| b.total_cmp(a));

#[track_caller]
fn check_rows<K: Sample + Ordered>(
    rig: &mut Rig<'_>,
    (sort, compare): Order<K>,
    keys: &[K],
    rows: usize,
    parts: &[Part],
) {
    let (length, input) = (keys.len() / rows, rig.input(keys));
    let orders = orders(keys, &Vec::from_iter((0..=rows).map(|row| row * length)), compare);
    for part in parts {
        let (results, moves) = (rows * part.ranks().len(), part.moves(&orders));
        let (mut output, mut indices) = (rig.output(results), rig.output(results));
        let mut sort = part.of(sort()).rows(rows, length).indices(indices.view());
        sort.run(rig.device, input.view(), output.view()).unwrap();
        let context = (rows, length, part);
        indices.assert_has(moves.iter().map(|it| (it.1 % length) as u32), &context);
        output.assert_has(moves.iter().map(|it| keys[it.1]), &context);
    }
}

/// The kinds of data that selections are known to stumble on.
fn patterns(rig: &mut Rig<'_>, length: usize) -> [Vec<f32>; 7] {
    let random = rig.random::<f32>(length);
    let from = |key: &dyn Fn(usize) -> f32| Vec::from_iter((0..length).map(key));
    [
        from(&|at| at as f32),
        from(&|at| -(at as f32)),
        from(&|_| f32::from_bits(!0)),
        from(&|at| (random[at] / 4.0).round()),
        from(&|at| if at % 1009 == 7 { random[at] } else { f32::NEG_INFINITY }),
        // All that is good falls to a few lanes.
        from(&|at| if at % 1024 < 4 { 100.0 + random[at] } else { random[at] }),
        random.clone(),
    ]
}

#[test]
fn ties_do_not_change_with_k() {
    on_each(0, |rig| {
        let keys = rig.input(&[1u32, 2, 5, 4, 5]);
        for k in 0..=5 {
            let mut indices = rig.output::<u32>(k);
            Sort::descending().first(k).argsort(rig.device, keys.view(), indices.view()).unwrap();
            indices.assert_has([2, 4, 3, 1, 0], &k);
        }
    });
}

#[test]
fn rows_that_fit_a_warp() {
    on_each(1, |rig| {
        for (rows, length, parts) in [
            (70, 8, &[First(2), Nth(1)][..]),
            (9, 256, &[First(8), First(5), Nth(6)]),
            (9, 61, &[First(32), Nth(30)]),
            (3, 509, &[First(1)]),
        ] {
            for keys in patterns(rig, rows * length) {
                check_rows(rig, GREATEST, &keys, rows, parts);
            }
        }
    });
}

#[test]
fn rows_that_a_block_takes() {
    on_each(2, |rig| {
        for keys in patterns(rig, 9 * 1501) {
            check_rows(rig, GREATEST, &keys, 9, &[First(33), Nth(40), Nth(750), Nth(1500)]);
        }
        let keys = rig.random::<u32>(9 * 100);
        check_rows(rig, LEAST, &keys, 9, &[First(99), Nth(50)]);
    });
}

/// The CPU has other ways for each length, and no kernels to compile.
#[test]
fn random_shapes_on_the_cpu() {
    let device = Device::cpu();
    for seed in 0..300 {
        let rig = &mut Rig::new(&device, seed);
        let length = rig.rng.random_range(1..=4 << (seed % 13));
        let mut rank = |most: usize| rig.rng.random_range(0..length.min(most));
        let parts = [40, 130, length].map(|most| [First(rank(most) + 1), Nth(rank(most))]);
        let keys = &patterns(rig, 2 * length)[seed % 7];
        check_rows(rig, GREATEST, keys, 2, parts.as_flattened());
        let bytes = Vec::from_iter(keys.iter().map(|key| (key.to_bits() >> 20) as i8));
        check_rows(rig, (Sort::ascending, i8::cmp), &bytes, 2, parts.as_flattened());
    }
}

#[test]
fn the_first_few_of_long_rows() {
    on_each(3, |rig| {
        for keys in patterns(rig, 3 * 40_003) {
            check_rows(rig, GREATEST, &keys, 3, &[First(1), First(50), Nth(63), First(500)]);
        }
    });
}

#[test]
fn many_results_of_many_rows() {
    on_each(3, |rig| {
        let keys = rig.runs::<f32>(700 * 301, 2);
        check_rows(rig, GREATEST, &keys, 700, &[First(64), First(65), First(301)]);
    });
}

#[test]
fn a_tree_of_several_levels() {
    on_each(0, |rig| {
        // A lazy array of wide items is read in short units, and so has small chunks.
        let wide =
            Vec::from_iter(rig.runs::<u32>(rig.long().max(300_000), 3).iter().map(|&key| [key; 4]));
        let want = argsort(&wide, <[u32; 4]>::cmp);
        let input = rig.input::<[u32; 4]>(&wide);
        for k in [1, 100] {
            let mut indices = rig.output::<u64>(k);
            Sort::ascending()
                .first(k)
                .argsort(rig.device, &Map::new(head).of(input.view()), indices.view())
                .unwrap();
            indices.assert_has(want.iter().map(|&at| at as u64), &k);
        }
    });
}

#[operator]
fn head(words: [u32; 4]) -> u32 {
    words[0]
}

#[test]
fn any_rank_and_any_k_of_a_long_row() {
    on_each(4, |rig| {
        for keys in patterns(rig, 50_001) {
            check_rows(rig, GREATEST, &keys, 1, &[Nth(25_000), Nth(50_000), First(2049)]);
        }
        let keys = rig.random::<f32>(rig.long());
        let half = keys.len() / 2;
        check_rows(
            rig,
            GREATEST,
            &keys,
            1,
            &[First(2048), Nth(half), First(half), First(keys.len())],
        );
    });
}

#[test]
fn keys_of_each_width_and_order() {
    const PARTS: &[Part] = &[First(20), Nth(9000)];
    on_each(5, |rig| {
        let keys = rig.random::<i8>(2 * 20_001);
        check_rows(rig, (Sort::ascending, i8::cmp), &keys, 2, PARTS);
        let keys =
            Vec::from_iter(rig.random::<u64>(2 * 20_001).iter().map(|&key| key >> (key % 64)));
        check_rows(
            rig,
            (|| Sort::descending().bits(3..61), |a, b| u64::cmp(&(b << 3 >> 6), &(a << 3 >> 6))),
            &keys,
            2,
            PARTS,
        );
        let special = [0.0, -0.0, f32::NAN, -f32::NAN, -1.0].map(bf16::from_f32);
        let keys = Vec::from_iter((0..2 * 20_001).map(|_| special[rig.rng.random_range(0..5)]));
        let numpy = |a: &bf16, b: &bf16| b.partial_cmp(a).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        check_rows(
            rig,
            (|| Sort::descending().nans_last(), numpy),
            &keys,
            2,
            &[First(20), Nth(17_000)],
        );
        let pytorch = |a: &bf16, b: &bf16| b.partial_cmp(a).unwrap_or(b.is_nan().cmp(&a.is_nan()));
        check_rows(rig, (|| Sort::descending().nans_first(), pytorch), &keys, 2, &[First(17_000)]);
    });
}

#[test]
fn segments_of_all_sizes_with_values() {
    on_each(7, |rig| {
        let (short, mixed) = ([vec![9; 400], vec![30_000]].concat(), vec![0, 3, 700, 30_000]);
        for (steps, parts) in
            [(short, &[First(4), Nth(3)][..]), (mixed, &[First(40), Nth(2000), First(2100)])]
        {
            let (keys, values) = (rig.random::<u32>(60_000), rig.random::<[u16; 3]>(60_000));
            let offsets = rig.offsets(keys.len(), &steps);
            let orders =
                orders(&keys, &Vec::from_iter(offsets.iter().map(|&it| it as usize)), u32::cmp);
            let (input, from, offsets) =
                (rig.input(&keys), rig.input(&values), rig.input(&offsets));
            for part in parts {
                let (results, moves) = (orders.len() * part.ranks().len(), part.moves(&orders));
                let (mut output, mut to) = (rig.output(results), rig.output(results));
                let mut sort = part
                    .of(Sort::ascending())
                    .by_offsets(offsets.view())
                    .values(from.view(), to.view());
                sort.run(rig.device, input.view(), output.view()).unwrap();
                output.assert_has_at(moves.iter().map(|&(slot, at)| (slot, keys[at])), part);
                to.assert_has_at(moves.iter().map(|&(slot, at)| (slot, values[at])), part);
            }
        }
    });
}

#[test]
fn an_empty_segment_is_left_alone() {
    on_each(0, |rig| {
        let (keys, offsets) = (rig.input(&[4u32, 9, 1, 7, 3, 8, 5]), rig.input(&[0, 3, 3, 7]));
        let (mut best, mut indices) = (rig.output(6), rig.output::<u8>(6));
        let mut sort =
            Sort::descending().by_offsets(offsets.view()).first(2).indices(indices.view());
        sort.run(rig.device, keys.view(), best.view()).unwrap();
        best.assert_has_at([(0, 9), (1, 4), (4, 8), (5, 7)], &"keys");
        indices.assert_has_at([(0, 1), (1, 0), (4, 5), (5, 3)], &"indices");
    });
}

#[test]
fn a_limit_on_the_keys_or_the_rows() {
    on_each(0, |rig| {
        let keys = rig.random::<f32>(50_001);
        let input = rig.input(&keys);
        for part in [First(50), Nth(25_000), First(2049)] {
            for (rows, count) in [(None, 0), (None, 7), (None, 30_000), (Some(1), 0), (Some(1), 1)]
            {
                let (limit, mut indices) =
                    (rig.input(&[count as u64]), rig.output(part.ranks().len()));
                let sort = rows
                    .into_iter()
                    .fold(Sort::descending(), |sort, rows| sort.rows(rows, keys.len()));
                let limited: Limited<'_, f32> = input.view().limit(limit.view());
                part.of(sort).argsort(rig.device, limited, indices.view()).unwrap();
                let orders =
                    orders(&keys, &[0, count * rows.map_or(1, |_| keys.len())], GREATEST.1);
                indices.assert_has(
                    part.moves(&orders).iter().map(|it| it.1 as u32),
                    &(part, rows, count),
                );
            }
        }
    });
}

#[test]
fn scratch_for_a_small_k_is_a_small_share() {
    on_each(0, |rig| {
        let keys = rig.random::<f32>(rig.long());
        check_rows(rig, GREATEST, &keys, 1, &[First(50)]);
        assert!(rig.device.scratch_bytes() <= size_of_val(&keys[..]) / 16);
    });
}

#[test]
fn bad_input_is_refused() {
    on_each(0, |rig| {
        let (device, keys, offsets) = (rig.device, rig.input(&[5u32; 12]), rig.input(&[0, 9, 5]));
        let (mut output, mut all) = (rig.output::<u32>(4), rig.output::<u32>(12));
        let top = || Sort::descending().first(2);
        let calls = [
            Sort::descending().rows(4, 3).first(4).run(device, keys.view(), output.view()),
            Sort::descending().nth(12).run(device, keys.view(), output.view()),
            Sort::descending().nth(usize::MAX).run(device, keys.view(), output.view()),
            top().rows(3, 4).run(device, keys.view(), output.view()),
            top().rows(2, 6).indices(all.view()).run(device, keys.view(), output.view()),
            top().run_in_place(device, all.view()),
            top().rows(2, 6).values_in_place(all.view()).run(device, keys.view(), output.view()),
            top().nth(1).run(device, keys.view(), output.view()),
            top().by_offsets(offsets.view()).run(device, keys.view(), output.view()),
        ];
        let messages = [
            "`first` is 4, but a row has only 3 keys".into(),
            "`nth` is 12, but a row has only 12 keys".into(),
            format!("`nth` is {}, but a row has only 12 keys", usize::MAX),
            "`output` has 4 items, but needs 6: the first k of each row".into(),
            "`indices` has 12 items, but needs 4: the first k of each row".into(),
            "`first` cannot work in place: its outputs are shorter".into(),
            "`first` cannot work in place: its outputs are shorter".into(),
            "`Sort` takes only one of `first` and `nth`".into(),
            "offset 2 is less than the one before it, or outside the input".into(),
        ];
        assert_eq!(
            calls.map(|call| call.and_then(|()| device.synchronize()).unwrap_err().to_string()),
            messages
        );
        output.assert_marked().assert_has([], &"keys");
    });
}
