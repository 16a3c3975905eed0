//! Checks and times a kernel of your own, at several sizes and block sizes.
//!
//! ```sh
//! cargo run --release -p warpline-bench --example own_kernel -- --bench
//! ```

use std::process::ExitCode;

use warpline::{
    Buffer,
    gpu::{Grid, Source},
};
use warpline_bench::{
    Axis, Benchmark, Contender, Harness, Result, State,
    generate::{self, Distribution},
};

const KERNEL: &str = r#"
extern "C" __global__ void axpy(float a, const float* x, float* y, unsigned length) {
  for (unsigned k = 0, at = blockIdx.x * blockDim.x * ITEMS + threadIdx.x; k < ITEMS; k++) {
    if (at + k * blockDim.x < length) y[at + k * blockDim.x] += a * x[at + k * blockDim.x];
  }
}"#;
const ITEMS: u32 = 4;

fn axpy(state: &mut State) -> Result<()> {
    let device = state.device();
    let Some(gpu) = device.gpu() else { return state.skip("it needs a GPU") };
    let (length, threads): (u32, u32) = (state.integer("Elements")?, state.integer("Threads")?);
    if length > 1 << 31 || !(1..=1024).contains(&threads) {
        return state.skip("the kernel takes up to 2^31 items, and 1 to 1,024 threads");
    }
    let kernel = gpu.compile(Source::new(KERNEL).define("ITEMS", ITEMS))?.kernel(c"axpy")?;
    let grid = Grid::new(length.div_ceil(threads * ITEMS), threads);
    let (mut x, mut y) = (device.zeros::<f32>(length as usize)?, device.zeros(length as usize)?);
    generate::fill(&mut x, state.seed(), Distribution::uniform(0.0..1.0))?;

    let launch = |y: &mut Buffer<f32>| {
        let (a, x, y) = (2.0f32, x.as_view().as_ptr(), y.as_view_mut().as_mut_ptr());
        let arguments = [(&a).into(), (&x).into(), (&y).into(), (&length).into()];
        // SAFETY: these are the kernel's parameters, and both buffers have that length.
        Ok(unsafe { kernel.launch(grid, &arguments) }?)
    };
    let check = |y: &mut Buffer<f32>| {
        let wrong = x.to_vec()?.iter().zip(y.to_vec()?).position(|(x, y)| y != 2.0 * x);
        wrong.map_or(Ok(()), |at| Err(format!("item {at} is wrong").into()))
    };
    state.work(x.len(), 3 * size_of::<f32>() * x.len());
    state.column("blocks/SM", kernel.blocks_per_processor(grid)?);
    state.race(&mut y, [Contender::ours(launch).checked_by(check)])
}

/// Public so that the tests can run it.
pub fn main() -> ExitCode {
    let axpy = Benchmark::new("axpy", axpy)
        .axis(Axis::integers("Threads", [128, 512]))
        .axis(Axis::powers_of_two("Elements", [10, 16, 20, 24, 26]))
        .quick(["Elements=3000"]);
    Harness::new([axpy]).run()
}
