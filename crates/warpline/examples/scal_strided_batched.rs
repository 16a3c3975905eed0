//! Scales a strided batch and then several copies of it, and checks all of them against the host.
//!
//! It takes the flags of rocBLAS's example of the same name, and exits with 1 if a result is wrong.

use std::process::ExitCode;

use clap::Parser;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{
    Device,
    blas::{self, Layout, MultiBatch, StridedBatch},
};

/// Scales a strided batch of f32 vectors, and several copies of it
#[derive(Parser)]
#[command(rename_all = "snake_case", allow_negative_numbers = true)]
struct Flags {
    /// Items in a vector
    #[arg(short, default_value_t = 127)]
    n: usize,
    /// The step between items
    #[arg(long, default_value_t = 1)]
    incx: isize,
    /// The step between vectors [default: n x |incx|]
    #[arg(long)]
    stride_x: Option<usize>,
    /// Vectors in the batch
    #[arg(long, default_value_t = 10)]
    batch_count: usize,
    /// Copies of the batch
    #[arg(long, default_value_t = 2)]
    multiple_count: usize,
    /// The factor
    #[arg(long, default_value_t = 2.0)]
    alpha: f32,
    /// Name the columns first
    #[arg(long)]
    header: bool,
    /// Print every vector before and after
    #[arg(short, long)]
    verbose: bool,
}

impl Flags {
    fn layout(&self) -> Layout {
        let stride = self.stride_x.unwrap_or(self.n.saturating_mul(self.incx.unsigned_abs()));
        Layout::new(self.n).inc(self.incx).batches(self.batch_count, stride)
    }

    fn show(&self, label: &str, batch: &StridedBatch<f32>) -> warpline::Result<()> {
        for vector in (0..self.batch_count).take_while(|_| self.verbose) {
            println!("{label} {vector}: {:?}", batch.vector_to_vec(vector)?);
        }
        Ok(())
    }
}

/// The gaps count too. A NaN on one side alone is an infinite error.
fn largest_relative_error(got: &[f32], want: &[f32]) -> f32 {
    let wrong =
        got.iter().zip(want).filter(|(got, want)| got != want && !(got.is_nan() && want.is_nan()));
    wrong.map(|(got, want)| ((got - want) / want).abs().min(f32::INFINITY)).fold(0.0, f32::max)
}

/// The largest relative error of the batch, and then of each copy.
fn scale(device: &Device, flags: &Flags) -> warpline::Result<Vec<f32>> {
    let (layout, rng) = (flags.layout(), &mut SmallRng::seed_from_u64(0));
    let mut items = StridedBatch::<f32>::zeros(device, layout)?.to_vec()?;
    items.fill_with(|| rng.random_range(-10.0..10.0));
    let mut batch = StridedBatch::upload(device, layout, &items)?;
    let mut copies = MultiBatch::zeros(device, layout, flags.multiple_count)?;
    copies.broadcast(&batch)?;

    flags.show("before", &batch)?;
    blas::scal(device, flags.alpha, &mut batch, layout)?;
    flags.show("after", &batch)?;
    for vector in 0..flags.batch_count {
        (0..).map_while(|i| layout.position(vector, i)).for_each(|at| items[at] *= flags.alpha);
    }
    let mut errors = vec![largest_relative_error(&batch.to_vec()?, &items)];
    for copy in 0..flags.multiple_count {
        blas::scal(device, flags.alpha, copies.copy_mut(copy)?, layout)?;
    }
    for copy in 0..flags.multiple_count {
        errors.push(largest_relative_error(&copies.copy(copy)?.to_vec()?, &items));
    }
    Ok(errors)
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    let errors = match scale(&Device::best(), &flags) {
        Ok(errors) => errors,
        Err(error) => {
            eprintln!("{error}");
            return 2.into();
        }
    };
    if flags.header {
        println!("data, n, incx, stride_x, batch_count, alpha, result, largest relative error");
    }
    let Flags { n, incx, batch_count, alpha, .. } = flags;
    for (k, &error) in errors.iter().enumerate() {
        let data = if k == 0 { "batch".into() } else { format!("copy {}", k - 1) };
        // One multiplication rounds the same everywhere, so there is no tolerance.
        let (result, stride) =
            (if error == 0.0 { "PASS" } else { "FAIL" }, flags.layout().stride());
        println!("{data}, {n}, {incx}, {stride}, {batch_count}, {alpha}, {result}, {error}");
    }
    u8::from(errors.iter().any(|&error| error != 0.0)).into()
}

#[test]
fn passes_fails_and_refuses() {
    let run = |line: &str| scale(&Device::cpu(), &Flags::parse_from(line.split(' ')));
    assert_eq!(run("scal").unwrap(), [0.0; 3]);
    assert_eq!(
        run("scal -n 9 --incx -3 --stride_x 1 --batch_count 3 --multiple_count 1 --alpha NaN")
            .unwrap(),
        [0.0; 2]
    );
    assert!(run("scal --stride_x 5").unwrap_err().to_string().contains("overlap"));
    assert_eq!(largest_relative_error(&[1.0, 5.0], &[1.0, 4.0]), 0.25);
    assert_eq!(largest_relative_error(&[f32::NAN], &[1.0]), f32::INFINITY);
}
