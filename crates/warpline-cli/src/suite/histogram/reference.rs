//! The counts by a plain binary search, on the device: the oracle would take minutes a case.

use rayon::prelude::*;
use warpline::{
    View,
    gpu::{Grid, Source},
};
use warpline_bench::Result;

use super::workload::{Sample, Workload};

pub fn counts<T: Sample>(workload: &Workload<T>, samples: View<'_, T>) -> Result<Vec<u64>> {
    let &Workload { channels, counted, bins, row_length, rows, stride, .. } = workload;
    let (edges, device) = (workload.all_edges(), samples.device());
    let Some(gpu) = device.gpu() else {
        let samples = samples.as_host_slice().ok_or("the samples are not on the CPU")?;
        let of_channel = |channel: usize| {
            let mut counts = vec![0; bins + 2];
            for pixel in
                (0..rows).flat_map(|row| samples[row * stride..].chunks(channels).take(row_length))
            {
                counts[edges.partition_point(|&edge| edge <= pixel[channel].widen())] += 1;
            }
            counts[1..=bins].to_vec()
        };
        return Ok((0..counted).into_par_iter().flat_map(of_channel).collect());
    };
    let source = Source::new(include_str!("reference.cuh")).define("SAMPLE", T::NAME);
    let (edges, mut counts) = (device.upload(&edges)?, device.zeros::<u64>(counted * bins)?);
    let (x, edge, count) =
        (samples.as_ptr(), edges.as_view().as_ptr(), counts.as_view_mut().as_mut_ptr());
    let layout = [channels, counted, bins, row_length, rows, stride];
    let arguments = [(&x).into(), (&edge).into(), (&count).into(), (&layout).into()];
    let grid = Grid::new(8 * gpu.card().processors as u32, 256);
    // SAFETY: these are the kernel's parameters, and the workload's region lies within the samples.
    unsafe { gpu.compile(source)?.kernel(c"count")?.launch(grid, &arguments) }?;
    Ok(counts.to_vec()?)
}
