//! Reads and checks a batch of ranges, in passes that the compiler turns into SIMD.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::primitives::copy::job::{Job, LONGEST, Origin, Placement};

/// So many ranges' numbers, and the lines of short ones, stay in L1.
pub const BATCH: usize = 128;

pub struct Ranges {
    count: usize,
    /// In items, or addresses.
    sources: [u64; BATCH],
    lengths: [u64; BATCH],
    positions: [u64; BATCH],
    /// Of ranges by pointers alone.
    targets: [u64; BATCH],
}

impl Default for Ranges {
    fn default() -> Self {
        Self { count: 0, sources: [0; _], lengths: [0; _], positions: [0; _], targets: [0; _] }
    }
}

impl Ranges {
    #[inline(always)]
    pub fn read(&mut self, job: &Job, indices: Range<usize>) {
        self.count = indices.len();
        let (sources, lengths) = (&mut self.sources[..self.count], &mut self.lengths[..self.count]);
        let positions = &mut self.positions[..self.count];
        match job.origin {
            Origin::Rows(offsets) => {
                job.lengths.read(indices.clone(), sources);
                offsets.look_up(sources, lengths);
            }
            Origin::Starts(starts) | Origin::Pointers(starts) => {
                starts.read(indices.clone(), sources);
                job.lengths.read(indices.clone(), lengths);
            }
            Origin::Values => {
                sources
                    .iter_mut()
                    .zip(indices.clone())
                    .for_each(|(source, at)| *source = at as u64);
                job.lengths.read(indices.clone(), lengths);
            }
        }
        match job.placement {
            Placement::Starts(starts) => starts.read(indices, positions),
            Placement::Pointers(targets) => targets.read(indices, &mut self.targets),
            Placement::Packed(_) => {}
        }
    }

    /// Empties those that leave their buffers, and returns the place of the first.
    #[inline(always)]
    pub fn check(&mut self, job: &Job) -> Option<usize> {
        let (lengths, unplaced) = (&mut self.lengths[..self.count], (&[0; BATCH], LONGEST));
        let source = match job.origin {
            Origin::Starts(_) | Origin::Rows(_) => (&self.sources, job.source_length),
            Origin::Values | Origin::Pointers(_) => unplaced,
        };
        let target = match job.placement {
            Placement::Starts(_) => (&self.positions, job.target_length),
            Placement::Packed(_) | Placement::Pointers(_) => source,
        };
        let bounds = || source.0.iter().zip(target.0);
        let faults =
            |(&from, &to), length| excess(from, length, source.1) | excess(to, length, target.1);
        let all =
            bounds().zip(&*lengths).fold(0, |all, (starts, &length)| all | faults(starts, length));
        if all >= 0 {
            return None;
        }
        let mut bad = ArrayVec::<_, BATCH>::new();
        bad.extend(bounds().zip(&*lengths).map(|(starts, &length)| faults(starts, length) < 0));
        for at in (0..bad.len()).filter(|&at| bad[at]) {
            (lengths[at], self.positions[at]) = (0, 0);
        }
        bad.iter().position(|&is_bad| is_bad)
    }

    #[inline(always)]
    pub fn empty_up_to(&mut self, items: u64) {
        for length in &mut self.lengths[..self.count] {
            *length = if *length > items { *length } else { 0 };
        }
    }

    /// Places them back to back from `start`, and drops those that do not fit. Returns their end.
    #[inline(always)]
    pub fn pack(&mut self, start: u64, capacity: u64) -> u64 {
        let mut end = start;
        for (position, length) in self.positions.iter_mut().zip(&mut self.lengths[..self.count]) {
            (*position, end) = (end, end.saturating_add(*length));
            *length = if end > capacity { 0 } else { *length };
        }
        end
    }

    /// Keeps only the parts whose positions lie in `span`.
    #[inline(always)]
    pub fn clip(&mut self, job: &Job, span: &Range<u64>) {
        let step = match job.origin {
            Origin::Starts(_) | Origin::Rows(_) => 1,
            Origin::Values => 0,
            Origin::Pointers(_) => job.item_bytes as u64,
        };
        // Positions are far below the sign bit. Most of a scattered batch is another thread's.
        let (start, end) = (span.start as i64, span.end.min(i64::MAX as u64) as i64);
        let mut kept = 0;
        for first in (0..self.count).step_by(64) {
            let group =
                self.positions[first..self.count].iter().zip(&self.lengths[first..]).take(64);
            let mut inside = group.enumerate().fold(0u64, |inside, (at, (&position, &length))| {
                let reaches =
                    (position.wrapping_add(length) as i64 > start) & ((position as i64) < end);
                inside | u64::from(reaches & (length > 0)) << at
            });
            while inside != 0 {
                let at = first + inside.trailing_zeros() as usize;
                let (position, start) = (self.positions[at], self.positions[at].max(span.start));
                let skipped = (start - position) * step;
                self.sources[kept] = self.sources[at].wrapping_add(skipped);
                self.targets[kept] = self.targets[at].wrapping_add(skipped);
                self.lengths[kept] = (position + self.lengths[at]).min(span.end) - start;
                self.positions[kept] = start;
                (kept, inside) = (kept + 1, inside & (inside - 1));
            }
        }
        self.count = kept;
    }

    pub fn sources(&self) -> &[u64] {
        &self.sources[..self.count]
    }

    pub fn lengths(&self) -> &[u64] {
        &self.lengths[..self.count]
    }

    pub fn positions(&self) -> &[u64] {
        &self.positions[..self.count]
    }

    pub fn targets(&self) -> &[u64] {
        &self.targets[..self.count]
    }
}

/// Negative if the range does not lie within `limit` items, which are fewer than 2^63.
#[inline(always)]
fn excess(start: u64, length: u64, limit: u64) -> i64 {
    let end = start.wrapping_add(length);
    (start | length | end | limit.wrapping_sub(end)) as i64
}
