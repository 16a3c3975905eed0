//! How many items a call works on, which a limit may leave to the device.

use std::ptr;

use super::{Call, Integers, Limit, Lines, limit::Count};
use crate::{
    Error, Result,
    gpu::{Grid, Program, device_struct},
    types::Kind,
};

device_struct! {
    /// A number of items that earlier work on a GPU may still be computing.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Length {
        /// On the CPU, this is the length itself.
        pub most: usize,
        /// It is null if there are just `most`.
        count: *const u64,
    }

    #[derive(Clone, Copy)]
    struct Bounds {
        count: Integers,
        fewest: u64,
        most: usize,
        scale: usize,
        /// Takes the count times the scale, unless the count is that `u64` already.
        length: *mut u64,
    }
}

impl Length {
    /// Up to `most`, as the `u64` at that address of a GPU will say, if it is not null.
    pub fn on_device(most: usize, count: *const u64) -> Self {
        Self { most, count }
    }

    pub fn is_limited(self) -> bool {
        !self.count.is_null()
    }
}

impl From<usize> for Length {
    #[inline]
    fn from(most: usize) -> Self {
        Self { most, count: ptr::null() }
    }
}

const CHECK: Program<Bounds, 1> = Program::new("access/length.cuh", [c"check_limit"]);

impl Call<'_> {
    /// The length that a limit leaves of `most` items or rows. Up to there, it checks the indices
    /// that the lazy inputs gather by. Either may enqueue work, so check all else first.
    #[inline]
    pub fn length(&self, limit: Limit<'_>, most: usize) -> Result<Length> {
        self.length_for_total(limit, most, false)
    }

    /// How many `lines` a limit leaves if they were given as rows, and otherwise how long it leaves the one.
    #[inline]
    pub fn rows_and_length(
        &self,
        limit: Limit<'_>,
        lines: Lines,
        are_rows: bool,
    ) -> Result<(Length, Length)> {
        Ok(match are_rows {
            true => (self.length(limit, lines.count())?, lines.length.into()),
            false => (1.into(), self.length(limit, lines.length)?),
        })
    }

    /// As `length`, where a count of zero is a fault if the call `needs_items`.
    #[inline]
    pub fn length_for_total(
        &self,
        limit: Limit<'_>,
        most: usize,
        needs_items: bool,
    ) -> Result<Length> {
        let length = self.resolve(limit, most, needs_items)?;
        self.check_gathers(length, most).map(|()| length)
    }

    /// The same for an array beside those that the call goes through.
    #[inline]
    pub fn resolve(&self, limit: Limit<'_>, most: usize, needs_items: bool) -> Result<Length> {
        limit.0.map_or(Ok(most.into()), |count| self.check_limit(count, most, needs_items.into()))
    }

    fn check_limit(&self, count: Count<'_>, items: usize, fewest: u64) -> Result<Length> {
        let (scale, count) = (count.scale.unwrap_or(1), count.array());
        self.check_device(&count)?;
        count.check_count(1, "it is a single count")?;
        let Some(most) = items.checked_div(scale) else { return Ok(items.into()) };
        let Some(gpu) = self.gpu() else {
            return match count.get(0) {
                count if count > most => {
                    Err(Error::CountPastEnd { count: count as u64, length: most })
                }
                count if (count as u64) < fewest => Err(Error::EmptyTotal),
                count => Ok((count * scale).into()),
            };
        };
        let is_ready = scale == 1 && count.kind == Kind::U64;
        let length = if is_ready { ptr::null_mut() } else { self.length_in_scratch(gpu)? };
        let bounds = Bounds { count: count.for_kernel(), fewest, most, scale, length };
        let reporter = self.reporter(gpu)?;
        let check = CHECK.load(gpu, reporter.outputs())?;
        // SAFETY: the count is one item on this device, and is borrowed.
        unsafe { check[0].launch(Grid::new(1, 1), &bounds, &[(&reporter).into()]) }?;
        Ok(Length { most: items, count: if is_ready { count.items.first.cast() } else { length } })
    }
}
