//! Every primitive against the oracle, under a seeded sample of its knobs' values.

use std::sync::{Arc, Mutex};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{
    __private::{Space, Tuner},
    BatchCopy, Bins, Device, Error, Expand, Factorize, Gather, Histogram, Merge, Reduce, Sampler,
    Scan, Search, Select, Sort, SortBy,
    blas::{self, Layout},
    op::Sum,
};

use crate::{
    data::{assert_identical, random},
    merge::by_remainder,
    sampler::of_logit,
    support::{gpus, is_emulated},
};

/// Picks a random point, and keeps it until it is told to pick again.
struct Dice(Mutex<(SmallRng, Option<Chosen>)>);
type Chosen = (Space, Vec<usize>);

impl Tuner for Dice {
    fn choose(&self, space: Space, _: &str, _: Vec<String>) -> Option<Vec<usize>> {
        let (rng, chosen) = &mut *self.0.lock().unwrap();
        let mut draw = || {
            space
                .knobs
                .iter()
                .map(|(_, values)| rng.random_range(0..values.len()))
                .collect::<Vec<_>>()
        };
        let fresh = std::iter::repeat_with(&mut draw).find(|point| space.allows(point))?;
        let (own, point) = chosen.get_or_insert((space.clone(), fresh));
        (own.kernel == space.kernel).then(|| point.clone())
    }
}

/// Gives `check` a length that takes the device through many waves. It is repeated until enough
/// variants have fitted.
fn sample(check: impl Fn(&Device, &mut SmallRng, usize) -> warpline::Result<()>) {
    for (seed, device) in (0..).zip(&gpus()) {
        let (gpu, rng) = (device.gpu().unwrap(), &mut SmallRng::seed_from_u64(seed));
        let dice = Arc::new(Dice(Mutex::new((SmallRng::seed_from_u64(!seed), None))));
        // SAFETY: it compiles nothing itself.
        unsafe { gpu.set_tuner(Some(dice.clone())) };
        let mut left = if is_emulated(device) { 4 } else { 8 };
        while left > 0 {
            let result = check(device, rng, gpu.card().processors * 40_000 + 77);
            let (space, point) = dice.0.lock().unwrap().1.take().expect("the call has knobs");
            println!("{device}: {:?}", space.values_at(&point));
            match result {
                Err(Error::Unfit { .. }) => {}
                result => left -= result.map(|()| 1).unwrap(),
            }
        }
    }
}

#[test]
fn scan() {
    sample(|device, rng, length| {
        let (items, keys) =
            (random::<f32>(rng, length), Vec::from_iter((0..length).map(|at| (at / 99) as u8)));
        let (mut on_device, by_key) = (device.upload(&items)?, rng.random());
        match by_key {
            true => Scan::inclusive(Sum)
                .by_key(&device.upload(&keys)?)
                .run_in_place(device, &mut on_device),
            false => Scan::inclusive(Sum).run_in_place(device, &mut on_device),
        }?;
        let mut oracle = warpline_oracle::Scan::new(|a, b| a + b, None, false);
        let want =
            items.iter().enumerate().map(|(at, &item)| oracle.push(item, by_key && at % 99 == 0));
        assert_identical(&on_device.to_vec()?, &want.collect::<Vec<_>>(), device);
        Ok(())
    });
}

#[test]
fn histogram() {
    sample(|device, rng, length| {
        let (samples, bins) = (random::<u16>(rng, length), [64, 1 << 16][rng.random_range(0..2)]);
        let (mut counts, mut want) = (device.zeros::<u32>(bins)?, vec![0; bins]);
        Histogram::new(Bins::even(0, 1 << 16, bins)?).run(
            device,
            device.upload(&samples)?.slice(1..),
            &mut counts,
        )?;
        samples[1..].iter().for_each(|&sample| want[(usize::from(sample) * bins) >> 16] += 1);
        assert_identical(&counts.to_vec()?, &want, device);
        Ok(())
    });
}

