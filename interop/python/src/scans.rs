//! Scans and exact sums, along an axis or else as if the array were flat.

use pyo3::{exceptions::PyValueError, prelude::*};
use warpline::{
    Combine, Complex, Element, Map, Reduce, Scan, bf16, f16,
    op::{ExactSum, Product, Sum},
    operator,
};

use crate::{
    call::{Call, Items, with_type},
    devices::Stream,
    dlpack::{Array, Input},
};

/// A sum of exponentials is `[m, r]` for `exp(m) * (1 + r)`. So only a result takes a logarithm.
macro_rules! log_sums {
    ($($module:ident: $t:ty),*) => {$(
        mod $module {
            use super::*;

            #[operator]
            fn term(x: $t) -> [$t; 2] {
                [x, 0.0]
            }

            #[operator]
            fn add(a: [$t; 2], b: [$t; 2]) -> [$t; 2] {
                let (high, low) = if a[0] < b[0] { (b, a) } else { (a, b) };
                // Two equal infinities would leave a NaN.
                let distance = if a[0] == b[0] { 0.0 } else { low[0] - high[0] };
                [high[0], high[1] + (1.0 + low[1]) * distance.exp()]
            }

            #[operator]
            fn logarithm(sum: [$t; 2]) -> $t {
                sum[0] + sum[1].ln_1p()
            }

            pub fn run(call: &Call<'_>, (input, output): (&Input, &Array), axis: Option<usize>, reverse: bool) -> PyResult<()> {
                call.run(&|views| {
                    let (scan, items) = (Scan::inclusive(add), views.items::<$t>(input)?);
                    let scan = if let Some(axis) = axis { scan.along(&input.shape, axis) } else { scan };
                    let terms = Map::new(term).of(items.get());
                    if reverse { scan.reverse() } else { scan }.finish(logarithm).run(views.device, &terms, views.write::<$t>(output)?)
                })
            }
        }
    )*};
}
log_sums!(of_f32: f32, of_f64: f64);

/// Scans an array into one of the same type, which a sum or a product may overlap.
#[pyfunction]
pub fn scan(
    python: Python<'_>,
    input: Input,
    output: Array,
    axis: Option<usize>,
    op: &str,
    reverse: bool,
    stream: Stream,
) -> PyResult<()> {
    fn run<T: Element>(
        call: &Call<'_>,
        op: impl Combine<T>,
        (input, output): (&Input, &Array),
        axis: Option<usize>,
        reverse: bool,
    ) -> PyResult<()> {
        call.run(&move |views| {
            let scan = Scan::inclusive(op);
            let scan = if let Some(axis) = axis { scan.along(&input.shape, axis) } else { scan };
            let mut scan = if reverse { scan.reverse() } else { scan };
            if input.strides.is_none() && input.memory.bytes() == output.bytes() {
                return scan.run_in_place(views.device, views.write::<T>(output)?);
            }
            let (mut memory, mut copy);
            memory = views.read::<T>(&input.memory)?;
            if input.memory.overlaps(output) {
                copy = views.device.zeros(memory.len())?;
                views.device.copy(memory, &mut copy)?;
                memory = copy.as_view();
            }
            scan.run(views.device, Items::new(input, memory).get(), views.write::<T>(output)?)
        })
    }
    let empty = input.memory.without_items();
    let (call, arrays) = (&Call::new(python, &[&empty], &[&output], stream)?, (&input, &output));
    match op {
        // Sums and products that wrap have the same bits with a sign and without.
        "sum" | "prod" => with_type!(output, T => match op {
            "sum" => run::<T>(call, Sum, arrays, axis, reverse),
            _ => run::<T>(call, Product, arrays, axis, reverse),
        };
            Signed | Unsigned 1 u8, Signed | Unsigned 2 u16, Signed | Unsigned 4 u32, Signed | Unsigned 8 u64,
            Float 2 f16, Brain 2 bf16, Float 4 f32, Float 8 f64, Complex 8 Complex<f32>, Complex 16 Complex<f64>),
        "logsumexp" => {
            let call = Call::new(python, &[&input.memory], &[&output], stream)?;
            let run = if output.item_bytes == 4 { of_f32::run } else { of_f64::run };
            run(&call, arrays, axis, reverse)
        }
        _ => Err(PyValueError::new_err(format!("there is no scan of {op}"))),
    }
}

/// Sums floats exactly, into a new array of the same type.
#[pyfunction]
pub fn fsum(
    python: Python<'_>,
    input: Input,
    output: Array,
    axis: Option<usize>,
    stream: Stream,
) -> PyResult<()> {
    let call = Call::new(python, &[&input.memory], &[&output], stream)?;
    with_type!(output, T => call.run(&|views| {
        let sum = Reduce::new(ExactSum).init(0.0);
        let sum = axis.map_or(sum, |axis| sum.along(&input.shape, axis));
        sum.run(views.device, views.items::<T>(&input)?.get(), views.write::<T>(&output)?)
    }); Float 2 f16, Brain 2 bf16, Float 4 f32, Float 8 f64)
}
