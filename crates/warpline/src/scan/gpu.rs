//! Scan on a GPU: writes the kernel's source for the job's types, and launches it.
//!
//! Only `scan` and `definitions` are generic, which keeps users' builds fast.

use std::{any::TypeId, ffi::c_void, ptr};

use super::{
    Job,
    shape::{Shape, Sizes, Workload},
};
use crate::{
    Combine, Element, Operator, Result, Widen,
    device::ScalarSource,
    gpu::{self, Argument, Gpu, Kernel, constants},
    op::{Algebra, Source, device_alignment},
    runs::Runs,
};

/// Mirrors `Arguments` in `kernel.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments {
    input: *const c_void,
    output: *mut c_void,
    keys: *const c_void,
    init: *const c_void,
    total: *mut c_void,
    mailbox: *mut u8,
    length: u64,
    has_init: u32,
    exclusive: u32,
}

/// All that a kernel depends on, apart from the card.
struct Types<'a> {
    id: TypeId,
    sizes: Sizes,
    definitions: &'a dyn Fn() -> String,
}

pub(super) fn scan<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs>(
    gpu: &Gpu,
    job: &Job<'_, I, O, Op, R>,
) -> Result<()> {
    let types = Types {
        id: TypeId::of::<(I, O, Op, R::Key, R::Same)>(),
        sizes: Sizes {
            input: size_of::<I>(),
            output: size_of::<O>(),
            value: size_of::<Op::Accumulator>(),
            value_alignment: device_alignment::<Op::Accumulator>(),
            key: R::KEYED.then_some(size_of::<R::Key>()),
        },
        definitions: &|| definitions::<I, O, Op, R>(job.op, job.runs),
    };
    let (host_init, device_init) = ScalarSource::for_kernel(job.init);
    let arguments = Arguments {
        input: job.input.cast(),
        output: job.output.cast(),
        keys: job.runs.keys().as_ptr().cast(),
        init: device_init.cast(),
        total: job.total.unwrap_or_default().cast(),
        mailbox: ptr::null_mut(),
        length: job.length as u64,
        has_init: job.init.is_some().into(),
        exclusive: job.exclusive.into(),
    };
    // SAFETY: a `Job` has been checked, and all three describe this one.
    unsafe { launch(gpu, &types, arguments, Argument::from(&host_init)) }
}

fn definitions<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs>(op: Op, runs: R) -> String {
    let mut source = Source::new();
    source.alias::<I>("Input");
    source.alias::<Op::Accumulator>("Value");
    source.alias::<O>("Output");
    source.alias::<R::Key>("Key");
    source.unary("widen", |item| Op::begin(O::widen(item)));
    source.binary("combine", |left, right| op.combine(left, right));
    source.unary("finish", Op::finish);
    source.binary("same_key", |earlier, later| runs.same().apply((earlier, later)));
    source.into_text() + &constants! { kExact: matches!(Op::ALGEBRA, Algebra::Exact) }
}

/// # Safety
///
/// The arguments must be valid for a kernel of these types.
unsafe fn launch(
    gpu: &Gpu,
    types: &Types<'_>,
    arguments: Arguments,
    host_init: Argument<'_>,
) -> Result<()> {
    let (card, workload) =
        (gpu.card(), Workload { sizes: types.sizes, bulk: gpu.uses_bulk_copies() });
    let program =
        |shape| gpu.programs().get((types.id, shape), || Program::build(gpu, types, shape));
    let program = match Shape::quick(card, types.sizes, arguments.length) {
        Some(shape) => program(shape),
        None => gpu.prepare_tuned(workload, Shape::streaming_knobs(card, workload), |knobs| {
            program(Shape::tuned(card, workload, knobs)?)
        }),
    }?;
    gpu.with_mailbox(|mailbox| {
        let arguments = Arguments { mailbox, ..arguments };
        let grid = program.shape.grid(arguments.length);
        // SAFETY: these are the kernel's parameters, and the caller vouches for their values.
        unsafe { program.kernel.launch(grid, &[Argument::from(&arguments), host_init]) }
    })
}

struct Program {
    kernel: Kernel,
    shape: Shape,
}

impl Program {
    fn build(gpu: &Gpu, types: &Types<'_>, mut shape: Shape) -> Result<Self> {
        let definitions = (types.definitions)();
        loop {
            let source = [&definitions, &shape.definitions(), include_str!("kernel.cuh")].concat();
            let kernel = gpu.compile(gpu::Source::new(source).strict_floats())?.kernel(c"scan")?;
            // Only the compiler knows how many registers the operator takes.
            let resident = kernel.fitting_blocks(shape.grid(u64::MAX))? * gpu.card().processors;
            if !shape.shrink_to(resident) {
                log::debug!("scan on {}: {shape:?}", gpu.name());
                return Ok(Self { kernel, shape });
            }
        }
    }
}
