//! Merges and the sort by an operator, against the oracle.

use std::ops::Range;

use warpline::{Limit, Map, Merge, SortBy, operator};
use warpline_oracle::argmerge;

use crate::{
    rig::{Rig, on_each},
    sort,
};

/// It leaves many ties, and is no order of the bits.
#[operator]
pub fn by_remainder(a: u32, b: u32) -> bool {
    a % 1009 < b % 1009
}

#[operator]
pub fn by_last(a: [u64; 32], b: [u64; 32]) -> bool {
    a[31] % 64 > b[31] % 64
}

#[operator]
fn by_middle(a: [u8; 3], b: [u8; 3]) -> bool {
    a[1] < b[1]
}

#[operator]
fn at_random(a: u32, b: u32) -> bool {
    (a ^ b >> 3) * 0x9e37_79b9 >= 1 << 31
}

#[operator]
fn halved(x: u32) -> u32 {
    x / 2
}

pub fn remainder(key: &u32) -> u32 {
    key % 1009
}

fn ranges(offsets: &[u32]) -> Vec<Range<usize>> {
    offsets.windows(2).map(|it| it[0] as usize..it[1] as usize).collect()
}

fn rows(count: usize, length: usize) -> Vec<Range<usize>> {
    (0..count).map(|row| row * length..(row + 1) * length).collect()
}

/// Each sorted key's place, and the place that it came from.
fn sorted<T, K: Ord>(
    keys: &[T],
    segments: &[Range<usize>],
    by: fn(&T) -> K,
) -> Vec<(usize, usize)> {
    sort::moves(keys, segments.iter().cloned(), |a, b| by(a).cmp(&by(b)))
}

fn moved<T: Copy>(items: &[T], moves: &[(usize, usize)]) -> Vec<(usize, T)> {
    moves.iter().map(|&(to, from)| (to, items[from])).collect()
}

/// Random keys in which each segment is in order, by their remainders.
fn in_order(rig: &mut Rig<'_>, length: usize, segments: &[Range<usize>]) -> Vec<u32> {
    let mut keys = rig.random::<u32>(length);
    segments.iter().for_each(|it| keys[it.clone()].sort_by_key(remainder));
    keys
}

/// Each merged key's place, and the place that it came from in both inputs, joined.
fn merged([a, b]: [&[u32]; 2], segments: [&[Range<usize>]; 2]) -> Vec<(usize, usize)> {
    let moves = |(of_a, of_b): (&Range<usize>, &Range<usize>)| {
        let order =
            argmerge(&a[of_a.clone()], &b[of_b.clone()], |a, b| remainder(a).cmp(&remainder(b)));
        let place = |at: usize| {
            at.checked_sub(of_a.len()).map_or(of_a.start + at, |at| a.len() + of_b.start + at)
        };
        Vec::from_iter((of_a.start + of_b.start..).zip(order.into_iter().map(place)))
    };
    segments[0].iter().zip(segments[1]).flat_map(moves).collect()
}

#[test]
fn ties_come_from_a_first() {
    on_each(0, |rig| {
        let (a, b, mut keys, mut names) =
            (rig.input(&[1u8, 2, 2]), rig.input(&[2, 3]), rig.output(5), rig.output(5));
        let (of_a, of_b) = (rig.input(b"abc"), rig.input(b"xy"));
        let mut merge = Merge::ascending().values(of_a.view(), of_b.view(), names.view());
        merge.run(rig.device, a.view(), b.view(), keys.view()).unwrap();
        keys.assert_has([1, 2, 2, 2, 3], &"keys");
        names.assert_has(*b"abcxy", &"names");
    });
}

#[test]
fn numbers_of_any_two_lengths() {
    on_each(1, |rig| {
        let long = rig.long();
        for lengths in
            [[0, 0], [0, 9], [70, 0], [1, 5000], [3840, 3840], [long, 77], [long / 3, long / 2]]
        {
            let [mut a, mut b] = lengths.map(|length| rig.random::<i16>(length));
            a.sort_unstable();
            b.sort_unstable();
            let (all, order) = ([&a[..], &b].concat(), argmerge(&a, &b, i16::cmp));
            let (a, b, mut keys, mut from) =
                (rig.input(&a), rig.input(&b), rig.output(all.len()), rig.output(all.len()));
            Merge::ascending().run(rig.device, a.view(), b.view(), keys.view()).unwrap();
            keys.assert_has(order.iter().map(|&at| all[at]), &lengths);
            Merge::ascending()
                .indices(from.view())
                .run(rig.device, a.view(), b.view(), keys.view())
                .unwrap();
            from.assert_has(order.iter().map(|&at| at as i64), &lengths);
        }
    });
}

