//! Crowds, failures and long lives.

use std::{
    ffi::{c_int, c_void},
    fs,
    path::Path,
    ptr,
    sync::atomic::Ordering,
    thread,
};

use warpline::{Device, Error, Map, Reduce, Scan, gpu::Grid, op::Sum};

use crate::{
    chain::Chain,
    support::{EMULATOR, devices, emulated, gpus, in_processes, is_emulated, real_devices},
};

#[test]
fn sixteen_threads_share_a_device() {
    for device in &devices() {
        let length = if is_emulated(device) { 10_000 } else { 1 << 20 };
        thread::scope(|scope| {
            (1..=16).for_each(|step| {
                _ = scope.spawn(move || Chain::exercise(device, length + 999 * step, step).unwrap())
            })
        });
    }
}

/// It keeps a block of the card until the host raises its flag.
const HOG: &str =
    "extern \"C\" __global__ void hog(const volatile unsigned* flag) { while (!*flag) {} }";

#[test]
fn streams_of_two_processes_cooperate_beside_a_long_kernel() {
    in_processes(2, Path::new("."), |_| {
        for device in gpus() {
            let (gpu, length) =
                (device.gpu().unwrap(), if is_emulated(&device) { 50_000 } else { 1 << 24 });
            let (hog, flag) =
                (gpu.compile(HOG).unwrap().kernel(c"hog").unwrap(), gpu.host_flag().unwrap());
            let mut chains: Vec<_> =
                (0..3).map(|_| Chain::new(&device.fork().unwrap(), length).unwrap()).collect();
            chains.iter_mut().for_each(|chain| chain.run().and(chain.load(3)).unwrap());
            // SAFETY: that is its parameter, which outlives it.
            unsafe { hog.launch(Grid::new(8, 1024), &[(&flag.as_ptr()).into()]) }.unwrap();
            (0..3).for_each(|_| chains.iter_mut().for_each(|chain| chain.run().unwrap()));
            thread::sleep(std::time::Duration::from_millis(50));
            flag.store(1, Ordering::SeqCst);
            chains.iter().for_each(|chain| chain.check(3).unwrap());
        }
    });
}

#[test]
fn memory_may_run_out_at_each_allocation() {
    for card in ["hopper", "cdna"] {
        let device = emulated(card);
        let fails_after = |&allowed: &u64| {
            device.release_scratch();
            EMULATOR.limit_allocations(allowed);
            let result = Chain::exercise(&device, 30_000, 2);
            EMULATOR.limit_allocations(u64::MAX);
            result
                .inspect_err(|error| assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"))
                .is_err()
        };
        assert!((0..).take_while(fails_after).count() >= 9);
        drop(device);
        assert_eq!(EMULATOR.activity().frees, EMULATOR.activity().allocations);
    }
}

const CRASH: &str = "extern \"C\" __global__ void crash() {
#ifdef __HIP__
  __builtin_trap();
#else
  __trap();
#endif
}";

/// A real card's context stays broken, so this takes a process of its own.
#[test]
fn after_a_crash_in_a_users_kernel_every_call_is_an_error() {
    in_processes(1, Path::new("."), |_| {
        for device in gpus() {
            let (mut chain, mut items) =
                (Chain::new(&device, 10_000).unwrap(), device.zeros::<f32>(9).unwrap());
            let (crash, pinned) = (
                device.gpu().unwrap().compile(CRASH).unwrap().kernel(c"crash").unwrap(),
                device.pinned(9).unwrap(),
            );
            chain.run().unwrap();
            // SAFETY: it has no parameters.
            let crashed = unsafe { crash.launch(Grid::new(1, 1), &[]) }.and(device.synchronize());
            let later = [
                chain.run(),
                Map::iota().run(&device, (), &mut items),
                items.to_vec().map(drop),
                device.zeros::<u8>(1).map(drop),
                pinned.download(&items).map(drop),
                // SAFETY: only this thread has the device.
                unsafe { device.capture(&mut chain, Chain::run) }.map(drop),
                device.synchronize(),
            ];
            for result in [crashed].into_iter().chain(later) {
                assert!(matches!(result, Err(Error::Driver { .. })), "{result:?}");
            }
        }
    });
}

/// What this process holds of an NVIDIA card's default pool, by the driver's own count.
fn pooled_bytes(device: &Device) -> Option<u64> {
    const USED_NOW: c_int = 7;
    let ordinal: c_int = device.to_string().strip_prefix("cuda:")?.parse().unwrap();
    let (mut pool, mut bytes) = (ptr::null_mut::<c_void>(), 0u64);
    // SAFETY: the signatures are those of `cuda.h`, and the pointers are to the results.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        let default_pool =
            driver.get::<unsafe extern "C" fn(_, _) -> c_int>("cuDeviceGetDefaultMemPool").unwrap();
        let attribute =
            driver.get::<unsafe extern "C" fn(_, _, _) -> c_int>("cuMemPoolGetAttribute").unwrap();
        assert_eq!(default_pool(&raw mut pool, ordinal), 0);
        assert_eq!(attribute(pool, USED_NOW, &raw mut bytes), 0);
    }
    assert!(bytes > 0, "the test's own buffers are in that pool");
    Some(bytes)
}

#[test]
fn a_million_small_calls_take_no_more_memory() {
    let resident_pages = || {
        fs::read_to_string("/proc/self/statm")
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    in_processes(1, Path::new("."), |_| {
        for device in &real_devices() {
            let (mut items, mut total) =
                (device.upload(&[1u32; 100]).unwrap(), device.zeros::<u32>(1).unwrap());
            let mut calls = |count: usize| {
                for _ in 0..count / 2 {
                    Scan::inclusive(Sum)
                        .run_in_place(device, &mut items)
                        .and(Reduce::new(Sum).run(device, &items, &mut total))
                        .unwrap();
                }
                device
                    .synchronize()
                    .map(|()| (resident_pages(), (device.scratch_bytes(), pooled_bytes(device))))
                    .unwrap()
            };
            // The code that takes a reading is paged in by the first, up to a megabyte at a time.
            calls(0);
            let (before, after) = (calls(20_000), calls(1_000_000));
            assert!(
                after.0 < before.0 + 256 && after.1 == before.1,
                "{device}: {before:?}, then {after:?}"
            );
        }
    });
}
