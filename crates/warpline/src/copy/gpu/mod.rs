//! Batched copy on a GPU: writes the kernels' source for the job's form, and launches them.

use std::{any::TypeId, fmt::Write, ptr::NonNull};

use super::{
    column::{Column, Kind},
    job::{Job, LONGEST, Origin, Placement},
};
use crate::{
    Result, Scan, View, ViewMut,
    gpu::{Gpu, Grid, Kernel, WORKSPACE_HEADER_BYTES},
    operator,
};

const THREADS: usize = 256;
/// A warp takes fewer ranges than it has lanes until there are so many warps for each processor.
const WARPS_PER_PROCESSOR: usize = 64;
/// It bounds the queue.
const RANGES_PER_LAUNCH: usize = 1 << 24;

/// Mirrors `Arguments` in `ranges.cuh`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Arguments {
    origins: usize,
    target_starts: usize,
    lengths: usize,
    offsets: usize,
    source: usize,
    source_length: u64,
    target: usize,
    capacity: u64,
    rows: usize,
    item_bytes: usize,
    count: usize,
    first: usize,
    end: usize,
    status: usize,
    queue: usize,
    places: usize,
    totals: usize,
    buffers: [u64; 2],
    ranges_per_warp: usize,
}

pub(super) fn copy(gpu: &Gpu, job: &Job) -> Result<()> {
    let (count, card) = (job.lengths.len(), gpu.card());
    if count == 0 {
        // SAFETY: the job borrows the one offset.
        return job.offsets().map_or(Ok(()), |it| unsafe { gpu.zero(it.start, it.item_bytes()) });
    }
    let form = Form::of(job);
    let program = gpu.program((TypeId::of::<Form>(), form.number()), || form.compile(gpu))?;
    let log = gpu.fault_log()?;

    let even_share = count / (card.processors * WARPS_PER_PROCESSOR);
    let ranges_per_warp = even_share.clamp(4, card.warp_size).next_power_of_two();
    let grid = |ranges: usize| {
        let warps = ranges.div_ceil(ranges_per_warp);
        Grid::new((warps * card.warp_size).div_ceil(THREADS) as u32, THREADS as u32)
    };
    let (slots, totals) = (count.min(RANGES_PER_LAUNCH), count.div_ceil(ranges_per_warp) + 1);
    let totals_at = WORKSPACE_HEADER_BYTES;
    let queue_at = totals_at + if form.packs { 8 * totals } else { 0 };
    let places_at = queue_at + 16 * slots;

    gpu.with_workspace(places_at + 8 * slots, |workspace| {
        let at = |offset: usize| workspace.addr() + offset;
        let mut arguments = Arguments {
            status: at(0),
            totals: at(totals_at),
            queue: at(queue_at),
            places: at(places_at),
            ranges_per_warp,
            ..Arguments::of(job)
        };
        // SAFETY: these are the kernels' parameters, for a job that has been checked, and the
        // workspace is this call's alone.
        unsafe {
            if form.packs {
                program.measure.launch(grid(count + ranges_per_warp), &[(&arguments).into()])?;
                let start = NonNull::new_unchecked(workspace.wrapping_add(totals_at)).cast::<u64>();
                let totals = ViewMut::new(View::new(job.device, start, totals));
                Scan::exclusive(saturating_sum, 0).run_in_place(job.device, totals)?;
            }
            for first in (0..count).step_by(RANGES_PER_LAUNCH) {
                (arguments.first, arguments.end) = (first, count.min(first + RANGES_PER_LAUNCH));
                program.short.launch(grid(arguments.end - first), &[(&arguments).into()])?;
                program.long.launch(program.long_grid, &[(&arguments).into(), (&log).into()])?;
            }
        }
        Ok(())
    })
}

/// A sum that wrapped would put later ranges on top of earlier ones.
#[operator]
fn saturating_sum(a: u64, b: u64) -> u64 {
    a.saturating_add(b)
}

