//! `Factorize`, against the oracle.

use std::hash::Hash;

use rand::seq::IndexedRandom;
use warpline::{Element, Factorize, Map, operator};
use warpline_oracle::factorize;

use crate::{
    data::Sample,
    rig::{Rig, on_each},
};

/// Draws so many from a pool of keys.
fn check<T: Sample, K: Eq + Hash>(
    rig: &mut Rig<'_>,
    pool: &[T],
    length: usize,
    key_of: fn(T) -> K,
) {
    let keys = Vec::from_iter((0..length).map(|_| *pool.choose(&mut rig.rng).unwrap()));
    let (want, places) = factorize(&keys, key_of);
    let (input, mut distinct) = (rig.input(&keys), rig.output::<T>(pool.len()));
    let (mut ids, mut count) = (rig.output::<u32>(length), rig.output::<u64>(1));
    Factorize::new()
        .run(rig.device, input.view(), distinct.view(), ids.view(), count.view())
        .unwrap();
    let case = (rig.device, pool.len(), length);
    count.assert_has([want.len() as u64], &case);
    distinct.assert_has(want, &case);
    ids.assert_has(places.into_iter().map(|it| it as u32), &case);
}

#[test]
fn keys_are_numbered_as_they_first_appear() {
    on_each(1, |rig| {
        for (values, length) in [(1, 0), (1, 1), (3, 40_000), (1000, 999), (60_000, 70_000)] {
            // They differ only in their top bits, and zero is one of them.
            let pool = Vec::from_iter((0..values).map(|it: u64| it.reverse_bits() as i64));
            check(rig, &pool, length, |key| key);
        }
        check(rig, &Vec::from_iter(0..=u8::MAX), 5000, |key| key);
        let pool = rig.random::<[u8; 3]>(900);
        check(rig, &pool, 5000, |key| key);
    });
}

#[test]
fn the_zeros_are_one_key_and_so_are_the_nans() {
    on_each(1, |rig| {
        let pool =
            [0.0, -0.0, f32::NAN, -f32::NAN, f32::from_bits(0x7f80_0001), f32::INFINITY, 1e-45];
        check(rig, &pool, 300, |key| (!key.is_nan()).then(|| (key + 0.0).to_bits()));
    });
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Columns {
    city: u32,
    height: f32,
    year: u32,
}

#[operator]
fn columns(city: u32, height: f32) -> Columns {
    Columns { city, height, year: 2000 }
}

#[test]
fn lazy_keys_of_several_columns_under_a_limit() {
    on_each(1, |rig| {
        let (device, cities, heights) =
            (rig.device, rig.input(&[1u32, 1, 2, 1, 3]), rig.input(&[0f32, 5.0, 0.0, -0.0, 1.0]));
        let limit = rig.input(&[4u64]);
        let keys = Map::new(columns).of((cities.view().limit(limit.view()), heights.view()));
        let (mut distinct, mut ids, mut count) =
            (device.zeros::<Columns>(5).unwrap(), rig.output::<i8>(5), rig.output::<u64>(1));
        Factorize::new().run(device, &keys, &mut distinct, ids.view(), count.view()).unwrap();
        count.assert_has([3], &"count");
        ids.assert_has([0, 1, 2, 0], &"ids");
        assert_eq!(
            Vec::from_iter(distinct.to_vec().unwrap().iter().map(|it| it.city)),
            [1, 1, 2, 0, 0]
        );
    });
}

#[test]
fn too_many_keys_are_a_fault_and_narrow_ids_are_refused() {
    on_each(1, |rig| {
        let (device, keys) = (rig.device, rig.input(&Vec::from_iter(0..300i64)));
        let (mut distinct, mut ids, mut count) =
            (rig.output::<i64>(300), rig.output::<u8>(300), rig.output::<u64>(1));
        let call =
            Factorize::new().run(device, keys.view(), distinct.view(), ids.view(), count.view());
        assert_eq!(rig.fault(call), "`ids` are `u8`s, but must hold up to 299");
        count.assert_has([], &"refused");

        let mut distinct = rig.output::<i64>(2);
        let call =
            Factorize::new().run(device, keys.view(), distinct.view(), ids.view(), count.view());
        assert!(rig.fault(call).contains("300"));
        count.assert_has([300], &"count");
        distinct.assert_marked().assert_has([0, 1], &"distinct");
    });
}
