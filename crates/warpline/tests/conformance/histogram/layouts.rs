//! Channels, alignments, regions, lengths, and where the counts go.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{Bins, Device, Histogram};

use super::{Case, STRATEGIES, Twins, Value, devices_for, even, listed, under_strategy};
use crate::{
    data,
    support::{devices, real_devices},
};

/// One of each method, and one that nothing falls in.
fn four_channels() -> [Twins; 4] {
    [
        even(-128, 128, 16),
        listed([-9, -8, 0, 1, 2, 100]),
        even(1e30, 1e31, 2),
        listed([-20, -9, -1, 11, 20]),
    ]
}

fn small_numbers<T: Value>(length: usize) -> Vec<T> {
    let rng = &mut SmallRng::seed_from_u64(length as u64);
    let number = |_| rng.random_range(0..40);
    (0..length).map(number).map(|n| T::around((Some(n), n as f64))[0]).collect()
}

fn every_alignment<T: Value>(channels: usize, counted: usize) {
    let (bins, devices) = (&four_channels()[..counted], devices_for(channels));
    for offset in 0..=16 / size_of::<T>() {
        // One row, rows that are all aligned alike, and rows that are not.
        for region @ [length, rows, stride] in
            [[offset, 1, 0], [150 + offset, 1, 0], [37, 5, 160], [35 - offset, 9, 140 + offset]]
        {
            let samples = small_numbers::<T>((rows - 1) * stride + length * channels);
            let case = Case { offset, ..Case::new(bins, channels, region, false, &samples) };
            devices.iter().for_each(|device| case.check(device));
        }
    }
}

#[test]
fn every_alignment_of_bytes() {
    [(1, 1), (2, 1), (3, 3), (4, 2)]
        .into_iter()
        .for_each(|(all, counted)| every_alignment::<u8>(all, counted));
}

#[test]
fn every_alignment_of_wider_samples() {
    every_alignment::<i16>(3, 2);
    every_alignment::<f32>(2, 2);
    every_alignment::<i64>(4, 4);
}

#[test]
fn every_pixel_size_of_bytes_on_the_cpu() {
    for (channels, counted) in (1..=4).flat_map(|all| (1..=all).map(move |counted| (all, counted)))
    {
        let (samples, bins) = (small_numbers::<i8>(60 * 211), &vec![even(0, 40, 13); counted]);
        Case::new(bins, channels, [50, 60, 211], false, &samples).check(&Device::cpu());
    }
}

/// Several turns on an emulated card, and several threads on the CPU.
#[test]
fn long_inputs_under_each_strategy() {
    let samples = small_numbers::<i32>(3 * 100_003);
    let bins = [even(0, 40, 40), listed([0, 3, 4, 5, 30]), even(0, 40, 40)];
    let flat = Case::new(&bins, 3, [100_003, 1, 0], false, &samples);
    let rows = Case::new(&bins, 3, [301, 290, 1031], false, &samples);
    let others =
        (0..).zip(STRATEGIES).flat_map(|(turn, it)| under_strategy(&devices_for(turn), it));
    for device in devices().into_iter().chain(others) {
        flat.check_in::<u64>(&device);
        rows.check(&device);
    }
}

/// The hot bins change as it goes, and there is time for a cache to fill and be renewed.
#[test]
fn a_cache_counts_hot_and_cold_bins() {
    const BINS: u32 = 300_000;
    let rng = &mut SmallRng::seed_from_u64(5);
    let sample =
        |at: u32| if at.is_multiple_of(3) { rng.random_range(0..BINS) } else { at / 50_000 };
    let (samples, mut want): (Vec<_>, _) =
        ((0..5_000_000).map(sample).collect(), vec![0; BINS as usize]);
    samples.iter().for_each(|&sample| want[sample as usize] += 1);
    let histogram = Histogram::new(Bins::even(0, BINS, BINS as usize).unwrap());
    let case = Case { histogram, samples: &samples, offset: 0, want };
    for device in devices() {
        case.check(&device);
        case.check_in::<i64>(&device);
    }
}

