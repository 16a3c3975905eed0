//! Gather and scatter.

use rand::{Rng, seq::SliceRandom};
use warpline::{Gather, Integer, Scatter};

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
