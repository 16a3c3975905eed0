//! The search for a workload's best variant, on anything that can time one.

mod explorer;
mod score;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use self::score::{Rounds, worst};
pub(crate) use self::{
    explorer::{Explorer, Point},
    score::Score,
};
use crate::{Result, statistics::Ratio};

const MOST_ROUNDS: usize = 11;
/// A variant is dropped once it costs this much more than the best, divided by its rounds so far.
const MARGIN: f64 = 0.3;
/// The luckiest of many noisy scores is seldom the best, so the first few meet again.
const FINALISTS: usize = 5;
const FINAL_ROUNDS: usize = 15;
const CONFIRMING_ROUNDS: usize = 32;
/// Less is not worth an entry.
const LEAST_GAIN: f64 = 1.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Flaw {
    DoesNotFit,
    DoesNotCompile,
    Fails,
    IsWrong,
    Faults,
    Hangs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Fate {
    /// Each case's time, over that of the usual values.
    Timed(Vec<f64>),
    Dropped(Flaw, String),
}

/// The outer error ends the search, and the inner one only drops the variant.
pub(crate) type Attempt<T> = Result<Result<T, (Flaw, String)>>;

pub(crate) trait Bench {
    /// Starts what can go on while other variants are timed.
    fn prepare(&mut self, point: &Point) -> Attempt<()>;
    fn check(&mut self, point: &Point) -> Attempt<()>;
    /// Times each case once, with a variant or with the usual values.
    fn sample(&mut self, point: Option<&Point>) -> Attempt<Vec<f64>>;
    fn record(&mut self, point: &Point, fate: &Fate);
    fn is_out_of_time(&self) -> bool;
}

/// A variant that beat the usual values afresh, with its speed-ups.
#[derive(Debug)]
pub(crate) struct Winner {
    pub point: Point,
    pub mean: f64,
    pub least: f64,
}

pub(crate) struct Search<'a, B> {
    pub bench: B,
    pub explorer: Explorer<'a>,
    pub score: Score,
    /// How many variants are being prepared at a time.
    pub in_flight: usize,
}

impl<B: Bench> Search<'_, B> {
    pub fn learn(&mut self, point: &Point, fate: &Fate) {
        let cost =
            if let Fate::Timed(ratios) = fate { Some(self.score.cost(ratios)) } else { None };
        self.explorer.learn(point, cost);
    }

    pub fn run(&mut self) -> Result<Option<Winner>> {
        let usual = self.race(&[], MOST_ROUNDS)?.0;
        let mut queue = VecDeque::new();
        while !self.bench.is_out_of_time() {
            if queue.len() < self.in_flight
                && let Some(point) = self.explorer.propose()
            {
                match self.bench.prepare(&point)? {
                    Ok(()) => queue.push_back(point),
                    Err((flaw, why)) => self.conclude(&point, Fate::Dropped(flaw, why)),
                }
                continue;
            }
            let Some(point) = queue.pop_front() else { break };
            let fate = self.try_out(&point, &usual)?;
            self.conclude(
                &point,
                fate.map_or_else(|(flaw, why)| Fate::Dropped(flaw, why), Fate::Timed),
            );
        }
        self.choose_finalist()?.map_or(Ok(None), |point| self.confirm(point))
    }

    fn conclude(&mut self, point: &Point, fate: Fate) {
        self.bench.record(point, &fate);
        self.learn(point, &fate);
    }

    fn try_out(&mut self, point: &Point, usual: &Rounds) -> Attempt<Vec<f64>> {
        if let Err(flaw) = self.bench.check(point)? {
            return Ok(Err(flaw));
        }
        let best = self.explorer.ranking().first().map_or(1.0, |(cost, _)| cost.min(1.0));
        let mut rounds = Rounds::default();
        loop {
            match self.bench.sample(Some(point))? {
                Ok(round) => rounds.0.push(round),
                Err(flaw) => return Ok(Err(flaw)),
            }
            let (ratios, count) = (rounds.ratios_to(usual), rounds.0.len());
            if count == MOST_ROUNDS
                || self.score.cost(&ratios) > best * (1.0 + MARGIN / count as f64)
            {
                return Ok(Ok(ratios));
            }
        }
    }

    /// Samples the usual values and some variants in turn. Those that fail are left out.
    fn race(&mut self, points: &[Point], count: usize) -> Result<(Rounds, Vec<(Point, Rounds)>)> {
        let mut usual = Rounds::default();
        let mut others: Vec<_> =
            points.iter().map(|point| (point.clone(), Rounds::default())).collect();
        for _ in 0..count {
            usual.0.push(self.bench.sample(None)?.map_err(|(_, why)| why)?);
            for (point, mut rounds) in std::mem::take(&mut others) {
                match self.bench.sample(Some(&point))? {
                    Ok(round) => {
                        rounds.0.push(round);
                        others.push((point, rounds));
                    }
                    Err((flaw, why)) => self.conclude(&point, Fate::Dropped(flaw, why)),
                }
            }
        }
        Ok((usual, others))
    }

    fn choose_finalist(&mut self) -> Result<Option<Point>> {
        let mut finalists = Vec::new();
        // Each is checked again, since it may be known only from an earlier run.
        for (_, point) in self.explorer.ranking().to_vec() {
            match self.bench.check(&point)? {
                Ok(()) => finalists.push(point),
                Err((flaw, why)) => self.conclude(&point, Fate::Dropped(flaw, why)),
            }
            if finalists.len() == FINALISTS {
                break;
            }
        }
        let (usual, others) = self.race(&finalists, FINAL_ROUNDS)?;
        let costs = others.into_iter().map(|(point, rounds)| (rounds.ratios_to(&usual), point));
        let bounded = costs.filter(|(ratios, _)| worst(ratios) <= self.score.worst_case);
        Ok(bounded
            .min_by(|a, b| self.score.mean(&a.0).total_cmp(&self.score.mean(&b.0)))
            .map(|it| it.1))
    }

    /// These samples had no part in choosing it, so they are not biased in its favour.
    fn confirm(&mut self, point: Point) -> Result<Option<Winner>> {
        let (usual, mut others) = self.race(&[point], CONFIRMING_ROUNDS)?;
        let Some((point, rounds)) = others.pop() else { return Ok(None) };
        let means = |rounds: &Rounds| {
            rounds.0.iter().map(|round| self.score.mean(round)).collect::<Vec<_>>()
        };
        let is_clear = Ratio::of_pairs(&means(&usual), &means(&rounds)).low > 1.0;
        let ratios = rounds.ratios_to(&usual);
        let (mean, slowest) = (1.0 / self.score.mean(&ratios), worst(&ratios));
        let wins = is_clear && mean >= LEAST_GAIN && slowest <= self.score.worst_case;
        Ok(wins.then(|| Winner { point, mean, least: 1.0 / slowest }))
    }
}
