//! Zeros, infinities, NaNs and the ends of the range.

use warpline::{
    Buffer, Complex, Device, Element,
    blas::{self, Layout},
};
use warpline_oracle::blas::Real;

use super::routines::Arithmetic;
use crate::{data::assert_identical, support::devices};

fn result_of<T: Element, R: Element>(
    device: &Device,
    items: &[T],
    routine: impl FnOnce(&Buffer<T>, Layout, &mut Buffer<R>) -> warpline::Result<()>,
) -> R {
    let mut result = device.zeros(1).unwrap();
    routine(&device.upload(items).unwrap(), Layout::new(items.len()), &mut result).unwrap();
    result.to_vec().unwrap()[0]
}

#[test]
fn scal_by_zero_multiplies_and_axpy_by_zero_does_not() {
    let (items, layout) = ([f32::NAN, f32::INFINITY, -3.0, 1.0], Layout::new(4));
    for device in &devices() {
        let (mut x, mut y) =
            (device.upload(&items).unwrap(), device.upload(&[1.0, -0.0, -0.0, 4.0]).unwrap());
        blas::axpy(device, 0.0, &x, layout, &mut y, layout).unwrap();
        assert_identical(&y.to_vec().unwrap(), &[1.0, -0.0, -0.0, 4.0], device);
        blas::scal(device, 0.0, &mut x, layout).unwrap();
        assert_identical(&x.to_vec().unwrap(), &[f32::NAN, f32::NAN, -0.0, 0.0], device);
    }
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    for device in &devices() {
        for scale in [1e20, 1e-30, 6e37, f32::from_bits(1)] {
            let norm = result_of(device, &[3.0 * scale, 4.0 * scale], |x, l, to| {
                blas::nrm2(device, x, l, to)
            });
            assert!((norm / (5.0 * scale) - 1.0).abs() <= f32::EPSILON, "{norm} on {device}");
        }
        let nrm2 =
            |items: [f64; 2]| result_of(device, &items, |x, l, to| blas::nrm2(device, x, l, to));
        // Some of these pairs straddle two of the accumulators.
        for scale in [
            1e300,
            3e307,
            1e-300,
            f64::from_bits(1),
            0.3 * 2f64.powi(486),
            0.3 * 2f64.powi(-511),
            1e-15,
        ] {
            let items = [3.0 * scale, -4.0 * scale];
            assert!(
                (nrm2(items) / (5.0 * scale) - 1.0).abs() <= 2.0 * f64::EPSILON,
                "{scale} on {device}"
            );
            assert_eq!(nrm2(items), f64::norm(&items));
        }
        assert_eq!(nrm2([1e-300, f64::NEG_INFINITY]), f64::INFINITY);
        assert!([1e300, 1.0, 1e-300, f64::INFINITY].iter().all(|&x| nrm2([x, f64::NAN]).is_nan()));
    }
}

#[test]
fn a_sum_of_negative_zeros_is_negative_and_an_empty_one_is_not() {
    for device in &devices() {
        let ones = device.upload(&[1.0f32; 3]).unwrap();
        let dot =
            |items| result_of(device, items, |x, l, to| blas::dot(device, x, l, &ones, l, to));
        assert_identical(&[dot(&[-0.0; 3]), dot(&[])], &[-0.0, 0.0], device);
    }
}

#[test]
fn the_first_nan_wins_and_then_the_lowest_index() {
    for device in &devices() {
        let extremes = |items: &[f32]| {
            let greatest = result_of(device, items, |x, l, to| blas::iamax(device, x, l, to));
            [result_of(device, items, |x, l, to| blas::iamin(device, x, l, to)), greatest]
        };
        let mut items = vec![2.0; 70_003];
        assert_eq!(extremes(&items), [0, 0]);
        (items[9000], items[9001], items[70_002]) = (-0.0, f32::NEG_INFINITY, f32::INFINITY);
        items[40_000] = 0.0;
        assert_eq!(extremes(&items), [9000, 9001]);
        (items[50_001], items[70_001]) = (f32::NAN, f32::NAN);
        assert_eq!(extremes(&items), [50_001; 2]);
    }
}

