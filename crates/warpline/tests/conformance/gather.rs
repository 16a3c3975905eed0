//! Gather and scatter.

use rand::{Rng, seq::SliceRandom};
use warpline::{Gather, Integer, Scatter};
use warpline_oracle::connections;

use crate::{
    data::Sample,
    rig::{Rig, on_each},
};

fn check<N: Sample + Integer + TryFrom<usize>, T: Sample>(
    rig: &mut Rig<'_>,
    rows: usize,
    length: usize,
    each: usize,
) {
    let mut places = Vec::new();
    for row in 0..rows {
        let mut all: Vec<_> = (row * length..(row + 1) * length).collect();
        places.extend_from_slice(all.partial_shuffle(&mut rig.rng, each).0);
    }
    let indices: Vec<N> =
        places.iter().filter_map(|place| (place % length).try_into().ok()).collect();
    let (table, list) = (rig.random::<T>(rows * length), rig.random::<T>(places.len()));
    let (indices, source, input) = (rig.input(&indices), rig.input(&table), rig.input(&list));
    let (mut output, mut target) = (rig.output(list.len()), rig.output(table.len()));
    Gather::new(indices.view())
        .rows(rows, length)
        .run(rig.device, source.view(), output.view())
        .unwrap();
    Scatter::new(indices.view())
        .rows(rows, length)
        .run(rig.device, input.view(), target.view())
        .unwrap();
    output.assert_has(places.iter().map(|&place| table[place]), &"gather");
    target.assert_has_at(places.into_iter().zip(list), &"scatter");
}

#[test]
fn any_index_type_and_item_size_whole_or_by_rows() {
    on_each(1, |rig| {
        let long = rig.long();
        [(0, 0), (9, 0), (9, 9), (long, long - 5)]
            .into_iter()
            .for_each(|(length, each)| check::<u32, f32>(rig, 1, length, each));
        check::<i8, u8>(rig, 500, 128, 77);
        check::<i64, [u8; 3]>(rig, 3, long / 3, long / 4);
        check::<u16, [u64; 32]>(rig, 1, 5000, 3000);
    });
}

/// Most indices are all over one half of the table, whose buckets they overflow. The rest rise, and one is bad.
#[test]
fn a_table_that_is_several_times_the_cache() {
    on_each(5, |rig| {
        let length = rig.device.gpu().map_or(0, |gpu| gpu.card().l2_bytes).max(1 << 23);
        let (count, bad) = (length / 4 + 77, 54_321);
        let mut places = Vec::from_iter(0..length as u32 / 2);
        let mut places = places.partial_shuffle(&mut rig.rng, count / 8 * 7).0.to_vec();
        places.extend((length as u32 / 2..).take(count - places.len()));
        places[bad] = length as u32;
        let (items, indices) = (rig.random::<f32>(length), rig.input(&places));
        let (input, mut output, mut target) =
            (rig.input(&items), rig.output(count), rig.output(length));
        let message = format!("the index at position {bad} is out of bounds, and was skipped");
        let gather = Gather::new(indices.view()).run(rig.device, input.view(), output.view());
        assert_eq!(rig.fault(gather), message);
        let scatter = Scatter::new(indices.view()).run(
            rig.device,
            input.view().slice(..count),
            target.view(),
        );
        assert_eq!(rig.fault(scatter), message);
        let good = || places.iter().map(|&it| it as usize).enumerate().filter(|it| it.0 != bad);
        output
            .assert_marked()
            .assert_has_at(good().map(|(at, place)| (at, items[place])), &"gather");
        target
            .assert_marked()
            .assert_has_at(good().map(|(at, place)| (place, items[at])), &"scatter");
    });
}

/// Each of two rows has `groups` groups of `width` items, and an index for each, of which a third are negative.
fn check_wide<T: Sample>(rig: &mut Rig<'_>, groups: usize, width: usize) {
    let mut indices = Vec::new();
    for _ in 0..2 {
        let mut row = Vec::from_iter(-(groups as i64) / 3..groups as i64 - groups as i64 / 3);
        row.shuffle(&mut rig.rng);
        indices.append(&mut row);
    }
    let flat = |(at, &index): (usize, &i64)| {
        if index < 0 { index } else { index + (at / groups * groups) as i64 }
    };
    let flat: Vec<_> = indices.iter().enumerate().map(flat).collect();
    let length = groups * width;
    let (items, indices) = (rig.random::<T>(2 * length), rig.input(&indices));
    let (input, [mut output, mut target]) =
        (rig.input(&items), [(); 2].map(|()| rig.output(2 * length)));
    let gather = Gather::new(indices.view()).rows(2, length).width(width).skip_negative();
    gather.run(rig.device, input.view(), output.view()).unwrap();
    let scatter = Scatter::new(indices.view()).rows(2, length).width(width).skip_negative();
    scatter.run(rig.device, input.view(), target.view()).unwrap();
    rig.device.synchronize().unwrap();
    output.assert_has_at(connections(&flat, width).map(|(to, from)| (to, items[from])), &width);
    target.assert_has_at(connections(&flat, width).map(|(from, to)| (to, items[from])), &width);
}

