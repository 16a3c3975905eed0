//! What a run prints and writes.

mod nvbench;
mod table;

use std::io::{self, Write};

pub(crate) use nvbench::NvbenchFile;
pub(crate) use table::Table;
use warpline::Device;

use crate::Benchmark;

/// The hardware, and the choices that bear on its speed.
fn describe(device: &Device) -> String {
    match device.gpu() {
        Some(gpu) => {
            let path = if gpu.uses_bulk_copies() { "bulk copies" } else { "portable path" };
            format!("{}, {}, {path}", gpu.card().name, gpu.compiler())
        }
        None => format!("{} threads", rayon::current_num_threads()),
    }
}

pub(crate) fn heading(device: &Device, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{device}: {}", describe(device))?;
    device.fallback_reasons().iter().try_for_each(|reason| writeln!(out, "  {reason}"))
}

pub(crate) fn list(benchmarks: &[Benchmark], out: &mut dyn Write) -> io::Result<()> {
    for benchmark in benchmarks {
        writeln!(out, "{}", benchmark.name)?;
        for axis in &benchmark.axes {
            let values: Vec<_> = axis.values.iter().map(ToString::to_string).collect();
            writeln!(out, "  {}: {}", axis.label(), values.join(" "))?;
        }
    }
    Ok(())
}