/// Every tuple of `N` of the values.
fn tuples<T: Copy, const N: usize>(values: &[T]) -> Vec<[T; N]> {
    let digit = |code: usize, k: usize| values[code / values.len().pow(k as u32) % values.len()];
    (0..values.len().pow(N as u32)).map(|code| std::array::from_fn(|k| digit(code, k))).collect()
}

fn column<T: Element, Row>(device: &Device, rows: &[Row], item: impl Fn(&Row) -> T) -> Buffer<T> {
    device.upload(&rows.iter().map(item).collect::<Vec<_>>()).unwrap()
}

macro_rules! rotations {
    ($($module:ident: $t:ident),*) => {$(
        mod $module {
            use super::*;

            /// They reach every branch, and the most rescalings in both directions.
            fn values() -> [$t; 12] {
                let (tiny, huge) = ($t::MIN_POSITIVE.sqrt(), $t::MAX.sqrt());
                [0.0, -0.0, 1.0, -0.7, 3e4, 1.3 * tiny, -0.3 * tiny, 0.6 * huge, $t::from_bits(3), $t::MAX, $t::INFINITY, $t::NAN]
            }

            #[test]
            fn rotg() {
                let rows = tuples::<_, 2>(&values());
                for device in &devices() {
                    let mut all = [0, 1, 0, 0].map(|k| column(device, &rows, |row| row[k]));
                    let [a, b, c, s] = &mut all;
                    blas::rotg(device, a, b, Layout::new(1).batches(rows.len(), 1), c, s).unwrap();
                    for (k, got) in all.iter().enumerate() {
                        let want: Vec<_> = rows.iter().map(|&[a, b]| $t::rotg(a, b)[k]).collect();
                        assert_identical(&got.to_vec().unwrap(), &want, &(device, k));
                    }
                }
            }

            #[test]
            fn complex_rotg() {
                let rows = tuples::<_, 4>(&values());
                let want: Vec<_> = rows.iter().map(|&[a, b, c, d]| $t::complex_rotg([a, b], [c, d])).collect();
                for device in &devices() {
                    let [mut a, mut b, mut s] = [0, 2, 0].map(|k| column(device, &rows, |row| Complex::new(row[k], row[k + 1])));
                    let mut c = device.zeros(rows.len()).unwrap();
                    blas::rotg(device, &mut a, &mut b, Layout::new(rows.len()), &mut c, &mut s).unwrap();
                    let [a, b, s] = [a, b, s].map(|it| it.as_view().cast::<[$t; 2]>().unwrap().to_vec().unwrap());
                    for (k, c) in c.to_vec().unwrap().into_iter().enumerate() {
                        let (row, (r, want_c, want_s)) = (rows[k], want[k]);
                        assert_identical(&[a[k], b[k], [c; 2], s[k]], &[r, [row[2], row[3]], [want_c; 2], want_s], &(device, row));
                    }
                }
            }

            #[test]
            fn rotmg() {
                let (rows, stale) = (tuples::<_, 4>(&values()), [9.0, 8.0, 7.0, 6.0, 5.0]);
                for device in &devices() {
                    let [mut d1, mut d2, mut x1, y1] = [0, 1, 2, 3].map(|k| column(device, &rows, |row| row[k]));
                    let mut rotations = column(device, &rows, |_| stale);
                    blas::rotmg(device, &mut d1, &mut d2, &mut x1, &y1, Layout::new(rows.len()), &mut rotations).unwrap();
                    let scales = [d1, d2, x1].map(|it| it.to_vec().unwrap());
                    for (k, rotation) in rotations.to_vec().unwrap().iter().enumerate() {
                        let (row @ [d1, d2, x1, y1], mut want) = (rows[k], stale);
                        let got = scales.each_ref().map(|it| it[k]);
                        assert_identical(&got, &$t::rotmg(d1, d2, x1, y1, &mut want), &(device, row));
                        assert_identical(rotation, &want, &(device, row));
                    }
                }
            }
        }
    )*};
}
rotations!(single: f32, double: f64);
