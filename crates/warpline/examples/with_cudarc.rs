//! Scans cudarc's slices on each kind of stream that it has, and times that beside our own buffers.
//!
//! ```sh
//! cargo run --release --features cudarc --example with_cudarc
//! ```

use std::{error::Error, sync::Arc, time::Instant};

use cudarc::driver::{CudaContext, CudaStream};
use warpline::{Scan, cudarc::Bridge, op::Sum};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const LENGTH: usize = 1 << 26;
const RUNS: u32 = 100;

/// cudarc fills and reads the slices on `home`, with no wait around our work.
fn check(bridge: &Bridge, home: &Arc<CudaStream>) -> Result {
    let (ones, mut input) = (home.clone_htod(&vec![1u32; LENGTH])?, home.alloc_zeros(LENGTH)?);
    let mut output = home.alloc_zeros::<u32>(LENGTH - 1)?;
    for _ in 0..2 {
        home.memset_zeros(&mut input)?;
        home.memcpy_dtod(&ones, &mut input)?;
        let rest = input.slice(1..);
        bridge.lend(|on| {
            Scan::inclusive(Sum).run(on.device(), on.view(&rest)?, on.view_mut(&mut output)?)
        })?;
        home.memset_zeros(&mut input)?;
        assert!(home.clone_dtoh(&output)?.into_iter().eq(1..LENGTH as u32));
        home.memset_zeros(&mut output)?;
    }
    Ok(())
}

fn time(bridge: &Bridge, stream: &Arc<CudaStream>) -> Result<[f64; 2]> {
    let (device, scan) = (bridge.device(), || Scan::inclusive(Sum));
    let (mut theirs, mut ours) = (stream.alloc_zeros::<u32>(LENGTH)?, device.zeros::<u32>(LENGTH)?);
    let mut best = [f64::MAX; 2];
    for turn in 0..10 {
        let start = Instant::now();
        (0..RUNS).try_for_each(|_| match turn % 2 {
            0 => bridge.lend(|on| scan().run_in_place(device, on.view_mut(&mut theirs)?)),
            _ => scan().run_in_place(device, &mut ours),
        })?;
        device.synchronize()?;
        best[turn % 2] = best[turn % 2].min((start.elapsed() / RUNS).as_secs_f64() * 1e6);
    }
    Ok(best)
}

fn main() -> Result {
    let context = CudaContext::new(0)?;
    let streams = [
        ("default", context.default_stream()),
        ("per-thread", context.per_thread_stream()),
        ("new", context.new_stream()?),
    ];
    for (name, stream) in &streams {
        let bridge = Bridge::new(stream)?;
        streams.iter().try_for_each(|(_, home)| check(&bridge, home))?;
        let [theirs, ours] = time(&bridge, stream)?;
        println!("{name} stream: {theirs:.1} us on a slice of cudarc's, {ours:.1} us on a buffer");
    }
    Ok(())
}
