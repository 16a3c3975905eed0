//! Lengths on the device: a limited call does what the same call on a slice does, and no more.

use warpline::{
    BatchCopy, Bins, Gather, Histogram, Limited, Map, Reduce, Result, RunLengthEncode, Scan,
    Scatter, Search, Select, Sort, View, ViewMut, op::Sum,
};

use crate::{
    data::assert_identical,
    rig::{Rig, on_each},
};

/// A call on a limited input, and on the same items without the limit. Its output has as many, and a count beside.
type Call = fn(Limited<'_, u32>, View<'_, u32>, ViewMut<'_, u32>, ViewMut<'_, u64>) -> Result<()>;

fn check(call: Call) {
    on_each(1, |rig: &mut Rig<'_>| {
        let (device, length) = (rig.device, rig.long());
        let (items, noise) = (
            Vec::from_iter(rig.runs::<u32>(length, 3).iter().map(|item| item % 1000)),
            rig.random::<u32>(length),
        );
        let input = rig.input(&items);
        let run = |input: Limited<'_, u32>, whole: View<'_, u32>| {
            let (mut output, mut found) =
                (device.upload(&noise).unwrap(), device.upload(&[9u64]).unwrap());
            let result = call(input, whole, output.slice_mut(..whole.len()), found.as_view_mut())
                .and(device.synchronize());
            result.map(|()| (output.to_vec().unwrap(), found.to_vec().unwrap()))
        };
        for count in [length, length - 1, length / 2 + 7, 8192, 1001, 0] {
            let (limit, part) =
                (device.upload(&[count as u64]).unwrap(), input.view().slice(..count));
            let (got, want) = (
                run(input.view().limit(&limit), input.view()).unwrap(),
                run(part.into(), part).unwrap(),
            );
            assert_identical(&got.0, &want.0, &(device, count));
            assert_eq!(got.1, want.1, "{device}, {count}");
        }
        let limit = device.upload(&[length as u64 + 1]).unwrap();
        let message =
            format!("a view of {length} items is limited to {}, which is past its end", length + 1);
        assert_eq!(run(input.view().limit(&limit), input.view()).unwrap_err().to_string(), message);
    });
}

#[test]
fn scan() {
    check(|input, all, output, total| {
        Scan::exclusive(Sum, 5u32).total(total.cast()?.slice(..1)).run(all.device(), input, output)
    });
    check(|input, all, output, _| {
        Scan::inclusive(Sum).by_key(all).reverse().run(all.device(), input, output)
    });
}

#[test]
fn reduce() {
    check(|input, all, _, total| Reduce::new(Sum).init(1u64).run(all.device(), input, total));
    check(|input, all, output, count| {
        let mut keys = all.device().zeros(all.len())?;
        Reduce::new(Sum).by_key(all).run(all.device(), input, &mut keys, output, count)
    });
}

#[test]
fn select() {
    check(|input, all, output, count| {
        Select::unique().partition(all.device(), input, output, count)
    });
    check(|input, all, lengths, count| {
        RunLengthEncode::new().run(
            all.device(),
            input,
            &mut all.device().zeros(all.len())?,
            lengths,
            count,
        )
    });
}

#[test]
fn sort() {
    check(|input, all, indices, _| Sort::ascending().argsort(all.device(), input, indices));
}

#[test]
fn histogram() {
    check(|input, all, _, counts| {
        Histogram::new(Bins::even(100, 900, 2)?).run(all.device(), input, counts.cast::<u32>()?)
    });
}

#[test]
fn copy() {
    check(|rows, all, output, _| {
        let (device, source) = (all.device(), all.device().upload(&Vec::from_iter(0..1001u32))?);
        BatchCopy::take(&source, rows, &mut device.zeros::<u32>(all.len() + 1)?)
            .run(device, &source, output)
    });
}

#[test]
fn map_gather_and_search() {
    check(|input, all, output, _| Map::cast().run(all.device(), input, output));
    check(|indices, all, output, _| {
        Gather::new(indices).run(
            all.device(),
            &all.device().upload(&Vec::from_iter(5..1005))?,
            output,
        )
    });
    check(|indices, all, target, _| Scatter::new(indices).run(all.device(), all, target));
    check(|input, all, places, _| Search::upper_bound().run(all.device(), input, input, places));
}

#[test]
fn offsets_end_at_the_count() {
    on_each(0, |rig| {
        let (starts, lengths, source) =
            (rig.input(&[0u8, 1, 2]), rig.input(&[2u8, 1, 1]), rig.input(b"abc"));
        for (count, want) in [(0, &[0u8][..]), (2, &[0, 2, 3])] {
            let (limit, mut offsets, mut target) =
                (rig.input(&[count]), rig.output(4), rig.output(4));
            BatchCopy::gather(starts.view(), lengths.view().limit(limit.view()), offsets.view())
                .run(rig.device, source.view(), target.view())
                .unwrap();
            offsets.assert_has(want.iter().copied(), &count);
        }
    });
}

#[test]
fn what_a_limit_cannot_do_is_reported() {
    on_each(0, |rig| {
        let (input, zero, mut total) =
            (rig.input(&[1u32; 4]), rig.input(&[0]), rig.output::<u32>(1));
        let (device, nothing) = (rig.device, input.view().limit(zero.view()));
        assert_eq!(
            rig.fault(Reduce::new(Sum).run(device, nothing, total.view())),
            "an empty input has no total: give an initial value"
        );
        total.assert_marked();
        assert_eq!(
            rig.fault(Reduce::new(Sum).rows(1, 4).run(device, nothing, total.view())),
            "`limit` does not go with `rows`"
        );
        let no_count = input.view().limit(zero.view().slice(..0));
        assert_eq!(
            rig.fault(Reduce::new(Sum).run(device, no_count, total.view())),
            "`limit` has 0 items, but needs 1: it is a single count"
        );
    });
}
