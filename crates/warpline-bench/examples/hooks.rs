//! Hooks around a run, and a flag that the harness never sees.
//!
//! One hook takes `--my-custom-arg` out of the arguments and sets a variable on the GPU. The kernel
//! sees that and sets another, which a last hook reads back. Without the flag, the run fails.
//!
//! ```sh
//! cargo run -p warpline-bench --example hooks -- --bench --my-custom-arg --blocks 4
//! ```

use std::{ffi::OsString, process::ExitCode};

use warpline::gpu::{Grid, Module};
use warpline_bench::{Benchmark, Context, Harness, Result, State, clap};

const KERNEL: &str = r#"
__device__ unsigned asked, answered;
extern "C" __global__ void answer() {
  if (asked && blockIdx.x == 0) answered = 1;
}"#;

#[derive(clap::Args)]
struct Flags {
    /// How many blocks to launch
    #[arg(long, default_value_t = 1)]
    blocks: u32,
}

fn take_flag(context: &mut Context, arguments: &mut Vec<OsString>) -> Result<()> {
    if arguments.extract_if(.., |argument| argument == "--my-custom-arg").count() > 0 {
        module(context)?.variable(c"asked")?.set(1u32)?;
    }
    Ok(())
}

/// Compiled on first use, so that `--help` and `--list` need no GPU.
fn module(context: &mut Context) -> Result<&Module> {
    if context.kept::<Module>().is_err() {
        let device = context.best_device();
        context.keep(device.gpu().ok_or("this example needs a GPU")?.compile(KERNEL)?);
    }
    context.kept()
}

fn answer(state: &mut State) -> Result<()> {
    let context = state.context();
    let kernel = context.kept::<Module>()?.kernel(c"answer")?;
    let grid = Grid::new(context.flags::<Flags>()?.blocks, 1);
    // SAFETY: the kernel has no parameter, and touches only its module's variables.
    state.time(|| Ok(unsafe { kernel.launch(grid, &[]) }?))
}

fn check_answer(context: &mut Context) -> Result<()> {
    match module(context)?.variable::<u32>(c"answered")?.get()? {
        0 => Err("the kernel was not asked: pass --my-custom-arg".into()),
        _ => Ok(()),
    }
}

/// Public so that the tests can run it.
pub fn main() -> ExitCode {
    Harness::new([Benchmark::new("answer", answer)])
        .flags::<Flags>()
        .edit_arguments(take_flag)
        .after_parse(|context| module(context).map(drop))
        .before_finish(check_answer)
        .run()
}
