//! The speed of memory.

use rayon::prelude::*;
use warpline::{View, ViewMut};

use crate::Result;

/// Less than this is not worth a thread's waking.
const BYTES_PER_THREAD: usize = 256 << 10;

/// Copies as fast as the platform does: by the driver on a GPU, and on the CPU by `memcpy` on every
/// thread of the current rayon pool.
pub fn plain_copy(source: View<'_, u8>, target: ViewMut<'_, u8>) -> Result<()> {
    let in_parallel = source.len() >= 2 * BYTES_PER_THREAD && source.len() == target.len();
    match source.as_host_slice().filter(|_| in_parallel) {
        Some(source) => {
            let target = target.into_host_slice().ok_or("the copy's target is not on the CPU")?;
            let piece = source.len().div_ceil(rayon::current_num_threads()).max(BYTES_PER_THREAD);
            let pieces = target.par_chunks_mut(piece).zip(source.par_chunks(piece));
            pieces.for_each(|(target, source)| target.copy_from_slice(source));
        }
        None => source.device().copy(source, target)?,
    }
    Ok(())
}
