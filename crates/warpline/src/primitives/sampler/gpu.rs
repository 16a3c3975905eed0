//! Sampling on a GPU: launches the kernel for rows that keep few items, that for the others, or both.

use super::{
    Score,
    job::{Given, Job, Options, Scale, widen},
    rules::{self, BAD_ITEM, NO_PROBLEM, NO_WEIGHT},
};
use crate::{
    Operator, Result,
    access::{Call, Strided},
    engines::top_k::{
        Ranking,
        gpu::{Descent, Input, Rows, Teams, Teamwork, Tree},
    },
    gpu::{Config, FirstBad, Gpu, Program, Traced, device_struct, variant},
};

/// Where each row has its own `top_k`, those up to this are few.
const FEW_OF_ANY: usize = 128;

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        rows: Rows,
        options: Options,
        from_host: Given,
        /// Rows that keep more are for the second kernel.
        most_few: u32,
        has_many: bool,
        indices: *mut u8 as "Id*",
        tree: Tree,
        teams: Teams,
        inverted_fault: *mut u64,
        first_bad: *mut FirstBad,
    }
}

const FEW: Program<Arguments, 1> = Program::new("primitives/sampler/few.cuh", [c"draw_from_few"]);
const MANY: Program<Arguments, 1> =
    Program::new("primitives/sampler/many.cuh", [c"draw_from_many"]);

/// A sampling, without its type.
pub struct Types(Traced, Ranking);

impl Types {
    pub fn of<T: Score>(scale: Scale) -> Self {
        let traced = match scale {
            Scale::Logits => trace::<T, _>(rules::of_logit),
            Scale::Weights => trace::<T, _>(rules::of_weight),
            Scale::TemperedWeights => trace::<T, _>(rules::of_tempered_weight),
        };
        Self(traced, scale.ranking::<T>())
    }
}

fn trace<T: Score, F: Operator<(f32, f32, f32), Output = f32>>(_: F) -> Traced {
    Traced::new::<(T, F)>(|config| {
        config.alias::<T>("Score");
        config.unary("widen", widen::<_, T>);
        let ratio =
            F::default().apply((config.parameter(), config.parameter(), config.parameter()));
        config.function("ratio", ratio);
        trace_rules(config);
    })
}

fn trace_rules(config: &mut Config) {
    config.unary("fixed_point", |ratio| rules::fixed_point.apply((ratio,)));
    let kept = rules::kept.apply((config.parameter(), config.parameter()));
    config.function("kept", kept);
    let share = rules::share.apply((config.parameter(), config.parameter(), config.parameter()));
    config.function("share", share);
    let problem = rules::problem.apply([(); 4].map(|()| config.parameter()).into());
    config.function("problem", problem);
    for (name, problem) in
        [("bad_item", BAD_ITEM), ("no_weight", NO_WEIGHT), ("no_problem", NO_PROBLEM)]
    {
        config.constant(name, format!("{problem}u"));
    }
}

pub fn sample(
    call: &Call<'_>,
    gpu: &Gpu,
    Types(traced, ranking): Types,
    job: &Job<'_>,
) -> Result<()> {
    let rows = Rows { keys: job.input, count: job.rows, length: job.length, ..Rows::default() };
    let input = &Input { rows, ranking, values: Strided::default(), is_weighed: false };
    let (weighed, reporter) = (&Input { is_weighed: true, ..*input }, call.reporter(gpu)?);
    let common = variant! { traced, id: job.indices.kind, outputs: reporter.outputs() };

    let most_few = job.most_kept.unwrap_or(FEW_OF_ANY);
    let few = Descent::plan(gpu, input, most_few)?.map(|plan| {
        let (reader, fusion) = input.reader(plan.block.threads);
        let program = FEW.load(gpu, ((reader, common), plan.variant()))?;
        let blocks = rows.count.most.min(program[0].resident_blocks(gpu, plan.block.grid(1))?);
        Ok((plan, program, fusion, blocks))
    });
    let few = few.transpose()?;
    let many = (few.is_none() || job.most_kept.is_none()).then(|| {
        let plan = Teamwork::plan(gpu, weighed)?;
        let (reader, fusion) = weighed.reader(plan.block.threads);
        let program = MANY.load(gpu, ((reader, common), plan.variant()))?;
        let teams = plan.teams(input, program[0].resident_blocks(gpu, plan.block.grid(1))?);
        Ok((plan, program, fusion, teams))
    });
    let many = many.transpose()?;

    // The row's two ends count as strips too.
    let strips = job.length.most.div_ceil(gpu.card().warp_size * weighed.thread_items()) + 2;
    let scratch = gpu.scratch(|it| Arguments {
        rows,
        options: job.options,
        // SAFETY: without a row, only the host's values are read.
        from_host: unsafe { job.options.read(None) },
        most_few: if few.is_some() { most_few as u32 } else { 0 },
        has_many: many.is_some(),
        indices: job.indices.items.first,
        tree: few.as_ref().map(|few| few.0.lay_out(it, input)).unwrap_or_default(),
        teams: many.as_ref().map(|many| many.0.lay_out(it, many.3, strips)).unwrap_or_default(),
        inverted_fault: it.counters(1),
        first_bad: it.counters(1),
    })?;
    let arguments = &scratch.parts;
    // SAFETY: the job has been checked, and the scratch was laid out for it.
    unsafe {
        if let Some((plan, program, fusion, blocks)) = few {
            let grid = plan.build(gpu, input, arguments.tree, blocks)?;
            program[0].launch(grid, arguments, &[(&reporter).into(), fusion.leaves()])?;
        }
        let Some((plan, program, fusion, teams)) = many else { return Ok(()) };
        program[0].launch(
            plan.block.grid(teams * plan.parts),
            arguments,
            &[(&reporter).into(), fusion.leaves()],
        )
    }
}
