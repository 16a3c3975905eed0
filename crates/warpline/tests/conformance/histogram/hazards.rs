//! Inputs on which other libraries went wrong, and the promises about repeated calls.

use warpline::{Bins, Device, Histogram, histogram::Sample};

use crate::support::{EMULATOR, devices, emulated};

#[track_caller]
fn gives<T: Sample>(histogram: Histogram, samples: &[T], want: &[u32]) {
    for device in devices() {
        for repeats in [1, 5000] {
            let samples = device.upload(&samples.repeat(repeats)).unwrap();
            let mut counts = device.zeros::<u32>(want.len()).unwrap();
            histogram.run(&device, &samples, &mut counts).unwrap();
            let want: Vec<_> = want.iter().map(|count| count * repeats as u32).collect();
            assert_eq!(counts.to_vec().unwrap(), want, "{device}");
        }
    }
}

fn even(low: i32, high: i32, count: usize) -> Histogram {
    Histogram::new(Bins::even(low, high, count).unwrap())
}

#[test]
fn a_bins_width_is_not_truncated() {
    gives(even(0, 12, 7), &[2, 6, 7, 2, 3, 0, 2, 2, 6, 999], &[1, 5, 0, 2, 1, 0, 0]);
}

#[test]
fn a_range_wider_than_its_type_does_not_overflow() {
    let want: Vec<_> = (0..100).map(|bin| [0, 49, 50, 75, 99].contains(&bin).into()).collect();
    gives::<i16>(even(-32768, 32767, 100), &[-32768, -1, 0, 16384, 32766, 32767], &want);
}

#[test]
fn negative_bytes_count() {
    gives::<i8>(even(-60, 64, 4), &[-60, -1, 10, 63], &[1, 1, 1, 1]);
}

#[test]
fn a_float_does_not_round_past_the_last_bin() {
    gives::<f32>(even(0, 7, 2), &[6.999_999_5], &[0, 1]);
}

#[test]
fn the_last_bin_can_be_closed() {
    let histogram = Histogram::new(Bins::from_edges(&[0, 2, 4]).unwrap());
    gives(histogram.clone(), &[0, 1, 2, 3, 4], &[2, 2]);
    gives(histogram.close_last_bin(), &[0, 1, 2, 3, 4], &[2, 3]);
}

#[test]
fn edges_are_copied_from_a_device() {
    for device in devices() {
        let bins = Bins::from_edges(&device.upload(&[0.0f32, 0.5, 10.0]).unwrap()).unwrap();
        let mut counts = [0u32; 2];
        Histogram::new(bins).run(&Device::cpu(), &[0u8, 1, 9, 10], &mut counts).unwrap();
        assert_eq!(counts, [1, 2]);
    }
}

#[test]
fn a_repeated_call_only_launches() {
    let device = emulated("hopper");
    let (samples, mut counts) = (device.zeros::<f32>(99).unwrap(), device.zeros::<u32>(3).unwrap());
    let uneven = Bins::from_edges(&[0.0, 0.1, 0.2, 9.0]).unwrap();
    // Round bins need no table, so even new ones cost the GPU nothing.
    for histogram in [&|| Histogram::new(&uneven), &|| even(0, 6, 3)] as [&dyn Fn() -> _; 2] {
        histogram().run(&device, &samples, &mut counts).unwrap();
        let before = EMULATOR.activity();
        histogram().run(&device, &samples, &mut counts).unwrap();
        let after = EMULATOR.activity();
        assert_eq!(after.launches, before.launches + 2);
        let costs = [before, after].map(|it| (it.modules, it.allocations, it.waits));
        assert_eq!((costs[0], device.scratch_bytes()), (costs[1], 0));
    }
}
