//! One way to do a case's work.

use std::{fmt, hint::black_box};

use warpline::{Element, ViewMut};

use crate::{Result, Stopwatch};

type Step<'a, Data> = Box<dyn FnMut(&mut Data) -> Result<()> + 'a>;
type Output<'a, Data> = Box<dyn FnMut(&mut Data) -> ViewMut<'_, u8> + 'a>;
/// Does the work a number of times. The loop is compiled with the work, so it costs no call.
type Runs<'a, Data> = Box<dyn FnMut(&mut Data, u64, &mut Stopwatch) -> Result<()> + 'a>;

/// One way to do a case's work on its `Data`. What the work returns is kept from the optimiser,
/// and dropped on the clock.
pub struct Contender<'a, Data> {
    pub(crate) role: Role,
    pub(crate) name: String,
    pub(crate) check: Option<Step<'a, Data>>,
    pub(crate) output: Option<Output<'a, Data>>,
    pub(crate) synchronizes: bool,
    /// Whether all that it does is timed, so that its runs can go back to back.
    pub(crate) is_all_timed: bool,
    runs: Runs<'a, Data>,
    set_up: Option<Step<'a, Data>>,
    compile: Option<Step<'a, Data>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Ours,
    Peer,
    /// Last, so that what it writes cannot pass another's check.
    Limit,
}

impl<'a, Data> Contender<'a, Data> {
    /// The code under test. A race has one.
    pub fn ours<T>(mut run: impl FnMut(&mut Data) -> Result<T> + 'a) -> Self {
        Self::new(true, move |data, count, stopwatch| {
            stopwatch
                .time(|| (0..count).try_for_each(|_| run(data).map(|out| drop(black_box(out)))))
        })
    }

    /// The least that the work could cost, such as a [copy](crate::plain_copy) of as many bytes.
    pub fn limit<T>(run: impl FnMut(&mut Data) -> Result<T> + 'a) -> Self {
        Self { role: Role::Limit, name: "the limit".into(), ..Self::ours(run) }
    }

    /// Another implementation. The table compares ours with the fastest of them.
    pub fn peer<T>(name: &str, run: impl FnMut(&mut Data) -> Result<T> + 'a) -> Self {
        Self::ours(run).into_peer(name)
    }

    /// Code under test of which only the parts that it gives to the [`Stopwatch`] count.
    pub fn with_stopwatch(
        mut run: impl FnMut(&mut Data, &mut Stopwatch) -> Result<()> + 'a,
    ) -> Self {
        Self::new(false, move |data, count, stopwatch| {
            (0..count).try_for_each(|_| run(data, stopwatch))
        })
    }

    /// The same work as a peer's.
    #[must_use]
    pub fn into_peer(self, name: &str) -> Self {
        Self { role: Role::Peer, name: name.into(), ..self }
    }

    /// Runs `set_up` before each run, off the clock.
    #[must_use]
    pub fn prepared_by(self, set_up: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { set_up: Some(Box::new(set_up)), is_all_timed: false, ..self }
    }

    /// Checks the result of the first run. The case fails, untimed, if this does.
    ///
    /// Contenders share their data, so spoil the result here, or the next may pass on this one's work.
    #[must_use]
    pub fn checked_by(self, check: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { check: Some(Box::new(check)), ..self }
    }

    /// Runs `compile` before the first run, and again for each variant that is [tuned](crate#tuning).
    ///
    /// It asks [`Gpu::tuned`](warpline::gpu::Gpu::tuned) for the knobs, and leaves its kernels in the data.
    /// The library's primitives need no such step.
    #[must_use]
    pub fn compiled_by(self, compile: impl FnMut(&mut Data) -> Result<()> + 'a) -> Self {
        Self { compile: Some(Box::new(compile)), ..self }
    }

    /// Names what the work changes. The tuner restores that before it checks a variant, and accepts the
    /// variant if it leaves the same bits as the usual values do, or else passes the [check](Self::checked_by).
    #[must_use]
    pub fn writes<T: Element>(
        self,
        mut output: impl FnMut(&mut Data) -> ViewMut<'_, T> + 'a,
    ) -> Self {
        let bytes: Output<Data> =
            Box::new(move |data| output(data).cast().expect("anything is whole bytes"));
        Self { output: Some(bytes), ..self }
    }

    /// Says that the work waits for the GPU. Its launches cannot be hidden then, nor batched.
    #[must_use]
    pub fn synchronizes(self) -> Self {
        Self { synchronizes: true, ..self }
    }

    fn new(
        is_all_timed: bool,
        runs: impl FnMut(&mut Data, u64, &mut Stopwatch) -> Result<()> + 'a,
    ) -> Self {
        let (role, name, runs) = (Role::Ours, "ours".into(), Box::new(runs));
        let (check, output, set_up, compile) = Default::default();
        Self { role, name, check, output, synchronizes: false, is_all_timed, runs, set_up, compile }
    }

    pub(crate) fn compile(&mut self, data: &mut Data) -> Result<()> {
        let compiled = self.compile.as_mut().map_or(Ok(()), |compile| compile(data));
        compiled.map_err(|why| self.blame(why))
    }

    pub(crate) fn run(&mut self, data: &mut Data, count: u64, watch: &mut Stopwatch) -> Result<()> {
        let done = match &mut self.set_up {
            None => (self.runs)(data, count, watch),
            Some(set_up) => {
                (0..count).try_for_each(|_| set_up(data).and_then(|()| (self.runs)(data, 1, watch)))
            }
        };
        done.map_err(|why| self.blame(why))
    }

    pub(crate) fn blame(&self, why: impl Into<crate::Error>) -> crate::Error {
        match self.role {
            Role::Ours => why.into(),
            _ => format!("{}: {}", self.name, why.into()).into(),
        }
    }
}

impl<Data> fmt::Debug for Contender<'_, Data> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Contender({})", self.name)
    }
}
