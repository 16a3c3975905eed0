//! Captured chains of calls.

use warpline::{Buffer, Device, Error, Reduce, Select, Sort, op::Sum};

use crate::support::{devices, gpus};

struct Chain {
    input: Buffer<u32>,
    kept: Buffer<u32>,
    count: Buffer<u64>,
    sum: Buffer<u32>,
}

impl Chain {
    fn new(device: &Device, length: usize) -> Self {
        let [input, kept, sum] = [length, length, 1].map(|length| device.zeros(length).unwrap());
        Self { input, kept, sum, count: device.zeros(1).unwrap() }
    }

    fn run(&mut self) -> warpline::Result<()> {
        let device = self.input.device();
        Select::nonzero().run(device, &self.input, &mut self.kept, &mut self.count)?;
        Sort::descending().run_in_place(device, self.kept.limit_mut(&self.count))?;
        Reduce::new(Sum).init(0).run(device, self.kept.limit(&self.count), &mut self.sum)
    }
}

#[test]
fn a_chain_runs_at_each_replay_whatever_becomes_of_the_scratch() {
    for device in &devices() {
        let mut chain = Chain::new(device, 30_000);
        chain.run().unwrap();
        device.copy(&[5], chain.input.slice_mut(..1)).unwrap();
        // SAFETY: only this thread has the device.
        let mut graph = unsafe { device.capture(&mut chain, Chain::run) }.unwrap();
        assert_eq!(chain.sum.to_vec().unwrap(), [0], "a capture runs nothing");
        for step in [1, 7, 29_999, 2] {
            let items: Vec<u32> =
                (0..30_000).map(|at| if at % step == 0 { at } else { 0 }).collect();
            device.copy(&items, &mut chain.input).unwrap();
            // SAFETY: the buffers are the same.
            unsafe { graph.replay(&mut chain) }.unwrap();
            let want: Vec<_> = items.into_iter().rev().filter(|&item| item != 0).collect();
            assert!(chain.kept.to_vec().unwrap().starts_with(&want), "{device}");
            assert_eq!(chain.sum.to_vec().unwrap(), [want.iter().sum::<u32>()]);
            Chain::new(device, 40_000).run().unwrap();
            device.release_scratch();
        }
    }
}

#[test]
fn a_first_call_cannot_be_captured() {
    for device in &gpus() {
        let mut chain = Chain::new(device, 30_000);
        // SAFETY: only this thread has the device.
        let error = unsafe { device.capture(&mut chain, Chain::run) }.unwrap_err();
        assert_eq!(
            error.to_string(),
            "work that is captured in a graph cannot allocate, as a first call does"
        );
        chain.run().and(device.synchronize()).unwrap();
    }
}

#[test]
fn a_capture_that_waits_allocates_or_frees_fails_and_harms_nothing() {
    for device in gpus() {
        let kept = device.upload(&[7u8]).unwrap();
        let mut spare = Some(device.zeros::<u8>(1).unwrap());
        let misdeeds: [&mut dyn FnMut() -> warpline::Result<()>; 4] = [
            &mut || device.synchronize(),
            &mut || kept.to_vec().map(drop),
            &mut || device.zeros::<u8>(1).map(drop),
            &mut || spare.take().map_or(Ok(()), |_| Ok(())),
        ];
        for misdeed in misdeeds {
            // SAFETY: only this thread has the device.
            let error = unsafe { device.capture(&mut (), |()| misdeed()) }.unwrap_err();
            assert!(matches!(error, Error::Capturing { .. }), "{error}");
        }
        assert_eq!(kept.to_vec().unwrap(), [7]);
    }
}
