//! A benchmark, and what its function sees of one case.

use warpline::Device;

use crate::{
    Axis, Contender, Result,
    axis::{MAX_CASES, Override, Value, label_of},
    race::{self, Effort, Timing},
    timer::Timer,
};

/// A function to measure, and the axes whose combinations are its cases.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub(crate) name: String,
    pub(crate) axes: Vec<Axis>,
    pub(crate) body: fn(&mut State) -> Result<()>,
    /// The overrides of a quick run, if it is part of one.
    pub(crate) quick: Option<Vec<String>>,
}

impl Benchmark {
    /// `body` is called once for each case, and ends in a race or a skip.
    pub fn new(name: &str, body: fn(&mut State) -> Result<()>) -> Self {
        Self { name: name.into(), axes: Vec::new(), body, quick: None }
    }

    /// Adds an axis. Later axes vary faster.
    #[must_use]
    pub fn axis(mut self, axis: Axis) -> Self {
        self.axes.push(axis);
        self
    }

    /// Makes the benchmark part of `--quick`, with these overrides of its axes.
    #[must_use]
    pub fn quick<'a>(self, overrides: impl IntoIterator<Item = &'a str>) -> Self {
        Self { quick: Some(overrides.into_iter().map(Into::into).collect()), ..self }
    }

    /// Replaces an axis by an override of it as it was `declared`, so that the last override wins.
    pub(crate) fn apply(&mut self, declared: &Self, spec: &str) -> Result<()> {
        let spec = Override::parse(spec)?;
        let labels: Vec<_> = declared.axes.iter().map(Axis::label).collect();
        let Some(at) = labels.iter().position(|&label| label == spec.label) else {
            return Err(format!(
                "{} has no axis `{}`, but {}",
                self.name,
                spec.label,
                labels.join(", ")
            )
            .into());
        };
        self.axes[at] = declared.axes[at].clone();
        Ok(self.axes[at].apply(&spec).map_err(|why| format!("{}: {why}", self.name))?)
    }

    /// Every combination of the axes' values.
    pub(crate) fn cases(&self) -> Result<Vec<Vec<Value>>> {
        let count =
            self.axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
        if count > MAX_CASES {
            return Err(format!("{} would have more than {MAX_CASES} cases", self.name).into());
        }
        Ok(self.axes.iter().fold(vec![Vec::new()], |cases, axis| {
            let extended = |case: &Vec<Value>| -> Vec<Vec<Value>> {
                axis.values
                    .iter()
                    .map(|value| [case, std::slice::from_ref(value)].concat())
                    .collect()
            };
            cases.iter().flat_map(extended).collect()
        }))
    }
}

/// What became of a case.
#[derive(Debug)]
pub(crate) enum Outcome {
    Measured(Box<Measurement>),
    Skipped(String),
    Failed(String),
}

#[derive(Debug)]
pub(crate) struct Measurement {
    pub items: usize,
    pub bytes: usize,
    /// Whether the times are the GPU's, from a cold cache, rather than the host's.
    pub on_gpu: bool,
    pub ours: Timing,
    pub limit: Option<Timing>,
    pub peers: Vec<Timing>,
}

impl Measurement {
    pub fn share_of_limit(&self) -> Option<f64> {
        self.limit.as_ref().map(|limit| limit.time.median / self.ours.time.median)
    }

    /// The fastest peer, and how many times as fast as it we are.
    pub fn best_peer(&self) -> Option<(&Timing, f64)> {
        let best = self.peers.iter().min_by(|a, b| a.time.median.total_cmp(&b.time.median))?;
        Some((best, best.time.median / self.ours.time.median))
    }
}

/// One case of a benchmark: its values, its device, and the means to measure it.
#[derive(Debug)]
pub struct State<'a> {
    pub(crate) device: &'a Device,
    pub(crate) timer: &'a mut Timer,
    pub(crate) axes: &'a [Axis],
    pub(crate) values: &'a [Value],
    pub(crate) effort: Effort,
    pub(crate) wants_peers: bool,
    pub(crate) work: (usize, usize),
    pub(crate) outcome: Option<Outcome>,
}

impl<'a> State<'a> {
    /// The device to run on.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// Whether `--peer` was given.
    pub fn wants_peers(&self) -> bool {
        self.wants_peers
    }

    /// This case's value on an axis of integers.
    pub fn integer(&self, axis: &str) -> Result<i64> {
        Ok(self
            .value(axis)?
            .integer()
            .ok_or_else(|| format!("`{axis}` is not an axis of integers"))?)
    }

    /// This case's value on an axis of types or strings.
    pub fn text(&self, axis: &str) -> Result<&'a str> {
        match self.value(axis)? {
            Value::Text(text) => Ok(text),
            _ => Err(format!("`{axis}` is not an axis of types or strings").into()),
        }
    }

    fn value(&self, name: &str) -> Result<&'a Value> {
        let at = self.axes.iter().position(|axis| axis.label() == label_of(name));
        Ok(&self.values[at.ok_or_else(|| format!("there is no axis `{name}`"))?])
    }

    /// Says how many items one run handles, and how many bytes it must read and write.
    pub fn work(&mut self, items: usize, bytes: usize) {
        self.work = (items, bytes);
    }

    /// Ends the case unmeasured.
    pub fn skip(&mut self, reason: impl Into<String>) -> Result<()> {
        self.outcome = Some(Outcome::Skipped(reason.into()));
        Ok(())
    }

    /// Checks the contenders, then times them in turn on the same `data`.
    ///
    /// On a GPU a sample is timed by events, from a cold L2, with the launch's cost on the host
    /// hidden. So a contender must only enqueue, on the device's stream, and not wait.
    pub fn race<Data>(
        &mut self,
        data: &mut Data,
        contenders: Vec<Contender<'_, Data>>,
    ) -> Result<()> {
        self.measure(self.device.gpu().is_some(), data, contenders)
    }

    /// As [`race`](Self::race), but by the host's clock even on a GPU: the cost of enqueuing.
    pub fn race_on_host<Data>(
        &mut self,
        data: &mut Data,
        contenders: Vec<Contender<'_, Data>>,
    ) -> Result<()> {
        self.measure(false, data, contenders)
    }

    fn measure<Data>(
        &mut self,
        on_gpu: bool,
        data: &mut Data,
        contenders: Vec<Contender<'_, Data>>,
    ) -> Result<()> {
        let mut timings = race::run(self.timer, on_gpu, self.effort, data, contenders)?;
        let mut take =
            |role| Some(timings.remove(timings.iter().position(|timing| timing.role == role)?));
        let (ours, limit) = (
            take(race::Role::Ours).ok_or("the race lacks our contender")?,
            take(race::Role::Limit),
        );
        let (items, bytes) = self.work;
        let measurement = Measurement { items, bytes, on_gpu, ours, limit, peers: timings };
        self.outcome = Some(Outcome::Measured(measurement.into()));
        Ok(())
    }
}
