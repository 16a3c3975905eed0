//! Scan: its API, its contract and the checks of its arguments.

mod cpu;
mod gpu;
mod shape;

use crate::{
    Combine, Device, Element, Error, Operator, Result, Scalar, View, ViewMut, Widen,
    device::ScalarSource,
    error::check_length,
    op::Equal,
    runs::{ByKey, Runs, Whole},
};

/// A running sum, or a running result of any other associative operator.
///
/// ```
/// use warpline::{Device, Scan, op::Sum};
///
/// let device = Device::best();
/// let lengths = device.upload(&[200u8, 100, 7])?;
/// let (mut offsets, mut total) = (device.zeros::<u32>(3)?, device.zeros(1)?);
/// Scan::exclusive(Sum, 0u32).total(&mut total).run(&device, &lengths, &mut offsets)?;
/// assert_eq!(offsets.to_vec()?, [0, 200, 300]);
/// assert_eq!(total.to_vec()?, [307]);
/// # Ok::<(), warpline::Error>(())
/// ```
///
/// The operator need not commute and needs no identity; earlier items are on its left. Every result
/// is made from real, adjacent partial results alone. Items are [widened](Widen) to the output's
/// type first, and accumulated in [`Combine::Accumulator`], which is the parameter `A`.
///
/// # The tree order
///
/// Floating-point addition is not associative, so the grouping is part of the result. Here it
/// depends on the index alone. The prefix of `n` items is cut into blocks by the binary digits of
/// `n`, largest first. Each block is combined as a balanced tree, and the blocks from left to
/// right, after the initial value if there is one:
///
/// ```text
/// P(7) = (((x0 . x1) . (x2 . x3)) . (x4 . x5)) . x6
/// ```
///
/// Results therefore have the same bits on every device, run, thread count and alignment, apart
/// from a NaN's sign and payload, and rounding error grows with `log n`. As in any parallel scan, a
/// float prefix of non-negative items can step down by a rounding.
#[derive(Debug)]
#[must_use = "a scan does nothing until it is run"]
pub struct Scan<'a, Op, A: Element, R = Whole> {
    op: Op,
    exclusive: bool,
    init: Option<Scalar<'a, A>>,
    total: Option<ViewMut<'a, A>>,
    runs: R,
}

impl<'a, Op, A: Element> Scan<'a, Op, A> {
    /// Each result combines the items up to and including its own.
    pub fn inclusive(op: Op) -> Self {
        Self { op, exclusive: false, init: None, total: None, runs: Whole }
    }

    /// Each result combines `init` and the items before its own.
    pub fn exclusive(op: Op, init: impl Into<Scalar<'a, A>>) -> Self {
        Self { exclusive: true, ..Self::inclusive(op).init(init) }
    }

    /// Starts afresh, from the initial value if there is one, wherever neighbouring keys differ.
    ///
    /// Keys compare as [`Equal`] has it, and `1, 1, 2, 1` are three runs. The tree order spans the
    /// whole input, so the rounding within a run depends on the run's position.
    ///
    /// ```
    /// # use warpline::{Device, Scan, op::Sum};
    /// let mut values = [1, 2, 3, 4];
    /// Scan::exclusive(Sum, 10).by_key(&[1, 1, 2, 2]).run_in_place(&Device::cpu(), &mut values)?;
    /// assert_eq!(values, [10, 11, 10, 13]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn by_key<K: Element>(self, keys: impl Into<View<'a, K>>) -> Scan<'a, Op, A, ByKey<'a, K>> {
        self.by_key_with(keys, Equal)
    }

    /// As [`by_key`](Self::by_key), but a run goes on while `same(earlier, later)` holds for
    /// neighbouring keys.
    pub fn by_key_with<K: Element, Same: Operator<(K, K), Output = bool>>(
        self,
        keys: impl Into<View<'a, K>>,
        same: Same,
    ) -> Scan<'a, Op, A, ByKey<'a, K, Same>> {
        let Self { op, exclusive, init, total, .. } = self;
        Scan { op, exclusive, init, total, runs: ByKey { keys: keys.into(), same } }
    }
}

