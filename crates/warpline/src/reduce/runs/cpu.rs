//! Reductions of runs on the CPU: a scan into a temporary array, from which the totals are picked.

use crate::{
    Result,
    column::Column,
    cpu::{Shared, pack, share},
    device::room_for,
    op::{Host, Value},
    outlet::Outlet,
    runs::Boundary,
    scan::{
        self,
        job::{Arithmetic, Job},
    },
};

pub fn by_key<A: Arithmetic, B: Boundary>(
    job: &Job<'_, A, B>,
    run_keys: *mut B::Key,
    outlet: Outlet,
) -> Result<()> {
    let (prefixes, capacity) = (prefixes(job)?, outlet.capacity);
    let (run_keys, totals) = (Shared::new(run_keys), Shared::new(job.output));
    // SAFETY: there is a key for each item.
    let keys = unsafe { std::slice::from_raw_parts(job.keys, prefixes.len()) };
    let boundary = job.boundary;
    // SAFETY: as above, and it is not asked of the first item.
    let differs = move |at: usize| unsafe {
        let [earlier, key] = [at - 1, at].map(|at| Value::constant(*keys.get_unchecked(at)));
        boundary.is_between::<Host>(earlier, key).get()
    };
    // SAFETY: a run's key is written by its start and its total by the next start, within the capacity.
    let emit = |picks: pack::Picks<'_>| unsafe {
        picks.for_each(capacity + 1, |rank, at| {
            if rank < capacity {
                run_keys.at(rank).write(keys[at]);
            }
            if rank > 0 {
                totals.at(rank - 1).write(prefixes[at - 1]);
            }
        })
    };
    let marker = |range, masks: &mut [u64]| pack::mark_starts(range, masks, differs);
    let runs = pack::pack(keys.len(), size_of::<B::Key>(), 0, &marker, &emit).count;
    // SAFETY: as above, for the last run.
    unsafe {
        prefixes
            .last()
            .filter(|_| runs <= capacity)
            .inspect(|&&last| totals.at(runs - 1).write(last));
        outlet.close(runs)
    }
}

/// The offsets have been checked, and there is an initial value.
pub fn by_offsets<A: Arithmetic, B: Boundary>(
    job: &Job<'_, A, B>,
    offsets: Column<'_>,
) -> Result<()> {
    // SAFETY: the job is on the CPU.
    let init = unsafe { job.init.expect("it was checked").read_on_host() };
    let (prefixes, totals, empty) =
        (prefixes(job)?, Shared::new(job.output), A::finish::<Host>(Value::constant(init)).get());
    share(offsets.len() - 1, 64, &|runs| {
        for run in runs {
            let end = offsets.get(run + 1);
            // SAFETY: there is a total for each run, and each run is in one range.
            unsafe {
                totals.at(run).write(if end > offsets.get(run) { prefixes[end - 1] } else { empty })
            };
        }
    });
    Ok(())
}

fn prefixes<A: Arithmetic, B: Boundary>(job: &Job<'_, A, B>) -> Result<Vec<A::Output>> {
    let mut prefixes = room_for(job.length.most)?;
    scan::cpu::scan(&Job { output: prefixes.as_mut_ptr(), ..*job });
    // SAFETY: the scan wrote them all.
    unsafe { prefixes.set_len(job.length.most) };
    Ok(prefixes)
}
