//! Alignments, lengths, item sizes and forms.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{BatchCopy, Buffer, Device, Scan, op::Sum};

use super::{Batch, COPIES, FILLS, Form, Number, upload};
use crate::{
    data::{self, Sample},
    support::{EMULATOR, devices, gpus},
};

/// Where the classes of the GPU and of the CPU meet, and pieces and tiles end.
const THRESHOLDS: [u64; 8] = [8, 32, 128, 256, 1024, 2048, 4096, 8192];

fn at_every_alignment(lengths: &[u64], source_step: usize) -> Batch {
    let mut batch =
        Batch { source_length: 16 + lengths[lengths.len() - 1] as usize, ..Batch::default() };
    for (&length, to) in lengths.iter().flat_map(|length| (0..16).map(move |to| (length, to))) {
        for from in (to % source_step..16).step_by(source_step) {
            let start = (batch.target_length + 1).next_multiple_of(16) + to;
            batch.ranges.push([from as u64, start as u64, length]);
            batch.target_length = start + length as usize;
        }
    }
    batch
}

#[test]
fn every_alignment_of_short_ranges() {
    let batch = at_every_alignment(&Vec::from_iter(0..=176), 1);
    devices().iter().for_each(|device| batch.check::<u8, u32>(device, Form::Ranges));
}

#[test]
fn every_alignment_around_each_threshold() {
    let lengths = THRESHOLDS[3..].iter().flat_map(|&it| [it - 17, it - 1, it, it + 1, it + 17]);
    let batch = at_every_alignment(&lengths.collect::<Vec<_>>(), 3);
    devices().iter().for_each(|device| batch.check::<u8, u32>(device, Form::Ranges));
}

/// A sanitizer sees any byte that is read before or after it.
#[test]
fn a_source_that_is_a_whole_allocation() {
    for device in devices() {
        for length in (1..40).chain([127, 130, 1021, 1030, 2050, 4099, 8200]) {
            let ranges = (0..33).map(|k| {
                [k / 16 % length, k * (length + 2 - length % 2 + 1), length - k / 16 % length]
            });
            let target_length = 33 * (length as usize + 3);
            let batch =
                Batch { ranges: ranges.collect(), source_length: length as usize, target_length };
            batch.check::<u8, u32>(&device, Form::Bytes);
        }
    }
}

fn every_form<T: Sample, N: Number>(forms: &[Form]) {
    let rng = &mut SmallRng::seed_from_u64(size_of::<T>() as u64);
    let near = THRESHOLDS.iter().flat_map(|bytes| {
        (0..3).map(move |k| (bytes / size_of::<T>() as u64 + k).saturating_sub(1))
    });
    let random = (0..300)
        .map(|k| rng.random_range(0..=[3, 100, 20, 2000, 0][k % 5] / size_of::<T>() as u64));
    let batch = Batch::scattered(2, near.chain(random).chain([50_000 / size_of::<T>() as u64]));
    for device in devices() {
        for &form in forms {
            batch.check::<T, N>(&device, form);
            Batch::default().check::<T, N>(&device, form);
        }
    }
}

#[test]
fn copies_of_every_item_size() {
    every_form::<u8, u32>(&COPIES);
    every_form::<u16, u32>(&COPIES);
    every_form::<[u8; 3], u32>(&COPIES);
    every_form::<f32, u32>(&COPIES);
    every_form::<u64, u32>(&COPIES);
    every_form::<[u32; 3], u32>(&COPIES);
}

#[test]
fn copies_with_every_type_of_index() {
    every_form::<u16, u64>(&COPIES);
    every_form::<u16, i32>(&COPIES[..2]);
    every_form::<u16, i64>(&COPIES[..2]);
}

#[test]
fn fills_of_every_item_size() {
    every_form::<u8, u32>(&FILLS);
    every_form::<u16, u64>(&FILLS[..1]);
    every_form::<[u8; 3], u32>(&FILLS);
    every_form::<f32, i32>(&FILLS[1..]);
    every_form::<u64, u32>(&FILLS[..1]);
    every_form::<[u32; 3], u32>(&FILLS[1..]);
    every_form::<[u64; 32], u32>(&FILLS[..1]);
}

/// Enough for full warps, a deep search of the queue, and several threads.
#[test]
fn many_ranges_mostly_empty() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let length = |k: usize| {
        rng.random_range([0..1, 0..1, 0..1, 1..130, 0..1, 1025..1100, 0..1][k % 7].clone())
    };
    let scattered = Batch::scattered(3, (0..20_000).map(length).chain([1 << 20]));
    let mut ascending = scattered.clone();
    ascending.ranges.sort_by_key(|range| range[1]);
    for device in devices() {
        scattered.check::<u8, u32>(&device, Form::Ranges);
        ascending.check::<u8, u32>(&device, Form::Ranges);
        scattered.check::<u8, u32>(&device, Form::Gather);
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(7).build().unwrap();
    for form in COPIES.into_iter().chain(FILLS) {
        pool.install(|| {
            [&scattered, &ascending].map(|it| it.check::<[u8; 3], u64>(&Device::cpu(), form))
        });
    }
}

