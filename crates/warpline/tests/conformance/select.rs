//! Selection and run-length encoding against the oracle.

use rand::Rng;
use warpline::{RunLengthEncode, Select, operator, select::Criterion};
use warpline_oracle::{runs, selected};

use crate::{
    data::Sample,
    rig::{Rig, on_each},
};

#[operator]
fn below(item: u32, bound: u32) -> bool {
    item < bound
}

#[operator]
fn same_tens(a: u8, b: u8) -> bool {
    a / 10 == b / 10
}

fn lengths(rig: &Rig<'_>) -> [usize; 6] {
    [0, 1, 77, 4096, 20_011, rig.long()]
}

/// Checks the items, and with `all` the indices and the partition.
#[track_caller]
fn check<T: Sample>(
    rig: &mut Rig<'_>,
    select: Select<impl Criterion<T>>,
    items: &[T],
    want: &[usize],
    all: bool,
) {
    let (input, mut output, mut count) =
        (rig.input(items), rig.output(want.len() + 3), rig.output(1));
    select.run(rig.device, input.view(), output.view(), count.view()).unwrap();
    output.assert_has(want.iter().map(|&at| items[at]), &"items");
    count.assert_has([want.len() as u64], &"count");
    if !all {
        return;
    }
    let (mut indices, mut output, mut count) =
        (rig.output(want.len()), rig.output(items.len()), rig.output(1));
    select.run_indices(rig.device, input.view(), indices.view(), count.view()).unwrap();
    indices.assert_has(want.iter().map(|&at| at as i64), &"indices");
    select.partition(rig.device, input.view(), output.view(), count.view()).unwrap();
    let rest = selected(items.len(), |at| want.binary_search(&at).is_err());
    output.assert_has(want.iter().chain(&rest).map(|&at| items[at]), &"partition");
    count.assert_has([want.len() as u64], &"count");
}

#[test]
fn by_flags_of_any_density() {
    on_each(1, |rig| {
        for (length, share) in lengths(rig)
            .into_iter()
            .chain([50_000; 3])
            .zip([0.5, 1.0, 0.5, 0.5, 0.9, 0.5, 0.0, 0.01, 1.0])
        {
            let flags: Vec<u8> =
                (0..length).map(|at| u8::from(rig.rng.random_bool(share)) << (at % 8)).collect();
            let (items, on_device) = (rig.random::<u32>(length), rig.input(&flags));
            check(
                rig,
                Select::flagged(on_device.view()),
                &items,
                &selected(length, |at| flags[at] != 0),
                length < 30_000,
            );
        }
    });
}

#[test]
fn by_bits_from_any_offset() {
    on_each(1, |rig| {
        for (length, offset) in lengths(rig).into_iter().zip([5, 7, 0, 8, 19, 3]) {
            let (items, bytes) =
                (rig.random::<u16>(length), rig.random::<u8>((offset + length).div_ceil(8)));
            let want =
                selected(length, |at| bytes[(offset + at) / 8] >> ((offset + at) % 8) & 1 == 1);
            let on_device = rig.input(&bytes);
            check(rig, Select::bits(on_device.view(), offset), &items, &want, true);
        }
    });
}

#[test]
fn by_a_predicate_with_a_parameter() {
    on_each(2, |rig| {
        for length in lengths(rig) {
            let (items, bound) = (rig.random::<u32>(length), rig.rng.random());
            let (want, on_device) = (selected(length, |at| items[at] < bound), rig.input(&[bound]));
            check(rig, Select::matching(below.with(bound)), &items, &want, false);
            check(rig, Select::matching(below.with(on_device.view())), &items, &want, true);
        }
    });
}

#[test]
fn nan_is_not_zero_and_equals_nothing() {
    on_each(0, |rig| {
        let items = [0.0, -0.0, f32::NAN, f32::NAN, 1.0, 1.0];
        check(rig, Select::nonzero(), &items, &[2, 3, 4, 5], false);
        check(rig, Select::unique(), &items, &[0, 2, 3, 4], false);
    });
}

