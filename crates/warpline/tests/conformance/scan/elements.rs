//! Every kind of element, built-in operator, widening and key.

use rand::Rng;
use warpline::{
    Combine, Complex, Scan, Widen, bf16, f16,
    op::{BitAnd, BitOr, BitXor, Max, Min, Product, Sum},
    operator,
};

use super::{Case, Subject, sampler, subject};
use crate::{
    data::{Sample, assert_identical},
    operators::{Affine, compose_f64, heisenberg, merge, merge_by_hand, span},
    support::devices,
};

fn check<Op: Combine<O, Accumulator: Sample>, I: Sample, O: Sample + Widen<I>>(
    subject: Subject<Op, I, O>,
) {
    for device in devices() {
        sampler(&device, size_of::<O>()).for_each(|case| subject.check(&device, case));
    }
}

/// For a subject whose layout the longer cases cover already.
fn check_briefly<Op: Combine<O, Accumulator: Sample>, I: Sample, O: Sample + Widen<I>>(
    subject: Subject<Op, I, O>,
) {
    for device in devices() {
        for (variant, length) in [9, 40, 1500, 2047].into_iter().enumerate() {
            subject.check(&device, Case::varied(length, variant));
        }
    }
}

fn check_by_key<Op: Combine<O, Accumulator: Sample>, I: Sample, O: Sample + Widen<I>, K: Sample>(
    subject: Subject<Op, I, O>,
    keys: [K; 2],
) {
    for device in devices() {
        let size = size_of::<O>().max(size_of::<K>());
        sampler(&device, size).for_each(|case| subject.check_by_key(&device, case, keys));
    }
}

fn widening<I: Sample, O: Sample + From<I>>(combine: fn(O, O) -> O) -> Subject<Sum, I, O>
where
    Sum: Combine<O, Accumulator = O>,
{
    Subject { op: Sum, item: I::random, widen: O::from, combine, finish: |sum| sum }
}

fn f16_sum() -> Subject<Sum, f16, f16> {
    Subject {
        op: Sum,
        item: f16::random,
        widen: f16::to_f32,
        combine: |a, b| a + b,
        finish: f16::from_f32,
    }
}

#[test]
fn integer_sums_wrap() {
    check(subject(Sum, u8::wrapping_add));
    check(subject(Sum, i16::wrapping_add));
    check(subject(Sum, i32::wrapping_add));
    check(subject(Sum, u64::wrapping_add));
    check_briefly(subject(Sum, i8::wrapping_add));
    check_briefly(subject(Sum, u16::wrapping_add));
    check_briefly(subject(Sum, u32::wrapping_add));
    check_briefly(subject(Sum, i64::wrapping_add));
}

#[test]
fn float_sums_follow_the_tree_order() {
    check(subject(Sum, |a: f64, b| a + b));
    check_briefly(subject(Sum, |a: Complex<f32>, b| a + b));
    check_briefly(subject(Sum, |a: [f32; 3], b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]));
}

#[test]
fn half_sums_accumulate_in_f32_and_round_once() {
    check(f16_sum());
    check_briefly(Subject::<_, _, bf16> {
        op: Sum,
        item: bf16::random,
        widen: bf16::to_f32,
        combine: |a, b| a + b,
        finish: bf16::from_f32,
    });
}

#[test]
fn products() {
    check_briefly(Subject {
        item: |rng| rng.random::<u16>() | 1,
        ..subject(Product, u16::wrapping_mul)
    });
    check_briefly(Subject {
        item: |rng| f16::from_f32(rng.random_range(0.95..1.05)),
        ..subject(Product, |a: f16, b| a * b)
    });
    check_briefly(Subject {
        item: |rng| {
            let (sin, cos) = f64::random(rng).sin_cos();
            Complex::new(cos, sin)
        },
        ..subject(Product, |a: Complex<f64>, b| a * b)
    });
}

#[test]
fn minima_and_maxima() {
    check_briefly(subject(Min, i64::min));
    check_briefly(Subject {
        item: |rng| if rng.random_ratio(1, 3) { f32::NAN } else { f32::random(rng) },
        ..subject(Max, f32::max)
    });
}