#[test]
fn an_index_names_any_width_and_negative_ones_may_be_skipped() {
    on_each(2, |rig| {
        let long = rig.long();
        check_wide::<u8>(rig, long / 8, 2);
        check_wide::<u16>(rig, long / 300, 137);
        check_wide::<f32>(rig, 3, long / 4);
    });
}

#[test]
fn skipping_negative_indices_excuses_no_others() {
    on_each(3, |rig| {
        let (input, mut output) = (rig.input(&[1u8, 2, 3, 4]), rig.output(6));
        let (signed, unsigned) = (rig.input(&[i8::MIN, 2, 1]), rig.input(&[1, u64::MAX, 0]));
        for gather in [Gather::new(signed.view()), Gather::new(unsigned.view())] {
            let call = gather.width(2).skip_negative().run(rig.device, input.view(), output.view());
            assert_eq!(
                rig.fault(call),
                "the index at position 1 is out of bounds, and was skipped"
            );
            output.assert_marked();
        }
        output.assert_has_at([(0, 3), (1, 4), (4, 1), (5, 2)], &"the rest");
    });
}

#[test]
fn a_width_must_fit_both_arrays() {
    on_each(4, |rig| {
        let (indices, input, mut output) =
            (rig.input(&[0u8; 2]), rig.input(&[0u32; 4]), rig.output(6));
        let gather = Gather::new(indices.view());
        for (gather, message) in [
            (gather.width(0), "`width` is 0, but an index must name at least one item"),
            (gather.width(2), "`output` has 6 items, but needs 4: the width for each index"),
            (gather.width(3), "`width` is 3, which does not divide the 4 items of `source`"),
            (
                gather.width(3).rows(2, 2),
                "`width` is 3, which does not divide the 2 items of each row of `source`",
            ),
            (gather.width(1 << 62), "`width` is 4611686018427387904, which overflows"),
        ] {
            assert_eq!(
                gather.run(rig.device, input.view(), output.view()).unwrap_err().to_string(),
                message
            );
        }
        output.assert_has([], &"after errors");
    });
}

#[test]
fn of_repeated_indices_one_item_arrives_whole() {
    on_each(0, |rig| {
        let indices: Vec<u8> = (0..rig.long()).map(|_| rig.rng.random_range(0..3)).collect();
        let items: Vec<_> = (0..indices.len() as u32).map(|at| [at; 5]).collect();
        let (on_device, input, mut target) =
            (rig.input(&indices), rig.input(&items), rig.device.zeros(3).unwrap());
        Scatter::new(on_device.view()).run(rig.device, input.view(), &mut target).unwrap();
        for (index, item) in (0..).zip(target.to_vec().unwrap()) {
            assert_eq!((indices[item[0] as usize], item), (index, [item[0]; 5]));
        }
        let (input, mut wide) = (rig.input(items.as_flattened()), rig.device.zeros(15).unwrap());
        Scatter::new(on_device.view()).width(5).run(rig.device, input.view(), &mut wide).unwrap();
        for (index, row) in (0..).zip(wide.to_vec().unwrap().chunks(5)) {
            assert_eq!((indices[row[0] as usize], row), (index, &[row[0]; 5][..]));
        }
    });
}

#[test]
fn bad_indices_are_skipped_and_the_first_is_reported() {
    on_each(1, |rig| {
        let length = rig.long();
        let (mut indices, items) = (Vec::from_iter(0..length as i32), rig.random::<u64>(length));
        (indices[5000], indices[length - 1]) = (-1, length as i32);
        let (indices, input) = (rig.input(&indices), rig.input(&items));
        let [mut output, mut target] = [(); 2].map(|()| rig.output(length));
        let message = "the index at position 5000 is out of bounds, and was skipped";
        assert_eq!(
            rig.fault(Gather::new(indices.view()).run(rig.device, input.view(), output.view())),
            message
        );
        assert_eq!(
            rig.fault(Scatter::new(indices.view()).run(rig.device, input.view(), target.view())),
            message
        );
        for written in [&output, &target] {
            written.assert_marked().assert_has_at(
                (0..length - 1).filter(|&at| at != 5000).map(|at| (at, items[at])),
                &"the rest",
            );
        }
        let error = Gather::new(indices.view().slice(..3)).run(
            rig.device,
            input.view(),
            output.view().slice(..2),
        );
        assert_eq!(rig.fault(error), "`output` has 2 items, but needs 3: one for each index");
    });
}

#[test]
fn the_last_of_a_repeated_index_can_win() {
    on_each(1, |rig| {
        for (count, targets, width) in [(4, 2, 1), (rig.long(), 1000, 1), (9000, 70, 3)] {
            let indices = Vec::from_iter(rig.random::<u32>(count).iter().map(|it| it % targets));
            let items = rig.random::<u32>(count * width);
            let (on_device, input) = (rig.input(&indices), rig.input(&items));
            let mut target = rig.output::<u32>((targets as usize + 1) * width);
            let scatter = Scatter::new(on_device.view()).width(width).last_wins();
            scatter.run(rig.device, input.view(), target.view()).unwrap();
            let place = |at: usize| indices[at / width] as usize * width + at % width;
            target.assert_has_at(
                items.iter().enumerate().map(|(at, &item)| (place(at), item)),
                &count,
            );
        }
    });
}
