//! Sort and select past the sizes at which they change to wider counts.

use warpline::{Map, Reduce, RunLengthEncode, Select, Sort, op::Sum, operator};

use crate::support::real_devices;

#[operator]
fn scrambled(index: u64) -> u16 {
    (index * 40_503) as u16
}

#[operator]
fn is_misplaced(key: u16, index: u64, copies: u64) -> u8 {
    (key as u64 != index / copies) as u8
}

#[test]
#[ignore = "takes 20 GiB"]
fn more_than_2_to_the_32_keys() {
    const COPIES: u64 = 65_537;
    for device in &real_devices() {
        let (mut keys, mut count) =
            (device.zeros::<u16>((COPIES << 16) as usize).unwrap(), device.zeros(1).unwrap());
        Map::new(scrambled).indexed().run(device, (), &mut keys).unwrap();
        Sort::ascending().run_in_place(device, &mut keys).unwrap();
        device.release_scratch();
        let mut wrong = device.zeros(keys.len()).unwrap();
        Map::new(is_misplaced.with(COPIES)).indexed().run(device, &keys, &mut wrong).unwrap();
        Reduce::new(Sum).run(device, &wrong, &mut count).unwrap();
        assert_eq!(count.to_vec().unwrap(), [0u64]);

        let (mut items, mut numbers) =
            (device.zeros(1 << 16).unwrap(), device.zeros::<u64>(1 << 16).unwrap());
        Select::unique().run_indices(device, &keys, &mut numbers, &mut count).unwrap();
        assert!(numbers.to_vec().unwrap().into_iter().eq((0..1 << 16).map(|key| key * COPIES)));
        RunLengthEncode::new().run(device, &keys, &mut items, &mut numbers, &mut count).unwrap();
        assert!(numbers.to_vec().unwrap() == vec![COPIES; 1 << 16]);
    }
}
