//! A benchmark harness for GPU kernels and parallel CPU code.
//!
//! A [`Benchmark`] is a function and its [`Axis`]es. The function is called for each combination of
//! their values, sets up its data, and races our code against a limit and any peers. Results are
//! checked before they are timed, and samples are interleaved so that drift hits all alike.
//!
//! ```
//! use warpline::{Buffer, Scan, op::Sum};
//! use warpline_bench::{Axis, Benchmark, Contender, Options, Result, State};
//!
//! fn scan(state: &mut State) -> Result<()> {
//!     let (device, length) = (state.device().clone(), state.integer("Elements")? as usize);
//!     let mut items = device.upload(&vec![1u32; length])?;
//!     state.work(length, 8 * length);
//!     let ours = Contender::ours(|items: &mut Buffer<u32>| {
//!         Ok(Scan::inclusive(Sum).run_in_place(&device, items)?)
//!     });
//!     state.race(&mut items, vec![ours])
//! }
//!
//! let benchmark = Benchmark::new("scan", scan).axis(Axis::powers_of_two("Elements", [10, 16]));
//! let options = Options::default();
//! warpline_bench::run(&[benchmark], &options, &mut std::io::stdout())?;
//! # Ok::<(), warpline_bench::Error>(())
//! ```

mod axis;
mod benchmark;
pub mod generate;
mod limit;
mod options;
mod race;
mod report;
mod runner;
mod statistics;
mod timer;

pub use axis::Axis;
pub use benchmark::{Benchmark, State};
pub use limit::plain_copy;
pub use options::Options;
pub use race::Contender;
pub use runner::run;

/// Any error. One from a benchmark fails its case, and the others still run.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;
