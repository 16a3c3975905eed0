//! Sort against the oracle.

use std::{cmp::Ordering, ops::Range};

use warpline::{Device, Ordered, Sort, bf16};
use warpline_oracle::argsort;

use crate::{
    data::{Sample, assert_identical},
    rig::{Rig, on_each},
};

/// Each sorted key's place, and the place that it came from.
pub fn moves<K>(
    keys: &[K],
    segments: impl IntoIterator<Item = Range<usize>>,
    compare: impl Fn(&K, &K) -> Ordering,
) -> Vec<(usize, usize)> {
    let sort = |range: Range<usize>| {
        range.clone().zip(
            argsort(&keys[range.clone()], &compare).into_iter().map(move |at| range.start + at),
        )
    };
    segments.into_iter().flat_map(sort).collect()
}

fn rows(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).map(move |row| row * length..(row + 1) * length)
}

fn moved<'a, T: Copy>(
    items: &'a [T],
    moves: &'a [(usize, usize)],
) -> impl Iterator<Item = (usize, T)> + 'a {
    moves.iter().map(|&(to, from)| (to, items[from]))
}

#[track_caller]
fn check_pairs<K: Sample + Ordered, V: Sample>(
    rig: &mut Rig<'_>,
    sort: Sort<'_>,
    keys: &[K],
    moves: &[(usize, usize)],
) {
    let values = rig.random::<V>(keys.len());
    let (input, from, mut output, mut to) =
        (rig.input(keys), rig.input(&values), rig.output(keys.len()), rig.output(keys.len()));
    sort.values(from.view(), to.view()).run(rig.device, input.view(), output.view()).unwrap();
    output.assert_has_at(moved(keys, moves), &"keys");
    to.assert_has_at(moved(&values, moves), &"values");
    input.assert_holds(keys, &"the input");
}

#[test]
fn keys_alone_of_any_length_and_entropy() {
    on_each(1, |rig| {
        let long = rig.long();
        for (length, mask) in [
            (0, !0),
            (1, !0),
            (100, !0),
            (8192, !0),
            (10_240, !0),
            (10_241, !0),
            (long, !0),
            (long, 0),
            (long, 0x0100_0301),
            (long, 0xff),
        ] {
            let mut keys: Vec<u32> =
                rig.random::<u32>(length).iter().map(|key| key & mask).collect();
            let (mut input, mut output) = (rig.input(&keys), rig.output(length));
            Sort::ascending().run(rig.device, input.view(), output.view()).unwrap();
            Sort::ascending().run_in_place(rig.device, input.view_mut()).unwrap();
            keys.sort_unstable();
            input.assert_holds(&keys, &(rig.device, length, mask));
            output.assert_has(keys, &mask);
        }
    });
}

#[test]
fn equal_keys_keep_their_order_in_both_directions() {
    on_each(2, |rig| {
        let keys = rig.random::<i16>(rig.long());
        check_pairs::<_, u32>(
            rig,
            Sort::ascending(),
            &keys,
            &moves(&keys, rows(1, keys.len()), i16::cmp),
        );
        let keys = rig.random::<u8>(rig.long());
        check_pairs::<_, u64>(
            rig,
            Sort::descending(),
            &keys,
            &moves(&keys, rows(1, keys.len()), |a, b| b.cmp(a)),
        );
        let keys = rig.runs::<i64>(rig.long() / 2, 9);
        check_pairs::<_, u16>(
            rig,
            Sort::descending(),
            &keys,
            &moves(&keys, rows(1, keys.len()), |a, b| b.cmp(a)),
        );
    });
}

