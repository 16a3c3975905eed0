//! A call for each workload that `warpline tune` saves.

use warpline::{
    __private::NOT_YET_COMPILED,
    BatchCopy, Bins, Buffer, Device, Element, Expand, Factorize, Gather, Histogram, Map, Merge,
    Reduce, Result, RunLengthEncode, Sampler, Scan, Scatter, Search, Select, Sort, SortBy, bf16,
    blas::{self, Layout},
    histogram::Sample,
    map::As,
    op::{ExactSum, Identity, Sum},
    operator,
};

/// Shorter scans have no knobs.
const LENGTH: usize = 1 << 18;

/// The device's tuner must refuse to compile.
pub fn call_all(device: &Device) -> Result<()> {
    let calls = Calls(device);
    calls.scans()?;
    calls.selections()?;
    calls.histograms()?;
    calls.reductions()?;
    calls.runs()?;
    calls.groups()?;
    calls.updates()?;
    calls.recurrences()?;
    calls.sorts()?;
    calls.orders()?;
    calls.moves()
}

#[track_caller]
fn stops(call: Result<()>) {
    assert_eq!(call, Err(NOT_YET_COMPILED));
}

#[operator]
fn less(a: u64, b: u64) -> bool {
    a < b
}

struct Calls<'a>(&'a Device);

