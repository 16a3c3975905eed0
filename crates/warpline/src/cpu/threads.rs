//! The threads that run the CPU's work. Nothing else in the library calls rayon.

use std::{
    error::Error,
    iter, mem,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    process, ptr,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicPtr, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::DefaultFloatMode;
use crate::base::lock;

/// A caller polls for the last task for about as long as it would take to be woken from sleep.
const MOST_POLLING: Duration = Duration::from_micros(100);

/// How many threads [`for_each`] has. It starts them, so a small call should not ask.
pub fn count() -> usize {
    match pool() {
        Pool::Current => rayon::current_num_threads(),
        Pool::Own(pool) => pool.current_num_threads(),
        Pool::None => 1,
    }
}

/// How many threads to use for work that is worth so many.
#[inline]
pub fn at_most(wanted: usize) -> usize {
    if wanted > 1 { wanted.min(count()) } else { 1 }
}

/// Calls `work` with each of `0..tasks`, in parallel. A single task stays on this thread.
pub fn for_each(tasks: usize, work: &(dyn Fn(usize) + Sync)) {
    let run = |task| {
        let _mode = DefaultFloatMode::enter();
        work(task);
    };
    match at_most(tasks) {
        1 => (0..tasks).for_each(run),
        _ if rayon::current_thread_index().is_some() => bisect(0..tasks, &run),
        threads => {
            // Relaxed: it only hands out distinct numbers.
            let next = AtomicUsize::new(0);
            let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < tasks);
            let work = || iter::from_fn(claim).for_each(run);
            with_help(&work, &|| bisect(1..threads, &|_| work()));
        }
    }
}

/// Runs `own` on this thread, which is in no pool, and meanwhile offers `help` to the pool.
///
/// Waking a thread takes tens of microseconds. A join would wait for that, and so take longer than one thread does
/// over a megabyte. Here the offer is withdrawn unless it has been taken up by the time that `own` is done.
fn with_help(own: &dyn Fn(), help: &(dyn Fn() + Sync)) {
    // SAFETY: it is called only under the offer's lock, and taken from there before this function ends.
    let help = unsafe { mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
    let offer = Arc::new(Mutex::new((Some(help), Ok(()))));
    let shared = offer.clone();
    let take_up = move || {
        let (help, outcome) = &mut *lock(&shared);
        *outcome = help.map_or(Ok(()), |help| panic::catch_unwind(AssertUnwindSafe(help)));
    };
    spawn(take_up);
    // Linux may queue the worker behind this thread, for milliseconds, while other cores are idle. An empty
    // job wakes a second one, and whichever runs first finds the offer at the front.
    spawn(|| {});
    let (outcome, start) = (panic::catch_unwind(AssertUnwindSafe(own)), Instant::now());
    while offer.try_lock().is_err() && start.elapsed() < MOST_POLLING {
        thread::yield_now();
    }
    let (_, helped) = mem::replace(&mut *lock(&offer), (None, Ok(())));
    outcome.and(helped).unwrap_or_else(|payload| panic::resume_unwind(payload));
}

fn spawn(job: impl FnOnce() + Send + 'static) {
    match pool() {
        Pool::Own(pool) => pool.spawn(job),
        _ => rayon::spawn(job),
    }
}

fn bisect(tasks: Range<usize>, run: &(dyn Fn(usize) + Sync)) {
    if tasks.len() == 1 {
        return run(tasks.start);
    }
    let middle = tasks.start.midpoint(tasks.end);
    rayon::join(|| bisect(tasks.start..middle, run), || bisect(middle..tasks.end, run));
}

enum Pool {
    /// The one that this thread is in, or else rayon's global one.
    Current,
    /// A forked process has none of the global pool's threads.
    Own(ThreadPool),
    /// No thread could be started.
    None,
}

fn pool() -> &'static Pool {
    if rayon::current_thread_index().is_some() {
        return &Pool::Current;
    }
    let process = Process::this();
    process.pool.get_or_init(|| {
        let started = match process.is_forked {
            true => ThreadPoolBuilder::new().build().map(Pool::Own),
            false => ThreadPoolBuilder::new().build_global().map(|()| Pool::Current),
        };
        // The one error without a source says that the global pool is running already.
        started.unwrap_or_else(|error| match error.source() {
            None => Pool::Current,
            Some(cause) => {
                log::warn!("the CPU works on one thread, since no others can be started: {cause}");
                Pool::None
            }
        })
    })
}

struct Process {
    id: u32,
    is_forked: bool,
    pool: OnceLock<Pool>,
}

impl Process {
    /// It takes no lock, because a fork may copy one that is held by a thread which the child lacks.
    fn this() -> &'static Self {
        static NEWEST: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());
        loop {
            // Acquire pairs with the exchange below.
            let newest = NEWEST.load(Ordering::Acquire);
            // SAFETY: it is null, or was leaked below.
            if let Some(process) = unsafe { newest.as_ref() }.filter(|it| it.id == process::id()) {
                return process;
            }
            let this =
                Self { id: process::id(), is_forked: !newest.is_null(), pool: OnceLock::new() };
            let this = Box::into_raw(Box::new(this));
            _ = NEWEST.compare_exchange(newest, this, Ordering::Release, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    #[test]
    fn a_panic_in_the_help_reaches_the_caller() {
        let both = Barrier::new(2);
        let help = || {
            both.wait();
            panic!("help");
        };
        let payload = panic::catch_unwind(|| with_help(&|| _ = both.wait(), &help)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"help"));
    }

    #[test]
    fn a_busy_pool_is_not_waited_for() {
        let (workers, (release, released)) = (count(), mpsc::channel::<()>());
        let shared = Arc::new((Barrier::new(workers + 1), Mutex::new(released)));
        let theirs = shared.clone();
        rayon::spawn_broadcast(move |_| {
            theirs.0.wait();
            _ = lock(&theirs.1).recv();
        });
        shared.0.wait();
        let sum = AtomicUsize::new(0);
        for_each(100, &|task| _ = sum.fetch_add(task, Ordering::Relaxed));
        drop(release);
        assert_eq!(sum.into_inner(), 4950);
    }
}
