//! Gather and scatter: their API and the checks of their arguments.

mod buckets;
mod cpu;
mod gpu;
mod job;

use crate::{
    Device, Element, Error, Integer, Lazy, Limit, Limited, Result, View, ViewMut,
    access::{Array, Call, IntegerArray, Lines, lazy::Gathered},
};
use job::{Job, Way};

/// Reads items by their indices: `output[i] = source[indices[i]]`.
///
/// ```
/// use warpline::{Device, Gather};
///
/// let device = Device::best();
/// let (source, indices) = (device.upload(b"abcd")?, device.upload(&[3i64, 0, 0])?);
/// let mut output = device.zeros::<u8>(3)?;
/// Gather::new(&indices).run(&device, &source, &mut output)?;
/// assert_eq!(output.to_vec()?, b"daa");
/// # Ok::<(), warpline::Error>(())
/// ```
///
/// An index out of bounds is a [fault](Device::fault). It is skipped, the others are served, and
/// [`Error::BadIndex`] gives the lowest such position.
#[derive(Clone, Copy, Debug)]
#[must_use = "a gather does nothing until it is run"]
pub struct Gather<'a>(Indices<'a>);

/// Writes items by their indices: `target[indices[i]] = input[i]`.
///
/// ```
/// use warpline::{Device, Scatter};
///
/// let mut target = *b"....";
/// Scatter::new(&[3u8, 0]).run(&Device::cpu(), b"xy", &mut target)?;
/// assert_eq!(&target, b"y..x");
/// # Ok::<(), warpline::Error>(())
/// ```
///
/// Of items with the same index, one arrives whole, over all its `width`, and it is unspecified which
/// unless the [`last_wins`](Self::last_wins).
/// An index out of bounds is treated as in a [`Gather`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a scatter does nothing until it is run"]
pub struct Scatter<'a>(Indices<'a>);

impl<'a> Gather<'a> {
    /// Takes its items from these places.
    pub fn new<N: Integer>(indices: impl Into<Limited<'a, N>>) -> Self {
        Self(Indices::new(IntegerArray::stream("indices", indices)))
    }

    /// Takes the source as `count` rows of `length` items. The indices are as many equal rows, and each
    /// counts within its own row.
    pub fn rows(self, count: usize, length: usize) -> Self {
        Self(Indices { rows: Some(Lines::rows(count, length)), ..self.0 })
    }

    /// Makes each index name so many neighbouring items, such as a row of a matrix: index `k` names
    /// `source[k * width..][..width]`. The length of any [`rows`](Self::rows) still counts items.
    pub fn width(self, width: usize) -> Self {
        Self(Indices { width, ..self.0 })
    }

    /// Makes a negative index no fault. Its items of the output are left alone.
    pub fn skip_negative(self) -> Self {
        Self(Indices { skips_negative: true, ..self.0 })
    }

    /// The gathered items, as an array that another call fetches while it reads it.
    ///
    /// ```
    /// # use warpline::{Device, Gather, Reduce, op::Sum};
    /// let (table, ids, mut sums) = ([1, 2, 10, 20, 100, 200], [2i32, 0, -1], [0; 2]);
    /// let rows = Gather::new(&ids).width(2).skip_negative().of(&table);
    /// Reduce::new(Sum).along(&[3, 2], 0).run(&Device::cpu(), &rows, &mut sums)?;
    /// assert_eq!(sums, [101, 202]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    ///
    /// An index that is skipped gives zeros. So does one out of bounds on a GPU, which is a fault of
    /// that call. The CPU reports it before the call writes anything.
    #[doc(alias = "permutation_iterator")]
    pub fn of<T: Element>(&self, source: impl Into<View<'a, T>>) -> Lazy<'a, T> {
        let (table, Indices { array: indices, width, .. }) =
            (Array::input("source", source.into()), self.0);
        Lazy::new(self.0.check(&table).and_then(|(rows, row_indices)| {
            let limit = indices.limit.in_rows(self.0.rows.map(|_| row_indices))?;
            let limit = if width > 1 { limit.on_items(width) } else { limit };
            Gathered { table, indices, width, rows, skips_negative: self.0.skips() }
                .into_node(limit)
        }))
    }

    /// Writes an item of `output` for each index, or [`width`](Self::width) items.
    ///
    /// # Errors
    ///
    /// If a length is wrong, or an argument is not on `device`. Nothing is written then.
    pub fn run<'v, T: Element>(
        &self,
        device: &Device,
        source: impl Into<View<'v, T>>,
        output: impl Into<ViewMut<'v, T>>,
    ) -> Result<()> {
        let (source, output) =
            (Array::input("source", source.into()), Array::output("output", output.into()));
        self.0.run(device, Way::Gather, &source, &output)
    }
}

