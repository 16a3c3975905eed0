//! The one way from a file of kernels to their launch.

use std::{
    ffi::CStr,
    fmt::Debug,
    hash::Hash,
    marker::PhantomData,
    sync::{Arc, OnceLock},
};

use arrayvec::ArrayVec;

use super::{Argument, Config, Constant, DeviceType, Gpu, Grid, Kernel, Module, Source, headers};
use crate::{Error, Result};

/// All that is compiled into a program. Devices find what they have loaded by it.
pub trait Key: Constant + Clone + Debug + Hash + Eq + Send + Sync + 'static {}
impl<T: Constant + Clone + Debug + Hash + Eq + Send + Sync + 'static> Key for T {}

/// A key, or a part of one, that is only numbers and types.
pub trait Variant: Key + Copy {}
impl<T: Key + Copy> Variant for T {}

/// A file with `N` kernels, whose first parameter is an `A`.
pub struct Program<A, const N: usize> {
    file: &'static str,
    names: [&'static CStr; N],
    arguments: PhantomData<fn(A)>,
}

impl<A: DeviceType + 'static, const N: usize> Program<A, N> {
    /// The file's path is from `src`.
    pub const fn new(file: &'static str, names: [&'static CStr; N]) -> Self {
        Self { file, names, arguments: PhantomData }
    }

    /// The kernels of one variant. Each device compiles and loads it once.
    pub fn load(&self, gpu: &Gpu, variant: impl Key) -> Result<Arc<[Entry<A>; N]>> {
        gpu.programs.get((self.file, variant), |(_, variant)| {
            let define = |config: &mut Config| {
                variant.define("", config);
                A::declare(config);
            };
            let (module, mut entries) =
                (compile(gpu, self.file, variant, &define)?, ArrayVec::new());
            for name in self.names {
                let (kernel, resident) = (module.kernel(name)?, OnceLock::new());
                entries.push(Entry { kernel, resident, arguments: PhantomData });
            }
            Ok(entries.into_inner().ok().expect("each name has an entry"))
        })
    }
}

fn compile(
    gpu: &Gpu,
    file: &str,
    variant: &dyn Debug,
    define: &dyn Fn(&mut Config),
) -> Result<Module> {
    log::debug!("{file} on {}: {variant:?}", gpu.name());
    let mut config = Config::default();
    define(&mut config);
    let mut source = Source::new(headers::text_of(file).expect("it is one of the library's files"));
    source.config = Some(config.into_header());
    gpu.compile(source.strict_floats())
}

/// A loaded kernel of a [`Program`].
pub struct Entry<A> {
    kernel: Kernel,
    resident: OnceLock<usize>,
    arguments: PhantomData<fn(A)>,
}

impl<A: Copy + 'static> Entry<A> {
    /// # Safety
    ///
    /// As for [`Kernel::launch`], where `rest` are for the parameters after the first.
    pub unsafe fn launch(&self, grid: Grid, arguments: &A, rest: &[Argument<'_>]) -> Result<()> {
        let all: ArrayVec<_, 8> = [arguments.into()].iter().chain(rest).copied().collect();
        // SAFETY: the first argument has the layout that the kernel was compiled for, and the caller
        // vouches for the others.
        unsafe { self.kernel.launch(grid, &all) }
    }

    /// How many blocks the card holds at once. Their size must be the same in every call.
    pub fn resident_blocks(&self, gpu: &Gpu, block: Grid) -> Result<usize> {
        if let Some(&blocks) = self.resident.get() {
            return Ok(blocks);
        }
        let blocks = self.kernel.blocks_per_processor(block)? * gpu.card.processors;
        Error::unless_fits(blocks > 0, "an SM cannot hold one block")?;
        Ok(*self.resident.get_or_init(|| blocks))
    }
}
