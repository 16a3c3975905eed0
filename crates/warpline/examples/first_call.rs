//! Times what a process pays once: opening the best device, and compiling each kind of scan.
//!
//! Run it twice with `WARPLINE_CACHE_DIR` set to a new folder, to see the kernel cache at work.

use std::time::Instant;

use warpline::{Complex, Device, Result, Scan, op::Sum};

fn time_twice(device: &Device, what: &str, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    let mut time = || -> Result<_> {
        device.synchronize()?;
        let start = Instant::now();
        call()?;
        device.synchronize().map(|()| start.elapsed())
    };
    println!("{what}: {:.1?}, and then {:.1?}", time()?, time()?);
    Ok(())
}

fn main() -> Result<()> {
    let start = Instant::now();
    let device = &Device::best();
    println!("opening {device}: {:.1?}", start.elapsed());

    let length = 1 << 22;
    let (mut reals, mut pairs) =
        (device.zeros::<f32>(length)?, device.zeros::<Complex<f64>>(length)?);
    let keys = device.zeros::<i32>(length)?;
    time_twice(device, "long f32", || Scan::inclusive(Sum).run_in_place(device, &mut reals))?;
    time_twice(device, "short f32", || {
        Scan::inclusive(Sum).run_in_place(device, reals.slice_mut(..1000))
    })?;
    time_twice(device, "long Complex<f64> by key", || {
        Scan::inclusive(Sum).by_key(&keys).run_in_place(device, &mut pairs)
    })
}