/// The CPU copies short ranges in its first pass, and the others in its second.
#[test]
fn the_cpu_copies_many_short_ranges_among_long_ones() {
    let lengths = (0..150_000).map(|at: u64| if at % 50_000 < 3000 { at % 1100 } else { at % 130 });
    let mut batch = Batch::scattered(9, lengths);
    batch.ranges.sort_by_key(|range| range[1]);
    batch.ranges[70_000][0] = u64::from(u32::MAX);
    batch.check::<u8, u32>(&Device::cpu(), Form::Ranges);
    batch.check::<[u8; 3], u64>(&Device::cpu(), Form::Ranges);
}

#[test]
fn the_cpu_streams_a_large_target() {
    let batch = Batch::scattered(4, (0..40).map(|k| (1 << 20) + k).chain(2040..2200));
    batch.check::<u8, u32>(&Device::cpu(), Form::Ranges);
}

#[test]
fn overlapping_targets_get_bytes_of_some_range() {
    for device in devices() {
        let source = device.upload(&[[1u8; 5000], [2; 5000]].concat()).unwrap();
        let mut target = device.zeros::<u8>(6000).unwrap();
        let from = upload::<u32>(&device, (0..200).map(|k| k % 2 * 5000));
        let (to, lengths) =
            (upload::<u32>(&device, 0..200), upload::<u32>(&device, (0..200).map(|k| 25 * k + 1)));
        BatchCopy::new(&from, &to, &lengths).run(&device, &source, &mut target).unwrap();
        let bytes = target.to_vec().unwrap();
        let (covered, rest) = bytes.split_at(26 * 199 + 1);
        assert!(
            covered.iter().all(|byte| (1..=2).contains(byte)) && rest.iter().all(|&byte| byte == 0)
        );
    }
}

#[test]
fn rows_are_taken_by_offsets_that_a_scan_has_just_written() {
    let rng = &mut SmallRng::seed_from_u64(5);
    let lengths: Vec<i32> =
        (0..=500).map(|k| rng.random_range(0..if k % 50 == 0 { 3000 } else { 20 })).collect();
    let text = data::random::<u8>(rng, lengths.iter().sum::<i32>() as usize);
    let rows: Vec<u32> = (0..2000).map(|_| rng.random_range(0..500)).collect();
    let row = |&row: &u32| {
        &text[lengths[..row as usize].iter().sum::<i32>() as usize..]
            [..lengths[row as usize] as usize]
    };
    let want = rows.iter().map(row).collect::<Vec<_>>().concat();
    for device in devices() {
        let (source, picks) = (device.upload(&text).unwrap(), device.upload(&rows).unwrap());
        let (mut starts, mut offsets) =
            (device.upload(&lengths).unwrap(), device.zeros::<i64>(2001).unwrap());
        let mut target = device.zeros(want.len()).unwrap();
        Scan::exclusive(Sum, 0).run_in_place(&device, &mut starts).unwrap();
        BatchCopy::take(&starts, &picks, &mut offsets).run(&device, &source, &mut target).unwrap();
        assert!(target.to_vec().unwrap() == want, "{device}");
        let offsets = offsets.to_vec().unwrap();
        assert!(
            offsets
                .windows(2)
                .map(|it| (it[1] - it[0]) as usize)
                .eq(rows.iter().map(|it| row(it).len()))
        );
    }
}

#[test]
fn a_repeated_call_only_launches_and_can_be_replayed() {
    for device in gpus() {
        let (source, target) =
            (device.upload(&[9u8; 3000]).unwrap(), device.zeros::<u8>(3000).unwrap());
        let (starts, lengths) =
            (upload::<u32>(&device, [0; 1000]), upload::<u32>(&device, [0; 1000]));
        let call = |(lengths, target): &mut (Buffer<u32>, Buffer<u8>)| {
            BatchCopy::new(&starts, &starts, &*lengths).run(&device, &source, target)
        };
        let mut state = (lengths, target);
        call(&mut state).unwrap();
        let before = EMULATOR.activity();
        // SAFETY: only this thread has the device.
        let mut graph = unsafe { device.capture(&mut state, call) }.unwrap();
        let costs = [before, EMULATOR.activity()].map(|it| (it.modules, it.allocations, it.waits));
        assert!(costs[0] == costs[1] && device.scratch_bytes() <= 32 * 1000);
        for length in [1500, 2900] {
            device.copy(&[length], state.0.slice_mut(7..8)).unwrap();
            // SAFETY: the buffers and the scratch are as they were.
            unsafe { graph.replay(&mut state) }.unwrap();
            assert_eq!(
                state.1.to_vec().unwrap().partition_point(|&byte| byte == 9),
                length as usize
            );
        }
    }
}