impl<'a> Scatter<'a> {
    /// Puts its items in these places.
    pub fn new<N: Integer>(indices: impl Into<Limited<'a, N>>) -> Self {
        Self(Indices::new(IntegerArray::stream("indices", indices)))
    }

    /// Takes the target as `count` rows of `length` items. The indices are as many equal rows, and each
    /// counts within its own row.
    pub fn rows(self, count: usize, length: usize) -> Self {
        Self(Indices { rows: Some(Lines::rows(count, length)), ..self.0 })
    }

    /// Makes each index name so many neighbouring items, such as a row of a matrix: index `k` names
    /// `target[k * width..][..width]`. The length of any [`rows`](Self::rows) still counts items.
    pub fn width(self, width: usize) -> Self {
        Self(Indices { width, ..self.0 })
    }

    /// Makes a negative index no fault. Its items of the input are dropped.
    pub fn skip_negative(self) -> Self {
        Self(Indices { skips_negative: true, ..self.0 })
    }

    /// Lets the last of the items with the same index arrive, as a loop would. On a GPU that takes a second pass.
    pub fn last_wins(self) -> Self {
        Self(Indices { last_wins: true, ..self.0 })
    }

    /// Writes an item of `input` for each index, or [`width`](Self::width) items, and leaves
    /// the rest of `target` alone.
    ///
    /// # Errors
    ///
    /// If a length is wrong, or an argument is not on `device`. Nothing is written then.
    pub fn run<'v, T: Element>(
        &self,
        device: &Device,
        input: impl Into<Limited<'v, T>>,
        target: impl Into<ViewMut<'v, T>>,
    ) -> Result<()> {
        let (input, target) =
            (Array::stream("input", input), Array::output("target", target.into()));
        self.0.run(device, Way::Scatter, &target, &input)
    }
}

#[derive(Clone, Copy, Debug)]
struct Indices<'a> {
    array: IntegerArray<'a>,
    rows: Option<Lines>,
    width: usize,
    skips_negative: bool,
    last_wins: bool,
}

impl<'a> Indices<'a> {
    fn new(array: IntegerArray<'a>) -> Self {
        Self { array, rows: None, width: 1, skips_negative: false, last_wins: false }
    }

    fn skips(&self) -> bool {
        self.skips_negative && self.array.is_signed()
    }

    /// The table's rows, whose length counts what an index names, and how many indices each has.
    fn check(&self, table: &Array<'_>) -> Result<(Lines, usize)> {
        let width = self.width;
        let invalid = |problem: &str| Error::invalid("width", format!("is {width}, {problem}"));
        if width == 0 {
            return Err(invalid("but an index must name at least one item"));
        }
        if width.checked_mul(table.item_bytes.max(self.array.count)).is_none() {
            return Err(invalid("which overflows"));
        }
        let rows = table.check_rows(self.rows)?;
        if !rows.length.is_multiple_of(width) {
            let whose = if self.rows.is_some() { "each row of " } else { "" };
            return Err(invalid(&format!(
                "which does not divide the {} items of {whose}`{}`",
                rows.length, table.name
            )));
        }
        Ok((Lines::rows(rows.count(), rows.length / width), self.array.row_length(self.rows)?))
    }

    fn run(&self, device: &Device, way: Way, table: &Array<'_>, list: &Array<'_>) -> Result<()> {
        let (indices, width) = (&self.array, self.width);
        let call = Call::new(device, &[table, list, indices])?;
        let (rows, row_indices) = self.check(table)?;
        let rule = if width == 1 { "one for each index" } else { "the width for each index" };
        list.check_count(width * indices.count, rule)?;
        let per_row = self.rows.map(|_| row_indices);
        let limit = Limit::common(&[indices.limit, list.limit.on_rows(width)?], per_row)?;
        let job = Job {
            way,
            indices,
            skips_negative: self.skips(),
            last_wins: self.last_wins,
            rows,
            row_indices,
            count: call.length(per_row.map_or(limit, |it| limit.on_items(it)), indices.count)?,
            table: table.items,
            list: list.items,
            item_bytes: width * table.item_bytes,
            width,
        };
        match call.gpu() {
            _ if job.count.most == 0 => Ok(()),
            Some(gpu) => gpu::run(gpu, &job, &call.reporter(gpu)?),
            None => cpu::run(&job),
        }
    }
}
