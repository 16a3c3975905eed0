//! The worker's part: tries variants on a workload's cases, all of which it holds at once.

use std::time::Instant;

use warpline::{__private::Space, Device, Error};

use super::{
    Event, Order, Trial, Verdict,
    judge::{Judge, Snapshots},
    search::{Attempt, Bench, Explorer, Fate, Flaw, Point, Score, Search},
    steering::{Request, Steering},
};
use crate::{
    Result, Stopwatch,
    measure::{Phase, Race, Subject, WARM_UP},
};

pub(crate) fn tune<'a>(
    race: Race<'a>,
    mut cases: Vec<&mut dyn Subject>,
    (order, score, began): (&Order, Score, Instant),
    tell: &'a dyn Fn(Event),
) -> Result<Verdict> {
    let device = race.rig.device().clone();
    let (judge, steering) = (Judge::new(&device)?, Steering::take(&device)?);
    let mut driver = Driver { race, steering, device, tell };
    let calibrate = |case: &mut &mut dyn Subject| {
        judge.calibrate(&mut **case, |case| driver.run_once(case, None))
    };
    let snapshots = cases.iter_mut().map(calibrate).collect::<Result<Vec<_>>>()?;
    let request = driver.steering.wheel().request.clone();
    let Some(Request { space, usual, workloads }) = request else {
        return Ok(Verdict::Skipped("it asks for no knobs".into()));
    };
    if cases
        .iter_mut()
        .zip(&snapshots)
        .any(|(case, snapshots)| snapshots.is_none() && case.check().is_none())
    {
        return Err("its variants cannot be checked: give it `writes` or `checked_by`".into());
    }
    if let Some((name, _)) =
        space.knobs.iter().find(|(_, it)| (1..it.len()).any(|k| it[..k].contains(&it[k])))
    {
        return Err(format!("the knob `{name}` lists two values that print the same").into());
    }
    let warming = Instant::now();
    while warming.elapsed() < WARM_UP {
        cases.iter_mut().try_for_each(|case| driver.time(*case, None).map(drop))?;
    }

    let sizes = space.knobs.iter().map(|(_, values)| values.len()).collect();
    let place = |((_, values), usual): (&(_, Vec<String>), &String)| {
        values.iter().position(|value| value == usual).unwrap_or(values.len() / 2)
    };
    let (start, allows) =
        (space.knobs.iter().zip(&usual).map(place).collect(), |point: &[usize]| {
            space.allows(point)
        });
    let explorer = Explorer::new(sizes, &allows, start, order.seed);
    let mut search = Search {
        explorer: if order.exhaustive { explorer.exhaustive() } else { explorer },
        score,
        in_flight: 2 * driver.steering.threads(),
        bench: Trials {
            driver,
            judge,
            cases,
            snapshots,
            space: space.clone(),
            loaded: None,
            is_tainted: false,
            began,
            seconds: order.seconds,
        },
    };
    for Trial { values, fate } in &order.known {
        let has_these_cases =
            !matches!(fate, Fate::Timed(ratios) if ratios.len() != search.score.weights.len());
        if let Some(point) = space.point_of(values).filter(|_| has_these_cases) {
            search.learn(&point, fate);
        }
    }
    let winner = search.run();
    search.bench.driver.device.synchronize()?;
    tell(Event::Trying(None));
    if search.bench.is_tainted {
        return Ok(Verdict::Tainted);
    }
    Ok(match winner? {
        None if search.explorer.ranking().is_empty() => {
            let why = match search.bench.is_out_of_time() {
                true => "the budget ran out before a variant was timed",
                false => "no variant was timed",
            };
            Verdict::Skipped(why.into())
        }
        None => Verdict::Unbeaten,
        Some(winner) => Verdict::Won {
            kernel: space.kernel.into(),
            workloads,
            values: space.values_at(&winner.point),
            mean: winner.mean,
            least: winner.least,
        },
    })
}

/// Runs cases under a variant.
struct Driver<'a> {
    race: Race<'a>,
    steering: Steering,
    device: Device,
    tell: &'a dyn Fn(Event),
}

