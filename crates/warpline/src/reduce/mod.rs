//! Reductions: totals under any operator, and the places of extremes.

mod arg;
mod cpu;
pub(crate) mod engine;
mod gpu;
mod shape;

use std::marker::PhantomData;

pub use arg::{ArgReduce, Ordered};
pub(crate) use arg::{Extreme, Ranking};
use engine::{Job, Reduction};

use crate::{
    Combine, Device, Element, Error, Result, Scalar, View, ViewMut, Widen,
    device::ScalarSource,
    error::check_length,
    op::{Machine, Value},
    strided::{Extent, Strided},
};

/// The sum of an array or of each of its rows, or the total under any other associative operator.
///
/// ```
/// use warpline::{Device, Reduce, op::{Max, Sum}};
///
/// let device = Device::best();
/// let input = device.upload(&[200u8, 100, 7, 1, 9, 3])?;
/// let (mut sum, mut greatest) = (device.zeros::<u32>(1)?, device.zeros::<u8>(2)?);
/// Reduce::new(Sum).run(&device, &input, &mut sum)?;
/// Reduce::new(Max).rows(2, 3).run(&device, &input, &mut greatest)?;
/// assert_eq!((sum.to_vec()?, greatest.to_vec()?), (vec![320], vec![200, 9]));
/// # Ok::<(), warpline::Error>(())
/// ```
///
/// A result is the last one of an inclusive [`Scan`](crate::Scan) of its row alone, bit for bit. So it
/// is the same on every device and whatever the number of rows, and the operator need not commute.
/// Items are [widened](Widen) to the output's type, and accumulated in [`Combine::Accumulator`], which
/// is the parameter `A`.
#[derive(Clone, Copy, Debug)]
#[must_use = "a reduction does nothing until it is run"]
pub struct Reduce<'a, Op, A: Element> {
    op: Op,
    init: Option<Scalar<'a, A>>,
    rows: Option<Extent>,
}

impl<'a, Op, A: Element> Reduce<'a, Op, A> {
    /// Combines all items with `op`.
    pub fn new(op: Op) -> Self {
        Self { op, init: None, rows: None }
    }

    /// Starts each row from `init`, which is a value or one item on the device.
    pub fn init(self, init: impl Into<Scalar<'a, A>>) -> Self {
        Self { init: Some(init.into()), ..self }
    }

    /// Takes the input as `count` rows of `length` items, and gives a result for each.
    pub fn rows(self, count: usize, length: usize) -> Self {
        Self { rows: Some(Extent { rows: count, length }), ..self }
    }

    /// Reduces `input` into `output`, which has one item, or one for each row.
    ///
    /// # Errors
    ///
    /// If a length is wrong, an argument is not on `device`, or a row is empty and there is no
    /// initial value. Nothing is written then.
    pub fn run<'v, I: Element, O: Widen<I>>(
        &self,
        device: &Device,
        input: impl Into<View<'v, I>>,
        output: impl Into<ViewMut<'v, O>>,
    ) -> Result<()>
    where
        Op: Combine<O, Accumulator = A>,
    {
        self.init.iter().try_for_each(|init| init.check("init", device))?;
        let (reduction, init) = (Total(self.op, PhantomData), self.init.map(|init| init.0));
        run(device, reduction, init, self.rows, input.into(), ("output", output.into()))
    }
}

/// Checks and runs a reduction of dense rows.
fn run<R: Reduction<1>>(
    device: &Device,
    reduction: R,
    init: Option<ScalarSource<'_, R::Node>>,
    rows: Option<Extent>,
    input: View<'_, R::Item>,
    (name, mut output): (&'static str, ViewMut<'_, R::Output>),
) -> Result<()> {
    device.check_owns("input", input)?;
    device.check_owns(name, output.as_view())?;
    let extent @ Extent { rows, length } = rows.unwrap_or(Extent { rows: 1, length: input.len() });
    let items = (rows.checked_mul(length)).ok_or_else(|| {
        Error::invalid("rows", format!("are {rows} of {length} items, which overflows"))
    })?;
    check_length("input", input.len(), items, "the rows times their length")?;
    check_length(name, output.len(), rows, "one for each row")?;
    if length == 0 && rows > 0 && init.is_none() {
        return Err(Error::EmptyTotal);
    }
    let inputs = [Strided::new(input, 0, 1, if rows > 1 { length } else { 0 })];
    // SAFETY: the views were checked, and their borrows keep them apart.
    unsafe { Job { reduction, extent, inputs, init, output: output.as_mut_ptr() }.run(device) }
}

#[derive(Clone, Copy)]
struct Total<Op, I, O>(Op, PhantomData<(I, O)>);

impl<I: Element, O: Widen<I>, Op: Combine<O>> Reduction<1> for Total<Op, I, O> {
    type Item = I;
    type Node = Op::Accumulator;
    type Output = O;

    #[inline(always)]
    fn leaf<M: Machine>([item]: [Value<M, I>; 1], _: Value<M, u64>) -> Value<M, Self::Node> {
        Op::begin(O::widen(item))
    }

    #[inline(always)]
    fn join<M: Machine>(
        self,
        left: Value<M, Self::Node>,
        right: Value<M, Self::Node>,
    ) -> Value<M, Self::Node> {
        self.0.combine(left, right)
    }

    #[inline(always)]
    fn finish<M: Machine>(total: Value<M, Self::Node>) -> Value<M, O> {
        Op::finish(total)
    }
}