#[test]
fn floats_with_nans_at_one_end() {
    on_each(3, |rig| {
        let (a, b) = (rig.input(&[2.0, -0.0, -f64::NAN]), rig.input(&[3.0, 0.0, -1.0, f64::NAN]));
        let (mut keys, mut from) = (rig.output(7), rig.output::<u8>(7));
        let mut merge = Merge::descending().nans_last().indices(from.view());
        merge.run(rig.device, a.view(), b.view(), keys.view()).unwrap();
        from.assert_has([3, 0, 1, 4, 5, 2, 6], &"indices");
        keys.assert_has([3.0, 2.0, -0.0, 0.0, -1.0, -f64::NAN, f64::NAN], &"keys");

        let (a, b) = (rig.input(&[f64::NAN, 2.0, -0.0]), rig.input(&[-f64::NAN, 3.0, 0.0, -1.0]));
        let mut merge = Merge::descending().nans_first().indices(from.view());
        merge.run(rig.device, a.view(), b.view(), keys.view()).unwrap();
        from.assert_has([0, 3, 4, 1, 2, 5, 6], &"NaNs first");
    });
}

#[test]
fn each_pair_of_rows_is_merged_apart() {
    on_each(5, |rig| {
        for (count, lengths) in [(3000, [2, 3]), (40, [0, 500]), (3, [9000, 5001])] {
            let segments = lengths.map(|length| rows(count, length));
            let [a, b] = [0, 1].map(|k| in_order(rig, count * lengths[k], &segments[k]));
            let (moves, all) =
                (merged([&a, &b], [&segments[0], &segments[1]]), [&a[..], &b].concat());
            let index = |at: usize| {
                at.checked_sub(a.len())
                    .map_or_else(|| at % lengths[0], |at| lengths[0] + at % lengths[1])
            };
            let (on_a, on_b, limit) =
                (rig.input(&a), rig.input(&b), rig.input(&[count as u64 - 1]));
            let (mut keys, mut from) = (rig.output(all.len()), rig.output(all.len()));
            let mut merge = Merge::by(by_remainder).rows(count, lengths[0]).indices(from.view());
            merge
                .run(rig.device, on_a.view(), on_b.view().limit(limit.view()), keys.view())
                .unwrap();
            let moves = &moves[..(count - 1) * (lengths[0] + lengths[1])];
            keys.assert_has_at(moved(&all, moves), &lengths);
            from.assert_has_at(moves.iter().map(|&(to, from)| (to, index(from) as u16)), &lengths);
        }
    });
}

#[test]
fn segments_of_all_sizes_are_merged_with_values() {
    on_each(7, |rig| {
        let (length, steps) = (rig.long() / 4, [0, 0, 3, 40, 12_000]);
        let mut offsets = [(); 2].map(|()| rig.offsets(length, &steps));
        let count = offsets[0].len().min(offsets[1].len());
        offsets.iter_mut().for_each(|it| it.truncate(count));
        let segments = offsets.each_ref().map(|it| ranges(it));
        let [a, b] = [0, 1].map(|k| in_order(rig, length, &segments[k]));
        let (moves, values) =
            (merged([&a, &b], [&segments[0], &segments[1]]), rig.random::<[u16; 3]>(2 * length));
        let (on_a, on_b, offsets) =
            (rig.input(&a), rig.input(&b), offsets.map(|it| rig.input(&it)));
        let (of_a, of_b) = (rig.input(&values[..length]), rig.input(&values[length..]));
        let (mut keys, mut cargo, mut from) =
            (rig.output(2 * length), rig.output(2 * length), rig.output(2 * length));
        let merge = || Merge::by(by_remainder).by_offsets(offsets[0].view(), offsets[1].view());
        merge()
            .values(of_a.view(), of_b.view(), cargo.view())
            .run(rig.device, on_a.view(), on_b.view(), keys.view())
            .unwrap();
        keys.assert_has_at(moved(&[a, b].concat(), &moves), &"keys");
        cargo.assert_has_at(moved(&values, &moves), &"values");
        merge()
            .indices(from.view())
            .run(rig.device, on_a.view(), on_b.view(), keys.view())
            .unwrap();
        from.assert_has_at(moves.iter().map(|&(to, from)| (to, from as u32)), &"indices");
    });
}

