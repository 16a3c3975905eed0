//! Every routine on every type.

use std::ops::{Add, Mul, Sub};

use warpline::{
    Complex, Device, bf16,
    blas::{self, Float, Layout, Number, Real, ScaledBy},
    f16,
};
use warpline_oracle::{blas as oracle, reduce};

use super::{Case, Scalars};
use crate::{
    data::Sample,
    support::{devices, is_emulated},
};

/// What the oracle needs of a real or complex number.
pub trait Arithmetic:
    Float + Sample + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn conjugate(self) -> Self;
    fn magnitude(self) -> Self::Real;
    fn times(self, real: Self::Real) -> Self;
    fn norm(items: &[Self]) -> Self::Real;
}

macro_rules! arithmetic {
    ($($t:ty),*) => {$(
        impl Arithmetic for $t {
            fn conjugate(self) -> Self {
                self
            }
            fn magnitude(self) -> $t {
                self.abs()
            }
            fn times(self, real: $t) -> Self {
                self * real
            }
            fn norm(items: &[Self]) -> $t {
                oracle::Real::nrm2(items.as_chunks::<1>().0)
            }
        }

        impl Arithmetic for Complex<$t> {
            fn conjugate(self) -> Self {
                self.conj()
            }
            fn magnitude(self) -> $t {
                self.re.abs() + self.im.abs()
            }
            fn times(self, real: $t) -> Self {
                self * real
            }
            fn norm(items: &[Self]) -> $t {
                oracle::Real::nrm2(&items.iter().map(|z| [z.re, z.im]).collect::<Vec<_>>())
            }
        }
    )*};
}
arithmetic!(f32, f64);

fn sum<T: Arithmetic>(items: impl Iterator<Item = T>) -> T {
    reduce(items, None, T::add).unwrap_or_default()
}

/// How a type's items are computed on: the conversions there and back.
pub type Conversions<T> = (fn(T) -> <T as Number>::Computed, fn(<T as Number>::Computed) -> T);

pub fn unconverted<T: Float>() -> Conversions<T> {
    (|x| x, |x| x)
}

impl Case {
    pub fn scal<T: ScaledBy<A> + Sample, A: Arithmetic>(
        &self,
        device: &Device,
        scale: impl Fn(A, T) -> T,
    ) {
        let rng = &mut self.rng();
        let alpha = self.scalars::<A>(device, rng);
        self.check_update::<T>(
            device,
            rng,
            "scal",
            |_, y| blas::scal(device, alpha.argument(), y, self.layouts[1]),
            |batch, x, y| [x, scale(alpha.of(batch), y)],
        );
    }

    pub fn axpy<T: Number<Computed: Arithmetic> + Sample>(
        &self,
        device: &Device,
        (up, down): Conversions<T>,
    ) {
        let (rng, [lx, ly]) = (&mut self.rng(), self.layouts);
        let alpha = self.scalars::<T::Computed>(device, rng);
        self.check_update::<T>(
            device,
            rng,
            "axpy",
            |x, y| blas::axpy(device, alpha.argument(), &x, lx, y, ly),
            |batch, x, y| [x, down(up(y) + alpha.of(batch) * up(x))],
        );
    }

    pub fn dot<T: Number<Computed: Arithmetic> + Sample>(
        &self,
        device: &Device,
        (up, _): Conversions<T>,
    ) {
        let [lx, ly] = self.layouts;
        self.check_reduction::<T, _>(
            device,
            "dot",
            |x, y, results| blas::dot(device, x, lx, y, ly, results),
            |x, y| sum(x.iter().zip(y).map(|(&x, &y)| up(x) * up(y))),
        );
    }

    pub fn copy<T: Sample>(&self, device: &Device) {
        let (rng, [lx, ly]) = (&mut self.rng(), self.layouts);
        self.check_update::<T>(
            device,
            rng,
            "copy",
            |x, y| blas::copy(device, &x, lx, y, ly),
            |_, x, _| [x, x],
        );
    }

    pub fn swap<T: Sample>(&self, device: &Device) {
        let (rng, [lx, ly]) = (&mut self.rng(), self.layouts);
        self.check_update::<T>(
            device,
            rng,
            "swap",
            |x, y| blas::swap(device, x, lx, y, ly),
            |_, x, y| [y, x],
        );
    }

    fn rot<T: Arithmetic<Real: Sample> + ScaledBy<S>, S: Arithmetic>(
        &self,
        device: &Device,
        scale: fn(S, T) -> T,
    ) {
        let (rng, [lx, ly]) = (&mut self.rng(), self.layouts);
        let (c, s) = (self.scalars::<T::Real>(device, rng), self.scalars::<S>(device, rng));
        self.check_update::<T>(
            device,
            rng,
            "rot",
            |x, y| blas::rot(device, x, lx, y, ly, c.argument(), s.argument()),
            |b, x, y| {
                [
                    x.times(c.of(b)) + scale(s.of(b), y),
                    y.times(c.of(b)) - scale(s.of(b).conjugate(), x),
                ]
            },
        );
    }

