//! warpline's scan and sort as candle's custom operations, along the last axis of an `f32` tensor.

use candle_core::{CpuStorage, CustomOp1, Error, Layout, Result, Shape, Tensor, WithDType};
use warpline::{Element, Scan, Sort, View, ViewMut, op::Sum};

/// The devices that the operations run on. Keep it: it holds the kernels and the scratch.
pub struct Warpline {
    #[cfg(feature = "cuda")]
    bridge: Option<warpline::cudarc::Bridge>,
}

impl Warpline {
    pub fn new(_device: &candle_core::Device) -> Result<Self> {
        #[cfg(feature = "cuda")]
        let bridge = _device
            .as_cuda_device()
            .ok()
            .map(|cuda| warpline::cudarc::Bridge::new(&cuda.cuda_stream()));
        Ok(Self {
            #[cfg(feature = "cuda")]
            bridge: bridge.transpose().map_err(Error::wrap)?,
        })
    }

    pub fn cumsum(&self, x: &Tensor) -> Result<Tensor> {
        self.apply::<f32>(x, |[rows, length], from, to| {
            Scan::inclusive(Sum).along(&[rows, length], 1).run(from.device(), from, to)
        })
    }

    pub fn argsort(&self, x: &Tensor) -> Result<Tensor> {
        self.apply::<u32>(x, |[rows, length], from, to| {
            Sort::ascending().rows(rows, length).argsort(from.device(), from, to)
        })
    }

    fn apply<O: Output>(&self, x: &Tensor, call: Call<O>) -> Result<Tensor> {
        x.contiguous()?.apply_op1_no_bwd(&ByRows { call, _devices: self })
    }
}

#[cfg(not(feature = "cuda"))]
trait Output: Element + WithDType {}
#[cfg(feature = "cuda")]
trait Output:
    Element + WithDType + candle_core::cuda::CudaDType + candle_core::cuda::cudarc::driver::DeviceRepr
{
}
impl Output for f32 {}
impl Output for u32 {}

type Call<O> = fn([usize; 2], View<'_, f32>, ViewMut<'_, O>) -> warpline::Result<()>;

struct ByRows<'a, O> {
    call: Call<O>,
    _devices: &'a Warpline,
}

/// The rows and their length, and where they lie in the storage.
fn rows_of(layout: &Layout) -> ([usize; 2], std::ops::Range<usize>) {
    let (&length, others) = layout.dims().split_last().unwrap_or((&1, &[]));
    (
        [others.iter().product(), length],
        layout.start_offset()..layout.start_offset() + layout.shape().elem_count(),
    )
}

impl<O: Output> CustomOp1 for ByRows<'_, O> {
    fn name(&self) -> &'static str {
        "warpline"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (rows, range) = rows_of(layout);
        let mut output = vec![O::zero(); range.len()];
        (self.call)(rows, (&storage.as_slice::<f32>()?[range]).into(), (&mut output).into())
            .map_err(Error::wrap)?;
        Ok((O::to_cpu_storage_owned(output), layout.shape().clone()))
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        storage: &candle_core::CudaStorage,
        layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        let bridge = self
            ._devices
            .bridge
            .as_ref()
            .ok_or_else(|| Error::msg("this `Warpline` is for the CPU"))?;
        let (rows, range) = rows_of(layout);
        let input = storage.as_cuda_slice::<f32>()?.slice(range);
        // SAFETY: the call writes every item.
        let mut output = unsafe { storage.device.alloc::<O>(input.len()) }?;
        bridge
            .lend(|on| (self.call)(rows, on.view(&input)?, on.view_mut(&mut output)?))
            .map_err(Error::wrap)?;
        Ok((O::wrap_cuda_slice(output, storage.device.clone()), layout.shape().clone()))
    }
}