#[test]
fn floats_in_total_order_or_with_nans_at_one_end() {
    let numpy = |a: &f32, b: &f32, descending: bool| match a.partial_cmp(b) {
        Some(order) if descending => order.reverse(),
        order => order.unwrap_or(a.is_nan().cmp(&b.is_nan())),
    };
    on_each(3, |rig| {
        let special = [
            0.0,
            -0.0,
            f32::NAN,
            -f32::NAN,
            f32::from_bits(!0),
            f32::INFINITY,
            -f32::INFINITY,
            1e-42,
        ];
        let mut keys = rig.random::<f32>(rig.long() / 4);
        (0..keys.len()).step_by(3).for_each(|at| keys[at] = special[at % 8]);
        let all = || rows(1, keys.len());
        check_pairs::<_, u32>(rig, Sort::ascending(), &keys, &moves(&keys, all(), f32::total_cmp));
        check_pairs::<_, u32>(
            rig,
            Sort::ascending().nans_last(),
            &keys,
            &moves(&keys, all(), |a, b| numpy(a, b, false)),
        );
        check_pairs::<_, u32>(
            rig,
            Sort::descending().nans_last(),
            &keys,
            &moves(&keys, all(), |a, b| numpy(a, b, true)),
        );
        // The last tile is partial, and its padding must follow the infinities.
        let pytorch = |a: &f32, b: &f32| numpy(b, a, false);
        let sort = Sort::descending().nans_first();
        check_pairs::<_, u32>(rig, sort, &keys, &moves(&keys, all(), pytorch));
        let (keys, sort) = (&keys[..1000], Sort::ascending().nans_first());
        check_pairs::<_, u32>(
            rig,
            sort,
            keys,
            &moves(keys, rows(1, 1000), |a, b| numpy(b, a, true)),
        );
        let keys = rig.random::<f64>(3000);
        check_pairs::<_, u8>(
            rig,
            Sort::descending(),
            &keys,
            &moves(&keys, rows(1, 3000), |a, b| b.total_cmp(a)),
        );
    });
}

/// Keys that take the shortcuts, and keys that only nearly do.
fn patterns(rig: &mut Rig<'_>, length: usize) -> Vec<Vec<u64>> {
    let (random, last) = (rig.random::<u64>(length), length as u64 - 1);
    let shapes: [&dyn Fn(u64, u64) -> u64; 12] = [
        &|_, bits| bits,
        &|at, _| at / 2,
        &|at, _| (last - at) / 2,
        &|at, _| if at == last { 0 } else { at },
        &|at, _| if at == last / 2 { 0 } else { last - at },
        &|_, bits| bits % 4 * 0x0101_0101_0101_0101,
        &|_, bits| bits % 4,
        &|at, bits| if at == last { 5 } else { bits % 8 * 2 },
        &|_, bits| bits % (1 << 20),
        &|_, bits| bits & 0xff00_0000_0000_00ff,
        &|at, bits| if at % 7 == 0 { bits } else { bits % 1000 },
        &|at, bits| if at % 1000 < 300 { bits >> 44 } else { bits },
    ];
    shapes.map(|shape| (0..).zip(&random).map(|(at, &bits)| shape(at, bits)).collect()).into()
}

fn check_patterns<K: Sample + Ordered>(
    key: fn(u64) -> K,
    sort: fn() -> Sort<'static>,
    compare: fn(&K, &K) -> Ordering,
) {
    on_each(1, |rig| {
        let long = (1, rig.long() / 4);
        let on_cpu = [(1, 2), (40, 16), (40, 17), (9, 129), (1, 1024), (1, 1025), (2, 20_000)];
        let on_cpu = if rig.device.gpu().is_none() { &on_cpu[..] } else { &[] };
        for &(count, length) in on_cpu.iter().chain([&long]) {
            for (pattern, bits) in patterns(rig, count * length).into_iter().enumerate() {
                let keys = Vec::from_iter(bits.into_iter().map(key));
                let (moves, sort) =
                    (moves(&keys, rows(count, length), compare), || sort().rows(count, length));
                let (mut input, mut indices) = (rig.input(&keys), rig.output(keys.len()));
                let case = (rig.device, count, length, pattern);
                sort().argsort(rig.device, input.view(), indices.view()).unwrap();
                indices.assert_has(moves.iter().map(|(_, from)| (from % length) as i64), &case);
                sort().run_in_place(rig.device, input.view_mut()).unwrap();
                input.assert_holds(&Vec::from_iter(moved(&keys, &moves).map(|it| it.1)), &case);
            }
        }
    });
}

