//! Every refusal names its cause, and leaves the counts as they were.

use warpline::{Bins, Device, Histogram, Result};

use crate::support::{EMULATOR, devices, emulated};

#[track_caller]
fn refused<T>(result: Result<T>, message: &str) {
    let error = result.err().map(|error| error.to_string());
    assert!(error.as_ref().is_some_and(|error| error.contains(message)), "{error:?}");
}

#[test]
fn bad_bins() {
    refused(Bins::even(0, 1, 0), "`count` is 0, but must be 1 to");
    refused(Bins::even(0, 1, usize::MAX), "but must be 1 to 2^27 - 1");
    refused(Bins::even(3, 3.0, 1), "`low` is 3, but must be below `high`, 3.0");
    refused(Bins::even((1i64 << 53) + 1, 2f64.powi(53), 1), "must be below");
    refused(Bins::even(0, f32::NAN, 1), "`high` is NaN, but must be finite");
    refused(Bins::even(f64::NEG_INFINITY, 0, 1), "`low` is -inf");
    refused(Bins::from_edges(&[1u8]), "`edges` has 1 items, but needs 2 to");
    refused(Bins::from_edges(&[0.0, 1.0, f64::NAN]), "`edges` has NaN at index 2");
    refused(
        Bins::from_edges(&[0, u64::MAX, u64::MAX - 1]),
        "18446744073709551614 at index 2 after",
    );
}

#[test]
fn bad_calls() {
    let bins = &Bins::even(0, 8, 4).unwrap();
    let (one, many) = (|| Histogram::new(bins), |count| Histogram::per_channel(vec![bins; count]));
    for device in devices() {
        let (samples, mut counts) =
            (device.zeros::<u8>(10).unwrap(), device.upload(&[7u32; 4]).unwrap());
        for (histogram, message) in [
            (many(0), "`bins` has 0 channels"),
            (many(5), "`bins` has 5 channels"),
            (many(2), "`counts` has 4 items, but needs 8"),
            (many(2).channels(1), "`channels` is 1, but must be from the 2 with bins"),
            (one().channels(5), "`channels` is 5"),
            (one().channels(3), "`samples` has 10 items, which are not whole pixels of 3"),
            (one().channels(2).region(2, 2, 3), "`row_stride` is 3 samples, but a row has 4"),
            (one().region(3, 3, 4), "`samples` has 10 items, but the region reaches to 11"),
            (one().region(usize::MAX, usize::MAX, usize::MAX), "the region reaches to"),
        ] {
            refused(histogram.run(&device, &samples, &mut counts), message);
        }
        refused(
            many(2).run_per_channel(&device, &samples, [&mut counts]),
            "has 1 items, but needs 2",
        );
        let mut short = device.zeros(3).unwrap();
        refused(
            many(2).run_per_channel(&device, &samples, [&mut counts, &mut short]),
            "has 3 items",
        );
        assert_eq!(counts.to_vec().unwrap(), [7; 4]);
    }
}

#[test]
fn counters_that_could_overflow() {
    // The pages are never touched.
    let (samples, mut counts) = (vec![0u8; 1 << 31], [7i32]);
    let histogram = Histogram::new(Bins::even(0, 1, 1).unwrap());
    let message = "`counts` holds up to 2147483647, but there are 2147483648 pixels";
    refused(histogram.run(&Device::cpu(), &samples, &mut counts), message);
    assert_eq!(counts, [7]);
}

#[test]
fn another_devices_memory_or_none_to_spare() {
    let (device, histogram) =
        (emulated("hopper"), Histogram::new(Bins::from_edges(&[0, 1, 2, 9]).unwrap()));
    let (samples, mut counts) =
        (device.zeros::<i32>(5).unwrap(), device.upload(&[7u32; 3]).unwrap());
    refused(histogram.run(&device, &[1], &mut counts), "`samples` is on cpu");
    refused(histogram.run(&device, &samples, &mut [0u32; 3]), "`counts` is on cpu");
    EMULATOR.limit_allocations(0);
    refused(histogram.run(&device, &samples, &mut counts), "out of memory");
    EMULATOR.limit_allocations(u64::MAX);
    assert_eq!(counts.to_vec().unwrap(), [7; 3]);
}