    fn rotm<T: Real + Sample + oracle::Real + From<i8>>(&self, device: &Device) {
        let (rng, [lx, ly]) = (&mut self.rng(), self.layouts);
        let mut rotations = self.scalars::<[T; 5]>(device, rng);
        for (rotation, flag) in rotations.values.iter_mut().zip([-1, 0, 1, -2].into_iter().cycle())
        {
            rotation[0] = flag.into();
        }
        if let Some(on_device) = &mut rotations.on_device {
            device.copy(&rotations.values, on_device.view_mut()).unwrap();
        }
        self.check_update::<T>(
            device,
            rng,
            "rotm",
            |x, y| blas::rotm(device, x, lx, y, ly, rotations.argument()),
            |batch, x, y| T::rotm(x, y, rotations.of(batch)),
        );
    }

    pub fn nrm2<T: Arithmetic<Real: Sample>>(&self, device: &Device) {
        let layout = self.layouts[0];
        self.check_reduction(
            device,
            "nrm2",
            |x, _, to| blas::nrm2(device, x, layout, to),
            |x, _| T::norm(x),
        );
    }

    /// The routines that all of the real and complex types have.
    fn shared<T: Arithmetic<Real: Arithmetic + PartialOrd> + ScaledBy<T>>(&self, device: &Device) {
        let [lx, ly] = self.layouts;
        self.scal::<T, T>(device, T::mul);
        self.axpy::<T>(device, unconverted());
        self.rot::<T, T>(device, T::mul);
        self.dot::<T>(device, unconverted());
        self.nrm2::<T>(device);
        let magnitudes = |x: &[T]| x.iter().map(|x| x.magnitude()).collect::<Vec<_>>();
        let extreme = |x: &[T], beats: fn(&_, &_) -> _| {
            oracle::extreme(&magnitudes(x), beats).unwrap() as u64
        };
        self.check_reduction::<T, _>(
            device,
            "dotc",
            |x, y, results| blas::dotc(device, x, lx, y, ly, results),
            |x, y| sum(x.iter().zip(y).map(|(&x, &y)| x.conjugate() * y)),
        );
        self.check_reduction(
            device,
            "asum",
            |x, _, to| blas::asum(device, x, lx, to),
            |x, _| sum(magnitudes(x).into_iter()),
        );
        self.check_reduction(
            device,
            "iamax",
            |x, _, to| blas::iamax(device, x, lx, to),
            |x, _| extreme(x, PartialOrd::gt),
        );
        self.check_reduction(
            device,
            "iamin",
            |x, _, to| blas::iamin(device, x, lx, to),
            |x, _| extreme(x, PartialOrd::lt),
        );
    }
}

/// Compiling is what an emulated card's time goes on, so it takes one case, which `turn` varies.
fn on_each(turn: usize, check: impl Fn(&Device, Case)) {
    let padded = Layout::new(127).batches(37, 131);
    let cases = [
        Case {
            layouts: [padded, padded.batches(37, 127)],
            offsets: [0, 1],
            scalars: Scalars::PerBatch,
        },
        Case { offsets: [3, 3], ..Case::of(Layout::new(70_003)) },
        Case {
            layouts: [
                Layout::new(1500).inc(2).batches(9, 3001),
                Layout::new(1500).inc(-1).batches(9, 1500),
            ],
            offsets: [1, 0],
            scalars: Scalars::Device,
        },
    ];
    for (k, device) in devices().iter().enumerate() {
        match is_emulated(device) {
            true => check(device, cases[(turn + k) % cases.len()]),
            false => cases.iter().for_each(|&case| check(device, case)),
        }
    }
}

macro_rules! precisions {
    ($($real:ident, $complex:ident: $t:ty, $turn:literal;)*) => {$(
        #[test]
        fn $real() {
            on_each($turn, |device, case| {
                case.shared::<$t>(device);
                case.rotm::<$t>(device);
            });
        }

        #[test]
        fn $complex() {
            on_each($turn + 1, |device, case| {
                case.shared::<Complex<$t>>(device);
                case.scal::<Complex<$t>, $t>(device, |alpha, x| x * alpha);
                case.rot::<Complex<$t>, $t>(device, |s, x| x * s);
            });
        }
    )*};
}
precisions! {
    single, single_complex: f32, 2;
    double, double_complex: f64, 1;
}

#[test]
fn halves_compute_in_f32() {
    fn check<T: Number<Computed = f32> + ScaledBy<f32> + Sample>(
        turn: usize,
        (up, down): Conversions<T>,
    ) {
        on_each(turn, |device, case| {
            case.scal::<T, f32>(device, |alpha, x| down(alpha * up(x)));
            case.axpy::<T>(device, (up, down));
            case.dot::<T>(device, (up, down));
        });
    }
    check(2, (f16::to_f32, f16::from_f32));
    check(0, (bf16::to_f32, bf16::from_f32));
}

#[test]
fn copy_and_swap_take_any_element() {
    on_each(2, |device, case| {
        case.copy::<u8>(device);
        case.swap::<f32>(device);
        case.copy::<[u16; 3]>(device);
        case.swap::<Complex<f64>>(device);
    });
}