#[test]
fn integers_that_are_in_order_few_or_alike() {
    check_patterns(|bits| bits as u32, Sort::ascending, u32::cmp);
    check_patterns(|bits| bits as i64, Sort::descending, |a, b| b.cmp(a));
}

#[test]
fn floats_that_are_in_order_few_or_alike() {
    check_patterns(
        |bits| f64::from_bits(if bits == 3 { 1 << 63 } else { bits }),
        || Sort::ascending().nans_last(),
        |a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
    );
}

/// The CPU sets a few aside for an unstable sort, and takes a stable one for many.
#[test]
fn any_share_of_zeros_and_nans_keeps_its_order() {
    fn check<K: Ordered + PartialOrd, B: Sample>(key: fn(f32) -> K, bits: fn(K) -> B, odd: [K; 4]) {
        let length = 700_001;
        let is_nan = |key: &K| key.partial_cmp(key).is_none();
        for (spacing, falls) in [(length, false), (1000, false), (3, false), (length, true)] {
            let number = |at: usize| if falls { length - at } else { at * 7919 % 1001 };
            let mut keys = Vec::from_iter((0..length).map(|at| key(number(at) as f32 - 500.0)));
            let places = keys.iter_mut().rev().step_by(spacing);
            places.zip(odd.iter().cycle()).for_each(|(key, &odd)| *key = odd);
            if falls {
                keys[..2].copy_from_slice(&odd[2..]);
                keys[length - 1] = keys[length - 2];
            }
            for nans_first in [false, true] {
                let (mut want, mut got) = (keys.clone(), keys.clone());
                want.sort_by(|a, b| {
                    let ascending = a.partial_cmp(b).unwrap_or(is_nan(a).cmp(&is_nan(b)));
                    if nans_first { ascending.reverse() } else { ascending }
                });
                let mut sort = match nans_first {
                    true => Sort::descending().nans_first(),
                    false => Sort::ascending().nans_last(),
                };
                sort.run_in_place(&Device::cpu(), &mut got).unwrap();
                let [got, want] =
                    [got, want].map(|keys| Vec::from_iter(keys.into_iter().map(bits)));
                assert_identical(&got, &want, &(spacing, falls, nans_first));
            }
        }
    }
    check(|it| it, f32::to_bits, [-0.0, 0.0, -f32::NAN, f32::NAN]);
    check(f64::from, f64::to_bits, [-f64::NAN, -0.0, f64::NAN, -f64::NAN]);
    check(bf16::from_f32, bf16::to_bits, [bf16::NEG_ZERO, bf16::ZERO, -bf16::NAN, bf16::NAN]);
}

/// A GPU samples so many, and sorts them only as far down as tells them apart.
#[test]
fn many_wide_keys_with_and_without_common_prefixes() {
    on_each(3, |rig| {
        let length = 3 * rig.long() / 2;
        let (random, limit) = (rig.random::<u64>(length), rig.input(&[length as u64 - 999]));
        let shapes: [fn(usize, u64) -> u64; 4] = [
            |_, bits| bits,
            |_, bits| bits & 0xffff_ff00_0101_0101,
            |at, bits| if at % 4096 == 0 { bits >> 40 } else { bits },
            |_, bits| bits & 0x0f0f_0f00_00ff_ffff,
        ];
        for (pattern, shape) in shapes.into_iter().enumerate() {
            let keys = Vec::from_iter(random.iter().enumerate().map(|(at, &bits)| shape(at, bits)));
            let all = moves(&keys, rows(1, length), u64::cmp);
            let (mut input, mut indices) = (rig.input(&keys), rig.output(length));
            Sort::ascending()
                .argsort(rig.device, input.view().limit(limit.view()), indices.view())
                .unwrap();
            indices.assert_has(
                all.iter().map(|it| it.1 as i64).filter(|&at| at < length as i64 - 999),
                &pattern,
            );
            if pattern == 1 {
                check_pairs::<_, [u16; 3]>(rig, Sort::ascending(), &keys, &all);
            }
            Sort::ascending().run_in_place(rig.device, input.view_mut()).unwrap();
            input.assert_holds(
                &Vec::from_iter(moved(&keys, &all).map(|it| it.1)),
                &(rig.device, pattern),
            );
        }
    });
}