impl Arguments {
    fn of(job: &Job) -> Self {
        let address = |column: Option<Column>| column.map_or(0, |it| it.bytes.as_ptr().addr());
        let (origins, target_starts) = columns(job);
        Self {
            origins: address(origins),
            target_starts: address(target_starts),
            lengths: address(Some(job.lengths)),
            offsets: job.offsets().map_or(0, |it| it.start.addr()),
            source: job.source.addr(),
            source_length: job.source_length,
            target: job.target.addr(),
            capacity: job.capacity(),
            rows: origins.map_or(0, |offsets| offsets.len().saturating_sub(1)),
            item_bytes: job.item_bytes,
            count: job.lengths.len(),
            end: job.lengths.len(),
            buffers: [job.buffer, job.offsets().map_or(job.buffer, |it| it.buffer)],
            ..Self::default()
        }
    }
}

/// Those that say where ranges come from, and where they go.
fn columns<'a>(job: &Job<'a>) -> (Option<Column<'a>>, Option<Column<'a>>) {
    let origins = match job.origin {
        Origin::Starts(column) | Origin::Rows(column) | Origin::Pointers(column) => Some(column),
        Origin::Values => None,
    };
    match job.placement {
        Placement::Starts(column) | Placement::Pointers(column) => (origins, Some(column)),
        Placement::Packed(_) => (origins, None),
    }
}

/// What is compiled in. Only a fill depends on the size of an item.
#[derive(Debug)]
struct Form {
    kinds: [Kind; 4],
    packs: bool,
    takes_rows: bool,
    by_pointers: bool,
    value_bytes: Option<usize>,
}

struct Program {
    measure: Kernel,
    short: Kernel,
    long: Kernel,
    long_grid: Grid,
}

impl Form {
    fn of(job: &Job) -> Self {
        let (origins, target_starts) = columns(job);
        let [origins, starts] = [origins, target_starts].map(|column| column.map(|it| it.kind));
        let kinds = [origins, starts, Some(job.lengths.kind), job.offsets().map(|it| it.kind)];
        Self {
            kinds: kinds.map(|kind| kind.unwrap_or(Kind::U32)),
            packs: target_starts.is_none(),
            takes_rows: matches!(job.origin, Origin::Rows(_)),
            by_pointers: matches!(job.origin, Origin::Pointers(_)),
            value_bytes: matches!(job.origin, Origin::Values).then_some(job.item_bytes),
        }
    }

    fn switches(&self) -> [(&'static str, bool); 4] {
        let fills = self.value_bytes.is_some();
        [
            ("kPacks", self.packs),
            ("kTakesRows", self.takes_rows),
            ("kByPointers", self.by_pointers),
            ("kFills", fills),
        ]
    }

    fn number(&self) -> u32 {
        let bits = self
            .kinds
            .iter()
            .fold(self.value_bytes.unwrap_or(0) as u32, |bits, &it| bits << 2 | it as u32);
        self.switches().iter().fold(bits, |bits, &(_, on)| bits << 1 | u32::from(on))
    }

    fn compile(&self, gpu: &Gpu) -> Result<Program> {
        log::debug!("batched copy on {}: {self:?}", gpu.name());
        let mut source = format!(
            "#include \"faults.cuh\"\n#include \"warp.cuh\"
constexpr int kThreads = {THREADS}, kItemBytes = {};\nconstexpr u64 kLongest = {LONGEST};\n",
            self.value_bytes.unwrap_or(1)
        );
        for (name, kind) in ["Origin", "Start", "Length", "Offset"].into_iter().zip(self.kinds) {
            _ = writeln!(source, "using {name} = {};", kind.name());
        }
        for (name, on) in self.switches() {
            _ = writeln!(source, "constexpr bool {name} = {on};");
        }
        source.extend([
            include_str!("piece.cuh"),
            include_str!("ranges.cuh"),
            include_str!("kernel.cuh"),
        ]);
        let module = gpu.compile(source)?;
        let (measure, short, long) = (
            module.kernel(c"measure")?,
            module.kernel(c"copy_short")?,
            module.kernel(c"copy_long")?,
        );
        let resident =
            long.blocks_per_processor(Grid::new(1, THREADS as u32))? * gpu.card().processors;
        let long_grid = Grid::new(resident as u32, THREADS as u32).early(gpu);
        Ok(Program { measure, short, long, long_grid })
    }
}
