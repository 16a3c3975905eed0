//! The sampler against the oracle, and against the distribution that it is to have.

use rand::Rng;
use warpline::{Map, Sampler, bf16, f16, operator, sampler::Score};

use crate::{
    data::Sample,
    rig::{Rig, on_each},
};

const HIGHEST_DRAW: f32 = 1.0f32.next_down();

#[operator]
pub fn of_logit(logit: f32, greatest: f32, temperature: f32) -> f32 {
    ((logit - greatest) * temperature.recip()).exp()
}

#[operator]
fn of_weight(weight: f32, greatest: f32, temperature: f32) -> f32 {
    let ratio = weight / greatest;
    if temperature == 1.0 { ratio } else { (ratio.ln() * temperature.recip()).exp() }
}

/// A temperature, `top_k`, `top_p` and `min_p`.
type Options = (f32, u32, f32, f32);
type Scale = (fn() -> Sampler<'static>, fn(f32, f32, f32) -> f32);

const LOGITS: Scale = (Sampler::logits, |a, b, c| of_logit(a, b, c));
const WEIGHTS: Scale = (Sampler::weights, |a, b, c| of_weight(a, b, c));

/// One set of options is given as the host's values, and several as arrays that the rows take in turn.
#[track_caller]
fn check<T: Score + Sample + Into<f32>>(
    rig: &mut Rig<'_>,
    (sampler, ratio): Scale,
    items: &[T],
    rows: usize,
    options: &[Options],
) {
    let (length, of_row) = (items.len() / rows, |row: usize| options[row % options.len()]);
    let draw =
        |_| [0.0, HIGHEST_DRAW, rig.rng.random(), rig.rng.random()][rig.rng.random_range(0..4)];
    let draws = Vec::from_iter((0..rows).map(draw));
    let (temperatures, ks, ps, min_ps): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        (0..rows).map(of_row).collect();
    let ([temperatures, ps, min_ps], ks) =
        ([temperatures, ps, min_ps].map(|it| rig.input(&it)), rig.input(&ks));
    let sampler = match *options {
        [(temperature, k, p, min_p)] => {
            sampler().temperature(temperature).top_k(k).top_p(p).min_p(min_p)
        }
        _ => sampler()
            .temperature(temperatures.view())
            .top_k(ks.view())
            .top_p(ps.view())
            .min_p(min_ps.view()),
    };
    let (input, on_device, mut indices) = (rig.input(items), rig.input(&draws), rig.output(rows));
    sampler
        .rows(rows, length)
        .run(rig.device, input.view(), on_device.view(), indices.view())
        .unwrap();
    let want = items.chunks(length).enumerate().map(|(row, items)| {
        let (temperature, k, top_p, min_p) = of_row(row);
        let oracle = warpline_oracle::Sampler {
            top_k: if temperature == 0.0 { 1 } else { k as usize },
            top_p,
            min_p,
        };
        let items = Vec::from_iter(items.iter().map(|&item| item.into()));
        oracle.draw(&items, |item, greatest| ratio(item, greatest, temperature), draws[row]) as u32
    });
    indices.assert_has(want, &(rows, length, options, &draws));
}

const MIXED: &[Options] = &[
    (0.7, 50, 0.9, 0.0),
    (1.0, 0, 0.9, 0.0),
    (0.0, 0, 0.5, 0.0),
    (3.0, 700, 0.99, 0.001),
    (1.0, 0, 1.0, 0.0),
    (9.0, 0, 0.0, 0.0),
    (1.3, u32::MAX, 1.0, 0.05),
];

/// With masks, as a grammar leaves them.
fn logits(rig: &mut Rig<'_>, length: usize) -> Vec<f32> {
    let logit = |(at, it): (usize, &f32)| if at % 5 < 2 { f32::NEG_INFINITY } else { it / 3.0 };
    rig.random::<f32>(length).iter().enumerate().map(logit).collect()
}

#[test]
fn each_row_has_its_own_options() {
    on_each(1, |rig| {
        for (rows, length) in [(49, 9), (21, 1501)] {
            let logits = logits(rig, rows * length);
            check(rig, LOGITS, &logits, rows, MIXED);
        }
    });
}

#[test]
fn long_rows_that_blocks_share() {
    on_each(2, |rig| {
        let logits = logits(rig, 2 * 30_001);
        let halves = Vec::from_iter(logits.iter().map(|&it| bf16::from_f32(it)));
        for options in MIXED.chunks(1).chain([&MIXED[..2]]) {
            check(rig, LOGITS, &logits, 2, options);
        }
        for options in MIXED[..2].chunks(1) {
            check(rig, LOGITS, &halves, 2, options);
            check(rig, LOGITS, &[-3.0; 2 * 30_001], 2, options);
        }
    });
}

/// The kept items are sorted by their indices, which here are wider than their codes.
#[test]
fn a_few_hundred_of_a_long_row_of_halves() {
    on_each(8, |rig| {
        let halves = Vec::from_iter(logits(rig, 8 * 100_003).into_iter().map(bf16::from_f32));
        for k in [131, 256] {
            check(rig, LOGITS, &halves, 8, &[(9.0, k, 1.0, 0.0)]);
        }
    });
}

#[test]
fn weights_of_any_size() {
    on_each(3, |rig| {
        let weight = |it: &f32| f16::from_f32(it.max(-0.0).powi(3));
        let weights = Vec::from_iter(rig.random::<f32>(14 * 1501).iter().map(weight));
        check(rig, WEIGHTS, &weights, 14, MIXED);
    });
}

#[operator]
fn narrow(weight: f64) -> f32 {
    weight as f32
}

#[test]
fn no_weight_is_never_drawn_and_no_tail_is_dropped() {
    on_each(0, |rig| {
        for (weights, top_p, draw, want) in [
            ([0.0, 0.0, 0.5, 0.0, 0.5], 1.0, 0.0, 2),
            ([0.0, 0.0, 0.5, 0.0, 0.5], 1.0, 0.5, 4),
            ([0.0, 0.0, 0.5, 0.0, 0.5], 1.0, 0.99, 4),
            ([0.0, 0.0, 0.5, 0.0, 0.5], 0.5, HIGHEST_DRAW, 2),
            ([0.0, 1e-9, 1e-9, 1.0, 0.0], 1.0, 0.0, 1),
            ([0.0, 1e-9, 1e-9, 1.0, 0.0], 1.0, 1.5e-9, 2),
            ([1.0, f64::INFINITY, 1.0, f64::INFINITY, 1.0], 1.0, HIGHEST_DRAW, 3),
        ] {
            let (weights, draws, mut index) =
                (rig.input(&weights), rig.input(&[draw]), rig.output::<u8>(1));
            let lazy = Map::new(narrow).of(weights.view());
            Sampler::weights()
                .top_p(top_p)
                .run(rig.device, &lazy, draws.view(), index.view())
                .unwrap();
            index.assert_has([want], &draw);
        }
    });
}

#[test]
fn draws_have_the_distribution_of_the_softmax() {
    const LOGITS: [f32; 9] = [0.3, 2.0, -1.0, f32::NEG_INFINITY, 1.1, 0.0, -9.0, 1.7, 0.9];
    on_each(4, |rig| {
        let rows = rig.long() / 200;
        let draws = Vec::from_iter((0..rows).map(|_| rig.rng.random::<f32>()));
        let (logits, draws) = (rig.input(&LOGITS.repeat(rows)), rig.input(&draws));
        let mut indices = rig.device.zeros::<u32>(rows).unwrap();
        // The nucleus ends with the logit of 0.
        let sampler = Sampler::logits().temperature(2.0).top_p(0.92).rows(rows, 9);
        sampler.run(rig.device, logits.view(), draws.view(), &mut indices).unwrap();
        let weights =
            LOGITS.map(|logit| if logit < 0.0 { 0.0 } else { (f64::from(logit) / 2.0).exp() });
        let (indices, mut chi_squared) = (indices.to_vec().unwrap(), 0.0);
        for (at, weight) in (0..).zip(weights) {
            let seen = indices.iter().filter(|&&index| index == at).count() as f64;
            let expected = rows as f64 * weight / weights.iter().sum::<f64>();
            chi_squared +=
                if seen == expected { 0.0 } else { (seen - expected).powi(2) / expected };
        }
        // The 99.9th percentile, with five degrees of freedom.
        assert!(chi_squared < 20.52, "{chi_squared} on {}", rig.device);
    });
}

#[test]
fn a_limit_on_the_items_or_the_rows() {
    on_each(0, |rig| {
        let (weights, limit) =
            (rig.input(&[1.0f32, 1.0, 9.0, f32::NAN, 1.0, 1.0]), rig.input(&[1u64]));
        let (draws, mut indices) = (rig.input(&[0.9; 2]), rig.output::<u32>(2));
        let weights = weights.view().limit(limit.view());
        Sampler::weights()
            .rows(2, 3)
            .run(rig.device, weights, draws.view(), indices.view())
            .unwrap();
        indices.assert_has([2], &"rows");
        Sampler::weights()
            .run(rig.device, weights, draws.view().slice(..1), indices.view().slice(..1))
            .unwrap();
        indices.assert_has([0], &"items");
    });
}

#[test]
fn a_bad_row_is_skipped_and_the_first_is_reported() {
    const GOOD: (f32, [f32; 4]) = (2.0, [1.0, 1.0, 0.0, 0.5]);
    let with = |at: usize, value| {
        let mut row = GOOD;
        row.1[at] = value;
        row
    };
    on_each(0, |rig| {
        for ((bad, problem), ks) in [
            (with(0, -1.0), "has a temperature that is not zero or more"),
            (with(1, f32::NAN), "has a `top_p` that is not from 0 to 1"),
            (with(2, 1.5), "has a `min_p` that is not from 0 to 1"),
            (with(3, 1.0), "has a draw that is not from 0 to below 1"),
            ((f32::NAN, GOOD.1), "has a NaN or a negative weight"),
            ((-1e-40, GOOD.1), "has a NaN or a negative weight"),
            ((-0.0, GOOD.1), "has no weight at all"),
        ]
        .into_iter()
        .flat_map(|case| [(case, [0, 0, 2, 2]), (case, [2, 2, 0, 0])])
        {
            let rows = [GOOD, bad, (f32::NAN, GOOD.1), GOOD];
            let others = |it: f32| if it == 0.0 { 0.0 } else { 1e-3 };
            let (weights, ks) = (
                rig.input(rows.map(|it| [others(it.0), others(it.0), it.0]).as_flattened()),
                rig.input(&ks),
            );
            let [temperatures, ps, min_ps, draws] =
                [0, 1, 2, 3].map(|at| rig.input(&rows.map(|it| it.1[at])));
            let mut indices = rig.output::<u32>(4);
            let sampler = Sampler::weights().temperature(temperatures.view()).top_k(ks.view());
            let sampler = sampler.top_p(ps.view()).min_p(min_ps.view()).rows(4, 3);
            let call = sampler.run(rig.device, weights.view(), draws.view(), indices.view());
            assert_eq!(rig.fault(call), format!("row 1 {problem}, and was skipped"));
            indices.assert_marked().assert_has_at([(0, 2), (3, 2)], &problem);
        }
    });
}

#[test]
fn bad_arguments_are_refused() {
    on_each(0, |rig| {
        let (device, logits, draws) =
            (rig.device, rig.input(&[f32::NEG_INFINITY; 300]), rig.input(&[0.5]));
        let (mut index, mut byte, two) =
            (rig.output::<u32>(1), rig.output::<u8>(1), rig.input(&[1, 2]));
        let endless = draws.view().strided(&[1 << 24], &[0]);
        let mut run =
            |sampler: Sampler<'_>| sampler.run(device, logits.view(), draws.view(), index.view());
        let calls = [
            run(Sampler::logits().temperature(f32::NAN)),
            run(Sampler::logits().top_p(1.5)),
            run(Sampler::logits().min_p(-0.1)),
            run(Sampler::logits().top_k(two.view())),
            run(Sampler::logits().rows(2, 150)),
            run(Sampler::logits()),
            Sampler::logits().run(device, logits.view(), draws.view(), byte.view()),
            Sampler::logits().run(device, &endless, draws.view(), index.view()),
        ];
        let messages = [
            "`temperature` is NaN, but must be from 0 to inf",
            "`top_p` is 1.5, but must be from 0 to 1",
            "`min_p` is -0.1, but must be from 0 to 1",
            "`top_k` has 2 items, but needs 1: it is a single value",
            "`draws` has 1 items, but needs 2: one for each row",
            "row 0 has no weight at all, and was skipped",
            "`indices` are `u8`s, but must hold up to 299",
            "`input` has rows of 16777216 items, but they may have 16777215",
        ];
        assert_eq!(
            calls.map(|call| call.and_then(|()| device.synchronize()).unwrap_err().to_string()),
            messages
        );
        index.assert_marked().assert_has([], &"the index");
    });
}
