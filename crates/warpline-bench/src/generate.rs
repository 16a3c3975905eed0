//! Seeded inputs, made on the device that will read them. Every device makes the same ones.

use std::{ffi::CStr, ops::Range};

use rayon::prelude::*;
use warpline::{Element, ViewMut, gpu::Grid};

use crate::Result;

/// A number type that can be generated. This trait is sealed.
pub trait Number: Element + sealed::Number {}

mod sealed {
    pub trait Number {
        const C_NAME: &'static str;
        fn truncate(x: f64) -> Self;
    }
}

macro_rules! numbers {
    ($($t:ty: $c_name:literal),*) => {$(
        impl Number for $t {}
        impl sealed::Number for $t {
            const C_NAME: &'static str = $c_name;

            fn truncate(x: f64) -> Self {
                x as $t
            }
        }
    )*};
}
numbers!(i8: "signed char", u8: "unsigned char", i16: "short", u16: "unsigned short", i32: "int",
         u32: "unsigned", i64: "long long", u64: "unsigned long long", f32: "float", f64: "double");

/// Fills `items` with uniform numbers: even positions from the first range, and odd ones from the
/// second. Integers are rounded down, and the ranges must lie within their type.
pub fn uniform<T: Number>(items: ViewMut<'_, T>, seed: u64, ranges: [Range<f64>; 2]) -> Result<()> {
    let is_integer = T::C_NAME != "float" && T::C_NAME != "double";
    let [even, odd] = ranges.map(|range| [range.start, range.end - range.start]);
    fill(items, c"uniform", seed, [even, odd], |at| {
        let [low, width] = [even, odd][at as usize % 2];
        let x = low + unit(seed, at) * width;
        T::truncate(if is_integer { x.floor() } else { x })
    })
}

/// Fills `keys` with ascending runs, whose lengths are uniform from 1 to `longest`.
pub fn key_runs(keys: ViewMut<'_, i32>, seed: u64, longest: u32) -> Result<()> {
    // A run and its complement fill each period, so a key follows from its position alone.
    let period = u64::from(longest) + 1;
    fill(keys, c"key_runs", seed, [[longest.into(), 0.0]; 2], |at| {
        let first_run = 1 + (unit(seed, at / period) * f64::from(longest)) as u64;
        (2 * (at / period) + u64::from(at % period >= first_run)) as i32
    })
}

/// A number in `[0, 1)`, from the SplitMix64 generator. `generate.cuh` has its twin.
fn unit(seed: u64, at: u64) -> f64 {
    let mut z = seed.wrapping_add((at + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64
}

fn fill<T: Number>(
    mut items: ViewMut<'_, T>,
    kernel: &CStr,
    seed: u64,
    parameters: [[f64; 2]; 2],
    on_host: impl Fn(u64) -> T + Sync,
) -> Result<()> {
    let (device, start, count) =
        (items.as_view().device().clone(), items.as_mut_ptr(), items.len() as u64);
    if let Some(items) = items.into_host_slice() {
        items.par_iter_mut().enumerate().for_each(|(at, item)| *item = on_host(at as u64));
    } else if let Some(gpu) = device.gpu() {
        let source = format!("using Item = {};\n{}", T::C_NAME, include_str!("generate.cuh"));
        let grid = Grid::new(4 * gpu.card().processors as u32, 256);
        let arguments = [(&start).into(), (&count).into(), (&seed).into(), (&parameters).into()];
        // SAFETY: both kernels have these parameters, and write only the view's items.
        unsafe { gpu.compile(&source)?.kernel(kernel)?.launch(grid, &arguments) }?;
    }
    Ok(())
}