#[test]
fn minima_and_maxima_skip_any_nan_and_order_the_zeros() {
    let signalling = f32::from_bits(0x7f80_0001);
    for device in devices() {
        let input = [[0.0; 50], [signalling; 50], [-0.0; 50], [f32::NAN; 50], [0.0; 50]].concat();
        let mut items = device.upload(&input).unwrap();
        Scan::inclusive(Min).run_in_place(&device, &mut items).unwrap();
        let want = [vec![0.0; 100], vec![-0.0; 150]].concat();
        assert_identical(&items.to_vec().unwrap(), &want, &device);

        let mut items = device.upload(&input[100..]).unwrap();
        Scan::inclusive(Max).run_in_place(&device, &mut items).unwrap();
        let want = [vec![-0.0; 100], vec![0.0; 50]].concat();
        assert_identical(&items.to_vec().unwrap(), &want, &device);
    }
}

#[test]
fn bit_operators() {
    check_briefly(subject(BitXor, |a: u8, b| a ^ b));
    check_briefly(Subject {
        item: |rng| 1 << rng.random_range(0..64),
        ..subject(BitOr, |a: u64, b| a | b)
    });
    check_briefly(Subject {
        item: |rng| !(1 << rng.random_range(0..32)),
        ..subject(BitAnd, |a: i32, b| a & b)
    });
}

#[test]
fn narrow_inputs_widen_first() {
    check(widening::<i8, i64>(i64::wrapping_add));
    check(widening::<u16, f32>(|a, b| a + b));
    check_briefly(widening::<bf16, f64>(|a, b| a + b));
    check_briefly(Subject::<_, _, Complex<f32>> {
        op: Sum,
        item: f32::random,
        widen: |re| Complex::new(re, 0.0),
        combine: |a, b| a + b,
        finish: |sum| sum,
    });
}

#[test]
fn elements_of_3_bytes() {
    check(subject(heisenberg, *heisenberg));
}

#[test]
fn elements_of_12_bytes() {
    check(subject(merge, merge_by_hand));
}

#[test]
fn elements_of_16_bytes() {
    check(subject(compose_f64, |l: Affine<f64>, r| Affine { a: l.a * r.a, b: l.b * r.a + r.b }));
}

#[test]
fn elements_of_256_bytes() {
    check(subject(span, *span));
}

#[test]
fn elements_of_an_odd_size_past_a_vector() {
    check(subject(BitXor, |a: [u8; 37], b| std::array::from_fn(|k| a[k] ^ b[k])));
}

#[test]
fn keys_narrower_and_wider_than_the_items() {
    check_by_key(subject(merge, merge_by_hand), [0u8, 255]);
    check_by_key(subject(Sum, u8::wrapping_add), [1u64, 1 << 40 | 1]);
    check_by_key(f16_sum(), [[1u8, 2, 3], [1, 2, 4]]);
}

/// The CPU scans these in SIMD registers.
#[test]
fn built_in_operators_by_key() {
    check_by_key(subject(Sum, |a: f64, b| a + b), [3, -3]);
    check_by_key(subject(Min, i32::min), [0.5f32, -0.5]);
}

#[test]
fn keys_and_items_of_256_bytes() {
    let mut other = [7u64; 32];
    other[31] = 8;
    check_by_key(subject(span, *span), [[7; 32], other]);
}

#[test]
fn float_keys_compare_with_eq() {
    for device in devices() {
        let keys = device.upload(&[0.0, -0.0, f32::NAN, f32::NAN, 1.0, 1.0]).unwrap();
        let mut ones = device.upload(&[1u32; 6]).unwrap();
        Scan::inclusive(Sum).by_key(&keys).run_in_place(&device, &mut ones).unwrap();
        assert_eq!(ones.to_vec().unwrap(), [1, 2, 1, 1, 1, 2], "{device}");
    }
}

#[test]
fn a_users_equality_gets_the_earlier_key_first() {
    #[operator]
    fn ascending(earlier: u32, later: u32) -> bool {
        earlier < later
    }
    let keys: Vec<u32> = (0..2000).map(|at| at % 7).collect();
    for device in devices() {
        let mut ones = device.upload(&vec![1u32; keys.len()]).unwrap();
        let on_device = device.upload(&keys).unwrap();
        Scan::exclusive(Sum, 0)
            .by_key_with(&on_device, ascending)
            .run_in_place(&device, &mut ones)
            .unwrap();
        assert_eq!(ones.to_vec().unwrap(), keys, "{device}");
    }
}
