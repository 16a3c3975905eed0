//! Search on a GPU: chooses how much of the row to copy in the Eytzinger layout, and launches.

use super::job::Job;
use crate::{
    Result,
    access::{Fusion, Length, Streams, Strided},
    gpu::{Gpu, Grid, Program, device_struct, round_down, variant},
};

const THREADS: usize = 256;
/// It bounds those that start only to find that a limit has left them nothing.
const MOST_BLOCKS: usize = 1 << 13;
/// An SM needs about so many to hide their loads, however few needles that leaves each.
const FEWEST_BLOCKS_PER_SM: usize = 4;
/// With fewer needles for each SM, a thread takes one and no steps are fetched.
const MANY_NEEDLES: usize = 8192;
/// Up to this size a row stays in the caches.
const CACHED_BYTES: usize = 4 << 20;
/// A node of the far tree costs a miss, so it must serve so many needles.
const NEEDLES_PER_NODE: usize = 8;
/// The last steps stay within this much of the row, and would gain nothing from a tree.
const LEAF_BYTES: usize = 64;

crate::knobs! {
    struct Knobs for "search" {
        /// The needles that a thread follows at once.
        depth: usize = [1, 2, 4],
        /// The steps whose items a block fetches once, if all its needles are for one row.
        near_steps: usize = [0, 8, 10, 11, 12],
        /// The needles that a block takes, to repay that.
        block_needles: usize = [1024, 4096, 8192, 32768],
        /// The size of the tree that all blocks share, if the row is too long for the caches.
        far_kib: usize = [0, 1024, 2048, 4096, 8192, 16384],
    }
}

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        sorted: *const u8 as "const Key*",
        places: *mut u8 as "Place*",
        row_length: Length,
        count: Length,
        far_tree: *mut u8 as "Key*",
        far_steps: usize,
        row_needles: usize,
        needles: Strided,
        ends: *mut u8 as "Place*",
    }
}

const PROGRAM: Program<Arguments, 2> =
    Program::new("primitives/search/kernel.cuh", [c"build_far_tree", c"search"]);

pub fn search(gpu: &Gpu, job: &Job) -> Result<()> {
    let &Job { order, upper, sorted, needles, row_needles, row_length, count, places, ends } = job;
    let (has_rows, row_bytes) = (row_needles < count.most, row_length.most * order.bytes);
    let is_cached = row_bytes <= CACHED_BYTES;
    let (workload, depth) = if is_cached { ("cached rows", 4) } else { ("long rows", 2) };
    let far_kib = (gpu.card().l2_bytes >> 13).min(16384);
    let fusion = Fusion::itemwise(Streams { input: needles, ..Streams::default() });
    let defaults = Knobs { depth, near_steps: 11, block_needles: 8192, far_kib };
    let (knobs, program) = gpu.prepare_tuned((workload, String::from), defaults, |mut knobs| {
        if count.most < MANY_NEEDLES * gpu.card().processors {
            knobs = Knobs { depth: 1, near_steps: 0, block_needles: THREADS, far_kib: 0 };
        } else if has_rows {
            knobs = Knobs { near_steps: 0, far_kib: 0, ..knobs };
        }
        let variant = variant! {
            order, upper, has_rows, place: places.kind, is_long: row_length.most as u64 >= 1 << 32,
            finds_ends: ends.is_some(), threads: THREADS, depth: knobs.depth, near_steps: knobs.near_steps,
        };
        Ok((knobs, PROGRAM.load(gpu, (variant, fusion.forms()))?))
    })?;
    let [build_far_tree, search] = &*program;

    let filling =
        round_down(FEWEST_BLOCKS_PER_SM * gpu.card().processors).min(count.most / THREADS);
    let blocks = count.most.div_ceil(knobs.block_needles).max(filling).min(MOST_BLOCKS);
    let grid = Grid::new(blocks as u32, THREADS as u32)
        .shared_bytes((order.bytes << knobs.near_steps) as u32);
    let nodes = ((knobs.far_kib << 10) / order.bytes)
        .min(count.most / NEEDLES_PER_NODE)
        .min(row_bytes / LEAF_BYTES);
    let has_far_tree = !is_cached && nodes >= 2 * THREADS.max(1 << knobs.near_steps);
    let (far_steps, nodes) =
        if has_far_tree { (nodes.ilog2() as usize, round_down(nodes)) } else { (0, 0) };

    let scratch = gpu.scratch(|it| it.uninit(nodes * order.bytes))?;
    let (sorted, places, far_tree) = (sorted.first, places.items.first, scratch.parts);
    let ends = ends.map(|it| it.items).unwrap_or_default().first;
    let arguments = Arguments {
        sorted,
        places,
        row_length,
        count,
        far_tree,
        far_steps,
        row_needles,
        needles,
        ends,
    };
    // SAFETY: the job has been checked, and the far tree has room for a node for each thread.
    unsafe {
        if has_far_tree {
            let grid = Grid::new((nodes / THREADS) as u32, THREADS as u32);
            build_far_tree.launch(grid, &arguments, &[])?;
        }
        search.launch(grid, &arguments, &[fusion.leaves()])
    }
}
