//! Lists each Gaussian splat for every tile of the screen that it touches, by tile and then by depth.

use std::cell::RefCell;

use warpline::{Element, Expand, Gather, Map, Search, Sort, operator};
use warpline_bench::{Result, State};

use crate::suite::{
    arrays::{Case, Input, Parts},
    parallel,
    reproducible::uniform,
};

/// The screen's size in tiles.
const COLUMNS: u32 = 120;
const ROWS: u32 = 68;
const TILES: usize = (COLUMNS * ROWS) as usize;

/// It covers so many tiles each way, from a corner on.
#[derive(Clone, Copy, Element)]
struct Splat {
    corner: u32,
    width: u16,
    height: u16,
    depth: f32,
}

#[operator]
fn area(splat: Splat) -> u32 {
    splat.width as u32 * splat.height as u32
}

#[operator]
fn nth_tile(splat: Splat, rank: u32) -> u32 {
    splat.corner + rank / splat.width as u32 * COLUMNS + rank % splat.width as u32
}

#[operator]
fn depth(splat: Splat) -> f32 {
    splat.depth
}

/// A splat has from 1 to 5 tiles each way.
pub fn run(state: &mut State) -> Result<()> {
    let (device, seed, count) =
        (state.device(), state.seed(), state.integer::<u32>("Splats")? as usize);
    let splats = Input::from_fn(state, count, |at| {
        let draw = |stream, values: u32| (uniform(seed + stream, at) * f64::from(values)) as u32;
        let (width, height) = (1 + draw(0, 5), 1 + draw(1, 5));
        let corner = draw(2, ROWS + 1 - height) * COLUMNS + draw(3, COLUMNS + 1 - width);
        Splat {
            corner,
            width: width as u16,
            height: height as u16,
            depth: uniform(seed + 4, at) as f32,
        }
    })?;
    let entries = splats.items.iter().map(|&splat| area(splat) as usize).sum();
    let plain = |ids: &mut [u32], offsets: &mut [u32]| {
        let mut lists = vec![Vec::new(); TILES];
        for (id, &splat) in (0u64..).zip(&splats.items) {
            let key = u64::from(splat.depth.to_bits()) << 32 | id;
            (0..area(splat)).for_each(|rank| lists[nth_tile(splat, rank) as usize].push(key));
        }
        parallel::for_each(&mut lists, |_, list| list.sort_unstable());
        offsets[0] = 0;
        for (tile, list) in lists.iter().enumerate() {
            ids[offsets[tile] as usize..]
                .iter_mut()
                .zip(list)
                .for_each(|(id, &key)| *id = key as u32);
            offsets[tile + 1] = offsets[tile] + list.len() as u32;
        }
    };
    let mut want = (vec![0; entries], vec![0; TILES + 1]);
    plain(&mut want.0, &mut want.1);

    // A program would not know the number of entries, so a quarter more is left to a limit.
    let room = entries + entries / 4;
    let zeros = || device.zeros::<u32>(room);
    let by_depth = (device.zeros::<u32>(count)?, device.zeros::<Splat>(count)?);
    let arrays = RefCell::new(([zeros()?, zeros()?, zeros()?], by_depth, device.zeros(1)?));
    let ours = |(ids, offsets, _): Parts<'_, u32, u32>| {
        let ([owners, ranks, tiles], (order, sorted), count) = &mut *arrays.borrow_mut();
        Sort::ascending().argsort(device, &Map::new(depth).of(&splats.buffer), &mut *order)?;
        Gather::new(&*order).run(device, &splats.buffer, &mut *sorted)?;
        let lengths = Map::new(area).of(&*sorted);
        Expand::new(&lengths).run(device, &mut *owners, &mut *ranks, &mut *count)?;
        let entries = Gather::new(owners.limit(&*count)).of(&*sorted);
        Sort::ascending()
            .bits(0..TILES.ilog2() + 1)
            .values(&Gather::new(owners.limit(&*count)).of(&*order), ids)
            .run(device, &Map::new(nth_tile).of((&entries, &*ranks)), &mut *tiles)?;
        let every_tile = Map::iota().rows(1, TILES + 1).of(());
        Search::lower_bound().run(device, tiles.limit(&*count), &every_tile, offsets)
    };
    let traffic = size_of::<Splat>() * count + 4 * (entries + TILES);
    let case = Case::new(entries, traffic, [room, TILES + 1]);
    case.with_loops(state, "rayon", &plain)
        .race(state, ours, |ids, offsets, _| ids[..entries] == want.0 && offsets == want.1)
}