#[test]
fn copy() {
    sample(|device, rng, length| {
        let source = random::<u8>(rng, 50_000);
        let size = |k: usize| {
            rng.random_range(
                0..[128, 40, 1100, 128, 9, 128, 1, 40_000][if k % 97 == 5 { 7 } else { k % 7 }],
            )
        };
        let lengths: Vec<u32> = (0..length / 200).map(size).collect();
        let starts: Vec<u32> = lengths.iter().map(|_| rng.random_range(0..10_000)).collect();
        let range = |(&start, &length): (&u32, &u32)| &source[start as usize..][..length as usize];
        let want: Vec<u8> = starts.iter().zip(&lengths).flat_map(range).copied().collect();
        let (mut offsets, mut target) =
            (device.zeros::<u32>(starts.len() + 1)?, device.zeros(want.len())?);
        BatchCopy::gather(&device.upload(&starts)?, &device.upload(&lengths)?, &mut offsets).run(
            device,
            &device.upload(&source)?,
            &mut target,
        )?;
        assert_identical(&target.to_vec()?, &want, device);
        Ok(())
    });
}

#[test]
fn elementwise() {
    sample(|device, rng, length| {
        let (n, inc) = ([3, 127, 5000][rng.random_range(0..3)], rng.random_range(1..3));
        let layout = Layout::new(n).inc(inc as isize).batches(length / n, inc * n + 1);
        let [x, mut y] = [0; 2].map(|_| random::<f32>(rng, layout.span().unwrap()));
        let mut on_device = device.upload(&y)?;
        blas::axpy(device, 0.3, &device.upload(&x)?, layout, &mut on_device, layout)?;
        (0..length / n * n)
            .map(|k| k / n * (inc * n + 1) + k % n * inc)
            .for_each(|at| y[at] += 0.3 * x[at]);
        assert_identical(&on_device.to_vec()?, &y, device);
        Ok(())
    });
}

#[test]
fn reduce() {
    sample(|device, rng, length| {
        let items = random::<f32>(rng, length);
        let input = device.upload(&items)?;
        for n in [127, length / 2] {
            let (rows, mut sums) =
                ((length / n).min(300), device.zeros::<f32>((length / n).min(300))?);
            Reduce::new(Sum).rows(rows, n).run(device, input.slice(..rows * n), &mut sums)?;
            let sum = |row: &[f32]| {
                warpline_oracle::reduce(row.iter().copied(), None, |a, b| a + b).unwrap()
            };
            assert_identical(
                &sums.to_vec()?,
                &items.chunks(n).take(rows).map(sum).collect::<Vec<_>>(),
                device,
            );
        }
        Ok(())
    });
}

#[test]
fn lines() {
    sample(|device, rng, length| {
        let (items, inner) =
            (random::<u32>(rng, length / 70 * 70), [1, 35][rng.random_range(0..2)]);
        let (mut on_device, mut want) = (device.upload(&items)?, items.clone());
        Scan::inclusive(Sum)
            .along(&[2, items.len() / 2 / inner, inner], 1)
            .run_in_place(device, &mut on_device)?;
        for half in want.chunks_mut(items.len() / 2) {
            (inner..half.len()).for_each(|at| half[at] = half[at].wrapping_add(half[at - inner]));
        }
        assert_identical(&on_device.to_vec()?, &want, device);
        Ok(())
    });
}

#[test]
fn select() {
    sample(|device, rng, length| {
        let mut items = Vec::from_iter(random::<u32>(rng, length).iter().map(|item| item % 3));
        let (mut output, mut count) = (device.zeros(length)?, device.zeros(1)?);
        Select::unique().run(device, &device.upload(&items)?, &mut output, &mut count)?;
        items.dedup();
        assert_identical(&output.to_vec()?[..count.to_vec()?[0] as usize], &items, device);
        Ok(())
    });
}

#[test]
fn sort() {
    sample(|device, rng, length| {
        let (keys, mut indices) = (random::<u16>(rng, length), device.zeros::<u32>(length)?);
        Sort::ascending().argsort(device, &device.upload(&keys)?, &mut indices)?;
        let want = warpline_oracle::argsort(&keys, u16::cmp).into_iter().map(|at| at as u32);
        assert_identical(&indices.to_vec()?, &want.collect::<Vec<_>>(), device);
        Ok(())
    });
}

#[test]
fn gather() {
    sample(|device, rng, length| {
        let (indices, table, mut output) =
            (random::<u8>(rng, length), random::<f32>(rng, 256), device.zeros(length)?);
        Gather::new(&device.upload(&indices)?).run(device, &device.upload(&table)?, &mut output)?;
        assert_identical(
            &output.to_vec()?,
            &Vec::from_iter(indices.iter().map(|&at| table[usize::from(at)])),
            device,
        );
        Ok(())
    });
}

