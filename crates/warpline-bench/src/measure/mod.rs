//! Checks contenders, and takes their samples in turn.

use std::{
    fmt,
    time::{Duration, Instant},
};

use crate::{Result, statistics::Summary, timer::Timer};

type Step<'a, Data> = Box<dyn FnMut(&mut Data) -> Result<()> + 'a>;

/// One way to do a case's work on its `Data`.
pub struct Contender<'a, Data> {
    role: Role,
    name: String,
    run: Step<'a, Data>,
    check: Option<Step<'a, Data>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Ours,
    Limit,
    Peer,
}

impl<'a, Data> Contender<'a, Data> {
    /// The code under test. A race has one.
    pub fn ours(run: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { role: Role::Ours, ..Self::peer("ours", run) }
    }

    /// The least that the work could cost, such as a [copy](crate::plain_copy) of as many bytes.
    pub fn limit(run: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { role: Role::Limit, ..Self::peer("the limit", run) }
    }

    /// Another implementation. The table shows the fastest of them.
    pub fn peer(name: &str, run: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { role: Role::Peer, name: name.into(), run: Box::new(run), check: None }
    }

    /// Checks the result of the first run. The case fails, untimed, if this does.
    #[must_use]
    pub fn checked_by(self, check: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { check: Some(Box::new(check)), ..self }
    }
}

impl<Data> fmt::Debug for Contender<'_, Data> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Contender({})", self.name)
    }
}

/// How long a race goes on: until it has both the samples and the time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub samples: usize,
    pub time: Duration,
}

impl Effort {
    pub const FULL: Self = Self { samples: 21, time: Duration::from_millis(100) };
    pub const QUICK: Self = Self { samples: 7, time: Duration::ZERO };
}

/// A card is slow for some tens of milliseconds after a large free.
const WARM_UP: Duration = Duration::from_millis(60);
/// Runs are batched until a sample by the host's clock takes this long.
const SHORTEST_HOST_SAMPLE: Duration = Duration::from_micros(100);

#[derive(Debug)]
pub(crate) struct Timing {
    pub role: Role,
    pub name: String,
    pub time: Summary,
}

pub(crate) fn run<Data>(
    timer: &mut Timer,
    on_gpu: bool,
    effort: Effort,
    data: &mut Data,
    mut contenders: Vec<Contender<'_, Data>>,
) -> Result<Vec<Timing>> {
    for Contender { name, run, check, .. } in &mut contenders {
        timer.on_host(1, || run(data)).map_err(|why| format!("{name}: {why}"))?;
        if let Some(check) = check {
            check(data).map_err(|why| format!("wrong result from {name}: {why}"))?;
        }
    }

    let mut batches = vec![1; contenders.len()];
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        for (contender, batch) in contenders.iter_mut().zip(&mut batches) {
            let time = timer.on_host(*batch, || (contender.run)(data))?;
            if !on_gpu && time < SHORTEST_HOST_SAMPLE {
                *batch *= 2;
            }
        }
    }

    let mut samples = vec![Vec::new(); contenders.len()];
    let (start, mut rounds) = (Instant::now(), 0);
    while rounds < effort.samples || start.elapsed() < effort.time {
        for ((contender, &batch), samples) in contenders.iter_mut().zip(&batches).zip(&mut samples)
        {
            let run = || (contender.run)(data);
            let time = if on_gpu { timer.cold_on_gpu(run) } else { timer.on_host(batch, run) }?;
            samples.push(time.as_secs_f64() / f64::from(batch));
        }
        rounds += 1;
    }
    let timing =
        |(Contender { role, name, .. }, samples)| Timing { role, name, time: Summary::of(samples) };
    Ok(contenders.into_iter().zip(samples).map(timing).collect())
}