impl Calls<'_> {
    fn items<T: Element>(&self) -> Result<Buffer<T>> {
        self.0.zeros(LENGTH)
    }

    fn scans(&self) -> Result<()> {
        let (device, sum, keys) = (self.0, || Scan::inclusive(Sum), self.items::<i32>()?);
        macro_rules! plain_and_by_key {
            ($($type:ty),*) => {$(
                let mut items = self.items::<$type>()?;
                stops(Scan::inclusive(Sum).run_in_place(device, &mut items));
                stops(Scan::inclusive(Sum).by_key(&keys).run_in_place(device, &mut items));
            )*};
        }
        plain_and_by_key!(u8, f32, f64, [f64; 2]);
        stops(Scan::inclusive(Sum).run(device, &self.items::<u8>()?, &mut self.items::<u32>()?));
        stops(Scan::inclusive(Sum).run(device, &keys, &mut self.items::<i64>()?));
        for axis in [0, 1] {
            stops(sum().along(&[512, 512], axis).run_in_place(device, &mut self.items::<f32>()?));
        }
        Ok(())
    }

    fn selections(&self) -> Result<()> {
        let (device, items, flags) = (self.0, &self.items::<u32>()?, &self.items()?);
        let (mut kept, mut sums) = (self.items()?, self.items::<u32>()?);
        let mut count = device.zeros(1)?;
        stops(Select::flagged(flags).run(device, items, &mut kept, &mut count));
        stops(Select::nonzero().run(device, items, &mut kept, &mut count));
        stops(Select::unique().run(device, items, &mut kept, &mut count));
        stops(RunLengthEncode::new().run(device, items, &mut kept, &mut sums, &mut count));
        stops(Reduce::new(Sum).by_key(items).run(device, items, &mut kept, &mut sums, &mut count));
        Ok(())
    }

    fn histograms(&self) -> Result<()> {
        for bins in [128, 1 << 16] {
            self.histogram::<u8>(bins)?;
            self.histogram::<u16>(bins)?;
            self.histogram::<i32>(bins)?;
            self.histogram::<i64>(bins)?;
            self.histogram::<f32>(bins)?;
            self.histogram::<f64>(bins)?;
        }
        Ok(())
    }

    fn histogram<T: Sample>(&self, bins: usize) -> Result<()> {
        let histogram = Histogram::new(Bins::even(0, 1 << 16, bins)?);
        stops(histogram.run(self.0, &self.items::<T>()?, &mut self.0.zeros::<u32>(bins)?));
        Ok(())
    }

    fn reductions(&self) -> Result<()> {
        let (device, x) = (self.0, &self.items::<f32>()?);
        stops(Reduce::new(Sum).run(device, &self.items::<u8>()?, &mut device.zeros::<u32>(1)?));
        stops(Reduce::new(Sum).run(device, x, &mut device.zeros::<f32>(1)?));
        stops(Reduce::new(Sum).run(device, &self.items::<f64>()?, &mut device.zeros::<f64>(1)?));
        stops(Reduce::arg_max().run(device, x, &mut device.zeros::<u64>(1)?));
        stops(Reduce::new(Sum).along(&[512, 512], 0).run(
            device,
            x,
            &mut device.zeros::<f32>(512)?,
        ));
        for layout in [Layout::new(127), Layout::new(4096), Layout::new(4096).inc(2)] {
            stops(blas::dot(device, x, layout, x, layout, &mut device.zeros(1)?));
            stops(blas::nrm2(device, x, layout, &mut device.zeros(1)?));
        }
        Ok(())
    }

    fn runs(&self) -> Result<()> {
        let (device, x, mut y) = (self.0, &self.items::<f32>()?, self.items::<f32>()?);
        stops(Reduce::new(ExactSum).run(device, x, y.slice_mut(..1)));
        stops(Reduce::new(ExactSum).run(device, x, &mut device.zeros::<f64>(1)?));
        let flags = &self.items::<u8>()?;
        for inner in [1, 64] {
            let shape = [LENGTH / inner, inner];
            stops(
                Scan::inclusive(Sum)
                    .along(&shape, 0)
                    .by_line_offsets(flags.slice(..2))
                    .run(device, x, &mut y),
            );
            let sums = Reduce::new(Sum).init(0.0).along(&shape, 0);
            stops(sums.by_line_offsets(flags.slice(..2)).run(device, x, y.slice_mut(..inner)));
        }
        Ok(())
    }

    fn groups(&self) -> Result<()> {
        let (device, x, indices) = (self.0, &self.items::<f32>()?, &self.items::<u32>()?);
        stops(Reduce::new(ExactSum).by_index(indices).run(device, x, &mut device.zeros::<f32>(8)?));
        stops(Reduce::new(Sum).by_index(indices).run(
            device,
            indices,
            &mut device.zeros::<u32>(8)?,
        ));
        Ok(())
    }

    fn updates(&self) -> Result<()> {
        let (device, x, mut y) = (self.0, &self.items::<f32>()?, self.items::<f32>()?);
        for layout in [Layout::new(4096), Layout::new(4096).inc(2)] {
            stops(blas::scal(device, 2f32, &mut y, layout));
            stops(blas::axpy(device, 2f32, x, layout, &mut y, layout));
        }
        stops(Map::cast().run(device, &self.items::<bf16>()?, &mut y));
        stops(Map::iota().run(device, (), &mut y));
        Ok(())
    }

    /// Only the sizes matter: of the values, and of what is loaded for each.
    fn recurrences(&self) -> Result<()> {
        let (singles, doubles) = (self.items::<f32>()?, self.items::<f64>()?);
        let lazies = [Map::<As<f64>>::cast().of(&singles), Map::new(Identity).of(&doubles)];
        for (lazy, axis) in lazies.iter().flat_map(|lazy| [(lazy, 0), (lazy, 1)]) {
            stops(Scan::inclusive(Sum).along(&[512, 512], axis).run(
                self.0,
                lazy,
                &mut self.items::<f64>()?,
            ));
        }
        Ok(())
    }

    fn sorts(&self) -> Result<()> {
        let (device, mut keys, mut values) = (self.0, self.items::<u32>()?, self.items::<u32>()?);
        stops(Sort::ascending().run_in_place(device, &mut keys));
        stops(Sort::ascending().values_in_place(&mut values).run_in_place(device, &mut keys));
        stops(Sort::ascending().run_in_place(device, &mut self.items::<u64>()?));
        stops(Sort::ascending().argsort(device, &self.items::<bf16>()?, &mut values));
        Ok(())
    }

    fn orders(&self) -> Result<()> {
        let (device, keys, mut output) = (self.0, &self.items::<u32>()?, self.items::<u32>()?);
        stops(Merge::ascending().run(device, keys.slice(..9), keys.slice(9..), &mut output));
        stops(SortBy::new(less).run_in_place(device, &mut self.items::<u64>()?));
        for rows in [1, 64] {
            let mut top_k = Sort::ascending().rows(rows, LENGTH / rows).first(50);
            stops(top_k.run(device, keys, output.slice_mut(..50 * rows)));
        }
        stops(Sort::ascending().nth(LENGTH / 2).run(device, keys, output.slice_mut(..1)));
        let (logits, draws) = (self.items::<f32>()?, device.zeros::<f32>(1)?);
        stops(Sampler::logits().run(device, &logits, &draws, output.slice_mut(..1)));
        stops(Factorize::new().run(
            device,
            keys,
            &mut output,
            &mut self.items::<u32>()?,
            &mut device.zeros(1)?,
        ));
        stops(Expand::new(keys).run(
            device,
            &mut output,
            &mut self.items::<u32>()?,
            &mut device.zeros(1)?,
        ));
        Ok(())
    }

    fn moves(&self) -> Result<()> {
        let (device, items, mut target) = (self.0, &self.items::<u32>()?, self.items::<u32>()?);
        stops(BatchCopy::new(items, items, items).run(device, items, &mut target));
        stops(BatchCopy::fill(items, items).run(device, items, &mut target));
        stops(Gather::new(items).run(device, items, &mut target));
        stops(Scatter::new(items).run(device, items, &mut target));
        for length in [1 << 10, 1 << 23] {
            stops(Search::lower_bound().run(device, &device.zeros(length)?, items, &mut target));
        }
        Ok(())
    }
}