#[test]
fn each_input_has_its_own_limit() {
    on_each(1, |rig| {
        for counts in [[0, 0], [7000, 0], [123, 8999]] {
            let [a, b] = counts.map(|count| in_order(rig, 9000, &rows(1, count)));
            let order =
                argmerge(&a[..counts[0]], &b[..counts[1]], |a, b| remainder(a).cmp(&remainder(b)));
            let (a, b, limits) =
                (rig.input(&a), rig.input(&b), counts.map(|it| rig.input(&[it as i32])));
            let [a, b] =
                [(&a, 0), (&b, 1)].map(|(keys, k)| keys.view().limit(Limit::new(limits[k].view())));
            let (mut keys, mut from) = (rig.output(18_000), rig.output(18_000));
            Merge::by(by_remainder)
                .indices(from.view())
                .run(rig.device, a, b, keys.view())
                .unwrap();
            from.assert_has(order.into_iter().map(|at| at as u32), &counts);
        }
    });
}

#[test]
fn a_sort_of_any_length_is_stable() {
    on_each(1, |rig| {
        for length in [0, 1, 8, 9, 200, 2304, 2305, 3840, 3841, 4609, 7681, 20_000, rig.long() / 2]
        {
            let keys = rig.random::<u32>(length);
            let moves = sorted(&keys, &rows(1, length), remainder);
            let (mut input, mut indices) = (rig.input(&keys), rig.output(length));
            SortBy::new(by_remainder).argsort(rig.device, input.view(), indices.view()).unwrap();
            indices.assert_has(moves.iter().map(|it| it.1 as u32), &length);
            SortBy::new(by_remainder).run_in_place(rig.device, input.view_mut()).unwrap();
            input.assert_holds(
                &Vec::from_iter(moves.iter().map(|it| keys[it.1])),
                &(rig.device, length),
            );
        }
    });
}

#[test]
fn each_row_is_sorted_apart() {
    on_each(3, |rig| {
        for (count, length) in [(4, 0), (3001, 3), (50, 333), (7, 5000), (5, 17_000)] {
            let keys = rig.random::<u32>(count * length);
            let moves = sorted(&keys, &rows(count - 1, length), remainder);
            let (input, limit) = (rig.input(&keys), rig.input(&[count as u64 - 1]));
            let (mut output, mut indices) = (rig.output(keys.len()), rig.output(keys.len()));
            let mut sort = SortBy::new(by_remainder).rows(count, length).indices(indices.view());
            sort.run(rig.device, input.view().limit(limit.view()), output.view()).unwrap();
            output.assert_has_at(moved(&keys, &moves), &length);
            indices.assert_has(moves.iter().map(|it| (it.1 % length) as i16), &length);
        }
    });
}

#[test]
fn segments_of_all_sizes_are_sorted_with_values_in_place() {
    on_each(7, |rig| {
        for steps in [&[0, 3, 40, 200, 7000, 30_000][..], &[0, 9]] {
            let length = rig.long() / 2;
            let (mut keys, mut values) =
                (rig.random::<[u8; 3]>(length), rig.random::<[u32; 3]>(length));
            let offsets = rig.offsets(length, steps);
            let moves = sorted(&keys, &ranges(&offsets), |key| key[1]);
            let (mut input, mut cargo, offsets) =
                (rig.input(&keys), rig.input(&values), rig.input(&offsets));
            let mut sort =
                SortBy::new(by_middle).by_offsets(offsets.view()).values_in_place(cargo.view_mut());
            sort.run_in_place(rig.device, input.view_mut()).unwrap();
            moved(&keys, &moves).into_iter().for_each(|(at, key)| keys[at] = key);
            moved(&values, &moves).into_iter().for_each(|(at, value)| values[at] = value);
            input.assert_holds(&keys, &(rig.device, steps));
            cargo.assert_holds(&values, &(rig.device, steps));
        }
    });
}

#[test]
fn the_widest_elements_are_sorted() {
    on_each(1, |rig| {
        let keys = rig.random::<[u64; 32]>(1500);
        let (input, mut output) = (rig.input(&keys), rig.output(keys.len()));
        SortBy::new(by_last).run(rig.device, input.view(), output.view()).unwrap();
        output.assert_has_at(
            moved(&keys, &sorted(&keys, &rows(1, keys.len()), |key| 63 - key[31] % 64)),
            &"keys",
        );
    });
}