#[test]
fn search() {
    sample(|device, rng, length| {
        let (items, needles, mut places) =
            (random::<u32>(rng, 70_001), random::<u32>(rng, length), device.zeros(length)?);
        Search::lower_bound().run(
            device,
            &device.upload(&items)?,
            &device.upload(&needles)?,
            &mut places,
        )?;
        let want = needles
            .iter()
            .map(|needle| warpline_oracle::bisect(&items, |item| item < needle) as u32);
        assert_identical(&places.to_vec()?, &want.collect::<Vec<_>>(), device);
        Ok(())
    });
}

#[test]
fn merge() {
    sample(|device, rng, length| {
        let (mut keys, mut output) = (random::<u32>(rng, length), device.zeros(length)?);
        if rng.random() {
            SortBy::new(by_remainder).run(device, &device.upload(&keys)?, &mut output)?;
            keys.sort_by_key(crate::merge::remainder);
        } else {
            let (a, b) = keys.split_at_mut(length / 3);
            a.sort_unstable();
            b.sort_unstable();
            Merge::ascending().run(device, &device.upload(a)?, &device.upload(b)?, &mut output)?;
            keys.sort_unstable();
        }
        assert_identical(&output.to_vec()?, &keys, device);
        Ok(())
    });
}

#[test]
fn top_k() {
    sample(|device, rng, length| {
        let (mut keys, mut least) = (random::<u32>(rng, length), device.zeros(40)?);
        Sort::ascending().first(40).run(device, &device.upload(&keys)?, &mut least)?;
        keys.sort_unstable();
        assert_identical(&least.to_vec()?, &keys[..40], device);
        Ok(())
    });
}

#[test]
fn median() {
    sample(|device, rng, length| {
        let (mut keys, mut median) = (random::<u32>(rng, length), device.zeros(1)?);
        Sort::ascending().nth(length / 2).run(device, &device.upload(&keys)?, &mut median)?;
        assert_identical(&median.to_vec()?, &[*keys.select_nth_unstable(length / 2).1], device);
        Ok(())
    });
}

#[test]
fn sampler() {
    sample(|device, rng, length| {
        let logits = Vec::from_iter((0..length).map(|_| rng.random_range(-9f32..9.0)));
        let (draw, mut token) = (rng.random::<f32>(), device.zeros::<u32>(1)?);
        let (on_device, draws) = (device.upload(&logits)?, device.upload(&[draw])?);
        Sampler::logits().top_p(0.9).run(device, &on_device, &draws, &mut token)?;
        let oracle = warpline_oracle::Sampler { top_k: 0, top_p: 0.9, min_p: 0.0 };
        let want = oracle.draw(&logits, |logit, greatest| of_logit(logit, greatest, 1.0), draw);
        assert_identical(&token.to_vec()?, &[want as u32], device);
        Ok(())
    });
}

#[test]
fn expand() {
    sample(|device, rng, length| {
        let lengths = Vec::from_iter((0..length / 8).map(|_| rng.random_range(0..16u32)));
        let pairs = (0u32..)
            .zip(&lengths)
            .flat_map(|(at, &length)| (0..length).map(move |rank| (at, rank)));
        let want: (Vec<_>, Vec<_>) = pairs.unzip();
        let (mut owners, mut ranks) =
            (device.zeros::<u32>(want.0.len())?, device.zeros::<u32>(want.0.len())?);
        Expand::new(&device.upload(&lengths)?).run(
            device,
            &mut owners,
            &mut ranks,
            &mut device.zeros(1)?,
        )?;
        assert_identical(&owners.to_vec()?, &want.0, device);
        assert_identical(&ranks.to_vec()?, &want.1, device);
        Ok(())
    });
}

#[test]
fn factorize() {
    sample(|device, rng, length| {
        let keys = random::<u16>(rng, length);
        let (mut distinct, mut ids) = (device.zeros(1 << 16)?, device.zeros::<u32>(length)?);
        Factorize::new().run(
            device,
            &device.upload(&keys)?,
            &mut distinct,
            &mut ids,
            &mut device.zeros(1)?,
        )?;
        let (want, places) = warpline_oracle::factorize(&keys, |key| key);
        assert_identical(&distinct.to_vec()?[..want.len()], &want, device);
        assert_identical(
            &ids.to_vec()?,
            &Vec::from_iter(places.iter().map(|&it| it as u32)),
            device,
        );
        Ok(())
    });
}
