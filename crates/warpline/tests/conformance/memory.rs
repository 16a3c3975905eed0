//! Buffers, views, copies and scratch.

use std::ops::Bound;

use warpline::{Buffer, Device, Error, Scan, View, ViewMut, op::Sum};

use crate::support::{device_names, devices, open};

#[test]
fn devices_and_their_memory_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Device, Buffer<u8>, View<'_, u8>, ViewMut<'_, u8>, Scan<'_, Sum, u8>, Error)>();
    for device in devices() {
        let buffer = device.upload(&[1u8, 2]).unwrap();
        assert_eq!(std::thread::spawn(move || buffer.to_vec()).join().unwrap().unwrap(), [1, 2]);
    }
}

#[test]
fn copies_go_up_across_and_down() {
    for device in devices() {
        let mut buffer = device.zeros::<u16>(6).unwrap();
        device.copy(&[1, 2], buffer.slice_mut(1..=2)).unwrap();
        let (front, back) = buffer.as_view_mut().split_at(3);
        device.copy(&front, back).unwrap();
        let mut host = [9; 5];
        device.copy(buffer.slice(1..), &mut host).unwrap();
        assert_eq!(host, [1, 2, 0, 1, 2], "{device}");

        let error = device.copy(&host, &mut buffer).unwrap_err();
        assert_eq!(error.to_string(), "`target` has 6 items, but needs 5: as many as `source`");
    }
}

#[test]
fn only_the_cpu_lends_slices_and_a_gpus_buffer_needs_its_device() {
    for device in devices() {
        let mut buffer = device.upload(&[4u8, 5]).unwrap();
        let on_cpu = device == Device::cpu();
        assert_eq!(buffer.slice(1..).as_host_slice(), on_cpu.then_some(&[5][..]));
        assert_eq!(buffer.as_view_mut().into_host_slice().is_some(), on_cpu);
        assert_eq!(Device::cpu().copy(&buffer, &mut [0; 2]).is_ok(), on_cpu);
    }
}

#[test]
fn empty_buffers_work() {
    for device in devices() {
        let mut empty = device.upload::<f64>(&[]).unwrap();
        Scan::inclusive(Sum).run_in_place(&device, &mut empty).unwrap();
        assert!(empty.to_vec().unwrap().is_empty());
    }
}

#[test]
fn ranges_out_of_bounds_are_refused() {
    let view = View::from(&[0u8; 4]);
    assert_eq!(view.try_slice(4..).unwrap().len(), 0);
    let message = |range| view.try_slice(range).unwrap_err().to_string();
    let (from, to) = (Bound::Included, Bound::Excluded);
    assert_eq!(message((from(2), to(5))), "the range 2..5 does not lie within 4 items");
    assert_eq!(message((from(3), to(2))), "the range 3..2 does not lie within 4 items");
    assert!(view.try_slice(..=usize::MAX).is_err());
}

#[test]
fn casts_must_fit_in_size_and_alignment() {
    for device in devices() {
        let mut words = device.zeros::<u32>(2).unwrap();
        device.copy(&[1u8, 2], words.as_view_mut().cast().unwrap().slice(4..6)).unwrap();
        assert_eq!(words.to_vec().unwrap(), [0, u32::from_ne_bytes([1, 2, 0, 0])]);

        let bytes = words.as_view().cast::<u8>().unwrap();
        assert!(bytes.slice(1..1).cast::<u32>().unwrap().is_empty());
        for range in [0..3, 1..5] {
            assert!(matches!(bytes.slice(range).cast::<u32>(), Err(Error::BadCast { .. })));
        }
    }
}

#[test]
fn a_buffer_outlives_its_device_and_may_be_dropped_while_in_use() {
    for name in device_names() {
        let device = open(&name);
        let input = device.upload(&vec![1i32; 100_000]).unwrap();
        let mut output = device.zeros::<i32>(input.len()).unwrap();
        Scan::inclusive(Sum).run(&device, &input, &mut output).unwrap();
        drop(input);
        let _reused = device.upload(&vec![-1i32; 100_000]).unwrap();
        drop(device);
        assert!(output.to_vec().unwrap().into_iter().eq(1..=100_000), "{name}");
    }
}

#[test]
fn scratch_is_small_and_can_be_released() {
    for device in devices() {
        for _ in 0..2 {
            assert_eq!(device.scratch_bytes(), 0);
            let mut ones = device.upload(&vec![1i32; 100_000]).unwrap();
            Scan::inclusive(Sum).run_in_place(&device, &mut ones).unwrap();
            assert_eq!(device.scratch_bytes() > 0, device.gpu().is_some());
            assert!(device.scratch_bytes() < 1 << 20);
            device.release_scratch();
            assert!(ones.to_vec().unwrap().into_iter().eq(1..=100_000), "{device}");
        }
    }
}
