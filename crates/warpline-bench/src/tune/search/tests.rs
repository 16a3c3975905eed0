//! The search, against made-up costs with noise.

use rand::{Rng, SeedableRng, rngs::SmallRng};

use super::*;

const SIZES: [usize; 5] = [7, 5, 4, 6, 2];
const POOR: [usize; 5] = [0, 4, 0, 0, 1];

/// Each case's time, or none if the variant does not fit.
type Costs = fn(&[f64]) -> Option<Vec<f64>>;

struct MadeUp {
    costs: Costs,
    usual: Point,
    noise: f64,
    rng: SmallRng,
    most_tries: usize,
    samples: usize,
    trials: Vec<(Point, Fate)>,
}

fn times(costs: Costs, point: &[usize]) -> Option<Vec<f64>> {
    costs(&point.iter().map(|&at| at as f64).collect::<Vec<_>>())
}

impl Bench for MadeUp {
    fn prepare(&mut self, point: &Point) -> Attempt<()> {
        assert!(allows(point));
        Ok(times(self.costs, point).map(drop).ok_or((Flaw::DoesNotFit, String::new())))
    }

    /// The fastest variants of all are wrong.
    fn check(&mut self, point: &Point) -> Attempt<()> {
        Ok(if is_wrong(point) { Err((Flaw::IsWrong, String::new())) } else { Ok(()) })
    }

    /// One sample in 30 is an outlier.
    fn sample(&mut self, point: Option<&Point>) -> Attempt<Vec<f64>> {
        self.samples += 1;
        let point = point.unwrap_or(&self.usual);
        assert!(!is_wrong(point));
        let noisy = |time: f64| {
            let outlier = if self.rng.random_ratio(1, 30) { 1.25 } else { 1.0 };
            time * outlier * (1.0 + self.noise * self.rng.random_range(-1.7..1.7))
        };
        Ok(Ok(times(self.costs, point).unwrap().into_iter().map(noisy).collect()))
    }

    fn record(&mut self, point: &Point, fate: &Fate) {
        self.trials.push((point.clone(), fate.clone()));
    }

    fn is_out_of_time(&self) -> bool {
        self.trials.len() >= self.most_tries
    }
}

fn allows(point: &[usize]) -> bool {
    point[2] != 3 || point[4] == 0
}

fn is_wrong(point: &[usize]) -> bool {
    point[3] == 5
}

fn search(costs: Costs, usual: &[usize], weights: &[f64], seed: u64) -> Search<'static, MadeUp> {
    let (rng, usual) = (SmallRng::seed_from_u64(seed), usual.to_vec());
    Search {
        explorer: Explorer::new(SIZES.into(), &allows, usual.clone(), seed),
        bench: MadeUp {
            costs,
            usual,
            noise: 0.02,
            rng,
            most_tries: usize::MAX,
            samples: 0,
            trials: Vec::new(),
        },
        score: Score { weights: weights.into(), worst_case: 1.03 },
        in_flight: 15,
    }
}

fn bowl(x: &[f64]) -> Option<Vec<f64>> {
    let far =
        (x[0] - 4.0).powi(2) + (x[1] - 1.0).powi(2) + (x[2] - 2.0).powi(2) + (5.0 - x[3]) + x[4];
    Some(vec![1.0 + 0.1 * far])
}

/// Two knobs trade against each other along a narrow ridge, at whose end nothing fits.
fn ridge(x: &[f64]) -> Option<Vec<f64>> {
    let off = (x[0] + x[1] - 5.0).abs();
    (x[0] + x[2] < 8.0).then(|| vec![2.0 + 0.8 * off + 0.15 * x[1] - 0.1 * x[2] - 0.05 * x[3]])
}

/// The start lies in the shallower one.
fn two_valleys(x: &[f64]) -> Option<Vec<f64>> {
    let near = 1.3 + 0.15 * (x[0] + (x[1] - 3.0).abs() + x[2]);
    let far = 1.0 + 0.15 * ((x[0] - 5.0).abs() + x[1] + (x[2] - 2.0).abs());
    Some(vec![near.min(far) + 0.02 * (x[3] - 2.0).abs()])
}

#[test]
fn from_a_poor_start_it_gets_within_3_percent_of_the_best_in_a_fraction_of_the_tries() {
    for costs in [bowl, ridge, two_valleys] {
        let mut all = search(costs, &POOR, &[1.0], 0);
        (all.explorer, all.bench.noise) = (all.explorer.exhaustive(), 0.0);
        let best = times(costs, &all.run().unwrap().unwrap().point).unwrap()[0];
        assert_eq!(all.bench.trials.len(), 7 * 5 * 7 * 6);
        for seed in 0..20 {
            let mut search = search(costs, &POOR, &[1.0], seed);
            let winner = search.run().unwrap().unwrap();
            assert!(
                times(costs, &winner.point).unwrap()[0] <= 1.03 * best,
                "{winner:?} from seed {seed}"
            );
            assert!(search.bench.trials.len() < 400, "{} tries", search.bench.trials.len());
        }
    }
}

#[test]
fn clear_losers_get_few_samples() {
    let mut search = search(bowl, &[4, 1, 2, 4, 0], &[1.0], 1);
    assert!(search.run().unwrap().is_none());
    let closing = MOST_ROUNDS + (FINALISTS + 1) * FINAL_ROUNDS + 2 * CONFIRMING_ROUNDS;
    assert!(search.bench.samples - closing < 3 * search.bench.trials.len());
}

#[test]
fn noise_alone_seldom_makes_a_winner() {
    let winners =
        (0..100).filter_map(|seed| search(|_| Some(vec![1.0]), &POOR, &[1.0], seed).run().unwrap());
    assert!(winners.count() <= 5);
}

#[test]
fn weights_decide_between_cases_within_the_bound_on_the_worst() {
    // The first knob trades the cases against each other. Its last value costs the first too much.
    let costs: Costs = |x| {
        Some(vec![
            [1.0, 0.7, 0.95, 1.3][x[0].min(3.0) as usize],
            [1.0, 0.95, 0.7, 0.2][x[0].min(3.0) as usize],
        ])
    };
    for (weights, want) in [([3.0, 1.0], 1), ([1.0, 3.0], 2)] {
        let winner = search(costs, &POOR, &weights, 2).run().unwrap().unwrap();
        assert_eq!(winner.point[0], want);
        assert!(
            (winner.mean - 1.32).abs() < 0.03 && (winner.least - 1.05).abs() < 0.03,
            "{winner:?}"
        );
    }
}

#[test]
fn a_search_that_ran_out_of_time_goes_on_from_its_trials() {
    let mut first = search(bowl, &POOR, &[1.0], 3);
    first.bench.most_tries = 25;
    assert!(first.run().unwrap().is_some() && first.bench.trials.len() == 25);
    let mut second = search(bowl, &POOR, &[1.0], 3);
    first.bench.trials.iter().for_each(|(point, fate)| second.learn(point, fate));
    assert_eq!(second.run().unwrap().unwrap().point, [4, 1, 2, 4, 0]);
    let is_repeated =
        |(point, _): &(Point, _)| first.bench.trials.iter().any(|(old, _)| old == point);
    assert!(!second.bench.trials.iter().any(is_repeated));
}