#[test]
fn unique_items_of_1_3_and_256_bytes() {
    fn unique<T: Sample>(rig: &mut Rig<'_>, length: usize) {
        let items = rig.runs::<T>(length, 5);
        check(
            rig,
            Select::unique(),
            &items,
            &Vec::from_iter(runs(&items, T::identical).iter().map(|run| run.start)),
            false,
        );
    }
    on_each(3, |rig| {
        unique::<[u8; 3]>(rig, rig.long());
        unique::<[u64; 32]>(rig, rig.long() / 30);
        let items = rig.random::<u8>(rig.long());
        let want =
            Vec::from_iter(runs(&items, |a, b| same_tens(*a, *b)).iter().map(|run| run.start));
        check(rig, Select::unique_with(same_tens), &items, &want, false);
    });
}

#[test]
fn run_lengths_within_and_across_tiles() {
    on_each(5, |rig| {
        let long = rig.long();
        for (length, longest) in
            lengths(rig).into_iter().chain([long; 2]).zip([1, 1, 9, 1, 3000, 4, 100_000, 300])
        {
            let items = rig.runs::<u32>(length, longest);
            let (want, input) = (runs(&items, u32::eq), rig.input(&items));
            let (mut values, mut sizes, mut count) =
                (rig.output(want.len() + 1), rig.output(want.len()), rig.output(1));
            RunLengthEncode::new()
                .run(rig.device, input.view(), values.view(), sizes.view(), count.view())
                .unwrap();
            values.assert_has(want.iter().map(|run| items[run.start]), &longest);
            sizes.assert_has(want.iter().map(|run| run.len() as u32), &longest);
            count.assert_has([want.len() as u64], &longest);
        }
    });
}

#[test]
fn an_output_that_is_too_small_is_filled_and_reported() {
    on_each(1, |rig| {
        let input = rig.input(&Vec::from_iter((0..9000u32).map(|at| at / 3)));
        for capacity in [0, 1000, 2999] {
            let message = format!("the output needs room for 3000 items, but holds {capacity}");
            let (mut values, mut sizes, mut count) =
                (rig.output(capacity), rig.output::<u32>(capacity), rig.output(1));
            assert_eq!(
                rig.fault(Select::unique().run(
                    rig.device,
                    input.view(),
                    values.view(),
                    count.view()
                )),
                message
            );
            values.assert_marked().assert_has(0..3000, &"unique");
            count.assert_has([3000], &"count");
            let call = RunLengthEncode::new().run(
                rig.device,
                input.view(),
                values.view(),
                sizes.view(),
                count.view(),
            );
            assert_eq!(rig.fault(call), message);
            values.assert_marked().assert_has(0..3000, &"items");
            sizes.assert_marked().assert_has([3; 3000], &"lengths");
        }
    });
}

#[test]
fn bad_input_is_refused() {
    on_each(0, |rig| {
        let (device, input, few) = (rig.device, rig.input(&[1u8; 300]), rig.input(&[1u8; 2]));
        let (mut output, mut count) = (rig.output::<u8>(299), rig.output(1));
        let calls = [
            Select::flagged(few.view()).run(device, input.view(), output.view(), count.view()),
            Select::bits(few.view(), usize::MAX).run(
                device,
                few.view(),
                output.view(),
                count.view(),
            ),
            Select::nonzero().run_indices(device, input.view(), output.view(), count.view()),
            Select::nonzero().partition(device, input.view(), output.view(), count.view()),
            Select::nonzero().run(device, input.view(), output.view(), count.view().slice(..0)),
        ];
        let messages = [
            "`flags` has 2 items, but needs 300: one for each item",
            "`bytes` are 2, but need 2 bits from bit 18446744073709551615 on",
            "`indices` are `u8`s, but must hold up to 299",
            "`output` has 299 items, but needs 300: one for each item of `input`",
            "`count` has 0 items, but needs 1: it is a single value",
        ];
        assert_eq!(calls.map(|call| call.unwrap_err().to_string()), messages);
        output.assert_has([], &"output");
        count.assert_has([], &"count");
    });
}
