//! BLAS against the oracle.

mod bad_input;
mod containers;
mod huge;
mod layouts;
mod openblas;
mod routines;
mod values;

use std::fmt::Debug;

use rand::{SeedableRng, rngs::SmallRng};
use warpline::{Device, Scalar, View, ViewMut, blas::Layout};
use warpline_oracle::blas::positions;

use crate::data::{Guarded, Sample, random};

/// Where a call's scalars come from.
#[derive(Clone, Copy, Debug)]
pub enum Scalars {
    Host,
    Device,
    PerBatch,
}

/// The shape of one call. All its data follows from that.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub layouts: [Layout; 2],
    /// How many items `x` and `y` stand from their buffers' starts.
    pub offsets: [usize; 2],
    pub scalars: Scalars,
}

impl Case {
    pub fn of(layout: Layout) -> Self {
        Self { layouts: [layout; 2], offsets: [0; 2], scalars: Scalars::Host }
    }

    fn rng(&self) -> SmallRng {
        SmallRng::seed_from_u64(self.layouts[0].span().unwrap() as u64)
    }

    fn batches(&self) -> usize {
        self.layouts[0].batch_count()
    }

    fn vectors<T: Sample>(&self, device: &Device, rng: &mut SmallRng) -> [Vectors<T>; 2] {
        [0, 1].map(|k| {
            let items = random(rng, self.layouts[k].span().unwrap());
            Vectors::new(device, rng, self.layouts[k], items, self.offsets[k])
        })
    }

    fn scalars<T: Sample>(&self, device: &Device, rng: &mut SmallRng) -> Factors<T> {
        let count = if matches!(self.scalars, Scalars::PerBatch) { self.batches() } else { 1 };
        let values = random(rng, count);
        let on_device = Guarded::new(device, rng, &values, 1, 0);
        Factors {
            values,
            on_device: Some(on_device).filter(|_| !matches!(self.scalars, Scalars::Host)),
        }
    }

    /// Checks an update of `x` and `y` against its meaning for one pair of a batch, and that the
    /// gaps are left alone.
    fn check_update<T: Sample>(
        &self,
        device: &Device,
        rng: &mut SmallRng,
        name: &str,
        run: impl FnOnce(ViewMut<'_, T>, ViewMut<'_, T>) -> warpline::Result<()>,
        meaning: impl Fn(usize, T, T) -> [T; 2],
    ) {
        let context = (name, std::any::type_name::<T>(), device, self);
        let [mut x, mut y] = self.vectors::<T>(device, rng);
        run(x.buffer.view_mut(), y.buffer.view_mut())
            .unwrap_or_else(|why| panic!("{why}: {context:?}"));
        for batch in 0..self.batches() {
            for (i, j) in x.places(batch).zip(y.places(batch)) {
                [x.host[i], y.host[j]] = meaning(batch, x.host[i], y.host[j]);
            }
        }
        x.assert_agrees(&context);
        y.assert_agrees(&context);
    }

    /// Checks a reduction against its meaning for one batch.
    fn check_reduction<T: Sample, R: Sample>(
        &self,
        device: &Device,
        name: &str,
        run: impl FnOnce(View<'_, T>, View<'_, T>, ViewMut<'_, R>) -> warpline::Result<()>,
        meaning: impl Fn(&[T], &[T]) -> R,
    ) {
        let (context, rng) = ((name, std::any::type_name::<T>(), device, self), &mut self.rng());
        let ([x, y], noise) = (self.vectors::<T>(device, rng), random(rng, self.batches()));
        let mut results = Guarded::new(device, rng, &noise, 1, 3);
        run(x.buffer.view(), y.buffer.view(), results.view_mut())
            .unwrap_or_else(|why| panic!("{why}: {context:?}"));
        let want: Vec<_> =
            (0..self.batches()).map(|b| meaning(&x.vector(b), &y.vector(b))).collect();
        results.assert_holds(&want, &context);
    }
}

/// An operand on a device, and what it should hold.
struct Vectors<T> {
    buffer: Guarded<T>,
    host: Vec<T>,
    layout: Layout,
}

impl<T: Sample> Vectors<T> {
    fn new(
        device: &Device,
        rng: &mut SmallRng,
        layout: Layout,
        host: Vec<T>,
        offset: usize,
    ) -> Self {
        Self { buffer: Guarded::new(device, rng, &host, offset, offset), host, layout }
    }

    fn places(&self, batch: usize) -> impl Iterator<Item = usize> + use<T> {
        positions(self.layout.n(), self.layout.increment(), batch * self.layout.stride())
    }

    fn vector(&self, batch: usize) -> Vec<T> {
        self.places(batch).map(|at| self.host[at]).collect()
    }

    #[track_caller]
    fn assert_agrees(&self, context: &dyn Debug) {
        self.buffer.assert_holds(&self.host, context);
    }
}

struct Factors<T> {
    values: Vec<T>,
    on_device: Option<Guarded<T>>,
}

impl<T: Sample> Factors<T> {
    fn argument(&self) -> Scalar<'_, T> {
        self.on_device.as_ref().map_or_else(|| self.values[0].into(), |values| values.view().into())
    }

    fn of(&self, batch: usize) -> T {
        self.values[batch % self.values.len()]
    }
}