/// A GPU queues samples that are spread over many bins. Its queues then overflow, or its lists, or neither is needed.
fn check_buckets<T: Value + From<u32>>() {
    const BINS: [usize; 2] = [700_001, 90_000];
    const PIXELS: usize = 4_500_003;
    let rng = &mut SmallRng::seed_from_u64(6);
    let sample = |at: usize| {
        let bins = BINS[at % 2] as u32;
        match 8 * at / (2 * PIXELS) {
            5 => at as u32 / 2 % bins,
            6 => 7,
            2..5 => rng.random_range(0..bins / 2),
            _ => rng.random_range(0..bins + 5000),
        }
    };
    let (samples, mut want) =
        (Vec::from_iter((0..2 * PIXELS).map(sample)), BINS.map(|it| vec![0; it]));
    for (at, &sample) in samples.iter().enumerate() {
        want[at % 2].get_mut(sample as usize).into_iter().for_each(|count| *count += 1);
    }
    let bins = BINS.map(|it| Bins::even(0, it as u32, it).unwrap());
    let case = Case {
        histogram: Histogram::per_channel(&bins),
        samples: &Vec::from_iter(samples.into_iter().map(T::from)),
        offset: 1,
        want: want.concat(),
    };
    devices().iter().for_each(|device| case.check(device));
}

#[test]
fn many_samples_of_many_bins_wait_in_buckets() {
    check_buckets::<u32>();
}

#[test]
fn wide_samples_take_several_steps_to_fill_the_queues() {
    check_buckets::<u64>();
}

#[test]
fn counts_accumulate_and_wrap_in_buffers_of_their_own() {
    for device in devices() {
        let pixels = device.upload(&[1u8, 9, 1, 200, 5, 9]).unwrap();
        let bins = [Bins::even(0, 8, 2), Bins::from_edges(&[0, 9, 10, 256])].map(Result::unwrap);
        let histogram = Histogram::per_channel(bins);
        let mut counts = [&[i32::MAX, 7][..], &[1, -1, 1]].map(|it| device.upload(it).unwrap());
        let read = |counts: &[warpline::Buffer<i32>]| [0, 1].map(|at| counts[at].to_vec().unwrap());

        histogram.clone().accumulate().run_per_channel(&device, &pixels, &mut counts).unwrap();
        assert_eq!(read(&counts), [vec![i32::MIN + 1, 8], vec![1, 1, 2]]);
        histogram.run_per_channel(&device, &pixels, &mut counts).unwrap();
        assert_eq!(read(&counts), [vec![2, 1], vec![0, 2, 1]]);
    }
}

#[test]
fn nothing_to_count_clears_the_counts() {
    for device in devices() {
        let (bins, samples) =
            (&[even(0, 9, 3)], data::random::<u8>(&mut SmallRng::seed_from_u64(6), 9));
        Case::flat(&bins[0], false, &samples[..0]).check(&device);
        for region in [[0, 3, 100], [3, 0, 100]] {
            Case::new(bins, 1, region, false, &samples).check(&device);
        }
    }
}

#[test]
#[ignore = "takes 12 GiB"]
fn huge_counts_pass_2_to_the_32() {
    for device in real_devices() {
        let mut samples = device.zeros::<u8>((1 << 32) + 5).unwrap();
        device.copy(&[200; 2], samples.slice_mut((1 << 32) + 3..)).unwrap();
        let histogram = Histogram::new(Bins::even(0, 256, 2).unwrap());
        let mut counts = device.zeros::<u64>(2).unwrap();
        histogram.run(&device, &samples, &mut counts).unwrap();
        assert_eq!(counts.to_vec().unwrap(), [(1 << 32) + 3, 2]);
        // Wider samples are counted by their bins, and not by their values.
        let mut samples = device.zeros::<u16>((1 << 32) + 5).unwrap();
        device.copy(&[200; 2], samples.slice_mut((1 << 32) + 3..)).unwrap();
        for count in [2, 1 << 20] {
            let mut counts = device.zeros::<u64>(count).unwrap();
            Histogram::new(Bins::even(0, 256, count).unwrap())
                .run(&device, &samples, &mut counts)
                .unwrap();
            let counts = counts.to_vec().unwrap();
            assert_eq!([counts[0], counts[200 * count / 256]], [(1 << 32) + 3, 2]);
        }
    }
}