#[test]
fn one_descent_anywhere_is_noticed() {
    on_each(1, |rig| {
        for place in [1, 31, 32, 33, 256, 257, 512, 2047, 2048, 2049, 4096, 16_383] {
            let keys = Vec::from_iter((0..16_384u32).map(|at| at + u32::from(at + 1 == place) * 2));
            let (input, mut output, mut want) = (rig.input(&keys), rig.output(keys.len()), keys);
            Sort::ascending().run(rig.device, input.view(), output.view()).unwrap();
            want.sort_unstable();
            output.assert_has(want, &place);
        }
    });
}

#[test]
fn rows_that_fit_a_few_lanes() {
    on_each(5, |rig| {
        for (count, length) in [(300, 31), (50, 200), (21, 512)] {
            let keys = rig.runs::<f32>(count * length, 3);
            let (input, mut output, mut indices) =
                (rig.input(&keys), rig.output(keys.len()), rig.output(keys.len()));
            let (sort, moves) = (
                || Sort::ascending().rows(count, length),
                moves(&keys, rows(count, length), f32::total_cmp),
            );
            sort().run(rig.device, input.view(), output.view()).unwrap();
            output.assert_has_at(moved(&keys, &moves), &length);
            sort().argsort(rig.device, input.view(), indices.view()).unwrap();
            indices.assert_has(moves.iter().map(|(_, from)| (from % length) as i64), &length);
        }
        let keys = Vec::from_iter(
            rig.runs::<u64>(40 * 100, 3).iter().map(|it| if it % 4 == 0 { !0 } else { *it }),
        );
        check_pairs::<_, u32>(
            rig,
            Sort::ascending().rows(40, 100),
            &keys,
            &moves(&keys, rows(40, 100), u64::cmp),
        );
    });
}

#[test]
fn a_bit_range_in_place() {
    on_each(1, |rig| {
        for (length, bits) in [
            (rig.long(), 3..20),
            (rig.long(), 31..32),
            (3000, 9..14),
            (90, 9..14),
            (rig.long(), 32..32),
        ] {
            let (keys, values) = (rig.random::<u32>(length), rig.random::<u32>(length));
            let part = |key: &u32| (u64::from(*key) >> bits.start) % (1 << bits.len());
            let moves = moves(&keys, rows(1, length), |a, b| part(a).cmp(&part(b)));
            let (mut on_device, mut cargo) = (rig.input(&keys), rig.input(&values));
            Sort::ascending()
                .bits(bits.clone())
                .values_in_place(cargo.view_mut())
                .run_in_place(rig.device, on_device.view_mut())
                .unwrap();
            for (got, items) in [(on_device, keys), (cargo, values)] {
                got.assert_holds(
                    &Vec::from_iter(moved(&items, &moves).map(|it| it.1)),
                    &(rig.device, &bits),
                );
            }
        }
    });
}

#[test]
fn each_row_gets_its_own_indices() {
    on_each(5, |rig| {
        for (count, length) in
            [(4, 0), (0, 4), (1001, 3), (77, 128), (33, 129), (9, 5000), (5, rig.long() / 5)]
        {
            let keys = rig.random::<bf16>(count * length);
            let (input, mut indices) = (rig.input(&keys), rig.output(keys.len()));
            Sort::descending()
                .rows(count, length)
                .argsort(rig.device, input.view(), indices.view())
                .unwrap();
            let moves = moves(&keys, rows(count, length), |a, b| b.total_cmp(a));
            indices.assert_has(moves.iter().map(|(_, from)| (from % length) as i64), &length);
        }
    });
}

