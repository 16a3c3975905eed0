//! `exp`, `ln` and the like: their error, and that every device has the host's bits.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use rayon::prelude::*;
use warpline::{
    Device, Element, Map, Reduce,
    op::{Function, Sum},
    operator,
};

use crate::{
    data::assert_identical,
    support::{devices, real_devices},
};

/// The name, the ulps that the manual allows, the function of an `f64`, and that correctly rounded.
type Reference = (&'static str, f64, fn(f64) -> f64, fn(f64) -> f64);

const UNARY: [Reference; 9] = [
    ("exp", 1.0, f64::exp, pxfm::f_exp),
    ("exp2", 2.0, f64::exp2, pxfm::f_exp2),
    ("exp_m1", 2.0, f64::exp_m1, pxfm::f_expm1),
    ("ln", 1.0, f64::ln, pxfm::f_log),
    ("ln_1p", 2.0, f64::ln_1p, pxfm::f_log1p),
    ("log2", 2.0, f64::log2, pxfm::f_log2),
    ("sin", 2.0, f64::sin, pxfm::f_sin),
    ("cos", 2.0, f64::cos, pxfm::f_cos),
    ("tanh", 2.0, f64::tanh, pxfm::f_tanh),
];

macro_rules! operators {
    ($($name:ident: $t:ty),*) => {$(
        /// Those of `UNARY`, and then the power.
        #[operator]
        pub fn $name(x: $t, y: $t) -> [$t; 10] {
            [x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.sin(), x.cos(), x.tanh(), x.powf(y)]
        }
    )*};
}
operators!(of_f32: f32, of_f64: f64);

fn mapped<T: Element>(
    device: &Device,
    functions: impl Function<(T, T), Output = [T; 10]>,
    [x, y]: &[Vec<T>; 2],
) -> Vec<[T; 10]> {
    let mut results = device.zeros(x.len()).unwrap();
    let [x, y] = [x, y].map(|items| device.upload(items).unwrap());
    Map::new(functions).run(device, (&x, &y), &mut results).unwrap();
    results.to_vec().unwrap()
}

/// Every pair of edge values, and then random ones whose powers span the range up to `exp(most)`.
fn arguments(count: usize, most: f64) -> [Vec<f64>; 2] {
    let ordinary = [0.0, 0.5, 1.0, 2.0, 3.0, 10.0, FRAC_PI_2, 16_777_215.0, 2f64.powi(53) - 1.0];
    let extreme = [5e-324, 1e-45, f32::MAX.into(), f64::MAX, f64::INFINITY, f64::NAN];
    // The floats that lie closest to a multiple of pi / 2.
    let hardest = [16_367_173.0 * 2f64.powi(72), 6_381_956_970_095_103.0 * 2f64.powi(797)];
    let edges: Vec<f64> =
        [&ordinary[..], &extreme, &hardest].concat().into_iter().flat_map(|x| [x, -x]).collect();
    let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));

    let mut rng = SmallRng::seed_from_u64(7);
    let random = (0..count).map(|k| {
        let unit = rng.random_range(-1.0..1.0);
        let tiny = unit * 2f64.powi(-rng.random_range(0..60));
        let x = match k % 8 {
            0 => f64::from_bits(rng.random()),
            1 => f32::from_bits(rng.random()).into(),
            2 => unit * 2.0,
            3 => unit * most,
            4 => tiny,
            5 => [1.0, -1.0, SQRT_2, SQRT_2 / 2.0][k / 8 % 4] + tiny,
            6 => f64::from(rng.random_range(-99..99)) * FRAC_PI_2 + tiny,
            _ => f64::from(rng.random_range(-99..99)) * LN_2 / 2.0 + tiny,
        };
        let y = rng.random_range(-most..most) / x.abs().ln();
        (x, if x < 0.0 && k % 3 > 0 { y.round() } else { y })
    });
    let (x, y) = pairs.chain(random).unzip();
    [x, y]
}

fn singles(count: usize) -> [Vec<f32>; 2] {
    arguments(count, 110.0).map(|items| items.into_iter().map(|x| x as f32).collect())
}

/// The error in ulps. An infinity counts as the power of two that follows the greatest number.
fn ulps(got: f32, want: f64) -> f64 {
    if got.is_nan() && want.is_nan() {
        return 0.0;
    } else if got.is_sign_negative() != want.is_sign_negative() {
        return f64::INFINITY;
    }
    let [got, want] = [got.into(), want].map(|x: f64| x.abs().clamp(0.0, 2f64.powi(128)));
    let binade = f64::from_bits(want.max(f32::MIN_POSITIVE.into()).to_bits() >> 52 << 52);
    (got - want).abs() / (binade * f64::from(f32::EPSILON))
}

fn check_errors([x, y]: &[Vec<f32>; 2], results: &[[f32; 10]]) {
    (x, y, results).into_par_iter().for_each(|(&x, &y, got)| {
        for ((name, most, wide, _), &got) in UNARY.into_iter().zip(got) {
            let error = ulps(got, wide(x.into()));
            assert!(error < most, "{name}({x:e}) is {got:e}, which is {error} ulp off");
        }
        let error = ulps(got[9], f64::from(x).powf(y.into()));
        assert!(error < 2.0, "{x:e} to the {y:e} is {:e}, which is {error} ulp off", got[9]);
    });
}

