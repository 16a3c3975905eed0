//! Tunes a kernel of your own, and then times it with the values that won.
//!
//! ```sh
//! cargo run --release -p warpline-bench --example tuned_kernel -- --tune
//! cargo run --release -p warpline-bench --example tuned_kernel -- --bench
//! ```

use std::process::ExitCode;

use warpline::{
    Buffer,
    gpu::{Gpu, Grid, Kernel, Source},
};
use warpline_bench::{
    Axis, Benchmark, Contender, Harness, Result, State,
    generate::{self, Distribution},
};

// Down to `launch`, this is what a program that only uses the kernel has. It needs no harness.

const KERNEL: &str = r#"
extern "C" __global__ void square(float* x, unsigned length) {
  for (unsigned k = 0, at = blockIdx.x * blockDim.x * ITEMS + threadIdx.x; k < ITEMS; k++) {
    if (at + k * blockDim.x < length) x[at + k * blockDim.x] *= x[at + k * blockDim.x];
  }
}"#;

warpline::knobs! {
    struct Knobs for "square" {
        threads: u32 = [32, 64, 128, 256, 512, 1024],
        items: u32 = [1, 2, 4, 8],
    } where |it| it.threads * it.items <= 4096
}

struct Square {
    kernel: Kernel,
    knobs: Knobs,
}

impl Square {
    fn compile(gpu: &Gpu) -> warpline::Result<Self> {
        let knobs = gpu.tuned("f32", Knobs { threads: 32, items: 1 });
        let module = gpu.compile(Source::new(KERNEL).define("ITEMS", knobs.items))?;
        Ok(Self { kernel: module.kernel(c"square")?, knobs })
    }

    fn launch(&self, x: &mut Buffer<f32>) -> Result<()> {
        let (start, length) = (x.as_view_mut().as_mut_ptr(), i32::try_from(x.len())? as u32);
        let Knobs { threads, items } = self.knobs;
        let grid = Grid::new(length.div_ceil(threads * items), threads);
        // SAFETY: these are the kernel's parameters, and the buffer has that length.
        Ok(unsafe { self.kernel.launch(grid, &[(&start).into(), (&length).into()]) }?)
    }
}

fn square(state: &mut State) -> Result<()> {
    let Some(gpu) = state.device().gpu() else { return state.skip("it needs a GPU") };
    let mut x = state.device().zeros::<f32>(state.integer("Elements")?)?;
    generate::fill(&mut x, state.seed(), Distribution::uniform(0.0..1.0))?;
    state.work(x.len(), 2 * size_of::<f32>() * x.len());

    let ours = Contender::ours(|(square, x): &mut (Square, Buffer<f32>)| square.launch(x))
        .compiled_by(|(square, _)| Ok(Square::compile(gpu).map(|new| *square = new)?))
        .writes(|(_, x)| x.as_view_mut());
    state.race(&mut (Square::compile(gpu)?, x), [ours])
}

/// Public so that the tests can run it.
pub fn main() -> ExitCode {
    let sizes = Axis::powers_of_two("Elements{io}", [16, 22, 26]);
    Harness::new([Benchmark::new("square", square).axis(sizes).quick(["Elements=3000"])]).run()
}
