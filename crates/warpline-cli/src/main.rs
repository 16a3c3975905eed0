//! The `warpline` program.

mod devices;
mod peer;
mod suite;

use std::{io, process::ExitCode};

use clap::Parser;
use warpline_bench::{Options, Result};

/// Parallel primitives at the speed of memory, with the same bits on every device
#[derive(Parser)]
#[command(name = "warpline", version)]
enum Command {
    /// List the devices, and why a back end is unavailable
    Devices,
    /// Check and time the primitives, beside the limit of memory and the peers
    Bench(Options),
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output has seen enough.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("warpline: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    let out = &mut io::stdout();
    match command {
        Command::Devices => Ok(devices::list(out)?),
        Command::Bench(options) => {
            if options.peer && !options.list {
                peer::folder()?;
            }
            warpline_bench::run(&suite::all(), &options, out)
        }
    }
}
