//! Values against OpenBLAS, which fuses and adds in another order.
//!
//! With `e` the type's epsilon, an updated item is within `4 e` of the largest sample, which is under 19.
//! A sum is within `n e` of the sum of its terms' magnitudes, which bounds any order's error.

use std::{array, env};

use libloading::Library;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{
    Complex, Device,
    blas::{self, Layout},
};

use crate::data::random;

const N: usize = 501;
const CPU: &Device = &Device::cpu();

fn library() -> Library {
    let path =
        env::var_os("WARPLINE_TEST_OPENBLAS").expect("set WARPLINE_TEST_OPENBLAS to the library");
    // SAFETY: whoever runs the test says that it is a CBLAS.
    unsafe { Library::new(path) }.unwrap()
}

/// Calls `cblas_<name>`, with the types of the arguments as they are given.
macro_rules! cblas {
    ($library:ident, $name:expr, $($argument:expr => $t:ty),* $(; $result:ty)?) => {
        // SAFETY: the arguments are as CBLAS declares them, and the vectors are long enough.
        unsafe {
            $library.get::<unsafe extern "C" fn($($t),*) $(-> $result)?>(format!("cblas_{}", $name)).unwrap()($($argument),*)
        }
    };
}

#[track_caller]
fn assert_close<T: Copy + Into<f64>>(name: &str, ours: &[T], theirs: &[T], bound: T) {
    for (at, (&ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
        let (ours, theirs) = (ours.into(), theirs.into());
        assert!(
            (ours - theirs).abs() <= bound.into(),
            "{name}, item {at}: {ours} against {theirs}"
        );
    }
}

macro_rules! precision {
    ($($module:ident: $t:ident, $r:literal, $z:literal;)*) => {$(
        mod $module {
            use super::*;

            type Z = Complex<$t>;
            const E: $t = $t::EPSILON;

            fn parts(items: &[Z]) -> Vec<$t> {
                items.iter().flat_map(|z| [z.re, z.im]).collect()
            }

            #[test]
            #[ignore = "needs OpenBLAS, which `.ci/run` installs"]
            fn real_vectors() {
                let (library, rng, n) = (library(), &mut SmallRng::seed_from_u64(1), N as i32);
                for (incx, incy) in [(1, 1), (2, -3), (3, -1)] {
                    let [lx, ly] = [incx, incy].map(|inc| Layout::new(N).inc(inc as isize));
                    let [mut x, mut y]: [Vec<$t>; 2] = array::from_fn(|_| random(rng, 3 * N));
                    let (mut u, mut v, mut ours, mut index) = (x.clone(), y.clone(), [0.0], [0]);
                    let (p, q) = (u.as_mut_ptr(), v.as_mut_ptr());

                    blas::dot(CPU, &x, lx, &y, ly, &mut ours).unwrap();
                    let theirs = cblas!(library, concat!($r, "dot"), n => i32, p => _, incx => i32, q => _, incy => i32; $t);
                    let terms = (0..N).map(|i| (x[lx.position(0, i).unwrap()] * y[ly.position(0, i).unwrap()]).abs());
                    assert_close("dot", &ours, &[theirs], N as $t * E * terms.sum::<$t>());
                    blas::asum(CPU, &x, lx, &mut ours).unwrap();
                    let theirs = cblas!(library, concat!($r, "asum"), n => i32, p => _, incx => i32; $t);
                    assert_close("asum", &ours, &[theirs], N as $t * E * theirs);
                    blas::nrm2(CPU, &x, lx, &mut ours).unwrap();
                    let theirs = cblas!(library, concat!($r, "nrm2"), n => i32, p => _, incx => i32; $t);
                    assert_close("nrm2", &ours, &[theirs], N as $t * E * theirs);
                    blas::iamax(CPU, &x, lx, &mut index).unwrap();
                    assert_eq!(index[0], cblas!(library, concat!("i", $r, "amax"), n => i32, p => _, incx => i32; u64));

                    let rotation = [1.0, 0.3, 9.0, 9.0, -0.6];
                    blas::scal(CPU, 0.7, &mut x, lx).unwrap();
                    blas::axpy(CPU, -1.3, &x, lx, &mut y, ly).unwrap();
                    blas::swap(CPU, &mut x, lx, &mut y, ly).unwrap();
                    blas::rot(CPU, &mut x, lx, &mut y, ly, 0.6, 0.8).unwrap();
                    blas::rotm(CPU, &mut x, lx, &mut y, ly, rotation).unwrap();
                    cblas!(library, concat!($r, "scal"), n => i32, 0.7 => $t, p => _, incx => i32);
                    cblas!(library, concat!($r, "axpy"), n => i32, -1.3 => $t, p => _, incx => i32, q => _, incy => i32);
                    cblas!(library, concat!($r, "swap"), n => i32, p => _, incx => i32, q => _, incy => i32);
                    cblas!(library, concat!($r, "rot"), n => i32, p => _, incx => i32, q => _, incy => i32, 0.6 => $t, 0.8 => $t);
                    cblas!(library, concat!($r, "rotm"), n => i32, p => _, incx => i32, q => _, incy => i32, rotation.as_ptr() => _);
                    assert_close("updates", &[x, y].concat(), &[u, v].concat(), 4.0 * E * 19.0);
                }
            }

            #[test]
            #[ignore = "needs OpenBLAS, which `.ci/run` installs"]
            fn complex_vectors() {
                let (library, rng, n) = (library(), &mut SmallRng::seed_from_u64(2), N as i32);
                let (lx, ly, alpha) = (Layout::new(N).inc(2), Layout::new(N).inc(-1), Z::new(0.6, -0.8));
                let [mut x, mut y]: [Vec<Z>; 2] = array::from_fn(|_| random(rng, 2 * N));
                let (mut u, mut v, mut ours, mut theirs, mut real) = (x.clone(), y.clone(), [alpha], [alpha], [0.0]);
                let (p, q) = (u.as_mut_ptr(), v.as_mut_ptr());

                let terms: $t = (0..N).map(|i| x[2 * i].l1_norm() * y[N - 1 - i].l1_norm()).sum();
                blas::dot(CPU, &x, lx, &y, ly, &mut ours).unwrap();
                cblas!(library, concat!($z, "dotu_sub"), n => i32, p => _, 2 => i32, q => _, -1 => i32, theirs.as_mut_ptr() => _);
                assert_close("dot", &parts(&ours), &parts(&theirs), N as $t * E * terms);
                blas::dotc(CPU, &x, lx, &y, ly, &mut ours).unwrap();
                cblas!(library, concat!($z, "dotc_sub"), n => i32, p => _, 2 => i32, q => _, -1 => i32, theirs.as_mut_ptr() => _);
                assert_close("dotc", &parts(&ours), &parts(&theirs), N as $t * E * terms);
                blas::asum(CPU, &x, lx, &mut real).unwrap();
                let theirs = cblas!(library, concat!($r, $z, "asum"), n => i32, p => _, 2 => i32; $t);
                assert_close("asum", &real, &[theirs], N as $t * E * theirs);
                blas::nrm2(CPU, &x, lx, &mut real).unwrap();
                let theirs = cblas!(library, concat!($r, $z, "nrm2"), n => i32, p => _, 2 => i32; $t);
                assert_close("nrm2", &real, &[theirs], N as $t * E * theirs);

                blas::scal(CPU, alpha, &mut x, lx).unwrap();
                blas::axpy(CPU, alpha, &x, lx, &mut y, ly).unwrap();
                cblas!(library, concat!($z, "scal"), n => i32, &raw const alpha => _, p => _, 2 => i32);
                cblas!(library, concat!($z, "axpy"), n => i32, &raw const alpha => _, p => _, 2 => i32, q => _, -1 => i32);
                assert_close("updates", &parts(&[x, y].concat()), &parts(&[u, v].concat()), 4.0 * E * 19.0);
            }

            #[test]
            #[ignore = "needs OpenBLAS, which `.ci/run` installs"]
            fn rotations() {
                let (library, rng, one) = (library(), &mut SmallRng::seed_from_u64(3), Layout::new(1));
                let assert_near = |name, ours: &[$t], theirs: &[$t]| {
                    for (ours, theirs) in ours.iter().zip(theirs) {
                        assert_close(name, &[*ours], &[*theirs], 8.0 * E * theirs.abs());
                    }
                };
                for _ in 0..1000 {
                    let mut theirs: [$t; 4] = array::from_fn(|_| rng.random_range(-9.0..9.0));
                    let ([mut a, mut b, mut c, mut s], at) = (theirs.map(|x| [x]), theirs.as_mut_ptr());
                    let [p0, p1, p2, p3] = [0, 1, 2, 3].map(|k| at.wrapping_add(k));
                    blas::rotg(CPU, &mut a, &mut b, one, &mut c, &mut s).unwrap();
                    cblas!(library, concat!($r, "rotg"), p0 => _, p1 => _, p2 => _, p3 => _);
                    assert_near("rotg", &[a, b, c, s].concat(), &theirs);

                    let mut theirs: [Z; 3] = array::from_fn(|_| Z::new(rng.random_range(-9.0..9.0), rng.random_range(-9.0..9.0)));
                    let ([mut a, mut b, mut s], at, mut their_c) = (theirs.map(|z| [z]), theirs.as_mut_ptr(), [0.0]);
                    blas::rotg(CPU, &mut a, &mut b, one, &mut c, &mut s).unwrap();
                    cblas!(library, concat!($z, "rotg"), at => _, at.add(1) => _, their_c.as_mut_ptr() => *mut $t, at.add(2) => _);
                    assert_close("complex rotg", &parts(&[a, b, s].concat()), &parts(&theirs), 8.0 * E * 18.0);
                    assert_near("complex rotg", &c, &their_c);

                    // The scales need up to two rescalings.
                    let mut scale = || (10.0 as $t).powf(rng.random_range(-15.0..15.0));
                    let mut theirs = [scale(), scale(), rng.random_range(-9.0..9.0), rng.random_range(-9.0..9.0)];
                    let ([mut d1, mut d2, mut x1, y1], at) = (theirs.map(|x| [x]), theirs.as_mut_ptr());
                    let (mut ours, mut rotation) = ([[0.0; 5]], [0.0; 5]);
                    blas::rotmg(CPU, &mut d1, &mut d2, &mut x1, &y1, one, &mut ours).unwrap();
                    cblas!(library, concat!($r, "rotmg"), at => _, at.add(1) => _, at.add(2) => _, y1[0] => $t, rotation.as_mut_ptr() => *mut $t);
                    assert_near("rotmg", &[d1, d2, x1].concat(), &theirs);
                    assert_near("rotmg's rotation", &ours[0], &rotation);
                }
            }
        }
    )*};
}
precision! {
    single: f32, "s", "c";
    double: f64, "d", "z";
}
