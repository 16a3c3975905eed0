//! Tables of plain values, for the operators that commute.

use super::{Work, bytes_of, write_results};
use crate::{
    Result,
    cpu::{Shared, lanes::with_avx2, memory::try_zeroed, parallel_for, try_with_capacity},
    types::{Arithmetic, Atomic, Host, Value},
};

pub fn reduce<A: Arithmetic>(work: &Work<'_>, atomic: Atomic) -> Result<()> {
    let &Work { job, indices, tables, skips_empty, .. } = work;
    // Tables that share a cache line would pass it to and fro.
    let stride = (indices.groups + 1).next_multiple_of(128) + 128;
    let mut identity = Value::<Host, A::Value>::zeroed().get();
    for number in bytes_of(&mut identity).chunks_exact_mut(atomic.bytes) {
        number.copy_from_slice(&atomic.identity.to_le_bytes()[..atomic.bytes]);
    }
    let is_identity =
        move |mut value: A::Value| bytes_of(&mut value) == bytes_of(&mut { identity });
    let mut room =
        (try_with_capacity::<A::Value>(tables * stride)?, try_zeroed(tables * stride / 8)?);
    // A group that has had items either differs from the identity, or has been flagged. So few touch the flags.
    let (values, flags) =
        (Shared::new(room.0.as_mut_ptr()), Shared::new(room.1.as_mut_ptr().cast::<bool>()));
    // SAFETY: the job is on the CPU. The tables have every group, and in each step a cell is one thread's.
    unsafe {
        parallel_for(tables * stride, size_of::<A::Value>(), &move |cells| {
            cells.for_each(|at| values.at(at).write(identity))
        });
        work.for_each_batch::<A::Input>(&move |table, groups, items| {
            with_avx2!({
                let (values, flags, is_identity) =
                    (values.at(table * stride), flags.at(table * stride), is_identity);
                let given = job.bindings.read::<A::List>();
                work.prefetch(values, size_of::<A::Value>(), groups);
                for (&group, &item) in groups.iter().zip(items) {
                    let cell = values.add(group as usize);
                    let value =
                        combine::<A>(*cell, A::widen::<Host>(Value::constant(item), given).get());
                    *cell = value;
                    if is_identity(value) {
                        *flags.add(group as usize) = true;
                    }
                }
            });
        });
        let cost = work.cost_of_reading(size_of::<A::Value>()) + size_of::<A::Value>();
        parallel_for(indices.groups, cost, &move |groups| {
            let cells = |group: usize| (0..tables).map(move |table| table * stride + group);
            let is_wanted = |group| {
                !skips_empty || cells(group).any(|at| !is_identity(*values.at(at)) || *flags.at(at))
            };
            write_results(&job.output, groups, is_wanted, |group| {
                let start = match job.accumulates {
                    true => {
                        A::reopen::<Host>(Value::constant(*job.output.at(0, group).cast())).get()
                    }
                    false => job.init.read().unwrap_or(identity),
                };
                let total =
                    cells(group).fold(start, |total, at| combine::<A>(total, *values.at(at)));
                A::finish::<Host>(Value::constant(total)).get()
            });
        });
    }
    Ok(())
}

#[inline(always)]
fn combine<A: Arithmetic>(left: A::Value, right: A::Value) -> A::Value {
    A::combine::<Host>(Value::constant(left), Value::constant(right)).get()
}
