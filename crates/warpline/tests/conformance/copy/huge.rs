//! Sizes past 32 bits, and more ranges than one launch takes.

use warpline::{BatchCopy, Error};

use super::upload;
use crate::support::real_devices;

#[test]
#[ignore = "takes 8 GiB"]
fn more_than_2_to_the_32_bytes_in_one_range() {
    const LENGTH: u64 = (1 << 32) + 1;
    for device in real_devices() {
        let [mut source, mut target] =
            [0, 3].map(|more| device.zeros::<u8>(LENGTH as usize + more).unwrap());
        let values = device.upload(&[1u8, 2, 3]).unwrap();
        let runs = upload::<u64>(&device, [5, LENGTH - 6, 1]);
        BatchCopy::repeat(&runs).run(&device, &values, &mut source).unwrap();
        let [from, to, length] = [0, 2, LENGTH].map(|number| upload::<u64>(&device, [number]));
        BatchCopy::new(&from, &to, &length).run(&device, &source, &mut target).unwrap();

        let end = target.len() - 2;
        assert_eq!(target.slice(..7).to_vec().unwrap(), [0, 0, 1, 1, 1, 1, 1]);
        assert_eq!(target.slice(end..).to_vec().unwrap(), [3, 0]);
        for start in (7..end).step_by(1 << 28) {
            let part = target.slice(start..end.min(start + (1 << 28))).to_vec().unwrap();
            assert!(part == vec![2; part.len()]);
        }

        // The target has room, but the offsets cannot say so.
        let mut offsets = device.zeros::<u32>(2).unwrap();
        let called =
            BatchCopy::gather(&from, &length, &mut offsets).run(&device, &source, &mut target);
        let error = called.and(device.synchronize()).unwrap_err();
        assert!(
            matches!(error, Error::OutputTooSmall { needed: LENGTH, capacity: 0xffff_ffff, .. }),
            "{error}"
        );
    }
}

#[test]
#[ignore = "takes 1 GiB"]
fn more_than_2_to_the_24_ranges() {
    const COUNT: u64 = (1 << 24) + 1000;
    let length = |k: u64| if k % 1_000_003 == 777_777 || k == COUNT - 2 { 5000 } else { k % 3 };
    let values: Vec<_> = (0..COUNT).map(|k| k as u16).collect();
    let want: Vec<_> =
        (0..COUNT).flat_map(|k| std::iter::repeat_n(k as u16, length(k) as usize)).collect();
    for device in real_devices() {
        let (lengths, mut target) =
            (upload::<u32>(&device, (0..COUNT).map(length)), device.zeros(want.len()).unwrap());
        BatchCopy::repeat(&lengths)
            .run(&device, &device.upload(&values).unwrap(), &mut target)
            .unwrap();
        assert!(target.to_vec().unwrap() == want);
    }
}