#[test]
fn errors_of_f32() {
    let arguments = singles(400_000);
    check_errors(&arguments, &mapped(&Device::cpu(), of_f32, &arguments));
}

#[test]
fn an_f64_is_correctly_rounded_or_rarely_its_neighbour() {
    let arguments = arguments(100_000, 750.0);
    let results = mapped(&Device::cpu(), of_f64, &arguments);
    let mut misses = [0; 10];
    for ((&x, &y), got) in arguments[0].iter().zip(&arguments[1]).zip(&results) {
        let unary = UNARY.into_iter().map(|(name, .., rounded)| (name, rounded(x)));
        for (k, (name, want)) in unary.chain([("powf", x.powf(y))]).enumerate() {
            let steps = bits(got[k]).abs_diff(bits(want));
            assert!(steps <= 1, "{name} of {x:e}, {y:e} is {:e}, not {want:e}", got[k]);
            misses[k] += steps;
        }
    }
    assert!(misses.iter().all(|&count| count < 5_000), "{misses:?}");
}

#[test]
fn results_that_a_float_holds_are_exact() {
    for k in -149..128 {
        let (k, power) = (k as f32, 2f64.powi(k) as f32);
        assert_eq!([of_f32(k, 0.0)[1], of_f32(power, 0.0)[5]], [power, k]);
    }
    for (base, exponent) in (1..40).flat_map(|base| (0..10).map(move |k| (base, k))) {
        assert_eq!(of_f64(base as f64, exponent.into())[9], u64::pow(base, exponent) as f64);
    }
}

/// With one value for every NaN.
fn bits(x: impl Into<f64>) -> u64 {
    let x = x.into();
    if x.is_nan() { f64::NAN } else { x }.to_bits()
}

fn check_bits<T: Element + Into<f64>>(
    device: &Device,
    [x, y]: &[Vec<T>; 2],
    [got, want]: [&[[T; 10]]; 2],
) {
    (x, y, got, want).into_par_iter().for_each(|(&x, &y, got, want)| {
        assert_eq!(got.map(bits), want.map(bits), "{:?} on {device}", [x, y].map(T::into));
    });
}

#[test]
fn every_device_has_the_bits_of_a_plain_call() {
    let (singles, doubles) = (singles(20_000), arguments(20_000, 750.0));
    let of_singles: Vec<_> =
        singles[0].iter().zip(&singles[1]).map(|(&x, &y)| of_f32(x, y)).collect();
    let of_doubles: Vec<_> =
        doubles[0].iter().zip(&doubles[1]).map(|(&x, &y)| of_f64(x, y)).collect();
    for device in &devices() {
        check_bits(device, &singles, [&mapped(device, of_f32, &singles), &of_singles]);
        check_bits(device, &doubles, [&mapped(device, of_f64, &doubles), &of_doubles]);
    }
}

/// One to which `x` has a power anywhere in the floats' range.
#[operator]
fn exponent_for(x: f32) -> f32 {
    ((x.to_bits() % 211) as f32 - 105.0) / x.abs().ln()
}

#[test]
#[ignore = "takes a quarter of an hour on two cores"]
fn huge_sweep_of_the_errors_of_every_f32() {
    for top in 0..1 << 14 {
        let x: Vec<_> = (0..1 << 18).map(|low| f32::from_bits(top << 18 | low)).collect();
        let y = x.par_iter().map(|&x| exponent_for(x)).collect();
        let arguments = [x, y];
        check_errors(&arguments, &mapped(&Device::cpu(), of_f32, &arguments));
    }
}

/// A change of any one result changes it.
#[operator]
fn digest(bits: u64) -> u64 {
    let x = f32::from_bits(bits as u32);
    let results = of_f32(x, exponent_for(x));
    let mut hash = bits;
    for k in 0..10 {
        hash = (hash ^ results[k].to_bits() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash ^= hash >> 32;
    }
    hash
}

#[test]
#[ignore = "takes minutes, and a GPU"]
fn huge_sweep_of_the_bits_of_every_f32() {
    const ROWS: usize = 1 << 16;
    let sums = |device: &Device| {
        let (every_f32, mut sums) =
            (Map::iota().rows(1, 1 << 32).of(()), device.zeros::<u64>(ROWS).unwrap());
        Reduce::new(Sum)
            .rows(ROWS, ROWS)
            .run(device, &Map::new(digest).of(&every_f32), &mut sums)
            .unwrap();
        sums.to_vec().unwrap()
    };
    let want = sums(&Device::cpu());
    let of_row = |row: u64| {
        (row << 16..(row + 1) << 16).fold(0u64, |sum, bits| sum.wrapping_add(digest(bits)))
    };
    assert_eq!([want[0x3f80], want[0xff80]], [0x3f80, 0xff80].map(of_row));
    for device in real_devices().iter().filter(|device| device.gpu().is_some()) {
        assert_identical(&sums(device), &want, device);
    }
}
