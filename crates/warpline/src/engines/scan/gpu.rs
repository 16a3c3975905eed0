//! Scan on a GPU: traces the job's functions, and launches its kernel on the single-pass engine.

use super::job::Job;
use crate::{
    Result,
    access::{Bindings, Boundary, CarryState, Length, NoBoundary, Parameter, Strided},
    engines::single_pass::{self, Sizes},
    gpu::{Gpu, Program, Traced, device_alignment, device_struct},
    operator,
    types::{Algebra, Arithmetic, Fused, Identity},
};

device_struct! {
    /// What the kernel needs of a job. A short launch takes longer with each line of parameters, so the usual ones come first.
    #[derive(Clone, Copy)]
    struct Arguments {
        input: *mut u8,
        keys: *mut u8,
        output: *mut u8,
        total: *mut u8 as "Value*",
        length: Length,
        init: Parameter,
        exclusive: bool,
        bindings: Bindings,
        carry: CarryState,
    }
}

const PROGRAM: Program<Arguments, 1> = Program::new("engines/scan/kernel.cuh", [c"scan"]);

/// An arithmetic and a boundary, without their types.
pub struct Types {
    pub traced: Traced,
    pub sizes: Sizes,
    pub value_alignment: usize,
}

impl Types {
    pub fn of<A: Arithmetic, B: Boundary>() -> Self {
        let traced = Traced::new::<(A, B)>(|config| {
            config.alias::<A::Input>("Input");
            config.alias::<A::Value>("Value");
            config.alias::<A::Output>("Output");
            config.alias::<B::Key>("Key");
            config.list::<A::List>();
            let widened = A::widen(config.parameter(), config.given::<A::List>());
            config.function("widen", widened);
            config.binary("combine", A::combine);
            config.unary("finish", A::finish);
            config.unary("reopen", A::reopen);
            config.unary("published", A::published);
            config.binary("is_flagged", B::is_between);
            config.constant("exact", matches!(A::ALGEBRA, Algebra::Exact));
            config.constant("flags_first", true);
            config.constant("keys_are_flags", B::FLAGS_HEADS);
        });
        let (value, value_alignment) = (size_of::<A::Value>(), device_alignment::<A::Value>());
        let sizes = Sizes {
            task: "",
            compacts: false,
            resumes: false,
            input: size_of::<A::Input>(),
            output: size_of::<A::Output>(),
            value,
            node: (value.next_multiple_of(4) + 4 * usize::from(B::KEYED))
                .next_multiple_of(value_alignment),
            key: B::KEYED.then_some(size_of::<B::Key>()),
        };
        Self { traced, sizes, value_alignment }
    }
}

/// Tiles that are drawn by ticket have no carry. The kernel for lines has one.
pub fn takes(gpu: &Gpu, job: &Job) -> bool {
    gpu.is_cooperative() || !job.carry.is_present()
}

pub fn scan(gpu: &Gpu, types: &Types, job: &Job) -> Result<()> {
    let ([a, b, c], init) = (job.bindings.host_values(), job.init.host_value());
    let sizes = Sizes { resumes: job.carry.is_present(), ..types.sizes };
    let (variant, work) = ((types.traced, sizes), (job.streams(), job.length.most));
    let Job { total, length, exclusive, bindings, carry, .. } = *job;
    let [input, keys, output] = [job.input, job.keys, job.output].map(|it| it.first);
    let arguments = Arguments {
        input,
        keys,
        output,
        total,
        length,
        init: job.init,
        exclusive,
        bindings,
        carry,
    };
    // SAFETY: the job has been checked, and has those types.
    unsafe { single_pass::launch(gpu, &PROGRAM, variant, work, &arguments, &[init, a, b, c]) }
}

/// A sum that wrapped would put later ranges on top of earlier ones.
#[operator]
fn saturating_sum(a: u64, b: u64) -> u64 {
    a.saturating_add(b)
}

/// Replaces each of so many sizes in a call's scratch by the sum of those before it.
pub fn scan_totals(gpu: &Gpu, totals: *mut u64, length: Length) -> Result<()> {
    let job = Job {
        input: Strided::dense(totals, length.most),
        output: Strided::dense(totals, length.most),
        length,
        init: Strided::host_value(&0u64).into(),
        exclusive: true,
        ..Job::default()
    };
    scan(gpu, &Types::of::<Fused<u64, Identity, (), saturating_sum, u64>, NoBoundary>(), &job)
}
