//! Times what a process pays once: opening the best device, and its first scans.
//!
//! Run it twice with `WARPLINE_CACHE_DIR` set to a new folder, to see the kernel cache at work.

use std::time::Instant;

use warpline::{Device, Scan, op::Sum};

fn main() -> warpline::Result<()> {
    let start = Instant::now();
    let device = Device::best();
    println!("opening {device}: {:.1?}", start.elapsed());

    // A short and a long input each have a kernel of their own.
    let mut items = device.zeros::<f32>(1 << 22)?;
    for (length, call) in
        [(1 << 22, "first"), (1 << 22, "second"), (1000, "first"), (1000, "second")]
    {
        device.synchronize()?;
        let start = Instant::now();
        Scan::inclusive(Sum).run_in_place(&device, items.slice_mut(..length))?;
        device.synchronize()?;
        println!("{call} scan of {length} items: {:.1?}", start.elapsed());
    }
    Ok(())
}