#[test]
fn offsets_of_all_sizes_at_once() {
    on_each(7, |rig| {
        for steps in [&[0, 3, 40, 200, 7000, 30_000][..], &[0, 9]] {
            let (keys, offsets) = (rig.random::<f32>(rig.long()), rig.offsets(rig.long(), steps));
            let moves = moves(
                &keys,
                offsets.windows(2).map(|it| it[0] as usize..it[1] as usize),
                f32::total_cmp,
            );
            let (input, offsets, mut indices) =
                (rig.input(&keys), rig.input(&offsets), rig.output(keys.len()));
            let sort = || Sort::ascending().by_offsets(offsets.view());
            sort().argsort(rig.device, input.view(), indices.view()).unwrap();
            indices.assert_has_at(moves.iter().map(|&(to, from)| (to, from as u32)), &steps);
            check_pairs::<_, [u16; 3]>(rig, sort(), &keys, &moves);
            let mut output = rig.output(keys.len());
            sort().run(rig.device, input.view(), output.view()).unwrap();
            output.assert_has_at(moved(&keys, &moves), &steps);
        }
    });
}

#[test]
fn wide_values_in_place_and_narrow_indices() {
    on_each(1, |rig| {
        for length in [100, 3000, 30_000] {
            let (keys, values) = (rig.random::<u8>(length), rig.random::<[u64; 5]>(length));
            let (input, mut cargo, mut output) =
                (rig.input(&keys), rig.input(&values), rig.output(length));
            Sort::ascending()
                .values_in_place(cargo.view_mut())
                .run(rig.device, input.view(), output.view())
                .unwrap();
            let want = argsort(&keys, u8::cmp);
            cargo.assert_holds(
                &Vec::from_iter(want.iter().map(|&at| values[at])),
                &(rig.device, length),
            );
            let mut indices = rig.output(length);
            Sort::ascending()
                .indices(indices.view())
                .run(rig.device, input.view(), output.view())
                .unwrap();
            indices.assert_has(want.iter().map(|&at| at as i16), &length);
        }
    });
}

#[test]
fn scratch_is_one_copy_and_a_tenth() {
    on_each(0, |rig| {
        let length = rig.long().max(400_000);
        let [mut keys, mut values] = [(); 2].map(|()| rig.output::<u32>(length));
        let before = rig.device.scratch_bytes();
        Sort::ascending()
            .values_in_place(values.view())
            .run_in_place(rig.device, keys.view())
            .unwrap();
        let (keys, mut order) = (rig.input(&vec![0u32; length]), rig.output::<i64>(length));
        Sort::ascending().argsort(rig.device, keys.view(), order.view()).unwrap();
        assert!(rig.device.scratch_bytes() - before <= 8 * length * 11 / 10);
    });
}

#[test]
fn bad_input_is_refused() {
    on_each(0, |rig| {
        let (device, mut keys, mut few, offsets) =
            (rig.device, rig.output::<u16>(300), rig.output::<u8>(300), rig.input(&[0, 9, 5]));
        let calls = [
            Sort::ascending().bits(4..17).run_in_place(device, keys.view()),
            Sort::ascending().bits(Range { start: 5, end: 4 }).run_in_place(device, keys.view()),
            Sort::ascending().rows(7, 40).run_in_place(device, keys.view()),
            Sort::ascending().indices(few.view()).run_in_place(device, keys.view()),
            Sort::ascending()
                .values_in_place(few.view().slice(1..))
                .run_in_place(device, keys.view()),
            Sort::ascending()
                .rows(1, 300)
                .by_offsets(offsets.view())
                .run_in_place(device, keys.view()),
            Sort::ascending()
                .values_in_place(few.view())
                .indices(&mut [0u32; 300])
                .run_in_place(device, keys.view()),
            Sort::ascending().by_offsets(offsets.view()).run_in_place(device, keys.view()),
        ];
        let messages = [
            "`bits` are 4..17, but must lie within a key's 0..16",
            "`bits` are 5..4, but must lie within a key's 0..16",
            "`keys` has 300 items, but needs 280: the rows times their length",
            "`indices` are `u8`s, but must hold up to 299",
            "`values` has 299 items, but needs 300: one for each key",
            "`Sort` takes only one of `rows` and `by_offsets`",
            "`Sort` takes only one of `values`, `values_in_place` and `indices`",
            "offset 2 is less than the one before it, or outside the input",
        ];
        assert_eq!(
            calls.map(|call| call.and_then(|()| device.synchronize()).unwrap_err().to_string()),
            messages
        );
        keys.assert_marked().assert_has([], &"keys");
    });
}