impl<'a, Op, A: Element, R: Runs> Scan<'a, Op, A, R> {
    /// Starts from `init`, which is a value or one item on the device.
    pub fn init(self, init: impl Into<Scalar<'a, A>>) -> Self {
        Self { init: Some(init.into()), ..self }
    }

    /// Also writes the combination of the initial value and all items to `total`, which is one item
    /// on the device. By key, that is the last run's. The total of an empty input is the initial
    /// value, or an error if there is none.
    pub fn total(self, total: impl Into<ViewMut<'a, A>>) -> Self {
        Self { total: Some(total.into()), ..self }
    }

    /// Scans `input` into `output`.
    ///
    /// # Errors
    ///
    /// If a length is wrong, or an argument is not on `device`. Nothing is written then.
    #[inline]
    pub fn run<'v, I: Element, O: Widen<I>>(
        &mut self,
        device: &Device,
        input: impl Into<View<'v, I>>,
        output: impl Into<ViewMut<'v, O>>,
    ) -> Result<()>
    where
        Op: Combine<O, Accumulator = A>,
    {
        let (input, mut output) = (input.into(), output.into());
        device.check_owns("input", input)?;
        device.check_owns("output", output.as_view())?;
        check_length("output", output.len(), input.len(), "one for each item of `input`")?;
        // SAFETY: the views were checked, and their borrows keep them apart.
        unsafe { self.run_raw(device, input.as_ptr(), output.as_mut_ptr(), input.len()) }
    }

    /// Replaces `items` by their scan.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    #[inline]
    pub fn run_in_place<'v, T: Element>(
        &mut self,
        device: &Device,
        items: impl Into<ViewMut<'v, T>>,
    ) -> Result<()>
    where
        Op: Combine<T, Accumulator = A>,
    {
        let mut items = items.into();
        device.check_owns("items", items.as_view())?;
        let start = items.as_mut_ptr();
        // SAFETY: the view was checked, and is borrowed exclusively.
        unsafe { self.run_raw::<T, T>(device, start, start, items.len()) }
    }

    /// # Safety
    ///
    /// `input` and `output` must be as [`Job`] says.
    #[inline]
    unsafe fn run_raw<I: Element, O: Widen<I>>(
        &mut self,
        device: &Device,
        input: *const I,
        output: *mut O,
        length: usize,
    ) -> Result<()>
    where
        Op: Combine<O, Accumulator = A>,
    {
        if R::KEYED {
            device.check_owns("keys", self.runs.keys())?;
            check_length("keys", self.runs.keys().len(), length, "one for each item")?;
        }
        if let Some(init) = &self.init {
            init.check("init", device)?;
        }
        match &self.total {
            Some(total) => {
                Scalar::from(total.as_view()).check("total", device)?;
                if length == 0 && self.init.is_none() {
                    return Err(Error::EmptyTotal);
                }
            }
            None if length == 0 => return Ok(()),
            None => {}
        }

        let job = Job {
            input,
            output,
            length,
            op: self.op,
            exclusive: self.exclusive,
            init: self.init.map(|init| init.0),
            total: self.total.as_mut().map(ViewMut::as_mut_ptr),
            runs: self.runs,
        };
        match device.gpu() {
            Some(gpu) => gpu::scan(gpu, &job),
            None => {
                cpu::scan(&job);
                Ok(())
            }
        }
    }
}

/// A scan whose arguments have passed their checks.
///
/// Everything in it is on the device that runs it, and borrowed until the call returns. `input`,
/// `output` and any keys have `length` items. Input and output are either the same or apart. If
/// `length` is 0, there is an initial value and a total.
struct Job<'a, I, O: Element, Op: Combine<O>, R> {
    input: *const I,
    output: *mut O,
    length: usize,
    op: Op,
    exclusive: bool,
    init: Option<ScalarSource<'a, Op::Accumulator>>,
    total: Option<*mut Op::Accumulator>,
    runs: R,
}

// SAFETY: the pointers are to plain data, and threads that share a job write disjoint ranges.
unsafe impl<I: Element, O: Element, Op: Combine<O>, R: Runs> Sync for Job<'_, I, O, Op, R> {}
