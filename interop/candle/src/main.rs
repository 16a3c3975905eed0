//! Runs `cumsum` and argsort of candle's tensors through warpline, checks them on the host, and times them
//! beside candle's own at a size that those can run.
//!
//! ```sh
//! cargo run --release -p warpline-candle-example --features cuda
//! ```

mod ops;

use std::time::{Duration, Instant};

use candle_core::{Device, Result, Tensor};
use ops::Warpline;

/// Small whole numbers, whose sums are exact in any order.
fn numbers(device: &Device, rows: usize, length: usize) -> Result<Tensor> {
    let number = |at: usize| ((at as u32).wrapping_mul(0x9e37_79b9) >> 25) as f32 - 64.0;
    Tensor::from_iter((0..rows * length).map(number), device)?.reshape((rows, length))
}

fn check(warpline: &Warpline, x: &Tensor) -> Result<()> {
    let (sums, orders) =
        (warpline.cumsum(x)?.to_vec2::<f32>()?, warpline.argsort(x)?.to_vec2::<u32>()?);
    for ((row, sums), order) in x.to_vec2::<f32>()?.into_iter().zip(sums).zip(orders) {
        let mut want: Vec<_> = (0..row.len() as u32).collect();
        want.sort_by(|&a, &b| row[a as usize].total_cmp(&row[b as usize]));
        assert!(order == want, "the orders differ");
        assert!(
            row.iter()
                .scan(0.0, |sum, item| Some(*sum + item).inspect(|next| *sum = *next))
                .eq(sums),
            "the sums differ"
        );
    }
    Ok(())
}

fn time(x: &Tensor, op: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Duration> {
    const RUNS: u32 = 20;
    op(x).and_then(|_| x.device().synchronize())?;
    let start = Instant::now();
    (0..RUNS).try_for_each(|_| op(x).map(drop))?;
    x.device().synchronize().map(|()| start.elapsed() / RUNS)
}

fn main() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let (warpline, logits) = (Warpline::new(&device)?, numbers(&device, 64, 128_000)?);
    check(&warpline, &logits)?;
    let (cumsum, argsort) = (|x: &Tensor| warpline.cumsum(x), |x: &Tensor| warpline.argsort(x));
    println!(
        "(64, 128000): cumsum {:.1?}, argsort {:.1?}",
        time(&logits, cumsum)?,
        time(&logits, argsort)?
    );
    // candle's cumsum multiplies by a square matrix of the row's length, and its sort keeps a row in shared memory.
    let small = numbers(&device, 64, 8192)?;
    println!(
        "(64, 8192): cumsum {:.1?}, candle's {:.1?}",
        time(&small, cumsum)?,
        time(&small, |x| x.cumsum(1))?
    );
    println!(
        "(64, 8192): argsort {:.1?}, candle's {:.1?}",
        time(&small, argsort)?,
        time(&small, |x| x.arg_sort_last_dim(true))?
    );
    Ok(())
}

#[test]
fn whole_sliced_and_transposed_tensors() -> Result<()> {
    let (warpline, x) = (Warpline::new(&Device::Cpu)?, numbers(&Device::Cpu, 5, 3001)?);
    [x.narrow(0, 2, 2)?, x.t()?, x].iter().try_for_each(|x| check(&warpline, x))
}
