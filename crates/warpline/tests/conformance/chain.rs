//! A chain of calls that uses every kind of scratch.

use warpline::{Buffer, Device, Gather, Result, Scan, Select, Sort, op::Sum};

pub struct Chain {
    input: Buffer<u32>,
    kept: Buffer<u32>,
    sums: Buffer<u32>,
    offsets: Buffer<u32>,
    pub count: Buffer<u64>,
}

impl Chain {
    pub fn new(device: &Device, length: usize) -> Result<Self> {
        let zeros = || device.zeros(length);
        Ok(Self {
            input: zeros()?,
            kept: zeros()?,
            sums: zeros()?,
            offsets: device.zeros(1)?,
            count: device.zeros(1)?,
        })
    }

    /// Makes the input each multiple of `step` at its own place, and zero elsewhere.
    pub fn load(&mut self, step: usize) -> Result<()> {
        let items: Vec<_> =
            (0..self.input.len()).map(|at| if at % step == 0 { at as u32 } else { 0 }).collect();
        self.kept.device().copy(&items, &mut self.input)
    }

    pub fn run(&mut self) -> Result<()> {
        let Self { input, kept, sums, offsets, count } = self;
        let device = input.device();
        Select::nonzero().run(device, &*input, &mut *kept, &mut *count)?;
        Sort::descending().run_in_place(device, kept.limit_mut(&*count))?;
        Gather::new(kept.limit(&*count)).run(device, &*input, &mut *sums)?;
        Scan::inclusive(Sum).by_offsets(&*offsets).run_in_place(device, sums.limit_mut(&*count))
    }

    pub fn check(&self, step: usize) -> Result<()> {
        let (multiples, mut sum) = ((step..self.input.len()).step_by(step).rev(), 0u32);
        let want: Vec<_> = multiples
            .map(|item| {
                sum = sum.wrapping_add(item as u32);
                sum
            })
            .collect();
        assert!(
            self.sums.slice(..self.count.to_vec()?[0] as usize).to_vec()? == want,
            "{:?}, {step}",
            self.input
        );
        Ok(())
    }

    pub fn exercise(device: &Device, length: usize, step: usize) -> Result<()> {
        let mut chain = Self::new(device, length)?;
        chain.load(step)?;
        chain.run()?;
        chain.check(step)
    }
}
