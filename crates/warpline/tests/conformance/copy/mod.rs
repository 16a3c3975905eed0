//! Batched copies, against a plain loop.

mod faults;
mod huge;
mod shapes;

use rand::{Rng, SeedableRng, rngs::SmallRng, seq::SliceRandom};
use warpline::{BatchCopy, Buffer, Device, Error, Integer};
use warpline_oracle as oracle;

use crate::data::{self, Guarded, Sample};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Ranges,
    Gather,
    Fill,
    Repeat,
    /// With sizes in bytes, and in items.
    Bytes,
    Items,
}

const COPIES: [Form; 4] = [Form::Ranges, Form::Gather, Form::Bytes, Form::Items];
const FILLS: [Form; 2] = [Form::Fill, Form::Repeat];

/// Source starts, target starts and lengths, of which a form ignores those that it has not.
#[derive(Clone, Debug, Default)]
struct Batch {
    ranges: Vec<[u64; 3]>,
    source_length: usize,
    target_length: usize,
}

trait Number: Integer + Sample {
    fn wrapping(number: u64) -> Self;
}

macro_rules! numbers {
    ($($t:ty)*) => {$(
        impl Number for $t {
            fn wrapping(number: u64) -> Self {
                number as $t
            }
        }
    )*};
}
numbers!(u32 u64 i32 i64);

fn upload<N: Number>(device: &Device, numbers: impl IntoIterator<Item = u64>) -> Buffer<N> {
    device.upload(&numbers.into_iter().map(N::wrapping).collect::<Vec<_>>()).unwrap()
}

impl Batch {
    /// In random order, with guards between the targets, from sources that may overlap. One of them
    /// starts the source and one ends it.
    fn scattered(seed: u64, lengths: impl IntoIterator<Item = u64>) -> Self {
        let (rng, mut end) = (&mut SmallRng::seed_from_u64(seed), 0);
        let lengths: Vec<_> = lengths.into_iter().collect();
        let source_length = lengths.iter().max().unwrap_or(&0) + 100;
        let range = |(at, length): (usize, u64)| {
            let last = source_length - length;
            end += length + rng.random_range(0..4);
            [
                [0, last, rng.random_range(0..=last), rng.random_range(0..=last)][at % 4],
                end - length,
                length,
            ]
        };
        let mut ranges: Vec<_> = lengths.into_iter().enumerate().map(range).collect();
        ranges.shuffle(rng);
        Self { ranges, source_length: source_length as usize, target_length: end as usize }
    }

    /// Checks the target, the offsets, the guards around both, and the fault.
    #[track_caller]
    fn check<T: Sample, N: Number>(&self, device: &Device, form: Form) {
        let (rng, context) =
            (&mut SmallRng::seed_from_u64(1), &(device, form, size_of::<T>(), self.ranges.len()));
        let (fills, packs) = (FILLS.contains(&form), matches!(form, Form::Gather | Form::Repeat));
        let items =
            data::random::<T>(rng, if fills { self.ranges.len() } else { self.source_length });
        let mut want = data::random::<T>(rng, self.target_length);
        let (source, mut target) =
            (device.upload(&items).unwrap(), Guarded::new(device, rng, &want, 16, 16));
        let ranges = self
            .ranges
            .iter()
            .map(|&[from, to, length]| ((!fills).then_some(from), (!packs).then_some(to), length));
        let oracle::Copied { offsets: want_offsets, first_bad } =
            oracle::copy(ranges, &items, &mut want);

        let column = |k: usize| self.ranges.iter().map(move |range| range[k]);
        let [from, to, lengths] = [0, 1, 2].map(|k| upload::<N>(device, column(k)));
        let mut offsets =
            Guarded::new(device, rng, &vec![N::wrapping(7); want_offsets.len()], 1, 1);
        let size = size_of::<T>() as u64;
        let addresses =
            |k, start: u64| upload::<u64>(device, column(k).map(|at| start + at * size));
        let called = match form {
            Form::Ranges => {
                BatchCopy::new(&from, &to, &lengths).run(device, &source, target.view_mut())
            }
            Form::Gather => BatchCopy::gather(&from, &lengths, offsets.view_mut()).run(
                device,
                &source,
                target.view_mut(),
            ),
            Form::Fill => BatchCopy::fill(&to, &lengths).run(device, &source, target.view_mut()),
            Form::Repeat => BatchCopy::repeat(&lengths).run(device, &source, target.view_mut()),
            Form::Bytes | Form::Items => {
                let from = addresses(0, source.as_view().as_ptr() as u64);
                let to = addresses(1, target.view_mut().as_mut_ptr() as u64);
                let sizes = upload::<N>(device, column(2).map(|length| length * size));
                let copy = match form {
                    Form::Bytes => BatchCopy::pointers(&from, &to, &sizes),
                    _ => BatchCopy::pointers(&from, &to, &lengths).of::<T>(),
                };
                // SAFETY: these forms are only given good ranges, whose targets are apart.
                unsafe { copy.run(device) }
            }
        };
        let total = want_offsets[self.ranges.len()];
        let overflows = packs && total > want.len() as u64;
        match (called.and_then(|()| device.synchronize()), overflows, first_bad) {
            (Err(Error::OutputTooSmall { needed, capacity, .. }), true, _) => {
                assert_eq!((needed, capacity), (total, want.len()), "{context:?}");
            }
            (Err(Error::BadRange { index, .. }), false, Some(bad)) => {
                assert_eq!(index, bad, "{context:?}")
            }
            (Ok(()), false, None) => {}
            (result, ..) => {
                panic!("{result:?} for {total} items and bad {first_bad:?}: {context:?}")
            }
        }
        // A fault fails the first read of each.
        _ = (target.view().to_vec(), offsets.view().to_vec());
        target.assert_holds(&want, context);
        if form == Form::Gather {
            offsets.assert_holds(
                &want_offsets.into_iter().map(N::wrapping).collect::<Vec<_>>(),
                context,
            );
        }
    }
}