impl Driver<'_> {
    fn time(&mut self, case: &mut dyn Subject, point: Option<&Point>) -> Result<f64> {
        let Self { race, steering, .. } = self;
        steering.under(point, || race.time_once(case.synchronizes(), |watch| case.run(watch)))
    }

    fn run_once(&self, case: &mut dyn Subject, point: Option<&Point>) -> Result<()> {
        let enqueued = self.steering.under(point, || {
            (self.race.pulse)(Phase::SetUp);
            case.compile()?;
            (self.race.pulse)(Phase::Run);
            case.run(&mut Stopwatch::stopped())
        });
        let finished = self.device.synchronize();
        (self.race.pulse)(Phase::SetUp);
        enqueued.and(Ok(finished?))
    }
}

struct Trials<'a, 'c> {
    driver: Driver<'a>,
    judge: Judge,
    cases: Vec<&'c mut dyn Subject>,
    snapshots: Vec<Option<Snapshots>>,
    space: Space,
    /// The variant that all the cases last compiled, if they agree.
    loaded: Option<Option<Point>>,
    /// Whether a variant went wrong, and so may have overwritten anything.
    is_tainted: bool,
    began: Instant,
    seconds: f64,
}

impl Trials<'_, '_> {
    /// Blames a variant for what goes wrong in `work`. A fault leaves the device useless.
    fn attempt<T>(
        &mut self,
        point: Option<&Point>,
        work: impl FnOnce(&mut Self) -> Attempt<T>,
    ) -> Attempt<T> {
        if self.is_tainted {
            return Err("the data cannot be trusted".into());
        }
        (self.driver.tell)(Event::Trying(point.map(|point| self.space.values_at(point))));
        let error = match work(self) {
            Err(error) => error,
            done => return done,
        };
        self.loaded = None;
        self.driver.device.synchronize()?;
        let flaw = match error.downcast_ref() {
            Some(Error::Unfit { .. } | Error::OutOfMemory { .. }) => Flaw::DoesNotFit,
            Some(Error::Compile { .. }) => Flaw::DoesNotCompile,
            _ => Flaw::Fails,
        };
        Ok(Err((flaw, error.to_string())))
    }
}

impl Bench for Trials<'_, '_> {
    fn prepare(&mut self, point: &Point) -> Attempt<()> {
        self.loaded = None;
        self.attempt(Some(point), |Self { driver, cases, .. }| {
            for case in cases {
                driver.steering.wheel().is_scouting = true;
                let result = driver.run_once(*case, Some(point));
                let mut wheel = driver.steering.wheel();
                wheel.is_scouting = false;
                if !std::mem::take(&mut wheel.has_queued) {
                    result?;
                }
                driver.device.synchronize()?;
            }
            Ok(Ok(()))
        })
    }

    fn check(&mut self, point: &Point) -> Attempt<()> {
        self.loaded = None;
        self.attempt(Some(point), |Self { driver, judge, cases, snapshots, loaded, .. }| {
            for (case, snapshots) in cases.iter_mut().zip(snapshots) {
                judge.reset(*case, snapshots)?;
                driver.run_once(*case, Some(point))?;
                if let Err(why) = judge.verdict(*case, snapshots)? {
                    // A check may also have found the fault.
                    driver.device.synchronize()?;
                    return Ok(Err((Flaw::IsWrong, why)));
                }
            }
            *loaded = Some(Some(point.clone()));
            Ok(Ok(()))
        })
    }

    fn sample(&mut self, point: Option<&Point>) -> Attempt<Vec<f64>> {
        let is_loaded =
            self.loaded.replace(point.cloned()).is_some_and(|loaded| loaded.as_ref() == point);
        self.attempt(point, |Self { driver, cases, .. }| {
            let mut times = Vec::new();
            for case in cases {
                // A kernel's first launch is slow, and may wait for the card.
                if !is_loaded {
                    driver.run_once(*case, point)?;
                }
                times.push(driver.time(*case, point)?);
            }
            Ok(Ok(times))
        })
    }

    fn record(&mut self, point: &Point, fate: &Fate) {
        self.is_tainted |= matches!(fate, Fate::Dropped(Flaw::IsWrong, _));
        (self.driver.tell)(Event::Tried(Trial {
            values: self.space.values_at(point),
            fate: fate.clone(),
        }));
    }

    fn is_out_of_time(&self) -> bool {
        self.began.elapsed().as_secs_f64() > self.seconds
    }
}