#[test]
fn lazy_keys_and_values_are_sorted_up_to_a_limit() {
    on_each(1, |rig| {
        let (items, count) = (rig.random::<u32>(40_000), 17_001);
        let keys = Vec::from_iter(items.iter().map(|item| item / 2));
        let (input, limit) = (rig.input(&items), rig.input(&[count as u64]));
        let lazy = Map::new(halved).of(input.view().limit(limit.view()));
        let (mut output, mut values) = (rig.output(keys.len()), rig.output(keys.len()));
        SortBy::new(by_remainder)
            .values(&lazy, values.view())
            .run(rig.device, &lazy, output.view())
            .unwrap();
        for output in [output, values] {
            output
                .assert_has_at(moved(&keys, &sorted(&keys, &rows(1, count), remainder)), &"halves");
        }
    });
}

#[test]
fn no_order_gives_items_of_the_same_segment() {
    on_each(1, |rig| {
        let (length, steps) = (60_000, [0, 5, 300, 20_000]);
        let (keys, offsets) = (rig.random::<u32>(length), rig.offsets(length, &steps));
        let (input, bounds) = (rig.input(&keys), rig.input(&offsets));
        let (mut output, mut indices) =
            (rig.output::<u32>(2 * length), rig.output::<u32>(2 * length));
        for copies in [1, 2] {
            let (to, from) =
                (output.view().slice(..copies * length), indices.view().slice(..copies * length));
            let (input, bounds) = (input.view(), bounds.view());
            match copies {
                1 => SortBy::new(at_random)
                    .by_offsets(bounds)
                    .indices(from)
                    .run(rig.device, input, to),
                _ => Merge::by(at_random)
                    .by_offsets(bounds, bounds)
                    .indices(from)
                    .run(rig.device, input, input, to),
            }
            .unwrap();
            let [got, from] =
                [&mut output, &mut indices].map(|it| it.view().as_view().to_vec().unwrap());
            for segment in ranges(&offsets) {
                let index = |at: usize| from[at] as usize % length;
                let mut places = copies * segment.start..copies * segment.end;
                assert!(
                    places.all(|at| segment.contains(&index(at)) && got[at] == keys[index(at)])
                );
            }
        }
        output.assert_guarded();
        indices.assert_guarded();
    });
}

#[test]
fn bad_input_is_refused() {
    on_each(0, |rig| {
        let (device, a, b) = (rig.device, rig.input(&[0u32; 200]), rig.input(&[0; 100]));
        let (mut keys, mut few) = (rig.output(300), rig.output::<u8>(300));
        let (good, bad) = (rig.input(&[0, 9, 100]), rig.input(&[0, 9, 101]));
        let (a, b, good, bad) = (a.view(), b.view(), good.view(), bad.view());
        let mut merge = |mut merge: Merge<'_>, count| {
            merge
                .run(device, a, b, keys.view().slice(..count))
                .and(device.synchronize())
                .unwrap_err()
                .to_string()
        };
        let calls = [
            merge(Merge::ascending(), 299),
            merge(Merge::ascending().indices(few.view()), 300),
            merge(Merge::ascending().rows(8, 25), 300),
            merge(Merge::ascending().rows(2, 100).by_offsets(good, good), 300),
            merge(Merge::ascending().by_offsets(good, good.slice(1..)), 300),
            merge(Merge::ascending().by_offsets(good, bad), 300),
        ];
        let messages = [
            "`output` has 299 items, but needs 300: one for each key of `a` and `b`",
            "`indices` are `u8`s, but must hold up to 299",
            "`b` has 100 items, which are not 8 equal rows",
            "`Merge` takes only one of `rows` and `by_offsets`",
            "`offsets` has 2 items, but needs 3: as many for `b` as for `a`",
            "offset 2 is less than the one before it, or outside the input",
        ];
        assert_eq!(calls, messages);
        keys.assert_marked().assert_has([], &"merged");
        let sort =
            SortBy::new(by_remainder).by_offsets(bad).run(device, b, keys.view().slice(..100));
        assert_eq!(rig.fault(sort), messages[5]);
        keys.assert_marked().assert_has([], &"sorted");
    });
}
